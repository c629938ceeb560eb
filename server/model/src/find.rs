//! The arguments and results of `find`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::notice::Notices;
use crate::search::ScopeArgs;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FindArgs {
    pub name: String,
    pub source: Option<String>,
    #[serde(flatten)]
    pub scope: ScopeArgs,
    pub min_size: Option<String>,
    pub max_size: Option<String>,
    pub sort: Option<String>,
    pub limit: Option<usize>,
    pub offset: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Files {
    pub total: usize,
    /// How many of `total` are folders, and how many are files in archives or mail.
    pub total_folders: usize,
    pub total_members: usize,
    pub returned: usize,
    pub next_offset: Option<usize>,
    pub results: Vec<FileEntry>,
    #[serde(flatten)]
    pub notices: Notices,
}

/// A file or a folder.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileEntry {
    pub source: String,
    pub path: String,
    /// One of the kinds that `type` takes.
    pub kind: String,
    /// In bytes. For a folder, those of all the files in it.
    pub size: u64,
    pub updated_at: String,
    pub has_text: bool,
    pub stale: bool,
    /// How many other files have the same bytes, and the first of them. Files that are not read are not compared.
    pub copies: usize,
    pub also_at: Vec<crate::DocumentRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_path: Option<String>,
}
