//! LeafMem: its JSON export, which has the records, or its database, which has everything.

use std::collections::BTreeSet;

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::{Map, Value};
use ymem_config::AgentId;
use ymem_memory::import::{Entry, Fields, Foreign, NEEDS_OWNER, SUMMARY, What, task_dir};
use ymem_record::facets::share_field;
use ymem_record::{DOCUMENTS, is_personal};

use crate::bundle::Bundle;
use crate::{Batch, Options, Outcome, text, time};

const NAME: &str = "LeafMem";

/// LeafMem's JSON export stops at the first number of records by default, and at the second whatever it is asked.
const EXPORT_LIMITS: [usize; 2] = [1000, 5000];

type Row = Map<String, Value>;

pub(crate) fn is_database(bundle: &Bundle, name: &str) -> bool {
    !name.ends_with("vec.db")
        && (name == "memory.sqlite" || !bundle.names().any(|other| other == "memory.sqlite"))
        && bundle.bytes(name).is_some_and(|bytes| bytes.starts_with(b"SQLite format 3\0") && !name.contains('/'))
}

/// Decides from a row's LeafMem scope whether it becomes shared or private, and to which agent.
struct Scopes<'a> {
    options: &'a Options,
    /// If all rows name just one agent, its scope does not mean that they are private.
    several_agents: bool,
}

fn scope_of(row: &Row) -> (String, String) {
    let nested = row.get("scope").and_then(Value::as_object);
    let part = |column: &str, key: &str| text(row, &[column]).or_else(|| text(nested?, &[key])).unwrap_or_default();
    (part("scope_type", "type").to_lowercase(), part("scope_id", "id"))
}

fn agent_of(row: &Row) -> Option<String> {
    let (kind, id) = scope_of(row);
    (kind == "agent" && id != "shared").then_some(id)
}

impl<'a> Scopes<'a> {
    fn of<'r>(rows: impl Iterator<Item = &'r Row>, options: &'a Options) -> Self {
        Self { options, several_agents: rows.filter_map(agent_of).collect::<BTreeSet<_>>().len() > 1 }
    }

    /// The agent that will own the row, or `Ok(None)` if the row will be shared.
    fn owner(&self, row: &Row, kind: &str) -> Result<Option<String>, &'static str> {
        let agent = agent_of(row);
        let is_document = DOCUMENTS.contains(&kind);
        let is_own = match &agent {
            Some(_) => self.several_agents || is_personal(kind),
            // In LeafMem every agent could read this row, so it becomes private only if `--owner` is given.
            None => is_personal(kind) && self.options.owner.is_some(),
        };
        let owner = || {
            agent
                .and_then(|agent| agent.parse::<AgentId>().ok())
                .or(self.options.owner.clone())
                .map(|owner| owner.to_string())
                .ok_or(NEEDS_OWNER)
        };
        (is_document || (is_own && !self.options.shared)).then(owner).transpose()
    }
}

pub(crate) fn read_export(export: &Value, options: &Options, batch: &mut Batch) -> &'static str {
    let rows: Vec<Row> = export["memories"]
        .as_array()
        .or(export.as_array())
        .into_iter()
        .flatten()
        .map(|row| row.as_object().cloned().unwrap_or_default())
        .collect();
    if EXPORT_LIMITS.contains(&rows.len()) {
        batch.warnings.push(format!(
            "this export has exactly {} records, where {NAME} stops one, so more may be missing; import memory.sqlite",
            rows.len()
        ));
    }
    let scopes = Scopes::of(rows.iter(), options);
    for row in rows.iter() {
        add_record(row, false, &scopes, batch);
    }
    NAME
}

/// Imports a LeafMem database. It reads a temporary copy, since even opening a database can change its files.
pub(crate) fn read_database(
    bundle: &Bundle,
    name: &str,
    options: &Options,
    batch: &mut Batch,
) -> Outcome<&'static str> {
    let failed = |error: &dyn std::fmt::Display| format!("{name} cannot be read as a LeafMem database: {error}");
    let scratch = tempfile::tempdir().map_err(|error| failed(&error))?;
    for (suffix, bytes) in
        ["", "-wal"].into_iter().filter_map(|suffix| Some((suffix, bundle.bytes(&format!("{name}{suffix}"))?)))
    {
        std::fs::write(scratch.path().join(format!("copy{suffix}")), bytes).map_err(|error| failed(&error))?;
    }
    let database = Connection::open(scratch.path().join("copy")).map_err(|error| failed(&error))?;
    let table = |name: &str| rows(&database, name).map_err(|error| failed(&error));
    let items = table("memory_items")?.ok_or_else(|| failed(&"it has no table memory_items"))?;
    let documents = table("active_documents")?.unwrap_or_default();
    let tasks = table("task_context")?.unwrap_or_default();
    let parts = TaskParts {
        entries: table("task_context_entries")?.unwrap_or_default(),
        states: table("task_context_state")?.unwrap_or_default(),
        bookmarks: table("task_context_bookmarks")?.unwrap_or_default(),
    };
    let scopes = Scopes::of(items.iter().chain(&documents).chain(&tasks), options);
    for row in items.iter() {
        add_record(row, false, &scopes, batch);
    }
    for row in documents.iter() {
        add_record(row, true, &scopes, batch);
    }
    for row in tasks.iter() {
        add_task(row, &parts, &scopes, batch);
    }
    Ok(NAME)
}

/// All rows of a table, or `None` if there is no such table. An SQL view is not read, since it could run for ever.
fn rows(database: &Connection, table: &str) -> rusqlite::Result<Option<Vec<Row>>> {
    if !database.prepare("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?")?.exists([table])? {
        return Ok(None);
    }
    let mut statement = database.prepare(&format!("SELECT * FROM {table}"))?;
    let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let read = |row: &rusqlite::Row<'_>| {
        let value = |(index, column): (usize, &String)| {
            let value = match (row.get_ref(index)?, column.ends_with("_json")) {
                (ValueRef::Text(text), true) => serde_json::from_slice(text).unwrap_or_default(),
                (ValueRef::Text(text), false) => String::from_utf8_lossy(text).into(),
                (ValueRef::Integer(number), _) => number.into(),
                (ValueRef::Real(number), _) => number.into(),
                _ => Value::Null,
            };
            Ok((column.trim_end_matches("_json").to_owned(), value))
        };
        columns.iter().enumerate().map(value).collect()
    };
    statement.query_map([], read)?.collect::<rusqlite::Result<_>>().map(Some)
}

fn add_record(row: &Row, is_document: bool, scopes: &Scopes<'_>, batch: &mut Batch) {
    let (scope_type, scope_id) = scope_of(row);
    let given = text(row, &["kind"]).unwrap_or_default().to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-");
    let from = text(row, &["id"]).unwrap_or_else(|| format!("the {given} of {scope_type}:{scope_id}"));
    if text(row, &["deleted_at", "deletedAt"]).is_some() {
        return batch.skip(from, "it was deleted");
    }
    // In ymem an owner has only one profile, context and experience, so ordinary rows of these kinds get another type.
    let kind = match given.as_str() {
        "experience" if !is_document => "lesson",
        "" | "profile" | "context" if !is_document => "note",
        other => other,
    };
    let owner = match scopes.owner(row, kind) {
        Ok(owner) => owner,
        Err(reason) => return batch.skip(from, reason),
    };
    let (pins, tags): (Vec<String>, Vec<String>) =
        row.get("tags").map(ymem_text::tags_of).unwrap_or_default().into_iter().partition(|tag| tag == "pinned");
    let mut statement = text(row, &["content"]).unwrap_or_default();
    // Documents from several scopes can be merged into one owner's document, so give each its own heading.
    if is_document && agent_of(row).is_none() && !statement.trim_start().starts_with("## ") {
        statement.insert_str(0, &format!("## {scope_type} {}\n", scope_id.replace(char::is_control, " ")));
    }
    let summary = text(row, &["summary"]).filter(|summary| !statement.contains(summary.trim_end_matches(['.', '…'])));
    let metadata =
        row.get("metadata").filter(|metadata| metadata.as_object().is_some_and(|fields| !fields.is_empty())).cloned();
    let fields = Fields {
        statement: Some(statement),
        kind: Some(kind.to_owned()),
        scope: ["project", "repo"]
            .contains(&scope_type.as_str())
            .then(|| format!("project:{}", scope_id.replace([',', '，'], " "))),
        tags: Some(tags),
        confidence: share_field(row, "confidence"),
        importance: share_field(row, "importance"),
        pinned: Some(!pins.is_empty()),
        origin: Some(text(row, &["source"]).unwrap_or_else(|| NAME.to_owned())),
        ..Fields::default()
    };
    let seconds = |keys: &[&str]| time(row, keys).map(|time| time.as_second());
    let extra = [("summary", summary.map(Value::from)), ("metadata", metadata)]
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)))
        .collect();
    let created = seconds(&["created_at", "createdAt"]);
    let updated = seconds(&["updated_at", "updatedAt"]);
    batch.add_record(
        from,
        Foreign {
            fields,
            owner,
            author: agent_of(row).map(|agent| agent.to_lowercase()),
            created,
            updated,
            extra,
            ..Foreign::default()
        },
    );
}

/// The rows that belong to tasks, of all tasks.
struct TaskParts {
    entries: Vec<Row>,
    states: Vec<Row>,
    bookmarks: Vec<Row>,
}

fn add_task(row: &Row, parts: &TaskParts, scopes: &Scopes<'_>, batch: &mut Batch) {
    let id = text(row, &["task_id", "id"]).unwrap_or_default().trim().to_owned();
    let owner = match scopes.owner(row, "task") {
        Ok(owner) => owner,
        Err(reason) => return batch.skip(format!("task {id}"), reason),
    };
    let is_own = |other: &&Row| text(other, &["task_id"]).is_some_and(|own| own.trim() == id);
    let at = |row: &Row| time(row, &["updated_at", "created_at"]).unwrap_or_default();
    let mut steps: Vec<&Row> = parts.entries.iter().filter(is_own).collect();
    steps.sort_by_key(|step| step.get("sequence").and_then(Value::as_i64));
    let step = |step: &Row| {
        Entry::new(
            at(step),
            [("role", text(step, &["role"]).as_deref())],
            &text(step, &["content"]).unwrap_or_default(),
        )
    };
    let summary =
        |state: &Row| Some(Entry::new(at(state), [("role", Some(SUMMARY))], &text(state, &["rolling_summary"])?));
    let title = text(row, &["title"]);
    let status = text(row, &["status"]).map(|status| status.to_lowercase());
    let state = Entry::new(at(row), [("title", title.as_deref()), ("status", status.as_deref())], "");
    // A bookmark is a decision, unless it names another kind.
    let bookmark = |bookmark: &Row| {
        let role = text(bookmark, &["kind"]).map_or("decision".to_owned(), |kind| kind.to_lowercase());
        Some(Entry::new(at(bookmark), [("role", Some(&role))], &text(bookmark, &["content"])?))
    };
    let mut entries: Vec<Entry> = steps.into_iter().map(step).collect();
    entries.extend(parts.bookmarks.iter().filter(is_own).filter_map(bookmark));
    entries.extend(parts.states.iter().filter(is_own).filter_map(summary));
    entries.push(state);
    batch.add(format!("task {id}"), What::Journal { dir: task_dir(owner.as_deref(), &id), id: Some(id), entries });
}
