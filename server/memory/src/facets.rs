//! A record's facets (its id, type, scope, subject and so on), and the index labels that are made from them.

use serde_json::{Map, Value};
use ymem_model::{ARCHIVE, RECORDS, Zone, digest};
use ymem_sync::RecordIndexing;
use ymem_text::{Outline, Syntax, field, name_key, tags_of, texts_of};

pub const GLOBAL: &str = "global";
/// A record with at least this importance gets the label `important`, and ranks higher in a recall with no query.
const IMPORTANT: f64 = 0.7;
const MAX_ENTITY_CHARS: usize = 100;

/// The index's exact terms for a record. Those that end in `=` take a value.
pub mod label {
    pub const OWNER: &str = ymem_model::OWNER_LABEL;
    pub const SHARED: &str = "shared";
    /// The record is not archived.
    pub const RECORD: &str = "record";
    pub const ID: &str = "id=";
    pub const TYPE: &str = "type=";
    pub const SCOPE: &str = "scope=";
    pub const SUBJECT: &str = "subject=";
    pub const ENTITY: &str = "entity=";
    pub const PINNED: &str = "pinned";
    pub const IMPORTANT: &str = "important";
}

pub const RECORD_INDEXING: RecordIndexing = RecordIndexing { is_record, labels };

fn is_record(path: &str, syntax: Syntax) -> bool {
    match (syntax, Zone::of(path).folder) {
        (Syntax::Markdown, Some(RECORDS | ARCHIVE)) => true,
        (Syntax::Plain, Some(RECORDS)) => path.to_lowercase().ends_with(".txt"),
        _ => false,
    }
}

/// A header field as text. Lists are joined, since every field of a header that is not valid YAML is read as a list.
pub fn text_field(fields: &Map<String, Value>, key: &str) -> Option<String> {
    let text = match field(fields, key)? {
        Value::String(text) => text.clone(),
        Value::Bool(flag) => flag.to_string(),
        other => texts_of(other).join(" "),
    };
    Some(text).filter(|text| !text.trim().is_empty())
}

pub fn flag_field(fields: &Map<String, Value>, key: &str) -> bool {
    text_field(fields, key)
        .is_some_and(|text| ["true", "yes", "1", "是"].contains(&text.trim().to_lowercase().as_str()))
}

/// A header field as a number, clamped to the range 0 to 1.
pub fn share_field(fields: &Map<String, Value>, key: &str) -> Option<f64> {
    text_field(fields, key)?
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite())
        .map(|number| number.clamp(0.0, 1.0))
}

/// Normalises a type to lower case. Long names of the private types become the short ones, so that a record of type
/// "preference" is not shared by accident.
pub fn type_name(text: &str) -> String {
    match text.trim().to_lowercase().as_str() {
        "preference" | "preferences" | "prefs" => "pref",
        "boundary" | "boundaries" | "bounds" => "bound",
        "commitment" | "commitments" => "commit",
        other => other,
    }
    .to_owned()
}

/// Normalises a subject or an entity for comparison, ignoring case and differences in white space.
pub fn topic_key(text: &str) -> String {
    name_key(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn scope_key(text: &str) -> String {
    topic_key(&text.replacen('：', ":", 1)).replace(": ", ":")
}

/// The fields by which records are filtered. A note with no header gets the type `fact` and the global scope.
#[derive(Clone, Debug)]
pub struct Facets {
    pub id: String,
    pub kind: String,
    pub scope: String,
    pub subject: Option<String>,
    pub pinned: bool,
    pub importance: f64,
    pub tags: Vec<String>,
    /// Its subject, tags and links, as [`topic_key`]s.
    pub entities: Vec<String>,
}

impl Facets {
    pub fn of(path: &str, outline: &Outline) -> Self {
        let text = |key| text_field(&outline.fields, key);
        let subject = text("subject");
        let links = outline.links.iter().filter(|link| link.wiki).map(|link| &link.target);
        let mut entities: Vec<String> =
            subject.iter().chain(&outline.tags).chain(links).map(|name| topic_key(name)).collect();
        entities.retain(|name| name.chars().count() <= MAX_ENTITY_CHARS);
        entities.sort();
        entities.dedup();
        Self {
            id: text("id").map_or_else(|| format!("m{}", digest(&[path])), |id| id.trim().to_lowercase()),
            kind: text("type").map_or_else(|| "fact".to_owned(), |kind| type_name(&kind)),
            scope: text("scope").map_or_else(|| GLOBAL.to_owned(), |scope| scope_key(&scope)),
            subject,
            pinned: flag_field(&outline.fields, "pinned"),
            importance: share_field(&outline.fields, "importance").unwrap_or(0.5),
            tags: field(&outline.fields, "tags").map(tags_of).unwrap_or_default(),
            entities,
        }
    }
}

fn labels(path: &str, outline: &Outline) -> Vec<String> {
    let zone = Zone::of(path);
    let facets = Facets::of(path, outline);
    let flags = [
        (label::SHARED, zone.owner.is_none()),
        (label::RECORD, zone.folder == Some(RECORDS)),
        (label::PINNED, facets.pinned),
        (label::IMPORTANT, facets.importance >= IMPORTANT),
    ];
    let mut labels: Vec<String> =
        flags.into_iter().filter(|(_, applies)| *applies).map(|(label, _)| label.to_owned()).collect();
    labels.push([label::ID, &facets.id].concat());
    labels.push([label::TYPE, &facets.kind].concat());
    labels.push([label::SCOPE, &facets.scope].concat());
    if let Some(subject) = &facets.subject {
        labels.push([label::SUBJECT, &topic_key(subject)].concat());
    }
    labels.extend(facets.entities.iter().map(|entity| [label::ENTITY, entity].concat()));
    labels
}
