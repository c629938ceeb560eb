//! Documents that are one XML file: flat OpenDocument, Word's, and the 2003 format of Excel.

use std::collections::HashSet;

use roxmltree::Node;
use ymem_markdown::{Line, MAX_COLUMNS, Merge, Result, Script, SparseCell, SparseRow, Style, Table, Writer, spread};

use crate::xml::{all_text, attribute, children, find, is_true, name, named, number};
use crate::{ReadEmbedded, open_document, word};

pub fn read(document: &roxmltree::Document<'_>, embedded: ReadEmbedded<'_>, out: &mut Writer) -> Result<()> {
    let root = document.root_element();
    match name(root) {
        "Workbook" => workbook(root, out),
        "wordDocument" | "package" => word::read_flat(root, embedded, out),
        "document" if root.tag_name().namespace().is_some_and(|namespace| namespace.contains("opendocument")) => {
            open_document::write(root, root, None, out)
        }
        _ => root.descendants().filter(Node::is_text).for_each(|piece| out.paragraph(&all_text(piece))),
    }
    Ok(())
}

fn workbook(root: Node<'_, '_>, out: &mut Writer) {
    let is_struck = |style: &Node<'_, '_>| find(*style, "Font").is_some_and(|font| is_true(font, "StrikeThrough"));
    let struck: HashSet<&str> = named(root, "Style").filter(is_struck).filter_map(|own| attribute(own, "ID")).collect();
    for sheet in named(root, "Worksheet") {
        let table = table(sheet, &struck, out);
        if let Some(name) = attribute(sheet, "Name") {
            let state = find(sheet, "WorksheetOptions/Visible").map(all_text);
            out.sheet(name, state.is_some_and(|state| state.ends_with("Hidden")));
        }
        out.cells(table);
        for comment in named(sheet, "Comment") {
            out.aside("Comment", &all_text(comment));
        }
    }
}

/// A row, a column or a cell with an `Index` attribute skips ahead to that position.
fn table(sheet: Node<'_, '_>, struck_styles: &HashSet<&str>, out: &mut Writer) -> Table {
    let column_of = |node, next: usize| number(node, "Index").unwrap_or(0).min(MAX_COLUMNS).saturating_sub(1).max(next);
    let extent = |node, key: &str| number(node, key).unwrap_or(0usize).saturating_add(1);
    let mut table = Table::default();
    let mut next = 0;
    for node in named(sheet, "Column") {
        let column = column_of(node, next);
        next = column.saturating_add(extent(node, "Span"));
        table.hidden_columns.extend(is_true(node, "Hidden").then_some(column..next));
    }
    let mut rows = Vec::new();
    let mut row_number = 0usize;
    for row in named(sheet, "Row") {
        row_number = number(row, "Index").unwrap_or(row_number.saturating_add(1));
        let mut cells = Vec::new();
        let mut next = 0;
        for cell in named(row, "Cell") {
            let column = column_of(cell, next);
            next = column.saturating_add(extent(cell, "MergeAcross")).min(MAX_COLUMNS).max(column + 1);
            let spanned = row_number..row_number.saturating_add(extent(cell, "MergeDown"));
            if spanned.len() > 1 || next > column + 1 {
                table.merges.push(Merge { rows: spanned, columns: column..next });
            }
            let struck = attribute(cell, "StyleID").is_some_and(|style| struck_styles.contains(style));
            let text = cell_text(cell, struck);
            cells.extend((!text.is_empty()).then_some(SparseCell { column, copies: 1, text, value: None }));
        }
        rows.push(SparseRow { number: row_number, copies: 1, cells, is_hidden: is_true(row, "Hidden") });
    }
    Table { rows: spread(rows, out), ..table }
}

fn cell_text(cell: Node<'_, '_>, struck: bool) -> String {
    let Some(data) = children(cell, "Data").next() else {
        return attribute(cell, "Formula").unwrap_or_default().to_owned();
    };
    let mut line = Line::default();
    for piece in data.descendants().filter(Node::is_text) {
        let is_in = |tag: &str| piece.ancestors().any(|outer| name(outer) == tag);
        let script = if is_in("Sup") { Script::Super } else { Script::Normal };
        let text = piece.text().unwrap_or_default();
        let text =
            if attribute(data, "Type") == Some("DateTime") { text.trim_end_matches("T00:00:00.000") } else { text };
        line.push(text, Style { struck: struck || is_in("S"), script });
    }
    line.finish()
}
