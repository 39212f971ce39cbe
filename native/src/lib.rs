//! kclone's kernel: it runs the table that matching produces over whole batches of records.
//!
//! It decides nothing. For each record it either writes exactly the bytes that the Python editors would, or declines,
//! and then those editors take the record. So every rejection, and every limit, is theirs.

mod actions;
mod avro;
pub mod guard;
mod json;
pub mod payload;
mod protobuf;
#[cfg(feature = "python")]
mod python;
pub mod table;
pub mod walk;
