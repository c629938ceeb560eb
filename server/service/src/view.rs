//! A page of a document, laid out for the console.

use std::ops::Range;

use ymem_auth::{Caller, Visibility};
use ymem_model::{Item, ReadArgs, Result, View, ViewArgs};
use ymem_store::{Document, Reader, Seek};
use ymem_sync::{DataResult, SourceData};
use ymem_text::{Markup, Syntax, markup};

use crate::read::{find_document, get_document};
use crate::{Service, links};

/// Of a note that is larger than this, only the page's own lines are parsed, so a table may lack its header.
const MAX_PARSED_BYTES: usize = 4 << 20;
const MAX_RESOLVED: usize = 500;

/// The page that has the characters from `at` to `until`, or that has `line`. A page has `max_doc_chars` characters.
pub fn view(service: &Service, caller: &Caller, args: ViewArgs) -> Result<View> {
    if let Some(visit) = service.gate(caller).visit(&args.source) {
        return crate::remotes::view(visit, args);
    }
    let source = service.gate(caller).readable_source(&args.source)?;
    let size = service.config().max_doc_chars;
    let wanted = match args.line {
        None => args.at..args.until,
        Some(line) => {
            let text = find_document(service, caller, &source, &args.path)?.text;
            let line = line.max(1);
            source.read(|_, reader| {
                Ok(reader.seek(text, Seek::Line(line))?.char..reader.seek(text, Seek::Line(line + 1))?.char)
            })?
        }
    };
    let offset = Some(page_start(wanted, size));
    let read = ReadArgs { source: args.source, path: args.path, offset, ..ReadArgs::default() };
    let document = get_document(service, caller, read)?;
    let visibility = Visibility::of(caller, &source);
    let markup = source.read(|data, reader| {
        let Some(stored) = visibility.document(reader, &document.path)? else { return Ok(Vec::new()) };
        let layout = lay_out(reader, &stored, document.offset..document.offset + size)?;
        with_links_resolved(&visibility, data, reader, &stored.path, layout)
    })?;
    let previous_offset = document.offset.checked_sub(1).map(|before| before / size * size);
    Ok(View { previous_offset, document, markup })
}

/// The markup of a page.
struct Layout {
    markup: Vec<Markup>,
    /// How many of the document's lines precede the text that was parsed, from which the markup counts its lines.
    lines_before: usize,
}

/// Lays out the characters `page` of a stored document.
fn lay_out(reader: &Reader<'_>, stored: &Document, page: Range<usize>) -> DataResult<Layout> {
    let start = reader.seek(stored.text, Seek::Char(page.start))?;
    let end = reader.seek(stored.text, Seek::Char(page.end))?;
    let syntax = ymem_extract::syntax(&stored.path, stored.extractor);
    let line_start = |line| reader.seek(stored.text, Seek::Line(line)).map(|at| at.byte);
    let (parsed, lines_before) = if syntax == Syntax::Extracted {
        // A row's header and its number come from what is before it. The line after a header says that it is one.
        (0..line_start(end.line + 2)?, 0)
    } else if stored.bytes > MAX_PARSED_BYTES {
        let lines = line_start(start.line)?..line_start(end.line + 1)?;
        (if lines.len() > MAX_PARSED_BYTES { start.byte..end.byte } else { lines }, start.line - 1)
    } else {
        (0..stored.bytes, 0)
    };
    let shown = start.byte - parsed.start..end.byte - parsed.start;
    let text = reader.text(stored.text, parsed)?;
    Ok(Layout { markup: markup(&text, syntax, shown), lines_before })
}

/// The items of a page of the document at `from`. Its first `MAX_RESOLVED` links get the paths that they lead to.
fn with_links_resolved(
    visibility: &Visibility,
    data: &SourceData,
    reader: &Reader<'_>,
    from: &str,
    layout: Layout,
) -> DataResult<Vec<Option<Item>>> {
    let snapshot = visibility.snapshot(data)?;
    let mut resolved = 0;
    let mut items = Vec::with_capacity(layout.markup.len());
    for piece in layout.markup {
        items.push(match piece {
            Markup::Text(text) => Some(Item::Text(text)),
            Markup::Close => None,
            Markup::Open(element) => {
                let mut path = None;
                let mut fragment = element.fragment;
                if let Some(link) = &element.link
                    && resolved < MAX_RESOLVED
                {
                    resolved += 1;
                    path = links::resolve_any(visibility, &snapshot, reader, from, link)?;
                    // A heading of a note that is missing must not be taken for one of this document.
                    if path.is_none() {
                        fragment = None;
                    }
                }
                let line = layout.lines_before + element.line;
                Some(Item::Open {
                    tag: element.tag.into(),
                    line,
                    start: element.start,
                    url: element.url,
                    fragment,
                    path,
                })
            }
        });
    }
    Ok(items)
}

/// Pages start at multiples of `size`, unless that would cut what is `wanted`.
fn page_start(wanted: Range<usize>, size: usize) -> usize {
    let usual = wanted.start / size * size;
    if wanted.end <= usual + size { usual } else { wanted.start.saturating_sub(size.saturating_sub(wanted.len()) / 2) }
}
