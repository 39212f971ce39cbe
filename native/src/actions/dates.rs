//! shift and truncate, for the years in which no date means "never".

use std::ops::RangeInclusive;

use chrono::{Datelike, NaiveDate, TimeDelta};
use serde::Deserialize;

use super::Owner;
use crate::text_regex::TextRegex;

const YEARS: RangeInclusive<i32> = 1901..=2098;
const EPOCH: NaiveDate = NaiveDate::from_ymd_opt(1970, 1, 1).expect("it is a date");

#[derive(Deserialize)]
pub(crate) struct DateChange {
    change: Change,
    form: Form,
}

#[derive(Deserialize)]
enum Change {
    ShiftUpTo(u64),
    ShiftBy(i64),
    ToYear,
    ToMonth,
    ToDay,
}

#[derive(Deserialize)]
enum Form {
    /// Python takes the numbers that may mean `never`.
    Number { per_day: i64, never: Vec<i64> },
    /// The pattern of ISO 8601.
    Text(TextRegex),
}

impl DateChange {
    pub(super) fn on_integer(&self, moment: i128, owner: &Owner) -> Option<i128> {
        let (Form::Number { per_day, never }, Ok(moment)) = (&self.form, i64::try_from(moment)) else { return None };
        let date = EPOCH.checked_add_signed(TimeDelta::try_days(moment.div_euclid(*per_day))?)?;
        let days = (self.changed(date, owner)? - EPOCH).num_days();
        let time = if self.keeps_time() { moment.rem_euclid(*per_day) } else { 0 };
        (!never.contains(&moment)).then(|| i128::from(days) * i128::from(*per_day) + i128::from(time))
    }

    pub(super) fn on_text(&self, text: &str, owner: &Owner, out: &mut String) -> Option<()> {
        let Form::Text(pattern) = &self.form else { return None };
        let (date, rest) = pattern.finds_in(text)?.then(|| text.split_at(10))?;
        let date = NaiveDate::from_ymd_opt(date[..4].parse().ok()?, date[5..7].parse().ok()?, date[8..].parse().ok()?)?;
        let date = self.changed(date, owner)?;
        *out = format!("{:04}-{:02}-{:02}", date.year(), date.month(), date.day());
        let zone = match rest.strip_prefix(['T', 't', ' ']).filter(|_| !self.keeps_time()) {
            Some(clock) => clock.trim_start_matches(|it| matches!(it, '0'..='9' | ':' | '.' | ',')),
            None => rest,
        };
        out.extend(rest[..rest.len() - zone.len()].chars().map(|it| if it.is_ascii_digit() { '0' } else { it }));
        out.push_str(zone);
        Some(())
    }

    fn keeps_time(&self) -> bool {
        matches!(self.change, Change::ShiftUpTo(_) | Change::ShiftBy(_))
    }

    fn changed(&self, date: NaiveDate, owner: &Owner) -> Option<NaiveDate> {
        let moved = |days| date.checked_add_signed(TimeDelta::try_days(days)?);
        match self.change {
            _ if !YEARS.contains(&date.year()) => None,
            Change::ShiftUpTo(most) => {
                let drawn = u64::from_be_bytes(*owner.keys.shift.digest(owner.key).first_chunk()?);
                let days = drawn.checked_rem(2 * most)? as i64 - most as i64;
                moved(if days < 0 { days } else { days + 1 })
            }
            Change::ShiftBy(days) => moved(days),
            Change::ToYear => date.with_ordinal(1),
            Change::ToMonth => date.with_day(1),
            Change::ToDay => Some(date),
        }
    }
}
