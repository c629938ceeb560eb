//! The `forget` tool.

use serde::{Deserialize, Serialize};
use ymem_model::{Notice, Notices, Result};
use ymem_record::Record;
use ymem_record::facets::label;

use crate::fields::{parse_scope, parse_type};
use crate::view::MemoryView;
use crate::{clipped, invalid, records};

const LISTED: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ForgetArgs {
    id: Option<String>,
    scope: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    dry_run: Option<bool>,
}

#[derive(Serialize)]
pub struct Forgotten {
    forgotten: bool,
    dry_run: bool,
    source: String,
    /// The record's path, if it was named by its id.
    path: Option<String>,
    count: usize,
    /// The first hundred of the records that `count` counts.
    records: Vec<Brief>,
    /// How many matching records were kept because the caller may not forget them.
    spared: usize,
    index_refresh: &'static str,
    #[serde(flatten)]
    notices: Notices,
}

/// Enough of a record to know it by.
#[derive(Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Brief {
    pub id: String,
    pub path: String,
    pub statement: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expired: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<String>,
}

impl From<&Record> for Brief {
    fn from(record: &Record) -> Self {
        Self {
            id: record.id.clone(),
            path: record.path.clone(),
            statement: clipped(&record.statement, 200),
            expired: record.expired,
            superseded_by: record.superseded_by.clone(),
        }
    }
}

pub fn forget(memory: &MemoryView<'_>, args: ForgetArgs) -> Result<Forgotten> {
    let scope = args.scope.as_deref().map(parse_scope).transpose()?;
    let kind = args.kind.as_deref().map(parse_type).transpose()?;
    let may_forget = |record: &Record| records::check_forgettable(memory, record);
    let mut notices = Notices::default();
    let matched = match (&args.id, &scope, &kind) {
        (Some(id), None, None) => {
            vec![records::find(memory, id).and_then(|record| may_forget(&record).map(|()| record))?]
        }
        (Some(_), ..) | (None, None, None) => {
            return Err(invalid("give either id, or scope or type; nothing is forgotten without a condition"));
        }
        _ => {
            let labels = [(label::SCOPE, &scope), (label::TYPE, &kind)]
                .into_iter()
                .filter_map(|(label, value)| Some(vec![[label, value.as_ref()?].concat()]));
            records::load(memory, memory.newest(labels.collect(), &[], 0..usize::MAX)?.0, &mut notices)?
        }
    };
    let (chosen, spared): (Vec<Record>, Vec<Record>) =
        matched.into_iter().partition(|record| may_forget(record).is_ok());
    let dry_run = args.dry_run.unwrap_or(args.id.is_none());
    for (done, record) in chosen.iter().enumerate().filter(|_| !dry_run) {
        // Check again against the file on the share, whose author may differ from the stored copy's.
        let check = |text: &str, _: &str| may_forget(&Record::parse(&record.path, text, 0)?);
        memory.remove("forget", &record.path, check).map_err(|refusal| refusal.with("count", done))?;
    }
    if dry_run && !chosen.is_empty() {
        notices.push(Notice::NothingForgottenYet);
    }
    Ok(Forgotten {
        forgotten: !dry_run && !chosen.is_empty(),
        dry_run,
        source: memory.name(),
        path: chosen.first().filter(|_| args.id.is_some()).map(|record| record.path.clone()),
        count: chosen.len(),
        records: chosen.iter().take(LISTED).map(Brief::from).collect(),
        spared: spared.len(),
        index_refresh: memory.publish(),
        notices,
    })
}
