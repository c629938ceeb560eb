//! A record: one statement, and what is known about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ymem_model::{ARCHIVE, Result, Zone, time};
use ymem_text::{Outline, Syntax, field};

use crate::facets::{Facets, share_field, subject_key, topic_key, type_name};
use crate::file_name;
use crate::history::{History, Statement, checksum, expiry_of, valid_until};
use crate::note::Note;
use crate::sections;

/// Records of these types are private unless the caller says otherwise.
const PERSONAL: &[&str] = &["pref", "bound", "commit"];
/// Records of these types are always private. An owner has one of each, which is updated section by section.
pub const DOCUMENTS: &[&str] = &["profile", "context", "experience"];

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
    /// Who made the record, and so may forget it.
    pub author: Option<String>,
    /// Who made the present statement, if not the author: an agent's id, `a person` or `a guest`.
    pub revised_by: Option<String>,
    /// Also true once a person has edited the statement.
    pub stated_by_user: bool,
    pub confidence: f64,
    pub importance: f64,
    pub tags: Vec<String>,
    pub pinned: bool,
    pub created: String,
    pub updated: String,
    /// When the present statement was made.
    #[serde(default)]
    pub stated_at: String,
    /// With `as_of`, when the statement was replaced or ceased to hold, if it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_until: Option<String>,
    pub valid_until: Option<String>,
    #[serde(default)]
    pub expired: bool,
    /// The id of the record that has taken its place.
    pub superseded_by: Option<String>,
    /// In `recall`, the ids of the current records that seem to say otherwise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts_with: Vec<String>,
    pub origin: Option<String>,
    /// In `recall`, what has become of the file that `origin` names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin_state: Option<OriginState>,
    pub archived: bool,
    pub stale: bool,
    pub version: String,
    #[serde(skip)]
    pub facts: Facts,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OriginState {
    Changed,
    Gone,
}

/// Internal details of a record, which are not part of any result.
#[derive(Clone, Default, Debug)]
pub struct Facts {
    pub entities: Vec<String>,
    pub history: History,
    /// Seconds since 1970.
    pub decayed: Option<i64>,
    /// The file's time, which orders statements of the same second.
    pub modified_ns: i64,
    /// The header has the `ymem` key, so ymem created the file and not a person.
    pub is_ours: bool,
    /// The keys of the sections that the user stated, for a profile, context or experience.
    pub stated_sections: Vec<String>,
    /// The `reference`s of the records that this statement was found to conflict with, and declared to agree with.
    pub conflicts_with: Vec<String>,
    pub agrees_with: Vec<String>,
    pub origin_version: Option<String>,
}

impl Record {
    /// `modified` is the file's time, in seconds since 1970.
    pub fn parse(path: &str, text: &str, modified: i64) -> Result<Self> {
        let note = Note::parse(path, text)?;
        let facets = Facets::of(path, &Outline::parse(text, Syntax::Record));
        let zone = Zone::of(path);
        let archived = zone.folder == Some(ARCHIVE);
        let history = History::read(&note, archived, modified);
        let Statement { text: statement, by, stated_by_user, since, .. } = history.current.clone();
        let author = note.get("author");
        // What the header says about a statement no longer holds once a person has changed it.
        let about_statement = |key| if history.is_edited { Vec::new() } else { note.texts(key) };
        let is_document = DOCUMENTS.contains(&facets.kind.as_str());
        // If the header lists no sections, `stated_by_user` applies to them all.
        let stated_sections = match field(note.fields(), "stated_sections").and_then(Value::as_array) {
            Some(listed) if !history.is_edited => listed.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            _ if stated_by_user && is_document => sections::split(&statement).into_iter().map(|(key, _)| key).collect(),
            _ => Vec::new(),
        };
        Ok(Self {
            id: facets.id,
            statement,
            path: path.to_owned(),
            kind: facets.kind,
            subject: facets.subject,
            scope: facets.scope,
            private: zone.owner.is_some(),
            archived,
            owner: zone.owner,
            revised_by: by.filter(|by| Some(by) != author.as_ref()),
            author,
            stated_by_user,
            confidence: share_field(note.fields(), "confidence").unwrap_or(1.0),
            importance: facets.importance,
            tags: facets.tags,
            pinned: facets.pinned,
            created: time::show(history.created),
            updated: time::show(history.updated),
            stated_at: time::show(since),
            held_until: None,
            valid_until: valid_until(&note, modified),
            expired: expiry_of(&note, modified).is_some_and(|expiry| expiry <= time::now_seconds()),
            superseded_by: note.get("superseded_by").map(|id| id.trim().to_lowercase()),
            conflicts_with: Vec::new(),
            origin: note.get("origin"),
            origin_state: None,
            stale: false,
            version: String::new(),
            facts: Facts {
                entities: facets.entities,
                decayed: note.seconds("decayed"),
                modified_ns: 0,
                is_ours: note.get("ymem").is_some(),
                stated_sections,
                conflicts_with: about_statement("conflicts_with"),
                agrees_with: about_statement("agrees_with"),
                origin_version: note.get("origin_version"),
                history,
            },
        })
    }

    pub fn is_document(&self) -> bool {
        DOCUMENTS.contains(&self.kind.as_str())
    }

    /// The subject and the statement as one text, by which records are compared.
    pub fn full_text(&self) -> String {
        format!("{} {}", self.subject.as_deref().unwrap_or_default(), self.statement)
    }

    /// The record with one of its earlier statements, or its present one, as `as_of` gives it.
    pub fn saying(&self, statement: &Statement) -> Self {
        let mut record = self.clone();
        let later = self.facts.history.statements().find(|later| later.since > statement.since);
        let until = statement.ended.into_iter().chain(later.map(|later| later.since)).min();
        record.statement.clone_from(&statement.text);
        record.revised_by = statement.by.clone().filter(|by| Some(by) != self.author.as_ref());
        record.stated_by_user = statement.stated_by_user;
        record.stated_at = time::show(statement.since);
        record.held_until = until.filter(|&until| until <= time::now_seconds()).map(time::show);
        record.facts.history.current = statement.clone();
        record
    }

    /// Whether it has neither expired nor been superseded or archived.
    pub fn is_current(&self) -> bool {
        !self.expired && self.facts.history.retired.is_none()
    }

    /// Whether only some of its sections were stated by the user.
    pub fn is_partly_stated(&self) -> bool {
        let is_inferred = |(key, _): &(String, &str)| !self.facts.stated_sections.contains(key);
        self.stated_by_user && self.is_document() && sections::split(&self.statement).iter().any(is_inferred)
    }

    /// When the present statement was made, as a key that sorts older first.
    pub fn age_key(&self) -> (i64, i64) {
        (self.facts.history.current.since, self.facts.modified_ns)
    }

    /// Names the record with its present statement, as `ID/CHECKSUM`. It no longer matches once the statement changes.
    pub fn reference(&self) -> String {
        format!("{}/{}", self.id, checksum(&self.statement))
    }

    /// The type, scope, subject and statement, as far as they identify the record. Within one shared or private tree,
    /// remembering a record with the same identity updates the existing one.
    pub fn identity(&self) -> [String; 4] {
        self.identity_by(subject_key)
    }

    fn identity_by(&self, key_of: fn(&str) -> String) -> [String; 4] {
        let about = match &self.subject {
            _ if self.is_document() => return [self.kind.clone(), String::new(), String::new(), String::new()],
            Some(subject) => [key_of(subject), String::new()],
            None => [String::new(), self.statement.clone()],
        };
        let [subject, statement] = about;
        [self.kind.clone(), self.scope.clone(), subject, statement]
    }

    /// The name goes by the subject as it is spelt, so that every release on one folder gives a record the same name.
    pub fn file_name(&self) -> String {
        let about = if self.is_document() { &self.kind } else { self.subject.as_ref().unwrap_or(&self.statement) };
        file_name::name(about, &self.identity_by(topic_key).each_ref().map(String::as_str)) + ".md"
    }
}

/// How widely a scope applies: 0 for a project, 1 for a platform, 2 for global.
pub fn breadth(scope: &str) -> usize {
    ["project:", "platform:"].iter().position(|layer| scope.starts_with(layer)).unwrap_or(2)
}
