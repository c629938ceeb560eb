//! yotta-memory: a folder for each type, or its JSON export.

use std::collections::HashSet;

use serde_json::{Map, Value};
use ymem_config::AgentId;
use ymem_memory::import::{Fields, Foreign, Item, NEEDS_OWNER, What};
use ymem_record::facets::{flag_field, share_field};
use ymem_record::{DOCUMENTS, is_personal};

use crate::bundle::Bundle;
use crate::{Batch, Options, text, time};

const NAME: &str = "yotta-memory";
const FOLDERS: &[(&str, &str)] = &[("facts", "fact"), ("prefs", "pref"), ("bounds", "bound"), ("commits", "commit")];
/// yotta-memory spares the records with these tags from its upkeep.
const PINNING_TAGS: &[&str] = &["pinned", "evergreen"];

fn type_by_folder(path: &str) -> Option<&'static str> {
    path.split('/').find_map(|part| FOLDERS.iter().find(|(folder, _)| *folder == part)).map(|(_, kind)| *kind)
}

pub(crate) fn is_own(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or_default();
    top == ".archive"
        || FOLDERS.iter().any(|(folder, _)| *folder == top)
        || (top == "private" && type_by_folder(path).is_some())
}

pub(crate) fn read_store(bundle: &Bundle, options: &Options, batch: &mut Batch) -> &'static str {
    for name in bundle.names() {
        match bundle.text(name) {
            _ if name.ends_with(".enc") => {
                batch.skip(name, "it is encrypted; unlock the store in yotta-memory, export it, and import that")
            }
            Some(grants) if name == "grants.json" => read_grants(&grants, batch),
            Some(file) if name.ends_with(".md") && (is_own(name) || name.starts_with("private/")) => {
                let (header, body) = split(&file);
                add(name, &header, body, options, batch);
            }
            _ => batch.skip(name, "it is not a record"),
        }
    }
    skip_archived_twins(batch);
    NAME
}

pub(crate) fn read_export(export: &Value, options: &Options, batch: &mut Batch) -> &'static str {
    for (number, memory) in (1..).zip(export["memories"].as_array().into_iter().flatten()) {
        let name = memory["file"].as_str().map_or_else(|| format!("memory {number}"), |file| file.replace('\\', "/"));
        add(
            &name,
            memory["meta"].as_object().unwrap_or(&Map::new()),
            memory["body"].as_str().unwrap_or_default(),
            options,
            batch,
        );
    }
    skip_archived_twins(batch);
    NAME
}

/// Skips archived copies of live records. Both would get the same id, so the copy could keep the live record out.
fn skip_archived_twins(batch: &mut Batch) {
    let identity = |item: &Item, archived: bool| match &item.what {
        What::Record(record) if record.archived == archived => {
            let Fields { kind, subject, statement, .. } = &record.fields;
            Some([&record.owner, kind, subject, statement].map(Clone::clone))
        }
        _ => None,
    };
    let live: HashSet<_> = batch.items.iter().filter_map(|item| identity(item, false)).collect();
    let twins: Vec<Item> =
        batch.items.extract_if(.., |item| identity(item, true).is_some_and(|own| live.contains(&own))).collect();
    for twin in twins.into_iter() {
        batch.skip(twin.from, "it is an archived copy of a live record");
    }
}

/// Splits a file into header and body. The header is not YAML: a value runs from the first colon to the line's end.
fn split(file: &str) -> (Map<String, Value>, &str) {
    let Some((header, body)) = file.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")) else {
        return (Map::new(), file);
    };
    let field = |line: &str| {
        let (key, value) = line.split_once(':').map(|(key, value)| (key.trim(), value.trim()))?;
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        Some((key.to_owned(), unquoted.unwrap_or(value).into()))
    };
    (header.lines().filter_map(field).collect(), body)
}

/// A header's text. yotta-memory puts a backslash before each double quote whenever it writes a file, and does not take
/// it away when it reads one, so there may be many, in its export too.
fn unescaped(header: &Map<String, Value>, key: &str) -> Option<String> {
    let text = text(header, &[key])?;
    let mut pieces: Vec<&str> = text.split('"').collect();
    let last = pieces.len() - 1;
    pieces[..last].iter_mut().for_each(|piece| *piece = piece.trim_end_matches('\\'));
    Some(pieces.join("\""))
}

/// A weight of 1 is the default, and becomes the default importance. Each doubling adds a quarter.
fn importance_of(header: &Map<String, Value>) -> Option<f64> {
    let weight =
        text(header, &["weight"])?.trim().parse::<f64>().ok().filter(|weight| weight.is_finite() && *weight > 0.0)?;
    Some((0.5 + 0.25 * weight.log2()).clamp(0.0, 1.0))
}

fn add(name: &str, header: &Map<String, Value>, body: &str, options: &Options, batch: &mut Batch) {
    let by_name = DOCUMENTS.iter().copied().find(|kind| name.ends_with(&format!("/{kind}.md")));
    let kind = text(header, &["type"])
        .or(type_by_folder(name).or(by_name).map(str::to_owned))
        .unwrap_or_else(|| "note".to_owned());
    let in_private = name
        .trim_start_matches(".archive/")
        .strip_prefix("private/")
        .and_then(|rest| Some(rest.split_once('/')?.0.to_owned()));
    let private = in_private.is_some()
        || text(header, &["scope"]).map_or(is_personal(&kind), |scope| !scope.eq_ignore_ascii_case("public"));
    let named = in_private.or(text(header, &["owner"])).and_then(|owner| owner.parse::<AgentId>().ok());
    let owner = named.clone().or(options.owner.clone()).filter(|_| private).map(|owner| owner.to_string());
    if private && owner.is_none() {
        return batch.skip(name, NEEDS_OWNER);
    }
    // The body usually repeats the header's statement, with its line breaks. If it does not, both are kept.
    let stated = unescaped(header, "statement").unwrap_or_default();
    let body = body.trim();
    let flat = |text: &str| text.replace(|c: char| c.is_whitespace() || c == '\\', "");
    let statement = if flat(body).contains(&flat(&stated)) {
        body.to_owned()
    } else {
        [&stated, body].join("\n\n").trim_end().to_owned()
    };
    let tags = match header.get("tags") {
        Some(list @ Value::Array(_)) => ymem_text::tags_of(list),
        _ => ymem_text::tags_of(&Vec::from_iter(unescaped(header, "tags")).into()),
    };
    let is_pinned = tags.iter().any(|tag| PINNING_TAGS.contains(&tag.to_lowercase().as_str()));
    let imported_from = format!("{NAME} {name}");
    let fields = Fields {
        statement: Some(statement),
        subject: unescaped(header, "subject"),
        kind: Some(kind),
        tags: Some(tags),
        importance: importance_of(header),
        confidence: share_field(header, "confidence"),
        pinned: Some(is_pinned || flag_field(header, "immutable")),
        origin: Some(
            unescaped(header, "source").map_or(imported_from.clone(), |source| format!("{source} ({imported_from})")),
        ),
        ..Fields::default()
    };
    let seconds = |key| time(header, &[key]).map(|time| time.as_second());
    let record = Foreign {
        fields,
        owner,
        author: named.map(|owner| owner.to_string()),
        created: seconds("created"),
        updated: seconds("updated"),
        archived: name.starts_with(".archive/"),
        uses: text(header, &["access_count"]).and_then(|count| count.parse().ok()).unwrap_or(0),
        last_used: seconds("last_accessed"),
        extra: Map::new(),
    };
    batch.add_record(name, record);
}

fn read_grants(file: &str, batch: &mut Batch) {
    let Ok(grants) = serde_json::from_str::<Map<String, Value>>(file) else {
        return batch.skip("grants.json", "it is not a JSON object");
    };
    for (reader, owners) in grants {
        for owner in ymem_text::texts_of(&owners).into_iter() {
            batch.add("grants.json", What::Grant { reader: reader.clone(), owner });
        }
    }
}
