//! Reads the answer to a `PROPFIND`.

use jiff::fmt::rfc2822::DateTimeParser;
use percent_encoding::percent_decode_str;
use roxmltree::{Document, Node};
use ymem_backend::{Fault, FaultKind, Kind, Meta};

pub(super) const QUERY: &[u8] = br#"<?xml version="1.0" encoding="utf-8"?>
<propfind xmlns="DAV:"><prop><resourcetype/><getcontentlength/><getlastmodified/><getetag/></prop></propfind>"#;

/// Each file and folder with its name. The one that was asked about comes first.
pub(super) fn parse(xml: &[u8]) -> Result<Vec<(String, Meta)>, Fault> {
    let malformed = || Fault::new(FaultKind::Io, "the server's listing is malformed");
    let text = String::from_utf8_lossy(xml);
    let document = Document::parse(text.trim_start_matches('\u{feff}')).map_err(|_| malformed())?;
    let mut found = Vec::new();
    for response in children(document.root_element(), "response") {
        let href = text_in(response, "href").ok_or_else(malformed)?.trim_end_matches('/');
        let name = percent_decode_str(href.rsplit('/').next().unwrap_or_default()).decode_utf8_lossy().into_owned();
        found.extend(meta(response).map(|meta| (href.matches('/').count(), name, meta)));
    }
    // Behind a proxy the paths may not be those that were asked for, but the folder's own is the shortest.
    found.sort_by_key(|(depth, ..)| *depth);
    Ok(found.into_iter().map(|(_, name, meta)| (name, meta)).collect())
}

fn children<'a>(parent: Node<'a, 'a>, name: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    parent.children().filter(move |child| child.has_tag_name(("DAV:", name)))
}

fn text_in<'a>(parent: Node<'a, 'a>, name: &'static str) -> Option<&'a str> {
    children(parent, name).next()?.text().map(str::trim)
}

/// `None` if the server could tell nothing of it.
fn meta(response: Node<'_, '_>) -> Option<Meta> {
    let is_given = |group: &Node<'_, '_>| text_in(*group, "status").is_some_and(|status| status.contains(" 200"));
    let properties = children(children(response, "propstat").find(is_given)?, "prop").next()?;
    let is_folder = children(properties, "resourcetype").any(|kind| children(kind, "collection").next().is_some());
    let modified =
        text_in(properties, "getlastmodified").and_then(|time| DateTimeParser::new().parse_timestamp(time).ok());
    // Apache marks a tag as weak for a second after a change.
    let tag = text_in(properties, "getetag").map(|tag| blake3::hash(tag.trim_start_matches("W/").as_bytes()));
    Some(Meta {
        kind: if is_folder { Kind::Dir } else { Kind::File },
        size: text_in(properties, "getcontentlength").and_then(|size| size.parse().ok()).unwrap_or(0),
        mtime_ns: modified.map_or(0, |time| time.as_second().saturating_mul(1_000_000_000)),
        mode: 0o666,
        uid: 0,
        gid: 0,
        ctime_ns: tag.and_then(|hash| hash.as_bytes().first_chunk().copied()).map_or(0, i64::from_le_bytes),
        inode: 0,
    })
}
