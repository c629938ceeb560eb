//! Why a cluster gave no answer.

use serde_json::Value;
use ymem_index::{Failure, IndexError};
use ymem_model::ClusterFault;

#[derive(Clone, PartialEq, Debug, thiserror::Error)]
#[error("{fault} ({detail})")]
pub struct ClusterError {
    pub fault: ClusterFault,
    /// For admins. It may name addresses and files.
    pub detail: String,
}

impl ClusterError {
    pub fn new(fault: ClusterFault, detail: impl ToString) -> Self {
        Self { fault, detail: detail.to_string() }
    }

    /// From the status and the `error` of a reply, or of one item of a bulk request.
    pub(crate) fn of_reply(status: u16, error: &Value) -> Self {
        let cause = error["root_cause"].get(0).unwrap_or(error);
        let kind = cause["type"].as_str().unwrap_or_default();
        let fault = match status {
            _ if kind == "cluster_block_exception" && status != 503 => ClusterFault::Full,
            401 | 403 => ClusterFault::SignIn,
            429 => ClusterFault::Busy,
            502..=504 => ClusterFault::Unreachable,
            _ => ClusterFault::Failed,
        };
        match cause["reason"].as_str() {
            Some(reason) => Self::new(fault, format!("status {status}, {kind}: {reason:.300}")),
            None => Self::new(fault, format!("status {status}")),
        }
    }

    /// What an admin can do.
    pub fn advice(&self) -> &'static str {
        match self.fault {
            ClusterFault::Unreachable => "start the cluster, or check opensearch.urls",
            ClusterFault::Slow | ClusterFault::Busy => "wait, or give the cluster more memory or nodes",
            ClusterFault::Untrusted => "set opensearch.ca_file to the certificate of the cluster's authority",
            ClusterFault::SignIn => "check opensearch.user and password_file, and that user's rights on the prefix",
            ClusterFault::Full => "free disk space on the cluster's nodes, or lift the index's block",
            ClusterFault::Failed => "see the cluster's log",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Shard(#[from] IndexError),
    #[error(transparent)]
    Cluster(#[from] ClusterError),
}

impl From<Failure> for SearchError {
    fn from((_, error): Failure) -> Self {
        Self::Shard(error)
    }
}

pub(crate) type Result<T, E = ClusterError> = std::result::Result<T, E>;
