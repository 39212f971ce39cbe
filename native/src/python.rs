//! The module `kclone.masking.kernel._native`. `masker.py` beside it is the other side of every call here.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Mutex;

use pyo3::call::PyCallArgs;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};
use serde::Deserialize;

use crate::payload::{Outcome, Payloads};
use crate::table::{Declined, Done, Host, Place, Table, require};
use crate::walk::Walk;

#[derive(Deserialize)]
struct Topic {
    places: usize,
    key: Payloads,
    value: Payloads,
    /// Python takes a record that has a header whose name starts so.
    headers_for_python: Vec<String>,
    masks_headers: bool,
}

type Hits = HashMap<u32, u64, ahash::RandomState>;
/// A record's index, a rule's line and a value.
type Found = Vec<(usize, u32, String)>;

/// Masks the records of one topic.
#[pyclass(frozen)]
struct Kernel(Mutex<(Topic, Table)>);

#[pymethods]
impl Kernel {
    #[new]
    fn new(topic: &[u8], secret: &[u8], words: &[u8]) -> PyResult<Self> {
        let invalid = |error: serde_json::Error| PyValueError::new_err(error.to_string());
        let topic: Topic = serde_json::from_slice(topic).map_err(invalid)?;
        let table = Table::new(secret, words, topic.places).map_err(invalid)?;
        Ok(Self(Mutex::new((topic, table))))
    }

    /// Masks a batch's columns in place. Gives the hits by rule's line, how many values were not left to Python,
    /// and the values that were only read.
    fn mask<'py>(
        &self,
        masker: Bound<'py, PyAny>,
        keys: Bound<'py, PyList>,
        values: Bound<'py, PyList>,
        headers: Bound<'py, PyList>,
    ) -> PyResult<(Hits, usize, Found)> {
        let mut guard = self.0.try_lock().map_err(|_| PyRuntimeError::new_err("the kernel is in use"))?;
        let (topic, table) = &mut *guard;
        let host = Masker { masker, record: RefCell::default() };
        let (mut walk, mut hits, mut done) = (Walk::new(table, &host), Hits::default(), 0);
        let mut found = Found::new();
        let columns = [&keys, &values, &headers];
        for index in 0..keys.len() {
            host.record.replace(InHand { index, ..InHand::default() });
            walk.hits.clear();
            walk.found.clear();
            let record = [keys.get_item(index)?, values.get_item(index)?, headers.get_item(index)?];
            if let Ok(changes) = host.mask_record(topic, &mut walk, &record) {
                for (column, change) in columns.into_iter().zip(changes) {
                    change.map_or(Ok(()), |masked| column.set_item(index, masked))?;
                }
                walk.hits.iter().for_each(|&line| *hits.entry(line).or_default() += 1);
                found.extend(walk.found.drain(..).map(|(line, text)| (index, line, text)));
                done += usize::from(!host.record.borrow().left_its_value);
            } else {
                let InHand { has_begun, error, .. } = host.record.take();
                host.masker.call_method1("take_over", (index, has_begun, error))?;
            }
        }
        Ok((hits, done, found))
    }
}

struct Masker<'py> {
    masker: Bound<'py, PyAny>,
    record: RefCell<InHand>,
}

#[derive(Default)]
struct InHand {
    index: usize,
    /// Python has been told of it.
    has_begun: bool,
    left_its_value: bool,
    /// What a call raised. Python decides whether that fails the run.
    error: Option<PyErr>,
}

/// A part of a record, if masking has changed it.
type Change<'py> = Option<Bound<'py, PyAny>>;

impl<'py> Masker<'py> {
    fn call(&self, name: &Bound<'py, PyString>, arguments: impl PyCallArgs<'py>) -> Done<Bound<'py, PyAny>> {
        require(self.record.borrow().error.is_none())?;
        self.masker.call_method1(name, arguments).map_err(|error| {
            self.record.borrow_mut().error = Some(error);
            Declined
        })
    }

    /// For a call that may run an action, which may ask about the record in hand.
    fn call_in_record(&self, name: &Bound<'py, PyString>, arguments: impl PyCallArgs<'py>) -> Done<Bound<'py, PyAny>> {
        let InHand { index, has_begun, .. } = *self.record.borrow();
        if !has_begun {
            self.call(intern!(self.masker.py(), "begin"), (index,))?;
            self.record.borrow_mut().has_begun = true;
        }
        self.call(name, arguments)
    }

    fn mask_record(
        &self,
        topic: &mut Topic,
        walk: &mut Walk,
        record: &[Bound<'py, PyAny>; 3],
    ) -> Done<[Change<'py>; 3]> {
        let [key, value, headers] = record;
        let headers = if headers.is_none() { None } else { self.mask_headers(topic, headers)? };
        let key = self.mask_payload("key", &mut topic.key, walk, key)?;
        Ok([key, self.mask_payload("value", &mut topic.value, walk, value)?, headers])
    }

    fn mask_headers(&self, topic: &Topic, headers: &Bound<'py, PyAny>) -> Done<Change<'py>> {
        for header in headers.cast_exact::<PyList>().map_err(|_| Declined)? {
            let name = header.cast::<PyTuple>().ok().and_then(|pair| pair.get_item(0).ok()).ok_or(Declined)?;
            let name: &str = name.extract().map_err(|_| Declined)?;
            require(!topic.headers_for_python.iter().any(|start| name.starts_with(start)))?;
        }
        let mask = || self.call_in_record(intern!(headers.py(), "mask_headers"), (headers,));
        topic.masks_headers.then(mask).transpose()
    }

    fn mask_payload(
        &self,
        part: &str,
        all: &mut Payloads,
        walk: &mut Walk,
        one: &Bound<'py, PyAny>,
    ) -> Done<Change<'py>> {
        let py = one.py();
        if one.is_none() {
            return Ok(None);
        }
        let find_route = || {
            let route = self.call(intern!(py, "route"), (part, one))?;
            serde_json::from_slice(bytes_of(&route)?).map_err(|_| Declined)
        };
        Ok(match all.mask(walk, bytes_of(one)?, find_route)? {
            Outcome::Unchanged => None,
            Outcome::Null => Some(py.None().into_bound(py)),
            Outcome::Written => Some(PyBytes::new(py, &walk.out).into_any()),
            Outcome::ForPython => {
                self.record.borrow_mut().left_its_value = part == "value";
                Some(self.call_in_record(intern!(py, "mask_payload"), (part, one))?)
            }
        })
    }
}

impl Host for Masker<'_> {
    fn describe(&self, place: Place) -> Done<Vec<u8>> {
        bytes_of(&self.call(intern!(self.masker.py(), "describe"), (place,))?).map(Vec::from)
    }

    fn entry(&self, owner: Place, name: &str) -> Done<Place> {
        self.call(intern!(self.masker.py(), "entry"), (owner, name))?.extract().map_err(|_| Declined)
    }

    fn edit(&self, place: Place, value: &[u8], out: &mut Vec<u8>) -> Done {
        let masked = self.call_in_record(intern!(self.masker.py(), "edit"), (place, value))?;
        bytes_of(&masked).map(|bytes| out.extend_from_slice(bytes))
    }
}

fn bytes_of<'a>(object: &'a Bound<'_, PyAny>) -> Done<&'a [u8]> {
    object.cast::<PyBytes>().map(|bytes| bytes.as_bytes()).map_err(|_| Declined)
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<crate::guard::python::Scanner>()?;
    module.add_class::<crate::guard::python::Inspector>()?;
    module.add_class::<Kernel>()
}
