//! Where text stood in the document that it was extracted from.

use std::fmt;
use std::ops::Range;

use crate::count_newlines;
use crate::outline::{Outline, Table};

/// A part of a document. In extracted text, each begins with a mark on a line of its own.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Location {
    Page(usize),
    Slide(usize),
    Sheet(String),
    /// Not a part, but the row number of the table that follows.
    Row(usize),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Page(number) => write!(f, "page {number}"),
            Self::Slide(number) => write!(f, "slide {number}"),
            Self::Sheet(name) => write!(f, "sheet {name}"),
            Self::Row(number) => write!(f, "row {number}"),
        }
    }
}

impl Location {
    /// A comment, so that a rendering of the Markdown does not show it.
    pub fn mark(&self) -> String {
        format!("<!-- {} -->", self.to_string().replace("-->", "- ->"))
    }

    pub(crate) fn from_mark(line: &str) -> Option<Self> {
        match line.strip_prefix("<!-- ")?.strip_suffix(" -->")?.split_once(' ')? {
            ("page", number) => number.parse().ok().map(Self::Page),
            ("slide", number) => number.parse().ok().map(Self::Slide),
            ("row", number) => number.parse().ok().map(Self::Row),
            ("sheet", name) => Some(Self::Sheet(name.to_owned())),
            _ => None,
        }
    }
}

impl Table {
    /// Lines count from 0. The rule under the header is no row.
    fn row_of_line(&self, line: usize) -> Option<usize> {
        Some(self.first_row?.saturating_add(line.saturating_sub(1)))
    }

    fn row_at(&self, text: &str, byte: usize) -> Option<usize> {
        self.row_of_line(count_newlines(&text[self.range.start..byte.clamp(self.range.start, self.range.end)]))
    }
}

impl Outline {
    /// The header row of the table that `at` is in, unless it is in the header itself.
    pub fn table_header<'a>(&self, text: &'a str, at: usize) -> Option<&'a str> {
        let table = self.tables[..self.tables.partition_point(|table| table.range.start < at)].last()?;
        let header = text[table.range.clone()].lines().next().filter(|_| at < table.range.end)?;
        Some(&header[..crate::byte_of_char(header, 500)])
    }

    /// Says where ranges of the text stand, if they are asked for in order: `page 3`, `sheet Budget, rows 2-14`.
    pub fn locator<'a>(&'a self, text: &'a str) -> impl FnMut(&Range<usize>) -> Option<String> + 'a {
        // Rows are counted on from the last answer, since a sheet can have a million.
        let mut counted = (0, 0, 0);
        move |range| {
            let part = self.marks[..self.marks.partition_point(|(mark, _)| mark.start <= range.start)].last();
            let first = self.tables.partition_point(|table| table.range.end <= range.start);
            let tables = &self.tables
                [first..first + self.tables[first..].partition_point(|table| table.range.start < range.end)];
            let mut rows = || {
                let (top, bottom) = (tables.first()?, tables.last()?);
                let from = range.start.max(top.range.start);
                if counted.0 != top.range.start || counted.1 < top.range.start {
                    counted = (top.range.start, top.range.start, 0);
                }
                counted = (counted.0, from, counted.2 + count_newlines(&text[counted.1..from]));
                let row = |line| top.row_of_line(line);
                let last = match tables.len() {
                    1 => row(counted.2 + count_newlines(&text[from..range.end.min(top.range.end)]))?,
                    _ => bottom.row_at(text, range.end)?,
                };
                row(counted.2)
                    .map(|first| if first == last { format!("row {first}") } else { format!("rows {first}-{last}") })
            };
            let pieces: Vec<String> = part.map(|(_, part)| part.to_string()).into_iter().chain(rows()).collect();
            (!pieces.is_empty()).then(|| pieces.join(", "))
        }
    }

    /// The pages, slides or sheets that have text.
    pub fn parts(&self) -> impl Iterator<Item = String> {
        self.marks.iter().map(|(_, part)| part.to_string())
    }

    /// The bytes at a place that `locator` could have named. A bare number is a page or a slide.
    pub fn find_location(&self, text: &str, wanted: &str) -> Option<Range<usize>> {
        let wanted = wanted.trim().to_lowercase();
        let part = |name: &str| {
            let is_named = |own: String| {
                own.to_lowercase() == name || own.split_once(' ').is_some_and(|(_, rest)| rest.to_lowercase() == name)
            };
            let index = self.parts().position(is_named)?;
            Some(self.marks[index].0.start..self.marks.get(index + 1).map_or(text.len(), |(next, _)| next.start))
        };
        if let Some(whole) = part(&wanted) {
            return Some(whole);
        }
        let (name, rows) = wanted.rsplit_once("row")?;
        let within = Some(name.trim_end_matches([',', ' ']))
            .filter(|name| !name.is_empty())
            .map_or(Some(0..text.len()), part)?;
        let mut numbers = rows.trim_start_matches('s').split('-').map(|number| number.trim().parse::<usize>().ok());
        let first = numbers.next()??;
        let (last, mut found) = (numbers.next().unwrap_or(Some(first))?, None::<Range<usize>>);
        for table in self.tables.iter().filter(|table| within.contains(&table.range.start)) {
            let mut at = table.range.start;
            for (index, line) in text[table.range.clone()].split_inclusive('\n').enumerate() {
                if table.row_of_line(index).is_some_and(|row| (first..=last).contains(&row)) {
                    found = Some(found.map_or(at, |found| found.start)..at + line.len());
                }
                at += line.len();
            }
        }
        found.map(|rows| rows.start..rows.end + usize::from(text[rows.end..].starts_with('\n')))
    }
}
