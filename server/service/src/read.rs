//! The `get-document` use case. It reads the store, never the source.

use ymem_auth::{Caller, Visibility};
use ymem_index::note_name;
use ymem_model::{Code, DocPath, Document, DocumentRef, Notice, Notices, Problem, ReadArgs, Refusal, Result, time};
use ymem_store::{Reader, Seek};
use ymem_sync::{DataResult, Source, SourceData, StateSnapshot};
use ymem_text::{Outline, count_newlines, fold, name_key};

use crate::{Service, links};

const SUGGESTIONS: usize = 5;
pub(crate) const CHOICES_OFFERED: usize = 50;

pub fn get_document(service: &Service, caller: &Caller, args: ReadArgs) -> Result<Document> {
    let source = service.gate(caller).readable_source(&args.source)?;
    let visibility = Visibility::of(caller, &source);
    let stored = find_document(service, caller, &source, &args.path)?;
    let max_chars = service.config().max_doc_chars;
    let limit = args.limit.unwrap_or(max_chars).clamp(1, max_chars);

    let (from, to) = part_asked_for(&source, &stored, &args)?;
    let (start, end, content) = source.read(|_, reader| {
        let start = reader.seek(stored.text, from)?;
        let end_of_part = reader.seek(stored.text, to)?;
        let end_of_page = reader.seek(stored.text, Seek::Char(start.char + limit))?;
        let end = std::cmp::min_by_key(end_of_part, end_of_page, |end| end.byte);
        Ok((start, end, reader.text(stored.text, start.byte..end.byte)?))
    })?;
    // Links need the index. If reading it fails, the text is returned without them.
    let (links, backlinks) =
        source.read(|data, reader| links::of(&visibility, data, reader, &stored)).unwrap_or_default();

    let name = source.name();
    let source_state = visibility.state_snapshot(&source);
    let stale = source_state.is_stale(&stored.path);
    let mut notices: Notices = state_notice(&source, &source_state, &stored.path).into_iter().collect();
    if content.is_empty() && stored.chars > 0 {
        notices.push(Notice::PastTheEnd { chars: end.char, line: end.line });
    }
    let mut members = Vec::new();
    if stored.has_members {
        members = source.read(|_, reader| Ok(reader.members_of(&stored.path)?))?;
    }
    notices.extend(reading_notices(&stored, members.len()));
    members.truncate(CHOICES_OFFERED);
    let refs = |paths: Vec<String>| paths.into_iter().map(|path| DocumentRef { source: name.clone(), path }).collect();
    Ok(Document {
        source: name.clone(),
        writable: caller.may_edit(&source, &source_state, &stored.path),
        stale,
        version: stored.version.to_string(),
        updated_at: time::show_nanos(stored.stat.mtime_ns),
        total_chars: stored.chars,
        offset: start.char,
        returned_chars: end.char - start.char,
        line_start: start.line,
        line_end: start.line + count_newlines(content.strip_suffix('\n').unwrap_or(&content)),
        has_more: end.char < stored.chars,
        next_offset: (end.char < stored.chars).then_some(end.char),
        content,
        links: refs(links),
        backlinks: refs(backlinks),
        unread: stored.problem.as_ref().map(Problem::unread),
        members,
        open_path: source.settings().open_path(&stored.path),
        notices,
        path: stored.path,
    })
}

pub(crate) fn find_document(
    service: &Service,
    caller: &Caller,
    source: &Source,
    path: &str,
) -> Result<ymem_store::Document> {
    let path = DocPath::parse("path", path)?;
    let visibility = Visibility::of(caller, source);
    let stored = source.read(|data, reader| find_loosely(&visibility, data, reader, &path))?;
    stored.ok_or_else(|| not_found(service, caller, source, &path))
}

/// The notice about the source's state, if that affects the file at `path`.
pub(crate) fn state_notice(source: &Source, state: &StateSnapshot, path: &str) -> Option<Notice> {
    state.notice(&source.name()).filter(|_| state.blocks(path) || state.has_fault)
}

/// What a reader must know of how the file was read.
pub(crate) fn reading_notices(stored: &ymem_store::Document, members: usize) -> impl Iterator<Item = Notice> + use<> {
    let is_partly_read = stored.bytes > 0 || members > 0;
    let problem = stored
        .problem
        .clone()
        .map(|problem| if is_partly_read { Notice::NotAllRead { problem } } else { Notice::NoText { problem } });
    let guess = stored.guessed_encoding.clone().map(|encoding| Notice::EncodingGuessed { encoding });
    let holds = stored.has_members.then(|| Notice::HoldsFiles { count: members, folder: format!("{}!", stored.path) });
    [problem, guess, holds].into_iter().flatten()
}

/// Where the part of the document that `args` names begins and ends.
fn part_asked_for(source: &Source, stored: &ymem_store::Document, args: &ReadArgs) -> Result<(Seek, Seek)> {
    if let Some(location) = &args.location {
        return place(source, stored, location);
    }
    if let Some(heading) = &args.heading {
        return section(source, stored, heading);
    }
    if args.line_start.is_none() && args.line_end.is_none() {
        return Ok((Seek::Char(args.offset.unwrap_or(0)), Seek::Char(usize::MAX)));
    }
    let first = args.line_start.unwrap_or(1).max(1);
    let last = args.line_end.unwrap_or(usize::MAX).max(first);
    Ok((Seek::Line(first), Seek::Line(last.saturating_add(1))))
}

/// The refusal for a missing document. It suggests paths from every readable source, in case the source was wrong.
pub(crate) fn not_found(service: &Service, caller: &Caller, source: &Source, path: &str) -> Refusal {
    let mut alike = Vec::new();
    for other in service.gate(caller).sources {
        let elsewhere = if std::ptr::eq(&*other, source) { 0.0 } else { 0.05 };
        let visibility = Visibility::of(caller, &other);
        let found =
            other.read(|data, _| Ok(visibility.snapshot(data)?.paths_like(path, SUGGESTIONS)?)).unwrap_or_default();
        alike.extend(
            found
                .into_iter()
                .map(|(similarity, path)| (similarity - elsewhere, DocumentRef { source: other.name(), path })),
        );
    }
    alike.sort_by(|a, b| b.0.total_cmp(&a.0));
    let suggestions: Vec<DocumentRef> = alike.into_iter().take(SUGGESTIONS).map(|(_, suggestion)| suggestion).collect();
    let next = if suggestions.is_empty() {
        "call search to find its path"
    } else {
        "try one of the suggestions, or call search"
    };
    Refusal::new(Code::NotFound, format!("source \"{}\" has no document {path:?}; {next}", source.name()))
        .with("suggestions", suggestions)
}

/// As [`Visibility::find`], else a file that is known only by name, else the one document whose path
/// differs only in case or Unicode form.
fn find_loosely(
    visibility: &Visibility,
    data: &SourceData,
    reader: &Reader<'_>,
    path: &str,
) -> DataResult<Option<ymem_store::Document>> {
    if let Some(found) = visibility.find(reader, path)? {
        return Ok(Some(found));
    }
    if let Some(found) = visibility.named_file(reader, path)? {
        return Ok(Some(found));
    }
    let wanted = name_key(path);
    let mut named = visibility.snapshot(data)?.named(&note_name(path), 10_000)?;
    named.retain(|other| name_key(other).strip_prefix(&wanted).is_some_and(|rest| matches!(rest, "" | ".md")));
    Ok(if let [only] = &named[..] { reader.document(only)? } else { None })
}

/// The section under a heading. The heading is named by its text, or by the end of its trail, such as `A > B`.
fn section(source: &Source, stored: &ymem_store::Document, heading: &str) -> Result<(Seek, Seek)> {
    let (text, outline) = outlined(source, stored)?;
    let trails: Vec<String> = (0..outline.headings.len()).map(|index| outline.trail(Some(index)).join(" > ")).collect();
    let wanted = fold(heading.trim().trim_start_matches('#').trim_start());
    let is_named = |trail: &String| {
        fold(trail).strip_suffix(&wanted).is_some_and(|above| above.is_empty() || above.ends_with(" > "))
    };
    let whole_trail = trails.iter().position(|trail| trail == heading);
    let partly = || outline.headings.iter().position(|own| fold(&own.text).contains(&wanted));
    let Some(index) = whole_trail.or_else(|| trails.iter().position(is_named)).or_else(partly) else {
        let error =
            format!("{:?} has no heading {heading:?}; use one of headings, or read it without heading", stored.path);
        return Err(Refusal::new(Code::NotFound, error).with("headings", &trails[..trails.len().min(CHOICES_OFFERED)]));
    };
    Ok(in_chars(&text, outline.section(index, text.len())))
}

/// The range of a location: a page, a slide, a sheet or some of its rows.
fn place(source: &Source, stored: &ymem_store::Document, location: &str) -> Result<(Seek, Seek)> {
    let (text, outline) = outlined(source, stored)?;
    let bytes = outline.find_location(&text, location).ok_or_else(|| {
        let error = format!(
            "{:?} has no text at {location:?}; use a hit's location or one of locations, or read it without location",
            stored.path
        );
        Refusal::new(Code::NotFound, error).with("locations", outline.parts().take(CHOICES_OFFERED).collect::<Vec<_>>())
    })?;
    Ok(in_chars(&text, bytes))
}

pub(crate) fn outlined(source: &Source, stored: &ymem_store::Document) -> Result<(String, Outline)> {
    let text = source.read(|_, reader| Ok(reader.text(stored.text, 0..stored.bytes)?))?;
    let outline = Outline::parse(&text, ymem_extract::syntax(&stored.path, stored.extractor));
    Ok((text, outline))
}

fn in_chars(text: &str, bytes: std::ops::Range<usize>) -> (Seek, Seek) {
    (Seek::Char(text[..bytes.start].chars().count()), Seek::Char(text[..bytes.end].chars().count()))
}
