//! Reads the answer to a `PROPFIND`.

use jiff::fmt::rfc2822::DateTimeParser;
use percent_encoding::percent_decode_str;
use roxmltree::{Document, Node};
use ureq::http::StatusCode;
use ymem_backend::{Fault, FaultKind, Kind, Meta};

pub(super) const QUERY: &[u8] = br#"<?xml version="1.0" encoding="utf-8"?>
<propfind xmlns="DAV:"><prop><resourcetype/><getcontentlength/><getlastmodified/><getetag/></prop></propfind>"#;

/// A file or a folder that the server has named.
pub(super) struct Resource {
    pub name: String,
    /// Its address ends in `/`, as that of a folder does.
    pub ends_in_slash: bool,
    /// Where the server tells nothing of it, the status that it gives for that.
    pub meta: Result<Meta, StatusCode>,
}

/// Each file and folder. The one that was asked about comes first.
pub(super) fn parse(xml: &[u8]) -> Result<Vec<Resource>, Fault> {
    let malformed = || Fault::new(FaultKind::Io, "the server's listing is malformed");
    let text = String::from_utf8_lossy(xml);
    let document = Document::parse(text.trim_start_matches('\u{feff}')).map_err(|_| malformed())?;
    let mut found = Vec::new();
    for response in children(document.root_element(), "response") {
        let href = text_in(response, "href").ok_or_else(malformed)?;
        let ends_in_slash = href.ends_with('/');
        let href = href.trim_end_matches('/');
        let name = percent_decode_str(href.rsplit('/').next().unwrap_or_default()).decode_utf8_lossy().into_owned();
        let meta = meta(response).ok_or_else(|| status(response));
        found.push((href.matches('/').count(), Resource { name, ends_in_slash, meta }));
    }
    // Behind a proxy the paths may not be those that were asked for, but the folder's own is the shortest.
    found.sort_by_key(|(depth, _)| *depth);
    Ok(found.into_iter().map(|(_, resource)| resource).collect())
}

/// The status in a line such as `HTTP/1.1 404 Not Found`. Without one, the server has withheld the properties.
fn status(response: Node<'_, '_>) -> StatusCode {
    let code = text_in(response, "status").and_then(|line| line.split(' ').nth(1)?.parse().ok());
    code.unwrap_or(StatusCode::FORBIDDEN)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_server_tells_nothing_of_is_still_named() {
        let xml = r#"<multistatus xmlns="DAV:">
            <response><href>/d/a.md</href><status>HTTP/1.1 404 Not Found</status></response>
            <response><href>/d/</href><propstat><prop/><status>HTTP/1.1 403 Forbidden</status></propstat></response>
        </multistatus>"#;
        let found = parse(xml.as_bytes()).unwrap();
        let found: Vec<_> = found.iter().map(|own| (own.name.as_str(), own.ends_in_slash, own.meta.err())).collect();
        assert_eq!(found, [("d", true, Some(StatusCode::FORBIDDEN)), ("a.md", false, Some(StatusCode::NOT_FOUND))]);
    }
}
