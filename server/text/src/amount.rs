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
    let (sign, rest) = split_sign(folded.trim());
    let multiplied = MULTIPLIERS.iter().find_map(|(unit, power)| Some((rest.strip_suffix(unit)?.trim_end(), *power)));
    let (rest, power) = multiplied.unwrap_or((rest, 0));
    let (mantissa, exponent) = rest.split_once('e').unwrap_or((rest, "0"));
    let exponent: i16 = exponent.parse().ok()?;
    let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));
    let groups: Vec<&str> = whole.split([',', '.', '\'', ' ']).collect();
    if groups.len() > 1 && !are_thousands(&groups) {
        return None;
    }
    let digits = groups.concat();
    if !digits.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    // Parsing the power too gives the nearest number, where multiplying may not.
    let number: f64 = format!("{sign}{digits}.{fraction}e{}", power + i32::from(exponent)).parse().ok()?;
    number.is_finite().then_some(number)
}

/// Takes the signs, brackets and currencies off both ends, in any order. Gives `-` or nothing, and what is left.
fn split_sign(mut rest: &str) -> (&'static str, &str) {
    let mut sign = "";
    loop {
        let in_brackets = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let after_minus = in_brackets.or_else(|| rest.strip_prefix(['-', '–']).or(rest.strip_suffix('-')));
        if after_minus.is_some() {
            sign = "-";
        }
        let without_currency =
            || CURRENCIES.iter().find_map(|currency| rest.strip_prefix(currency).or(rest.strip_suffix(currency)));
        match after_minus.or_else(without_currency).or(rest.strip_prefix('+')) {
            Some(inner) => rest = inner.trim(),
            None => return (sign, rest),
        }
    }
}

/// Whether there are several groups of digits, as long as separators of thousands make them. India groups all but the
/// last three digits in pairs.
pub(crate) fn are_thousands(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else { return false };
    (1..=3).contains(&first.len()) && middle.iter().all(|group| matches!(group.len(), 2 | 3)) && last.len() == 3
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
