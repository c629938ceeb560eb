//! Finds a table's header below its title rows, and joins a header of several rows into one.

use std::ops::Range;

use crate::table::{Merge, Row, Table};

/// The header is looked for among this many rows.
const TOP_ROWS: usize = 20;
const MAX_HEADER_ROWS: usize = 4;
const MAX_GROUP_CHARS: usize = 80;

/// Whether a cell holds a number, with any sign, currency or brackets around it. A date counts too.
pub fn is_amount(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit()) && !cell.contains(char::is_alphabetic)
}

/// Whether a cell is data. A year may as well name a column.
pub fn is_value(cell: &str) -> bool {
    is_amount(cell) && !cell.parse().is_ok_and(|year: u32| (1900..2100).contains(&year))
}

/// The header of a table as one row.
pub fn header_of(table: &Table) -> Row {
    if table.rows.is_empty() {
        return Row::default();
    }
    let top = Top::of(&table.rows, &table.merges);
    top.joined(top.header(table.header_rows))
}

/// The top of a table. Its rows all have text, and merged cells are already repeated downwards.
pub(crate) struct Top<'a> {
    rows: &'a [Row],
    merges: Vec<&'a Merge>,
}

impl<'a> Top<'a> {
    pub fn of(rows: &'a [Row], merges: &'a [Merge]) -> Self {
        let rows = &rows[..rows.len().min(TOP_ROWS)];
        let is_near = |merge: &&Merge| rows.iter().any(|row| merge.rows.contains(&row.number));
        Self { rows, merges: merges.iter().filter(is_near).collect() }
    }

    /// The rows of the header. Those above it are titles and notes. `marked` rows are the header by the file's word.
    pub fn header(&self, marked: usize) -> Range<usize> {
        let fullest = self.rows.iter().map(|row| row.filled().count()).max().unwrap_or(0);
        let start = (0..self.rows.len()).find(|&index| !self.is_title(index, fullest)).unwrap_or(0);
        let mut end = start + 1;
        // A table has at least one row below its header.
        let last = self.rows.len().saturating_sub(1).min(start + MAX_HEADER_ROWS);
        let is_marked = |index: usize| self.rows[index].number <= marked && marked <= start + MAX_HEADER_ROWS;
        while end < last && (is_marked(end) || self.continues_header(start, end)) {
            end += 1;
        }
        start..end
    }

    fn merge_at(&self, row: &Row, column: usize) -> Option<&Merge> {
        self.merges.iter().copied().find(|merge| merge.rows.contains(&row.number) && merge.columns.contains(&column))
    }

    fn is_title(&self, index: usize, fullest: usize) -> bool {
        let row = &self.rows[index];
        let filled = row.filled().count();
        let is_data = row.filled().any(|(_, cell)| is_value(cell)) && filled * 2 > fullest;
        let is_one_number = filled == 1 && row.filled().all(|(_, cell)| is_value(cell) && cell.parse::<f64>().is_ok());
        // The corner above the labels of the rows is often empty.
        let lacks_corner = filled + 1 == fullest && row.cell(0).is_empty() && row.width() == fullest;
        if filled == fullest || is_data || is_one_number || (lacks_corner && self.merge_at(row, 1).is_none()) {
            return false;
        }
        let span = |column: usize| self.merge_at(row, column).map_or(1, |merge| merge.columns.len());
        let covered: usize = row.filled().map(|(column, _)| span(column)).sum();
        // Rows such as "Prepared by: Ann | Date: 4 August" describe the table.
        let labels = row.filled().filter(|(_, cell)| cell.contains([':', '：'])).count();
        let is_set_apart = self.rows.get(index + 1).is_some_and(|next| next.number > row.number + 1);
        let is_above_header = covered == filled && self.is_above_names(index) && self.is_full(index + 1, fullest);
        let is_sparse = (covered * 2 <= fullest || is_above_header) && !self.names_groups(index);
        filled == 1 || labels * 2 >= filled || is_sparse || (is_set_apart && filled * 4 <= fullest * 3)
    }

    /// Whether the row at `index` is the next row of the header that begins at `start`.
    fn continues_header(&self, start: usize, index: usize) -> bool {
        let (above, row) = (&self.rows[index - 1], &self.rows[index]);
        if row.number != above.number + 1 {
            return false;
        }
        let is_divided = |merge: &&Merge| {
            let parts = row.filled().filter(|(column, _)| merge.columns.contains(column)).count();
            merge.rows.end == row.number && parts > 1 && !above.cell(merge.columns.start).is_empty()
        };
        // In a form, a wide cell holds a label with its value, and names no group.
        let is_field = |(_, cell): (usize, &str)| {
            cell.chars().count() > MAX_GROUP_CHARS
                || cell.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > 4)
        };
        let reaches_down = |merge: &&Merge| merge.rows.start == self.rows[start].number && merge.rows.end > row.number;
        let has_values = row.filled().any(|(_, cell)| is_value(cell));
        let is_below_groups = self.merges.iter().any(is_divided) && !above.filled().any(is_field);
        (is_below_groups && (!has_values || self.merges.iter().any(reaches_down))) || self.names_groups(index - 1)
    }

    fn is_full(&self, index: usize, fullest: usize) -> bool {
        self.rows[index].filled().count() == fullest
    }

    /// Whether a row of words has gaps in which the next row has words, above numbers.
    fn is_above_names(&self, index: usize) -> bool {
        let [row, names, data, ..] = &self.rows[index..] else { return false };
        let is_words = |row: &Row| row.filled().all(|(_, cell)| !is_value(cell));
        let first_filled = row.filled().next().map_or(usize::MAX, |(column, _)| column);
        let is_in_gap = |column: usize| column > first_filled && row.cell(column).is_empty();
        let names_numbers = |(column, _): (usize, &str)| is_in_gap(column) && is_value(data.cell(column));
        names.number == row.number + 1 && is_words(row) && is_words(names) && names.filled().any(names_numbers)
    }

    /// Whether a row names groups of columns without being merged, as in a CSV file.
    fn names_groups(&self, index: usize) -> bool {
        let [groups, _, data, ..] = &self.rows[index..] else { return false };
        // Groups lie over numbers, where the cells of a title row may lie anywhere.
        let over_numbers = groups.filled().filter(|(column, _)| is_value(data.cell(*column))).count();
        let has_labels = groups.filled().any(|(_, cell)| cell.contains([':', '：']));
        self.is_above_names(index) && over_numbers > 1 && !has_labels
    }

    /// Joins the rows of a header into one, in which each cell names its column in full: `May Actual`.
    pub fn joined(&self, header: Range<usize>) -> Row {
        let rows = &self.rows[header.clone()];
        let mut joined = Row::new(rows[rows.len() - 1].number, Vec::new());
        for column in 0..rows.iter().map(Row::width).max().unwrap_or(0) {
            let mut names: Vec<&str> = header.clone().map(|index| self.name_at(index, column, header.end)).collect();
            names.retain(|name| !name.is_empty());
            names.dedup();
            joined.cells.push(names.join(" "));
        }
        joined
    }

    fn name_at(&self, index: usize, column: usize, header_end: usize) -> &str {
        let row = &self.rows[index];
        let has_name_below = self.rows[index + 1..header_end].iter().any(|below| !below.cell(column).is_empty());
        match self.merge_at(row, column) {
            _ if !has_name_below => row.cell(column),
            Some(merge) => row.cell(merge.columns.start),
            None if self.names_groups(index) && self.merges.iter().all(|merge| !merge.rows.contains(&row.number)) => {
                row.filled().take_while(|(own, _)| *own <= column).last().map_or("", |(_, name)| name)
            }
            None => row.cell(column),
        }
    }
}
