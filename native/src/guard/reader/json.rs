//! Reads JSON. A number is kept as it is written, and a string need not be UTF-8.

use std::borrow::Cow;

use super::{At, Reader, take};
use crate::guard::leaves::Kind;
use crate::guard::places::{UsualMember, Wire};
use crate::table::{Declined, Done, require};

const BOM: &[u8] = b"\xef\xbb\xbf";
const MOST_USUAL: usize = 200;

pub(super) fn starts_like_document(bytes: &[u8]) -> bool {
    matches!(bytes.strip_prefix(BOM).unwrap_or(bytes).trim_ascii_start(), [b'{' | b'[' | b'"', ..])
}

impl Reader<'_> {
    pub(super) fn document(&mut self, at: At, bytes: &[u8]) -> Done {
        let mut input = bytes.strip_prefix(BOM).unwrap_or(bytes);
        self.json(at, &mut input)?;
        require(input.trim_ascii_start().is_empty())
    }

    fn json(&mut self, at: At, input: &mut &[u8]) -> Done {
        let place = self.place(at)?;
        let Wire::Json { object, items } = place.wire else { return Err(Declined) };
        if skips(input, b'"') {
            return self.leaf(&place, at, Kind::Text, &string(input)?);
        }
        if skips(input, b'[') {
            if skips(input, b']') {
                return self.leaf(&place, at, Kind::Nothing, b"[]");
            }
            for index in 0.. {
                self.json(at.inside(items, index)?, input)?;
                if !skips(input, b',') {
                    break;
                }
            }
            return require(skips(input, b']'));
        }
        if let Some(mut rest) = input.strip_prefix(b"{") {
            if !skips(&mut rest, b'}') {
                return self.object(at.as_place(object), input);
            }
            *input = rest;
            return self.leaf(&place, at, Kind::Nothing, b"{}");
        }
        let size = input.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let word = take(input, size as u64)?;
        let kind = match word.strip_prefix(b"-").unwrap_or(word) {
            _ if word == b"null" => Kind::Nothing,
            _ if word == b"true" || word == b"false" => Kind::Literal,
            [b'0', b'0'..=b'9', ..] => return Err(Declined),
            [b'0'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => Kind::Integer,
            [b'0'..=b'9', ..] if std::str::from_utf8(word).is_ok_and(|text| text.parse::<f64>().is_ok()) => {
                Kind::Literal
            }
            _ => return Err(Declined),
        };
        self.leaf(&place, at, kind, word)
    }

    /// One that has members.
    fn object(&mut self, at: At, input: &mut &[u8]) -> Done {
        let place = self.place(at)?;
        let members = match &place.wire {
            Wire::Object(members) => members,
            Wire::Choice(telling) => {
                let (whole, mut rest) = (*input, *input);
                let chosen = self.chosen(at, *telling, |reader, at| {
                    reader.object(at, &mut rest).map(|()| &whole[..whole.len() - rest.len()])
                })?;
                return self.object(chosen, input);
            }
            _ => return Err(Declined),
        };
        take(input, 1)?;
        let usual = members.usual.get();
        let (mut met, mut expected) = (vec![], usual.into_iter().flatten());
        loop {
            let start = input.trim_ascii_start();
            let entry = if let Some(known) = expected.next().filter(|known| start.starts_with(&known.written)) {
                *input = &start[known.written.len()..];
                self.known_entry(at, known.member, &known.name)?
            } else {
                require(skips(input, b'"'))?;
                let name = string(input)?;
                let member = self.places.member(members, &name, self.host)?;
                if usual.is_none() && met.len() < MOST_USUAL {
                    met.push(UsualMember {
                        written: start[..start.len() - input.len()].into(),
                        name: (*name).into(),
                        member,
                    });
                }
                self.known_entry(at, member, &name)?
            };
            require(skips(input, b':'))?;
            self.json(entry, input)?;
            if !skips(input, b',') {
                members.usual.get_or_init(|| met);
                return require(skips(input, b'}'));
            }
        }
    }
}

/// Skips any white space, and then that byte if it is next.
#[inline]
fn skips(input: &mut &[u8], byte: u8) -> bool {
    *input = input.trim_ascii_start();
    input.strip_prefix(&[byte]).map(|rest| *input = rest).is_some()
}

/// From after its opening quote.
fn string<'b>(input: &mut &'b [u8]) -> Done<Cow<'b, [u8]>> {
    let mut text = Vec::new();
    loop {
        let plain = take(input, memchr::memchr2(b'"', b'\\', input).ok_or(Declined)? as u64)?;
        let is_end = take(input, 1)? == b"\"";
        if is_end && text.is_empty() {
            return Ok(plain.into());
        }
        text.extend_from_slice(plain);
        if is_end {
            return Ok(text.into());
        }
        text.extend_from_slice(escaped(input)?.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// From after its backslash.
fn escaped(input: &mut &[u8]) -> Done<char> {
    let letter = take(input, 1)?[0];
    if letter != b'u' {
        let at = b"\"\\/bfnrt".iter().position(|&known| known == letter).ok_or(Declined)?;
        return Ok(b"\"\\/\x08\x0c\n\r\t"[at].into());
    }
    let mut units = [unit(input)?, 0];
    if (0xd800..0xdc00).contains(&units[0]) {
        require(take(input, 2)? == b"\\u")?;
        units[1] = unit(input)?;
    }
    char::decode_utf16(units).next().and_then(Result::ok).ok_or(Declined)
}

fn unit(input: &mut &[u8]) -> Done<u16> {
    let digit = |unit: u16, &byte| Some(unit << 4 | char::from(byte).to_digit(16)? as u16);
    take(input, 4)?.iter().try_fold(0, digit).ok_or(Declined)
}
