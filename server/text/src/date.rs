//! Dates as people write them, in English and Chinese.
//!
//! Forms that need a locale to read, such as `01/02/2026`, are left as numbers.

use std::ops::Range;

use jiff::civil::Date;

use crate::fold::fold;
use crate::numerals;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// A day or a month named in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub year: Option<i16>,
    pub month: i8,
    pub day: Option<i8>,
    /// The mention's byte range in the folded text.
    pub span: Range<usize>,
}

impl Mention {
    pub fn date(&self) -> Option<Date> {
        Date::new(self.year?, self.month, self.day?).ok()
    }
}

/// The first date in `text` that has a year, a month and a day.
pub fn first_date(text: &str) -> Option<Date> {
    dated_mentions(&fold(text)).find_map(|mention| mention.date())
}

/// The date that `text` starts with, and what follows it, folded. Eight digits in a row are taken for a number.
pub fn split_date(text: &str) -> Option<(Date, String)> {
    let text = fold(text.trim());
    let mention = dated_mentions(&text).next().filter(|mention| mention.span.start == 0)?;
    let is_number = text[mention.span.clone()].bytes().all(|byte| byte.is_ascii_digit());
    Some((mention.date().filter(|_| !is_number)?, text[mention.span.end..].to_owned()))
}

/// Every day and month that a short text names, with or without a year.
pub fn mentions(text: &str) -> Vec<Mention> {
    let text = fold(text);
    let mut found: Vec<Mention> = dated_mentions(&text).collect();
    for (at, _) in text.char_indices() {
        let starts_word = !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
        if starts_word && !found.iter().any(|mention| mention.span.contains(&at)) {
            found.extend(yearless(&text, at));
        }
    }
    found
}

/// The mentions that have a year, in folded text.
pub(crate) fn dated_mentions(text: &str) -> impl Iterator<Item = Mention> {
    let in_numerals = memchr::memmem::find_iter(text.as_bytes(), "年").filter_map(|at| in_numerals(text, at));
    in_digits(text).chain(in_numerals)
}

/// `二〇二五年十一月十八日`, whose 年 is at byte `at`. People type its zero as a circle or a letter too.
fn in_numerals(text: &str, at: usize) -> Option<Mention> {
    let mut before = text[..at].char_indices().rev();
    let mut year = 0;
    let mut start = at;
    for place in [1, 10, 100, 1000] {
        let (index, c) = before.next()?;
        year += place * if matches!(c, '○' | 'o' | '0') { 0 } else { numerals::digit(c)? as i16 };
        start = index;
    }
    let (month, day, rest) = chinese_month_day(text[at..].strip_prefix('年')?)?;
    Date::new(year, month, day.unwrap_or(1)).ok().filter(|_| (1900..2100).contains(&year))?;
    Some(Mention { year: Some(year), month, day, span: start..text.len() - rest.len() })
}

fn in_digits(text: &str) -> impl Iterator<Item = Mention> {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'1', b'2', bytes).filter_map(move |at| {
        if !matches!(bytes.get(at..at + 2), Some(b"19" | b"20")) || (at > 0 && bytes[at - 1].is_ascii_digit()) {
            return None;
        }
        let number = |range: Range<usize>| text[at + range.start..at + range.end].parse::<i16>().ok();
        let mention = match bytes[at..].iter().take_while(|b| b.is_ascii_digit()).count() {
            4 => year_first(text, at, number(0..4)?).or_else(|| year_last(text, at, number(0..4)?))?,
            8 => Mention {
                year: number(0..4),
                month: number(4..6)? as i8,
                day: Some(number(6..8)? as i8),
                span: at..at + 8,
            },
            _ => return None,
        };
        Date::new(mention.year?, mention.month, mention.day.unwrap_or(1)).ok().map(|_| mention)
    })
}

/// `2026-08-04`, `2026/8/4`, `2026年8月4日`, `2026-08`.
fn year_first(text: &str, at: usize, year: i16) -> Option<Mention> {
    let rest = &text[at + 4..];
    let (month, day, rest) = if let Some(rest) = rest.trim_start_matches(' ').strip_prefix('年') {
        chinese_month_day(rest.trim_start_matches(' '))?
    } else {
        let separator = rest.chars().next().filter(|c| matches!(c, '-' | '/' | '.' | '_'))?;
        let (month, rest) = small_number(&rest[1..])?;
        match rest.strip_prefix(separator).and_then(small_number) {
            Some((day, rest)) => (month, Some(day), rest),
            None if separator == '-' => (month, None, rest),
            None => return None,
        }
    };
    Some(Mention { year: Some(year), month, day, span: at..text.len() - rest.len() })
}

/// `4 August 2026`, `Aug 4th, 2026`, `August 2026`.
fn year_last(text: &str, at: usize, year: i16) -> Option<Mention> {
    let before = |end: usize| {
        let head = text[..end].trim_end_matches([' ', ',', '.', '-']);
        let head = head.strip_suffix(" of").unwrap_or(head);
        let start = head.trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len();
        (start, &head[start..])
    };
    let (last_at, last) = before(at);
    let (first_at, first) = before(last_at);
    let (month, day, start) = match (month_named(last), ordinal(first)) {
        (Some(month), Some(day)) => (month, Some(day), first_at),
        (Some(month), None) => (month, None, last_at),
        (None, _) => (month_named(first)?, Some(ordinal(last)?), first_at),
    };
    Some(Mention { year: Some(year), month, day, span: start..at + 4 })
}

/// `8月4日`, `4 August`, `August 4`, `in August`.
fn yearless(text: &str, at: usize) -> Option<Mention> {
    let mention = |month, day, end| Some(Mention { year: None, month, day, span: at..end });
    if let Some((month, day, rest)) = chinese_month_day(&text[at..]) {
        return mention(month, day, text.len() - rest.len()).filter(|_| (1..=12).contains(&month));
    }
    let mut words = text[at..].split(|c: char| !c.is_ascii_alphanumeric());
    let first = words.next()?;
    let second = words.next().unwrap_or("");
    let end = at + first.len() + 1 + second.len();
    match (month_named(first), ordinal(second)) {
        (Some(month), Some(day)) => mention(month, Some(day), end),
        // A month with no day needs a preposition before it, since "may" and "march" alone are usually verbs.
        (Some(month), None) if ["in ", "of ", "during "].iter().any(|lead| text[..at].ends_with(lead)) => {
            mention(month, None, at + first.len())
        }
        _ => mention(month_named(second)?, Some(ordinal(first)?), end),
    }
}

fn chinese_month_day(text: &str) -> Option<(i8, Option<i8>, &str)> {
    let (month, rest) = small_numeral(text)?;
    let rest = rest.trim_start_matches(' ').strip_prefix('月')?;
    let day = small_numeral(rest.trim_start_matches(' '))
        .and_then(|(day, rest)| Some((day, rest.trim_start_matches(' ').strip_prefix(['日', '号'])?)));
    Some(day.map_or((month, None, rest), |(day, rest)| (month, Some(day), rest)))
}

fn small_number(text: &str) -> Option<(i8, &str)> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    (digits <= 2).then(|| Some((text[..digits].parse().ok()?, &text[digits..])))?
}

/// As `small_number`, in Chinese numerals too.
fn small_numeral(text: &str) -> Option<(i8, &str)> {
    small_number(text).or_else(|| {
        let (number, length) = numerals::read(text)?;
        Some((number.try_into().ok()?, &text[length..]))
    })
}

fn ordinal(word: &str) -> Option<i8> {
    small_number(word)
        .filter(|(day, rest)| (1..=31).contains(day) && ["", "st", "nd", "rd", "th"].contains(rest))
        .map(|(day, _)| day)
}

fn month_named(word: &str) -> Option<i8> {
    let names = |name: &&str| *name == word || ((word.len() == 3 || word == "sept") && name.starts_with(word));
    MONTHS.iter().position(names).map(|index| index as i8 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_day_in_many_forms() {
        for text in [
            "2026-08-04",
            "会议2026/8/4纪要",
            "２０２６年８月４日",
            "2026 年 8 月 4 号",
            "二○二六年八月四日",
            "IMG_20260804",
            "on 4 August, 2026",
            "Aug. 4th 2026",
            "the 4th of August 2026",
            "2026-08-04T10:00:00Z",
        ] {
            assert_eq!(first_date(text), Some(jiff::civil::date(2026, 8, 4)), "{text}");
        }
        for text in ["2026-13-04", "01/02/2026", "12026-08-04", "August 2026", "20261340"] {
            assert_eq!(first_date(text), None, "{text}");
        }
    }

    #[test]
    fn queries_may_leave_out_the_year_or_the_day() {
        let read = |text| mentions(text).iter().map(|m| (m.year, m.month, m.day)).collect::<Vec<_>>();
        assert_eq!(read("what may we do in June?"), [(None, 6, None)]);
        assert_eq!(read("8月4日的会"), [(None, 8, Some(4))]);
        assert_eq!(read("May 3 or July 2023"), [(Some(2023), 7, None), (None, 5, Some(3))]);
    }
}
