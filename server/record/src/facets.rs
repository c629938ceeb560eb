//! A record's facets (its id, type, scope, subject and so on), and the names of the index labels for them.

use serde_json::{Map, Value};
use ymem_model::digest;
use ymem_text::{Outline, field, fold, name_key, tags_of, texts_of};

pub const GLOBAL: &str = "global";
const MAX_ENTITY_CHARS: usize = 100;

/// The index's exact terms for a record. Those that end in `=` take a value.
pub mod label {
    pub const OWNER: &str = ymem_model::OWNER_LABEL;
    pub const SHARED: &str = "shared";
    /// The record is neither archived nor superseded.
    pub const RECORD: &str = "record";
    pub const ID: &str = "id=";
    pub const TYPE: &str = "type=";
    pub const SCOPE: &str = "scope=";
    pub const SUBJECT: &str = "subject=";
    /// The checksum of the statement, for a record with no subject.
    pub const STATEMENT: &str = "statement=";
    pub const ENTITY: &str = "entity=";
    pub const PINNED: &str = "pinned";
    pub const IMPORTANT: &str = "important";
    /// The id of the record that has superseded this one.
    pub const SUCCESSOR: &str = "successor=";
    /// The `reference` of a record that this one was found to conflict with.
    pub const CONFLICT: &str = "conflict=";
    /// The record has earlier statements.
    pub const REVISED: &str = "revised";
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

/// Normalises a subject, so that it is the same in Traditional and Simplified characters, and with a hyphen, a space
/// or nothing between its words. Next to numbers these count, since `1-12` is not `11-2`, and `-5` is not `5`.
pub fn subject_key(text: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, '-' | '_' | '\u{2011}'..='\u{2015}');
    let folded = fold(text);
    let mut key = String::new();
    let mut gap = String::new();
    for c in folded.trim().chars() {
        if is_gap(c) {
            gap.push(c);
            continue;
        }
        let is_sign = gap.ends_with(" -") || (key.is_empty() && gap == "-");
        let parts_numbers = !gap.is_empty() && key.ends_with(|last: char| last.is_ascii_digit());
        if c.is_ascii_digit() && (is_sign || parts_numbers) {
            key.push('-');
        }
        key.push(c);
        gap.clear();
    }
    // A sign at the end is part of the name, as in the grade `A-`.
    key + &gap
}

/// Normalises an entity or a heading for comparison, ignoring case and differences in white space.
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
