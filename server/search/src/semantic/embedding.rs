//! Gives one source's passages their vectors, the most urgent files first, from the stored text.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use ymem_index::{Place, Snapshot, Unlinked};
use ymem_semantic::{Embedder, Link, Piece, Section, Vectors, key_of};
use ymem_store::{TextId, Usage};
use ymem_sync::{DataResult, Source, SourceData};

use super::Linking;
use super::urgency::Reads;

const FILES_AT_ONCE: usize = 256;
/// The vectors are compacted when more than this many are unused, and those are the majority.
const MANY_UNUSED: usize = 1000;
/// This many links count as one vector when deciding to compact. Links are smaller, but are held in memory.
const LINKS_TO_A_ROW: usize = 4;

#[derive(Default)]
pub(super) struct Queue {
    /// The snapshot that `waiting` was taken from, and the id of the vectors at that time.
    seen: Option<(Arc<Snapshot>, u64)>,
    waiting: VecDeque<Unlinked>,
    /// Files that have been cut into pieces, some of which have no vector yet.
    begun: Vec<Job>,
    is_complete: bool,
    reads: Reads,
    /// The size of the stored vectors when `tidy` last counted the unused ones.
    counted_at: usize,
}

/// A piece of a file's text, which gets one vector.
struct FilePiece {
    /// The hash of its text, by which its vector is found.
    key: u64,
    piece: Piece,
    /// The numbers of the file's passages that it stands for.
    passages: Vec<u32>,
}

/// A file whose pieces are being embedded.
struct Job {
    key: u64,
    urgency: i64,
    pieces: Vec<FilePiece>,
    /// How many pieces at the start of `pieces` have their vectors.
    done: usize,
}

impl Job {
    fn remaining(&self) -> &[FilePiece] {
        &self.pieces[self.done..]
    }

    /// Ties each passage to the vectors of its pieces.
    fn links(&self, vectors: &Vectors) -> Vec<Link> {
        let mut links: Vec<Link> = Vec::new();
        for FilePiece { key, piece, passages } in &self.pieces {
            let Some(row) = vectors.row(*key) else { continue };
            let bytes = &piece.bytes;
            links.extend(passages.iter().map(|&passage| [passage, row, bytes.start as u32, bytes.end as u32]));
        }
        links.sort_unstable();
        links.dedup_by_key(|[passage, row, ..]| (*passage, *row));
        links
    }
}

impl Queue {
    /// Embeds one batch. False if there was nothing to do. `is_stuck` says that the last few tries failed.
    pub fn advance(
        &mut self,
        source: &Source,
        data: &SourceData,
        embedder: &Embedder,
        usage: &Usage,
        is_stuck: bool,
    ) -> ymem_semantic::Result<bool> {
        let _embedding = data.embedding.lock();
        let shard = data.shard();
        let Some(linking) = Linking::of(data, &shard, embedder.space()) else {
            data.vectors.store(Some(Arc::new(Vectors::open(data.dir(), embedder.space())?)));
            return Ok(true);
        };
        if !self.is_complete {
            self.reads.reload(usage, &data.id);
        }
        // Errors are only reported here. The source's own thread repairs any damage.
        let Ok(true) = source.report(self.fill(source, data, &shard.snapshot(), &linking, embedder)) else {
            return Ok(false);
        };
        let vectors = &linking.vectors;
        let mut seen = HashSet::new();
        let remaining = self.begun.iter().flat_map(Job::remaining);
        let (keys, texts): (Vec<u64>, Vec<&str>) = remaining
            .filter(|own| vectors.row(own.key).is_none() && seen.insert(own.key))
            .take(embedder.batch_size())
            .map(|own| (own.key, own.piece.text.as_str()))
            .unzip();
        let embed = if is_stuck { Embedder::troublesome_passages } else { Embedder::passages };
        let made = if texts.is_empty() { Vec::new() } else { embed(embedder, &texts)? };
        if source.is_stopping() {
            return Ok(false);
        }
        vectors.add(&keys.into_iter().zip(made).collect::<Vec<_>>())?;
        self.link_finished(vectors)?;
        Ok(true)
    }

    /// Stores the links of the files whose pieces all have their vectors now, and takes those files out of `begun`.
    fn link_finished(&mut self, vectors: &Vectors) -> std::io::Result<()> {
        for job in &mut self.begun {
            let embedded = job.remaining().iter().take_while(|own| vectors.row(own.key).is_some()).count();
            job.done += embedded;
        }
        let finished = self.begun.extract_if(.., |job| job.remaining().is_empty());
        vectors.link(finished.map(|job| (job.key, job.links(vectors))).collect())
    }

    /// Moves files from `waiting` to `begun` until there are enough pieces for a batch. False if there are none.
    fn fill(
        &mut self,
        source: &Source,
        data: &SourceData,
        snapshot: &Arc<Snapshot>,
        linking: &Linking,
        embedder: &Embedder,
    ) -> DataResult<bool> {
        let seen = self.seen.take();
        let id = linking.vectors.id;
        let are_same_vectors = seen.as_ref().is_some_and(|(_, seen_id)| *seen_id == id);
        let is_same_snapshot = seen.is_some_and(|(seen, _)| Arc::ptr_eq(&seen, snapshot));
        let is_new = !are_same_vectors || !is_same_snapshot;
        if !are_same_vectors {
            self.begun.clear();
        } else if is_new && !self.begun.is_empty() {
            // Drops the files that have been removed meanwhile, so that their text is not sent to the model.
            let live: HashSet<u64> = linking.keys(snapshot)?.collect();
            self.begun.retain(|job| live.contains(&job.key));
        }
        if is_new || (self.waiting.is_empty() && self.begun.is_empty() && !self.is_complete) {
            let urgency = |path_hash, mtime_ns| self.reads.urgency(path_hash, mtime_ns);
            self.waiting = snapshot.unlinked(linking, FILES_AT_ONCE, urgency)?.into();
            self.is_complete = self.waiting.is_empty();
            // Does not compact while the store or shard is being refilled: missing files will need their vectors.
            if self.is_complete && data.lag() == 0 && !source.state_snapshot().incomplete {
                self.tidy(data, snapshot, linking)?;
            }
        }
        // A more urgent file is begun even if the batch is full, so that a new note never waits behind a long document.
        let is_due = |file: &mut Unlinked, begun: &[Job]| {
            begun.iter().map(|job| job.remaining().len()).sum::<usize>() < embedder.batch_size()
                || (begun.len() < FILES_AT_ONCE && begun.iter().any(|job| job.urgency < file.urgency))
        };
        while let Some(file) = self.waiting.pop_front_if(|file| is_due(file, &self.begun)) {
            let places = file.places()?;
            let key = linking.key(places[0].text_id, places.len());
            if self.begun.iter().all(|job| job.key != key) && linking.vectors.links(key).is_none() {
                let end = places.iter().map(|place| place.bytes.end).max().unwrap_or(0);
                let text = data.store.reader()?.text(TextId(places[0].text_id), 0..end)?;
                self.begun.push(Job { key, urgency: file.urgency, pieces: cut(&text, &places, embedder), done: 0 });
            }
        }
        self.begun.sort_by_key(|job| std::cmp::Reverse(job.urgency));
        self.seen = Some((snapshot.clone(), id));
        Ok(!self.begun.is_empty())
    }

    /// Compacts the vectors if most of them belong to no file any more.
    fn tidy(&mut self, data: &SourceData, snapshot: &Snapshot, linking: &Linking) -> DataResult<()> {
        // Each save links all of a file's pieces again, however few are new.
        let stored = linking.vectors.row_count().max(linking.vectors.link_count() / LINKS_TO_A_ROW);
        if stored.abs_diff(self.counted_at) < MANY_UNUSED {
            return Ok(());
        }
        self.counted_at = stored;
        let links = linking.keys(snapshot)?.filter_map(|key| linking.vectors.links(key));
        let used: usize = links.map(|links| links.len()).sum();
        // If no vector is in use, the shard is probably being rebuilt, so the vectors are kept.
        if used > 0 && stored > used + used.max(MANY_UNUSED) { linking.compact(data, snapshot) } else { Ok(()) }
    }
}

/// Cuts a file's text into pieces to embed, section by section, since an edit can shift the passages. A piece is linked
/// to each passage that overlaps it by at least a third of the shorter of the two.
fn cut(text: &str, places: &[Place], embedder: &Embedder) -> Vec<FilePiece> {
    let mut pieces = Vec::new();
    let mut first = 0;
    for under in places.chunk_by(|a, b| (&a.heading, &a.location) == (&b.heading, &b.location)) {
        let head = &under[0];
        let last = &under[under.len() - 1];
        let heading = subject(head);
        for piece in embedder.cut(text, &Section { bytes: head.bytes.start..last.bytes.end, heading }) {
            let shared =
                |own: &Range<usize>| own.end.min(piece.bytes.end).saturating_sub(own.start.max(piece.bytes.start));
            let from = under.partition_point(|place| place.bytes.end <= piece.bytes.start);
            let near = (first + from as u32..)
                .zip(&under[from..])
                .take_while(|(_, place)| place.bytes.start < piece.bytes.end);
            let passages = near
                .filter(|(_, place)| 3 * shared(&place.bytes) >= piece.bytes.len().min(place.bytes.len()))
                .map(|(number, _)| number)
                .collect();
            pieces.push(FilePiece { key: key_of(piece.text.as_bytes()), piece, passages });
        }
        first += under.len() as u32;
    }
    pieces
}

/// The innermost heading above a passage, or else its file's title.
fn subject(place: &Place) -> &str {
    let heading = place.heading.rsplit(" > ").next().unwrap_or_default();
    if !heading.is_empty() {
        return heading;
    }
    // A title that is just the file's name is left out, so that renaming the file needs no new vectors.
    let name = place.path.rsplit('/').next().unwrap_or_default();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    if place.title == stem { "" } else { place.title.as_str() }
}
