//! The use cases (search, read, write, refresh) and every rule about them.
//!
//! MCP, REST and the command lines all call these methods and share their result types. This crate
//! knows no protocol and no terminal. Its methods block. Internal to ymem: no stable API.

mod catalog;
mod data_dir;
#[cfg(test)]
mod fake;
mod gate;
mod health;
mod links;
mod listing;
mod path;
mod read;
mod refresh;
mod refusal;
mod rules;
mod scan;
mod search;
mod service;
mod setup;
mod source;
mod time;
mod write;

pub use data_dir::{DataDir, Owner, Role};
pub use gate::{AgentId, Caller};
pub use health::{Health, SourceHealth};
pub use listing::{Folder, Ignored, ListArgs, Recent, RecentArgs, Skipped, SourceInfo, Sources};
pub use read::{Document, DocumentRef, ReadArgs};
pub use refresh::{Confirmed, Reindexed, Tally};
pub use refusal::{Code, Refusal};
pub use search::{Found, Hit, MAX_QUERY_CHARS, SearchArgs};
pub use service::Service;
pub use setup::{Setup, check_config, describe_folder, effective_settings};
pub use source::{Progress, State};
pub use write::{
    DeleteArgs, Deleted, HistoryEntry, MergeArgs, Merged, RenameArgs, Renamed, ReplaceArgs, Replaced, Restored,
    SaveArgs, Saved,
};
pub use ymem_source::run_if_worker;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub type Result<T> = std::result::Result<T, Refusal>;
