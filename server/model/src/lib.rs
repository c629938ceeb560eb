//! What the other crates say to each other: paths, times, refusals, notices, and the arguments and results of the
//! use cases.
//!
//! It is plain data that touches no disk. Internal to ymem: no stable API.

mod access;
mod clients;
mod cluster;
mod digest;
mod document;
mod find;
mod grep;
mod health;
mod kind;
mod listing;
mod notice;
mod original;
mod owner;
mod path;
mod plural;
mod problem;
mod refresh;
mod refusal;
mod relay;
mod search;
mod state;
mod table;
pub mod time;
mod unread;
mod write;
mod zone;

pub use access::{
    AccessArgs, AccessCheck, AccessExplained, AuditArgs, AuditEntry, Audited, Issued, SignInArgs, SignInMethods,
    TokenArgs, TokenInfo,
};
pub use clients::{ClientIdentity, DescribeClients, Snippet, Snippets};
pub use cluster::{ClusterFault, ClusterHealth};
pub use digest::digest;
pub use document::{Document, DocumentRef, HistoryEntry, Item, ReadArgs, Section, View, ViewArgs};
pub use find::{FileEntry, Files, FindArgs};
pub use grep::{GrepArgs, Grepped, MatchingFile, MatchingLine};
pub use health::{Health, IndexInfo, PublicHealth, SourceHealth};
pub use kind::{Admission, FOLDER_KIND, kind_of, kinds};
pub use listing::{
    Edit, FileInfo, Folder, Ignored, ListArgs, Recent, RecentArgs, Skipped, SkippedFiles, SourceInfo, Sources,
};
pub use notice::{ModelState, Notice, Notices, ShownPart};
pub use original::{FilePart, OriginalArgs, PAGE_COUNT_HEADER, PageImage};
pub use owner::{Owner, Role};
pub use path::{DocPath, ancestors, is_within, join, new_name_problem, split};
pub use plural::counted;
pub use problem::Problem;
pub use refresh::{Confirmed, Reindexed, Tally};
pub use refusal::{Code, Refusal};
pub use relay::{PassedCaller, RELAY_HEADER, Relayed};
pub use search::{
    Explanation, Facet, Facets, Found, Hit, MAX_QUERY_CHARS, Relative, ScopeArgs, SearchArgs, SiteScoring, rounded,
};
pub use state::{Progress, State};
pub use table::{Queried, Rows, TableArgs};
pub use unread::Unread;
pub use write::{
    ChangedLines, DeleteArgs, Deleted, MergeArgs, Merged, Place, RenameArgs, Renamed, ReplaceArgs, Replaced,
    RestoreArgs, Restored, SaveArgs, Saved, SimilarTerms,
};
pub use zone::{
    AGENTS, ARCHIVE, KV, OWNER_LABEL, PRIVATE, RECORDS, TASKS, TIMELINE, Zone, agent_file, is_owners_folder, loose_path,
};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub type Result<T> = std::result::Result<T, Refusal>;

/// How many threads can run at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
