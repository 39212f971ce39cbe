//! What a record's copy must and must not hold, as hashes.

use super::leaves::{Kind, Leaves, Role};
use super::patterns::may_hold_pattern;
use super::places::{Host, Places, Stays};
use super::scanner::{BY_CHANCE, FREE_TEXT};
use crate::table::{Declined, Done, require};

/// The same for a record and its copy, since it is made of all that masking leaves alone.
pub fn identity(leaves: &Leaves) -> u64 {
    let fixed = leaves.all.iter().filter(|leaf| leaf.treatment.role == Role::Fixed);
    fixed.fold(0, |sum, leaf| sum.wrapping_add(leaf.hash))
}

/// The identity, then a hash for each other leaf. Its last bit says whether the copy must have that leaf.
pub fn write(leaves: &Leaves, out: &mut Vec<u8>) {
    out.clear();
    out.extend(identity(leaves).to_le_bytes());
    for leaf in &leaves.all {
        match leaf.treatment.role {
            Role::Required => out.extend((leaf.hash | 1).to_le_bytes()),
            Role::Replaced => out.extend((leaf.hash & !1).to_le_bytes()),
            Role::Fixed | Role::Name => {}
        }
    }
}

#[derive(Default)]
pub struct Comparer {
    /// The hash and the index of each of the copy's leaves that masking could have changed.
    present: Vec<(u64, usize)>,
    /// For each value whose action may by chance give it back: its spot, and whether it did.
    pub chances: Vec<(u32, bool)>,
}

impl Comparer {
    /// Declines a copy that it cannot show to be right.
    pub fn check(&mut self, expected: &[u8], copy: &Leaves, places: &mut Places, host: &dyn Host) -> Done {
        let mut hashes = expected.chunks_exact(8).filter_map(|bytes| bytes.try_into().ok()).map(u64::from_le_bytes);
        require(hashes.next() == Some(identity(copy)))?;
        self.present.clear();
        self.chances.clear();
        for (index, leaf) in copy.all.iter().enumerate() {
            if leaf.treatment.role != Role::Fixed && leaf.kind == Kind::Text {
                require(copy.value(leaf).is_ascii() || std::str::from_utf8(copy.value(leaf)).is_ok())?;
            }
            if matches!(leaf.treatment.role, Role::Required | Role::Replaced) {
                self.present.push((leaf.hash >> 1, index));
            }
            if leaf.treatment.spot & BY_CHANCE != 0 {
                self.chances.push((leaf.treatment.spot, false));
            }
        }
        self.present.sort_unstable();
        for hash in hashes {
            match (self.present.binary_search_by_key(&(hash >> 1), |&(known, _)| known), hash & 1 == 1) {
                (Ok(_), true) | (Err(_), false) => {}
                (Err(_), true) => return Err(Declined),
                (Ok(found), false) => {
                    let leaf = &copy.all[self.present[found].1];
                    let (value, spot) = (copy.value(leaf), leaf.treatment.spot);
                    let is_free_text = spot & FREE_TEXT != 0 && leaf.kind == Kind::Text;
                    if is_free_text && !may_hold_pattern(&String::from_utf8_lossy(value)) {
                        continue;
                    }
                    match places.stays(leaf.place, leaf.kind, value, host)? {
                        Stays::Never => return Err(Declined),
                        Stays::Rightly => {}
                        Stays::ByChance => self.chances.push((spot, true)),
                    }
                }
            }
        }
        Ok(())
    }
}
