//! How a query uses its table, and what its reader must therefore know.

use ymem_model::Notice;

use crate::table::{Cell, Column, Kind, ROW, Row, TOTAL, Table};

const AGGREGATES: &[&str] = &["sum", "total", "avg", "min", "max", "count"];
/// A notice names this many rows.
const ROWS_NAMED: usize = 20;

/// What the text of a query says about how it uses the table.
pub(crate) struct Usage {
    /// In lower case.
    sql: String,
    /// Each aggregate function with the text between its brackets.
    aggregates: Vec<(&'static str, String)>,
}

impl Usage {
    pub fn of(sql: &str) -> Self {
        let sql = sql.to_lowercase();
        let mut aggregates = Vec::new();
        for (at, _) in sql.match_indices('(') {
            let name = sql[..at].trim_end().rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
            if let Some(function) = AGGREGATES.iter().find(|own| Some(**own) == name) {
                aggregates.push((*function, up_to_closing_bracket(&sql[at + 1..]).to_owned()));
            }
        }
        Self { sql, aggregates }
    }

    fn names(text: &str, column: &str) -> bool {
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        let column = column.to_lowercase();
        text.match_indices(&column)
            .any(|(at, _)| !text[..at].ends_with(is_in_word) && !text[at + column.len()..].starts_with(is_in_word))
    }

    fn reads(&self, column: &Column) -> bool {
        Self::names(&self.sql, &column.name) || self.sql.replace("(*)", "").contains('*')
    }

    pub fn calculates_with(&self, column: &Column) -> bool {
        self.aggregates.iter().any(|(function, argument)| *function != "count" && Self::names(argument, &column.name))
    }

    /// Whether the column itself is added up, and not, say, tested in a CASE.
    fn adds_up(&self, column: &Column) -> bool {
        let is_column =
            |argument: &str| argument.trim().trim_matches(['"', '`', '[', ']']) == column.name.to_lowercase();
        self.aggregates
            .iter()
            .any(|(function, argument)| ["sum", "total", "avg"].contains(function) && is_column(argument))
    }

    fn ranks(&self) -> bool {
        self.sql.split_once("order by").is_some_and(|(_, order)| !order.trim_start().starts_with(ROW))
    }

    pub fn names_totals(&self) -> bool {
        Self::names(&self.sql, TOTAL)
    }

    /// Totals would be counted twice, so they are left out of a query that aggregates or ranks, unless it deals with them
    /// itself.
    pub fn takes(&self, row: &Row) -> bool {
        !row.is_total || (self.aggregates.is_empty() && !self.ranks()) || self.names_totals()
    }
}

/// The start of `text`, until the bracket that closes one that was opened before it.
fn up_to_closing_bracket(text: &str) -> &str {
    let mut depth = 0;
    for (at, c) in text.char_indices() {
        match c {
            '(' => depth += 1,
            ')' if depth == 0 => return &text[..at],
            ')' => depth -= 1,
            _ => {}
        }
    }
    text
}

/// What may make the answer differ from what a person would work out.
pub(crate) fn notices(table: &Table, usage: &Usage) -> Vec<Notice> {
    let rows_where = |is_wanted: &dyn Fn(&Row) -> bool| {
        let mut numbers: Vec<usize> = table.rows.iter().filter(|row| is_wanted(row)).map(|row| row.number).collect();
        let count = numbers.len();
        numbers.truncate(ROWS_NAMED);
        (count > 0).then_some((numbers, count))
    };
    let mut notices = Vec::new();
    let left_out = table.rows.iter().any(|row| !usage.takes(row));
    notices.extend(rows_where(&|row| row.is_total).map(|(rows, count)| Notice::TotalRows { rows, count, left_out }));
    notices.extend(rows_where(&|row| row.is_hidden).map(|(rows, count)| Notice::HiddenRows { rows, count }));
    for (index, column) in table.columns.iter().enumerate().filter(|(_, column)| usage.reads(column)) {
        let name = || column.name.clone();
        let is_odd = |row: &Row| match &row.cells[index] {
            Cell::Text(_) if column.kind == Kind::Text => usage.adds_up(column),
            cell => !row.is_total && column.is_stray(cell),
        };
        notices.extend(rows_where(&is_odd).map(|(rows, count)| Notice::OtherValues { column: name(), rows, count }));
        notices.extend(column.has_unclear_dates.then(|| Notice::DatesAsText { column: name() }));
        notices.extend(column.has_merged.then(|| Notice::MergedOnce { column: name() }));
        notices.extend(column.has_struck.then(|| Notice::StruckLeftOut { column: name() }));
    }
    notices
}
