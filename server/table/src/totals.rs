//! Tells which rows of a table add other rows up.

use ymem_text::fold;

use crate::table::{Cell, Row};

/// A cell that is just one of these, in folded form and without spaces, marks a total.
const LABELS: &[&str] = &[
    "total",
    "totals",
    "subtotal",
    "grandtotal",
    "sum",
    "合计",
    "总计",
    "小计",
    "共计",
    "累计",
    "总和",
    "汇总",
    "总额",
];
/// A sum of rounded numbers may be off by this share.
const TOLERANCE: f64 = 0.001;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    /// The row names something else.
    Other,
    /// The row has no words, or one that starts or ends like a total, as `Total Logistics Ltd` does too.
    Unsure,
    Total,
}

fn label(row: &Row) -> Label {
    let of_text = |text: &String| {
        let word = fold(text).replace(|c: char| !c.is_alphanumeric(), "");
        let at_either_end = LABELS.iter().filter(|label| word.starts_with(**label) || word.ends_with(**label));
        match at_either_end.map(|label| label.len()).max() {
            Some(length) if length == word.len() => Label::Total,
            Some(_) => Label::Unsure,
            None => Label::Other,
        }
    };
    let labels =
        row.cells.iter().filter_map(|cell| if let Cell::Text(text) = cell { Some(of_text(text)) } else { None });
    labels.max().unwrap_or(Label::Unsure)
}

/// The sum of each column over some rows.
#[derive(Clone)]
struct Sums {
    columns: Vec<f64>,
    rows: usize,
}

impl Sums {
    fn add(&mut self, row: &Row) {
        for (sum, cell) in self.columns.iter_mut().zip(&row.cells) {
            *sum += if let Cell::Number(number) = cell { *number } else { 0.0 };
        }
        self.rows += 1;
    }

    /// Whether `row` holds these sums. If it has words, its greatest number decides, since a total often stands beside
    /// a mean or a rate.
    fn are_in(&self, row: &Row, has_words: bool) -> bool {
        let is_near = |sum: f64, number: f64| number != 0.0 && (sum - number).abs() <= number.abs() * TOLERANCE;
        let numbers = self.columns.iter().zip(&row.cells).filter_map(|(&sum, cell)| match cell {
            Cell::Number(number) => Some((sum, *number)),
            _ => None,
        });
        if !has_words || self.rows < 2 {
            let numbers: Vec<(f64, f64)> = numbers.collect();
            return !numbers.is_empty() && numbers.iter().all(|&(sum, number)| is_near(sum, number));
        }
        // A number that is the same in every row, such as a year, says nothing.
        let varied = numbers.filter(|&(sum, number)| !is_near(sum / self.rows as f64, number));
        varied.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).is_some_and(|(sum, number)| is_near(sum, number))
    }
}

/// A row is a total if it says so, or if it may be one and does add up the rows above it, or those since the last total.
pub(crate) fn mark(rows: &mut [Row]) {
    let none = Sums { columns: vec![0.0; rows.first().map_or(0, |row| row.cells.len())], rows: 0 };
    let mut of_all = none.clone();
    let mut since_total = none.clone();
    let has_labels = rows.first().is_some_and(|row| row.cells.iter().any(|cell| matches!(cell, Cell::Text(_))));
    for row in rows.iter_mut() {
        let has_words = row.cells.iter().any(|cell| matches!(cell, Cell::Text(_)));
        // In a table of numbers alone, such as 1, 2, 3, a sum may be chance.
        let adds_up = |sums: &Sums| (has_words || (has_labels && sums.rows > 1)) && sums.are_in(row, has_words);
        row.is_total = match label(row) {
            Label::Total => row.cells.iter().any(|cell| matches!(cell, Cell::Number(_))),
            Label::Unsure => adds_up(&since_total) || adds_up(&of_all),
            Label::Other => false,
        };
        if row.is_total {
            since_total = none.clone();
        } else {
            of_all.add(row);
            since_total.add(row);
        }
    }
    // Below the last total, people sign the sheet and write notes.
    let last_with_number = rows.iter().rposition(|row| row.cells.iter().any(|cell| matches!(cell, Cell::Number(_))));
    if let Some(last) = last_with_number.filter(|&last| rows[last].is_total) {
        rows[last..].iter_mut().for_each(|row| row.is_total = true);
    }
}
