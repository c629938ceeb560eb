//! Derives the shard from the store: replaying changes, rebuilding, and mending damage.
//!
//! Nothing here touches the source, so all of it works offline.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ymem_index::{Built, Shard};
use ymem_store::Change;

use super::{Corpus, Source};
use crate::refusal::Local;
use crate::time::now_seconds;

/// How much text one thread indexes for one commit. It bounds memory, and how long a save can wait.
pub(crate) const BATCH_BYTES: usize = 6 << 20;
/// What a file costs beyond its text.
const FILE_BYTES: usize = 512;
/// So few changes are indexed without waiting for a slot.
const SMALL_LAG: u64 = 64;
/// Merging is put off until a refresh ends, unless it leaves this many segments.
const MANY_SEGMENTS: usize = 64;

impl Source {
    /// Makes everything that is in the store now searchable.
    pub fn catch_up(&self, corpus: &Corpus) -> Local<()> {
        let target = corpus.store.counts().seq;
        while corpus.shard().snapshot().seq < target && !self.is_stopping() {
            let lease = (corpus.lag() > SMALL_LAG).then(|| self.context.slots.lease());
            let _indexing = corpus.indexing.lock();
            // Writes that waited for the lock together are committed together, by the first of them.
            let shard = corpus.shard();
            if shard.snapshot().seq < target {
                self.replay_batch(corpus, &shard, lease.as_ref().map_or(1, |lease| lease.threads))?;
                corpus.built_at.store(now_seconds(), Ordering::Relaxed);
            }
            if shard.snapshot().segment_count() >= MANY_SEGMENTS {
                merge_in_background(shard);
            }
        }
        corpus.refilling.fetch_and(self.is_stopping(), Ordering::Relaxed);
        Ok(())
    }

    /// Builds a new shard while the old one keeps answering.
    pub fn rebuild(&self, corpus: &Corpus) -> Local<()> {
        let shard = Arc::new(corpus.new_shard(&self.settings().recipe)?);
        let lag = || corpus.store.counts().seq - shard.snapshot().seq;
        let mut outcome = Ok(());
        while lag() > SMALL_LAG && outcome.is_ok() && !self.is_stopping() {
            self.status.lock().progress.get_or_insert_default().files_to_index = lag();
            outcome = self.replay_batch(corpus, &shard, self.context.slots.lease().threads);
        }
        let _indexing = corpus.indexing.lock();
        while lag() > 0 && outcome.is_ok() && !self.is_stopping() {
            outcome = self.replay_batch(corpus, &shard, 1);
        }
        if outcome.is_ok() && !self.is_stopping() {
            shard.snapshot().warm()?;
            corpus.serve(shard);
        } else {
            shard.rest();
            let _ = std::fs::remove_dir_all(shard.dir());
        }
        outcome
    }

    /// Replaces whatever has been found damaged, and returns the data to go on with.
    pub fn mend(&self) -> Local<Arc<Corpus>> {
        let Some(corpus) = self.corpus.load_full() else { return self.open_corpus() };
        if corpus.store_damaged.load(Ordering::SeqCst) {
            corpus.amend(|standing| standing.complete = false)?;
            let (dir, mut warnings, in_use) =
                (corpus.dir().to_owned(), corpus.warnings.lock().clone(), Arc::downgrade(&corpus));
            self.context.catalog.release(&self.settings().source.dir);
            self.corpus.store(None);
            drop(corpus);
            // SQLite deletes its journal by name when it closes, so the old store must close before a new one opens.
            while in_use.strong_count() > 0 {
                if self.is_stopping() {
                    return Err(std::io::Error::from(std::io::ErrorKind::Interrupted).into());
                }
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            warnings.push(Corpus::set_store_aside(&dir)?);
            tracing::warn!(source = self.name(), "{}", warnings[warnings.len() - 1]);
            let corpus = self.open_corpus()?;
            *corpus.warnings.lock() = warnings;
            return Ok(corpus);
        }
        if corpus.shard_suspect.swap(false, Ordering::SeqCst) && corpus.shard().verify().is_err() {
            corpus.shard_damaged.store(true, Ordering::SeqCst);
        }
        if corpus.shard_damaged.load(Ordering::SeqCst) {
            let _indexing = corpus.indexing.lock();
            corpus.refilling.store(true, Ordering::SeqCst);
            corpus.serve(Arc::new(corpus.new_shard(&self.settings().recipe)?));
            corpus.shard_damaged.store(false, Ordering::SeqCst);
            corpus.warnings.lock().push("the index was damaged, and was rebuilt from the stored text".to_owned());
        }
        Ok(corpus)
    }

    /// Commits the next changes that `shard` lacks, as one segment for each thread.
    fn replay_batch(&self, corpus: &Corpus, shard: &Shard, threads: usize) -> Local<()> {
        let store = &corpus.store;
        let build = |group| self.build(corpus, shard, group, &|change| change.seq);
        let newest = store.counts().seq;
        let mut changes =
            store.reader()?.changes_after(shard.snapshot().seq, threads * BATCH_BYTES / FILE_BYTES / 2)?;
        let cost = |change: &Change| if change.served { change.document.bytes + FILE_BYTES } else { 0 };
        // A little over is better than a commit for the remainder.
        let total = changes.iter().map(cost).sum::<usize>();
        let share = (if total < threads * BATCH_BYTES * 5 / 4 { total.div_ceil(threads) } else { BATCH_BYTES })
            .max(BATCH_BYTES / 8);
        let (mut ends, mut filled) = (Vec::new(), 0);
        for (index, change) in changes.iter().enumerate() {
            filled += cost(change);
            if ends.len() < threads && (filled >= share || index + 1 == changes.len()) {
                ends.push(index + 1);
                filled = 0;
            }
        }
        changes.truncate(ends.last().copied().unwrap_or(0));
        let mut groups = [0].iter().chain(&ends).zip(&ends).map(|(&from, &to)| &changes[from..to]);
        let built: Local<Vec<Option<Built>>> = std::thread::scope(|scope| {
            let own = groups.next().unwrap_or_default();
            let others: Vec<_> = groups.map(|group| scope.spawn(move || build(group))).collect();
            let joined =
                others.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            [build(own)].into_iter().chain(joined).collect()
        });
        // Looking for a path costs a step for each segment, which a first index can do without.
        let reached = shard.snapshot().seq;
        let paths =
            changes.iter().filter(|change| change.first_seq <= reached).map(|change| change.document.path.as_str());
        let committed = built.and_then(|built| match self.is_stopping() {
            true => Ok(()),
            false => Ok(shard.commit(
                paths,
                built.into_iter().flatten().collect(),
                changes.last().map_or(newest, |change| change.seq),
            )?),
        });
        if total > BATCH_BYTES / 8 {
            release_freed_memory();
        }
        committed.inspect_err(|_| shard.discard_unfinished())
    }
}

/// A merge that fails loses nothing: its segments stay as they were.
pub(crate) fn merge_in_background(shard: Arc<Shard>) {
    if shard.wants_merge() {
        let merge = move || {
            yield_to_searches();
            if let Err(error) = shard.merge() {
                tracing::debug!(%error, "a merge failed");
                shard.discard_unfinished();
            }
            release_freed_memory();
        };
        let _ = std::thread::Builder::new().name("merge".into()).spawn(merge);
    }
}

/// glibc keeps what indexing has freed, which would double a resting server's memory.
pub(crate) fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: malloc_trim takes no pointer and may be called from any thread at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Lowers the priority of this thread, and of the threads and workers that it starts.
pub(crate) fn yield_to_searches() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 10);
}
