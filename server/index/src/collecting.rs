//! Goes over all segments on the spare cores, keeps the best files, and counts the hits.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use ymem_ranking::collector::Collector;
use ymem_ranking::executor::WorkQueue;
use ymem_ranking::leaf::{LeafRequest, Sort};

use crate::check_deadline;
use crate::matching::Failure;
use crate::pruning::{Pass, windows};
use crate::scorer::{Candidate, SegmentScorer, best_first};

pub(crate) struct Collected {
    /// Best first.
    pub best: Vec<ScoredFile>,
    /// The number of hits, or `count_to` if that is less.
    pub total: usize,
    /// Empty unless facets were asked for.
    pub matched: Matched,
}

#[derive(Clone)]
pub(crate) struct ScoredFile {
    pub best: Candidate,
    pub passage_scores: Arc<[f32]>,
}

/// Each file that is a hit, as its scorer and its index.
type Matched = Vec<(usize, usize)>;

/// What the threads share.
struct Collection<'a, Order, FileOrder> {
    scorers: &'a [SegmentScorer<'a>],
    request: &'a LeafRequest,
    deadline: Instant,
    limit: usize,
    order: &'a Order,
    best: Mutex<Collector<ScoredFile, FileOrder>>,
    /// The bits of a score that enough files have reached. Floats that are not negative sort like their bits.
    threshold: AtomicU32,
    total: AtomicUsize,
}

/// Keeps the first `limit` files. At least `known_hits` are known to be there.
pub(crate) fn collect(
    scorers: &[SegmentScorer<'_>],
    request: &LeafRequest,
    limit: usize,
    known_hits: usize,
    deadline: Instant,
) -> Result<Collected, Failure> {
    let by_score = best_first(scorers);
    let order = |a: &Candidate, b: &Candidate| request.sort.compare(a.date_ns, b.date_ns).then_with(|| by_score(a, b));
    let mut with_hits: Vec<_> =
        scorers.iter().enumerate().filter(|(_, scorer)| !(scorer.needs_terms() && scorer.clauses.is_empty())).collect();
    // The segments that may score the most go first, since they raise the threshold for the others.
    let most = |scorer: &SegmentScorer<'_>| scorer.clauses.first().map_or(0.0, |clause| clause.remaining);
    with_hits.sort_by(|(_, one), (_, other)| most(other).total_cmp(&most(one)));
    let mut all_windows = Vec::new();
    for (index, scorer) in with_hits {
        let own: Vec<_> = scorer.part.try_read(|| Ok(windows(scorer.part.view).collect()))?;
        all_windows.extend(own.into_iter().map(|files| (index, files)));
    }

    let total = AtomicUsize::new(if known_hits >= request.count_to { known_hits } else { 0 });
    let best = Mutex::new(Collector::new(limit, |a: &ScoredFile, b: &ScoredFile| order(&a.best, &b.best)));
    let threshold = AtomicU32::new(0);
    let collection = Collection { scorers, request, deadline, limit, order: &order, best, threshold, total };
    let queue = WorkQueue::new(&all_windows);
    let mut matched = Vec::new();
    for own in queue.share(|| collection.run(&queue)) {
        matched.extend(own?);
    }
    let (best, _) = collection.best.into_inner().finish();
    Ok(Collected { best, total: collection.total.into_inner().min(request.count_to), matched })
}

impl<Order, FileOrder> Collection<'_, Order, FileOrder>
where
    Order: Fn(&Candidate, &Candidate) -> Ordering,
    FileOrder: Fn(&ScoredFile, &ScoredFile) -> Ordering,
{
    /// One thread's share. It takes windows in their order, so its pass over a segment only moves forwards.
    fn run(&self, queue: &WorkQueue<'_, (usize, Range<usize>)>) -> Result<Matched, Failure> {
        let mut matched = Vec::new();
        let mut current = None::<Pass<'_>>;
        for (_, (index, files)) in queue.take() {
            let scorer = &self.scorers[*index];
            if let Some(ended) = current.take_if(|pass| !std::ptr::eq(pass.scorer, scorer)) {
                ended.finish();
            }
            let pass = current.get_or_insert_with(|| Pass::new(scorer));
            scorer.part.try_read(|| self.collect_window(*index, pass, files))?;
            if self.request.facets {
                matched.extend(pass.survivors.iter().map(|&file| (*index, file)));
            }
        }
        current.into_iter().for_each(Pass::finish);
        Ok(matched)
    }

    fn collect_window(&self, index: usize, pass: &mut Pass<'_>, files: &Range<usize>) -> crate::Result<()> {
        check_deadline(self.deadline)?;
        let &LeafRequest { per_document, count_to, sort, facets, .. } = self.request;
        let scorer = pass.scorer;
        let threshold = f32::from_bits(self.threshold.load(Relaxed));
        let needs_every_hit = facets || self.total.load(Relaxed) < count_to;
        pass.score_window(files, if needs_every_hit { 0.0 } else { threshold })?;

        let mut collector = Collector::new(self.limit, self.order);
        for &file in &pass.survivors {
            let scores = pass.window.file(file);
            let own_threshold = collector.cutoff().filter(|_| sort == Sort::Best).map_or(0.0, |cutoff| cutoff.total);
            // Most files are far from the top, and only need counting.
            if scores.best() * scorer.greatest_boost < threshold.max(own_threshold) && scorer.required.is_empty() {
                collector.count((scores.matching as usize).clamp(1, per_document));
                continue;
            }
            let best = scorer.best_passage(index, &pass.window, file);
            collector.count(best.matching.min(per_document));
            let date_ns = if sort == Sort::Best { 0 } else { scorer.part.view.date_ns(file) };
            collector.offer(Candidate { date_ns, ..best });
        }
        let (candidates, hits) = collector.finish();
        self.total.fetch_add(hits, Relaxed);
        if !candidates.is_empty() {
            self.keep(candidates, pass);
        }
        Ok(())
    }

    /// Adds a window's best files to those of all threads, and raises the threshold.
    fn keep(&self, candidates: Vec<Candidate>, pass: &Pass<'_>) {
        let mut kept = self.best.lock();
        for best in candidates {
            if kept.cutoff().is_none_or(|cutoff| (self.order)(&best, &cutoff.best).is_lt()) {
                let passage_scores = pass.window.passage_scores(pass.scorer.part.view, best.file).collect();
                kept.offer(ScoredFile { best, passage_scores });
            }
        }
        if let Some(cutoff) = kept.trim().filter(|_| self.request.sort == Sort::Best) {
            self.threshold.fetch_max(cutoff.best.total.to_bits(), Relaxed);
        }
    }
}
