//! Learns a record's originals and searches its other values. It reports what it sees, and judges nothing.
//!
//! `scanner.py` explains each flag and each kind of sighting, and has the same numbers.

use std::borrow::Cow;
use std::io::Result;
use std::path::PathBuf;

use ahash::{AHashMap, AHashSet};

use super::leaves::hash;
use super::letters::{Letters, SHORTEST, is_distinctive};
use super::own::{Class, Tokens};
use super::patterns::{holds_candidate, is_one_pattern, may_hold_pattern, shapes_in, without_uuids};
use super::places::looks_like_data;
use super::store::{Builder, Match, Store};
use super::unwrap::{Form, texts_in};

pub const LEARN: u32 = 1;
pub const OWN: u32 = 2;
pub const PATTERNS: u32 = 4;
pub const KEEP: u32 = 8;
pub const SEARCH: u32 = 16;

pub const EXPOSED: u32 = 1;
const WATCHED: u32 = 2;
const UNPARSED: u32 = 4;
pub const FREE_TEXT: u32 = 8;
pub const BY_CHANCE: u32 = 16;
const NAME: u32 = 32;
const FLAG_BITS: u32 = 8;

const FIRST_VALUES: u8 = 20;
const MOST_NAMES: usize = 200_000;
const KEPT_BYTES: usize = 48 << 20;
const KEPT_BYTES_EACH: usize = 8 << 20;
const KEPT_OVERHEAD: usize = 100;
const CLEAN_SLOTS: usize = 1 << 15;
/// Past this a spot's values do not recur, and would only push others out.
const MOST_NOVELTY: i64 = 50_000;
const LONGEST_BY_CHANCE: usize = 13;

/// A partition and an offset.
pub type RecordAt = (i32, i64);
/// Where, the spot, the origin, the letters, whether a detector knows it, whether it is the whole value, whether it
/// is the record's own, the text if it is a short number, in how many records, and the last of those.
pub type Hit = (RecordAt, u32, u32, String, bool, bool, bool, String, u64, RecordAt);
/// How many records have a value, and which is the last.
type Seen = (u64, RecordAt);

#[derive(Default)]
pub struct Sightings {
    pub hits: Vec<Hit>,
    pub echoes: Vec<(RecordAt, u32, u32, String, bool)>,
    pub suspects: Vec<(RecordAt, u32, String, u8)>,
    pub free_texts: Vec<(u32, String)>,
    pub firsts: Vec<(RecordAt, u32)>,
    pub shapes: AHashMap<u64, (u32, String, u64)>,
    /// By origin.
    pub counts: Vec<u64>,
}

#[derive(Default)]
struct Spot {
    seen: u8,
    /// By each different value: its flags, whether it is bytes, its first record, and how many have it.
    kept: AHashMap<Box<[u8]>, (u32, bool, RecordAt, Seen)>,
    kept_bytes: usize,
    is_full: bool,
    /// How many more of its values were new to `Scanner::clean` than known, where a known one counts for several.
    novelty: i64,
}

pub struct Scanner {
    builder: Option<Builder>,
    store: Option<Store>,
    pub sightings: Sightings,
    spots: Vec<Spot>,
    kept_bytes: usize,
    letters: Letters,
    own: Tokens,
    own_before: Tokens,
    names: AHashSet<u64>,
    /// The hashes of recent values that hold no original, since many recur.
    clean: Vec<u64>,
}

impl Scanner {
    pub fn new(key: &[u8; 16], path: PathBuf, is_sealed: bool) -> Result<Self> {
        let (builder, store) =
            if is_sealed { (None, Some(Store::open(key, path)?)) } else { (Some(Builder::new(key, path)), None) };
        let (own, own_before, letters, sightings, spots, names) = Default::default();
        let clean = vec![0; CLEAN_SLOTS];
        Ok(Self { builder, store, sightings, spots, kept_bytes: 0, letters, own, own_before, names, clean })
    }

    /// Begins a record, with its masked values.
    pub fn originals<'v>(&mut self, look: u32, originals: impl Iterator<Item = (u32, &'v [u8])>) -> Result<()> {
        std::mem::swap(&mut self.own, &mut self.own_before);
        self.own.clear();
        for (flagged, value) in originals {
            let text = std::str::from_utf8(value).map_or_else(|_| String::from_utf8_lossy(value), Cow::Borrowed);
            let origin = flagged >> FLAG_BITS;
            *slot(&mut self.sightings.counts, origin) += 1;
            if flagged & FREE_TEXT != 0 {
                if look & LEARN != 0 && may_hold_pattern(&text) {
                    self.sightings.free_texts.push((flagged, text.into()));
                }
                continue;
            }
            if self.names.len() < MOST_NAMES && !looks_like_data(value) {
                self.names.insert(hash(value));
            }
            self.letters.read(&text);
            let (letters, is_detected) = (self.letters.as_original(), value.len() >= SHORTEST && is_one_pattern(&text));
            let is_distinctive = is_distinctive(&text, &self.letters, is_detected);
            if is_distinctive {
                let mut add = |form: &str| {
                    if look & OWN != 0 {
                        self.own.add(form, origin, Class::Distinctive { is_detected });
                    }
                    let builder = self.builder.as_mut().filter(|_| look & LEARN != 0);
                    builder.map_or(Ok(()), |builder| builder.add(form, origin as u16, is_detected))
                };
                add(letters)?;
                let mut others = self.letters.other_forms(flagged & NAME != 0, is_detected && text.starts_with('+'));
                others.try_for_each(|form| add(&form))?;
            } else if look & OWN != 0 && !letters.is_empty() {
                self.own.add(letters, origin, Class::Short);
            }
            if look & OWN != 0 && flagged & NAME != 0 {
                self.own.add_words(&self.letters, origin);
            }
        }
        self.own.add_controls(&self.own_before);
        Ok(())
    }

    /// One of the record's values. It is searched if its spot is `EXPOSED`.
    pub fn value(&mut self, look: u32, at: RecordAt, flagged: u32, value: &[u8], is_bytes: bool) -> Result<()> {
        let spot = slot(&mut self.spots, flagged >> FLAG_BITS);
        if look & KEEP != 0 && spot.seen < FIRST_VALUES {
            spot.seen += 1;
            self.sightings.firsts.push((at, flagged >> FLAG_BITS));
        }
        if flagged & EXPOSED == 0 {
            return Ok(());
        }
        if look & KEEP != 0 && value.len() >= SHORTEST && !spot.is_full {
            let size = value.len() + KEPT_OVERHEAD;
            if let Some((.., seen)) = spot.kept.get_mut(value) {
                *seen = (seen.0 + 1, at);
            } else if spot.kept_bytes + size > KEPT_BYTES_EACH || self.kept_bytes + size > KEPT_BYTES {
                spot.is_full = true;
            } else {
                spot.kept.insert(value.into(), (flagged, is_bytes, at, (1, at)));
                spot.kept_bytes += size;
                self.kept_bytes += size;
            }
        }
        self.search(look, at, flagged, value, is_bytes, (1, at))
    }

    fn search(
        &mut self,
        mut look: u32,
        at: RecordAt,
        flagged: u32,
        value: &[u8],
        is_bytes: bool,
        (count, last): Seen,
    ) -> Result<()> {
        let is_unparsed = is_bytes || (flagged & UNPARSED != 0 && value.contains(&b'@'));
        if value.len() < SHORTEST {
            look &= OWN;
        }
        if !self.own.may_fit_in(value) {
            look &= !OWN;
        }
        let novelty = &mut slot(&mut self.spots, flagged >> FLAG_BITS).novelty;
        let digest = (look & SEARCH != 0 && *novelty < MOST_NOVELTY).then(|| hash((value, is_unparsed)));
        if let Some(digest) = digest {
            let is_known = self.clean[digest as usize % CLEAN_SLOTS] == digest;
            *novelty += if is_known { -8 } else { 1 };
            look &= if is_known { !SEARCH } else { !0 };
        }
        if look & (OWN | PATTERNS | SEARCH) == 0 {
            return Ok(());
        }
        let Self { sightings, letters, own, store, .. } = self;
        let (spot, mut outcome) = (flagged >> FLAG_BITS, Ok(()));
        let (first_hit, first_echo, mut is_clean) = (sightings.hits.len(), sightings.echoes.len(), true);
        texts_in(value, if is_unparsed { Form::Unparsed } else { Form::Text }, &mut |text, form| {
            if look & PATTERNS != 0 && (text.len() >= SHORTEST || form == Form::TooDeep) {
                sightings.note_patterns(at, flagged, text, form);
            }
            if look & (OWN | SEARCH) == 0 {
                return;
            }
            letters.read(text);
            let Sightings { hits, echoes, .. } = sightings;
            let mut hit = |found: &str, origin: u32, is_detected: bool, is_own: bool| {
                // Another layer of the value may have it too.
                let mut recent = hits[first_hit..].iter().rev().take(8);
                // A value that many topics mask would otherwise cost as much again for each of them.
                let has_enough = recent.clone().filter(|hit| (hit.3.as_str(), hit.6) == (found, is_own)).count() == 8;
                if !has_enough && !recent.any(|hit| (hit.2, hit.3.as_str(), hit.6) == (origin, found, is_own)) {
                    let is_number = found.len() <= LONGEST_BY_CHANCE && found.bytes().all(|byte| byte.is_ascii_digit());
                    let (is_whole, text) = (found == letters.text, if is_number && !is_own { text } else { "" });
                    hits.push((
                        at,
                        spot,
                        origin,
                        found.into(),
                        is_detected,
                        is_whole,
                        is_own,
                        text.into(),
                        count,
                        last,
                    ));
                }
            };
            if look & OWN != 0 {
                own.search(letters, form != Form::Text, |token| match (token.class, own.letters(token)) {
                    (Class::Distinctive { is_detected }, found) => hit(found, token.origin, is_detected, true),
                    (class, found) => {
                        let echo = (at, spot, token.origin, found.into(), class == Class::Control);
                        if !echoes[first_echo..].iter().rev().take(8).any(|known| *known == echo) {
                            echoes.push(echo);
                        }
                    }
                });
            }
            if let Some(store) = store.as_ref().filter(|_| look & SEARCH != 0) {
                let found = |found: &str, Match { origin, is_detected }| {
                    is_clean = false;
                    hit(found, origin.into(), is_detected, false);
                };
                if let Err(error) = store.search(letters, form != Form::Text, found) {
                    outcome = Err(error);
                }
            }
        });
        if let Some(digest) = digest.filter(|_| is_clean) {
            self.clean[digest as usize % CLEAN_SLOTS] = digest;
        }
        outcome
    }

    pub fn spread(&mut self) -> Result<AHashMap<u16, (u64, u64)>> {
        self.builder.as_mut().map_or(Ok(AHashMap::new()), Builder::spread)
    }

    /// Gives how many originals will be searched for.
    pub fn seal(&mut self, limits: &AHashMap<u16, u64>) -> Result<u64> {
        self.store = self.builder.take().map(|builder| builder.finish(limits)).transpose()?;
        Ok(self.store.as_ref().map_or(0, Store::count))
    }

    /// Searches the values that were kept of one spot, and forgets them. True if those were all that it had.
    pub fn search_kept(&mut self, number: u32) -> Result<bool> {
        let spot = std::mem::take(slot(&mut self.spots, number));
        for (value, (flagged, is_bytes, at, seen)) in spot.kept {
            self.search(SEARCH, at, flagged, &value, is_bytes, seen)?;
        }
        Ok(!spot.is_full)
    }

    /// Of an original with exactly these letters.
    pub fn origins_of(&self, letters: &str) -> Result<Vec<u16>> {
        let mut origins = vec![];
        self.store
            .as_ref()
            .map_or(Ok(()), |store| store.look_up(letters, &mut |_, found| origins.push(found.origin)))?;
        Ok(origins)
    }

    pub fn close(&mut self) {
        (self.builder, self.store, self.spots) = Default::default();
    }

    /// For a text that could pass for a field's name.
    pub fn was_masked(&self, name: &[u8]) -> bool {
        self.names.contains(&hash(name))
    }
}

impl Sightings {
    fn note_patterns(&mut self, at: RecordAt, flagged: u32, text: &str, form: Form) {
        let (spot, text) = (flagged >> FLAG_BITS, without_uuids(text));
        shapes_in(&text, |shape| {
            let new = || (spot, String::from_utf8_lossy(shape).into(), 0);
            self.shapes.entry(hash((spot, shape))).or_insert_with(new).2 += 1;
        });
        if flagged & WATCHED != 0 && (form == Form::TooDeep || holds_candidate(&text)) {
            self.suspects.push((at, spot, text.into(), form as u8));
        }
    }
}

fn slot<T: Default>(list: &mut Vec<T>, number: u32) -> &mut T {
    if list.len() <= number as usize {
        list.resize_with(number as usize + 1, T::default);
    }
    &mut list[number as usize]
}
