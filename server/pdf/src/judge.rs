//! Decides whether a page's text is what a person sees on it.

use encoding_rs::{BIG5, EUC_JP, GBK};
use hayro::hayro_syntax::object::ObjectIdentifier;
use rustc_hash::FxHashSet;

use crate::drawing::Drawing;
use crate::glyph_text::is_private;

/// A page that is mostly picture and has fewer characters than this in its body has only a stamp or a caption.
const STAMP_CHARS: usize = 40;
/// Likewise if its text covers less than this share of it. That is about 200 characters of 10 points.
const STAMP_AREA: f32 = 0.02;
/// The share of the page's height at its top and at its bottom where headers and footers are.
const MARGIN: f32 = 0.08;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Readable,
    /// `picture` is set if the page has some text of its own, and so may be a slide on a background.
    Scan {
        picture: Option<ObjectIdentifier>,
    },
    Garbled,
}

pub fn judge(drawing: &Drawing) -> Verdict {
    let page = &drawing.page;
    let page_area = page.width * page.height;
    let body = page.height * MARGIN..page.height * (1.0 - MARGIN);
    let glyphs = page.glyphs.iter().filter(|glyph| body.contains(&glyph.y) && !glyph.stands_apart());
    let mut chars = 0;
    let mut text_area = 0.0;
    for glyph in glyphs {
        chars += page.text[glyph.text.clone()].trim().chars().count();
        text_area += glyph.width * glyph.size;
    }
    let pictures = drawing.picture_area as f32 / page_area;
    let is_sparse = chars < STAMP_CHARS || (pictures > 0.8 && text_area < page_area * STAMP_AREA);
    if is_garbled(&page.text) {
        Verdict::Garbled
    } else if chars > 0 && drawing.has_invisible_text {
        Verdict::Readable
    } else if (chars == 0 && pictures > 0.05) || (is_sparse && drawing.outlined_letters > 50 + chars * 4) {
        Verdict::Scan { picture: None }
    } else if is_sparse && pictures > 0.5 {
        Verdict::Scan { picture: drawing.largest_picture.map(|(_, id)| id) }
    } else {
        Verdict::Readable
    }
}

/// A font without a true table of its characters gives unknown ones, or a jumble of signs and rare characters.
fn is_garbled(text: &str) -> bool {
    /// Enough to judge by, since looking characters up is slow.
    const SAMPLE_CHARS: usize = 1500;
    let text = &text[..ymem_text::byte_of_char(text, SAMPLE_CHARS)];
    let is_unknown = |c: char| c == char::REPLACEMENT_CHARACTER || c.is_control() || is_private(c);
    let is_sign = |c: char| "!\"#$%&'*+;<=>?@[\\]^`{|}~".contains(c) || ('\u{a1}'..='\u{bf}').contains(&c);
    let (mut total, mut unknown, mut han, mut signs) = (0, 0, 0, 0);
    let mut distinct_signs = FxHashSet::default();
    for c in text.chars().filter(|c| !" \u{3000}.…·_-".contains(*c)) {
        total += 1;
        if c.is_ascii_alphanumeric() {
            continue;
        }
        let is_han = ('\u{3400}'..='\u{9fff}').contains(&c);
        if is_unknown(c) || (is_han && !is_in_use(c)) {
            unknown += 1;
        } else if is_han {
            han += 1;
        } else if is_sign(c) {
            signs += 1;
            distinct_signs.insert(c);
        }
    }
    let is_word = |word: &&str| word.len() >= 4 && word.contains(['a', 'e', 'i', 'o', 'u']);
    let in_words: usize = text.split(|c: char| !c.is_ascii_lowercase()).filter(is_word).map(str::len).sum();
    let is_jumble = (unknown + signs) * 5 > total && distinct_signs.len() >= 12 && (in_words + han) * 5 < total;
    total >= 8 && (unknown * 3 > total || is_jumble)
}

/// Whether a Han character is among those in daily use on the mainland, in Taiwan or in Japan.
fn is_in_use(c: char) -> bool {
    let mut buffer = [0; 4];
    let text = &*c.encode_utf8(&mut buffer);
    // Most text is decided by the first table, which is the quickest to search.
    matches!(*GBK.encode(text).0, [0xb0..=0xf7, 0xa1..=0xfe])
        || matches!(*BIG5.encode(text).0, [0xa4..=0xc6, _])
        || matches!(*EUC_JP.encode(text).0, [0xb0..=0xcf, _])
}
