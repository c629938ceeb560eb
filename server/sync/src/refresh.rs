//! What a source does in its turns: verify what it has stored, refresh, and tidy up.

use std::time::Instant;

use ymem_model::time::now_seconds;
use ymem_model::{Progress, Result, Tally};

use crate::scan::{self, Outcome};
use crate::source::{
    DataResult, Feeder, ScanJob, Source, SourceData, catch_up, merge_in_background, queue_pictures, rebuild,
    release_freed_memory, repair,
};

/// After a refresh that reads more files than this, the store's journal is truncated at once.
const SMALL_REFRESH_FILES: u64 = 200;

/// Reads everything that is stored. Damage is reported, and so mended by the next refresh.
pub fn verify(source: &Source) {
    let _ = source.read(|data, reader| {
        data.shard().snapshot().warm()?;
        data.shard().verify()?;
        Ok(reader.verify()?)
    });
}

/// As `refresh`, and shows its progress and its outcome in the source's state.
pub fn refresh_and_report(source: &Source, job: &ScanJob) -> Result<Outcome> {
    let started = Instant::now();
    source.runtime.lock().progress = Some(Progress::default());
    // A bug in one refresh must not end all later ones.
    let attempt = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| refresh(source, job)));
    let outcome =
        source.report(attempt.unwrap_or_else(|_| Err(std::io::Error::other("the refresh failed unexpectedly").into())));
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
    outcome
}

pub fn refresh(source: &Source, job: &ScanJob) -> DataResult<Outcome> {
    // Local work comes first, so that a source that hangs cannot delay it.
    let data = repair(source)?;
    source.apply_rules(&data)?;
    catch_up(source, &data)?;
    if job.scope.is_none() {
        source.feeders().iter().for_each(Feeder::check);
    }
    let outdated = !data.shard().is_made_by(&source.settings().index_settings) || data.feeders.is_rebuilding();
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
    merge_in_background(source, data.shard());
    Ok(outcome)
}

/// Deletes the text, the history and the unused sources' data that have been kept long enough.
fn sweep(source: &Source, data: &SourceData) -> DataResult<()> {
    // A shard that lags may still need a text that was replaced, and a cluster must learn what was deleted.
    if data.lag() == 0 && data.feeders.lag(data.store.counts().seq) == 0 {
        data.store.change(now_seconds(), |changes| changes.sweep())?;
    }
    source.context.catalog.sweep();
    let _ = source.context.history.prune(source.settings().retention(), now_seconds());
    Ok(())
}

/// Deletes what has expired. Unless a merge is running, also closes the shard's writer and truncates the journal.
pub fn rest(source: &Source) {
    let Ok(data) = source.data() else { return };
    let _ = source.report(sweep(source, &data));
    if data.shard().close_writer() {
        let _ = data.store.checkpoint();
    } else {
        source.scan_queue.nudge();
    }
}
