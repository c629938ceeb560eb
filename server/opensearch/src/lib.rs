//! The postings of a source's text in an OpenSearch cluster: keeping them there, and searching them.
//!
//! The source's shard keeps everything else, and decides which files exist and who may see them. Internal to ymem: no
//! stable API.

mod batch;
mod clauses;
mod cluster;
mod counting;
mod error;
mod excerpts;
mod index;
mod schema;
mod searcher;
mod shortlist;

pub use batch::Batch;
pub use cluster::{Cluster, ClusterState};
pub use error::{ClusterError, SearchError};
pub use index::{Generations, Index};
pub use searcher::{ClusterHits, ClusterSearcher, MAX_FACETED_FILES};
