//! Documents that are one XML file: flat OpenDocument, and the 2003 formats of Word and Excel.

use roxmltree::Node;

use crate::cells::{SparseCell, SparseRow, spread};
use crate::markdown::Writer;
use crate::xml::{MAX_COLUMNS, all_text, attribute, named, parse};
use crate::{Result, open_document};

pub(crate) fn read(text: &str, out: &mut Writer) -> Result<()> {
    let document = parse(text)?;
    let root = document.root_element();
    match root.tag_name().name() {
        "Workbook" => named(root, "Worksheet").for_each(|sheet| {
            let rows = spread(rows(sheet), out);
            out.sheet(attribute(sheet, "Name"), &rows);
            for comment in named(sheet, "Comment") {
                out.aside("Comment", &all_text(comment));
            }
        }),
        "wordDocument" | "package" => named(root, "p")
            .for_each(|paragraph| out.paragraph(&named(paragraph, "t").map(all_text).collect::<String>())),
        "document" if root.tag_name().namespace().is_some_and(|namespace| namespace.contains("opendocument")) => {
            open_document::write(root, out)
        }
        _ => root.descendants().filter(Node::is_text).for_each(|piece| out.paragraph(&all_text(piece))),
    }
    Ok(())
}

/// Reads the rows of an Excel 2003 XML sheet. A row or cell with an `Index` attribute skips ahead to that position.
fn rows(sheet: Node<'_, '_>) -> Vec<SparseRow> {
    let index = |node| attribute(node, "Index").and_then(|index| index.parse::<usize>().ok());
    let mut number = 0usize;
    let read_row = |row| {
        number = index(row).unwrap_or(number.saturating_add(1));
        let mut cells = Vec::new();
        let mut column = 0;
        for cell in named(row, "Cell") {
            column = index(cell).unwrap_or(0).min(MAX_COLUMNS).saturating_sub(1).max(column);
            let text: String =
                cell.children().filter(|child| child.tag_name().name() == "Data").map(all_text).collect();
            if !text.is_empty() {
                cells.push(SparseCell { column, copies: 1, text });
            }
            column += 1;
            let merged = attribute(cell, "MergeAcross").and_then(|count| count.parse().ok()).unwrap_or(0usize);
            column = column.saturating_add(merged).min(MAX_COLUMNS).max(column);
        }
        SparseRow { number, copies: 1, cells }
    };
    named(sheet, "Row").map(read_row).collect()
}
