//! What in the records deserves a look: red is likely wrong, yellow is likely out of date, blue is worth knowing.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Notice, Result};
use ymem_statement::secrets;
use ymem_statement::similarity::{self, Words};

use super::upkeep::idle_days;
use crate::facets::topic_key;
use crate::forget::Brief;
use crate::record::Record;
use crate::view::MemoryView;

const NEARLY_THE_SAME: f64 = 0.5;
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
    /// `conflict`, `secret`, `unreadable`, `expired`, `stale`, `capacity`, `duplicate` or `size`.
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

/// A statement's numbers, and whether it has a negation. Similar statements that differ in these probably conflict.
fn stance(text: &str) -> (BTreeSet<&str>, bool) {
    let lower = text.to_lowercase();
    let denies = lower.contains(['不', '没', '禁', '勿', '别'])
        || lower.contains("n't")
        || lower.split(|c: char| !c.is_alphabetic()).any(|word| ["not", "no", "never"].contains(&word));
    (text.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty()).collect(), denies)
}

pub(super) fn run(
    memory: &MemoryView<'_>,
    records: &[Record],
    days: u32,
    unreadable: &[Notice],
) -> Result<Vec<Finding>> {
    let (expired, current): (Vec<&Record>, Vec<&Record>) = records.iter().partition(|record| record.facts.is_expired);
    let mut findings = Vec::new();
    let mut by_subject = BTreeMap::<_, Vec<&Record>>::new();
    for (subject, record) in current.iter().filter_map(|record| Some((topic_key(record.subject.as_ref()?), *record))) {
        by_subject.entry((subject, &record.scope, &record.kind)).or_default().push(record);
    }
    for alike in by_subject.values().filter(|alike| alike.iter().any(|record| record.statement != alike[0].statement)) {
        findings.push(finding(
            Grade::Red,
            "conflict",
            "These have one subject and say different things; keep the right one.",
            alike,
        ));
    }
    let words: Vec<Words> = current.iter().map(|record| Words::of(&record.statement)).collect();
    let mut duplicates = BTreeSet::new();
    for (a, b, _) in similarity::pairs(&words, NEARLY_THE_SAME) {
        let pair = [current[a], current[b]];
        let [first, second] = pair.map(|record| record.subject.as_deref().map(topic_key));
        // Records with different scopes or subjects may differ on purpose.
        // Those with the same subject and type were compared above.
        if pair[0].scope != pair[1].scope
            || (first.is_some() && second.is_some() && (first != second || pair[0].kind == pair[1].kind))
        {
            continue;
        } else if stance(&pair[0].statement) == stance(&pair[1].statement) {
            duplicates.extend([a, b]);
        } else {
            findings.push(finding(
                Grade::Red,
                "conflict",
                "These are alike but for a number or a denial; check which holds.",
                &pair,
            ));
        }
    }
    let usage = memory.usage()?;
    let those = |is: &dyn Fn(&Record) -> bool| current.iter().copied().filter(|record| is(record)).collect::<Vec<_>>();
    let always = those(&|record| record.pinned || record.kind == "bound" || record.is_document());
    let is_crowded = always.iter().map(|record| record.statement.chars().count()).sum::<usize>() > ALWAYS_CHARS;
    let groups = [
        (Grade::Yellow, "expired", "These have expired; renew or archive them.".to_owned(), expired),
        (
            Grade::Yellow,
            "stale",
            format!("These were neither updated nor used in {days} days; confirm or archive them."),
            those(&|record| !record.pinned && idle_days(record, &usage) >= f64::from(days)),
        ),
        (
            Grade::Yellow,
            "capacity",
            "Pinned records, boundaries and profile no longer fit a default recall; shorten or unpin some.".to_owned(),
            if is_crowded { always } else { Vec::new() },
        ),
        (
            Grade::Blue,
            "duplicate",
            "These say nearly the same as another; call organize with action duplicates.".to_owned(),
            duplicates.iter().map(|&index| current[index]).collect(),
        ),
    ];
    findings.extend(
        groups
            .into_iter()
            .filter(|(.., records)| !records.is_empty())
            .map(|(grade, kind, message, records)| finding(grade, kind, message, &records)),
    );
    // What people write by hand is not screened for secrets, so check it here. The finding omits the statement.
    for record in those(&|record| {
        (record.facts.is_edited || !record.facts.is_ours) && secrets::screen([&record.statement]).is_err()
    }) {
        findings.push(Finding {
            count: 1,
            ..finding(
                Grade::Red,
                "secret",
                format!("{} seems to hold a secret; an admin can purge it.", record.id),
                &[],
            )
        });
    }
    findings.extend(unreadable.iter().map(|notice| finding(Grade::Red, "unreadable", notice.to_string(), &[])));
    let grade = if records.len() > MANY_RECORDS { Grade::Yellow } else { Grade::Blue };
    findings.push(Finding {
        count: records.len(),
        ..finding(
            grade,
            "size",
            format!("There are {} records. ymem has been measured with up to {MANY_RECORDS}.", records.len()),
            &[],
        )
    });
    findings.sort_by_key(|finding| finding.grade);
    Ok(findings)
}
