//! Times as users write and read them.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::{Code, Refusal, Result};

pub(crate) fn now_seconds() -> i64 {
    Timestamp::now().as_second()
}

/// ISO 8601 in the server's time zone, with its offset.
pub(crate) fn show(seconds: i64) -> String {
    let time = Timestamp::from_second(seconds).unwrap_or(Timestamp::UNIX_EPOCH);
    time.display_with_offset(TimeZone::system().to_offset(time)).to_string()
}

pub(crate) fn show_nanos(nanos: i64) -> String {
    show(nanos.div_euclid(1_000_000_000))
}

/// A time with or without an offset, a date (its start), or an age such as `7d`.
pub(crate) fn parse(argument: &str, text: &str) -> Result<Timestamp> {
    let text = text.trim();
    let local = |time: jiff::civil::DateTime| TimeZone::system().to_timestamp(time).ok();
    let age = || {
        let unit = [('h', 1), ('d', 24), ('w', 7 * 24), ('y', 365 * 24)]
            .into_iter()
            .find(|(unit, _)| text.ends_with(*unit))?;
        let hours = i64::from(text[..text.len() - 1].parse::<u32>().ok()?) * unit.1;
        Some(Timestamp::now().checked_sub(SignedDuration::from_hours(hours)).unwrap_or(Timestamp::UNIX_EPOCH))
    };
    // In a URL, the + of an offset that was not escaped arrives as a space.
    let exact = || text.parse().ok().or_else(|| text.replace(' ', "+").parse().ok());
    let date = || {
        ymem_text::date::first_date(text).filter(|_| !text.contains(':')).or_else(|| format!("{text}-01").parse().ok())
    };
    age().or_else(exact).or_else(|| local(text.parse().ok()?)).or_else(|| local(date()?.into())).ok_or_else(|| {
        let forms = "use a date (2026-08-04), a time (2026-08-04T09:30:00+08:00) or an age (12h, 7d, 2w, 1y)";
        Refusal::new(Code::InvalidArgument, format!("{argument}: {text:?} is not a time; {forms}"))
    })
}
