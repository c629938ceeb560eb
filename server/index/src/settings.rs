//! What a shard was built with.

use serde::{Deserialize, Serialize};

/// The settings that decide what is in a shard.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct IndexSettings {
    pub chunk_size: usize,
    pub chunk_overlap: usize,
    pub strip_wikilinks: bool,
    pub domain_terms: Vec<String>,
    /// Some files are memory records.
    pub memory: bool,
}
