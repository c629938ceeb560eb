//! The parts of a score.

use serde::{Deserialize, Serialize};

/// A source's `scoring`. Bonuses are in points, which scale the text score and so cannot outweigh it.
#[derive(Clone, Default)]
pub struct Boosts {
    pub recency_window_days: f32,
    pub recency_bonus: f32,
    pub path_match_bonus: f32,
    pub historical_keywords: Vec<String>,
    pub historical_penalty: f32,
}

/// `(passage + document + proximity) × phrase × recency × path_match × penalty`
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Score {
    pub passage: f32,
    pub document: f32,
    pub proximity: f32,
    pub phrase: f32,
    pub recency: f32,
    pub path_match: f32,
    pub penalty: f32,
    /// In a semantic search, this replaces `passage + document + proximity`.
    pub fused: Option<Fused>,
}

impl Score {
    /// A score that has no other part.
    pub fn of_passage(passage: f32) -> Self {
        Self {
            passage,
            document: 0.0,
            proximity: 0.0,
            phrase: 1.0,
            recency: 1.0,
            path_match: 1.0,
            penalty: 1.0,
            fused: None,
        }
    }

    pub fn total(&self) -> f32 {
        self.fused.map_or_else(|| self.text(), Fused::sum) * self.phrase * self.recency * self.path_match * self.penalty
    }

    /// The keyword score, before any factor is applied.
    pub fn text(&self) -> f32 {
        self.passage + self.document + self.proximity
    }
}

/// What keywords, meaning and identifiers each add in a semantic search.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Fused {
    pub keywords: f32,
    pub meaning: f32,
    pub exact: f32,
}

impl Fused {
    pub fn sum(self) -> f32 {
        self.keywords + self.meaning + self.exact
    }
}

/// The inverse document frequency of a term that `matched` of `population` hold. Files that are known only by name may
/// hold it too, and are not among the population.
pub fn idf(matched: u64, population: u64) -> f32 {
    let matched = matched.min(population) as f32;
    (1.0 + (population as f32 - matched + 0.5) / (matched + 0.5)).ln()
}
