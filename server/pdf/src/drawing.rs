//! Collects what a PDF page draws: its glyphs, its straight lines and its pictures.

use hayro::hayro_interpret::font::{Glyph as FontGlyph, GlyphRun};
use hayro::hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro::hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, Paint, SoftMask,
};
use hayro::hayro_syntax::object::{Dict, ObjectIdentifier};
use hayro::kurbo::{Affine, BezPath, PathEl, PathSeg, Point, Rect, Shape, Vec2};
use ymem_markdown::SymbolFont;

use crate::glyph_text::{is_private, push_plain};
use crate::layout::{Glyph, Page};
use crate::objects;
use crate::tick_boxes::TickBoxes;

/// A glyph's own space has this many units to the em.
const EM: f64 = 1000.0;
/// A filled shape that is thinner than this, in points, is a line.
const THICKEST_RULE: f64 = 3.0;

/// A section of marked content.
struct Marked {
    /// The text that its glyphs stand for, and the index of the first of them.
    actual_text: Option<(String, usize)>,
    is_watermark: bool,
}

pub struct Drawing {
    pub page: Page,
    /// The area that pictures cover, in square points, and the largest of them.
    pub picture_area: f64,
    pub largest_picture: Option<(f64, ObjectIdentifier)>,
    /// How many filled shapes have the size and the curves of a letter.
    pub outlined_letters: usize,
    /// Some text is not drawn, as in the layer that OCR programs put over a scan.
    pub has_invisible_text: bool,
    pub tick_boxes: TickBoxes,
    marked: Vec<Marked>,
    opacities: Vec<f32>,
}

impl Drawing {
    pub fn new(page: Page) -> Self {
        Self {
            page,
            picture_area: 0.0,
            largest_picture: None,
            outlined_letters: 0,
            has_invisible_text: false,
            tick_boxes: TickBoxes::default(),
            marked: Vec::new(),
            opacities: Vec::new(),
        }
    }

    /// Whether text in this paint is see-through or light grey, as a watermark is.
    fn is_faint(&self, paint: &Paint<'_>) -> bool {
        let Paint::Color(color) = paint else { return false };
        let [red, green, blue, alpha] = color.to_rgba().components();
        let darkest = red.min(green).min(blue);
        alpha * self.opacities.iter().product::<f32>() < 0.6 || (0.7..0.97).contains(&darkest)
    }

    fn add_rule(&mut self, from: Point, to: Point) {
        self.page.add_rule((from.x as f32, from.y as f32), (to.x as f32, to.y as f32));
    }

    /// Takes the box around one part of a filled path.
    fn add_filled(&mut self, area: Rect, has_curves: bool) {
        let middle = area.center();
        if has_curves {
            self.outlined_letters += usize::from((2.0..40.0).contains(&area.height()) && area.width() < 40.0);
        } else if area.height() <= THICKEST_RULE && area.width() > area.height() {
            self.add_rule(Point::new(area.x0, middle.y), Point::new(area.x1, middle.y));
        } else if area.width() <= THICKEST_RULE {
            self.add_rule(Point::new(middle.x, area.y0), Point::new(middle.x, area.y1));
        }
    }
}

fn push_text(text: &mut String, glyph: &FontGlyph<'_>) {
    match glyph.as_unicode() {
        Some(BfString::Char(c)) if is_private(c) => {
            let FontGlyph::Outline(outline) = glyph else { return text.push(c) };
            let name = outline.font_data().and_then(|font| font.postscript_name);
            // The Symbol font is the usual one among those that do not say their name.
            let font = name.map_or(Some(SymbolFont::Symbol), |name| SymbolFont::named(&name));
            text.push(font.map_or(c, |font| font.sign(c)));
        }
        Some(BfString::Char(c)) => push_plain(text, c),
        Some(BfString::String(string)) => string.chars().for_each(|c| push_plain(text, c)),
        None => text.push(char::REPLACEMENT_CHARACTER),
    }
}

/// In units of the glyph's own space.
fn advance(glyph: &FontGlyph<'_>) -> f64 {
    let width = match glyph {
        FontGlyph::Outline(glyph) => glyph.advance_width(),
        FontGlyph::Type3(glyph) => glyph.advance_width(),
    };
    width.map_or(EM / 2.0, f64::from)
}

impl<'a> Device<'a> for Drawing {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let Some(first) = run.glyphs().first() else { return };
        let [a, b, c, d, ..] = (props.transform * first.transform()).as_coeffs();
        let (along, up) = (Vec2::new(a, b), Vec2::new(c, d));
        let mut size = (along.cross(up) / along.hypot()).abs() * EM;
        if !size.is_normal() {
            return;
        }
        // A Type 3 font has a scale of its own, so the widths of its glyphs are the better guide to their size.
        if let FontGlyph::Type3(_) = **first {
            let widest = run.glyphs().iter().map(|glyph| advance(glyph)).fold(0.0, f64::max) / EM;
            size *= if widest > 0.0 && !(0.15..1.5).contains(&widest) { widest * 1.6 } else { 1.0 };
        }
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let angle = if is_vertical { (-up).atan2() } else { along.atan2() };
        let is_invisible = matches!(mode, DrawMode::Invisible);
        self.has_invisible_text |= is_invisible;
        let is_faint = size > 24.0 && !is_invisible && self.is_faint(&props.paint);
        let is_watermark = is_faint || self.marked.iter().any(|marked| marked.is_watermark);

        for glyph in run.glyphs() {
            let transform = props.transform * glyph.transform();
            // A vertical line runs down the left side of its glyphs, from their top.
            let origin = transform * if is_vertical { Point::new(EM * 0.12, EM * 0.88) } else { Point::ZERO };
            let [a, b, ..] = transform.as_coeffs();
            let width = if is_vertical { size } else { advance(glyph) * (a * a + b * b).sqrt() };
            let start = self.page.text.len();
            push_text(&mut self.page.text, glyph);
            self.page.glyphs.push(Glyph {
                text: start..self.page.text.len(),
                x: origin.x as f32,
                y: origin.y as f32,
                width: width as f32,
                size: size as f32,
                angle: angle as f32,
                is_watermark,
            });
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        if matches!(mode, DrawMode::Stroke(_) | DrawMode::FillAndStroke(..)) {
            let mut straight_sides = 0;
            for segment in path.segments() {
                if let PathSeg::Line(line) = segment {
                    let (from, to) = (props.transform * line.p0, props.transform * line.p1);
                    self.add_rule(from, to);
                    self.tick_boxes.add_line(from, to);
                    straight_sides += usize::from((from.x - to.x).abs().min((from.y - to.y).abs()) < 0.1);
                }
            }
            if straight_sides == 4 && path.elements().len() <= 6 {
                self.tick_boxes.add_rectangle(props.transform.transform_rect_bbox(path.bounding_box()));
            }
        }
        if matches!(mode, DrawMode::Fill(_) | DrawMode::FillAndStroke(..)) {
            for part in path.elements().chunk_by(|_, next| !matches!(next, PathEl::MoveTo(_))) {
                let mut points = part.iter().filter_map(PathEl::end_point).map(|point| props.transform * point);
                let Some(first) = points.next() else { continue };
                let area = points.fold(Rect::from_points(first, first), |area, point| area.union_pt(point));
                let curves = part.iter().filter(|element| matches!(element, PathEl::CurveTo(..) | PathEl::QuadTo(..)));
                // A dot or a rounded box has four curves.
                self.add_filled(area, curves.count() > 4);
            }
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let page = Rect::new(0.0, 0.0, self.page.width.into(), self.page.height.into());
        let area = Affine::transform_rect_bbox(props.transform, pixels).intersect(page).bounding_box().area();
        self.picture_area += area;
        if self.largest_picture.is_none_or(|(largest, _)| area > largest) {
            let id = match &image {
                Image::Stencil(image) => image.stream().obj_id(),
                Image::Raster(image) => image.stream().obj_id(),
            };
            self.largest_picture = Some((area, id));
        }
    }

    fn begin_marked_content(&mut self, tag: &[u8], properties: Option<&Dict<'_>>) {
        let actual_text = properties.and_then(|properties| objects::text(properties, "ActualText"));
        self.marked.push(Marked {
            actual_text: actual_text.map(|text| (text, self.page.glyphs.len())),
            is_watermark: tag == b"Artifact"
                && properties.is_some_and(|own| objects::is_named(own, "Subtype", "Watermark")),
        });
    }

    fn end_marked_content(&mut self) {
        if let Some((text, first)) = self.marked.pop().and_then(|marked| marked.actual_text) {
            let mut plain = String::new();
            text.chars().for_each(|c| push_plain(&mut plain, c));
            self.page.replace_glyphs(first, &plain);
        }
    }

    fn push_transparency_group(&mut self, opacity: f32, _: Option<SoftMask<'a>>, _: BlendMode, _: bool, _: bool) {
        self.opacities.push(opacity);
    }

    fn pop_transparency_group(&mut self) {
        self.opacities.pop();
    }

    // Text that a clip cuts off is kept: a printed sheet cuts off the end of a long cell.
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn push_clip_rect(&mut self, _: &Rect) {}
    fn pop_clip(&mut self) {}
}
