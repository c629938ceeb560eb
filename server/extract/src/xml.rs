//! Documents that are one XML file: flat OpenDocument, and the 2003 formats of Word and Excel.

use roxmltree::{Document, Node, ParsingOptions};

use crate::markdown::{Row, Writer};
use crate::{Problem, Result, open_document};

/// As many as Excel has.
pub(crate) const MAX_COLUMNS: usize = 16_384;

pub(crate) fn parse(text: &str) -> Result<Document<'_>> {
    Document::parse_with_options(text.trim_start(), ParsingOptions { allow_dtd: true, ..ParsingOptions::default() })
        .map_err(Problem::damaged)
}

/// By local name: producers differ in their prefixes, and in versions of their namespaces.
pub(crate) fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

pub(crate) fn named<'a, 'input>(node: Node<'a, 'input>, name: &'a str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.descendants().filter(move |inner| inner.tag_name().name() == name)
}

pub(crate) fn all_text(node: Node<'_, '_>) -> String {
    node.descendants().filter(Node::is_text).filter_map(|piece| piece.text()).collect()
}

pub(crate) fn read(text: &str, out: &mut Writer) -> Result<()> {
    let document = parse(text)?;
    let root = document.root_element();
    match root.tag_name().name() {
        "Workbook" => named(root, "Worksheet").for_each(|sheet| {
            out.sheet(attribute(sheet, "Name"), &rows(sheet));
            named(sheet, "Comment").for_each(|comment| out.aside("Comment", &all_text(comment)));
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

/// `Index` skips ahead to a row or a column.
fn rows(sheet: Node<'_, '_>) -> Vec<Row> {
    let index = |node| attribute(node, "Index").and_then(|index| index.parse::<usize>().ok());
    let mut number = 0;
    let read_row = |row| {
        number = index(row).unwrap_or(number + 1);
        let mut cells = Vec::new();
        for cell in named(row, "Cell") {
            cells.resize(index(cell).unwrap_or(0).min(MAX_COLUMNS).saturating_sub(1).max(cells.len()), String::new());
            cells.push(cell.children().filter(|child| child.tag_name().name() == "Data").map(all_text).collect());
            let merged = attribute(cell, "MergeAcross").and_then(|count| count.parse().ok()).unwrap_or(0usize);
            cells.resize(cells.len().saturating_add(merged).min(MAX_COLUMNS).max(cells.len()), String::new());
        }
        (number, cells)
    };
    named(sheet, "Row").map(read_row).collect()
}
