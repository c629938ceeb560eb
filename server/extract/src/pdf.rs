//! PDF, page by page.

use unpdf::{Block, ErrorKind, Page, ParseOptions};
use ymem_model::Problem;
use ymem_text::Location;

use crate::Result;
use crate::line_breaks::{Lexicon, runs_on};
use crate::markdown::Writer;

const MAX_STAMP_BYTES: usize = 60;

pub(crate) fn read(bytes: &[u8], out: &mut Writer) -> Result<()> {
    let options = ParseOptions::new().lenient().sequential().with_resources(false).with_ocr_suppression(false);
    let document = unpdf::parse_bytes_with_options(bytes, options).map_err(|error| match error.kind() {
        ErrorKind::Encrypted | ErrorKind::InvalidPassword => Problem::Encrypted,
        _ => Problem::damaged(error),
    })?;
    let texts: Vec<String> = document.pages.iter().map(Page::plain_text).collect();
    if document.pages.is_empty() {
        return Err(Problem::damaged("it has no page that can be read"));
    }
    // Scanner apps stamp their name on every page. A scan with no other text is treated as having none.
    let is_stamped = texts.len() > 1 && texts.iter().all(|text| *text == texts[0] && text.len() < MAX_STAMP_BYTES);
    if !(is_stamped && document.pages.iter().all(|page| page.image_op_count > 0)) {
        let lexicon = Lexicon::of(&texts.join("\n"));
        for page in document.pages.iter() {
            write(page, &lexicon, out);
        }
    }
    if out.is_empty() { Err(Problem::Picture) } else { Ok(()) }
}

fn write(page: &Page, lexicon: &Lexicon, out: &mut Writer) {
    out.locate(Location::Page(page.number as usize));
    let mut running = String::new();
    for block in &page.elements {
        let body = match block {
            Block::Paragraph(paragraph) if paragraph.heading_level().is_none() => paragraph.plain_text(),
            _ => String::new(),
        };
        if !runs_on(running.trim_end(), body.trim_start()) {
            out.paragraph(&lexicon.mend(&std::mem::take(&mut running)));
        }
        running.extend([" ", body.trim()]);
        match block {
            Block::Paragraph(paragraph) => {
                for level in paragraph.heading_level().into_iter() {
                    out.heading(level.into(), &lexicon.mend(&paragraph.plain_text()));
                }
            }
            Block::Table(table) => {
                let cells =
                    |row: &unpdf::TableRow| row.cells.iter().map(|cell| lexicon.mend(&cell.plain_text())).collect();
                out.table(&table.rows.iter().map(cells).collect::<Vec<_>>());
            }
            Block::Code { content } => out.code(content),
            Block::Raw { content } => out.text(content),
            _ => {}
        }
    }
    out.paragraph(&lexicon.mend(&running));
}
