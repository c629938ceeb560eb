//! From the scores of all passages and files to the best files, and the best passages of each.

use crate::collector::Collector;
use crate::executor::{WorkQueue, map_on_two_threads, run_on_two_threads};
use crate::leaf::LeafRequest;
use crate::matching::Failure;
use crate::scorer::{Candidate, SegmentScorer, best_first};
use crate::{Query, catch_panic, proximity, weights};

const FILES_IN_A_RUN: usize = 256;

/// The files that the page can come from, each with its best passage, and the number of hits in all.
pub(crate) fn best_files(scorers: &[SegmentScorer<'_>], request: &LeafRequest) -> (Vec<Candidate>, usize) {
    // The threads take a segment's files in runs, so that one large segment is shared too.
    let runs = scorers.iter().enumerate().flat_map(|(index, scorer)| {
        let files = scorer.part.view.table.files.len();
        (0..files).step_by(FILES_IN_A_RUN).map(move |first| (index, first..files.min(first + FILES_IN_A_RUN)))
    });
    let runs: Vec<_> = runs.collect();
    let queue = WorkQueue::new(&runs);
    let [mut collector, other] = run_on_two_threads(|_| {
        let mut collector = Collector::new(request.files, best_first(scorers));
        for (_, (index, files)) in queue.take() {
            scorers[*index].collect(*index, files.clone(), request.per_document, &mut collector);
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
            collector.offer(scorer.candidate(best.scorer, best.file, best.score, passage, score));
        });
        let (passages, _) = collector.finish();
        passages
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
