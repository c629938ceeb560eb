//! The work that waits for a source's thread, and how the thread is woken for it.
//!
//! Requests that arrive during a scan are merged into one, which runs next.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::{Condvar, Mutex};
use ymem_model::{Result, Tally, split};

const REST_AFTER: Duration = Duration::from_secs(1);
/// What has expired is deleted at least this often, even if the source is never scanned.
const SWEEP_EVERY: Duration = Duration::from_secs(3600);
/// After this many recoveries in a row, no more scans are started for them. Otherwise a file that always times out
/// would cause endless scans.
const MAX_RECOVERIES_IN_A_ROW: u32 = 3;

/// A request for a scan of the whole source.
#[derive(Clone, Copy, Default)]
pub struct ScanRequest {
    /// Read every file again, and rebuild the shard.
    pub full: bool,
    /// Accept the removals that are on hold.
    pub confirm: bool,
}

/// Folders, and the names in each to look at.
pub type Scope = BTreeMap<String, BTreeSet<String>>;

pub struct ScanJob {
    pub request: ScanRequest,
    /// `None` for the whole source.
    pub scope: Option<Scope>,
    /// Someone asked for it, as opposed to a poll or a change event.
    pub is_requested: bool,
}

/// Receives the result of a scan.
pub type Waiter = Sender<Result<Tally>>;

/// What a source's thread is to do next.
pub enum Next {
    Scan(ScanJob, Vec<Waiter>),
    /// The source has been idle for a while.
    Rest,
    /// Something may have changed, so the thread works out its timers anew.
    LookAgain,
    Stop,
}

#[derive(Default)]
pub struct ScanQueue {
    pending: Mutex<Pending>,
    changed: Condvar,
}

#[derive(Default)]
struct Pending {
    request: Option<ScanRequest>,
    waiters: Vec<Waiter>,
    /// Paths to look at, and when.
    hinted: Scope,
    hints_due: Option<Instant>,
    is_running: bool,
    is_closed: bool,
    /// When the shard's writer was last used, if it may still be open.
    busy_at: Option<Instant>,
    rested_at: Option<Instant>,
    /// How often in a row a hung worker has answered again, with the source still offline after the scan.
    recoveries: u32,
}

impl ScanQueue {
    /// Asks for a scan of the whole source. Returns a receiver for the result of a scan that begins after this call,
    /// and whether a scan was already running or waiting.
    pub fn request(&self, request: ScanRequest) -> (Receiver<Result<Tally>>, bool) {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        let mut pending = self.pending.lock();
        let was_busy = pending.is_running || pending.request.is_some();
        let merged = pending.request.get_or_insert_default();
        merged.full |= request.full;
        merged.confirm |= request.confirm;
        if !pending.is_closed {
            pending.waiters.push(sender);
        }
        self.changed.notify_all();
        (receiver, was_busy)
    }

    /// Has the thread scan just these paths, after `delay`. The empty path stands for the whole source.
    pub fn look_at(&self, paths: impl IntoIterator<Item = String>, delay: Duration) {
        let mut pending = self.pending.lock();
        for path in paths {
            let (dir, name) = split(&path);
            if name.is_empty() {
                pending.request.get_or_insert_default();
            } else {
                pending.hinted.entry(dir.to_owned()).or_default().insert(name.to_owned());
                let due = Instant::now() + delay;
                pending.hints_due = Some(pending.hints_due.map_or(due, |earlier| earlier.min(due)));
            }
        }
        self.changed.notify_all();
    }

    /// Wakes the source's thread to recompute its timers, and to close an idle worker or shard writer later.
    pub fn nudge(&self) {
        self.pending.lock().busy_at = Some(Instant::now());
        self.changed.notify_all();
    }

    /// A hung worker has answered, so the source may be back.
    pub fn worker_recovered(&self) {
        let mut pending = self.pending.lock();
        pending.recoveries += 1;
        if pending.recoveries <= MAX_RECOVERIES_IN_A_ROW {
            pending.request.get_or_insert_default();
            self.changed.notify_all();
        }
    }

    /// Whether a scan is running or has been asked for.
    pub fn is_busy(&self) -> bool {
        let pending = self.pending.lock();
        pending.is_running || pending.request.is_some()
    }

    /// Returns at `until`, or as soon as someone waits for a scan.
    pub fn pause(&self, until: Instant) {
        let mut pending = self.pending.lock();
        self.changed.wait_while_until(&mut pending, |pending| pending.waiters.is_empty() && !pending.is_closed, until);
    }

    /// Returns the work that is due, or else waits until `wake_at` at the latest and returns `LookAgain`. A whole scan
    /// is due at `poll_at`. If `trusts_hints` is false, every scan is a whole one.
    pub fn next(&self, poll_at: Option<Instant>, wake_at: Option<Instant>, trusts_hints: bool) -> Next {
        let mut pending = self.pending.lock();
        if pending.is_closed {
            return Next::Stop;
        }
        let is_due = |at: Option<Instant>| at.is_some_and(|at| at <= Instant::now());
        let wants_whole_scan = pending.request.is_some() || is_due(poll_at);
        if wants_whole_scan || is_due(pending.hints_due) {
            let hinted = std::mem::take(&mut pending.hinted);
            pending.hints_due = None;
            pending.is_running = true;
            let job = ScanJob {
                request: pending.request.take().unwrap_or_default(),
                scope: (trusts_hints && !wants_whole_scan).then_some(hinted),
                is_requested: !pending.waiters.is_empty(),
            };
            return Next::Scan(job, std::mem::take(&mut pending.waiters));
        }
        let sweep_at = pending.rested_at.map(|at| at + SWEEP_EVERY);
        let rest_at = pending.busy_at.map(|at| at + REST_AFTER).or(sweep_at);
        if is_due(rest_at) {
            pending.busy_at = None;
            pending.rested_at = Some(Instant::now());
            return Next::Rest;
        }
        let timers = [wake_at, poll_at, rest_at, pending.hints_due];
        match timers.into_iter().flatten().min() {
            Some(earliest) => {
                self.changed.wait_until(&mut pending, earliest);
            }
            None => self.changed.wait(&mut pending),
        }
        Next::LookAgain
    }

    pub fn end_job(&self, is_offline: bool) {
        let mut pending = self.pending.lock();
        pending.is_running = false;
        pending.busy_at = Some(Instant::now());
        if !is_offline {
            pending.recoveries = 0;
        }
    }

    /// Ends the thread. Whoever waits for a scan finds its channel closed.
    pub fn close(&self) {
        let mut pending = self.pending.lock();
        pending.is_closed = true;
        pending.waiters.clear();
        self.changed.notify_all();
    }

    /// Releases everyone who waits for a scan. Tests need this, since their sources have no thread.
    pub fn dismiss_waiting(&self) {
        self.pending.lock().waiters.clear();
    }
}
