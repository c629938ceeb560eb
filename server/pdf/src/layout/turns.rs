//! Sorts a page's glyphs by the direction of their lines.

use std::f32::consts::FRAC_PI_2;

use rustc_hash::FxHashMap;
use ymem_markdown::{is_wide, join_han, one_line};

use super::page::{Glyph, Page};

/// Slanted text of this size, in points, is a watermark and not the label of a chart.
const WATERMARK_SIZE: f32 = 16.0;

/// A run of text that is slanted or faint.
pub struct Phrase {
    pub text: String,
    pub is_watermark: bool,
}

/// Gives an upright page for each direction that has text, the fullest first, and the text that stands apart.
pub fn sort(mut page: Page) -> (Vec<Page>, Vec<Phrase>) {
    drop_overprints(&mut page);
    let apart: Vec<Glyph> = page.glyphs.extract_if(.., |glyph| glyph.stands_apart()).collect();
    let phrases = phrases(&apart, &page.text);
    let (width, height) = (page.width, page.height);
    let is_on_page = |at: f32, slack: f32, end: f32| at > -slack && at < end + slack;
    page.glyphs.retain(|glyph| {
        let slack = glyph.size.max(glyph.width);
        !glyph.text.is_empty() && is_on_page(glyph.x, slack, width) && is_on_page(glyph.y, slack, height)
    });
    turn_stacked_glyphs(&mut page);

    let mut groups = [const { Vec::new() }; 4];
    for glyph in std::mem::take(&mut page.glyphs) {
        groups[glyph.turns().unwrap_or(0)].push(glyph);
    }
    let mut pages = Vec::new();
    for (turns, glyphs) in groups.into_iter().enumerate().filter(|(_, glyphs)| !glyphs.is_empty()) {
        let mut own = Page { width, height, text: page.text.clone(), glyphs, rules: page.rules.clone() };
        (0..turns).for_each(|_| own.turn_back());
        pages.push(own);
    }
    pages.sort_by_key(|page| std::cmp::Reverse(page.glyphs.len()));
    (pages, phrases)
}

/// Keeps one of each glyph that is drawn several times in nearly the same place, to look bold or to cast a shadow.
fn drop_overprints(page: &mut Page) {
    /// The side of the squares by which glyphs are looked up. It is more than twice any distance that counts as near.
    const SQUARE: f32 = 8.0;
    const MAX_IN_SQUARE: usize = 32;
    // The glyphs that are kept, each with the index of the last one before it that has the same text and square.
    let mut kept: Vec<(Glyph, Option<usize>)> = Vec::with_capacity(page.glyphs.len());
    let mut last_in = FxHashMap::with_capacity_and_hasher(page.glyphs.len(), Default::default());
    for glyph in std::mem::take(&mut page.glyphs) {
        let text = &page.text[glyph.text.clone()];
        let near = (glyph.width * 0.3).min(glyph.size * 0.15).clamp(0.01, SQUARE / 2.0);
        let squares = |at: f32| ((at - near) / SQUARE) as i32..=((at + near) / SQUARE) as i32;
        let is_copy = |index: usize| {
            let other = &kept[index].0;
            let is_near = (other.x - glyph.x).abs() < near && (other.y - glyph.y).abs() < near;
            is_near && (other.size - glyph.size).abs() < glyph.size * 0.1
        };
        let has_copy_in = |x: i32, y: i32| {
            let earlier = std::iter::successors(last_in.get(&(text, x, y)).copied(), |&index: &usize| kept[index].1);
            earlier.take(MAX_IN_SQUARE).any(is_copy)
        };
        if !squares(glyph.x).any(|x| squares(glyph.y).any(|y| has_copy_in(x, y))) {
            let earlier = last_in.insert((text, (glyph.x / SQUARE) as i32, (glyph.y / SQUARE) as i32), kept.len());
            kept.push((glyph, earlier));
        }
    }
    page.glyphs = kept.into_iter().map(|(glyph, _)| glyph).collect();
}

/// Some programs set vertical Chinese or Japanese as upright glyphs, one under the other. If most of the page is drawn
/// so, its upright glyphs are given the direction of their lines.
fn turn_stacked_glyphs(page: &mut Page) {
    let is_stacked = |pair: &&[Glyph]| {
        let step = (pair[1].y - pair[0].y) / pair[0].size;
        let is_below = (pair[1].x - pair[0].x).abs() < pair[0].size * 0.2 && (0.8..1.6).contains(&step);
        is_below && pair[0].turns() == Some(0) && page.text[pair[0].text.clone()].starts_with(is_wide)
    };
    if page.glyphs.windows(2).filter(is_stacked).count() * 2 <= page.glyphs.len() {
        return;
    }
    for glyph in page.glyphs.iter_mut().filter(|glyph| glyph.turns() == Some(0)) {
        let (x, y) = (glyph.x + glyph.size * 0.12, glyph.y - glyph.size * 0.88);
        *glyph = Glyph { x, y, width: glyph.size, angle: FRAC_PI_2, ..glyph.clone() };
    }
}

/// Joins glyphs that follow each other closely, in the order in which they are drawn.
fn phrases(glyphs: &[Glyph], text: &str) -> Vec<Phrase> {
    let gap = |glyph: &Glyph, next: &Glyph| {
        let (sin, cos) = glyph.angle.sin_cos();
        (next.x - glyph.x - glyph.width * cos).hypot(next.y - glyph.y - glyph.width * sin) / glyph.size
    };
    let mut phrases: Vec<Phrase> = Vec::new();
    for run in glyphs.chunk_by(|glyph, next| gap(glyph, next) < 1.5) {
        let mut joined = String::new();
        for (index, glyph) in run.iter().enumerate() {
            joined.extend((index > 0 && gap(&run[index - 1], glyph) > 0.2).then_some(' '));
            joined.push_str(&text[glyph.text.clone()]);
        }
        let text = join_han(&one_line(&joined.replace(char::REPLACEMENT_CHARACTER, "")));
        match phrases.iter_mut().rev().take(8).find(|phrase| phrase.text == text) {
            // Slanted text that is repeated all over a page is a watermark too.
            Some(earlier) => earlier.is_watermark |= text.contains(char::is_alphabetic),
            None if text.is_empty() => {}
            None => phrases.push(Phrase { text, is_watermark: run[0].is_watermark || run[0].size >= WATERMARK_SIZE }),
        }
    }
    phrases
}
