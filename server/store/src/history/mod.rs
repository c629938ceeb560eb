//! Every write through ymem, recorded before it is made, with the bytes before and after.

mod contents;
mod eviction;

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, params};

use self::contents::Content;
use self::eviction::EvictionOrder;
use crate::{Result, StoreError, Version, database};

const MIGRATIONS: &[&str] = &[include_str!("../history_v1.sql"), include_str!("../history_v2.sql")];
const MAY_BE_DROPPED: &str = "outcome <> 0 AND id < (SELECT max(id) FROM writes)";

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Outcome {
    Unsettled = 0,
    Done = 1,
    Failed = 2,
}

/// A write that is about to be made.
pub struct Intent<'a> {
    pub source: &'a str,
    pub path: &'a str,
    pub action: &'a str,
    pub agent: Option<&'a str>,
    pub old: Option<&'a [u8]>,
    pub new: Option<&'a [u8]>,
    /// The temporary file of an edit, or the old path of a rename.
    pub via: Option<&'a str>,
    pub fence: &'a str,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub id: i64,
    pub path: String,
    pub action: String,
    pub agent: Option<String>,
    /// Seconds since 1970.
    pub at: i64,
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub via: Option<String>,
    pub fence: String,
    pub outcome: Outcome,
}

#[derive(Clone, Copy)]
pub struct Retention {
    pub days: u32,
    pub max_bytes: u64,
}

pub struct History {
    connection: Mutex<Connection>,
    /// The paths of the database and its write-ahead log, each with the device and inode that it had
    /// when it was opened.
    files: [(PathBuf, Option<FileId>); 2],
}

type FileId = (u64, u64);

/// Returns a file's device and inode, or `None` if there is no such file.
fn file_id(path: &Path) -> Option<FileId> {
    let metadata = std::fs::metadata(path).ok()?;
    #[cfg(unix)]
    return Some((std::os::unix::fs::MetadataExt::dev(&metadata), std::os::unix::fs::MetadataExt::ino(&metadata)));
    // On other platforms an open database cannot be replaced, so it is enough that the file exists.
    #[cfg(not(unix))]
    metadata.is_file().then_some((0, 0))
}

impl History {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = Mutex::new(database::open(path, MIGRATIONS)?);
        let mut journal = path.as_os_str().to_owned();
        journal.push("-wal");
        let files = [path.to_owned(), journal.into()].map(|file| (file.clone(), file_id(&file)));
        Ok(Self { connection, files })
    }

    /// Fails if the database was deleted or replaced since it was opened. SQLite would keep writing to the deleted
    /// file, and those writes would be lost when the server stops.
    pub fn check_in_place(&self) -> Result<()> {
        let is_in_place = self.files.iter().all(|(file, id)| id.is_none() || file_id(file) == *id);
        if is_in_place { Ok(()) } else { Err(StoreError::Removed) }
    }

    /// Records a write as unsettled, with its old and new contents. Returns once the record is durable.
    pub fn begin(&self, intent: &Intent<'_>, now: i64) -> Result<Write> {
        self.check_in_place()?;
        let new = intent.new.map(Content::whole);
        let old = intent.old.map(|old| match &new {
            Some(new) => Content::before(old, new),
            None => Content::whole(old),
        });
        let mut connection = self.connection.lock();
        let transaction = connection.transaction()?;
        for content in old.iter().chain(&new) {
            content.keep(&transaction)?;
        }
        let [old, new] = [old, new].map(|content| content.map(|content| content.version));
        transaction.prepare_cached("INSERT INTO writes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)")?.execute(
            params![intent.source, intent.path, intent.action, intent.agent, now, old, new, intent.via, intent.fence],
        )?;
        let write = writes(&transaction, "id = last_insert_rowid()", [])?.pop();
        transaction.commit()?;
        write.ok_or_else(|| StoreError::Damaged("a write was not recorded".into()))
    }

    /// Records a write's outcome. If an agent is to be credited as the author, `authored` is the version that the write
    /// left at its path.
    pub fn settle(&self, write: &Write, outcome: Outcome, authored: Option<Version>) -> Result<()> {
        let mut connection = self.connection.lock();
        let transaction = connection.transaction()?;
        transaction.prepare_cached("UPDATE writes SET outcome = ? WHERE id = ?")?.execute((outcome as u8, write.id))?;
        if outcome == Outcome::Done {
            let forget = "DELETE FROM authors WHERE (source, path) = (SELECT source, path FROM writes WHERE id = ?)";
            transaction.prepare_cached(forget)?.execute([write.id])?;
            if let Some(version) = authored {
                let credit = "INSERT INTO authors SELECT source, path, ?, agent FROM writes WHERE id = ?";
                transaction.prepare_cached(credit)?.execute((version, write.id))?;
            }
        }
        Ok(transaction.commit()?)
    }

    pub fn unsettled(&self, source: &str) -> Result<Vec<Write>> {
        writes(
            &self.connection.lock(),
            "id IN (SELECT id FROM writes INDEXED BY writes_unsettled WHERE outcome = 0 AND source = ?)",
            [source],
        )
    }

    /// Lists the writes to a source, or to one path in it, newest first.
    pub fn list(&self, source: &str, path: Option<&str>, limit: usize) -> Result<Vec<Write>> {
        match path {
            Some(path) => writes(
                &self.connection.lock(),
                "source = ? AND path = ? ORDER BY id DESC LIMIT ?",
                (source, path, limit),
            ),
            None => writes(&self.connection.lock(), "+source = ? ORDER BY id DESC LIMIT ?", (source, limit)),
        }
    }

    pub fn content(&self, version: Version) -> Result<Option<Vec<u8>>> {
        contents::read(&self.connection.lock(), version)
    }

    /// Returns `Some` if an agent wrote this version of `path`. The inner value is the agent's id, if it gave one.
    pub fn author(&self, source: &str, path: &str, version: Version) -> Result<Option<Option<String>>> {
        let connection = self.connection.lock();
        let mut find =
            connection.prepare_cached("SELECT agent FROM authors WHERE source = ? AND path = ? AND version = ?")?;
        Ok(find.query_row((source, path, version), |row| row.get(0)).optional()?)
    }

    /// Erases every trace of the writes to these paths.
    pub fn erase(&self, source: &str, paths: &[String]) -> Result<()> {
        let mut connection = self.connection.lock();
        let transaction = connection.transaction()?;
        for path in paths {
            for write in writes(&transaction, "source = ? AND path = ? ORDER BY id", (source, path))? {
                drop_write(&transaction, &write)?;
            }
            transaction.execute("DELETE FROM authors WHERE source = ? AND path = ?", (source, path))?;
        }
        transaction.commit()?;
        database::scrub(&connection)
    }

    /// Drops the writes that are too old, and then more until the history fits its size limit. The newest write and
    /// unsettled writes always stay.
    pub fn prune(&self, retention: Retention, now: i64) -> Result<()> {
        let mut connection = self.connection.lock();
        let transaction = connection.transaction()?;
        let oldest_kept = now - i64::from(retention.days) * 86_400;
        let oldest = format!("{MAY_BE_DROPPED} ORDER BY id LIMIT 1");
        let mut dropped = false;
        while let Some(write) = writes(&transaction, &oldest, [])?.pop().filter(|write| write.at < oldest_kept) {
            drop_write(&transaction, &write)?;
            dropped = true;
        }
        if used_bytes(&transaction)? > retention.max_bytes {
            // Building the eviction order reads every write, so free an extra 5% to make this rare.
            let target = retention.max_bytes - retention.max_bytes / 20;
            let mut order = EvictionOrder::new(&transaction, MAY_BE_DROPPED, retention.max_bytes)?;
            while used_bytes(&transaction)? > target {
                let Some(id) = order.next() else { break };
                writes(&transaction, "id = ?", [id])?.iter().try_for_each(|write| drop_write(&transaction, write))?;
                dropped = true;
            }
        }
        if dropped {
            database::shrink(&transaction)?;
        }
        Ok(transaction.commit()?)
    }
}

fn used_bytes(connection: &Connection) -> Result<u64> {
    let sql = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    Ok(connection.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
}

fn drop_write(connection: &Connection, write: &Write) -> Result<()> {
    connection.prepare_cached("DELETE FROM writes WHERE id = ?")?.execute([write.id])?;
    write.old.iter().chain(&write.new).try_for_each(|&version| contents::drop_if_unused(connection, version))
}

fn writes(connection: &Connection, condition: &str, params: impl Params) -> Result<Vec<Write>> {
    let sql =
        format!("SELECT id, path, action, agent, at, old, new, via, fence, outcome FROM writes WHERE {condition}");
    let mut statement = connection.prepare_cached(&sql)?;
    let rows = statement.query_map(params, |row| {
        Ok(Write {
            id: row.get(0)?,
            path: row.get(1)?,
            action: row.get(2)?,
            agent: row.get(3)?,
            at: row.get(4)?,
            old: row.get(5)?,
            new: row.get(6)?,
            via: row.get(7)?,
            fence: row.get(8)?,
            outcome: match row.get::<_, u8>(9)? {
                0 => Outcome::Unsettled,
                1 => Outcome::Done,
                _ => Outcome::Failed,
            },
        })
    })?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

#[cfg(test)]
mod tests;
