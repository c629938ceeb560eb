//! Charts, diagrams and embedded files, which Word and PowerPoint keep in parts of their own.

use std::collections::BTreeMap;

use roxmltree::Node;
use ymem_markdown::{Block, Marker, Table, Writer};
use ymem_model::Unread;

use crate::ReadEmbedded;
use crate::embedded::read_object;
use crate::package::{Links, Package};
use crate::sheets::Formatter;
use crate::xml::{all_text, children, find, name, named, number};

/// Reads the part that `element` refers to, if it is a chart, a diagram or an embedded file.
pub fn linked_part(
    element: Node<'_, '_>,
    (package, links): (&Package<'_>, &Links),
    embedded: ReadEmbedded<'_>,
    out: &mut Writer,
) -> Vec<Block> {
    let Some(part) = links.target(element, "id").or_else(|| links.target(element, "dm")) else { return Vec::new() };
    let read_embedded = || Ok(vec![Block::Markdown(embedded(&package.bytes(part)?)?)]);
    let (what, read) = match name(element) {
        "chart" => ("a chart", package.read(part, chart)),
        "relIds" => ("a diagram", package.read(part, diagram)),
        "altChunk" => ("an embedded part", read_embedded()),
        _ => {
            let object = package.bytes(part).ok().and_then(|file| read_object(&file, embedded));
            if object.is_none() {
                out.leave_out_object();
            }
            return object.into_iter().collect();
        }
    };
    read.inspect_err(|problem| out.leave_out(Unread::part(what, problem))).unwrap_or_default()
}

fn paragraphs(node: Node<'_, '_>) -> Vec<String> {
    let text = |paragraph| named(paragraph, "t").map(all_text).collect();
    named(node, "p").map(text).filter(|text: &String| !text.trim().is_empty()).collect()
}

pub fn diagram(root: Node<'_, '_>) -> Vec<Block> {
    paragraphs(root).into_iter().map(|text| Block::Item { depth: 0, marker: Marker::Bullet, text }).collect()
}

/// A chart's titles and labels, and its data as a table with a column for each series.
fn chart(root: Node<'_, '_>) -> Vec<Block> {
    let mut titles = paragraphs(root);
    titles.extend(named(root, "title").flat_map(|title| named(title, "v")).map(all_text));
    let mut header = vec![String::new()];
    let mut rows = BTreeMap::<usize, Vec<String>>::new();
    for (column, series) in (1..).zip(named(root, "ser")) {
        let data = |names: [&str; 2]| names.into_iter().find_map(|name| find(series, name)).map(points);
        header.push(find(series, "tx").into_iter().flat_map(|name| named(name, "v")).map(all_text).collect());
        for (column, points) in [(0, data(["cat", "xVal"])), (column, data(["val", "yVal"]))] {
            for (index, text) in points.unwrap_or_default() {
                let row = rows.entry(index).or_default();
                row.resize(row.len().max(column + 1), String::new());
                row[column] = text;
            }
        }
    }
    let mut table = Table::of(std::iter::once(header).chain(rows.into_values()));
    table.header_rows = 1;
    table.drop_empty_columns();
    vec![Block::aside("Chart", titles.join("; ")), Block::Table(table)]
}

/// The values that the chart has kept from its sheet, by their place in the series.
fn points(data: Node<'_, '_>) -> BTreeMap<usize, String> {
    let format = named(data, "formatCode").next().map(all_text);
    let mut formatter = Formatter::default();
    let mut points = BTreeMap::<usize, String>::new();
    for point in named(data, "pt") {
        let text: String = children(point, "v").map(all_text).collect();
        let shown = text.parse().ok().zip(format.as_deref());
        let shown = shown.and_then(|(number, code)| formatter.show(number, 0, Some(code)));
        let so_far = points.entry(number(point, "idx").unwrap_or(0)).or_default();
        // Categories on several levels have a point on each.
        *so_far = format!("{} {so_far}", shown.unwrap_or(text));
    }
    points
}
