//! How a source stands in this run: reachable or not, and how far its refresh has got.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use ymem_backend::rules::Reason;
use ymem_backend::{Fault, FaultKind};
use ymem_model::{Notice, Problem, Progress, State, is_within};

use crate::persisted::Hold;

pub const MOUNT_GONE: &str = "its mount is gone; mount it again";

pub fn offline_reason(fault: &Fault) -> String {
    match fault.kind {
        FaultKind::NotFound => "its folder is missing, or is no folder; check the path, or mount the share".to_owned(),
        FaultKind::Stalled | FaultKind::Unreachable => fault.to_string(),
        _ => format!("its folder cannot be listed: {fault}"),
    }
}

/// What this run has learnt about the source. What must outlast the run is in [`crate::PersistedState`].
#[derive(Default)]
pub struct RuntimeState {
    /// A scan has ended or been given up.
    pub verified: bool,
    pub checked_at: Option<i64>,
    pub build_seconds: f64,
    pub progress: Option<Progress>,
    /// Since when the scan has been waiting for the source.
    pub waiting_since: Option<Instant>,
    /// Paths that could not be indexed, and why.
    pub skipped: BTreeMap<String, Problem>,
    /// How many names were passed over on purpose.
    pub ignored: BTreeMap<Reason, u64>,
    /// Files and folders whose stored copies could not be checked.
    pub unchecked: Arc<BTreeSet<String>>,
    /// Paths that refused to open in the last scan.
    pub denied: BTreeSet<String>,
    /// Why the last refresh failed on the local disk.
    pub fault: Option<String>,
    /// Why the scans and pictures that wait for OCR cannot be read.
    pub ocr_fault: Option<String>,
    /// The real path of the root, while it is watched.
    pub watched_root: Option<String>,
}

/// The source's state at one moment.
pub struct StateSnapshot {
    pub state: State,
    pub reason: Option<String>,
    pub holds: Vec<Hold>,
    /// Not everything is searchable yet.
    pub incomplete: bool,
    /// The data folder has failed, so the stored copies may lag behind the files.
    pub has_fault: bool,
    pub unchecked: Arc<BTreeSet<String>>,
    /// The caller sees nothing in the source, since it mirrors permissions and the caller's account is not known.
    pub lacks_account: bool,
}

impl StateSnapshot {
    /// Whether writes at `path` are refused.
    pub fn blocks(&self, path: &str) -> bool {
        self.state == State::Offline || self.holds.iter().any(|hold| is_within(path, &hold.folder))
    }

    /// Why writes at `path` are refused. It names no other held folder, which the caller may not be allowed to see.
    pub fn reason_to_block(&self, path: &str, source: &str) -> Option<String> {
        if self.state == State::Offline {
            return Some(self.reason.clone().unwrap_or_default());
        }
        self.holds.iter().find(|hold| is_within(path, &hold.folder)).map(|hold| hold.describe(0, source))
    }

    pub fn is_stale(&self, path: &str) -> bool {
        self.blocks(path) || ymem_model::ancestors(path).any(|place| self.unchecked.contains(place))
    }

    /// What a reader of this source must know.
    pub fn notice(&self, source: &str) -> Option<Notice> {
        let source = source.to_owned();
        match &self.reason {
            _ if self.lacks_account => Some(Notice::NoAccount { source }),
            Some(reason) => Some(Notice::SourceUnavailable { source, state: self.state, reason: reason.clone() }),
            None if self.has_fault => Some(Notice::DataFolderFault { source }),
            None if self.incomplete => Some(Notice::StillIndexing { source }),
            None => None,
        }
    }

    /// Whether the source is offline because its folder is no longer on its mount.
    pub fn is_mount_gone(&self) -> bool {
        // Format 1 of `source.json` keeps the reason as this sentence.
        self.reason.as_deref() == Some(MOUNT_GONE)
    }
}
