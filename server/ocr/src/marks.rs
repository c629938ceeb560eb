//! Marks words on the picture of a page, as a highlighter pen would.

use image::RgbImage;
use ymem_pdf::layout::{Glyph, Page};
use ymem_text::squash;

/// Each colour of a marked pixel is multiplied by this, so that the ink stays dark.
const PEN: [u16; 3] = [255, 225, 90];
/// A gap of this share of the text's size ends a word.
const SPACE: f32 = 0.2;
/// How far a mark reaches above and below the baseline, in shares of the text's size.
const ASCENT: f32 = 0.9;
const DESCENT: f32 = 0.25;

/// A folded letter or digit, and the part of its glyph that it takes.
struct Letter<'a> {
    folded: char,
    glyph: &'a Glyph,
    /// Along the baseline, from the glyph's start.
    from: f32,
    to: f32,
    starts_word: bool,
}

/// `page` has the text that `picture` shows.
pub fn mark(picture: &mut RgbImage, page: &Page, words: &[String]) {
    let letters = letters(page);
    let mut is_marked = vec![false; letters.len()];
    for word in words {
        let wanted: Vec<char> = squash(word).chars().collect();
        for (start, run) in letters.windows(wanted.len().max(1)).enumerate() {
            let end = start + wanted.len();
            let is_whole = run[0].starts_word && letters.get(end).is_none_or(|next| next.starts_word);
            if is_whole && run.iter().map(|letter| letter.folded).eq(wanted.iter().copied()) {
                is_marked[start..end].fill(true);
            }
        }
    }
    let scale = picture.width() as f32 / page.width;
    let width = picture.width() as usize;
    // Letters may overlap, and no pixel must be darkened twice.
    let mut is_covered = vec![false; picture.len() / PEN.len()];
    for (letter, _) in letters.iter().zip(is_marked).filter(|(_, is_marked)| *is_marked) {
        let [left, top, right, bottom] = letter.bounds().map(|edge| (edge * scale).round() as usize);
        for row in is_covered.chunks_mut(width).take(bottom).skip(top) {
            row[left.min(width)..right.min(width)].fill(true);
        }
    }
    for (pixel, _) in picture.pixels_mut().zip(is_covered).filter(|(_, is_covered)| *is_covered) {
        pixel.0.iter_mut().zip(PEN).for_each(|(colour, pen)| *colour = (u16::from(*colour) * pen / 255) as u8);
    }
}

fn letters(page: &Page) -> Vec<Letter<'_>> {
    let mut letters = Vec::new();
    let mut previous = ' ';
    let mut last_end = (0.0, 0.0);
    for glyph in &page.glyphs {
        if (glyph.x - last_end.0).hypot(glyph.y - last_end.1) > glyph.size * SPACE {
            previous = ' ';
        }
        last_end = point(glyph, glyph.width, 0.0);
        // What OCR has read is a whole word or line, in which a Chinese character is twice as wide as a letter.
        let text = &page.text[glyph.text.clone()];
        let breadth = |c: char| if c.is_ascii() { 1.0 } else { 2.0 };
        let unit = glyph.width / text.chars().map(breadth).sum::<f32>();
        let mut from = 0.0;
        for c in text.chars() {
            let to = from + unit * breadth(c);
            let starts_word = is_boundary(previous, c);
            let folded = squash(c.encode_utf8(&mut [0; 4]));
            letters.extend(folded.chars().map(|folded| Letter { folded, glyph, from, to, starts_word }));
            previous = c;
            from = to;
        }
    }
    letters
}

/// The parts of an identifier count as words. So does each character of a script without spaces.
fn is_boundary(before: char, after: char) -> bool {
    let are_letters = before.is_ascii_alphabetic() && after.is_ascii_alphabetic();
    let is_hump = before.is_ascii_lowercase() && after.is_ascii_uppercase();
    let are_digits = before.is_ascii_digit() && after.is_ascii_digit();
    is_hump || !(are_letters || are_digits)
}

/// The point that is so far `along` the glyph's baseline, and so far `above` it.
fn point(glyph: &Glyph, along: f32, above: f32) -> (f32, f32) {
    let (sin, cos) = glyph.angle.sin_cos();
    (glyph.x + along * cos + above * sin, glyph.y + along * sin - above * cos)
}

impl Letter<'_> {
    /// Left, top, right and bottom.
    fn bounds(&self) -> [f32; 4] {
        let (x, y) = point(self.glyph, self.from, self.glyph.size * ASCENT);
        let (other_x, other_y) = point(self.glyph, self.to, -self.glyph.size * DESCENT);
        [x.min(other_x), y.min(other_y), x.max(other_x), y.max(other_y)]
    }
}
