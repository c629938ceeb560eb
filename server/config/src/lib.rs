//! `config.json`: where it is, what it may hold, and edits that keep the rest of it as written.
//!
//! Raw text becomes a validated [`Config`] here, once. This crate never touches a source's folder.
//! Internal to ymem: no stable API.

mod access;
mod address;
mod edit;
mod fields;
mod files;
mod globs;
mod identity;
mod ldap;
mod location;
mod ocr;
mod opensearch;
mod parse;
mod permissions;
mod remote;
mod schema;
mod secrets;
mod semantic;
mod tls;
mod urls;
mod web;
mod windows_path;

use std::path::PathBuf;

pub use access::{Audit, Auth, AuthMode, Names, Oidc};
pub use address::{Address, Scheme, Share, ShareUrl, url_path};
pub use edit::{Draft, json_input};
pub use files::{open_to_lock, sync, write_atomically};
pub use globs::Globs;
pub use identity::{AgentId, Group, Member};
pub use ldap::Ldap;
pub use location::{SYSTEM_CONFIG, absolute, home, locate, numbered_folders, private_dir, variable};
pub use ocr::{Ocr, OcrChoice};
pub use opensearch::{Engine, OpenSearch};
pub use parse::{defaults_with_data_dir_of, parse_config, read_text};
pub use permissions::{FolderRule, Permissions, rule_path};
pub use remote::{Remote, server_url};
pub use schema::{Config, DEFAULT_POLL_SECONDS, DEFAULT_PORT, Scoring, SourceConfig, SourceName, Upkeep};
pub use secrets::{read_password, read_token, write_private};
pub use semantic::{Provider, Reranker, Semantic};
pub use tls::{Certificate, MAKE_CERTIFICATE, Tls, crypto};
pub use urls::{host_of, is_loopback, is_secure, without_mcp, without_port};
pub use web::{
    Connections, authorities_in, certificate_failure, is_untrusted, may_have_arrived, web_client, web_client_trusting,
    web_failure,
};
pub use windows_path::{WindowsRoot, comparable, folder_name, unmounted_address};

/// The newest config format that this build reads.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{}, line {line}: {problem}", file.display())]
    Invalid { file: PathBuf, line: usize, problem: String },
    #[error("there is no config at {}; create one with `ymem-config source add`", .0.display())]
    Missing(PathBuf),
    #[error("{0}")]
    Refused(String),
    #[error("cannot {action} {}: {cause}", file.display())]
    Io { action: &'static str, file: PathBuf, cause: std::io::Error },
}

/// The candidate that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let similarity = |candidate: &str| strsim::jaro_winkler(&given, &candidate.to_lowercase());
    candidates.into_iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
}

/// As [`nearest`], if that is so like `given` that it may be a typing mistake.
pub fn similar<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LEAST_SIMILARITY: f64 = 0.8;
    nearest(given, candidates)
        .filter(|own| strsim::jaro_winkler(&given.to_lowercase(), &own.to_lowercase()) >= LEAST_SIMILARITY)
}
