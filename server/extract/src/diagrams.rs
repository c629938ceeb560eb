//! Diagrams: Visio, draw.io and XMind. Each gives the text of its shapes, page by page.

use std::collections::HashMap;
use std::io::Read;

use roxmltree::Node;
use serde_json::Value;
use ymem_markdown::{Marker, Result, Writer, flatten};
use ymem_model::{Problem, Unread};
use ymem_office::xml::{all_text, attribute, children, find, name, named, parse};
use ymem_office::{MAX_INFLATED_BYTES, Package};
use ymem_text::Location;

use crate::html;
use crate::json::items;

/// An arrow as `from → to: label`, with the first line of the text at each of its ends.
pub(crate) fn arrow(from: &str, label: &str, to: &str) -> String {
    let short = |text: &str| {
        text.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']).chars().take(60).collect::<String>()
    };
    format!("{} → {}: {label}", short(from), short(to)).trim_end_matches([':', ' ']).to_owned()
}

pub(crate) fn read_visio(bytes: &[u8], out: &mut Writer) -> Result<()> {
    const PAGES: &str = "visio/pages/pages.xml";
    let package = Package::open(bytes)?;
    let links = package.links(PAGES);
    package.read(PAGES, |root| {
        for (number, page) in (1..).zip(children(root, "Page")) {
            out.locate(Location::Page(number));
            out.heading(2, attribute(page, "Name").or(attribute(page, "NameU")).unwrap_or_default());
            let part = find(page, "Rel").and_then(|link| links.target(link, "id")).unwrap_or_default();
            let read = package.read(part, |root| named(root, "Text").for_each(|text| out.paragraph(&all_text(text))));
            if let Err(problem) = read {
                out.leave_out(Unread::part(&format!("page {number}"), problem));
            }
        }
    })
}

pub(crate) fn read_draw_io(text: &str, out: &mut Writer) -> Result<()> {
    let document = parse(text)?;
    let root = document.root_element();
    if name(root) != "mxfile" {
        draw_io_page(root, out);
    }
    for (number, page) in (1..).zip(children(root, "diagram")) {
        out.locate(Location::Page(number));
        out.heading(2, attribute(page, "name").unwrap_or_default());
        match page.text().map(str::trim).filter(|packed| !packed.is_empty()) {
            Some(packed) => draw_io_page(parse(&unpacked(packed)?)?.root_element(), out),
            None => draw_io_page(page, out),
        }
    }
    Ok(())
}

/// A page may be escaped as in a URL, deflated, and written in base 64.
fn unpacked(packed: &str) -> Result<String> {
    let deflated = mail_parser::decoders::base64::base64_decode(packed.as_bytes()).unwrap_or_default();
    let mut escaped = Vec::new();
    let mut inflater = flate2::read::DeflateDecoder::new(&deflated[..]).take(MAX_INFLATED_BYTES);
    inflater.read_to_end(&mut escaped).map_err(Problem::damaged)?;
    Ok(percent_encoding::percent_decode(&escaped).decode_utf8_lossy().into_owned())
}

fn draw_io_page(page: Node<'_, '_>, out: &mut Writer) {
    // A cell with data of its own is wrapped in an element that has its id and its label.
    let own_or_wrappers = |cell: Node<'_, '_>, own: &str, wrappers: &str| {
        attribute(cell, own).or_else(|| attribute(cell.parent()?, wrappers)).unwrap_or_default().to_owned()
    };
    let label = |cell: Node<'_, '_>| {
        let label = own_or_wrappers(cell, "value", "label");
        if attribute(cell, "style").is_some_and(|style| style.contains("html=1")) {
            flatten(&html::body(&label))
        } else {
            label
        }
    };
    let (arrows, shapes): (Vec<_>, Vec<_>) = named(page, "mxCell").partition(|cell| attribute(*cell, "edge").is_some());
    let mut labels = HashMap::new();
    for shape in shapes {
        out.paragraph(labels.entry(own_or_wrappers(shape, "id", "id")).insert_entry(label(shape)).get());
    }
    for cell in arrows {
        let end = |key: &str| labels.get(attribute(cell, key)?).filter(|label| !label.is_empty());
        match (end("source"), end("target")) {
            (Some(from), Some(to)) => out.item(0, &Marker::Bullet, &arrow(from, &label(cell), to)),
            _ => out.paragraph(&label(cell)),
        }
    }
}

/// XMind has saved JSON since 2018, beside an XML file that only says so.
pub(crate) fn read_mind_map(bytes: &[u8], out: &mut Writer) -> Result<()> {
    let package = Package::open(bytes)?;
    if !package.has("content.json") {
        return package.read("content.xml", |root| xml_topics(root, 0, out));
    }
    let is_locked = package.text("manifest.json").is_ok_and(|manifest| manifest.contains("encryption-data"));
    let problem = |error| if is_locked { Problem::Encrypted } else { Problem::damaged(error) };
    let sheets: Value = serde_json::from_slice(&package.bytes("content.json")?).map_err(problem)?;
    for sheet in items(&sheets) {
        json_topic(&sheet["rootTopic"], 0, out);
        for relationship in items(&sheet["relationships"]) {
            out.paragraph(relationship["title"].as_str().unwrap_or_default());
        }
    }
    Ok(())
}

fn topic(title: &str, labels: Vec<String>, note: &str, depth: usize, out: &mut Writer) {
    let title = if labels.is_empty() { title.to_owned() } else { format!("{title} ({})", labels.join(", ")) };
    match depth.checked_sub(1) {
        Some(depth) => out.item(depth, &Marker::Bullet, &title),
        None => out.heading(1, &title),
    }
    out.aside("Note", note);
}

fn json_topic(own: &Value, depth: usize, out: &mut Writer) {
    let labels = items(&own["labels"]).filter_map(Value::as_str).map(str::to_owned).collect();
    let note = own["notes"]["plain"]["content"].as_str().unwrap_or_default();
    topic(own["title"].as_str().unwrap_or_default(), labels, note, depth, out);
    for child in own["children"].as_object().into_iter().flat_map(|kinds| kinds.values()).flat_map(items) {
        json_topic(child, depth + 1, out);
    }
}

fn xml_topics(parent: Node<'_, '_>, depth: usize, out: &mut Writer) {
    for node in parent.children() {
        let is_topic = name(node) == "topic";
        if is_topic {
            let text = |path: &str| find(node, path).map(all_text).unwrap_or_default();
            let labels = children(node, "labels").flat_map(|labels| children(labels, "label")).map(all_text).collect();
            topic(&text("title"), labels, &text("notes/plain"), depth, out);
        }
        xml_topics(node, depth + usize::from(is_topic), out);
    }
}
