//! A change to a record's file that keeps its history true.

use serde_json::Value;
use ymem_model::{Result, time};

use crate::history::{GUEST, Statement, expiry_of, set_earlier, set_statement};
use crate::note::Note;
use crate::record::Record;

pub struct Rewrite {
    pub note: Note,
    /// The record before the change.
    pub old: Record,
    earlier: Vec<Statement>,
    is_restated: bool,
    is_becoming_shared: bool,
    /// The same record as the file, with a header that no longer depends on the file's path or time.
    pub settled: String,
}

impl Rewrite {
    /// `modified` is the file's time, in seconds since 1970.
    pub fn open(path: &str, text: &str, modified: i64) -> Result<Self> {
        let mut note = Note::parse(path, text)?;
        let old = Record::parse(path, text, modified)?;
        let history = &old.facts.history;
        note.set("id", old.id.as_str());
        if note.get("created").is_none() {
            note.set("created", old.created.as_str());
        }
        note.set("updated", old.updated.as_str());
        note.set("stated_at", old.stated_at.as_str());
        note.set("retired_at", history.retired.map(time::show));
        if old.valid_until != note.get("valid_until") {
            note.set("valid_until", old.valid_until.as_deref());
        }
        if history.is_edited {
            note.set("stated_by_user", true);
            note.set("revised_by", old.revised_by.as_deref());
            for key in ["stated_sections", "conflicts_with", "agrees_with"] {
                note.set(key, Value::Null);
            }
        }
        set_statement(&mut note, &old.statement);
        set_earlier(&mut note, &history.earlier);
        Ok(Self {
            earlier: history.earlier.clone(),
            is_restated: false,
            is_becoming_shared: false,
            settled: note.text(),
            note,
            old,
        })
    }

    /// Gives the record another statement. The author stays, so correcting a record gives no right to forget it.
    pub fn restate(&mut self, statement: &str, by: Option<&str>) {
        let is_author = by == self.old.author.as_deref();
        self.note.set("revised_by", (!is_author).then(|| by.unwrap_or(GUEST)));
        self.note.set("conflicts_with", Value::Null);
        self.note.set("agrees_with", Value::Null);
        set_statement(&mut self.note, statement);
        self.start_anew();
    }

    /// Makes the old statement an earlier one, so that the present one counts from now.
    fn start_anew(&mut self) {
        let now = time::now_seconds();
        let old = self.old.facts.history.current.clone();
        self.earlier.push(Statement { ended: old.ended.filter(|&ended| ended <= now), ..old });
        self.note.set("stated_at", time::show(now));
        set_earlier(&mut self.note, &self.earlier);
        self.is_restated = true;
    }

    /// Drops what a private record must not show once it is shared: its earlier statements, and others' ids.
    pub fn make_shared(&mut self) {
        self.is_becoming_shared = true;
        self.note.set("conflicts_with", Value::Null);
        self.note.set("agrees_with", Value::Null);
    }

    /// The file's new text, or `None` if nothing has changed. `archived` says where the file will be.
    pub fn finish(&mut self, archived: bool) -> Option<String> {
        let now = time::now_seconds();
        let is_retired = archived || self.note.get("superseded_by").is_some();
        if is_retired != self.old.facts.history.retired.is_some() {
            self.note.set("retired_at", is_retired.then(|| time::show(now)));
        }
        let is_current = !is_retired && expiry_of(&self.note, now).is_none_or(|expiry| expiry > now);
        if is_current && !self.old.is_current() && !self.is_restated {
            self.start_anew();
        }
        if self.is_becoming_shared {
            set_earlier(&mut self.note, &[]);
        } else if self.note.text() == self.settled {
            return None;
        }
        self.note.set("updated", time::show(now));
        Some(self.note.text())
    }
}
