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
        for word in words.filter(|word| !word.is_empty()) {
            flags(word).filter(|flags| flags & IS_PLAIN != 0)?;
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

/// Where the text repeats one of the originals, or a word of one that could be a name. The spans are in order.
fn repeats(text: &str, originals: &[String], is_common: impl Fn(&str) -> Option<bool>) -> Option<Vec<Range<usize>>> {
    let (lower, mut wanted, mut spans) = (text.to_ascii_lowercase(), vec![], vec![]);
    let letters: String = words_in(&lower).collect();
    let is_in_text =
        |word: &str| letters.as_bytes().windows(word.len()).any(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    for original in originals {
        if is_printable(original).then(|| words_in(original).any(is_in_text))? {
            add_forms(original, &mut wanted);
        }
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
