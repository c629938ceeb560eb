//! The audit log's table.

use std::ops::Range;
use std::path::Path;

use rusqlite::{Connection, params};

use crate::{Result, database};

const MIGRATIONS: &[&str] = &[include_str!("audit_v1.sql")];

#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Event {
    /// Seconds since 1970.
    pub at: i64,
    pub agent: Option<String>,
    pub peer: String,
    pub action: String,
    pub source: Option<String>,
    pub path: Option<String>,
    pub detail: Option<String>,
    pub outcome: String,
    pub count: u32,
    /// The event changed nothing. Anyone can cause such events, so they have their own cap and cannot
    /// push the others out.
    pub minor: bool,
}

pub struct AuditFile(Connection);

impl AuditFile {
    pub fn open(path: &Path) -> Result<Self> {
        database::open_private(path, MIGRATIONS).map(Self)
    }

    /// Appends `events`. It also drops events from before `oldest`, and all but the newest `most_minor` minor events.
    pub fn append(&mut self, events: &[Event], oldest: i64, most_minor: u32) -> Result<()> {
        const LAST_MINOR: &str = "(SELECT coalesce(max(minor), 0) FROM events)";
        let transaction = self.0.transaction()?;
        let insert = format!(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, CASE WHEN ? THEN {LAST_MINOR} + 1 END)"
        );
        for Event { at, agent, peer, action, source, path, detail, outcome, count, minor } in events {
            let row = params![at, agent, peer, action, source, path, detail, outcome, count, minor];
            transaction.prepare_cached(&insert)?.execute(row)?;
        }
        let prune = format!("DELETE FROM events WHERE at < ? OR minor <= {LAST_MINOR} - ?");
        transaction.prepare_cached(&prune)?.execute((oldest, most_minor))?;
        Ok(transaction.commit()?)
    }

    /// Removes `paths` from the events, because a memory record's path repeats its first words. The events themselves
    /// stay. All sources are covered, since a source may have been renamed.
    pub fn erase_paths(&mut self, paths: &[String]) -> Result<()> {
        let sql = "UPDATE events SET path = NULL WHERE path IN (SELECT value FROM json_each(?))";
        self.0.execute(sql, [serde_json::Value::from(paths).to_string()])?;
        database::scrub(&self.0)
    }

    /// Returns a page of the events within `times` that `wanted` accepts, newest first.
    pub fn list(&self, times: Range<i64>, page: Range<usize>, wanted: impl Fn(&Event) -> bool) -> Result<Vec<Event>> {
        let sql = "SELECT at, agent, peer, action, source, path, detail, outcome, count, minor IS NOT NULL FROM events \
                   WHERE at >= ? AND at < ? ORDER BY at DESC, id DESC";
        let mut statement = self.0.prepare_cached(sql)?;
        let events = statement.query_map([times.start, times.end], |row| {
            Ok(Event {
                at: row.get(0)?,
                agent: row.get(1)?,
                peer: row.get(2)?,
                action: row.get(3)?,
                source: row.get(4)?,
                path: row.get(5)?,
                detail: row.get(6)?,
                outcome: row.get(7)?,
                count: row.get(8)?,
                minor: row.get(9)?,
            })
        })?;
        let events = events.filter(|event| event.as_ref().map_or(true, &wanted));
        Ok(events.take(page.end).skip(page.start).collect::<rusqlite::Result<_>>()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn age_drops_any_event_and_a_flood_drops_only_minor_ones() {
        let dir = tempfile::tempdir().unwrap();
        let mut file = AuditFile::open(&dir.path().join("audit.db")).unwrap();
        let events: Vec<Event> = (0..10).map(|at| Event { at, minor: at > 2, ..Event::default() }).collect();
        file.append(&events, 1, 3).unwrap();
        let kept: Vec<i64> = file.list(0..100, 0..100, |_| true).unwrap().iter().map(|event| event.at).collect();
        assert_eq!(kept, [9, 8, 7, 2, 1]);
    }
}
