//! The `forget` tool, and `purge`, which also erases what the data folder keeps.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use ymem_model::{ARCHIVE, Code, Notice, Notices, RECORDS, Refusal, Result, Zone};
use ymem_record::Record;
use ymem_record::facets::label;

use crate::erase::{each_past, erase};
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

#[derive(Serialize, Deserialize)]
pub struct Purged {
    /// Whether a record was still there, and was removed.
    pub removed: bool,
    pub paths: Vec<String>,
}

/// Erases one record, given by id or path, under every path that it has had. With no `id`, it erases what the data
/// folder still holds of all memory files that have been removed.
pub fn purge(memory: &MemoryView<'_>, id: Option<&str>) -> Result<Purged> {
    let present = id.and_then(|id| records::find(memory, id).ok());
    let removed =
        present.as_ref().map(|record| memory.remove("purge", &record.path, |_, _| Ok(()))).transpose()?.is_some();
    memory.publish();
    let mut ids: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let renames = each_past(memory, |path, text| {
        let record = text
            .filter(|_| matches!(Zone::of(path).folder, Some(RECORDS | ARCHIVE)))
            .and_then(|text| Record::parse(path, text, 0).ok());
        ids.entry(path.to_owned()).or_default().extend(record.map(|record| record.id));
    })?;
    if let Some(record) = &present {
        ids.entry(record.path.clone()).or_default().insert(record.id.clone());
    }
    // The history has no text for a rename, so a path seen only in renames has no ids yet. Copy the ids along the
    // renames, in both directions, until nothing changes.
    let is_known =
        |ids: &BTreeMap<String, BTreeSet<String>>, path: &str| ids.get(path).is_some_and(|own| !own.is_empty());
    let ends = || renames.iter().flat_map(|[from, to]| [(from, to), (to, from)]);
    let mut has_spread = true;
    while std::mem::take(&mut has_spread) {
        for (known, other) in ends() {
            if is_known(&ids, known) && !is_known(&ids, other) {
                ids.insert(other.clone(), ids[known].clone());
                has_spread = true;
            }
        }
    }
    let wanted: Option<BTreeSet<String>> = id.map(|id| {
        ids.get(id)
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .chain([id.to_lowercase()])
            .chain(present.map(|record| record.id))
            .collect()
    });
    let mut paths = Vec::new();
    for (path, own) in ids {
        let is_gone = memory.get(&path)?.is_none();
        let is_meant = match &wanted {
            Some(wanted) => !own.is_disjoint(wanted) || (is_gone && id == Some(&path)),
            None => is_gone && own.iter().all(|id| records::find(memory, id).is_err()),
        };
        if is_meant {
            paths.push(path);
        }
    }
    if let (Some(id), []) = (id, &paths[..]) {
        return Err(Refusal::new(Code::NotFound, format!("nothing is known of {id:?}; give a record's id or path")));
    }
    erase(memory, &paths)?;
    Ok(Purged { removed, paths })
}
