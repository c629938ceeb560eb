//! The queries that read a store's files and texts.
//!
//! In their SQL, a file's `state` is 0 if it is served, 1 if the rules leave it out, 2 if it is gone, 3 if it is known only
//! by name, and 4 for a folder.

use std::collections::BTreeSet;
use std::ops::Range;

use parking_lot::Mutex;
use rusqlite::{Connection, Params, Row};
use ymem_acl::{AccessList, AccessTable, ListId};
use ymem_model::{Problem, split};

use crate::rows::{Change, Described, Document, FileStat, KnownFile, Named, Remembered, Summarised, place_of};
use crate::texts::{BLOCK_BYTES, Position, Seek, decompress, starts_char};
use crate::{Result, StoreError, TextId, Version};

pub const PIECE_BYTES: usize = 1 << 20;
const IDLE_READERS: usize = 4;

/// The SQL expression for a file's full path. Files in the root have an empty `dir`.
const PATH: &str = "ltrim(dir || '/' || name, '/')";
/// The SQL condition that `dir` is `?1` or lies below it. It is a range, which works because `0` follows `/` in ASCII.
pub(crate) const WITHIN: &str = "(dir = ?1 OR (dir > ?1 || '/' AND dir < ?1 || '0'))";
/// The SQL condition that a file is served, and is on the source itself and not inside another file.
const ON_SOURCE: &str = "state = 0 AND container IS NULL";
/// It runs for every health report. Unless the index is named, SQLite reads every served file.
pub(crate) const PROBLEM_COUNTS: &str = "SELECT count(*), count(*) FILTER (WHERE bytes = 0) FROM files INDEXED BY files_textless \
                              CROSS JOIN texts ON texts.id = text WHERE state = 0 AND NOT has_text";

/// Runs queries on a store, over a connection of its own. It never waits for the writer.
pub struct Reader<'a> {
    /// The store's idle connections, to which this one goes back.
    pool: &'a Mutex<Vec<Connection>>,
    connection: Option<Connection>,
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        let mut idle = self.pool.lock();
        if idle.len() < IDLE_READERS {
            idle.extend(self.connection.take());
        }
    }
}

impl<'a> Reader<'a> {
    pub(crate) fn new(pool: &'a Mutex<Vec<Connection>>, connection: Connection) -> Self {
        Self { pool, connection: Some(connection) }
    }

    pub(crate) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let Some(connection) = &self.connection else { return Ok(Vec::new()) };
        Ok(connection.prepare_cached(sql)?.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    /// Runs a query that gives one number.
    fn count(&self, sql: &str, params: impl Params) -> Result<u64> {
        Ok(self.rows(sql, params, |row| row.get::<_, u64>(0))?.pop().unwrap_or(0))
    }

    fn changes_where(&self, condition: &str, params: impl Params) -> Result<Vec<Change>> {
        let stat = FileStat::COLUMNS;
        let sql = format!(
            "SELECT {stat}, {PATH}, texts.id, version, bytes, chars, coalesce(iif(state < 3, unpack_problem, NULL), problem), \
             seq, state NOT IN (1, 2), first_seq, max(extractor, 0), crashes, has_members, guessed_encoding, container, \
             state = 4 FROM files CROSS JOIN texts ON texts.id = iif(state < 3, text, 0) WHERE {condition}"
        );
        self.rows(&sql, params, |row| {
            let document = Document {
                stat: FileStat::from_row(row)?,
                path: row.get(7)?,
                text: TextId(row.get(8)?),
                version: row.get(9)?,
                bytes: row.get(10)?,
                chars: row.get(11)?,
                problem: row.get::<_, Option<String>>(12)?.map(Problem::from_json),
                extractor: row.get(16)?,
                has_members: row.get(18)?,
                guessed_encoding: row.get(19)?,
                container: row.get(20)?,
                is_folder: row.get(21)?,
            };
            Ok(Change {
                document,
                seq: row.get(13)?,
                served: row.get(14)?,
                first_seq: row.get(15)?,
                crashes: row.get(17)?,
            })
        })
    }

    fn documents_where(&self, condition: &str, params: impl Params) -> Result<Vec<Document>> {
        Ok(self
            .changes_where(&format!("state = 0 AND {condition}"), params)?
            .into_iter()
            .map(|change| change.document)
            .collect())
    }

    pub fn document(&self, path: &str) -> Result<Option<Document>> {
        Ok(self.documents_where("dir = ? AND name = ?", split(path))?.pop())
    }

    /// The file at `path`, if it is known only by name.
    pub fn named_file(&self, path: &str) -> Result<Option<Document>> {
        Ok(self.changes_where("state = 3 AND dir = ? AND name = ?", split(path))?.pop().map(|change| change.document))
    }

    /// The files directly in `dir`, by name, with those that are known only by name.
    pub fn all_files_in(&self, dir: &str, offset: usize, limit: usize) -> Result<Vec<Document>> {
        let files =
            self.changes_where("state IN (0, 3) AND dir = ? ORDER BY name LIMIT ? OFFSET ?", (dir, limit, offset))?;
        Ok(files.into_iter().map(|change| change.document).collect())
    }

    /// The folders directly in `dir`, and the files on the source there that are known only by name.
    pub fn names_in(&self, dir: &str) -> Result<Vec<(String, Named)>> {
        let sql = "SELECT name, size, mtime_ns, state = 4 FROM files WHERE dir = ? AND state > 2 AND container IS NULL";
        self.rows(sql, [dir], |row| {
            Ok((row.get(0)?, Named { size: row.get(1)?, mtime_ns: row.get(2)?, is_folder: row.get(3)? }))
        })
    }

    /// Returns up to `limit` files on the source directly in `dir`. If there are none, it returns some from the subfolders.
    pub fn some_within(&self, dir: &str, limit: usize) -> Result<Vec<Document>> {
        match self.documents_where("dir = ? AND container IS NULL ORDER BY name LIMIT ?", (dir, limit))? {
            none if none.is_empty() && dir.is_empty() => self.recent(limit),
            none if none.is_empty() => {
                self.documents_where("dir > ?1 || '/' AND dir < ?1 || '0' AND container IS NULL LIMIT ?2", (dir, limit))
            }
            documents => Ok(documents),
        }
    }

    /// Returns the most recently modified files on the source, newest first.
    pub fn recent(&self, limit: usize) -> Result<Vec<Document>> {
        self.documents_where("container IS NULL ORDER BY mtime_ns DESC LIMIT ?", [limit])
    }

    /// Returns up to `limit` documents that have a problem: no text, or parts that were not read.
    pub fn with_problems(&self, limit: usize) -> Result<Vec<Document>> {
        self.documents_where("NOT has_text ORDER BY dir, name LIMIT ?", [limit])
    }

    /// How many documents have a problem, and how many of those have no text at all.
    pub fn problem_counts(&self) -> Result<(usize, usize)> {
        Ok(self.rows(PROBLEM_COUNTS, [], |row| row.try_into())?.pop().unwrap_or_default())
    }

    /// The documents whose text was made by one of these extractors.
    pub fn read_by_any(&self, extractors: Range<u32>) -> Result<Vec<Document>> {
        let texts = "SELECT id FROM texts WHERE extractor >= ? AND extractor < ?";
        self.documents_where(&format!("text IN ({texts})"), (extractors.start, extractors.end))
    }

    /// The paths of the members in and below the file at `path`, which may be a member itself.
    pub fn members_of(&self, path: &str) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT {PATH} FROM files WHERE {WITHIN} AND state IN (0, 3) AND container NOTNULL ORDER BY dir, name"
        );
        self.rows(&sql, [format!("{path}!")], |row| row.get(0))
    }

    /// Returns the served paths whose text was being indexed during at least `times` server crashes in a row.
    pub fn crashed(&self, times: u32) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT {PATH} FROM texts CROSS JOIN files ON text = texts.id WHERE crashes > 0 AND crashes >= ? AND state = 0"
        );
        self.rows(&sql, [times], |row| row.get(0))
    }

    /// Returns a sample of about `count` files on the source, spread evenly over the file table.
    pub fn sample(&self, count: u64) -> Result<Vec<Document>> {
        self.documents_where("files.id % ? = 0 AND container IS NULL", [(self.count_within("")? / count).max(1)])
    }

    /// Returns the changes after `seq`, in sequence order. Each file appears once, with its latest change.
    pub fn changes_after(&self, seq: u64, limit: usize) -> Result<Vec<Change>> {
        self.changes_where("seq > ? ORDER BY seq LIMIT ?", (seq, limit))
    }

    /// The file's latest change, whether or not it is served.
    pub fn last_change(&self, path: &str) -> Result<Option<Change>> {
        Ok(self.changes_where("dir = ? AND name = ?", split(path))?.pop())
    }

    /// The served files on the source directly in `dir`, by name.
    pub fn files_in(&self, dir: &str) -> Result<Vec<KnownFile>> {
        let stat = FileStat::COLUMNS;
        let sql = format!("SELECT {stat}, name, read_by FROM files WHERE dir = ? AND {ON_SOURCE} ORDER BY name");
        self.rows(&sql, [dir], |row| {
            Ok(KnownFile { stat: FileStat::from_row(row)?, name: row.get(7)?, read_by: row.get(8)? })
        })
    }

    /// Returns the names of the folders directly in `dir` that hold served files. It skips over each folder's contents,
    /// so the cost does not grow with the number of files. A container is no folder, but the folders inside it are listed.
    pub fn folders_in(&self, dir: &str) -> Result<BTreeSet<String>> {
        let prefix = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        let mut names = BTreeSet::new();
        let mut from = format!("{prefix}\x01");
        let sql = "SELECT dir FROM files INDEXED BY files_served WHERE dir >= ?1 AND state = 0 \
                   AND (container IS NULL OR instr(?2, container || '!/') = 1) ORDER BY dir LIMIT 1";
        while let Some(next) = self.rows(sql, [&from, &prefix], |row| row.get::<_, String>(0))?.pop() {
            let Some(below) = next.strip_prefix(&prefix) else { break };
            // The next query starts past this folder's own files, or past all below it, as `0` follows `/` in ASCII.
            let (name, after) = below.split_once('/').map_or((below, '\x01'), |(name, _)| (name, '0'));
            from = format!("{prefix}{name}{after}");
            names.insert(name.to_owned());
        }
        Ok(names)
    }

    /// Every served path on the source in or below `dir`.
    pub fn paths_within(&self, dir: &str) -> Result<Vec<String>> {
        if dir.is_empty() {
            return self.rows(&format!("SELECT {PATH} FROM files WHERE {ON_SOURCE}"), [], |row| row.get(0));
        }
        self.rows(&format!("SELECT {PATH} FROM files WHERE {WITHIN} AND {ON_SOURCE}"), [dir], |row| row.get(0))
    }

    /// Returns every served file in or below `dir`, with its stored synopsis. `dir` must not be the root.
    pub fn synopses_within(&self, dir: &str) -> Result<Vec<Summarised>> {
        let sql = format!(
            "SELECT {PATH}, text, bytes, synopsis FROM files CROSS JOIN texts ON texts.id = text WHERE {WITHIN} AND state = 0"
        );
        self.rows(&sql, [dir], |row| {
            Ok(Summarised { path: row.get(0)?, text: TextId(row.get(1)?), bytes: row.get(2)?, synopsis: row.get(3)? })
        })
    }

    /// The paths that are no longer served, and whose text is still kept.
    pub fn departed(&self) -> Result<Vec<String>> {
        self.rows(&format!("SELECT {PATH} FROM files WHERE state <> 0 AND left_at NOTNULL AND state < 3"), [], |row| {
            row.get(0)
        })
    }

    /// The files on the source that are at or below `path`, or were there not long ago. `path` must not be the root.
    pub fn remembered_within(&self, path: &str) -> Result<Vec<Remembered>> {
        let sql = format!(
            "SELECT {PATH}, size, mtime_ns, state = 2 FROM files WHERE ({WITHIN} OR (dir = ?2 AND name = ?3)) \
             AND container IS NULL AND (text > 0 OR size > 0)"
        );
        self.rows(&sql, (path, split(path).0, split(path).1), |row| {
            Ok(Remembered { path: row.get(0)?, size: row.get(1)?, mtime_ns: row.get(2)?, is_gone: row.get(3)? })
        })
    }

    /// The served files that have the name and the content of one that is or was in or below `dir`, and came later.
    pub fn later_copies_of(&self, dir: &str) -> Result<Vec<String>> {
        let originals =
            format!("SELECT text AS own, name AS called, first_seq AS came FROM files WHERE {WITHIN} AND text > 0");
        let sql = format!(
            "SELECT DISTINCT {PATH} FROM ({originals}) CROSS JOIN files ON text = own \
             WHERE name = called AND first_seq > came AND size > 0 AND {ON_SOURCE}"
        );
        self.rows(&sql, [dir], |row| row.get(0))
    }

    pub fn access_table(&self) -> Result<AccessTable> {
        let damaged = || StoreError::Damaged("an access list is malformed".into());
        let mut table = AccessTable::default();
        let lists: Vec<(ListId, String)> = self.rows("SELECT id, list FROM lists", [], |row| row.try_into())?;
        for (id, json) in lists {
            let list: AccessList = serde_json::from_str(&json).map_err(|_| damaged())?;
            table.add_list(id, &list);
        }
        // There is a row for every file, so each goes into the table as it is read.
        let add_place = |row: &Row<'_>| {
            let list = row.get(2)?;
            let Some(place) = place_of(row.get(0)?, row.get(1)?) else { return Ok(false) };
            table.set(&place, Some(list));
            Ok(true)
        };
        let were_added = self.rows("SELECT kind, path, list FROM places", [], add_place)?;
        if were_added.contains(&false) {
            return Err(damaged());
        }
        Ok(table)
    }

    /// How many files on the source are served in or below `dir`.
    pub fn count_within(&self, dir: &str) -> Result<u64> {
        if dir.is_empty() {
            let sql =
                "SELECT documents - (SELECT count(*) FROM files WHERE container NOTNULL AND state = 0) FROM totals";
            return self.count(sql, []);
        }
        let sql = format!("SELECT count(*) FROM files WHERE {WITHIN} AND {ON_SOURCE}");
        self.count(&sql, [dir])
    }

    /// How many folders hold served files.
    pub fn folder_count(&self) -> Result<u64> {
        self.count(&format!("SELECT count(DISTINCT dir) FROM files WHERE {ON_SOURCE}"), [])
    }

    /// Returns whether the store already has the result of running `extractor` on the content `version`.
    pub fn knows(&self, version: Version, extractor: u32) -> Result<bool> {
        let sql = "SELECT 1 FROM texts WHERE version = ? AND extractor = ?";
        Ok(!self.rows(sql, (version, extractor), |_| Ok(()))?.is_empty())
    }

    pub fn metadata(&self, key: &str) -> Result<Option<String>> {
        Ok(self.rows("SELECT value FROM notes WHERE key = ?", [key], |row| row.get(0))?.pop())
    }

    /// Reads the whole file to look for damage.
    pub fn verify(&self) -> Result<()> {
        match self.rows("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?.pop() {
            Some(finding) if finding != "ok" => Err(StoreError::Damaged(finding.replace('\n', " "))),
            _ => Ok(()),
        }
    }

    /// A range of a text, given in bytes on character boundaries.
    pub fn text(&self, text: TextId, range: Range<usize>) -> Result<String> {
        if range.is_empty() {
            return Ok(String::new());
        }
        let first = range.start / BLOCK_BYTES;
        let last = (range.end - 1) / BLOCK_BYTES;
        let sql = "SELECT data FROM blocks WHERE id BETWEEN ? AND ? ORDER BY id";
        let blocks = self.rows(sql, (text.block(first), text.block(last)), |row| {
            Ok(decompress(row.get_ref(0)?.as_blob()?, BLOCK_BYTES))
        })?;
        let mut bytes = blocks.into_iter().collect::<Result<Vec<_>>>()?.concat();
        let skipped = first * BLOCK_BYTES;
        if skipped + bytes.len() < range.end {
            // This fails with `Erased` if the whole text is gone, which is no damage.
            self.describe(text)?;
            return Err(StoreError::Damaged("a block of text is missing".into()));
        }
        bytes.truncate(range.end - skipped);
        bytes.drain(..range.start - skipped);
        String::from_utf8(bytes).map_err(|error| StoreError::Damaged(error.to_string()))
    }

    /// The piece of a text with this `number`, which may end inside a character. Only the last is shorter than
    /// [`PIECE_BYTES`].
    pub fn piece(&self, text: TextId, number: usize) -> Result<Vec<u8>> {
        const BLOCKS: usize = PIECE_BYTES / BLOCK_BYTES;
        let sql = "SELECT data FROM blocks WHERE id >= ? AND id < ? ORDER BY id";
        let range = (text.block(number * BLOCKS), text.block((number + 1) * BLOCKS));
        let blocks = self.rows(sql, range, |row| Ok(decompress(row.get_ref(0)?.as_blob()?, BLOCK_BYTES)))?;
        Ok(blocks.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// A line for each cell of the text's tables that holds something other than it shows.
    pub fn cell_values(&self, text: TextId) -> Result<String> {
        let sql = "SELECT cells FROM texts WHERE id = ? AND cells NOTNULL";
        let Some(packed) = self.rows(sql, [text.0], |row| row.get::<_, Vec<u8>>(0))?.pop() else {
            return Ok(String::new());
        };
        let lines = zstd::decode_all(&packed[..]).map_err(|error| StoreError::Damaged(error.to_string()))?;
        String::from_utf8(lines).map_err(|error| StoreError::Damaged(error.to_string()))
    }

    pub fn describe(&self, text: TextId) -> Result<Described> {
        let sql = "SELECT version, bytes > 0 OR (problem IS NULL AND NOT has_members), has_members, problem, bytes, \
                   max(extractor, 0) FROM texts WHERE id = ?";
        let read = |row: &Row<'_>| {
            let problem = row.get::<_, Option<String>>(3)?.map(Problem::from_json);
            Ok(Described {
                version: row.get(0)?,
                has_text: row.get(1)?,
                has_members: row.get(2)?,
                problem,
                bytes: row.get(4)?,
                extractor: row.get(5)?,
            })
        };
        self.rows(sql, [text.0], read)?.pop().ok_or(StoreError::Erased)
    }

    /// Returns the position where a character or a line starts. A target past the end gives the end of the text.
    pub fn seek(&self, text: TextId, target: Seek) -> Result<Position> {
        let (column, wanted) = match target {
            Seek::Char(char) => ("chars_before", char.min(i64::MAX as usize)),
            Seek::Line(line) => ("newlines_before + 2", line.min(i64::MAX as usize)),
        };
        let sql = format!(
            "SELECT id - ?1, chars_before, newlines_before, data FROM blocks \
             WHERE id = (SELECT coalesce(max(id), ?1) FROM blocks WHERE id >= ?1 AND id < ?2 AND {column} <= ?3)"
        );
        let found = self.rows(&sql, (text.block(0), TextId(text.0 + 1).block(0), wanted), |row| {
            let start = Position {
                byte: row.get::<_, usize>(0)? * BLOCK_BYTES,
                char: row.get(1)?,
                line: row.get::<_, usize>(2)? + 1,
            };
            Ok((start, decompress(row.get_ref(3)?.as_blob()?, BLOCK_BYTES)))
        })?;
        let Some((mut at, block)) = found.into_iter().next() else {
            return self.describe(text).map(|_| Position { byte: 0, char: 0, line: 1 });
        };
        for byte in block? {
            let reached = match target {
                Seek::Char(_) => at.char >= wanted && starts_char(byte),
                Seek::Line(_) => at.line >= wanted,
            };
            if reached {
                break;
            }
            at = Position {
                byte: at.byte + 1,
                char: at.char + usize::from(starts_char(byte)),
                line: at.line + usize::from(byte == b'\n'),
            };
        }
        Ok(at)
    }
}
