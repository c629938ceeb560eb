//! Whether a source can be reached, and how far its refresh has got.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Answering from the last run; the first scan has not ended.
    #[default]
    Unverified,
    Online,
    Offline,
    /// Too much vanished at once to be believed.
    Held,
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// How far the running refresh has got.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub folders_listed: u64,
    /// Grows while folders are still being listed.
    pub files_to_read: u64,
    pub files_read: u64,
    /// Stored, and not searchable yet.
    pub files_to_index: u64,
    /// Documents that wait for extraction.
    pub files_to_extract: u64,
    /// How long the source has been silent.
    pub waiting_ms: u64,
}
