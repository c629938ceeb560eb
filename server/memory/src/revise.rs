//! The `revise` tool.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ymem_model::{ARCHIVE, Code, Notice, Notices, RECORDS, Refusal, Result, time};
use ymem_record::{Note, Record, Rewrite, breadth, is_personal, sections};
use ymem_store::Use;

use crate::conflicts::{Conflict, Neighbours};
use crate::fields::Fields;
use crate::origin::{self, Origin};
use crate::records::{self, gone, outranked};
use crate::view::MemoryView;
use crate::{invalid, names, supersede};

/// Marking a record as `useful` counts as this many uses.
const CREDIT: u32 = 3;
const MAX_AGREEING: usize = 32;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ReviseArgs {
    id: String,
    #[serde(flatten)]
    fields: Fields,
    archived: Option<bool>,
    agrees_with: Vec<String>,
    useful: bool,
    dry_run: Option<bool>,
}

#[derive(Serialize)]
pub struct Revised {
    revised: bool,
    /// Nothing was written, and this is how the record would be.
    dry_run: bool,
    source: String,
    #[serde(flatten)]
    record: Record,
    replaced: Option<String>,
    /// Other records that seem to say otherwise than a new statement.
    conflicts: Vec<Conflict>,
    index_refresh: &'static str,
    #[serde(flatten)]
    notices: Notices,
}

/// The change to a record's file. It is applied to the stored copy for a preview, and then to the file on the share.
struct Revision<'a> {
    /// The record's path before the revision.
    path: &'a str,
    fields: Fields,
    by: Option<&'a str>,
    archived: Option<bool>,
    becomes_shared: bool,
    origin_version: Option<String>,
    /// The references of other records.
    agrees_with: Vec<String>,
    conflicts_with: Option<Vec<String>>,
}

pub fn revise(memory: &MemoryView<'_>, mut args: ReviseArgs) -> Result<Revised> {
    args.fields.statement.take_if(|statement| statement.trim().is_empty());
    let old = records::find(memory, &args.id)?;
    let fields = std::mem::take(&mut args.fields).validated(memory)?;
    let has_fields = serde_json::to_value(&fields).ok() != serde_json::to_value(Fields::default()).ok();
    let is_edit = has_fields || args.archived.is_some() || !args.agrees_with.is_empty();
    if !is_edit && !args.useful {
        return Err(invalid("there is nothing to change; give a field such as statement or pinned, or useful"));
    }
    if is_edit && !memory.may_change(&old.path) {
        return Err(Refusal::new(
            Code::Forbidden,
            "a grant lets you read this record, and only its owner may change it",
        ));
    }
    let kind = fields.kind.as_ref().unwrap_or(&old.kind);
    let private = fields.private.unwrap_or(old.private || (*kind != old.kind && is_personal(kind)));
    let mut revision = Revision {
        path: &old.path,
        by: names::own_id(memory),
        archived: args.archived,
        becomes_shared: old.private && !private,
        origin_version: fields.origin.as_deref().and_then(|origin| Origin::find(memory, origin)?.version()),
        agrees_with: references(memory, &args.agrees_with, private)?,
        conflicts_with: None,
        fields,
    };
    let file = memory.get(&old.path)?.ok_or_else(gone)?;
    let preview = revision.apply(&file.text, file.modified())?;
    let path = destination(memory, &old, &preview, private, args.archived.unwrap_or(old.archived))?;
    let mut record = Record { version: old.version.clone(), ..Record::parse(&path, &preview, time::now_seconds())? };

    let mut notices = Notices::default();
    let mut conflicts = Vec::new();
    if record.statement != old.statement || revision.becomes_shared {
        let neighbours = Neighbours::of(memory, &record, &[&old.path]);
        notices.extend(neighbours.as_ref().err().map(|_| Notice::ConflictsNotChecked));
        let neighbours = neighbours.unwrap_or_default();
        revision.conflicts_with = neighbours.references(private);
        conflicts = neighbours.conflicts(&mut notices);
    }
    let widens = breadth(&record.scope) > breadth(&old.scope) || revision.becomes_shared;
    let dry_run = args.dry_run.unwrap_or(widens);
    if is_edit && !dry_run {
        record = revision.write(memory, &path, private)?;
    }
    if args.useful && !dry_run {
        memory.count_use(&old.id, Use { uses: CREDIT, last_used: time::now_seconds() });
    }
    notices.extend((dry_run && widens).then_some(Notice::WouldWiden));
    notices.extend(origin::exposure(memory, &record));
    Ok(Revised {
        revised: !dry_run,
        dry_run,
        source: memory.name(),
        replaced: (record.statement != old.statement).then(|| old.statement.clone()),
        record,
        conflicts,
        index_refresh: memory.publish(),
        notices,
    })
}

/// The references of the records with these ids, for the header of a record that is `private` or not.
fn references(memory: &MemoryView<'_>, ids: &[String], private: bool) -> Result<Vec<String>> {
    if ids.len() > MAX_AGREEING {
        return Err(Refusal::new(Code::TooLarge, format!("agrees_with has over {MAX_AGREEING} ids; use fewer")));
    }
    let reference = |id: &String| match records::find(memory, id)? {
        other if other.private && !private => {
            Err(invalid(format!("record {} is private, so revise that one, and name this in agrees_with", other.id)))
        }
        other => Ok(other.reference()),
    };
    ids.iter().map(reference).collect()
}

/// The path for `old` once its file has the text `revised`, if the caller may move it there and the place is free.
fn destination(memory: &MemoryView<'_>, old: &Record, revised: &str, private: bool, archived: bool) -> Result<String> {
    let mut next = Record::parse(&old.path, revised, time::now_seconds())?;
    if next.is_document() && !private {
        return Err(invalid(format!("a {} is always private; remember the part to share as a fact", next.kind)));
    }
    if private && !old.private {
        records::check_removable(memory, old)?;
        supersede::check_may_hide(memory, old)?;
    }
    let owner = if old.private && private { old.owner.as_deref() } else { names::owner(memory, private)? };
    next.path = place(old, &next, owner, archived);
    if next.path != old.path {
        memory.check_move(&old.path, &next.path)?;
    }
    // A subject that is spelt another way has another file name, so a free name is not enough.
    let takes_new_subject = !archived && old.facts.is_ours && old.identity() != next.identity();
    let has_twin = takes_new_subject && records::twins(memory, &next)?.iter().any(|twin| twin.path != old.path);
    if has_twin || (next.path != old.path && memory.get(&next.path)?.is_some()) {
        let error = "another record has that type, scope and subject, or that statement; forget one of the two, and revise the other";
        return Err(Refusal::new(Code::Exists, error));
    }
    Ok(next.path)
}

impl Revision<'_> {
    fn apply(&self, text: &str, modified: i64) -> Result<String> {
        let fields = &self.fields;
        let mut rewrite = Rewrite::open(self.path, text, modified)?;
        let old = rewrite.old.clone();
        // Ignore `stated_by_user: false`. A caller may send it as a default, and it must not clear the flag.
        let stated_by_user = fields.stated_by_user.filter(|&is_stated| is_stated);
        Fields { stated_by_user, ..fields.clone() }.write(&mut rewrite.note);
        fields.write_origin_version(&mut rewrite.note, &old, self.origin_version.as_deref());
        if self.archived == Some(false) {
            rewrite.note.set("superseded_by", Value::Null);
        }
        if let Some(given) = fields.statement.as_ref().filter(|given| **given != old.statement) {
            if old.stated_by_user && stated_by_user.is_none() {
                return Err(outranked(&old, &old.statement));
            }
            let is_by_section = old.is_document() && given.starts_with("## ");
            let statement = if is_by_section { sections::merge(&old.statement, given).0 } else { given.clone() };
            if statement != old.statement {
                rewrite.restate(&statement, self.by);
            }
        }
        if self.becomes_shared {
            rewrite.make_shared();
        }
        if self.conflicts_with.is_some() {
            rewrite.note.set("conflicts_with", self.conflicts_with.clone());
        }
        if !self.agrees_with.is_empty() {
            let mut all = rewrite.note.texts("agrees_with");
            all.retain(|known| !self.agrees_with.contains(known));
            all.extend_from_slice(&self.agrees_with);
            rewrite.note.set("agrees_with", all.split_off(all.len().saturating_sub(MAX_AGREEING)));
        }
        // A plain note's id comes from its path, so the header must have it before the file can move.
        let is_plain_note = Note::parse(self.path, text)?.get("id").is_none();
        let revised = rewrite.finish(self.archived.unwrap_or(old.archived));
        Ok(revised.unwrap_or(if is_plain_note { rewrite.settled } else { text.to_owned() }))
    }

    /// Changes the file on the share, and moves it to `to`.
    fn write(&self, memory: &MemoryView<'_>, to: &str, private: bool) -> Result<Record> {
        let edit = |path: &str| {
            let mut text = String::new();
            let version = memory.edit("revise", path, |file| {
                let file = file.ok_or_else(gone)?;
                text = self.apply(file.text, file.modified)?;
                Ok(text.clone())
            })?;
            Ok(Record { version, ..Record::parse(to, &text, time::now_seconds())? })
        };
        let rename = || if to == self.path || memory.rename(self.path, to)? { Ok(()) } else { Err(gone()) };
        // Move before editing if the result is private, and after if not, so private text is never in the shared tree.
        if private {
            rename().and_then(|()| edit(to))
        } else {
            edit(self.path).and_then(|record| rename().map(|()| record))
        }
    }
}

/// The record's path after a revision. A file that ymem named is renamed if the record's identity changes, while one
/// that a person named keeps its name.
pub(crate) fn place(old: &Record, next: &Record, owner: Option<&str>, archived: bool) -> String {
    let name = old.path.rsplit('/').next().unwrap_or_default();
    let is_renamed = old.facts.is_ours && old.identity() != next.identity();
    if !is_renamed && (owner, archived) == (old.owner.as_deref(), old.archived) {
        return old.path.clone();
    }
    let folder = if archived { format!("{ARCHIVE}/{RECORDS}") } else { RECORDS.to_owned() };
    format!("{}{folder}/{}", names::tree(owner), if is_renamed { next.file_name() } else { name.to_owned() })
}
