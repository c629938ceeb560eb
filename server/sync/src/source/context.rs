//! What all the sources of a server share.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
#[cfg(not(test))]
pub(super) use ymem_backend::Sandbox;
#[cfg(test)]
pub(super) use ymem_backend::fake::Sandbox;
use ymem_backend::{CpuPermits, Watcher};
use ymem_model::Role;
use ymem_source::{Alarm, Catalog};
use ymem_store::History;

use super::labels::RecordIndexing;

pub struct Context {
    pub catalog: Catalog,
    pub history: History,
    /// One is held for each thread that indexes in bulk.
    pub permits: CpuPermits,
    /// One is held for each document that is being parsed.
    pub extractors: CpuPermits,
    /// One is held for each document that OCR is reading.
    pub recognisers: CpuPermits,
    /// One is held from before a scan reads a large note until it has stored it.
    pub large_notes: CpuPermits,
    /// Idle parser processes, kept for the next document.
    pub sandboxes: Mutex<Vec<Sandbox>>,
    /// Counts searches, so that work which can wait knows when they pause.
    pub searches: AtomicU64,
    /// Wakes the scheduler.
    pub alarm: Arc<Alarm>,
    pub watcher: Option<Watcher>,
    pub role: Role,
    pub records: RecordIndexing,
}

impl Context {
    pub fn new(
        catalog: Catalog,
        history: History,
        watcher: Option<Watcher>,
        role: Role,
        records: RecordIndexing,
    ) -> Self {
        let permits = CpuPermits::per_core();
        let extractors = CpuPermits::per_core();
        let recognisers = CpuPermits::new(1);
        Self {
            catalog,
            history,
            permits,
            extractors,
            recognisers,
            large_notes: CpuPermits::per_core(),
            sandboxes: Mutex::default(),
            searches: AtomicU64::new(0),
            alarm: Arc::default(),
            watcher,
            role,
            records,
        }
    }
}
