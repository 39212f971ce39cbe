//! Masks a whole record: its headers, its key and its value.

use serde::Deserialize;

use crate::edit::{Edit, Masked};
use crate::json::Step;
use crate::payload::Payloads;
use crate::table::{Declined, Done, Entries, Part, require, text};
use crate::walk::Walk;

#[derive(Deserialize)]
pub struct Topic {
    pub places: usize,
    key: Payloads,
    value: Payloads,
    /// The place of each header. Without it they are all copied.
    headers: Option<Entries>,
    /// Python takes a record that has a header whose name starts so.
    headers_for_python: Vec<String>,
    /// Some `scrub` looks for what the other rules mask.
    needs_originals: bool,
}

/// A null key, value or header is empty here, since masking leaves both alone.
#[derive(Default)]
pub struct Record<'t> {
    pub key: &'t [u8],
    pub value: &'t [u8],
    pub headers: Vec<(&'t str, &'t [u8])>,
}

#[derive(Clone, Copy)]
pub enum Changed {
    Payload(Part),
    /// By its index.
    Header(usize),
}

pub(crate) enum Outcome {
    Unchanged,
    Null,
    /// It is in `Walk::out`.
    Written,
}

impl Topic {
    /// `change` gets each new content, or None for null. If the record is then declined, those count for nothing.
    pub fn mask<'t>(
        &mut self,
        walk: &mut Walk<'t>,
        record: &Record<'t>,
        change: &mut dyn FnMut(Changed, Option<&[u8]>),
    ) -> Done {
        if self.needs_originals {
            walk.originals.texts.clear();
            (walk.originals.is_collecting, walk.originals.are_known) = (true, true);
            let collected = self.walk(walk, record, &mut |_, _| {});
            walk.originals.is_collecting = false;
            collected?;
        }
        self.walk(walk, record, change)
    }

    fn walk<'t>(
        &mut self,
        walk: &mut Walk<'t>,
        record: &Record<'t>,
        change: &mut dyn FnMut(Changed, Option<&[u8]>),
    ) -> Done {
        walk.hits.clear();
        walk.found.clear();
        walk.blamed = 0;
        walk.context.roots = [None; 2];
        // If it is framed, its route will say so.
        let is_unframed = self.key.is_never_framed || record.key.first().is_none_or(|&first| first > 1);
        walk.context.key = is_unframed.then_some(record.key);
        let mut report = |changed, outcome, walk: &Walk| match outcome {
            Outcome::Unchanged => {}
            Outcome::Null => change(changed, None),
            Outcome::Written => change(changed, Some(&walk.out)),
        };
        for (index, &(name, content)) in record.headers.iter().enumerate() {
            require(!self.headers_for_python.iter().any(|start| name.starts_with(start)))?;
            if let Some(headers) = &self.headers {
                report(Changed::Header(index), mask_header(walk, headers, name, content)?, walk);
            }
        }
        report(Changed::Payload(Part::Key), self.key.mask(walk, Part::Key, record.key)?, walk);
        report(Changed::Payload(Part::Value), self.value.mask(walk, Part::Value, record.value)?, walk);
        Ok(())
    }
}

fn mask_header(walk: &mut Walk, headers: &Entries, name: &str, content: &[u8]) -> Done<Outcome> {
    let (table, place) = (walk.table, headers.place_of_text(name, walk.host)?);
    walk.start(&[]);
    match table.json.at(place, walk.host)? {
        Step::Edit(edit) if !content.is_empty() => match mask_plain_text(walk, edit, content) {
            Some(outcome) => Ok(outcome),
            None => Ok(if walk.mask_in_python(place, edit, content)? { Outcome::Written } else { Outcome::Null }),
        },
        Step::Edit(_) | Step::Copy => Ok(Outcome::Unchanged),
        _ => Err(Declined),
    }
}

/// None if only Python can mask it.
pub(crate) fn mask_plain_text(walk: &mut Walk, edit: &Edit, content: &[u8]) -> Option<Outcome> {
    let original = text(content).ok().filter(|_| !content.contains(&0))?;
    Some(match walk.mask_text(edit, original)? {
        Masked::Unchanged => Outcome::Unchanged,
        Masked::Null => Outcome::Null,
        Masked::Text => {
            walk.out.extend_from_slice(walk.text.as_bytes());
            Outcome::Written
        }
    })
}
