//! The arguments and results of the write tools, and of their history.

use serde::{Deserialize, Serialize};

use crate::document::DocumentRef;
use crate::notice::Notices;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SaveArgs {
    pub source: String,
    pub filename: String,
    pub content: String,
    pub category: String,
    pub similar_terms: Option<String>,
    pub if_exists: Option<String>,
    pub expected_version: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Saved {
    pub saved: bool,
    pub source: String,
    pub path: String,
    pub version: String,
    pub char_count: usize,
    pub created: bool,
    /// `created`, `overwritten` or `appended`.
    pub change: &'static str,
    /// How much text was overwritten.
    pub replaced_char_count: usize,
    #[serde(flatten)]
    pub terms: Option<SimilarTerms>,
    pub index_refresh: &'static str,
}

#[derive(Debug, Serialize)]
pub struct SimilarTerms {
    pub similar_terms: Vec<String>,
    /// `None` for a new note.
    pub replaced_similar_terms: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ReplaceArgs {
    pub source: String,
    pub path: String,
    pub old_string: String,
    pub new_string: String,
    pub heading: Option<String>,
    pub expected_count: Option<usize>,
    pub dry_run: bool,
    pub expected_version: Option<String>,
}

/// Where something stands in a note.
#[derive(Debug, Serialize)]
pub struct Place {
    pub line: usize,
    pub heading: String,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct Replaced {
    pub replaced: bool,
    pub source: String,
    pub path: String,
    pub version: String,
    pub replaced_count: usize,
    pub char_count: usize,
    pub index_refresh: &'static str,
    pub dry_run: bool,
    /// The first of the places that changed.
    pub changes: Vec<ChangedLines>,
    #[serde(flatten)]
    pub notices: Notices,
}

#[derive(Debug, Serialize)]
pub struct ChangedLines {
    /// Where the change starts in the text as it was.
    pub line: usize,
    pub before: String,
    pub after: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RenameArgs {
    pub source: String,
    pub old_path: String,
    pub new_path: String,
}

#[derive(Debug, Serialize)]
pub struct Renamed {
    pub renamed: bool,
    pub source: String,
    pub old_path: String,
    pub path: String,
    pub index_refresh: &'static str,
    /// The notes that link to the old name. They are not changed.
    pub backlinks: Vec<DocumentRef>,
    /// The note's own links that no longer lead where they did, as it has them.
    pub broken_links: Vec<String>,
    #[serde(flatten)]
    pub notices: Notices,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MergeArgs {
    pub source: String,
    pub from_path: String,
    pub to_path: String,
}

#[derive(Debug, Serialize)]
pub struct Merged {
    pub merged: bool,
    pub source: String,
    pub from_path: String,
    pub path: String,
    pub version: String,
    pub old_char_count: usize,
    pub char_count: usize,
    pub source_removed: bool,
    pub index_refresh: &'static str,
    #[serde(flatten)]
    pub notices: Notices,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DeleteArgs {
    pub source: String,
    pub path: String,
}

#[derive(Debug, Serialize)]
pub struct Deleted {
    pub deleted: bool,
    pub source: String,
    pub path: String,
    pub char_count: usize,
    pub index_refresh: &'static str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RestoreArgs {
    pub source: String,
    pub path: String,
    pub version: Option<String>,
    pub expected_version: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Restored {
    pub source: String,
    pub path: String,
    pub version: String,
    pub index_refresh: String,
}
