//! Tells which texts may hold an email, a phone number, a card, an SSN, an IP address or an IBAN.
//!
//! It passes every text in which `kclone/maskers/detectors.py` finds one, and few others. Those detectors confirm them.

use std::borrow::Cow;

const LABELS: [&str; 16] = [
    "ph", "tel", "tlf", "tfno", "mob", "cel", "fax", "handy", "movil", "portable", "gsm", "whatsapp", "sms", "msisdn",
    "ssn", "social",
];
const SHORTEST_HEX: usize = 13;
const LONGEST_SHAPE: usize = 48;

/// With `x` in place of each UUID, whose groups would pass for numbers of many kinds.
pub fn without_uuids(text: &str) -> Cow<'_, str> {
    let is_uuid = |at: &[u8]| {
        (0..)
            .zip(at)
            .all(|(n, byte)| if matches!(n, 8 | 13 | 18 | 23) { *byte == b'-' } else { byte.is_ascii_hexdigit() })
    };
    let (mut out, mut copied) = (String::new(), 0);
    for dash in memchr::memchr_iter(b'-', if text.len() < 36 { &[] } else { text.as_bytes() }) {
        if dash >= copied + 8 && text.as_bytes().get(dash - 8..dash + 28).is_some_and(is_uuid) {
            if text.len() == 36 {
                return "x".into();
            }
            out += &text[copied..dash - 8];
            out.push('x');
            copied = dash + 28;
        }
    }
    if copied == 0 { text.into() } else { (out + &text[copied..]).into() }
}

pub fn may_hold_pattern(text: &str) -> bool {
    holds_candidate(&without_uuids(text))
}

/// Whether the text is one such value and nothing else.
pub fn is_one_pattern(text: &str) -> bool {
    let bytes = text.trim().as_bytes();
    if bytes.contains(&b'@') {
        return bytes.len() < 300 && !bytes.iter().any(|byte| b" \n\t:/<\",".contains(byte)) && may_be_email(bytes);
    }
    let is_number = || bytes.iter().all(|byte| byte.is_ascii_digit() || b" .()/-+".contains(byte));
    let is_ipv6 = || bytes.iter().all(|byte| byte.is_ascii_hexdigit() || b":.".contains(byte)) && may_be_ipv6(bytes);
    bytes.len() < 50 && if is_number() { holds_candidate(text) } else { may_be_iban(bytes) || is_ipv6() }
}

/// For a text that has no UUID.
pub fn holds_candidate(text: &str) -> bool {
    let bytes = text.as_bytes();
    let digits = bytes.iter().filter(|byte| byte.is_ascii_digit()).count();
    if digits < bytes.len() && bytes.iter().fold(true, |is_so, byte| is_so & byte.is_ascii_alphanumeric()) {
        let may_follow_ssn = digits >= 9 && memchr::memchr2(b's', b'S', bytes).is_some();
        return may_be_iban(bytes) || (may_follow_ssn && has_label(bytes));
    }
    if !text.is_ascii() && text.chars().any(|character| is_variant(character, digits)) {
        return true;
    }
    if may_be_email(bytes) || (digits > 0 && may_be_ipv6(bytes)) {
        return true;
    }
    if digits < 2 {
        return false;
    }
    let mut at = 0;
    while at < bytes.len() {
        let size = bytes[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let (before, rest) = bytes.split_at(at);
        if size > 0 && if rest[0].is_ascii_digit() { may_be_number(before, rest) } else { may_be_iban(rest) } {
            return true;
        }
        at += size.max(1);
    }
    digits >= 7 && has_label(bytes)
}

/// The detectors read these as ASCII.
fn is_variant(character: char, digits: usize) -> bool {
    let is_gap =
        matches!(character, '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{fe63}' | '\u{30fc}' | '\u{200b}' | '\u{2060}');
    !character.is_ascii()
        && (character.is_numeric()
            || ('\u{ff01}'..='\u{ff5e}').contains(&character)
            || (digits >= 2 && (is_gap || character.is_whitespace())))
}

fn may_be_email(text: &[u8]) -> bool {
    let mut has_at = false;
    if memchr::memchr(b'@', text).is_some_and(|at| text[at..].contains(&b'.')) {
        return true;
    }
    (0..text.len()).filter(|&at| matches!(text[at], b'%' | b' ' | b'(' | b'[')).any(|at| {
        let rest = &text[at + 1..];
        if text[at] == b' ' && !has_at && !matches!(rest, [b'a' | b'A', b't' | b'T' | b'r' | b'R', ..]) {
            return false;
        }
        let word = &rest[..rest.iter().take(7).take_while(|byte| byte.is_ascii_alphabetic()).count()];
        let is_one_of = |words: &[&str]| words.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(word));
        match text[at] {
            b'%' => rest.starts_with(b"40"),
            b' ' => {
                has_at |= is_one_of(&["at", "arroba"]);
                has_at && is_one_of(&["dot", "punkt", "punto", "point"])
            }
            _ => is_one_of(&["at", "dot"]),
        }
    })
}

fn may_be_ipv6(text: &[u8]) -> bool {
    let (mut count, mut last) = (0, 0);
    memchr::memchr_iter(b':', text).any(|at| {
        let is_next = count > 0 && at - last <= 5 && text[last + 1..at].iter().all(u8::is_ascii_hexdigit);
        let is_double = count > 0 && at == last + 1;
        (count, last) = (if is_next { count + 1 } else { 1 }, at);
        is_double || count >= 6
    })
}

/// `rest` starts with a digit, and at a word's edge.
fn may_be_number(before: &[u8], rest: &[u8]) -> bool {
    // The digits, as far as few enough separators part them, and how many there are up to each group's end.
    let (mut digits, mut count, mut ends, mut groups, mut gap) = ([0; 20], 0, [0; 20], 0, 0);
    for &byte in rest.iter().chain(b"x") {
        if byte.is_ascii_digit() && count < digits.len() {
            (digits[count], count, gap) = (byte - b'0', count + 1, 0);
            continue;
        }
        if gap == 0 {
            (ends[groups], groups) = (count, groups + 1);
        }
        gap += 1;
        if gap > 3 || count == digits.len() || !b" .()/-".contains(&byte) {
            break;
        }
    }
    let (first, ends) = (ends[0], &ends[..groups]);
    let is_ipv4 =
        groups >= 4 && first <= 3 && ends[3] <= 12 && ends[..3].iter().zip(0..).all(|(end, n)| rest[end + n] == b'.');
    let is_ssn = ends.starts_with(&[3, 5, 9]);
    let is_card = (2..=6).contains(&digits[0])
        && (first == 4 || first >= 13)
        && ends.iter().any(|&end| (13..=19).contains(&end) && passes_luhn(&digits[..end]));
    let follows_number = matches!(before, [.., b'0'..=b'9', b'.' | b':' | b'/' | b'-']);
    let is_phone = match before.last() {
        Some(b'+') if count >= 8 => true,
        _ if count < 9 || groups == 1 => false,
        Some(b'(') => true,
        _ => match digits[0] {
            0 => first <= 6 && !follows_number,
            7 | 8 if first == 1 => true,
            _ => ends.starts_with(&[3, 6, 10]),
        },
    };
    is_ipv4 || is_ssn || is_card || is_phone
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weighted = digits.iter().rev().zip([1, 2].into_iter().cycle()).map(|(&digit, weight)| digit * weight);
    weighted.map(|product| u32::from(product / 10 + product % 10)).sum::<u32>() % 10 == 0
}

/// Whether it starts with one.
fn may_be_iban(text: &[u8]) -> bool {
    let Some((head @ [b'A'..=b'z', b'A'..=b'z', b'0'..=b'9', b'0'..=b'9'], rest)) = text.split_first_chunk() else {
        return false;
    };
    let append = |remainder: u32, &byte: &u8| {
        char::from(byte)
            .to_digit(36)
            .map_or(remainder, |value| (remainder * if value < 10 { 10 } else { 100 } + value) % 97)
    };
    let (mut remainder, mut count) = (0, 0);
    for byte in rest.iter().take(60).chain(b".") {
        if byte.is_ascii_alphanumeric() {
            (remainder, count) = (append(remainder, byte), count + 1);
        } else if (11..=30).contains(&count) && head.iter().fold(remainder, append) == 1 {
            return true;
        } else if !b" -".contains(byte) {
            break;
        }
    }
    false
}

/// Whether a word such as `tel` or `ssn` comes before a digit, so that any number might count.
fn has_label(text: &[u8]) -> bool {
    let before_digit = &text[..text.iter().rposition(u8::is_ascii_digit).unwrap_or(0)];
    let words = before_digit.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic());
    words.filter(|word| word.len() > 1).any(|word| {
        let is_label =
            |label: &str| word.get(..label.len()).is_some_and(|start| start.eq_ignore_ascii_case(label.as_bytes()));
        // An accent may be in the label, or in a word that runs into it.
        !word.is_ascii() || LABELS.into_iter().any(is_label)
    })
}

/// Calls `visit` with the shape of each long number or hex word: `0` for each of its characters, and its separators.
pub fn shapes_in(text: &str, mut visit: impl FnMut(&[u8])) {
    let (text, mut at) = (text.as_bytes(), 0);
    while at < text.len() {
        if !text[at].is_ascii_hexdigit() {
            at += 1;
            continue;
        }
        let is_apart = |at: Option<usize>| !at.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_alphanumeric);
        let word = if is_apart(at.checked_sub(1)) { &text[at..] } else { &[] };
        let hex = word.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
        if hex >= SHORTEST_HEX && is_apart(Some(at + hex)) {
            visit(&[b'0'; LONGEST_SHAPE][..hex.min(LONGEST_SHAPE)]);
            at += hex;
        } else if text[at].is_ascii_digit() {
            at += number_shape(&text[at..], &mut visit);
        } else {
            at += text[at..].iter().take_while(|byte| matches!(byte, b'a'..=b'f' | b'A'..=b'F')).count();
        }
    }
}

/// Gives its length.
fn number_shape(text: &[u8], visit: &mut impl FnMut(&[u8])) -> usize {
    let (mut shape, mut end, mut digits) = ([b'0'; LONGEST_SHAPE], 0, 0);
    for (at, &byte) in text.iter().enumerate() {
        if byte.is_ascii_digit() {
            (end, digits) = (at + 1, digits + 1);
        } else if at - end == 3 || !(byte.is_ascii_punctuation() || byte == b' ') {
            break;
        } else if at < LONGEST_SHAPE {
            shape[at] = byte;
        }
    }
    if digits >= super::letters::SHORTEST {
        visit(&shape[..end.min(LONGEST_SHAPE)]);
    }
    end
}
