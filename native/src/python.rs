//! The module `kclone.masking.kernel._native`. `masker.py` beside it is the other side of every call here.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Mutex;

use pyo3::call::PyCallArgs;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyList};

use crate::avro_json::Schema;
use crate::record::{Changed, Record, Topic};
use crate::table::{Declined, Done, Edited, Host, Part, Place, Table, require};
use crate::walk::Walk;

/// The hits by rule's line; each declined record's index, with the line that is to blame; and each value that was only
/// read, after its record's index and its rule's line.
type Results = (HashMap<u32, u64, ahash::RandomState>, Vec<(usize, u32)>, Vec<(usize, u32, String)>);
type Headers = Vec<(PyBackedStr, Option<PyBackedBytes>)>;

/// Masks the records of one topic.
#[pyclass(frozen)]
struct Kernel(Mutex<(Topic, Table)>);

#[pymethods]
impl Kernel {
    #[new]
    fn new(topic: &[u8], secret: &[u8]) -> PyResult<Self> {
        let topic: Topic = serde_json::from_slice(topic).map_err(|error| PyValueError::new_err(error.to_string()))?;
        let table = Table::new(secret, topic.places);
        Ok(Self(Mutex::new((topic, table))))
    }

    /// Masks a batch's columns in place. A record that it declines stays as it was.
    fn mask<'py>(
        &self,
        masker: Bound<'py, PyAny>,
        keys: Bound<'py, PyList>,
        values: Bound<'py, PyList>,
        headers: Bound<'py, PyList>,
    ) -> PyResult<Results> {
        let mut guard = self.0.try_lock().map_err(|_| PyRuntimeError::new_err("the kernel is in use"))?;
        let (topic, table) = &mut *guard;
        let (py, host) = (masker.py(), Masker { python: PythonHost::new(masker), index: Cell::new(0) });
        let columns = keys.iter().zip(&values).zip(&headers);
        let stored: Vec<_> = columns.map(|((key, value), headers)| (key, value, headers_of(&headers))).collect();
        let (mut walk, mut changes) = (Walk::new(table, &host), vec![]);
        let (mut hits, mut declined, mut found) = Results::default();
        for (index, (key, value, its_headers)) in stored.iter().enumerate() {
            host.index.set(index);
            walk.blamed = 0;
            changes.clear();
            let mut change = |at, content: Option<&[u8]>| changes.push((at, content.map(|it| PyBytes::new(py, it))));
            let masked = record_of(key, value, its_headers).and_then(|it| topic.mask(&mut walk, &it, &mut change));
            host.python.raise()?;
            if masked.is_err() {
                declined.push((index, walk.blamed));
                continue;
            }
            for (changed, content) in changes.drain(..) {
                match changed {
                    Changed::Payload(Part::Key) => keys.set_item(index, content)?,
                    Changed::Payload(Part::Value) => values.set_item(index, content)?,
                    Changed::Header(at) => {
                        // The list is shared with the unmasked record, which the guard still needs.
                        let copy = PyList::new(py, headers.get_item(index)?.cast_into::<PyList>()?)?;
                        copy.set_item(at, (copy.get_item(at)?.get_item(0)?, content))?;
                        headers.set_item(index, copy)?;
                    }
                }
            }
            walk.hits.iter().for_each(|&line| *hits.entry(line).or_default() += 1);
            found.extend(walk.found.drain(..).map(|(line, text)| (index, line, text)));
        }
        Ok((hits, declined, found))
    }
}

fn headers_of(headers: &Bound<PyAny>) -> Done<Headers> {
    if headers.is_none() {
        return Ok(vec![]);
    }
    headers.cast_exact::<PyList>().map_err(|_| Declined)?.extract().map_err(|_| Declined)
}

fn record_of<'a>(key: &'a Bound<PyAny>, value: &'a Bound<PyAny>, headers: &'a Done<Headers>) -> Done<Record<'a>> {
    let headers = headers.as_ref().map_err(|_| Declined)?.iter();
    let headers = headers.map(|(name, content)| (&**name, content.as_deref().unwrap_or_default())).collect();
    Ok(Record { key: content(key)?, value: content(value)?, headers })
}

/// Empty for None.
pub(crate) fn content<'a>(object: &'a Bound<PyAny>) -> Done<&'a [u8]> {
    if object.is_none() {
        Ok(&[])
    } else {
        object.cast::<PyBytes>().map(|bytes| bytes.as_bytes()).map_err(|_| Declined)
    }
}

/// A Python object that answers questions. What it raises is kept until the record in hand has been given up.
pub(crate) struct PythonHost<'py> {
    host: Bound<'py, PyAny>,
    error: RefCell<Option<PyErr>>,
}

impl<'py> PythonHost<'py> {
    pub fn new(host: Bound<'py, PyAny>) -> Self {
        Self { host, error: RefCell::default() }
    }

    /// An answer of None declines the record.
    pub fn ask<T: FromPyObjectOwned<'py>>(&self, name: &str, arguments: impl PyCallArgs<'py>) -> Done<T> {
        require(self.error.borrow().is_none())?;
        let answer = self.host.call_method1(name, arguments);
        let answer = answer.and_then(|answer| answer.extract::<Option<T>>().map_err(Into::into));
        answer.unwrap_or_else(|error| self.error.replace(Some(error)).and(None)).ok_or(Declined)
    }

    pub fn raise(&self) -> PyResult<()> {
        self.error.take().map_or(Ok(()), Err)
    }
}

struct Masker<'py> {
    python: PythonHost<'py>,
    /// Of the record in hand.
    index: Cell<usize>,
}

impl Host for Masker<'_> {
    fn describe(&self, place: Place) -> Done<Vec<u8>> {
        self.python.ask("describe", (place,))
    }

    fn entry(&self, owner: usize, name: &str) -> Done<usize> {
        self.python.ask("entry", (owner, name))
    }

    fn route(&self, part: Part, payload: &[u8]) -> Done<Vec<u8>> {
        self.python.ask("route", (if part == Part::Key { "key" } else { "value" }, payload))
    }

    fn edit(&self, place: Place, value: &[u8], originals: Option<Vec<&String>>) -> Done<Edited> {
        self.python.ask("edit", (self.index.get(), place, value, originals))
    }
}

#[pyclass(frozen)]
struct AvroPrinter(Schema);

#[pymethods]
impl AvroPrinter {
    #[new]
    fn new(types: &[u8]) -> PyResult<Self> {
        serde_json::from_slice(types).map(Self).map_err(|error| PyValueError::new_err(error.to_string()))
    }

    /// None if Python must write it.
    fn to_json(&self, body: &[u8]) -> Option<Vec<u8>> {
        self.0.to_json(body).ok()
    }
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<crate::guard::python::Scanner>()?;
    module.add_class::<crate::guard::python::Inspector>()?;
    module.add_class::<AvroPrinter>()?;
    module.add_class::<Kernel>()
}
