//! Replaces one value: by an action if there is one and it takes the value, and otherwise by Python.

use std::cell::OnceCell;
use std::mem;

use serde::Deserialize;

use crate::actions::{Action, Decimal, Owner, likely_in};
use crate::reading::{Country, Per};
use crate::table::{Declined, Done, Entries, Place};
use crate::text_regex::TextRegex;
use crate::walk::Walk;
use crate::{json, query};

#[derive(Deserialize, Default)]
#[serde(default)]
pub(crate) struct Edit {
    /// The rule's line, under which a hit is counted.
    line: u32,
    action: Option<Action>,
    /// The texts that are left as they are.
    passes: Vec<String>,
    per: Option<Per>,
    country: Option<Country>,
    /// What a result must meet. Python judges one that does not. A decimal's bounds are unscaled.
    bounds: Option<(i128, i128)>,
    between: Option<(f64, f64)>,
    shortest: usize,
    longest: Option<usize>,
    patterns: Vec<TextRegex>,
    /// `scrub` looks for its values elsewhere in the record.
    has_originals: bool,
    /// Python needs the fields beside the value, so it must have the whole record.
    needs_siblings: bool,
    /// Python gives the same for every value, so it is asked only once.
    is_constant: bool,
    #[serde(skip)]
    constant: OnceCell<Vec<u8>>,
}

pub(crate) enum Masked {
    Unchanged,
    Null,
    /// It is in `Walk::text`.
    Text,
}

/// The methods that mask give None if only Python can.
impl Walk<'_> {
    pub(crate) fn mask_text(&mut self, edit: &Edit, text: &str) -> Option<Masked> {
        let action = edit.action.as_ref()?;
        if edit.passes.iter().any(|passing| passing == text) {
            return Some(Masked::Unchanged);
        }
        let before = (self.hits.len(), self.found.len());
        let masked = match action {
            Action::Keep => Some(Masked::Unchanged),
            Action::Json(root) => self.mask_json_in(*root, text),
            Action::Query { parameters, rest } => self.mask_url(parameters, rest, text),
            Action::Parts { regex, of_part, otherwise } => self.mask_parts(regex, of_part, otherwise, text),
            _ if self.collects(edit, || text.into()) => Some(Masked::Unchanged),
            Action::Scrub(scrub) => {
                let masked = scrub.on_text(text, self.originals.all(), self.host, &mut self.text);
                self.hits.extend(matches!(masked, Some(Masked::Text)).then_some(edit.line));
                masked
            }
            Action::Read => {
                self.found.push((edit.line, text.into()));
                self.hits.push(edit.line);
                Some(Masked::Unchanged)
            }
            _ => {
                let mut result = mem::take(&mut self.text);
                result.clear();
                let masked = self.act(edit, |owner| action.on_text(text, owner, &mut result));
                self.text = result;
                masked
            }
        };
        let masked = masked.filter(|masked| match masked {
            Masked::Unchanged => true,
            Masked::Null => !self.is_in_choice,
            Masked::Text => edit.allows(&self.text) && (!self.is_in_choice || edit.allows(text)),
        });
        if masked.is_none() {
            self.hits.truncate(before.0);
            self.found.truncate(before.1);
        }
        masked
    }

    pub(crate) fn mask_integer(&mut self, edit: &Edit, number: i128) -> Option<i128> {
        let action = edit.action.as_ref()?;
        if let Action::Read = action {
            self.found.push((edit.line, number.to_string()));
            return Some(number);
        }
        if self.collects(edit, || number.to_string()) {
            return Some(number);
        }
        let fits = |&digits: &i128| edit.fits(Decimal { digits, exponent: 0 });
        if self.is_in_choice && !fits(&number) {
            return None;
        }
        self.act(edit, |owner| action.on_integer(number, owner).filter(fits))
    }

    pub(crate) fn mask_decimal(&mut self, edit: &Edit, number: Decimal) -> Option<Decimal> {
        let action = edit.action.as_ref().filter(|_| !self.originals.is_collecting && !self.is_in_choice)?;
        self.act(edit, |owner| action.on_decimal(number, owner).filter(|result| edit.fits(*result)))
    }

    /// For one of 4 or 8 bytes, little-endian. The result starts with as many.
    pub(crate) fn mask_stored_float(&mut self, edit: &Edit, stored: &[u8]) -> Option<[u8; 8]> {
        let action = edit.action.as_ref().filter(|_| !self.originals.is_collecting)?;
        let single = stored.try_into().ok().map(f32::from_le_bytes);
        let number = single.map(f64::from).or(stored.try_into().ok().map(f64::from_le_bytes))?;
        let result = self.act(edit, |owner| action.on_float(number, owner))?;
        Some(if single.is_some() { (result as f32).to_bits().into() } else { result.to_bits() }.to_le_bytes())
    }

    /// Appends the result to the output, and says whether there is one. Only a key or a header can become null so.
    pub(crate) fn mask_in_python(&mut self, place: Place, edit: &Edit, value: &[u8]) -> Done<bool> {
        if edit.needs_siblings || self.is_in_choice {
            self.blamed = edit.line;
            return Err(Declined);
        }
        if self.originals.is_collecting {
            self.originals.are_known = false;
            return Ok(false);
        }
        if let Some(constant) = edit.constant.get() {
            self.out.extend_from_slice(constant);
            self.hits.push(edit.line);
            return Ok(true);
        }
        // On the wire, such a text has only its length or its quotes round it.
        let is_plain_text =
            matches!(edit.action, Some(Action::Scrub(_))) && value.is_ascii() && !value.contains(&b'\\');
        let originals = self.originals.all().map(|all| match is_plain_text {
            true => likely_in(value, all).collect(),
            false => all.iter().collect(),
        });
        let (result, hits) = self.host.edit(place, value, originals)?;
        self.context.are_siblings_stale = true;
        self.hits.extend(hits);
        let Some(result) = result else { return Ok(false) };
        self.out.extend_from_slice(&result);
        if edit.is_constant {
            edit.constant.get_or_init(|| result);
        }
        Ok(true)
    }

    fn collects(&mut self, edit: &Edit, original: impl FnOnce() -> String) -> bool {
        if self.originals.is_collecting && edit.has_originals {
            self.originals.texts.push(original());
        }
        self.originals.is_collecting
    }

    fn act<T>(&mut self, edit: &Edit, action: impl FnOnce(&Owner) -> Option<T>) -> Option<T> {
        let country = edit.country.as_ref().map_or(Some(0), |country| country.number(self))?;
        let key = edit.per.as_ref().map_or(Some([][..].into()), |per| per.key(self))?;
        let result = action(&Owner { keys: &self.table.keys, key: &key, country })?;
        self.hits.push(edit.line);
        Some(result)
    }

    fn mask_json_in(&mut self, root: Place, text: &str) -> Option<Masked> {
        if text.is_empty() {
            return Some(Masked::Unchanged);
        }
        let (start, names, objects) = (self.out.len(), self.names.len(), self.context.open_objects());
        let walked = json::mask(self, root, text.as_bytes());
        self.text = String::from_utf8(self.out.split_off(start)).ok()?;
        self.names.truncate(names);
        self.context.leave_objects_after(objects);
        walked.ok().map(|()| if self.originals.is_collecting { Masked::Unchanged } else { Masked::Text })
    }

    fn mask_url(&mut self, parameters: &Entries, rest: &Edit, url: &str) -> Option<Masked> {
        let masked = query::mask(self, parameters, url)?;
        let Some(Action::Parts { regex, .. }) = &rest.action else { return Some(masked) };
        let edited = if let Masked::Text = masked { mem::take(&mut self.text) } else { url.into() };
        // Python chooses the rule by the URL as it was.
        if regex.parts_in(url)?.next().is_none() {
            self.text = edited;
            return Some(Masked::Text);
        }
        match self.mask_text(rest, &edited)? {
            Masked::Unchanged => self.text = edited,
            Masked::Null => return None,
            Masked::Text => {}
        }
        Some(Masked::Text)
    }

    fn mask_parts(&mut self, regex: &TextRegex, of_part: &Edit, otherwise: &Edit, text: &str) -> Option<Masked> {
        let (mut result, mut done) = (String::new(), 0);
        for part in regex.parts_in(text)? {
            result += &text[done..part.start];
            result += match self.mask_text(of_part, &text[part.clone()])? {
                Masked::Text => &self.text,
                Masked::Unchanged => &text[part.clone()],
                Masked::Null => return None,
            };
            done = part.end;
        }
        if done == 0 {
            return self.mask_text(otherwise, text);
        }
        self.text = result + &text[done..];
        Some(Masked::Text)
    }
}

impl Edit {
    fn fits(&self, result: Decimal) -> bool {
        self.bounds.is_none_or(|(least, most)| (least..=most).contains(&result.digits))
            && self.between.is_none_or(|(low, high)| result.to_float().is_some_and(|it| low < it && it < high))
    }

    fn allows(&self, result: &str) -> bool {
        self.longest.is_none_or(|longest| result.len() <= longest || result.chars().count() <= longest)
            && (self.shortest == 0 || result.chars().count() >= self.shortest)
            && self.patterns.iter().all(|pattern| pattern.finds_in(result) == Some(true))
    }
}
