//! What in the records deserves a look: red is likely wrong, yellow is likely out of date, blue is worth knowing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Notice, Result};
use ymem_record::Record;
use ymem_record::facets::subject_key;
use ymem_record::history::PERSON;
use ymem_statement::secrets;
use ymem_statement::similarity::{self, Words};

use super::upkeep::idle_days;
use crate::conflicts::{Compared, Reason, apply_together};
use crate::forget::Brief;
use crate::origin::Origin;
use crate::view::MemoryView;

const NEARLY_THE_SAME: f64 = 0.5;
/// Records that share less of their words are not compared.
const ON_ONE_TOPIC: f64 = 0.1;
/// The most records with one subject that are compared with each other.
const MAX_WITH_SUBJECT: usize = 50;
/// About how many characters of pinned records, boundaries and documents fit in a recall with the default budget.
const ALWAYS_CHARS: usize = 3000;
const MANY_RECORDS: usize = 100_000;
const SHOWN: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Grade {
    Red,
    Yellow,
    Blue,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    grade: Grade,
    /// `conflict`, `secret`, `restricted_origin`, `unreadable`, `expired`, `changed_origin`, `stale`, `capacity`,
    /// `scopes`, `duplicate` or `size`.
    kind: String,
    message: String,
    /// How many records it is about. The first ten are given.
    count: usize,
    records: Vec<Brief>,
}

fn finding(grade: Grade, kind: &str, message: impl Into<String>, records: &[&Record]) -> Finding {
    Finding {
        grade,
        kind: kind.to_owned(),
        message: message.into(),
        count: records.len(),
        records: records.iter().take(SHOWN).map(|record| (*record).into()).collect(),
    }
}

/// What comparing the records with each other has found, as indexes into them.
#[derive(Default)]
struct Comparison {
    /// Groups that have one subject and say different things.
    by_subject: Vec<BTreeSet<usize>>,
    /// Pairs whose statements conflict.
    by_statement: Vec<[usize; 2]>,
    /// Records whose subject has another statement in another project or platform.
    in_other_scopes: BTreeSet<usize>,
    duplicates: BTreeSet<usize>,
    /// Records that were not compared by subject, as too many have theirs.
    not_compared: BTreeSet<usize>,
}

fn compare(records: &[&Record]) -> Comparison {
    let compared: Vec<Compared<'_>> = records.iter().map(|record| Compared::new(record)).collect();
    let mut found = Comparison::default();
    let mut with_subject = BTreeMap::<String, Vec<usize>>::new();
    for (index, subject) in records.iter().enumerate().filter_map(|(index, own)| Some((index, own.subject.as_ref()?))) {
        with_subject.entry(subject_key(subject)).or_default().push(index);
    }
    let mut reported = BTreeSet::new();
    for indexes in with_subject.values() {
        let (indexes, rest) = indexes.split_at(indexes.len().min(MAX_WITH_SUBJECT));
        found.not_compared.extend(rest);
        let mut group = BTreeSet::new();
        for (a, b) in indexes.iter().enumerate().flat_map(|(at, &a)| indexes[at + 1..].iter().map(move |&b| (a, b))) {
            // Twins, which `remember` would have made one record, deserve a look whatever they say.
            let are_twins = records[a].identity() == records[b].identity() && records[a].owner == records[b].owner;
            let are_unlike_twins = are_twins && !compared[a].agrees(&compared[b]);
            let differs_by_subject =
                || matches!(compared[a].conflict(&compared[b], false), Some(Reason::Subject | Reason::Scope));
            if !are_unlike_twins && !differs_by_subject() {
                continue;
            }
            reported.insert((a, b));
            if apply_together(records[a], records[b]) {
                group.extend([a, b]);
            } else {
                found.in_other_scopes.extend([a, b]);
            }
        }
        found.by_subject.extend(Some(group).filter(|group| !group.is_empty()));
    }

    let words: Vec<Words> = records.iter().map(|record| Words::of(&record.full_text())).collect();
    let by_reference: HashMap<String, usize> = records.iter().map(|record| record.reference()).zip(0..).collect();
    let linked = records.iter().enumerate().flat_map(|(index, record)| {
        let others = record.facts.conflicts_with.iter().filter_map(|reference| by_reference.get(reference));
        others.map(move |&other| (index.min(other), index.max(other), 0.0))
    });
    for (a, b, similarity) in similarity::pairs(&words, ON_ONE_TOPIC).into_iter().chain(linked) {
        let [first, second] = [records[a], records[b]];
        if !reported.insert((a, b)) {
            continue;
        } else if compared[a].is_unresolved_with(&compared[b]) {
            found.by_statement.push([a, b]);
        } else if similarity >= NEARLY_THE_SAME && (&first.scope, &first.owner) == (&second.scope, &second.owner) {
            found.duplicates.extend([a, b]);
        }
    }
    found
}

/// The findings, the gravest first. A record is stale once it has been idle for `days`.
pub(super) fn run(
    memory: &MemoryView<'_>,
    records: &[Record],
    days: u32,
    unreadable: &[Notice],
) -> Result<Vec<Finding>> {
    let (expired, current): (Vec<&Record>, Vec<&Record>) = records.iter().partition(|record| record.expired);
    let comparison = compare(&current);
    let at = |indexes: &BTreeSet<usize>| indexes.iter().map(|&index| current[index]).collect::<Vec<_>>();
    let mut findings = Vec::new();
    let mut report = |grade: Grade, kind: &str, message: &str, records: &[&Record]| {
        if !records.is_empty() {
            findings.push(finding(grade, kind, message, records));
        }
    };
    for group in &comparison.by_subject {
        let message = "These have one subject and say different things; keep the right one.";
        report(Grade::Red, "conflict", message, &at(group));
    }
    for pair in &comparison.by_statement {
        let message = "These seem to say different things about the same; check which holds.";
        report(Grade::Red, "conflict", message, &pair.map(|index| current[index]));
    }

    let OriginFaults { exposing, changed } = origin_faults(memory, records);
    let message = "More may read these than may read their origin; make them private, or forget them.";
    report(Grade::Red, "restricted_origin", message, &exposing);
    let message = "The origin of these has changed or gone; check them, and revise them with their origin.";
    report(Grade::Yellow, "changed_origin", message, &changed);

    let message = "These have one subject in several scopes, and differ; check that this is meant.";
    report(Grade::Yellow, "scopes", message, &at(&comparison.in_other_scopes));
    report(Grade::Yellow, "expired", "These have expired; renew or archive them.", &expired);

    let usage = memory.usage()?;
    let is_stale = |record: &&Record| !record.pinned && idle_days(record, &usage) >= f64::from(days);
    let stale: Vec<&Record> = current.iter().copied().filter(is_stale).collect();
    let message = format!("These were neither updated nor used in {days} days; confirm or archive them.");
    report(Grade::Yellow, "stale", &message, &stale);

    let is_always_recalled = |record: &&Record| record.pinned || record.kind == "bound" || record.is_document();
    let always: Vec<&Record> = current.iter().copied().filter(is_always_recalled).collect();
    if always.iter().map(|record| record.statement.chars().count()).sum::<usize>() > ALWAYS_CHARS {
        let message = "Pinned records, boundaries and profile no longer fit a default recall; shorten or unpin some.";
        report(Grade::Yellow, "capacity", message, &always);
    }
    let message = "These were not compared by subject, as too many records have theirs; narrow the checkup by scope.";
    report(Grade::Yellow, "capacity", message, &at(&comparison.not_compared));
    let message = "These say nearly the same as another; call organize with action duplicates.";
    report(Grade::Blue, "duplicate", message, &at(&comparison.duplicates));

    findings.extend(current.iter().copied().filter_map(secret_in));
    findings.extend(unreadable.iter().map(|notice| finding(Grade::Red, "unreadable", notice.to_string(), &[])));
    findings.push(size(records.len()));
    findings.sort_by_key(|finding| finding.grade);
    Ok(findings)
}

#[derive(Default)]
struct OriginFaults<'a> {
    /// The records that more may read than may read their origin.
    exposing: Vec<&'a Record>,
    /// The records that have not expired, and whose origin has changed or gone.
    changed: Vec<&'a Record>,
}

fn origin_faults<'a>(memory: &MemoryView<'_>, records: &'a [Record]) -> OriginFaults<'a> {
    let mut faults = OriginFaults::default();
    for record in records {
        let Some(origin) = Origin::of(memory, record) else { continue };
        if origin.is_exposed_by(memory, record) {
            faults.exposing.push(record);
        }
        if !record.expired && origin.state(record).is_some() {
            faults.changed.push(record);
        }
    }
    faults
}

/// What people write by hand is not screened for secrets, so it is checked here. The finding omits the statement.
fn secret_in(record: &Record) -> Option<Finding> {
    let is_by_hand = record.facts.history.current.by.as_deref() == Some(PERSON) || !record.facts.is_ours;
    if !is_by_hand || secrets::screen([&record.statement]).is_ok() {
        return None;
    }
    let message = format!("{} seems to hold a secret; an admin can purge it.", record.id);
    Some(Finding { count: 1, ..finding(Grade::Red, "secret", message, &[]) })
}

fn size(count: usize) -> Finding {
    let grade = if count > MANY_RECORDS { Grade::Yellow } else { Grade::Blue };
    let message = format!("There are {count} records. ymem has been measured with up to {MANY_RECORDS}.");
    Finding { count, ..finding(grade, "size", message, &[]) }
}
