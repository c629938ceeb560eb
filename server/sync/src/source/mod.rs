//! One source, which ties together its settings, its stored data, its state and the work that waits for it.

mod building;
mod commit;
mod context;
mod documents;
mod fetched;
mod indexing;
mod labels;
mod members;
mod ocr;
mod parsing;
mod repair;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arc_swap::{ArcSwap, ArcSwapOption};
use parking_lot::Mutex;
use ymem_backend::{Backend, Event, Hint, Listener, relative};
use ymem_index::IndexError;
use ymem_model::{Code, Refusal, Result, Role, State};
use ymem_source::{Backlog, Cooldowns, ScanQueue};
pub use ymem_source::{
    Catalog, Covered, DataError, DataResult, DocumentJob, Due, Feeder, Hold, MAX_CRASHES, MOUNT_GONE, MountCheck,
    PathLocks, ReadWatch, RootIdentity, RuntimeState, ScanJob, ScanRequest, Scope, SourceData, Stage, StateSnapshot,
    Tracked, Waiter, Whereabouts, WriteGuard, offline_reason, release_freed_memory, yield_to_searches,
};
use ymem_store::StoreError;

pub use self::commit::{Applied, Update, commit};
pub use self::context::Context;
pub use self::documents::{enqueue, queue_pictures};
pub use self::fetched::{Fetched, file_stat, version_of};
pub use self::indexing::{BATCH_BYTES, catch_up, index_written, merge_in_background, rebuild};
pub use self::labels::RecordIndexing;
pub use self::ocr::engine as ocr_engine;
pub use self::parsing::{extract_once, store_document};
pub use self::repair::repair;
pub use self::settings::Settings;

/// Longer than the coarsest mtime resolution, so a file read this much later cannot change without a new mtime.
const RECHECK_AFTER: Duration = Duration::from_millis(2500);

pub struct Source {
    pub context: Arc<Context>,
    pub backend: Box<dyn Backend>,
    pub runtime: Mutex<RuntimeState>,
    pub scan_queue: ScanQueue,
    pub path_locks: PathLocks,
    pub cooldowns: Cooldowns,
    /// Other servers' locks that the last scan met.
    pub lock_sightings: Mutex<ymem_backend::Sightings>,
    settings: ArcSwap<Settings>,
    /// `None` if the stored data cannot be opened; `RuntimeState::fault` says why.
    data: ArcSwapOption<SourceData>,
    /// One backlog for each [`Stage`], which is its index.
    backlogs: [Backlog; 2],
    this: Weak<Self>,
    stopping: AtomicBool,
}

impl Source {
    /// Opens the source's stored data. It does not touch the source's folder.
    pub fn open(
        context: Arc<Context>,
        settings: Settings,
        backend: impl FnOnce(Listener) -> Box<dyn Backend>,
    ) -> Arc<Self> {
        let source = Arc::new_cyclic(|source: &Weak<Self>| {
            let this = source.clone();
            let listener = move |event| {
                if let Some(source) = this.upgrade() {
                    source.take_event(event);
                }
            };
            Self {
                this: source.clone(),
                backlogs: Default::default(),
                backend: backend(Arc::new(listener)),
                scan_queue: ScanQueue::new(context.alarm.clone()),
                context,
                runtime: Mutex::default(),
                path_locks: PathLocks::default(),
                cooldowns: Default::default(),
                lock_sightings: Mutex::default(),
                settings: ArcSwap::from_pointee(settings),
                data: ArcSwapOption::empty(),
                stopping: AtomicBool::new(false),
            }
        });
        if source.context.role != Role::Command {
            // A server starts with a whole scan, to check what the last run stored against the folder.
            source.scan_queue.look_at([String::new()], Duration::ZERO);
        }
        let _ = source.report(source.open_data().and_then(|data| source.apply_rules(&data)));
        source
    }

    fn open_data(&self) -> DataResult<Arc<SourceData>> {
        let settings = self.settings();
        self.context.catalog.release(&settings.source.address.as_path());
        let data = self.context.catalog.claim(&settings.source, &settings.index_settings)?;
        self.data.store(Some(data.clone()));
        Ok(data)
    }

    /// Takes over another source's `data`. The rules are applied before any search. If the data is from a source of
    /// another name, `foreign` has its documents that are not in this one. They are removed first, with all that was not
    /// compared.
    pub fn adopt(&self, data: Arc<SourceData>, foreign: Option<&[String]>) -> DataResult<()> {
        let prepare = || {
            if let Some(foreign) = foreign {
                let removals: Vec<Update<'_>> = foreign.iter().map(|path| Update::Remove(path)).collect();
                commit(self, &data, &removals, |_| false)?;
                data.store.change(ymem_model::time::now_seconds(), |changes| changes.remove_unserved())?;
            }
            data.apply_rules(&self.settings().rules)?;
            catch_up(self, &data)
        };
        let prepared = prepare();
        self.data.store(prepared.is_ok().then(|| data.clone()));
        prepared?;
        // The rules may have changed meanwhile.
        self.apply_rules(&data)
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.load_full()
    }

    pub fn name(&self) -> String {
        self.settings.load().source.name.to_string()
    }

    pub fn data(&self) -> Result<Arc<SourceData>> {
        self.data.load_full().ok_or_else(|| {
            let fault =
                self.runtime.lock().fault.clone().unwrap_or_else(|| "its stored data is being replaced".to_owned());
            Refusal::new(Code::Storage, format!("source \"{}\" cannot be read: {fault}", self.name()))
        })
    }

    /// Runs `wait`, and records since when the source has been waiting for its share.
    pub fn track_wait<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.runtime.lock().waiting_since = Some(Instant::now());
        let answer = wait();
        self.runtime.lock().waiting_since = None;
        answer
    }

    pub fn go_offline(&self, data: &SourceData, reason: String) -> DataResult<()> {
        let checked_at = self.runtime.lock().checked_at;
        data.update_persisted(|persisted| {
            if persisted.offline.is_none() {
                tracing::warn!(
                    source = persisted.name,
                    ?reason,
                    "offline; only what is already stored can be searched"
                );
            }
            persisted.offline = Some(reason);
            persisted.checked_at = checked_at.or(persisted.checked_at);
        })
    }

    /// Marks the stored copies of these paths as stale, and schedules a scan of them.
    pub fn mark_unstored(&self, paths: &[String]) {
        Arc::make_mut(&mut self.runtime.lock().unchecked).extend(paths.iter().cloned());
        self.recheck_later(paths.iter().cloned());
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }

    /// Applies new settings. The rules take effect at once, even offline; the source's next turn does the rest.
    pub fn reconfigure(&self, settings: Settings) {
        let old = self.settings.swap(Arc::new(settings));
        let new = self.settings();
        if let Ok(data) = self.data() {
            let renamed = data.update_persisted(|persisted| persisted.name = new.source.name.to_string());
            let _ = self.report(renamed.and_then(|()| self.apply_rules(&data)));
        }
        if old.rules != new.rules || old.index_settings != new.index_settings {
            self.scan_queue.request(ScanRequest::default());
        }
        self.scan_queue.nudge();
    }

    fn follow_cluster(&self, data: &Arc<SourceData>) {
        let settings = self.settings();
        if !self.is_stopping() {
            data.feeders.follow(data, settings.config.opensearch.as_ref(), &settings.index_settings);
        }
    }

    /// Those that keep its text in a cluster.
    pub fn feeders(&self) -> Vec<Arc<Feeder>> {
        self.data.load().as_ref().map(|data| data.feeders.all()).unwrap_or_default()
    }

    pub fn apply_rules(&self, data: &Arc<SourceData>) -> DataResult<()> {
        self.follow_cluster(data);
        let settings = self.settings();
        data.rule_folders.follow_config(&data.store, &settings.source.rules)?;
        if data.apply_rules(&settings.rules)? { catch_up(self, data) } else { Ok(()) }
    }

    pub fn state_snapshot(&self) -> StateSnapshot {
        let extracting = self.backlog(Stage::Extraction).count() > 0;
        let runtime = self.runtime.lock();
        let unchecked = runtime.unchecked.clone();
        let Some(data) = self.data.load_full() else {
            return StateSnapshot {
                state: State::Offline,
                reason: runtime.fault.clone(),
                holds: Vec::new(),
                incomplete: true,
                has_fault: true,
                unchecked,
                lacks_account: false,
            };
        };
        let (offline, holds, complete) =
            data.with_persisted(|persisted| (persisted.offline.clone(), persisted.holds.clone(), persisted.complete));
        let (state, reason) = match (offline, holds.first()) {
            (Some(reason), _) => (State::Offline, Some(reason)),
            (None, Some(hold)) => (State::Held, Some(hold.describe(holds.len() - 1, &self.name()))),
            (None, None) => (if runtime.verified { State::Online } else { State::Unverified }, None),
        };
        let incomplete = !complete || data.is_refilling() || extracting;
        StateSnapshot {
            state,
            reason,
            holds,
            incomplete,
            has_fault: runtime.fault.is_some(),
            unchecked,
            lacks_account: false,
        }
    }

    /// Turns a data error into a refusal. It also shows the fault in `/health`, and schedules a repair of any damage.
    pub fn report<T>(&self, outcome: DataResult<T>) -> Result<T> {
        outcome.map_err(|fault| self.report_fault(fault))
    }

    /// As `report`, for work that has failed.
    pub fn report_fault(&self, fault: DataError) -> Refusal {
        if let DataError::Store(erased @ StoreError::Erased) = &fault {
            return Refusal::new(Code::Busy, format!("in source \"{}\", {erased}", self.name()));
        }
        let message = fault.to_string();
        if self.runtime.lock().fault.replace(message.clone()).as_ref() != Some(&message) {
            tracing::warn!(source = self.name(), fault = ?message, "a fault in the data folder");
            // The source's next turn retries, and clears the fault once a refresh succeeds.
            self.scan_queue.nudge();
        }
        let Some(data) = self.data.load_full() else { return fault.into() };
        const REBUILT: &str = "; it is being rebuilt, so try again shortly";
        let (flag, remedy) = match &fault {
            DataError::Store(StoreError::Damaged(_)) => (&data.store_damaged, REBUILT),
            DataError::Index(IndexError::Damaged(_)) => (&data.shard_damaged, REBUILT),
            DataError::Index(IndexError::Panicked) => {
                (&data.shard_suspect, "; it is being checked, so try again shortly")
            }
            _ => return fault.into(),
        };
        if !flag.swap(true, Ordering::SeqCst) {
            self.scan_queue.request(ScanRequest::default());
        }
        let error = format!("source \"{}\": {message}{remedy}", self.name());
        Refusal::new(Code::Storage, error)
    }

    /// Runs `read` on the stored data.
    pub fn read<T>(&self, read: impl FnOnce(&SourceData, &ymem_store::Reader<'_>) -> DataResult<T>) -> Result<T> {
        let data = self.data()?;
        self.report(data.store.reader().map_err(DataError::from).and_then(|reader| read(&data, &reader)))
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.scan_queue.close();
        self.backend.close();
        self.data.load().iter().for_each(|data| data.feeders.stop());
        if let (Some(watcher), Some(root)) = (&self.context.watcher, self.runtime.lock().watched_root.take()) {
            watcher.forget(&root);
        }
    }

    /// Waits until a first scan has recorded the root, or has ended. It need not have read any file.
    pub fn await_first_look(&self) {
        let done = self.scan_queue.request(ScanRequest::default()).0;
        let deadline = Instant::now() + self.settings().io_timeout();
        let has_root_identity =
            || self.data().is_ok_and(|data| data.with_persisted(|persisted| persisted.root_identity.is_some()));
        while !has_root_identity()
            && Instant::now() < deadline
            && done.recv_timeout(Duration::from_millis(5)).is_err_and(|error| error.is_timeout())
        {}
    }

    pub fn take_hint(&self, hint: &Hint) {
        let Some(root) = self.runtime.lock().watched_root.clone() else { return };
        self.take_event(match hint {
            Hint::Everything => Event::Missed,
            Hint::Paths(paths) => {
                Event::Changed(paths.iter().filter_map(|path| relative(path.as_ref(), root.as_ref())).collect())
            }
        });
    }

    fn take_event(&self, event: Event) {
        match event {
            Event::Recovered => self.scan_queue.worker_recovered(),
            Event::Missed => self.scan_queue.look_at([String::new()], Duration::ZERO),
            Event::Changed(mut paths) => {
                let rules = &self.settings().rules;
                paths.retain(|path| rules.folder_path_exclusion(path).is_none());
                self.scan_queue.look_at(paths, Duration::ZERO);
            }
        }
    }

    pub fn recheck_later(&self, paths: impl IntoIterator<Item = String>) {
        if self.context.role != Role::Command {
            self.scan_queue.look_at(paths, RECHECK_AFTER);
        }
    }

    /// Whether a scan is running or waiting, documents wait for extraction, or a cluster is being fed.
    pub fn is_refreshing(&self) -> bool {
        let is_feeding = || self.feeders().iter().any(|feeder| feeder.is_sending());
        self.scan_queue.is_busy() || self.backlog(Stage::Extraction).count() > 0 || is_feeding()
    }

    pub fn backlog(&self, stage: Stage) -> &Backlog {
        &self.backlogs[stage as usize]
    }
}
