//! Finds tables whose cells only white space divides, as in financial statements.

use ymem_markdown::{Merge, Table, is_value};

use super::Content;
use super::rows::Row;

/// A table goes on past this many rows of one cell, such as subheadings and wrapped labels.
const MAX_SINGLE_ROWS: usize = 3;
/// A gap of this many ems between rows ends a table.
const MAX_ROW_GAP: f32 = 4.5;

/// The table that starts with the first of `rows`, if one does, and how many rows it has.
pub fn table_at(rows: &[Row]) -> Option<(Content, usize)> {
    if rows.first()?.chunks.len() < 2 {
        return None;
    }
    let rows = &rows[..length(rows)];
    let divided = rows.iter().filter(|row| row.chunks.len() > 1).count();
    let columns = columns(rows);
    if divided < 2 || columns.len() < 2 {
        return None;
    }
    let mut table = Table::default();
    let mut misfits = 0;
    for (number, row) in (1..).zip(rows) {
        let mut cells = vec![String::new(); columns.len()];
        let mut is_misfit = false;
        for chunk in &row.chunks {
            let own = overlapped(&columns, row.span(chunk));
            let cell = &mut cells[own.start.min(columns.len() - 1)];
            is_misfit |= !cell.is_empty() || own.len() > 1;
            cell.extend([if cell.is_empty() { "" } else { " " }, &row.text(chunk)]);
            // Only a header has cells over several columns. Below it, a long cell has merely run over.
            if own.len() > 1 && number <= 2 && row.chunks.len() > 1 {
                table.merges.push(Merge { rows: number..number + 1, columns: own });
            }
        }
        misfits += usize::from(is_misfit && row.chunks.len() > 1);
        table.rows.push(ymem_markdown::Row::new(number, cells));
    }
    table.merges.retain(|merge| {
        let row = &table.rows[merge.rows.start - 1];
        merge.columns.clone().skip(1).all(|column| row.cell(column).is_empty())
    });
    table.header_rows = header_lines(&table);
    // Wide gaps in running text do not line up.
    let is_regular = misfits * 2 < divided || rows.iter().filter(|row| row.has_amounts()).count() * 2 >= divided;
    is_regular.then_some((Content::Table { table, columns }, rows.len()))
}

/// How many lines the header is printed on. They have no values, and only one of them names the first column.
fn header_lines(table: &Table) -> usize {
    let Some(first_data) = table.rows.iter().position(|row| row.filled().any(|(_, cell)| is_value(cell))) else {
        return 0;
    };
    let mut labelled = (0..first_data).filter(|&index| !table.rows[index].cell(0).is_empty());
    let is_subheading = |&index: &usize| table.rows[index].filled().count() == 1;
    match (labelled.next(), labelled.next()) {
        (Some(first), _) if is_subheading(&first) => first,
        (_, second) => second.unwrap_or(first_data),
    }
}

/// How many of `rows` belong together.
fn length(rows: &[Row]) -> usize {
    let mut length = 1;
    for (index, pair) in rows.windows(2).enumerate() {
        let (last_divided, row) = (&rows[length - 1], &pair[1]);
        let is_far = row.y - pair[0].y > row.size.max(pair[0].size) * MAX_ROW_GAP;
        // A line of running text crosses from the first column into the last.
        let crosses = row.left() < last_divided.span(&last_divided.chunks[0]).1
            && row.right() > last_divided.span(&last_divided.chunks[last_divided.chunks.len() - 1]).0;
        let is_divided = row.chunks.len() > 1;
        if is_far || row.table().is_some() || (!is_divided && (crosses || index + 2 - length > MAX_SINGLE_ROWS)) {
            break;
        }
        if is_divided {
            length = index + 2;
        }
    }
    length
}

/// The left and right edges of the columns. The rows with the most cells go first, so that a cell over two columns
/// cannot join them.
fn columns(rows: &[Row]) -> Vec<(f32, f32)> {
    let mut fullest_first: Vec<&Row> = rows.iter().filter(|row| row.chunks.len() > 1).collect();
    fullest_first.sort_by_key(|row| std::cmp::Reverse(row.chunks.len()));
    let mut columns: Vec<(f32, f32)> = Vec::new();
    for row in fullest_first {
        for (left, right) in row.chunks.iter().map(|chunk| row.span(chunk)) {
            let own = overlapped(&columns, (left, right));
            match &mut columns[own.clone()] {
                [] => columns.insert(own.start, (left, right)),
                [column] => *column = (column.0.min(left), column.1.max(right)),
                _ => {}
            }
        }
    }
    join_staggered(&mut columns, rows);
    columns
}

/// Joins neighbours that never have text in the same row, such as a header on the left and its numbers on the right.
/// Two columns with many cells each stay apart: they may be debit and credit.
fn join_staggered(columns: &mut Vec<(f32, f32)>, rows: &[Row]) {
    let has_text = |row: &Row, (left, right): (f32, f32)| {
        row.chunks.len() > 1 && row.words.iter().any(|word| word.left < right && word.right > left)
    };
    let count = |column: (f32, f32)| rows.iter().filter(|row| has_text(row, column)).count();
    columns.dedup_by(|next, column| {
        let is_apart = rows.iter().all(|row| !has_text(row, *column) || !has_text(row, *next));
        let has_header = [*column, *next].into_iter().any(|own| has_text(&rows[0], own) && count(own) == 1);
        let joins = is_apart && has_header && next.0 - column.1 < rows[0].size * 4.0;
        if joins {
            column.1 = next.1;
        }
        joins
    });
}

/// The columns that a span reaches into. If there is none, the empty range is where a new one belongs.
fn overlapped(columns: &[(f32, f32)], (left, right): (f32, f32)) -> std::ops::Range<usize> {
    let start = columns.partition_point(|column| column.1 <= left);
    start..columns.partition_point(|column| column.0 < right).max(start)
}
