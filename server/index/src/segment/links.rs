//! Which of the caller's vectors stand for which passages. This crate holds no vectors itself.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tantivy::DocId;

use crate::Result;
use crate::segment::View;

/// Links are reused for this many times as long as they took to build. So while vectors are being added, searches spend
/// at most about 5% of the time rebuilding them.
const REFRESH_COST_FACTOR: u32 = 20;

/// A shard's vectors, each known by its row.
pub trait VectorLinks: Sync {
    /// The first number changes when the rows are numbered anew, and the second when a file gets its vectors.
    fn version(&self) -> (u64, usize);

    /// The vectors of the file with this text and number of passages, each as `[passage, row, start, end]`. The last
    /// two are the bytes that the vector was made from, which this crate does not use.
    fn links(&self, text_id: u64, passages: usize) -> Option<Arc<[[u32; 4]]>>;
}

/// How alike a query and a shard's vectors are: about 0 if unrelated, and 1 if the same.
pub trait VectorScorer: VectorLinks {
    fn of(&self, row: u32) -> Option<f32>;

    /// The `count` rows most similar to the query, each as its index in `rows` and its similarity. Only indexes that
    /// `admits` accepts are considered.
    fn nearest(&self, rows: &[u32], admits: &(dyn Fn(usize) -> bool + Sync), count: usize) -> Vec<(usize, f32)>;
}

/// The vector rows of a segment's passages, in passage order: `rows[i]` belongs to `passages[i]`.
pub(crate) struct Links {
    pub rows: Vec<u32>,
    pub passages: Vec<DocId>,
    /// The files that have no vectors yet.
    missing: Vec<usize>,
    version: (u64, usize),
    good_until: Instant,
}

impl Links {
    pub fn of(view: View<'_>, vectors: &dyn VectorLinks, fresh: bool) -> Result<Arc<Self>> {
        let version = vectors.version();
        let started = Instant::now();
        let known = view.table.links.lock().clone();
        let find = |file: usize| {
            Ok::<_, crate::IndexError>(vectors.links(view.text_id(file)?, view.files[file].passages.len()))
        };
        if let Some(known) = known.filter(|known| known.version.0 == version.0) {
            let has_news = || known.missing.iter().any(|&file| find(file).is_ok_and(|links| links.is_some()));
            if known.version == version || (!fresh && started < known.good_until) || !has_news() {
                return Ok(known);
            }
        }
        let mut rows = Vec::new();
        let mut passages = Vec::new();
        let mut missing = Vec::new();
        for (file, row) in view.files.iter().enumerate().filter(|(_, row)| row.is_document()) {
            let Some(links) = find(file)? else {
                missing.push(file);
                continue;
            };
            for &[passage, vector, ..] in links.iter().filter(|[passage, ..]| (*passage as usize) < row.passages.len())
            {
                rows.push(vector);
                passages.push(row.passages.start + passage);
            }
        }
        let good_until = Instant::now() + (started.elapsed() * REFRESH_COST_FACTOR).min(Duration::from_secs(10));
        let links = Arc::new(Self { rows, passages, missing, version, good_until });
        *view.table.links.lock() = Some(links.clone());
        Ok(links)
    }

    /// The files without vectors that are neither deleted nor hidden.
    pub fn live_missing<'a>(&'a self, view: View<'a>) -> impl Iterator<Item = usize> + 'a {
        self.missing.iter().copied().filter(move |&file| view.is_live(view.files[file].passages.start))
    }
}
