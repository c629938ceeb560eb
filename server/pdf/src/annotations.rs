//! What lies over a PDF page: comments, the values of a form, and marks that strike text.

use hayro::hayro_interpret::TransformExt;
use hayro::hayro_syntax::object::{Array, Dict, Name};
use hayro::hayro_syntax::page::Page as PdfPage;
use hayro::kurbo::{Affine, Point, Rect};
use ymem_markdown::{Block, tick_box};

use crate::layout::Page;
use crate::objects::{is_named, text};

/// The flags of an annotation that a viewer does not show.
const HIDDEN: u32 = 0x22;
/// The flags of a field that is a plain button, or that holds a password.
const PUSH_BUTTON: u32 = 1 << 16;
const PASSWORD: u32 = 1 << 13;
const MAX_FIELD_DEPTH: usize = 16;

pub fn all<'a>(page: &PdfPage<'a>) -> Vec<Dict<'a>> {
    let list = page.raw().get::<Array<'a>>("Annots");
    list.iter().flat_map(Array::filter_iter).collect()
}

/// Adds to `page` what a viewer would draw and the file has not, and gives the comments.
pub fn apply(source: &PdfPage<'_>, page: &mut Page) -> Vec<Block> {
    let transform = source.initial_transform(true).to_kurbo();
    let mut comments = Vec::new();
    for annotation in all(source).into_iter().filter(|annotation| annotation.get::<u32>("F").unwrap_or(0) & HIDDEN == 0)
    {
        let [x0, y0, x1, y1] = annotation.get::<[f32; 4]>("Rect").unwrap_or_default().map(f64::from);
        let area = transform.transform_rect_bbox(Rect::new(x0, y0, x1, y1));
        match annotation.get::<Name<'_>>("Subtype").as_ref().map_or("", Name::as_str) {
            "Widget" => fill_in(&annotation, area, page),
            "Link" | "Popup" => {}
            "FreeText" if annotation.contains_key("AP") => {}
            kind => {
                if kind == "StrikeOut" {
                    strike(&annotation, transform, page);
                }
                comments.extend(text(&annotation, "Contents").map(|comment| Block::aside("Comment", comment)));
            }
        }
    }
    comments
}

/// Puts a field's value in its box, unless the field's own appearance has drawn it there.
fn fill_in(widget: &Dict<'_>, area: Rect, page: &mut Page) {
    // A field inherits what it does not say from its parents.
    let fields = || std::iter::successors(Some(widget.clone()), |field| field.get("Parent")).take(MAX_FIELD_DEPTH);
    let flags = fields().find_map(|field| field.get::<u32>("Ff")).unwrap_or(0);
    let value = fields().find_map(|field| text(&field, "V"));
    if flags & (PUSH_BUTTON | PASSWORD) != 0 {
        return;
    }
    let is_inside = |x: f32, y: f32| area.contains(Point::new(x.into(), y.into()));
    let shown = if fields().any(|field| is_named(&field, "FT", "Btn")) {
        // The appearance of a ticked box is a letter of a symbol font.
        page.glyphs.retain(|glyph| !is_inside(glyph.x + glyph.width / 2.0, glyph.y - glyph.size / 4.0));
        tick_box(text(widget, "AS").or(value).is_some_and(|state| state != "Off" && !state.is_empty())).to_owned()
    } else {
        let inside =
            page.glyphs.iter().filter(|glyph| is_inside(glyph.x + glyph.width / 2.0, glyph.y - glyph.size / 4.0));
        let drawn: String = inside.map(|glyph| &page.text[glyph.text.clone()]).collect();
        // A field may show its value in a format, so any letter or digit of it shows that it is drawn.
        let is_drawn = |value: &String| {
            widget.contains_key("AP") && value.contains(|c: char| c.is_alphanumeric() && drawn.contains(c))
        };
        value.filter(|value| !is_drawn(value)).unwrap_or_default()
    };
    let size = area.height().min(10.0) as f32;
    let baseline = area.y0 as f32 + (area.height() as f32).min(20.0) / 2.0 + size * 0.3;
    let width = (shown.chars().count() as f32 * size / 2.0).min(area.width() as f32);
    page.add_text(&shown.replace(['\r', '\n'], " "), (area.x0 as f32, baseline), width, size);
}

/// Draws a line through each of the boxes that the annotation marks. Each box is four corners.
fn strike(annotation: &Dict<'_>, transform: Affine, page: &mut Page) {
    let numbers: Vec<f32> = annotation.get::<Array<'_>>("QuadPoints").iter().flat_map(Array::filter_iter).collect();
    for corners in numbers.as_chunks::<8>().0 {
        let corner = |index: usize| transform * Point::new(corners[index * 2].into(), corners[index * 2 + 1].into());
        let area = Rect::from_points(corner(0), corner(1)).union(Rect::from_points(corner(2), corner(3)));
        let middle = area.center().y as f32;
        page.add_rule((area.x0 as f32, middle), (area.x1 as f32, middle));
    }
}
