//! One record takes the place of others. They stay in their files, and point to it.

use ymem_model::{Code, Notice, Refusal, Result};
use ymem_record::facets::{GLOBAL, label};
use ymem_record::{Record, Rewrite};

use crate::invalid;
use crate::records::{self, gone, outranked};
use crate::view::MemoryView;

const MAX_SUPERSEDED: usize = 32;

/// The records that `ids` name, if `successor` may supersede them all. `successor` has not been written yet.
pub(crate) fn choose(memory: &MemoryView<'_>, ids: &[String], successor: &Record) -> Result<Vec<Record>> {
    if ids.len() > MAX_SUPERSEDED {
        return Err(Refusal::new(Code::TooLarge, format!("supersedes has over {MAX_SUPERSEDED} ids; use fewer")));
    }
    let mut chosen: Vec<Record> = Vec::new();
    for id in ids {
        let record = records::find(memory, id)?;
        // The record that the call updates is replaced anyway.
        if record.path != successor.path && chosen.iter().all(|other| other.path != record.path) {
            check(memory, &record, successor)?;
            chosen.push(record);
        }
    }
    Ok(chosen)
}

fn check(memory: &MemoryView<'_>, record: &Record, successor: &Record) -> Result<()> {
    let id = &record.id;
    if record.is_document() || successor.is_document() {
        return Err(invalid("a profile, context or experience is updated by section, so leave supersedes out"));
    }
    if successor.private && !record.private {
        let error = format!(
            "record {id} is shared, and others could not read a private successor; pass private false, or leave supersedes out"
        );
        return Err(Refusal::new(Code::Forbidden, error).with("id", id));
    }
    if record.stated_by_user && !successor.stated_by_user {
        return Err(outranked(record, &record.statement));
    }
    records::check_forgettable(memory, record).map_err(|refusal| match refusal.code {
        Code::DeleteDisabled => {
            let error = format!(
                "record {id} is another author's; correct it with revise, after you forget any record of your own that \
                 has the new statement. Or ask an admin to set allow_mcp_delete"
            );
            Refusal { error, ..refusal }
        }
        _ => refusal,
    })?;
    let other = record.superseded_by.as_ref().and_then(|other| records::find(memory, other).ok());
    match other.filter(|other| other.path != successor.path) {
        Some(Record { id: other, .. }) => {
            let error =
                format!("record {id} is already superseded by {other}; read that one, and supersede it instead");
            Err(Refusal::new(Code::Conflict, error).with("id", id).with("superseded_by", other))
        }
        None => Ok(()),
    }
}

/// Refuses to make `record` private if it has superseded a shared one.
pub(crate) fn check_may_hide(memory: &MemoryView<'_>, record: &Record) -> Result<()> {
    let paths = memory.labelled(&[label::SUCCESSOR, &record.id].concat())?;
    match records::load(memory, paths, &mut Vec::new())?.into_iter().find(|other| !other.private) {
        Some(Record { id, .. }) => {
            let error = format!(
                "it has superseded the shared record {id}; first forget that, or revise it with archived false"
            );
            Err(Refusal::new(Code::Forbidden, error).with("id", id))
        }
        None => Ok(()),
    }
}

/// A notice for each of `records` that applied where its successor does not.
pub(crate) fn gaps(records: &[Record], successor: &Record) -> Vec<Notice> {
    let is_uncovered = |record: &&Record| record.scope != successor.scope && successor.scope != GLOBAL;
    let notice =
        |record: &Record| Notice::SupersededInOtherScope { id: record.id.clone(), scope: record.scope.clone() };
    records.iter().filter(is_uncovered).map(notice).collect()
}

/// Points each of `records` to `successor`, which has been written.
pub(crate) fn mark(memory: &MemoryView<'_>, records: &[Record], successor: &Record) -> Result<()> {
    for record in records {
        memory.edit("supersede", &record.path, |file| {
            let file = file.ok_or_else(gone)?;
            let mut rewrite = Rewrite::open(&record.path, file.text, file.modified)?;
            // The file on the share may differ from the stored copy that was checked.
            check(memory, &rewrite.old, successor)?;
            rewrite.note.set("superseded_by", successor.id.as_str());
            Ok(rewrite.finish(record.archived).unwrap_or_else(|| file.text.to_owned()))
        })?;
    }
    Ok(())
}
