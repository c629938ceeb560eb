//! The `kv` tool: a file for each key.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ymem_model::{Code, KV, Notice, Notices, Refusal, Result, time};
use ymem_record::{Note, file_name};
use ymem_statement::secrets;

use crate::view::MemoryView;
use crate::{check_chars, clipped, invalid, names};

const MAX_KEY_CHARS: usize = 4000;
const PAGE: usize = 500;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct KvArgs {
    action: String,
    key: Option<String>,
    value: Option<String>,
    expected_version: Option<String>,
    private: bool,
    owner: Option<String>,
    offset: usize,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct KvResult {
    /// Something was set or deleted.
    written: bool,
    source: String,
    #[serde(flatten)]
    one: Option<One>,
    #[serde(flatten)]
    listing: Option<Listing>,
    #[serde(flatten)]
    notices: Notices,
}

#[derive(Serialize, JsonSchema)]
struct One {
    key: String,
    path: String,
    /// Whether it had a value when the call came.
    found: bool,
    version: Option<String>,
    value: Option<String>,
    /// For `get`: the key's file could not be checked, so this is its last stored copy.
    stale: bool,
}

#[derive(Serialize, JsonSchema)]
struct Listing {
    total: usize,
    next_offset: Option<usize>,
    keys: Vec<String>,
    entries: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    key: String,
    /// The start of the value.
    preview: String,
    updated: String,
}

pub(crate) fn path_of(owner: Option<&str>, key: &str) -> String {
    format!("{}{KV}/{}.md", names::tree(owner), file_name::name(key, &[key]))
}

pub(crate) fn check(memory: &MemoryView<'_>, key: &str, value: &str) -> Result<()> {
    check_chars("key", key, MAX_KEY_CHARS)?;
    ymem_service::check_length(memory.service, "value", value)?;
    secrets::screen([format!("{key}: {value}")])
}

/// The text of the key's file after setting `value`. Other header fields in `note` are kept.
pub(crate) fn with_value(mut note: Note, key: &str, value: &str, author: Option<&str>) -> String {
    if note.fields().get("key") != Some(&Value::from(key)) || note.body() != value {
        note.set("key", key);
        note.set("author", author);
        note.set("updated", time::show(time::now_seconds()));
        note.set_body(value);
    }
    note.text()
}

pub fn kv(memory: &MemoryView<'_>, args: KvArgs) -> Result<KvResult> {
    let is_write = ["set", "delete"].contains(&args.action.as_str());
    let other = names::readable_owner(memory, args.owner.as_deref())?.filter(|_| !is_write);
    let owner = match &other {
        Some(other) => Some(other.as_str()),
        None => names::owner_to_write(memory, args.owner.as_deref(), args.private)?,
    };
    let mut result = KvResult { source: memory.name(), notices: memory.notices(), ..KvResult::default() };
    if args.action == "list" {
        result.listing =
            Some(list(memory, owner, args.key.as_deref().unwrap_or_default(), args.offset, &mut result.notices)?);
        return Ok(result);
    }
    let key = args.key.ok_or_else(|| invalid("key is required"))?;
    let mut one = One { path: path_of(owner, &key), key, found: false, version: None, value: None, stale: false };
    let expect = |version: Option<&str>| match args.expected_version.as_deref().map(str::trim) {
        Some(expected) if expected != version.unwrap_or("none") => {
            Err(Refusal::new(Code::Conflict, "the value has changed since that version; get it, and set it again")
                .with("version", version))
        }
        _ => Ok(()),
    };
    match args.action.as_str() {
        "set" => {
            let value = args.value.ok_or_else(|| invalid("value is required; it may be empty"))?;
            check(memory, &one.key, &value)?;
            one.version = Some(memory.edit("kv", &one.path, |old| {
                expect(old.map(|old| old.version))?;
                one.found = old.is_some();
                let note = old.map_or_else(|| Ok(Note::new()), |old| Note::parse(&one.path, old.text))?;
                Ok(with_value(note, &one.key, &value, names::own_id(memory)))
            })?);
            result.written = true;
        }
        "delete" => {
            one.found = memory.remove("kv", &one.path, |_, version| expect(Some(version)))?;
            result.written = one.found;
        }
        _ => {
            one.stale = memory.is_stale(&one.path);
            if one.stale && result.notices.is_empty() {
                result.notices.push(Notice::KeyStale);
            }
            if let Some(file) = memory.get(&one.path)? {
                one.found = true;
                one.value = Some(Note::parse(&one.path, &file.text)?.body());
                one.version = Some(file.version);
            }
        }
    }
    Ok(KvResult { one: Some(one), ..result })
}

fn list(
    memory: &MemoryView<'_>,
    owner: Option<&str>,
    prefix: &str,
    offset: usize,
    notices: &mut Vec<Notice>,
) -> Result<Listing> {
    let mut entries = Vec::new();
    for path in memory.paths(&format!("{}{KV}", names::tree(owner)))?.iter() {
        let Some(file) = memory.get(path)? else { continue };
        let Ok(note) = Note::parse(path, &file.text).inspect_err(|refusal| notices.push(refusal.into())) else {
            continue;
        };
        // Skip a file whose name does not match its key, such as a copy made by a sync tool.
        let key = note
            .fields()
            .get("key")
            .and_then(Value::as_str)
            .filter(|key| key.starts_with(prefix) && path_of(owner, key) == *path);
        entries.extend(key.map(|key| Entry {
            key: key.to_owned(),
            preview: clipped(&note.body(), 80),
            updated: time::show(file.modified()),
        }));
    }
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    let total = entries.len();
    let entries: Vec<Entry> = entries.into_iter().skip(offset).take(PAGE).collect();
    Ok(Listing {
        total,
        next_offset: Some(offset + PAGE).filter(|&next| next < total),
        keys: entries.iter().map(|entry| entry.key.clone()).collect(),
        entries,
    })
}
