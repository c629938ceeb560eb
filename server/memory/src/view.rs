//! One caller's view of a memory source. The memory tools reach files only through it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use ymem_auth::{Action, Caller, Change, Rank, Visibility, check_change, check_move};
use ymem_index::Filter;
use ymem_model::time::now_seconds;
use ymem_model::{
    Code, DocPath, Found, Notices, Refusal, Result, ScopeArgs, SearchArgs, State, Zone, new_name_problem,
};
use ymem_service::{Service, search_labelled};
use ymem_store::Use;
use ymem_sync::{Original, Source, SourceData, StateSnapshot, WriteOrigin, WriteTransaction, make_searchable};
use ymem_text::{Editable, Syntax};

use crate::labels::RECORD_INDEXING;

/// The most files that `labelled` returns for one label.
const MAX_LABELLED: usize = 1000;
/// New synopses are saved only if more text than this was read. Reading less again is quicker than a commit.
const WORTH_KEEPING_BYTES: usize = 24 << 10;

/// One caller's access to a memory source. Reads use only the local store, and show only what the caller may see.
pub struct MemoryView<'a> {
    pub service: &'a Service,
    pub caller: &'a Caller,
    pub(crate) source: Arc<Source>,
    is_admin_view: bool,
    /// The paths that may have been written, and are not searchable yet.
    unpublished: RefCell<Vec<String>>,
    /// Whether the store has everything that was written.
    is_stored: Cell<bool>,
    files_changed: Cell<u64>,
    visibility: Visibility,
    source_state: StateSnapshot,
}

/// A file as it was last stored.
pub struct MemoryFile {
    pub path: String,
    pub text: String,
    pub version: String,
    pub modified_ns: i64,
    pub stale: bool,
    pub is_record: bool,
    /// The text is the file itself, and not what was extracted from it.
    pub is_plain: bool,
}

impl MemoryFile {
    /// The file's time, in seconds since 1970.
    pub fn modified(&self) -> i64 {
        self.modified_ns.div_euclid(1_000_000_000)
    }
}

/// A file as it is on the share, while it is locked for a change.
#[derive(Clone, Copy)]
pub struct Locked<'a> {
    pub text: &'a str,
    pub version: &'a str,
    /// Seconds since 1970.
    pub modified: i64,
}

pub fn memory_sources(service: &Service, caller: &Caller) -> Vec<String> {
    service
        .gate(caller)
        .sources
        .iter()
        .filter(|source| source.settings().source.memory)
        .map(|source| source.name())
        .collect()
}

/// `source` may be left out where the caller has one memory source.
pub fn memory_view<'a>(service: &'a Service, caller: &'a Caller, source: Option<&str>) -> Result<MemoryView<'a>> {
    let names = memory_sources(service, caller);
    let refuse = |problem: &str| {
        let next = if names.is_empty() {
            "an admin adds one with `ymem-config source add --memory`".to_owned()
        } else {
            format!("use one of: {}", names.join(", "))
        };
        Refusal::new(Code::InvalidArgument, format!("{problem}; {next}")).with("sources", &names)
    };
    let source = match (source, &names[..]) {
        (Some(name), _) => service.gate(caller).readable_source(name)?,
        (None, [only]) => service.gate(caller).readable_source(only)?,
        (None, []) => return Err(refuse("there is no memory source that you may read")),
        (None, _) => return Err(refuse("source is required, as there are several memory sources")),
    };
    if !source.settings().source.memory {
        return Err(refuse(&format!("\"{}\" is not a memory source", source.name())));
    }
    let visibility = Visibility::of(caller, &source);
    Ok(MemoryView {
        service,
        caller,
        source_state: visibility.state_snapshot(&source),
        source,
        is_admin_view: false,
        unpublished: RefCell::default(),
        is_stored: Cell::new(true),
        files_changed: Cell::new(0),
        visibility,
    })
}

/// A view that may write in every private folder: for import, purge and scheduled upkeep, never for a tool.
pub fn admin_memory_view<'a>(service: &'a Service, caller: &'a Caller, source: Option<&str>) -> Result<MemoryView<'a>> {
    caller.require(Rank::Admin)?;
    let mut memory = memory_view(service, caller, source)?;
    memory.is_admin_view = true;
    Ok(memory)
}

/// Runs a change on the admin's view, and puts it in the audit log.
pub fn change_memory_as_admin<T>(
    service: &Service,
    caller: &Caller,
    source: Option<&str>,
    action: Action<'_>,
    change: impl FnOnce(&MemoryView<'_>) -> Result<T>,
) -> Result<T> {
    let memory = admin_memory_view(service, caller, source)?;
    let outcome = change(&memory).map_err(|refusal| memory.with_progress(refusal));
    service.audit_outcome(caller, Action { source: Some(&memory.name()), ..action }, outcome.as_ref().err());
    outcome
}

impl MemoryView<'_> {
    pub fn name(&self) -> String {
        self.source.name()
    }

    /// A name that tells this server from others that write to the same folder, even on the same machine.
    pub fn server_name(&self) -> Result<String> {
        let host = gethostname::gethostname().to_string_lossy().to_lowercase();
        let host: String = host
            .chars()
            .take_while(|&c| c != '.')
            .filter(|c| c.is_ascii_alphanumeric() || *c == '-')
            .take(40)
            .collect();
        Ok(format!("{host}-{:.6}", self.source.data()?.id))
    }

    pub fn notices(&self) -> Notices {
        self.source_state.notice(&self.name()).into_iter().collect()
    }

    /// Whether the source is online and the caller may write to it.
    pub fn is_ready(&self) -> bool {
        self.source_state.state == State::Online && self.caller.may_write(&self.source)
    }

    pub fn shows(&self, path: &str) -> bool {
        self.visibility.shows(path)
    }

    /// Whether what is stored for `path`, or its absence, may differ from the share.
    pub fn is_stale(&self, path: &str) -> bool {
        self.source_state.is_stale(path)
    }

    pub fn get(&self, path: &str) -> Result<Option<MemoryFile>> {
        self.source.read(|_, reader| {
            let Some(document) = self.visibility.document(reader, path)? else { return Ok(None) };
            let syntax = RECORD_INDEXING.syntax_of(path, document.extractor, true);
            Ok(Some(MemoryFile {
                text: reader.text(document.text, 0..document.bytes)?,
                version: document.version.to_string(),
                modified_ns: document.stat.mtime_ns,
                stale: self.source_state.is_stale(path),
                is_record: syntax == Syntax::Record,
                is_plain: syntax != Syntax::Extracted && document.problem.is_none(),
                path: document.path,
            }))
        })
    }

    /// The paths of the visible files in or below `dir`, sorted.
    pub fn paths(&self, dir: &str) -> Result<Vec<String>> {
        let mut paths = self.source.read(|_, reader| Ok(reader.paths_within(dir)?))?;
        paths.retain(|path| self.shows(path));
        paths.sort();
        Ok(paths)
    }

    /// Each file in or below `dir`, sorted, with what `summarise` makes of its text. The store keeps the results, so
    /// the cost does not grow with the length of the files. A result of `None` is worked out anew each time.
    pub fn synopses<T: Serialize + DeserializeOwned>(
        &self,
        dir: &str,
        summarise: impl Fn(&str) -> T,
    ) -> Result<Vec<(String, T)>> {
        self.source.read(|data, reader| {
            let mut synopses = Vec::new();
            let mut fresh = Vec::new();
            let mut bytes_read = 0;
            for file in reader.synopses_within(dir)?.into_iter().filter(|file| self.shows(&file.path)) {
                let synopsis =
                    match file.synopsis.filter(|kept| kept != "null").and_then(|kept| serde_json::from_str(&kept).ok())
                    {
                        Some(kept) => kept,
                        None => {
                            let synopsis = summarise(&reader.text(file.text, 0..file.bytes)?);
                            fresh.push((file.text, serde_json::to_string(&synopsis).unwrap_or_default()));
                            bytes_read += file.bytes;
                            synopsis
                        }
                    };
                synopses.push((file.path, synopsis));
            }
            if bytes_read > WORTH_KEEPING_BYTES {
                // Saved synopses are only a cache, so failing to save them (on a full disk, say) is not an error.
                let _ = data.store.change(now_seconds(), |changes| {
                    fresh.iter().try_for_each(|(text, synopsis)| changes.set_synopsis(*text, synopsis))
                });
            }
            synopses.sort_by(|a, b| a.0.cmp(&b.0));
            Ok(synopses)
        })
    }

    /// The names of the folders directly in `dir`, sorted.
    pub fn folders(&self, dir: &str) -> Result<Vec<String>> {
        let names = self.source.read(|_, reader| Ok(reader.folders_in(dir)?))?;
        Ok(names.into_iter().filter(|name| self.shows(&ymem_model::join(dir, name))).collect())
    }

    pub fn labelled(&self, label: &str) -> Result<Vec<String>> {
        self.source.read(|data, _| Ok(self.visibility.snapshot(data)?.labelled(label, MAX_LABELLED)?))
    }

    /// One page of the paths of matching files, newest first, and the total number of matches. A file matches if it has
    /// all `tags` and at least one label from each list in `labels`.
    pub fn newest(
        &self,
        labels: Vec<Vec<String>>,
        tags: &[String],
        page: Range<usize>,
    ) -> Result<(Vec<String>, usize)> {
        let filter = Filter { labels, tags: tags.to_vec(), ..Filter::default() };
        self.source.read(|data, _| Ok(self.visibility.snapshot(data)?.newest(&filter, page)?))
    }

    /// Runs the `search` tool on this source. Each hit is a file's best passage, with an explanation of its score.
    pub fn search(
        &self,
        query: &str,
        labels: Vec<Vec<String>>,
        tags: &[String],
        limit: usize,
        mode: Option<&str>,
    ) -> Result<Found> {
        let args = SearchArgs { tags: tags.to_vec(), ..self.search_args(query, limit, mode) };
        search_labelled(self.service, self.caller, args, labels, limit)
    }

    /// Searches the files in `dir` by keywords, for the best passage of each.
    pub fn search_in(&self, dir: &str, query: &str, limit: usize) -> Result<Found> {
        let scope = ScopeArgs { path: Some(dir.to_owned()), ..ScopeArgs::default() };
        let args = SearchArgs { scope, ..self.search_args(query, limit, Some("keyword")) };
        search_labelled(self.service, self.caller, args, Vec::new(), limit)
    }

    fn search_args(&self, query: &str, limit: usize, mode: Option<&str>) -> SearchArgs {
        SearchArgs {
            query: query.to_owned(),
            source: Some(self.name()),
            limit: Some(limit),
            per_document: Some(1),
            explain: true,
            mode: mode.map(str::to_owned),
            ..SearchArgs::default()
        }
    }

    /// Whether a search by meaning would answer without first loading a model.
    pub fn has_model(&self) -> bool {
        self.service.models.embedder.get_for(&self.source.settings()).is_some()
    }

    pub fn count_use(&self, record: &str, more: Use) {
        let _ = self.source.data().map(|data| self.service.usage.add(&data.id, record, more));
    }

    pub fn usage(&self) -> Result<HashMap<String, Use>> {
        let usage = self.service.usage.of(&self.source.data()?.id);
        usage.map_err(|error| Refusal::new(Code::Storage, format!("cannot read usage.db: {error}")))
    }

    /// Whether `seconds` have passed since `chore` was last due. If so, it saves the current time in the store, so the
    /// interval survives restarts.
    pub fn is_due(&self, chore: &str, seconds: i64) -> Result<bool> {
        self.source.read(|data, reader| {
            let last = reader.metadata(chore)?.and_then(|last| last.parse::<i64>().ok());
            let now = now_seconds();
            let is_due = last.is_none_or(|last| (now - last).abs() >= seconds);
            if is_due {
                data.store.change(now, |changes| changes.set_metadata(chore, &now.to_string()))?;
            }
            Ok(is_due)
        })
    }

    fn write<const N: usize, T>(
        &self,
        paths: [&str; N],
        work: impl FnOnce(&mut WriteTransaction<'_>) -> Result<T>,
    ) -> Result<T> {
        self.check_writable()?;
        for path in paths {
            if *DocPath::parse("path", path)? != *path || !self.may_change(path) {
                return Err(Refusal::new(
                    Code::Forbidden,
                    "only its owner may change what is private; remember a record of your own",
                ));
            }
        }
        let check = || paths.iter().try_for_each(|path| check_change(self.caller, &self.source, path, Change::Put));
        check()?;
        self.unpublished.borrow_mut().extend(paths.map(str::to_owned));
        let (mut transaction, _) =
            WriteTransaction::begin(&self.source, WriteOrigin::Memory(self.caller.agent.as_ref()), paths)?;
        // Beginning may have found a rule's folder under a new name.
        check()?;
        let outcome = work(&mut transaction);
        self.is_stored.set(self.is_stored.get() && transaction.stored);
        self.files_changed.set(self.files_changed.get() + transaction.landed);
        outcome
    }

    /// Adds to a refusal how many files this view had already changed, if any.
    pub fn with_progress(&self, refusal: Refusal) -> Refusal {
        let count = self.files_changed.get();
        if count == 0 {
            return refusal;
        }
        let files = if count == 1 { "1 file".to_owned() } else { format!("{count} files") };
        let error = format!("it stopped after changing {files}. At the next step, {}", refusal.error);
        Refusal { error, ..refusal }.with(Refusal::FILES_CHANGED, count)
    }

    pub fn check_writable(&self) -> Result<()> {
        self.service.gate(self.caller).writable_source(&self.name()).map(drop)
    }

    /// Whether the caller may change `path`. Only an admin view may write in another agent's private folder; a grant or
    /// the admin rank is not enough.
    pub fn may_change(&self, path: &str) -> bool {
        self.is_admin_view
            || Zone::of(path)
                .owner
                .is_none_or(|owner| self.caller.agent.as_ref().is_some_and(|agent| agent.as_str() == owner))
    }

    /// Writes what `change` returns to `path`, and returns the new version. `change` gets the file as it is
    /// now on the share, or `None` if there is no file. Unchanged text is not written.
    pub fn edit(
        &self,
        action: &str,
        path: &str,
        mut change: impl FnMut(Option<Locked<'_>>) -> Result<String>,
    ) -> Result<String> {
        let new_bytes = |original: Option<&Original>| {
            if let Some(problem) = path.split('/').find_map(new_name_problem).filter(|_| original.is_none()) {
                return Err(Refusal::new(Code::InvalidName, format!("{path:?} cannot be written: a name {problem}")));
            }
            let mut file = Editable::open(original.map_or(&[], |original| &original.bytes))?;
            let old = file.text();
            let version = original.map(|original| original.version.to_string()).unwrap_or_default();
            let modified = original.map(|original| original.meta.mtime_ns.div_euclid(1_000_000_000));
            let new = change(modified.map(|modified| Locked { text: &old, version: &version, modified }))?;
            match original {
                Some(original) if new == old => Ok(original.bytes.clone()),
                _ => {
                    file.edit(&new);
                    Ok(file.to_bytes()?)
                }
            }
        };
        Ok(self.write([path], |transaction| transaction.edit(action, path, new_bytes))?.to_string())
    }

    /// Removes the file if `check` accepts its text and version. Returns false if there is no such file.
    pub fn remove(&self, action: &str, path: &str, check: impl FnOnce(&str, &str) -> Result<()>) -> Result<bool> {
        self.write([path], |transaction| {
            let Some(original) = transaction.read(path)? else { return Ok(false) };
            check(&Editable::open(&original.bytes)?.text(), &original.version.to_string())?;
            transaction.remove(action, path, &original).map(|()| true)
        })
    }

    /// Renames a file without overwriting another. Returns false if there is no file at `from`.
    pub fn rename(&self, from: &str, to: &str) -> Result<bool> {
        self.write([from, to], |transaction| {
            self.check_move(from, to)?;
            transaction.rename(from, to)
        })
    }

    /// Refuses a move that would take a file out from under a rule or an access list.
    pub fn check_move(&self, from: &str, to: &str) -> Result<()> {
        check_move(&self.source, from, to)
    }

    /// Makes this view's writes searchable; dropping the view does so too. Returns `done`,
    /// or `pending` if a later scan has to finish the work.
    pub fn publish(&self) -> &'static str {
        let paths = self.unpublished.take();
        let index = |data: Arc<SourceData>| make_searchable(&self.source, &data, &paths);
        let is_done = (paths.is_empty() || self.source.data().is_ok_and(index)) && self.is_stored.get();
        if is_done { "done" } else { "pending" }
    }
}

impl Drop for MemoryView<'_> {
    fn drop(&mut self) {
        self.publish();
    }
}
