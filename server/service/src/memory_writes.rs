//! How the memory tools write: the same path as any write, with one commit of the index for many files.

use std::sync::Arc;

use ymem_auth::Rank;
use ymem_model::time::now_seconds;
use ymem_model::{Code, DocPath, Refusal, Result, Zone, new_name_problem};
use ymem_sync::{Original, RENAME, ScanRequest, SourceData, WriteOrigin, WriteTransaction, catch_up, make_searchable};
use ymem_text::Editable;

use crate::MemoryView;

impl MemoryView<'_> {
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
        self.unpublished.borrow_mut().extend(paths.map(str::to_owned));
        let (mut transaction, _) =
            WriteTransaction::begin(&self.source, WriteOrigin::Memory(self.caller.agent.as_ref()), paths)?;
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

    /// Neither a grant nor being an admin lets anyone write in another's private folder.
    pub fn may_change(&self, path: &str) -> bool {
        self.is_admin_view
            || Zone::of(path)
                .owner
                .is_none_or(|owner| self.caller.agent.as_ref().is_some_and(|agent| agent.as_str() == owner))
    }

    /// Puts at `path` what `change` makes of the text that is on the share now, and gives the version. The same text writes nothing.
    pub fn edit(
        &self,
        action: &str,
        path: &str,
        mut change: impl FnMut(Option<(&str, &str)>) -> Result<String>,
    ) -> Result<String> {
        let new_bytes = |original: Option<&Original>| {
            if let Some(problem) = path.split('/').find_map(new_name_problem).filter(|_| original.is_none()) {
                return Err(Refusal::new(Code::InvalidName, format!("{path:?} cannot be written: a name {problem}")));
            }
            let mut file = Editable::open(original.map_or(&[], |original| &original.bytes))?;
            let (old, version) = (file.text(), original.map(|original| original.version.to_string()));
            let new = change(version.as_deref().map(|version| (old.as_str(), version)))?;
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

    /// Removes the file if `check` accepts its text and version. False if it is not there.
    pub fn remove(&self, action: &str, path: &str, check: impl FnOnce(&str, &str) -> Result<()>) -> Result<bool> {
        self.write([path], |transaction| {
            let Some(original) = transaction.read(path)? else { return Ok(false) };
            check(&Editable::open(&original.bytes)?.text(), &original.version.to_string())?;
            transaction.remove(action, path, &original).map(|()| true)
        })
    }

    /// Never overwrites. False if there is no file at `from`.
    pub fn rename(&self, from: &str, to: &str) -> Result<bool> {
        self.write([from, to], |transaction| transaction.rename(from, to))
    }

    /// Makes this view's writes searchable, which dropping it does too. `done`, or `pending` if a later scan must.
    pub fn publish(&self) -> &'static str {
        let paths = self.unpublished.take();
        let index = |data: Arc<SourceData>| make_searchable(&self.source, &data, &paths);
        let is_done = (paths.is_empty() || self.source.data().is_ok_and(index)) && self.is_stored.get();
        if is_done { "done" } else { "pending" }
    }

    /// The paths that were once in the memory folders, or were written there, each with the texts that the history has for it.
    /// Gives the renames among them, from and to.
    pub fn each_past(&self, mut each: impl FnMut(&str, Option<&str>)) -> Result<Vec<[String; 2]>> {
        let mut renames = Vec::new();
        self.caller.require(Rank::Admin)?;
        let (id, history) = (self.source.data()?.id.clone(), &self.service.context.history);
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
        self.source
            .read(|_, reader| Ok(reader.departed()?))?
            .iter()
            .filter(|path| Zone::of(path).is_reserved())
            .for_each(|path| each(path, None));
        Ok(renames)
    }

    /// Erases what the data folder holds of files that are gone: history, stored text, index terms and their names in the audit log.
    pub fn erase(&self, paths: &[String]) -> Result<()> {
        self.caller.require(Rank::Admin)?;
        let (data, before) = (self.source.data()?, now_seconds() + 1);
        self.service.context.history.erase(&data.id, paths).map_err(unerased)?;
        self.service.audit_log.erase_paths(&self.service.config().audit, paths).map_err(unerased)?;
        self.source.report(catch_up(&self.source, &data))?;
        data.store.change(now_seconds(), |changes| changes.erase(paths, before)).map_err(unerased)?;
        // The refresh may have to replace a damaged store, and then waits until nobody holds it.
        drop(data);
        let stopped = |_| Refusal::new(Code::Busy, "the server stopped before the index was rebuilt; purge again");
        self.source.scan_queue.request(ScanRequest { full: true, confirm: false }).0.recv().map_err(stopped)??;
        let data = self.source.data()?;
        self.source.report(ymem_search::erase_unused(&data))?;
        data.store.scrub().map_err(unerased)
    }
}

impl Drop for MemoryView<'_> {
    fn drop(&mut self) {
        self.publish();
    }
}

fn unerased(error: ymem_store::StoreError) -> Refusal {
    Refusal::new(Code::Storage, format!("not everything was erased: {error}; purge again"))
}
