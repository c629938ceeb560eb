//! Says whether a caller may read and change a path, and by which list, rule or entry.

use ymem_acl::{Change, Check, Place};
use ymem_config::{FolderRule, Member};
use ymem_model::{AccessCheck, Result, Zone};
use ymem_sync::{Source, SourceData, Whereabouts};

use crate::caller::{BoundAccount, Caller, Rank};
use crate::limits::file_of;
use crate::visibility::Visibility;
use crate::writing::{rights_of, rules_over};

/// The checks that reading takes, and those that writing takes besides.
#[derive(Default)]
pub struct Explanation {
    pub reading: Vec<AccessCheck>,
    pub writing: Vec<AccessCheck>,
}

fn check(allowed: bool, reason: impl Into<String>) -> AccessCheck {
    AccessCheck { allowed, reason: reason.into() }
}

pub fn explain(caller: &Caller, source: &Source, path: &str) -> Result<Explanation> {
    let settings = &source.settings().source;
    let mut explanation = Explanation::default();
    if !settings.writable {
        explanation.writing.push(check(false, "the source is read-only"));
    }
    if caller.rank == Rank::Admin {
        explanation.reading.push(check(true, "it is an admin"));
        return Ok(explanation);
    }
    if let BoundAccount::Unavailable(cause) = &caller.account {
        explanation.reading.push(check(!settings.mirrors(), format!("its account and groups are not known: {cause}")));
    }
    explanation.add_lists(caller, "the source", &settings.readers, &settings.writers);
    if let Some(owner) = Zone::of(path).owner.filter(|_| settings.memory) {
        let is_shown = Visibility::of(caller, source).shows_owner_of(path);
        explanation.reading.push(check(is_shown, format!("it is private to {owner}")));
    }
    let data = source.data()?;
    for rule in rules_over(settings, &data, path) {
        explanation.add_lists(caller, &describe(rule, &data), &rule.readers, &rule.writers);
    }
    if !settings.mirrors() {
        return Ok(explanation);
    }
    if let Some(rights) = rights_of(caller, source, &data)? {
        let file = file_of(&rights, path);
        explanation.reading.extend(rights.checks_to_read(file).iter().map(put_into_words));
        let further = rights.checks_to_change(file, Change::Put).into_iter().map(|check| put_into_words(&check));
        let further: Vec<_> =
            further.filter(|own| explanation.reading.iter().all(|old| old.reason != own.reason)).collect();
        explanation.writing.extend(further);
    } else if matches!(caller.account, BoundAccount::None) {
        let reason = "the source mirrors permissions, and it is bound to no account; use `token new --account NAME`";
        explanation.reading.push(check(false, reason));
    }
    Ok(explanation)
}

impl Explanation {
    fn add_lists(
        &mut self,
        caller: &Caller,
        whose: &str,
        readers: &Option<Vec<Member>>,
        writers: &Option<Vec<Member>>,
    ) {
        let by = |kind: &str, members: &[Member]| match caller.entry_in(members) {
            Some(entry) => check(true, format!("{whose} lists {entry} among its {kind}")),
            None => {
                let names: Vec<String> = members.iter().map(ToString::to_string).collect();
                check(false, format!("{whose} has only these {kind}: {}", names.join(", ")))
            }
        };
        let as_writer = || writers.as_ref().map(|members| by("writers", members));
        self.reading.push(match readers.as_ref().map(|members| by("readers", members)) {
            None => check(true, format!("{whose} lets everyone read")),
            Some(as_reader) if as_reader.allowed => as_reader,
            Some(as_reader) => as_writer().filter(|check| check.allowed).unwrap_or(as_reader),
        });
        self.writing.extend(as_writer());
    }
}

fn describe(rule: &FolderRule, data: &SourceData) -> String {
    let FolderRule { path, .. } = rule;
    match data.rule_folders.tracked().get(path) {
        Some(folder) if matches!(folder.state, Whereabouts::Lost(_)) => {
            format!("the rule for {path:?}, whose folder cannot be found and might be here,")
        }
        Some(folder) if folder.at != *path => format!("the rule for {path:?}, whose folder is now {:?},", folder.at),
        _ => format!("the rule for {path:?}"),
    }
}

fn put_into_words(Check { place, right, verdict }: &Check) -> AccessCheck {
    let place = match place {
        Place::File(path) => format!("the file {path:?}"),
        Place::Folder(path) if path.is_empty() => "the source's folder".to_owned(),
        Place::Folder(path) => format!("the folder {path:?}"),
        Place::Share => "the share".to_owned(),
        Place::Above(depth) => format!("the share's folder at depth {depth}"),
    };
    check(verdict.is_allowed, format!("{place}, for {right}: {}", verdict.reason))
}
