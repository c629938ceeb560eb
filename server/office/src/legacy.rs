//! Word and PowerPoint, old and new, through office_oxide's common model.

use std::io::Cursor;

use office_oxide::ir::{Element, InlineContent, List, Section};
use office_oxide::{Document, DocumentFormat};
use ymem_model::Problem;
use ymem_text::Location;

use crate::markdown::Writer;
use crate::{MAX_INFLATED_BYTES, Result, sheets};

pub(crate) fn read(bytes: &[u8], format: DocumentFormat, out: &mut Writer) -> Result<()> {
    office_oxide::limits::set_max_package_bytes(MAX_INFLATED_BYTES);
    let document =
        Document::from_reader(Cursor::new(bytes.to_vec()), format).map_err(|error| match error.to_string() {
            cause if cause.contains("encrypt") || cause.contains("password") => Problem::Encrypted,
            cause if cause.contains("limit exceeded: ") => past_limit(&cause),
            cause => Problem::damaged(cause),
        })?;
    if let Some(workbook) = document.as_xlsx() {
        sheets::read_xlsx(workbook, bytes, out);
    } else if let Some(workbook) = document.as_xls() {
        sheets::read_xls(workbook, bytes, out);
    } else if matches!(format, DocumentFormat::Pptx | DocumentFormat::Ppt) {
        for (number, section) in (1..).zip(&document.to_ir().sections) {
            slide(number, section, out);
        }
    } else {
        pages(&document.to_ir().sections, out);
    }
    // Check for damage only if no text was found: `damage()` converts the whole document again, blank cells included.
    if !out.is_empty() {
        return Ok(());
    }
    match document.damage().first() {
        Some(damage) => Err(Problem::damaged(format!("{damage:?}"))),
        None => Ok(()),
    }
}

/// Keeps the last 200 bytes of the parser's message. The message may quote a name of any length from the file, and it
/// ends with the value of the limit.
fn past_limit(cause: &str) -> Problem {
    let start = cause.ceil_char_boundary(cause.len().saturating_sub(200));
    Problem::PastOfficeLimit { cause: cause[start..].to_owned() }
}

fn slide(number: usize, section: &Section, out: &mut Writer) {
    out.locate(Location::Slide(number));
    let title = section.title.as_deref().filter(|title| !title.trim().is_empty());
    out.heading(2, &title.map_or_else(|| format!("Slide {number}"), str::to_owned));
    for element in &section.elements {
        match element {
            Element::Heading(heading) if Some(inline(&heading.content).trim()) == title.map(str::trim) => {}
            Element::Heading(heading) => out.paragraph(&inline(&heading.content)),
            other => write(other, out),
        }
    }
    for notes in section.speaker_notes.iter() {
        out.aside("Notes", &plain(notes));
    }
}

/// Writes a Word document. Each distinct header and footer is written once, at the end, so as not to break up the text.
fn pages(sections: &[Section], out: &mut Writer) {
    let mut margins: Vec<String> = Vec::new();
    for section in sections {
        for element in section.elements.iter() {
            write(element, out);
        }
        let Section {
            header, footer, first_page_header, first_page_footer, even_page_header, even_page_footer, ..
        } = section;
        for margin in [header, footer, first_page_header, first_page_footer, even_page_header, even_page_footer]
            .into_iter()
            .flatten()
        {
            margins.extend(Some(plain(&margin.content)).filter(|text| !margins.contains(text)));
        }
    }
    for text in margins.iter() {
        out.aside("Header or footer", text);
    }
}

fn write(element: &Element, out: &mut Writer) {
    match element {
        Element::Heading(heading) => out.heading(heading.level.into(), &inline(&heading.content)),
        Element::Table(table) => {
            for caption in table.caption.iter() {
                out.paragraph(caption);
            }
            let spread = |cell: &office_oxide::ir::TableCell| {
                [plain(&cell.content)].into_iter().chain((1..cell.col_span.min(64)).map(|_| String::new()))
            };
            out.table(&table.rows.iter().map(|row| row.cells.iter().flat_map(spread).collect()).collect::<Vec<_>>());
        }
        Element::List(list) => items(list, 0, &mut |depth, text| out.item(depth, &text)),
        Element::TextBox(frame) => frame.content.iter().for_each(|element| write(element, out)),
        Element::Footnote(note) | Element::Endnote(note) => {
            out.aside(if note.author.is_some() { "Comment" } else { "Note" }, &plain(&note.content))
        }
        Element::CodeBlock(code) => out.code(&code.content),
        other => out.paragraph(&plain(std::slice::from_ref(other))),
    }
}

fn items(list: &List, depth: usize, each: &mut dyn FnMut(usize, String)) {
    for item in &list.items {
        each(depth, plain(&item.content));
        for nested in item.nested.iter() {
            items(nested, depth + 1, each);
        }
    }
}

/// The elements as plain text, with one line for each paragraph.
fn plain(elements: &[Element]) -> String {
    let mut lines = Vec::new();
    for element in elements {
        match element {
            Element::Heading(heading) => lines.push(inline(&heading.content)),
            Element::Paragraph(paragraph) => lines.push(inline(&paragraph.content)),
            Element::Table(table) => {
                lines.extend(table.rows.iter().flat_map(|row| &row.cells).map(|cell| plain(&cell.content)))
            }
            Element::List(list) => items(list, 0, &mut |_, text| lines.push(text)),
            Element::TextBox(frame) => lines.push(plain(&frame.content)),
            Element::Footnote(note) | Element::Endnote(note) => lines.push(plain(&note.content)),
            Element::CodeBlock(code) => lines.push(code.content.clone()),
            Element::Image(image) => lines.extend(image.alt_text.clone()),
            _ => {}
        }
    }
    lines.join("\n")
}

fn inline(content: &[InlineContent]) -> String {
    fn text(piece: &InlineContent) -> &str {
        match piece {
            InlineContent::Text(span) => &span.text,
            InlineContent::LineBreak => "\n",
            _ => "",
        }
    }
    content.iter().map(text).collect()
}
