//! Documents that are JSON: Jupyter notebooks and Obsidian's canvases.

use serde_json::Value;
use ymem_markdown::{Marker, Result, Writer};
use ymem_model::Problem;

use crate::diagrams::arrow;
use crate::html;
use crate::json::items;

pub(crate) fn read(text: &str, out: &mut Writer) -> Result<()> {
    let document: Value = serde_json::from_str(text).map_err(Problem::damaged)?;
    // Notebooks of format 3 have their cells in worksheets.
    let cells =
        items(&document["cells"]).chain(items(&document["worksheets"]).flat_map(|sheet| items(&sheet["cells"])));
    cells.for_each(|own| cell(own, out));
    canvas(&document, out);
    Ok(())
}

/// A string, or a list of its lines.
fn text(value: &Value) -> String {
    value.as_str().into_iter().chain(items(value).filter_map(Value::as_str)).collect()
}

fn cell(cell: &Value, out: &mut Writer) {
    let source = text(&cell["source"]) + &text(&cell["input"]);
    if cell["cell_type"] == "code" {
        out.code(&source);
    } else {
        markdown(&source, out);
    }
    for output in items(&cell["outputs"]) {
        let data = &output["data"];
        match (text(&data["text/html"]), text(&data["text/markdown"])) {
            (page, _) if page.contains("<table") => out.blocks(html::body(&page)),
            (_, source) if !source.is_empty() => markdown(&source, out),
            _ => out.code(&(text(&output["text"]) + &text(&data["text/plain"]))),
        }
        if let Some(error) = output["ename"].as_str() {
            out.aside(error, &text(&output["evalue"]));
        }
    }
}

/// Writes Markdown as text, but for its headings and its code.
fn markdown(source: &str, out: &mut Writer) {
    for (index, piece) in source.split("```").enumerate() {
        if index % 2 == 1 {
            out.code(piece.split_once('\n').map_or(piece, |(_, code)| code));
            continue;
        }
        let mut paragraphs = String::new();
        for line in piece.lines() {
            let title = line.trim_start_matches('#');
            if title.len() < line.len() && title.starts_with(' ') {
                out.text(&std::mem::take(&mut paragraphs));
                out.heading(line.len() - title.len(), title);
            } else {
                push_without_pasted_pictures(&mut paragraphs, line);
                paragraphs.push('\n');
            }
        }
        out.text(&paragraphs);
    }
}

/// A picture that is pasted in has thousands of letters as its address, which nobody sees.
fn push_without_pasted_pictures(text: &mut String, mut line: &str) {
    while let Some((before, address)) = line.split_once("](data:") {
        text.extend([before, "]"]);
        line = address.split_once(')').map_or("", |(_, after)| after);
    }
    text.push_str(line);
}

/// Writes the cards from top to bottom, and then the arrows that have a label.
fn canvas(canvas: &Value, out: &mut Writer) {
    let mut nodes: Vec<&Value> = items(&canvas["nodes"]).collect();
    nodes.sort_by_key(|node| ["y", "x"].map(|axis| node[axis].as_f64().unwrap_or(0.0) as i64));
    let content = |node: &Value| ["label", "text", "file", "url"].map(|key| text(&node[key])).concat();
    for node in &nodes {
        markdown(&content(node), out);
    }
    for edge in items(&canvas["edges"]).filter(|edge| edge["label"].is_string()) {
        let end =
            |key: &str| nodes.iter().find(|node| node["id"] == edge[key]).map(|node| content(node)).unwrap_or_default();
        out.item(0, &Marker::Bullet, &arrow(&end("fromNode"), &text(&edge["label"]), &end("toNode")));
    }
}
