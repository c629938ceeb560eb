//! Why a call was not carried out, and what to do next.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ymem_text::EditError;
use ymem_text::quoting::with_marks;

/// Stable: programs branch on these.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidArgument,
    TooLarge,
    UnknownSource,
    NotFound,
    Unauthorized,
    Forbidden,
    Timeout,
    ReadOnly,
    DeleteDisabled,
    InvalidName,
    NotEditable,
    Unencodable,
    Secret,
    Exists,
    Conflict,
    NoMatch,
    SourceUnavailable,
    ServerUnavailable,
    OutcomeUnknown,
    WriteFailed,
    Busy,
    Storage,
    Internal,
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{error}")]
pub struct Refusal {
    /// The cause, and the call to make next.
    pub error: String,
    pub code: Code,
    #[serde(flatten)]
    pub details: Box<Map<String, Value>>,
}

impl Refusal {
    /// The detail of a call that changed some files before it failed.
    pub const FILES_CHANGED: &str = "files_changed";
    /// The detail that tells a delegating server that the source is there, and is not for this caller.
    pub const CLOSED_TO_CALLER: &str = "closed_to_caller";

    pub fn new(code: Code, error: impl Into<String>) -> Self {
        Self { error: with_marks(&error.into()), code, details: Box::default() }
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.details.insert(key.to_owned(), serde_json::to_value(value).unwrap_or_default());
        self
    }
}

impl From<EditError> for Refusal {
    fn from(error: EditError) -> Self {
        let code = if matches!(error, EditError::Binary | EditError::Lossy(_)) {
            Code::NotEditable
        } else {
            Code::Unencodable
        };
        Self::new(code, format!("nothing was written: {error}"))
    }
}
