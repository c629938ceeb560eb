//! The `get-document` use case. It reads the store, never the source.

mod body;
mod compare;
mod parts;

use ymem_auth::{Caller, Visibility};
use ymem_index::{note_name, path_hash};
use ymem_model::{Code, DocPath, Document, DocumentRef, Notice, Problem, ReadArgs, Refusal, Result, time};
use ymem_store::Reader;
use ymem_sync::{DataResult, Source, SourceData, StateSnapshot};
use ymem_text::name_key;

pub(crate) use self::body::Body;
use crate::history::KeptVersions;
use crate::{Service, links};

const SUGGESTIONS: usize = 5;
pub(crate) const CHOICES_OFFERED: usize = 50;

/// The most entries of a file's history that are shown.
const MAX_HISTORY: usize = 100;

pub fn get_document(service: &Service, caller: &Caller, args: ReadArgs) -> Result<Document> {
    crate::remotes::check_comparison(service, caller, &args)?;
    if let Some(visit) = service.gate(caller).visit(&args.source) {
        return crate::remotes::get_document(visit, args);
    }
    let source = service.gate(caller).readable_source(&args.source)?;
    let stored = find_document(service, caller, &source, &args.path);
    let is_current =
        |version: &str| stored.as_ref().is_ok_and(|stored| stored.version.to_string().starts_with(version));
    let version = args.version.as_deref().map(str::trim).filter(|version| !is_current(version));
    let path = stored.as_ref().map_or(args.path.clone(), |stored| stored.path.clone());
    let kept =
        (args.history || version.is_some()).then(|| KeptVersions::of(service, caller, &source, &path)).transpose()?;

    let (mut document, body) = match (stored, version, &kept) {
        (_, Some(version), Some(kept)) => kept_version(&source, kept, version)?,
        (Ok(stored), ..) => (describe(caller, &source, &stored)?, Body::Stored(stored)),
        // A file that has been deleted still has its history.
        (Err(_), _, Some(kept)) if !kept.is_empty() => {
            let notices = [Notice::NoLongerThere].into_iter().collect();
            (
                Document { source: source.name(), path: kept.path(), notices, ..Document::default() },
                Body::Kept(String::new()),
            )
        }
        (Err(refusal), ..) => return Err(refusal),
    };
    let max_chars = service.config().max_doc_chars;
    let limit = args.limit.unwrap_or(max_chars).clamp(1, max_chars);
    if let Some(kept) = kept.filter(|_| args.history) {
        document.notices.extend(kept.notices(MAX_HISTORY));
        document.history = Some(kept.entries(MAX_HISTORY));
    }
    if args.outline {
        let (text, outline) = body.outlined(&source, &document.path)?;
        document.outline = Some(parts::sections(&text, &outline, &mut document.notices));
    }
    if let Some(other) = &args.compare {
        let diff = compare::diff(service, caller, &source, (&document.path, &body), other, &mut document.notices)?;
        document.diff = Some(compare::page(&diff, args.offset.unwrap_or(0), limit, &mut document.notices));
    }
    if !args.history && !args.outline && args.compare.is_none() {
        parts::read(&source, &body, &args, limit, &mut document)?;
        if let Ok(data) = source.data() {
            service.usage.add_read(&data.id, path_hash(&document.path), time::now_seconds());
        }
    }
    Ok(document)
}

/// All that is said of a stored file, apart from its text.
fn describe(caller: &Caller, source: &Source, stored: &ymem_store::Document) -> Result<Document> {
    let visibility = Visibility::of(caller, source);
    // Links need the index. If reading it fails, the text is returned without them.
    let (links, backlinks) =
        source.read(|data, reader| links::of(&visibility, data, reader, stored, links::MAX_LINKS)).unwrap_or_default();
    let mut members = Vec::new();
    if stored.has_members {
        members = source.read(|_, reader| Ok(reader.members_of(&stored.path)?))?;
    }
    let state = visibility.state_snapshot(source);
    let notices = state_notice(source, &state, &stored.path).into_iter().chain(reading_notices(stored, members.len()));
    members.truncate(CHOICES_OFFERED);
    let refs = |paths: Vec<String>| paths.into_iter().map(|path| DocumentRef { source: source.name(), path }).collect();
    Ok(Document {
        source: source.name(),
        path: stored.path.clone(),
        writable: !stored.is_name_only() && caller.may_edit(source, &state, &stored.path),
        stale: state.is_stale(&stored.path),
        version: stored.version.to_string(),
        updated_at: time::show_nanos(stored.stat.mtime_ns),
        total_chars: stored.chars,
        links: refs(links),
        backlinks: refs(backlinks),
        unread: stored.problem.as_ref().map(Problem::unread),
        members,
        open_path: source.settings().open_path(&stored.path),
        notices: notices.collect(),
        ..Document::default()
    })
}

fn kept_version(source: &Source, kept: &KeptVersions<'_>, prefix: &str) -> Result<(Document, Body)> {
    let (version, write) = kept.named(prefix)?;
    let text = kept.text(version)?;
    let document = Document {
        source: source.name(),
        path: kept.path(),
        version: version.to_string(),
        updated_at: time::show(write.at),
        total_chars: text.chars().count(),
        notices: [Notice::KeptVersion].into_iter().collect(),
        ..Document::default()
    };
    Ok((document, Body::Kept(text)))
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

/// The refusal for a missing document. It suggests paths from every readable source, in case the source was wrong.
pub(crate) fn not_found(service: &Service, caller: &Caller, source: &Source, path: &str) -> Refusal {
    let visibility = Visibility::of(caller, source);
    let is_folder = |reader: &Reader<'_>| {
        Ok(!visibility.files_in(reader, path, 0, 1)?.is_empty() || !visibility.folders_in(reader, path)?.is_empty())
    };
    if source.read(|_, reader| is_folder(reader)).unwrap_or(false) {
        let error =
            format!("{path:?} is a folder; call list-sources or find with this source and path to see its files");
        return Refusal::new(Code::NotFound, error).with("suggestions", [""; 0]);
    }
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
        "call find or search for its path"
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
