//! The work that waits for a source's thread, and how the thread is woken for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use ymem_backend::{Hint, relative};
use ymem_model::time::now_seconds;
use ymem_model::{Result, Role, State, Tally, split};

use super::error::DataResult;
use super::{Source, SourceData};

/// Longer than the coarsest mtime, so that a file read this much later is settled.
const RECHECK_AFTER: Duration = Duration::from_millis(2500);
const REST_AFTER: Duration = Duration::from_secs(1);
/// What has expired is deleted at least this often, even if the source is never scanned.
const SWEEP_EVERY: Duration = Duration::from_secs(3600);
/// A file that always takes too long must not keep the source scanning.
const MAX_RECOVERIES_IN_A_ROW: u32 = 3;

/// A request for a scan of the whole source.
#[derive(Clone, Copy, Default)]
pub(crate) struct ScanRequest {
    /// Read every file again, and rebuild the shard.
    pub full: bool,
    /// Accept the removals that are on hold.
    pub confirm: bool,
}

/// Folders, and the names in each to look at.
pub(crate) type Scope = BTreeMap<String, BTreeSet<String>>;

pub(crate) struct ScanJob {
    pub request: ScanRequest,
    /// `None` for the whole source.
    pub scope: Option<Scope>,
    /// Someone asked for it, as opposed to a poll or a change event.
    pub is_requested: bool,
}

#[derive(Default)]
pub(super) struct ScanQueue {
    request: Option<ScanRequest>,
    waiting: Vec<Sender<Result<Tally>>>,
    /// Paths to look at, and when.
    hinted: Scope,
    hints_due: Option<Instant>,
    running: bool,
    /// When the writer was last used, if it may still be open.
    busy_at: Option<Instant>,
    rested_at: Option<Instant>,
    recoveries: u32,
}

impl ScanQueue {
    pub fn new(verify: bool) -> Self {
        Self { request: verify.then(ScanRequest::default), ..Self::default() }
    }
}

impl Source {
    /// Starts the thread, once.
    pub fn begin(self: &Arc<Self>, run: fn(&Self)) {
        let mut thread = self.thread.lock();
        if thread.is_none() && !self.is_stopping() {
            let source = self.clone();
            match std::thread::Builder::new().name("refresh".into()).spawn(move || run(&source)) {
                Ok(started) => *thread = Some(started),
                Err(error) => drop(self.report::<()>(Err(error.into()))),
            }
        }
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.backend.close();
        if let (Some(watcher), Some(root)) = (&self.context.watcher, self.runtime.lock().watched_root.take()) {
            watcher.forget(&root);
        }
        self.scan_queue.lock().waiting.clear();
        self.wake.notify_all();
    }

    /// Never waits on the source, since `stop` has failed every session.
    pub fn join(&self) {
        let thread = self.thread.lock().take();
        drop(thread.map(std::thread::JoinHandle::join));
    }

    /// The receiver hears of a scan that begins after this call. The flag says that one was already running or waiting.
    pub fn request(&self, request: ScanRequest) -> (Receiver<Result<Tally>>, bool) {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        let mut scan_queue = self.scan_queue.lock();
        let merged = scan_queue.running || scan_queue.request.is_some();
        let pending = scan_queue.request.get_or_insert_default();
        (pending.full, pending.confirm) = (pending.full || request.full, pending.confirm || request.confirm);
        scan_queue.waiting.extend((!self.is_stopping()).then_some(sender));
        self.wake.notify_all();
        (receiver, merged)
    }

    /// Waits until a first scan has recorded the root, or has ended. It need not have read any file.
    pub fn await_first_look(&self) {
        let (done, deadline) = (self.request(ScanRequest::default()).0, Instant::now() + self.settings().io_timeout());
        let has_root_identity =
            || self.data().is_ok_and(|data| data.with_persisted(|persisted| persisted.root_identity.is_some()));
        while !has_root_identity()
            && Instant::now() < deadline
            && done.recv_timeout(Duration::from_millis(5)).is_err_and(|error| error.is_timeout())
        {}
    }

    /// For a source that has no thread to run the scans that were asked for.
    #[cfg(test)]
    pub fn dismiss_waiting(&self) {
        self.scan_queue.lock().waiting.clear();
    }

    pub fn is_refreshing(&self) -> bool {
        let scan_queue = self.scan_queue.lock();
        scan_queue.running || scan_queue.request.is_some() || self.backlog(super::Stage::Extraction).count() > 0
    }

    /// Has the thread look at its timers, its worker and its writer again.
    pub fn nudge(&self) {
        self.scan_queue.lock().busy_at = Some(Instant::now());
        self.wake.notify_all();
    }

    pub fn take_hint(&self, hint: &Hint) {
        let Some(root) = self.runtime.lock().watched_root.clone() else { return };
        match hint {
            Hint::Everything => drop(self.request(ScanRequest::default())),
            Hint::Paths(paths) => {
                let rules = &self.settings().rules;
                let inside = paths.iter().filter_map(|path| relative(path.as_ref(), root.as_ref()));
                self.look_at(inside.filter(|path| rules.against_folder_path(path).is_none()), Duration::ZERO);
            }
        }
    }

    /// Has the thread scan just these paths, after `delay`.
    pub fn look_at(&self, paths: impl IntoIterator<Item = String>, delay: Duration) {
        let mut scan_queue = self.scan_queue.lock();
        for path in paths {
            let (dir, name) = split(&path);
            if name.is_empty() {
                scan_queue.request.get_or_insert_default();
            } else {
                scan_queue.hinted.entry(dir.to_owned()).or_default().insert(name.to_owned());
                let due = Instant::now() + delay;
                scan_queue.hints_due = Some(scan_queue.hints_due.map_or(due, |earlier| earlier.min(due)));
            }
        }
        self.wake.notify_all();
    }

    pub fn recheck_later(&self, paths: impl IntoIterator<Item = String>) {
        if self.context.role != Role::Command {
            self.look_at(paths, RECHECK_AFTER);
        }
    }

    pub(super) fn worker_recovered(&self) {
        let mut scan_queue = self.scan_queue.lock();
        scan_queue.recoveries += 1;
        if scan_queue.recoveries <= MAX_RECOVERIES_IN_A_ROW {
            scan_queue.request.get_or_insert_default();
            self.wake.notify_all();
        }
    }

    /// Returns at `until`, or as soon as someone waits for a scan.
    pub fn pause(&self, until: Instant) {
        let mut scan_queue = self.scan_queue.lock();
        self.wake.wait_while_until(
            &mut scan_queue,
            |scan_queue| scan_queue.waiting.is_empty() && !self.is_stopping(),
            until,
        );
    }

    /// Waits for work, and tidies up meanwhile. `None` means stop.
    pub fn next_job(&self, next_poll: impl Fn() -> Option<Instant>) -> Option<(ScanJob, Vec<Sender<Result<Tally>>>)> {
        loop {
            let maintain_at = self.backend.maintain().map(|delay| Instant::now() + delay);
            let poll_at = next_poll();
            // Only a scan of everything can tell that an outage or a hold is over.
            let trusts_hints = self.state_snapshot().state == State::Online;
            let mut scan_queue = self.scan_queue.lock();
            let is_due = |at: Option<Instant>| at.is_some_and(|at| at <= Instant::now());
            let sweep_at = scan_queue.rested_at.map(|at| at + SWEEP_EVERY);
            let rest_at = scan_queue.busy_at.map(|at| at + REST_AFTER).or(sweep_at);
            if self.is_stopping() {
                return None;
            } else if scan_queue.request.is_some() || is_due(poll_at) || is_due(scan_queue.hints_due) {
                let hinted = std::mem::take(&mut scan_queue.hinted);
                let scope = (scan_queue.request.is_none() && !is_due(poll_at) && trusts_hints).then_some(hinted);
                (scan_queue.running, scan_queue.hints_due) = (true, None);
                return Some((
                    ScanJob {
                        request: scan_queue.request.take().unwrap_or_default(),
                        scope,
                        is_requested: !scan_queue.waiting.is_empty(),
                    },
                    std::mem::take(&mut scan_queue.waiting),
                ));
            } else if is_due(rest_at) {
                scan_queue.busy_at = None;
                scan_queue.rested_at = Some(Instant::now());
                drop(scan_queue);
                self.rest();
            } else if let Some(at) = [maintain_at, poll_at, rest_at, scan_queue.hints_due].into_iter().flatten().min() {
                self.wake.wait_until(&mut scan_queue, at);
            } else {
                self.wake.wait(&mut scan_queue);
            }
        }
    }

    pub fn end_job(&self, offline: bool) {
        let mut scan_queue = self.scan_queue.lock();
        (scan_queue.running, scan_queue.busy_at) = (false, Some(Instant::now()));
        scan_queue.recoveries *= u32::from(offline);
    }

    /// Deletes the text, the history and the unused sources' data that have been kept long enough.
    pub fn sweep(&self, data: &SourceData) -> DataResult<()> {
        // A shard that lags may still need a text that was replaced.
        if data.lag() == 0 {
            data.store.change(now_seconds(), |changes| changes.sweep())?;
        }
        self.context.catalog.sweep();
        let _ = self.context.history.prune(self.settings().retention(), now_seconds());
        Ok(())
    }

    /// Sweeps, and lets go of the writer's threads and the store's journal, once merging is done.
    fn rest(&self) {
        let Ok(data) = self.data() else { return };
        let _ = self.report(self.sweep(&data));
        if data.shard().close_writer() {
            let _ = data.store.checkpoint();
        } else {
            self.nudge();
        }
    }
}
