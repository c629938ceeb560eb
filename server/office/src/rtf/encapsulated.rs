//! HTML that Outlook has wrapped in RTF, as [MS-OXRTFEX] describes it.

use super::fonts::Fonts;
use super::tokens::{Token, tokens};

#[derive(Clone, Copy, Default)]
struct Group {
    is_skipped: bool,
    /// The text is only for readers of RTF.
    is_rtf_only: bool,
}

/// `None` if the RTF was not made from HTML.
pub fn html_in_rtf(rtf: &[u8]) -> Option<String> {
    tokens(rtf).take(20).find(|token| matches!(token, Token::Word { word: "fromhtml", .. }))?;
    let mut fonts = Fonts::default();
    let mut font = 0;
    let mut groups = Vec::new();
    let mut group = Group::default();
    let mut html = String::new();
    let mut bytes = Vec::new();
    // A rare character or an emoji is written as two UTF-16 units, of which this is the first.
    let mut first_unit = None;
    let mut fallback_length = 1;
    let mut to_skip = 0;
    for token in tokens(rtf) {
        let is_shown = !group.is_skipped && !group.is_rtf_only;
        if !matches!(token, Token::Byte(_)) {
            html.push_str(&fonts.decode(font, &std::mem::take(&mut bytes)));
            to_skip = 0;
        }
        match token {
            Token::Open => groups.push(group),
            Token::Close => group = groups.pop().unwrap_or_default(),
            Token::Byte(_) if to_skip > 0 => to_skip -= 1,
            Token::Byte(byte) => bytes.extend(is_shown.then_some(byte)),
            Token::Word { word, number, is_optional } => match (word, number.unwrap_or(1)) {
                ("htmltag", _) => group.is_rtf_only = false,
                ("fonttbl" | "colortbl", _) => group.is_skipped = true,
                _ if is_optional => group.is_skipped = true,
                ("htmlrtf", value) => group.is_rtf_only = value != 0,
                ("ansicpg", page) => fonts.default_page = codepage::to_encoding(page as u16)?,
                ("f", number) => font = number,
                ("fcharset", charset) => fonts.by_number.entry(font).or_default().charset = Some(charset),
                ("uc", length) => fallback_length = length,
                ("u", unit) if is_shown => {
                    let units = first_unit.take().into_iter().chain([unit as u16]);
                    for decoded in char::decode_utf16(units) {
                        match decoded {
                            Ok(c) => html.push(c),
                            Err(alone) => first_unit = Some(alone.unpaired_surrogate()),
                        }
                    }
                    to_skip = fallback_length;
                }
                (word, _) if is_shown => html.push_str(super::character(word).unwrap_or_default()),
                _ => {}
            },
        }
    }
    Some(html)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_character_of_two_units_is_kept() {
        let rtf = br"{\rtf1\fromhtml1 \u-10174?\u-8265?\u30000?}";
        assert_eq!(super::html_in_rtf(rtf).unwrap(), "𠮷田");
    }
}
