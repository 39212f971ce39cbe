//! The texts in a value: itself, and whatever escapes, HTML's entities, base64 and gzip hide in it.

use std::io::Read;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::letters::SHORTEST;

const MOST_LAYERS: u32 = 4;
const MOST_UNPACKED: u64 = 64 << 20;
const MOST_STREAMS: u32 = 100;
const SHORTEST_BASE64: usize = 11;
const ACCENTS: [&str; 8] = ["acute", "grave", "uml", "circ", "tilde", "ring", "cedil", "caron"];
const ENTITIES: [(&str, char); 5] = [("amp", '&'), ("commat", '@'), ("szlig", 'ß'), ("oslash", 'ø'), ("aelig", 'æ')];
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone),
);

/// `Form` in `unwrap.py` has the same numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    /// It may be of a binary format although it is printable, so a word's edge means nothing.
    Unparsed,
    /// A stretch of text in binary data.
    InBinary,
    /// Likewise, in what may not have been base64 at all.
    InNoise,
    /// In place of a text: the value is past a limit, so some of it is not searched.
    TooDeep,
}

pub fn texts_in(value: &[u8], form: Form, visit: &mut dyn FnMut(&str, Form)) {
    Unwrapper { visit, room: MOST_UNPACKED, streams: 0 }.bytes(value, form, Form::InBinary, 0);
}

struct Unwrapper<'v> {
    visit: &'v mut dyn FnMut(&str, Form),
    room: u64,
    streams: u32,
}

fn is_control(byte: u8) -> bool {
    (byte < 0x20 && !matches!(byte, b'\t' | b'\n' | b'\r')) || byte == 0x7f
}

impl Unwrapper<'_> {
    fn bytes(&mut self, value: &[u8], if_text: Form, if_binary: Form, depth: u32) {
        let has_controls = value.iter().fold(false, |found, &byte| found | is_control(byte));
        if let (false, Ok(text)) = (has_controls, std::str::from_utf8(value)) {
            return self.text(text, if_text, depth);
        }
        for chunk in value.utf8_chunks().filter(|chunk| chunk.valid().len() >= SHORTEST) {
            let runs = chunk.valid().split(|character: char| character.is_ascii() && is_control(character as u8));
            runs.filter(|run| run.len() >= SHORTEST).for_each(|run| self.text(run, if_binary, depth));
        }
        for start in memchr::memmem::find_iter(value, b"\x1f\x8b\x08") {
            self.gzip(&value[start..], depth);
        }
    }

    fn gzip(&mut self, packed: &[u8], depth: u32) {
        self.streams += 1;
        if depth == MOST_LAYERS || self.streams > MOST_STREAMS {
            return (self.visit)("", Form::TooDeep);
        }
        let mut unpacked = Vec::new();
        // What a damaged stream has given so far can be read by anyone.
        let _ = flate2::bufread::GzDecoder::new(packed).take(self.room + 1).read_to_end(&mut unpacked);
        match self.room.checked_sub(unpacked.len() as u64) {
            Some(room) => {
                self.room = room;
                self.bytes(&unpacked, Form::Unparsed, Form::InBinary, depth + 1);
            }
            None => {
                self.streams = MOST_STREAMS;
                (self.visit)("", Form::TooDeep);
            }
        }
    }

    fn text(&mut self, text: &str, form: Form, depth: u32) {
        (self.visit)(text, form);
        if depth == MOST_LAYERS || text.len() < SHORTEST {
            return;
        }
        if memchr::memchr3(b'%', b'\\', b'&', text.as_bytes()).is_some() {
            let decoded = unescaped(text.as_bytes());
            if decoded.len() < text.len() {
                // All its base64 is in that too, and may be whole only there.
                return self.bytes(
                    &decoded,
                    form,
                    if form == Form::InNoise { form } else { Form::InBinary },
                    depth + 1,
                );
            }
        }
        // The base64 of any text has letters of both cases.
        if text.len() >= SHORTEST_BASE64 && text.bytes().filter(u8::is_ascii_uppercase).count() > 1 {
            let is_outside = |byte: &u8| !(byte.is_ascii_alphanumeric() || b"+/-_\r\n".contains(byte));
            for run in text.as_bytes().split(is_outside).filter(|run| run.len() >= SHORTEST_BASE64) {
                self.base64(run, depth);
            }
        }
    }

    fn base64(&mut self, run: &[u8], depth: u32) {
        if run.iter().filter(|byte| byte.is_ascii_uppercase()).count() < 2 || !run.iter().any(u8::is_ascii_lowercase) {
            return;
        }
        let standard = |&byte: &u8| match byte {
            b'\r' | b'\n' => None,
            b'-' => Some(b'+'),
            b'_' => Some(b'/'),
            _ => Some(byte),
        };
        let run: Vec<u8> = run.iter().filter_map(standard).collect();
        // It may follow other letters, as in a URL's path.
        for rest in (0..4).filter_map(|skipped| run.get(skipped..)).filter(|rest| rest.len() >= SHORTEST_BASE64) {
            if let Ok(decoded) = BASE64.decode(&rest[..rest.len() - usize::from(rest.len() % 4 == 1)]) {
                self.bytes(&decoded, Form::Unparsed, Form::InNoise, depth + 1);
            }
        }
    }
}

/// With `%40`, `\x40`, `\u0040`, `&#64;`, `\n` and `\/` as what they stand for.
fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let hex =
        |digits: &[u8]| digits.iter().try_fold(0, |code, &digit| Some(code << 4 | char::from(digit).to_digit(16)?));
    let mut out = Vec::with_capacity(text.len());
    while let Some(&first) = text.first() {
        let (code, size) = match text {
            [b'%', _, _, ..] => (hex(&text[1..3]), 3),
            [b'\\', b'x', _, _, ..] => (hex(&text[2..4]), 4),
            [b'&', rest @ ..] => {
                let size =
                    rest.iter().take(8).take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'#').count();
                ((size >= 2 && rest.get(size) == Some(&b';')).then(|| entity(&rest[..size])), size + 2)
            }
            [b'\\', b'u', _, _, _, _, ..] => (hex(&text[2..6]), 6),
            [b'\\', b'n' | b'r' | b't', ..] => (Some(b'\n'.into()), 2),
            [b'\\', plain @ (b'/' | b'"' | b'\\'), ..] => (Some((*plain).into()), 2),
            _ => (None, 1),
        };
        match code {
            Some(code) if size == 6 || first == b'&' => {
                out.extend(char::from_u32(code).unwrap_or(' ').encode_utf8(&mut [0; 4]).bytes())
            }
            Some(code) => out.push(code as u8),
            None => out.push(first),
        }
        text = &text[if code.is_some() { size } else { 1 }..];
    }
    out
}

/// Accents are not compared, and any other entity only parts two words.
fn entity(name: &[u8]) -> u32 {
    let number = |digits: &[u8], radix| u32::from_str_radix(std::str::from_utf8(digits).ok()?, radix).ok();
    let code = match (name, &name.to_ascii_lowercase()[..]) {
        ([b'#', b'x' | b'X', digits @ ..], _) => number(digits, 16),
        ([b'#', digits @ ..], _) => number(digits, 10),
        ([letter, accent @ ..], _) if ACCENTS.iter().any(|known| known.as_bytes() == accent) => Some((*letter).into()),
        (_, lower) => ENTITIES.iter().find(|(known, _)| known.as_bytes() == lower).map(|&(_, letter)| letter.into()),
    };
    code.unwrap_or(' '.into())
}
