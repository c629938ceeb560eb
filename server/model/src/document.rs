//! The arguments and results of `get-document` and `/view`.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::notice::Notices;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadArgs {
    pub source: String,
    pub path: String,
    pub offset: Option<usize>,
    pub limit: Option<usize>,
    pub line_start: Option<usize>,
    pub line_end: Option<usize>,
    pub heading: Option<String>,
    pub location: Option<String>,
    pub outline: bool,
    pub history: bool,
    pub version: Option<String>,
    pub compare: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DocumentRef {
    pub source: String,
    pub path: String,
}

/// A write that the history has recorded.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct HistoryEntry {
    pub at: String,
    pub path: String,
    pub action: String,
    pub agent: Option<String>,
    /// `done`, `failed`, or `unknown` until it settles.
    pub outcome: String,
    /// The version that the write replaced or removed.
    pub old_version: Option<String>,
    pub new_version: Option<String>,
    pub renamed_from: Option<String>,
}

/// A heading, or in a document with none, a page.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Section {
    /// From 1 for the outermost headings. A page has 0.
    pub level: u8,
    pub heading: String,
    pub line: usize,
    /// Its length, with the sections below it.
    pub chars: usize,
    pub location: Option<String>,
}

#[derive(Default, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Document {
    pub source: String,
    pub path: String,
    pub writable: bool,
    pub stale: bool,
    pub version: String,
    pub updated_at: String,
    pub total_chars: usize,
    pub offset: usize,
    pub returned_chars: usize,
    pub line_start: usize,
    pub line_end: usize,
    /// The document goes on after `content`.
    pub has_more: bool,
    pub next_offset: Option<usize>,
    pub content: String,
    /// The header row, if `content` starts further down a table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table_header: Option<String>,
    /// Each of these three is there if it was asked for, and then in place of `content`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outline: Option<Vec<Section>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<HistoryEntry>>,
    /// A unified diff from `compare` to this document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    pub links: Vec<DocumentRef>,
    pub backlinks: Vec<DocumentRef>,
    /// What of the file was not read, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<String>,
    /// The paths of the first files in an archive, or of the attachments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_path: Option<String>,
    #[serde(flatten)]
    pub notices: Notices,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ViewArgs {
    pub source: String,
    pub path: String,
    pub at: usize,
    pub until: usize,
    pub line: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct View {
    #[serde(flatten)]
    pub document: Document,
    pub previous_offset: Option<usize>,
    /// In order: an object opens an element, a string is text, and null closes the innermost element.
    pub markup: Vec<Option<Item>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Item {
    Text(String),
    Open {
        tag: Cow<'static, str>,
        line: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        start: Option<u64>,
        /// A web or mail address.
        #[serde(skip_serializing_if = "Option::is_none")]
        url: Option<String>,
        /// The document of this source that it links to.
        #[serde(skip_serializing_if = "Option::is_none")]
        path: Option<String>,
        /// The heading that it links to, there or in this document.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fragment: Option<String>,
    },
}
