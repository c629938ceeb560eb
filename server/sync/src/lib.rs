//! Keeps one source's store and shard true to its folder: scans, holds, the document backlog and write transactions.
//!
//! This crate decides what to believe about a source. It knows nothing of callers or their rights. Internal to ymem:
//! no stable API.

mod refresh;
#[cfg(test)]
mod rig;
mod scan;
mod schedule;
mod source;
mod timing;
mod write;

pub use schedule::Scheduler;
pub use source::{
    Catalog, Context, Covered, DataResult, Feeder, MAX_CRASHES, RecordIndexing, ScanRequest, Settings, Source,
    SourceData, Stage, StateSnapshot, Tracked, Whereabouts, catch_up, ocr_engine, release_freed_memory,
    yield_to_searches,
};
pub use write::{
    Original, RENAME, RESTORE, WriteOrigin, WriteTransaction, existing_path, is_member, make_searchable, with_extension,
};
pub use ymem_backend::rules::extensions;
