//! Writes blocks as Markdown, and escapes any text that would read as structure.

use ymem_model::{Problem, Unread};
use ymem_text::{CellValue, Location};

use crate::block::Block;
use crate::header::Top;
use crate::inline::one_line;
use crate::numbering::Marker;
use crate::table::{Row, Table};
use crate::{MAX_TEXT_BYTES, Result};

/// A longer run of empty rows starts a new table.
const MAX_EMPTY_ROWS: usize = 8;
/// A document with less text than this is taken to consist of its pictures.
const CAPTION_BYTES: usize = 100;

/// What was read from a file.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Extracted {
    pub text: String,
    /// A line for each `CellValue`.
    pub cell_values: String,
    pub unread: Vec<Unread>,
    /// The encoding that was guessed for the text, since neither the file nor its source states one.
    pub guessed_encoding: Option<String>,
    /// The file holds other files, such as attachments.
    pub has_members: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TableKind {
    Document,
    /// Its rows are cited by their numbers, so it has a mark, and its empty rows keep their lines.
    Sheet,
}

#[derive(Default)]
pub struct Writer {
    extracted: Extracted,
    /// The location mark to write before the next block. It is never written if no block follows.
    pending: Option<Location>,
    /// The depth of the last block, if it was an item of a list.
    item_depth: Option<usize>,
    /// The next block goes on from the last, with no blank line between them.
    continues: bool,
    /// The total of the bytes that were passed to `make_room_for_cells`.
    cell_bytes: usize,
    overflowed: bool,
    objects: usize,
    pictures: usize,
}

impl Writer {
    pub fn finish(mut self) -> Result<Extracted> {
        if self.overflowed {
            return Err(Problem::TooMuchText { limit_mb: MAX_TEXT_BYTES as u64 >> 20 });
        }
        if self.objects > 0 {
            self.leave_out(Unread::Objects { count: self.objects });
        }
        if self.pictures > 0 && self.extracted.text.len() < CAPTION_BYTES {
            self.leave_out(Unread::Pictures { count: self.pictures });
        }
        Ok(self.extracted)
    }

    /// Whether no text was found. It is false if there was text that exceeded the limit.
    pub fn is_empty(&self) -> bool {
        self.extracted.text.is_empty() && !self.overflowed
    }

    pub fn leave_out(&mut self, part: Unread) {
        /// Every hit in the file repeats the list.
        const MAX_PARTS: usize = 10;
        let unread = &mut self.extracted.unread;
        if unread.len() < MAX_PARTS || !matches!(part, Unread::Part { .. }) {
            unread.push(part);
        } else if unread.len() == MAX_PARTS {
            unread.push(Unread::part("more", "the list ends here"));
        }
    }

    /// Counts an embedded object whose content is not read.
    pub fn leave_out_object(&mut self) {
        self.objects += 1;
    }

    pub fn leave_out_picture(&mut self) {
        self.pictures += 1;
    }

    pub fn note_guessed_encoding(&mut self, name: &str) {
        self.extracted.guessed_encoding.get_or_insert_with(|| name.to_owned());
    }

    pub fn note_members(&mut self) {
        self.extracted.has_members = true;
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

    /// Says that the next paragraph goes on from the last one, on the page that was just located.
    pub fn continue_paragraph(&mut self) {
        self.continues = true;
    }

    pub fn blocks(&mut self, blocks: impl IntoIterator<Item = Block>) {
        for block in blocks {
            match block {
                Block::Heading { level, text } => self.heading(level, &text),
                Block::Paragraph(text) => self.paragraph(&text),
                Block::Item { depth, marker, text } => self.item(depth, &marker, &text),
                Block::Code(text) => self.code(&text),
                Block::Table(table) => self.table(table),
                Block::Aside { label, text } => self.aside(&label, &text),
                Block::HiddenText => self.block("<!-- hidden text left out -->"),
                Block::Markdown(text) => {
                    // The pages and sheets of an embedded document are not those of this one.
                    let lines: Vec<&str> = text.lines().filter(|line| Location::from_mark(line).is_none()).collect();
                    self.block(&lines.join("\n"));
                }
            }
        }
    }

    pub fn heading(&mut self, level: usize, text: &str) {
        let text = one_line(text);
        if !text.trim().is_empty() {
            self.block(&format!("{} {text}", "#".repeat(level.clamp(1, 6))));
        }
    }

    /// Writes a paragraph, keeping its line breaks. A line that looks like a heading, table, mark or fence is escaped.
    pub fn paragraph(&mut self, text: &str) {
        let lines = text.split(['\n', '\r', '\u{b}']).map(one_line).filter(|line| !line.trim().is_empty());
        self.block(&lines.map(escaped).collect::<Vec<_>>().join("\n"));
    }

    /// Writes plain text in which blank lines separate the paragraphs.
    pub fn text(&mut self, text: &str) {
        for paragraph in ymem_text::unix_lines(text).split("\n\n") {
            self.paragraph(paragraph);
        }
    }

    pub fn item(&mut self, depth: usize, marker: &Marker, text: &str) {
        let text = one_line(text);
        let line = match marker {
            Marker::Bullet if text.is_empty() => return,
            Marker::Bullet => format!("- {}", escaped(text)),
            Marker::Label(label) => escaped(one_line(&format!("{label} {text}"))),
        };
        // Markdown knows only bullets and numbers such as "3." as items. Other labels start a paragraph.
        let number_end = line.find(|c: char| !c.is_ascii_digit()).unwrap_or(0);
        let is_numbered = number_end > 0 && [". ", ") "].iter().any(|end| line[number_end..].starts_with(end));
        if *marker != Marker::Bullet && !is_numbered {
            return self.block(&line);
        }
        let depth = depth.min(self.item_depth.map_or(0, |above| above + 1)).min(8);
        let indent = if is_numbered { "   " } else { "  " }.repeat(depth);
        self.continues |= self.item_depth.is_some() && self.pending.is_none();
        self.block(&(indent + &line));
        self.item_depth = Some(depth);
    }

    /// Writes a footnote, a comment or a speaker's note as a block quote that starts with `label`.
    pub fn aside(&mut self, label: &str, text: &str) {
        let text = one_line(text);
        if !text.trim().is_empty() {
            self.block(&format!("> {}: {}", one_line(label), escaped(text)));
        }
    }

    pub fn code(&mut self, text: &str) {
        let text = ymem_text::unix_lines(text).replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
        if !text.trim().is_empty() {
            self.block(&format!("```\n{}\n```", text.trim_matches('\n').replace("```", "` ``")));
        }
    }

    /// Starts a slide, with its title as a heading.
    pub fn slide(&mut self, number: usize, title: &str, is_hidden: bool) {
        self.locate(Location::Slide(number));
        let title = if title.trim().is_empty() { &format!("Slide {number}") } else { title };
        self.part_heading(title, is_hidden.then_some("slide"));
    }

    /// Starts a sheet, with its name as a heading.
    pub fn sheet(&mut self, name: &str, is_hidden: bool) {
        self.locate(Location::Sheet(one_line(name)));
        self.part_heading(name, is_hidden.then_some("sheet"));
    }

    /// The heading says so too if the part is hidden, since a hit far below the mark still has its heading.
    fn part_heading(&mut self, title: &str, hidden_kind: Option<&str>) {
        let Some(kind) = hidden_kind else { return self.heading(2, title) };
        self.heading(2, &format!("{title} (hidden)"));
        self.block(&format!("<!-- hidden {kind} -->"));
    }

    /// Writes a table of a document. A one-column table is only layout, and becomes paragraphs.
    pub fn table(&mut self, mut table: Table) {
        if table.width() < 2 {
            table.rows.iter().for_each(|row| self.paragraph(&row.words()));
        } else if self.prepare(&mut table) {
            self.grid(&table, &table.rows, TableKind::Document);
        }
    }

    /// Writes the cells of a sheet as tables. Each has a mark with the row number of its header, and one line for
    /// every row below, so that a passage can cite its rows.
    pub fn cells(&mut self, mut table: Table) {
        if self.prepare(&mut table) {
            for run in table.rows.chunk_by(|above, below| below.number - above.number <= MAX_EMPTY_ROWS + 1) {
                self.grid(&table, run, TableKind::Sheet);
            }
        }
    }

    /// Leaves the rows that have text, with merged cells repeated in them. False if that would be too much text.
    fn prepare(&mut self, table: &mut Table) -> bool {
        table.clear_covered_cells();
        table.rows.retain(|row| row.width() > 0);
        let fits = self.make_room_for_cells(table.repeated_bytes());
        if fits {
            table.repeat_merged_cells();
        }
        fits && !table.rows.is_empty()
    }

    /// Writes some `rows` of `table`: the titles as paragraphs, then the header and the rest.
    fn grid(&mut self, table: &Table, rows: &[Row], kind: TableKind) {
        let top = Top::of(rows, &table.merges);
        let header_rows = top.header(table.header_rows);
        for title in &rows[..header_rows.start] {
            if title.is_hidden {
                self.block("<!-- hidden row -->");
            }
            self.paragraph(&title.words());
        }
        let mut header = top.joined(header_rows.clone());
        header.is_hidden = rows[header_rows.start].is_hidden;
        let body = &rows[header_rows.end..];
        let all = || std::iter::once(&header).chain(body);
        let first_column = all().filter_map(|row| Some(row.filled().next()?.0)).min().unwrap_or(0);
        let width = all().map(Row::width).max().unwrap_or(0);

        // Only the header is padded to the full width: Markdown drops cells beyond the header's, and pads short rows.
        let mut lines = String::new();
        let is_hidden = |column: usize| table.hidden_columns.iter().any(|hidden| hidden.contains(&column));
        push_row(&mut lines, &header, first_column..width, is_hidden);
        lines.extend(["|---".repeat(width - first_column).as_str(), "|\n"]);
        let mut number = header.number;
        let mut row_starts = Vec::new();
        // A sheet's header may turn out to be a row of the table above it, so its values are kept too.
        if header_rows.len() == 1 {
            row_starts.push((0, &rows[header_rows.start]));
        }
        for row in body {
            if kind == TableKind::Sheet {
                lines.push_str(&"|  |\n".repeat(row.number.saturating_sub(number + 1)));
            }
            row_starts.push((lines.len(), row));
            push_row(&mut lines, row, first_column..row.width(), |_| false);
            number = row.number;
        }
        if kind == TableKind::Sheet {
            self.locate(Location::Row(header.number));
        }
        self.block(lines.trim_end());
        let Some(table_start) = self.extracted.text.len().checked_sub(lines.len()) else { return };
        for (start, row) in row_starts {
            self.keep_values(row, table_start + start, first_column);
        }
    }

    /// Keeps what the cells of a row hold. Its line starts at the byte `row_start` of the text, with `first_column`.
    fn keep_values(&mut self, row: &Row, row_start: usize, first_column: usize) {
        for (column, value) in row.values.iter().filter(|(column, _)| *column >= first_column) {
            let cell = CellValue { row_start, column: column - first_column, value };
            self.extracted.cell_values.push_str(&cell.to_string());
        }
    }

    fn block(&mut self, block: &str) {
        let text = &mut self.extracted.text;
        self.overflowed |= text.len() + block.len() > MAX_TEXT_BYTES;
        if block.is_empty() || self.overflowed {
            return;
        }
        if !std::mem::take(&mut self.continues) && !text.is_empty() {
            text.push('\n');
        }
        if let Some(location) = self.pending.take() {
            text.extend([&location.mark(), "\n"]);
        }
        text.extend([block, "\n"]);
        self.item_depth = None;
    }
}

fn push_row(lines: &mut String, row: &Row, columns: std::ops::Range<usize>, is_hidden: impl Fn(usize) -> bool) {
    for column in columns.clone() {
        lines.push_str("| ");
        if row.is_hidden && column == columns.start {
            lines.push_str("<!-- hidden row --> ");
        }
        if is_hidden(column) {
            lines.push_str("<!-- hidden column --> ");
        }
        let cell = one_line(row.cell(column));
        if cell.contains(['|', '<']) {
            lines.push_str(&cell.replace('|', "\\|").replace("<!--", "\\<!--"));
        } else {
            lines.push_str(&cell);
        }
        lines.push(' ');
    }
    lines.push_str("|\n");
}

fn escaped(line: String) -> String {
    let is_structure = line.starts_with(['#', '|']) || line.starts_with("<!--") || line.starts_with("```");
    if is_structure { format!("\\{line}") } else { line }
}
