//! Rows as spreadsheets store them, with repeats and skipped columns. A few bytes can stand for billions of cells.

use crate::table::Row;
use crate::writer::Writer;

/// The number of columns in an Excel sheet.
pub const MAX_COLUMNS: usize = 16_384;
/// The bytes that separators add to every cell of a Markdown table, even a blank one.
const BYTES_AROUND_A_CELL: usize = 3;
/// Row numbers are capped far above any real sheet's, so that adding a hit's offset in its table cannot overflow.
const MAX_ROW_NUMBER: usize = i32::MAX as usize;

pub struct SparseRow {
    /// Counts from 1.
    pub number: usize,
    /// How many times this row is repeated, counting the first.
    pub copies: usize,
    pub cells: Vec<SparseCell>,
    pub is_hidden: bool,
}

pub struct SparseCell {
    /// Counts from 0. If that column is taken, the cell goes in the next free one.
    pub column: usize,
    pub copies: usize,
    pub text: String,
    /// What it holds, if that is not what it shows.
    pub value: Option<String>,
}

impl SparseRow {
    /// Estimates the bytes of Markdown that this row and its repeats will produce.
    fn text_bytes(&self) -> usize {
        let mut width = 0;
        let mut bytes: usize = 0;
        for cell in &self.cells {
            width = cell.column.max(width).saturating_add(cell.copies);
            let one_cell = cell.text.len() + cell.value.as_ref().map_or(0, String::len);
            bytes = bytes.saturating_add(one_cell.saturating_mul(cell.copies));
        }
        let one_copy = bytes.saturating_add(width.saturating_mul(BYTES_AROUND_A_CELL));
        one_copy.saturating_mul(self.copies)
    }
}

/// Expands sparse rows into full rows. If the result would exceed the limit on text, it returns no rows and marks the
/// writer as overflowed, so that the file is refused.
pub fn spread(sparse_rows: Vec<SparseRow>, out: &mut Writer) -> Vec<Row> {
    let bytes = sparse_rows.iter().map(SparseRow::text_bytes).fold(0, usize::saturating_add);
    if !out.make_room_for_cells(bytes) {
        return Vec::new();
    }
    let mut rows = Vec::new();
    for row in sparse_rows {
        if row.cells.is_empty() || row.copies == 0 {
            continue;
        }
        let mut cells = Vec::new();
        let mut values = Vec::new();
        for cell in row.cells {
            cells.resize(cell.column.max(cells.len()), String::new());
            if let Some(value) = cell.value {
                values.extend((cells.len()..).zip(std::iter::repeat_n(value, cell.copies)));
            }
            cells.extend(std::iter::repeat_n(cell.text, cell.copies));
        }
        for (copy, (cells, values)) in std::iter::repeat_n((cells, values), row.copies).enumerate() {
            let number = row.number.saturating_add(copy).min(MAX_ROW_NUMBER);
            rows.push(Row { number, cells, values, is_hidden: row.is_hidden });
        }
    }
    rows.sort_by_key(|row| row.number);
    rows
}
