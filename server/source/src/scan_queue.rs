//! The work that waits for a source's next turn.
//!
//! Requests that arrive during a scan are merged into one, which runs next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use ymem_model::{Result, Tally, split};

use crate::Alarm;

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

/// What a source is to do next.
pub enum Due {
    WholeScan,
    Hints,
    /// The source has been idle for a while.
    Rest,
    Nothing {
        until: Option<Instant>,
    },
}

pub struct ScanQueue {
    pending: Mutex<Pending>,
    /// Rung whenever something may have become due.
    alarm: Arc<Alarm>,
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

impl Pending {
    fn due(&self, poll_at: Option<Instant>) -> Due {
        let is_due = |at: Option<Instant>| at.is_some_and(|at| at <= Instant::now());
        let sweep_at = self.rested_at.map(|at| at + SWEEP_EVERY);
        let rest_at = self.busy_at.map(|at| at + REST_AFTER).or(sweep_at);
        if self.is_closed {
            Due::Nothing { until: None }
        } else if self.request.is_some() || is_due(poll_at) {
            Due::WholeScan
        } else if is_due(self.hints_due) {
            Due::Hints
        } else if is_due(rest_at) {
            Due::Rest
        } else {
            Due::Nothing { until: [poll_at, rest_at, self.hints_due].into_iter().flatten().min() }
        }
    }
}

impl ScanQueue {
    pub fn new(alarm: Arc<Alarm>) -> Self {
        Self { pending: Mutex::default(), alarm }
    }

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
        self.alarm.ring();
        (receiver, was_busy)
    }

    /// Asks for a scan of just these paths, after `delay`. The empty path stands for the whole source.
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
        self.alarm.ring();
    }

    /// Has the source's timers worked out anew, and an idle worker or shard writer closed later.
    pub fn nudge(&self) {
        self.pending.lock().busy_at = Some(Instant::now());
        self.alarm.ring();
    }

    /// A hung worker has answered, so the source may be back.
    pub fn worker_recovered(&self) {
        let mut pending = self.pending.lock();
        pending.recoveries += 1;
        if pending.recoveries <= MAX_RECOVERIES_IN_A_ROW {
            pending.request.get_or_insert_default();
            self.alarm.ring();
        }
    }

    /// Whether a scan is running or has been asked for.
    pub fn is_busy(&self) -> bool {
        let pending = self.pending.lock();
        pending.is_running || pending.request.is_some()
    }

    /// Whether someone waits for a scan.
    pub fn is_awaited(&self) -> bool {
        !self.pending.lock().waiters.is_empty()
    }

    /// A whole scan is due at `poll_at`, if not sooner.
    pub fn due(&self, poll_at: Option<Instant>) -> Due {
        self.pending.lock().due(poll_at)
    }

    /// Starts the scan that is due, if one is. If `trusts_hints` is false, every scan is a whole one.
    pub fn take_job(&self, poll_at: Option<Instant>, trusts_hints: bool) -> Option<(ScanJob, Vec<Waiter>)> {
        let mut pending = self.pending.lock();
        let is_partial = match pending.due(poll_at) {
            Due::WholeScan => false,
            Due::Hints => trusts_hints,
            Due::Rest | Due::Nothing { .. } => return None,
        };
        let hinted = std::mem::take(&mut pending.hinted);
        pending.hints_due = None;
        pending.is_running = true;
        let job = ScanJob {
            request: pending.request.take().unwrap_or_default(),
            scope: is_partial.then_some(hinted),
            is_requested: !pending.waiters.is_empty(),
        };
        Some((job, std::mem::take(&mut pending.waiters)))
    }

    /// Whether a rest is due. If so, it counts as taken.
    pub fn take_rest(&self) -> bool {
        let mut pending = self.pending.lock();
        let is_due = matches!(pending.due(None), Due::Rest);
        if is_due {
            pending.busy_at = None;
            pending.rested_at = Some(Instant::now());
        }
        is_due
    }

    pub fn end_job(&self, is_offline: bool) {
        let mut pending = self.pending.lock();
        pending.is_running = false;
        pending.busy_at = Some(Instant::now());
        if !is_offline {
            pending.recoveries = 0;
        }
    }

    /// Nothing is due after this. Whoever waits for a scan finds its channel closed.
    pub fn close(&self) {
        let mut pending = self.pending.lock();
        pending.is_closed = true;
        pending.waiters.clear();
        self.alarm.ring();
    }

    /// Releases everyone who waits for a scan. Tests need this, since their sources get no turns.
    pub fn dismiss_waiting(&self) {
        self.pending.lock().waiters.clear();
    }
}
