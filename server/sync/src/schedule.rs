//! Gives each source a thread when it has work, so that an idle one has none.
//!
//! Only a few sources scan at once, since each scan holds a worker and its threads. A scan counts against that limit only
//! for its first second, so a long or hung one blocks no other.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ymem_source::Alarm;

use crate::source::{Source, yield_to_searches};
use crate::timing::{Next, Timing};

const AT_ONCE: usize = 6;
const COUNTS_FOR: Duration = Duration::from_secs(1);

pub struct Scheduler {
    alarm: Arc<Alarm>,
    state: Mutex<State>,
    /// Some source is waiting for a place.
    is_crowded: AtomicBool,
}

#[derive(Default)]
struct State {
    /// The source that has waited longest since its last turn comes first.
    entries: Vec<Entry>,
    /// The scheduler's own thread runs while there are sources.
    has_thread: bool,
}

struct Entry {
    source: Arc<Source>,
    /// Held by the source's turn.
    timing: Arc<Mutex<Timing>>,
    turn: Option<Turn>,
}

struct Turn {
    thread: JoinHandle<()>,
    has_ended: Arc<AtomicBool>,
    /// Until when it counts against the limit.
    counts_until: Instant,
}

impl Scheduler {
    /// The sources' scan queues must ring `alarm`.
    pub fn new(alarm: Arc<Alarm>) -> Arc<Self> {
        Arc::new(Self { alarm, state: Mutex::default(), is_crowded: AtomicBool::new(false) })
    }

    /// Starts keeping the source fresh, unless it does already.
    pub fn add(self: &Arc<Self>, source: &Arc<Source>) {
        let mut state = self.state.lock();
        if source.is_stopping() || state.entries.iter().any(|entry| Arc::ptr_eq(&entry.source, source)) {
            return;
        }
        state.entries.push(Entry { source: source.clone(), timing: Arc::new(Timing::new(source).into()), turn: None });
        if !state.has_thread {
            let this = self.clone();
            match std::thread::Builder::new().name("scheduler".into()).spawn(move || this.run()) {
                Ok(_) => state.has_thread = true,
                Err(error) => drop(source.report_fault(error.into())),
            }
        }
        self.alarm.ring();
    }

    /// Waits for the turn of a source that has been stopped. That cannot hang on the share, as every session has failed.
    pub fn remove(&self, source: &Arc<Source>) {
        let removed = self.state.lock().entries.extract_if(.., |entry| Arc::ptr_eq(&entry.source, source)).next();
        self.alarm.ring();
        if let Some(entry) = removed {
            drop(entry.turn.map(|turn| turn.thread.join()));
            let _ = source.data().map(|data| data.store.checkpoint());
        }
    }

    fn run(self: Arc<Self>) {
        // The turns' threads, and the workers that they start, inherit this.
        yield_to_searches();
        loop {
            let mut state = self.state.lock();
            if state.entries.is_empty() {
                state.has_thread = false;
                return;
            }
            let wake_at = self.start_turns(&mut state.entries);
            drop(state);
            self.alarm.wait(wake_at);
        }
    }

    /// Starts the turns that are due and have a place. Returns when to look again, unless the alarm rings first.
    fn start_turns(self: &Arc<Self>, entries: &mut [Entry]) -> Option<Instant> {
        for entry in entries.iter_mut() {
            let ended = entry.turn.take_if(|turn| turn.has_ended.load(Ordering::Acquire));
            drop(ended.map(|turn| turn.thread.join()));
        }
        let now = Instant::now();
        let turns = entries.iter().filter_map(|entry| entry.turn.as_ref());
        let mut counted: Vec<Instant> = turns.map(|turn| turn.counts_until).filter(|&until| until > now).collect();
        let mut timers = Vec::new();
        let mut is_crowded = false;
        for entry in entries.iter_mut().filter(|entry| entry.turn.is_none() && !entry.source.is_stopping()) {
            let next = entry.timing.lock().next(&entry.source);
            match next {
                Next::Wait(until) => timers.extend(until),
                Next::Turn { is_limited: true } if counted.len() >= AT_ONCE => is_crowded = true,
                Next::Turn { is_limited } => {
                    let counts_until = if is_limited { now + COUNTS_FOR } else { now };
                    entry.turn = self.start_turn(entry, counts_until);
                    if is_limited {
                        counted.push(counts_until);
                    }
                    // A turn whose thread did not start is tried again.
                    if entry.turn.is_none() {
                        timers.push(now + COUNTS_FOR);
                    }
                }
            }
        }
        entries.sort_by_key(|entry| entry.turn.is_some());
        self.is_crowded.store(is_crowded, Ordering::Relaxed);
        timers.into_iter().chain(counted.into_iter().filter(|_| is_crowded)).min()
    }

    /// `None` if no thread can be started.
    fn start_turn(self: &Arc<Self>, entry: &Entry, counts_until: Instant) -> Option<Turn> {
        let has_ended = Arc::new(AtomicBool::new(false));
        let turn = {
            let this = self.clone();
            let source = entry.source.clone();
            let timing = entry.timing.clone();
            let has_ended = has_ended.clone();
            move || {
                let take_turn = || timing.lock().take_turn(&source, || this.is_crowded.load(Ordering::Relaxed));
                // The panic has been logged, and the source must still get its next turn.
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(take_turn));
                has_ended.store(true, Ordering::Release);
                this.alarm.ring();
            }
        };
        let started = std::thread::Builder::new().name("refresh".into()).spawn(turn);
        let thread = started.map_err(|error| entry.source.report_fault(error.into())).ok()?;
        Some(Turn { thread, has_ended, counts_until })
    }
}
