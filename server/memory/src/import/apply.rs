//! Stores imported items. Nothing that is there is overwritten, so a second run adds nothing.

use std::collections::HashSet;

use ymem_auth::grants_in;
use ymem_config::AgentId;
use ymem_model::{ARCHIVE, Code, RECORDS, Refusal, Result, TASKS, TIMELINE, Zone, agent_file, digest, time};
use ymem_record::facets::label;
use ymem_record::history::{COPY, copy_in};
use ymem_record::{DOCUMENTS, Note, Record, Rewrite, file_name, sections};
use ymem_statement::secrets;
use ymem_store::Use;

use super::{Foreign, Item, Report, Skip, What};
use crate::fields::Fields;
use crate::journal::{self, Entry};
use crate::remember::Draft;
use crate::view::MemoryView;
use crate::{agents, invalid, kv, names, records};

/// Stores the items. An item that is refused is reported as skipped. A failure of the source ends the import,
/// which can then be run again.
pub fn apply(memory: &MemoryView<'_>, items: Vec<Item>) -> Result<Report> {
    let mut report = Report::default();
    for Item { from, what } in items {
        if let Err(refusal) = store(memory, &from, what, &mut report) {
            report.skipped.push(skip(from, refusal)?);
        }
    }
    Ok(report)
}

/// Stores one item, and counts it in `report`. A journal counts by its entries.
fn store(memory: &MemoryView<'_>, from: &str, what: What, report: &mut Report) -> Result<()> {
    let is_added = match what {
        What::File { path, text, edited } => file(memory, &path, &text, edited)?,
        What::Record(foreign) => record(memory, *foreign)?,
        What::Kv { key, value } => key_value(memory, &key, &value)?,
        What::Grant { reader, owner } => grant(memory, &reader, &owner)?,
        What::Journal { dir, id, entries } => {
            let mut screened = Vec::new();
            for entry in entries {
                let outcome = secrets::screen(entry.texts());
                match outcome {
                    Ok(()) => screened.push(entry),
                    Err(refusal) => report.skipped.push(skip(format!("{from}, at {}", entry.time()), refusal)?),
                }
            }
            let count = screened.len();
            let new = not_yet_in(memory, &dir, screened)?;
            journal::append(memory, "import", &dir, id.as_deref(), &new)?;
            report.added += new.len();
            report.unchanged += count - new.len();
            return Ok(());
        }
    };
    if is_added {
        report.added += 1;
    } else {
        report.unchanged += 1;
    }
    Ok(())
}

/// The report's line for an item that was refused. A refusal that is not about the item itself is passed on.
fn skip(item: String, refusal: Refusal) -> Result<Skip> {
    let reason = match refusal.code {
        Code::Secret => format!("it seems to hold {}", refusal.details["kind"].as_str().unwrap_or_default()),
        Code::InvalidArgument
        | Code::InvalidName
        | Code::TooLarge
        | Code::Exists
        | Code::Forbidden
        | Code::NotEditable
        | Code::Unencodable => refusal.error,
        _ => return Err(refusal),
    };
    Ok(Skip { item, reason })
}

/// Creates the file and returns true. If it exists, returns false if `is_same` accepts its text, and refuses if not.
fn create(memory: &MemoryView<'_>, path: &str, text: &str, is_same: impl Fn(&str) -> bool) -> Result<bool> {
    let differs = || Refusal::new(Code::Exists, format!("{path:?} is there with other content, which was kept"));
    if memory.get(path)?.is_some_and(|file| is_same(&file.text)) {
        return Ok(false);
    }
    let mut created = false;
    memory.edit("import", path, |old| {
        created = old.is_none();
        match old {
            None => Ok(text.to_owned()),
            Some(old) if is_same(old.text) => Ok(old.text.to_owned()),
            Some(_) => Err(differs()),
        }
    })?;
    Ok(created)
}

fn file(memory: &MemoryView<'_>, path: &str, text: &str, edited: Option<i64>) -> Result<bool> {
    let note = Note::parse(path, text)?;
    // The copy of a statement is screened as text, since its base64 could look like a key.
    match note.get(COPY).zip(copy_in(&note)) {
        Some((encoded, copy)) => secrets::screen([text.replacen(&encoded, "", 1), copy])?,
        None => secrets::screen([text])?,
    }
    if let Some(edited) = edited {
        let settled = Rewrite::open(path, text, edited)?.settled;
        return create(memory, path, &settled, |old| old == text || old == settled);
    }
    let is_journal = matches!(Zone::of(path).folder, Some(TIMELINE | TASKS));
    if is_journal && let Some((dir, _)) = path.rsplit_once('/') {
        let entries = journal::parse(note.raw_body());
        let count = entries.len();
        let new = not_yet_in(memory, dir, entries)?;
        // If the file or any of its entries is already here, in any server's file, append only the new entries.
        if new.len() < count || memory.get(path)?.is_some_and(|file| file.text != text) {
            journal::append(memory, "import", dir, note.get("id").as_deref(), &new)?;
            return Ok(!new.is_empty());
        }
    }
    create(memory, path, text, |old| old == text)
}

/// Those of `entries` that no server's file in the journal `dir` has.
fn not_yet_in(memory: &MemoryView<'_>, dir: &str, mut entries: Vec<Entry>) -> Result<Vec<Entry>> {
    let known: HashSet<Entry> = journal::read(memory, dir, &mut Vec::new())?.into_iter().collect();
    entries.retain(|entry| !known.contains(entry));
    Ok(entries)
}

fn record(memory: &MemoryView<'_>, foreign: Foreign) -> Result<bool> {
    let fields = foreign.fields.validated(memory)?;
    let owner = foreign.owner.as_deref().map(str::parse::<AgentId>).transpose().map_err(invalid)?;
    let owner = owner.as_ref().map(AgentId::as_str);
    let statement = fields.statement.clone().unwrap_or_default();
    let extra = serde_json::Value::from(foreign.extra.clone()).to_string();
    secrets::screen([&extra]).and_then(|()| crate::check_chars("its metadata", &extra, 8000))?;
    if statement.trim().is_empty() {
        return Err(invalid("it has no statement"));
    }
    if fields.kind.as_deref().is_some_and(|kind| DOCUMENTS.contains(&kind)) {
        return document(memory, owner.ok_or_else(|| invalid(super::NEEDS_OWNER))?, fields);
    }
    let now = time::now_seconds();
    let tree = names::tree(owner);
    let created = foreign.created.or(foreign.updated).unwrap_or(now);
    let mut note = fields.new_note("", foreign.author.as_deref(), [created, foreign.updated.unwrap_or(created)]);
    // The file name depends on the statement too, so that imported records with the same subject stay separate.
    let parsed = Record::parse("", &note.text(), now)?;
    let identity = [&parsed.kind, &parsed.scope, parsed.subject.as_deref().unwrap_or_default(), &statement];
    let name = parsed
        .subject
        .as_ref()
        .map_or_else(|| parsed.file_name(), |subject| file_name::name(subject, &identity) + ".md");
    // The id is derived from the record's content, so one that was since revised or archived is not imported again.
    let id = format!("m{}", digest(&[&tree, &name]));
    if !memory.labelled(&[label::ID, &id].concat())?.is_empty() {
        return Ok(false);
    }
    note.set("id", id.as_str());
    for (key, value) in foreign.extra.into_iter() {
        note.set(&key, value);
    }
    let folder = if foreign.archived { format!("{ARCHIVE}/{RECORDS}") } else { RECORDS.to_owned() };
    let added = create(memory, &format!("{tree}{folder}/{name}"), &note.text(), |_| true)?;
    if added && (foreign.uses > 0 || foreign.last_used.is_some()) {
        memory.count_use(&id, Use { uses: foreign.uses, last_used: foreign.last_used.unwrap_or(0) });
    }
    Ok(added)
}

/// Adds the sections that the owner's document lacks.
fn document(memory: &MemoryView<'_>, owner: &str, fields: Fields) -> Result<bool> {
    memory.publish();
    let labels = vec![
        vec![[label::OWNER, owner].concat()],
        vec![[label::TYPE, fields.kind.as_deref().unwrap_or_default()].concat()],
    ];
    let old = records::all(memory, labels, &mut Vec::new())?.pop().map(|record| record.statement).unwrap_or_default();
    let known = sections::split(&old);
    let given = fields.statement.clone().unwrap_or_default();
    let (there, new): (Vec<_>, Vec<_>) =
        sections::split(&given).into_iter().partition(|(key, _)| known.iter().any(|(own, _)| own == key));
    if !new.is_empty() {
        let statement = Some(new.iter().map(|(_, text)| *text).collect());
        Draft::new(memory, Some(owner), Fields { statement, subject: None, ..fields })?.store(memory)?;
    }
    match there.iter().find(|(_, text)| !old.contains(text.trim())) {
        Some((key, _)) => {
            Err(Refusal::new(Code::Exists, format!("{owner} has a section {key:?} with other text, which was kept")))
        }
        None => Ok(!new.is_empty()),
    }
}

fn key_value(memory: &MemoryView<'_>, key: &str, value: &str) -> Result<bool> {
    kv::check(memory, key, value)?;
    let is_same = |old: &str| Note::parse("", old).is_ok_and(|note| note.body() == value);
    create(memory, &kv::path_of(None, key), &kv::with_value(Note::new(), key, value, None), is_same)
}

fn grant(memory: &MemoryView<'_>, reader: &str, owner: &str) -> Result<bool> {
    let file = memory.get(&agent_file(&reader.to_lowercase()))?;
    let before = file.map(|file| grants_in(&file.text)).unwrap_or_default();
    Ok(agents::grant(memory, reader, owner, false)?.reads != before)
}
