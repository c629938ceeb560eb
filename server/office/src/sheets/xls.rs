//! Workbooks of Excel 97 to 2003, as [MS-XLS] describes them: a list of records for the workbook, then one for each
//! sheet.

use std::collections::HashMap;
use std::io::Cursor;

use encoding_rs::WINDOWS_1252;
use office_oxide::xls::{CellValue, Sheet, XlsDocument};
use ymem_markdown::{Line, Merge, Row, Script, Style, SymbolFont, Table, Writer, true_value};

use super::{Formatter, Hidden, styled};
use crate::CompoundFile;
use crate::binary::{size_at, slice, u16_at, utf16};

const END: u16 = 0x000a;
const DATE_MODE: u16 = 0x0022;
const FONT: u16 = 0x0031;
const CONTINUE: u16 = 0x003c;
const OBJECT: u16 = 0x005d;
const COLUMNS: u16 = 0x007d;
const SHEET: u16 = 0x0085;
const CELL_STYLE: u16 = 0x00e0;
const STRINGS: u16 = 0x00fc;
const STRING_CELL: u16 = 0x00fd;
const SHAPE_TEXT: u16 = 0x01b6;
const ROW: u16 = 0x0208;
const FORMAT: u16 = 0x041e;
const BEGIN: u16 = 0x0809;

pub fn read(workbook: &XlsDocument, file: &[u8], out: &mut Writer) {
    let streams = CompoundFile::new(Cursor::new(file)).ok();
    let is_bare = streams.is_none();
    let stream = streams.and_then(|mut streams| streams.open_stream("Workbook").ok()).unwrap_or_default();
    let mut book = if is_bare { Book::read_bare(file) } else { Book::read(&stream) };
    for sheet in &workbook.sheets {
        let records = book.sheet_offsets.get(&sheet.name).and_then(|&offset| stream.get(offset..));
        let extras = SheetExtras::read(records.unwrap_or_default(), &book);
        let rows = (0..sheet.rows.len()).map(|row| book.row(sheet, &extras, row)).collect();
        let merge = |&(top, bottom, left, right): &(u16, u16, u16, u16)| Merge {
            rows: usize::from(top) + 1..usize::from(bottom) + 2,
            columns: left.into()..usize::from(right) + 1,
        };
        let merges = sheet.merged_cells.iter().map(merge).collect();
        out.sheet(&sheet.name, sheet.hidden);
        out.cells(Table { rows, merges, hidden_columns: extras.hidden.columns, header_rows: 0 });
        for comment in sheet.comments.iter() {
            out.aside(&format!("Comment in row {}", u32::from(comment.row) + 1), &comment.text);
        }
        for text in &extras.shapes {
            out.paragraph(text);
        }
        for text in sheet.chart_text.iter() {
            out.aside("Chart", text);
        }
    }
}

/// Each record of a stream, with its kind.
pub fn all_records(mut stream: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let kind = u16_at(stream, 0)?;
        let record = slice(stream, 4, u16_at(stream, 2)?.into())?;
        stream = &stream[4 + record.len()..];
        Some((kind, record))
    })
}

/// The records up to the end of the workbook's own list or of a sheet, each with the records that continue it.
fn records(mut stream: &[u8]) -> impl Iterator<Item = (u16, Vec<&[u8]>)> {
    // A chart has a list of its own inside its sheet's.
    let mut depth = 0usize;
    std::iter::from_fn(move || {
        let kind = u16_at(stream, 0)?;
        let mut pieces = Vec::new();
        while pieces.is_empty() || u16_at(stream, 0) == Some(CONTINUE) {
            let piece = slice(stream, 4, u16_at(stream, 2)?.into())?;
            stream = &stream[4 + piece.len()..];
            pieces.push(piece);
        }
        match kind {
            BEGIN => depth += 1,
            END => depth = depth.saturating_sub(1),
            _ => {}
        }
        (depth > 0).then_some((kind, pieces))
    })
}

/// Characters after a byte that says whether each has one byte or two.
pub fn flagged_text(bytes: &[u8]) -> String {
    match bytes.split_first() {
        Some((flags, text)) if flags & 1 == 1 => utf16(text),
        Some((_, text)) => WINDOWS_1252.decode_without_bom_handling(text).0.into_owned(),
        None => String::new(),
    }
}

#[derive(Clone, Copy, Default)]
struct Font {
    style: Style,
    symbols: Option<SymbolFont>,
}

/// A shared string whose runs have fonts of their own.
struct RichString {
    units: Vec<u16>,
    /// Where each run starts, and its font.
    runs: Vec<(usize, u16)>,
}

/// The numbers of a cell's font and of its number format.
#[derive(Clone, Copy, Default)]
struct CellStyle {
    font: u16,
    format: u16,
}

#[derive(Default)]
struct Book {
    fonts: Vec<Font>,
    styles: Vec<CellStyle>,
    formats: HashMap<u16, String>,
    formatter: Formatter,
    rich_strings: HashMap<usize, RichString>,
    sheet_offsets: HashMap<String, usize>,
}

impl Book {
    fn read(stream: &[u8]) -> Self {
        let mut book = Self::default();
        for (kind, pieces) in records(stream) {
            let record = pieces[0];
            let word = |at: usize| u16_at(record, at).unwrap_or(0);
            let text = |at: usize| flagged_text(record.get(at..).unwrap_or_default());
            match kind {
                DATE_MODE => book.formatter.from_1904 = word(0) == 1,
                CELL_STYLE => book.styles.push(CellStyle { font: word(0), format: word(2) }),
                FORMAT => drop(book.formats.insert(word(0), text(4))),
                SHEET => drop(book.sheet_offsets.insert(text(7), size_at(record, 0).unwrap_or(0))),
                STRINGS => book.rich_strings = rich_strings(&pieces),
                FONT => {
                    let script = [Script::Normal, Script::Super, Script::Sub][usize::from(word(8) % 3)];
                    let style = Style { struck: word(2) & 8 != 0, script };
                    book.fonts.push(Font { style, symbols: SymbolFont::named(&text(15)) });
                }
                _ => {}
            }
        }
        book
    }

    /// The number formats of a file of Excel 3 or 4, which is one sheet with no compound file around it. Its formats are
    /// numbered in the order of their records.
    fn read_bare(file: &[u8]) -> Self {
        const FORMAT_3: u16 = 0x001e;
        const CELL_STYLE_3: u16 = 0x0243;
        const CELL_STYLE_4: u16 = 0x0443;
        let mut book = Self::default();
        for record in all_records(file) {
            match record {
                (DATE_MODE, [from_1904, ..]) => book.formatter.from_1904 = *from_1904 == 1,
                (CELL_STYLE_3 | CELL_STYLE_4, [_, format, ..]) => {
                    book.styles.push(CellStyle { font: 0, format: (*format).into() })
                }
                (FORMAT_3, [_, code @ ..]) | (FORMAT, [_, _, _, code @ ..]) => {
                    let code = WINDOWS_1252.decode_without_bom_handling(code).0.into_owned();
                    book.formats.insert(book.formats.len() as u16, code);
                }
                _ => {}
            }
        }
        book
    }

    fn font(&self, number: u16) -> Font {
        // There is no font number 4.
        let index = if number > 4 { number - 1 } else { number };
        self.fonts.get(usize::from(index)).copied().unwrap_or_default()
    }

    /// `row` counts from 0.
    fn row(&mut self, sheet: &Sheet, extras: &SheetExtras, row: usize) -> Row {
        let mut cells = Vec::with_capacity(sheet.rows[row].len());
        let mut values = Vec::new();
        for column in 0..sheet.rows[row].len() {
            let shown = self.text(sheet, extras, row, column);
            if let Some(value) = self.value(sheet, row, column).and_then(|value| true_value(&shown, value)) {
                values.push((column, value));
            }
            cells.push(shown);
        }
        let number = row + 1;
        Row { number, cells, values, is_hidden: extras.hidden.rows.contains(&number) }
    }

    fn style(&self, sheet: &Sheet, row: usize, column: usize) -> Option<CellStyle> {
        self.styles.get(usize::from(*sheet.xf.get(row)?.get(column)?)).copied()
    }

    fn value(&mut self, sheet: &Sheet, row: usize, column: usize) -> Option<String> {
        let CellValue::Number(number) = sheet.rows[row][column] else { return None };
        let format = self.style(sheet, row, column)?.format;
        self.formatter.value(number, format.into(), self.formats.get(&format).map(String::as_str))
    }

    fn text(&mut self, sheet: &Sheet, extras: &SheetExtras, row: usize, column: usize) -> String {
        let CellStyle { font, format } = self.style(sheet, row, column).unwrap_or_default();
        if let Some(index) = extras.rich_cells.get(&(row, column)) {
            return self.rich_text(&self.rich_strings[index], font);
        }
        let formatted = match sheet.rows[row][column] {
            CellValue::Empty => return String::new(),
            CellValue::Number(number) => {
                self.formatter.show(number, format.into(), self.formats.get(&format).map(String::as_str))
            }
            _ => None,
        };
        let text = formatted.unwrap_or_else(|| sheet.display_text(row, column).unwrap_or_default().into_owned());
        let font = self.font(font);
        styled(SymbolFont::apply(font.symbols, &text), Style { script: Script::Normal, ..font.style })
    }

    /// The text before a string's first run has the font of its cell.
    fn rich_text(&self, string: &RichString, cell_font: u16) -> String {
        let runs = std::iter::once((0, cell_font)).chain(string.runs.iter().copied());
        let ends = string.runs.iter().map(|&(start, _)| start).chain([string.units.len()]);
        let mut line = Line::default();
        for ((start, font), end) in runs.zip(ends) {
            let font = self.font(font);
            let text = String::from_utf16_lossy(string.units.get(start..end).unwrap_or_default());
            line.push(&SymbolFont::apply(font.symbols, &text), font.style);
        }
        line.finish()
    }
}

/// Reads across the pieces of a record.
struct Pieces<'a> {
    current: &'a [u8],
    later: &'a [&'a [u8]],
}

impl Pieces<'_> {
    fn byte(&mut self) -> Option<u8> {
        while self.current.is_empty() {
            (self.current, self.later) = self.later.split_first().map(|(next, later)| (*next, later))?;
        }
        self.current.split_off_first().copied()
    }

    fn word(&mut self) -> Option<u16> {
        Some(u16::from_le_bytes([self.byte()?, self.byte()?]))
    }

    fn string(&mut self) -> Option<RichString> {
        let length = self.word()?;
        let mut flags = self.byte()?;
        let run_count = if flags & 8 != 0 { self.word()? } else { 0 };
        let phonetic_bytes = if flags & 4 != 0 { u32::from(self.word()?) | u32::from(self.word()?) << 16 } else { 0 };
        let mut units = Vec::new();
        for _ in 0..length {
            // Characters that go on in the next piece say their width again.
            if self.current.is_empty() {
                flags = self.byte()?;
            }
            units.push(if flags & 1 == 1 { self.word()? } else { self.byte()?.into() });
        }
        let runs = (0..run_count).map(|_| Some((self.word()?.into(), self.word()?))).collect::<Option<_>>()?;
        (0..phonetic_bytes).try_for_each(|_| self.byte().map(drop))?;
        Some(RichString { units, runs })
    }
}

fn rich_strings(record: &[&[u8]]) -> HashMap<usize, RichString> {
    let mut pieces = Pieces { current: record[0].get(8..).unwrap_or_default(), later: &record[1..] };
    std::iter::from_fn(|| pieces.string()).enumerate().filter(|(_, string)| !string.runs.is_empty()).collect()
}

#[derive(Default)]
struct SheetExtras {
    hidden: Hidden,
    /// The index of the rich string in a row and a column, both from 0.
    rich_cells: HashMap<(usize, usize), usize>,
    /// The text of text boxes and other shapes.
    shapes: Vec<String>,
}

impl SheetExtras {
    fn read(stream: &[u8], book: &Book) -> Self {
        const COMMENT: usize = 0x19;
        let mut extras = Self::default();
        let mut is_in_comment = false;
        for (kind, pieces) in records(stream) {
            let word = |at: usize| usize::from(u16_at(pieces[0], at).unwrap_or(0));
            match kind {
                ROW if word(12) & 0x20 != 0 => drop(extras.hidden.rows.insert(word(0) + 1)),
                COLUMNS if word(8) & 1 != 0 => extras.hidden.columns.push(word(0)..word(2) + 1),
                STRING_CELL => {
                    let index = size_at(pieces[0], 6).filter(|index| book.rich_strings.contains_key(index));
                    extras.rich_cells.extend(index.map(|index| ((word(0), word(2)), index)));
                }
                OBJECT => is_in_comment = word(4) == COMMENT,
                SHAPE_TEXT if !is_in_comment => {
                    // The text is in the next pieces, and its formatting after it.
                    let units = pieces[1..].iter().flat_map(|piece| Vec::from_iter(flagged_text(piece).encode_utf16()));
                    extras.shapes.push(String::from_utf16_lossy(&units.take(word(10)).collect::<Vec<_>>()));
                }
                _ => {}
            }
        }
        extras
    }
}
