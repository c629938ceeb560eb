//! A source's thread: when it refreshes, and what a refresh consists of.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use ymem_config::DEFAULT_POLL_SECONDS;
use ymem_source::{Hint, relative, split};

use super::indexing::{merge_in_background, release_freed_memory};
use super::{Progress, Source, State};
use crate::refusal::Local;
use crate::scan::{self, Outcome, Plan, Scope};
use crate::time::now_seconds;
use crate::{Result, Role, Tally};

/// Longer than the coarsest mtime, so that a file read this much later is settled.
const RECHECK_AFTER: Duration = Duration::from_millis(2500);
const LONGEST_OFFLINE_RETRY: Duration = Duration::from_secs(15);
/// The default interval stretches so that scanning takes at most one part in this many of the time.
const SCAN_DUTY: u32 = 10;
const REST_AFTER: Duration = Duration::from_secs(1);
/// A refresh that reads more than this leaves a journal worth truncating at once.
const SMALL_REFRESH_FILES: u64 = 200;
/// A file that always takes too long must not keep the source scanning.
const MAX_RECOVERIES_IN_A_ROW: u32 = 3;

/// A request for a scan of the whole source.
#[derive(Clone, Copy, Default)]
pub(crate) struct Order {
    /// Read every file again, and rebuild the shard.
    pub full: bool,
    /// Accept the removals that are on hold.
    pub confirm: bool,
}

/// The work that waits for the source's thread.
#[derive(Default)]
pub(super) struct Agenda {
    order: Option<Order>,
    waiting: Vec<Sender<Result<Tally>>>,
    /// Paths to look at, and when.
    hinted: Scope,
    hints_due: Option<Instant>,
    running: bool,
    /// When the writer was last used, if it may still be open.
    busy_at: Option<Instant>,
    recoveries: u32,
}

impl Agenda {
    pub fn new(verify: bool) -> Self {
        Self { order: verify.then(Order::default), ..Self::default() }
    }
}

/// The last scan of the whole source, from which the next one is timed.
struct LastScan {
    ended: Instant,
    took: Duration,
    /// How many in a row have left something to retry.
    failures: u32,
    offline: bool,
}

impl Source {
    /// Starts the thread, once.
    pub fn begin(self: &Arc<Self>) {
        let mut thread = self.thread.lock();
        if thread.is_none() && !self.is_stopping() {
            let source = self.clone();
            match std::thread::Builder::new().name("refresh".into()).spawn(move || source.run()) {
                Ok(started) => *thread = Some(started),
                Err(error) => drop(self.local::<()>(Err(error.into()))),
            }
        }
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.share.close();
        if let (Some(watcher), Some(root)) = (&self.context.watcher, self.status.lock().watched_root.take()) {
            watcher.forget(&root);
        }
        self.agenda.lock().waiting.clear();
        self.wake.notify_all();
    }

    /// Never waits on the source, since `stop` has failed every session.
    pub fn join(&self) {
        let thread = self.thread.lock().take();
        drop(thread.map(std::thread::JoinHandle::join));
    }

    /// The receiver hears of a scan that begins after this call. The flag says that one was already running or waiting.
    pub fn request(&self, order: Order) -> (Receiver<Result<Tally>>, bool) {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        let mut agenda = self.agenda.lock();
        let merged = agenda.running || agenda.order.is_some();
        let pending = agenda.order.get_or_insert_default();
        (pending.full, pending.confirm) = (pending.full || order.full, pending.confirm || order.confirm);
        agenda.waiting.extend((!self.is_stopping()).then_some(sender));
        self.wake.notify_all();
        (receiver, merged)
    }

    /// Waits until a first scan has recorded the root, or has ended. It need not have read any file.
    pub fn await_first_look(&self) {
        let (done, deadline) = (self.request(Order::default()).0, Instant::now() + self.settings().patience());
        let is_anchored =
            || self.corpus().is_ok_and(|corpus| corpus.with_standing(|standing| standing.anchor.is_some()));
        while !is_anchored()
            && Instant::now() < deadline
            && done.recv_timeout(Duration::from_millis(5)).is_err_and(|error| error.is_timeout())
        {}
    }

    pub fn is_refreshing(&self) -> bool {
        let agenda = self.agenda.lock();
        agenda.running || agenda.order.is_some() || self.backlog(super::Lane::Extraction).count() > 0
    }

    /// Has the thread look at its timers, its worker and its writer again.
    pub fn nudge(&self) {
        self.agenda.lock().busy_at = Some(Instant::now());
        self.wake.notify_all();
    }

    pub fn take_hint(&self, hint: &Hint) {
        let Some(root) = self.status.lock().watched_root.clone() else { return };
        match hint {
            Hint::Everything => drop(self.request(Order::default())),
            Hint::Paths(paths) => {
                let rules = &self.settings().rules;
                let inside = paths.iter().filter_map(|path| relative(path.as_ref(), root.as_ref()));
                self.look_at(inside.filter(|path| rules.against_folder_path(path).is_none()), Duration::ZERO);
            }
        }
    }

    /// Has the thread scan just these paths, after `delay`.
    pub fn look_at(&self, paths: impl IntoIterator<Item = String>, delay: Duration) {
        let mut agenda = self.agenda.lock();
        for path in paths {
            let (dir, name) = split(&path);
            if name.is_empty() {
                agenda.order.get_or_insert_default();
            } else {
                agenda.hinted.entry(dir.to_owned()).or_default().insert(name.to_owned());
                let due = Instant::now() + delay;
                agenda.hints_due = Some(agenda.hints_due.map_or(due, |earlier| earlier.min(due)));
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
        let mut agenda = self.agenda.lock();
        agenda.recoveries += 1;
        if agenda.recoveries <= MAX_RECOVERIES_IN_A_ROW {
            agenda.order.get_or_insert_default();
            self.wake.notify_all();
        }
    }

    fn run(&self) {
        yield_to_searches();
        if self.context.role != Role::Command {
            self.let_first_answers_pass();
            let _pass = self.context.turnstile.enter();
            let _ = self.read(|corpus, reader| {
                corpus.shard().snapshot().warm()?;
                corpus.shard().verify()?;
                Ok(reader.verify()?)
            });
        }
        let mut last = LastScan { ended: Instant::now(), took: Duration::ZERO, failures: 0, offline: false };
        while let Some((plan, waiting)) = self.next_plan(&last) {
            let pass = (plan.scope.is_none() && !last.offline).then(|| self.context.turnstile.enter());
            let started = Instant::now();
            self.status.lock().progress = Some(Progress::default());
            // A bug in one refresh must not end all later ones.
            let attempt = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.refresh(&plan)));
            let outcome = self.local(
                attempt.unwrap_or_else(|_| Err(std::io::Error::other("the refresh failed unexpectedly").into())),
            );
            drop(pass);
            let needs_retry = outcome.as_ref().map_or(true, |outcome| outcome.needs_retry);
            let offline = self.condition().state == State::Offline;
            if plan.scope.is_none() {
                let took = outcome.as_ref().map_or(last.took, |outcome| outcome.walk_time);
                last = LastScan {
                    ended: Instant::now(),
                    took,
                    failures: if needs_retry { last.failures + 1 } else { 0 },
                    offline,
                };
            } else if needs_retry {
                // This can bring the next whole scan forward, and never put it off.
                (last.failures, last.offline) = (last.failures.max(1), offline);
            }
            let mut status = self.status.lock();
            (status.verified, status.progress) = (true, None);
            if let Ok(Outcome { tally, .. }) = &outcome {
                status.fault = None;
                if tally.new + tally.changed + tally.removed > 0 || plan.order.full {
                    status.build_seconds = started.elapsed().as_secs_f64();
                    let (seconds, Tally { new, changed, removed, .. }) =
                        (format!("{:.2}", status.build_seconds), tally);
                    tracing::info!(source = self.name(), new, changed, removed, seconds = %seconds, "indexed");
                }
            }
            drop(status);
            let mut agenda = self.agenda.lock();
            (agenda.running, agenda.busy_at) = (false, Some(Instant::now()));
            agenda.recoveries *= u32::from(offline);
            drop(agenda);
            let tally = outcome.map(|outcome| outcome.tally);
            waiting.iter().for_each(|sender| drop(sender.send(tally.clone())));
        }
        let _ = self.corpus().map(|corpus| corpus.store.rest());
    }

    /// Verifying reads everything that is stored. For a large source it waits a moment, so that a restart's first answers do not.
    fn let_first_answers_pass(&self) {
        let passages = self.corpus().map_or(0, |corpus| corpus.shard().snapshot().passages());
        let until = Instant::now() + Duration::from_micros(passages * 2).min(Duration::from_secs(1));
        let mut agenda = self.agenda.lock();
        self.wake.wait_while_until(&mut agenda, |agenda| agenda.waiting.is_empty() && !self.is_stopping(), until);
    }

    /// Waits for work, and tidies up meanwhile. `None` means stop.
    fn next_plan(&self, last: &LastScan) -> Option<(Plan, Vec<Sender<Result<Tally>>>)> {
        loop {
            let tend_at = self.share.tend().map(|delay| Instant::now() + delay);
            let poll_at = self.poll_delay(last).map(|delay| last.ended + delay);
            // Only a scan of everything can tell that an outage or a hold is over.
            let trusts_hints = self.condition().state == State::Online;
            let mut agenda = self.agenda.lock();
            let is_due = |at: Option<Instant>| at.is_some_and(|at| at <= Instant::now());
            let rest_at = agenda.busy_at.map(|at| at + REST_AFTER);
            if self.is_stopping() {
                return None;
            } else if agenda.order.is_some() || is_due(poll_at) || is_due(agenda.hints_due) {
                let hinted = std::mem::take(&mut agenda.hinted);
                let scope = (agenda.order.is_none() && !is_due(poll_at) && trusts_hints).then_some(hinted);
                (agenda.running, agenda.hints_due) = (true, None);
                return Some((
                    Plan { order: agenda.order.take().unwrap_or_default(), scope },
                    std::mem::take(&mut agenda.waiting),
                ));
            } else if is_due(rest_at) {
                agenda.busy_at = None;
                drop(agenda);
                self.rest();
            } else if let Some(at) = [tend_at, poll_at, rest_at, agenda.hints_due].into_iter().flatten().min() {
                self.wake.wait_until(&mut agenda, at);
            } else {
                self.wake.wait(&mut agenda);
            }
        }
    }

    fn poll_delay(&self, last: &LastScan) -> Option<Duration> {
        let interval = match self.settings().source.poll_interval {
            _ if self.context.role == Role::Command => return None,
            Some(0) => return None,
            Some(seconds) => Duration::from_secs(seconds.into()),
            None => Duration::from_secs(DEFAULT_POLL_SECONDS.into()).max(last.took * SCAN_DUTY),
        };
        let backoff = Duration::from_millis(500 << last.failures.min(20));
        Some(match last.failures {
            0 => interval,
            _ if last.offline => interval.min(backoff).min(LONGEST_OFFLINE_RETRY),
            _ => interval.min(backoff.max(last.took)),
        })
    }

    pub(crate) fn refresh(&self, plan: &Plan) -> Local<Outcome> {
        // Local work comes first, so that a source that hangs cannot delay it.
        let corpus = self.mend()?;
        self.apply_rules(&corpus)?;
        self.catch_up(&corpus)?;
        let outdated = !corpus.shard().is_made_by(&self.settings().recipe);
        if outdated {
            self.rebuild(&corpus)?;
        }
        if plan.order.full {
            corpus.store.change(now_seconds(), |changes| changes.forget_problems(ymem_extract::GAVE_UP))?;
        }
        let (corpus, outcome) = scan::run(self, corpus, plan)?;
        if (plan.order.full && !outdated) || !corpus.shard().is_made_by(&self.settings().recipe) {
            self.rebuild(&corpus)?;
        }
        if plan.scope.is_none() {
            self.queue_pictures(&corpus)?;
        }
        if plan.scope.is_none() && corpus.lag() == 0 {
            corpus.store.change(now_seconds(), |changes| changes.sweep())?;
            self.context.catalog.sweep();
            let _ = self.context.history.prune(self.settings().retention(), now_seconds());
        }
        if outcome.tally.files_read > SMALL_REFRESH_FILES {
            corpus.store.rest()?;
            release_freed_memory();
        }
        merge_in_background(corpus.shard());
        Ok(outcome)
    }

    /// Lets go of the writer's threads and the store's journal, once merging is done.
    fn rest(&self) {
        let Ok(corpus) = self.corpus() else { return };
        if corpus.shard().rest() {
            let _ = corpus.store.rest();
        } else {
            self.nudge();
        }
    }
}

/// Lowers the priority of this thread, and of the threads and workers that it starts.
pub(crate) fn yield_to_searches() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 10);
}
