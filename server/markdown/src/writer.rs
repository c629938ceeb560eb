//! Writes the Markdown that every format becomes. `ymem_text::Syntax::Extracted` reads it back.

use ymem_model::Problem;
use ymem_text::Location;

use crate::{MAX_TEXT_BYTES, Result};

/// A longer run of empty rows starts a new table.
const MAX_EMPTY_ROWS: usize = 8;

#[derive(Default)]
pub(crate) struct Writer {
    text: String,
    /// The location mark to write before the next block. It is never written if no block follows.
    pending: Option<Location>,
    /// The total of the bytes that were passed to `make_room_for_cells`.
    cell_bytes: usize,
    overflowed: bool,
}

/// A sheet's row: its number from 1, and its cells from the first column.
pub(crate) type Row = (usize, Vec<String>);

/// Collapses white space, and removes control characters and other invisible characters.
pub(crate) fn one_line(text: &str) -> String {
    let visible = text.replace(
        |c: char| (c.is_control() && !c.is_whitespace()) || matches!(c, '\u{feff}' | '\u{fffc}' | '\u{ad}'),
        "",
    );
    visible
        .split(|c: char| c.is_whitespace() && c != '\u{3000}')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

impl Writer {
    pub fn finish(self) -> Result<String> {
        if self.overflowed {
            Err(Problem::TooMuchText { limit_mb: MAX_TEXT_BYTES as u64 >> 20 })
        } else {
            Ok(self.text)
        }
    }

    /// Whether no text was found. It is false if there was text that exceeded the limit.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && !self.overflowed
    }

    /// Counts `bytes` of table cells against the limit on text, before they are built. False if the limit is exceeded.
    pub fn make_room_for_cells(&mut self, bytes: usize) -> bool {
        self.cell_bytes = self.cell_bytes.saturating_add(bytes);
        self.overflowed |= self.cell_bytes > MAX_TEXT_BYTES;
        !self.overflowed
    }

    /// Sets the page, slide, sheet or row of the text that is written next.
    pub fn locate(&mut self, location: Location) {
        self.pending = Some(location);
    }

    pub fn heading(&mut self, level: usize, text: &str) {
        let text = one_line(text);
        if !text.is_empty() {
            self.block(&format!("{} {text}", "#".repeat(level.clamp(1, 6))));
        }
    }

    /// Writes a paragraph, keeping its line breaks. A line that looks like a heading, table, mark or fence is escaped.
    pub fn paragraph(&mut self, text: &str) {
        self.lines("", text);
    }

    /// Writes plain text in which blank lines separate the paragraphs.
    pub fn text(&mut self, text: &str) {
        for paragraph in ymem_text::unix_lines(text).split("\n\n") {
            self.paragraph(paragraph);
        }
    }

    pub fn item(&mut self, depth: usize, text: &str) {
        self.lines(&format!("{}- ", "  ".repeat(depth.min(8))), &one_line(text));
    }

    /// Writes a footnote, a comment or a speaker's note as a block quote that starts with `label`.
    pub fn aside(&mut self, label: &str, text: &str) {
        self.lines(&format!("> {label}: "), &one_line(text));
    }

    pub fn code(&mut self, text: &str) {
        let text = ymem_text::unix_lines(text).replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
        if !text.trim().is_empty() {
            self.block(&format!("```\n{}\n```", text.trim_matches('\n').replace("```", "` ``")));
        }
    }

    /// Writes a table whose first row is the header. A one-column table is only layout, and becomes paragraphs.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        let rows: Vec<&[String]> = rows.iter().map(|row| trimmed(row)).filter(|row| !row.is_empty()).collect();
        if rows.iter().all(|row| row.len() == 1) {
            for row in rows.iter() {
                self.paragraph(&row[0]);
            }
        } else {
            self.grid(&rows);
        }
    }

    /// Writes a sheet as tables. Each table has a mark with its first row number, and one line for every row, so that a
    /// passage can cite its rows. `name` is `None` for a file that is a single table.
    pub fn sheet(&mut self, name: Option<&str>, rows: &[Row]) {
        let rows: Vec<(usize, &[String])> =
            rows.iter().map(|(number, cells)| (*number, trimmed(cells))).filter(|row| !row.1.is_empty()).collect();
        let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.trim().is_empty()).count();
        let margin = rows
            .iter()
            .map(|(_, cells)| cells.iter().take_while(|cell| cell.trim().is_empty()).count())
            .min()
            .unwrap_or(0);
        if let Some(name) = name.map(one_line) {
            self.locate(Location::Sheet(name.clone()));
            self.heading(2, &name);
        }
        for run in rows.chunk_by(|above, below| below.0.saturating_sub(above.0) <= MAX_EMPTY_ROWS + 1) {
            // The header is the first row that is over half as full as the fullest of the top 20. Rows above it are
            // titles or notes, and become paragraphs.
            let widest = run.iter().take(20).map(|(_, cells)| filled(cells)).max().unwrap_or(0);
            let header = run.iter().position(|(_, cells)| filled(cells) * 2 > widest).unwrap_or(0);
            for (_, cells) in run[..header].iter() {
                self.paragraph(&cells.join(" "));
            }
            let first = run[header].0;
            let mut lines = Vec::new();
            for (number, cells) in &run[header..] {
                lines.resize(number.saturating_sub(first).max(lines.len()), &[][..]);
                lines.push(&cells[margin..]);
            }
            self.locate(Location::Row(first));
            self.grid(&lines);
        }
    }

    fn grid(&mut self, rows: &[&[String]]) {
        let width = rows.iter().map(|row| row.len()).max().unwrap_or(0);
        let mut table = String::new();
        for (index, row) in rows.iter().enumerate().take_while(|_| width > 0) {
            // Pad only the header to the full width: Markdown drops cells beyond the header's, and pads short rows.
            for column in 0..if index == 0 { width } else { row.len().max(1) } {
                table.extend([
                    "| ",
                    &row.get(column).map(|cell| one_line(cell).replace('|', "\\|")).unwrap_or_default(),
                    " ",
                ]);
            }
            table.push_str("|\n");
            if index == 0 {
                table.extend(["|---".repeat(width).as_str(), "|\n"]);
            }
        }
        self.block(table.trim_end());
    }

    fn lines(&mut self, lead: &str, text: &str) {
        let escape = |line: String| {
            if line.starts_with(['#', '|']) || line.starts_with("<!--") || line.starts_with("```") {
                format!("\\{line}")
            } else {
                line
            }
        };
        let lines: Vec<String> = text
            .split(['\n', '\r', '\u{b}'])
            .map(one_line)
            .filter(|line| !line.trim().is_empty())
            .map(escape)
            .collect();
        if !lines.is_empty() {
            self.block(&format!("{lead}{}", lines.join("\n")));
        }
    }

    fn block(&mut self, block: &str) {
        self.overflowed |= self.text.len() + block.len() > MAX_TEXT_BYTES;
        if block.is_empty() || self.overflowed {
            return;
        }
        let is_item = |text: &str| text.trim_start().starts_with("- ");
        let continues_list =
            self.pending.is_none() && is_item(block) && self.text.trim_end().rsplit('\n').next().is_some_and(is_item);
        if !self.text.is_empty() && !continues_list {
            self.text.push('\n');
        }
        if let Some(location) = self.pending.take() {
            self.text.extend([&location.mark(), "\n"]);
        }
        self.text.extend([block, "\n"]);
    }
}

fn trimmed(cells: &[String]) -> &[String] {
    &cells[..cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)]
}
