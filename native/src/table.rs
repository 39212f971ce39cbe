//! The table: a step for each place in a value. Python describes a place when a record first reaches it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::actions::Keys;
use crate::reading::Roots;
use crate::{avro, json, protobuf};

/// A step's number.
pub type Place = usize;

/// The kernel leaves this record to Python.
#[derive(Debug)]
pub struct Declined;

pub type Done<T = ()> = Result<T, Declined>;

/// Well inside Python's limits, which therefore need no copy here.
const MOST_DEPTH: u32 = 64;
const LONGEST_NAME: usize = 1024;

pub fn require(holds: bool) -> Done {
    if holds { Ok(()) } else { Err(Declined) }
}

pub fn deeper(depth: u32) -> Done<u32> {
    require(depth < MOST_DEPTH).map(|()| depth + 1)
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Key,
    Value,
}

/// What Python has made of a value, which may be null, and a rule's line for each value that it replaced.
pub type Edited = (Option<Vec<u8>>, Vec<u32>);

/// What the kernel asks of Python. The first three answers are plain data, and each is asked for only once.
pub trait Host {
    /// The step of a place, as JSON.
    fn describe(&self, place: Place) -> Done<Vec<u8>>;
    /// The number that this name stands for among the entries of `owner`.
    fn entry(&self, owner: usize, name: &str) -> Done<usize>;
    /// The route of the payloads that start like this one, as JSON.
    fn route(&self, part: Part, payload: &[u8]) -> Done<Vec<u8>>;
    /// Masks one value, as it is on the wire. `originals` are the record's, if the kernel has collected them.
    fn edit(&self, place: Place, value: &[u8], originals: Option<Vec<&String>>) -> Done<Edited>;
}

pub struct Table {
    pub(crate) keys: Keys,
    pub(crate) avro: Steps<avro::Step>,
    /// A header's step is here too.
    pub(crate) json: Steps<json::Step>,
    pub(crate) protobuf: Steps<protobuf::Step>,
    pub(crate) roots: Steps<Roots>,
}

impl Table {
    pub fn new(secret: &[u8], places: usize) -> Self {
        Self {
            keys: Keys::new(secret),
            avro: Steps::new(places),
            json: Steps::new(places),
            protobuf: Steps::new(places),
            roots: Steps::new(places),
        }
    }
}

pub(crate) struct Steps<S>(Vec<OnceCell<Box<S>>>);

impl<S: DeserializeOwned> Steps<S> {
    fn new(places: usize) -> Self {
        Self(std::iter::repeat_with(OnceCell::new).take(places).collect())
    }

    #[inline]
    pub fn at(&self, place: Place, host: &dyn Host) -> Done<&S> {
        let cell = self.0.get(place).ok_or(Declined)?;
        match cell.get() {
            Some(step) => Ok(step),
            None => Self::fill(cell, place, host),
        }
    }

    #[cold]
    fn fill<'t>(cell: &'t OnceCell<Box<S>>, place: Place, host: &dyn Host) -> Done<&'t S> {
        let step = serde_json::from_slice(&host.describe(place)?).map_err(|_| Declined)?;
        Ok(cell.get_or_init(|| step))
    }
}

/// A number for each name. Most are the places of a map's entries, or of an object's members.
#[derive(Deserialize)]
pub(crate) struct Entries {
    owner: usize,
    named: RefCell<HashMap<String, Place, ahash::RandomState>>,
    /// For every other name. Without it, Python is asked about each.
    others: Option<Place>,
}

impl Entries {
    pub fn place(&self, name: &[u8], host: &dyn Host) -> Done<Place> {
        require(name.len() <= LONGEST_NAME)?;
        if let (true, Some(place)) = (self.named.borrow().is_empty(), self.others) {
            return Ok(place);
        }
        self.place_of_text(text(name)?, host)
    }

    pub fn place_of_text(&self, name: &str, host: &dyn Host) -> Done<Place> {
        require(name.len() <= LONGEST_NAME)?;
        if let Some(place) = self.named.borrow().get(name).copied().or(self.others) {
            return Ok(place);
        }
        let place = host.entry(self.owner, name)?;
        self.named.borrow_mut().insert(name.to_owned(), place);
        Ok(place)
    }
}

pub(crate) fn text(bytes: &[u8]) -> Done<&str> {
    std::str::from_utf8(bytes).map_err(|_| Declined)
}
