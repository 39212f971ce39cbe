//! kclone's kernel: it runs the table that matching produces over whole batches of records.
//!
//! It decides nothing. For each record it either writes exactly the bytes that the Python editors would, or declines,
//! and then those editors take the record. So every rejection, and every limit, is theirs.

mod actions;
mod avro;
pub mod avro_json;
mod conditions;
mod edit;
pub mod guard;
mod json;
mod payload;
mod protobuf;
#[cfg(feature = "python")]
mod python;
mod query;
mod reading;
pub mod record;
pub mod table;
mod text_regex;
mod varint;
pub mod walk;
