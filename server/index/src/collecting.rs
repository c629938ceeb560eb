//! Goes over all segments on the spare cores, keeps the best files, and counts the hits.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use crate::check_deadline;
use crate::collector::Collector;
use crate::executor::WorkQueue;
use crate::leaf::{LeafRequest, Sort};
use crate::matching::Failure;
use crate::pruning::{Pass, windows};
use crate::scorer::{Candidate, SegmentScorer, best_first};

pub(crate) struct Collected {
    /// Each file as its best passage, best first.
    pub best: Vec<Candidate>,
    /// The number of hits, or `count_to` if that is less.
    pub total: usize,
    /// Empty unless facets were asked for.
    pub matched: Matched,
}

/// Each file that is a hit, as its scorer and its index.
type Matched = Vec<(usize, usize)>;

/// What the threads share.
struct Collection<'a> {
    scorers: &'a [SegmentScorer<'a>],
    request: &'a LeafRequest,
    deadline: Instant,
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
    let collection = Collection { scorers, request, deadline, threshold: AtomicU32::new(0), total };
    let queue = WorkQueue::new(&all_windows);
    let mut collector = Collector::new(limit, &order);
    let mut matched = Vec::new();
    for outcome in queue.share(|| collection.run(&queue, Collector::new(limit, &order))) {
        let (own, own_matched) = outcome?;
        collector.merge(own);
        matched.extend(own_matched);
    }
    Ok(Collected { best: collector.finish().0, total: collection.total.into_inner().min(request.count_to), matched })
}

impl Collection<'_> {
    /// One thread's share. It takes windows in their order, so its pass over a segment only moves forwards.
    fn run<Order: Fn(&Candidate, &Candidate) -> Ordering>(
        &self,
        queue: &WorkQueue<'_, (usize, Range<usize>)>,
        mut collector: Collector<Candidate, Order>,
    ) -> Result<(Collector<Candidate, Order>, Matched), Failure> {
        let mut matched = Vec::new();
        let mut current = None::<Pass<'_>>;
        for (_, (index, files)) in queue.take() {
            let scorer = &self.scorers[*index];
            if let Some(ended) = current.take_if(|pass| !std::ptr::eq(pass.scorer, scorer)) {
                ended.finish();
            }
            let pass = current.get_or_insert_with(|| Pass::new(scorer));
            scorer.part.try_read(|| self.collect_window(*index, pass, files, &mut collector))?;
            if self.request.facets {
                matched.extend(pass.survivors.iter().map(|&file| (*index, file)));
            }
        }
        current.into_iter().for_each(Pass::finish);
        Ok((collector, matched))
    }

    fn collect_window(
        &self,
        index: usize,
        pass: &mut Pass<'_>,
        files: &Range<usize>,
        collector: &mut Collector<Candidate, impl Fn(&Candidate, &Candidate) -> Ordering>,
    ) -> crate::Result<()> {
        check_deadline(self.deadline)?;
        let &LeafRequest { per_document, count_to, sort, facets, .. } = self.request;
        let scorer = pass.scorer;
        let view = scorer.part.view;
        let threshold = f32::from_bits(self.threshold.load(Relaxed));
        let needs_every_hit = facets || self.total.load(Relaxed) < count_to;
        pass.score_window(files, if needs_every_hit { 0.0 } else { threshold })?;

        let mut hits = 0;
        for &file in &pass.survivors {
            let (score, matching) = pass.window.best(view, file);
            let own_threshold = collector.cutoff().filter(|_| sort == Sort::Best).map_or(0.0, |cutoff| cutoff.total);
            // Most files are far from the top, and only need counting.
            if score * scorer.greatest_boost < threshold.max(own_threshold) && scorer.required.is_empty() {
                hits += matching.clamp(1, per_document);
                continue;
            }
            let best = scorer.best_passage(index, &pass.window, file);
            hits += best.matching.min(per_document);
            collector.offer(Candidate { date_ns: if sort == Sort::Best { 0 } else { view.date_ns(file) }, ..best });
        }
        self.total.fetch_add(hits, Relaxed);
        if sort == Sort::Best
            && let Some(cutoff) = collector.trim()
        {
            self.threshold.fetch_max(cutoff.total.to_bits(), Relaxed);
        }
        Ok(())
    }
}
