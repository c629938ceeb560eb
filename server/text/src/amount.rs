//! The value of a cell that shows an amount.

use crate::fold::fold;

const CURRENCIES: &[&str] = &[
    "us$",
    "hk$",
    "nt$",
    "$",
    "¥",
    "€",
    "£",
    "₩",
    "₹",
    "rmb",
    "cny",
    "usd",
    "eur",
    "gbp",
    "jpy",
    "chf",
    "人民币",
    "元",
];
const MULTIPLIERS: &[(&str, i32)] = &[("%", -2), ("万", 4), ("亿", 8)];

/// The number that `text` shows, such as `¥1,286.40`, `(35)`, `12%` or `3.5万`. `point` is its decimal mark.
pub fn amount(text: &str, point: char) -> Option<f64> {
    // Most cells are words or plain numbers.
    if !text.contains(char::is_numeric) {
        return None;
    }
    let folded = fold(text);
    let mut rest = folded.trim();
    let mut is_negative = false;
    loop {
        let in_brackets = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let after_minus = in_brackets.or_else(|| rest.strip_prefix(['-', '–']).or(rest.strip_suffix('-')));
        let without_currency =
            || CURRENCIES.iter().find_map(|sign| rest.strip_prefix(sign).or(rest.strip_suffix(sign)));
        is_negative |= after_minus.is_some();
        match after_minus.or_else(without_currency).or(rest.strip_prefix('+')) {
            Some(inner) => rest = inner.trim(),
            None => break,
        }
    }
    let multiplied = MULTIPLIERS.iter().find_map(|(sign, power)| Some((rest.strip_suffix(sign)?.trim_end(), *power)));
    let (rest, power) = multiplied.unwrap_or((rest, 0));
    let (rest, exponent) =
        rest.split_once('e').map_or(Some((rest, 0)), |(rest, own)| Some((rest, own.parse::<i16>().ok()?)))?;
    let (whole, fraction) = rest.split_once(point).unwrap_or((rest, ""));
    let groups: Vec<&str> = whole.split([',', '.', '\'', ' ']).collect();
    let is_grouped = match &groups[..] {
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len()) && middle.iter().all(|own| matches!(own.len(), 2 | 3)) && last.len() == 3
        }
        _ => true,
    };
    let digits = groups.concat();
    let is_digits = digits.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let sign = if is_negative { "-" } else { "" };
    // Parsing the power too gives the nearest number, where multiplying may not.
    let number = format!("{sign}{digits}.{fraction}e{}", power + i32::from(exponent));
    number.parse().ok().filter(|number: &f64| is_grouped && is_digits && number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_give_their_values_and_other_cells_none() {
        for (text, value) in [
            ("¥1,286.40", 1286.4),
            ("$ (35)", -35.0),
            ("－１２％", -0.12),
            ("3.5万元", 35_000.0),
            ("1.2E+05", 120_000.0),
            (".5", 0.5),
        ] {
            assert_eq!(amount(text, '.'), Some(value), "{text}");
        }
        assert_eq!(amount("1.286,40 €", ','), Some(1286.4));
        for text in ["12,5", "2026-08-04", "A-17", "1.2.3", "12 kg", "-", "8:30", "1 2"] {
            assert_eq!(amount(text, '.'), None, "{text}");
        }
    }
}
