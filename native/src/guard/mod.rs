//! The guard: a second reader of records, and the searches in what it reads. `kclone/masking/guard/` is its twin.
//!
//! It shares no parsing with the editors. It only clears records and reports what it sees; Python judges the rest.

pub mod expectation;
pub mod leaves;
mod letters;
mod own;
pub(crate) mod patterns;
pub mod places;
#[cfg(feature = "python")]
pub mod python;
pub mod reader;
pub mod scanner;
mod store;
#[cfg(feature = "python")]
mod topic;
mod unwrap;
