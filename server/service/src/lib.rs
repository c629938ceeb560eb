//! The running [`Service`], and a function for each use case: search, read, write, refresh and the rest.
//!
//! A use case asks `ymem_auth` what its caller may do, and then calls `ymem_search` or `ymem_sync`. It blocks, and knows
//! no protocol and no terminal. Internal to ymem: no stable API.

mod access;
mod audit;
mod checks;
mod guarded;
mod headings;
mod health;
mod history;
mod links;
mod listing;
mod nearest;
mod original;
mod read;
mod refresh;
mod remotes;
mod replace;
mod search;
mod service;
mod setup;
mod sign_in;
mod similar_terms;
mod skipped;
mod table;
mod tokens;
mod typed_path;
mod view;
mod write;

pub use access::explain_access;
pub use audit::audit_log;
pub use checks::{Finding, Level, check_cluster, check_data_dir, check_source};
pub use health::{health, health_for_metrics, public_health, watched_folders};
pub use history::{history, restore, restore_as_admin};
pub use listing::{list_sources, recent};
pub use original::{file_part, page_image};
pub use read::get_document;
pub use refresh::{confirm, reindex};
pub use remotes::forward;
pub use replace::replace;
pub use search::{answer_as_leaf, find, grep, search, search_labelled};
pub use service::Service;
pub use setup::{Setup, check_config, effective_settings};
pub use sign_in::{issue_own_token, sign_in};
pub use skipped::skipped_files;
pub use table::query_table;
pub use tokens::{as_agent, explain_token, issue_token, list_tokens, revoke_token};
pub use view::view;
pub use write::{check_length, delete, merge, rename, save};
pub use ymem_backend::run_if_worker;
