//! Keeps one index of a cluster in step with the store's log.
//!
//! The index keeps its own position, and the log keeps every change, so a cluster that is away loses nothing. A thread
//! runs only while there is something to send, or the cluster has failed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use ymem_config::OpenSearch;
use ymem_index::{Describer, File, IndexSettings};
use ymem_model::ClusterFault;
use ymem_opensearch::{Batch, Cluster, ClusterError, Generations, Index};
use ymem_store::{Change, StoreError};

use crate::data::SourceData;
use crate::facts::{facts, is_indexed};
use crate::threads::yield_to_searches;

/// The position is kept after at most so many changes, or so much text.
const BATCH_CHANGES: usize = 4096;
const BATCH_BYTES: usize = 4 << 20;
/// An index that lacks more changes than this is not waited for.
const SMALL_LAG: u64 = 64;
const WRITE_WAIT: Duration = Duration::from_secs(10);
const CREATION_WAIT: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

type Result<T> = std::result::Result<T, ClusterError>;

pub struct Feeder {
    pub(crate) config: OpenSearch,
    pub(crate) settings: IndexSettings,
    cluster: Result<Arc<Cluster>>,
    data: Weak<SourceData>,
    /// Called when the index has caught up after a failure.
    on_recovery: Box<dyn Fn() + Send + Sync>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// `None` until the cluster has answered, and while the index cannot be searched.
    index: Option<Arc<Index>>,
    /// The index that was opened last, even if it cannot be searched now.
    chosen: Option<Arc<Index>>,
    /// The last change that the index is known to have.
    position: u64,
    /// Why the last step failed.
    error: Option<ClusterError>,
    /// It is the index that is searched, and not one that is being built to replace that.
    is_served: bool,
    needs_check: bool,
    has_news: bool,
    is_running: bool,
    is_stopped: bool,
}

impl Feeder {
    pub(crate) fn start(
        data: &Arc<SourceData>,
        config: &OpenSearch,
        settings: &IndexSettings,
        is_served: bool,
        on_recovery: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Self> {
        let feeder = Arc::new(Self {
            config: config.clone(),
            settings: settings.clone(),
            cluster: Cluster::new(config).map(Arc::new),
            data: Arc::downgrade(data),
            on_recovery: Box::new(on_recovery),
            state: Mutex::new(State { is_served, ..State::default() }),
            changed: Condvar::new(),
        });
        feeder.check();
        feeder
    }

    /// Has it send what the shard has gained.
    pub(crate) fn wake(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.has_news = true;
        if state.is_running || state.is_stopped {
            return;
        }
        let feeder = self.clone();
        match std::thread::Builder::new().name("feeder".into()).spawn(move || feeder.run()) {
            Ok(_) => state.is_running = true,
            Err(error) => state.error = Some(ClusterError::new(ClusterFault::Failed, error)),
        }
    }

    /// Has it look whether the index is still there and can be searched, and try at once if it has failed.
    pub fn check(self: &Arc<Self>) {
        self.state.lock().needs_check = true;
        self.changed.notify_all();
        self.wake();
    }

    pub(crate) fn promote(self: &Arc<Self>) {
        self.state.lock().is_served = true;
        self.check();
    }

    pub(crate) fn stop(&self) {
        self.state.lock().is_stopped = true;
        self.changed.notify_all();
    }

    /// The index, to be searched. It waits only for the cluster's first answer.
    pub fn index(&self, deadline: Instant) -> Result<Arc<Index>> {
        let mut state = self.state.lock();
        let is_unknown = |state: &mut State| state.index.is_none() && state.error.is_none() && state.is_running;
        self.changed.wait_while_until(&mut state, is_unknown, deadline);
        let silence = || ClusterError::new(ClusterFault::Slow, "it has not answered yet");
        state.index.clone().ok_or_else(|| state.error.clone().unwrap_or_else(silence))
    }

    pub fn error(&self) -> Option<ClusterError> {
        self.state.lock().error.clone()
    }

    pub fn position(&self) -> u64 {
        self.state.lock().position
    }

    pub fn is_sending(&self) -> bool {
        let state = self.state.lock();
        state.is_running && state.error.is_none()
    }

    /// Whether the index has the change `seq`. It waits if that is only a few changes away.
    pub fn reaches(&self, seq: u64, deadline: Instant) -> bool {
        let mut state = self.state.lock();
        let is_near = |state: &mut State| {
            let is_behind = (1..=SMALL_LAG).contains(&seq.saturating_sub(state.position));
            is_behind && state.error.is_none() && !state.is_stopped
        };
        self.changed.wait_while_until(&mut state, is_near, deadline);
        state.position >= seq
    }

    /// Waits until it has nothing to send. False if it fails, or has been stopped.
    pub fn await_rest(&self) -> bool {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.is_running && state.error.is_none() && !state.is_stopped);
        state.error.is_none() && !state.is_stopped
    }

    /// Makes what was just stored for `paths` searchable, ahead of the log's order if need be. False if it must wait for
    /// the cluster to recover.
    pub(crate) fn send_written(self: &Arc<Self>, data: &SourceData, paths: &[String]) -> bool {
        let deadline = Instant::now() + WRITE_WAIT;
        let last_changes = || -> ymem_store::Result<Vec<Change>> {
            let reader = data.store.reader()?;
            paths.iter().filter_map(|path| reader.last_change(path).transpose()).collect()
        };
        let (Ok(changes), Ok(index)) = (last_changes(), self.index(deadline)) else { return false };
        let last = changes.iter().map(|change| change.seq).max().unwrap_or(0);
        if last <= data.shard().snapshot().seq && self.reaches(last, deadline) {
            return true;
        }
        self.error().is_none() && self.send(data, Batch::new(&index, Some(deadline)), &changes, None).is_ok()
    }

    pub(crate) fn generations(&self, data: &SourceData) -> Result<Generations> {
        Generations::list(self.cluster.as_ref().map_err(Clone::clone)?, &data.id)
    }

    fn run(&self) {
        yield_to_searches();
        let mut delay = FIRST_RETRY;
        let mut has_failed = false;
        loop {
            let known_fault = self.error().map(|error| error.fault);
            let panicked = |_| Err(ClusterError::new(ClusterFault::Failed, "feeding it failed unexpectedly"));
            let outcome = catch_unwind(AssertUnwindSafe(|| self.step())).unwrap_or_else(panicked);
            let mut state = self.state.lock();
            if let Err(error) = &outcome
                && known_fault != Some(error.fault)
            {
                tracing::warn!(error = ?error.to_string(), "the OpenSearch cluster has a fault; no change is lost");
            }
            state.error = outcome.as_ref().err().cloned();
            let is_done = matches!(outcome, Ok(false)) && !state.has_news;
            state.is_running = !is_done && !state.is_stopped;
            self.changed.notify_all();
            if !state.is_running {
                break;
            }
            if outcome.is_ok() {
                delay = FIRST_RETRY;
                continue;
            }
            has_failed = true;
            self.changed.wait_while_for(&mut state, |state| !state.needs_check && !state.is_stopped, delay);
            state.needs_check = true;
            delay = (delay * 2).min(LONGEST_RETRY);
        }
        if has_failed {
            (self.on_recovery)();
        }
    }

    /// Sends the next batch. False if there is none.
    fn step(&self) -> Result<bool> {
        self.state.lock().has_news = false;
        let Some(data) = self.data.upgrade() else { return Ok(false) };
        let index = self.checked_index(&data)?;
        let position = self.position();
        // The shard goes first, since it is there that a file which crashes the analyser is found out.
        let end = data.shard().snapshot().seq;
        if position >= end {
            return Ok(false);
        }
        let mut changes =
            data.store.reader().and_then(|log| log.changes_after(position, BATCH_CHANGES)).map_err(unread)?;
        let mut bytes = 0;
        let fits = |change: &&Change| {
            let had_room = bytes < BATCH_BYTES;
            bytes += change.document.bytes;
            had_room && change.seq <= end
        };
        changes.truncate(changes.iter().take_while(fits).count());
        let is_cut = bytes >= BATCH_BYTES || changes.len() == BATCH_CHANGES;
        let reached = changes.last().filter(|_| is_cut).map_or(end, |last| last.seq);
        self.send(&data, Batch::new(&index, None), &changes, Some(reached))?;
        self.state.lock().position = reached;
        Ok(true)
    }

    fn checked_index(&self, data: &SourceData) -> Result<Arc<Index>> {
        let mut state = self.state.lock();
        let needs_check = std::mem::take(&mut state.needs_check);
        if let Some(index) = state.index.clone().filter(|_| !needs_check) {
            return Ok(index);
        }
        let is_served = state.is_served;
        let chosen = state.chosen.clone();
        let is_first = chosen.is_none() && state.error.is_none();
        drop(state);
        let opened = if is_first { self.open_first(data, is_served) } else { self.open(data, is_served, chosen) };
        let mut state = self.state.lock();
        state.index = opened.as_ref().ok().map(|(index, _)| index.clone());
        let (index, position) = opened.inspect_err(|error| state.error = Some(error.clone()))?;
        state.chosen = Some(index.clone());
        state.position = position;
        self.changed.notify_all();
        Ok(index)
    }

    /// The cluster may still be creating the index for a command that has just ended, which is no fault.
    fn open_first(&self, data: &SourceData, is_served: bool) -> Result<(Arc<Index>, u64)> {
        let deadline = Instant::now() + CREATION_WAIT;
        loop {
            match self.open(data, is_served, None) {
                Err(error) if error.fault == ClusterFault::Failed && Instant::now() < deadline => {
                    std::thread::sleep(FIRST_RETRY)
                }
                opened => return opened,
            }
        }
    }

    /// The index and its position. It keeps the one that was `chosen` before if it can, with its cache.
    fn open(&self, data: &SourceData, is_served: bool, chosen: Option<Arc<Index>>) -> Result<(Arc<Index>, u64)> {
        let generations = self.generations(data)?;
        let index = match is_served {
            true => generations.served(data.store.epoch(), &self.settings, chosen.as_deref())?,
            false => generations.next(data.store.epoch(), &self.settings)?,
        };
        let position = index.position()?;
        if position > data.store.counts().seq {
            generations.delete_all()?;
            return Err(ClusterError::new(
                ClusterFault::Failed,
                "its index is newer than the store, and is made again",
            ));
        }
        Ok((chosen.filter(|own| own.name() == index.name()).unwrap_or_else(|| Arc::new(index)), position))
    }

    fn send(&self, data: &SourceData, mut batch: Batch<'_>, changes: &[Change], position: Option<u64>) -> Result<()> {
        let mut describer = Describer::new(&self.settings);
        for change in changes {
            batch.replace(change.first_seq, change.seq);
            let document = &change.document;
            if !is_indexed(change) || document.is_folder {
                continue;
            }
            let text = match data.store.reader().and_then(|reader| reader.text(document.text, 0..document.bytes)) {
                // The file has changed again, and that change comes later in the log.
                Err(StoreError::Erased) => continue,
                text => text.map_err(unread)?,
            };
            let file = File {
                path: &document.path,
                text: &text,
                syntax: ymem_extract::syntax(&document.path, document.extractor),
                labels: &|_| Vec::new(),
                facts: facts(document),
                text_id: document.text.0,
                revision: change.seq,
            };
            batch.add(change.first_seq, &file, &mut describer)?;
        }
        batch.finish(position)
    }
}

fn unread(error: StoreError) -> ClusterError {
    ClusterError::new(ClusterFault::Failed, format!("the stored text cannot be read for it: {error}"))
}
