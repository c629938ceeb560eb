//! OFD, China's format for fixed pages (GB/T 33190): zipped XML that places text and lines, in millimetres.

use std::collections::HashMap;

use roxmltree::Node;
use ymem_markdown::{Result, Writer, is_wide};
use ymem_model::{Problem, Unread};
use ymem_office::xml::{all_text, attribute, children, name, named, number};
use ymem_office::{Package, beside};
use ymem_pdf::layout::{Page, lay_out};
use ymem_pdf::{MAX_OCR_PAGES, Pages};

const POINTS_PER_MM: f32 = 72.0 / 25.4;
const A4_IN_MM: (f32, f32) = (210.0, 297.0);

pub(crate) fn read(bytes: &[u8], ocr: Option<&ymem_ocr::Engine>, out: &mut Writer) -> Result<()> {
    let package = Package::open(bytes)?;
    let mut recognise = ocr.map(ymem_ocr::page_reader).transpose()?;
    let documents: Vec<String> = package.read("OFD.xml", |root| named(root, "DocRoot").map(all_text).collect())?;
    let mut pages = Pages::default();
    let mut scans = Vec::new();
    let mut broken = Vec::new();
    let mut count = 0;
    for document in documents.iter().map(|path| beside("", path.trim())) {
        package.read(&document, |root| {
            let part = |node| beside(&document, attribute(node, "BaseLoc").unwrap_or_default());
            let templates =
                named(root, "TemplatePage").filter_map(|own| Some((attribute(own, "ID")?, part(own)))).collect();
            let pictures = pictures(&package, &document, root);
            let usual_size = page_size(root).unwrap_or(A4_IN_MM);
            for page in named(root, "Page") {
                count += 1;
                let laid = match read_page(&package, &part(page), &templates, usual_size) {
                    Ok((page, Some(picture))) if page.glyphs.is_empty() => {
                        let recognise = recognise.as_mut().filter(|_| count <= MAX_OCR_PAGES);
                        let laid = recognise.and_then(|read| read(&package.bytes(pictures.get(&picture)?).ok()?));
                        if laid.is_none() {
                            scans.push(count);
                        }
                        laid
                    }
                    Ok((page, _)) => Some(lay_out(page)),
                    Err(_) => {
                        broken.push(count);
                        None
                    }
                };
                pages.push(laid.unwrap_or_default(), Vec::new());
            }
        })?;
    }
    if broken.len() == count {
        return Err(Problem::damaged("it has no page that can be read"));
    }
    pages.write(out);
    if !scans.is_empty() {
        out.leave_out(Unread::Scans { pages: scans });
    }
    if !broken.is_empty() {
        out.leave_out(Unread::BrokenPages { pages: broken });
    }
    Ok(())
}

/// The part that holds each picture of a document, by the picture's id.
fn pictures(package: &Package<'_>, document: &str, root: Node<'_, '_>) -> HashMap<String, String> {
    let lists = named(root, "DocumentRes").chain(named(root, "PublicRes"));
    let read_list = |list: String| {
        package.read(&list, |root| {
            let folder = attribute(root, "BaseLoc").unwrap_or(".");
            let picture = |media| {
                let file = all_text(named(media, "MediaFile").next()?);
                let file = if file.starts_with('/') { file } else { format!("{folder}/{}", file.trim()) };
                Some((attribute(media, "ID")?.to_owned(), beside(&list, &file)))
            };
            named(root, "MultiMedia").filter_map(picture).collect::<Vec<_>>()
        })
    };
    lists.map(|list| beside(document, all_text(list).trim())).flat_map(read_list).flatten().collect()
}

fn numbers(text: &str) -> Vec<f32> {
    text.split_whitespace().filter_map(|number| number.parse().ok()).collect()
}

fn page_size(root: Node<'_, '_>) -> Option<(f32, f32)> {
    let [_, _, width, height] = numbers(&all_text(named(root, "PhysicalBox").next()?))[..] else { return None };
    Some((width, height))
}

/// A page with what its templates draw, and the id of its largest picture.
fn read_page(
    package: &Package<'_>,
    part: &str,
    templates: &HashMap<&str, String>,
    usual_size: (f32, f32),
) -> Result<(Page, Option<String>)> {
    package.read(part, |root| {
        let (width, height) = page_size(root).unwrap_or(usual_size);
        let mut page = Page::new(width * POINTS_PER_MM, height * POINTS_PER_MM);
        for template in children(root, "Template").filter_map(|own| templates.get(attribute(own, "TemplateID")?)) {
            package.read(template, |root| draw(root, &mut page))?;
        }
        draw(root, &mut page);
        let area = |picture: &Node<'_, '_>| -> f32 {
            numbers(attribute(*picture, "Boundary").unwrap_or_default()).iter().skip(2).product()
        };
        let largest = named(root, "ImageObject").max_by(|one, other| area(one).total_cmp(&area(other)));
        Ok((page, largest.map(|picture| attribute(picture, "ResourceID").unwrap_or_default().to_owned())))
    })?
}

fn draw(root: Node<'_, '_>, page: &mut Page) {
    for object in root.descendants().filter(|object| attribute(*object, "Visible") != Some("false")) {
        match name(object) {
            "TextObject" => draw_text(object, page),
            "PathObject" => draw_path(object, page),
            _ => {}
        }
    }
}

/// Takes a point from an object's own space to the page, in points.
fn placing(object: Node<'_, '_>) -> impl Fn(f32, f32) -> (f32, f32) + use<> {
    let list = |key: &str| numbers(attribute(object, key).unwrap_or_default());
    let [left, top, _, _] = list("Boundary").try_into().unwrap_or([0.0; 4]);
    let [a, b, c, d, e, f] = list("CTM").try_into().unwrap_or([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    move |x, y| ((left + a * x + c * y + e) * POINTS_PER_MM, (top + b * x + d * y + f) * POINTS_PER_MM)
}

/// The steps from each character to the next. `g 3 4.2` stands for three steps of 4.2.
fn steps(code: Node<'_, '_>, key: &str, count: usize) -> Vec<f32> {
    let mut words = attribute(code, key).unwrap_or_default().split_whitespace();
    let mut steps = Vec::new();
    while let Some(word) = words.next().filter(|_| steps.len() < count) {
        let (copies, step) = if word == "g" {
            (words.next().and_then(|own| own.parse().ok()), words.next())
        } else {
            (Some(1), Some(word))
        };
        let step: f32 = step.and_then(|step| step.parse().ok()).unwrap_or(0.0);
        steps.extend(std::iter::repeat_n(step, copies.unwrap_or(0usize).min(count)));
    }
    steps
}

fn draw_text(object: Node<'_, '_>, page: &mut Page) {
    let place = placing(object);
    let size: f32 = number(object, "Size").unwrap_or(3.5);
    let distance = |from: (f32, f32), to: (f32, f32)| (to.0 - from.0).hypot(to.1 - from.1);
    let (mut x, mut y) = (0.0, 0.0);
    for code in children(object, "TextCode") {
        x = number(code, "X").unwrap_or(x);
        y = number(code, "Y").unwrap_or(y);
        let chars: Vec<char> = all_text(code).chars().collect();
        let [across, down] = ["DeltaX", "DeltaY"].map(|key| steps(code, key, chars.len()));
        for (index, c) in chars.into_iter().enumerate() {
            // The fonts are not read. A step of up to an em is taken for the width of the character.
            let usual = if is_wide(c) { size } else { size / 2.0 };
            let width = across.get(index).copied().filter(|step| (0.0..=size * 1.05).contains(step)).unwrap_or(usual);
            let origin = place(x, y);
            let end = place(x + width.max(0.01), y);
            let top = place(x, y - size);
            page.add_text(&c.to_string(), origin, distance(origin, end), distance(origin, top));
            if let Some(glyph) = page.glyphs.last_mut() {
                glyph.angle = (end.1 - origin.1).atan2(end.0 - origin.0);
            }
            // Text that has only steps downwards is a vertical line.
            let usual_step = if down.is_empty() { usual } else { 0.0 };
            x += across.get(index).or(across.last()).copied().unwrap_or(usual_step);
            y += down.get(index).copied().unwrap_or(0.0);
        }
    }
}

/// Adds the straight lines of a path such as `M 0 0 L 10 0 C`.
fn draw_path(object: Node<'_, '_>, page: &mut Page) {
    let place = placing(object);
    let data: String = children(object, "AbbreviatedData").map(all_text).collect();
    let mut start = (0.0, 0.0);
    let mut at = start;
    let is_command = |c: char| c.is_ascii_uppercase();
    for (command, arguments) in data.matches(is_command).zip(data.split(is_command).skip(1)) {
        // `C` closes the path. It has no point, and goes back to the start.
        let end = if let [.., x, y] = numbers(arguments)[..] { place(x, y) } else { start };
        match command {
            "M" | "S" => start = end,
            "L" | "C" => page.add_rule(at, end),
            _ => {}
        }
        at = end;
    }
}
