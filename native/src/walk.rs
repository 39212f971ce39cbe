//! What the three formats share while they walk a value: the output, the hits, and how a value is replaced.

use std::cell::OnceCell;

use serde::Deserialize;

use crate::actions::Action;
use crate::protobuf::Piece;
use crate::table::{Declined, Done, Host, Place, Table, require};

/// How one value is replaced: by `action` if there is one and it takes the value, and otherwise by Python.
#[derive(Deserialize)]
pub(crate) struct Edit {
    /// The rule's line, under which a hit is counted.
    line: u32,
    action: Option<Action>,
    /// The texts that are left as they are.
    passes: Vec<String>,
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

pub struct Walk<'t> {
    pub(crate) table: &'t Table,
    pub(crate) host: &'t dyn Host,
    pub out: Vec<u8>,
    /// A rule's line for each value that the kernel has replaced.
    pub hits: Vec<u32>,
    /// Each value that `Action::Read` has met, after its rule's line.
    pub found: Vec<(u32, String)>,
    pub(crate) text: String,
    pub(crate) pieces: Vec<Piece>,
    /// Hashes of the names in the JSON objects that are open.
    pub(crate) names: Vec<u64>,
}

impl<'t> Walk<'t> {
    pub fn new(table: &'t Table, host: &'t dyn Host) -> Self {
        Self {
            table,
            host,
            out: vec![],
            hits: vec![],
            found: vec![],
            text: String::new(),
            pieces: vec![],
            names: vec![],
        }
    }

    /// Begins a key or a value.
    pub(crate) fn start(&mut self, prefix: &[u8]) {
        self.pieces.clear();
        self.names.clear();
        self.out.clear();
        self.out.extend_from_slice(prefix);
    }

    /// None if only Python can mask it.
    pub(crate) fn mask_text(&mut self, edit: &Edit, text: &str) -> Option<Masked> {
        let action = edit.action.as_ref()?;
        if edit.passes.iter().any(|passing| passing == text) {
            return Some(Masked::Unchanged);
        }
        if let Action::Read = action {
            self.found.push((edit.line, text.into()));
        }
        self.text.clear();
        let masked = action.on_text(text, &self.table.keys, &mut self.text)?;
        self.hits.push(edit.line);
        Some(masked)
    }

    /// None if only Python can mask it.
    pub(crate) fn mask_integer(&mut self, edit: &Edit, number: i128) -> Option<i128> {
        if let Some(Action::Read) = edit.action {
            self.found.push((edit.line, number.to_string()));
            return Some(number);
        }
        let masked = edit.action.as_ref()?.on_integer(number, &self.table.keys)?;
        self.hits.push(edit.line);
        Some(masked)
    }

    pub(crate) fn mask_in_python(&mut self, place: Place, edit: &Edit, value: &[u8]) -> Done {
        if let Some(constant) = edit.constant.get() {
            self.out.extend_from_slice(constant);
            self.hits.push(edit.line);
            return Ok(());
        }
        let start = self.out.len();
        self.host.edit(place, value, &mut self.out)?;
        if edit.is_constant {
            edit.constant.get_or_init(|| self.out[start..].to_vec());
        }
        Ok(())
    }
}

/// Takes a varint off the front. One that is longer than it need be is declined, since Python may write it anew.
#[inline(always)]
pub(crate) fn take_varint(input: &mut &[u8]) -> Done<u64> {
    match input.split_first() {
        Some((&byte, rest)) if byte < 0x80 => {
            *input = rest;
            Ok(byte.into())
        }
        _ => take_long_varint(input),
    }
}

fn take_long_varint(input: &mut &[u8]) -> Done<u64> {
    let mut number = 0;
    for (index, &byte) in input.iter().take(10).enumerate() {
        number |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            require(byte > 0 && (index < 9 || byte == 1))?;
            *input = &input[index + 1..];
            return Ok(number);
        }
    }
    Err(Declined)
}

#[inline]
pub(crate) fn take<'b>(input: &mut &'b [u8], size: u64) -> Done<&'b [u8]> {
    let (taken, rest) = usize::try_from(size).ok().and_then(|size| input.split_at_checked(size)).ok_or(Declined)?;
    *input = rest;
    Ok(taken)
}

/// The part of `before` that has been taken, leaving `after`.
pub(crate) fn taken<'b>(before: &'b [u8], after: &[u8]) -> &'b [u8] {
    &before[..before.len() - after.len()]
}

pub(crate) fn put_varint(out: &mut Vec<u8>, mut number: u64) {
    while number > 0x7f {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Puts a varint in front of all that follows `start`.
pub(crate) fn insert_varint(out: &mut Vec<u8>, start: usize, number: u64) {
    let end = out.len();
    put_varint(out, number);
    let size = out.len() - end;
    out[start..].rotate_right(size);
}

pub(crate) fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

pub(crate) fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}
