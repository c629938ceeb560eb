//! What ymem keeps for one source: its data on the local disk, its state, and the queues and locks by which scans,
//! parsers and writes take turns.
//!
//! Nothing here touches the source's own files. Internal to ymem: no stable API.

mod alarm;
mod backlog;
mod catalog;
mod cooldown;
mod crash_marker;
mod data;
mod error;
mod facts;
mod feeder;
mod feeders;
mod mirrored;
mod path_locks;
mod persisted;
mod rule_folders;
mod scan_queue;
mod state;
mod threads;

pub use alarm::Alarm;
pub use backlog::{Backlog, DocumentJob, Stage};
pub use catalog::{Catalog, UnusedData};
pub use cooldown::Cooldowns;
pub use crash_marker::Marker;
pub use data::SourceData;
pub use error::{DataError, DataResult};
pub use facts::{MAX_CRASHES, facts, is_indexed};
pub use feeder::Feeder;
pub use feeders::Feeders;
pub use path_locks::{PathLocks, ReadWatch, WriteGuard};
pub use persisted::{Hold, MountCheck, PersistedState, RootIdentity};
pub use rule_folders::{Covered, RuleFolder, Tracked, Whereabouts};
pub use scan_queue::{Due, ScanJob, ScanQueue, ScanRequest, Scope, Waiter};
pub use state::{MOUNT_GONE, RuntimeState, StateSnapshot, offline_reason};
pub use threads::{release_freed_memory, yield_to_searches};
