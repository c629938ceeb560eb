//! The validated settings.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Address, Audit, Auth, ConfigError, FolderRule, Globs, Member, Permissions, Tls, comparable};

pub const DEFAULT_PORT: u16 = 7083;
pub const DEFAULT_POLL_SECONDS: u32 = 60;

/// Every key with its default filled in. `docs/config.md` describes them.
#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct Config {
    pub host: String,
    pub port: u16,
    /// Seconds between scans. `None` uses the default, which grows if scans are slow.
    pub poll_interval: Option<u32>,
    /// The extensions to index, in lower case and without the dot. `None` means every format that ymem reads.
    pub extensions: Option<Vec<String>>,
    /// Extensions to index in addition, in the same form.
    pub extra_extensions: Vec<String>,
    pub chunk_size: usize,
    pub chunk_overlap: usize,
    pub max_results: usize,
    pub snippet_chars: usize,
    pub max_doc_chars: usize,
    pub max_create_chars: usize,
    pub max_file_mb: u64,
    pub max_cached_docs: Option<u64>,
    pub max_concurrent_requests: usize,
    pub io_timeout: u64,
    pub io_concurrency: usize,
    pub extract_timeout: u64,
    pub extract_memory_mb: u64,
    pub history_days: u32,
    pub history_max_mb: u64,
    pub domain_terms: Vec<String>,
    /// Groups of words and phrases that find each other.
    pub synonyms: Vec<Vec<String>>,
    pub allow_mcp_delete: bool,
    /// A hit's `related` also names the notes that it links to, or that link to it.
    pub link_graph: bool,
    /// The instructions tell agents to store what they learn without being asked.
    pub auto_save: bool,
    pub scoring: Scoring,
    pub sources: Vec<SourceConfig>,
    pub auth: Auth,
    pub tls: Option<Tls>,
    pub audit: Audit,
    pub upkeep: Option<Upkeep>,
    pub semantic: crate::Semantic,
    pub ocr: crate::Ocr,
    pub opensearch: Option<crate::OpenSearch>,
    /// The address that clients use, without `/mcp`, if it is not the one that the server listens on.
    pub public_url: Option<String>,
    pub client_timeout: u64,
    pub search_timeout_ms: u64,
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<String>,
    pub data_dir: PathBuf,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct SourceConfig {
    pub name: SourceName,
    #[serde(flatten)]
    pub address: Address,
    pub writable: bool,
    pub description: String,
    /// The global scoring settings, overridden by any that this source sets.
    pub scoring: Scoring,
    pub poll_interval: Option<u32>,
    pub include: Globs,
    pub exclude: Globs,
    /// Takes the place of the config's own `extensions`.
    pub extensions: Option<Vec<String>>,
    pub extra_extensions: Vec<String>,
    /// Whether the files of other kinds are known by name. `None` means yes, unless `extensions` is set.
    pub catalog: Option<bool>,
    /// The standard name of the encoding of files that are neither UTF-8 nor marked. `None` has it guessed.
    pub encoding: Option<String>,
    pub open_as: Option<String>,
    /// `/file` and `/page` work.
    pub downloads: bool,
    pub ocr: bool,
    pub memory: bool,
    pub semantic: bool,
    pub engine: crate::Engine,
    /// Who may read the source. `None` means everyone who is signed in.
    pub readers: Option<Vec<Member>>,
    pub writers: Option<Vec<Member>>,
    pub rules: Vec<FolderRule>,
    pub permissions: Permissions,
    /// The share lets a person open a file whatever the folders above it allow, as Windows does.
    pub bypass_traverse: bool,
}

impl SourceConfig {
    pub fn mirrors(&self) -> bool {
        self.permissions == Permissions::Mirror
    }

    /// Whether callers may have other rights in some of its folders than in others.
    pub fn is_restricted(&self) -> bool {
        self.mirrors() || !self.rules.is_empty()
    }

    /// Everyone who is named in its own lists, or in a rule.
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        let of_rules = self.rules.iter().flat_map(|rule| [&rule.readers, &rule.writers]);
        [&self.readers, &self.writers].into_iter().chain(of_rules).flatten().flatten()
    }
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Scoring {
    pub recency_window_days: f64,
    pub recency_bonus: f64,
    pub path_match_bonus: f64,
    pub strip_wikilinks: bool,
    pub historical_keywords: Vec<String>,
    pub historical_penalty: f64,
}

/// The schedule on which memory sources are tidied.
#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
pub struct Upkeep {
    pub every_hours: u32,
    pub decay: bool,
    pub archive: bool,
    pub days: u32,
    pub threshold: f64,
}

impl Upkeep {
    pub const DAYS: u32 = 180;
    pub const THRESHOLD: f64 = 0.4;
}

impl Default for Scoring {
    fn default() -> Self {
        Self {
            recency_window_days: 30.0,
            recency_bonus: 10.0,
            path_match_bonus: 5.0,
            strip_wikilinks: true,
            historical_keywords: Vec::new(),
            historical_penalty: 0.0,
        }
    }
}

impl Config {
    /// Returns the keys that differ from `old` and take effect only after a restart.
    pub fn needing_restart(&self, old: &Self) -> Vec<&'static str> {
        let changed = [
            ("host", old.host != self.host),
            ("port", old.port != self.port),
            ("tls", old.tls != self.tls),
            ("data_dir", old.data_dir != self.data_dir),
        ];
        changed.into_iter().filter_map(|(key, changed)| changed.then_some(key)).collect()
    }

    /// Fails if one source's folder is, or is inside, another's. `real` resolves symlinks as far as it
    /// can without blocking.
    pub fn check_overlap(&self, real: impl Fn(&std::path::Path) -> PathBuf) -> Result<(), ConfigError> {
        let place = |address: &Address| match address {
            Address::Folder { dir } => Some(comparable(&real(dir))),
            Address::Share(share) => Some(share.url.to_string().to_lowercase().into()),
            // Two tokens may see different parts of one source.
            Address::Server(_) => None,
        };
        let mut dirs: Vec<_> =
            self.sources.iter().filter_map(|source| Some((place(&source.address)?, &source.name))).collect();
        dirs.sort();
        match dirs.array_windows().find(|[outer, inner]| inner.0.starts_with(&outer.0)) {
            Some([outer, inner]) => Err(ConfigError::Refused(format!(
                "sources \"{}\" ({}) and \"{}\" ({}) overlap, so files would be indexed twice; keep one, or choose folders side by side",
                outer.1,
                outer.0.display(),
                inner.1,
                inner.0.display()
            ))),
            None => Ok(()),
        }
    }

    /// Whether any source is searched by meaning.
    pub fn has_semantic_search(&self) -> bool {
        self.sources.iter().any(|source| source.semantic)
    }
}

/// 1 to 64 letters of any script, digits, `_` or `-`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize)]
pub struct SourceName(String);

impl SourceName {
    pub const MAX_CHARS: usize = 64;

    pub fn allows(c: char) -> bool {
        c.is_alphanumeric() || matches!(c, '_' | '-')
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SourceName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if (1..=Self::MAX_CHARS).contains(&name.chars().count()) && name.chars().all(Self::allows) {
            Ok(Self(name.to_owned()))
        } else {
            Err(format!("{name:?} is not a source name; use 1 to 64 letters, digits, _ or -"))
        }
    }
}

impl fmt::Display for SourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
