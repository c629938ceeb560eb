//! When a source's next turn is due.

use std::time::{Duration, Instant};

use ymem_config::DEFAULT_POLL_SECONDS;
use ymem_model::{Role, State};

use crate::refresh::{refresh_and_report, rest, verify};
use crate::source::{Due, ScanJob, Source, Waiter};

const LONGEST_OFFLINE_RETRY: Duration = Duration::from_secs(15);
/// The default poll interval is at least this many times as long as the last walk took.
const SCAN_DUTY: u32 = 10;

pub(crate) enum Next {
    /// Nothing is due before this time, if there is one.
    Wait(Option<Instant>),
    /// A turn is due. One that `is_limited` takes its place among the few that may run at once.
    Turn { is_limited: bool },
}

/// A source's last scan of everything, from which the next is timed.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    /// When the stored data is to be verified, until that has been done.
    verify_at: Option<Instant>,
    ended: Instant,
    took: Duration,
    /// How many scans in a row have left something to retry.
    failures: u32,
    offline: bool,
}

impl Timing {
    /// Verifying reads everything that is stored. For a large source it is delayed, so that it does not slow the first
    /// searches after a restart.
    pub fn new(source: &Source) -> Self {
        let documents = source.data().map_or(0, |data| data.store.counts().documents);
        let delay = Duration::from_micros(documents * 10).min(Duration::from_secs(1));
        let verify_at = (source.context.role != Role::Command).then(|| Instant::now() + delay);
        Self { verify_at, ended: Instant::now(), took: Duration::ZERO, failures: 0, offline: false }
    }

    pub fn next(&self, source: &Source) -> Next {
        if let Some(at) = self.verify_at {
            let is_due = at <= Instant::now() || source.scan_queue.is_awaited();
            return if is_due { Next::Turn { is_limited: true } } else { Next::Wait(Some(at)) };
        }
        let maintain_at = source.backend.maintain().map(|delay| Instant::now() + delay);
        match source.scan_queue.due(self.poll_at(source)) {
            Due::WholeScan => Next::Turn { is_limited: !self.offline },
            Due::Hints => Next::Turn { is_limited: false },
            Due::Rest => Next::Turn { is_limited: true },
            Due::Nothing { until } => Next::Wait(until.into_iter().chain(maintain_at).min()),
        }
    }

    /// Does what is due. A source rests straight after its scan if `is_crowded` says that others wait for their turn.
    pub fn take_turn(&mut self, source: &Source, is_crowded: impl Fn() -> bool) {
        if self.verify_at.take().is_some() {
            return verify(source);
        }
        // Only a scan of everything can tell that an outage or a hold is over.
        let trusts_hints = source.state_snapshot().state == State::Online;
        if let Some((job, waiting)) = source.scan_queue.take_job(self.poll_at(source), trusts_hints) {
            self.scan(source, &job, &waiting);
            if is_crowded()
                && let Ok(data) = source.data()
            {
                // The shard's writer has threads of its own.
                data.shard().close_writer();
            }
        } else if source.scan_queue.take_rest() {
            rest(source);
        }
    }

    fn scan(&mut self, source: &Source, job: &ScanJob, waiting: &[Waiter]) {
        let outcome = refresh_and_report(source, job);
        let needs_retry = outcome.as_ref().map_or(true, |outcome| outcome.needs_retry);
        let offline = source.state_snapshot().state == State::Offline;
        if job.scope.is_none() {
            self.ended = Instant::now();
            self.took = outcome.as_ref().map_or(self.took, |outcome| outcome.walk_time);
            self.failures = if needs_retry { self.failures + 1 } else { 0 };
            self.offline = offline;
        } else if needs_retry {
            // A partial scan that needs a retry can make the next whole scan earlier, but never later.
            self.failures = self.failures.max(1);
            self.offline = offline;
        }
        source.scan_queue.end_job(offline);
        let tally = outcome.map(|outcome| outcome.tally);
        for sender in waiting {
            drop(sender.send(tally.clone()));
        }
    }

    fn poll_at(&self, source: &Source) -> Option<Instant> {
        self.poll_delay(source).map(|delay| self.ended + delay)
    }

    fn poll_delay(&self, source: &Source) -> Option<Duration> {
        if source.context.role == Role::Command {
            return None;
        }
        let backoff = Duration::from_millis(500 << self.failures.min(20));
        // No event says when the data disk works again, so a fault is retried even if polling is off.
        if source.runtime.lock().fault.is_some() {
            return Some(backoff.min(LONGEST_OFFLINE_RETRY).max(self.took));
        }
        let interval = match source.settings().source.poll_interval {
            Some(0) => return None,
            Some(seconds) => Duration::from_secs(seconds.into()),
            None => Duration::from_secs(DEFAULT_POLL_SECONDS.into()).max(self.took * SCAN_DUTY),
        };
        Some(match self.failures {
            0 => interval,
            _ if self.offline => interval.min(backoff).min(LONGEST_OFFLINE_RETRY),
            _ => interval.min(backoff.max(self.took)),
        })
    }
}
