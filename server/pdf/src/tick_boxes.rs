//! Tick boxes that are drawn with lines, as Word draws those of a form.

use hayro::kurbo::{Point, Rect};
use ymem_markdown::tick_box;

use crate::layout::Page;

/// The side of a box, in points.
const SIDE: std::ops::Range<f64> = 5.0..15.0;
/// More squares than this are the points of a chart.
const MAX_BOXES: usize = 300;

#[derive(Default)]
pub struct TickBoxes {
    squares: Vec<Rect>,
    /// The middles of short slanted lines.
    strokes: Vec<Point>,
}

impl TickBoxes {
    /// Takes the area of a path that is an upright rectangle, and is stroked.
    pub fn add_rectangle(&mut self, area: Rect) {
        if SIDE.contains(&area.width()) && (area.width() - area.height()).abs() < 1.5 {
            self.squares.push(area);
        }
    }

    pub fn add_line(&mut self, from: Point, to: Point) {
        let step = to - from;
        if step.x.abs().min(step.y.abs()) > 1.5 && step.hypot() < SIDE.end * 1.5 {
            self.strokes.push(from.midpoint(to));
        }
    }

    /// Adds a sign for each square that stands on a line of text, next to it.
    pub fn write(&self, page: &mut Page) {
        for square in self.squares.iter().filter(|_| self.squares.len() <= MAX_BOXES) {
            let middles = page.glyphs.iter().map(|glyph| {
                (Point::new((glyph.x + glyph.width / 2.0).into(), (glyph.y - glyph.size * 0.3).into()), glyph)
            });
            let near = square.inflate(square.width() * 2.0, 0.0);
            let beside: Vec<_> = middles
                .filter(|(middle, glyph)| near.contains(*middle) && &page.text[glyph.text.clone()] != " ")
                .collect();
            // A square around a letter is a field for it.
            let is_empty = beside.iter().all(|(middle, _)| !square.contains(*middle));
            if let Some((y, size)) = beside.first().filter(|_| is_empty).map(|(_, glyph)| (glyph.y, glyph.size)) {
                let is_ticked = self.strokes.iter().any(|stroke| square.contains(*stroke));
                page.add_text(tick_box(is_ticked), (square.x0 as f32, y), square.width() as f32, size);
            }
        }
    }
}
