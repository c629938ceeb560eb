//! Loads the records that a caller may see, and says which of them it may remove.

use ymem_model::{Code, Notice, RECORDS, Refusal, Result, Zone};
use ymem_record::Record;
use ymem_record::facets::{label, subject_key};
use ymem_record::history::checksum;

use crate::names;
use crate::view::{MemoryFile, MemoryView};

fn of(file: MemoryFile) -> Result<Record> {
    let mut record = Record::parse(&file.path, &file.text, file.modified())?;
    record.facts.modified_ns = file.modified_ns;
    Ok(Record { stale: file.stale, version: file.version, ..record })
}

/// Loads the records at `paths`. One that cannot be parsed is skipped, with a notice.
pub(crate) fn load(
    memory: &MemoryView<'_>,
    paths: impl IntoIterator<Item = String>,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for path in paths {
        match memory.get(&path)?.filter(|file| file.is_record).map(of) {
            Some(Ok(record)) => records.push(record),
            Some(Err(refusal)) if !notices.contains(&Notice::from(&refusal)) => notices.push(Notice::from(&refusal)),
            _ => {}
        }
    }
    Ok(records)
}

/// Every record that is neither archived nor superseded and has one label of each list, newest first.
pub(crate) fn all(
    memory: &MemoryView<'_>,
    mut labels: Vec<Vec<String>>,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Record>> {
    labels.push(vec![label::RECORD.to_owned()]);
    load(memory, memory.newest(labels, &[], 0..usize::MAX)?.0, notices)
}

/// Finds a record by its id or its path. One that the caller may not read is reported as not found.
pub(crate) fn find(memory: &MemoryView<'_>, id: &str) -> Result<Record> {
    let mut paths = memory.labelled(&[label::ID, &id.trim().to_lowercase()].concat())?;
    paths.sort_by_key(|path| Zone::of(path).folder != Some(RECORDS));
    for path in paths.into_iter().chain([id.to_owned(), format!("{id}.md")]) {
        if let Some(file) = memory.get(&path)?.filter(|file| file.is_record) {
            return of(file);
        }
    }
    Err(Refusal::new(
        Code::NotFound,
        format!("there is no record {:?}; call recall to find its id", crate::clipped(id, 80)),
    ))
}

/// The records in the folder of `record` that have its identity, whatever a person or an import has named them.
pub(crate) fn twins(memory: &MemoryView<'_>, record: &Record) -> Result<Vec<Record>> {
    let paths = match &record.subject {
        _ if record.is_document() => memory.labelled(&[label::TYPE, &record.kind].concat())?,
        Some(subject) => memory.labelled(&[label::SUBJECT, &subject_key(subject)].concat())?,
        None => memory.labelled(&[label::STATEMENT, &checksum(&record.statement)].concat())?,
    };
    let in_folder = paths.into_iter().filter(|path| Zone::of(path) == Zone::of(&record.path));
    let mut twins = load(memory, in_folder, &mut Vec::new())?;
    twins.retain(|other| other.identity() == record.identity());
    Ok(twins)
}

/// Refuses unless the caller may forget the record.
pub(crate) fn check_forgettable(memory: &MemoryView<'_>, record: &Record) -> Result<()> {
    if !memory.may_change(&record.path) {
        return Err(Refusal::new(
            Code::Forbidden,
            "a grant lets you read this record, and only its owner may forget it",
        ));
    }
    check_removable(memory, record)
}

/// Refuses to remove a shared record by another author, unless `allow_mcp_delete` is set.
pub(crate) fn check_removable(memory: &MemoryView<'_>, record: &Record) -> Result<()> {
    let is_own = record.author.as_deref() == names::own_id(memory) && (record.facts.is_ours || record.author.is_some());
    if record.private || is_own || memory.service.config().allow_mcp_delete {
        return Ok(());
    }
    let error =
        format!("record {} is another author's; revise it instead, or ask an admin to set allow_mcp_delete", record.id);
    Err(Refusal::new(Code::DeleteDisabled, error))
}

/// The refusal given when an agent's inference would replace what the user stated.
pub(crate) fn outranked(record: &Record, statement: &str) -> Refusal {
    let error = format!(
        "the user stated record {}, and an inference does not replace it; ask the user, then pass stated_by_user true",
        record.id
    );
    Refusal::new(Code::Conflict, error).with("id", &record.id).with("statement", statement)
}

pub(crate) fn gone() -> Refusal {
    Refusal::new(Code::NotFound, "the record has just been moved or removed; call recall to find it")
}
