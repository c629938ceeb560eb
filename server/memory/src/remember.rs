//! The `remember` tool.

use serde::Serialize;
use serde_json::Value;
use ymem_model::{Code, Notice, Notices, RECORDS, Refusal, Result, Zone, time};
use ymem_statement::similarity::Words;
use ymem_text::field;

use crate::facets::{label, topic_key};
use crate::note::Note;
use crate::record::{DOCUMENTS, Fields, Record, is_personal, outranked, set_statement};
use crate::view::MemoryView;
use crate::{clipped, invalid, names, sections};

const SIMILAR_FROM: f64 = 0.4;
const SIMILAR_SHOWN: usize = 5;

#[derive(Serialize)]
pub struct Remembered {
    remembered: bool,
    id: String,
    source: String,
    path: String,
    created: bool,
    private: bool,
    scope: String,
    /// The text that this call replaced. The history of writes also keeps it.
    replaced: Option<String>,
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
}

/// The outcome of storing one record.
pub(crate) struct Stored {
    pub record: Record,
    pub created: bool,
    pub replaced: Option<String>,
}

/// What an edit has made of a record's file.
struct Written {
    text: String,
    created: bool,
    replaced: Option<String>,
}

pub fn remember(memory: &MemoryView<'_>, fields: Fields) -> Result<Remembered> {
    let fields = fields.validated(memory)?;
    let statement = fields.statement.clone().filter(|statement| !statement.trim().is_empty());
    let statement = statement
        .ok_or_else(|| invalid("statement is blank; say what to remember, in a sentence that stands alone"))?;
    let kind = fields.kind.as_deref().unwrap_or_default();
    if DOCUMENTS.contains(&kind) && fields.private == Some(false) {
        return Err(invalid(format!("a {kind} is always private; leave private out, or use the type fact")));
    }
    let owner = names::owner(memory, fields.private.unwrap_or_else(|| is_personal(kind)))?;
    let Stored { record, created, replaced } = store(memory, owner, fields)?;
    let is_corrected = !record.is_document() && record.statement != statement;
    let notice = is_corrected.then(|| Notice::CorrectedByPerson { statement: clipped(&record.statement, 300) });
    Ok(Remembered {
        index_refresh: memory.publish(),
        // The record is already stored, so a failed search for similar ones must not fail the call.
        similar: similar(memory, &record).unwrap_or_default(),
        remembered: true,
        source: memory.name(),
        id: record.id,
        path: record.path,
        created,
        private: record.private,
        scope: record.scope,
        replaced,
        version: record.version,
        notices: notice.into_iter().collect(),
    })
}

/// Updates the record with the same identity in the owner's tree, or else creates one.
pub(crate) fn store(memory: &MemoryView<'_>, owner: Option<&str>, mut fields: Fields) -> Result<Stored> {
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
    let mut fresh = fields.new_note(&format!("m{:012x}", fastrand::u64(..1 << 48)), names::own_id(memory), [now; 2]);
    if is_document {
        mark_stated(&mut fresh, Vec::new(), &fields);
    }
    let folder = format!("{}{RECORDS}", names::tree(owner));
    let wanted = Record::parse(&format!("{folder}/new.md"), &fresh.text(), now)?;
    let own_path = format!("{folder}/{}", wanted.file_name());
    for path in renamed(memory, &wanted)?.into_iter().chain(names::numbered(&own_path)) {
        let mut outcome = None;
        let version = memory.edit("remember", &path, |old| {
            let Some((old, _)) = old else {
                outcome = Some(Written { text: fresh.text(), created: true, replaced: None });
                return Ok(fresh.text());
            };
            let record = Record::parse(&path, old, now)?;
            let (text, replaced) = match record.identity() == wanted.identity() {
                true => update(Note::parse(&path, old)?, &record, &fields, names::own_id(memory))?,
                false => (old.to_owned(), None),
            };
            // A record with no subject is named after its statement. So if a person has edited the file of that name,
            // it is still the same record, and their correction is kept.
            let is_the_same = record.identity() == wanted.identity()
                || (wanted.subject.is_none() && !is_document && record.facts.is_edited);
            outcome = is_the_same.then(|| Written { text: text.clone(), created: false, replaced });
            Ok(text)
        })?;
        if let Some(Written { text, created, replaced }) = outcome {
            return Ok(Stored { record: Record { version, ..Record::parse(&path, &text, now)? }, created, replaced });
        }
    }
    Err(Refusal::new(
        Code::Exists,
        format!("{own_path:?} and the names after it hold other records; choose another subject"),
    ))
}

/// The path of an existing record with the same identity, which a person or an import may have named differently. It
/// prefers one with the same statement, then the newest.
fn renamed(memory: &MemoryView<'_>, wanted: &Record) -> Result<Option<String>> {
    let key = match &wanted.subject {
        Some(subject) => [label::SUBJECT, &topic_key(subject)].concat(),
        None if wanted.is_document() => [label::TYPE, &wanted.kind].concat(),
        None => return Ok(None),
    };
    let paths = memory.labelled(&key)?.into_iter().filter(|path| Zone::of(path) == Zone::of(&wanted.path));
    let alike = Record::load(memory, paths, &mut Vec::new())?
        .into_iter()
        .filter(|record| record.identity() == wanted.identity());
    Ok(alike
        .max_by_key(|record| (record.statement == wanted.statement, record.facts.updated))
        .map(|record| record.path))
}

/// Applies `fields` to an existing record. Returns the file's new text, and the statement or sections it replaced.
fn update(mut note: Note, old: &Record, fields: &Fields, author: Option<&str>) -> Result<(String, Option<String>)> {
    let before = note.text();
    let given = fields.statement.as_deref().unwrap_or_default();
    let is_stated = fields.stated_by_user == Some(true);
    let (statement, replaced) = if old.is_document() {
        let (merged, replaced) = sections::merge(&old.statement, given);
        let stated = stated_sections(&note, old);
        if let Some((_, section)) = replaced.iter().find(|(key, _)| stated.contains(key) && !is_stated) {
            return Err(outranked(old, section));
        }
        mark_stated(&mut note, stated, fields);
        (merged, Some(replaced.iter().map(|(_, text)| *text).collect::<String>()).filter(|text| !text.is_empty()))
    } else if old.statement != given && old.stated_by_user && !is_stated {
        return Err(outranked(old, &old.statement));
    } else {
        (given.to_owned(), (old.statement != given).then(|| old.statement.clone()))
    };
    // Never clear `stated_by_user`: an agent that repeats what the user stated does not turn it into an inference.
    Fields { stated_by_user: (is_stated || old.stated_by_user).then_some(true), subject: None, ..fields.clone() }
        .write(&mut note);
    if statement != old.statement {
        note.set("id", old.id.as_str());
        old.credit(&mut note, author);
        if old.facts.is_expired && fields.valid_until.is_none() {
            note.set("valid_until", Value::Null);
        }
        set_statement(&mut note, &statement);
    }
    if note.text() != before {
        note.set("updated", time::show(time::now_seconds()));
    }
    Ok((note.text(), replaced))
}

/// The keys of the sections that the user stated. If the header lists none, or a person has edited the file, the
/// record's `stated_by_user` applies to every section.
fn stated_sections(note: &Note, record: &Record) -> Vec<String> {
    match field(note.fields(), "stated_sections").and_then(Value::as_array).filter(|_| !record.facts.is_edited) {
        Some(listed) => listed.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        None => sections::split(&record.statement)
            .into_iter()
            .map(|(key, _)| key)
            .filter(|_| record.stated_by_user)
            .collect(),
    }
}

fn mark_stated(note: &mut Note, mut stated: Vec<String>, fields: &Fields) {
    let given = fields.statement.as_deref().filter(|_| fields.stated_by_user == Some(true)).unwrap_or_default();
    stated.extend(sections::split(given).into_iter().map(|(key, _)| key));
    stated.sort();
    stated.dedup();
    note.set("stated_sections", Some(stated).filter(|stated| !stated.is_empty()));
}

fn similar(memory: &MemoryView<'_>, record: &Record) -> Result<Vec<Similar>> {
    let query: String = record.statement.chars().take(300).map(|c| if c == '"' { ' ' } else { c }).collect();
    let found = memory.search(&query, vec![vec![label::RECORD.to_owned()]], &[], 2 * SIMILAR_SHOWN, Some("keyword"))?;
    let others = Record::load(
        memory,
        found.results.into_iter().map(|hit| hit.path).filter(|path| *path != record.path),
        &mut Vec::new(),
    )?;
    let words = Words::of(&record.statement);
    let describe = |other: Record| Similar {
        similarity: words.similarity(&Words::of(&other.statement)),
        statement: clipped(&other.statement, 200),
        id: other.id,
        path: other.path,
    };
    Ok(others.into_iter().map(describe).filter(|other| other.similarity >= SIMILAR_FROM).take(SIMILAR_SHOWN).collect())
}
