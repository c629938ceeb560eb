//! Which files are embedded first: the newest, and those that are read most.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ymem_model::time::now_seconds;
use ymem_store::{Usage, Use};

const NANOS: i64 = 1_000_000_000;
/// A busy source has a new snapshot for each save, and the counts are not loaded for each.
const RELOAD_AFTER: Duration = Duration::from_secs(10);

/// How often one source's files have been read.
#[derive(Default)]
pub(super) struct Reads {
    by_path_hash: HashMap<u32, Use>,
    loaded_at: Option<Instant>,
}

impl Reads {
    /// If the counts cannot be read, the newest files go first.
    pub fn reload(&mut self, usage: &Usage, source_id: &str) {
        if self.loaded_at.is_none_or(|at| at.elapsed() > RELOAD_AFTER) {
            self.by_path_hash = usage.reads_of(source_id).unwrap_or_default();
            self.loaded_at = Some(Instant::now());
        }
    }

    /// A time in nanoseconds, of which the latest goes first. A file is as new as its last change or read, and each read
    /// divides its age further. So a note that has just been saved still goes before all others.
    pub fn urgency(&self, path_hash: u32, mtime_ns: i64) -> i64 {
        let Some(reads) = self.by_path_hash.get(&path_hash) else { return mtime_ns };
        let now_ns = now_seconds() * NANOS;
        let age_ns = now_ns.saturating_sub(mtime_ns.max(reads.last_used.saturating_mul(NANOS))).max(NANOS);
        mtime_ns.max(now_ns - age_ns / i64::from(reads.uses.max(1)))
    }
}
