//! The arguments and results of the token commands and of `/audit`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TokenArgs {
    pub agent: String,
    pub groups: Vec<String>,
    pub admin: bool,
    pub expires: Option<String>,
    /// Replace a token that is still valid.
    pub force: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TokenInfo {
    pub agent: String,
    pub groups: Vec<String>,
    pub admin: bool,
    /// `active`, `expired` or `revoked`.
    pub state: String,
    pub issued_at: String,
    pub expires_at: String,
    pub days_left: i64,
}

/// Not `Debug`, so that the token cannot reach a log.
#[derive(Serialize, Deserialize)]
pub struct Issued {
    pub token: String,
    #[serde(flatten)]
    pub info: TokenInfo,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AuditArgs {
    pub limit: Option<usize>,
    pub agent: Option<String>,
    pub source: Option<String>,
    pub action: Option<String>,
    pub after: Option<String>,
    pub refused: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Audited {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub at: String,
    pub agent: Option<String>,
    /// The client's address, or `local`.
    pub peer: String,
    pub action: String,
    pub source: Option<String>,
    pub path: Option<String>,
    pub detail: Option<String>,
    /// `ok`, or a refusal's code.
    pub outcome: String,
    /// How many alike came within a second.
    pub count: u32,
}
