//! Masks any bytes under tables that Python has recorded. The first byte chooses the table, and the rest is a body.
//!
//! `python -m tests.fuzz.kernel` records the tables of one format, names their file in `KCLONE_TABLES`, and runs this.
#![no_main]

use std::cell::RefCell;
use std::collections::HashMap;

use kclone_native::record::{Record, Topic};
use kclone_native::table::{Declined, Done, Edited, Host, Part, Place, Table};
use kclone_native::walk::Walk;
use serde::Deserialize;

#[derive(Deserialize)]
struct Recording {
    topic: String,
    head: Vec<u8>,
    route: String,
    steps: HashMap<Place, String>,
    /// By owner, the numbers that its entries were seen to have.
    entries: HashMap<usize, Vec<usize>>,
}

impl Host for Recording {
    fn describe(&self, place: Place) -> Done<Vec<u8>> {
        self.steps.get(&place).map(|step| step.clone().into_bytes()).ok_or(Declined)
    }

    fn entry(&self, owner: usize, name: &str) -> Done<usize> {
        self.entries.get(&owner).map(|numbers| numbers[name.len() % numbers.len()]).ok_or(Declined)
    }

    fn route(&self, _: Part, _: &[u8]) -> Done<Vec<u8>> {
        Ok(self.route.clone().into_bytes())
    }

    fn edit(&self, _: Place, value: &[u8], _: Option<Vec<&String>>) -> Done<Edited> {
        Ok((Some(value.into()), vec![]))
    }
}

fn load() -> Vec<(Recording, Table, Topic)> {
    let file = std::fs::read(std::env::var("KCLONE_TABLES").unwrap()).unwrap();
    let with_table = |recording: Recording| {
        let places = recording.steps.keys().max().map_or(0, |last| last + 1);
        let topic = serde_json::from_str(&recording.topic).unwrap();
        (recording, Table::new(&[7; 32], places), topic)
    };
    serde_json::from_slice::<Vec<Recording>>(&file).unwrap().into_iter().map(with_table).collect()
}

thread_local! {
    static TABLES: RefCell<Vec<(Recording, Table, Topic)>> = RefCell::new(load());
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&choice, body)) = data.split_first() else { return };
    TABLES.with_borrow_mut(|tables| {
        let index = usize::from(choice) % tables.len();
        let (recording, table, topic) = &mut tables[index];
        let value = [&recording.head, body].concat();
        let record = Record { key: b"key", value: &value, headers: vec![("who", &body[..body.len().min(40)])] };
        // No action makes a value of one byte longer than this.
        let mut check = |_, masked: Option<&[u8]>| assert!(masked.unwrap_or_default().len() <= 128 * data.len() + 1024);
        let _ = topic.mask(&mut Walk::new(table, recording), &record, &mut check);
    });
});
