//! Finds the words, columns, tables and paragraphs among the glyphs of a page.
//!
//! Lengths are in points, and `y` grows downwards. An "em" is the size of the text at hand.
//!
//! 1. `turns` sorts the glyphs by their direction, and turns each group upright.
//! 2. `words` joins glyphs that were drawn next to each other.
//! 3. `ruled` takes out the tables that have lines around their cells.
//! 4. `rows` groups the other words by their baseline, and `columns` cuts the page at its gutters.
//! 5. In each column, `unruled` finds the tables that only white space divides, and `paragraphs` takes the rest.

mod columns;
mod page;
mod paragraphs;
mod rows;
mod ruled;
mod turns;
mod unruled;
mod words;

use ymem_markdown::Table;

pub use self::page::{Glyph, Page};
use self::rows::Row;

/// The share of the page's height at its top and at its bottom where headers and footers are.
const MARGIN: f32 = 0.12;

/// A page in reading order.
#[derive(Default)]
pub struct Laid {
    pub(crate) parts: Vec<Part>,
    pub(crate) watermarks: Vec<String>,
}

pub(crate) struct Part {
    pub content: Content,
    /// It is a header or a footer.
    pub is_margin: bool,
}

pub(crate) enum Content {
    Text(Text),
    /// `columns` has the left and the right edge of each.
    Table {
        table: Table,
        columns: Vec<(f32, f32)>,
    },
}

/// A paragraph or a heading.
pub(crate) struct Text {
    pub lines: Vec<TextLine>,
    pub size: f32,
}

pub(crate) struct TextLine {
    pub text: String,
    /// The line ends only because it is full.
    pub runs_on: bool,
}

impl Text {
    pub fn bytes(&self) -> usize {
        self.lines.iter().map(|line| line.text.len()).sum()
    }

    pub fn printed(&self) -> String {
        self.lines.iter().flat_map(|line| [&line.text, "\n"]).collect()
    }

    /// Whether the text stops in the middle of a sentence.
    pub fn breaks_off(&self) -> bool {
        self.lines.last().is_some_and(|line| line.runs_on && !paragraphs::ends_sentence(&line.text))
    }
}

impl Laid {
    /// A page whose paragraphs are known already. Each is given as its printed lines.
    pub fn of_paragraphs(paragraphs: impl IntoIterator<Item = Vec<String>>) -> Self {
        let part = |lines: Vec<String>| {
            let longest = lines.iter().map(String::len).max().unwrap_or(0);
            let lines =
                lines.into_iter().map(|text| TextLine { runs_on: text.len() * 5 >= longest * 4, text }).collect();
            Part { content: Content::Text(Text { lines, size: 0.1 }), is_margin: false }
        };
        Self { parts: paragraphs.into_iter().map(part).collect(), watermarks: Vec::new() }
    }

    /// The letters of the page's body, without digits, so that pages that differ only in their number are alike.
    pub(crate) fn letters(&self) -> String {
        let text = |part: &Part| match &part.content {
            Content::Text(text) if !part.is_margin => text.printed(),
            _ => String::new(),
        };
        self.parts.iter().map(text).collect::<String>().replace(|c: char| !c.is_alphabetic(), "")
    }
}

/// Lays out a page whose text is all upright. `is_main` is whether most of the printed page runs in this direction.
/// Only such text can be a header or a footer.
fn lay_out_upright(page: &Page, is_main: bool) -> Vec<Part> {
    let mut words = words::of(page);
    let mut tables = ruled::take_tables(&page.rules, &mut words);
    let mut rows = rows::of(words);
    let footer_rows = if is_main { margin_rows(rows.iter().rev(), page.height) } else { 0 };
    let footer = rows.split_off(rows.len() - footer_rows);
    let header_rows = if is_main { margin_rows(rows.iter(), page.height) } else { 0 };
    let header: Vec<Row> = rows.drain(..header_rows).collect();

    let margin = |rows: Vec<Row>| {
        paragraphs::of(&rows, None).into_iter().map(|text| Part { content: Content::Text(text), is_margin: true })
    };
    let mut parts: Vec<Part> = margin(header).collect();
    for column in columns::cut(rows) {
        let contents = column_contents(&column, &mut tables);
        parts.extend(contents.into_iter().map(|content| Part { content, is_margin: false }));
    }
    parts.extend(margin(footer));
    parts
}

/// How many of `rows`, which start at an edge of the page, are in its margin and stand apart from the body.
fn margin_rows<'a>(rows: impl Iterator<Item = &'a Row>, height: f32) -> usize {
    let rows: Vec<&Row> = rows.take(4).collect();
    let is_in_margin =
        |row: &Row| !(height * MARGIN..height * (1.0 - MARGIN)).contains(&row.y) && row.table().is_none();
    let is_last = |pair: &[&Row]| {
        let is_apart = (pair[0].y - pair[1].y).abs() > pair[0].size.max(pair[1].size) * 2.0;
        // The top row of a table may be far from the next too.
        let is_table = pair[0].chunks.len() > 1 && pair[1].chunks.len() >= pair[0].chunks.len().max(3);
        is_apart && !is_table && pair[0].size <= pair[1].size * 1.1
    };
    let candidates = rows.windows(2).take_while(|pair| is_in_margin(pair[0]));
    candidates.enumerate().find(|(_, pair)| is_last(pair)).map_or(0, |(index, _)| index + 1)
}

/// `tables` are the ruled tables of the page, each of which has a word that stands in for it.
fn column_contents(column: &[Row], tables: &mut [Option<Content>]) -> Vec<Content> {
    let edges = paragraphs::edges(column);
    let running_text = |rows: &[Row]| paragraphs::of(rows, Some(edges)).into_iter().map(Content::Text);
    let mut contents = Vec::new();
    let mut text_start = 0;
    let mut at = 0;
    while at < column.len() {
        let Some((found, row_count)) = tables_at(&column[at..], tables) else {
            at += 1;
            continue;
        };
        contents.extend(running_text(&column[text_start..at]));
        contents.extend(found);
        at += row_count;
        text_start = at;
    }
    contents.extend(running_text(&column[text_start..]));
    contents
}

/// The tables that start in the first of `rows`, after any text beside them, and how many rows they take up.
fn tables_at(rows: &[Row], ruled_tables: &mut [Option<Content>]) -> Option<(Vec<Content>, usize)> {
    let row = rows.first()?;
    if row.table().is_none() {
        let (table, row_count) = unruled::table_at(rows)?;
        return Some((vec![table], row_count));
    }
    let beside = paragraphs::of(std::slice::from_ref(row), None).into_iter().map(Content::Text);
    let tables = row.words.iter().filter_map(|word| ruled_tables[word.table?].take());
    Some((beside.chain(tables).collect(), 1))
}

pub fn lay_out(page: Page) -> Laid {
    let (pages, slanted) = turns::sort(page);
    let upright = pages.iter().enumerate().flat_map(|(index, page)| lay_out_upright(page, index == 0));
    let mut laid = Laid { parts: upright.collect(), watermarks: Vec::new() };
    for phrase in slanted {
        if phrase.is_watermark {
            laid.watermarks.push(phrase.text);
        } else {
            let text = Text { lines: vec![TextLine { text: phrase.text, runs_on: false }], size: 0.0 };
            laid.parts.push(Part { content: Content::Text(text), is_margin: true });
        }
    }
    laid.watermarks.sort_by_key(|text| std::cmp::Reverse(text.len()));
    laid
}
