//! Derives the shard from the store: replaying changes, and rebuilding.
//!
//! Nothing here touches the source, so all of it works offline.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use ymem_index::{Built, Commit, Shard, side_by_side};
use ymem_model::time::now_seconds;
use ymem_source::{DataResult, release_freed_memory, yield_to_searches};
use ymem_store::Change;

use super::{Context, ScanRequest, Source, SourceData};
use crate::source::building::build;

/// How much text one thread indexes for one commit. It bounds memory.
pub const BATCH_BYTES: usize = 6 << 20;
/// A fixed cost of indexing a file, in bytes, which is added to the size of its text.
const FILE_BYTES: usize = 512;
/// Up to this many changes are indexed without waiting for a permit.
const SMALL_LAG: u64 = 64;
/// A write indexes other files' changes with its own only if they have less text than this.
const SMALL_LAG_BYTES: usize = 128 << 10;
/// How long a write waits for a commit that is under way.
const LONGEST_WAIT: Duration = Duration::from_millis(60);
/// Merging is put off until bulk indexing has paused for `QUIET`, unless that leaves this many segments.
const MANY_SEGMENTS: usize = 64;
const QUIET: Duration = Duration::from_millis(150);
/// A large merge also waits for searches to pause, but only so long.
const LONGEST_DELAY: Duration = Duration::from_secs(20);

/// Makes everything that is in the store now searchable.
pub fn catch_up(source: &Source, data: &SourceData) -> DataResult<()> {
    let target = data.store.counts().seq;
    while data.shard().snapshot().seq < target && !source.is_stopping() {
        let is_small = small_backlog(data, &[])?.is_some();
        let permit = (!is_small).then(|| source.context.permits.acquire_free());
        let _indexing = data.indexing.lock();
        let shard = data.shard();
        if shard.snapshot().seq < target {
            replay_batch(source, data, &shard, permit.as_ref().map_or(1, |permit| permit.threads))?;
        }
        data.feeders.wake();
        if shard.snapshot().segment_count() >= MANY_SEGMENTS {
            merge_in_background(source, shard);
        }
    }
    if !source.is_stopping() {
        data.refilling.store(false, Ordering::Relaxed);
    }
    Ok(())
}

/// Makes what was just stored for `paths` searchable, without waiting for bulk indexing. If the shard is far behind the
/// store, these changes are indexed out of order now, and again when the replay reaches them.
pub fn index_written(source: &Source, data: &SourceData, paths: &[String]) -> DataResult<()> {
    if paths.len() > SMALL_LAG as usize {
        return catch_up(source, data);
    }
    let small_backlog = || small_backlog(data, paths);
    let target = data.store.counts().seq;
    // Writes that waited for the lock together are committed together, by the first of them.
    if small_backlog()?.is_some()
        && let Some(_indexing) = data.indexing.try_lock_for(LONGEST_WAIT)
    {
        if data.shard().snapshot().seq >= target {
            return Ok(());
        }
        if let Some(changes) = small_backlog()? {
            return replay(source, data, &data.shard(), &[&changes], target);
        }
    }
    while !index_ahead(source, data, paths)? && !source.is_stopping() {}
    Ok(())
}

/// The changes that the served shard lacks, or `None` if they are too many or those outside `paths` too large.
fn small_backlog(data: &SourceData, paths: &[String]) -> DataResult<Option<Vec<Change>>> {
    let changes = data.store.reader()?.changes_after(data.shard().snapshot().seq, SMALL_LAG as usize + 1)?;
    let others = changes.iter().filter(|change| !paths.contains(&change.document.path));
    let is_small = changes.len() <= SMALL_LAG as usize && others.map(cost).sum::<usize>() <= SMALL_LAG_BYTES;
    Ok(is_small.then_some(changes))
}

/// Indexes the last change of each path ahead of the log's order. False if nothing was committed because the shard was
/// replaced meanwhile, or the server is stopping.
fn index_ahead(source: &Source, data: &SourceData, paths: &[String]) -> DataResult<bool> {
    let shard = data.shard();
    let reader = data.store.reader()?;
    let mut changes = Vec::new();
    for path in paths.iter().collect::<BTreeSet<_>>() {
        changes.extend(reader.last_change(path)?.filter(|change| change.seq > shard.snapshot().seq));
    }
    // A normal replay uses a change's sequence number as its revision, so one that is indexed early needs another.
    // The low bits stay, since a cluster knows the file by them.
    let salt = fastrand::u64(..) << 32 | 1 << 63;
    let revision = |change: &Change| change.seq ^ salt;
    let built = build(source, data, &shard, &changes, &revision).inspect_err(|_| shard.discard_unfinished())?;

    let mut ahead = data.ahead.lock();
    if !Arc::ptr_eq(&shard, &data.shard()) || source.is_stopping() {
        return Ok(false);
    }
    let seq = shard.snapshot().seq;
    let is_news = |change: &&Change| change.seq > seq.max(ahead.get(&change.document.path).copied().unwrap_or(0));
    let (news, outdated): (Vec<&Change>, Vec<&Change>) = changes.iter().partition(is_news);
    let Some(last) = news.iter().map(|change| change.seq).max() else { return Ok(true) };
    let commit = Commit {
        replaced: news.iter().map(|change| change.document.path.as_str()).collect(),
        segments: built.into_iter().collect(),
        withdrawn: outdated.into_iter().map(revision).collect(),
        seq,
        ahead: last,
    };
    shard.commit(commit).inspect_err(|_| shard.discard_unfinished())?;
    ahead.extend(news.iter().map(|change| (change.document.path.clone(), change.seq)));
    data.built_at.store(now_seconds(), Ordering::Relaxed);
    source.recheck_later(paths.iter().cloned());
    Ok(true)
}

/// Builds a new shard while the old one keeps answering. One that needs a cluster is put off until that has all the text.
pub fn rebuild(source: &Source, data: &Arc<SourceData>) -> DataResult<()> {
    let settings = source.settings();
    if let Some(config) = settings.config.opensearch.as_ref().filter(|_| settings.index_settings.is_clustered) {
        let this = source.this.clone();
        let try_again = move || drop(this.upgrade().map(|source| source.scan_queue.request(ScanRequest::default())));
        if !data.feeders.next(data, config, &settings.index_settings, try_again).await_rest() {
            return Ok(());
        }
    }
    let shard = Arc::new(data.new_shard(&settings.index_settings)?);
    let served = fill_and_serve(source, data, &shard);
    if matches!(served, Ok(true)) {
        data.feeders.switch(data);
        source.follow_cluster(data);
    } else {
        shard.close_writer();
        let _ = std::fs::remove_dir_all(shard.dir());
    }
    served.map(drop)
}

/// Replays the store into `shard`, and then serves it. False if the server is stopping.
fn fill_and_serve(source: &Source, data: &SourceData, shard: &Arc<Shard>) -> DataResult<bool> {
    let lag = || data.store.counts().seq.saturating_sub(shard.snapshot().seq);
    while lag() > SMALL_LAG && !source.is_stopping() {
        source.runtime.lock().progress.get_or_insert_default().files_to_index = lag();
        replay_batch(source, data, shard, source.context.permits.acquire_free().threads)?;
    }
    let _indexing = data.indexing.lock();
    while !source.is_stopping() {
        if lag() > 0 {
            replay_batch(source, data, shard, 1)?;
        }
        shard.snapshot().warm()?;
        // Holding `ahead` blocks commits to the old shard, so no write can be searchable there and missing here.
        let ahead = data.ahead.lock();
        if shard.snapshot().seq >= data.shard().furthest_change() && !source.is_stopping() {
            data.serve(shard.clone(), ahead);
            return Ok(true);
        }
    }
    Ok(false)
}

/// Commits the next changes that `shard` lacks, as one segment for each thread.
fn replay_batch(source: &Source, data: &SourceData, shard: &Shard, threads: usize) -> DataResult<()> {
    let store = &data.store;
    let newest = store.counts().seq;
    let mut changes = store.reader()?.changes_after(shard.snapshot().seq, threads * BATCH_BYTES / FILE_BYTES / 2)?;
    let total = changes.iter().map(cost).sum::<usize>();
    let ends = group_ends(&changes, total, threads);
    changes.truncate(ends.last().copied().unwrap_or(0));
    let starts = [0].iter().chain(&ends);
    let groups: Vec<&[Change]> = starts.zip(&ends).map(|(&start, &end)| &changes[start..end]).collect();
    let replayed = replay(source, data, shard, &groups, newest);
    if total > BATCH_BYTES / 8 {
        release_freed_memory();
    }
    replayed
}

/// Where each thread's group of `changes` ends. They cost `total` together, and those past the last end must wait.
fn group_ends(changes: &[Change], total: usize, threads: usize) -> Vec<usize> {
    // A group may be a quarter over the batch size, to avoid a small last commit.
    let all_fit = total < threads * BATCH_BYTES * 5 / 4;
    let even_share = if all_fit { total.div_ceil(threads) } else { BATCH_BYTES };
    let group_bytes = even_share.max(BATCH_BYTES / 8);
    let mut ends = Vec::new();
    let mut filled = 0;
    for (index, change) in changes.iter().enumerate() {
        filled += cost(change);
        if ends.len() < threads && (filled >= group_bytes || index + 1 == changes.len()) {
            ends.push(index + 1);
            filled = 0;
        }
    }
    ends
}

/// Indexes each group of changes on its own thread, and commits them all. If there are no changes, the shard is marked
/// as up to date with `newest`.
pub(super) fn replay(
    source: &Source,
    data: &SourceData,
    shard: &Shard,
    groups: &[&[Change]],
    newest: u64,
) -> DataResult<()> {
    let built = side_by_side(groups, |group| build(source, data, shard, group, &|change| change.seq));
    let built: DataResult<Vec<Option<Built>>> = built.into_iter().collect();
    let built = built.inspect_err(|_| shard.discard_unfinished())?;
    if source.is_stopping() {
        return Ok(());
    }

    let is_served = std::ptr::eq(shard, &*data.shard());
    let mut ahead = is_served.then(|| data.ahead.lock());
    let furthest = shard.furthest_change();
    let mut commit = Commit { segments: built.into_iter().flatten().collect(), seq: newest, ..Commit::default() };
    for change in groups.iter().copied().flatten() {
        let path = change.document.path.as_str();
        if ahead.as_ref().and_then(|ahead| ahead.get(path)).is_some_and(|&later| later > change.seq) {
            commit.withdrawn.push(change.seq);
        } else if change.first_seq <= furthest {
            // Replacing costs a lookup in each segment, so it is skipped for paths that are new to the shard.
            commit.replaced.push(path);
        }
        commit.seq = change.seq;
    }
    let reached = commit.seq;
    shard.commit(commit).inspect_err(|_| shard.discard_unfinished())?;
    if let Some(ahead) = &mut ahead {
        ahead.retain(|_, seq| *seq > reached);
        data.built_at.store(now_seconds(), Ordering::Relaxed);
    }
    Ok(())
}

/// About what it takes to index a change, in bytes of text.
fn cost(change: &Change) -> usize {
    if change.served { change.document.bytes + FILE_BYTES } else { 0 }
}

/// A merge that fails loses nothing: its segments stay as they were.
pub fn merge_in_background(source: &Source, shard: Arc<Shard>) {
    if shard.wants_merge() {
        let context = source.context.clone();
        let merge = move || {
            yield_to_searches();
            if let Err(error) = shard.merge(|| await_quiet(&context, &shard)) {
                tracing::debug!(%error, "a merge failed");
                shard.discard_unfinished();
            }
            release_freed_memory();
        };
        let _ = std::thread::Builder::new().name("merge".into()).spawn(merge);
    }
}

/// Waits until no source is indexing in bulk, since files that cannot be found yet matter more than a quicker search.
/// It also waits for a pause in searches, which would lose a core. False if the shard is no longer in use.
fn await_quiet(context: &Context, shard: &Arc<Shard>) -> bool {
    let started = Instant::now();
    let is_quiet = || {
        let searches = context.searches.load(Ordering::Relaxed);
        context.permits.stay_free_for(QUIET)
            && (searches == context.searches.load(Ordering::Relaxed) || started.elapsed() > LONGEST_DELAY)
    };
    while shard.snapshot().segment_count() < MANY_SEGMENTS && !is_quiet() {}
    Arc::strong_count(shard) > 1
}
