//! The formats that office_oxide parses: Excel's, PowerPoint 97, and Word before 97.

use std::io::Cursor;

use office_oxide::ir::{self, Element, InlineContent, List, Section, VerticalAlign};
use office_oxide::{Document, DocumentFormat};
use ymem_markdown::{Block, FlowTable, Line, Marker, Result, Script, Style, SymbolFont, Writer, flatten};
use ymem_model::Problem;

use crate::embedded::read_object;
use crate::margins::margin_asides;
use crate::package::MAX_INFLATED_BYTES;
use crate::slide_records::Deck;
use crate::{ReadEmbedded, sheets};

pub fn read(bytes: &[u8], format: DocumentFormat, embedded: ReadEmbedded<'_>, out: &mut Writer) -> Result<()> {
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
    } else if let Some(deck) = document.as_ppt() {
        let records = Deck::read(bytes).filter(|records| records.slides.len() == deck.slides.len()).unwrap_or_default();
        for (index, (own, section)) in deck.slides.iter().zip(&document.to_ir().sections).enumerate() {
            let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
            let known: String = own.text_runs.iter().map(|run| letters(&run.text)).collect();
            let recorded = records.slides.get(index);
            let texts = recorded.into_iter().flat_map(|slide| &slide.texts);
            let lost = texts.filter(|text| !known.contains(&letters(text)));
            slide(index + 1, section, lost.cloned().map(Block::Paragraph).collect(), out);

            let objects = recorded.into_iter().flat_map(|slide| records.objects(slide));
            let read: Vec<Block> = objects.filter_map(|file| read_object(&file, embedded)).collect();
            (read.len()..own.ole_object_refs.len()).for_each(|_| out.leave_out_object());
            out.blocks(read);
        }
        out.blocks(margin_asides(deck.master_text.iter().map(|run| run.text.clone()).collect()));
    } else {
        pages(&document.to_ir().sections, out);
    }
    // Check for damage only if no text was found: `damage()` converts the whole document again, blank cells included.
    if !out.is_empty() {
        return Ok(());
    }
    match document.damage().first() {
        Some(damage) => Err(match damage.detail.split(['(', ')']).find(|part| part.contains("limit exceeded: ")) {
            Some(limit) => past_limit(limit),
            None => Problem::damaged(&damage.detail),
        }),
        None => Ok(()),
    }
}

/// Keeps the last 200 bytes of the parser's message. The message may quote a name of any length from the file, and it
/// ends with the value of the limit.
fn past_limit(cause: &str) -> Problem {
    let start = cause.ceil_char_boundary(cause.len().saturating_sub(200));
    Problem::PastOfficeLimit { cause: cause[start..].to_owned() }
}

fn slide(number: usize, section: &Section, mut content: Vec<Block>, out: &mut Writer) {
    content.extend(blocks(&section.elements));
    let first_heading = content.iter().position(|block| matches!(block, Block::Heading { .. }));
    let title = first_heading.map(|index| flatten([&content.remove(index)]));
    out.slide(number, title.as_deref().or(section.title.as_deref()).unwrap_or_default(), section.hidden);
    out.blocks(content.into_iter().map(|block| match block {
        Block::Heading { text, .. } => Block::Paragraph(text),
        other => other,
    }));
    for notes in section.speaker_notes.iter() {
        out.aside("Notes", &flatten(&blocks(notes)));
    }
    out.blocks(margin_asides(margins(section).collect()));
}

fn pages(sections: &[Section], out: &mut Writer) {
    for section in sections {
        out.blocks(blocks(&section.elements));
    }
    out.blocks(margin_asides(sections.iter().flat_map(margins).collect()));
}

fn margins(section: &Section) -> impl Iterator<Item = String> {
    let Section { header, footer, first_page_header, first_page_footer, even_page_header, even_page_footer, .. } =
        section;
    let all = [header, footer, first_page_header, first_page_footer, even_page_header, even_page_footer];
    all.into_iter().flatten().map(|margin| flatten(&blocks(&margin.content)))
}

fn blocks(elements: &[Element]) -> Vec<Block> {
    let mut all = Vec::new();
    for element in elements {
        match element {
            Element::Heading(own) => all.push(Block::Heading { level: own.level.into(), text: inline(&own.content) }),
            Element::Paragraph(paragraph) => all.push(Block::Paragraph(inline(&paragraph.content))),
            Element::Table(own) => all.extend(own.caption.clone().map(Block::Paragraph).into_iter().chain(table(own))),
            Element::List(list) => items(list, 0, &mut all),
            Element::TextBox(frame) => all.extend(blocks(&frame.content)),
            Element::Footnote(note) | Element::Endnote(note) => {
                let label = if note.author.is_some() { "Comment" } else { "Note" };
                all.push(Block::aside(label, flatten(&blocks(&note.content))));
            }
            Element::CodeBlock(code) => all.push(Block::Code(code.content.clone())),
            Element::Image(image) => all.extend(image.alt_text.clone().map(|text| Block::aside("Picture", text))),
            _ => {}
        }
    }
    all
}

fn table(source: &ir::Table) -> Vec<Block> {
    let mut table = FlowTable::default();
    for row in &source.rows {
        table.start_row(false);
        for cell in &row.cells {
            table.skip_covered();
            table.push(blocks(&cell.content), cell.col_span as usize, cell.row_span as usize);
        }
    }
    table.finish()
}

fn items(list: &List, depth: usize, all: &mut Vec<Block>) {
    for (number, item) in (u64::from(list.start_number.unwrap_or(1))..).zip(&list.items) {
        let marker = if list.ordered { Marker::Label(format!("{number}.")) } else { Marker::Bullet };
        all.push(Block::Item { depth, marker, text: flatten(&blocks(&item.content)) });
        for nested in item.nested.iter() {
            items(nested, depth + 1, all);
        }
    }
}

pub fn script(place: Option<&VerticalAlign>) -> Script {
    match place {
        Some(VerticalAlign::Superscript) => Script::Super,
        Some(VerticalAlign::Subscript) => Script::Sub,
        _ => Script::Normal,
    }
}

fn inline(content: &[InlineContent]) -> String {
    let mut line = Line::default();
    for piece in content {
        match piece {
            InlineContent::Text(span) => {
                let text = SymbolFont::apply(span.font_name.as_deref().and_then(SymbolFont::named), &span.text);
                line.push(&text, Style { struck: span.strikethrough, script: script(span.vertical_align.as_ref()) });
            }
            InlineContent::LineBreak => line.push_plain("\n"),
            _ => {}
        }
    }
    line.finish()
}
