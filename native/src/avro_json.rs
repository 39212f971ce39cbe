//! Writes an Avro value as JSON, as `to_json` in `kclone/masking/formats/avro/json_form.py` does.

use std::io::Write;

use serde::{Deserialize, Serialize};

use crate::actions::Decimal;
use crate::table::{Declined, Done, deeper, require, text};
use crate::varint::{take, take_varint, unzigzag};

/// A number is the index of another of the schema's types.
#[derive(Deserialize)]
enum Type {
    Null,
    Boolean,
    Integer,
    Float,
    Double,
    Text,
    /// Of that size, or after its length.
    Bytes(Option<u64>),
    Decimal {
        size: Option<u64>,
        scale: i32,
    },
    Enum(Vec<String>),
    Record(Vec<(String, usize)>),
    Union(Vec<usize>),
    Array(usize),
    Map(usize),
    /// Only Python writes it.
    Other,
}

/// The first type is the root.
#[derive(Deserialize)]
pub struct Schema(Vec<Type>);

impl Schema {
    pub fn to_json(&self, body: &[u8]) -> Done<Vec<u8>> {
        let mut printer = Printer { types: &self.0, input: body, out: Vec::with_capacity(2 * body.len()) };
        printer.value(0, 0)?;
        require(printer.input.is_empty()).map(|()| printer.out)
    }
}

struct Printer<'a> {
    types: &'a [Type],
    input: &'a [u8],
    out: Vec<u8>,
}

impl<'a> Printer<'a> {
    fn long(&mut self) -> Done<i64> {
        take_varint(&mut self.input).map(unzigzag)
    }

    fn bytes(&mut self, size: Option<u64>) -> Done<&'a [u8]> {
        let size = size.map_or_else(|| self.long()?.try_into().map_err(|_| Declined), Ok)?;
        take(&mut self.input, size)
    }

    fn exactly<const N: usize>(&mut self) -> Done<[u8; N]> {
        take(&mut self.input, N as u64)?.try_into().map_err(|_| Declined)
    }

    fn chosen<T>(&mut self, choices: &'a [T]) -> Done<&'a T> {
        usize::try_from(self.long()?).ok().and_then(|index| choices.get(index)).ok_or(Declined)
    }

    fn put(&mut self, value: &(impl Serialize + ?Sized)) -> Done {
        serde_json::to_writer(&mut self.out, value).map_err(|_| Declined)
    }

    fn value(&mut self, index: usize, depth: u32) -> Done {
        let depth = deeper(depth)?;
        match self.types.get(index).ok_or(Declined)? {
            Type::Null => self.put(&()),
            Type::Boolean => self.exactly().and_then(|[byte]| require(byte <= 1).and(self.put(&(byte == 1)))),
            Type::Integer => self.long().and_then(|number| self.put(&number)),
            Type::Float => {
                self.exactly().map(f32::from_le_bytes).and_then(|it| require(it.is_finite()).and(self.put(&it)))
            }
            Type::Double => {
                self.exactly().map(f64::from_le_bytes).and_then(|it| require(it.is_finite()).and(self.put(&it)))
            }
            Type::Text => self.bytes(None).and_then(|bytes| self.put(text(bytes)?)),
            Type::Bytes(size) => {
                let latin_1: String = self.bytes(*size)?.iter().map(|&byte| char::from(byte)).collect();
                self.put(&latin_1)
            }
            Type::Decimal { size, scale } => {
                let (first, rest) =
                    self.bytes(*size)?.split_first().filter(|(_, rest)| rest.len() < 16).ok_or(Declined)?;
                let digits = rest.iter().fold(i128::from(*first as i8), |number, &byte| number << 8 | i128::from(byte));
                write!(self.out, "{}", Decimal { digits, exponent: -scale }).map_err(|_| Declined)
            }
            Type::Enum(symbols) => self.chosen(symbols).and_then(|symbol| self.put(symbol)),
            Type::Union(branches) => self.chosen(branches).and_then(|&branch| self.value(branch, depth)),
            Type::Record(fields) => self.between(*b"{}", |this| {
                fields.iter().try_for_each(|(name, field)| this.member(Some(name), *field, depth))
            }),
            Type::Array(items) => self.between(*b"[]", |this| this.blocks(|this| this.member(None, *items, depth))),
            Type::Map(values) => self.between(*b"{}", |this| {
                this.blocks(|this| this.bytes(None).and_then(|key| this.member(Some(text(key)?), *values, depth)))
            }),
            Type::Other => Err(Declined),
        }
    }

    /// With a comma after it.
    fn member(&mut self, name: Option<&str>, index: usize, depth: u32) -> Done {
        if let Some(name) = name {
            self.put(name)?;
            self.out.push(b':');
        }
        self.value(index, depth).map(|()| self.out.push(b','))
    }

    fn between(&mut self, [opening, closing]: [u8; 2], members: impl FnOnce(&mut Self) -> Done) -> Done {
        self.out.push(opening);
        members(self)?;
        if self.out.last() == Some(&b',') {
            self.out.pop();
        }
        self.out.push(closing);
        Ok(())
    }

    fn blocks(&mut self, mut item: impl FnMut(&mut Self) -> Done) -> Done {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            }
            if count < 0 {
                self.long()?; // the block's size
            }
            for _ in 0..count.unsigned_abs() {
                let before = self.input.len();
                item(self)?;
                require(self.input.len() < before)?; // or a wild count would never end
            }
        }
    }
}
