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
