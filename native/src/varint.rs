//! The varints that Avro and Protobuf share, and taking bytes off the front of an input.

use crate::table::{Declined, Done, require};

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

/// Big-endian. None unless it has from 1 to 16 bytes.
pub fn from_twos_complement(bytes: &[u8]) -> Option<i128> {
    let (&first, rest) = bytes.split_first().filter(|_| bytes.len() <= size_of::<i128>())?;
    Some(rest.iter().fold(i128::from(first as i8), |number, &byte| number << 8 | i128::from(byte)))
}
