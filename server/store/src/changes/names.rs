//! Changes to the catalogue: the folders, and the files that are known only by name.

use rusqlite::params;
use ymem_model::split;

use super::{Changes, FOLDER, GONE, NAMED, SERVED};
use crate::reader::WITHIN;
use crate::{Named, Result, Version};

impl Changes<'_> {
    /// Adds or updates a name, unless a document is served at `path`. A member comes with its container.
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
}
