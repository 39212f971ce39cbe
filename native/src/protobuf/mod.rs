//! Masks a Protobuf message on the wire, and writes it as Python's library does when asked to be deterministic:
//! fields by number, maps by key, and no zero where a field has no presence.
//!
//! It declines what that library would merge, mend or drop: unknown fields, a field that comes twice, a loose varint.

mod probe;

use std::cmp::Ordering;
use std::ops::Range;

use serde::Deserialize;

pub(crate) use self::probe::Probe;
use crate::edit::{Edit, Masked};
use crate::reading::Reading;
use crate::table::{Declined, Done, Entries, Place, deeper, require, text};
use crate::varint::{insert_varint, put_varint, take, take_varint, taken, unzigzag, zigzag};
use crate::walk::Walk;

#[derive(Deserialize)]
pub(crate) enum Step {
    Scalar(Kind),
    Edit(Kind, Box<Edit>),
    /// In the order of their numbers.
    Message(Vec<Field>),
    /// A wrapper or a Timestamp, with the kind of its first field. Python takes one in which that is zero.
    Boxed(Kind, Vec<Field>),
    /// Of a Timestamp that is truncated. They are left out.
    Nanos,
    Reading(Reading<Probe>),
    /// Only Python can mask the field that has this value.
    Decline,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Int32,
    Int64,
    Uint32,
    Uint64,
    Sint32,
    Sint64,
    Bool,
    Fixed32,
    Fixed64,
    Float,
    Double,
    String,
    Bytes,
}

#[derive(Deserialize)]
pub(crate) struct Field {
    number: u64,
    shape: Shape,
    /// Which of the message's oneofs it is in.
    oneof: Option<u32>,
    python: Option<InPython>,
}

#[derive(Deserialize)]
enum Shape {
    /// Without presence: its zero is not written.
    Implicit(Place),
    Explicit(Place),
    Repeated(Place),
    Packed(Place),
    Map(Kind, Entries),
}

/// For when the field's own shape declines: `stored` reads it with no edit, and Python masks all of it.
#[derive(Deserialize)]
struct InPython {
    place: Place,
    stored: Shape,
    edit: Edit,
}

/// A field or a map's entry in the output, until they are put in order.
pub(crate) struct Piece {
    number: u64,
    key: Range<usize>,
    span: Range<usize>,
}

const LENGTH_DELIMITED: u64 = 2;
const NEGATIVE_ZEROS: [&[u8]; 2] = [&(-0f32).to_le_bytes(), &(-0f64).to_le_bytes()];

pub(crate) fn mask(walk: &mut Walk, root: Place, body: &[u8]) -> Done {
    let table = walk.table;
    enter(walk, table.protobuf.at(root, walk.host)?, body, 0)
}

fn enter(walk: &mut Walk, step: &Step, body: &[u8], depth: u32) -> Done {
    match step {
        Step::Message(fields) => message(walk, fields, body, depth),
        Step::Boxed(kind, fields) => {
            let mut first = body;
            take_tag(&mut first, 1, kind.wire_type())?;
            require(take_scalar(&mut first, *kind)?.0 != 0)?;
            message(walk, fields, body, depth)
        }
        Step::Reading(reading) => {
            let (table, place) = (walk.table, reading.enter(walk, body)?);
            enter(walk, table.protobuf.at(place, walk.host)?, body, depth).map(|()| reading.leave(walk))
        }
        _ => Err(Declined),
    }
}

fn next_number(mut input: &[u8]) -> Done<u64> {
    Ok(take_varint(&mut input)? >> 3)
}

fn message(walk: &mut Walk, fields: &[Field], mut input: &[u8], depth: u32) -> Done {
    let (first_piece, mut oneofs) = (walk.pieces.len(), 0u64);
    while !input.is_empty() {
        let number = next_number(input)?;
        let field = match fields.get((number as usize).wrapping_sub(1)) {
            Some(field) if field.number == number => field,
            _ => &fields[fields.binary_search_by_key(&number, |field| field.number).map_err(|_| Declined)?],
        };
        if let Some(oneof) = field.oneof {
            let bit = 1u64.checked_shl(oneof).ok_or(Declined)?;
            require(oneofs & bit == 0)?;
            oneofs |= bit;
        }
        let start = walk.out.len();
        walk.context.are_siblings_stale = false;
        whole_field(walk, field, &mut input, depth)?;
        walk.pieces.push(Piece { number, key: 0..0, span: start..walk.out.len() });
    }
    put_in_order(walk, first_piece, |_, one, other| one.number.cmp(&other.number))
}

fn put_in_order(walk: &mut Walk, first: usize, compare: impl Fn(&[u8], &Piece, &Piece) -> Ordering) -> Done {
    let (out, pieces) = (&mut walk.out, &mut walk.pieces[first..]);
    let ascend = |out: &[u8], pieces: &[Piece]| pieces.windows(2).all(|pair| compare(out, &pair[0], &pair[1]).is_lt());
    if !ascend(out, pieces) {
        let span = pieces[0].span.start..out.len();
        pieces.sort_unstable_by(|one, other| compare(out, one, other));
        require(ascend(out, pieces))?;
        for piece in pieces {
            out.extend_from_within(piece.span.clone());
        }
        out.drain(span);
    }
    walk.pieces.truncate(first);
    Ok(())
}

fn whole_field(walk: &mut Walk, field: &Field, input: &mut &[u8], depth: u32) -> Done {
    let Some(python) = &field.python else { return occurrences(walk, field.number, &field.shape, input, depth) };
    let (before, start, hits, pieces) = (*input, walk.out.len(), walk.hits.len(), walk.pieces.len());
    if occurrences(walk, field.number, &field.shape, input, depth).is_ok() {
        return Ok(());
    }
    *input = before;
    walk.out.truncate(start);
    walk.hits.truncate(hits);
    walk.pieces.truncate(pieces);
    occurrences(walk, field.number, &python.stored, input, depth)?;
    let stored = walk.out.split_off(start);
    // The library writes a negative zero, which Python's editor takes for an absent value.
    let is_implicit = matches!(python.stored, Shape::Implicit(_));
    require(!(is_implicit && NEGATIVE_ZEROS.iter().any(|zero| stored.ends_with(zero))))?;
    if stored.is_empty() { Ok(()) } else { walk.mask_in_python(python.place, &python.edit, &stored).map(drop) }
}

fn occurrences(walk: &mut Walk, number: u64, shape: &Shape, input: &mut &[u8], depth: u32) -> Done {
    let goes_on = |input: &[u8]| next_number(input).is_ok_and(|next| next == number);
    match shape {
        Shape::Implicit(place) => value(walk, number, *place, input, true, depth),
        Shape::Explicit(place) => value(walk, number, *place, input, false, depth),
        Shape::Repeated(place) => {
            while goes_on(input) {
                value(walk, number, *place, input, false, depth)?;
            }
            Ok(())
        }
        Shape::Packed(place) => {
            let (table, before) = (walk.table, *input);
            let Step::Scalar(kind) = table.protobuf.at(*place, walk.host)? else { return Err(Declined) };
            let mut items = take_delimited(input, number)?;
            take_scalar(&mut items, *kind)?;
            while !items.is_empty() {
                take_scalar(&mut items, *kind)?;
            }
            walk.out.extend_from_slice(taken(before, input));
            Ok(())
        }
        Shape::Map(key_kind, entries) => {
            let first_piece = walk.pieces.len();
            while goes_on(input) {
                entry(walk, number, *key_kind, entries, take_delimited(input, number)?, deeper(depth)?)?;
            }
            if *key_kind == Kind::String {
                return put_in_order(walk, first_piece, compare_keys);
            }
            walk.pieces.truncate(first_piece); // Python orders such a map
            Ok(())
        }
    }
}

/// The library's order: by their bytes, but a key comes after those that start with it.
fn compare_keys(out: &[u8], one: &Piece, other: &Piece) -> Ordering {
    let (one, other) = (&out[one.key.clone()], &out[other.key.clone()]);
    let shared = one.len().min(other.len());
    one[..shared].cmp(&other[..shared]).then(other.len().cmp(&one.len()))
}

fn entry(walk: &mut Walk, number: u64, key_kind: Kind, entries: &Entries, mut input: &[u8], depth: u32) -> Done {
    let (start, before) = (walk.out.len(), input);
    take_tag(&mut input, 1, key_kind.wire_type())?;
    let (_, key) = take_scalar(&mut input, key_kind)?;
    let body = open(&mut walk.out, number);
    walk.out.extend_from_slice(taken(before, input));
    let key_end = walk.out.len();
    walk.context.are_siblings_stale = true;
    value(walk, 2, entries.place(key, walk.host)?, &mut input, false, depth)?;
    let key_end = key_end + close(&mut walk.out, body);
    walk.pieces.push(Piece { number, key: key_end - key.len()..key_end, span: start..walk.out.len() });
    require(input.is_empty())
}

#[inline]
fn value(walk: &mut Walk, number: u64, place: Place, input: &mut &[u8], is_implicit: bool, depth: u32) -> Done {
    let (table, before) = (walk.table, *input);
    let (kind, edit) = match table.protobuf.at(place, walk.host)? {
        Step::Scalar(kind) => (*kind, None),
        Step::Edit(kind, edit) => (*kind, Some(edit)),
        step @ (Step::Message(_) | Step::Boxed(..) | Step::Reading(_)) => {
            let body = open(&mut walk.out, number);
            enter(walk, step, take_delimited(input, number)?, deeper(depth)?)?;
            close(&mut walk.out, body);
            return Ok(());
        }
        Step::Nanos => return take_tag(input, number, 0).and_then(|()| take_scalar(input, Kind::Int32).map(drop)),
        Step::Decline => return Err(Declined),
    };
    take_tag(input, number, kind.wire_type())?;
    let (bits, content) = take_scalar(input, kind)?;
    match edit {
        _ if is_implicit && bits == 0 => {}
        None => walk.out.extend_from_slice(taken(before, input)),
        Some(edit) if kind == Kind::String => match walk.mask_text(edit, text(content)?).ok_or(Declined)? {
            Masked::Unchanged => walk.out.extend_from_slice(taken(before, input)),
            Masked::Text if !(is_implicit && walk.text.is_empty()) => {
                put_varint(&mut walk.out, number << 3 | LENGTH_DELIMITED);
                put_varint(&mut walk.out, walk.text.len() as u64);
                walk.out.extend_from_slice(walk.text.as_bytes());
            }
            _ => {}
        },
        Some(edit) if matches!(kind, Kind::Float | Kind::Double) => {
            let size = if kind == Kind::Float { 4 } else { 8 };
            let result = walk.mask_stored_float(edit, &bits.to_le_bytes()[..size]).ok_or(Declined)?;
            if !is_implicit || result != [0; 8] {
                put_varint(&mut walk.out, number << 3 | kind.wire_type());
                walk.out.extend_from_slice(&result[..size]);
            }
        }
        Some(edit) => {
            let result = walk.mask_integer(edit, kind.integer(bits)?).ok_or(Declined)?;
            if !is_implicit || result != 0 {
                let is_zigzag = matches!(kind, Kind::Sint32 | Kind::Sint64);
                put_varint(&mut walk.out, number << 3);
                put_varint(&mut walk.out, if is_zigzag { zigzag(result as i64) } else { result as u64 });
            }
        }
    }
    Ok(())
}

impl Kind {
    fn integer(self, bits: u64) -> Done<i128> {
        match self {
            Kind::Int32 | Kind::Int64 => Ok((bits as i64).into()),
            Kind::Uint32 | Kind::Uint64 => Ok(bits.into()),
            Kind::Sint32 | Kind::Sint64 => Ok(unzigzag(bits).into()),
            _ => Err(Declined),
        }
    }

    fn wire_type(self) -> u64 {
        match self {
            Kind::Fixed64 | Kind::Double => 1,
            Kind::String | Kind::Bytes => LENGTH_DELIMITED,
            Kind::Fixed32 | Kind::Float => 5,
            _ => 0,
        }
    }
}

#[inline]
fn take_tag(input: &mut &[u8], number: u64, wire_type: u64) -> Done {
    require(take_varint(input)? == number << 3 | wire_type)
}

fn take_delimited<'b>(input: &mut &'b [u8], number: u64) -> Done<&'b [u8]> {
    take_tag(input, number, LENGTH_DELIMITED)?;
    take_varint(input).and_then(|size| take(input, size))
}

/// Gives its bits, which are 0 only for the type's zero, and the content of a string or of bytes.
#[inline]
fn take_scalar<'b>(input: &mut &'b [u8], kind: Kind) -> Done<(u64, &'b [u8])> {
    if let Kind::Fixed32 | Kind::Fixed64 | Kind::Float | Kind::Double = kind {
        let bytes = take(input, if kind.wire_type() == 5 { 4 } else { 8 })?;
        return Ok((bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)), &[]));
    }
    let bits = take_varint(input)?;
    let content = if kind.wire_type() == LENGTH_DELIMITED { take(input, bits)? } else { &[] };
    require(match kind {
        Kind::Int32 => i32::try_from(bits as i64).is_ok(),
        Kind::Uint32 | Kind::Sint32 => u32::try_from(bits).is_ok(),
        Kind::Bool => bits <= 1,
        Kind::String => content.is_ascii() || text(content).is_ok(),
        _ => true,
    })?;
    Ok((bits, content))
}

/// Writes a tag, and leaves one byte for the length. Gives where the body starts.
fn open(out: &mut Vec<u8>, number: u64) -> usize {
    put_varint(out, number << 3 | LENGTH_DELIMITED);
    out.push(0);
    out.len()
}

/// Writes the length. Gives how far that has moved the body.
fn close(out: &mut Vec<u8>, body: usize) -> usize {
    let (end, size) = (out.len(), out.len() - body);
    out[body - 1] = size as u8;
    if size > 0x7f {
        out[body - 1] |= 0x80;
        insert_varint(out, body, size as u64 >> 7);
    }
    out.len() - end
}
