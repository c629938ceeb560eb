//! A page of a document, laid out for the console.

use std::ops::Range;

use ymem_auth::{Caller, Visibility};
use ymem_model::{Item, ReadArgs, Result, View, ViewArgs};
use ymem_store::Seek;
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
        let seek = |char| reader.seek(stored.text, Seek::Char(char));
        let start = seek(document.offset)?;
        let end = seek(document.offset + size)?;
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
        let items = markup(
            &reader.text(stored.text, parsed.clone())?,
            syntax,
            start.byte - parsed.start..end.byte - parsed.start,
        );
        let snapshot = visibility.snapshot(data)?;
        let mut resolved = 0;
        let item = |item| {
            let element = match item {
                Markup::Open(element) => element,
                Markup::Text(text) => return Ok(Some(Item::Text(text))),
                Markup::Close => return Ok(None),
            };
            resolved += usize::from(element.link.is_some());
            let path = element
                .link
                .filter(|_| resolved <= MAX_RESOLVED)
                .map(|link| links::resolve_any(&visibility, &snapshot, reader, &stored.path, &link));
            let path = path.transpose()?;
            Ok(Some(Item::Open {
                tag: element.tag.into(),
                line: lines_before + element.line,
                start: element.start,
                url: element.url,
                // A heading of a note that is missing must not be taken for one of this document.
                fragment: element.fragment.filter(|_| path.as_ref().is_none_or(Option::is_some)),
                path: path.flatten(),
            }))
        };
        items.into_iter().map(item).collect()
    })?;
    let previous_offset = document.offset.checked_sub(1).map(|before| before / size * size);
    Ok(View { previous_offset, document, markup })
}

/// Pages start at multiples of `size`, unless that would cut what is `wanted`.
fn page_start(wanted: Range<usize>, size: usize) -> usize {
    let usual = wanted.start / size * size;
    if wanted.end <= usual + size { usual } else { wanted.start.saturating_sub(size.saturating_sub(wanted.len()) / 2) }
}
