//! One segment as one search sees it: which files may be hits, and what each passage scores.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use tantivy::DocId;
use ymem_query::Phrase;
use ymem_ranking::score::{Boosts, Score};
use ymem_ranking::weights;
use ymem_text::fold;

use crate::clauses::{Kind, Lengths, Plan};
use crate::filter::{Filter, PhraseMatches, files_by_path, find_phrase};
use crate::matching::Part;
use crate::occurrences::Occurrences;
use crate::segment::VectorScorer;
use crate::snapshot::Snapshot;
use crate::window::Window;
use crate::{Query, check_deadline};

/// Bounds are raised by this factor, so that no rounding can make one too low.
const ROUNDING_MARGIN: f32 = 1.001;
const DAY_NS: f32 = 86_400e9;

/// A shard to search.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// The name of its source.
    pub name: &'a str,
    pub snapshot: &'a Snapshot,
    pub boosts: &'a Boosts,
    pub vector_scorer: Option<&'a dyn VectorScorer>,
}

/// What the segments of one search share.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub query: &'a Query,
    pub filter: &'a Filter<'a>,
    pub plan: &'a Plan,
    pub now_ns: i64,
    pub deadline: Instant,
}

pub(crate) struct SegmentScorer<'a> {
    pub part: &'a Part<'a>,
    /// The plan's clauses for which this segment has postings.
    pub clauses: Vec<SegmentClause<'a>>,
    pub lengths: Lengths,
    /// No product of a hit's factors is greater.
    pub greatest_boost: f32,
    boosts: &'a Boosts,
    now_ns: i64,
    words: u32,
    allowed: Option<Vec<bool>>,
    /// The query is blank, so the filters alone choose the files.
    lists_all: bool,
    lists_folders: bool,
    historical: Option<Vec<bool>>,
    pub required: Vec<PhraseMatches>,
    favoured: Vec<PhraseMatches>,
}

pub(crate) struct SegmentClause<'a> {
    pub kind: Kind,
    pub found: &'a Occurrences,
    /// The most that this clause and those after it can add.
    pub remaining: f32,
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
    /// `found` is where the part holds each term.
    pub fn new(
        part: &'a Part<'a>,
        found: &'a [Option<Arc<Occurrences>>],
        boosts: &'a Boosts,
        Search { query, filter, plan, now_ns, deadline }: Search<'_>,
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
        let mut scorer = Self {
            part,
            clauses: clauses_in(plan, found),
            lengths: plan.lengths,
            greatest_boost: 0.0,
            boosts,
            now_ns,
            words: plan.words,
            allowed: filter.allowed(part.view)?,
            lists_all: query.is_blank(),
            lists_folders: filter.asks_for_folders(),
            historical: penalises.then(|| files_by_path(part.view, "", &is_historical)).transpose()?,
            required: find(&query.required)?,
            favoured: find(&query.favoured)?,
        };
        scorer.greatest_boost = scorer.bound_on_factors();
        Ok(scorer)
    }

    fn bound_on_factors(&self) -> f32 {
        let is_word_in_path = |clause: &&SegmentClause<'_>| {
            matches!(clause.kind, Kind::Text(weights) if weights.is_word) && clause.found.path.is_some()
        };
        let path_words = self.clauses.iter().filter(is_word_in_path).count();
        let phrases = self.favoured.iter().filter(|phrase| !phrase.passages.is_empty()).count();
        self.recency(self.part.view.newest_mtime_ns())
            * self.path_match(path_words as u32)
            * (1.0 + weights::PHRASE * phrases as f32)
            * ROUNDING_MARGIN
    }

    /// Makes quoted phrases optional. They still raise the score.
    pub fn loosen(&mut self) {
        self.favoured.append(&mut self.required);
        self.greatest_boost = self.bound_on_factors();
    }

    /// Whether a hit must hold a term. A file can have a required phrase and none, if the phrase has only filler words.
    pub fn needs_terms(&self) -> bool {
        !self.lists_all && self.required.is_empty()
    }

    /// Whether every live file that holds a term is a hit.
    pub fn is_unfiltered(&self) -> bool {
        self.allowed.is_none() && self.required.is_empty()
    }

    /// Whether the file passes the filters and holds every required phrase.
    #[inline]
    pub fn allows(&self, file: usize) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed[file])
            && self.required.iter().all(|phrase| phrase.files[file])
    }

    /// How many of the files pass the filters.
    pub fn allowed_among(&self, files: &Range<usize>) -> usize {
        let count = |allowed: &Vec<bool>| allowed[files.clone()].iter().map(|&is| usize::from(is)).sum();
        self.allowed.as_ref().map_or(files.len(), count)
    }

    /// Whether a live file that it `allows`, and that has this score of its own, is a hit by keywords.
    #[inline]
    pub fn is_hit(&self, file: usize, file_score: f32) -> bool {
        if self.lists_all {
            return self.lists_folders || !self.part.view.files[file].is_folder();
        }
        file_score > 0.0 || !self.required.is_empty()
    }

    /// Calls `each` with the file's matching passages, or with its first if none matches. If phrases are required, a
    /// passage matches only if it holds one. `scores` has the score of each passage.
    #[inline]
    pub fn passages(&self, file: usize, scores: impl Iterator<Item = f32>, mut each: impl FnMut(DocId, f32)) {
        let range = self.part.view.passages_of(file..file + 1);
        let mut scores = scores.peekable();
        let first_score = scores.peek().copied().unwrap_or(0.0);
        let mut found = false;
        for (passage, score) in range.clone().zip(scores) {
            let is_hit = if self.required.is_empty() { score > 0.0 } else { holds(&self.required, passage) > 0 };
            if is_hit {
                found = true;
                each(passage, score);
            }
        }
        if !found {
            each(range.start, first_score);
        }
    }

    #[inline]
    fn phrase_factor(&self, passage: DocId) -> f32 {
        if self.favoured.is_empty() { 1.0 } else { 1.0 + weights::PHRASE * holds(&self.favoured, passage) as f32 }
    }

    #[inline]
    fn recency(&self, mtime_ns: i64) -> f32 {
        let age_days = self.now_ns.saturating_sub(mtime_ns).max(0) as f32 / DAY_NS;
        let window_days = self.boosts.recency_window_days;
        let freshness = if age_days < window_days { 1.0 - age_days / window_days } else { 0.0 };
        1.0 + self.boosts.recency_bonus * weights::POINT * freshness
    }

    /// The factor for a path that holds this many of the query's words.
    #[inline]
    fn path_match(&self, words: u32) -> f32 {
        points(self.words > 0 && words == self.words, self.boosts.path_match_bonus)
    }

    /// The parts of the score that all of the file's passages share.
    #[inline]
    pub fn file_score(&self, window: &Window, file: usize) -> Score {
        let row = &self.part.view.files[file];
        let is_historical = self.historical.as_ref().is_some_and(|historical| historical[file]);
        Score {
            passage: 0.0,
            document: window.file(file).score,
            proximity: 0.0,
            phrase: 1.0,
            fused: None,
            recency: self.recency(row.mtime_ns),
            path_match: self.path_match(window.file(file).path_words),
            penalty: if row.is_conflict_copy() { weights::CONFLICT_COPY } else { 1.0 }
                / points(is_historical, self.boosts.historical_penalty),
        }
    }

    pub fn candidate(&self, scorer: usize, file: usize, of_file: Score, passage: DocId, score: f32) -> Candidate {
        let score = Score { passage: score, phrase: self.phrase_factor(passage), ..of_file };
        Candidate { scorer, file, passage, score, total: score.total(), date_ns: 0, matching: 0 }
    }

    /// The file's best passage. `index` is this scorer's position among all scorers.
    pub fn best_passage(&self, index: usize, window: &Window, file: usize) -> Candidate {
        let of_file = self.file_score(window, file);
        let mut best_passage = 0;
        let mut best_score = 0.0;
        let mut best_worth = -1.0;
        let mut matching = 0;
        self.passages(file, window.passage_scores(self.part.view, file), |passage, score| {
            matching += 1;
            let worth = (score + of_file.document) * self.phrase_factor(passage);
            if worth > best_worth {
                best_passage = passage;
                best_score = score;
                best_worth = worth;
            }
        });
        Candidate { matching, ..self.candidate(index, file, of_file, best_passage, best_score) }
    }
}

/// The factor for a bonus or a penalty of so many points.
#[inline]
fn points(applies: bool, points: f32) -> f32 {
    if applies { 1.0 + points.abs() * weights::POINT } else { 1.0 }
}

fn clauses_in<'a>(plan: &Plan, found: &'a [Option<Arc<Occurrences>>]) -> Vec<SegmentClause<'a>> {
    let mut clauses = Vec::new();
    let mut remaining = 0.0;
    for clause in plan.clauses.iter().rev() {
        let Some(found) = found[clause.term].as_deref() else { continue };
        let is_here = match clause.kind {
            Kind::Text(_) => true,
            Kind::FileName { .. } | Kind::WholeName(_) => found.file_name.is_some(),
            Kind::Title(_) => found.long_title.is_some(),
            Kind::Opening(_) => found.opening.is_some(),
        };
        if is_here {
            remaining += clause.bound;
            clauses.push(SegmentClause { kind: clause.kind, found, remaining });
        }
    }
    clauses.reverse();
    clauses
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
            let row = &part.view.files[candidate.file];
            (std::cmp::Reverse(row.mtime_ns), row.path_hash, part.shard, candidate.passage)
        };
        b.total.total_cmp(&a.total).then_with(|| key(a).cmp(&key(b)))
    }
}
