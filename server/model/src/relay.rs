//! What a server says of a request that it makes to another for one of its callers.

use serde::{Deserialize, Serialize};

/// Its value is a [`Relayed`] as JSON, percent-encoded.
pub const RELAY_HEADER: &str = "x-ymem-relay";

#[derive(Serialize, Deserialize)]
pub struct Relayed {
    /// The request may use this source and no other.
    pub source: String,
    /// It counts only with a delegating token.
    #[serde(default)]
    pub caller: PassedCaller,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct PassedCaller {
    pub agent: Option<String>,
    pub groups: Vec<String>,
    /// Groups whose issuer tells names apart by case.
    pub exact_groups: Vec<String>,
    /// The name and the id of its directory account.
    pub account: Option<(String, String)>,
}
