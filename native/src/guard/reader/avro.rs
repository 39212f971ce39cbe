//! Reads Avro's binary encoding.

use serde::Deserialize;

use super::{At, Reader, signed, take, varint};
use crate::guard::leaves::Kind;
use crate::guard::places::{self, Members, PlaceId};
use crate::table::{Declined, Done, require};

#[derive(Deserialize)]
pub enum Wire {
    Null,
    Boolean,
    /// A varint of at most that many bytes.
    Integer(usize),
    /// Of that many bytes.
    Float(u64),
    Fixed(u64),
    Bytes,
    String,
    /// Of that many symbols.
    Enum(u64),
    Record(Vec<PlaceId>),
    Array(PlaceId),
    Map(Members),
    Union(Vec<PlaceId>),
}

impl Reader<'_> {
    pub(super) fn avro(&mut self, at: At, input: &mut &[u8]) -> Done {
        let place = self.place(at)?;
        let wire = match &place.wire {
            places::Wire::Avro(wire) => wire,
            places::Wire::Choice(telling) => {
                let (whole, mut rest) = (*input, *input);
                let chosen = self.chosen(at, *telling, |reader, at| {
                    reader.avro(at, &mut rest).map(|()| &whole[..whole.len() - rest.len()])
                })?;
                return self.avro(chosen, input);
            }
            _ => return Err(Declined),
        };
        match wire {
            Wire::Null => self.leaf(&place, at, Kind::Nothing, b"null"),
            Wire::Boolean => match take(input, 1)? {
                [0] => self.leaf(&place, at, Kind::Literal, b"false"),
                [1] => self.leaf(&place, at, Kind::Literal, b"true"),
                _ => Err(Declined),
            },
            Wire::Integer(longest) => {
                let (before, number) = (input.len(), signed(varint(input)?));
                require(before - input.len() <= *longest)?;
                self.integer(&place, at, number)
            }
            Wire::Float(size) => self.leaf(&place, at, Kind::Float, take(input, *size)?),
            Wire::Fixed(size) => self.leaf(&place, at, Kind::Bytes, take(input, *size)?),
            Wire::Bytes => self.leaf(&place, at, Kind::Bytes, sized(input)?),
            Wire::String => self.leaf(&place, at, Kind::Text, sized(input)?),
            Wire::Enum(symbols) => {
                let index = index(input)?;
                require(index < *symbols)?;
                self.leaf(&place, at, Kind::Symbol, itoa::Buffer::new().format(index).as_bytes())
            }
            Wire::Record(fields) => {
                (0..).zip(fields).try_for_each(|(index, &field)| self.avro(at.inside(field, index)?, input))
            }
            Wire::Array(items) => {
                let count = self.blocks(input, |reader, index, input| reader.avro(at.inside(*items, index)?, input))?;
                if count == 0 { self.leaf(&place, at, Kind::Nothing, b"[]") } else { Ok(()) }
            }
            Wire::Map(members) => {
                let count = self.blocks(input, |reader, _, input| {
                    let entry = reader.entry(at, members, sized(input)?)?;
                    reader.avro(entry, input)
                })?;
                if count == 0 { self.leaf(&place, at, Kind::Nothing, b"{}") } else { Ok(()) }
            }
            Wire::Union(branches) => {
                let index = index(input)?;
                let &branch = usize::try_from(index).ok().and_then(|index| branches.get(index)).ok_or(Declined)?;
                if place.keeps_nothing {
                    self.fixed(!at.position, 0, &index.to_le_bytes());
                }
                self.avro(at.as_place(branch), input)
            }
        }
    }

    /// Gives the number of items.
    fn blocks(&mut self, input: &mut &[u8], mut item: impl FnMut(&mut Self, u64, &mut &[u8]) -> Done) -> Done<u64> {
        let mut index = 0;
        loop {
            let count = signed(varint(input)?);
            if count == 0 {
                return Ok(index);
            }
            if count < 0 {
                varint(input)?; // the block's size in bytes
            }
            for _ in 0..count.unsigned_abs() {
                item(self, index, input)?;
                index += 1;
            }
        }
    }
}

fn unsigned(input: &mut &[u8]) -> Done<u64> {
    signed(varint(input)?).try_into().map_err(|_| Declined)
}

/// Of a symbol or a branch. Python refuses a small one that is padded.
fn index(input: &mut &[u8]) -> Done<u64> {
    let (before, index) = (input.len(), unsigned(input)?);
    require(index >= 64 || before - input.len() == 1).map(|()| index)
}

fn sized<'b>(input: &mut &'b [u8]) -> Done<&'b [u8]> {
    let size = unsigned(input)?;
    take(input, size)
}
