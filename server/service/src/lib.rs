//! The use cases (search, read, write, refresh) and every rule about them.
//!
//! MCP, REST and the command lines all call these methods and share their result types. This crate
//! knows no protocol and no terminal. Its methods block. Internal to ymem: no stable API.

mod audit;
mod history;
mod nearest;
mod tokens;

mod checks;
mod health;
mod links;
mod listing;
mod read;
mod refresh;
mod search;
mod service;
mod setup;
mod view;
mod write;

pub use audit::audit_log;
pub use checks::{Finding, Level, check_data_dir, check_folder};
pub use health::{health, health_for_metrics, public_health, watched_folders};
pub use history::{history, restore};
pub use listing::{list_sources, recent};
pub use read::get_document;
pub use refresh::{confirm, reindex};
pub use search::{search, search_labelled};
pub use service::Service;
pub use setup::{Setup, check_config, effective_settings};
pub use tokens::{as_agent, issue_token, list_tokens, revoke_token};
pub use view::view;
pub use write::{check_length, delete, merge, rename, replace, save};
pub use ymem_backend::run_if_worker;
