//! The `revise` tool.

use serde::{Deserialize, Serialize};
use ymem_model::{ARCHIVE, Code, Notice, Notices, RECORDS, Refusal, Result, time};
use ymem_store::Use;

use crate::note::Note;
use crate::record::{Fields, Record, breadth, is_personal, outranked, set_statement};
use crate::view::MemoryView;
use crate::{invalid, names, sections};

/// Marking a record as `useful` counts as this many uses.
const CREDIT: u32 = 3;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ReviseArgs {
    id: String,
    #[serde(flatten)]
    fields: Fields,
    archived: Option<bool>,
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
    index_refresh: &'static str,
    #[serde(flatten)]
    notices: Notices,
}

pub fn revise(memory: &MemoryView<'_>, mut args: ReviseArgs) -> Result<Revised> {
    args.fields.statement.take_if(|statement| statement.trim().is_empty());
    let old = Record::find(memory, &args.id)?;
    let fields = args.fields.validated(memory)?;
    let is_edit =
        args.archived.is_some() || serde_json::to_value(&fields).ok() != serde_json::to_value(Fields::default()).ok();
    if !is_edit && !args.useful {
        return Err(invalid("there is nothing to change; give a field such as statement or pinned, or useful"));
    }
    if is_edit && !memory.may_change(&old.path) {
        return Err(Refusal::new(
            Code::Forbidden,
            "a grant lets you read this record, and only its owner may change it",
        ));
    }
    let text = memory.get(&old.path)?.map(|file| file.text).unwrap_or_default();
    let author = names::own_id(memory);
    let next = Record::parse(&old.path, &apply(&old.path, &text, &fields, author)?, time::now_seconds())?;
    let private = fields.private.unwrap_or(old.private || (next.kind != old.kind && is_personal(&next.kind)));
    if next.is_document() && !private {
        return Err(invalid(format!("a {} is always private; remember the part to share as a fact", next.kind)));
    }
    if private && !old.private {
        old.check_removable(memory)?;
    }
    let owner = if old.private && private { old.owner.as_deref() } else { names::owner(memory, private)? };
    let path = place(&old, &next, owner, args.archived.unwrap_or(old.archived));
    let taken = || {
        Refusal::new(Code::Exists, "another record has that type, scope and subject; revise that one, and forget this")
    };
    if path != old.path && memory.get(&path)?.is_some() {
        return Err(taken());
    }
    let widens = breadth(&next.scope) > breadth(&old.scope) || (old.private && !private);
    let dry_run = args.dry_run.unwrap_or(widens);
    let mut written = (apply(&old.path, &text, &fields, author)?, old.version.clone());
    if is_edit && !dry_run {
        let mut edit = |path: &str| {
            let mut text = String::new();
            let version = memory.edit("revise", path, |now| {
                text = apply(&old.path, now.ok_or_else(gone)?.0, &fields, author)?;
                Ok(text.clone())
            })?;
            written = (text, version);
            Ok::<_, Refusal>(())
        };
        let rename = || if path == old.path || memory.rename(&old.path, &path)? { Ok(()) } else { Err(gone()) };
        // Move before editing if the result is private, and after if not, so private text is never in the shared tree.
        if private { rename().and_then(|()| edit(&path)) } else { edit(&old.path).and_then(|()| rename()) }?;
    }
    if args.useful && !dry_run {
        memory.count_use(&old.id, Use { uses: CREDIT, last_used: time::now_seconds() });
    }
    let notice = (dry_run && widens).then_some(Notice::WouldWiden);
    Ok(Revised {
        revised: !dry_run,
        dry_run,
        source: memory.name(),
        replaced: (next.statement != old.statement).then_some(old.statement),
        record: Record { version: written.1, ..Record::parse(&path, &written.0, time::now_seconds())? },
        index_refresh: memory.publish(),
        notices: notice.into_iter().collect(),
    })
}

fn gone() -> Refusal {
    Refusal::new(Code::NotFound, "the record has just been moved or removed; call recall to find it")
}

fn apply(path: &str, text: &str, fields: &Fields, author: Option<&str>) -> Result<String> {
    let mut note = Note::parse(path, text)?;
    let old = Record::parse(path, text, 0)?;
    // A plain note's id comes from its path, so save it in the header before the file can move.
    note.set("id", old.id.as_str());
    if old.facts.is_edited {
        note.set("stated_by_user", true);
        note.set("stated_sections", serde_json::Value::Null);
        set_statement(&mut note, &old.statement);
    }
    // Ignore `stated_by_user: false`. A caller may send it as a default, and it must not clear the flag.
    Fields { stated_by_user: fields.stated_by_user.filter(|&is_stated| is_stated), ..fields.clone() }.write(&mut note);
    if let Some(statement) = fields.statement.as_ref().filter(|statement| **statement != old.statement) {
        if old.stated_by_user && fields.stated_by_user != Some(true) {
            return Err(outranked(&old, &old.statement));
        }
        old.credit(&mut note, author);
        set_statement(
            &mut note,
            &if old.is_document() && statement.starts_with("## ") {
                sections::merge(&old.statement, statement).0
            } else {
                statement.clone()
            },
        );
    }
    if note.text() != text {
        note.set("updated", time::show(time::now_seconds()));
    }
    Ok(note.text())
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
