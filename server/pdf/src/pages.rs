//! Writes the pages of a document, and decides what one page alone cannot tell: which text is large enough to be a
//! heading, which words were split at a line's end, and what goes on from one page to the next.

use std::collections::HashMap;

use ymem_markdown::{Block, Lexicon, Marker, Row, Table, Writer, header_of, is_amount};
use ymem_text::Location;

use crate::layout::{Content, Laid, Part, Text};

/// Text that is this many times as large as the body text is a heading of level 1, 2 or 3.
const HEADING_SIZES: [f32; 3] = [1.6, 1.3, 1.13];
const MAX_HEADING_CHARS: usize = 150;
/// Columns on two pages are the same if they start within this many points of each other.
const SAME_COLUMN: f32 = 12.0;

#[derive(Default)]
pub struct Pages {
    pages: Vec<(Laid, Vec<Block>)>,
}

impl Pages {
    pub fn push(&mut self, page: Laid, comments: Vec<Block>) {
        self.pages.push((page, comments));
    }

    pub fn write(self, out: &mut Writer) {
        self.write_pages(true, out);
    }

    /// Writes no page marks, as for a single picture.
    pub fn write_unnumbered(self, out: &mut Writer) {
        self.write_pages(false, out);
    }

    fn write_pages(mut self, is_numbered: bool, out: &mut Writer) {
        let body_size = self.body_size();
        let mut lexicon = Lexicon::default();
        if self.texts().flat_map(|text| &text.lines).any(|line| line.text.ends_with('-')) {
            self.texts().for_each(|text| lexicon.learn(&text.printed()));
        }
        let mut continues = vec![false; self.pages.len()];
        for (index, continues) in continues.iter_mut().enumerate().skip(1) {
            let (before, after) = self.pages.split_at_mut(index);
            let (page, comments) = &mut before[index - 1];
            *continues = carry_over(&mut page.parts, &mut after[0].0.parts) && comments.is_empty();
        }
        let mut watermarks: Vec<String> = Vec::new();
        for (number, (page, comments)) in (1..).zip(self.pages) {
            if is_numbered {
                out.locate(Location::Page(number));
            }
            if continues[number - 1] {
                out.continue_paragraph();
            }
            for watermark in page.watermarks {
                // The edge of the page may cut off some of the copies.
                if !watermarks.iter().any(|known| known.contains(&watermark)) {
                    out.aside("Watermark", &watermark);
                    watermarks.push(watermark);
                }
            }
            for part in page.parts {
                match part.content {
                    Content::Text(text) => write_text(&text, (!part.is_margin).then_some(body_size), &lexicon, out),
                    Content::Table { table, .. } => out.table(table),
                }
            }
            out.blocks(comments);
        }
    }

    fn texts(&self) -> impl Iterator<Item = &Text> {
        self.pages.iter().flat_map(|(page, _)| &page.parts).filter_map(|part| match &part.content {
            Content::Text(text) => Some(text),
            Content::Table { .. } => None,
        })
    }

    /// The size that most of the text has.
    fn body_size(&self) -> f32 {
        let mut bytes_by_size = HashMap::<u32, usize>::new();
        for text in self.texts() {
            *bytes_by_size.entry((text.size * 2.0).round() as u32).or_default() += text.bytes();
        }
        let commonest = bytes_by_size.into_iter().max_by_key(|&(size, bytes)| (bytes, size));
        commonest.map_or(10.0, |(size, _)| size as f32 / 2.0)
    }
}

/// `body_size` is `None` for text that cannot be a heading.
fn write_text(text: &Text, body_size: Option<f32>, lexicon: &Lexicon, out: &mut Writer) {
    let level = body_size.and_then(|body| HEADING_SIZES.iter().position(|factor| text.size >= body * factor));
    let mut joined = String::new();
    for (index, line) in text.lines.iter().enumerate() {
        if index == 0 || text.lines[index - 1].runs_on {
            lexicon.join(&mut joined, &line.text);
        } else {
            joined.extend(["\n", &line.text]);
        }
    }
    let is_short = text.lines.len() <= 3 && joined.chars().count() <= MAX_HEADING_CHARS;
    let is_title = is_short && joined.chars().filter(|c| c.is_alphabetic()).count() > 1 && !joined.ends_with('。');
    match (level, joined.strip_prefix('•')) {
        (_, Some(item)) if !item.contains('\n') => out.item(0, &Marker::Bullet, item),
        (Some(level), _) if is_title => out.heading(level + 1, &joined),
        _ => out.paragraph(&joined),
    }
}

/// Links the end of one page's body to the start of the next one's. True if a sentence runs across.
fn carry_over(page: &mut [Part], next: &mut [Part]) -> bool {
    let Some(last) = page.iter().rposition(|part| !part.is_margin) else { return false };
    let Some(first) = next.iter().position(|part| !part.is_margin) else { return false };
    match (&page[last].content, &mut next[first].content) {
        (Content::Text(text), Content::Text(rest)) if text.breaks_off() && (text.size - rest.size).abs() < 1.0 => {
            // Footers and headers step aside, so that only the page's mark stands inside the sentence.
            page[last..].rotate_left(1);
            next[..=first].rotate_right(1);
            return true;
        }
        (Content::Table { table, columns }, Content::Table { table: rest, columns: own }) => {
            let is_aligned = |(one, other): (&(f32, f32), &(f32, f32))| {
                (one.0 - other.0).abs() < SAME_COLUMN || (one.1 - other.1).abs() < SAME_COLUMN
            };
            if columns.len() == own.len()
                && columns.iter().zip(own.iter()).filter(|pair| is_aligned(*pair)).count() * 2 > own.len()
            {
                repeat_header(table, rest);
            }
        }
        _ => {}
    }
    false
}

/// Gives the header of `table` to its continuation `rest`, unless that has one.
fn repeat_header(table: &Table, rest: &mut Table) {
    let has_amounts = |row: &Row| row.filled().any(|(_, cell)| is_amount(cell));
    let header = header_of(table);
    let Some(first) = rest.rows.first() else { return };
    let is_repeated = table.rows.iter().take(4).any(|row| row.cells == first.cells);
    let has_own_header = !has_amounts(first) && rest.rows.iter().any(has_amounts);
    let is_data = header.filled().filter(|(_, cell)| is_amount(cell) && cell.len() != 4).count() > 0;
    if !is_repeated && !has_own_header && !is_data {
        rest.insert_header(header.cells);
    }
}
