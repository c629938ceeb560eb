//! The times that a `recall` asks about: `as_of`, `after` and `before`, and days that its query names.

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use ymem_model::{Result, time};
use ymem_record::Record;
use ymem_record::facets::label;
use ymem_record::history::Belief;
use ymem_statement::Period;

use crate::labels::stated_within;

const ALWAYS: Range<i64> = i64::MIN..i64::MAX;

/// Times are in seconds since 1970. The default admits the records that are current.
#[derive(Clone, Default)]
pub(super) struct When {
    /// Records are given as they were at this time.
    pub as_of: Option<i64>,
    /// Only statements that were made within this range are given.
    pub stated: Option<Range<i64>>,
    pub with_expired: bool,
}

pub(super) enum Verdict {
    Admitted(Box<Record>),
    Refused,
    /// What the record said at `as_of` is not kept.
    Unknown,
}

impl When {
    pub fn read(as_of: Option<&str>, after: Option<&str>, before: Option<&str>) -> Result<Self> {
        let after = after.map(|text| span_of("after", text)).transpose()?.map(|span| span.start);
        let before = before.map(|text| span_of("before", text)).transpose()?.map(|span| span.start);
        let stated = after.or(before).map(|_| after.unwrap_or(ALWAYS.start)..before.unwrap_or(ALWAYS.end));
        let as_of = as_of.map(|text| span_of("as_of", text)).transpose()?;
        Ok(Self { as_of: as_of.map(|span| (span.end - 1).min(time::now_seconds())), stated, with_expired: false })
    }

    pub fn is_now(&self) -> bool {
        self.as_of.is_none() && self.stated.is_none()
    }

    /// Lists of labels. Every record that this admits has one of each, and others may too.
    pub fn labels(&self) -> Vec<Vec<String>> {
        let existing = match self.as_of {
            Some(as_of) => stated_within(&(ALWAYS.start..as_of)),
            None => vec![label::RECORD.to_owned()],
        };
        [existing].into_iter().chain(self.stated.as_ref().map(stated_within)).collect()
    }

    pub fn judge(&self, record: Record) -> Verdict {
        let record = match self.as_of.map(|as_of| record.facts.history.at(as_of)) {
            None if record.expired && !self.with_expired => return Verdict::Refused,
            None => record,
            Some(Belief::Held(statement)) => record.saying(statement),
            Some(Belief::None) => return Verdict::Refused,
            Some(Belief::Unknown) => return Verdict::Unknown,
        };
        match self.stated.as_ref().is_none_or(|range| range.contains(&record.facts.history.current.since)) {
            true => Verdict::Admitted(Box::new(record)),
            false => Verdict::Refused,
        }
    }
}

pub(super) fn today() -> Date {
    TimeZone::system().to_datetime(jiff::Timestamp::now()).date()
}

/// The seconds of some days, in the server's time zone.
pub(super) fn seconds_of(days: &Range<Date>) -> Range<i64> {
    let start_of = |day: Date| TimeZone::system().to_timestamp(day.into()).map_or(0, |time| time.as_second());
    start_of(days.start)..start_of(days.end)
}

/// The seconds that an argument covers: one for a time or an age, and all of a day, a month or a named period.
fn span_of(argument: &str, text: &str) -> Result<Range<i64>> {
    if let Some(period) = Period::find(text, today()).filter(|period| period.rest.is_empty()) {
        return Ok(seconds_of(&period.days));
    }
    let start = time::parse(argument, text)?;
    if text.contains(':') || time::span_seconds(text.trim()).is_some() {
        return Ok(start.as_second()..start.as_second() + 1);
    }
    let first = TimeZone::system().to_datetime(start).date();
    let last = if ymem_text::date::first_date(text).is_some() { first } else { first.last_of_month() };
    Ok(seconds_of(&(first..last.tomorrow().unwrap_or(last))))
}
