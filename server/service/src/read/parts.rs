//! The parts of a document: the one that a call names, and the list of all.

use ymem_model::{Code, Document, Notice, Notices, ReadArgs, Refusal, Result, Section};
use ymem_store::Seek;
use ymem_sync::Source;
use ymem_text::{Outline, count_newlines};

use super::{Body, CHOICES_OFFERED};
use crate::headings;

const MAX_SECTIONS: usize = 400;
/// Finding a table's header takes the whole text, so for a larger one it is done only where a call names rows.
const MAX_BYTES_FOR_HEADER: usize = 16 << 20;

/// Puts up to `limit` characters of the part that `args` names into `document`.
pub fn read(source: &Source, body: &Body, args: &ReadArgs, limit: usize, document: &mut Document) -> Result<()> {
    let is_named = args.location.is_some() || args.heading.is_some();
    let mut outlined = is_named.then(|| body.outlined(source, &document.path)).transpose()?;
    let (from, to) = match &outlined {
        Some((text, outline)) => named_part(text, outline, args, document)?,
        None => numbered_part(args),
    };
    let start = body.seek(source, from)?;
    let end_of_page = body.seek(source, Seek::Char(start.char + limit))?;
    let end = std::cmp::min_by_key(body.seek(source, to)?, end_of_page, |end| end.byte);
    let content = body.text(source, start.byte..end.byte)?;

    let may_start_in_table = start.byte > 0 && content.lines().take(2).any(|line| line.contains('|'));
    if may_start_in_table && outlined.is_none() && body.bytes() <= MAX_BYTES_FOR_HEADER {
        outlined = Some(body.outlined(source, &document.path)?);
    }
    document.table_header =
        outlined.and_then(|(text, outline)| outline.table_header(&text, start.byte).map(str::to_owned));
    if content.is_empty() && document.total_chars > 0 {
        document.notices.push(Notice::PastTheEnd { chars: end.char, line: end.line });
    }
    document.offset = start.char;
    document.returned_chars = end.char - start.char;
    document.line_start = start.line;
    document.line_end = start.line + count_newlines(content.strip_suffix('\n').unwrap_or(&content));
    document.has_more = end.char < document.total_chars;
    document.next_offset = document.has_more.then_some(end.char);
    document.content = content;
    Ok(())
}

fn numbered_part(args: &ReadArgs) -> (Seek, Seek) {
    if args.line_start.is_none() && args.line_end.is_none() {
        return (Seek::Char(args.offset.unwrap_or(0)), Seek::Char(usize::MAX));
    }
    let first = args.line_start.unwrap_or(1).max(1);
    let last = args.line_end.unwrap_or(usize::MAX).max(first);
    (Seek::Line(first), Seek::Line(last.saturating_add(1)))
}

/// The range of a location, such as some pages or rows, or else of the section under a heading.
fn named_part(text: &str, outline: &Outline, args: &ReadArgs, document: &mut Document) -> Result<(Seek, Seek)> {
    let path = &document.path;
    let bytes = if let Some(location) = &args.location {
        outline.find_location(text, location).ok_or_else(|| {
            let error = format!("{path:?} has no text at {location:?}; use a hit's location or one of locations, or read it without location");
            Refusal::new(Code::NotFound, error).with("locations", outline.parts().take(CHOICES_OFFERED).collect::<Vec<_>>())
        })?
    } else {
        let found = headings::named(outline, path, args.heading.as_deref().unwrap_or_default())?;
        if found.len() > 1 {
            let places =
                headings::places(text, outline, found.iter().map(|&index| outline.headings[index].range.start));
            document.notices.push(Notice::SeveralHeadings {
                count: found.len(),
                lines: places.iter().map(|place| place.line).collect(),
            });
        }
        outline.section(found[0], text.len())
    };
    Ok((Seek::Char(text[..bytes.start].chars().count()), Seek::Char(text[..bytes.end].chars().count())))
}

/// The headings, or the pages of a document that has none. Of too many, the deepest are left out first.
pub fn sections(text: &str, outline: &Outline, notices: &mut Notices) -> Vec<Section> {
    let total = if outline.headings.is_empty() { outline.marks.len() } else { outline.headings.len() };
    let fits = |level: &u8| outline.headings.iter().filter(|heading| heading.level <= *level).count() <= MAX_SECTIONS;
    let top_level = outline.headings.iter().map(|heading| heading.level).min().unwrap_or(1);
    let deepest = (top_level..=6).rev().find(fits).unwrap_or(top_level);
    let headings = outline.headings.iter().enumerate().filter(|(_, heading)| heading.level <= deepest);
    let headings =
        headings.map(|(index, heading)| (heading.level, heading.text.clone(), outline.section(index, text.len())));
    let ends = outline.marks.iter().skip(1).map(|(mark, _)| mark.start).chain([text.len()]);
    let pages = outline.marks.iter().zip(ends).map(|((mark, page), end)| (0, page.to_string(), mark.start..end));

    let mut locate = outline.locator(text);
    let mut sections = Vec::new();
    let mut counted_to = 0;
    let mut line = 1;
    for (level, heading, bytes) in headings.chain(pages.filter(|_| outline.headings.is_empty())).take(MAX_SECTIONS) {
        line += count_newlines(&text[counted_to..bytes.start]);
        counted_to = bytes.start;
        let location = locate(&(bytes.start..bytes.start));
        sections.push(Section { level, heading, line, chars: text[bytes].chars().count(), location });
    }
    if sections.len() < total {
        notices.push(Notice::OutlineCut { shown: sections.len(), total });
    }
    sections
}
