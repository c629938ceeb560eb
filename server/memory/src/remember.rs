//! The `remember` tool.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ymem_model::{Code, Notice, Notices, RECORDS, Refusal, Result, time};
use ymem_record::facets::subject_key;
use ymem_record::history::PERSON;
use ymem_record::{DOCUMENTS, Note, Record, Rewrite, is_personal, sections};
use ymem_statement::similarity::Words;

use crate::conflicts::{Conflict, Neighbours};
use crate::fields::Fields;
use crate::origin::{self, Origin};
use crate::records::{self, outranked};
use crate::view::MemoryView;
use crate::{clipped, invalid, names, supersede};

const SIMILAR_FROM: f64 = 0.4;
const SIMILAR_SHOWN: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RememberArgs {
    #[serde(flatten)]
    fields: Fields,
    supersedes: Vec<String>,
}

#[derive(Serialize)]
pub struct Remembered {
    remembered: bool,
    id: String,
    source: String,
    path: String,
    created: bool,
    private: bool,
    scope: String,
    /// The text that this call replaced. The record keeps it as an earlier statement.
    replaced: Option<String>,
    /// The ids of the records whose place this one has taken.
    superseded: Vec<String>,
    /// Other records that seem to say otherwise. They are not changed.
    conflicts: Vec<Conflict>,
    /// Other records that say much the same. They are not changed.
    similar: Vec<Similar>,
    version: String,
    index_refresh: &'static str,
    #[serde(flatten)]
    notices: Notices,
}

#[derive(Serialize)]
struct Similar {
    id: String,
    path: String,
    statement: String,
    similarity: f64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    expired: bool,
}

/// A record that is about to be stored.
pub(crate) struct Draft {
    fields: Fields,
    /// The file, if it turns out to be a new one.
    note: Note,
    /// The record of that file, at the path of the record that it will update, if there is one.
    record: Record,
    /// The path of a new file.
    new_path: String,
    /// The id of the record that has superseded the one that it will update.
    successor: Option<String>,
    origin_version: Option<String>,
    /// The references of the records that it conflicts with.
    conflicts_with: Option<Vec<String>>,
}

/// The outcome of storing one record.
pub(crate) struct Stored {
    record: Record,
    created: bool,
    replaced: Option<String>,
}

pub fn remember(memory: &MemoryView<'_>, args: RememberArgs) -> Result<Remembered> {
    let fields = args.fields.validated(memory)?;
    let statement = fields.statement.clone().filter(|statement| !statement.trim().is_empty());
    let statement = statement
        .ok_or_else(|| invalid("statement is blank; say what to remember, in a sentence that stands alone"))?;
    let kind = fields.kind.as_deref().unwrap_or_default();
    if DOCUMENTS.contains(&kind) && fields.private == Some(false) {
        return Err(invalid(format!("a {kind} is always private; leave private out, or use the type fact")));
    }
    let owner = names::owner(memory, fields.private.unwrap_or_else(|| is_personal(kind)))?;
    let mut draft = Draft::new(memory, owner, fields)?;
    let superseded = supersede::choose(memory, &args.supersedes, &draft.record)?;
    let successor = draft.successor.as_ref().and_then(|id| records::find(memory, id).ok());
    let successor = successor.filter(|own| own.is_current() && superseded.iter().all(|other| other.id != own.id));
    if let Some(successor) = successor.as_ref().filter(|own| own.stated_by_user && !draft.record.stated_by_user) {
        return Err(outranked(successor, &successor.statement));
    }
    let except: Vec<&str> = superseded.iter().map(|record| record.path.as_str()).collect();
    // A search that fails must not keep the record from being stored.
    let neighbours = Neighbours::of(memory, &draft.record, &except);
    let mut notices = Notices(neighbours.as_ref().err().map(|_| Notice::ConflictsNotChecked).into_iter().collect());
    let neighbours = neighbours.unwrap_or_default();
    draft.conflicts_with = neighbours.references(owner.is_some());

    // The successor is written first. If the call stops after that, `recall` gives both as a conflict.
    let Stored { record, created, replaced } = draft.store(memory)?;
    supersede::mark(memory, &superseded, &record)?;
    if !record.is_document() && record.statement != statement {
        notices.push(Notice::CorrectedByPerson { statement: clipped(&record.statement, 300) });
    }
    notices.extend(successor.map(|successor| Notice::WasSuperseded { by: successor.id }));
    let conflicts = neighbours.conflicts(&mut notices);
    notices.extend(supersede::gaps(&superseded, &record));
    notices.extend(other_scopes(&record, &neighbours));
    notices.extend(origin::exposure(memory, &record));
    Ok(Remembered {
        index_refresh: memory.publish(),
        similar: similar(&record, &neighbours),
        conflicts,
        superseded: superseded.into_iter().map(|record| record.id).collect(),
        remembered: true,
        source: memory.name(),
        id: record.id,
        path: record.path,
        created,
        private: record.private,
        scope: record.scope,
        replaced,
        version: record.version,
        notices,
    })
}

impl Draft {
    pub fn new(memory: &MemoryView<'_>, owner: Option<&str>, mut fields: Fields) -> Result<Self> {
        let is_document = fields.kind.as_deref().is_some_and(|kind| DOCUMENTS.contains(&kind));
        if is_document {
            let statement = fields.statement.take().unwrap_or_default();
            let heading = fields.subject.take();
            let heading = heading
                .filter(|_| !statement.trim_start().starts_with("## "))
                .map(|heading| format!("## {}\n", heading.replace(char::is_control, " ")));
            fields.statement = Some(heading.unwrap_or_default() + &statement);
            fields.scope = None;
        }
        let now = time::now_seconds();
        let mut note = fields.new_note(&format!("m{:012x}", fastrand::u64(..1 << 48)), names::own_id(memory), [now; 2]);
        if is_document {
            mark_stated(&mut note, Vec::new(), &fields);
        }
        let folder = format!("{}{RECORDS}", names::tree(owner));
        let mut record = Record::parse(&format!("{folder}/new.md"), &note.text(), now)?;
        let new_path = format!("{folder}/{}", record.file_name());
        let mut twins = records::twins(memory, &record)?;
        if record.subject.is_none() && twins.is_empty() {
            twins.extend(records::load(memory, [new_path.clone()], &mut Vec::new())?);
        }
        let rank = |twin: &Record| (twin.statement == record.statement, twin.superseded_by.is_none(), twin.age_key());
        let existing = twins.into_iter().max_by_key(rank);
        if let Some(existing) = existing.as_ref().filter(|existing| existing.statement == record.statement) {
            record.id.clone_from(&existing.id);
            record.facts.agrees_with.clone_from(&existing.facts.agrees_with);
        }
        let successor = existing.as_ref().and_then(|existing| existing.superseded_by.clone());
        record.path = existing.map_or_else(|| new_path.clone(), |existing| existing.path);
        let origin_version = Origin::of(memory, &record).and_then(|origin| origin.version());
        Ok(Self { fields, note, record, new_path, successor, origin_version, conflicts_with: None })
    }

    /// Updates the record with the same identity in the owner's tree, or else creates one.
    pub fn store(mut self, memory: &MemoryView<'_>) -> Result<Stored> {
        self.note.set("origin_version", self.origin_version.clone());
        self.note.set("conflicts_with", self.conflicts_with.clone());
        let now = time::now_seconds();
        let renamed = Some(self.record.path.clone()).filter(|path| *path != self.new_path);
        for path in renamed.into_iter().chain(names::numbered(&self.new_path)) {
            let mut stored = None;
            let version = memory.edit("remember", &path, |file| {
                stored = None;
                let (text, replaced) = match file {
                    None => (self.note.text(), None),
                    Some(file) => {
                        let mut rewrite = Rewrite::open(&path, file.text, file.modified)?;
                        if rewrite.old.identity() == self.record.identity() {
                            let replaced = self.update(&mut rewrite, names::own_id(memory))?;
                            (rewrite.finish(false).unwrap_or_else(|| file.text.to_owned()), replaced)
                        } else if self.is_corrected_in(&rewrite.old) {
                            (file.text.to_owned(), None)
                        } else {
                            return Ok(file.text.to_owned());
                        }
                    }
                };
                stored = Some(Stored { record: Record::parse(&path, &text, now)?, created: file.is_none(), replaced });
                Ok(text)
            })?;
            if let Some(stored) = stored {
                return Ok(Stored { record: Record { version, ..stored.record }, ..stored });
            }
        }
        Err(Refusal::new(
            Code::Exists,
            format!("{:?} and the names after it hold other records; choose another subject", self.new_path),
        ))
    }

    /// A record with no subject is named after its statement. So if a person has edited the file of that name, it is
    /// still the same record, and their correction is kept.
    fn is_corrected_in(&self, existing: &Record) -> bool {
        let is_by_person = existing.facts.history.current.by.as_deref() == Some(PERSON);
        self.record.subject.is_none() && !self.record.is_document() && is_by_person
    }

    /// Applies the draft to an existing record. Returns the statement or the sections that it replaced.
    fn update(&self, rewrite: &mut Rewrite, by: Option<&str>) -> Result<Option<String>> {
        let Rewrite { note, old, .. } = rewrite;
        let fields = &self.fields;
        let given = fields.statement.as_deref().unwrap_or_default();
        let is_stated = fields.stated_by_user == Some(true);
        let (statement, replaced) = if old.is_document() {
            let (merged, replaced) = sections::merge(&old.statement, given);
            let stated = &old.facts.stated_sections;
            if let Some((_, section)) = replaced.iter().find(|(key, _)| stated.contains(key) && !is_stated) {
                return Err(outranked(old, section));
            }
            mark_stated(note, stated.clone(), fields);
            (merged, Some(replaced.iter().map(|(_, text)| *text).collect::<String>()).filter(|text| !text.is_empty()))
        } else if old.statement != given && old.stated_by_user && !is_stated {
            return Err(outranked(old, &old.statement));
        } else {
            (given.to_owned(), (old.statement != given).then(|| old.statement.clone()))
        };
        // Never clear `stated_by_user`: an agent that repeats what the user stated does not turn it into an inference.
        Fields { stated_by_user: (is_stated || old.stated_by_user).then_some(true), subject: None, ..fields.clone() }
            .write(note);
        fields.write_origin_version(note, old, self.origin_version.as_deref());
        // What is remembered again is meant to hold again.
        note.set("superseded_by", Value::Null);
        if old.expired && fields.valid_until.is_none() {
            note.set("valid_until", Value::Null);
        }
        let is_restated = statement != old.statement;
        let is_new_again = is_restated || !old.is_current();
        if is_restated {
            rewrite.restate(&statement, by);
        }
        if is_new_again {
            rewrite.note.set("conflicts_with", self.conflicts_with.clone());
        }
        Ok(replaced)
    }
}

fn mark_stated(note: &mut Note, mut stated: Vec<String>, fields: &Fields) {
    let given = fields.statement.as_deref().filter(|_| fields.stated_by_user == Some(true)).unwrap_or_default();
    stated.extend(sections::split(given).into_iter().map(|(key, _)| key));
    stated.sort();
    stated.dedup();
    note.set("stated_sections", Some(stated).filter(|stated| !stated.is_empty()));
}

/// A notice that names the other scopes which have the record's subject.
fn other_scopes(record: &Record, neighbours: &Neighbours) -> Option<Notice> {
    let subject = subject_key(record.subject.as_deref()?);
    let has_subject = |other: &&Record| other.subject.as_deref().is_some_and(|own| subject_key(own) == subject);
    let others = neighbours.records.iter().filter(has_subject).filter(|other| other.scope != record.scope);
    let mut scopes: Vec<String> = others.filter(|other| other.is_current()).map(|other| other.scope.clone()).collect();
    scopes.sort();
    scopes.dedup();
    (!scopes.is_empty()).then_some(Notice::SubjectInOtherScopes { scopes })
}

fn similar(record: &Record, neighbours: &Neighbours) -> Vec<Similar> {
    let words = Words::of(&record.statement);
    let describe = |other: &Record| Similar {
        similarity: words.similarity(&Words::of(&other.statement)),
        statement: clipped(&other.statement, 200),
        id: other.id.clone(),
        path: other.path.clone(),
        expired: other.expired,
    };
    let others = neighbours.records.iter().filter(|other| other.path != record.path).take(2 * SIMILAR_SHOWN);
    others.map(describe).filter(|other| other.similarity >= SIMILAR_FROM).take(SIMILAR_SHOWN).collect()
}
