//! What is drawn on a page, before anything is known of its structure.

use std::f32::consts::FRAC_PI_2;
use std::ops::Range;

/// Text within this angle of a quarter turn counts as straight, as on a scan that lay askew. That is 7 degrees.
const MAX_SKEW: f32 = 0.12;
/// More lines than this are a drawing, and no table.
const MAX_RULES: usize = 20_000;

#[derive(Clone)]
pub struct Glyph {
    /// Its bytes in the page's text.
    pub text: Range<usize>,
    /// Where it starts on its baseline.
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub size: f32,
    /// The direction of its line, in radians clockwise from left-to-right.
    pub angle: f32,
    pub is_watermark: bool,
}

/// A straight line at the height `at` from `start` to `end`, or likewise a vertical one.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub at: f32,
    pub start: f32,
    pub end: f32,
}

#[derive(Clone, Default)]
pub(super) struct Rules {
    pub horizontal: Vec<Rule>,
    pub vertical: Vec<Rule>,
}

pub struct Page {
    pub width: f32,
    pub height: f32,
    pub text: String,
    /// In the order in which they are drawn.
    pub glyphs: Vec<Glyph>,
    pub(super) rules: Rules,
}

impl Glyph {
    /// How many quarter turns clockwise its line is from upright. `None` if it is slanted.
    pub(super) fn turns(&self) -> Option<usize> {
        let turns = (self.angle / FRAC_PI_2).round();
        ((self.angle - turns * FRAC_PI_2).abs() < MAX_SKEW).then_some(turns.rem_euclid(4.0) as usize)
    }

    /// Whether it is no part of the lines of the page.
    pub(crate) fn stands_apart(&self) -> bool {
        self.is_watermark || self.turns().is_none()
    }
}

impl Page {
    pub fn new(width: f32, height: f32) -> Self {
        Self { width, height, text: String::new(), glyphs: Vec::new(), rules: Rules::default() }
    }

    /// Adds upright text as one glyph, which starts at `(x, y)` on its baseline.
    pub fn add_text(&mut self, text: &str, (x, y): (f32, f32), width: f32, size: f32) {
        let start = self.text.len();
        self.text.push_str(text);
        self.glyphs.push(Glyph { text: start..self.text.len(), x, y, width, size, angle: 0.0, is_watermark: false });
    }

    /// Makes one glyph with `text` of all those from the index `first` on.
    pub(crate) fn replace_glyphs(&mut self, first: usize, text: &str) {
        let replaced = self.glyphs.split_off(first.min(self.glyphs.len()));
        let Some(mut glyph) = replaced.first().cloned() else { return };
        let (sin, cos) = glyph.angle.sin_cos();
        let along = |other: &Glyph| (other.x - glyph.x) * cos + (other.y - glyph.y) * sin;
        let is_on_line = |other: &&Glyph| ((other.y - glyph.y) * cos - (other.x - glyph.x) * sin).abs() < glyph.size;
        let start = replaced.iter().filter(is_on_line).map(along).fold(0.0, f32::min);
        let end = replaced.iter().filter(is_on_line).map(|other| along(other) + other.width).fold(0.0, f32::max);
        self.text.truncate(glyph.text.start);
        self.text.push_str(text);
        glyph.text.end = self.text.len();
        self.glyphs.push(Glyph { x: glyph.x + start * cos, y: glyph.y + start * sin, width: end - start, ..glyph });
    }

    /// Adds a line, unless it is slanted.
    pub fn add_rule(&mut self, (x0, y0): (f32, f32), (x1, y1): (f32, f32)) {
        let (across, down) = ((x1 - x0).abs(), (y1 - y0).abs());
        let Rules { horizontal, vertical } = &mut self.rules;
        if horizontal.len() + vertical.len() >= MAX_RULES {
            return;
        }
        if down < 1.0 && across > down {
            horizontal.push(Rule { at: (y0 + y1) / 2.0, start: x0.min(x1), end: x0.max(x1) });
        } else if across < 1.0 && down > across {
            vertical.push(Rule { at: (x0 + x1) / 2.0, start: y0.min(y1), end: y0.max(y1) });
        }
    }

    /// Turns the page a quarter anticlockwise, so that lines that ran downwards run to the right.
    pub(super) fn turn_back(&mut self) {
        let width = self.width;
        for glyph in &mut self.glyphs {
            (glyph.x, glyph.y) = (glyph.y, width - glyph.x);
        }
        let Rules { horizontal, vertical } = std::mem::take(&mut self.rules);
        let to_horizontal = |rule: Rule| Rule { at: width - rule.at, ..rule };
        let to_vertical = |rule: Rule| Rule { at: rule.at, start: width - rule.end, end: width - rule.start };
        self.rules.horizontal = vertical.into_iter().map(to_horizontal).collect();
        self.rules.vertical = horizontal.into_iter().map(to_vertical).collect();
        std::mem::swap(&mut self.width, &mut self.height);
    }
}
