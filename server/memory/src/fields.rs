//! The fields that a caller gives for a record, checked and written into its header.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ymem_model::{Code, Refusal, Result, time};
use ymem_record::facets::{GLOBAL, scope_key, type_name};
use ymem_record::history::{end_of, set_statement};
use ymem_record::{Note, Record};
use ymem_statement::secrets;

use crate::view::MemoryView;
use crate::{check_chars, invalid};

const MAX_TAGS: usize = 32;

/// Converts a `valid_until` argument to the form that the file holds. "never" and "none" give an empty string.
fn stored_end(text: &str) -> Result<String> {
    if ["none", "never"].contains(&text.trim()) {
        return Ok(String::new());
    }
    let end = end_of(text)?;
    if jiff::Timestamp::from_second(end).is_err() {
        return Err(invalid("valid_until is past the year 9999; give an earlier time, or never"));
    }
    Ok(time::show(end))
}

pub(crate) fn parse_type(text: &str) -> Result<String> {
    let kind = type_name(text);
    let is_word =
        (1..=32).contains(&kind.chars().count()) && kind.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    if is_word { Ok(kind) } else { Err(invalid("type must be one word, such as fact, decision, lesson or pref")) }
}

pub(crate) fn parse_scope(text: &str) -> Result<String> {
    let scope = scope_key(text);
    let is_name = |name: &str| {
        (1..=100).contains(&name.chars().count()) && !name.contains(|c: char| c.is_control() || matches!(c, ',' | '，'))
    };
    match scope.split_once(':') {
        None if scope == GLOBAL => Ok(scope),
        Some(("platform" | "project", name)) if is_name(name) => Ok(scope),
        _ => Err(invalid("scope must be global, platform:NAME or project:NAME")),
    }
}

/// The fields that a caller may set. One that is `None` stays as it is.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fields {
    pub statement: Option<String>,
    pub subject: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub scope: Option<String>,
    pub private: Option<bool>,
    pub tags: Option<Vec<String>>,
    pub confidence: Option<f64>,
    pub importance: Option<f64>,
    pub stated_by_user: Option<bool>,
    pub pinned: Option<bool>,
    pub valid_until: Option<String>,
    pub origin: Option<String>,
}

impl Fields {
    /// Checks the fields, screens them for secrets, and normalises them to the form in which they are stored.
    pub(crate) fn validated(mut self, memory: &MemoryView<'_>) -> Result<Self> {
        let tags = self.tags.iter().flatten();
        if tags.clone().count() > MAX_TAGS {
            return Err(Refusal::new(Code::TooLarge, format!("there are over {MAX_TAGS} tags; use fewer")));
        }
        self.statement
            .iter()
            .try_for_each(|statement| ymem_service::check_length(memory.service, "statement", statement))?;
        self.subject.iter().try_for_each(|subject| check_chars("subject", subject, 200))?;
        self.origin.iter().try_for_each(|origin| check_chars("origin", origin, 1000))?;
        tags.clone().try_for_each(|tag| check_chars("a tag", tag, 100))?;
        // Screen subject and statement together too: a bare value is only seen as a secret after "database password: ".
        let labelled = self
            .subject
            .as_ref()
            .zip(self.statement.as_ref())
            .map(|(subject, statement)| format!("{subject}: {statement}"));
        secrets::screen(
            [&self.statement, &labelled, &self.subject, &self.origin, &self.scope].into_iter().flatten().chain(tags),
        )?;
        self.kind = self.kind.as_deref().map(parse_type).transpose()?;
        self.scope = self.scope.as_deref().map(parse_scope).transpose()?;
        self.valid_until = self.valid_until.as_deref().map(stored_end).transpose()?;
        Ok(self)
    }

    /// Writes the fields that are set into the note's header. The statement is not written.
    pub(crate) fn write(&self, note: &mut Note) {
        let share =
            |number: Option<f64>| number.map(|number| Value::from((number.clamp(0.0, 1.0) * 1000.0).round() / 1000.0));
        let text =
            |text: &Option<String>| text.as_deref().map(|text| Some(text).filter(|text| !text.is_empty()).into());
        let values = [
            ("type", text(&self.kind)),
            ("subject", text(&self.subject)),
            ("scope", text(&self.scope)),
            ("stated_by_user", self.stated_by_user.map(Value::from)),
            ("confidence", share(self.confidence)),
            ("importance", share(self.importance)),
            ("tags", self.tags.clone().map(Value::from)),
            ("pinned", self.pinned.map(Value::from)),
            ("valid_until", text(&self.valid_until)),
            ("origin", text(&self.origin)),
        ];
        for (key, value) in values.into_iter().filter_map(|(key, value)| Some((key, value?))) {
            note.set(key, value);
        }
    }

    /// If an origin is given, ties the record `old` to this `version` of it. A caller who may not read the origin has no
    /// version of it, and so cannot confirm the record against it.
    pub(crate) fn write_origin_version(&self, note: &mut Note, old: &Record, version: Option<&str>) {
        if self.origin.is_some() && (version.is_some() || self.origin != old.origin) {
            note.set("origin_version", version);
        }
    }

    /// A whole new record, with the defaults filled in.
    pub(crate) fn new_note(&self, id: &str, author: Option<&str>, [created, updated]: [i64; 2]) -> Note {
        let mut note = Note::new();
        note.set("id", id);
        let kind = Some("fact".to_owned());
        let scope = Some(GLOBAL.to_owned());
        let no = Some(false);
        let tags = Some(Vec::new());
        let defaults = Self {
            kind,
            scope,
            stated_by_user: no,
            pinned: no,
            confidence: Some(1.0),
            importance: Some(0.5),
            tags,
            ..Self::default()
        };
        Self { subject: self.subject.clone(), ..defaults }.write(&mut note);
        self.write(&mut note);
        note.set("author", author);
        note.set("created", time::show(created));
        note.set("updated", time::show(updated));
        set_statement(&mut note, self.statement.as_deref().unwrap_or_default());
        note
    }
}
