//! Reads a PDF page by page, and has OCR read the pages that need it.

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use hayro::hayro_interpret::{Context, InterpreterCache, InterpreterSettings, TransformExt, interpret_page};
use hayro::hayro_syntax::object::{Array, Dict, ObjectIdentifier, Stream};
use hayro::hayro_syntax::page::Page as PdfPage;
use hayro::hayro_syntax::{LoadPdfError, Pdf};
use hayro::kurbo::Rect;
use hayro::vello_cpu::Pixmap;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache, RenderSettings};
use ymem_markdown::{Block, Result, Writer, is_wide};
use ymem_model::{Problem, Unread};

use crate::drawing::Drawing;
use crate::fonts::Substitutes;
use crate::judge::{Verdict, judge};
use crate::layout::{Laid, Page, lay_out};
use crate::pages::Pages;
use crate::{annotations, objects};

/// The most pages of one file that OCR reads.
pub const MAX_OCR_PAGES: usize = 500;
/// Every page is drawn with this many pixels on its long side, whatever size it claims. For A4 that is 240 dpi.
const LONG_SIDE_PIXELS: f32 = 2800.0;

/// A picture, row by row. A grey one has a byte for each pixel.
pub struct Bitmap {
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<u8>,
}

/// Runs OCR on a picture of a page.
pub type Recognise<'a> = &'a mut dyn FnMut(Bitmap) -> Option<Laid>;

struct ReadPage {
    laid: Laid,
    comments: Vec<Block>,
    /// `None` if the page could not be read.
    verdict: Option<Verdict>,
}

fn open(bytes: &[u8]) -> Result<Pdf> {
    // Offsets in the file count from its header, which some programs put other bytes before.
    let start = bytes.windows(5).take(2048).position(|window| window == b"%PDF-").unwrap_or(0);
    Pdf::new(bytes[start..].to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Problem::Encrypted,
        _ if bytes.windows(8).any(|window| window == b"/Encrypt") => Problem::Encrypted,
        _ => Problem::damaged("it has no page that can be read"),
    })
}

pub fn read(bytes: &[u8], mut ocr: Option<Recognise<'_>>, out: &mut Writer) -> Result<()> {
    let pdf = open(bytes)?;
    let cache = InterpreterCache::new();
    let mut read: Vec<ReadPage> = Vec::new();
    for page in pdf.pages().iter() {
        let broken = |_| ReadPage { laid: Laid::default(), comments: Vec::new(), verdict: None };
        read.push(catch_unwind(AssertUnwindSafe(|| read_page(page, &cache))).unwrap_or_else(broken));
    }
    if read.iter().all(|page| page.verdict.is_none()) {
        return Err(Problem::damaged("it has no page that can be read"));
    }
    acquit_backgrounds(&mut read);

    let mut pages = Pages::default();
    let [mut scans, mut garbled, mut broken, mut past_limit] = [const { Vec::new() }; 4];
    let mut recognised = 0;
    let render_cache = RenderCache::new();
    for ((number, mut page), source) in (1..).zip(read).zip(pdf.pages().iter()) {
        if page.verdict == Some(Verdict::Garbled) {
            page.laid = Laid::default();
        }
        match (page.verdict, &mut ocr) {
            (Some(Verdict::Readable), _) => {}
            (None, _) => broken.push(number),
            (Some(Verdict::Garbled), None) => garbled.push(number),
            (_, None) => scans.push(number),
            (_, Some(_)) if recognised == MAX_OCR_PAGES => past_limit.push(number),
            (_, Some(recognise)) => {
                page.laid = recognise(draw(source, &render_cache)).ok_or(Problem::OcrFailed { page: number })?;
                recognised += 1;
            }
        }
        pages.push(page.laid, page.comments);
    }
    pages.write(out);

    if !embedded_files(&pdf).is_empty() {
        out.note_members();
    } else if out.is_empty() && ocr.is_some() {
        return Err(Problem::OcrFoundNothing);
    } else if out.is_empty() && garbled.is_empty() && !scans.is_empty() {
        return Err(Problem::Picture);
    }
    let parts = [
        (!scans.is_empty()).then_some(Unread::Scans { pages: scans }),
        (!garbled.is_empty()).then_some(Unread::Garbled { pages: garbled }),
        (!broken.is_empty()).then_some(Unread::BrokenPages { pages: broken }),
        (!past_limit.is_empty()).then_some(Unread::PastOcrLimit { pages: past_limit, limit: MAX_OCR_PAGES }),
    ];
    parts.into_iter().flatten().for_each(|part| out.leave_out(part));
    if catalog(&pdf).get::<bool>("NeedsRendering") == Some(true) {
        out.leave_out(Unread::part("its form", "it is an XFA form, which only Adobe's readers show"));
    }
    Ok(())
}

fn collect<'a>(page: &PdfPage<'a>, cache: &InterpreterCache<'a>) -> Drawing {
    let (width, height) = page.render_dimensions();
    let transform = page.initial_transform(true).to_kurbo();
    let area = Rect::new(0.0, 0.0, width.into(), height.into());
    let mut context = Context::new(transform, area, cache, page.xref(), InterpreterSettings::default());
    let mut drawing = Drawing::new(Page::new(width, height));
    interpret_page(page, &mut context, &mut drawing);
    drawing
}

fn read_page<'a>(page: &PdfPage<'a>, cache: &InterpreterCache<'a>) -> ReadPage {
    let mut drawing = collect(page, cache);
    let comments = annotations::apply(page, &mut drawing.page);
    drawing.tick_boxes.write(&mut drawing.page);
    let has_lost_content = page.raw().contains_key("Contents") && page.page_stream().is_none();
    let verdict = (!has_lost_content).then(|| judge(&drawing));
    ReadPage { laid: lay_out(drawing.page), comments, verdict }
}

/// A picture that lies under different texts on several pages is their background, and not a scan.
fn acquit_backgrounds(pages: &mut [ReadPage]) {
    let mut texts = HashMap::<ObjectIdentifier, HashSet<String>>::new();
    for page in pages.iter() {
        if let Some(Verdict::Scan { picture: Some(picture) }) = page.verdict {
            texts.entry(picture).or_default().insert(page.laid.letters());
        }
    }
    for page in pages {
        if matches!(page.verdict, Some(Verdict::Scan { picture: Some(picture) }) if texts[&picture].len() > 1) {
            page.verdict = Some(Verdict::Readable);
        }
    }
}

fn render<'a>(page: &'a PdfPage<'a>, cache: &RenderCache<'a>, fonts: &Substitutes, long_side_pixels: f32) -> Pixmap {
    let (width, height) = page.render_dimensions();
    let scale = long_side_pixels / width.max(height);
    let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let quality = RenderSettings { force_image_interpolation: true, ..RenderSettings::default() };
    hayro::render(page, cache, &fonts.settings(), &quality, &size)
}

pub struct DrawnPage {
    /// It has three bytes for each pixel.
    pub bitmap: Bitmap,
    pub text: Page,
    /// It is a scan, or its text is garbled.
    pub needs_ocr: bool,
}

/// How many pages there are, and the one with this index.
pub fn draw_in_colour(bytes: &[u8], index: usize, long_side_pixels: u32) -> Result<(usize, Option<DrawnPage>)> {
    let pdf = open(bytes)?;
    let count = pdf.pages().len();
    let Some(page) = pdf.pages().get(index) else { return Ok((count, None)) };
    let fonts = Substitutes::default();
    let pixmap = render(page, &RenderCache::new(), &fonts, long_side_pixels as f32);
    let drawing = collect(page, &InterpreterCache::new());
    // A page may name such a font only for its spaces, or for the unseen text over a scan. It then lacks nothing.
    let shows_such_text = drawing.page.text.contains(|c| is_wide(c) || is_hangul(c)) && !drawing.has_invisible_text;
    if fonts.has_failed() && shows_such_text {
        return Err(Problem::FontMissing);
    }
    let pixels = pixmap.data().iter().flat_map(|pixel| [pixel.r, pixel.g, pixel.b]).collect();
    let bitmap = Bitmap { width: pixmap.width().into(), height: pixmap.height().into(), pixels };
    let needs_ocr = judge(&drawing) != Verdict::Readable;
    Ok((count, Some(DrawnPage { bitmap, text: drawing.page, needs_ocr })))
}

fn is_hangul(c: char) -> bool {
    ('가'..='힣').contains(&c)
}

fn draw<'a>(page: &'a PdfPage<'a>, cache: &RenderCache<'a>) -> Bitmap {
    let pixmap = render(page, cache, &Substitutes::default(), LONG_SIDE_PIXELS);
    let grey = |[red, green, blue]: [u8; 3]| ((u32::from(red) * 3 + u32::from(green) * 6 + u32::from(blue)) / 10) as u8;
    let pixels = pixmap.data().iter().map(|pixel| grey([pixel.r, pixel.g, pixel.b])).collect();
    Bitmap { width: pixmap.width().into(), height: pixmap.height().into(), pixels }
}

fn catalog(pdf: &Pdf) -> Dict<'_> {
    pdf.xref().get(pdf.xref().root_id()).unwrap_or_default()
}

/// The files that are attached to the document or to its pages, with their names.
fn embedded_files(pdf: &Pdf) -> Vec<(String, Stream<'_>)> {
    /// The tree of names may have loops.
    const MAX_NODES: usize = 10_000;
    let tree = catalog(pdf).get::<Dict<'_>>("Names").and_then(|names| names.get::<Dict<'_>>("EmbeddedFiles"));
    let mut nodes = Vec::from_iter(tree);
    let mut files = Vec::new();
    for index in 0..MAX_NODES {
        let Some(node) = nodes.get(index).cloned() else { break };
        nodes.extend(node.get::<Array<'_>>("Kids").iter().flat_map(Array::filter_iter::<Dict<'_>>));
        files.extend(node.get::<Array<'_>>("Names").iter().flat_map(Array::filter_iter::<Dict<'_>>));
    }
    files.extend(pdf.pages().iter().flat_map(annotations::all).filter_map(|annotation| annotation.get("FS")));
    let mut seen = HashSet::new();
    let mut named = Vec::new();
    for file in files {
        let stream = file.get::<Dict<'_>>("EF").and_then(|own| own.get::<Stream<'_>>("F").or_else(|| own.get("UF")));
        let name = objects::text(&file, "UF").or_else(|| objects::text(&file, "F")).unwrap_or_default();
        named.extend(stream.filter(|stream| seen.insert(stream.obj_id())).map(|stream| (name, stream)));
    }
    named
}

/// Gives each attached file's name and bytes to `take`, until that fails.
pub fn attachments(bytes: &[u8], mut take: impl FnMut(&str, Result<&[u8]>) -> Result<()>) -> Result<()> {
    for (name, stream) in embedded_files(&open(bytes)?) {
        let content = stream.decoded_data();
        take(&name, content.as_deref().map_err(|_| Problem::damaged("it cannot be inflated")))?;
    }
    Ok(())
}
