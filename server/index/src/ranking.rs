//! The best files, and the best passages of each.

use std::time::Instant;

use rustc_hash::FxHashSet;
use ymem_ranking::collector::Collector;
use ymem_ranking::executor::map_in_parallel;
use ymem_ranking::leaf::LeafRequest;
use ymem_ranking::weights;

use crate::collecting::{Collected, ScoredFile, collect};
use crate::matching::Failure;
use crate::proximity::{self, Pair};
use crate::scorer::{Candidate, SegmentScorer, best_first};
use crate::{Query, Result};

/// How many more files are collected than are wanted, so that a few copies among them need no second pass.
const SPARE_FILES: usize = 8;

/// The files that the page can come from. Identical copies of a better file come last, and only if there are too few
/// other files. At least `known_hits` are known to be there.
pub(crate) fn best_files(
    scorers: &[SegmentScorer<'_>],
    request: &LeafRequest,
    mut known_hits: usize,
    deadline: Instant,
) -> std::result::Result<Collected, Failure> {
    let mut limit = request.files + SPARE_FILES;
    loop {
        let collected = collect(scorers, request, limit, known_hits, deadline)?;
        let is_all = collected.best.len() < limit;
        let mut seen = FxHashSet::default();
        let is_distinct = |ScoredFile { best, .. }: &ScoredFile| {
            let content = scorers[best.scorer].part.view.content(best.file);
            content == 0 || seen.insert(content)
        };
        let (mut best, copies): (Vec<_>, Vec<_>) = collected.best.into_iter().partition(is_distinct);
        if is_all || best.len() >= request.files {
            best.extend(copies);
            best.truncate(request.files);
            return Ok(Collected { best, ..collected });
        }
        known_hits = collected.total;
        limit *= 8;
    }
}

/// Makes something of each of some files, which are given as their scorer and their index.
///
/// `read` is made once for each segment. It gets that segment's files in ascending order, each as its place in `files`.
pub(crate) fn map_by_segment<'a, T: Send, Read: FnMut(usize) -> Result<T>>(
    scorers: &'a [SegmentScorer<'a>],
    files: &[(usize, usize)],
    reader: impl Fn(&'a SegmentScorer<'a>) -> Result<Read> + Sync,
) -> std::result::Result<Vec<T>, Failure> {
    let mut places: Vec<usize> = (0..files.len()).collect();
    places.sort_unstable_by_key(|&place| files[place]);
    let by_segment: Vec<&[usize]> = places.chunk_by(|&one, &next| files[one].0 == files[next].0).collect();
    let of_segments = map_in_parallel(&by_segment, |places| {
        let scorer = &scorers[files[places[0]].0];
        scorer.part.try_read(|| {
            let mut read = reader(scorer)?;
            places.iter().map(|&place| Ok((place, read(place)?))).collect::<Result<Vec<_>>>()
        })
    });
    let mut results = Vec::new();
    for of_segment in of_segments {
        results.extend(of_segment?);
    }
    results.sort_unstable_by_key(|(place, _)| *place);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// The best passages of each of the `files`, best first. The top passages of the top files then get the proximity
/// bonus. How many get it does not depend on the page, so every page of a search sees the same order.
pub(crate) fn best_passages(
    scorers: &[SegmentScorer<'_>],
    files: &[ScoredFile],
    per_document: usize,
    query: &Query,
    pairs: &[Pair],
) -> std::result::Result<Vec<Vec<Candidate>>, Failure> {
    let places: Vec<_> = files.iter().map(|file| (file.best.scorer, file.best.file)).collect();
    map_by_segment(scorers, &places, |scorer| {
        let mut proximity = proximity::Scorer::new(scorer.part.view, query, pairs)?;
        Ok(move |rank: usize| {
            let ScoredFile { best, passage_scores } = &files[rank];
            let longness = scorer.part.view.files[best.file].longness();
            let refined = weights::REFINED_PASSAGES + (weights::LONG_REFINED_PASSAGES * longness) as usize;
            let mut collector = Collector::new(per_document.max(refined), best_first(scorers));
            scorer.passages(best.file, passage_scores.iter().copied(), |passage, score| {
                let candidate = scorer.candidate(best.scorer, best.file, best.score, passage, score);
                collector.offer(Candidate { matching: best.matching, ..candidate });
            });
            let (mut passages, _) = collector.finish();
            if rank < weights::REFINED_FILES && !pairs.is_empty() {
                add_proximity(passages.iter_mut().take(refined).collect(), &mut proximity);
            }
            Ok(passages)
        })
    })
}

fn add_proximity(mut refined: Vec<&mut Candidate>, proximity: &mut proximity::Scorer<'_>) {
    refined.sort_unstable_by_key(|candidate| candidate.passage);
    for candidate in refined {
        candidate.score.proximity = proximity.score(candidate.passage);
        candidate.total = candidate.score.total();
    }
}
