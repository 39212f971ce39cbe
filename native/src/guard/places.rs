//! What Python says of each place in a record. It is asked when a record first gets there.

use std::sync::{Arc, OnceLock};

use ahash::{AHashMap, AHashSet};
use serde::Deserialize;

use super::leaves::{Kind, Treatment, hash};
use super::reader::{avro, protobuf};
use crate::table::{Declined, Done, require};
use crate::text_regex::TextRegex;

pub type PlaceId = usize;
/// The place of the leaves that `Host::split` gives.
pub const INSIDE_A_VALUE: PlaceId = PlaceId::MAX;

const MOST_ANSWERS: usize = 100_000;
/// An object with more different names than this is a map, whatever they look like.
const MOST_NAMES: usize = 1000;

/// Whether a masked value may be the same in the copy.
#[derive(Clone, Copy, Deserialize)]
pub enum Stays {
    Never,
    Rightly,
    ByChance,
}

/// `places.py` answers these, all but the last in JSON.
pub trait Host {
    fn describe(&self, place: PlaceId) -> Done<Vec<u8>>;
    fn member(&self, owner: usize, name: &[u8]) -> Done<Vec<u8>>;
    /// The place to read this very object at, if that depends on what it holds.
    fn choose(&self, object: PlaceId, encoded: &[u8]) -> Done<Vec<u8>>;
    fn treat(&self, place: PlaceId, kind: Kind, value: &[u8]) -> Done<Vec<u8>>;
    fn stays(&self, place: PlaceId, kind: Kind, value: &[u8]) -> Done<Vec<u8>>;
    fn split(&self, place: PlaceId, kind: Kind, value: &[u8]) -> Done<Vec<Inner>>;
}

/// A leaf inside a value: its position there, its role, origin and spot, its kind and its bytes.
pub type Inner = (Vec<u8>, usize, u32, u32, usize, Vec<u8>);

#[derive(Deserialize)]
pub struct Place {
    pub wire: Wire,
    /// For text, integers, bytes and all else.
    pub treatments: [Treatment; 4],
    /// Null, and what is empty, must stay so.
    pub keeps_nothing: bool,
    /// Python is asked about a text that may be an email or the like, about these texts, and about all that is no text.
    pub asks_patterns: bool,
    pub asks_texts: Vec<String>,
    pub asks_others: bool,
    /// Of the JSON inside a text.
    pub embedded: Option<PlaceId>,
    /// What is here may decide a `Choice`.
    pub is_telling: bool,
    /// A text here holds several leaves. Python finds them, unless one of the next two can.
    pub is_split: bool,
    /// `embedded` is the place of a URL's parameters.
    pub has_query: bool,
    pub parts: Option<Parts>,
}

/// For a text under part=.
#[derive(Deserialize)]
pub struct Parts {
    pub(crate) regex: TextRegex,
    pub rest: Treatment,
    pub part: Treatment,
    /// Of each part.
    pub place: PlaceId,
    /// Of a text that has no part, unless another rule may mask it.
    pub unmatched: Option<Treatment>,
}

#[derive(Deserialize)]
pub enum Wire {
    Avro(avro::Wire),
    Json {
        object: PlaceId,
        items: PlaceId,
    },
    Object(Members),
    Message(Vec<protobuf::Field>),
    Protobuf(protobuf::Scalar),
    /// Python must see the object first, since the rules for its members depend on what it holds. At this other
    /// place, only the fields that decide are telling.
    Choice(PlaceId),
    /// Only Python reads it.
    Declined,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Member {
    pub place: PlaceId,
    /// Where its name is a value.
    pub name: Option<PlaceId>,
    pub is_name_masked: bool,
}

/// Of a map, or of a JSON object.
#[derive(Deserialize)]
pub struct Members {
    owner: usize,
    /// The names that the schema or a rule has.
    telling: AHashSet<String>,
    /// For the other names. Without it, Python is asked about each.
    others: Option<Member>,
    /// An other name is a part of the path, unless it looks like data.
    has_paths: bool,
    /// In JSON, the first members of the first object here. Most others have the same, in the same order.
    #[serde(skip)]
    pub usual: OnceLock<Vec<UsualMember>>,
}

pub struct UsualMember {
    /// From its opening quote to its closing one.
    pub written: Box<[u8]>,
    pub name: Box<[u8]>,
    pub member: Member,
}

/// A part of what `LOOKS_LIKE_NAME` in `leaves.py` refuses.
pub fn looks_like_data(name: &[u8]) -> bool {
    let is_address = name.first().is_some_and(u8::is_ascii_alphanumeric) && name.contains(&b'@');
    is_address || name.len() > 300 || name.first().is_some_and(u8::is_ascii_digit) || {
        name.windows(3).any(|three| three.iter().all(u8::is_ascii_digit))
    }
}

pub fn parsed<T: serde::de::DeserializeOwned>(answer: Done<Vec<u8>>) -> Done<T> {
    serde_json::from_slice(&answer?).map_err(|_| Declined)
}

#[derive(Default)]
pub struct Places {
    described: Vec<Option<Arc<Place>>>,
    /// By their owner.
    members: Vec<AHashMap<Box<[u8]>, Member>>,
    treatments: AHashMap<u64, Treatment>,
    stays: AHashMap<u64, Stays>,
    choices: AHashMap<(PlaceId, u64), PlaceId>,
}

impl Places {
    #[inline]
    pub fn at(&mut self, place: PlaceId, host: &dyn Host) -> Done<Arc<Place>> {
        match self.described.get(place) {
            Some(Some(known)) => Ok(known.clone()),
            _ => self.describe(place, host),
        }
    }

    #[cold]
    fn describe(&mut self, place: PlaceId, host: &dyn Host) -> Done<Arc<Place>> {
        let described = Arc::new(parsed(host.describe(place))?);
        self.described.resize(self.described.len().max(place + 1), None);
        Ok(self.described[place].insert(described).clone())
    }

    pub fn member(&mut self, members: &Members, name: &[u8], host: &dyn Host) -> Done<Member> {
        self.members.resize_with(self.members.len().max(members.owner + 1), AHashMap::new);
        let known = &mut self.members[members.owner];
        if let Some(&member) = known.get(name) {
            return Ok(member);
        }
        if let Some(others) = members.others {
            let is_data = !members.has_paths || looks_like_data(name) || known.len() > MOST_NAMES;
            if is_data && !std::str::from_utf8(name).is_ok_and(|text| members.telling.contains(text)) {
                return Ok(others);
            }
        }
        let member = parsed(host.member(members.owner, name))?;
        known.insert(name.into(), member);
        Ok(member)
    }

    pub fn treat(&mut self, place: PlaceId, kind: Kind, value: &[u8], host: &dyn Host) -> Done<Treatment> {
        remembered(&mut self.treatments, hash((place, kind, value)), || parsed(host.treat(place, kind, value)))
    }

    /// `telling` is a hash of the values that decide.
    pub fn choose(&mut self, place: PlaceId, telling: u64, encoded: &[u8], host: &dyn Host) -> Done<PlaceId> {
        if let Some(&chosen) = self.choices.get(&(place, telling)) {
            return Ok(chosen);
        }
        let (chosen, is_lasting) = parsed(host.choose(place, encoded))?;
        if is_lasting && self.choices.len() < MOST_ANSWERS {
            self.choices.insert((place, telling), chosen);
        }
        Ok(chosen)
    }

    pub fn stays(&mut self, place: PlaceId, kind: Kind, value: &[u8], host: &dyn Host) -> Done<Stays> {
        require(place != INSIDE_A_VALUE)?;
        remembered(&mut self.stays, hash((place, kind, value)), || parsed(host.stays(place, kind, value)))
    }
}

fn remembered<T: Copy>(answers: &mut AHashMap<u64, T>, question: u64, ask: impl FnOnce() -> Done<T>) -> Done<T> {
    if let Some(&answer) = answers.get(&question) {
        return Ok(answer);
    }
    if answers.len() == MOST_ANSWERS {
        answers.clear();
    }
    let answer = ask()?;
    answers.insert(question, answer);
    Ok(answer)
}
