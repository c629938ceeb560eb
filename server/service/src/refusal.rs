//! Why a call was not carried out, and what to do next.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ymem_index::IndexError;
use ymem_store::StoreError;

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
    pub(crate) const FILES_CHANGED: &str = "files_changed";

    pub fn new(code: Code, error: impl Into<String>) -> Self {
        Self { error: error.into(), code, details: Box::default() }
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.details.insert(key.to_owned(), serde_json::to_value(value).unwrap_or_default());
        self
    }
}

/// A fault of the data folder, as opposed to one of a source.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DataError {
    #[error("cannot use the stored text: {0}")]
    Store(#[from] StoreError),
    #[error("{0}")]
    Index(#[from] IndexError),
    #[error("cannot write to the data folder: {0}; check its disk and its free space")]
    Io(#[from] std::io::Error),
}

impl From<DataError> for Refusal {
    fn from(fault: DataError) -> Self {
        Self::new(Code::Storage, fault.to_string())
    }
}

pub(crate) type DataResult<T> = Result<T, DataError>;
