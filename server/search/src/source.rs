//! A source as one search sees it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use ymem_auth::{Caller, Visibility};
use ymem_config::Config;
use ymem_index::{Query, Snapshot, Target, VectorScorer};
use ymem_model::Notice;
use ymem_opensearch::{ClusterError, Index};
use ymem_sync::{Feeder, Settings, Source, SourceData, StateSnapshot};

use crate::semantic::{Models, VectorQuery, vector_queries};

pub struct SearchedSource {
    pub source: Arc<Source>,
    pub settings: Arc<Settings>,
    pub state: StateSnapshot,
    pub data: Arc<SourceData>,
    /// The shard's snapshot, without the files that the caller may not see.
    pub snapshot: Arc<Snapshot>,
    /// `None` unless it is searched by meaning.
    pub vector_query: Option<VectorQuery>,
    /// A cluster has the postings of the snapshot's text.
    pub is_clustered: bool,
    /// This sends the store's changes to the cluster.
    pub feeder: Option<Arc<Feeder>>,
    /// The source's index in the cluster. It is looked up once, however often the search is tried.
    pub cluster_index: OnceLock<Result<Arc<Index>, ClusterError>>,
}

impl SearchedSource {
    /// Leaves out those that cannot be searched. A notice then says why.
    pub fn open_all(sources: &[Arc<Source>], caller: &Caller, notices: &mut Vec<Notice>) -> Vec<Self> {
        notices.extend(caller.notice());
        match sources.first() {
            Some(source) => _ = source.context.searches.fetch_add(1, Ordering::Relaxed),
            None => notices.push(Notice::NoSources),
        }
        sources.iter().filter_map(|source| Self::open(source, caller, notices)).collect()
    }

    fn open(source: &Arc<Source>, caller: &Caller, notices: &mut Vec<Notice>) -> Option<Self> {
        let visibility = Visibility::of(caller, source);
        let state = visibility.state_snapshot(source);
        notices.extend(state.notice(&source.name()));
        let data = source.data().ok()?;
        // A rebuild may replace the shard at any moment, and its snapshot goes only with its own index in a cluster.
        let (shard, snapshot, feeder) = loop {
            let shard = data.shard();
            let snapshot = visibility.snapshot(&data);
            let feeder = data.feeders.of_shard(shard.index_settings());
            if Arc::ptr_eq(&shard, &data.shard()) {
                break (shard, snapshot, feeder);
            }
        };
        match source.report(snapshot) {
            Ok(snapshot) => Some(Self {
                source: source.clone(),
                settings: source.settings(),
                state,
                data,
                snapshot,
                vector_query: None,
                is_clustered: shard.index_settings().is_clustered,
                feeder,
                cluster_index: OnceLock::new(),
            }),
            Err(refusal) => {
                notices.push(Notice::from(&refusal));
                None
            }
        }
    }

    pub fn name(&self) -> String {
        self.settings.source.name.to_string()
    }

    pub fn target(&self) -> Target<'_> {
        let vector_scorer = self.vector_query.as_ref().map(|vector_query| vector_query as &dyn VectorScorer);
        Target {
            name: self.settings.source.name.as_str(),
            snapshot: &self.snapshot,
            boosts: &self.settings.boosts,
            vector_scorer,
        }
    }
}

/// Embeds the query, and gives its vector to each of the `sources` that is searched by meaning.
pub fn embed_for(
    sources: &mut [SearchedSource],
    models: &Arc<Models>,
    config: &Config,
    caller: &Caller,
    query: &Query,
    notices: &mut Vec<Notice>,
) {
    let parts: Vec<_> =
        sources.iter().map(|searched| (&*searched.source, &*searched.data, &*searched.snapshot)).collect();
    let queries = vector_queries(models, config, caller, query.text(), &parts, notices);
    for (searched, vector_query) in sources.iter_mut().zip(queries) {
        searched.vector_query = vector_query;
    }
}
