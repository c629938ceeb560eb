//! The leaf for a source whose text is indexed by an OpenSearch cluster.

use std::time::{Duration, Instant};

use ymem_auth::Caller;
use ymem_index::{Filter, LeafHits, LeafRequest, Query, ScoredPassage, Statistics, count_needed_terms};
use ymem_model::{ClusterFault, DocumentRef, Hit, Notice, Refusal};
use ymem_opensearch::{ClusterSearcher, MAX_FACETED_FILES, SearchError};

use crate::leaf::{FetchRequest, Leaf, LeafError};
use crate::local::{LocalLeaf, report_shard_failure};
use crate::source::SearchedSource;

/// How long a search waits for the cluster to get the few changes that it lacks.
const CATCH_UP_WAIT: Duration = Duration::from_secs(1);

pub struct ClusterLeaf<'a> {
    searched: &'a SearchedSource,
    searcher: ClusterSearcher<'a>,
    /// The source's own shard, through which the hits are fetched.
    shard: LocalLeaf<'a>,
    is_behind: bool,
    lacks_facets: bool,
}

impl<'a> ClusterLeaf<'a> {
    pub fn open(
        searched: &'a SearchedSource,
        caller: &'a Caller,
        query: &'a Query,
        filter: &'a Filter<'a>,
        deadline: Instant,
    ) -> Result<Self, LeafError> {
        let feeder = searched.feeder.as_ref().ok_or_else(|| missing(searched, ClusterFault::Unreachable))?;
        let index = searched.cluster_index.get_or_init(|| feeder.index(deadline));
        let index = index.as_ref().map_err(|error| missing(searched, error.fault))?;
        let is_behind = !feeder.reaches(searched.snapshot.seq, deadline.min(Instant::now() + CATCH_UP_WAIT));
        let searcher = ClusterSearcher::new(index, searched.target(), query, filter, deadline);
        Ok(Self {
            searched,
            searcher: searcher.map_err(|error| report(searched, error))?,
            shard: LocalLeaf::open(std::slice::from_ref(searched), caller, query, filter)?,
            is_behind,
            lacks_facets: false,
        })
    }

    /// What the search has left out.
    pub fn notices(&self) -> Vec<Notice> {
        let source = || self.searched.name();
        let fault = self.searched.feeder.as_ref().and_then(|feeder| feeder.error()).map(|error| error.fault);
        let behind = self.is_behind.then(|| Notice::ClusterBehind { source: source(), fault });
        let facets = self.lacks_facets.then(|| Notice::TooManyForFacets { source: source(), limit: MAX_FACETED_FILES });
        behind.into_iter().chain(facets).collect()
    }
}

impl Leaf for ClusterLeaf<'_> {
    fn statistics(&mut self, wanted: Option<&[bool]>, deadline: Instant) -> Result<Statistics, LeafError> {
        let mut count = |wanted: &[bool]| self.searcher.statistics(wanted, deadline);
        let statistics = match wanted {
            Some(wanted) => count(wanted),
            None => count_needed_terms(self.shard.query, count),
        };
        statistics.map_err(|error| report(self.searched, error))
    }

    fn search(
        &mut self,
        statistics: &Statistics,
        request: &LeafRequest,
        deadline: Instant,
    ) -> Result<LeafHits, LeafError> {
        let found =
            self.searcher.search(statistics, request, deadline).map_err(|error| report(self.searched, error))?;
        self.is_behind |= found.has_raced;
        self.lacks_facets = found.lacks_facets;
        Ok(found.hits)
    }

    fn fetch(
        &mut self,
        passages: &[ScoredPassage],
        request: FetchRequest,
    ) -> Result<Vec<Result<Hit, Refusal>>, LeafError> {
        self.shard.fetch(passages, request)
    }

    fn copies(&self, content: u64) -> (Vec<DocumentRef>, usize) {
        self.shard.copies(content)
    }
}

fn missing(searched: &SearchedSource, fault: ClusterFault) -> LeafError {
    let source = searched.name();
    LeafError::SourceFailed { notice: Some(Notice::ClusterMissing { source: source.clone(), fault }), source }
}

/// After a failure of the cluster, the feeder checks it, so that later searches do not wait for one that is down.
fn report(searched: &SearchedSource, error: SearchError) -> LeafError {
    match error {
        SearchError::Shard(error) => report_shard_failure(std::slice::from_ref(searched), (0, error)),
        SearchError::Cluster(error) => {
            tracing::warn!(source = searched.name(), error = ?error.to_string(), "a search of the cluster failed");
            searched.feeder.iter().for_each(|feeder| feeder.check());
            missing(searched, error.fault)
        }
    }
}
