//! Which records cannot both hold. The server only finds the candidates, and the calling agent decides.

use std::cell::OnceCell;

use serde::Serialize;
use ymem_model::{Notice, Result};
use ymem_record::facets::{label, subject_key, topic_key};
use ymem_record::{Record, breadth};
use ymem_statement::similarity::Words;
use ymem_statement::{Claim, Difference, difference};

use crate::view::MemoryView;
use crate::{clipped, names, records};

/// How many of the records that are most like a statement are compared with it. Each adds to the time of a write.
const MOST_ALIKE: usize = 10;
/// How many records that have its subject, or are linked to it, are compared with a record.
const COMPARED: usize = 20;
const QUERY_CHARS: usize = 300;
/// The share of its words that one record must have in common with another, unless they are linked.
const WORTH_COMPARING: f64 = 0.25;
const SHOWN: usize = 5;
/// Two statements are on one topic if their similarity is this far from the least of a hit by meaning towards 1.
const CLOSE_IN_MEANING: f64 = 0.6;
/// Records of these types state how things are, so two with one subject should agree even if their types differ.
const FACTUAL: &[&str] = &["fact", "decision", "note"];

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reason {
    /// They have one subject, and say different things.
    Subject,
    /// As `Subject`, in different scopes.
    Scope,
    #[serde(untagged)]
    Statement(Difference),
}

/// A record, with its statement analysed when that is first needed.
pub(crate) struct Compared<'a> {
    pub record: &'a Record,
    subject: Option<String>,
    words: OnceCell<Words>,
    claim: OnceCell<Option<Claim>>,
}

impl<'a> Compared<'a> {
    pub fn new(record: &'a Record) -> Self {
        Self {
            record,
            subject: record.subject.as_deref().map(subject_key),
            words: OnceCell::new(),
            claim: OnceCell::new(),
        }
    }

    fn words(&self) -> &Words {
        self.words.get_or_init(|| Words::of(&self.record.full_text()))
    }

    fn is_linked_to(&self, other: &Self) -> bool {
        let (a, b) = (self.record, other.record);
        names_in(&a.facts.conflicts_with, b) || names_in(&b.facts.conflicts_with, a)
    }

    /// A quick test, for where many pairs are compared. Few records that conflict fail it.
    pub fn is_worth_comparing(&self, other: &Self) -> bool {
        let is_short = |own: &Self| Claim::is_short_enough(&own.record.statement);
        let shares_words =
            || self.words().share_in(other.words()).max(other.words().share_in(self.words())) >= WORTH_COMPARING;
        let has_subject = self.subject.is_some() && self.subject == other.subject;
        has_subject || self.is_linked_to(other) || (is_short(self) && is_short(other) && shares_words())
    }

    fn claim(&self) -> Option<&Claim> {
        self.claim.get_or_init(|| Claim::of(self.record.subject.as_deref(), &self.record.statement)).as_ref()
    }

    /// Whether the two have the same statement, or an agent has declared that both hold.
    pub fn agrees(&self, other: &Self) -> bool {
        let (a, b) = (self.record, other.record);
        let is_declared = names_in(&a.facts.agrees_with, b) || names_in(&b.facts.agrees_with, a);
        is_declared
            || a.statement.trim().trim_end_matches(['.', '。']) == b.statement.trim().trim_end_matches(['.', '。'])
    }

    /// Why the two seem to conflict, if they do. With `is_close`, a model has found them to be on one topic.
    pub fn conflict(&self, other: &Self, is_close: bool) -> Option<Reason> {
        let (a, b) = (self.record, other.record);
        let have_two_owners = a.owner.is_some() && b.owner.is_some() && a.owner != b.owner;
        if a.path == b.path || a.is_document() || b.is_document() || have_two_owners {
            return None;
        }
        if self.agrees(other) {
            return None;
        }
        if self.subject.is_some() && self.subject == other.subject {
            let are_alike = a.kind == b.kind || [a, b].iter().all(|record| FACTUAL.contains(&record.kind.as_str()));
            let spelling = |record: &Record| record.subject.as_deref().map(topic_key);
            // Only an import or a person makes two records that match in all of these, and means to keep both.
            let are_twins = (&a.kind, &a.owner, spelling(a)) == (&b.kind, &b.owner, spelling(b));
            if a.scope != b.scope {
                return Some(Reason::Scope);
            } else if are_alike && !are_twins {
                return Some(Reason::Subject);
            }
        }
        let is_linked = self.is_linked_to(other);
        let differs = || difference(self.claim()?, other.claim()?, is_close || is_linked);
        apply_together(a, b).then(differs).flatten().map(Reason::Statement)
    }

    /// As `conflict`, for two records that an agent could be given for one piece of work.
    pub fn is_unresolved_with(&self, other: &Self) -> bool {
        apply_together(self.record, other.record) && self.conflict(other, false).is_some()
    }
}

fn names_in(references: &[String], record: &Record) -> bool {
    !references.is_empty() && references.contains(&record.reference())
}

/// Two projects may differ on purpose, and so may two platforms.
pub(crate) fn apply_together(a: &Record, b: &Record) -> bool {
    a.scope == b.scope || breadth(&a.scope) != breadth(&b.scope)
}

/// The current records that were found to conflict with `record` when one of the two was written.
pub(crate) fn linked(memory: &MemoryView<'_>, record: &Record) -> Result<Vec<Record>> {
    let mut paths = memory.labelled(&[label::CONFLICT, &record.reference()].concat())?;
    for (id, _) in record.facts.conflicts_with.iter().take(SHOWN).filter_map(|reference| reference.rsplit_once('/')) {
        paths.extend(memory.labelled(&[label::ID, id].concat())?);
    }
    paths.truncate(COMPARED);
    let mut others = records::load(memory, paths, &mut Vec::new())?;
    others.retain(Record::is_current);
    Ok(others)
}

/// A record that seems to say otherwise, as `remember` and `revise` show it.
#[derive(Serialize)]
pub(crate) struct Conflict {
    pub id: String,
    path: String,
    statement: String,
    /// `number`, `date`, `name`, `value`, `negation`, `subject` or `scope`.
    reason: Reason,
    scope: String,
    stated_by_user: bool,
    stated_at: String,
}

/// The records that are most like one that is about to be written.
#[derive(Default)]
pub(crate) struct Neighbours {
    /// Best first.
    pub records: Vec<Record>,
    /// The indexes of those that conflict with it.
    conflicting: Vec<(usize, Reason)>,
}

impl Neighbours {
    /// Records at the paths in `except` are left out.
    pub fn of(memory: &MemoryView<'_>, record: &Record, except: &[&str]) -> Result<Self> {
        let text = record.full_text();
        let query: String = text.chars().take(QUERY_CHARS).map(|c| if c == '"' { ' ' } else { c }).collect();
        let mode = if memory.has_model() { "auto" } else { "keyword" };
        let hits = memory.search(&query, vec![vec![label::RECORD.to_owned()]], &[], MOST_ALIKE, Some(mode))?.results;
        let least = memory.service.config().semantic.min_similarity;
        let is_close = |path: &str| {
            let meaning = hits.iter().find(|hit| hit.path == path).and_then(|hit| hit.explain.as_ref()?.meaning);
            meaning.is_some_and(|meaning| meaning >= least + CLOSE_IN_MEANING * (1.0 - least))
        };
        let mut paths: Vec<String> = hits.iter().map(|hit| hit.path.clone()).collect();
        if let Some(subject) = &record.subject {
            let with_subject = memory.labelled(&[label::SUBJECT, &subject_key(subject)].concat())?;
            let more: Vec<String> = with_subject.into_iter().filter(|path| !paths.contains(path)).collect();
            paths.extend(more.into_iter().take(COMPARED));
        }
        paths.retain(|path| *path != record.path && !except.contains(&path.as_str()));
        let mut records = records::load(memory, paths, &mut Vec::new())?;
        records.retain(|other| other.facts.history.retired.is_none());

        let own = Compared::new(record);
        let applies = |other: &Record| other.owner.is_none() || other.owner.as_deref() == names::own_id(memory);
        let candidates = records.iter().enumerate().filter(|(_, other)| other.is_current() && applies(other));
        let conflict = |(index, other): (usize, &Record)| {
            Some((index, own.conflict(&Compared::new(other), is_close(&other.path))?))
        };
        let conflicting = candidates.filter(|_| record.is_current()).filter_map(conflict).collect();
        Ok(Self { records, conflicting })
    }

    /// What the record's header keeps, so that `recall` finds each from the other. A shared record names no private one.
    pub fn references(&self, private: bool) -> Option<Vec<String>> {
        let others = self.conflicting.iter().map(|&(index, _)| &self.records[index]);
        let references: Vec<String> =
            others.filter(|other| private || !other.private).take(SHOWN).map(Record::reference).collect();
        Some(references).filter(|references| !references.is_empty())
    }

    /// The best few conflicts, and a notice that says what to do about them.
    pub fn conflicts(&self, notices: &mut Vec<Notice>) -> Vec<Conflict> {
        let describe = |&(index, reason): &(usize, Reason)| {
            let other = &self.records[index];
            Conflict {
                id: other.id.clone(),
                path: other.path.clone(),
                statement: clipped(&other.statement, 300),
                reason,
                scope: other.scope.clone(),
                stated_by_user: other.stated_by_user,
                stated_at: other.stated_at.clone(),
            }
        };
        let conflicts: Vec<Conflict> = self.conflicting.iter().take(SHOWN).map(describe).collect();
        if !conflicts.is_empty() {
            let ids = conflicts.iter().map(|conflict| conflict.id.clone()).collect();
            notices.push(Notice::ConflictsFound { ids, count: self.conflicting.len() });
        }
        conflicts
    }
}
