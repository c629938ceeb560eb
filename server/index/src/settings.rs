//! What a shard was built with.

use serde::{Deserialize, Serialize};

use crate::schema::{CLUSTERED_FORMAT, FORMAT};

/// The settings that decide what is in a shard.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct IndexSettings {
    pub chunk_size: usize,
    pub chunk_overlap: usize,
    pub strip_wikilinks: bool,
    pub domain_terms: Vec<String>,
    /// Some files are memory records.
    pub memory: bool,
    /// A cluster has the postings of the passages' text, and the shard has all else.
    #[serde(default)]
    pub is_clustered: bool,
}

impl IndexSettings {
    pub(crate) fn format(&self) -> u32 {
        if self.is_clustered { CLUSTERED_FORMAT } else { FORMAT }
    }
}
