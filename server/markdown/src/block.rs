//! The blocks of a document whose text flows, and its tables, whose cells hold blocks in turn.

use crate::inline::one_line;
use crate::numbering::Marker;
use crate::table::{Merge, Row, Table};

/// A wider span is cut to this. Browsers have a similar limit.
const MAX_SPAN: usize = 1000;

#[derive(Clone, Debug)]
pub enum Block {
    Heading {
        level: usize,
        text: String,
    },
    Paragraph(String),
    Item {
        depth: usize,
        marker: Marker,
        text: String,
    },
    Code(String),
    Table(Table),
    /// A footnote, a comment or the like, which stands beside the text.
    Aside {
        label: String,
        text: String,
    },
    /// Says that the paragraph before it has hidden text, which is left out.
    HiddenText,
    /// The finished text of an embedded document.
    Markdown(String),
}

impl Block {
    pub fn aside(label: &str, text: impl Into<String>) -> Self {
        Self::Aside { label: label.to_owned(), text: text.into() }
    }

    fn is_beside_text(&self) -> bool {
        matches!(self, Self::Aside { .. } | Self::HiddenText)
    }
}

/// The text of some blocks, for a place that holds only one line, such as a cell or a footnote.
pub fn flatten<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> String {
    let text = |block: &Block| match block {
        Block::Item { marker: Marker::Label(label), text, .. } => format!("{label} {text}"),
        Block::Heading { text, .. } | Block::Item { text, .. } => text.clone(),
        Block::Paragraph(text) | Block::Code(text) | Block::Markdown(text) => text.clone(),
        Block::Table(table) => table.rows.iter().map(Row::words).collect::<Vec<_>>().join("; "),
        Block::Aside { label, text } if !text.trim().is_empty() => format!("({label}: {text})"),
        Block::Aside { .. } | Block::HiddenText => String::new(),
    };
    one_line(&blocks.into_iter().map(text).collect::<Vec<_>>().join("\n"))
}

/// Builds a table cell by cell, from left to right.
#[derive(Default)]
pub struct FlowTable {
    table: Table,
    /// What the cells hold, in order.
    contents: Vec<Block>,
    /// For each column, the last cell that was put in it, as an index into the table's merges.
    latest: Vec<Option<usize>>,
}

impl FlowTable {
    /// `is_header` is whether the file marks the row as part of the header.
    pub fn start_row(&mut self, is_header: bool) {
        if is_header && self.table.header_rows == self.table.rows.len() {
            self.table.header_rows += 1;
        }
        self.table.rows.push(Row::new(self.table.rows.len() + 1, Vec::new()));
    }

    pub fn hide_row(&mut self) {
        if let Some(row) = self.table.rows.last_mut() {
            row.is_hidden = true;
        }
    }

    /// Leaves cells of the current row empty.
    pub fn skip(&mut self, columns: usize) {
        if let Some(row) = self.table.rows.last_mut() {
            let width = (row.cells.len() + columns.min(MAX_SPAN)).min(crate::MAX_COLUMNS);
            row.cells.resize(width.max(row.cells.len()), String::new());
        }
    }

    /// Skips the columns that cells from the rows above reach down into. HTML has no cells in those places.
    pub fn skip_covered(&mut self) {
        while self.cell_above().is_some_and(|above| self.table.merges[above].rows.end > self.table.rows.len()) {
            if let Some(row) = self.table.rows.last_mut() {
                row.cells.push(String::new());
            }
        }
    }

    /// Adds a cell that spans this many columns and rows.
    pub fn push(&mut self, content: Vec<Block>, columns: usize, rows: usize) {
        let Some(row) = self.table.rows.last_mut() else { return };
        let columns = row.cells.len()..row.cells.len() + columns.clamp(1, MAX_SPAN);
        let rows = row.number..row.number.saturating_add(rows.max(1));
        row.cells.push(flatten(content.iter().filter(|block| !block.is_beside_text())));
        self.skip(columns.len() - 1);
        self.latest.resize(self.latest.len().max(columns.end), None);
        self.latest[columns.clone()].fill(Some(self.table.merges.len()));
        self.table.merges.push(Merge { rows, columns });
        self.contents.extend(content);
    }

    /// Makes the cell above reach down into the current row. Word has an empty cell in each such place.
    pub fn continue_from_above(&mut self, columns: usize) {
        if let Some(above) = self.cell_above() {
            self.table.merges[above].rows.end = self.table.rows.len() + 1;
        }
        self.skip(columns.max(1));
    }

    fn cell_above(&self) -> Option<usize> {
        *self.latest.get(self.table.rows.last()?.cells.len())?
    }

    /// The table, and then the notes of its cells. A table of one column is only layout, and gives what its cells hold.
    pub fn finish(mut self) -> Vec<Block> {
        self.table.merges.retain(|merge| merge.rows.len() > 1 || merge.columns.len() > 1);
        self.table.drop_empty_columns();
        if self.table.width() < 2 {
            return self.contents;
        }
        let beside = self.contents.into_iter().filter(Block::is_beside_text);
        std::iter::once(Block::Table(self.table)).chain(beside).collect()
    }
}
