//! The arguments and results of `grep`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::notice::Notices;
use crate::search::ScopeArgs;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GrepArgs {
    pub pattern: String,
    pub regex: bool,
    pub case_sensitive: bool,
    pub source: Option<String>,
    #[serde(flatten)]
    pub scope: ScopeArgs,
    pub context: usize,
    pub count_only: bool,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Grepped {
    /// The totals are over all pages.
    pub total_lines: u64,
    pub total_files: usize,
    /// False if a file was not searched that could have been. The totals are then lower bounds.
    pub complete: bool,
    pub next_cursor: Option<String>,
    /// By source, path and line.
    pub results: Vec<MatchingLine>,
    /// With `count_only`, the files in place of their lines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<MatchingFile>,
    #[serde(flatten)]
    pub notices: Notices,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MatchingLine {
    pub source: String,
    pub path: String,
    /// From 1, as `get-document` counts.
    pub line: usize,
    pub text: String,
    /// The line is very long, and `text` is the part around its first match.
    pub truncated: bool,
    pub location: Option<String>,
    pub table_header: Option<String>,
    /// The lines of `context`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    pub stale: bool,
}

impl MatchingLine {
    /// Its length, with its context.
    pub fn chars(&self) -> usize {
        self.before.iter().chain([&self.text]).chain(&self.after).map(|own| own.chars().count()).sum()
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MatchingFile {
    pub source: String,
    pub path: String,
    pub lines: u64,
}
