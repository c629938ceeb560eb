//! A table with a type for each column.

use std::collections::{HashMap, HashSet};

use ymem_text::date::split_date;
use ymem_text::{CellValue, REPEATED, amount};

use crate::dates::{Order, YearLast, order_of};
use crate::grid::Grid;
use crate::{cells, totals};

/// The columns that a query gets besides the table's own.
pub(crate) const ROW: &str = "_row";
pub(crate) const TOTAL: &str = "_total";
const SHEET: &str = "_sheet";
/// A number with more digits than a float holds is an id.
const MAX_DIGITS: usize = 15;
/// What people write in a column of numbers for nothing.
const BLANKS: &[&str] = &["", "-", "--", "–", "—", "——", "/", "n/a", "N/A", "NA", "无"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Number,
    Date,
    Text,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Cell {
    Empty,
    Number(f64),
    Text(String),
}

pub(crate) struct Column {
    pub name: String,
    pub kind: Kind,
    /// It has numbers that are merged over several rows, and that only the first of those holds.
    pub has_merged: bool,
    /// It has numbers that are struck out, which are left out.
    pub has_struck: bool,
    /// It has dates such as 3/2/2026, and none that shows their order.
    pub has_unclear_dates: bool,
}

impl Column {
    /// Whether a cell does not have the column's type.
    pub fn is_stray(&self, cell: &Cell) -> bool {
        match (cell, self.kind) {
            (Cell::Text(_), Kind::Number) => true,
            (Cell::Text(text), Kind::Date) => !text.starts_with(|c: char| c.is_ascii_digit()),
            _ => false,
        }
    }
}

pub(crate) struct Row {
    pub number: usize,
    pub cells: Vec<Cell>,
    pub is_hidden: bool,
    pub is_total: bool,
}

pub struct Table {
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Row>,
}

/// A cell before its column's type is known.
struct Written<'a> {
    shown: String,
    /// What it holds, if that is not what it shows.
    value: Option<&'a str>,
}

impl Table {
    /// Types the first `max_rows` of `grid`. `cell_values` are the lines that are stored beside its text.
    pub fn new(grid: &Grid<'_>, cell_values: &str, max_rows: usize) -> Self {
        let lines = &grid.lines[..grid.lines.len().min(max_rows)];
        let bytes = lines.first().map_or(0, |line| line.start)..=lines.last().map_or(0, |line| line.start);
        let values = cell_values.lines().filter_map(CellValue::parse).filter(|cell| bytes.contains(&cell.row_start));
        let values: HashMap<(usize, usize), &str> =
            values.map(|cell| ((cell.row_start, cell.column), cell.value)).collect();
        let mut rows: Vec<Row> = Vec::new();
        let mut unread_cells = Vec::new();
        for line in lines {
            let is_hidden = line.text.trim_start_matches(['|', ' ']).starts_with(cells::HIDDEN_ROW);
            rows.push(Row { number: line.number, cells: Vec::new(), is_hidden, is_total: false });
            unread_cells.push(cells::split(line.text));
        }
        let mut columns = Vec::new();
        for (index, name) in unique_names(&grid.header).into_iter().enumerate() {
            let written = lines.iter().zip(&mut unread_cells).map(|(line, cells)| Written {
                shown: cells::plain(cells.next().unwrap_or_default()),
                value: values.get(&(line.start, index)).copied(),
            });
            let (column, cells) = read_column(name, written.collect());
            columns.push(column);
            rows.iter_mut().zip(cells).for_each(|(row, cell)| row.cells.push(cell));
        }
        let mut later_rows = &mut rows[..];
        for of_sheet in lines.chunk_by(|one, next| one.sheet == next.sheet) {
            totals::mark(later_rows.split_off_mut(..of_sheet.len()).unwrap_or_default());
        }
        if grid.is_joined {
            let name = SHEET.to_owned();
            columns.push(Column {
                name,
                kind: Kind::Text,
                has_merged: false,
                has_struck: false,
                has_unclear_dates: false,
            });
            for (row, line) in rows.iter_mut().zip(lines) {
                row.cells.push(line.sheet.map_or(Cell::Empty, |sheet| Cell::Text(sheet.to_owned())));
            }
        }
        Self { columns, rows }
    }

    /// The name and the type of each column.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let own = self.columns.iter().map(|column| {
            let kind = match column.kind {
                Kind::Number => "number",
                Kind::Date => "date",
                Kind::Text => "text",
            };
            (column.name.as_str(), kind)
        });
        own.chain([(ROW, "number")])
    }
}

/// SQL needs a name for each column, and takes no two that differ only in case.
fn unique_names(header: &[String]) -> Vec<String> {
    let mut taken = HashSet::from([ROW, TOTAL, SHEET].map(str::to_owned));
    let unique = |(number, name): (usize, &String)| {
        let name = if name.is_empty() { format!("column_{number}") } else { name.replace('\0', " ") };
        let mut choices = [name.clone()].into_iter().chain((2..).map(|copy| format!("{name}_{copy}")));
        choices.find(|choice| taken.insert(choice.to_lowercase())).unwrap_or_default()
    };
    (1..).zip(header).map(unique).collect()
}

impl Written<'_> {
    /// The text that counts, which is none that is struck out.
    fn current(&self) -> String {
        cells::without_struck(&self.shown).unwrap_or_else(|| self.shown.clone())
    }

    fn is_blank(&self) -> bool {
        self.value == Some(REPEATED) || BLANKS.contains(&&*self.current())
    }

    /// Digits that name something, which a number would change: 007, or an account of 19 digits.
    fn is_id(&self) -> bool {
        let is_digits = self.shown.bytes().all(|byte| byte.is_ascii_digit());
        is_digits && (self.shown.len() > MAX_DIGITS || (self.shown.len() > 1 && self.shown.starts_with('0')))
    }

    fn number(&self, point: char) -> Option<f64> {
        self.value.map_or_else(|| amount(&self.current(), point), |value| value.parse().ok())
    }

    /// The date and any time, in the form that SQLite's functions read.
    fn date(&self, order: Option<Order>) -> Option<String> {
        let text = self.value.map_or_else(|| self.current(), str::to_owned);
        let reordered = YearLast::parse(&text).zip(order).map(|(date, order)| date.reordered(order));
        let (date, rest) = split_date(&reordered.unwrap_or(text))?;
        let time = rest.trim_start_matches([' ', 't']);
        let is_time = time.contains(':') && time.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
        let zero = if time.find(':') == Some(1) { "0" } else { "" };
        if time.is_empty() { Some(date.to_string()) } else { is_time.then(|| format!("{date} {zero}{time}")) }
    }
}

/// A column has the type of most of its cells. The others stay text.
fn read_column(name: String, written: Vec<Written<'_>>) -> (Column, Vec<Cell>) {
    let filled = || written.iter().filter(|cell| !cell.is_blank());
    let is_most = |count: usize| count * 2 > filled().count();
    let [with_point, with_comma] = ['.', ','].map(|point| filled().filter(|cell| cell.number(point).is_some()).count());
    let point = if with_comma > with_point { ',' } else { '.' };
    let year_last = filled().filter(|cell| cell.value.is_none()).filter_map(|cell| YearLast::parse(&cell.shown));
    let year_last: Vec<YearLast<'_>> = year_last.collect();
    let order = order_of(&year_last);
    let kind = if is_most(with_point.max(with_comma)) && !filled().any(Written::is_id) {
        Kind::Number
    } else if is_most(filled().filter(|cell| cell.date(order).is_some()).count()) {
        Kind::Date
    } else {
        Kind::Text
    };

    let mut cells: Vec<Cell> = Vec::new();
    for cell in &written {
        let text = || Cell::Text(cell.shown.clone());
        cells.push(match kind {
            Kind::Date if cell.value == Some(REPEATED) => cells.last().cloned().unwrap_or_else(text),
            Kind::Number | Kind::Date if cell.is_blank() => Cell::Empty,
            Kind::Number => cell.number(point).map_or_else(text, Cell::Number),
            Kind::Date => cell.date(order).map_or_else(text, Cell::Text),
            Kind::Text if cell.shown.is_empty() => Cell::Empty,
            Kind::Text => text(),
        });
    }
    let has_merged = kind == Kind::Number && written.iter().any(|cell| cell.value == Some(REPEATED));
    let has_struck = kind == Kind::Number && written.iter().any(|cell| cells::without_struck(&cell.shown).is_some());
    let has_unclear_dates = order.is_none() && !year_last.is_empty();
    (Column { name, kind, has_merged, has_struck, has_unclear_dates }, cells)
}
