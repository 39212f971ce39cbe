//! scrub, for the texts in which no detector and no finder can match. Python takes the others.
//!
//! The test for the detectors is the guard's. `kclone/maskers/finders/plain_text.py` gives the one for the finders.

use std::ops::Range;

use serde::Deserialize;

use crate::edit::Masked;
use crate::guard::patterns::holds_candidate;
use crate::table::{Entries, Host};
use crate::text_regex::{TextRegex, is_printable};

// What Python says of a word.
const IS_PLAIN: usize = 1;
const IS_COMMON: usize = 2;
const IS_UNKNOWN: usize = 4;
const IS_FOREIGN: usize = 8;

const MOST_WORDS: usize = 40;
const MOST_NAME_WORDS: usize = 6;
const SHORTEST: usize = 3;
const SHORTEST_NUMBER: usize = 4;

#[derive(Deserialize)]
pub(crate) struct Scrub {
    replacement: String,
    /// Without them only the detectors look.
    finders: Option<Finders>,
}

#[derive(Deserialize)]
struct Finders {
    suspect: TextRegex,
    words: Entries,
    /// It looks for what other rules mask in the same record.
    finds_masked: bool,
}

impl Scrub {
    pub fn on_text(
        &self,
        text: &str,
        originals: Option<&[String]>,
        host: &dyn Host,
        out: &mut String,
    ) -> Option<Masked> {
        if holds_candidate(text) {
            return None;
        }
        let Some(finders) = &self.finders else { return Some(Masked::Unchanged) };
        if finders.suspect.finds_in(text)? {
            return None;
        }
        let flags = |word: &str| finders.words.place_of_text(word, host).ok();
        let words = text.split(|it: char| !it.is_ascii_alphabetic() && it != '\'' && it != '-');
        let (mut has_unknown, mut is_foreign) = (false, false);
        for word in words.filter(|word| !word.is_empty()) {
            let flags = flags(word).filter(|flags| flags & (IS_PLAIN | IS_UNKNOWN) != 0)?;
            has_unknown |= flags & IS_PLAIN == 0;
            is_foreign |= flags & IS_FOREIGN != 0;
        }
        if has_unknown && !is_foreign {
            return None;
        }
        if !finders.finds_masked {
            return Some(Masked::Unchanged);
        }
        out.clear();
        let mut done = 0;
        for span in repeats(text, originals?, |word| flags(word).map(|flags| flags & IS_COMMON != 0))? {
            if span.start >= done {
                out.extend([&text[done..span.start], &self.replacement]);
            }
            done = done.max(span.end);
        }
        out.push_str(&text[done..]);
        Some(if out == text { Masked::Unchanged } else { Masked::Text })
    }
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

/// Leaves out the originals of which this ASCII text has no word. Most are such.
pub(crate) fn likely_in<'o>(text: &[u8], originals: &'o [String]) -> impl Iterator<Item = &'o String> + use<'o> {
    let letters: Vec<u8> =
        text.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect();
    let is_in_text = move |word: &[u8]| {
        let Some((first, rest)) = word.split_first() else { return false };
        let mut starts = memchr::memchr_iter(first.to_ascii_lowercase(), &letters);
        starts.any(|at| letters.get(at + 1..at + word.len()).is_some_and(|it| it.eq_ignore_ascii_case(rest)))
    };
    let is_likely =
        move |original: &str| original.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()).any(&is_in_text);
    originals.iter().filter(move |original| !original.is_ascii() || is_likely(original))
}

/// Where the text repeats one of the originals, or a word of one that could be a name. The spans are in order.
fn repeats(text: &str, originals: &[String], is_common: impl Fn(&str) -> Option<bool>) -> Option<Vec<Range<usize>>> {
    let (lower, mut wanted, mut spans) = (text.to_ascii_lowercase(), vec![], vec![]);
    for original in likely_in(text.as_bytes(), originals) {
        is_printable(original).then(|| add_forms(original, &mut wanted))?;
    }
    let start_of = |word: &str| word.as_ptr() as usize - lower.as_ptr() as usize;
    for first in words_in(&lower).filter(|_| !wanted.is_empty()) {
        let (start, mut run) = (start_of(first), String::new());
        for last in words_in(&lower[start..]).take(MOST_WORDS) {
            run += last;
            if !wanted.iter().any(|form| form.starts_with(&run)) {
                break;
            }
            let is_capital = text.as_bytes()[start].is_ascii_uppercase();
            let is_one_word = run.len() == first.len();
            if wanted.contains(&run) && (!is_one_word || is_capital || (run.len() >= SHORTEST && !is_common(first)?)) {
                spans.push(start..start_of(last) + last.len());
            }
        }
    }
    Some(spans)
}

fn add_forms(original: &str, forms: &mut Vec<String>) {
    let joined = |text| {
        let mut joined: String = words_in(text).take(MOST_WORDS).collect();
        joined.make_ascii_lowercase();
        joined
    };
    let (whole, separators) = (joined(original), [' ', ',', '-']);
    let parts = original.split(separators).filter(|part| !part.is_empty());
    // Python's split gives an empty part at an end.
    let ends = usize::from(original.starts_with(separators)) + usize::from(original.ends_with(separators));
    if whole.bytes().all(|byte| byte.is_ascii_alphabetic()) && parts.clone().count() + ends <= MOST_NAME_WORDS {
        let shortest = if original.bytes().any(|byte| byte.is_ascii_lowercase()) { 2 } else { SHORTEST };
        forms.extend(parts.map(joined).filter(|word| word.len() >= shortest));
    }
    if whole.len() >= if whole.bytes().all(|byte| byte.is_ascii_digit()) { SHORTEST_NUMBER } else { SHORTEST } {
        forms.push(whole);
    }
}
