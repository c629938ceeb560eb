//! The interface between the root of a search and a group of sources.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use ymem_index::{LeafHits, LeafRequest, ScoredPassage, Statistics};
use ymem_model::{DocumentRef, Hit, Notice, Refusal};

/// Some sources, opened for one query and one caller. The root calls the methods in this order.
///
/// Once it is open, only plain data goes in and out. A leaf shows nothing that its caller may not see, not even in its
/// statistics, and it gives up soon after a deadline.
pub trait Leaf: Send {
    /// Counts the `wanted` terms. The only leaf of a search is given `None`, and chooses them itself.
    fn statistics(&mut self, wanted: Option<&[bool]>, deadline: Instant) -> Result<Statistics, LeafError>;

    /// Scores by `statistics`, which are those of all leaves together, so that scores compare across leaves.
    fn search(
        &mut self,
        statistics: &Statistics,
        request: &LeafRequest,
        deadline: Instant,
    ) -> Result<LeafHits, LeafError>;

    /// The text and the provenance of passages that `search` gave, in the same order. One that cannot be read is a
    /// refusal in its place.
    fn fetch(
        &mut self,
        passages: &[ScoredPassage],
        request: FetchRequest,
    ) -> Result<Vec<Result<Hit, Refusal>>, LeafError>;

    /// The first of its files that have this content, and how many there are, as far as it knows without waiting.
    fn copies(&self, _content: u64) -> (Vec<DocumentRef>, usize) {
        (Vec::new(), 0)
    }
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct FetchRequest {
    pub snippet_chars: usize,
    pub explain: bool,
}

#[derive(Debug)]
pub enum LeafError {
    TimedOut,
    /// The search can be tried again without this source.
    SourceFailed {
        source: String,
        /// `None` if the caller is not to be told of it.
        notice: Option<Notice>,
    },
    /// Its statistics were a guess, and a wrong one. It now has the true ones, so the search can be tried again.
    GuessedWrong,
}
