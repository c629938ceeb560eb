//! Listing and restoring the versions that writes have kept.

use ymem_auth::{Action, Caller, Rank, Visibility};
use ymem_model::{Code, DocPath, HistoryEntry, Notice, Refusal, RestoreArgs, Restored, Result, Saved, Zone, time};
use ymem_store::{Outcome, Version, Write};
use ymem_sync::{Original, RENAME, RESTORE, Source, WriteOrigin, WriteTransaction};

use crate::Service;
use crate::guarded::{Use, begin};
use crate::write::{char_count, editable, expect_version};

/// The most writes that are listed, or that `restore` looks through.
const MAX_ENTRIES: usize = 10_000;

fn unreadable(error: ymem_store::StoreError) -> Refusal {
    Refusal::new(Code::Storage, format!("cannot read the history: {error}"))
}

/// Lists the recorded writes to a source, or to one path in it, newest first.
pub fn history(
    service: &Service,
    caller: &Caller,
    source: &str,
    path: Option<&str>,
    limit: usize,
) -> Result<Vec<HistoryEntry>> {
    caller.require(Rank::Admin)?;
    let writes =
        writes_at(service, &*service.gate(caller).readable_source(source)?, path, limit.clamp(1, MAX_ENTRIES))?;
    Ok(writes.iter().map(entry).collect())
}

fn entry(write: &Write) -> HistoryEntry {
    HistoryEntry {
        at: time::show(write.at),
        agent: write.agent.clone(),
        outcome: match write.outcome {
            Outcome::Done => "done",
            Outcome::Failed => "failed",
            Outcome::Unsettled => "unknown",
        }
        .to_owned(),
        old_version: write.old.as_ref().map(Version::to_string),
        new_version: write.new.as_ref().map(Version::to_string),
        renamed_from: write.via.clone().filter(|_| write.action == RENAME),
        action: write.action.clone(),
        path: write.path.clone(),
    }
}

/// The recorded writes to one file that a caller may know of, newest first, and the versions that they kept.
pub(crate) struct KeptVersions<'a> {
    service: &'a Service,
    source: &'a Source,
    /// As the caller gave it.
    path: String,
    writes: Vec<Write>,
    is_all: bool,
}

impl<'a> KeptVersions<'a> {
    /// An admin has every write. Any other caller has its own, as long as it may see the file.
    pub fn of(service: &'a Service, caller: &Caller, source: &'a Source, path: &str) -> Result<Self> {
        // A record moves between these folders, so its earlier places may still have its text once it is forgotten.
        if source.settings().source.memory && Zone::of(&DocPath::parse("path", path)?).is_reserved() {
            let error =
                "the earlier versions of the memory tools' files are not given out; an admin has `ymem-config history`";
            return Err(Refusal::new(Code::Forbidden, error));
        }
        let mut kept = Self::all(service, source, path)?;
        if caller.rank < Rank::Admin {
            let agent = caller.agent.as_ref().map(|agent| agent.as_str());
            // Where tokens are not asked for, the callers that give no id count as one. An admin's restore has none either.
            let is_own = |write: &Write| {
                write.agent.as_deref() == agent
                    && (agent.is_some() || (caller.rank == Rank::Operator && write.action != RESTORE))
            };
            let visibility = Visibility::of(caller, source);
            let is_shown = kept.writes.first().is_some_and(|last| visibility.shows_former(&last.path));
            kept.writes.retain(|write| is_shown && is_own(write) && visibility.shows_former(&write.path));
            kept.is_all = false;
        }
        Ok(kept)
    }

    fn all(service: &'a Service, source: &'a Source, path: &str) -> Result<Self> {
        let writes = writes_at(service, source, Some(path), MAX_ENTRIES)?;
        Ok(Self { service, source, path: path.to_owned(), writes, is_all: true })
    }

    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    /// The file's path, with any `.md` that the caller left out. Earlier writes may have its name before a rename.
    pub fn path(&self) -> String {
        let with_extension = format!("{}.md", self.path);
        if self.writes.iter().any(|write| write.path == with_extension) { with_extension } else { self.path.clone() }
    }

    pub fn entries(&self, limit: usize) -> Vec<HistoryEntry> {
        self.writes.iter().take(limit).map(entry).collect()
    }

    /// What the first `limit` entries leave out.
    pub fn notices(&self, limit: usize) -> impl Iterator<Item = Notice> + use<> {
        let cut = (self.writes.len() > limit).then_some(Notice::HistoryCut { shown: limit, total: self.writes.len() });
        [Notice::HistoryOfTools { only_own: !self.is_all }].into_iter().chain(cut)
    }

    fn missing(&self, what: &str) -> Refusal {
        let own = if self.is_all { "" } else { " among your own changes" };
        let error = format!(
            "the history has {what}{own}; see get-document with history, or `ymem-config history {}`",
            self.source.name()
        );
        Refusal::new(Code::NotFound, error)
    }

    /// The version that starts with `prefix`, and the last write that has it.
    pub fn named(&self, prefix: &str) -> Result<(Version, &Write)> {
        let mut versions = self
            .writes
            .iter()
            .flat_map(|write| write.new.into_iter().chain(write.old).map(move |version| (version, write)));
        let found = versions.find(|(version, _)| version.to_string().starts_with(prefix));
        found.ok_or_else(|| self.missing(&format!("no version {prefix:?} of {:?}", self.path)))
    }

    /// The version that starts with `prefix`, or else the newest that differs from the file as it is now.
    fn to_restore(&self, prefix: Option<&str>, now: Option<&Original>) -> Result<Vec<u8>> {
        if let Some(prefix) = prefix {
            return self.bytes(self.named(prefix)?.0);
        }
        let landed = |write: &Write| write.new.filter(|_| write.outcome == Outcome::Done);
        let mut versions = self.writes.iter().flat_map(|write| [landed(write), write.old]).flatten();
        let other = versions.find(|&version| now.is_none_or(|now| now.version != version));
        self.bytes(other.ok_or_else(|| self.missing(&format!("no other version of {:?}", self.path)))?)
    }

    fn bytes(&self, version: Version) -> Result<Vec<u8>> {
        self.service
            .context
            .history
            .content(version)
            .map_err(unreadable)?
            .ok_or_else(|| self.missing("lost that version"))
    }

    pub fn text(&self, version: Version) -> Result<String> {
        let not_text = |_| Refusal::new(Code::NotEditable, "that version is not plain text; restore it to read it");
        Ok(editable(self.source, &self.path(), &self.bytes(version)?).map_err(not_text)?.text())
    }

    /// Writes a kept version back. What it replaces is kept in turn.
    fn restore<'t>(
        &self,
        begin: impl FnOnce(&str) -> Result<(WriteTransaction<'t>, [String; 1])>,
        prefix: Option<&str>,
        expected_version: Option<&str>,
    ) -> Result<Saved> {
        if self.is_empty() {
            return Err(self.missing(&format!("nothing for {:?}", self.path)));
        }
        let (mut transaction, [path]) = begin(&DocPath::parse("path", &self.path())?)?;
        let mut replaced_char_count = None;
        let mut new_char_count = 0;
        let version = transaction.edit(RESTORE, &path, |original| {
            expect_version(original, expected_version)?;
            let bytes = self.to_restore(prefix.map(str::trim), original)?;
            replaced_char_count = original.map(|original| char_count(self.source, &original.bytes));
            new_char_count = char_count(self.source, &bytes);
            Ok(bytes)
        })?;
        Ok(Saved {
            saved: true,
            source: self.source.name(),
            path,
            version: version.to_string(),
            char_count: new_char_count,
            created: replaced_char_count.is_none(),
            change: if replaced_char_count.is_none() { "created" } else { "overwritten" },
            replaced_char_count: replaced_char_count.unwrap_or(0),
            terms: None,
            index_refresh: transaction.finish(),
        })
    }
}

/// The `restore` tool.
pub fn restore(service: &Service, caller: &Caller, args: RestoreArgs) -> Result<Saved> {
    let source = service.gate(caller).writable_source(&args.source)?;
    let kept = KeptVersions::of(service, caller, &source, &args.path)?;
    let begin = |path: &str| begin(service, caller, &source, [(path, Use::Save)]);
    kept.restore(begin, args.version.as_deref(), args.expected_version.as_deref())
}

/// `ymem-config restore`, which reaches the memory tools' files too.
pub fn restore_as_admin(
    service: &Service,
    caller: &Caller,
    source: &str,
    path: &str,
    version: Option<&str>,
) -> Result<Restored> {
    caller.require(Rank::Admin)?;
    let source = service.gate(caller).writable_source(source)?;
    let begin = |path: &str| WriteTransaction::begin(&source, WriteOrigin::Restore, [path]);
    let Saved { path, version, index_refresh, .. } =
        KeptVersions::all(service, &source, path)?.restore(begin, version, None)?;
    service.audit(caller, Action { source: Some(&source.name()), path: Some(&path), ..Action::change(RESTORE) }, None);
    Ok(Restored { source: source.name(), path, version, index_refresh: index_refresh.to_owned() })
}

/// `.md` is optional in `path`.
fn writes_at(service: &Service, source: &Source, path: Option<&str>, limit: usize) -> Result<Vec<Write>> {
    let id = source.data()?.id.clone();
    let path = path.map(|path| DocPath::parse("path", path)).transpose()?;
    let list = |path: Option<&str>| service.context.history.list(&id, path, limit).map_err(unreadable);
    let Some(path) = path else { return list(None) };
    let mut writes = list(Some(&path))?;
    if writes.is_empty() {
        writes = list(Some(&format!("{}.md", &*path)))?;
    }
    // Before a rename, the file's history is that of its old name.
    let mut next = 0;
    while let Some(write) = writes.get(next).filter(|_| next < limit).cloned() {
        next += 1;
        if let Some(from) = write.via.filter(|_| write.action == RENAME && write.outcome == Outcome::Done) {
            writes.extend(list(Some(&from))?.into_iter().filter(|earlier| earlier.id < write.id));
            writes.sort_by_key(|write| std::cmp::Reverse(write.id));
            writes.dedup_by_key(|write| write.id);
        }
    }
    writes.truncate(limit);
    Ok(writes)
}
