//! From the scores of all passages and files to the best files, and the best passages of each.

use rustc_hash::FxHashSet;

use crate::collector::Collector;
use crate::executor::{WorkQueue, map_on_two_threads, run_on_two_threads};
use crate::leaf::LeafRequest;
use crate::matching::Failure;
use crate::scorer::{Candidate, SegmentScorer, best_first};
use crate::{Query, catch_panic, proximity, weights};

const FILES_IN_A_RUN: usize = 256;

/// How many more files are collected than are wanted, so that a few copies among them need no second pass.
const SPARE_FILES: usize = 8;

/// The files that the page can come from, each with its best passage, and the number of hits in all. Identical copies of
/// a better file come last, and only if there are too few other files.
pub(crate) fn best_files(scorers: &[SegmentScorer<'_>], request: &LeafRequest) -> (Vec<Candidate>, usize) {
    let mut limit = request.files + SPARE_FILES;
    loop {
        let (found, total) = collect(scorers, request, limit);
        let is_all = found.len() < limit;
        let mut seen = FxHashSet::default();
        let is_distinct = |candidate: &Candidate| {
            let content = scorers[candidate.scorer].part.view.content(candidate.file);
            content == 0 || seen.insert(content)
        };
        let (mut distinct, copies): (Vec<_>, Vec<_>) = found.into_iter().partition(is_distinct);
        if is_all || distinct.len() >= request.files {
            distinct.extend(copies);
            distinct.truncate(request.files);
            return (distinct, total);
        }
        limit *= 8;
    }
}

fn collect(scorers: &[SegmentScorer<'_>], request: &LeafRequest, limit: usize) -> (Vec<Candidate>, usize) {
    let by_score = best_first(scorers);
    let order = |a: &Candidate, b: &Candidate| request.sort.compare(a.date_ns, b.date_ns).then_with(|| by_score(a, b));
    // The threads take a segment's files in runs, so that one large segment is shared too.
    let runs = scorers.iter().enumerate().flat_map(|(index, scorer)| {
        let files = scorer.part.view.table.files.len();
        (0..files).step_by(FILES_IN_A_RUN).map(move |first| (index, first..files.min(first + FILES_IN_A_RUN)))
    });
    let runs: Vec<_> = runs.collect();
    let queue = WorkQueue::new(&runs);
    let [mut collector, other] = run_on_two_threads(|_| {
        let mut collector = Collector::new(limit, &order);
        for (_, (index, files)) in queue.take() {
            scorers[*index].collect(*index, files.clone(), request, &mut collector);
        }
        collector
    });
    collector.merge(other);
    collector.finish()
}

/// The best passages of each of the `files`, best first.
pub(crate) fn best_passages(
    scorers: &[SegmentScorer<'_>],
    files: &[Candidate],
    per_document: usize,
) -> Vec<Vec<Candidate>> {
    let of_file = |best: &Candidate| {
        let scorer = &scorers[best.scorer];
        let mut collector = Collector::new(per_document.max(weights::REFINED_PASSAGES), best_first(scorers));
        scorer.passages(best.file, |passage, score| {
            collector.count(1);
            collector.offer(scorer.candidate(best.scorer, best.file, best.score, passage, score));
        });
        let (passages, matching) = collector.finish();
        passages.into_iter().map(|passage| Candidate { matching, ..passage }).collect()
    };
    files.iter().map(of_file).collect()
}

/// Adds the proximity bonus to the top passages of the top files. How many get it does not depend on the page, so every
/// page of a search sees the same order.
pub(crate) fn add_proximity(
    scorers: &[SegmentScorer<'_>],
    files: &mut [Vec<Candidate>],
    query: &Query,
    idf: &[f32],
) -> Result<(), Failure> {
    let pairs = proximity::pairs(query, idf);
    if pairs.is_empty() {
        return Ok(());
    }
    let first_files = files.iter_mut().take(weights::REFINED_FILES);
    let mut refined: Vec<&mut Candidate> =
        first_files.flat_map(|passages| passages.iter_mut().take(weights::REFINED_PASSAGES)).collect();
    // Positions are read in one pass over each segment.
    refined.sort_unstable_by_key(|candidate| (candidate.scorer, candidate.passage));
    let by_segment: Vec<&[&mut Candidate]> = refined.chunk_by(|a, b| a.scorer == b.scorer).collect();
    let bonuses = map_on_two_threads(&by_segment, |candidates| {
        let part = scorers[candidates[0].scorer].part;
        let score_all = || {
            let mut proximity = proximity::Scorer::new(part.view, query, &pairs)?;
            Ok(candidates.iter().map(|candidate| proximity.score(candidate.passage)).collect::<Vec<f32>>())
        };
        catch_panic(score_all).map_err(|error| (part.shard, error))
    });
    let bonuses = bonuses.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    for (candidate, bonus) in refined.into_iter().zip(bonuses) {
        candidate.score.proximity = bonus;
        candidate.total = candidate.score.total();
    }
    Ok(())
}
