//! How a source stands with the OpenSearch cluster that indexes its text.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClusterHealth {
    /// About how many changes the cluster lacks.
    pub behind: u64,
    /// Why it cannot be searched, or takes no changes.
    pub fault: Option<ClusterFault>,
}

/// It names no address, so any reader may be told it.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClusterFault {
    Unreachable,
    Slow,
    Untrusted,
    SignIn,
    Full,
    Busy,
    Failed,
}

/// The end of a sentence that begins "its cluster".
impl fmt::Display for ClusterFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unreachable => "cannot be reached",
            Self::Slow => "did not answer in time",
            Self::Untrusted => "has a certificate that is not trusted",
            Self::SignIn => "does not let ymem in",
            Self::Full => "is full or read-only",
            Self::Busy => "is too busy",
            Self::Failed => "has failed",
        })
    }
}
