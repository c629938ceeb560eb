//! How many of the files that a search matched have each source, extension, folder, year and tag.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub type Counts = BTreeMap<String, u64>;

#[derive(Clone, Default, Debug, Serialize, Deserialize)]
pub struct FacetCounts {
    pub sources: Counts,
    pub extensions: Counts,
    pub folders: Counts,
    pub years: Counts,
    pub tags: Counts,
}

pub fn add(counts: &mut Counts, value: &str, files: u64) {
    if files > 0 {
        let count = counts.entry(value.to_owned()).or_default();
        *count = count.saturating_add(files);
    }
}

impl FacetCounts {
    pub fn merge(&mut self, other: Self) {
        let own = [&mut self.sources, &mut self.extensions, &mut self.folders, &mut self.years, &mut self.tags];
        for (own, other) in
            own.into_iter().zip([other.sources, other.extensions, other.folders, other.years, other.tags])
        {
            other.iter().for_each(|(value, files)| add(own, value, *files));
        }
    }
}
