//! The process that owns a data folder.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Why a process owns the data folder.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// `ymem serve`.
    Server,
    /// Started for `ymem stdio`. Ends after its last client, and yields to a server.
    Background,
    /// One command, which scans only what it is asked to.
    Command,
}

/// What the owner tells other processes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Owner {
    pub pid: u32,
    pub role: Role,
    /// The local socket's address.
    pub socket: PathBuf,
    pub url: Option<String>,
    /// The folders of a server that has no config file.
    #[serde(default)]
    pub folders: Vec<PathBuf>,
}
