//! One segment as one search sees it: which files may be hits, and what each passage scores.

use std::cmp::Ordering;
use std::ops::Range;
use std::time::Instant;

use tantivy::DocId;
use ymem_text::fold;

use crate::collector::Collector;
use crate::counting::Part;
use crate::filter::{Filter, PhraseMatches, files_by_path, find_phrase};
use crate::leaf::{LeafRequest, Sort};
use crate::matching::Matches;
use crate::query::Phrase;
use crate::score::{Boosts, Score};
use crate::segment::VectorScorer;
use crate::snapshot::Snapshot;
use crate::{Query, check_deadline, weights};

/// A shard to search.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// The name of its source.
    pub name: &'a str,
    pub snapshot: &'a Snapshot,
    pub boosts: &'a Boosts,
    pub vector_scorer: Option<&'a dyn VectorScorer>,
}

pub(crate) struct SegmentScorer<'a> {
    pub part: &'a Part<'a>,
    matches: &'a Matches,
    boosts: &'a Boosts,
    now_ns: i64,
    /// An upper bound on the product of the recency and path factors.
    greatest_boost: f32,
    pub passage_scores: &'a [f32],
    file_scores: &'a [f32],
    allowed: Option<Vec<bool>>,
    /// The query is blank, so the filters alone choose the files.
    lists_all: bool,
    lists_folders: bool,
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
    /// The file's date, if the search is sorted by it.
    pub date_ns: i64,
    /// How many of the file's passages match, once that is known.
    pub matching: usize,
}

impl<'a> SegmentScorer<'a> {
    pub fn new(
        part: &'a Part<'a>,
        boosts: &'a Boosts,
        query: &Query,
        filter: &Filter<'_>,
        matches: &'a Matches,
        now_ns: i64,
        deadline: Instant,
    ) -> crate::Result<Self> {
        check_deadline(deadline)?;
        let find = |phrases: &[Phrase]| {
            let find_one = |phrase| check_deadline(deadline).and_then(|()| find_phrase(part.view, phrase));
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
            now_ns,
            greatest_boost: (1.0 + boosts.recency_bonus * weights::POINT)
                * (1.0 + boosts.path_match_bonus * weights::POINT)
                * 1.001,
            passage_scores: matches.passage_scores(part),
            file_scores: matches.file_scores(part),
            allowed: filter.allowed(part.view)?,
            lists_all: query.is_blank(),
            lists_folders: filter.asks_for_folders(),
            historical: penalises.then(|| files_by_path(part.view, "", &is_historical)).transpose()?,
            required: find(&query.required)?,
            favoured: find(&query.favoured)?,
        })
    }

    /// Whether the file is a hit by its keywords.
    #[inline]
    pub fn admits(&self, file: usize) -> bool {
        if self.lists_all {
            let row = &self.part.view.table.files[file];
            return (self.lists_folders || !row.is_folder())
                && self.part.view.is_live(row.passages.start)
                && self.allows(file);
        }
        // A file can match a required phrase and still score 0, if the phrase has only filler words.
        (self.file_scores[file] > 0.0 || !self.required.is_empty()) && self.allows(file)
    }

    /// Makes quoted phrases optional. They still raise the score.
    pub fn loosen(&mut self) {
        self.favoured.append(&mut self.required);
    }

    /// Whether the file passes the filters and holds every required phrase.
    #[inline]
    pub fn allows(&self, file: usize) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed[file])
            && self.required.iter().all(|phrase| phrase.files[file])
    }

    /// Calls `each` with the file's matching passages, or with its first if none matches. If phrases are required, a
    /// passage matches only if it holds one.
    #[inline]
    pub fn passages(&self, file: usize, mut each: impl FnMut(DocId, f32)) {
        let range = self.part.view.table.files[file].passages.clone();
        let mut found = false;
        for (passage, &score) in range.clone().zip(&self.passage_scores[range.start as usize..range.end as usize]) {
            let is_hit = if self.required.is_empty() { score > 0.0 } else { holds(&self.required, passage) > 0 };
            if is_hit {
                found = true;
                each(passage, score);
            }
        }
        if !found {
            each(range.start, self.passage_scores[range.start as usize]);
        }
    }

    /// An upper bound on the score of the file's best passage, and how many of its passages match.
    /// `None` if the query has phrases.
    #[inline]
    fn upper_bound(&self, file: usize) -> Option<(f32, usize)> {
        let range = &self.part.view.table.files[file].passages;
        (self.required.is_empty() && self.favoured.is_empty()).then(|| {
            // Floats that are not negative sort like their bit patterns, and the maximum of integers vectorises.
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

    /// The parts of the score that all of the file's passages share.
    #[inline]
    pub fn file_score(&self, file: usize) -> Score {
        let row = &self.part.view.table.files[file];
        let boosts = self.boosts;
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
            penalty: if row.is_conflict_copy() { weights::CONFLICT_COPY } else { 1.0 }
                / points(is_historical, boosts.historical_penalty),
        }
    }

    pub fn candidate(&self, scorer: usize, file: usize, of_file: Score, passage: DocId, score: f32) -> Candidate {
        let score = Score { passage: score, phrase: self.phrase_factor(passage), ..of_file };
        Candidate { scorer, file, passage, score, total: score.total(), date_ns: 0, matching: 0 }
    }

    /// Offers `collector` the best passage of each matching file in `files`. `index` is this
    /// scorer's position among all scorers.
    pub fn collect(
        &self,
        index: usize,
        files: Range<usize>,
        &LeafRequest { per_document, sort, .. }: &LeafRequest,
        collector: &mut Collector<Candidate, impl Fn(&Candidate, &Candidate) -> Ordering>,
    ) {
        for file in files.filter(|&file| self.admits(file)) {
            // Most files are far from the top, and only need counting.
            let threshold = collector.cutoff().filter(|_| sort == Sort::Best).map_or(0.0, |cutoff| cutoff.total);
            if let Some((_, count)) = self.upper_bound(file).filter(|&(bound, _)| bound < threshold) {
                collector.count(count.clamp(1, per_document));
                continue;
            }
            let of_file = self.file_score(file);
            let mut best_passage = 0;
            let mut best_score = 0.0;
            let mut best_worth = -1.0;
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
            let date_ns = if sort == Sort::Best { 0 } else { self.part.view.date_ns(file) };
            collector.offer(Candidate { date_ns, ..self.candidate(index, file, of_file, best_passage, best_score) });
        }
    }

    /// How many of the file's passages hold a term. A file that matches only by its name has one hit.
    pub fn keyword_hits(&self, file: usize) -> usize {
        if !self.admits(file) {
            return 0;
        }
        let passages = self.part.view.table.files[file].passages.clone();
        passages.filter(|&passage| self.passage_scores[passage as usize] > 0.0).count().max(1)
    }
}

/// How many of the phrases the passage holds.
pub(crate) fn holds(phrases: &[PhraseMatches], passage: DocId) -> usize {
    phrases.iter().filter(|phrase| phrase.passages.binary_search(&passage).is_ok()).count()
}

/// Orders candidates best first. Ties go to the newer file, then by path hash, so sharding does not affect them.
pub(crate) fn best_first(scorers: &[SegmentScorer<'_>]) -> impl Fn(&Candidate, &Candidate) -> Ordering + Send + Sync {
    |a, b| {
        let key = |candidate: &Candidate| {
            let part = scorers[candidate.scorer].part;
            let row = &part.view.table.files[candidate.file];
            (std::cmp::Reverse(row.mtime_ns), row.path_hash, part.shard, candidate.passage)
        };
        b.total.total_cmp(&a.total).then_with(|| key(a).cmp(&key(b)))
    }
}
