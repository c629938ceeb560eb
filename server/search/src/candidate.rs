//! The leaves' answers, put together as if one leaf had searched everything.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;
use ymem_index::{FacetCounts, LeafHits, LeafRequest, Neighbour, REFINED_FILES, Score, ScoredPassage, Sort};

/// A passage that may be on the page.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// Which leaf found it.
    pub leaf: usize,
    pub passage: ScoredPassage,
}

impl Candidate {
    /// A key that identifies the passage's file.
    pub fn file(&self) -> (usize, usize, usize) {
        (self.leaf, self.passage.id.segment, self.passage.id.file)
    }

    pub fn compare(&self, other: &Self, sort: Sort) -> Ordering {
        let tie_break =
            |Self { leaf, passage }: &Self| (passage.tie_break(), *leaf, passage.id.shard, passage.id.passage);
        let by_score = other.passage.score.total().total_cmp(&self.passage.score.total());
        sort.compare(self.passage.date_ns, other.passage.date_ns)
            .then(by_score)
            .then_with(|| tie_break(self).cmp(&tie_break(other)))
    }

    fn without_proximity(self) -> Self {
        let score = Score { proximity: 0.0, ..self.passage.score };
        Self { passage: ScoredPassage { score, ..self.passage }, ..self }
    }
}

/// As [`LeafHits`], for all leaves.
#[derive(Default)]
pub struct Candidates {
    /// In no order.
    pub hits: Vec<Candidate>,
    pub total: usize,
    pub is_loosened: bool,
    /// Each with its leaf, nearest first.
    pub neighbours: Vec<(usize, Neighbour)>,
    pub full_score: f32,
    pub facets: FacetCounts,
}

impl Candidates {
    /// Keeps as many files and vectors as were `wanted` of the `answers`, which are one for each leaf.
    pub fn merge(answers: Vec<LeafHits>, wanted: &LeafRequest) -> Self {
        let mut merged = Self { is_loosened: answers.iter().all(|answer| answer.is_loosened), ..Self::default() };
        let mut files: Vec<Vec<Candidate>> = Vec::new();
        for (leaf, answer) in answers.into_iter().enumerate() {
            // Loose matches do not count where another leaf has the exact phrase.
            if answer.is_loosened && !merged.is_loosened {
                continue;
            }
            merged.total += answer.total;
            merged.full_score = merged.full_score.max(answer.full_score);
            merged.facets.merge(answer.facets);
            merged.neighbours.extend(answer.neighbours.into_iter().map(|neighbour| (leaf, neighbour)));
            for passages in answer.files {
                files.push(passages.into_iter().map(|passage| Candidate { leaf, passage }).collect());
            }
        }
        merged.neighbours.sort_by(|(_, a), (_, b)| b.similarity.total_cmp(&a.similarity));
        merged.neighbours.truncate(wanted.vectors.unwrap_or(0));

        files.sort_by(|a, b| a[0].without_proximity().compare(&b[0].without_proximity(), wanted.sort));
        let mut seen = FxHashSet::default();
        let is_distinct = |file: &Vec<Candidate>| file[0].passage.content == 0 || seen.insert(file[0].passage.content);
        let (distinct, copies): (Vec<_>, Vec<_>) = files.into_iter().partition(is_distinct);
        for (rank, passages) in distinct.into_iter().chain(copies).take(wanted.files).enumerate() {
            // Each leaf added proximity to its own top files. Only the top files of all leaves together keep it.
            if rank < REFINED_FILES {
                merged.hits.extend(passages);
            } else {
                merged.hits.extend(passages.into_iter().map(Candidate::without_proximity));
            }
        }
        merged
    }
}
