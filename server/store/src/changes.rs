//! One transaction on a store.
//!
//! Each change that affects the index gets the next sequence number (`seq`), so the file table is also
//! the log that a shard replays.

use std::collections::HashSet;

use rusqlite::{Connection, OptionalExtension, Params, Transaction, params};
use ymem_acl::{AccessList, ListId, Place};
use ymem_model::{Admission, Problem, join, split};

use crate::reader::WITHIN;
use crate::rows::{Identity, place_row};
use crate::texts::{BLOCK_BITS, Block};
use crate::{Counts, FileStat, Named, NewFile, PackedText, Result, StoreError, TextId, Version, database};

// The values of a file's `state`. SQL has them as numbers too.
const SERVED: u8 = 0;
const LEFT_OUT: u8 = 1;
const GONE: u8 = 2;
const NAMED: u8 = 3;
const FOLDER: u8 = 4;

/// How long the text of a removed or excluded file is kept. A file that comes back needs no new extraction, and a wrong
/// exclude rule can be undone while the source is offline.
const KEEP_GONE_SECONDS: i64 = 30 * 86_400;
/// How long a replaced text is kept, so that a search that began before an edit can still build its snippets.
const KEEP_REPLACED_SECONDS: i64 = 600;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Put {
    New,
    Changed,
    Same,
}

/// A file's row before a change.
struct StoredFile {
    stat: FileStat,
    read_by: u32,
    text: u64,
    state: u8,
    seq: u64,
    is_member: bool,
}

struct StoredText {
    id: u64,
    /// It has no problem.
    is_whole: bool,
    has_members: bool,
}

pub struct Changes<'a> {
    transaction: Transaction<'a>,
    before: Counts,
    counts: Counts,
    now: i64,
}

impl<'a> Changes<'a> {
    pub(crate) fn begin(connection: &'a mut Connection, counts: Counts, now: i64) -> Result<Self> {
        Ok(Self { transaction: connection.transaction()?, before: counts, counts, now })
    }

    pub(crate) fn commit(self) -> Result<Counts> {
        if self.counts.seq != self.before.seq {
            let Counts { seq, documents, named } = self.counts;
            self.execute("UPDATE totals SET seq = ?, documents = ?, named = ?", (seq, documents, named))?;
        }
        self.transaction.commit()?;
        Ok(self.counts)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.transaction.prepare_cached(sql)?.execute(params)?)
    }

    /// Adds or updates a file. `extract` is called only if the store does not have its text yet.
    ///
    /// A file that has members must be read again until [`Self::finish_unpacking`] says that they are all there. A
    /// member is left out unless its container is served in the version that it came from.
    pub fn put(&mut self, file: &NewFile<'_>, extract: impl FnOnce() -> PackedText) -> Result<Put> {
        let (dir, name) = split(file.path);
        let old = self.stored_file(dir, name)?;
        if !self.has_room_for_member(old.as_ref(), file.container)? {
            return Ok(Put::Same);
        }
        let text = self.text(file.version, file.extractor, extract)?;
        let read_by = if text.has_members { 0 } else { file.read_by };
        let (put, seq) = match &old {
            Some(old) if (old.state, old.text, old.stat.mtime_ns) == (SERVED, text.id, file.stat.mtime_ns) => {
                if (old.stat, old.read_by, old.is_member) == (file.stat, read_by, file.container.is_some()) {
                    return Ok(Put::Same);
                }
                (Put::Same, old.seq)
            }
            Some(old) if old.state == SERVED => (Put::Changed, self.next_seq(SERVED, SERVED)),
            _ => (Put::New, self.next_seq(old.as_ref().map_or(GONE, |old| old.state), SERVED)),
        };
        let FileStat { size, mtime_ns, mode, uid, gid, identity: Identity { ctime_ns, inode } } = file.stat;
        let container = file.container.map(|(path, _)| path);
        self.execute(
            "INSERT INTO files (dir, name, size, mtime_ns, mode, uid, gid, ctime_ns, inode, read_by, text, has_text, \
             state, seq, container, first_seq) \
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?14) ON CONFLICT (dir, name) \
             DO UPDATE SET (size, mtime_ns, mode, uid, gid, ctime_ns, inode, read_by, text, has_text, state, seq, \
             container, left_at, unpack_problem) = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, NULL, NULL)",
            params![
                dir, name, size, mtime_ns, mode, uid, gid, ctime_ns, inode, read_by, text.id, text.is_whole, SERVED, seq,
                container
            ],
        )?;
        if let Some(replaced) = old.filter(|old| old.text != text.id) {
            self.execute("UPDATE texts SET released_at = ? WHERE id = ?", (self.now, replaced.text))?;
            if !text.has_members {
                self.remove_members(file.path, |_| true)?;
            }
        }
        Ok(put)
    }

    /// False for a member whose container is no longer served in that version, or whose place `old` is taken. A real
    /// folder may be named like a container's members.
    fn has_room_for_member(&self, old: Option<&StoredFile>, container: Option<(&str, Version)>) -> Result<bool> {
        let Some((container, version)) = container else { return Ok(true) };
        let is_taken = old.is_some_and(|old| !matches!(old.state, LEFT_OUT | GONE) && !old.is_member);
        Ok(!is_taken && self.serves(container, version)?)
    }

    fn stored_file(&self, dir: &str, name: &str) -> Result<Option<StoredFile>> {
        let columns = FileStat::COLUMNS;
        let sql = format!(
            "SELECT {columns}, read_by, text, state, seq, container NOTNULL FROM files WHERE dir = ? AND name = ?"
        );
        let read = |row: &rusqlite::Row<'_>| {
            Ok(StoredFile {
                stat: FileStat::from_row(row)?,
                read_by: row.get(7)?,
                text: row.get(8)?,
                state: row.get(9)?,
                seq: row.get(10)?,
                is_member: row.get(11)?,
            })
        };
        Ok(self.transaction.prepare_cached(&sql)?.query_row((dir, name), read).optional()?)
    }

    fn serves(&self, path: &str, version: Version) -> Result<bool> {
        let sql = "SELECT 1 FROM files CROSS JOIN texts ON texts.id = text \
                   WHERE dir = ? AND name = ? AND state = 0 AND version = ?";
        let (dir, name) = split(path);
        Ok(self.transaction.prepare_cached(sql)?.exists((dir, name, version))?)
    }

    /// Ends the unpacking of the file at `path`, unless it is no longer served in this `version`. It keeps the members
    /// that are `found`, and records the `problems` of itself and of the containers inside it.
    pub fn finish_unpacking(
        &mut self,
        (path, version): (&str, Version),
        read_by: u32,
        found: &HashSet<String>,
        problems: &[(String, Problem)],
    ) -> Result<()> {
        if !self.serves(path, version)? {
            return Ok(());
        }
        self.remove_members(path, |member| !found.contains(member))?;
        let (dir, name) = split(path);
        let sql = "UPDATE files SET read_by = ?1, unpack_problem = NULL, \
                   has_text = (SELECT problem IS NULL FROM texts WHERE id = text) \
                   WHERE (dir = ?2 AND name = ?3) OR (container = ?4 AND unpack_problem NOTNULL)";
        self.execute(sql, (read_by, dir, name, path))?;
        for (path, problem) in problems {
            let (dir, name) = split(path);
            let sql = "UPDATE files SET unpack_problem = ?, has_text = 0 WHERE dir = ? AND name = ?";
            self.execute(sql, (problem.to_json(), dir, name))?;
        }
        Ok(())
    }

    /// Members that the rules leave out go too, or a change of the rules would bring them back.
    fn remove_members(&mut self, container: &str, is_gone: impl Fn(&str) -> bool) -> Result<()> {
        let members = self.states_where("container = ? AND state <> ?", (container, GONE))?;
        for (dir, name, state) in members.into_iter().filter(|(dir, name, _)| is_gone(&join(dir, name))) {
            self.move_file(&dir, &name, state, GONE)?;
        }
        Ok(())
    }

    /// Updates what is known of a file that is assumed to be unchanged and was not read again.
    pub fn set_stat(&mut self, path: &str, stat: FileStat) -> Result<()> {
        let (dir, name) = split(path);
        let FileStat { mtime_ns, mode, uid, gid, identity: Identity { ctime_ns, inode }, .. } = stat;
        let sql = "UPDATE files SET (mtime_ns, mode, uid, gid, ctime_ns, inode) = (?, ?, ?, ?, ?, ?) WHERE dir = ? AND name = ?";
        self.execute(sql, (mtime_ns, mode, uid, gid, ctime_ns, inode, dir, name)).map(drop)
    }

    pub fn knows(&self, version: Version, extractor: u32) -> Result<bool> {
        Ok(self
            .transaction
            .prepare_cached("SELECT 1 FROM texts WHERE version = ? AND extractor = ?")?
            .exists((version, extractor))?)
    }

    /// Invalidates the stored extraction failures that may be temporary, so that those files are extracted again when
    /// they are next read.
    pub fn clear_retryable_problems(&mut self) -> Result<()> {
        for code in Problem::WORTH_A_RETRY {
            self.execute("UPDATE texts SET extractor = -id WHERE extractor > 0 AND problem ->> 'code' = ?", [code])?;
        }
        Ok(())
    }

    fn text(&self, version: Version, extractor: u32, extract: impl FnOnce() -> PackedText) -> Result<StoredText> {
        let sql = "SELECT id, problem IS NULL, has_members FROM texts WHERE version = ? AND extractor = ?";
        let read = |row: &rusqlite::Row<'_>| {
            Ok(StoredText { id: row.get(0)?, is_whole: row.get(1)?, has_members: row.get(2)? })
        };
        if let Some(found) = self.transaction.prepare_cached(sql)?.query_row((version, extractor), read).optional()? {
            return Ok(found);
        }
        let text = extract();
        let id = self.insert_text(version, extractor, &text)?;
        self.insert_blocks(id, 0, &text.blocks)?;
        Ok(StoredText { id, is_whole: text.problem.is_none(), has_members: text.has_members })
    }

    fn insert_text(&self, version: Version, extractor: u32, text: &PackedText) -> Result<u64> {
        self.execute(
            "INSERT INTO texts (version, extractor, bytes, chars, problem, has_members, guessed_encoding, cells) \
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                version,
                extractor,
                text.bytes,
                text.chars,
                &text.problem,
                text.has_members,
                &text.guessed_encoding,
                &text.cell_values,
            ),
        )?;
        Ok(self.transaction.last_insert_rowid() as u64)
    }

    fn insert_blocks(&self, id: u64, first: usize, blocks: &[Block]) -> Result<()> {
        for (number, block) in (first as u64..).zip(blocks) {
            let row = (id << BLOCK_BITS | number, block.chars_before, block.newlines_before, &block.data);
            self.execute("INSERT INTO blocks VALUES (?, ?, ?, ?)", row)?;
        }
        Ok(())
    }

    /// Inserts a text's row without its blocks, and returns its id. Its `extractor` is `-id` until `finish_text`, so
    /// that look-ups do not find the incomplete text.
    pub(crate) fn begin_text(&mut self, version: Version, text: &PackedText) -> Result<u64> {
        let id = self.insert_text(version, 0, text)?;
        self.execute("UPDATE texts SET extractor = -id, released_at = ? WHERE id = ?", (self.now, id))?;
        Ok(id)
    }

    /// Adds blocks to a text from `begin_text`. Does nothing if a purge has deleted that text in the meantime.
    pub(crate) fn add_blocks(&mut self, id: u64, first: usize, blocks: &[Block]) -> Result<()> {
        let is_there = self.execute("UPDATE texts SET released_at = ? WHERE id = ?", (self.now, id))? > 0;
        if is_there { self.insert_blocks(id, first, blocks) } else { Ok(()) }
    }

    /// Makes a text from `begin_text` visible to look-ups. Does nothing if another thread has added the
    /// same text in the meantime.
    pub(crate) fn finish_text(&mut self, id: u64, extractor: u32) -> Result<()> {
        self.execute("UPDATE OR IGNORE texts SET extractor = ? WHERE id = ?", (extractor, id)).map(drop)
    }

    /// Numbers a change that takes a file `from` one state `to` another.
    fn next_seq(&mut self, from: u8, to: u8) -> u64 {
        let more = |state: u8| i64::from(to == state) - i64::from(from == state);
        self.counts.documents = self.counts.documents.saturating_add_signed(more(SERVED));
        self.counts.named = self.counts.named.saturating_add_signed(more(NAMED));
        self.counts.seq += 1;
        self.counts.seq
    }

    /// Stops serving `path` and its members, and says whether it was served.
    pub fn remove(&mut self, path: &str) -> Result<bool> {
        let (dir, name) = split(path);
        self.remove_members(path, |_| true)?;
        self.move_file(dir, name, SERVED, GONE)
    }

    /// Removes all that is not served: folders, files known only by name, and files that the config leaves out.
    pub fn remove_unserved(&mut self) -> Result<()> {
        for (dir, name, state) in self.states_where("container IS NULL AND state NOT IN (?, ?)", (SERVED, GONE))? {
            self.remove_members(&join(&dir, &name), |_| true)?;
            self.move_file(&dir, &name, state, GONE)?;
        }
        Ok(())
    }

    /// The folder, the name and the state of each row that meets `condition`.
    fn states_where(&self, condition: &str, params: impl Params) -> Result<Vec<(String, String, u8)>> {
        let sql = format!("SELECT dir, name, state FROM files WHERE {condition}");
        let mut statement = self.transaction.prepare_cached(&sql)?;
        let rows = statement.query_map(params, |row| row.try_into())?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    fn move_file(&mut self, dir: &str, name: &str, from: u8, to: u8) -> Result<bool> {
        let sql = "UPDATE files SET state = ?, left_at = ?, seq = ? WHERE dir = ? AND name = ? AND state = ?";
        let moved =
            self.execute(sql, (to, (to != SERVED).then_some(self.now), self.counts.seq + 1, dir, name, from))? > 0;
        if moved {
            self.next_seq(from, to);
        }
        Ok(moved)
    }

    /// Adds or updates a name in the catalogue, unless a document is served at `path`. A member comes with its container.
    pub fn put_name(&mut self, path: &str, named: Named, container: Option<(&str, Version)>) -> Result<()> {
        let (dir, name) = split(path);
        let state = if named.is_folder { FOLDER } else { NAMED };
        let old = self.stored_file(dir, name)?;
        let old_state = old.as_ref().map_or(GONE, |old| old.state);
        let is_same =
            old.as_ref().is_some_and(|old| (old.stat.size, old.stat.mtime_ns) == (named.size, named.mtime_ns));
        if old_state == SERVED
            || (old_state == state && is_same)
            || !self.has_room_for_member(old.as_ref(), container)?
        {
            return Ok(());
        }
        // The text of a file that the config has left out stays, so that a wrong rule can be undone offline.
        let old_text = old.map_or(0, |old| old.text);
        let text = if old_state == GONE || named.is_folder { 0 } else { old_text };
        if text != old_text {
            self.execute("UPDATE texts SET released_at = ? WHERE id = ?", (self.now, old_text))?;
        }
        let seq = self.next_seq(old_state, state);
        self.execute(
            "INSERT INTO files (dir, name, size, mtime_ns, text, state, seq, container, first_seq, mode, uid, gid, read_by, \
             has_text) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?7, 0, 0, 0, 0, 0) ON CONFLICT (dir, name) \
             DO UPDATE SET (size, mtime_ns, text, state, seq, container, read_by) = (?3, ?4, ?5, ?6, ?7, ?8, 0)",
            params![dir, name, named.size, named.mtime_ns, text, state, seq, container.map(|(path, _)| path)],
        )?;
        Ok(())
    }

    /// Removes the name `path` and the names below it. Documents and their members stay.
    pub fn remove_names(&mut self, path: &str) -> Result<()> {
        let sql = format!(
            "SELECT dir, name, state FROM files WHERE ({WITHIN} OR (dir = ?2 AND name = ?3)) AND state > 2 \
             AND container IS NULL"
        );
        let (dir, name) = split(path);
        let names: Vec<(String, String, u8)> = self
            .transaction
            .prepare_cached(&sql)?
            .query_map((path, dir, name), |row| row.try_into())?
            .collect::<rusqlite::Result<_>>()?;
        names.into_iter().try_for_each(|(dir, name, state)| self.move_file(&dir, &name, state, GONE).map(drop))
    }

    /// Applies the rules to everything that is not gone. `admission` gets a folder, a name, and whether that is a folder's.
    pub fn apply_rules(&mut self, admission: impl Fn(&str, &str, bool) -> Admission) -> Result<()> {
        let mut moves = Vec::new();
        let mut statement =
            self.transaction.prepare("SELECT dir, name, state, text > 0 FROM files WHERE state <> ?")?;
        for row in statement.query_map([GONE], |row| row.try_into())? {
            let (dir, name, from, has_text): (String, String, u8, bool) = row?;
            let to = match (admission(&dir, &name, from == FOLDER), from) {
                (Admission::LeftOut, FOLDER) => GONE,
                (_, FOLDER) => FOLDER,
                (Admission::LeftOut, _) => LEFT_OUT,
                (Admission::Read, _) if has_text => SERVED,
                // A file that is now to be read keeps its name until a scan has read it.
                (Admission::Read, _) => from,
                (Admission::NameOnly, _) => NAMED,
            };
            if from != to {
                moves.push((dir, name, from, to));
            }
        }
        drop(statement);
        moves.into_iter().try_for_each(|(dir, name, from, to)| self.move_file(&dir, &name, from, to).map(drop))
    }

    /// Makes the next scan read all files larger than `size` bytes again.
    pub fn reread_larger_than(&mut self, size: u64) -> Result<()> {
        self.execute("UPDATE files SET read_by = 0 WHERE size > ? AND text > 0", [size]).map(drop)
    }

    /// Makes the next scan unpack every container again.
    pub fn reread_containers(&mut self) -> Result<()> {
        self.execute("UPDATE files SET read_by = 0 WHERE text IN (SELECT id FROM texts WHERE has_members)", [])
            .map(drop)
    }

    pub fn count_crashes(&mut self, text: TextId, more: u32) -> Result<()> {
        self.execute("UPDATE texts SET crashes = crashes + ? WHERE id = ?", (more, text.0)).map(drop)
    }

    /// Resets the crash count of `text`, or of all texts if it is `None`.
    pub fn forget_crashes(&mut self, text: Option<TextId>) -> Result<()> {
        let sql = "UPDATE texts SET crashes = 0 WHERE crashes > 0 AND id = coalesce(?, id)";
        self.execute(sql, [text.map(|text| text.0)]).map(drop)
    }

    pub fn set_synopsis(&mut self, text: TextId, synopsis: &str) -> Result<()> {
        self.execute("UPDATE texts SET synopsis = ? WHERE id = ?", (synopsis, text.0)).map(drop)
    }

    /// Gives `place` this access list, or with `None` takes its list away. Returns the list's id.
    pub fn set_list(&mut self, place: &Place, list: Option<&AccessList>) -> Result<Option<ListId>> {
        let (kind, path) = place_row(place);
        let sql = "DELETE FROM places WHERE kind = ? AND path = ? RETURNING list";
        let old: Option<ListId> =
            self.transaction.prepare_cached(sql)?.query_row((kind, &path), |row| row.get(0)).optional()?;
        let id = list.map(|list| self.list_id(list)).transpose()?;
        if let Some(id) = id {
            self.execute("INSERT INTO places VALUES (?, ?, ?)", (kind, &path, id))?;
        }
        self.execute("DELETE FROM lists WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM places WHERE list = ?1)", [old])?;
        Ok(id)
    }

    fn list_id(&self, list: &AccessList) -> Result<ListId> {
        let json = serde_json::to_string(list).map_err(|error| StoreError::Io(error.to_string()))?;
        let mut known = self.transaction.prepare_cached("SELECT id FROM lists WHERE list = ?")?;
        if let Some(id) = known.query_row([&json], |row| row.get(0)).optional()? {
            return Ok(id);
        }
        let mut insert = self.transaction.prepare_cached("INSERT INTO lists (list) VALUES (?) RETURNING id")?;
        Ok(insert.query_row([&json], |row| row.get(0))?)
    }

    pub fn clear_lists(&mut self) -> Result<()> {
        Ok(self.transaction.execute_batch("DELETE FROM places; DELETE FROM lists")?)
    }

    /// Whether the store has a file or a folder at `path` that is not gone.
    pub fn has(&self, path: &str) -> Result<bool> {
        let (dir, name) = split(path);
        Ok(self.stored_file(dir, name)?.is_some_and(|file| file.state != GONE))
    }

    pub fn set_metadata(&mut self, key: &str, value: &str) -> Result<()> {
        self.execute(
            "INSERT INTO notes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value <> ?2",
            (key, value),
        )
        .map(drop)
    }

    /// Deletes the removed files and replaced texts whose retention time is over. Call it only when the shard has
    /// replayed every change.
    pub fn sweep(&mut self) -> Result<()> {
        let long_gone = self.now - KEEP_GONE_SECONDS;
        let long_replaced = self.now - KEEP_REPLACED_SECONDS;
        self.execute(
            "UPDATE texts SET released_at = 0 WHERE id IN (SELECT text FROM files WHERE state <> 0 AND left_at < ?)",
            [long_gone],
        )?;
        let only_the_name_stays =
            "UPDATE files SET text = 0, left_at = NULL WHERE state <> 0 AND left_at < ? AND state > 2";
        self.execute(only_the_name_stays, [long_gone])?;
        self.execute("DELETE FROM files WHERE state <> 0 AND left_at < ?", [long_gone])?;
        self.drop_texts_released_before(long_replaced)
    }

    /// Deletes those of `paths` that are no longer served, and every text that was replaced before the time `before`.
    /// Call it only when the shard has replayed those changes.
    pub fn erase(&mut self, paths: &[String], before: i64) -> Result<()> {
        for place in paths.iter().map(|path| split(path)) {
            self.execute("UPDATE texts SET released_at = 0 WHERE id IN (SELECT text FROM files WHERE dir = ? AND name = ? AND state IN (1, 2))", place)?;
            self.execute("DELETE FROM files WHERE dir = ? AND name = ? AND state IN (1, 2)", place)?;
        }
        self.drop_texts_released_before(before)
    }

    fn drop_texts_released_before(&mut self, time: i64) -> Result<()> {
        let sql = "DELETE FROM texts WHERE released_at < ? AND +id > 0 AND NOT EXISTS (SELECT 1 FROM files WHERE text = texts.id) RETURNING id";
        let unused: Vec<u64> = self
            .transaction
            .prepare_cached(sql)?
            .query_map([time], |row| row.get(0))?
            .collect::<rusqlite::Result<_>>()?;
        for id in &unused {
            self.execute("DELETE FROM blocks WHERE id >= ? AND id < ?", (id << BLOCK_BITS, (id + 1) << BLOCK_BITS))?;
        }
        if unused.is_empty() { Ok(()) } else { database::shrink(&self.transaction) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Seek, Store};

    const DAY: i64 = 86_400;

    /// Says whether the text had to be extracted.
    fn put(store: &Store, now: i64, path: &str, text: &str) -> bool {
        let mut extracted = false;
        let extract = || {
            extracted = true;
            PackedText::new(Ok(text))
        };
        store.change(now, |changes| changes.put(&NewFile::plain(path, Version::of(text.as_bytes())), extract)).unwrap();
        extracted
    }

    #[test]
    fn a_gone_file_keeps_its_text_for_thirty_days() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(&dir.path().join("store.db")).unwrap();
        for (days, extracted_again) in [(29, false), (31, true)] {
            put(&store, 0, "a/x.md", "text");
            store.change(0, |changes| changes.remove("a/x.md")).unwrap();
            assert!(store.reader().unwrap().document("a/x.md").unwrap().is_none());
            store.change(days * DAY, |changes| changes.sweep()).unwrap();
            assert_eq!(put(&store, days * DAY, "a/x.md", "text"), extracted_again);
        }
        assert_eq!(store.counts().documents, 1);
    }

    #[test]
    fn a_text_shared_by_two_files_outlives_one_of_them() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(&dir.path().join("store.db")).unwrap();
        assert!(put(&store, 0, "a.md", "same") && !put(&store, 0, "b.md", "same") && put(&store, 0, "a.md", "edited"));
        store.change(DAY, |changes| changes.sweep()).unwrap();
        let reader = store.reader().unwrap();
        assert_eq!(reader.text(reader.document("b.md").unwrap().unwrap().text, 0..4).unwrap(), "same");
    }

    #[test]
    fn a_reader_that_outlasts_an_erased_text_finds_no_damage() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(&dir.path().join("store.db")).unwrap();
        put(&store, 0, "a.md", "secret");
        let reader = store.reader().unwrap();
        let text = reader.document("a.md").unwrap().unwrap().text;
        store.change(0, |changes| changes.remove("a.md").and_then(|_| changes.erase(&["a.md".to_owned()], 1))).unwrap();
        let errors =
            [reader.text(text, 0..6).err(), reader.describe(text).err(), reader.seek(text, Seek::Char(1)).err()];
        assert!(errors.iter().all(|error| matches!(error, Some(StoreError::Erased))), "{errors:?}");
    }

    #[test]
    fn a_large_text_is_found_whole_by_its_file_or_else_swept() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(&dir.path().join("store.db")).unwrap();
        let [used, unused] = ["库存\n", "unused "].map(|piece| piece.repeat(400_000));
        for text in [&used, &unused] {
            store.add_large_text(0, (Version::of(text.as_bytes()), 1), &PackedText::new(Ok(text))).unwrap();
        }
        assert!(!put(&store, 0, "a.log", &used));
        store.change(DAY, |changes| changes.sweep()).unwrap();
        let reader = store.reader().unwrap();
        assert!(reader.text(reader.document("a.log").unwrap().unwrap().text, 0..used.len()).unwrap() == used);
        assert!(!reader.knows(Version::of(unused.as_bytes()), 1).unwrap());
    }

    #[test]
    fn folders_are_found_among_similar_names() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(&dir.path().join("store.db")).unwrap();
        for path in ["top.md", "a/x.md", "a b/x.md", "a/b/c/x.md", "a/b.c/x.md", "a0/y/x.md", "库/x.md"] {
            put(&store, 0, path, "text");
        }
        let reader = store.reader().unwrap();
        assert_eq!(Vec::from_iter(reader.folders_in("").unwrap()), ["a", "a b", "a0", "库"]);
        assert_eq!(Vec::from_iter(reader.folders_in("a").unwrap()), ["b", "b.c"]);
        assert_eq!(
            (reader.count_within("a").unwrap(), reader.paths_within("a/b").unwrap()),
            (3, vec!["a/b/c/x.md".to_owned()])
        );
    }
}
