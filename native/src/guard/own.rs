//! Looks for a record's own originals in the rest of that record.

use std::ops::Range;

use super::letters::Letters;

/// In bytes. A shorter token is found only as a whole value.
const START: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Distinctive {
        is_detected: bool,
    },
    /// A short value, or one word of a name. Only many such hits mean something.
    Short,
    /// A short one of the record before. Its hits show how many are chance.
    Control,
}

pub struct Token {
    start: u32,
    letters: Range<usize>,
    pub origin: u32,
    pub class: Class,
}

#[derive(Default)]
pub struct Tokens {
    text: String,
    all: Vec<Token>,
    /// A bit for each token's start, which spares most look-ups.
    starts: [u64; 4],
    /// A bit for each token's length, with the last for all long ones.
    lengths: u64,
}

fn start_of(letters: &[u8]) -> u32 {
    match letters.first_chunk() {
        Some(&first) => u32::from_le_bytes(first),
        None => letters.iter().fold(0, |start, &byte| start << 8 | u32::from(byte)),
    }
}

fn bit_of(start: u32) -> (usize, u64) {
    let mixed = start.wrapping_mul(0x9e37_79b1) >> 24;
    (mixed as usize / 64, 1 << (mixed % 64))
}

impl Tokens {
    pub fn clear(&mut self) {
        self.text.clear();
        self.all.clear();
        (self.starts, self.lengths) = Default::default();
    }

    pub fn may_fit_in(&self, value: &[u8]) -> bool {
        self.lengths != 0 && (self.lengths.trailing_zeros() as usize <= value.len() || !value.is_ascii())
    }

    pub fn add(&mut self, letters: &str, origin: u32, class: Class) {
        let (start, range) = (start_of(letters.as_bytes()), self.text.len()..self.text.len() + letters.len());
        self.text.push_str(letters);
        self.all.push(Token { start, letters: range, origin, class });
        let (word, bit) = bit_of(start);
        self.starts[word] |= bit;
        self.lengths |= 1 << letters.len().min(63);
    }

    pub fn add_words(&mut self, name: &Letters, origin: u32) {
        let mut start = 0;
        for &end in name.word_ends.iter().take(8).filter(|_| name.word_ends.len() > 1) {
            if name.text[start..end].chars().count() >= START {
                self.add(&name.text[start..end], origin, Class::Short);
            }
            start = end;
        }
    }

    /// Call it once all of the record's own are there.
    pub fn add_controls(&mut self, before: &Tokens) {
        for token in before.all.iter().filter(|token| token.class == Class::Short) {
            self.add(before.letters(token), token.origin, Class::Control);
        }
        let text = self.text.as_bytes();
        let key = |token: &Token| (token.start, &text[token.letters.clone()], token.origin);
        self.all.sort_unstable_by(|one, other| {
            let is_control = |token: &Token| token.class == Class::Control;
            key(one).cmp(&key(other)).then(is_control(one).cmp(&is_control(other)))
        });
        self.all.dedup_by(|later, earlier| key(later) == key(earlier));
    }

    pub fn letters(&self, token: &Token) -> &str {
        &self.text[token.letters.clone()]
    }

    pub fn search(&self, text: &Letters, anywhere: bool, mut found: impl FnMut(&Token)) {
        let bytes = text.text.as_bytes();
        text.starts(anywhere, |at| {
            let rest = &bytes[at..];
            if rest.len() < START && (at > 0 || rest.is_empty()) {
                return;
            }
            let start = start_of(rest);
            let (word, bit) = bit_of(start);
            if self.starts[word] & bit == 0 {
                return;
            }
            let first = self.all.partition_point(|token| token.start < start);
            // Many may start alike, as the emails in one long list do.
            let mut alike = &self.all[first..first + self.all[first..].partition_point(|token| token.start == start)];
            while let Some(token) = alike.first() {
                let letters = self.letters(token).as_bytes();
                let shared = letters.iter().zip(rest).take_while(|(one, other)| one == other).count();
                if shared == letters.len() {
                    let is_distinctive = matches!(token.class, Class::Distinctive { .. });
                    if (anywhere && is_distinctive) || (text.is_edge(at) && text.may_end(at + shared, shared)) {
                        found(token);
                    }
                    alike = &alike[1..];
                } else if let Some(wanted) = rest.get(..=shared).filter(|wanted| letters < *wanted) {
                    alike = &alike[alike.partition_point(|token| self.letters(token).as_bytes() < wanted)..];
                } else {
                    break;
                }
            }
        });
    }
}
