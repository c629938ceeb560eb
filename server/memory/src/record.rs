//! A record: one statement, and what is known about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ymem_model::{ARCHIVE, Code, Notice, RECORDS, Refusal, Result, Zone, digest, time};
use ymem_statement::secrets;
use ymem_text::{Outline, Syntax};

use crate::facets::{Facets, GLOBAL, flag_field, label, scope_key, share_field, topic_key, type_name};
use crate::note::Note;
use crate::view::{MemoryFile, MemoryView};
use crate::{check_chars, invalid, names};

/// Records of these types are private unless the caller says otherwise.
const PERSONAL: &[&str] = &["pref", "bound", "commit"];
/// Records of these types are always private. An owner has one of each, which is updated section by section.
pub const DOCUMENTS: &[&str] = &["profile", "context", "experience"];
const MAX_TAGS: usize = 32;

/// Whether records of this type are private by default.
pub fn is_personal(kind: &str) -> bool {
    PERSONAL.iter().chain(DOCUMENTS).any(|personal| *personal == type_name(kind))
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    pub id: String,
    pub statement: String,
    pub path: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub subject: Option<String>,
    pub scope: String,
    pub private: bool,
    pub owner: Option<String>,
    pub author: Option<String>,
    /// Also true once a person has edited the statement.
    pub stated_by_user: bool,
    pub confidence: f64,
    pub importance: f64,
    pub tags: Vec<String>,
    pub pinned: bool,
    pub created: String,
    pub updated: String,
    pub valid_until: Option<String>,
    pub origin: Option<String>,
    pub archived: bool,
    pub stale: bool,
    pub version: String,
    #[serde(skip)]
    pub(crate) facts: Facts,
}

/// Internal details of a record, which are not part of any result.
#[derive(Clone, Default, Debug)]
pub(crate) struct Facts {
    pub entities: Vec<String>,
    /// Seconds since 1970.
    pub updated: i64,
    pub decayed: Option<i64>,
    pub is_expired: bool,
    pub is_edited: bool,
    /// The header has the `ymem` key, so ymem created the file and not a person.
    pub is_ours: bool,
}

impl Record {
    pub(crate) fn parse(path: &str, text: &str, modified: i64) -> Result<Self> {
        let note = Note::parse(path, text)?;
        let facets = Facets::of(path, &Outline::parse(text, Syntax::Record));
        let zone = Zone::of(path);
        let statement = note.body();
        let seconds = |key| note.get(key).and_then(|text| time::parse(key, &text).ok()).map(|time| time.as_second());
        let is_edited = note.get("checksum").is_some_and(|sum| sum != checksum(&statement));
        let updated = seconds("updated").or(seconds("created")).filter(|_| !is_edited).unwrap_or(modified);
        let valid_until = note.get("valid_until");
        Ok(Self {
            facts: Facts {
                entities: facets.entities,
                updated,
                decayed: seconds("decayed"),
                is_expired: valid_until
                    .as_deref()
                    .and_then(|text| end_of(text).ok())
                    .is_some_and(|end| end < time::now_seconds()),
                is_edited,
                is_ours: note.get("ymem").is_some(),
            },
            id: facets.id,
            statement,
            path: path.to_owned(),
            kind: facets.kind,
            subject: facets.subject,
            scope: facets.scope,
            private: zone.owner.is_some(),
            archived: zone.folder == Some(ARCHIVE),
            owner: zone.owner,
            author: note.get("author"),
            stated_by_user: is_edited || flag_field(note.fields(), "stated_by_user"),
            confidence: share_field(note.fields(), "confidence").unwrap_or(1.0),
            importance: facets.importance,
            tags: facets.tags,
            pinned: facets.pinned,
            created: time::show(seconds("created").unwrap_or(updated)),
            updated: time::show(updated),
            valid_until,
            origin: note.get("origin"),
            stale: false,
            version: String::new(),
        })
    }

    fn of(file: MemoryFile) -> Result<Self> {
        Ok(Self {
            stale: file.stale,
            version: file.version.clone(),
            ..Self::parse(&file.path, &file.text, file.modified)?
        })
    }

    /// Loads the records at `paths`. One that cannot be parsed is skipped, with a notice.
    pub(crate) fn load(
        memory: &MemoryView<'_>,
        paths: impl IntoIterator<Item = String>,
        notices: &mut Vec<Notice>,
    ) -> Result<Vec<Self>> {
        let mut records = Vec::new();
        for path in paths {
            match memory.get(&path)?.filter(|file| file.is_record).map(Self::of) {
                Some(Ok(record)) => records.push(record),
                Some(Err(refusal)) if !notices.contains(&Notice::from(&refusal)) => {
                    notices.push(Notice::from(&refusal))
                }
                _ => {}
            }
        }
        Ok(records)
    }

    /// Every record that is not archived and has one label of each list, newest first.
    pub(crate) fn all(
        memory: &MemoryView<'_>,
        mut labels: Vec<Vec<String>>,
        notices: &mut Vec<Notice>,
    ) -> Result<Vec<Self>> {
        labels.push(vec![label::RECORD.to_owned()]);
        Self::load(memory, memory.newest(labels, &[], 0..usize::MAX)?.0, notices)
    }

    /// Finds a record by its id or its path. One that the caller may not read is reported as not found.
    pub(crate) fn find(memory: &MemoryView<'_>, id: &str) -> Result<Self> {
        let mut paths = memory.labelled(&[label::ID, &id.trim().to_lowercase()].concat())?;
        paths.sort_by_key(|path| Zone::of(path).folder != Some(RECORDS));
        for path in paths.into_iter().chain([id.to_owned(), format!("{id}.md")]) {
            if let Some(file) = memory.get(&path)?.filter(|file| file.is_record) {
                return Self::of(file);
            }
        }
        Err(Refusal::new(
            Code::NotFound,
            format!("there is no record {:?}; call recall to find its id", crate::clipped(id, 80)),
        ))
    }

    pub(crate) fn is_document(&self) -> bool {
        DOCUMENTS.contains(&self.kind.as_str())
    }

    /// The type, scope, subject and statement, as far as they identify the record. Within one shared or private tree,
    /// remembering a record with the same identity updates the existing one.
    pub(crate) fn identity(&self) -> [String; 4] {
        let about = match &self.subject {
            _ if self.is_document() => return [self.kind.clone(), String::new(), String::new(), String::new()],
            Some(subject) => [topic_key(subject), String::new()],
            None => [String::new(), self.statement.clone()],
        };
        let [subject, statement] = about;
        [self.kind.clone(), self.scope.clone(), subject, statement]
    }

    pub(crate) fn file_name(&self) -> String {
        let about = if self.is_document() { &self.kind } else { self.subject.as_ref().unwrap_or(&self.statement) };
        names::name(about, &self.identity().each_ref().map(String::as_str)) + ".md"
    }

    /// Sets `revised_by` if the corrector is not the author. The author stays, so correcting gives no right to forget.
    pub(crate) fn credit(&self, note: &mut Note, corrector: Option<&str>) {
        note.set("revised_by", corrector.filter(|corrector| self.author.as_deref() != Some(corrector)));
    }

    /// Refuses to remove a shared record by another author, unless `allow_mcp_delete` is set.
    pub(crate) fn check_removable(&self, memory: &MemoryView<'_>) -> Result<()> {
        let is_own = self.author.as_deref() == names::own_id(memory) && (self.facts.is_ours || self.author.is_some());
        if self.private || is_own || memory.service.config().allow_mcp_delete {
            return Ok(());
        }
        let error = format!(
            "record {} is another author's; revise it instead, or ask an admin to set allow_mcp_delete",
            self.id
        );
        Err(Refusal::new(Code::DeleteDisabled, error))
    }
}

/// The checksum that is stored in the header. If it no longer matches, a person has edited the statement.
fn checksum(statement: &str) -> String {
    format!("c{:.7}", digest(&[statement.trim()]))
}

pub(crate) fn set_statement(note: &mut Note, statement: &str) {
    note.set("checksum", checksum(statement));
    note.set_body(statement);
}

/// Parses `valid_until` into seconds since 1970. It takes a time, a date (meaning its end), or a duration from now.
fn end_of(text: &str) -> Result<i64> {
    let is_day = !text.contains(':');
    match time::span_seconds(text.trim()) {
        Some(seconds) => Ok(time::now_seconds() + seconds),
        None => Ok(time::parse("valid_until", text)?.as_second() + if is_day { 86_399 } else { 0 }),
    }
}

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

/// How widely a scope applies: 0 for a project, 1 for a platform, 2 for global.
pub(crate) fn breadth(scope: &str) -> usize {
    ["project:", "platform:"].iter().position(|layer| scope.starts_with(layer)).unwrap_or(2)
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

/// The refusal given when an agent's inference would replace what the user stated.
pub(crate) fn outranked(record: &Record, statement: &str) -> Refusal {
    let error = format!(
        "the user stated record {}, and an inference does not replace it; ask the user, then pass stated_by_user true",
        record.id
    );
    Refusal::new(Code::Conflict, error).with("id", &record.id).with("statement", statement)
}
