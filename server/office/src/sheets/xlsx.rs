//! Workbooks of Excel 2007 and later, as XML or binary.

use std::collections::HashMap;

use office_oxide::xlsx::{Cell, CellRef, CellValue, SheetState, Worksheet, XlsxDocument};
use quick_xml::events::{BytesStart, Event};
use roxmltree::Node;
use ymem_markdown::{Line, Merge, Script, SparseCell, SparseRow, Style, SymbolFont, Table, Writer, spread, true_value};
use ymem_model::Unread;

use super::{Formatter, Hidden, styled};
use crate::binary::{size_at, u16_at};
use crate::legacy::script;
use crate::margins::margin_asides;
use crate::package::Package;
use crate::xml::{all_text, attribute, children, find, is_on, is_true, named, value};

pub fn read(workbook: &XlsxDocument, file: &[u8], out: &mut Writer) {
    let Ok(package) = Package::open(file) else { return };
    let main = package.main_part("xl/workbook.xml");
    let links = package.links(&main);
    let parts = package.read(&main, |root| {
        let part = |sheet| Some((attribute(sheet, "name")?.to_owned(), links.target(sheet, "id")?));
        named(root, "sheet").filter_map(part).collect::<HashMap<_, _>>()
    });
    let mut cells = Cells {
        workbook,
        formatter: Formatter::default(),
        struck_strings: links.of_kind("sharedStrings").flat_map(|part| struck_strings(&package, part)).collect(),
        is_never_calculated: is_never_calculated(workbook, &package, &main),
    };
    cells.formatter.from_1904 = workbook.workbook.date1904;
    let comments = comment_texts(&package);

    for (index, sheet) in workbook.worksheets.iter().enumerate() {
        let hidden = match &parts {
            Ok(parts) => parts.get(&sheet.name).and_then(|part| hidden_in_xml(&package.bytes(part).ok()?)),
            Err(_) => package.bytes(&format!("xl/worksheets/sheet{}.bin", index + 1)).ok().map(hidden_in_binary),
        };
        let table = cells.table(sheet, hidden.unwrap_or_default(), out);
        out.sheet(&sheet.name, sheet.state != SheetState::Visible);
        out.cells(table);
        for comment in sheet.comments.iter() {
            out.aside(&format!("Comment on {}", comment.cell_ref), comments.get(&comment.text).unwrap_or(&comment.text))
        }
        for shape in sheet.text_shapes.iter() {
            out.paragraph(&shape.text);
        }
        for text in sheet.chart_text.iter() {
            out.aside("Chart", text);
        }
        // Most sheets have only their name and a page number there.
        let margins = sheet.header_footer.active(&sheet.name).into_iter().flatten().map(|text| without_fields(&text));
        let says_more = |text: &String| *text != sheet.name && text.contains(char::is_alphanumeric) && text != "Page";
        out.blocks(margin_asides(margins.filter(says_more).collect()));
        if let Some(cause) = &sheet.damage {
            out.leave_out(Unread::part(&format!("the end of sheet {}", sheet.name), cause));
        }
    }
    for part in package.names_from("xl/diagrams/data") {
        match package.read(part, crate::chart::diagram) {
            Ok(blocks) => out.blocks(blocks),
            Err(problem) => out.leave_out(Unread::part(part, problem)),
        }
    }
    for (name, cause) in &workbook.unreadable_sheets {
        out.leave_out(Unread::part(&format!("sheet {name}"), cause));
    }
}

/// Drops the fields of a header, such as `&[Page]`, which are filled in when it is printed.
fn without_fields(text: &str) -> String {
    let mut pieces = text.split("&[");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + piece.split_once(']').map_or(piece, |(_, after)| after)).trim().to_owned()
}

struct Cells<'a> {
    workbook: &'a XlsxDocument,
    formatter: Formatter,
    /// The shared strings that are struck in part, with their marks.
    struck_strings: HashMap<u32, String>,
    is_never_calculated: bool,
}

impl Cells<'_> {
    fn table(&mut self, sheet: &Worksheet, hidden: Hidden, out: &mut Writer) -> Table {
        let mut rows = Vec::new();
        for row in &sheet.rows {
            let sparse = |cell: &Cell| {
                let text = self.text(cell);
                let value = self.value(cell).and_then(|value| true_value(&text, value));
                SparseCell { column: cell.reference.col as usize, copies: 1, text, value }
            };
            let cells = row.cells.iter().map(sparse).filter(|cell| !cell.text.is_empty()).collect();
            let number = row.index as usize;
            rows.push(SparseRow { number, copies: 1, cells, is_hidden: hidden.rows.contains(&number) });
        }
        let merge = |range: &String| {
            let (first, last) = range.split_once(':')?;
            let (first, last) = (CellRef::parse(first)?, CellRef::parse(last)?);
            let rows = first.row as usize + 1..last.row as usize + 2;
            Some(Merge { rows, columns: first.col as usize..last.col as usize + 1 })
        };
        let merges = sheet.merged_cells.iter().filter_map(merge).collect();
        Table { rows: spread(rows, out), merges, hidden_columns: hidden.columns, header_rows: 0 }
    }

    fn value(&mut self, cell: &Cell) -> Option<String> {
        let CellValue::Number(number) = cell.value else { return None };
        if self.is_never_calculated && cell.formula().is_some() {
            return None;
        }
        let styles = self.workbook.styles.as_ref().zip(cell.style_index);
        let id = styles.and_then(|(styles, style)| styles.number_format_id_for(style)).unwrap_or(0);
        self.formatter.value(number, id, styles.and_then(|(styles, style)| styles.number_format_override_for(style)))
    }

    fn text(&mut self, cell: &Cell) -> String {
        let styles = self.workbook.styles.as_ref().zip(cell.style_index);
        let font = styles.and_then(|(styles, style)| styles.font_for(style));
        let style = Style { struck: font.is_some_and(|font| font.strike), ..Style::default() };
        let symbol_font = |name: &Option<String>| name.as_deref().and_then(SymbolFont::named);
        let is_placeholder = matches!(cell.value, CellValue::Empty) || (self.is_never_calculated && is_blank(cell));
        if let Some(formula) = cell.formula().filter(|_| is_placeholder) {
            return styled(format!("={}", formula.trim_start_matches('=')), style);
        }
        let runs = match cell.value {
            CellValue::SharedString(index) if self.struck_strings.contains_key(&index) => {
                return self.struck_strings[&index].clone();
            }
            CellValue::SharedString(index) => {
                self.workbook.shared_strings.get_shared(index).and_then(|string| string.rich_text.as_ref())
            }
            _ => cell.rich_runs(),
        };
        if let Some(runs) = runs {
            let mut line = Line::default();
            for run in runs.iter() {
                // A run that names its font has all its own formatting.
                let struck = style.struck && run.font_name.is_none();
                let text = SymbolFont::apply(symbol_font(&run.font_name), &run.text);
                line.push(&text, Style { struck, script: script(run.vert_align.as_ref()) });
            }
            return line.finish();
        }
        let formatted = match (&cell.value, styles) {
            (CellValue::Number(number), Some((styles, style))) => {
                let id = styles.number_format_id_for(style).unwrap_or(0);
                self.formatter.show(*number, id, styles.number_format_override_for(style))
            }
            _ => None,
        };
        let text = formatted.unwrap_or_else(|| self.workbook.format_cell_value(cell));
        match font.and_then(|font| symbol_font(&font.name)) {
            None => styled(text, style),
            font => styled(SymbolFont::apply(font, &text), style),
        }
    }
}

/// Whether a program wrote the formulas without working them out. It then stores 0 or nothing for each, and asks Excel to
/// calculate them on opening.
fn is_never_calculated(workbook: &XlsxDocument, package: &Package<'_>, main: &str) -> bool {
    let asks = |root: Node<'_, '_>| find(root, "calcPr").is_none_or(|settings| is_true(settings, "fullCalcOnLoad"));
    let cells = workbook.worksheets.iter().flat_map(|sheet| &sheet.rows).flat_map(|row| &row.cells);
    let mut formulas = cells.filter(|cell| cell.formula().is_some());
    package.read(main, asks).unwrap_or(false) && formulas.all(is_blank)
}

fn is_blank(cell: &Cell) -> bool {
    match &cell.value {
        CellValue::String(text) => text.is_empty(),
        other => matches!(other, CellValue::Empty | CellValue::Number(0.0)),
    }
}

fn struck_strings(package: &Package<'_>, part: &str) -> Vec<(u32, String)> {
    let is_struck = |run: Node<'_, '_>| find(run, "rPr/strike").is_some_and(is_on);
    let marked = |string: Node<'_, '_>| {
        let mut line = Line::default();
        for run in children(string, "r") {
            let script =
                if value(run, "rPr/vertAlign") == Some("superscript") { Script::Super } else { Script::Normal };
            line.push(&children(run, "t").map(all_text).collect::<String>(), Style { struck: is_struck(run), script });
        }
        line.finish()
    };
    // The table can be very large, so it is parsed only if it needs to be.
    let Some(text) = package.text(part).ok().filter(|text| text.contains("strike")) else { return Vec::new() };
    let Ok(table) = crate::xml::parse(&text) else { return Vec::new() };
    let strings = (0..).zip(children(table.root_element(), "si"));
    strings.filter(|(_, string)| children(*string, "r").any(is_struck)).map(|(at, own)| (at, marked(own))).collect()
}

/// Maps each comment's text as office_oxide gives it to the real text.
/// office_oxide wrongly includes the numbers of the comment's position.
fn comment_texts(package: &Package<'_>) -> HashMap<String, String> {
    let texts = |root: Node<'_, '_>| {
        let pair = |comment| (all_text(comment).trim().to_owned(), named(comment, "t").map(all_text).collect());
        named(root, "comment").map(pair).collect::<Vec<_>>()
    };
    package.names_from("xl/comments").flat_map(|part| package.read(part, texts).unwrap_or_default()).collect()
}

/// A sheet can be too large to hold as a tree, so it is read as a stream of tags.
fn hidden_in_xml(sheet: &[u8]) -> Option<Hidden> {
    let sheet = str::from_utf8(sheet).ok().filter(|sheet| sheet.contains("hidden="))?;
    let value = |tag: &BytesStart<'_>, key: &str| Some(tag.try_get_attribute(key).ok()??.value.into_owned());
    let number = |tag: &BytesStart<'_>, key: &str| value(tag, key)?.parse::<usize>().ok();
    let is_hidden = |tag: &BytesStart<'_>| matches!(value(tag, "hidden").as_deref(), Some("1" | "true"));
    let mut reader = quick_xml::Reader::from_str(sheet);
    let mut hidden = Hidden::default();
    let mut row = 0usize;
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) => match tag.local_name().as_ref() {
                "row" => {
                    row = number(&tag, "r").unwrap_or(row.saturating_add(1));
                    hidden.rows.extend(is_hidden(&tag).then_some(row));
                }
                "col" if is_hidden(&tag) => {
                    hidden.columns.push(number(&tag, "min")?.saturating_sub(1)..number(&tag, "max")?)
                }
                _ => {}
            },
            Ok(Event::Eof) | Err(_) => return Some(hidden),
            Ok(_) => {}
        }
    }
}

/// A sheet of an xlsb file is a list of records. Each starts with its kind and its size, in 7 bits a byte.
fn hidden_in_binary(sheet: Vec<u8>) -> Hidden {
    const ROW: usize = 0;
    const COLUMNS: usize = 60;
    fn number(bytes: &[u8]) -> Option<(usize, &[u8])> {
        let (own, rest) = bytes.split_at(bytes.iter().take(4).position(|byte| byte & 0x80 == 0)? + 1);
        Some((own.iter().rev().fold(0, |number, byte| number << 7 | usize::from(byte & 0x7f)), rest))
    }
    let mut rest = &sheet[..];
    let mut next_record = || {
        let (kind, after) = number(rest)?;
        let (size, after) = number(after)?;
        let record;
        (record, rest) = after.split_at_checked(size)?;
        Some((kind, record))
    };
    let mut hidden = Hidden::default();
    while let Some((kind, record)) = next_record() {
        let has_flag = |at: usize, flag: u16| u16_at(record, at).is_some_and(|flags| flags & flag != 0);
        let index = |at: usize| size_at(record, at).unwrap_or(0);
        match kind {
            ROW if has_flag(10, 0x1000) => drop(hidden.rows.insert(index(0) + 1)),
            COLUMNS if has_flag(16, 1) => hidden.columns.push(index(0)..index(4) + 1),
            _ => {}
        }
    }
    hidden
}
