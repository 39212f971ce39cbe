//! Masks any bytes under tables that Python has recorded. The first byte chooses the table, and the rest is a body.
//!
//! `python -m tests.fuzz.kernel` records the tables of one format, names their file in `KCLONE_TABLES`, and runs this.
#![no_main]

use std::cell::RefCell;
use std::collections::HashMap;

use kclone_native::payload::Payloads;
use kclone_native::table::{Declined, Done, Host, Place, Table};
use kclone_native::walk::Walk;
use serde::Deserialize;

const WORDS: &[u8] = include_bytes!("../../kclone/maskers/fakes/words.json");
const FRAMED: &str = r#"{"verbatim_from": 256, "unframed": {"is_copied": true, "has_envelopes": false}}"#;

#[derive(Deserialize)]
struct Recording {
    head: Vec<u8>,
    route: String,
    steps: HashMap<Place, String>,
    /// By owner, the places that its entries were seen to have.
    entries: HashMap<Place, Vec<Place>>,
}

impl Host for Recording {
    fn describe(&self, place: Place) -> Done<Vec<u8>> {
        self.steps.get(&place).map(|step| step.clone().into_bytes()).ok_or(Declined)
    }

    fn entry(&self, owner: Place, name: &str) -> Done<Place> {
        self.entries.get(&owner).map(|places| places[name.len() % places.len()]).ok_or(Declined)
    }

    fn edit(&self, _: Place, value: &[u8], out: &mut Vec<u8>) -> Done {
        out.extend_from_slice(value);
        Ok(())
    }
}

fn load() -> Vec<(Recording, Table, Payloads)> {
    let file = std::fs::read(std::env::var("KCLONE_TABLES").unwrap()).unwrap();
    let with_table = |recording: Recording| {
        let places = recording.steps.keys().max().map_or(0, |last| last + 1);
        (recording, Table::new(&[7; 32], WORDS, places).unwrap(), serde_json::from_str(FRAMED).unwrap())
    };
    serde_json::from_slice::<Vec<Recording>>(&file).unwrap().into_iter().map(with_table).collect()
}

thread_local! {
    static TABLES: RefCell<Vec<(Recording, Table, Payloads)>> = RefCell::new(load());
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&choice, body)) = data.split_first() else { return };
    TABLES.with_borrow_mut(|tables| {
        let index = usize::from(choice) % tables.len();
        let (recording, table, payloads) = &mut tables[index];
        let mut walk = Walk::new(table, recording);
        let find_route = || Ok(serde_json::from_str(&recording.route).unwrap());
        let _ = payloads.mask(&mut walk, &[&recording.head, body].concat(), find_route);
        // No action makes a value of one byte longer than this.
        assert!(walk.out.len() <= 128 * data.len() + 1024);
    });
});
