//! Times as users write and read them.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use crate::Result;
use crate::refusal::{Code, Refusal};

pub fn now_seconds() -> i64 {
    Timestamp::now().as_second()
}

/// ISO 8601 in the server's time zone, with its offset. A time outside the years -9999 to 9999 shows as the nearest one.
pub fn show(seconds: i64) -> String {
    let nearest = if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let time = Timestamp::from_second(seconds).unwrap_or(nearest);
    time.display_with_offset(TimeZone::system().to_offset(time)).to_string()
}

pub fn show_nanos(nanos: i64) -> String {
    show(nanos.div_euclid(1_000_000_000))
}

/// The day of a time, in the server's time zone.
pub fn show_day(nanos: i64) -> String {
    show_nanos(nanos).split('T').next().unwrap_or_default().to_owned()
}

/// A length of time such as `30m` or `7d`.
pub fn span_seconds(text: &str) -> Option<i64> {
    const DAY: i64 = 86_400;
    let units = [("s", 1), ("m", 60), ("h", 3600), ("d", DAY), ("w", 7 * DAY), ("mo", 30 * DAY), ("y", 365 * DAY)];
    units
        .into_iter()
        .find_map(|(unit, seconds)| Some(i64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * seconds))
}

/// A time with or without an offset, a date (its start), or an age such as `7d`.
pub fn parse(argument: &str, text: &str) -> Result<Timestamp> {
    let text = text.trim();
    time_ago(text).or_else(|| time_with_offset(text)).or_else(|| local_time(text)).ok_or_else(|| {
        let forms = "use a date (2026-08-04), a time (2026-08-04T09:30:00+08:00) or an age (12h, 7d, 2w, 6mo, 1y)";
        Refusal::new(Code::InvalidArgument, format!("{argument}: {text:?} is not a time; {forms}"))
    })
}

fn time_ago(text: &str) -> Option<Timestamp> {
    let age = SignedDuration::from_secs(span_seconds(text)?);
    Some(Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN))
}

fn time_with_offset(text: &str) -> Option<Timestamp> {
    // In a URL, the + of an offset that was not escaped arrives as a space.
    text.parse().ok().or_else(|| text.replace(' ', "+").parse().ok())
}

/// A time in the server's zone. A day or a month stands for its start.
fn local_time(text: &str) -> Option<Timestamp> {
    let in_zone = |time: jiff::civil::DateTime| TimeZone::system().to_timestamp(time).ok();
    if let Some(time) = text.parse().ok().and_then(in_zone) {
        return Some(time);
    }
    let day = ymem_text::date::first_date(text).filter(|_| !text.contains(':'));
    let first_of_month = || format!("{text}-01").parse().ok();
    in_zone(day.or_else(first_of_month)?.into())
}

/// As `parse`, in the zone that the text names in brackets, as `2026-08-04T00:00[Asia/Shanghai]` does, or else the server's.
pub fn parse_zoned(argument: &str, text: &str) -> Result<ZonedDateTime> {
    let named = text.trim().replace(' ', "+").parse();
    named.or_else(|_| Ok(parse(argument, text)?.to_zoned_datetime(TimeZone::system())))
}
