//! Number formats. ssfmt applies them, apart from the East Asian parts, which are filled in here.

use std::collections::HashMap;

use jiff::civil::{Date, date};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};
use ymem_markdown::NumberStyle;

/// Format ids below this are built into Excel, so a file need not define them.
const FIRST_CUSTOM_FORMAT: u32 = 164;
/// Japan's eras, latest first: the first day, the name and the initial.
const ERAS: [(Date, &str, &str); 5] = [
    (date(2019, 5, 1), "令和", "R"),
    (date(1989, 1, 8), "平成", "H"),
    (date(1926, 12, 25), "昭和", "S"),
    (date(1912, 7, 30), "大正", "T"),
    (date(1868, 1, 1), "明治", "M"),
];

#[derive(Default)]
pub struct Formatter {
    pub from_1904: bool,
    parsed: HashMap<String, Option<NumberFormat>>,
}

/// The low bits of the language id in a format's `[$-804]`.
#[derive(Clone, Copy, PartialEq)]
enum Language {
    Chinese,
    Taiwanese,
    Japanese,
    Other,
}

impl Formatter {
    /// Formats a number as the sheet shows it. `None` if its format is the general one, or is not understood.
    pub fn show(&mut self, number: f64, id: u32, code: Option<&str>) -> Option<String> {
        let code = code_of(id, code)?;
        if code.eq_ignore_ascii_case("general") {
            return None;
        }
        let is_plain = !code.contains(['[', 'a', 'g']);
        let text = if is_plain { self.apply(number, code)? } else { self.apply_east_asian(number, code)? };
        Some(text).filter(|text| !text.trim().is_empty())
    }

    /// The number that a cell holds, or the date that it stands for. `None` for a time of day or a length of time.
    pub fn value(&mut self, number: f64, id: u32, code: Option<&str>) -> Option<String> {
        let has = |letters: &str| {
            let is_part = |token: &str| {
                token.trim_start_matches('[').starts_with(|c: char| letters.contains(c.to_ascii_lowercase()))
            };
            let is_plain =
                |token: &&str| !token.starts_with('[') || token.trim_matches(['[', ']', 'h', 'm', 's']).is_empty();
            code_of(id, code).is_some_and(|code| tokens(code).filter(is_plain).any(is_part))
        };
        match (has("yd"), has("hs"), has("m")) {
            (false, false, false) => Some(number.to_string()),
            (false, true, _) => None,
            _ if number.fract() == 0.0 => self.apply(number, "yyyy-mm-dd"),
            _ => self.apply(number, "yyyy-mm-dd hh:mm:ss"),
        }
    }

    fn apply(&mut self, number: f64, code: &str) -> Option<String> {
        if !self.parsed.contains_key(code) {
            self.parsed.insert(code.to_owned(), NumberFormat::parse(code).ok());
        }
        let date_system = if self.from_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        self.parsed[code].as_ref()?.try_format(number, &FormatOptions { date_system, ..Default::default() }).ok()
    }

    fn apply_east_asian(&mut self, number: f64, code: &str) -> Option<String> {
        let upper = code.to_ascii_uppercase();
        let language_has = |ids: &[&str]| ids.iter().any(|id| upper.contains(id));
        let language = match () {
            () if language_has(&["804]", "[$-ZH-CN"]) => Language::Chinese,
            () if language_has(&["404]", "[$-ZH-TW"]) => Language::Taiwanese,
            () if language_has(&["411]", "[$-JA-JP"]) => Language::Japanese,
            () => Language::Other,
        };
        let day = self.apply(number, "yyyy-mm-dd").and_then(|day| day.parse::<Date>().ok());
        let mut plain = String::new();
        for token in tokens(code) {
            match day.and_then(|day| date_word(token, day, language)) {
                Some(word) => plain.extend(["\"", &word, "\""]),
                None if token.to_ascii_uppercase().starts_with("[DBNUM") || token.starts_with("[$-") => {}
                None => plain.push_str(token),
            }
        }
        let text = if plain.eq_ignore_ascii_case("general") { number.to_string() } else { self.apply(number, &plain)? };
        Some(match language {
            _ if upper.contains("[DBNUM1]") => in_chinese(&text, NumberStyle::Chinese),
            Language::Taiwanese if upper.contains("[DBNUM2]") => in_chinese(&text, NumberStyle::TraditionalFinancial),
            _ if upper.contains("[DBNUM2]") => in_chinese(&text, NumberStyle::Financial),
            _ => text,
        })
    }
}

/// The code of a cell's format, which the file gives or Excel has built in.
fn code_of(id: u32, code: Option<&str>) -> Option<&str> {
    // These built-in date and time formats depend on the PC's locale. Use ISO, which searches match best.
    code.or(match id {
        14 | 27..=31 | 34..=36 | 50..=54 | 57 | 58 => Some("yyyy-mm-dd"),
        22 => Some("yyyy-mm-dd hh:mm"),
        32 | 33 | 55 | 56 => Some("hh:mm:ss"),
        1..FIRST_CUSTOM_FORMAT => ssfmt::format_code_from_id(id),
        _ => None,
    })
}

/// Splits a format into quoted texts, brackets, escapes, the words that Excel knows, and runs of one character.
fn tokens(mut code: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = code.chars().next()?;
        let rest = &code[first.len_utf8()..];
        let starts_with = |word: &&str| code.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let length = match (first, ["general", "am/pm", "a/p", "e+", "e-0", "e-#"].into_iter().find(starts_with)) {
            (_, Some(word)) => word.len(),
            ('"', _) => rest.find('"').map_or(code.len(), |end| end + 2),
            ('[', _) => rest.find(']').map_or(code.len(), |end| end + 2),
            ('\\' | '_' | '*', _) => 1 + rest.chars().next().map_or(0, char::len_utf8),
            _ => code.len() - code.trim_start_matches(first).len(),
        };
        let token;
        (token, code) = code.split_at(length);
        Some(token)
    })
}

/// What a token for a weekday or an era shows. `None` for any other token.
fn date_word(token: &str, day: Date, language: Language) -> Option<String> {
    let weekday = |names: &str| names.chars().nth(day.weekday().to_sunday_zero_offset() as usize);
    let (start, era, initial) = ERAS.into_iter().find(|era| era.0 <= day)?;
    let is_chinese = matches!(language, Language::Chinese | Language::Taiwanese);
    Some(match (token, language) {
        ("aaaa" | "dddd", Language::Japanese) => format!("{}曜日", weekday("日月火水木金土")?),
        ("aaa" | "ddd", Language::Japanese) => weekday("日月火水木金土")?.into(),
        ("aaaa", _) => format!("星期{}", weekday("日一二三四五六")?),
        ("dddd", _) if is_chinese => format!("星期{}", weekday("日一二三四五六")?),
        ("aaa", _) => weekday("日一二三四五六")?.into(),
        ("ddd", _) if is_chinese => format!("周{}", weekday("日一二三四五六")?),
        ("g" | "gg" | "ggg", Language::Taiwanese) => "民國".to_owned(),
        ("e" | "ee", Language::Taiwanese) => (day.year() - 1911).to_string(),
        ("g", Language::Japanese) => initial.to_owned(),
        ("gg", Language::Japanese) => era.chars().take(1).collect(),
        ("ggg", Language::Japanese) => era.to_owned(),
        ("e" | "ee", Language::Japanese) => format!("{:01$}", day.year() - start.year() + 1, token.len()),
        ("g" | "gg" | "ggg", _) => String::new(),
        ("e" | "ee", _) => day.year().to_string(),
        _ => return None,
    })
}

/// Writes each number in `text` with Chinese numerals. A year and the places after a point go digit by digit.
fn in_chinese(text: &str, style: NumberStyle) -> String {
    let chars: Vec<char> = text.chars().filter(|c| *c != ',').collect();
    let pieces: Vec<&[char]> = chars.chunk_by(|one, next| one.is_ascii_digit() && next.is_ascii_digit()).collect();
    let mut written = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        let piece = String::from_iter(*piece);
        let is_year = pieces.get(index + 1) == Some(&&['年'][..]) && piece.len() == 4;
        let digit_style = if style == NumberStyle::Chinese { NumberStyle::ChineseDigits } else { style };
        match piece.parse::<u64>() {
            Ok(_) if is_year || written.ends_with('.') => {
                written.extend(piece.bytes().map(|digit| digit_style.show((digit - b'0').into())))
            }
            Ok(number) => written.push_str(&style.show(number)),
            Err(_) => written.push_str(&piece),
        }
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn east_asian_formats_read_as_excel_shows_them() {
        // The day 44386 is Friday, 9 July 2021.
        for (number, code, shown) in [
            (5200.0, "[DBNum2][$-804]General", "伍仟贰佰"),
            (12.05, "[DBNum2][$-804]0.00\"元\"", "壹拾贰.零伍元"),
            (44386.0, "[DBNum1][$-804]yyyy\"年\"m\"月\"d\"日\"", "二〇二一年七月九日"),
            (44386.0, "[$-804]aaaa;@", "星期五"),
            (44386.0, "[$-411]ggge\"年\"m\"月\"d\"日\"", "令和3年7月9日"),
            (44386.0, "[$-404]e/m/d", "110/7/9"),
            (44386.5, "[$-409]h:mm AM/PM", "12:00 PM"),
            (-3.0, "0.0\" kg\";[Red]-0.0\" kg\"", "-3.0 kg"),
        ] {
            assert_eq!(Formatter::default().show(number, 200, Some(code)).as_deref(), Some(shown), "{code}");
        }
    }
}
