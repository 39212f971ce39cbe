//! The common actions. Each gives exactly what its twin in `kclone/maskers/` gives.
//!
//! None means that a value is left to that twin. Unicode's tables differ between versions, so the kernel has none, and
//! leaves any text for which it would need them.

mod fake;
mod permute;

use std::borrow::Cow;

use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::Sha256;

use crate::walk::Masked;

#[derive(Deserialize)]
pub(crate) enum Action {
    /// Changes nothing: `Walk::found` gets the value.
    Read,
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
    Fake {
        kind: fake::Kind,
        ignores_case: bool,
    },
    PermuteDigits,
    PermuteInteger {
        least: i64,
        most: u64,
    },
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
    permute: permute::Permuter,
    fake: fake::Faker,
}

impl Keys {
    pub fn new(secret: &[u8], words: &[u8]) -> serde_json::Result<Self> {
        let hash = Keyed::new(secret);
        Ok(Self { permute: permute::Permuter::new(&hash), fake: fake::Faker::new(&hash, words)?, hash })
    }
}

impl Action {
    pub fn on_text(&self, text: &str, keys: &Keys, out: &mut String) -> Option<Masked> {
        match self {
            Action::Read => return Some(Masked::Unchanged),
            Action::Null => return Some(Masked::Null),
            Action::Constant(constant) => out.push_str(constant),
            Action::Hash { prefix, length, ignores_case } => {
                let digest = keys.hash.digest(folded(text, *ignores_case)?.as_bytes());
                let nibbles = digest.into_iter().flat_map(|byte| [byte >> 4, byte & 15]).take(*length);
                out.push_str(prefix);
                out.extend(nibbles.map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)])));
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
            Action::Fake { .. } if text.is_empty() => {}
            Action::Fake { kind, ignores_case } => {
                *out = keys.fake.fake(*kind, &folded(text, *ignores_case)?, *ignores_case);
            }
            Action::PermuteDigits => keys.permute.digits(text, out)?,
            Action::PermuteInteger { .. } => return None,
        }
        Some(Masked::Text)
    }

    pub fn on_integer(&self, number: i128, keys: &Keys) -> Option<i128> {
        let Action::PermuteInteger { least, most } = self else { return None };
        keys.permute.integer(number).filter(|result| (i128::from(*least)..=i128::from(*most)).contains(result))
    }
}

fn folded(text: &str, ignores_case: bool) -> Option<Cow<'_, str>> {
    if ignores_case { text.is_ascii().then(|| text.to_ascii_lowercase().into()) } else { Some(text.into()) }
}
