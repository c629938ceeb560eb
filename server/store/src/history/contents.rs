//! The bytes of the versions in the history.
//!
//! A version that a later one merely adds to is kept as the start of that one, so an append costs what it adds.

use rusqlite::{Connection, OptionalExtension};

use crate::texts::{compress, decompress};
use crate::{Result, StoreError, Version};

/// A version that is ready to be kept.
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

    /// The version that `next` replaces.
    pub fn before(bytes: &'a [u8], next: &Self) -> Self {
        let is_append = !bytes.is_empty() && bytes.len() < next.bytes.len() && next.bytes.starts_with(bytes);
        if !is_append {
            return Self::whole(bytes);
        }
        Self { version: Version::of(bytes), bytes, compressed: Vec::new(), start_of: Some(next.version) }
    }

    /// A version that is the start of another gives up any copy of its own. That other must be kept with it.
    pub fn keep(&self, connection: &Connection) -> Result<()> {
        if self.start_of.is_some() {
            // An update would leave the rest of the row's page empty for good.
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

/// Deletes a version that no write names. The versions that were kept as its start get a copy of their own.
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
