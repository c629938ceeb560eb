//! Excel workbooks, with each cell as the sheet shows it.

use std::collections::HashMap;
use std::io::Cursor;

use encoding_rs::{UTF_16LE, WINDOWS_1252};
use office_oxide::cfb::CfbReader;
use office_oxide::xls::{self, XlsDocument};
use office_oxide::xlsx::{self, XlsxDocument};
use ssfmt::{DateSystem, FormatOptions};

use crate::archive::Archive;
use crate::cells::{SparseCell, SparseRow, spread};
use crate::markdown::{Row, Writer};
use crate::xml::{all_text, named, parse};

/// Format ids below this are built into Excel, so a file need not define them.
const FIRST_CUSTOM_FORMAT: u32 = 164;

/// Formats a number as the sheet shows it. On `None`, the caller falls back to office_oxide's formatting.
fn shown(number: f64, id: u32, code: Option<&str>, from_1904: bool) -> Option<String> {
    // These built-in date and time formats depend on the PC's locale. Use ISO, which searches match best.
    let code = code.or(match id {
        14 | 27..=31 | 34..=36 | 50..=54 | 57 | 58 => Some("yyyy-mm-dd"),
        22 => Some("yyyy-mm-dd hh:mm"),
        32 | 33 | 55 | 56 => Some("hh:mm:ss"),
        1..FIRST_CUSTOM_FORMAT => ssfmt::format_code_from_id(id),
        _ => None,
    })?;
    let options = FormatOptions {
        date_system: if from_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 },
        ..FormatOptions::default()
    };
    ssfmt::format(number, code, &options)
        .ok()
        .filter(|text| !code.eq_ignore_ascii_case("general") && !text.trim().is_empty())
}

/// Maps each comment's text as office_oxide gives it to the real text.
/// office_oxide wrongly includes the numbers of the comment's position.
fn comment_texts(file: &[u8]) -> Option<HashMap<String, String>> {
    let mut archive = Archive::open(file).ok()?;
    let mut texts = HashMap::new();
    for name in archive.names().iter().filter(|name| name.starts_with("xl/comments")) {
        for comment in named(parse(&archive.text(name).ok()?).ok()?.root(), "comment") {
            texts.insert(all_text(comment).trim().to_owned(), named(comment, "t").map(all_text).collect());
        }
    }
    Some(texts)
}

pub(crate) fn read_xlsx(workbook: &XlsxDocument, file: &[u8], out: &mut Writer) {
    let comments = comment_texts(file).unwrap_or_default();
    let text = |cell: &xlsx::Cell| {
        let formatted = match (&cell.value, cell.style_index, &workbook.styles) {
            (xlsx::CellValue::Number(number), Some(style), Some(styles)) => shown(
                *number,
                styles.number_format_id_for(style).unwrap_or(0),
                styles.number_format_override_for(style),
                workbook.workbook.date1904,
            ),
            _ => None,
        };
        formatted.unwrap_or_else(|| workbook.format_cell_value(cell))
    };
    for sheet in &workbook.worksheets {
        let row = |row: &xlsx::worksheet::Row| {
            let sparse =
                |cell: &xlsx::Cell| SparseCell { column: cell.reference.col as usize, copies: 1, text: text(cell) };
            let cells = row.cells.iter().map(sparse).filter(|cell| !cell.text.is_empty()).collect();
            SparseRow { number: row.index as usize, copies: 1, cells }
        };
        let rows = spread(sheet.rows.iter().map(row).collect(), out);
        out.sheet(Some(&sheet.name), &rows);
        for comment in sheet.comments.iter() {
            out.aside(&format!("Comment on {}", comment.cell_ref), comments.get(&comment.text).unwrap_or(&comment.text))
        }
        for shape in sheet.text_shapes.iter() {
            out.paragraph(&shape.text);
        }
        for text in sheet.chart_text.iter() {
            out.aside("Chart", text);
        }
    }
}

/// The number formats of an Excel 97 workbook. They are read here because office_oxide does not expose them,
/// and does not apply them to dates.
#[derive(Default)]
struct XlsFormats {
    /// The number format id of each cell style, indexed by style.
    ids: Vec<u16>,
    codes: HashMap<u16, String>,
    from_1904: bool,
}

impl XlsFormats {
    fn read(file: &[u8]) -> Option<Self> {
        const END: u16 = 0x000a;
        const DATE_MODE: u16 = 0x0022;
        const CELL_STYLE: u16 = 0x00e0;
        const FORMAT: u16 = 0x041e;
        let stream = CfbReader::new(Cursor::new(file)).ok()?.open_stream("Workbook").ok()?;
        let word = |bytes: &[u8], at: usize| Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        let mut formats = Self::default();
        let mut rest = &stream[..];
        loop {
            let kind = word(rest, 0)?;
            let (record, after) = rest.get(4..)?.split_at_checked(word(rest, 2)?.into())?;
            match kind {
                END => return Some(formats),
                DATE_MODE => formats.from_1904 = word(record, 0)? == 1,
                CELL_STYLE => formats.ids.push(word(record, 2)?),
                FORMAT => {
                    let encoding = if record.get(4)? & 1 == 1 { UTF_16LE } else { WINDOWS_1252 };
                    formats.codes.insert(
                        word(record, 0)?,
                        encoding.decode_without_bom_handling(record.get(5..)?).0.into_owned(),
                    );
                }
                _ => {}
            }
            rest = after;
        }
    }

    fn shown(&self, number: f64, style: u16) -> Option<String> {
        let id = self.ids.get(usize::from(style))?;
        shown(number, (*id).into(), self.codes.get(id).map(String::as_str), self.from_1904)
    }
}

pub(crate) fn read_xls(workbook: &XlsDocument, file: &[u8], out: &mut Writer) {
    let formats = XlsFormats::read(file).unwrap_or_default();
    for sheet in &workbook.sheets {
        let text = |row: usize, column: usize, value: &xls::CellValue| {
            let formatted = match (value, sheet.xf.get(row).and_then(|styles| styles.get(column))) {
                (xls::CellValue::Number(number), Some(&style)) => formats.shown(*number, style),
                _ => None,
            };
            formatted.unwrap_or_else(|| sheet.display_text(row, column).unwrap_or_default().into_owned())
        };
        let row = |(row, cells): (usize, &Vec<xls::CellValue>)| {
            (row + 1, cells.iter().enumerate().map(|(column, value)| text(row, column, value)).collect())
        };
        out.sheet(Some(&sheet.name), &sheet.rows.iter().enumerate().map(row).collect::<Vec<Row>>());
        for comment in sheet.comments.iter() {
            out.aside(&format!("Comment in row {}", u32::from(comment.row) + 1), &comment.text);
        }
        for text in sheet.chart_text.iter() {
            out.aside("Chart", text);
        }
    }
}
