//! Joins glyphs into words, in the order in which they are drawn. Texts that overlap therefore stay apart.

use std::borrow::Cow;

use super::page::{Glyph, Page, Rule};
use crate::glyph_text::{combining_accent, is_private, is_right_to_left, with_accent};

/// A gap of this many ems between glyphs is a space.
pub const SPACE: f32 = 0.13;

#[derive(Clone, Default)]
pub struct Word {
    /// In the order in which it stands on the page, from left to right.
    pub text: String,
    pub left: f32,
    pub right: f32,
    pub y: f32,
    pub size: f32,
    /// Its place in the order of drawing.
    pub order: usize,
    /// A space was drawn after it.
    pub has_space_after: bool,
    pub is_struck: bool,
    /// The index of the ruled table that this stands in for.
    pub table: Option<usize>,
}

pub fn of(page: &Page) -> Vec<Word> {
    let struck = struck_glyphs(page);
    let text = |glyph: &Glyph| &page.text[glyph.text.clone()];
    let mut words: Vec<Word> = Vec::new();
    let mut index = 0;
    for run in page.glyphs.chunk_by(follows) {
        let space = space_in(run, &page.text);
        let first_word = words.len();
        let mut accent = None;
        for (at, glyph) in run.iter().enumerate() {
            let is_struck = struck.get(index) == Some(&true);
            index += 1;
            let mut last = words[first_word..].last_mut();
            if text(glyph).trim_matches(' ').is_empty() {
                // A space that the next glyph is drawn over is not seen.
                let is_covered = run.get(at + 1).is_some_and(|next| (next.x - glyph.x).abs() < glyph.size * 0.05);
                if let Some(word) = last {
                    word.has_space_after |= !is_covered;
                }
                continue;
            }
            let is_over_next =
                |next: &Glyph| next.x < glyph.x + glyph.width / 2.0 && text(next).starts_with(char::is_alphabetic);
            if let Some(mark) = combining_accent(text(glyph)).filter(|_| run.get(at + 1).is_some_and(is_over_next)) {
                accent = Some(mark);
                continue;
            }
            let stands_alone = || last.is_none() && run.get(at + 1).is_none_or(|next| text(next) == " ");
            let letters = letters_of(text(glyph), accent.take(), stands_alone);
            let right = glyph.x + glyph.width;
            match last.as_mut().filter(|word| !word.has_space_after && word.is_struck == is_struck) {
                Some(word) if right < word.left + glyph.size * SPACE && letters.starts_with(is_right_to_left) => {
                    word.text.insert_str(0, &letters);
                    word.left = glyph.x;
                }
                Some(word) if glyph.x - word.right < glyph.size * space => {
                    word.text.push_str(&letters);
                    word.right = word.right.max(right);
                }
                _ => words.push(Word {
                    text: letters.into_owned(),
                    left: glyph.x,
                    right,
                    y: glyph.y,
                    size: glyph.size,
                    order: words.len(),
                    is_struck,
                    ..Word::default()
                }),
            }
        }
    }
    words
}

/// What a glyph with this text adds to its word. `accent` is one that was drawn over it as a glyph of its own.
fn letters_of(text: &str, accent: Option<char>, stands_alone: impl FnOnce() -> bool) -> Cow<'_, str> {
    if let Some(accent) = accent {
        Cow::Owned(with_accent(text, accent))
    } else if text.starts_with(is_right_to_left) {
        // The letters of a ligature are in reading order, and the word's are in the order on the page.
        Cow::Owned(text.chars().rev().collect())
    } else if text.starts_with(|c| is_private(c) || c == char::REPLACEMENT_CHARACTER) {
        // An unknown sign that starts a run of text, and is no part of a word, is most likely a bullet.
        Cow::Borrowed(if stands_alone() { "•" } else { "\u{fffd}" })
    } else {
        Cow::Borrowed(text)
    }
}

/// Whether `next` goes on from `glyph` on the same line and in the same size.
fn follows(glyph: &Glyph, next: &Glyph) -> bool {
    let em = glyph.size;
    let is_level = (next.y - glyph.y).abs() < em * 0.12 && (next.size - em).abs() < em * 0.1;
    // Accents and right-to-left text step back a little.
    is_level && next.x > glyph.x - em * 1.1 && next.x < glyph.x + glyph.width + em
}

/// The least gap, in ems, that is a space in this run. It is wider where all the letters are spaced out.
fn space_in(run: &[Glyph], text: &str) -> f32 {
    let is_letter =
        |glyph: &Glyph| text[glyph.text.clone()].chars().nth(1).is_none() && &text[glyph.text.clone()] != " ";
    let pairs = || run.windows(2).filter(|pair| pair.iter().all(is_letter));
    let gap = |pair: &[Glyph]| (pair[1].x - pair[0].x - pair[0].width) / pair[0].size;
    if pairs().take(6).filter(|pair| gap(pair) < SPACE * 0.7).count() > 1 {
        return SPACE;
    }
    let mut gaps: Vec<f32> = pairs().map(gap).collect();
    gaps.sort_by(f32::total_cmp);
    let has_letters = run.iter().any(|glyph| text[glyph.text.clone()].starts_with(char::is_alphabetic));
    // Digits that are far apart are rather the cells of a table.
    let widest = if has_letters { 0.8 } else { 0.35 };
    match gaps[..] {
        [least, _, _, ..] if least > SPACE * 0.4 && gaps[gaps.len() / 2] < widest => gaps[gaps.len() / 2] * 1.2 + SPACE,
        _ => SPACE,
    }
}

/// For each glyph, whether a line runs through its middle. The list is empty if the page has no lines.
fn struck_glyphs(page: &Page) -> Vec<bool> {
    let mut rules: Vec<Rule> = page.rules.horizontal.clone();
    if rules.is_empty() {
        return Vec::new();
    }
    rules.sort_by(|one, other| one.at.total_cmp(&other.at));
    let crossing = |glyph: &Glyph| {
        let first = rules.partition_point(|rule| rule.at < glyph.y - glyph.size * 0.5);
        let middle = glyph.x + glyph.width / 2.0;
        let mut near = (first..rules.len()).take_while(|&index| rules[index].at < glyph.y - glyph.size * 0.15);
        near.find(|&index| (rules[index].start..rules[index].end).contains(&middle))
    };
    let crossings: Vec<Option<usize>> = page.glyphs.iter().map(crossing).collect();
    // A line that strikes text begins and ends with it. A longer one belongs to a table or a chart.
    let mut covered = vec![(f32::MAX, f32::MIN); rules.len()];
    for (glyph, index) in page.glyphs.iter().zip(&crossings).filter_map(|(glyph, index)| Some((glyph, (*index)?))) {
        let (left, right) = &mut covered[index];
        *left = left.min(glyph.x - glyph.size * 0.6);
        *right = right.max(glyph.x + glyph.width + glyph.size * 0.6);
    }
    let strikes = |index: usize| covered[index].0 <= rules[index].start && covered[index].1 >= rules[index].end;
    crossings.into_iter().map(|index| index.is_some_and(strikes)).collect()
}
