//! A source's thread: when it refreshes, and what a refresh consists of.

use std::time::{Duration, Instant};

use ymem_config::DEFAULT_POLL_SECONDS;
use ymem_model::time::now_seconds;
use ymem_model::{Progress, Role, State, Tally};

use crate::scan::{self, Outcome};
use crate::source::{
    DataResult, Next, ScanJob, Source, SourceData, Waiter, catch_up, merge_in_background, queue_pictures, rebuild,
    release_freed_memory, repair, yield_to_searches,
};

const LONGEST_OFFLINE_RETRY: Duration = Duration::from_secs(15);
/// The default poll interval is at least this many times as long as the last walk took.
const SCAN_DUTY: u32 = 10;
/// After a refresh that reads more files than this, the store's journal is truncated at once.
const SMALL_REFRESH_FILES: u64 = 200;

/// The last scan of the whole source, from which the next one is timed.
struct LastScan {
    ended: Instant,
    took: Duration,
    /// How many scans in a row have left something to retry.
    failures: u32,
    offline: bool,
}

/// The body of a source's thread. It returns when the source is stopped.
pub fn keep_fresh(source: &Source) {
    yield_to_searches();
    if source.context.role != Role::Command {
        delay_verification(source);
        let _pass = source.context.scan_limiter.enter();
        let _ = source.read(|data, reader| {
            data.shard().snapshot().warm()?;
            data.shard().verify()?;
            Ok(reader.verify()?)
        });
    }
    let mut last = LastScan { ended: Instant::now(), took: Duration::ZERO, failures: 0, offline: false };
    while let Some((job, waiting)) = next_job(source, &last) {
        let pass = (job.scope.is_none() && !last.offline).then(|| source.context.scan_limiter.enter());
        let started = Instant::now();
        source.runtime.lock().progress = Some(Progress::default());
        // A bug in one refresh must not end all later ones.
        let attempt = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| refresh(source, &job)));
        let outcome = source
            .report(attempt.unwrap_or_else(|_| Err(std::io::Error::other("the refresh failed unexpectedly").into())));
        drop(pass);
        let needs_retry = outcome.as_ref().map_or(true, |outcome| outcome.needs_retry);
        let offline = source.state_snapshot().state == State::Offline;
        if job.scope.is_none() {
            let took = outcome.as_ref().map_or(last.took, |outcome| outcome.walk_time);
            last = LastScan {
                ended: Instant::now(),
                took,
                failures: if needs_retry { last.failures + 1 } else { 0 },
                offline,
            };
        } else if needs_retry {
            // A partial scan that needs a retry can make the next whole scan earlier, but never later.
            last.failures = last.failures.max(1);
            last.offline = offline;
        }
        let mut runtime = source.runtime.lock();
        runtime.verified = true;
        runtime.progress = None;
        if let Ok(Outcome { tally, .. }) = &outcome {
            runtime.fault = None;
            if tally.new + tally.changed + tally.removed > 0 || job.request.full {
                runtime.build_seconds = started.elapsed().as_secs_f64();
                let seconds = format!("{:.2}", runtime.build_seconds);
                let Tally { new, changed, removed, .. } = tally;
                tracing::info!(source = source.name(), new, changed, removed, seconds = %seconds, "indexed");
            }
        }
        drop(runtime);
        source.scan_queue.end_job(offline);
        let tally = outcome.map(|outcome| outcome.tally);
        for sender in waiting.iter() {
            drop(sender.send(tally.clone()));
        }
    }
    let _ = source.data().map(|data| data.store.checkpoint());
}

/// Verifying reads everything that is stored. For a large source it is delayed, so that it does not slow the first
/// searches after a restart.
fn delay_verification(source: &Source) {
    let passages = source.data().map_or(0, |data| data.shard().snapshot().passages());
    source.scan_queue.pause(Instant::now() + Duration::from_micros(passages * 2).min(Duration::from_secs(1)));
}

fn poll_delay(source: &Source, last: &LastScan) -> Option<Duration> {
    if source.context.role == Role::Command {
        return None;
    }
    let backoff = Duration::from_millis(500 << last.failures.min(20));
    // No event says when the data disk works again, so a fault is retried even if polling is off.
    if source.runtime.lock().fault.is_some() {
        return Some(backoff.min(LONGEST_OFFLINE_RETRY).max(last.took));
    }
    let interval = match source.settings().source.poll_interval {
        Some(0) => return None,
        Some(seconds) => Duration::from_secs(seconds.into()),
        None => Duration::from_secs(DEFAULT_POLL_SECONDS.into()).max(last.took * SCAN_DUTY),
    };
    Some(match last.failures {
        0 => interval,
        _ if last.offline => interval.min(backoff).min(LONGEST_OFFLINE_RETRY),
        _ => interval.min(backoff.max(last.took)),
    })
}

pub fn refresh(source: &Source, job: &ScanJob) -> DataResult<Outcome> {
    // Local work comes first, so that a source that hangs cannot delay it.
    let data = repair(source)?;
    source.apply_rules(&data)?;
    catch_up(source, &data)?;
    let outdated = !data.shard().is_made_by(&source.settings().index_settings);
    if outdated {
        rebuild(source, &data)?;
    }
    if job.request.full {
        data.store.change(now_seconds(), |changes| {
            changes.clear_retryable_problems()?;
            changes.forget_crashes(None)
        })?;
    }
    let (data, outcome) = scan::run(source, data, job)?;
    if (job.request.full && !outdated) || !data.shard().is_made_by(&source.settings().index_settings) {
        rebuild(source, &data)?;
    }
    if job.scope.is_none() {
        queue_pictures(source, &data)?;
        sweep(source, &data)?;
    }
    if outcome.tally.files_read > SMALL_REFRESH_FILES {
        data.store.checkpoint()?;
        release_freed_memory();
    }
    merge_in_background(data.shard());
    Ok(outcome)
}

/// Waits for a scan to be due, and tidies up meanwhile. `None` means that the source has been stopped.
fn next_job(source: &Source, last: &LastScan) -> Option<(ScanJob, Vec<Waiter>)> {
    loop {
        let maintain_at = source.backend.maintain().map(|delay| Instant::now() + delay);
        let poll_at = poll_delay(source, last).map(|delay| last.ended + delay);
        // Only a scan of everything can tell that an outage or a hold is over.
        let trusts_hints = source.state_snapshot().state == State::Online;
        match source.scan_queue.next(poll_at, maintain_at, trusts_hints) {
            Next::Scan(job, waiters) => return Some((job, waiters)),
            Next::Rest => rest(source),
            Next::LookAgain => {}
            Next::Stop => return None,
        }
    }
}

/// Deletes the text, the history and the unused sources' data that have been kept long enough.
fn sweep(source: &Source, data: &SourceData) -> DataResult<()> {
    // A shard that lags may still need a text that was replaced.
    if data.lag() == 0 {
        data.store.change(now_seconds(), |changes| changes.sweep())?;
    }
    source.context.catalog.sweep();
    let _ = source.context.history.prune(source.settings().retention(), now_seconds());
    Ok(())
}

/// Deletes what has expired. Unless a merge is running, also closes the shard's writer and truncates the journal.
fn rest(source: &Source) {
    let Ok(data) = source.data() else { return };
    let _ = source.report(sweep(source, &data));
    if data.shard().close_writer() {
        let _ = data.store.checkpoint();
    } else {
        source.scan_queue.nudge();
    }
}
