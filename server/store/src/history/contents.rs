//! The bytes of the versions in the history.
//!
//! A version that is a prefix of the next one is stored as a reference to it (`start_of`), so an append costs only the
//! bytes that it adds.

use rusqlite::{Connection, OptionalExtension};

use crate::texts::{compress, decompress};
use crate::{Result, StoreError, Version};

/// A version of a file, prepared for storing.
pub(super) struct Content<'a> {
    pub version: Version,
    bytes: &'a [u8],
    compressed: Vec<u8>,
    start_of: Option<Version>,
}

impl<'a> Content<'a> {
    pub fn whole(bytes: &'a [u8]) -> Self {
        Self { version: Version::of(bytes), bytes, compressed: compress(bytes), start_of: None }
    }

    /// Prepares the version that `next` replaces. If `next` only appends to it, it becomes a reference to `next`.
    pub fn before(bytes: &'a [u8], next: &Self) -> Self {
        let is_append = !bytes.is_empty() && bytes.len() < next.bytes.len() && next.bytes.starts_with(bytes);
        if !is_append {
            return Self::whole(bytes);
        }
        Self { version: Version::of(bytes), bytes, compressed: Vec::new(), start_of: Some(next.version) }
    }

    /// Stores this version. If it is a prefix of another, any full copy of it is deleted, so the caller must store the
    /// other version in the same transaction.
    pub fn keep(&self, connection: &Connection) -> Result<()> {
        if self.start_of.is_some() {
            // Delete and insert, because an UPDATE that shrinks the row would leave most of its page unused.
            connection.prepare_cached("DELETE FROM contents WHERE version = ?")?.execute([self.version])?;
        }
        let sql = "INSERT OR IGNORE INTO contents (version, size, data, start_of) VALUES (?, ?, ?, ?)";
        connection.prepare_cached(sql)?.execute((self.version, self.bytes.len(), &self.compressed, self.start_of))?;
        Ok(())
    }
}

pub(super) fn read(connection: &Connection, version: Version) -> Result<Option<Vec<u8>>> {
    let mut find = connection.prepare_cached("SELECT size, data, start_of FROM contents WHERE version = ?")?;
    let mut row_of = |version: Version| {
        find.query_row([version], |row| <(usize, Vec<u8>, Option<Version>)>::try_from(row)).optional()
    };
    let Some((wanted_size, mut data, mut start_of)) = row_of(version)? else { return Ok(None) };
    let mut size = wanted_size;
    while let Some(longer) = start_of {
        let row = row_of(longer)?.filter(|(longer_size, ..)| *longer_size > size);
        (size, data, start_of) = row.ok_or_else(|| StoreError::Damaged("a kept version is missing".into()))?;
    }
    let mut bytes = decompress(&data, size)?;
    bytes.truncate(wanted_size);
    Ok(Some(bytes))
}

/// Deletes a version if no write refers to it. Versions that were stored as its prefixes first get their own copies.
pub(super) fn drop_if_unused(connection: &Connection, version: Version) -> Result<()> {
    if connection.prepare_cached("SELECT 1 FROM writes WHERE old = ?1 OR new = ?1")?.exists([version])? {
        return Ok(());
    }
    let mut find = connection.prepare_cached("SELECT version FROM contents WHERE start_of = ?")?;
    let shorter: Vec<Version> = find.query_map([version], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    for shorter in shorter {
        let bytes = read(connection, shorter)?.unwrap_or_default();
        let sql = "UPDATE contents SET data = ?, start_of = NULL WHERE version = ?";
        connection.execute(sql, (compress(&bytes), shorter))?;
    }
    connection.prepare_cached("DELETE FROM contents WHERE version = ?")?.execute([version])?;
    Ok(())
}
