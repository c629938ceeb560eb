//! What an import is made of. The `import` crate reads the items in the admin's own process, and [`apply`] stores them.

mod apply;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::apply::apply;
pub use crate::fields::Fields;
pub use crate::journal::{Entry, parse as parse_journal};
pub use crate::task::{SUMMARY, dir_of as task_dir};
pub use crate::timeline::dir_of as timeline_dir;

pub const NEEDS_OWNER: &str = "it is private and names no usable owner; import again with --owner ID";

#[derive(Serialize, Deserialize)]
pub struct Item {
    /// Where the item was found in the imported store, for the report.
    pub from: String,
    pub what: What,
}

#[derive(Serialize, Deserialize)]
pub enum What {
    /// `edited` is when a person last edited it, if it is a record.
    File {
        path: String,
        text: String,
        edited: Option<i64>,
    },
    Record(Box<Foreign>),
    Kv {
        key: String,
        value: String,
    },
    Journal {
        dir: String,
        id: Option<String>,
        entries: Vec<Entry>,
    },
    Grant {
        reader: String,
        owner: String,
    },
}

/// Another product's record. Times are in seconds since 1970.
#[derive(Default, Serialize, Deserialize)]
pub struct Foreign {
    pub fields: Fields,
    pub owner: Option<String>,
    pub author: Option<String>,
    pub created: Option<i64>,
    pub updated: Option<i64>,
    pub archived: bool,
    pub uses: u32,
    pub last_used: Option<i64>,
    /// Other fields, which are copied into the record's header.
    pub extra: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub added: usize,
    /// How many items were already there.
    pub unchanged: usize,
    pub skipped: Vec<Skip>,
}

#[derive(Serialize, Deserialize)]
pub struct Skip {
    pub item: String,
    pub reason: String,
}
