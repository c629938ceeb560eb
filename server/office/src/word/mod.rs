//! Word's XML: docx and its relatives, and the single XML files of Word 2003 and later.

mod body;
mod lists;
mod styles;

use roxmltree::Node;
use ymem_markdown::{Result, Writer, flatten};
use ymem_model::Unread;

use self::body::Reader;
pub use self::lists::{Lists, number_style_of_code};
use self::styles::Styles;
use crate::ReadEmbedded;
use crate::margins::margin_asides;
use crate::package::Package;
use crate::xml::{find, name, named};

pub fn read(package: &Package<'_>, embedded: ReadEmbedded<'_>, out: &mut Writer) -> Result<()> {
    let main = package.main_part("word/document.xml");
    let links = package.links(&main);
    let part = |kind| links.of_kind(kind).next();
    let styles = part("styles").and_then(|part| package.read(part, Styles::read).ok()).unwrap_or_default();
    let lists = part("numbering").and_then(|part| package.read(part, |root| Lists::read(root, &styles)).ok());
    let mut reader = Reader::new(Some(package), styles, lists.unwrap_or_default(), embedded, out);

    for part in ["footnotes", "endnotes", "comments"].into_iter().filter_map(part).filter(|part| package.has(part)) {
        reader.links = package.links(part);
        if let Err(problem) = package.read(part, |root| reader.keep_notes(root)) {
            reader.out.leave_out(Unread::part(part, problem));
        }
    }
    reader.links = package.links(&main);
    let mut blocks = package.read(&main, |root| reader.blocks(root))?;
    let mut margins = Vec::new();
    for part in links.of_kind("header").chain(links.of_kind("footer")).filter(|part| package.has(part)) {
        reader.links = package.links(part);
        match package.read(part, |root| flatten(&reader.blocks(root))) {
            Ok(text) => margins.push(text),
            Err(problem) => reader.out.leave_out(Unread::part(part, problem)),
        }
    }
    blocks.extend(margin_asides(margins));
    out.blocks(blocks);
    Ok(())
}

/// Reads a document that has all its parts in one XML file.
pub fn read_flat(root: Node<'_, '_>, embedded: ReadEmbedded<'_>, out: &mut Writer) {
    let styles = named(root, "styles").next().map(Styles::read).unwrap_or_default();
    let lists = named(root, "numbering").next().map(|lists| Lists::read(lists, &styles)).unwrap_or_default();
    let mut reader = Reader::new(None, styles, lists, embedded, out);
    for notes in root.descendants().filter(|node| matches!(name(*node), "footnotes" | "endnotes" | "comments")) {
        reader.keep_notes(notes);
    }
    let body = find(root, "body").or_else(|| named(root, "body").next());
    let mut blocks = body.map(|body| reader.blocks(body)).unwrap_or_default();
    let margins = root.descendants().filter(|node| matches!(name(*node), "hdr" | "ftr"));
    blocks.extend(margin_asides(margins.map(|margin| flatten(&reader.blocks(margin))).collect()));
    out.blocks(blocks);
}
