//! Shards, and searching them as one index.
//!
//! A shard holds a tantivy document for each passage, with a file's passages side by side and the
//! file's own fields on the first. It holds no text: a hit says where in the caller's text it stands.
//! This crate knows nothing of stores, sources or callers. Internal to ymem: no stable API.

mod builder;
mod clauses;
mod collecting;
mod describer;
mod facets;
mod filter;
mod lookup;
mod matching;
mod occurrences;
mod postings;
mod proximity;
mod pruning;
mod ranking;
#[cfg(test)]
mod reference;
mod schema;
mod scorer;
mod searcher;
mod segment;
mod semantic;
mod settings;
mod shard;
mod snapshot;
mod spelling;
mod supplied;
mod terms;
mod window;

pub use builder::{Built, SegmentBuilder};
pub use describer::{Describer, Facts, File, FileTokens, PassageTokens};
pub use filter::{Filter, PathPattern};
pub use lookup::{Entry, EntryCount, EntryOrder, Lookup};
pub use matching::{Failure, count_needed_terms};
pub use schema::read_tokens;
pub use scorer::Target;
pub use searcher::Searcher;
pub use segment::{Coverage, Place, VectorLinks, VectorScorer};
pub use settings::IndexSettings;
pub use shard::{Commit, Shard};
pub use snapshot::{SharedKey, Shortlist, Snapshot, Unlinked};
pub use spelling::{Advice, advise};
pub use supplied::{ClusterPassage, FileKey, InPassage, Supplied, file_key};
pub use terms::{FOLDER_EXTENSION, note_name, path_hash, sort_time};
pub use ymem_query::{Grams, NameQuery, Query, Snippet, Synonyms, one_case, snippet};
pub use ymem_ranking::executor::{map_in_parallel, side_by_side};
pub use ymem_ranking::facets::FacetCounts;
pub use ymem_ranking::leaf::{
    LeafHits, LeafRequest, Neighbour, PassageId, ScoredPassage, Sort, Statistics, TermCount, Totals,
};
pub use ymem_ranking::score::{Boosts, Fused, Score};
pub use ymem_ranking::weights::REFINED_FILES;

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    /// Rebuilding the shard mends this.
    #[error("the index is damaged ({0})")]
    Damaged(String),
    /// The cause is damage, or a bug that a rebuilt shard would meet too. [`Shard::verify`] tells which.
    #[error("reading the index failed unexpectedly")]
    Panicked,
    #[error("the search passed its deadline")]
    TimedOut,
    #[error("cannot write the index: {0}; check the disk that holds the data folder, and its free space")]
    Write(String),
}

pub type Result<T> = std::result::Result<T, IndexError>;

/// Shards are mapped into memory, so a failed read is damage and not a passing fault.
fn damaged(error: impl ToString) -> IndexError {
    IndexError::Damaged(error.to_string())
}

fn unwritable(error: tantivy::TantivyError) -> IndexError {
    match error {
        tantivy::TantivyError::DataCorruption(_) | tantivy::TantivyError::OpenReadError(_) => damaged(error),
        _ => IndexError::Write(error.to_string()),
    }
}

/// Runs `read` and turns a panic into an error, since tantivy may panic on damaged files.
fn catch_panic<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(read)).unwrap_or(Err(IndexError::Panicked))
}

fn check_deadline(deadline: std::time::Instant) -> Result<()> {
    if std::time::Instant::now() < deadline { Ok(()) } else { Err(IndexError::TimedOut) }
}
