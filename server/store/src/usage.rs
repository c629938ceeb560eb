//! Counts how often each memory record has been used, and each file read. The counts are kept here so that reading a
//! record never rewrites its file.

use std::collections::HashMap;
use std::path::Path;

use parking_lot::Mutex;
use rusqlite::Connection;

use crate::{Result, database};

const MIGRATIONS: &[&str] = &[include_str!("usage_v1.sql")];
/// In place of a record's id, a file has this and then the hash of its path. So no name outlives its file here.
const FILE_PREFIX: &str = "/";

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Use {
    pub uses: u32,
    /// Seconds since 1970.
    pub last_used: i64,
}

pub struct Usage {
    file: Mutex<Connection>,
    /// The counts that are not yet written to the database, keyed by source and record.
    waiting: Mutex<HashMap<(String, String), Use>>,
}

impl Usage {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { file: Mutex::new(database::open(path, MIGRATIONS)?), waiting: Mutex::default() })
    }

    /// Adds to a record's count in memory. Nothing is written to disk until [`Usage::flush`].
    pub fn add(&self, source: &str, record: &str, more: Use) {
        let mut waiting = self.waiting.lock();
        let sum = waiting.entry((source.to_owned(), record.to_owned())).or_default();
        *sum = Use { uses: sum.uses.saturating_add(more.uses), last_used: sum.last_used.max(more.last_used) };
    }

    /// Counts one read of a file, at `now` in seconds since 1970.
    pub fn add_read(&self, source: &str, path_hash: u32, now: i64) {
        self.add(source, &format!("{FILE_PREFIX}{path_hash}"), Use { uses: 1, last_used: now });
    }

    pub fn flush(&self) -> Result<()> {
        let mut file = self.file.lock();
        let waiting = std::mem::take(&mut *self.waiting.lock());
        if waiting.is_empty() {
            return Ok(());
        }
        let sql = "INSERT INTO usage VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET uses = min(uses + ?3, 1e9), last_used = max(last_used, ?4)";
        let written = file.transaction().and_then(|transaction| {
            for ((source, record), more) in &waiting {
                transaction.prepare_cached(sql)?.execute((source, record, more.uses, more.last_used))?;
            }
            transaction.commit()
        });
        // Counts that were not written wait for the next flush.
        if written.is_err() {
            for ((source, record), more) in &waiting {
                self.add(source, record, *more);
            }
        }
        Ok(written?)
    }

    /// By the id of each record.
    pub fn of(&self, source: &str) -> Result<HashMap<String, Use>> {
        self.select(source, false)
    }

    /// By the hash of each file's path.
    pub fn reads_of(&self, source: &str) -> Result<HashMap<u32, Use>> {
        let by_hash = |(key, reads): (String, Use)| Some((key.strip_prefix(FILE_PREFIX)?.parse().ok()?, reads));
        Ok(self.select(source, true)?.into_iter().filter_map(by_hash).collect())
    }

    fn select(&self, source: &str, of_files: bool) -> Result<HashMap<String, Use>> {
        self.flush()?;
        let file = self.file.lock();
        let mut statement = file.prepare_cached(
            "SELECT record, uses, last_used FROM usage WHERE source = ?1 AND (substr(record, 1, 1) = ?2) = ?3",
        )?;
        let rows = statement.query_map((source, FILE_PREFIX, of_files), |row| {
            Ok((row.get(0)?, Use { uses: row.get(1)?, last_used: row.get(2)? }))
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }
}
