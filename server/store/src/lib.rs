//! Durable state in SQLite: each source's files and text, the write history, tokens, usage counts and the audit log.
//!
//! While a source is offline, its store is the only copy available and cannot be rebuilt, so every schema has numbered
//! migrations. Nothing here knows how text is analysed or why a file changed. Internal to ymem: no stable API.

mod audit;
mod changes;
mod data_dir;
mod database;
mod history;
mod reader;
mod rows;
mod store;
mod texts;
mod tokens;
mod usage;
mod version;

pub use audit::{AuditFile, Event};
pub use changes::{Changes, Put};
pub use data_dir::{DataDir, open_or_set_aside};
pub use database::{StoreError, set_aside};
pub use history::{History, Intent, Outcome, Retention, Write};
pub use reader::{PIECE_BYTES, Reader};
pub use rows::{
    Change, Counts, Described, Document, FileStat, Identity, KnownFile, Named, NewFile, Remembered, Summarised,
};
pub use store::Store;
pub use texts::{PackedText, Position, Seek, TextId};
pub use tokens::{Binding, Grant, TokenFile};
pub use usage::{Usage, Use};
pub use version::Version;

pub type Result<T> = std::result::Result<T, StoreError>;
