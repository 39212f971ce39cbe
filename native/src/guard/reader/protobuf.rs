//! Reads Protobuf's wire format. As the library does, it leaves out unknown fields and the zeros that are implied.

use serde::Deserialize;

use super::{At, Reader, signed, take, varint};
use crate::guard::leaves::Kind;
use crate::guard::places::{Members, PlaceId, Wire};
use crate::table::{Declined, Done, require};

#[derive(Clone, Copy, Deserialize)]
pub enum Scalar {
    Int32,
    Int64,
    Uint32,
    Uint64,
    Sint,
    Bool,
    Fixed32,
    Sfixed32,
    Fixed64,
    Sfixed64,
    Float,
    Double,
    String,
    Bytes,
}

#[derive(Deserialize)]
pub struct Field {
    number: u64,
    shape: Shape,
}

#[derive(Deserialize)]
enum Shape {
    Explicit(PlaceId),
    Implicit(PlaceId),
    Repeated(PlaceId),
    /// With the type of its keys.
    Map(Scalar, Members),
}

/// A field's value, before its type is known.
#[derive(Clone, Copy)]
enum Raw<'b> {
    Number(u64),
    Sized(&'b [u8]),
}

const VARINT: u64 = 0;
const EIGHT_BYTES: u64 = 1;
const SIZED: u64 = 2;
const FOUR_BYTES: u64 = 5;

impl Scalar {
    fn wire_type(self) -> u64 {
        match self {
            Self::Fixed64 | Self::Sfixed64 | Self::Double => EIGHT_BYTES,
            Self::Fixed32 | Self::Sfixed32 | Self::Float => FOUR_BYTES,
            Self::String | Self::Bytes => SIZED,
            _ => VARINT,
        }
    }

    /// Calls `then` with the value as a leaf has it.
    fn read<T>(self, raw: Raw, then: impl FnOnce(Kind, &[u8]) -> Done<T>) -> Done<T> {
        let digits = &mut itoa::Buffer::new();
        let number = match (self, raw) {
            (Self::String, Raw::Sized(bytes)) => return then(Kind::Text, bytes),
            (Self::Bytes, Raw::Sized(bytes)) => return then(Kind::Bytes, bytes),
            (_, Raw::Sized(_)) | (Self::String | Self::Bytes, _) => return Err(Declined),
            (Self::Bool, Raw::Number(bit)) => return then(Kind::Literal, if bit == 0 { b"false" } else { b"true" }),
            (Self::Float, Raw::Number(bits)) => return then(Kind::Float, &bits.to_le_bytes()[..4]),
            (Self::Double, Raw::Number(bits)) => return then(Kind::Float, &bits.to_le_bytes()),
            (Self::Int32 | Self::Sfixed32, Raw::Number(bits)) => digits.format(bits as i32),
            (Self::Int64 | Self::Sfixed64, Raw::Number(bits)) => digits.format(bits as i64),
            (Self::Uint32 | Self::Fixed32, Raw::Number(bits)) => digits.format(bits as u32),
            (Self::Uint64 | Self::Fixed64, Raw::Number(bits)) => digits.format(bits),
            (Self::Sint, Raw::Number(bits)) => digits.format(signed(bits)),
        };
        then(Kind::Integer, number.as_bytes())
    }
}

impl Reader<'_> {
    pub(super) fn message(&mut self, at: At, mut input: &[u8]) -> Done {
        let place = self.place(at)?;
        let fields = match &place.wire {
            Wire::Message(fields) => fields,
            Wire::Choice(telling) => {
                let chosen = self.chosen(at, *telling, |reader, at| reader.message(at, input).map(|()| input))?;
                return self.message(chosen, input);
            }
            _ => return Err(Declined),
        };
        self.leaf(&place, at, Kind::Nothing, b"{}")?;
        // A list's items nearly always follow each other. If not, its copy's will, and Python compares the two.
        let (mut last, mut index) = (0, 0);
        while !input.is_empty() {
            let tag = varint(&mut input)?;
            let (number, raw) = (tag >> 3, raw(&mut input, tag & 7)?);
            require((1..1 << 29).contains(&number))?;
            let Ok(found) = fields.binary_search_by_key(&number, |field| field.number) else { continue };
            (last, index) = (number, if number == last { index } else { 0 });
            match &fields[found].shape {
                Shape::Implicit(_) if matches!(raw, Raw::Number(0) | Raw::Sized([])) => {}
                Shape::Implicit(inner) | Shape::Explicit(inner) => self.field(at.inside(*inner, number)?, raw)?,
                Shape::Repeated(items) => self.items(at.inside(*items, number)?, raw, &mut index)?,
                Shape::Map(keys, members) => self.map_entry(at.inside(at.place, number)?, *keys, members, raw)?,
            }
        }
        Ok(())
    }

    fn field(&mut self, at: At, raw: Raw) -> Done {
        let place = self.place(at)?;
        match (&place.wire, raw) {
            (Wire::Protobuf(scalar), _) => scalar.read(raw, |kind, value| self.leaf(&place, at, kind, value)),
            (_, Raw::Sized(bytes)) => self.message(at, bytes),
            _ => Err(Declined),
        }
    }

    /// One item of a list, or many that are packed.
    fn items(&mut self, list: At, items: Raw, index: &mut u64) -> Done {
        let wire_type = self.wire_type(list)?;
        let mut item = |reader: &mut Self, raw| {
            *index += 1;
            reader.field(list.inside(list.place, *index)?, raw)
        };
        let (Raw::Sized(mut packed), true) = (items, wire_type != SIZED) else { return item(self, items) };
        while !packed.is_empty() {
            item(self, raw(&mut packed, wire_type)?)?;
        }
        Ok(())
    }

    fn map_entry(&mut self, map: At, keys: Scalar, members: &Members, entry: Raw) -> Done {
        let Raw::Sized(mut input) = entry else { return Err(Declined) };
        let mut parts = [None, None];
        while !input.is_empty() {
            let tag = varint(&mut input)?;
            require(matches!(tag >> 3, 1 | 2))?;
            parts[(tag >> 3) as usize - 1] = Some(raw(&mut input, tag & 7)?);
        }
        let key = parts[0].unwrap_or(zero(keys.wire_type()));
        let at = keys.read(key, |_, name| self.entry(map, members, name))?;
        let value = parts[1].unwrap_or(zero(self.wire_type(at)?));
        self.field(at, value)
    }

    fn wire_type(&mut self, at: At) -> Done<u64> {
        Ok(if let Wire::Protobuf(scalar) = self.place(at)?.wire { scalar.wire_type() } else { SIZED })
    }
}

fn zero(wire_type: u64) -> Raw<'static> {
    if wire_type == SIZED { Raw::Sized(&[]) } else { Raw::Number(0) }
}

fn raw<'b>(input: &mut &'b [u8], wire_type: u64) -> Done<Raw<'b>> {
    let little_endian = |bytes: &[u8]| bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte));
    Ok(match wire_type {
        VARINT => Raw::Number(varint(input)?),
        EIGHT_BYTES => Raw::Number(little_endian(take(input, 8)?)),
        FOUR_BYTES => Raw::Number(little_endian(take(input, 4)?)),
        SIZED => {
            let size = varint(input)?;
            Raw::Sized(take(input, size)?)
        }
        _ => return Err(Declined),
    })
}
