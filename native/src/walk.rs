//! What the three formats share while they walk a record: the output, the hits, and what has been read of it.

use crate::protobuf::Piece;
use crate::reading::Context;
use crate::table::{Host, Table};

pub struct Walk<'t> {
    pub(crate) table: &'t Table,
    pub(crate) host: &'t dyn Host,
    pub(crate) out: Vec<u8>,
    /// A rule's line for each value that has been replaced.
    pub hits: Vec<u32>,
    /// Each value that `Action::Read` has met, after its rule's line.
    pub found: Vec<(u32, String)>,
    /// The line of the rule that the kernel has declined the record for, or 0.
    pub blamed: u32,
    /// It is inside a oneOf or an anyOf, where an edit must change no subschema's verdict. Python validates the rest.
    pub(crate) is_in_choice: bool,
    pub(crate) context: Context<'t>,
    pub(crate) originals: Originals,
    pub(crate) text: String,
    pub(crate) pieces: Vec<Piece>,
    /// Hashes of the names in the JSON objects that are open.
    pub(crate) names: Vec<u64>,
}

/// The values that the rules mask in a record, for `scrub` to look for. A first walk collects them and masks nothing.
#[derive(Default)]
pub(crate) struct Originals {
    pub is_collecting: bool,
    /// False if some of them only Python can read.
    pub are_known: bool,
    pub texts: Vec<String>,
}

impl Originals {
    pub fn all(&self) -> Option<&[String]> {
        self.are_known.then_some(&self.texts)
    }
}

impl<'t> Walk<'t> {
    pub fn new(table: &'t Table, host: &'t dyn Host) -> Self {
        Self {
            table,
            host,
            out: vec![],
            hits: vec![],
            found: vec![],
            blamed: 0,
            is_in_choice: false,
            context: Context::default(),
            originals: Originals::default(),
            text: String::new(),
            pieces: vec![],
            names: vec![],
        }
    }

    /// Begins a key, a value or a header.
    pub(crate) fn start(&mut self, prefix: &[u8]) {
        self.pieces.clear();
        self.names.clear();
        self.context.leave_objects();
        self.out.clear();
        self.out.extend_from_slice(prefix);
    }
}
