//! A regex that Python has sent. It is used only on printable ASCII, where the libraries' dialects agree.

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

/// Without a regex if this library refuses the pattern.
#[derive(Deserialize)]
#[serde(from = "String")]
pub(crate) struct TextRegex(Option<Regex>);

impl From<String> for TextRegex {
    fn from(pattern: String) -> Self {
        Self(RegexBuilder::new(&pattern).unicode(false).build().ok())
    }
}

impl TextRegex {
    /// None if only Python can say what it finds in this text.
    fn for_text(&self, text: &str) -> Option<&Regex> {
        self.0.as_ref().filter(|_| is_printable(text))
    }

    /// A part is the first group that matched, or with no groups the whole match.
    pub fn parts_in(&self, text: &str) -> Option<impl Iterator<Item = Range<usize>>> {
        Some(self.for_text(text)?.captures_iter(text.as_bytes()).filter_map(|groups| {
            let first = groups.iter().skip(usize::from(groups.len() > 1)).flatten().next();
            first.map(|part| part.range()).filter(|part| !part.is_empty())
        }))
    }

    pub fn finds_in(&self, text: &str) -> Option<bool> {
        Some(self.for_text(text)?.is_match(text.as_bytes()))
    }
}

pub(crate) fn is_printable(text: &str) -> bool {
    text.bytes().fold(true, |is_so, byte| is_so & matches!(byte, b' '..=b'~'))
}
