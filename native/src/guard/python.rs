//! The guard's two classes in `kclone.masking.kernel._native`. `kclone/masking/guard/kernel/reader.py` calls them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyList, PyTuple};

use super::expectation::{self, Comparer};
use super::leaves::{Kind, Leaf, Leaves, Role};
use super::places::{Host, Inner, PlaceId, Places};
use super::reader::Reader;
use super::scanner::{self, EXPOSED, FREE_TEXT, KEEP, LEARN, OWN, PATTERNS, RecordAt, Sightings};
use super::topic::Topic;
use crate::python::PythonHost;
use crate::table::Done;

#[pyclass]
pub struct Scanner(scanner::Scanner, PathBuf);

/// With its number and the file's name, which the standard conversion leaves out.
fn os_error(path: &Path) -> impl Fn(std::io::Error) -> PyErr {
    move |error| PyOSError::new_err((error.raw_os_error(), error.to_string(), path.to_string_lossy().into_owned()))
}

#[pymethods]
impl Scanner {
    #[new]
    fn new(key: [u8; 16], path: PathBuf, is_sealed: bool) -> PyResult<Self> {
        let scanner = scanner::Scanner::new(&key, path.clone(), is_sealed).map_err(os_error(&path))?;
        Ok(Self(scanner, path))
    }

    /// For a record that Python has read.
    fn scan(
        &mut self,
        look: u32,
        at: RecordAt,
        originals: Vec<(u32, PyBackedBytes)>,
        values: Vec<(u32, PyBackedBytes, bool)>,
    ) -> PyResult<()> {
        if look & (LEARN | OWN) != 0 {
            self.0
                .originals(look, originals.iter().map(|(origin, value)| (*origin, &**value)))
                .map_err(os_error(&self.1))?;
        }
        Ok(values.iter().try_for_each(|(spot, value, is_bytes)| self.0.value(look, at, *spot, value, *is_bytes))?)
    }

    fn take<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let Sightings { hits, echoes, suspects, free_texts, firsts, shapes, counts } =
            std::mem::take(&mut self.0.sightings);
        let shapes: Vec<_> = shapes.into_values().collect();
        let counts: Vec<(u32, u64)> = (0..).zip(counts).filter(|&(_, count)| count > 0).collect();
        (hits, echoes, suspects, free_texts, firsts, shapes, counts).into_pyobject(py)
    }

    fn spread(&mut self) -> PyResult<HashMap<u16, (u64, u64)>> {
        Ok(self.0.spread().map_err(os_error(&self.1))?.into_iter().collect())
    }

    fn seal(&mut self, limits: HashMap<u16, u64>) -> PyResult<u64> {
        self.0.seal(&limits.into_iter().collect()).map_err(os_error(&self.1))
    }

    fn search_kept(&mut self, spot: u32) -> PyResult<bool> {
        Ok(self.0.search_kept(spot)?)
    }

    fn origins_of(&self, letters: &str) -> PyResult<Vec<u16>> {
        Ok(self.0.origins_of(letters)?)
    }

    fn close(&mut self) {
        self.0.close();
    }

    fn was_masked(&self, name: &[u8]) -> bool {
        self.0.was_masked(name)
    }
}

/// Reads the records of one topic, or their copies.
#[pyclass]
pub struct Inspector {
    topic: Topic,
    places: Places,
    leaves: Leaves,
}

/// What `Inspector::originals` gives for a record that it has read: the identity, and the expectation.
type Expected<'py> = Option<(i64, Bound<'py, PyBytes>)>;
/// The identities, the indexes of the copies that are not cleared, and by spot the values and the unchanged ones.
type Copies = (Vec<Option<i64>>, Vec<usize>, HashMap<u32, (u64, u64)>);

#[pymethods]
impl Inspector {
    #[new]
    fn new(topic: &[u8]) -> PyResult<Self> {
        let topic = serde_json::from_slice(topic).map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(Self { topic, places: Places::default(), leaves: Leaves::default() })
    }

    /// Reads source records. `results` has an inspector of their masked forms, its host, and those.
    fn originals<'py>(
        &mut self,
        host: Bound<'py, PyAny>,
        scanner: &mut Scanner,
        look: u32,
        batch: Bound<'py, PyAny>,
        results: Option<(PyRefMut<'py, Inspector>, Bound<'py, PyAny>, Bound<'py, PyAny>)>,
    ) -> PyResult<Vec<Expected<'py>>> {
        let (py, host, batch) = (host.py(), PythonHost::new(host), Columns::of(&batch)?);
        let mut results = match results {
            Some((inspector, host, batch)) => Some((inspector, PythonHost::new(host), Columns::of(&batch)?)),
            None => None,
        };
        let (mut expected, mut written) = (Vec::with_capacity(batch.keys.len()), vec![]);
        for index in 0..batch.keys.len() {
            let mut is_read = self.read(&host, &batch, index)?;
            if let Some((inspector, host, batch)) = &mut results {
                is_read &= inspector.read(host, batch, index)?;
            }
            if !is_read {
                expected.push(None);
                continue;
            }
            let (leaves, Scanner(scanner, path)) = (&self.leaves, &mut *scanner);
            if look & (LEARN | OWN) != 0 {
                let originals =
                    leaves.all.iter().filter(|leaf| leaf.treatment.origin != 0 && leaf.kind != Kind::Symbol);
                scanner
                    .originals(look, originals.map(|leaf| (leaf.treatment.origin, leaves.value(leaf))))
                    .map_err(os_error(path))?;
            }
            if look & (OWN | PATTERNS | KEEP) != 0 {
                let at = batch.at(index)?;
                scan(scanner, look, at, leaves, |leaf| leaf.treatment.role != Role::Replaced)?;
                if let Some((inspector, ..)) = &results {
                    let left = inspector.leaves.all.iter().filter(|leaf| leaf.treatment.spot & FREE_TEXT != 0);
                    for leaf in left {
                        scanner.value(look, at, leaf.treatment.spot, inspector.leaves.value(leaf), false)?;
                    }
                }
            }
            if look & KEEP != 0 {
                expected.push(Some((0, PyBytes::new(py, &[])))); // the first pass compares nothing
                continue;
            }
            expectation::write(leaves, &mut written);
            expected.push(Some((expectation::identity(leaves) as i64, PyBytes::new(py, &written))));
        }
        Ok(expected)
    }

    /// Reads and searches masked records, and compares each with what is `expected` of it, if anything is.
    fn copies<'py>(
        &mut self,
        host: Bound<'py, PyAny>,
        scanner: &mut Scanner,
        look: u32,
        batch: Bound<'py, PyAny>,
        expected: Vec<Option<(i64, PyBackedBytes)>>,
    ) -> PyResult<Copies> {
        let (host, batch, mut comparer) = (PythonHost::new(host), Columns::of(&batch)?, Comparer::default());
        let (mut identities, mut uncleared, mut chances): Copies = Default::default();
        let mut by_spot: Vec<(u32, u64, u64)> = vec![];
        for index in 0..batch.keys.len() {
            let is_read = self.read(&host, &batch, index)?;
            identities.push(is_read.then(|| expectation::identity(&self.leaves) as i64));
            if is_read && look != 0 {
                scan(&mut scanner.0, look, batch.at(index)?, &self.leaves, |_| true)?;
            }
            let its = expected.get(index).and_then(Option::as_ref).filter(|_| is_read);
            if its.is_none_or(|(_, its)| comparer.check(its, &self.leaves, &mut self.places, &host).is_err()) {
                host.raise()?;
                uncleared.push(index);
                continue;
            }
            for &(spot, is_unchanged) in &comparer.chances {
                let found = by_spot.iter().position(|counts| counts.0 == spot).unwrap_or(by_spot.len());
                by_spot.resize(by_spot.len().max(found + 1), (spot, 0, 0));
                *(if is_unchanged { &mut by_spot[found].2 } else { &mut by_spot[found].1 }) += 1;
            }
        }
        chances.extend(by_spot.into_iter().map(|(spot, values, unchanged)| (spot, (values, unchanged))));
        Ok((identities, uncleared, chances))
    }
}

/// Searches the leaves that are `chosen`. The others are only noted as seen.
fn scan(
    scanner: &mut scanner::Scanner,
    look: u32,
    at: RecordAt,
    leaves: &Leaves,
    chosen: impl Fn(&Leaf) -> bool,
) -> PyResult<()> {
    for leaf in leaves.all.iter().filter(|leaf| leaf.treatment.spot != 0) {
        let spot = leaf.treatment.spot & if chosen(leaf) && leaf.kind != Kind::Symbol { !0 } else { !EXPOSED };
        scanner.value(look, at, spot, leaves.value(leaf), leaf.kind == Kind::Bytes)?;
    }
    Ok(())
}

impl Inspector {
    /// False if Python must read it.
    fn read(&mut self, host: &PythonHost, batch: &Columns, index: usize) -> PyResult<bool> {
        let record = [batch.keys.get_item(index)?, batch.values.get_item(index)?, batch.headers.get_item(index)?];
        let is_read =
            self.topic.read(&mut Reader::new(&mut self.places, host, &mut self.leaves), host, &record).is_ok();
        host.raise().map(|()| is_read)
    }
}

struct Columns<'py> {
    partitions: Bound<'py, PyList>,
    offsets: Bound<'py, PyList>,
    keys: Bound<'py, PyList>,
    values: Bound<'py, PyList>,
    headers: Bound<'py, PyList>,
}

impl<'py> Columns<'py> {
    fn of(batch: &Bound<'py, PyAny>) -> PyResult<Self> {
        let column = |name| PyResult::Ok(batch.getattr(name)?.cast_into::<PyList>()?);
        let (partitions, offsets) = (column("partitions")?, column("offsets")?);
        Ok(Self { partitions, offsets, keys: column("keys")?, values: column("values")?, headers: column("headers")? })
    }

    fn at(&self, index: usize) -> PyResult<RecordAt> {
        Ok((self.partitions.get_item(index)?.extract()?, self.offsets.get_item(index)?.extract()?))
    }
}

impl Host for PythonHost<'_> {
    fn describe(&self, place: PlaceId) -> Done<Vec<u8>> {
        self.ask("describe", (place,))
    }

    fn member(&self, owner: usize, name: &[u8]) -> Done<Vec<u8>> {
        self.ask("member", (owner, name))
    }

    fn choose(&self, object: PlaceId, encoded: &[u8]) -> Done<Vec<u8>> {
        self.ask("choose", (object, encoded))
    }

    fn treat(&self, place: PlaceId, kind: Kind, value: &[u8]) -> Done<Vec<u8>> {
        self.ask("treat", (place, kind as u8, value))
    }

    fn stays(&self, place: PlaceId, kind: Kind, value: &[u8]) -> Done<Vec<u8>> {
        self.ask("stays", (place, kind as u8, value))
    }

    fn split(&self, place: PlaceId, kind: Kind, value: &[u8]) -> Done<Vec<Inner>> {
        self.ask("split", (place, kind as u8, value))
    }
}
