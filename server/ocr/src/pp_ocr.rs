//! OCR with PP-OCR's two models: finds the lines, turns the page upright, reads the lines and lays them out.

use std::path::Path;

use image::GrayImage;
use image::imageops::rotate90;
use ymem_pdf::Bitmap;
use ymem_pdf::layout::{Laid, Page, lay_out};

use crate::detect::{self, LineBox};
use crate::network::Network;
use crate::recognise::Recognizer;

/// A line that the model is less sure of is rather a smudge or a drawing.
const LEAST_CONFIDENCE: f32 = 0.5;
/// This many lines are read both ways up to tell which way is right.
const LINES_TO_TRY: usize = 3;
/// A line's box is about this many times as high as its text.
const BOX_HEIGHT: f32 = 1.35;
/// The layout works in points, so a page is taken to be as long as A4.
const PAGE_POINTS: f32 = 842.0;

pub struct PpOcr {
    detector: Network,
    recognizer: Recognizer,
}

/// A picture with the lines that were found in it.
#[derive(Clone)]
struct Scan {
    picture: GrayImage,
    lines: Vec<LineBox>,
}

impl Scan {
    fn turned_clockwise(&self) -> Self {
        let height = self.picture.height() as f32;
        let turned = |line: &LineBox| LineBox {
            center: (height - line.center.1, line.center.0),
            width: line.height,
            height: line.width,
            angle: line.angle,
        };
        Self { picture: rotate90(&self.picture), lines: self.lines.iter().map(turned).collect() }
    }
}

impl PpOcr {
    pub fn load(detector: &Path, recognizer: &Path) -> Result<Self, String> {
        Ok(Self { detector: Network::load(detector)?, recognizer: Recognizer::load(recognizer)? })
    }

    pub fn read(&self, page: Bitmap) -> Option<Laid> {
        let picture = GrayImage::from_raw(page.width, page.height, page.pixels).filter(|own| !own.is_empty())?;
        let scan = Scan { lines: detect::lines(&self.detector, &picture)?, picture };
        // Lines that run down the page belong to a turned page, or to vertical text, which is read turned as well.
        let lengths = |length: fn(&LineBox) -> f32| scan.lines.iter().map(length).sum::<f32>();
        let is_on_its_side = lengths(|line| line.height) > lengths(|line| line.width);
        let scan = if is_on_its_side { scan.turned_clockwise() } else { scan };
        let inverted = scan.turned_clockwise().turned_clockwise();
        let is_inverted = self.legibility(&inverted)? > self.legibility(&scan)?;
        let mut scan = if is_inverted { inverted } else { scan };
        // The model finds the lines of an upright page best.
        if is_on_its_side || is_inverted {
            scan.lines = detect::lines(&self.detector, &scan.picture)?;
        }
        self.lay_out(&scan)
    }

    pub fn place(&self, page: Bitmap) -> Option<Page> {
        let picture = GrayImage::from_raw(page.width, page.height, page.pixels).filter(|own| !own.is_empty())?;
        let mut placed = Page::new(page.width as f32, page.height as f32);
        for line in detect::lines(&self.detector, &picture)? {
            let size = line.height / BOX_HEIGHT;
            let (start, length) = baseline(line.center, line.width, size);
            placed.add_text(self.recognizer.read(&picture, &line)?.text.trim(), start, length, size);
        }
        Some(placed)
    }

    /// How much the model reads, and how surely, in the longest lines.
    fn legibility(&self, scan: &Scan) -> Option<f32> {
        let mut lines = scan.lines.clone();
        lines.sort_by(|one, other| other.width.total_cmp(&one.width));
        let score = |line: &LineBox| {
            // The middle of a line is enough, and is the same part either way up.
            let part = LineBox { width: line.width.min(line.height * 12.0), ..*line };
            let reading = self.recognizer.read(&scan.picture, &part)?;
            Some(reading.confidence.powi(4) * reading.text.chars().count() as f32)
        };
        lines.iter().take(LINES_TO_TRY).map(score).sum()
    }

    fn lay_out(&self, scan: &Scan) -> Option<Laid> {
        let (width, height) = (scan.picture.width() as f32, scan.picture.height() as f32);
        let scale = PAGE_POINTS / width.max(height);
        let usual = |value: fn(&LineBox) -> f32| {
            let mut values: Vec<f32> =
                scan.lines.iter().filter(|line| line.width > line.height * 4.0).map(value).collect();
            values.sort_by(f32::total_cmp);
            values.get(values.len() / 2).copied()
        };
        // A page that lay askew is set straight, so that the cells of a row share a baseline.
        let (sin, cos) = usual(|line| line.angle).unwrap_or(0.0).sin_cos();
        let usual_height = usual(|line| line.height);
        let mut page = Page::new(width * scale, height * scale);
        for line in &scan.lines {
            let reading = self.recognizer.read(&scan.picture, line)?;
            if reading.confidence < LEAST_CONFIDENCE {
                continue;
            }
            // Boxes differ in height with the letters in them, so only a much higher one means larger text.
            let own = line.height.min(line.width);
            let size = usual_height.filter(|usual| own < usual * 1.4).unwrap_or(own) / BOX_HEIGHT * scale;
            let (x, y) = (line.center.0 - width / 2.0, line.center.1 - height / 2.0);
            let (x, y) = ((x * cos + y * sin + width / 2.0) * scale, (y * cos - x * sin + height / 2.0) * scale);
            let (start, length) = baseline((x, y), line.width * scale, size);
            page.add_text(&format!("{} ", reading.text.trim()), start, length, size);
        }
        Some(lay_out(page))
    }
}

/// Where the text in a line's box starts, and how long it is.
fn baseline((x, y): (f32, f32), box_width: f32, size: f32) -> ((f32, f32), f32) {
    let length = (box_width - size * 0.4).max(size / 2.0);
    ((x - length / 2.0, y + size * 0.35), length)
}
