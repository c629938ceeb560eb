//! The YAML header of a Markdown note.

use jiff::civil::Date;
use serde_json::{Map, Value};

use crate::date::first_date;

/// A longer header is read as part of the body.
pub const MAX_HEADER_BYTES: usize = 64 << 10;

#[derive(Default, Debug)]
pub(crate) struct FrontMatter {
    /// Where the body starts.
    pub end: usize,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub aliases: Vec<String>,
    pub date: Option<Date>,
    /// All the header's fields, if the file is a record. Otherwise it is empty.
    pub fields: Map<String, Value>,
    /// The values of all fields other than the title, tags and aliases, and other than a record's bookkeeping.
    pub values: Vec<String>,
}

/// The keys of a memory record that say nothing of what it is about.
const BOOKKEEPING: &[&str] = &[
    "ymem",
    "id",
    "type",
    "scope",
    "author",
    "revised_by",
    "stated_by_user",
    "stated_sections",
    "confidence",
    "importance",
    "pinned",
    "created",
    "updated",
    "decayed",
    "valid_until",
    "origin",
    "checksum",
    "escaped",
    "stated_at",
    "statement_copy",
    "earlier_statements",
    "superseded_by",
    "retired_at",
    "conflicts_with",
    "agrees_with",
    "origin_version",
];

/// A header's keys and values, and where the body starts.
pub fn header_fields(text: &str) -> Option<(Map<String, Value>, usize)> {
    let mut lines = text.split_inclusive('\n');
    let start = lines.next().filter(|line| line.trim_end() == "---")?.len();
    let mut at = start;
    let closing = lines.find(|line| {
        at += line.len();
        at > MAX_HEADER_BYTES || matches!(line.trim_end(), "---" | "...")
    })?;
    if at > MAX_HEADER_BYTES {
        return None;
    }
    let yaml = &text[start..at - closing.len()];
    let options = serde_saphyr::options! { strict_booleans: true };
    let fields = match serde_saphyr::from_str_with_options(yaml, options) {
        Ok(Value::Object(fields)) => fields,
        _ if yaml.trim().is_empty() => Map::new(),
        _ => loose_fields(yaml)?,
    };
    Some((fields, at))
}

/// The texts and numbers in a value, however nested.
pub fn texts_of(value: &Value) -> Vec<String> {
    let mut texts = Vec::new();
    flatten(value, &mut texts);
    texts
}

/// Tags, from a list or from one text.
pub fn tags_of(value: &Value) -> Vec<String> {
    let separator = |c: char| matches!(c, ',' | '，' | '、') || (!value.is_array() && c == ' ');
    let texts = texts_of(value);
    let tags = texts
        .iter()
        .flat_map(|text| text.split(separator))
        .map(|tag| tag.trim_matches([' ', '#', '[', ']', '"', '\'']));
    tags.filter(|tag| !tag.is_empty()).map(str::to_owned).collect()
}

impl FrontMatter {
    pub fn parse(text: &str, is_record: bool) -> Option<Self> {
        let (mut fields, at) = header_fields(text)?;
        let all = if is_record { fields.clone() } else { Map::new() };
        fields.retain(|key, _| !is_record || !BOOKKEEPING.contains(&key.to_lowercase().as_str()));
        let mut header = Self { end: at, fields: all, ..Self::default() };
        let mut created = None;
        for (key, value) in &fields {
            let values = texts_of(value);
            match key.to_lowercase().as_str() {
                "title" | "标题" => header.title = Some(values.join(" ")).filter(|title| !title.is_empty()),
                "tags" | "tag" | "标签" => header.tags.extend(tags_of(value)),
                "subject" if is_record => header.title = Some(values.join(" ")).filter(|title| !title.is_empty()),
                "aliases" | "alias" => header.aliases.extend(values),
                key => {
                    match key {
                        "date" | "日期" => header.date = first_date(&values.join(" ")),
                        "created" => created = first_date(&values.join(" ")),
                        _ => {}
                    }
                    header.values.extend(values);
                }
            }
        }
        header.date = header.date.or(created);
        Some(header)
    }
}

/// Reads a header that is not valid YAML, such as `title: a: b`, line by line. Returns `None` if its first line has no
/// key, since it is then ordinary text between two horizontal rules.
fn loose_fields(yaml: &str) -> Option<Map<String, Value>> {
    let mut fields: Vec<(String, Vec<Value>)> = Vec::new();
    for line in yaml.lines().filter(|line| !line.trim().is_empty()) {
        let unquoted = |text: &str| Value::from(text.trim().trim_start_matches("- ").trim_matches(['"', '\'']));
        match line.split_once([':', '：']).filter(|(key, _)| !key.contains([' ', '\t'])) {
            Some((key, value)) => fields.push((key.to_owned(), vec![unquoted(value)])),
            None => fields.last_mut()?.1.push(unquoted(line)),
        }
    }
    Some(fields.into_iter().map(|(key, values)| (key, Value::Array(values))).collect())
}

fn flatten(value: &Value, into: &mut Vec<String>) {
    match value {
        Value::String(text) if !text.trim().is_empty() => into.push(text.trim().to_owned()),
        Value::Number(number) => into.push(number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| flatten(item, into)),
        Value::Object(fields) => fields.values().for_each(|item| flatten(item, into)),
        _ => {}
    }
}

/// A header's value for `key`, in any letter case.
pub fn field<'a>(fields: &'a Map<String, Value>, key: &str) -> Option<&'a Value> {
    fields.get(key).or_else(|| fields.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invalid_header_still_gives_its_fields() {
        let header = FrontMatter::parse("---\ntitle: a: b\ntags: [x, y\nowner: no\n---\nbody", false).unwrap();
        assert_eq!((header.title.as_deref(), &header.tags[..]), (Some("a: b"), &["x".to_owned(), "y".to_owned()][..]));
        assert_eq!(header.values, ["no"]);
    }

    #[test]
    fn text_between_rules_is_no_header() {
        assert!(FrontMatter::parse("---\nJust a paragraph.\n---\nmore", false).is_none());
        assert!(FrontMatter::parse("---\ntitle: never closed\n", false).is_none());
    }

    #[test]
    fn deep_nesting_and_alias_bombs_are_harmless() {
        let deep = format!("---\ntitle: t\nx: {}\n---\n", "[".repeat(20_000));
        assert_eq!(FrontMatter::parse(&deep, false).unwrap().title.as_deref(), Some("t"));
        let levels = (1..30).map(|n| format!("k{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)));
        let bomb = format!("---\ntitle: t\nk0: &a0 x\n{}---\n", levels.collect::<String>());
        assert_eq!(FrontMatter::parse(&bomb, false).unwrap().title.as_deref(), Some("t"));
    }
}
