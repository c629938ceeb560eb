//! The fonts of an RTF file, which say how its bytes are decoded.

use std::collections::HashMap;

use encoding_rs::{Encoding, WINDOWS_1252};
use ymem_markdown::SymbolFont;

/// Windows' numbers of character sets, and their code pages.
const CODE_PAGES: &[(i32, u16)] = &[
    (77, 10_000),
    (128, 932),
    (129, 949),
    (134, 936),
    (136, 950),
    (161, 1253),
    (162, 1254),
    (163, 1258),
    (177, 1255),
    (178, 1256),
    (186, 1257),
    (204, 1251),
    (222, 874),
    (238, 1250),
];

#[derive(Default)]
pub struct Font {
    pub charset: Option<i32>,
    pub name: Vec<u8>,
}

pub struct Fonts {
    pub by_number: HashMap<i32, Font>,
    /// The document's own code page, for fonts that name none.
    pub default_page: &'static Encoding,
}

impl Default for Fonts {
    fn default() -> Self {
        Self { by_number: HashMap::new(), default_page: WINDOWS_1252 }
    }
}

impl Fonts {
    pub fn symbols(&self, font: i32) -> Option<SymbolFont> {
        SymbolFont::named(str::from_utf8(&self.by_number.get(&font)?.name).ok()?.split(';').next()?)
    }

    pub fn decode(&self, font: i32, bytes: &[u8]) -> String {
        if bytes.is_ascii() || self.symbols(font).is_some() {
            return bytes.iter().copied().map(char::from).collect();
        }
        let charset = self.by_number.get(&font).and_then(|font| font.charset);
        let own = CODE_PAGES.iter().find(|known| Some(known.0) == charset).and_then(|own| codepage::to_encoding(own.1));
        let page = own.unwrap_or(self.default_page);
        // In a Chinese or Japanese document, a Western font holds text of either kind.
        match page.decode_without_bom_handling_and_without_replacement(bytes) {
            Some(text) if charset != Some(0) || is_double_byte(&text, bytes) => text.into_owned(),
            _ if charset == Some(0) => self.western().decode_without_bom_handling(bytes).0.into_owned(),
            _ => page.decode_without_bom_handling(bytes).0.into_owned(),
        }
    }

    fn western(&self) -> &'static Encoding {
        if self.default_page.is_single_byte() { self.default_page } else { WINDOWS_1252 }
    }
}

/// Whether `bytes` are more likely the double-byte `text` than Western text. An accented letter stands alone among
/// plain ones, while most Chinese and Japanese characters have two high bytes.
fn is_double_byte(text: &str, bytes: &[u8]) -> bool {
    let has_pair = bytes.windows(2).any(|pair| !pair[0].is_ascii() && !pair[1].is_ascii());
    has_pair && text.contains(ymem_markdown::is_wide)
}
