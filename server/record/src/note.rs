//! A memory file. Edits keep what people wrote in its header, and its body is escaped so that it reads back exactly.

use std::ops::Range;

use serde_json::{Map, Value};
use ymem_model::{Code, Refusal, Result, time};
use ymem_text::{Outline, field, texts_of};

use crate::facets::{flag_field, text_field};

/// The version of the memory file format, which is stored in the header key `ymem`.
const FORMAT: u32 = 1;

pub struct Note {
    /// The header as written.
    lines: Vec<String>,
    fields: Map<String, Value>,
    /// The body as it is in the file, possibly escaped.
    body: String,
}

impl Default for Note {
    fn default() -> Self {
        Self::new()
    }
}

impl Note {
    pub fn new() -> Self {
        let mut note = Self { lines: Vec::new(), fields: Map::new(), body: String::new() };
        note.set("ymem", FORMAT);
        note
    }

    pub fn parse(path: &str, text: &str) -> Result<Self> {
        let (fields, start) = ymem_text::header_fields(text).unwrap_or_default();
        if let Some(found) =
            text_field(&fields, "ymem").and_then(|found| found.parse::<u32>().ok()).filter(|&found| found > FORMAT)
        {
            let error = format!(
                "{path:?} has format {found}, from a newer ymem, and this one reads up to {FORMAT}; upgrade ymem"
            );
            return Err(Refusal::new(Code::NotEditable, error));
        }
        let mut lines: Vec<String> = text[..start].lines().skip(1).map(str::to_owned).collect();
        lines.pop();
        Ok(Self { lines, fields, body: text[start..].to_owned() })
    }

    /// A note that has already been parsed. It is only for reading, as it lacks the header's lines.
    pub fn from_outline(text: &str, outline: &Outline) -> Self {
        Self { lines: Vec::new(), fields: outline.fields.clone(), body: outline.body(text).to_owned() }
    }

    pub fn fields(&self) -> &Map<String, Value> {
        &self.fields
    }

    pub fn get(&self, key: &str) -> Option<String> {
        text_field(&self.fields, key)
    }

    /// A header's time, in seconds since 1970.
    pub fn seconds(&self, key: &str) -> Option<i64> {
        Some(time::parse(key, &self.get(key)?).ok()?.as_second())
    }

    pub fn texts(&self, key: &str) -> Vec<String> {
        field(&self.fields, key).map(texts_of).unwrap_or_default()
    }

    /// Sets a header key, or removes it if the value is null. Every other line stays as it is.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        let line = (!value.is_null()).then(|| format!("{key}: {}", yaml(&value)));
        self.set_lines(key, value, line.into_iter().collect());
    }

    /// As `set`, for a list that gets a line for each item. An empty list removes the key.
    pub fn set_list(&mut self, key: &str, items: Vec<Value>) {
        if items.is_empty() {
            return self.set(key, Value::Null);
        }
        // A wikilink in a header counts as a link of the note, so an item's own are escaped.
        let item_lines = items.iter().map(|item| format!("  - {}", yaml(item).replace("[[", "[\\u005b")));
        let lines = [format!("{key}:")].into_iter().chain(item_lines).collect();
        self.set_lines(key, items.into(), lines);
    }

    fn set_lines(&mut self, key: &str, value: Value, lines: Vec<String>) {
        if self.fields.get(key) == Some(&value) {
            return;
        }
        self.lines.splice(self.lines_of(key), lines);
        self.fields.retain(|own, _| !own.eq_ignore_ascii_case(key));
        self.fields.extend((!value.is_null()).then(|| (key.to_owned(), value)));
    }

    /// The header's lines that have `key` and its value. For a key that is not there, the empty range at the end.
    fn lines_of(&self, key: &str) -> Range<usize> {
        let is_key = |line: &String| {
            line.split_once([':', '：'])
                .is_some_and(|(own, _)| own.trim_end().trim_matches(['"', '\'']).eq_ignore_ascii_case(key))
        };
        let Some(start) = self.lines.iter().position(is_key) else { return self.lines.len()..self.lines.len() };
        let below =
            self.lines[start + 1..].iter().take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-']));
        start..start + 1 + below.count()
    }

    /// Takes the body of `other`, and its header's keys as they are written. This note's other keys stay.
    pub fn update_from(&mut self, other: Self) {
        for (key, value) in &other.fields {
            self.set_lines(key, value.clone(), other.lines[other.lines_of(key)].to_vec());
        }
        self.body = other.body;
    }

    /// Exactly what `set_body` was given.
    pub fn body(&self) -> String {
        let body = self.body.strip_suffix('\n').unwrap_or(&self.body);
        if flag_field(&self.fields, "escaped") { unescape(body) } else { body.to_owned() }
    }

    pub fn set_body(&mut self, text: &str) {
        let escaped = escape(text);
        self.set("escaped", escaped.as_ref().map(|_| true));
        self.body = escaped.unwrap_or_else(|| text.to_owned()) + "\n";
    }

    pub fn header_bytes(&self) -> usize {
        self.lines.iter().map(|line| line.len() + 1).sum()
    }

    pub fn raw_body(&self) -> &str {
        &self.body
    }

    pub fn text(&self) -> String {
        format!("---\n{}\n---\n{}", self.lines.join("\n"), self.body)
    }
}

/// Formats a value as one line of YAML that parses back to the same value, whatever text it holds.
pub fn yaml(value: &Value) -> String {
    const WORDS: &[&str] = &["true", "false", "null", "yes", "no", "on", "off", "y", "n", "inf", "infinity", "nan"];
    let is_plain = |text: &str| {
        let is_word = text.starts_with(char::is_alphabetic)
            && text.ends_with(char::is_alphanumeric)
            && !WORDS.contains(&text.to_lowercase().as_str());
        let is_simple = text.chars().all(|c| c.is_alphanumeric() || " _-./:+".contains(c)) && !text.contains(": ");
        is_simple && (is_word || text.parse::<jiff::Timestamp>().is_ok())
    };
    let is_unprintable =
        |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    match value {
        Value::String(text) if is_plain(text) => text.clone(),
        other => other
            .to_string()
            .chars()
            .map(|c| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() })
            .collect(),
    }
}

/// Escapes the characters that decoding or line-end conversion could change. Returns `None` if the text has none.
pub fn escape(text: &str) -> Option<String> {
    let is_fragile = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || c == '\u{feff}';
    let escaped = |c: char| match c {
        '\\' => r"\\".to_owned(),
        c if is_fragile(c) => c.escape_unicode().to_string(),
        c => c.to_string(),
    };
    text.contains(is_fragile).then(|| text.chars().map(escaped).collect())
}

/// Reverses `escape`. A backslash that starts no valid escape is kept, since a person may have typed it.
pub fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let coded = || {
            let (digits, after) = after.strip_prefix("u{")?.split_once('}')?;
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, after))
        };
        let (c, after) = coded().unwrap_or(('\\', after.strip_prefix('\\').unwrap_or(after)));
        plain.push_str(before);
        plain.push(c);
        rest = after;
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_as_a_value_and_as_a_body() {
        let pieces = [
            "---",
            "...",
            "\n",
            "\r",
            " ",
            "a",
            "No",
            ": ",
            ":",
            "#",
            "\"",
            "'",
            "\\",
            "\\u{d}",
            "\0",
            "\u{85}",
            "\u{feff}",
            "\u{2028}",
            "库",
            "1",
            "e5",
            "-",
            "[",
            "&x",
            "\t",
            "2026-01-01T00:00:00Z",
        ];
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let text: String = (0..rng.usize(..7)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let mut note = Note::new();
            note.set("key", text.as_str());
            note.set_body(&text);
            let again = Note::parse("", &ymem_text::decode(note.text().as_bytes()).unwrap()).unwrap();
            assert_eq!((again.body(), &again.fields["key"]), (text.clone(), &Value::from(text)));
        }
    }

    #[test]
    fn a_rewrite_keeps_comments_and_unknown_keys() {
        let mut note = Note::parse("", "---\n# mine\nTags:\n- a\n- b\nextra: {x: 1}  # kept\n---\nbody").unwrap();
        note.set("tags", vec!["c"]);
        assert_eq!(note.text(), "---\n# mine\ntags: [\"c\"]\nextra: {x: 1}  # kept\n---\nbody");
    }
}
