//! Numbers, amounts, times and dates, read so that two ways to write one value are equal.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexSet};
use ymem_text::number_in;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Measure {
    Count,
    Money,
    Percent,
    Bytes,
    Duration,
    /// How often, as the time from one to the next.
    Interval,
    Clock,
    HalfOfDay,
    Weekday,
    DayOfMonth,
    Month,
    Year,
}

impl Measure {
    pub fn is_date(self) -> bool {
        matches!(self, Self::Clock | Self::HalfOfDay | Self::Weekday | Self::DayOfMonth | Self::Month | Self::Year)
    }
}

pub(super) type Value = (Measure, f64);

const DAY: f64 = 86_400.0;
const MONTH: f64 = 30.0 * DAY;
const DURATIONS: &[(&str, f64)] = &[
    ("ms|millisecond|毫秒", 0.001),
    ("s|sec|second|秒钟|秒", 1.0),
    ("min|minute|分钟", 60.0),
    ("h|hr|hour|小时|钟头", 3600.0),
    ("day|business day|working day|night|morning|工作日|天|晚", DAY),
    ("week|周|星期|礼拜", 7.0 * DAY),
    ("month|月", MONTH),
    ("quarter|季度", 3.0 * MONTH),
    ("year|年", 12.0 * MONTH),
];
const INTERVALS: &[(&str, f64)] = &[
    ("hourly", 3600.0),
    ("daily", DAY),
    ("weekly", 7.0 * DAY),
    ("fortnightly|biweekly|双周", 14.0 * DAY),
    ("monthly|月度", MONTH),
    ("quarterly|季度", 3.0 * MONTH),
    ("yearly|annually", 12.0 * MONTH),
];
const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const NUMBER: &str = r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?|(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)(?:teen|ty)|twenty|forty)\b|[一二两三四五六七八九十][零一二两三四五六七八九十百千]*";

type Read = fn(&Captures<'_>) -> Option<Vec<Value>>;

/// Each form has a pattern for the start of folded text, and a function that reads a match. The first that matches
/// counts. What a pattern has after the group `end` is only looked at.
const FORMS: &[(&str, Read)] = &[
    (r"(?<n>[12][0-9]{3})[-/](?<month>[0-9]{1,2})[-/](?<day>[0-9]{1,2})", |found| {
        let part = |name: &str| number(&found[name]);
        Some(vec![(Measure::Year, part("n")?), (Measure::Month, part("month")?), (Measure::DayOfMonth, part("day")?)])
    }),
    (r"(?<n>[0-9]{1,2}):(?<minutes>[0-9]{2})(?: ?[ap]m)?\b", clock),
    (r"(?<n>[0-9]{1,2}) ?(?:[ap]m|o'clock)\b", clock),
    (r"(?<n>NUMBER) ?点(?:(?<half>半)|(?<minutes>NUMBER)分?)?", clock),
    (r"(?:(?<early>[早上][上午晨]|in the morning)|下午|晚上|in the (?:afternoon|evening))", |found| {
        Some(vec![(Measure::HalfOfDay, if found.name("early").is_some() { 0.0 } else { 1.0 })])
    }),
    (r"(?:noon|midnight)\b", |_| Some(vec![(Measure::Clock, 0.0)])),
    (r"(?:每个?)?(?:周|星期|礼拜)(?<day>[一二三四五六日天])(?<end>)(?:$|[^次天个])", |found| {
        let place = "一二三四五六日天".chars().position(|day| found["day"].starts_with(day))?;
        Some(vec![(Measure::Weekday, place.min(6) as f64)])
    }),
    (r"(?<day>[a-z]+day)s?\b", |found| Some(vec![(Measure::Weekday, place_in(WEEKDAYS, &found["day"])?)])),
    (r"(?<n>[0-9]{1,2})(?:st|nd|rd|th)? (?:of )?(?<month>[a-z]{3,9})\b", day_and_month),
    (r"(?<month>[a-z]{3,9})\.? (?<n>[0-9]{1,2})(?:st|nd|rd|th)?\b", day_and_month),
    (r"(?<month>[a-z]{4,9})\b", |found| Some(vec![(Measure::Month, place_in(MONTHS, &found["month"])? + 1.0)])),
    (r"(?<n>[0-9]{1,2})(?:st|nd|rd|th)(?<end>)(?: of|$|[.,;])", |found| one(found, Measure::DayOfMonth, 1.0)),
    (r"(?<n>(?:19|20)[0-9]{2})(?: ?年|(?<end>)(?:$|[.,;]))", |found| one(found, Measure::Year, 1.0)),
    (r"(?:(?<month>NUMBER)|每个?) ?月的? ?(?<n>NUMBER) ?[日号]", |found| {
        let month = found.name("month").and_then(|month| number(month.as_str())).map(|month| (Measure::Month, month));
        Some(month.into_iter().chain(one(found, Measure::DayOfMonth, 1.0)?).collect())
    }),
    (r"(?<n>NUMBER) ?月份?", |found| one(found, Measure::Month, 1.0)),
    (r"(?:every|each|per|once an?|每隔?) ?(?:(?<n>NUMBER)|(?<half>半))? ?个?(?<unit>DURATION)", |found| {
        timed(found, Measure::Interval)
    }),
    (r"(?:(?<n>NUMBER)|(?<half>半)) ?个?(?<unit>DURATION)一[次回]", |found| timed(found, Measure::Interval)),
    (r"(?<unit>INTERVAL)", |found| Some(vec![(Measure::Interval, factor(INTERVALS, &found["unit"])?)])),
    (r"(?:(?<n>NUMBER)|(?<half>半|half an )|for an? )[ -]?个?(?<unit>DURATION)", |found| {
        timed(found, Measure::Duration)
    }),
    (r"(?<n>[1-9一二两三四五六七八九]) ?[成折]", |found| one(found, Measure::Percent, 10.0)),
    (r"(?<n>NUMBER) ?cents?\b", |found| one(found, Measure::Money, 0.01)),
    (r"百分之(?<n>NUMBER|百)", |found| one(found, Measure::Percent, 1.0)),
    (r"(?<n>NUMBER) ?(?:%|percent|per cent)", |found| one(found, Measure::Percent, 1.0)),
    (r"(?<n>NUMBER) ?(?<unit>[kmgt])i?b\b", |found| {
        one(found, Measure::Bytes, 1024f64.powi("kmgt".find(&found["unit"])? as i32))
    }),
    (r"[$€£¥] ?(?<n>NUMBER) ?(?<scale>SCALE)?", |found| one(found, Measure::Money, 1.0)),
    (
        r"(?<n>NUMBER) ?(?<scale>SCALE)? ?(?:[美欧港日]?元|块钱?|(?:dollars?|euros?|pounds?|yuan|usd|eur|rmb)\b)",
        |found| one(found, Measure::Money, 1.0),
    ),
    (
        r"(?<n>[一二两三四五六七八九十][零一二两三四五六七八九十百千万]*)(?:[个次名位台张套件轮份层条人家瓶箱倍楼级卡回]|(?<end>)公[里斤])",
        |found| one(found, Measure::Count, 1.0),
    ),
    (r"(?<n>NUMBER) ?(?<scale>[万亿])", |found| one(found, Measure::Money, 1.0)),
    (r"(?<n>[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?|[a-z]+\b)(?: ?(?<scale>SCALE)|(?:st|nd|rd|th)\b)?", |found| {
        one(found, Measure::Count, 1.0)
    }),
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let any_of = |table: &[(&str, f64)]| {
        let names = table.iter().flat_map(|(names, _)| names.split('|'));
        let names = names.map(|name| if name.is_ascii() { format!(r"{name}s?\b") } else { name.to_owned() });
        names.collect::<Vec<_>>().join("|")
    };
    let compile = |(pattern, _): &(&str, _)| {
        let pattern = pattern.replace("NUMBER", NUMBER).replace("SCALE", r"[万亿]|(?:k|m|million|thousand)\b");
        let pattern = pattern.replace("DURATION", &any_of(DURATIONS)).replace("INTERVAL", &any_of(INTERVALS));
        crate::pattern::compile(&format!("^(?:{pattern})"))
    };
    FORMS.iter().map(compile).collect()
});

static ALL_PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| crate::pattern::set_of(&PATTERNS));

/// The values that folded `text` starts with, and their length in bytes. A date has a value for each of its parts.
pub(super) fn read(text: &str) -> Option<(Vec<Value>, usize)> {
    let may_start =
        |c: char| c.is_ascii_alphanumeric() || "$€£¥一二两三四五六七八九十百半每周星礼双月季早上下晚".contains(c);
    if !text.starts_with(may_start) {
        return None;
    }
    ALL_PATTERNS.matches(text).into_iter().find_map(|form| {
        let (_, read) = FORMS[form];
        let found = PATTERNS[form].captures(text)?;
        Some((read(&found)?, found.name("end").or(found.get(0))?.end()))
    })
}

fn number(text: &str) -> Option<f64> {
    let in_digits = text.starts_with(|c: char| c.is_ascii_digit());
    match text {
        "百" => Some(100.0),
        _ if in_digits => text.replace(',', "").parse().ok(),
        _ => number_in(text).map(|number| number as f64),
    }
}

fn place_in(names: &str, name: &str) -> Option<f64> {
    let is_named = |own: &str| own == name || (name.len() == 3 && own.starts_with(name));
    names.split(' ').position(is_named).map(|place| place as f64)
}

fn factor(table: &[(&str, f64)], unit: &str) -> Option<f64> {
    let is_named = |name: &str| name == unit || Some(name) == unit.strip_suffix('s');
    table.iter().find(|(names, _)| names.split('|').any(is_named)).map(|(_, factor)| *factor)
}

/// The match's number, times its scale and `factor`.
fn one(found: &Captures<'_>, measure: Measure, factor: f64) -> Option<Vec<Value>> {
    let scale = match found.name("scale").map(|scale| scale.as_str()) {
        None => 1.0,
        Some("k" | "thousand") => 1e3,
        Some("万") => 1e4,
        Some("亿") => 1e8,
        Some(_) => 1e6,
    };
    Some(vec![(measure, number(&found["n"])? * scale * factor)])
}

fn timed(found: &Captures<'_>, measure: Measure) -> Option<Vec<Value>> {
    // 二季度 is the second quarter, and 两个季度 is two of them.
    if measure == Measure::Duration && &found["unit"] == "季度" && !found[0].contains('个') {
        return None;
    }
    let whole = if found.name("half").is_some() { 0.5 } else { 1.0 };
    let count = found.name("n").map_or(Some(whole), |count| number(count.as_str()))?;
    Some(vec![(measure, count * factor(DURATIONS, &found["unit"])?)])
}

/// Minutes on a clock of twelve hours, since people often leave out which half of the day they mean.
fn clock(found: &Captures<'_>) -> Option<Vec<Value>> {
    let half = if found.name("half").is_some() { 30.0 } else { 0.0 };
    let minutes = found.name("minutes").map_or(Some(half), |minutes| number(minutes.as_str()))?;
    let hour = number(&found["n"])?;
    let is_late = found[0].ends_with("pm") || hour > 12.0;
    let half_of_day = (is_late || found[0].ends_with("am")).then_some((Measure::HalfOfDay, f64::from(is_late)));
    Some([(Measure::Clock, hour % 12.0 * 60.0 + minutes)].into_iter().chain(half_of_day).collect())
}

fn day_and_month(found: &Captures<'_>) -> Option<Vec<Value>> {
    Some(vec![(Measure::Month, place_in(MONTHS, &found["month"])? + 1.0), (Measure::DayOfMonth, number(&found["n"])?)])
}
