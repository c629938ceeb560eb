//! EPUB: its chapters, in reading order.

use ymem_model::Problem;

use crate::archive::Archive;
use crate::markdown::Writer;
use crate::xml::{attribute, named, parse};
use crate::{Result, html};

pub(crate) fn read(bytes: &[u8], out: &mut Writer) -> Result<()> {
    let mut archive = Archive::open(bytes)?;
    let container = archive.text("META-INF/container.xml")?;
    let package_path =
        named(parse(&container)?.root(), "rootfile").find_map(|file| attribute(file, "full-path").map(str::to_owned));
    let package_path = package_path.ok_or_else(|| Problem::damaged("it names no package"))?;
    let package = archive.text(&package_path)?;
    let locked = archive.text("META-INF/encryption.xml").unwrap_or_default();
    let package = parse(&package)?;
    for title in named(package.root(), "title").filter_map(|title| title.text()).take(1) {
        out.heading(1, title);
    }
    for id in named(package.root(), "itemref").filter_map(|entry| attribute(entry, "idref")) {
        let item = named(package.root(), "item").find(|item| attribute(*item, "id") == Some(id));
        let Some(href) = item.and_then(|item| attribute(item, "href")) else { continue };
        let path = beside(&package_path, &percent_encoding::percent_decode_str(href).decode_utf8_lossy());
        if locked.contains(&path) {
            return Err(Problem::Encrypted);
        }
        match archive.bytes(&path).and_then(|bytes| html::decode(&bytes)) {
            Ok(chapter) => html::read_body(&close_empty_elements(&chapter), out),
            Err(problem @ (Problem::InflatesTooFar { .. } | Problem::Encrypted)) => return Err(problem),
            // Skip a chapter that is missing or is a picture. The other chapters are still worth reading.
            Err(_) => {}
        }
    }
    Ok(())
}

/// Resolves the relative link `href` against the folder that holds `file`.
fn beside(file: &str, href: &str) -> String {
    let mut parts: Vec<&str> = file.split('/').collect();
    parts.pop();
    for part in href.split('/') {
        match part {
            ".." => drop(parts.pop()),
            "." => {}
            name => parts.push(name),
        }
    }
    parts.join("/")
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
