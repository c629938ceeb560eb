//! The `organize` tool: looking over the records, and tidying them.

mod checkup;
mod upkeep;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_config::Upkeep;
use ymem_model::{ARCHIVE, KV, Notice, Notices, Result, TASKS, TIMELINE, Zone};
use ymem_record::Record;
use ymem_statement::similarity::{self, Words};

pub use self::upkeep::run_schedule;
use self::upkeep::{Chore, Fading};
use crate::entities::{self, Graph};
use crate::forget::Brief;
use crate::records;
use crate::view::MemoryView;

const LISTED: usize = 100;
/// `reflect` multiplies the threshold by this, since lessons on one topic share fewer words than duplicates do.
const TOPIC_SHARE: f64 = 0.5;
const CLUSTER_SIZE: usize = 12;
const ACTIVE_DAYS: usize = 90;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OrganizeArgs {
    action: String,
    days: Option<u32>,
    threshold: Option<f64>,
    dry_run: Option<bool>,
}

/// Each action fills in its own part. Lists hold the first hundred of `count`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Organized {
    changed: bool,
    action: String,
    source: String,
    count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    dry_run: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stats: Option<Stats>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Vec<checkup::Finding>>,
    /// For `duplicates` and `reflect`.
    #[serde(skip_serializing_if = "Option::is_none")]
    clusters: Option<Vec<Cluster>>,
    /// For `decay` and `archive`.
    #[serde(skip_serializing_if = "Option::is_none")]
    records: Option<Vec<upkeep::Faded>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    graph: Option<Graph>,
    #[serde(flatten)]
    notices: Notices,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
struct Stats {
    records: usize,
    private: usize,
    pinned: usize,
    stated_by_user: usize,
    archived: usize,
    keys: usize,
    tasks: usize,
    timeline_days: usize,
    by_type: BTreeMap<String, usize>,
    by_scope: BTreeMap<String, usize>,
    by_author: BTreeMap<String, usize>,
    /// Records last updated on each of the latest days that have any.
    by_day: BTreeMap<String, usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Cluster {
    /// Of its closest pair.
    similarity: f64,
    records: Vec<Brief>,
}

pub fn organize(memory: &MemoryView<'_>, args: OrganizeArgs) -> Result<Organized> {
    let days = args.days.unwrap_or(Upkeep::DAYS);
    let threshold = args.threshold.unwrap_or(Upkeep::THRESHOLD).clamp(0.0, 1.0);
    let mut result =
        Organized { source: memory.name(), notices: memory.notices(), action: args.action, ..Organized::default() };
    let mut unreadable = Vec::new();
    let records = records::all(memory, Vec::new(), &mut unreadable)?;
    result.notices.extend(unreadable.clone());
    result.count = records.len();
    match result.action.as_str() {
        "stats" => result.stats = Some(stats(memory, &records)?),
        "graph" => result.graph = Some(entities::graph(&records)),
        "checkup" => {
            let findings = checkup::run(memory, &records, days, &unreadable)?;
            result.count = findings.len();
            result.findings = Some(listed(findings));
        }
        "duplicates" => {
            let all: Vec<&Record> = records.iter().collect();
            let clusters = clusters(&all, threshold, Grouping::Duplicates);
            result.count = clusters.len();
            result.clusters = Some(listed(clusters));
        }
        "reflect" => {
            let lessons: Vec<&Record> = records.iter().filter(|record| record.kind == "lesson").collect();
            let clusters = clusters(&lessons, threshold * TOPIC_SHARE, Grouping::Topics);
            result.count = clusters.len();
            result.clusters = Some(listed(clusters));
            if result.count > 0 {
                result.notices.push(Notice::DistilClusters);
            }
        }
        action => {
            let dry_run = args.dry_run.unwrap_or(true);
            let chore = if action == "archive" { Chore::Archive } else { Chore::Decay };
            let faded = upkeep::run(memory, &records, chore, Fading { days, threshold }, dry_run, &mut result.notices)?;
            result.count = faded.len();
            result.records = Some(listed(faded));
            result.dry_run = Some(dry_run);
            result.changed = !dry_run && result.count > 0;
            if dry_run && result.count > 0 {
                result.notices.push(Notice::NothingChangedYet);
            }
        }
    }
    Ok(result)
}

fn listed<T>(mut all: Vec<T>) -> Vec<T> {
    all.truncate(LISTED);
    all
}

fn stats(memory: &MemoryView<'_>, records: &[Record]) -> Result<Stats> {
    let count = |is: fn(&Record) -> bool| records.iter().filter(|record| is(record)).count();
    let tally = |key: fn(&Record) -> &str| {
        records.iter().fold(BTreeMap::new(), |mut counts: BTreeMap<String, usize>, record| {
            *counts.entry(key(record).to_owned()).or_default() += 1;
            counts
        })
    };
    let paths = memory.paths("")?;
    let files_in = |folder| paths.iter().filter(move |path| Zone::of(path).folder == Some(folder));
    let folders_in = |folder| {
        files_in(folder)
            .filter_map(|path| Some(path.rsplit_once('/')?.0))
            .collect::<std::collections::BTreeSet<_>>()
            .len()
    };
    Ok(Stats {
        records: records.len(),
        private: count(|record| record.private),
        pinned: count(|record| record.pinned),
        stated_by_user: count(|record| record.stated_by_user),
        archived: files_in(ARCHIVE).count(),
        keys: files_in(KV).count(),
        tasks: folders_in(TASKS),
        timeline_days: folders_in(TIMELINE),
        by_type: tally(|record| &record.kind),
        by_scope: tally(|record| &record.scope),
        by_author: tally(|record| record.author.as_deref().unwrap_or_default()),
        by_day: tally(|record| record.updated.get(..10).unwrap_or_default())
            .into_iter()
            .rev()
            .take(ACTIVE_DAYS)
            .collect(),
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Grouping {
    /// Only records with similar words are grouped.
    Duplicates,
    /// Records that share an entity are grouped too, and more of each is shown so that the agent can summarise them.
    Topics,
}

/// Groups similar records, most similar pairs first.
fn clusters(records: &[&Record], threshold: f64, grouping: Grouping) -> Vec<Cluster> {
    let words: Vec<Words> = records.iter().map(|record| Words::of(&record.statement)).collect();
    let mut pairs = similarity::pairs(&words, threshold);
    if grouping == Grouping::Topics {
        let mut first_about = BTreeMap::new();
        for (index, record) in records.iter().enumerate() {
            for entity in &record.facts.entities {
                let first = *first_about.entry(entity).or_insert(index);
                if first != index {
                    pairs.push((first, index, words[first].similarity(&words[index])));
                }
            }
        }
    }
    let mut groups = Vec::<(f64, Vec<usize>)>::new();
    let mut group_of = BTreeMap::<usize, usize>::new();
    for (a, b, similarity) in pairs {
        let (group, new) = match (group_of.get(&a), group_of.get(&b)) {
            (None, None) => {
                groups.push((similarity, Vec::new()));
                (groups.len() - 1, vec![a, b])
            }
            (Some(&group), None) => (group, vec![b]),
            (None, Some(&group)) => (group, vec![a]),
            _ => continue,
        };
        if groups[group].1.len() < CLUSTER_SIZE {
            group_of.extend(new.iter().map(|&index| (index, group)));
            groups[group].1.extend(new);
        }
    }
    let shown_chars = if grouping == Grouping::Topics { 1000 } else { 200 };
    let brief = |index: usize| Brief {
        statement: crate::clipped(&records[index].statement, shown_chars),
        ..records[index].into()
    };
    groups
        .into_iter()
        .map(|(similarity, members)| Cluster { similarity, records: members.into_iter().map(brief).collect() })
        .collect()
}
