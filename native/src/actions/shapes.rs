//! A one-to-one map of texts, in which each letter or digit stays in its own alphabet.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use ethnum::U256;
use serde::Deserialize;

use super::ff1::Cipher;

/// Ranges of characters, in order.
type Alphabet = [RangeInclusive<char>];

pub(super) const BY_CLASS: &[&Alphabet] = &[&['0'..='9'], &['a'..='z'], &['A'..='Z']];
pub(super) const LOWER_HEX: &[&Alphabet] = &[&['0'..='9', 'a'..='f'], &['g'..='z'], &['G'..='Z']];
pub(super) const UPPER_HEX: &[&Alphabet] = &[&['0'..='9', 'A'..='F'], &['g'..='z'], &['G'..='Z']];
pub(super) const MIXED_HEX: &[&Alphabet] = &[&['0'..='9'], &['a'..='f'], &['A'..='F'], &['g'..='z'], &['G'..='Z']];
const TWEAK_MODULUS: u64 = (1 << 61) - 1;

static BEYOND_ASCII: LazyLock<Vec<Vec<RangeInclusive<char>>>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File<'a> {
        #[serde(borrow)]
        alphabets: Vec<&'a str>,
    }
    let character = |hex| u32::from_str_radix(hex, 16).ok().and_then(char::from_u32).expect("the table is valid");
    let range = |text: &'static str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        character(first)..=character(last)
    };
    let file: File = super::frozen(include_str!("../../../kclone/maskers/alphabets.json"));
    file.alphabets.into_iter().map(|line| line.split(' ').map(range).collect()).collect()
});

/// A character's alphabet, that alphabet's size, and its place there.
fn locate(character: char, ascii: &[&'static Alphabet]) -> Option<(&'static Alphabet, u32, u32)> {
    let has_it = |alphabet: &&Alphabet| alphabet.iter().any(|range| range.contains(&character));
    let alphabet = match character.is_ascii() {
        true => ascii.iter().copied().find(has_it)?,
        false => BEYOND_ASCII.iter().map(Vec::as_slice).find(has_it)?,
    };
    let below = |limit: u32| {
        let ends = alphabet.iter().map(|range| (u32::from(*range.start()), u32::from(*range.end()) + 1));
        ends.map(|(start, end)| end.min(limit).saturating_sub(start)).sum()
    };
    Some((alphabet, below(u32::MAX), below(character.into())))
}

fn character_at(alphabet: &Alphabet, mut index: u32) -> Option<char> {
    for range in alphabet {
        let (start, end) = (u32::from(*range.start()), u32::from(*range.end()) + 1);
        if index < end - start {
            return char::from_u32(start + index);
        }
        index -= end - start;
    }
    None
}

/// The letters and digits are read as one number.
pub(super) fn permute(text: &str, ascii: &[&'static Alphabet], cipher: &Cipher) -> Option<String> {
    let mut shape: Vec<_> = text.chars().map(|character| (character, locate(character, ascii))).collect();
    let (mut number, mut last) = (U256::ZERO, U256::ZERO);
    for (_, size, index) in shape.iter().filter_map(|(_, place)| *place) {
        last = last.checked_mul(size.into())?.checked_add((size - 1).into())?;
        number = number * U256::from(size) + U256::from(index);
    }
    let size = ((last % U256::from(TWEAK_MODULUS)).as_u64() + 1) % TWEAK_MODULUS;
    number = cipher.permute(&[&b"text"[..], &size.to_be_bytes()].concat(), last, number);
    for (character, place) in shape.iter_mut().rev() {
        if let Some((alphabet, size, _)) = *place {
            let index;
            (number, index) = number.div_rem(size.into());
            *character = character_at(alphabet, index.as_u32())?;
        }
    }
    Some(shape.into_iter().map(|(character, _)| character).collect())
}
