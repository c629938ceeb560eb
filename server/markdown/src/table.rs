//! A table as a grid of texts, with its merged cells.

use std::ops::Range;

use crate::inline::one_line;

#[derive(Clone, Default, Debug)]
pub struct Table {
    /// In ascending order of their numbers. Empty rows may be missing.
    pub rows: Vec<Row>,
    /// The text of a merged cell is in its top left place.
    pub merges: Vec<Merge>,
    pub hidden_columns: Vec<Range<usize>>,
    /// How many rows the file marks as the header, or 0 if it does not say.
    pub header_rows: usize,
}

#[derive(Clone, Default, Debug)]
pub struct Row {
    /// Counts from 1.
    pub number: usize,
    pub cells: Vec<String>,
    /// What some of the cells hold, by their columns, as a `CellValue` has it.
    pub values: Vec<(usize, String)>,
    pub is_hidden: bool,
}

#[derive(Clone, Debug)]
pub struct Merge {
    /// Row numbers.
    pub rows: Range<usize>,
    /// Counted from 0.
    pub columns: Range<usize>,
}

/// The value to keep for a cell that holds `value`. `None` if its `shown` text says the same.
pub fn true_value(shown: &str, value: String) -> Option<String> {
    let is_same_number = || value.parse().is_ok_and(|number: f64| ymem_text::amount(shown, '.') == Some(number));
    (shown != value && !is_same_number()).then(|| one_line(&value))
}

impl Row {
    pub fn new(number: usize, cells: Vec<String>) -> Self {
        Self { number, cells, ..Self::default() }
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trim())
    }

    /// The cells that have text, with their columns.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(|cell| cell.trim()).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    pub fn words(&self) -> String {
        self.filled().map(|(_, cell)| cell).collect::<Vec<_>>().join(" ")
    }

    /// The number of columns up to the last cell that has text.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
    }

    pub(crate) fn set(&mut self, column: usize, text: String) {
        self.cells.resize(self.cells.len().max(column + 1), String::new());
        self.cells[column] = text;
    }
}

impl Table {
    pub fn of(rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let rows = (1..).zip(rows).map(|(number, cells)| Row::new(number, cells)).collect();
        Self { rows, ..Self::default() }
    }

    pub fn width(&self) -> usize {
        self.rows.iter().map(Row::width).max().unwrap_or(0)
    }

    pub fn drop_empty_columns(&mut self) {
        let mut is_used = vec![false; self.width()];
        for (column, _) in self.rows.iter().flat_map(Row::filled) {
            is_used[column] = true;
        }
        let used: Vec<usize> = (0..is_used.len()).filter(|&column| is_used[column]).collect();
        let moved = |column: usize| used.partition_point(|&kept| kept < column);
        for row in &mut self.rows {
            let mut keeps = is_used.iter();
            row.cells.retain(|_| keeps.next() == Some(&true));
        }
        // A merged cell whose own column goes has no text.
        self.merges.retain(|merge| is_used.get(merge.columns.start) == Some(&true));
        for merge in &mut self.merges {
            merge.columns = moved(merge.columns.start)..moved(merge.columns.end);
        }
    }

    /// Puts a row above all the others, as the whole header.
    pub fn insert_header(&mut self, cells: Vec<String>) {
        self.rows.iter_mut().for_each(|row| row.number += 1);
        self.merges.iter_mut().for_each(|merge| merge.rows = merge.rows.start + 1..merge.rows.end + 1);
        self.rows.insert(0, Row::new(1, cells));
        self.header_rows = 1;
    }

    /// The places in `rows` of the rows with these numbers.
    pub(crate) fn indexes(&self, numbers: &Range<usize>) -> Range<usize> {
        let index = |number: usize| self.rows.partition_point(|row| row.number < number);
        index(numbers.start)..index(numbers.end.max(numbers.start))
    }

    /// The text of a merged cell.
    pub(crate) fn text_of(&self, merge: &Merge) -> &str {
        let top = self.rows.get(self.indexes(&merge.rows).start).filter(|row| row.number == merge.rows.start);
        top.map_or("", |row| row.cell(merge.columns.start))
    }

    /// How many bytes `repeat_merged_cells` would add, at most.
    pub(crate) fn repeated_bytes(&self) -> usize {
        let bytes = |merge: &Merge| {
            let copies = self.indexes(&merge.rows).len().saturating_sub(1);
            copies.saturating_mul(self.text_of(merge).len().saturating_add(merge.columns.start))
        };
        self.merges.iter().map(bytes).fold(0, usize::saturating_add)
    }

    /// Copies each merged cell's text into every row that it spans, so that a row can be quoted alone.
    pub(crate) fn repeat_merged_cells(&mut self) {
        for merge in self.merges.clone() {
            let text = self.text_of(&merge).to_owned();
            for index in self.indexes(&merge.rows).skip(1).take_while(|_| !text.is_empty()) {
                self.rows[index].set(merge.columns.start, text.clone());
                // A repeated word needs no mark, since nothing adds words up.
                if text.contains(char::is_numeric) {
                    self.rows[index].values.push((merge.columns.start, ymem_text::REPEATED.to_owned()));
                }
            }
        }
    }

    /// Empties the places that a merged cell covers. A sheet may keep old values there, which nobody sees.
    pub(crate) fn clear_covered_cells(&mut self) {
        for merge in self.merges.clone() {
            let indexes = self.indexes(&merge.rows);
            for row in &mut self.rows[indexes] {
                let is_top = row.number == merge.rows.start;
                let covered = row.cells.iter_mut().take(merge.columns.end).skip(merge.columns.start);
                covered.skip(usize::from(is_top)).for_each(String::clear);
                row.values.retain(|(column, _)| row.cells.get(*column).is_some_and(|cell| !cell.is_empty()));
            }
        }
    }
}
