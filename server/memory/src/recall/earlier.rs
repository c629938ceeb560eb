//! `recall` with `history`: a record's earlier statements, and those of the records that it has superseded.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Notice, Result, time};
use ymem_record::Record;
use ymem_record::facets::label;
use ymem_text::quoting::word;

use crate::context::{Item, credit};
use crate::records;
use crate::view::MemoryView;

/// The most superseded records that are followed.
const MAX_RECORDS: usize = 100;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Earlier {
    /// The record that had the statement.
    id: String,
    statement: String,
    /// An agent's id, `a person` or `a guest`.
    by: Option<String>,
    stated_by_user: bool,
    stated_at: String,
    /// When it was replaced or ceased to hold.
    held_until: String,
}

/// Newest first, and as many as fit in `max_doc_chars`.
pub(super) fn statements(memory: &MemoryView<'_>, record: &Record, notices: &mut Vec<Notice>) -> Result<Vec<Earlier>> {
    let mut records = vec![record.clone()];
    let mut next = 0;
    while next < records.len().min(MAX_RECORDS) {
        let paths = memory.labelled(&[label::SUCCESSOR, &records[next].id].concat())?;
        let new: Vec<String> =
            paths.into_iter().filter(|path| records.iter().all(|known| known.path != *path)).collect();
        records.extend(records::load(memory, new, notices)?);
        next += 1;
    }
    let mut all = Vec::new();
    for own in &records {
        let history = &own.facts.history;
        notices.extend(
            history.kept_since().map(|since| Notice::EarlierNotKept { id: own.id.clone(), since: time::show(since) }),
        );
        let successors = history.statements().skip(1).map(|later| Some(later.since)).chain([None]);
        for (statement, replaced_at) in history.statements().zip(successors) {
            // The present statement of the record that was asked for is in the results.
            if replaced_at.is_some() || own.path != record.path {
                let until = statement.ended.into_iter().chain(replaced_at).min();
                all.push((statement, until.unwrap_or(history.updated), &own.id));
            }
        }
    }
    all.sort_by_key(|(statement, until, _)| (statement.since, *until));
    let mut room = memory.service.config().max_doc_chars;
    let mut shown = Vec::new();
    for (statement, until, id) in all.iter().rev() {
        let Some(left) = room.checked_sub(statement.text.chars().count()) else {
            notices.push(Notice::HistoryCut { shown: shown.len(), total: all.len() });
            break;
        };
        room = left;
        shown.push(Earlier {
            id: (*id).clone(),
            statement: statement.text.clone(),
            by: statement.by.clone(),
            stated_by_user: statement.stated_by_user,
            stated_at: time::show(statement.since),
            held_until: time::show(*until),
        });
    }
    Ok(shown)
}

impl From<&Earlier> for Item {
    fn from(earlier: &Earlier) -> Self {
        let marks = [
            Some(word(&earlier.id).into_owned()),
            earlier.stated_by_user.then(|| "stated by the user".to_owned()),
            earlier.by.as_deref().map(credit),
            Some(format!("from {:.16} until {:.16}", earlier.stated_at, earlier.held_until)),
        ];
        Self::new(&earlier.statement, marks.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
