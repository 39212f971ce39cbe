//! Takes a key or a value apart into leaves. A position is a hash of the names and indexes that lead to a leaf.

pub mod avro;
mod json;
pub mod protobuf;
mod texts;

use serde::Deserialize;

use super::leaves::{Kind, Leaves, Role, Treatment, hash};
use super::patterns::may_hold_pattern;
use super::places::{Host, Member, Members, Place, PlaceId, Places, Wire};
use crate::table::{Declined, Done, require};

const MOST_DEPTH: u32 = 150;
const FREE_STEPS: usize = 1 << 20;
const STEPS_PER_BYTE: usize = 8;
const UNSEARCHED: Treatment = Treatment { role: Role::Fixed, origin: 0, spot: 0 };

/// The format of a payload, and the place of its root.
#[derive(Clone, Copy, Deserialize)]
pub enum Body {
    Avro(PlaceId),
    Json(PlaceId),
    Protobuf(PlaceId),
    /// JSON if it starts like that.
    Text(PlaceId),
    Integer(PlaceId),
}

#[derive(Clone, Copy)]
pub struct At {
    pub place: PlaceId,
    pub position: u64,
    depth: u32,
}

impl At {
    pub fn root(place: PlaceId, position: u64) -> Self {
        Self { place, position, depth: 0 }
    }

    fn as_place(self, place: PlaceId) -> Self {
        Self { place, ..self }
    }

    fn inside(self, place: PlaceId, step: u64) -> Done<Self> {
        require(self.depth < MOST_DEPTH)?;
        Ok(Self { place, position: hash((self.position, step)), depth: self.depth + 1 })
    }
}

pub struct Reader<'r> {
    pub places: &'r mut Places,
    pub host: &'r dyn Host,
    pub leaves: &'r mut Leaves,
    /// How many more values it may read. Avro can hold any number of them in a few bytes.
    steps: usize,
    /// A hash of the values that have been read at telling places.
    telling: u64,
}

impl<'r> Reader<'r> {
    pub fn new(places: &'r mut Places, host: &'r dyn Host, leaves: &'r mut Leaves) -> Self {
        leaves.truncate(0);
        Self { places, host, leaves, steps: FREE_STEPS, telling: 0 }
    }

    pub fn body(&mut self, body: Body, position: u64, mut bytes: &[u8]) -> Done {
        self.steps += STEPS_PER_BYTE * bytes.len();
        let at = |place| At::root(place, position);
        match body {
            Body::Avro(root) => self.avro(at(root), &mut bytes).and_then(|()| require(bytes.is_empty())),
            Body::Json(root) => self.document(at(root), bytes),
            Body::Protobuf(root) => self.message(at(root), bytes),
            Body::Text(root) if json::starts_like_document(bytes) => self.document(at(root), bytes),
            Body::Text(root) => self.value(at(root), Kind::Text, bytes),
            Body::Integer(root) => {
                let number = match bytes.len() {
                    4 => i32::from_be_bytes(bytes.try_into().map_err(|_| Declined)?).into(),
                    _ => i64::from_be_bytes(bytes.try_into().map_err(|_| Declined)?),
                };
                self.value(at(root), Kind::Integer, itoa::Buffer::new().format(number).as_bytes())
            }
        }
    }

    /// `root` is the place of all the headers, as one object.
    pub fn header(&mut self, root: At, names: Treatment, name: &[u8], content: &[u8]) -> Done {
        self.leaves.push(root.position, root.place, names, Kind::Text, name);
        let place = self.place(root)?;
        let Wire::Object(members) = &place.wire else { return Err(Declined) };
        let at = root.inside(self.places.member(members, name, self.host)?.place, 0)?;
        self.value(at, if content.is_empty() { Kind::Nothing } else { Kind::Text }, content)
    }

    /// Something that must be the same in the copy, and is not searched.
    pub fn fixed(&mut self, position: u64, spot: u32, value: &[u8]) {
        self.leaves.push(position, 0, Treatment { spot, ..UNSEARCHED }, Kind::Nothing, value);
    }

    #[inline]
    fn place(&mut self, at: At) -> Done<std::sync::Arc<Place>> {
        self.steps = self.steps.checked_sub(1).ok_or(Declined)?;
        self.places.at(at.place, self.host)
    }

    fn value(&mut self, at: At, kind: Kind, value: &[u8]) -> Done {
        let place = self.place(at)?;
        self.leaf(&place, at, kind, value)
    }

    fn integer(&mut self, place: &Place, at: At, number: impl itoa::Integer) -> Done {
        self.leaf(place, at, Kind::Integer, itoa::Buffer::new().format(number).as_bytes())
    }

    fn leaf(&mut self, place: &Place, at: At, kind: Kind, value: &[u8]) -> Done {
        if place.is_telling {
            self.telling = hash((self.telling, at.place, kind, value));
        }
        if place.is_split && kind == Kind::Text || kind == Kind::Bytes && place.embedded.is_some() {
            return self.split(place, at, kind, value);
        }
        let is_listed = || place.asks_texts.iter().any(|text| text.as_bytes() == value);
        let (index, is_asked) = match kind {
            Kind::Nothing => {
                if place.keeps_nothing {
                    self.fixed(at.position, 0, value);
                }
                return Ok(());
            }
            Kind::Text => {
                (0, is_listed() || (place.asks_patterns && may_hold_pattern(&String::from_utf8_lossy(value))))
            }
            Kind::Symbol => (0, false),
            Kind::Integer => (1, place.asks_others),
            Kind::Bytes => (2, place.asks_others || is_listed()),
            Kind::Literal | Kind::Float => (3, place.asks_others),
        };
        let treatment =
            if is_asked { self.places.treat(at.place, kind, value, self.host)? } else { place.treatments[index] };
        if let Some(inner) = place.embedded.filter(|_| kind == Kind::Text && treatment.role != Role::Replaced) {
            if json::starts_like_document(value) {
                return self.document(at.inside(inner, 0)?, value);
            }
        }
        self.leaves.push(at.position, at.place, treatment, kind, value);
        Ok(())
    }

    /// Takes an entry's name, and gives where its value is.
    fn entry(&mut self, object: At, members: &Members, name: &[u8]) -> Done<At> {
        let member = self.places.member(members, name, self.host)?;
        self.known_entry(object, member, name)
    }

    #[inline]
    fn known_entry(&mut self, object: At, member: Member, name: &[u8]) -> Done<At> {
        let Member { place, name: name_place, is_name_masked } = member;
        if let Some(name_place) = name_place {
            self.value(object.inside(name_place, 0)?, Kind::Text, name)?;
        }
        object.inside(place, if is_name_masked { 1 } else { hash(name) })
    }

    /// Gives where to read an object. `read` reads it at another place, and gives its bytes.
    fn chosen<'b>(&mut self, at: At, telling: PlaceId, read: impl FnOnce(&mut Self, At) -> Done<&'b [u8]>) -> Done<At> {
        let (count, outer) = (self.leaves.all.len(), std::mem::take(&mut self.telling));
        let encoded = read(self, at.inside(telling, 0)?)?;
        self.leaves.truncate(count);
        let telling = self.telling;
        self.telling = hash((outer, telling));
        Ok(at.as_place(self.places.choose(at.place, telling, encoded, self.host)?))
    }
}

fn take<'b>(input: &mut &'b [u8], size: u64) -> Done<&'b [u8]> {
    let size = usize::try_from(size).map_err(|_| Declined)?;
    let (front, rest) = input.split_at_checked(size).ok_or(Declined)?;
    *input = rest;
    Ok(front)
}

#[inline]
fn varint(input: &mut &[u8]) -> Done<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = take(input, 1)?[0];
        number |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Ok(number);
        }
    }
    Err(Declined)
}

fn signed(zigzag: u64) -> i64 {
    let half = (zigzag / 2) as i64;
    if zigzag % 2 == 0 { half } else { !half }
}
