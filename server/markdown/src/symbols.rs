//! Fonts that draw another sign than a character's code stands for. In the Symbol font, "m" is drawn as "μ".

/// The signs of the Symbol font from code 0x20 to 0x7e, and from 0xa0 to 0xf6.
const SYMBOL_LOW: &str =
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼";
const SYMBOL_HIGH: &str = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ ⟩∫⌠⎮⌡⎞";

/// The signs that carry a meaning. The others are ornaments, and read as a bullet.
const WINGDINGS: &[(&[u8], char)] = &[
    (b"\x6f\x70\x71\x72\xa8", '☐'),
    (b"\xfe", '☑'),
    (b"\x78\xfd", '☒'),
    (b"\xfc", '✓'),
    (b"\xfb", '✗'),
    (b"\x6e", '■'),
    (b"\x6c", '●'),
    (b"\x6d\xa1", '○'),
    (b"\xa4\xa5", '◉'),
    (b"\xab", '★'),
    (b"\xdf\xe7\xef", '←'),
    (b"\xe0\xe8\xf0", '→'),
    (b"\xe1\xe9\xf1", '↑'),
    (b"\xe2\xea\xf2", '↓'),
    (b"\xf3", '↔'),
    (b"\x4a", '☺'),
    (b"\x4c", '☹'),
    (b"\x28", '☎'),
    (b"\x2a", '✉'),
];
const WINGDINGS_2: &[(&[u8], char)] =
    &[(b"\x2a\x30\xa3", '☐'), (b"\x52", '☑'), (b"\x51\x53\x54", '☒'), (b"\x50", '✓'), (b"\x4f", '✗'), (b"\xa2", '■')];
const WEBDINGS: &[(&[u8], char)] = &[(b"\x63", '☐'), (b"\x61", '✓'), (b"\x72", '✗'), (b"\x67", '■')];

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SymbolFont {
    Symbol,
    Wingdings,
    Wingdings2,
    Webdings,
}

impl SymbolFont {
    /// `None` for an ordinary font.
    pub fn named(name: &str) -> Option<Self> {
        let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        match letters.to_ascii_lowercase().trim_end_matches("regular") {
            "symbol" | "symbolmt" => Some(Self::Symbol),
            "wingdings" => Some(Self::Wingdings),
            "wingdings2" => Some(Self::Wingdings2),
            "webdings" => Some(Self::Webdings),
            _ => None,
        }
    }

    /// The sign that the font draws for `c`. Office stores a code either as it is, or added to 0xf000.
    pub fn sign(self, c: char) -> char {
        let code = match u32::from(c) {
            code @ (0x21..=0xff | 0xf020..=0xf0ff) => code as u8,
            _ => return c,
        };
        let look_up = |signs: &[(&[u8], char)]| signs.iter().find(|(codes, _)| codes.contains(&code)).map(|row| row.1);
        let circled = |first: u8| char::from_u32(u32::from('①') + u32::from(code - first));
        let sign = match (self, code) {
            (_, b' ') => Some(' '),
            (Self::Symbol, ..0xa0) => SYMBOL_LOW.chars().nth(usize::from(code - 0x20)),
            (Self::Symbol, _) => SYMBOL_HIGH.chars().nth(usize::from(code - 0xa0)),
            (Self::Wingdings, 0x81..=0x8a) => circled(0x81),
            (Self::Wingdings, 0x8c..=0x95) => circled(0x8c),
            (Self::Wingdings2, 0x6a..=0x73) => circled(0x6a),
            (Self::Wingdings, _) => look_up(WINGDINGS),
            (Self::Wingdings2, _) => look_up(WINGDINGS_2),
            (Self::Webdings, _) => look_up(WEBDINGS),
        };
        sign.unwrap_or('•')
    }

    /// The text that is drawn for `text` in `font`.
    pub fn apply(font: Option<Self>, text: &str) -> String {
        match font {
            Some(font) => text.chars().map(|c| font.sign(c)).collect(),
            None => text.to_owned(),
        }
    }
}

pub fn tick_box(is_ticked: bool) -> &'static str {
    if is_ticked { "☒" } else { "☐" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_give_the_signs_that_are_drawn() {
        let drawn = |font, text| SymbolFont::apply(SymbolFont::named(font), text);
        assert_eq!(drawn("Symbol", "50 m W\u{f0b1}\u{f0a3}\u{b4}\u{d6}\u{f0e5}\u{f0f2}~"), "50 μ Ω±≤×√∑∫∼");
        assert_eq!(drawn("Wingdings", "\u{f0fe}\u{f0a8}\u{f083}"), "☑☐③");
        assert_eq!(drawn("Wingdings 2", "R\u{a3}"), "☑☐");
        assert_eq!(drawn("Segoe UI Symbol", "mg"), "mg");
    }
}
