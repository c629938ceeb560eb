//! A page of a document, laid out for the console.

use ymem_auth::{Caller, Visibility};
use ymem_model::{Item, ReadArgs, Result, View, ViewArgs};
use ymem_store::Seek;
use ymem_text::{Markup, markup};

use crate::read::get_document;
use crate::{Service, links};

/// For a document larger than this, only the page's own lines are parsed, so a table may lack its header.
const MAX_PARSED_BYTES: usize = 4 << 20;
const MAX_RESOLVED: usize = 500;

/// The page that contains the character offset `at`. A page has `max_doc_chars` characters.
pub fn view(service: &Service, caller: &Caller, args: ViewArgs) -> Result<View> {
    if let Some(visit) = service.gate(caller).visit(&args.source) {
        return crate::remotes::view(visit, args);
    }
    let source = service.gate(caller).readable_source(&args.source)?;
    let size = service.config().max_doc_chars;
    let read =
        ReadArgs { source: args.source, path: args.path, offset: Some(args.at / size * size), ..ReadArgs::default() };
    let document = get_document(service, caller, read)?;
    let visibility = Visibility::of(caller, &source);
    let markup = source.read(|data, reader| {
        let Some(stored) = visibility.document(reader, &document.path)? else { return Ok(Vec::new()) };
        let seek = |char| reader.seek(stored.text, Seek::Char(char));
        let start = seek(document.offset)?;
        let end = seek(document.offset + size)?;
        let syntax = ymem_extract::syntax(&stored.path, stored.extractor);
        let (parsed, lines_before) = if stored.bytes > MAX_PARSED_BYTES {
            let line_start = |line| reader.seek(stored.text, Seek::Line(line)).map(|at| at.byte);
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
                .map(|link| links::resolve(&visibility, &snapshot, reader, &stored.path, &link));
            Ok(Some(Item::Open {
                tag: element.tag.into(),
                line: lines_before + element.line,
                start: element.start,
                url: element.url,
                path: path.transpose()?.flatten(),
            }))
        };
        items.into_iter().map(item).collect()
    })?;
    Ok(View { previous_offset: document.offset.checked_sub(size), document, markup })
}
