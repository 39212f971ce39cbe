//! Reads the other fields that decide how a value is masked: those of when=, per= and country=.

use std::borrow::Cow;

use serde::Deserialize;

use crate::conditions::Condition;
use crate::table::{Declined, Done, Entries, Part, Place, require};
use crate::walk::Walk;
use crate::{avro, json, protobuf};

#[derive(Deserialize, Clone)]
pub(crate) enum Fact {
    Absent,
    Text(String),
    Integer(i128),
    Number(f64),
    Boolean(bool),
}

impl Fact {
    fn into_text(self) -> Done<Option<String>> {
        match self {
            Fact::Absent => Ok(None),
            Fact::Text(text) => Ok(Some(text)),
            Fact::Integer(number) => Ok(Some(itoa::Buffer::new().format(number).into())),
            Fact::Number(_) | Fact::Boolean(_) => Err(Declined),
        }
    }
}

/// The way to one field of an object, in one format.
pub(crate) trait Probe {
    /// The input starts with the object, and may go on past it. If it `is_walked`, the walk will decline it for a
    /// field that comes twice, so the first one will do.
    fn read(&self, walk: &Walk, input: &[u8], is_walked: bool) -> Done<Fact>;
}

/// What is read of an object before it is walked.
#[derive(Deserialize)]
pub(crate) enum Reading<P> {
    /// `then` has the object's place for each outcome, such as "01".
    Conditions { line: u32, conditions: Vec<(P, Condition)>, then: Entries },
    /// Each probe comes after the number of the path that names its field.
    Siblings { line: u32, probes: Vec<(usize, P)>, then: Place },
}

impl<P: Probe> Reading<P> {
    /// Gives the place at which to walk the object. Call `leave` after that.
    pub fn enter(&self, walk: &mut Walk, object: &[u8]) -> Done<Place> {
        let (Self::Conditions { line, .. } | Self::Siblings { line, .. }) = self;
        self.read(walk, object).inspect_err(|_| walk.blamed = *line)
    }

    pub fn leave(&self, walk: &mut Walk) {
        if let Self::Siblings { .. } = self {
            walk.context.leave_objects_after(walk.context.open_objects() - 1);
        }
    }

    fn read(&self, walk: &mut Walk, object: &[u8]) -> Done<Place> {
        match self {
            Self::Conditions { conditions, then, .. } => {
                let mut outcome = String::new();
                for (probe, condition) in conditions {
                    outcome.push(if condition.holds(&probe.read(walk, object, true)?).ok_or(Declined)? {
                        '1'
                    } else {
                        '0'
                    });
                }
                then.place_of_text(&outcome, walk.host)
            }
            Self::Siblings { probes, then, .. } => {
                walk.context.objects.push(walk.context.siblings.len());
                for (path, probe) in probes {
                    let text = probe.read(walk, object, true)?.into_text()?;
                    walk.context.siblings.push((*path, text));
                }
                Ok(*then)
            }
        }
    }
}

/// By a path's number, the probe that reads it from the root of one schema's payloads.
#[derive(Deserialize)]
pub(crate) enum Roots {
    Avro(Vec<avro::Probe>),
    Json(Vec<json::Probe>),
    Protobuf(Vec<protobuf::Probe>),
}

/// What is known of the record in hand.
#[derive(Default)]
pub(crate) struct Context<'t> {
    /// The key without its schema id.
    pub key: Option<&'t [u8]>,
    /// For the key and the value: the place of its `Roots`, and its body.
    pub roots: [Option<(Place, &'t [u8])>; 2],
    /// The siblings of all the objects that are open, and where each object's start.
    siblings: Vec<(usize, Option<String>)>,
    objects: Vec<usize>,
    /// The walk is in a map, or has been in another object since it left a field of the innermost one.
    pub are_siblings_stale: bool,
}

impl Context<'_> {
    pub fn open_objects(&self) -> usize {
        self.objects.len()
    }

    pub fn leave_objects(&mut self) {
        self.leave_objects_after(0);
    }

    pub fn leave_objects_after(&mut self, count: usize) {
        self.siblings.truncate(self.objects.get(count).copied().unwrap_or(usize::MAX));
        self.objects.truncate(count);
        self.are_siblings_stale = true;
    }

    fn sibling(&self, path: usize) -> Done<Option<&str>> {
        require(!self.are_siblings_stale)?;
        let innermost = &self.siblings[*self.objects.last().ok_or(Declined)?..];
        innermost.iter().find(|(its, _)| *its == path).map(|(_, text)| text.as_deref()).ok_or(Declined)
    }
}

/// The field beside the value, if the path is one name; and if that is null, the field at the path from the root.
#[derive(Deserialize)]
pub(crate) struct Path {
    number: usize,
    is_one_name: bool,
    /// None for a header.
    part: Option<Part>,
    /// The texts that Python takes for no value.
    passes: Vec<String>,
}

impl Path {
    fn read<'w>(&self, walk: &'w Walk) -> Done<Option<Cow<'w, str>>> {
        if let Some(text) = if self.is_one_name { walk.context.sibling(self.number)? } else { None } {
            return Ok(Some(text.into()));
        }
        let (place, body) = walk.context.roots[self.part.ok_or(Declined)? as usize].ok_or(Declined)?;
        let probe: Option<&dyn Probe> = match walk.table.roots.at(place, walk.host)? {
            Roots::Avro(probes) => probes.get(self.number).map(|probe| probe as _),
            Roots::Json(probes) => probes.get(self.number).map(|probe| probe as _),
            Roots::Protobuf(probes) => probes.get(self.number).map(|probe| probe as _),
        };
        let text = probe.ok_or(Declined)?.read(walk, body, false)?.into_text()?;
        require(text.as_ref().is_none_or(|text| !self.passes.contains(text)))?;
        Ok(text.map(Cow::from))
    }
}

/// What says whose value it is.
#[derive(Deserialize)]
pub(crate) enum Per {
    Key,
    /// Or the key, where the field is null.
    Field(Path),
}

impl Per {
    pub fn key<'w>(&self, walk: &'w Walk) -> Option<Cow<'w, [u8]>> {
        let text = if let Per::Field(path) = self { path.read(walk).ok()? } else { None };
        Some(match text {
            Some(Cow::Borrowed(text)) => text.as_bytes().into(),
            Some(Cow::Owned(text)) => text.into_bytes().into(),
            None => walk.context.key?.into(),
        })
    }
}

#[derive(Deserialize)]
pub(crate) enum Country {
    Fixed(usize),
    /// With the number of each way to write a country.
    Field(Path, Entries),
}

impl Country {
    pub fn number(&self, walk: &Walk) -> Option<usize> {
        match self {
            Country::Fixed(number) => Some(*number),
            Country::Field(path, numbers) => {
                numbers.place_of_text(&path.read(walk).ok()?.unwrap_or_default(), walk.host).ok()
            }
        }
    }
}
