//! permute, for numbers of up to 37 digits, and for texts whose shape has up to 256 bits.

use ethnum::U256;
use serde::Deserialize;

use super::ff1::Cipher;
use super::shapes::{self, BY_CLASS, LOWER_HEX, MIXED_HEX, UPPER_HEX};

/// The first magnitude past each integer type. No id crosses one.
const POSITIVE_EDGES: &[u128] = &[1 << 31, 1 << 32, 1 << 53, 1 << 63, 1 << 64];
const NEGATIVE_EDGES: &[u128] = &[(1 << 31) + 1, 1 << 53, (1 << 63) + 1];
const MOST_DIGITS: u32 = 37;
const LONGEST_TEXT: usize = 1000;

#[derive(Deserialize)]
pub(crate) struct Permute {
    is_hex: bool,
    /// The range that no id may enter or leave.
    narrow: Option<(i128, i128)>,
}

impl Permute {
    pub(super) fn on_text(&self, text: &str, cipher: &Cipher, out: &mut String) -> Option<()> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        if text.len() > LONGEST_TEXT {
            return None;
        }
        if unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
            let digits = unsigned.trim_start_matches('0'); // a sign and leading zeros stay
            out.push_str(&text[..text.len() - digits.len()]);
            if !digits.is_empty() {
                out.push_str(itoa::Buffer::new().format(self.on_integer(text.parse().ok()?, cipher)?.unsigned_abs()));
            }
            return Some(());
        }
        let has = |text: &str, first: u8| text.bytes().any(|byte| (first..first + 6).contains(&byte));
        let (alphabets, letter) = match (self.is_hex, has(text, b'a'), has(text, b'A')) {
            (false, ..) => (BY_CLASS, None),
            (_, true, false) => (LOWER_HEX, Some(b'a')),
            (_, false, true) => (UPPER_HEX, Some(b'A')),
            _ => (MIXED_HEX, None),
        };
        *out = shapes::permute(text, alphabets, cipher)?;
        // Only its letters show a text's case, so one that has some must keep some.
        while letter.is_some_and(|letter| !has(out, letter)) {
            *out = shapes::permute(out, alphabets, cipher)?;
        }
        Some(())
    }

    pub(super) fn on_integer(&self, number: i128, cipher: &Cipher) -> Option<i128> {
        let is_inside = |number| self.narrow.is_some_and(|(least, most)| (least..=most).contains(&number));
        let mut result = integer(number, cipher)?;
        while is_inside(result) != is_inside(number) {
            result = integer(result, cipher)?;
        }
        Some(result)
    }
}

fn integer(number: i128, cipher: &Cipher) -> Option<i128> {
    let magnitude = number.unsigned_abs();
    let Some(power) = magnitude.checked_ilog10() else { return Some(0) };
    if power >= MOST_DIGITS {
        return None;
    }
    let mut low = 10u128.pow(power);
    let mut high = low * 10;
    for &edge in if number < 0 { NEGATIVE_EDGES } else { POSITIVE_EDGES } {
        (low, high) = if edge <= magnitude { (low.max(edge), high) } else { (low, high.min(edge)) };
    }
    let mut tweak = itoa::Buffer::new();
    let tweak = tweak.format(low as i128 * number.signum()).as_bytes();
    let position = cipher.permute(tweak, U256::from(high - low - 1), U256::from(magnitude - low));
    Some((low + position.as_u128()) as i128 * number.signum())
}
