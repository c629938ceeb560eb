//! Finds the tables in a text, and joins those that are parts of one.

use std::ops::Range;

use ymem_text::{Location, Outline, amount};

use crate::cells;

/// A table as its lines of Markdown.
pub struct Grid<'a> {
    pub sheet: Option<&'a str>,
    /// The page or the slide on which it starts.
    pub location: Option<String>,
    /// The heading that it stands under.
    pub heading: Option<&'a str>,
    pub(crate) header: Vec<String>,
    pub(crate) lines: Vec<Line<'a>>,
    /// It has the rows of several tables.
    pub(crate) is_joined: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub sheet: Option<&'a str>,
    /// Its row in the sheet. In other tables it counts the rows below the header, from 1.
    pub number: usize,
    /// Its first byte in the text.
    pub start: usize,
    pub text: &'a str,
}

pub fn grids<'a>(text: &'a str, outline: &'a Outline) -> Vec<Grid<'a>> {
    let mut grids: Vec<Grid<'a>> = Vec::new();
    let mut previous_end = 0;
    for table in &outline.tables {
        let start = table.range.start;
        let mark = outline.marks[..outline.marks.partition_point(|(mark, _)| mark.start < start)].last();
        let part = mark.map(|(_, part)| part);
        let sheet = if let Some(Location::Sheet(name)) = part { Some(name.as_str()) } else { None };
        let heading = outline.heading_at(start).map(|index| outline.headings[index].text.as_str());
        let mut lines = lines_of(text, table);
        let header: Vec<String> =
            lines.first().into_iter().flat_map(|line| cells::split(line.text)).map(cells::plain).collect();

        let is_sheet = table.first_row.is_some();
        let has_new_page = mark.is_some_and(|(mark, _)| mark.start >= previous_end);
        let above = grids
            .last_mut()
            .filter(|above| (above.sheet, above.heading) == (sheet, heading) && (is_sheet || has_new_page));
        previous_end = table.range.end;
        match above {
            Some(above) if above.header == header => above.append(lines.drain(1..), is_sheet),
            Some(above) if is_sheet && above.takes_as_row(&header) => above.append(lines.drain(..), is_sheet),
            _ => {
                let location = part.filter(|_| sheet.is_none()).map(Location::to_string);
                let mut grid = Grid { sheet, location, heading, header, lines: Vec::new(), is_joined: false };
                grid.append(lines.drain(1..), is_sheet);
                grids.push(grid);
            }
        }
    }
    grids
}

/// The header and the rows that have text.
fn lines_of<'a>(text: &'a str, table: &ymem_text::Table) -> Vec<Line<'a>> {
    /// The index of the line below the header, which has only dashes.
    const RULE: usize = 1;
    let Range { mut start, end } = table.range;
    let mut lines = Vec::new();
    for (index, line) in text[start..end].split('\n').enumerate() {
        if index == 0 || (index != RULE && line.contains(|c| !matches!(c, '|' | ' ' | '>'))) {
            lines.push(Line { sheet: None, number: table.row_of_line(index).unwrap_or(0), start, text: line });
        }
        start += line.len() + 1;
    }
    lines
}

impl<'a> Grid<'a> {
    /// This table with the rows of all the `tables` that have its columns, and how many those are.
    pub fn joined(&self, tables: &[Self]) -> (Self, usize) {
        let alike = || tables.iter().filter(|table| table.header == self.header);
        let lines = alike().flat_map(|table| table.lines.iter().copied()).collect();
        let header = self.header.clone();
        (Self { sheet: None, location: None, heading: None, header, lines, is_joined: true }, alike().count())
    }

    pub fn row_count(&self) -> usize {
        self.lines.len()
    }

    /// The cells in the first `max_rows`.
    pub fn cell_count(&self, max_rows: usize) -> usize {
        self.lines.len().min(max_rows) * self.header.len()
    }

    fn append(&mut self, lines: impl Iterator<Item = Line<'a>>, has_row_numbers: bool) {
        for line in lines {
            let number = if has_row_numbers { line.number } else { self.lines.len() + 1 };
            self.lines.push(Line { sheet: self.sheet, number, ..line });
        }
    }

    /// A long run of empty rows starts a new table. Its first row is no header if it has numbers where this table has.
    fn takes_as_row(&self, header: &[String]) -> bool {
        let is_number = |cell: &str| amount(cell, '.').is_some();
        let mut last_row = self.lines.last().into_iter().flat_map(|line| cells::split(line.text)).zip(header);
        header.len() == self.header.len() && last_row.any(|(above, cell)| is_number(above) && is_number(cell))
    }
}
