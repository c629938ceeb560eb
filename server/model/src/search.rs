//! The arguments and results of `search`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::health::IndexInfo;
use crate::notice::Notices;

pub const MAX_QUERY_CHARS: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SearchArgs {
    pub query: String,
    pub limit: Option<usize>,
    pub source: Option<String>,
    pub path: Option<String>,
    pub tags: Vec<String>,
    pub after: Option<String>,
    pub before: Option<String>,
    pub exclude: Vec<String>,
    pub offset: Option<usize>,
    pub per_document: Option<usize>,
    pub mode: Option<String>,
    pub max_chars: Option<usize>,
    pub explain: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    pub index: IndexInfo,
    pub query: String,
    pub source: Option<String>,
    /// How many hits paging would reach.
    pub total_matched: usize,
    pub returned: usize,
    pub results: Vec<Hit>,
    #[serde(flatten)]
    pub notices: Notices,
}

/// `snippet` is exactly `content[char_start..char_end]` of the document at `version`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    pub source: String,
    pub path: String,
    pub writable: bool,
    pub score: f64,
    pub chunk_index: usize,
    pub char_start: usize,
    pub char_end: usize,
    pub snippet: String,
    pub snippet_truncated: bool,
    pub snippet_available: bool,
    pub title: String,
    pub heading: String,
    pub line_start: usize,
    pub line_end: usize,
    pub highlights: Vec<[usize; 2]>,
    pub updated_at: String,
    pub version: String,
    pub stale: bool,
    /// `page 3`, `slide 2` or `sheet Budget, rows 2-14`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The header row, for a passage from further down a table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table_header: Option<String>,
    /// What of the file was not read, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explain: Option<Explanation>,
}

/// `score = (passage + document + proximity) × phrase × recency × path_match × penalty`. With semantic search,
/// `keywords + meaning + exact` takes the place of the sum in brackets.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    pub passage: f64,
    pub document: f64,
    pub proximity: f64,
    pub phrase: f64,
    pub recency: f64,
    pub path_match: f64,
    pub penalty: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keywords: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meaning: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact: Option<f64>,
    /// The reranker's own score. It moved the hit, which then took the score of its new place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rerank: Option<f64>,
    /// The query's words that the passage holds.
    pub matched: Vec<String>,
}

/// A score as replies show it.
pub fn rounded(score: impl Into<f64>) -> f64 {
    (score.into() * 1e4).round() / 1e4
}
