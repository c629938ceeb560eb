//! Finds and erases what the data folder still holds of records that are gone, for `purge`.

use ymem_auth::Rank;
use ymem_model::time::now_seconds;
use ymem_model::{Code, Refusal, Result, Zone};
use ymem_sync::{RENAME, ScanRequest, catch_up};

use crate::view::MemoryView;

/// Calls `each` with every path in the memory folders that was ever written or has been removed, and again with each
/// text that the history has for it. Returns the renames as `[from, to]`.
pub(crate) fn each_past(memory: &MemoryView<'_>, mut each: impl FnMut(&str, Option<&str>)) -> Result<Vec<[String; 2]>> {
    let mut renames = Vec::new();
    memory.caller.require(Rank::Admin)?;
    let id = memory.source.data()?.id.clone();
    let history = &memory.service.context.history;
    for write in history
        .list(&id, None, i64::MAX as usize)
        .map_err(unerased)?
        .iter()
        .filter(|write| Zone::of(&write.path).is_reserved())
    {
        each(&write.path, None);
        renames.extend(write.via.clone().filter(|_| write.action == RENAME).map(|from| [from, write.path.clone()]));
        for version in write.old.iter().chain(&write.new) {
            each(
                &write.path,
                history.content(*version).map_err(unerased)?.and_then(|bytes| ymem_text::decode(&bytes)).as_deref(),
            );
        }
    }
    for path in
        memory.source.read(|_, reader| Ok(reader.departed()?))?.iter().filter(|path| Zone::of(path).is_reserved())
    {
        each(path, None);
    }
    Ok(renames)
}

/// Erases what the data folder holds of files that are gone: history, stored text, index terms and their names in
/// the audit log.
pub(crate) fn erase(memory: &MemoryView<'_>, paths: &[String]) -> Result<()> {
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
