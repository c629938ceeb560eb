//! Stores the access lists of a source that mirrors permissions.

use rusqlite::OptionalExtension;
use ymem_acl::{AccessList, ListId, Place};
use ymem_model::split;

use super::{Changes, GONE};
use crate::rows::place_row;
use crate::{Result, StoreError};

impl Changes<'_> {
    /// Gives `place` this list, or with `None` takes its list away. Returns the list's id.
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
}
