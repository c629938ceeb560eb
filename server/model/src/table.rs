//! The arguments and results of `query-table`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::notice::Notices;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TableArgs {
    pub source: String,
    pub path: String,
    pub sheet: Option<String>,
    pub table: Option<usize>,
    pub sql: Option<String>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Queried {
    pub source: String,
    pub path: String,
    pub version: String,
    pub stale: bool,
    /// The query's result. Without `sql`, the first of `sheets`.
    #[serde(flatten)]
    pub result: Rows,
    /// Without `sql`, each table with its first rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sheets: Vec<Rows>,
    #[serde(flatten)]
    pub notices: Notices,
}

/// Rows from one table.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rows {
    /// The table's number in the file, from 1.
    pub table: usize,
    pub sheet: Option<String>,
    /// The page or the slide on which the table starts, and the heading above it.
    pub location: Option<String>,
    pub heading: Option<String>,
    pub columns: Vec<String>,
    /// Without `sql`, whether each column has a `number`, a `date` or `text`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<String>,
    pub rows: Vec<Vec<Value>>,
    pub total_rows: usize,
}
