//! Walks an Avro value, skipping what no rule names and splicing in replacements.

use serde::Deserialize;

use crate::actions::Decimal;
use crate::edit::{Edit, Masked};
use crate::reading::{self, Fact, Reading};
use crate::table::{Declined, Done, Entries, Place, deeper, require, text};
use crate::varint::{from_twos_complement, insert_varint, put_varint, take, take_varint, taken, unzigzag, zigzag};
use crate::walk::Walk;

#[derive(Deserialize)]
pub(crate) enum Step {
    /// That many bytes: a float, a fixed, or a type that takes none.
    Fixed(u64),
    /// A varint of at most that many bytes.
    Integer(usize),
    Boolean,
    Enum(i64),
    Bytes,
    Record(Vec<Place>),
    Union(Vec<Place>),
    Array(Place),
    Map(Entries),
    Reading(Reading<Probe>),
    /// A value that has one of these encodings is copied.
    Unless {
        copied: Vec<Vec<u8>>,
        otherwise: Place,
    },
    /// `stored` skips the value. `null` is the index of the null in the union that it is a branch of.
    Edit {
        stored: Place,
        edit: Box<Edit>,
        null: Option<i64>,
        /// Only a decimal has one.
        scale: Option<i32>,
    },
}

#[derive(Deserialize)]
pub(crate) enum Probe {
    Absent,
    Decline,
    /// The places that skip the fields before it, and its own probe.
    Field(Vec<Place>, Box<Probe>),
    Union(Vec<Probe>),
    Text,
    Integer,
    Double,
    Boolean,
    Symbol(Vec<String>),
}

impl reading::Probe for Probe {
    fn read(&self, walk: &Walk, input: &[u8], _: bool) -> Done<Fact> {
        Splicer { walk: &mut Walk::new(walk.table, walk.host), input, uncopied: input }.probe(self)
    }
}

pub(crate) fn mask(walk: &mut Walk, root: Place, body: &[u8]) -> Done {
    let mut splicer = Splicer { walk, input: body, uncopied: body };
    splicer.value(root, body, 0)?;
    splicer.copy_up_to(&[]);
    require(splicer.input.is_empty())
}

/// Every slice here runs to the end of the body, so it stands for a position.
struct Splicer<'w, 't, 'b> {
    walk: &'w mut Walk<'t>,
    input: &'b [u8],
    /// The output stands for all that is before this.
    uncopied: &'b [u8],
}

impl<'b> Splicer<'_, '_, 'b> {
    fn copy_up_to(&mut self, position: &'b [u8]) {
        self.walk.out.extend_from_slice(taken(self.uncopied, position));
        self.uncopied = position;
    }

    #[inline]
    fn long(&mut self) -> Done<i64> {
        take_varint(&mut self.input).map(unzigzag)
    }

    #[inline]
    fn bytes(&mut self) -> Done<&'b [u8]> {
        let size = self.long()?;
        take(&mut self.input, u64::try_from(size).map_err(|_| Declined)?)
    }

    fn double(&mut self) -> Done<f64> {
        take(&mut self.input, 8)?.try_into().map(f64::from_le_bytes).map_err(|_| Declined)
    }

    fn chosen<'c, T>(&mut self, choices: &'c [T]) -> Done<&'c T> {
        usize::try_from(self.long()?).ok().and_then(|index| choices.get(index)).ok_or(Declined)
    }

    fn probe(&mut self, probe: &Probe) -> Done<Fact> {
        Ok(match probe {
            Probe::Absent => Fact::Absent,
            Probe::Decline => return Err(Declined),
            Probe::Field(before, own) => {
                before.iter().try_for_each(|&field| self.value(field, self.input, 0))?;
                self.probe(own)?
            }
            Probe::Union(branches) => self.chosen(branches).and_then(|branch| self.probe(branch))?,
            Probe::Text => Fact::Text(text(self.bytes()?)?.into()),
            Probe::Integer => Fact::Integer(self.long()?.into()),
            Probe::Double => Fact::Number(self.double()?),
            Probe::Boolean => Fact::Boolean(take(&mut self.input, 1)?[0] == 1),
            Probe::Symbol(symbols) => Fact::Text(self.chosen(symbols)?.clone()),
        })
    }

    /// For a union's branch, `start` is at the union's index.
    #[inline(always)]
    fn value(&mut self, place: Place, start: &'b [u8], depth: u32) -> Done {
        let (table, before) = (self.walk.table, self.input.len());
        match table.avro.at(place, self.walk.host)? {
            Step::Bytes => self.bytes().map(drop),
            Step::Integer(longest) => self.long().and_then(|_| require(before - self.input.len() <= *longest)),
            Step::Fixed(size) => take(&mut self.input, *size).map(drop),
            Step::Boolean => require(take(&mut self.input, 1)?[0] <= 1),
            Step::Enum(symbols) => require((0..*symbols).contains(&self.long()?)),
            step => self.compound(step, place, start, deeper(depth)?),
        }
    }

    #[inline(never)]
    fn compound(&mut self, step: &Step, place: Place, start: &'b [u8], depth: u32) -> Done {
        match step {
            Step::Record(fields) => fields.iter().try_for_each(|&field| {
                self.walk.context.are_siblings_stale = false;
                self.value(field, self.input, depth)
            }),
            Step::Reading(reading) => {
                let place = reading.enter(self.walk, self.input)?;
                self.value(place, start, depth).map(|()| reading.leave(self.walk))
            }
            Step::Union(branches) => self.chosen(branches).and_then(|&branch| self.value(branch, start, depth)),
            Step::Array(items) => self.blocks(|this| this.value(*items, this.input, depth)),
            Step::Map(entries) => self.blocks(|this| {
                let place = entries.place(this.bytes()?, this.walk.host)?;
                this.walk.context.are_siblings_stale = true;
                this.value(place, this.input, depth)
            }),
            Step::Unless { copied, otherwise } => match copied.iter().find(|value| self.input.starts_with(value)) {
                Some(value) => take(&mut self.input, value.len() as u64).map(drop),
                None => self.value(*otherwise, start, depth),
            },
            Step::Edit { stored, edit, null, scale } => {
                self.replace(place, *stored, start, depth, edit, |this, stored, index| match (stored, scale) {
                    (_, Some(scale)) => this.replace_decimal(edit, index, stored, *scale),
                    (Step::Bytes, _) => this.replace_text(edit, index, *null),
                    (Step::Integer(longest), _) => this.replace_integer(edit, index, *longest),
                    (Step::Fixed(size @ (4 | 8)), _) => this.replace_float(edit, index, *size),
                    _ => Ok(false),
                })
            }
            _ => Err(Declined),
        }
    }

    /// Each block of items comes after its count. A negative count is followed by the block's size in bytes.
    fn blocks(&mut self, mut item: impl FnMut(&mut Self) -> Done) -> Done {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            }
            let mut sized = None;
            if count < 0 {
                self.copy_up_to(self.input);
                let size = self.long()?;
                self.uncopied = self.input;
                sized = Some((size, self.input.len(), self.walk.out.len()));
            }
            for _ in 0..count.unsigned_abs() {
                let before = self.input.len();
                item(self)?;
                // Only the input's end stops a wild count, and items that take no bytes would never reach it.
                require(self.input.len() < before)?;
            }
            if let Some((size, before, start)) = sized {
                require(usize::try_from(size) == Ok(before - self.input.len()))?;
                self.copy_up_to(self.input);
                let written = self.walk.out.len() - start;
                insert_varint(&mut self.walk.out, start, zigzag(written as i64));
            }
        }
    }

    /// `in_kernel` gets the value's step and its union's index, and says whether it has masked the value.
    fn replace(
        &mut self,
        at: Place,
        stored: Place,
        start: &'b [u8],
        depth: u32,
        edit: &Edit,
        in_kernel: impl FnOnce(&mut Self, &Step, &[u8]) -> Done<bool>,
    ) -> Done {
        self.copy_up_to(start);
        let (table, value, written) = (self.walk.table, self.input, self.walk.out.len());
        let is_done = in_kernel(self, table.avro.at(stored, self.walk.host)?, taken(start, value))?;
        if !is_done {
            self.input = value;
            self.value(stored, value, depth)?;
            self.walk.out.truncate(written); // skipping a block that has a size writes it
            self.walk.mask_in_python(at, edit, taken(start, self.input))?;
        }
        self.uncopied = self.input;
        Ok(())
    }

    fn replace_text(&mut self, edit: &Edit, index: &[u8], null: Option<i64>) -> Done<bool> {
        let Ok(original) = text(self.bytes()?) else { return Ok(false) };
        let result = match self.walk.mask_text(edit, original) {
            None => return Ok(false),
            Some(Masked::Null) => {
                put_varint(&mut self.walk.out, zigzag(null.ok_or(Declined)?));
                return Ok(true);
            }
            Some(Masked::Unchanged) => original,
            Some(Masked::Text) => &self.walk.text,
        };
        self.walk.out.extend_from_slice(index);
        put_varint(&mut self.walk.out, zigzag(result.len() as i64));
        self.walk.out.extend_from_slice(result.as_bytes());
        Ok(true)
    }

    /// Its unscaled value is in two's complement, in a fixed or in as few bytes as it needs.
    fn replace_decimal(&mut self, edit: &Edit, index: &[u8], stored: &Step, scale: i32) -> Done<bool> {
        let (bytes, size) = match stored {
            Step::Fixed(size) => (take(&mut self.input, *size)?, Some(*size as usize)),
            _ => (self.bytes()?, None),
        };
        let Some(digits) = from_twos_complement(bytes) else { return Ok(false) };
        let Some(Decimal { digits, .. }) = self.walk.mask_decimal(edit, Decimal { digits, exponent: -scale }) else {
            return Ok(false);
        };
        let fewest = (i128::BITS - digits.max(!digits).leading_zeros()) as usize / 8 + 1;
        require(size.is_none_or(|size| fewest <= size))?;
        self.walk.out.extend_from_slice(index);
        if size.is_none() {
            put_varint(&mut self.walk.out, zigzag(fewest as i64));
        }
        self.walk.out.extend_from_slice(&digits.to_be_bytes()[size_of::<i128>() - size.unwrap_or(fewest)..]);
        Ok(true)
    }

    fn replace_float(&mut self, edit: &Edit, index: &[u8], size: u64) -> Done<bool> {
        let original = take(&mut self.input, size)?;
        let Some(result) = self.walk.mask_stored_float(edit, original) else { return Ok(false) };
        self.walk.out.extend_from_slice(index);
        self.walk.out.extend_from_slice(&result[..original.len()]);
        Ok(true)
    }

    fn replace_integer(&mut self, edit: &Edit, index: &[u8], longest: usize) -> Done<bool> {
        let before = self.input.len();
        let original = self.long()?;
        require(before - self.input.len() <= longest)?;
        let Some(result) = self.walk.mask_integer(edit, original.into()) else { return Ok(false) };
        self.walk.out.extend_from_slice(index);
        put_varint(&mut self.walk.out, zigzag(result.try_into().map_err(|_| Declined)?));
        Ok(true)
    }
}
