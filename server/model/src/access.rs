//! The arguments and results of signing in, the token commands, `access explain` and `/audit`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::notice::Notices;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TokenArgs {
    pub agent: String,
    pub groups: Vec<String>,
    pub admin: bool,
    /// Its holder is a server, which may pass on its callers' ids and groups.
    pub delegate: bool,
    /// The directory account whose groups and rights the token gets.
    pub account: Option<String>,
    pub expires: Option<String>,
    /// Replace a token that is still valid.
    pub force: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TokenInfo {
    pub agent: String,
    pub account: Option<String>,
    pub groups: Vec<String>,
    pub admin: bool,
    #[serde(default)]
    pub delegate: bool,
    /// `active`, `expired` or `revoked`.
    pub state: String,
    pub issued_at: String,
    pub expires_at: String,
    pub days_left: i64,
}

/// Not `Debug`, so that the token cannot reach a log.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Issued {
    pub token: String,
    #[serde(flatten)]
    pub info: TokenInfo,
}

/// Not `Debug`, so that the password cannot reach a log.
#[derive(Deserialize)]
pub struct SignInArgs {
    #[serde(alias = "username")]
    pub name: String,
    pub password: String,
}

#[derive(Serialize, JsonSchema)]
pub struct SignInMethods {
    /// Whether `/login` takes a name and a password from this client.
    pub password: bool,
}

#[derive(Deserialize)]
pub struct AccessArgs {
    pub agent: String,
    pub source: String,
    pub path: String,
}

/// Whether an agent may read and change a path, and why.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AccessExplained {
    pub agent: String,
    pub account: Option<String>,
    pub groups: Vec<String>,
    pub source: String,
    pub path: String,
    /// Whether the source's store has a file or a folder there.
    pub exists: bool,
    pub may_read: bool,
    pub may_write: bool,
    /// The checks that reading takes, and those that writing takes besides. All must pass.
    pub reading: Vec<AccessCheck>,
    pub writing: Vec<AccessCheck>,
    #[serde(flatten)]
    pub notices: Notices,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AccessCheck {
    pub allowed: bool,
    /// The list, rule or entry that decides.
    pub reason: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AuditArgs {
    pub limit: Option<usize>,
    pub agent: Option<String>,
    pub source: Option<String>,
    pub action: Option<String>,
    pub path: Option<String>,
    pub after: Option<String>,
    pub before: Option<String>,
    pub offset: usize,
    pub refused: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Audited {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
    /// The `offset` of the next page, if there is one.
    #[serde(default)]
    pub next_offset: Option<usize>,
    #[serde(flatten)]
    pub notices: Notices,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub at: String,
    pub agent: Option<String>,
    /// The client's address, or `local`. The id of a server that has passed the caller on follows in brackets.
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
