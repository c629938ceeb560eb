//! The results of `reindex` and `source confirm`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::notice::Notices;
use crate::state::State;

/// What a refresh did.
#[derive(Clone, Copy, Default, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub files_read: u64,
    pub new: u64,
    pub changed: u64,
    pub removed: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reindexed {
    /// `started`, or `merged` into one that was running or waiting.
    pub index_refresh: String,
    /// `incremental` or `full`.
    pub mode: String,
    /// Present after waiting.
    #[serde(flatten)]
    pub tally: Option<Tally>,
    #[serde(flatten)]
    pub notices: Notices,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Confirmed {
    pub source: String,
    pub state: State,
    pub removed: u64,
    /// The rules whose folders are now taken to be gone.
    #[serde(default)]
    pub rules: Vec<String>,
    #[serde(flatten)]
    pub notices: Notices,
}
