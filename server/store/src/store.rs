//! A source's store: opening it, and handing out its readers and its transactions.

use std::path::{Path, PathBuf};

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, OptionalExtension};

use crate::{Changes, Counts, PackedText, Reader, Result, StoreError, Version, database};

const MIGRATIONS: &[&str] = &[
    include_str!("store_v1.sql"),
    include_str!("store_v2.sql"),
    include_str!("store_v3.sql"),
    include_str!("store_v4.sql"),
    include_str!("store_v5.sql"),
];
/// How many blocks of a large text are written in one transaction. They hold 1 MB of text.
const BLOCKS_AT_ONCE: usize = 128;

/// A source's SQLite database. It has one writer at a time, and readers never wait for the writer.
pub struct Store {
    path: PathBuf,
    epoch: u64,
    // Fields drop in order, so the writer closes last and checkpoints the write-ahead log.
    readers: Mutex<Vec<Connection>>,
    writer: Mutex<Connection>,
    counts: Mutex<Counts>,
}

impl Store {
    /// Creates the store if it does not exist.
    pub fn open(path: &Path) -> Result<Self> {
        let writer = database::open(path, MIGRATIONS)?;
        let totals = writer.query_row("SELECT epoch, seq, documents, named FROM totals", [], |row| {
            Ok((row.get(0)?, Counts { seq: row.get(1)?, documents: row.get(2)?, named: row.get(3)? }))
        });
        let (epoch, counts) = totals.optional()?.ok_or_else(|| StoreError::Damaged("its totals are missing".into()))?;
        Ok(Self {
            path: path.to_owned(),
            epoch,
            readers: Mutex::default(),
            writer: Mutex::new(writer),
            counts: Mutex::new(counts),
        })
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn counts(&self) -> Counts {
        *self.counts.lock()
    }

    pub fn reader(&self) -> Result<Reader<'_>> {
        let idle = self.readers.lock().pop();
        let connection = match idle {
            Some(connection) => connection,
            None => database::connect(&self.path)?,
        };
        Ok(Reader::new(&self.readers, connection))
    }

    /// Runs `change` in one durable transaction. `now` is in seconds since 1970.
    pub fn change<T>(&self, now: i64, change: impl FnOnce(&mut Changes<'_>) -> Result<T>) -> Result<T> {
        let mut writer = self.writer.lock();
        let mut changes = Changes::begin(&mut writer, self.counts(), now)?;
        let result = change(&mut changes)?;
        let counts = changes.commit()?;
        *self.counts.lock() = counts;
        Ok(result)
    }

    /// Adds a text for a later [`Changes::put`] to find. It takes many short transactions, so that no other change
    /// waits long. If no file comes to use the text, it is swept like one that was replaced.
    pub fn add_large_text(&self, now: i64, (version, extractor): (Version, u32), text: &PackedText) -> Result<()> {
        let id = self.change(now, |changes| changes.begin_text(version, text))?;
        for (index, blocks) in text.blocks.chunks(BLOCKS_AT_ONCE).enumerate() {
            let mut writer = self.writer.lock();
            let mut changes = Changes::begin(&mut writer, self.counts(), now)?;
            changes.add_blocks(id, index * BLOCKS_AT_ONCE, blocks)?;
            changes.commit()?;
            MutexGuard::unlock_fair(writer);
        }
        self.change(now, |changes| changes.finish_text(id, extractor))
    }

    /// Leaves no trace in the file of what [`Changes::erase`] deleted.
    pub fn scrub(&self) -> Result<()> {
        database::scrub(&self.writer.lock())
    }

    /// Frees SQLite's cache and truncates the write-ahead log, both of which grow during a large change.
    pub fn checkpoint(&self) -> Result<()> {
        let writer = self.writer.lock();
        if std::fs::metadata(format!("{}-wal", self.path.display())).is_ok_and(|journal| journal.len() == 0) {
            return Ok(());
        }
        writer.execute_batch("PRAGMA shrink_memory")?;
        Ok(writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    }
}

#[cfg(test)]
mod tests {
    use ymem_model::Problem;

    use super::*;
    use crate::reader::PROBLEM_COUNTS;

    #[test]
    fn problems_are_counted_without_reading_the_sound_files() {
        let dir = tempfile::tempdir().unwrap();
        let connection = database::open(&dir.path().join("store.db"), MIGRATIONS).unwrap();
        let fill = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000) \
                    INSERT INTO files (dir, name, size, mtime_ns, mode, uid, gid, read_by, text, has_text, state, seq, first_seq) \
                    SELECT '', n, 0, 0, 0, 0, 0, 0, 0, n > 3, 0, n, n FROM numbers";
        connection.execute(fill, []).unwrap();

        let mut statement = connection.prepare(PROBLEM_COUNTS).unwrap();
        assert_eq!(statement.query_row([], |row| row.get::<_, usize>(0)).unwrap(), 3);
        assert!(statement.get_status(rusqlite::StatementStatus::FullscanStep) <= 3);
    }

    #[test]
    fn the_problems_of_format_1_get_their_codes_and_keep_their_words() {
        let problems = [
            Problem::Binary,
            Problem::damaged("a \"quote\""),
            Problem::Encrypted,
            Problem::Picture,
            Problem::Archive,
            Problem::OcrFoundNothing,
            Problem::OverMaxFileMb { size_mb: 120 },
            Problem::ParserCrashed,
            Problem::TookTooLong { seconds: 60 },
            Problem::TookTooMuchMemory { limit_mb: 1024 },
            Problem::OcrFailed { page: 17 },
            Problem::Other { text: "too large: it inflates past the limit".to_owned() },
        ];
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("store.db");
        let old = database::open(&path, &MIGRATIONS[..1]).unwrap();
        for (extractor, problem) in (1..).zip(&problems) {
            let sql = "INSERT INTO texts (version, extractor, bytes, chars, problem) VALUES (?, ?, 0, 0, ?)";
            old.execute(sql, (Version::of(b""), extractor, problem.to_string())).unwrap();
        }
        drop(old);

        let store = Store::open(&path).unwrap();
        let read = |sql| store.reader().unwrap().rows(sql, [], |row| row.get(0).map(Problem::from_json)).unwrap();
        assert_eq!(read("SELECT problem FROM texts WHERE id > 0 ORDER BY id"), problems);
        store.change(0, |changes| changes.clear_retryable_problems()).unwrap();
        assert_eq!(read("SELECT problem FROM texts WHERE extractor < 0 ORDER BY id"), problems[7..11]);
    }
}
