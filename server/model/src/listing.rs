//! The arguments and results of `list-sources` and `recent`.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::notice::Notices;
use crate::problem::Problem;
use crate::state::State;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListArgs {
    pub source: Option<String>,
    pub path: Option<String>,
    pub offset: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Sources {
    pub sources: Vec<SourceInfo>,
    /// Present when one source was named.
    #[serde(flatten)]
    pub folder: Option<Folder>,
    #[serde(flatten)]
    pub notices: Notices,
}

/// Never holds a path of the server.
#[derive(Clone, Default, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SourceInfo {
    pub name: String,
    pub description: String,
    pub writable: bool,
    /// It holds agent memory.
    pub memory: bool,
    /// `/file` and `/page` work.
    #[serde(default)]
    pub downloads: bool,
    pub available: bool,
    pub unavailable_reason: Option<String>,
    pub state: State,
    /// The folders on hold. An empty name is the whole source.
    pub held: Vec<String>,
    pub doc_count: u64,
    /// The documents, and the files that are known only by name.
    #[serde(default)]
    pub file_count: u64,
    /// Not everything is searchable yet.
    pub indexing: bool,
    /// The first hundred of `skipped_count`.
    pub skipped: Vec<Skipped>,
    pub skipped_count: usize,
    pub ignored: Vec<Ignored>,
    pub checked_at: Option<String>,
}

/// A page of a source's skipped files.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SkippedFiles {
    pub total: usize,
    pub next_offset: Option<usize>,
    pub results: Vec<Skipped>,
    #[serde(flatten)]
    pub notices: Notices,
}

/// A file or folder that should have been indexed and could not be.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub path: String,
    /// In English.
    pub reason: String,
    /// The reason as a code with fields.
    #[serde(default, deserialize_with = "if_known")]
    pub problem: Option<Problem>,
}

impl Skipped {
    pub fn new(path: String, problem: Problem) -> Self {
        Self { path, reason: problem.to_string(), problem: Some(problem) }
    }
}

/// A newer server may send a code that is not known here.
fn if_known<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Problem>, D::Error> {
    serde_json::Value::deserialize(deserializer).map(|value| serde_json::from_value(value).ok())
}

/// Names that the rules pass over.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ignored {
    pub reason: String,
    pub count: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Folder {
    pub path: String,
    pub folders: Vec<String>,
    pub files: Vec<FileInfo>,
    pub next_offset: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileInfo {
    pub path: String,
    pub size: u64,
    pub updated_at: String,
    #[serde(default)]
    pub has_text: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecentArgs {
    pub limit: Option<usize>,
    pub source: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Recent {
    pub returned: usize,
    pub results: Vec<Edit>,
    #[serde(flatten)]
    pub notices: Notices,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    pub source: String,
    pub path: String,
    pub writable: bool,
    pub updated_at: String,
    pub size: u64,
    /// `agent` if this version came through a write tool, else `scan`.
    pub edited_by: String,
    pub editor: Option<String>,
    pub stale: bool,
}
