//! `purge`, which finds and erases what the data folder still holds of records that are gone.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use ymem_auth::Rank;
use ymem_model::time::now_seconds;
use ymem_model::{ARCHIVE, Code, RECORDS, Refusal, Result, Zone};
use ymem_record::Record;
use ymem_sync::{RENAME, ScanRequest, catch_up};

use crate::records;
use crate::view::MemoryView;

#[derive(Serialize, Deserialize)]
pub struct Purged {
    /// Whether a record was still there, and was removed.
    pub removed: bool,
    pub paths: Vec<String>,
}

/// Erases one record, given by id or path, under every path that it has had. With no `id`, it erases what the data
/// folder still holds of all memory files that have been removed.
pub fn purge(memory: &MemoryView<'_>, id: Option<&str>) -> Result<Purged> {
    let present = id.and_then(|id| records::find(memory, id).ok());
    if let Some(record) = &present {
        memory.remove("purge", &record.path, |_, _| Ok(()))?;
    }
    memory.publish();
    let mut past = Past::read(memory)?;
    if let Some(record) = &present {
        past.ids.entry(record.path.clone()).or_default().insert(record.id.clone());
    }
    past.follow_renames();
    let wanted_ids = id.map(|id| {
        // The argument may be a path, which stands for every record that has been there.
        let mut wanted = past.ids.get(id).cloned().unwrap_or_default();
        wanted.insert(id.to_lowercase());
        wanted.extend(present.as_ref().map(|record| record.id.clone()));
        wanted
    });
    let mut paths = Vec::new();
    for (path, own) in past.ids {
        let is_gone = memory.get(&path)?.is_none();
        let is_meant = match &wanted_ids {
            Some(wanted) => !own.is_disjoint(wanted) || (is_gone && id == Some(&path)),
            None => is_gone && own.iter().all(|id| records::find(memory, id).is_err()),
        };
        if is_meant {
            paths.push(path);
        }
    }
    if let (Some(id), []) = (id, &paths[..]) {
        return Err(Refusal::new(Code::NotFound, format!("nothing is known of {id:?}; give a record's id or path")));
    }
    erase(memory, &paths)?;
    Ok(Purged { removed: present.is_some(), paths })
}

/// What the history and the store know of the memory folders.
#[derive(Default)]
struct Past {
    /// Every path that was ever written or has been removed, with the ids of the records that have been there.
    ids: BTreeMap<String, BTreeSet<String>>,
    /// Each rename, as `[from, to]`.
    renames: Vec<[String; 2]>,
}

impl Past {
    fn read(memory: &MemoryView<'_>) -> Result<Self> {
        memory.caller.require(Rank::Admin)?;
        let source_id = memory.source.data()?.id.clone();
        let history = &memory.service.context.history;
        let writes = history.list(&source_id, None, i64::MAX as usize).map_err(unerased)?;
        let mut past = Self::default();
        for write in writes.iter().filter(|write| Zone::of(&write.path).is_reserved()) {
            if write.action == RENAME
                && let Some(from) = &write.via
            {
                past.renames.push([from.clone(), write.path.clone()]);
            }
            let ids = past.ids.entry(write.path.clone()).or_default();
            for version in write.old.iter().chain(&write.new) {
                let bytes = history.content(*version).map_err(unerased)?;
                ids.extend(bytes.and_then(|bytes| record_id(&write.path, &bytes)));
            }
        }
        let departed = memory.source.read(|_, reader| Ok(reader.departed()?))?;
        for path in departed.iter().filter(|path| Zone::of(path).is_reserved()) {
            past.ids.entry(path.clone()).or_default();
        }
        Ok(past)
    }

    /// The history has no text for a rename, so a path seen only in renames has no ids yet. This copies the ids along
    /// the renames, in both directions, until nothing changes.
    fn follow_renames(&mut self) {
        loop {
            let mut has_spread = false;
            for (known, other) in self.renames.iter().flat_map(|[from, to]| [(from, to), (to, from)]) {
                if self.has_ids(known) && !self.has_ids(other) {
                    let ids = self.ids[known].clone();
                    self.ids.insert(other.clone(), ids);
                    has_spread = true;
                }
            }
            if !has_spread {
                return;
            }
        }
    }

    fn has_ids(&self, path: &str) -> bool {
        self.ids.get(path).is_some_and(|ids| !ids.is_empty())
    }
}

/// The id of the record in one version of the file at `path`, if that is a record's file.
fn record_id(path: &str, bytes: &[u8]) -> Option<String> {
    if !matches!(Zone::of(path).folder, Some(RECORDS | ARCHIVE)) {
        return None;
    }
    let text = ymem_text::decode(bytes)?;
    Record::parse(path, &text, 0).ok().map(|record| record.id)
}

/// Erases what the data folder holds of files that are gone: history, stored text, index terms and their names in
/// the audit log.
fn erase(memory: &MemoryView<'_>, paths: &[String]) -> Result<()> {
    memory.caller.require(Rank::Admin)?;
    let data = memory.source.data()?;
    let before = now_seconds() + 1;
    memory.service.context.history.erase(&data.id, paths).map_err(unerased)?;
    memory.service.audit_log.erase_paths(&memory.service.config().audit, paths).map_err(unerased)?;
    memory.source.report(catch_up(&memory.source, &data))?;
    data.store.change(now_seconds(), |changes| changes.erase(paths, before)).map_err(unerased)?;
    // Release the store first: if the refresh has to replace a damaged store, it waits until nobody holds it.
    drop(data);
    let stopped = |_| Refusal::new(Code::Busy, "the server stopped before the index was rebuilt; purge again");
    memory.source.scan_queue.request(ScanRequest { full: true, confirm: false }).0.recv().map_err(stopped)??;
    let data = memory.source.data()?;
    memory.source.report(ymem_search::erase_unused(&data))?;
    data.store.scrub().map_err(unerased)
}

fn unerased(error: ymem_store::StoreError) -> Refusal {
    Refusal::new(Code::Storage, format!("not everything was erased: {error}; purge again"))
}
