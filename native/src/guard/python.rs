//! The guard's two classes in `kclone.masking.kernel._native`. `kclone/masking/guard/kernel/reader.py` calls them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ahash::AHashMap;
use pyo3::call::PyCallArgs;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};
use serde::Deserialize;

use super::expectation::{self, Comparer};
use super::leaves::{Kind, Leaf, Leaves, Role, Treatment};
use super::places::{Host, PlaceId, Places, parsed};
use super::reader::{At, Body, Reader};
use super::scanner::{self, EXPOSED, FREE_TEXT, KEEP, LEARN, OWN, PATTERNS, RecordAt, Sightings};
use crate::table::{Declined, Done, require};

const MOST_ROUTES: usize = 4096;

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

/// How a key or a value is to be read.
#[derive(Clone, Copy, Deserialize)]
struct Route {
    /// Where its body starts, and where it ends if a window follows.
    start: usize,
    end: Option<usize>,
    keeps_window: bool,
    body: Body,
    /// Of its schema.
    schema: u64,
    spot: u32,
    /// It holds for every payload with these first `start` bytes.
    is_lasting: bool,
}

#[derive(Deserialize)]
struct Payloads {
    /// For those that no framing starts like.
    unframed: Option<Route>,
    has_envelopes: bool,
    /// One of this size may only look framed.
    checked_size: Option<usize>,
    keeps_nothing: bool,
    #[serde(skip)]
    routes: AHashMap<[u8; 5], Vec<(Vec<u8>, Route)>>,
}

#[derive(Deserialize)]
struct Topic {
    parts: [Payloads; 2],
    headers: PlaceId,
    header_names: Treatment,
    /// They name a schema, so they are not compared.
    type_headers: Vec<String>,
    headers_for_python: Vec<String>,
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

impl Topic {
    fn read(&mut self, reader: &mut Reader, host: &PythonHost, [key, value, headers]: &[Bound<PyAny>; 3]) -> Done {
        let has_type_header = !headers.is_none() && self.read_headers(reader, headers)?;
        for (part, payload) in [key, value].into_iter().enumerate() {
            let (payloads, position) = (&mut self.parts[part], part as u64 * 4);
            let bytes = content(payload)?;
            if bytes.is_empty() {
                if payloads.keeps_nothing {
                    reader.fixed(position, 0, &[payload.is_none().into()]);
                }
                continue;
            }
            let route = match payloads.known_route(bytes).filter(|_| !has_type_header) {
                Some(route) => route,
                None => payloads.remember(bytes, parsed(host.call("open", (part, payload, headers)))?),
            };
            let (inner, window) = bytes.split_at_checked(route.end.unwrap_or(bytes.len())).ok_or(Declined)?;
            if route.keeps_window {
                reader.fixed(position + 1, 0, window);
            }
            if route.spot != 0 {
                reader.fixed(position + 2, route.spot, &route.schema.to_le_bytes());
            }
            reader.body(route.body, position, inner.get(route.start..).ok_or(Declined)?)?;
        }
        require(!reader.leaves.may_spell_placeholder())
    }

    /// True if one of them names a schema.
    fn read_headers(&self, reader: &mut Reader, headers: &Bound<PyAny>) -> Done<bool> {
        let (mut position, mut has_type_header) = (8, false);
        for header in headers.cast_exact::<PyList>().map_err(|_| Declined)? {
            let (name, value): (Bound<PyString>, Bound<PyAny>) = header.extract().map_err(|_| Declined)?;
            let name = name.to_str().map_err(|_| Declined)?;
            require(!self.headers_for_python.iter().any(|known| known == name))?;
            if self.type_headers.iter().any(|known| known == name) {
                has_type_header = true;
            } else {
                reader.header(
                    At::root(self.headers, position),
                    self.header_names,
                    name.as_bytes(),
                    content(&value)?,
                )?;
                position += 1;
            }
        }
        Ok(has_type_header)
    }
}

impl Payloads {
    fn known_route(&self, payload: &[u8]) -> Option<Route> {
        if payload[0] > 1 {
            let may_be_envelope = || self.has_envelopes && memchr::memmem::find(payload, b"\"payload\"").is_some();
            return self.unframed.filter(|_| !may_be_envelope());
        }
        let known = self.routes.get(payload.first_chunk().filter(|_| Some(payload.len()) != self.checked_size)?)?;
        known.iter().find(|(head, _)| payload.starts_with(head)).map(|&(_, route)| route)
    }

    fn remember(&mut self, payload: &[u8], route: Route) -> Route {
        let may_add = route.is_lasting && self.routes.len() < MOST_ROUTES;
        if let (true, Some(&id), Some(head)) = (may_add, payload.first_chunk(), payload.get(..route.start)) {
            let known = self.routes.entry(id).or_default();
            if known.iter().all(|(other, _)| other != head) {
                known.push((head.into(), route));
            }
        }
        route
    }
}

/// Empty for None.
fn content<'a>(object: &'a Bound<PyAny>) -> Done<&'a [u8]> {
    if object.is_none() {
        Ok(&[])
    } else {
        object.cast::<PyBytes>().map(|bytes| bytes.as_bytes()).map_err(|_| Declined)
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

struct PythonHost<'py> {
    host: Bound<'py, PyAny>,
    error: RefCell<Option<PyErr>>,
}

impl<'py> PythonHost<'py> {
    fn new(host: Bound<'py, PyAny>) -> Self {
        Self { host, error: RefCell::default() }
    }

    /// An answer of None declines the record.
    fn call(&self, name: &str, arguments: impl PyCallArgs<'py>) -> Done<Vec<u8>> {
        let answer =
            self.host.call_method1(name, arguments).and_then(|answer| Ok(answer.extract::<Option<PyBackedBytes>>()?));
        answer
            .unwrap_or_else(|error| self.error.replace(Some(error)).and(None))
            .map(|bytes| bytes.to_vec())
            .ok_or(Declined)
    }

    fn raise(&self) -> PyResult<()> {
        self.error.take().map_or(Ok(()), Err)
    }
}

impl Host for PythonHost<'_> {
    fn describe(&self, place: PlaceId) -> Done<Vec<u8>> {
        self.call("describe", (place,))
    }

    fn member(&self, owner: usize, name: &[u8]) -> Done<Vec<u8>> {
        self.call("member", (owner, name))
    }

    fn choose(&self, object: PlaceId, encoded: &[u8]) -> Done<Vec<u8>> {
        self.call("choose", (object, encoded))
    }

    fn treat(&self, place: PlaceId, kind: Kind, value: &[u8]) -> Done<Vec<u8>> {
        self.call("treat", (place, kind as u8, value))
    }

    fn stays(&self, place: PlaceId, kind: Kind, value: &[u8]) -> Done<Vec<u8>> {
        self.call("stays", (place, kind as u8, value))
    }
}
