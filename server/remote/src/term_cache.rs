//! What a site last said of its terms. A search that starts from these saves a round trip.
//!
//! They are only a guess: each answer brings the true counts, and a search that guessed wrong is made again.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use ymem_model::PassedCaller;
use ymem_ranking::leaf::{Statistics, TermCount, Totals};

/// Over all callers. Each takes about 100 bytes.
const MAX_TERMS: usize = 100_000;

/// The settings of a site that bear on its scores.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SiteFacts {
    pub chunk_size: usize,
    /// A hash of the model's name, which may be a path of the server. `None` unless the source is searched by meaning.
    pub model: Option<u32>,
}

#[derive(Default)]
pub struct KnownTerms {
    pub facts: SiteFacts,
    pub totals: Totals,
    pub counts: HashMap<String, TermCount>,
}

/// Each caller has its own, since a site may hide other files from each.
#[derive(Default)]
pub(crate) struct TermCache(Mutex<HashMap<PassedCaller, KnownTerms>>);

impl TermCache {
    pub fn read<T>(&self, caller: &PassedCaller, read: impl FnOnce(&KnownTerms) -> Option<T>) -> Option<T> {
        self.0.lock().get(caller).and_then(read)
    }

    /// `terms` are the keys of the terms in `statistics`.
    pub fn learn(&self, caller: &PassedCaller, facts: &SiteFacts, terms: &[String], statistics: &Statistics) {
        let mut by_caller = self.0.lock();
        if by_caller.values().map(|known| known.counts.len() + 1).sum::<usize>() > MAX_TERMS {
            by_caller.clear();
        }
        let known = by_caller.entry(caller.clone()).or_default();
        known.facts = facts.clone();
        // Other counts stay when the totals change, since an edit leaves most terms as they were.
        known.totals = statistics.totals;
        let counted = terms.iter().zip(&statistics.terms).filter_map(|(term, count)| Some((term.clone(), (*count)?)));
        known.counts.extend(counted);
    }
}
