//! Reads the one field of a Protobuf message that a rule asks about, without masking the message.

use serde::Deserialize;

use super::{Kind, LENGTH_DELIMITED, next_number, take_delimited, take_scalar, take_tag};
use crate::reading::{self, Fact};
use crate::table::{Declined, Done, require, text};
use crate::varint::take_varint;
use crate::walk::Walk;

#[derive(Deserialize)]
pub(crate) enum Probe {
    Absent,
    Decline,
    Message(u64, Box<Probe>),
    /// `zero` stands for a field that has no presence, and is not written or is written as zero.
    Scalar {
        number: u64,
        kind: Kind,
        symbols: Option<Vec<(i128, String)>>,
        zero: Option<Fact>,
    },
}

impl reading::Probe for Probe {
    fn read(&self, _: &Walk, message: &[u8], is_walked: bool) -> Done<Fact> {
        self.read_from(message, is_walked)
    }
}

impl Probe {
    fn read_from(&self, message: &[u8], is_walked: bool) -> Done<Fact> {
        match self {
            Probe::Absent => Ok(Fact::Absent),
            Probe::Decline => Err(Declined),
            Probe::Message(number, inner) => match find(message, *number, is_walked)? {
                Some(mut field) => inner.read_from(take_delimited(&mut field, *number)?, is_walked),
                None => Ok(Fact::Absent),
            },
            Probe::Scalar { number, kind, symbols, zero } => {
                let Some(mut field) = find(message, *number, is_walked)? else {
                    return Ok(zero.clone().unwrap_or(Fact::Absent));
                };
                take_tag(&mut field, *number, kind.wire_type())?;
                let (bits, content) = take_scalar(&mut field, *kind)?;
                Ok(match (kind, symbols, zero) {
                    (.., Some(zero)) if bits == 0 => zero.clone(),
                    (Kind::String, ..) => Fact::Text(text(content)?.into()),
                    (Kind::Bool, ..) => Fact::Boolean(bits == 1),
                    (Kind::Double, ..) => Fact::Number(f64::from_bits(bits)),
                    (_, Some(symbols), _) => {
                        let number = kind.integer(bits)?;
                        Fact::Text(symbols.iter().find(|(its, _)| *its == number).ok_or(Declined)?.1.clone())
                    }
                    _ => Fact::Integer(kind.integer(bits)?),
                })
            }
        }
    }
}

/// The message from that field's tag on.
fn find(mut message: &[u8], number: u64, is_walked: bool) -> Done<Option<&[u8]>> {
    let mut found = None;
    while !message.is_empty() && (found.is_none() || !is_walked) {
        if next_number(message)? == number {
            require(found.replace(message).is_none())?;
        }
        let kind = match take_varint(&mut message)? & 7 {
            0 => Kind::Uint64,
            1 => Kind::Fixed64,
            LENGTH_DELIMITED => Kind::Bytes,
            5 => Kind::Fixed32,
            _ => return Err(Declined),
        };
        take_scalar(&mut message, kind)?;
    }
    Ok(found)
}
