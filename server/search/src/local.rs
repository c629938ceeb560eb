//! The leaf for the sources that this server indexes itself. All their shards are searched as one index.

use std::time::Instant;

use ymem_auth::Caller;
use ymem_index::{
    Failure, Filter, IndexError, LeafHits, LeafRequest, Query, ScoredPassage, Searcher, Statistics, map_in_parallel,
};
use ymem_model::{DocumentRef, Hit, Notice, Refusal};

use crate::hit::present;
use crate::leaf::{FetchRequest, Leaf, LeafError};
use crate::relatives::{MAX_COPIES, add_copies, add_relatives, copies_of};
use crate::source::SearchedSource;

pub struct LocalLeaf<'a> {
    sources: &'a [SearchedSource],
    caller: &'a Caller,
    pub query: &'a Query,
    searcher: Searcher<'a>,
}

impl<'a> LocalLeaf<'a> {
    pub fn open(
        sources: &'a [SearchedSource],
        caller: &'a Caller,
        query: &'a Query,
        filter: &'a Filter<'a>,
    ) -> Result<Self, LeafError> {
        let targets = sources.iter().map(SearchedSource::target).collect();
        let searcher =
            Searcher::new(targets, query, filter).map_err(|failure| report_shard_failure(sources, failure))?;
        Ok(Self { sources, caller, query, searcher })
    }
}

impl Leaf for LocalLeaf<'_> {
    fn statistics(&mut self, wanted: Option<&[bool]>, deadline: Instant) -> Result<Statistics, LeafError> {
        self.searcher.statistics(wanted, deadline).map_err(|failure| report_shard_failure(self.sources, failure))
    }

    fn search(
        &mut self,
        statistics: &Statistics,
        request: &LeafRequest,
        deadline: Instant,
    ) -> Result<LeafHits, LeafError> {
        self.searcher
            .search(statistics, request, deadline)
            .map_err(|failure| report_shard_failure(self.sources, failure))
    }

    fn fetch(
        &mut self,
        passages: &[ScoredPassage],
        request: FetchRequest,
    ) -> Result<Vec<Result<Hit, Refusal>>, LeafError> {
        let fetched = map_in_parallel(passages, |passage| {
            let place = self.searcher.place(passage.id)?;
            let searched = &self.sources[passage.id.shard];
            let mut hit = present(searched, self.caller, self.query, place, passage.score, request);
            if let Ok(hit) = &mut hit {
                add_copies(hit, passage, self.sources)?;
                add_relatives(hit, searched).map_err(|error| (passage.id.shard, error))?;
            }
            Ok(searched.source.report(hit))
        });
        fetched
            .into_iter()
            .collect::<Result<_, Failure>>()
            .map_err(|failure| report_shard_failure(self.sources, failure))
    }

    fn copies(&self, content: u64) -> (Vec<DocumentRef>, usize) {
        // The search has just read the same shards, and reported any that is damaged.
        copies_of(None, content, self.sources, MAX_COPIES).unwrap_or_default()
    }
}

/// Tells the source whose shard has failed, so that it checks or rebuilds the shard.
pub fn report_shard_failure(sources: &[SearchedSource], (shard, error): Failure) -> LeafError {
    if matches!(error, IndexError::TimedOut) {
        return LeafError::TimedOut;
    }
    let SearchedSource { source, settings, .. } = &sources[shard];
    let notice = Some(Notice::from(&source.report_fault(error.into())));
    LeafError::SourceFailed { source: settings.source.name.to_string(), notice }
}
