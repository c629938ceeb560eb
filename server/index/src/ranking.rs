//! From the scores of passages and files to a page of hits.

use std::cmp::Ordering;
use std::ops::Range;
use std::time::Instant;

use tantivy::DocId;
use ymem_text::fold;

use crate::collector::Collector;
use crate::executor::{BusyCore, WorkQueue, map_on_two_threads, run_on_two_threads};
use crate::filter::{PhraseMatches, files_by_path, find_phrase};
use crate::matching::{Failure, Matches, Part};
use crate::query::Phrase;
use crate::segment::VectorScorer;
use crate::snapshot::Snapshot;
use crate::{Filter, Fused, Fusion, Place, Query, check_deadline, guarded, proximity, weights};

const FILES_IN_A_RUN: usize = 256;

/// A source's `scoring`. Bonuses are in points, which scale the text score and so cannot outweigh it.
#[derive(Clone, Default)]
pub struct Boosts {
    pub recency_window_days: f32,
    pub recency_bonus: f32,
    pub path_match_bonus: f32,
    pub historical_keywords: Vec<String>,
    pub historical_penalty: f32,
}

pub struct Target<'a> {
    pub snapshot: &'a Snapshot,
    pub boosts: &'a Boosts,
    pub vector_scorer: Option<&'a dyn VectorScorer>,
}

pub struct Request<'a> {
    pub query: &'a Query,
    pub filter: &'a Filter<'a>,
    pub offset: usize,
    pub limit: usize,
    pub per_document: usize,
    pub now_ns: i64,
    /// The search gives up at the first term, phrase or filter after this.
    pub deadline: Instant,
    /// `None` is keywords alone.
    pub fusion: Option<Fusion>,
}

/// `(passage + document + proximity) × phrase × recency × path_match × penalty`
#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub passage: f32,
    pub document: f32,
    pub proximity: f32,
    pub phrase: f32,
    pub recency: f32,
    pub path_match: f32,
    pub penalty: f32,
    /// With meaning, this takes the place of the sum in brackets.
    pub fused: Option<Fused>,
}

impl Score {
    pub fn total(&self) -> f32 {
        self.fused.map_or_else(|| self.text(), Fused::sum) * self.phrase * self.recency * self.path_match * self.penalty
    }

    pub(crate) fn text(&self) -> f32 {
        self.passage + self.document + self.proximity
    }
}

pub struct Hit {
    /// An index into the targets.
    pub target: usize,
    pub place: Place,
    pub score: Score,
}

pub struct Ranked<T> {
    pub hits: Vec<T>,
    /// How many hits paging would reach.
    pub total: usize,
    /// No file had the required phrases, so their words were matched loosely.
    pub loosened: bool,
    pub(crate) files_with: Vec<usize>,
}

impl<T> Ranked<T> {
    /// Whether any searched file holds a word of the query, whatever the filters.
    pub fn has_words(&self) -> bool {
        self.files_with.iter().any(|&files| files > 0)
    }
}

/// Searches the targets as one index. An error names the target that is damaged.
/// `present` gets each hit of the page and the size of the page, on one of two threads.
pub fn search<T: Send + Sync>(
    targets: &[Target<'_>],
    request: &Request<'_>,
    present: impl Fn(Hit, usize) -> T + Sync,
) -> Result<Ranked<T>, Failure> {
    let _busy = BusyCore::new();
    let cold: Vec<_> =
        targets.iter().flat_map(|target| &target.snapshot.segments).filter(|segment| !segment.is_loaded()).collect();
    if cold.len() > 1 {
        // Any failure shows again below, with its target.
        map_on_two_threads(&cold, |segment| drop(guarded(|| segment.view())));
    }
    let (mut parts, mut first_passage, mut first_file) = (Vec::new(), 0, 0);
    for (shard, target) in targets.iter().enumerate() {
        for segment in &target.snapshot.segments {
            let view = guarded(|| segment.view()).map_err(|error| (shard, error))?;
            parts.push(Part { view, shard, first_passage, first_file });
            first_passage += view.table.file_of.len();
            first_file += view.table.files.len();
        }
    }
    let matches = Matches::find(&parts, request.query, request.deadline)?;
    let scorer =
        |part| guarded(|| SegmentScorer::new(part, targets, request, &matches)).map_err(|error| (part.shard, error));
    let mut scorers = parts.iter().map(scorer).collect::<Result<Vec<_>, _>>()?;

    let (mut files, mut total) = best_files(&scorers, request);
    let loosened = total == 0 && !request.query.required.is_empty();
    if loosened {
        scorers.iter_mut().for_each(|scorer| scorer.favoured.append(&mut scorer.required));
        (files, total) = best_files(&scorers, request);
    }
    let mut hits = refine(&scorers, &files, request, &matches)?;
    if let Some(fusion) = request.fusion {
        (hits, total) = fusion.apply(&scorers, targets, request, hits, total)?;
    }
    let mut taken = rustc_hash::FxHashMap::default();
    hits.retain(|hit| {
        *taken.entry((hit.scorer, hit.file)).and_modify(|count| *count += 1).or_insert(1) <= request.per_document
    });
    let page: Vec<Candidate> = hits.into_iter().skip(request.offset).take(request.limit).collect();
    let hit = |candidate: &Candidate| {
        let part = scorers[candidate.scorer].part;
        let place = guarded(|| part.view.place(candidate.passage)).map_err(|error| (part.shard, error))?;
        Ok(present(Hit { target: part.shard, place, score: candidate.score }, page.len()))
    };
    let hits = map_on_two_threads(&page, hit).into_iter().collect::<Result<_, Failure>>()?;
    let ranked = Ranked { hits, total, loosened, files_with: matches.files_with.clone() };
    drop(scorers);
    matches.recycle(&parts);
    Ok(ranked)
}

/// One segment as this search sees it.
pub(crate) struct SegmentScorer<'a> {
    pub part: &'a Part<'a>,
    pub matches: &'a Matches,
    boosts: &'a Boosts,
    now_ns: i64,
    /// A little over what recency and the path can multiply a score by.
    greatest_boost: f32,
    pub passage_scores: &'a [f32],
    file_scores: &'a [f32],
    allowed: Option<Vec<bool>>,
    historical: Option<Vec<bool>>,
    pub required: Vec<PhraseMatches>,
    favoured: Vec<PhraseMatches>,
}

#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub scorer: usize,
    pub file: usize,
    pub passage: DocId,
    pub score: Score,
    pub total: f32,
}

impl<'a> SegmentScorer<'a> {
    fn new(
        part: &'a Part<'a>,
        targets: &[Target<'a>],
        request: &Request<'_>,
        matches: &'a Matches,
    ) -> crate::Result<Self> {
        check_deadline(request.deadline)?;
        let boosts = targets[part.shard].boosts;
        let find = |phrases: &[Phrase]| {
            let find_one = |phrase| check_deadline(request.deadline).and_then(|()| find_phrase(part.view, phrase));
            phrases.iter().map(find_one).collect::<crate::Result<Vec<_>>>()
        };
        let keywords: Vec<String> =
            boosts.historical_keywords.iter().map(|word| fold(word)).filter(|word| !word.is_empty()).collect();
        let is_historical = |path: &str| {
            let path = fold(path);
            keywords.iter().any(|keyword| path.contains(keyword))
        };
        let penalises = boosts.historical_penalty != 0.0 && !keywords.is_empty();
        Ok(Self {
            part,
            matches,
            boosts,
            now_ns: request.now_ns,
            greatest_boost: (1.0 + boosts.recency_bonus * weights::POINT)
                * (1.0 + boosts.path_match_bonus * weights::POINT)
                * 1.001,
            passage_scores: matches.passage_scores(part),
            file_scores: matches.file_scores(part),
            allowed: request.filter.allowed(part.view)?,
            historical: penalises.then(|| files_by_path(part.view, "", &is_historical)).transpose()?,
            required: find(&request.query.required)?,
            favoured: find(&request.query.favoured)?,
        })
    }

    #[inline]
    pub fn admits(&self, file: usize) -> bool {
        // A phrase of nothing but fillers is a match that has no score.
        (self.file_scores[file] > 0.0 || !self.required.is_empty()) && self.allows(file)
    }

    /// Whether the filters and the required phrases let it be a hit.
    #[inline]
    pub fn allows(&self, file: usize) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed[file])
            && self.required.iter().all(|phrase| phrase.files[file])
    }

    /// Calls `each` with the file's passages that can be hits: at least one, and with phrases required, only those that hold one.
    #[inline]
    fn passages(&self, file: usize, mut each: impl FnMut(DocId, f32)) {
        let range = self.part.view.table.files[file].passages.clone();
        let mut found = false;
        for (passage, &score) in range.clone().zip(&self.passage_scores[range.start as usize..range.end as usize]) {
            if if self.required.is_empty() { score > 0.0 } else { holds(&self.required, passage) > 0 } {
                found = true;
                each(passage, score);
            }
        }
        if !found {
            each(range.start, self.passage_scores[range.start as usize]);
        }
    }

    /// The most that a file's best passage can score, and how many of its passages match. `None` if phrases have a say.
    #[inline]
    fn upper_bound(&self, file: usize) -> Option<(f32, usize)> {
        let range = &self.part.view.table.files[file].passages;
        (self.required.is_empty() && self.favoured.is_empty()).then(|| {
            // The bits of scores, which are never negative, sort as they do, and integers vectorise.
            let bits =
                self.passage_scores[range.start as usize..range.end as usize].iter().map(|score| score.to_bits());
            let (best, count) =
                bits.fold((0, 0u32), |(best, count), bits| (bits.max(best), count + u32::from(bits != 0)));
            ((f32::from_bits(best) + self.file_scores[file]) * self.greatest_boost, count as usize)
        })
    }

    #[inline]
    fn phrase_factor(&self, passage: DocId) -> f32 {
        if self.favoured.is_empty() { 1.0 } else { 1.0 + weights::PHRASE * holds(&self.favoured, passage) as f32 }
    }

    /// The score of a passage that adds nothing of its own.
    #[inline]
    pub fn file_score(&self, file: usize) -> Score {
        let (row, boosts) = (&self.part.view.table.files[file], self.boosts);
        let age_days = self.now_ns.saturating_sub(row.mtime_ns).max(0) as f32 / 86_400e9;
        let freshness =
            if age_days < boosts.recency_window_days { 1.0 - age_days / boosts.recency_window_days } else { 0.0 };
        let is_historical = self.historical.as_ref().is_some_and(|historical| historical[file]);
        let points = |applies: bool, points: f32| if applies { 1.0 + points.abs() * weights::POINT } else { 1.0 };
        Score {
            passage: 0.0,
            document: self.file_scores[file],
            proximity: 0.0,
            phrase: 1.0,
            fused: None,
            recency: 1.0 + boosts.recency_bonus * weights::POINT * freshness,
            path_match: points(self.matches.path_holds_every_word(self.part, file), boosts.path_match_bonus),
            penalty: if row.order & 1 == 1 { weights::CONFLICT_COPY } else { 1.0 }
                / points(is_historical, boosts.historical_penalty),
        }
    }

    pub fn candidate(&self, scorer: usize, file: usize, of_file: Score, passage: DocId, score: f32) -> Candidate {
        let score = Score { passage: score, phrase: self.phrase_factor(passage), ..of_file };
        Candidate { scorer, file, passage, score, total: score.total() }
    }

    /// Offers the best passage of each of these `files` that matches. `index` is this scorer's own.
    pub fn collect(
        &self,
        index: usize,
        files: Range<usize>,
        per_document: usize,
        collector: &mut Collector<Candidate, impl Fn(&Candidate, &Candidate) -> Ordering>,
    ) {
        for file in files.filter(|&file| self.admits(file)) {
            // Most files are far from the top, and only need counting.
            let threshold = collector.cutoff().map_or(0.0, |cutoff| cutoff.total);
            if let Some((_, count)) = self.upper_bound(file).filter(|&(bound, _)| bound < threshold) {
                collector.count(count.clamp(1, per_document));
                continue;
            }
            let of_file = self.file_score(file);
            let (mut best_passage, mut best_score, mut best_worth) = (0, 0.0, -1.0);
            let mut count = 0;
            self.passages(file, |passage, score| {
                count += 1;
                let worth = (score + of_file.document) * self.phrase_factor(passage);
                if worth > best_worth {
                    best_passage = passage;
                    best_score = score;
                    best_worth = worth;
                }
            });
            collector.count(count.min(per_document));
            collector.offer(self.candidate(index, file, of_file, best_passage, best_score));
        }
    }
}

pub(crate) fn holds(phrases: &[PhraseMatches], passage: DocId) -> usize {
    phrases.iter().filter(|phrase| phrase.passages.binary_search(&passage).is_ok()).count()
}

/// Best first. Ties go to the newer file, and then by nothing that depends on how files are spread over shards.
pub(crate) fn best_first(scorers: &[SegmentScorer<'_>]) -> impl Fn(&Candidate, &Candidate) -> Ordering + Send + Sync {
    |a, b| {
        let key = |candidate: &Candidate| {
            let part = scorers[candidate.scorer].part;
            let row = &part.view.table.files[candidate.file];
            (std::cmp::Reverse(row.mtime_ns), row.order, part.shard, candidate.passage)
        };
        b.total.total_cmp(&a.total).then_with(|| key(a).cmp(&key(b)))
    }
}

/// The files that the page can come from, each with its best passage, and the number of hits in all.
fn best_files(scorers: &[SegmentScorer<'_>], request: &Request<'_>) -> (Vec<Candidate>, usize) {
    let wanted = (request.offset + request.limit).max(if request.fusion.is_some() {
        weights::FUSED_FILES
    } else {
        weights::REFINED_FILES
    });
    let runs = scorers.iter().enumerate().flat_map(|(index, scorer)| {
        let files = scorer.file_scores.len();
        (0..files).step_by(FILES_IN_A_RUN).map(move |first| (index, first..files.min(first + FILES_IN_A_RUN)))
    });
    let runs: Vec<_> = runs.collect();
    let queue = WorkQueue::new(&runs);
    let [mut collector, other] = run_on_two_threads(|_| {
        let mut collector = Collector::new(wanted, best_first(scorers));
        for (_, (index, files)) in queue.take() {
            scorers[*index].collect(*index, files.clone(), request.per_document, &mut collector);
        }
        collector
    });
    collector.merge(other);
    collector.finish()
}

/// The hits of `files`, in order. A fixed number at the top get the proximity bonus, so every page sees the same order.
fn refine(
    scorers: &[SegmentScorer<'_>],
    files: &[Candidate],
    request: &Request<'_>,
    matches: &Matches,
) -> Result<Vec<Candidate>, Failure> {
    let (mut hits, mut refined, mut own) = (Vec::new(), Vec::new(), Vec::new());
    for (rank, best) in files.iter().enumerate() {
        let scorer = &scorers[best.scorer];
        scorer.passages(best.file, |passage, score| {
            own.push(scorer.candidate(best.scorer, best.file, best.score, passage, score))
        });
        let kept = request.per_document.max(weights::REFINED_PASSAGES);
        if own.len() > kept {
            own.select_nth_unstable_by(kept, best_first(scorers));
            own.truncate(kept);
        }
        own.sort_unstable_by(best_first(scorers));
        if rank < weights::REFINED_FILES {
            refined.extend(own.drain(..own.len().min(weights::REFINED_PASSAGES)));
        }
        hits.append(&mut own);
    }
    let pairs = proximity::pairs(request.query, &matches.idf);
    if !pairs.is_empty() {
        refined.sort_unstable_by_key(|candidate| (candidate.scorer, candidate.passage));
        let groups: Vec<&[Candidate]> = refined.chunk_by(|a, b| a.scorer == b.scorer).collect();
        let bonuses = map_on_two_threads(&groups, |group| {
            let part = scorers[group[0].scorer].part;
            let score_all = || {
                let mut proximity = proximity::Scorer::new(part.view, request.query, &pairs)?;
                Ok(group.iter().map(|candidate| proximity.score(candidate.passage)).collect::<Vec<f32>>())
            };
            guarded(score_all).map_err(|error| (part.shard, error))
        });
        for (candidate, bonus) in refined.iter_mut().zip(bonuses.into_iter().collect::<Result<Vec<_>, _>>()?.concat()) {
            candidate.score.proximity = bonus;
            candidate.total = candidate.score.total();
        }
    }
    hits.append(&mut refined);
    hits.sort_unstable_by(best_first(scorers));
    Ok(hits)
}
