//! A text's letters and digits alone, with no case or accent, so that a value is found however it is spaced or spelt.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub const SHORTEST: usize = 6;
pub const LONG_START: usize = 12;
/// In bytes. Of a longer original, only the start is searched for.
pub const LONGEST: usize = 128;
const MOST_WORDS: usize = 12;

#[derive(Default)]
pub struct Letters {
    pub text: String,
    /// Where each word starts, and where the last one ends. `no12` is two words; a hash is one.
    pub edges: Vec<usize>,
    /// Where each word ends that something other than a letter or digit follows.
    pub word_ends: Vec<usize>,
}

impl Letters {
    pub fn read(&mut self, text: &str) {
        self.text.clear();
        self.word_ends.clear();
        self.edges.clear();
        self.edges.push(0);
        if text.is_ascii() { self.read_ascii(text) } else { self.read_unicode(text) }
    }

    /// Word by word, since the letters and digits of a hash follow each other in a way that no CPU can predict.
    fn read_ascii(&mut self, text: &str) {
        let mut at = 0;
        while at < text.len() {
            let size = text.as_bytes()[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            if size > 0 {
                let (word, start) = (&text.as_bytes()[at..at + size], self.text.len());
                let switches = word.iter().zip(&word[1..]).map(|(&one, &next)| (one <= b'9') != (next <= b'9'));
                if matches!(switches.clone().map(usize::from).sum::<usize>(), 1 | 2) {
                    self.edges.extend((start + 1..).zip(switches).filter_map(|(edge, is_so)| is_so.then_some(edge)));
                }
                self.text.push_str(&text[at..at + size]);
                self.edges.push(start + size);
                self.word_ends.push(start + size);
            }
            at += size + 1;
        }
        self.text.make_ascii_lowercase();
    }

    fn read_unicode(&mut self, text: &str) {
        let plain = text.nfkd().filter(|&character| !is_combining_mark(character));
        // By way of upper case, so that ß is ss.
        let folded: Vec<char> = plain.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect();
        let words = folded.split(|character| !character.is_alphanumeric());
        for word in words.flat_map(|word| word.chunk_by(|&one, &next| is_unspaced(one) == is_unspaced(next))) {
            let is_switch = |one: &char, next: &char| one.is_ascii_digit() != next.is_ascii_digit();
            let is_whole = word.windows(2).filter(|pair| is_switch(&pair[0], &pair[1])).count() > 2;
            for piece in word.chunk_by(|one, next| !is_unspaced(*one) && (is_whole || !is_switch(one, next))) {
                self.text.extend(piece);
                self.edges.push(self.text.len());
            }
            self.word_ends.push(self.text.len());
        }
    }

    /// Of a name, that with the surname first. Of a phone number, those that are dialled inside its country.
    pub fn other_forms(&self, is_name: bool, is_international: bool) -> impl Iterator<Item = String> {
        let text = &self.text;
        let forms = match self.word_ends[..] {
            [surname, _] | [_, surname, _] if is_name && text.len() <= LONGEST => {
                [Some([&text[surname..], &text[..surname]].concat()), None]
            }
            _ if is_international && (11..16).contains(&text.len()) && text.bytes().all(|it| it.is_ascii_digit()) => {
                let national = &text[country_digits(text.as_bytes())..];
                [Some(national.into()), (!text.starts_with('1')).then(|| ["0", national].concat())]
            }
            _ => [None, None],
        };
        forms.into_iter().flatten()
    }

    /// As much of it as is searched for.
    pub fn as_original(&self) -> &str {
        let end = self.word_ends.get(MOST_WORDS - 1).map_or(self.text.len(), |&end| end).min(LONGEST);
        (0..=end).rev().find_map(|end| self.text.get(..end)).unwrap_or_default()
    }

    pub fn is_edge(&self, at: usize) -> bool {
        self.edges.binary_search(&at).is_ok()
    }

    /// Whether an original of that length may end there. One that was cut may end inside a word.
    pub fn may_end(&self, at: usize, length: usize) -> bool {
        length > LONGEST - 4 || self.is_edge(at)
    }

    /// Calls `visit` with each place where an original may start.
    #[inline]
    pub fn starts(&self, anywhere: bool, mut visit: impl FnMut(usize)) {
        if anywhere {
            self.text.char_indices().for_each(|(at, _)| visit(at));
        } else {
            self.edges.iter().for_each(|&at| visit(at));
        }
    }
}

/// In such a script a word may start anywhere. The second range has the parts of Korean's syllables.
fn is_unspaced(character: char) -> bool {
    matches!(character as u32, 0xe00..=0xeff | 0x1100..=0x11ff | 0x2e80..=0xd7ff | 0xf900..=0xfaff | 0xff66..=0xff9f)
}

fn country_digits(number: &[u8]) -> usize {
    match (number[0] - b'0') * 10 + (number[1] - b'0') {
        10..=19 | 70..=79 => 1,
        20 | 27 | 30..=34 | 36 | 39..=41 | 43..=49 | 51..=58 | 60..=66 | 81 | 82 | 84 | 86 | 90..=95 | 98 => 2,
        _ => 3,
    }
}

/// Only such a value is worth looking for in every record.
pub fn is_distinctive(text: &str, letters: &Letters, is_detected: bool) -> bool {
    let original = letters.as_original();
    let count = if original.is_ascii() { original.len() } else { original.chars().count() };
    let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let is_date = text.as_bytes().get(4) == Some(&b'-')
        && text.as_bytes().get(7) == Some(&b'-')
        && [0, 1, 2, 3, 5, 6, 8, 9].into_iter().all(is_digit);
    if count < SHORTEST || is_date {
        return false;
    }
    let is_one_kind = || {
        original.chars().all(char::is_numeric)
            || (letters.word_ends.len() == 1 && original.chars().all(char::is_alphabetic))
    };
    is_detected || count >= 12 || (count >= 8 && !is_one_kind())
}
