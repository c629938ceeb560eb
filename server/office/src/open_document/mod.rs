//! OpenDocument text, spreadsheets and presentations. A cell's text is stored as the sheet shows it.

use roxmltree::Node;
use ymem_model::Problem;
use ymem_text::Location;

use crate::Result;
use crate::archive::Archive;
use crate::cells::{SparseCell, SparseRow, spread};
use crate::markdown::Writer;
use crate::xml::{MAX_COLUMNS, attribute, named, parse};

/// Repeats of a row or cell are capped at this, since a longer run is only padding to the edge of the sheet.
const MAX_REPEATS: usize = 1000;
/// Elements that are anchored inside a paragraph but are not part of its text. They are written after it.
const APART: &[&str] = &["note", "annotation", "frame", "custom-shape", "g"];
const UNSEEN: &[&str] = &["tracked-changes", "note-citation", "binary-data", "forms", "script"];

pub(crate) fn read(bytes: &[u8], out: &mut Writer) -> Result<()> {
    let mut archive = Archive::open(bytes)?;
    if archive.text("META-INF/manifest.xml").is_ok_and(|manifest| manifest.contains("encryption-data")) {
        return Err(Problem::Encrypted);
    }
    let content = archive.text("content.xml")?;
    let content = parse(&content)?;
    write(content.root_element(), out);
    let is_text =
        named(content.root(), "body").any(|body| body.first_element_child().is_some_and(|kind| name(kind) == "text"));
    if let Some(styles) = archive.text("styles.xml").ok().filter(|_| is_text) {
        let styles = parse(&styles)?;
        let margins = named(styles.root(), "master-page").flat_map(|page| page.children());
        for margin in margins {
            out.aside("Header or footer", &plain(margin));
        }
    }
    Ok(())
}

fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

pub(crate) fn write(root: Node<'_, '_>, out: &mut Writer) {
    for body in named(root, "body").filter_map(|body| body.first_element_child()) {
        match name(body) {
            "spreadsheet" => {
                body.children().filter(|table| name(*table) == "table").for_each(|table| sheet(table, out))
            }
            "presentation" | "drawing" => (1..)
                .zip(body.children().filter(|page| name(*page) == "page"))
                .for_each(|(number, page)| slide(number, page, out)),
            _ => block(body, None, out),
        }
    }
}

fn sheet(table: Node<'_, '_>, out: &mut Writer) {
    let rows = spread(rows(table), out);
    out.sheet(attribute(table, "name"), &rows);
    for comment in named(table, "annotation") {
        out.aside("Comment", &plain(comment));
    }
    for shape in table.descendants().filter(|shape| matches!(name(*shape), "text-box" | "custom-shape")) {
        out.paragraph(&plain(shape));
    }
}

fn slide(number: usize, page: Node<'_, '_>, out: &mut Writer) {
    out.locate(Location::Slide(number));
    let title = page
        .children()
        .find(|frame| attribute(*frame, "class") == Some("title"))
        .filter(|frame| !plain(*frame).trim().is_empty());
    out.heading(2, &title.map_or_else(|| format!("Slide {number}"), plain));
    for shape in page.children().filter(|shape| Some(*shape) != title) {
        block(shape, None, out);
    }
}

fn block(node: Node<'_, '_>, list_depth: Option<usize>, out: &mut Writer) {
    match (name(node), list_depth) {
        (unseen, _) if UNSEEN.contains(&unseen) => return,
        ("h", _) => out
            .heading(attribute(node, "outline-level").and_then(|level| level.parse().ok()).unwrap_or(1), &inline(node)),
        ("p" | "title" | "desc", None) => out.paragraph(&inline(node)),
        ("p", Some(depth)) => out.item(depth, &inline(node)),
        ("note", _) => return out.aside("Note", &plain(node)),
        ("notes", _) => return out.aside("Notes", &plain(node)),
        ("annotation", _) => return out.aside("Comment", &plain(node)),
        ("table", _) => {
            let rows = spread(rows(node), out);
            out.table(&rows.into_iter().map(|(_, cells)| cells).collect::<Vec<_>>());
        }
        ("list", _) => {
            return node.children().for_each(|item| block(item, Some(list_depth.map_or(0, |depth| depth + 1)), out));
        }
        _ => return node.children().for_each(|child| block(child, list_depth, out)),
    }
    apart(node, out);
}

/// Writes the notes, comments and shapes that are anchored anywhere inside `node`.
fn apart(node: Node<'_, '_>, out: &mut Writer) {
    for child in node.children() {
        if APART.contains(&name(child)) { block(child, None, out) } else { apart(child, out) }
    }
}

/// The text inside a node, without its notes, comments and shapes. Each nested paragraph ends with a line break.
fn inline(node: Node<'_, '_>) -> String {
    let piece = |child: Node<'_, '_>| match name(child) {
        _ if child.is_text() => child.text().unwrap_or_default().replace('\n', " "),
        other if APART.contains(&other) || UNSEEN.contains(&other) => String::new(),
        "s" | "tab" => " ".to_owned(),
        "line-break" => "\n".to_owned(),
        "p" | "h" => inline(child) + "\n",
        _ => inline(child),
    };
    node.children().map(piece).collect()
}

/// The text of every paragraph and heading inside a node, one on each line.
fn plain(node: Node<'_, '_>) -> String {
    node.descendants().filter(|inner| matches!(name(*inner), "p" | "h")).map(inline).collect::<Vec<_>>().join("\n")
}

fn rows(table: Node<'_, '_>) -> Vec<SparseRow> {
    let repeats = |node, key| attribute(node, key).and_then(|count| count.parse::<usize>().ok()).unwrap_or(1);
    let is_own = |row: &Node<'_, '_>| row.ancestors().find(|outer| name(*outer) == "table") == Some(table);
    let mut rows = Vec::new();
    let mut number = 1usize;
    for row in named(table, "table-row").filter(is_own) {
        let mut cells = Vec::new();
        let mut column = 0usize;
        for cell in row.children().filter(|cell| name(*cell).ends_with("table-cell")) {
            let text = inline(cell);
            let count = repeats(cell, "number-columns-repeated");
            if !text.trim().is_empty() {
                cells.push(SparseCell { column: column.min(MAX_COLUMNS), copies: count.min(MAX_REPEATS), text });
            }
            column = column.saturating_add(count);
        }
        let count = repeats(row, "number-rows-repeated");
        rows.push(SparseRow { number, copies: count.min(MAX_REPEATS), cells });
        number = number.saturating_add(count);
    }
    rows
}
