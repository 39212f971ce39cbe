//! The actions. Each gives exactly what its twin in `kclone/maskers/` gives.
//!
//! None means that a value is left to that twin. Unicode's tables differ between versions, so the kernel uses none,
//! and leaves any text for which it would need them.

mod amounts;
mod dates;
mod draw;
mod fake;
mod ff1;
mod people;
mod permute;
mod scrub;
mod shapes;

use std::borrow::Cow;
use std::cell::RefCell;

use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::Sha256;

pub(crate) use self::amounts::Decimal;
pub(crate) use self::scrub::likely_in;
use crate::edit::{Edit, Masked};
use crate::table::{Entries, Place};
use crate::text_regex::TextRegex;

#[derive(Deserialize)]
pub(crate) enum Action {
    // `Walk::mask_text` does these six itself, since they need more than the value.
    Keep,
    /// Changes nothing: `Walk::found` gets the value.
    Read,
    /// The text holds a JSON document.
    Json(Place),
    /// The text is a URL. A parameter's step is among JSON's.
    Query {
        parameters: Entries,
        /// What is then done to the whole: nothing, or its parts are masked.
        rest: Box<Edit>,
    },
    Parts {
        regex: TextRegex,
        of_part: Box<Edit>,
        otherwise: Box<Edit>,
    },
    Scrub(scrub::Scrub),

    Null,
    Constant(String),
    Hash {
        prefix: String,
        length: usize,
        ignores_case: bool,
    },
    /// What each ASCII character becomes.
    Mask(Vec<char>),
    Partial {
        first: usize,
        last: usize,
    },
    Fake(fake::Fake),
    Permute(permute::Permute),
    Date(dates::DateChange),
    Amount(amounts::AmountChange),
}

/// All that decides a result besides the value.
pub(crate) struct Owner<'a> {
    pub keys: &'a Keys,
    /// The record's key, or the field that per= names.
    pub key: &'a [u8],
    /// Among those of `countries.json`, in the order of their codes.
    pub country: usize,
}

/// HMAC-SHA256 under one key.
struct Keyed(Hmac<Sha256>);

impl Keyed {
    fn new(key: &[u8]) -> Self {
        Self(Hmac::new_from_slice(key).expect("HMAC takes a key of any length"))
    }

    fn digest(&self, data: &[u8]) -> [u8; 32] {
        self.0.clone().chain_update(data).finalize().into_bytes().into()
    }

    fn for_purpose(&self, purpose: &str) -> Self {
        Self::new(&self.digest(&[b"\xff", purpose.as_bytes()].concat()))
    }
}

/// All that is made from the secret.
pub(crate) struct Keys {
    hash: Keyed,
    permute: ff1::Cipher,
    shift: Keyed,
    noise: Keyed,
    person: Keyed,
    /// The last person's key and its digest, since one person's fields follow each other.
    last_person: RefCell<(Vec<u8>, [u8; 32])>,
    /// By kind.
    fakes: Vec<Keyed>,
}

impl Keys {
    pub fn new(secret: &[u8]) -> Self {
        let hash = Keyed::new(secret);
        Self {
            permute: ff1::Cipher::new(hash.for_purpose("permute").digest(b"")),
            shift: hash.for_purpose("shift"),
            noise: hash.for_purpose("noise"),
            person: hash.for_purpose("fake person"),
            last_person: RefCell::default(),
            fakes: fake::KIND_NAMES.split_whitespace().map(|kind| hash.for_purpose(&format!("fake {kind}"))).collect(),
            hash,
        }
    }

    /// For a key that is not empty.
    fn of_person(&self, key: &[u8]) -> [u8; 32] {
        let (last_key, digest) = &mut *self.last_person.borrow_mut();
        if last_key != key {
            key.clone_into(last_key);
            *digest = self.person.digest(key);
        }
        *digest
    }
}

impl Action {
    pub fn on_text(&self, text: &str, owner: &Owner, out: &mut String) -> Option<Masked> {
        match self {
            Action::Null => return Some(Masked::Null),
            Action::Constant(constant) => out.push_str(constant),
            Action::Hash { prefix, length, ignores_case } => {
                let digest = owner.keys.hash.digest(folded(text, *ignores_case)?.as_bytes());
                out.push_str(prefix);
                out.extend(in_hex(digest).take(*length));
            }
            Action::Mask(replacements) => {
                for byte in text.bytes() {
                    out.push(*replacements.get(usize::from(byte))?);
                }
            }
            Action::Partial { first, last } => {
                let length = text.chars().count();
                let hidden = if length > first.saturating_add(*last) { *first..length - last } else { 0..length };
                out.extend(text.chars().enumerate().map(|(at, shown)| if hidden.contains(&at) { '*' } else { shown }));
            }
            Action::Fake(_) | Action::Date(_) if text.is_empty() => {}
            Action::Fake(fake) => fake.on_text(text, owner, out)?,
            Action::Permute(permute) => permute.on_text(text, &owner.keys.permute, out)?,
            Action::Date(change) => change.on_text(text, owner, out)?,
            _ => return None,
        }
        Some(Masked::Text)
    }

    pub fn on_integer(&self, number: i128, owner: &Owner) -> Option<i128> {
        match self {
            Action::Permute(permute) => permute.on_integer(number, &owner.keys.permute),
            Action::Date(change) => change.on_integer(number, owner),
            Action::Amount(change) => change.on_integer(number, owner),
            _ => None,
        }
    }

    pub fn on_decimal(&self, number: Decimal, owner: &Owner) -> Option<Decimal> {
        if let Action::Amount(change) = self { change.on_decimal(number, owner) } else { None }
    }

    pub fn on_float(&self, number: f64, owner: &Owner) -> Option<f64> {
        if let Action::Amount(change) = self { change.on_float(number, owner) } else { None }
    }
}

/// Reads one of the tables that the Python package has too.
fn frozen<T: Deserialize<'static>>(json: &'static str) -> T {
    serde_json::from_str(json).expect("the table is valid")
}

fn in_hex(bytes: impl IntoIterator<Item = u8>) -> impl Iterator<Item = char> {
    let nibbles = bytes.into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)]))
}

fn folded(text: &str, ignores_case: bool) -> Option<Cow<'_, str>> {
    if ignores_case { text.is_ascii().then(|| text.to_ascii_lowercase().into()) } else { Some(text.into()) }
}
