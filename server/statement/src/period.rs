//! Days that a question names relative to today, such as "yesterday", "last week" and "上个月".

use std::ops::Range;
use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::Date;
use regex::{Captures, Regex};
use ymem_text::{fold, number_in};

const COUNT: &str =
    "[0-9]{1,4}|an?|one|two|three|four|five|six|seven|eight|nine|ten|few|[一二两三四五六七八九十]{1,3}|几";
const UNIT: &str = "day|week|month|quarter|year|天|日|周|星期|礼拜|月|季度|年";
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const WEEKDAY_NUMERALS: &str = "一二三四五六日天";
/// How many units "a few" and "几" are taken for, and how many days "recently".
const FEW: i64 = 5;
const RECENT_DAYS: i64 = 14;

type Read = fn(&Captures<'_>, Date) -> Option<Range<Date>>;

/// Each form has a pattern for folded text, and a function that reads a match. The first that matches counts.
const FORMS: &[(&str, Read)] = &[
    (r"大前天", |_, today| Unit::Day.back(today, 3)),
    (r"\b(?:the )?day before yesterday\b|(?:^|[^目之以提当从])(?<words>前天)", |_, today| {
        Unit::Day.back(today, 2)
    }),
    (r"\b(?:yesterday|last night)\b|昨[天日晚]", |_, today| Unit::Day.back(today, 1)),
    (r"\b(?:today|tonight|this (?:morning|afternoon|evening))\b|今[天日早晚]", |_, today| {
        Unit::Day.back(today, 0)
    }),
    (r"\b(?<count>COUNT) (?<unit>UNIT)s? ago\b", ago),
    (r"(?<count>COUNT) ?个?(?<unit>UNIT)[之以]?前", ago),
    (r"\b(?:in |over |during )?(?:the )?(?:last|past) (?<count>COUNT) (?<unit>UNIT)s?\b", up_to_today),
    (r"\b(?:(?:in|over|during) the last|(?:(?:in|over|during) )?(?:the |this )?past) (?<unit>UNIT)\b", up_to_today),
    (r"(?:最近|过去|这|近|前)的? ?(?<count>COUNT) ?个?(?<unit>UNIT)", up_to_today),
    (r"\blast (?<day>WEEKDAY)\b", latest_weekday),
    (r"(?<back>上上|上|本|这)个?(?:周|星期|礼拜)(?<day>[一二三四五六日天])(?:$|[^共起直些次下个])", weekday_of_week),
    (r"\b(?<back>last|previous|this) (?<unit>week|month|quarter|year)\b", whole_unit),
    (r"(?<back>上上|上|本|这)一?个?(?<unit>周|星期|礼拜|月|季度)", whole_unit),
    (r"(?<back>去|今)(?<unit>年)", whole_unit),
    (r"\b(?:recently|lately)\b|最近|近期", |_, today| {
        Some(Unit::Day.back(today, RECENT_DAYS)?.start..today.tomorrow().ok()?)
    }),
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |(pattern, _): &(&str, _)| {
        let pattern = pattern.replace("COUNT", COUNT).replace("UNIT", UNIT).replace("WEEKDAY", &WEEKDAYS.join("|"));
        crate::pattern::compile(&pattern)
    };
    FORMS.iter().map(compile).collect()
});

#[derive(PartialEq, Debug)]
pub struct Period {
    pub days: Range<Date>,
    /// The words that name it, folded.
    pub words: String,
    /// The rest of the text, folded.
    pub rest: String,
}

impl Period {
    /// The period that `text` names. A week starts on Monday, and "since" extends a period to today.
    pub fn find(text: &str, today: Date) -> Option<Self> {
        let text = fold(text);
        let read = |((_, read), pattern): (&(_, Read), &Regex)| {
            let found = pattern.captures(&text)?;
            let whole = found.get(0)?;
            // A pattern may look at one more character on either side.
            let start = found.name("words").unwrap_or(whole).start();
            Some((read(&found, today)?, start..found.name("day").unwrap_or(whole).end()))
        };
        let (mut days, span) = FORMS.iter().zip(PATTERNS.iter()).find_map(read)?;
        let before = &text[..span.start];
        let after = text[span.end..].trim_start_matches("'s");
        // What came before a period is not of it.
        if before.ends_with("before ") || after.starts_with("之前") || after.starts_with("以前") {
            return None;
        }
        let since = before.strip_suffix("since ").zip(Some(after)).or(Some(before).zip(after.strip_prefix("以来")));
        if since.is_some() {
            days.end = today.tomorrow().ok()?;
        }
        let (before, after) = since.unwrap_or((before, after));
        Some(Self { days, rest: format!("{before} {after}").trim().to_owned(), words: text[span].to_owned() })
    }
}

#[derive(Clone, Copy)]
enum Unit {
    Day,
    Week,
    Months(i64),
}

impl Unit {
    fn of(found: &Captures<'_>) -> Self {
        match &found["unit"] {
            "day" | "天" | "日" => Self::Day,
            "week" | "周" | "星期" | "礼拜" => Self::Week,
            "month" | "月" => Self::Months(1),
            "quarter" | "季度" => Self::Months(3),
            _ => Self::Months(12),
        }
    }

    fn times(self, count: i64) -> jiff::Span {
        match self {
            Self::Day => count.days(),
            Self::Week => count.weeks(),
            Self::Months(months) => (count * months).months(),
        }
    }

    /// The calendar's day, week, month, quarter or year that is `count` before today's.
    fn back(self, today: Date, count: i64) -> Option<Range<Date>> {
        let present = match self {
            Self::Day => today,
            Self::Week => today.checked_sub(i64::from(today.weekday().to_monday_zero_offset()).days()).ok()?,
            Self::Months(months) => {
                today.first_of_month().checked_sub((i64::from(today.month() - 1) % months).months()).ok()?
            }
        };
        let start = present.checked_sub(self.times(count)).ok()?;
        Some(start..start.checked_add(self.times(1)).ok()?)
    }
}

/// `None` for "a few".
fn count_in(found: &Captures<'_>) -> Option<i64> {
    match found.name("count").map_or("a", |count| count.as_str()) {
        "a" | "an" => Some(1),
        count => number_in(count).and_then(|number| number.try_into().ok()),
    }
}

fn ago(found: &Captures<'_>, today: Date) -> Option<Range<Date>> {
    let unit = Unit::of(found);
    // 3月前, 15日前 and 2026年前 name a deadline.
    let is_deadline = matches!(&found["unit"], "月" | "日") && !found[0].contains('个');
    match count_in(found) {
        Some(count) => unit.back(today, count).filter(|_| !is_deadline && count < 1000),
        None => Some(unit.back(today, FEW)?.start..unit.back(today, 1)?.end),
    }
}

fn up_to_today(found: &Captures<'_>, today: Date) -> Option<Range<Date>> {
    let start = today.checked_sub(Unit::of(found).times(count_in(found).unwrap_or(FEW))).ok()?;
    Some(start..today.tomorrow().ok()?)
}

fn units_back(found: &Captures<'_>) -> i64 {
    match &found["back"] {
        "上上" => 2,
        "this" | "本" | "这" | "今" => 0,
        _ => 1,
    }
}

fn whole_unit(found: &Captures<'_>, today: Date) -> Option<Range<Date>> {
    Unit::of(found).back(today, units_back(found))
}

fn latest_weekday(found: &Captures<'_>, today: Date) -> Option<Range<Date>> {
    let wanted = WEEKDAYS.iter().position(|name| *name == &found["day"])? as i64;
    let days_back = (i64::from(today.weekday().to_monday_zero_offset()) - wanted - 1).rem_euclid(7) + 1;
    Unit::Day.back(today, days_back)
}

fn weekday_of_week(found: &Captures<'_>, today: Date) -> Option<Range<Date>> {
    let offset = WEEKDAY_NUMERALS.chars().position(|numeral| found["day"].starts_with(numeral))?.min(6) as i64;
    let monday = Unit::Week.back(today, units_back(found))?.start;
    Unit::Day.back(monday, -offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_counted_from_today() {
        // A Wednesday.
        let today = jiff::civil::date(2026, 8, 12);
        let read = |text| {
            let Period { days, rest, .. } = Period::find(text, today)?;
            Some(format!("{} {} {rest}", days.start, days.end.yesterday().unwrap()))
        };
        for (text, wanted) in [
            ("What did we decide Yesterday?", "2026-08-11 2026-08-11 what did we decide  ?"),
            ("yesterday's outage", "2026-08-11 2026-08-11 outage"),
            ("我们前天定的", "2026-08-10 2026-08-10 我们 定的"),
            ("three days ago", "2026-08-09 2026-08-09 "),
            ("两个月前", "2026-06-01 2026-06-30 "),
            ("last week", "2026-08-03 2026-08-09 "),
            ("上週", "2026-08-03 2026-08-09 "),
            ("上周五的会", "2026-08-07 2026-08-07 的会"),
            ("上周一共", "2026-08-03 2026-08-09 一共"),
            ("last Wednesday", "2026-08-05 2026-08-05 "),
            ("in the last week", "2026-08-05 2026-08-12 "),
            ("最近3天", "2026-08-09 2026-08-12 "),
            ("since last month", "2026-07-01 2026-08-12 "),
            ("last quarter", "2026-04-01 2026-06-30 "),
            ("去年", "2025-01-01 2025-12-31 "),
        ] {
            assert_eq!(read(text).as_deref(), Some(wanted), "{text}");
        }
        for text in ["the last weekly report", "目前天气", "15日前付款", "2026年前完成", "todays", "before last week"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
