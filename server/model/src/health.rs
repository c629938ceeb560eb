//! The results of `/health`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::cluster::ClusterHealth;
use crate::listing::SourceInfo;
use crate::state::Progress;

/// What `/health` tells a caller that has not signed in.
#[derive(Debug, Serialize)]
pub struct PublicHealth {
    pub status: String,
    pub degraded: bool,
    pub version: String,
    pub rebuilding: bool,
    pub verifying: bool,
}

/// Without a token, where one is needed, it has only `status`, `degraded`, `version`, `rebuilding` and `verifying`.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Health {
    pub status: String,
    /// Something needs an admin: see `config_error` and each source's state and `error`.
    pub degraded: bool,
    pub service: String,
    pub version: String,
    pub built_at: Option<String>,
    pub build_seconds: f64,
    pub doc_count: u64,
    /// The documents, and the files that are known only by name.
    #[serde(default)]
    pub file_count: u64,
    pub chunk_count: u64,
    pub cached_docs: u64,
    pub rebuilding: bool,
    pub verifying: bool,
    pub config_file: Option<String>,
    pub config_error: Option<String>,
    pub warnings: Vec<String>,
    /// `loading`, or how far a download has got, while semantic search waits for a model.
    pub model_activity: Option<String>,
    /// Why a model cannot be used. These are among the `warnings` too.
    pub model_errors: Vec<String>,
    pub sources: Vec<SourceHealth>,
    #[serde(flatten)]
    pub settings: Map<String, Value>,
}

impl Health {
    pub fn needs_tokens(&self) -> bool {
        self.settings.get("auth").is_some_and(|auth| auth["mode"] == "token")
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SourceHealth {
    #[serde(flatten)]
    pub info: SourceInfo,
    /// For admins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dir: Option<String>,
    pub chunk_count: u64,
    /// Present while it refreshes.
    pub progress: Option<Progress>,
    /// Scans and images that wait for OCR.
    pub ocr_pending: usize,
    /// Where semantic search is on, the share of passages that have their vectors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedded: Option<f64>,
    /// Present if OpenSearch indexes its text, or is about to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterHealth>,
    /// Why the last refresh failed on the local disk.
    pub error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct IndexInfo {
    pub built_at: Option<String>,
    pub doc_count: u64,
    pub chunk_count: u64,
}
