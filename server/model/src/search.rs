//! The arguments and results of `search`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::DocumentRef;
use crate::health::IndexInfo;
use crate::notice::Notices;

pub const MAX_QUERY_CHARS: usize = 1000;

/// The filters that `search`, `find` and `grep` share.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScopeArgs {
    pub path: Option<String>,
    #[serde(rename = "type")]
    pub types: Vec<String>,
    pub after: Option<String>,
    pub before: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SearchArgs {
    pub query: String,
    pub limit: Option<usize>,
    pub source: Option<String>,
    #[serde(flatten)]
    pub scope: ScopeArgs,
    pub tags: Vec<String>,
    pub exclude: Vec<String>,
    pub offset: Option<usize>,
    pub per_document: Option<usize>,
    pub mode: Option<String>,
    pub max_chars: Option<usize>,
    pub sort: Option<String>,
    pub facets: bool,
    pub explain: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Found {
    pub index: IndexInfo,
    pub query: String,
    pub source: Option<String>,
    /// How many hits paging would reach.
    pub total_matched: usize,
    /// False if `total_matched` is only a lower bound.
    #[serde(default)]
    pub total_exact: bool,
    pub returned: usize,
    /// The `offset` of the next page, if there is one.
    #[serde(default)]
    pub next_offset: Option<usize>,
    pub results: Vec<Hit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facets: Option<Facets>,
    #[serde(flatten)]
    pub notices: Notices,
}

/// How many of the files that match by keywords have each value, commonest first.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Facets {
    pub source: Vec<Facet>,
    #[serde(rename = "type")]
    pub kind: Vec<Facet>,
    /// The folders directly in `path`, or at the top of the sources.
    pub folder: Vec<Facet>,
    pub year: Vec<Facet>,
    pub tag: Vec<Facet>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Facet {
    pub value: String,
    pub count: u64,
}

/// Another version or format of a hit's document, or a note that is linked with it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Relative {
    pub source: String,
    pub path: String,
    pub updated_at: String,
    /// One of the two links to the other.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub linked: bool,
}

/// `snippet` is exactly `content[char_start..char_end]` of the document at `version`.
#[derive(Clone, Default, Debug, Serialize, Deserialize, JsonSchema)]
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
    /// For a memory record: it has expired, or the record with this id has taken its place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expired: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<String>,
    /// The day that `after`, `before` and `sort` go by: the note's own date, else that of `updated_at`.
    #[serde(default)]
    pub date: String,
    /// How many more passages of the file match than any page shows.
    #[serde(default)]
    pub more_in_document: usize,
    /// How many other files have the same bytes.
    #[serde(default)]
    pub copies: usize,
    /// The first of those, on the best hit among them.
    #[serde(default)]
    pub also_at: Vec<DocumentRef>,
    /// On the other hits among them, the file of the best.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<DocumentRef>,
    /// Files whose names differ only by a mark such as `v2` or `副本`, newest first.
    #[serde(default)]
    pub other_versions: Vec<Relative>,
    /// Files of the same name in other formats, and with `link_graph`, linked notes.
    #[serde(default)]
    pub related: Vec<Relative>,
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
    /// For a hit from another server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<SiteScoring>,
}

/// How another server's score was made to compare with the rest.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SiteScoring {
    /// `shared`: it was worked out from the statistics of all sites. `rescaled`: that server's order was kept, and its
    /// best snippets were scored here.
    pub statistics: String,
    /// Which of `chunk_size`, `model` and `version` are not as here.
    pub differs: Vec<String>,
}

/// A score as replies show it.
pub fn rounded(score: impl Into<f64>) -> f64 {
    (score.into() * 1e4).round() / 1e4
}
