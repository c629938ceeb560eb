//! EPUB: its chapters, in reading order.

use ymem_markdown::{Result, Writer};
use ymem_model::{Problem, Unread};
use ymem_office::xml::{attribute, named, parse};
use ymem_office::{Package, beside};

use crate::html;

pub(crate) fn read(bytes: &[u8], out: &mut Writer) -> Result<()> {
    let archive = Package::open(bytes)?;
    let paths = |part: &str, element: &str, key: &str| {
        archive
            .read(part, |root| named(root, element).filter_map(|own| Some(beside("", attribute(own, key)?))).collect())
    };
    let packages: Vec<String> = paths("META-INF/container.xml", "rootfile", "full-path")?;
    let package_path = packages.first().ok_or_else(|| Problem::damaged("it names no package"))?;
    let locked: Vec<String> = paths("META-INF/encryption.xml", "CipherReference", "URI").unwrap_or_default();
    let package = archive.text(package_path)?;
    let package = parse(&package)?;
    if let Some(title) = named(package.root(), "title").find_map(|title| title.text()) {
        out.heading(1, title);
    }
    for id in named(package.root(), "itemref").filter_map(|entry| attribute(entry, "idref")) {
        let item = named(package.root(), "item").find(|item| attribute(*item, "id") == Some(id));
        let Some(href) = item.and_then(|item| attribute(item, "href")) else { continue };
        let path = beside(package_path, href);
        if locked.contains(&path) {
            return Err(Problem::Encrypted);
        }
        match archive.text(&path) {
            Ok(chapter) => out.blocks(html::body(&close_empty_elements(&chapter))),
            Err(problem @ (Problem::InflatesTooFar { .. } | Problem::Encrypted)) => return Err(problem),
            // The other chapters are still worth reading.
            Err(problem) => out.leave_out(Unread::part("a chapter", problem)),
        }
    }
    Ok(())
}

/// Removes self-closing tags such as `<title/>` and `<script …/>`. An HTML parser reads them as opening tags, and would
/// take the rest of the chapter for their content.
fn close_empty_elements(chapter: &str) -> String {
    let is_raw_and_empty = |tag: &str| {
        tag.ends_with('/')
            && ["title", "script", "style", "iframe", "textarea"].iter().any(|name| tag.starts_with(name))
    };
    let mut pieces = chapter.split('<');
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('>') {
            Some((tag, after)) if is_raw_and_empty(tag) => kept.push_str(after),
            _ => kept.extend(["<", piece]),
        }
    }
    kept
}
