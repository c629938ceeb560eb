//! What there is: sources, folders and recent edits.

use ymem_auth::{Caller, Selection, Visibility};
use ymem_index::side_by_side;
use ymem_model::{
    Code, DocPath, Edit, FileInfo, Folder, Ignored, ListArgs, Notice, Notices, Recent, RecentArgs, Refusal, Result,
    SourceInfo, Sources, join, time,
};
use ymem_sync::Source;

use crate::skipped::skips;
use crate::{Service, remotes};

const FOLDER_PAGE: usize = 200;
const MAX_FOLDER_PAGE: usize = 10_000;
const MAX_RECENT: usize = 100;

pub fn list_sources(service: &Service, caller: &Caller, args: ListArgs) -> Result<Sources> {
    let Selection { sources, mut visits } = service.gate(caller).select(args.source.as_deref())?;
    let is_one = sources.len() + visits.len() == 1;
    if args.path.is_some() && !is_one {
        return Err(Refusal::new(Code::InvalidArgument, "path needs one source; add source"));
    }
    let folder_args = Some(&args).filter(|args| is_one && (args.source.is_some() || args.path.is_some()));
    let mut listed = Sources { sources: Vec::new(), folder: None, notices: Default::default() };
    for source in &sources {
        listed.folder =
            folder_args.map(|args| list_folder(&Visibility::of(caller, source), source, args)).transpose()?;
        listed.sources.push(describe(caller, source).0);
    }
    for answer in side_by_side(&mut visits, |visit| remotes::list(visit, folder_args)) {
        if let Some((info, folder)) = answer? {
            listed.folder = folder.filter(|_| folder_args.is_some());
            listed.sources.push(info);
        }
    }
    let config = service.config();
    listed.sources.sort_by_cached_key(|info| config.sources.iter().position(|own| own.name.as_str() == info.name));
    Ok(listed)
}

/// Describes a source for this caller. Also returns how many of its documents have no text.
pub(crate) fn describe(caller: &Caller, source: &Source) -> (SourceInfo, u64) {
    let visibility = Visibility::of(caller, source);
    let settings = source.settings();
    let source_state = visibility.state_snapshot(source);
    let data = source.data().ok();
    let (doc_count, _) = data.as_ref().map(|data| visibility.counts(data)).unwrap_or_default();
    let named_count = data.as_ref().map_or(0, |data| visibility.named_count(data));
    let checked_before = data.and_then(|data| data.with_persisted(|persisted| persisted.checked_at));
    let skips = skips(&visibility, source, 0);
    let runtime = source.runtime.lock();
    // Ignored names are not counted by owner or by access list.
    let counts_only_shown = visibility.is_all() || !(settings.source.memory || settings.source.mirrors());
    let ignored = runtime.ignored.iter().filter(|_| counts_only_shown);
    let no_account = || Notice::NoAccount { source: source.name() }.to_string();
    let unavailable_reason = source_state.lacks_account.then(no_account).or(source_state.reason.clone());
    let info = SourceInfo {
        name: settings.source.name.to_string(),
        description: settings.source.description.clone(),
        memory: settings.source.memory,
        downloads: settings.source.downloads,
        writable: caller.may_write(source) && !source_state.blocks(""),
        available: unavailable_reason.is_none(),
        state: source_state.state,
        held: source_state.holds.into_iter().map(|hold| hold.folder).collect(),
        unavailable_reason,
        doc_count,
        file_count: doc_count + named_count,
        indexing: source_state.incomplete,
        skipped: skips.page,
        skipped_count: skips.count,
        ignored: ignored.map(|(reason, &count)| Ignored { reason: reason.describe().to_owned(), count }).collect(),
        checked_at: runtime.checked_at.or(checked_before).map(time::show),
    };
    (info, skips.textless as u64)
}

pub fn recent(service: &Service, caller: &Caller, args: RecentArgs) -> Result<Recent> {
    let limit = args.limit.unwrap_or(10).clamp(1, MAX_RECENT);
    let Selection { sources, mut visits } = service.gate(caller).select(args.source.as_deref())?;
    let mut newest = Vec::new();
    let mut notices: Notices = caller.notice().into_iter().collect();
    for source in &sources {
        let visibility = Visibility::of(caller, source);
        match source.read(|data, reader| Ok((data.id.clone(), visibility.first(limit, |limit| reader.recent(limit))?)))
        {
            Ok((id, documents)) => newest.extend(documents.into_iter().map(|document| (source, id.clone(), document))),
            Err(refusal) => notices.push(Notice::from(&refusal)),
        }
        notices.extend(visibility.state_snapshot(source).notice(&source.name()));
    }
    newest.sort_by_key(|(.., document)| std::cmp::Reverse(document.stat.mtime_ns));
    let describe = |(source, id, document): (&std::sync::Arc<Source>, String, ymem_store::Document)| {
        let source_state = source.state_snapshot();
        let author = service.context.history.author(&id, &document.path, document.version).ok().flatten();
        Edit {
            source: source.name(),
            writable: caller.may_edit(source, &source_state, &document.path),
            updated_at: time::show_nanos(document.stat.mtime_ns),
            size: document.stat.size,
            edited_by: if author.is_some() { "agent" } else { "scan" }.to_owned(),
            editor: author.flatten(),
            stale: source_state.is_stale(&document.path),
            path: document.path,
        }
    };
    let mut results: Vec<Edit> = newest.into_iter().take(limit).map(describe).collect();
    for answer in side_by_side(&mut visits, |visit| remotes::recent(visit, limit)) {
        match answer {
            Ok(own) => {
                results.extend(own.results);
                notices.extend(own.notices.0);
            }
            Err(notice) => notices.extend(notice),
        }
    }
    results.sort_by_cached_key(|edit| std::cmp::Reverse(time::parse("", &edit.updated_at).ok()));
    results.truncate(limit);
    Ok(Recent { returned: results.len(), results, notices })
}

/// Folders first, then files, a page at a time.
fn list_folder(visibility: &Visibility, source: &Source, args: &ListArgs) -> Result<Folder> {
    let given = args.path.as_deref().map(|path| path.trim_matches('/')).filter(|path| !matches!(*path, "" | "."));
    let path =
        given.map(|path| DocPath::parse("path", path)).transpose()?.map(|path| path.to_string()).unwrap_or_default();
    let offset = args.offset.unwrap_or(0).min(u32::MAX as usize);
    let limit = args.limit.unwrap_or(FOLDER_PAGE).clamp(1, MAX_FOLDER_PAGE);
    let (folders, files, exists) = source.read(|_, reader| {
        let folders = visibility.folders_in(reader, &path)?;
        let files = visibility.files_in(reader, &path, offset.saturating_sub(folders.len()), limit + 1)?;
        let (dir, name) = ymem_model::split(&path);
        let is_catalogued = || {
            Ok::<_, ymem_store::StoreError>(
                reader.names_in(dir)?.iter().any(|(own, named)| own == name && named.is_folder),
            )
        };
        let exists = !folders.is_empty() || !files.is_empty() || (visibility.shows(&path) && is_catalogued()?);
        Ok((folders, files, exists))
    })?;
    if !exists && offset == 0 && !path.is_empty() {
        let error = format!(
            "source \"{}\" has no folder {path:?} with documents; list it without path to see its folders",
            source.name()
        );
        return Err(Refusal::new(Code::NotFound, error));
    }
    let has_more = folders.len().saturating_sub(offset) + files.len() > limit;
    let folders: Vec<String> = folders.iter().skip(offset).take(limit).map(|name| join(&path, name)).collect();
    let files = files.into_iter().take(limit - folders.len());
    let files = files.map(|file| FileInfo {
        size: file.stat.size,
        has_text: file.bytes > 0,
        updated_at: time::show_nanos(file.stat.mtime_ns),
        path: file.path,
    });
    Ok(Folder { files: files.collect(), folders, path, next_offset: has_more.then_some(offset + limit) })
}
