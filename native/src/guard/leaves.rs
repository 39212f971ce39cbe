//! A record, taken apart into its values.

use std::ops::Range;
use std::sync::LazyLock;

use serde::Deserialize;

use super::places::PlaceId;

static HASHER: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);

/// Under a key that lasts as long as the process.
pub fn hash(value: impl std::hash::Hash) -> u64 {
    HASHER.hash_one(value)
}

/// How a leaf's bytes are to be read. `_decoded` in `places.py` has the same numbers.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Kind {
    Text,
    /// In decimal digits.
    Integer,
    Bytes,
    /// As JSON writes it: a fraction, `true` or `false`.
    Literal,
    Float,
    /// The index of an Avro enum's symbol, in decimal digits.
    Symbol,
    /// A null, or an empty list or object.
    Nothing,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Role {
    /// No rule can change it.
    Fixed,
    /// A rule could, but not for this value.
    Required,
    Replaced,
    /// An entry's name. Its value's position stands for it.
    Name,
}

/// What the rules say of a value, and the numbers from `spots.py` under which it is learnt and searched.
#[derive(Clone, Copy, Deserialize)]
pub struct Treatment {
    pub role: Role,
    pub origin: u32,
    pub spot: u32,
}

pub struct Leaf {
    /// Of its position and its value.
    pub hash: u64,
    pub place: PlaceId,
    pub treatment: Treatment,
    pub kind: Kind,
    bytes: Range<usize>,
}

#[derive(Default)]
pub struct Leaves {
    pub all: Vec<Leaf>,
    bytes: Vec<u8>,
}

impl Leaves {
    pub fn push(&mut self, position: u64, place: PlaceId, treatment: Treatment, kind: Kind, value: &[u8]) {
        let bytes = self.bytes.len()..self.bytes.len() + value.len();
        self.bytes.extend_from_slice(value);
        self.all.push(Leaf { hash: hash((position, kind, value)), place, treatment, kind, bytes });
    }

    pub fn value(&self, leaf: &Leaf) -> &[u8] {
        &self.bytes[leaf.bytes.clone()]
    }

    /// Whether a rule reaches a list of numbers that may spell Debezium's placeholder, which starts with `__d`.
    pub fn may_spell_placeholder(&self) -> bool {
        let starts = |three: &[Leaf]| three.iter().map(|leaf| self.value(leaf)).eq([&b"95"[..], b"95", b"100"]);
        self.all
            .windows(3)
            .any(|three| three[0].kind == Kind::Integer && three[0].treatment.role != Role::Fixed && starts(three))
    }

    pub fn truncate(&mut self, count: usize) {
        self.all.truncate(count);
        self.bytes.truncate(self.all.last().map_or(0, |leaf| leaf.bytes.end));
    }
}
