//! Numbers, however they are grouped or spelt. Each function reads the start of a folded text, and gives a term that is
//! the same for all ways to write it, and how many bytes it stands for.

use crate::amount::are_thousands;
use crate::language::is_stop_word;
use crate::numerals;

/// A phone, account or card number has this many digits.
const GROUPED_DIGITS: std::ops::RangeInclusive<usize> = 7..=19;
const MAX_ACRONYM_LETTERS: usize = 5;
const MIN_STANDARD_DIGITS: usize = 3;

fn digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

/// The runs of digits at the start of `text` that one of the `separators` joins, and their length.
fn groups<'a>(text: &'a str, separators: &[&str]) -> (Vec<&'a str>, usize) {
    let mut groups = vec![digits(text)];
    let mut length = groups[0].len();
    while let Some(separator) = separators.iter().find(|separator| text[length..].starts_with(**separator)) {
        let next = digits(&text[length + separator.len()..]);
        if next.is_empty() || groups.len() > *GROUPED_DIGITS.end() {
            break;
        }
        groups.push(next);
        length += separator.len() + next.len();
    }
    (groups, length)
}

/// A number with separators or with zeros after its point, and one that is followed by 万 or 亿.
pub(super) fn plain_number(text: &str) -> Option<(String, usize)> {
    let first = digits(text);
    // Most numbers stand alone, and this is the cheapest test for that.
    let mut after = text[first.len()..].chars();
    match (after.next()?, after.next()) {
        (',' | '.' | '\'' | ' ' | '-', Some('0'..='9')) | (')', Some(' ' | '0'..='9')) | ('万' | '亿', _) => {}
        _ => return None,
    }
    let amount = amount(text, &[",", "'"], '.').or_else(|| amount(text, &["."], ','));
    amount.or_else(|| phone_number(text))
}

/// `1,286,400.00` gives `1286400`, and `3.5万` gives `35000`.
fn amount(text: &str, separators: &[&str], point: char) -> Option<(String, usize)> {
    let (groups, whole_length) = groups(text, separators);
    let fraction = text[whole_length..].strip_prefix(point).map_or("", digits);
    let length = whole_length + if fraction.is_empty() { 0 } else { 1 + fraction.len() };
    let is_grouped = are_thousands(&groups);
    let is_part_of_more = text[length..].strip_prefix(point).is_some_and(|rest| !digits(rest).is_empty());
    let may_be_decimal = point == ',' && groups.len() <= 2 && (fraction.is_empty() || !is_grouped);
    if (groups.len() > 1 && !is_grouped) || is_part_of_more || may_be_decimal {
        return None;
    }
    let number = [&groups.concat(), ".", fraction.trim_end_matches('0')].concat();
    let number = number.trim_end_matches('.');
    if let Some(unit) = text[length..].chars().next().filter(|c| matches!(c, '万' | '亿')) {
        let value = number.parse::<f64>().ok()? * numerals::unit(unit)? as f64;
        return Some((format!("{value:.0}"), length + unit.len_utf8()));
    }
    // The digits before the point are a word already, and a short number that ends in 0 may be a version, as 1.20 is.
    let has_padding = fraction.ends_with('0') && number.contains('.') && groups[0].len() > 2;
    (is_grouped || has_padding).then(|| (number.to_owned(), length))
}

/// `400-555-0172` and `(400) 555 0172` give `4005550172`.
fn phone_number(text: &str) -> Option<(String, usize)> {
    let (groups, length) = groups(text, &[") ", ")", "-", " ", "."]);
    let shortest = groups[1..].iter().map(|group| group.len()).min()?;
    let is_decimal = groups.len() == 2 && text[groups[0].len()..].starts_with('.');
    // France writes pairs. Three groups with a pair among them are a date.
    let is_phone = (shortest >= 3 || (shortest == 2 && groups.len() >= 4)) && !is_decimal;
    Some((groups.concat(), length)).filter(|(number, _)| is_phone && GROUPED_DIGITS.contains(&number.len()))
}

/// The name of a standard or a model, as one word: `rfc 9110` gives `rfc9110`, and `gb/t 19001` gives `gbt19001`.
pub(super) fn joined_code(word: &str, after: &str) -> Option<(String, usize)> {
    if word.len() > MAX_ACRONYM_LETTERS {
        return None;
    }
    let (class, rest) = match after.as_bytes() {
        [b'/', b'a'..=b'z', ..] => (&after[1..2], &after[2..]),
        [b' ', b'0'..=b'9', ..] => ("", after),
        _ => return None,
    };
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    let number = digits(rest);
    let is_code = number.len() >= MIN_STANDARD_DIGITS
        && word.bytes().all(|byte| byte.is_ascii_lowercase())
        && !is_stop_word(word);
    is_code.then(|| ([word, class, number].concat(), word.len() + after.len() - rest.len() + number.len()))
}

/// `第十二条` and `第 12 条` give `第12条`. `text` starts with 第.
pub(super) fn ordinal(text: &str) -> Option<(String, usize)> {
    let rest = text.strip_prefix('第')?.trim_start_matches(' ');
    let (number, length) = numerals::read_any(rest)?;
    let rest = rest[length..].trim_start_matches(' ');
    let counted = rest.chars().next().filter(|c| c.is_alphabetic() && !c.is_ascii())?;
    Some((format!("第{number}{counted}"), text.len() - rest.len() + counted.len_utf8()))
}

/// The year and number of an official document, in any brackets: `2026〕17` and `2026] 第17` give `2026]17`.
pub(super) fn document_number(text: &str) -> Option<(String, usize)> {
    let year = Some(digits(text)).filter(|year| year.len() == 4)?;
    let rest = text[year.len()..].strip_prefix([']', ')', '】', '〕', '〗', '〉', '》', '>'])?;
    let rest = rest.trim_start_matches([' ', '第']);
    let (number, length) = numerals::read_any(rest)?;
    Some((format!("{year}]{number}"), text.len() - rest.len() + length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_group_a_number_gives_its_digits() {
        let term = |text| plain_number(text).map(|(term, _)| term);
        for text in ["1,286,400.00 元", "1.286.400,00", "1'286'400", "1 286 400", "12,86,400", "128.64万"] {
            assert_eq!(term(text).as_deref(), Some("1286400"), "{text}");
        }
        for text in ["400-555-0172", "400) 555-0172", "400.555.0172"] {
            assert_eq!(term(text).as_deref(), Some("4005550172"), "{text}");
        }
        assert_eq!([term("91,540.50"), term("91540.50")], [Some("91540.5".to_owned()), Some("91540.5".to_owned())]);
        for text in ["1,2,3", "1.20", "4.12.7", "1.234", "2026-08-04", "1234.5678", "12"] {
            assert_eq!(term(text), None, "{text}");
        }
    }
}
