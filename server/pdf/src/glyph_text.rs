//! Turns the characters that a font names for its glyphs into those that people type.

use unicode_normalization::UnicodeNormalization;

/// Pushes the plain form of `c`. Ligatures, the shaped forms of Arabic, and radicals that stand in for Han characters
/// look the same, and would never match a search.
pub fn push_plain(text: &mut String, c: char) {
    match c {
        '\u{2f00}'..='\u{2fdf}' | '\u{f900}'..='\u{fdff}' | '\u{fe10}'..='\u{fe19}' | '\u{fe70}'..='\u{fefc}' => {
            text.extend(c.nfkc())
        }
        '\t' | '\n' | '\r' | '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' => text.push(' '),
        _ => text.push(c),
    }
}

/// The combining form of an accent that is drawn as a glyph of its own, as TeX does.
pub fn combining_accent(text: &str) -> Option<char> {
    let accents = ["`", "´", "ˆ", "˜", "¯", "˘", "˙", "¨", "˚", "˝", "ˇ", "¸"];
    let combining = "\u{300}\u{301}\u{302}\u{303}\u{304}\u{306}\u{307}\u{308}\u{30a}\u{30b}\u{30c}\u{327}";
    combining.chars().nth(accents.iter().position(|accent| *accent == text)?)
}

pub fn with_accent(letter: &str, accent: char) -> String {
    letter.replace('ı', "i").chars().chain([accent]).nfc().collect()
}

pub fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}') && !c.is_numeric()
}

pub fn is_private(c: char) -> bool {
    matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{f0000}'..)
}
