//! Listing and restoring the versions that writes have kept.

use ymem_auth::{Action, Caller, Rank};
use ymem_model::{Code, DocPath, HistoryEntry, Refusal, Restored, Result, time};
use ymem_store::{Outcome, Version, Write};
use ymem_sync::{RENAME, RESTORE, Source, WriteOrigin, WriteTransaction};

use crate::Service;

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
    let entry = |write: Write| HistoryEntry {
        at: time::show(write.at),
        agent: write.agent,
        outcome: match write.outcome {
            Outcome::Done => "done",
            Outcome::Failed => "failed",
            Outcome::Unsettled => "unknown",
        }
        .to_owned(),
        old_version: write.old.as_ref().map(Version::to_string),
        new_version: write.new.as_ref().map(Version::to_string),
        renamed_from: write.via.filter(|_| write.action == RENAME),
        action: write.action,
        path: write.path,
    };
    Ok(writes.into_iter().map(entry).collect())
}

/// Puts back the version that starts with `version`, or else the newest kept one that differs from the file.
/// What it replaces is kept in turn.
pub fn restore(
    service: &Service,
    caller: &Caller,
    source: &str,
    path: &str,
    version: Option<&str>,
) -> Result<Restored> {
    caller.require(Rank::Admin)?;
    let source = service.gate(caller).writable_source(source)?;
    let writes = writes_at(service, &source, Some(path), MAX_ENTRIES)?;
    let none = |what: String| {
        Refusal::new(Code::NotFound, format!("the history has {what}; see `ymem-config history {}`", source.name()))
    };
    let given = &writes.first().ok_or_else(|| none(format!("nothing for {path:?}")))?.path;
    let (mut transaction, [path]) = WriteTransaction::begin(&source, WriteOrigin::Restore, [given])?;
    let restored = transaction.edit(RESTORE, &path, |original| {
        let landed = |write: &Write| write.new.filter(|_| version.is_some() || write.outcome == Outcome::Done);
        let mut kept = writes.iter().flat_map(|write| [landed(write), write.old]).flatten();
        let chosen = match version {
            Some(prefix) => kept
                .find(|kept| kept.to_string().starts_with(prefix))
                .ok_or_else(|| none(format!("no version {prefix:?} of {path:?}"))),
            None => kept
                .find(|&kept| original.is_none_or(|now| now.version != kept))
                .ok_or_else(|| none(format!("no other version of {path:?}"))),
        };
        service
            .context
            .history
            .content(chosen?)
            .map_err(unreadable)?
            .ok_or_else(|| none("lost that version".to_owned()))
    })?;
    service.audit(caller, Action { source: Some(&source.name()), path: Some(&path), ..Action::change(RESTORE) }, None);
    Ok(Restored {
        source: source.name(),
        version: restored.to_string(),
        index_refresh: transaction.finish().to_owned(),
        path,
    })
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
