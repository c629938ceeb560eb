//! A record's statements over time. They are kept in its own header, so they move, travel and go with it.
//!
//! ```text
//! stated_at: 2026-09-01T10:00:00+08:00
//! earlier_statements:
//!   - {"at":"2026-08-04T09:30:00+08:00","by":"claude","statement":"Staging listens on 8443"}
//! statement_copy: U3RhZ2luZyBsaXN0ZW5zIG9uIDk0NDM=
//! ```
//!
//! A person's edit overwrites the statement, so the header has a copy, which then counts as an earlier statement. It
//! is in base64, so that the person finds one text to edit, and an editor's "replace all" leaves the copy alone.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ymem_model::{Result, digest, time};
use ymem_statement::secrets;
use ymem_text::{MAX_HEADER_BYTES, field};

use crate::facets::flag_field;
use crate::note::Note;

pub const COPY: &str = "statement_copy";
const EARLIER: &str = "earlier_statements";
/// A longer statement gets no copy, and is cut when it becomes an earlier one.
const MAX_KEPT_BYTES: usize = 12_000;
/// The oldest statements are dropped to leave this much of the header for the other keys to grow.
const SPARE_HEADER_BYTES: usize = 18_000;
/// What is kept of a statement by a person that seems to hold a secret.
const WITHHELD: &str = "(not kept, as it seemed to hold a secret)";
/// Who made a statement, where that was no agent with an id. An id has no spaces.
pub const PERSON: &str = "a person";
pub const GUEST: &str = "a guest";

/// One statement of a record. Times are in seconds since 1970.
#[derive(Clone, Default, Debug)]
pub struct Statement {
    pub text: String,
    pub by: Option<String>,
    pub stated_by_user: bool,
    pub since: i64,
    /// When it expired, was superseded or was archived. For the current statement this may lie ahead.
    pub ended: Option<i64>,
}

/// An earlier statement as the header has it.
#[derive(Serialize, Deserialize)]
struct Kept {
    at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    stated_by_user: bool,
    statement: String,
}

#[derive(Clone, Default, Debug)]
pub struct History {
    /// Oldest first.
    pub earlier: Vec<Statement>,
    pub current: Statement,
    pub created: i64,
    pub updated: i64,
    /// When the record was superseded or archived, if it is.
    pub retired: Option<i64>,
    /// A person has changed the statement since ymem last wrote the file.
    pub is_edited: bool,
}

/// What a record said at some time.
pub enum Belief<'a> {
    Held(&'a Statement),
    /// It did not exist yet, or had ended.
    None,
    /// It existed, and its statement of that time is not kept.
    Unknown,
}

impl History {
    /// `modified` is the file's time, which stands in for the times that the header lacks.
    pub fn read(note: &Note, is_archived: bool, modified: i64) -> Self {
        let text = note.body();
        let copy = copy_in(note);
        let is_edited = note.get("checksum").is_some_and(|sum| sum != checksum(&text));
        let written = note.seconds("updated").or(note.seconds("created")).unwrap_or(modified);
        let updated = if is_edited { modified } else { written };
        let created = note.seconds("created").unwrap_or(written);
        // Without a copy, the file may be from a ymem that replaced statements and did not say when.
        let stated_at = note.seconds("stated_at").or(copy.as_ref().map(|_| created)).unwrap_or(written).min(written);
        let is_retired = is_archived || note.get("superseded_by").is_some();
        let retired = is_retired.then(|| note.seconds("retired_at").unwrap_or(modified));
        let ended = retired.into_iter().chain(expiry_of(note, modified)).min();
        let mut current = Statement {
            text,
            by: note.get("revised_by").or(note.get("author")),
            stated_by_user: flag_field(note.fields(), "stated_by_user"),
            since: stated_at,
            ended,
        };
        let mut earlier = earlier_in(note);
        if let Some(text) = copy.filter(|copy| copy.trim() != current.text.trim()) {
            earlier.push(Statement { text, ended: ended.filter(|&ended| ended <= updated), ..current.clone() });
            current.since = updated;
        }
        if is_edited {
            current =
                Statement { by: Some(PERSON.to_owned()), stated_by_user: true, since: updated.max(written), ..current };
        }
        Self { earlier, current, created, updated, retired, is_edited }
    }

    /// Oldest first.
    pub fn statements(&self) -> impl DoubleEndedIterator<Item = &Statement> {
        self.earlier.iter().chain([&self.current])
    }

    pub fn at(&self, time: i64) -> Belief<'_> {
        match self.statements().rfind(|statement| statement.since <= time) {
            Some(statement) if statement.ended.is_none_or(|ended| ended > time) => Belief::Held(statement),
            None if self.created <= time => Belief::Unknown,
            _ => Belief::None,
        }
    }

    /// The time of the first statement that is kept, if the record is older than that.
    pub fn kept_since(&self) -> Option<i64> {
        Some(self.earlier.first().unwrap_or(&self.current).since).filter(|&first| first > self.created)
    }
}

/// The checksum that is stored in the header. If it no longer matches, a person has edited the statement.
pub fn checksum(statement: &str) -> String {
    format!("c{:.7}", digest(&[statement.trim()]))
}

pub fn set_statement(note: &mut Note, statement: &str) {
    let is_kept = statement.len() <= MAX_KEPT_BYTES && secrets::screen([statement]).is_ok();
    note.set("checksum", checksum(statement));
    note.set(COPY, is_kept.then(|| BASE64.encode(statement)));
    note.set_body(statement);
}

pub fn copy_in(note: &Note) -> Option<String> {
    String::from_utf8(BASE64.decode(note.get(COPY)?.trim()).ok()?).ok()
}

fn earlier_in(note: &Note) -> Vec<Statement> {
    let read = |item: &Value| {
        // In a header that is no longer valid YAML, each item is read as a line of text.
        let kept =
            item.as_str().map_or_else(|| Kept::deserialize(item).ok(), |line| serde_json::from_str(line).ok())?;
        let seconds = |text: &str| time::parse("", text).ok().map(|time| time.as_second());
        Some(Statement {
            since: seconds(&kept.at)?,
            ended: kept.ended.as_deref().and_then(seconds),
            text: kept.statement,
            by: kept.by,
            stated_by_user: kept.stated_by_user,
        })
    };
    field(note.fields(), EARLIER).and_then(Value::as_array).into_iter().flatten().filter_map(read).collect()
}

/// Writes as many of the newest of `earlier` as fit in the header.
pub fn set_earlier(note: &mut Note, earlier: &[Statement]) {
    let keep = |statement: &Statement| {
        let text = &statement.text;
        let cut = text.floor_char_boundary(MAX_KEPT_BYTES + '…'.len_utf8());
        let text = match secrets::screen([text]) {
            Err(_) => WITHHELD.to_owned(),
            Ok(()) if cut < text.len() => format!("{}…", &text[..text.floor_char_boundary(MAX_KEPT_BYTES)]),
            Ok(()) => text.clone(),
        };
        json!(Kept {
            at: time::show(statement.since),
            ended: statement.ended.map(time::show),
            by: statement.by.clone(),
            stated_by_user: statement.stated_by_user,
            statement: text,
        })
    };
    let mut items: Vec<Value> = earlier.iter().map(keep).collect();
    note.set_list(EARLIER, items.clone());
    while !items.is_empty() && note.header_bytes() > MAX_HEADER_BYTES - SPARE_HEADER_BYTES {
        items.remove(0);
        note.set_list(EARLIER, items.clone());
    }
}

/// The header's `valid_until`. A person may write a span such as `30d` there, which counts from when they saved the file.
pub fn valid_until(note: &Note, modified: i64) -> Option<String> {
    let written = note.get("valid_until")?;
    Some(time::span_seconds(written.trim()).map_or(written, |seconds| time::show(modified + seconds)))
}

/// The first second at which the record has expired.
pub fn expiry_of(note: &Note, modified: i64) -> Option<i64> {
    Some(end_of(&valid_until(note, modified)?).ok()? + 1)
}

/// Parses `valid_until` into seconds since 1970. It takes a time, a date (meaning its end), or a duration from now.
pub fn end_of(text: &str) -> Result<i64> {
    let is_day = !text.contains(':');
    match time::span_seconds(text.trim()) {
        Some(seconds) => Ok(time::now_seconds() + seconds),
        None => Ok(time::parse("valid_until", text)?.as_second() + if is_day { 86_399 } else { 0 }),
    }
}
