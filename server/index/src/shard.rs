//! One source's index on disk: commits, merges, and the snapshot that readers load.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tantivy::directory::{Directory, META_LOCK};
use tantivy::index::{SegmentId, SegmentMeta};
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy, MergePolicy, NoMergePolicy};
use tantivy::{Index, IndexWriter, Term};
use ymem_ranking::executor::BusyCore;
use ymem_text::ANALYSIS_VERSION;

use crate::builder::store_rows;
use crate::schema::{Analysed, FIELDS, TOKENIZER};
use crate::segment::{Rows, Segment};
use crate::settings::IndexSettings;
use crate::snapshot::Snapshot;
use crate::{Built, IndexError, Result, SegmentBuilder, catch_panic, damaged, unwritable};

/// Two segments with this many files are merged, unless one is more than `EAGER_SIZE_RATIO` times as large.
const EAGER_FILES: usize = 64;
const EAGER_SIZE_RATIO: f64 = 8.0;
/// A merge of at least this many passages waits for its turn.
const LARGE_MERGE: u32 = 2000;

/// The payload of every commit.
#[derive(Clone, Serialize, Deserialize)]
struct Stamp {
    format: u32,
    analysis: u32,
    #[serde(rename = "recipe")]
    index_settings: IndexSettings,
    /// Which store this was derived from, and up to which of its changes.
    epoch: u64,
    seq: u64,
    /// The highest sequence number of a change that was indexed ahead of the log's order.
    #[serde(default)]
    ahead: u64,
}

/// What one commit changes.
#[derive(Default)]
pub struct Commit<'a> {
    /// What the shard has for these paths is dropped.
    pub replaced: Vec<&'a str>,
    pub segments: Vec<Built>,
    /// The revisions of files in `segments` that are already out of date, and are deleted in the same commit.
    pub withdrawn: Vec<u64>,
    /// The shard now has every change up to this one.
    pub seq: u64,
    /// If this commit indexes changes ahead of the log's order, the highest of their sequence numbers. Otherwise 0.
    pub ahead: u64,
}

pub struct Shard {
    dir: Arc<Path>,
    index: Index,
    stamp: Stamp,
    ahead: AtomicU64,
    snapshot: ArcSwap<Snapshot>,
    /// Opened on demand, since it holds threads.
    writer: Mutex<Option<IndexWriter>>,
    /// Held during a merge, which needs the writer to stay open.
    merging: Mutex<()>,
}

impl Shard {
    /// An empty shard in a folder that does not exist yet. It can be opened again after its first commit.
    pub fn create(dir: &Path, index_settings: IndexSettings, epoch: u64) -> Result<Self> {
        std::fs::create_dir(dir).map_err(|error| IndexError::Write(error.to_string()))?;
        let settings = tantivy::IndexSettings {
            docstore_blocksize: 4096,
            docstore_compress_dedicated_thread: false,
            ..tantivy::IndexSettings::default()
        };
        let index =
            Index::builder().schema(FIELDS.schema.clone()).settings(settings).create_in_dir(dir).map_err(unwritable)?;
        let format = index_settings.format();
        Ok(Self::with(
            dir,
            index,
            Stamp { format, analysis: ANALYSIS_VERSION, index_settings, epoch, seq: 0, ahead: 0 },
        ))
    }

    /// `None` if the shard is sound but of no use: never committed, of another format, or from another store.
    pub fn open(dir: &Path, epoch: u64) -> Result<Option<Self>> {
        catch_panic(|| {
            let index = Index::open_in_dir(dir).map_err(damaged)?;
            let payload = index.load_metas().map_err(damaged)?.payload;
            let stamp = payload.and_then(|payload| serde_json::from_str::<Stamp>(&payload).ok());
            let is_usable = |stamp: &Stamp| stamp.format == stamp.index_settings.format() && stamp.epoch == epoch;
            let Some(stamp) = stamp.filter(is_usable) else { return Ok(None) };
            let shard = Self::with(dir, index, stamp);
            shard.reload(shard.stamp.seq)?;
            Ok(Some(shard))
        })
    }

    fn with(dir: &Path, index: Index, stamp: Stamp) -> Self {
        index.tokenizers().register(TOKENIZER, Analysed::default());
        Self {
            dir: dir.into(),
            index,
            ahead: AtomicU64::new(stamp.ahead),
            stamp,
            snapshot: ArcSwap::default(),
            writer: Mutex::default(),
            merging: Mutex::default(),
        }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Whether the shard was built with these settings and the current analyser.
    pub fn is_made_by(&self, index_settings: &IndexSettings) -> bool {
        self.stamp.analysis == ANALYSIS_VERSION && self.stamp.index_settings == *index_settings
    }

    pub fn index_settings(&self) -> &IndexSettings {
        &self.stamp.index_settings
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    /// Starts a new segment. Any number of builders may run at once.
    pub fn builder(&self) -> Result<SegmentBuilder> {
        SegmentBuilder::new(self.dir.clone(), self.index.new_segment(), &self.stamp.index_settings)
    }

    /// The highest sequence number of any change in the shard, including those indexed ahead of order.
    pub fn furthest_change(&self) -> u64 {
        self.snapshot().seq.max(self.ahead.load(Ordering::SeqCst))
    }

    /// Applies a commit atomically and durably. On failure the last snapshot stays.
    pub fn commit(&self, Commit { replaced, segments, withdrawn, seq, ahead }: Commit<'_>) -> Result<()> {
        let mut slot = self.writer.lock();
        let snapshot = self.snapshot();
        // Deletes by revision, since deleting by path would also hit the new segments.
        let revisions = replaced.into_iter().filter_map(|path| snapshot.revision(path).transpose());
        let outdated = catch_panic(|| revisions.collect::<Result<Vec<u64>>>())?;
        let ahead = self.ahead.fetch_max(ahead, Ordering::SeqCst).max(ahead);
        let payload = serde_json::to_string(&Stamp { seq, ahead, ..self.stamp.clone() }).map_err(damaged)?;
        let committed = self.open_writer(&mut slot).and_then(|writer| {
            segments.into_iter().try_for_each(|segment| writer.add_segment(segment.0))?;
            for revision in outdated.into_iter().chain(withdrawn) {
                writer.delete_term(Term::from_field_u64(FIELDS.revision, revision));
            }
            let mut commit = writer.prepare_commit()?;
            commit.set_payload(&payload);
            commit.commit()
        });
        if committed.is_err() {
            *slot = None;
        }
        committed.map_err(unwritable)?;
        self.reload(seq)
    }

    pub fn wants_merge(&self) -> bool {
        self.next_merge().is_some()
    }

    /// A search pays for each segment, so those that a scan has made are merged as soon as two are about as large.
    /// The others, such as those of single saves or of one growing log, wait until there are eight.
    fn next_merge(&self) -> Option<Vec<SegmentId>> {
        let mut patient = LogMergePolicy::default();
        patient.set_min_layer_size(2000);
        patient.set_del_docs_ratio_before_merge(0.3);
        patient.set_max_docs_before_merge(2_000_000);
        let mut eager = patient.clone();
        eager.set_min_num_segments(2);
        eager.set_level_log_size(EAGER_SIZE_RATIO.log2());

        let snapshot = self.snapshot();
        let has_many_files = |segment: &&Arc<Segment>| {
            catch_panic(|| Ok(segment.view()?.files.len())).is_ok_and(|files| files >= EAGER_FILES)
        };
        let of_scans: Vec<_> = snapshot.segments.iter().filter(has_many_files).map(|own| own.meta.clone()).collect();
        let candidate = eager.compute_merge_candidates(&of_scans).pop();
        candidate.or_else(|| patient.compute_merge_candidates(&snapshot.metas()).pop()).map(|candidate| candidate.0)
    }

    fn passages_in(&self, segments: &[SegmentId]) -> u32 {
        self.snapshot().metas().iter().filter(|meta| segments.contains(&meta.id())).map(SegmentMeta::num_docs).sum()
    }

    /// Merges small segments until none are left to merge. Commits go on meanwhile. Before each large merge it calls
    /// `await_turn`, and ends if that returns false.
    pub fn merge(&self, await_turn: impl Fn() -> bool) -> Result<()> {
        let Some(_merging) = self.merging.try_lock() else { return Ok(()) };
        loop {
            if self.next_merge().is_some_and(|segments| self.passages_in(&segments) >= LARGE_MERGE) && !await_turn() {
                return Ok(());
            }
            let _busy = BusyCore::take();
            let mut slot = self.writer.lock();
            let Some(segments) = self.next_merge() else { return Ok(()) };
            let merged = self.open_writer(&mut slot).map_err(unwritable)?.merge(&segments);
            drop(slot);
            if let Some(merged) = merged.wait().map_err(unwritable)? {
                store_rows(&self.dir, &self.index.segment(merged))?;
            }
            let mut slot = self.writer.lock();
            self.reload(self.snapshot().seq)?;
            drop(self.open_writer(&mut slot).map_err(unwritable)?.garbage_collect_files().wait());
            Rows::delete_unused(&self.dir);
        }
    }

    /// Deletes unused files and ends the writer's threads. False if a merge is still running.
    pub fn close_writer(&self) -> bool {
        let Some(_merging) = self.merging.try_lock() else { return false };
        let mut slot = self.writer.lock();
        if let Some(writer) = slot.take() {
            drop(writer.garbage_collect_files().wait());
            Rows::delete_unused(&self.dir);
        }
        true
    }

    /// Deletes the files of segments that failed, as on a full disk.
    pub fn discard_unfinished(&self) {
        let _ = self.open_writer(&mut self.writer.lock()).map(|writer| writer.garbage_collect_files().wait());
    }

    /// Reads every file to check its checksum.
    pub fn verify(&self) -> Result<()> {
        let snapshot = self.snapshot();
        // Opens the index again with its own memory maps, so that the pages do not stay resident afterwards.
        let broken =
            catch_panic(|| Index::open_in_dir(&self.dir).and_then(|index| index.validate_checksum()).map_err(damaged))?;
        let has_sound_rows = snapshot.segments.iter().all(|segment| Rows::is_sound(&self.dir, &segment.reader));
        if broken.is_empty() && has_sound_rows { Ok(()) } else { Err(damaged("a checksum does not match")) }
    }

    fn open_writer<'a>(&self, slot: &'a mut Option<IndexWriter>) -> tantivy::Result<&'a mut IndexWriter> {
        let writer = match slot.take() {
            Some(writer) => writer,
            None => {
                let writer =
                    self.index.writer_with_options(IndexWriterOptions::builder().num_merge_threads(1).build())?;
                writer.set_merge_policy(Box::new(NoMergePolicy));
                // A killed commit can leave a deletions file with the name that the next commit needs.
                drop(writer.garbage_collect_files().wait());
                writer
            }
        };
        Ok(slot.insert(writer))
    }

    fn reload(&self, seq: u64) -> Result<()> {
        // Keeps a merge that ends now from deleting files between listing and opening them.
        let _listing =
            self.index.directory().acquire_lock(&META_LOCK).map_err(|error| IndexError::Write(error.to_string()))?;
        let segments = self.index.searchable_segments().map_err(damaged)?;
        self.snapshot.store(Arc::new(self.snapshot().followed_by(&self.dir, &segments, seq)?));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ymem_text::Syntax;

    use super::*;
    use crate::{Facts, File};

    /// Commits a segment of so many files, each with so many passages.
    fn add_segment(shard: &Shard, files: usize, passages: usize) {
        let mut builder = shard.builder().unwrap();
        let text = format!("{}\n\n", "word ".repeat(18)).repeat(passages);
        for _ in 0..files {
            let revision = fastrand::u64(..);
            let path = &format!("{revision}.md");
            let facts = Facts::default();
            let labels = &|_: &_| Vec::new();
            builder
                .add(&File { path, text: &text, syntax: Syntax::Markdown, labels, facts, text_id: 1, revision })
                .unwrap();
        }
        shard.commit(Commit { segments: vec![builder.finish().unwrap()], ..Commit::default() }).unwrap();
    }

    #[test]
    fn the_segments_of_a_scan_are_merged_in_their_turn_and_that_of_one_long_file_is_left() {
        let dir = tempfile::tempdir().unwrap();
        let settings = IndexSettings {
            chunk_size: 100,
            chunk_overlap: 0,
            strip_wikilinks: false,
            domain_terms: Vec::new(),
            memory: false,
            is_clustered: false,
        };
        let shard = Shard::create(&dir.path().join("shard"), settings, 0).unwrap();
        add_segment(&shard, 100, 11);
        add_segment(&shard, 1, 1000);
        assert!(!shard.wants_merge());

        add_segment(&shard, 100, 11);
        shard.merge(|| false).unwrap();
        assert_eq!(shard.snapshot().segment_count(), 3);
        shard.merge(|| true).unwrap();
        assert_eq!(shard.snapshot().segment_count(), 2);
    }
}
