//! Opening and migrating a database, and what can go wrong with one.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode};

use crate::Result;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("it is damaged ({0})")]
    Damaged(String),
    #[error("it has format {found}, from a newer ymem, and this one reads up to {known}; upgrade ymem")]
    Newer { found: usize, known: usize },
    #[error("the disk that holds the data folder is full; free some space")]
    Full,
    /// A slow reader asked for a text that has been deleted because no file uses it any more.
    #[error("a file was changed or erased while it was being read; ask again")]
    Erased,
    #[error("it was deleted or replaced while the server ran; stop the server and start it again")]
    Removed,
    #[error("{0}; check the disk that holds the data folder, and its free space")]
    Io(String),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, Utf8Error};
        match (error.sqlite_error_code(), &error) {
            (Some(ErrorCode::DiskFull), _) => Self::Full,
            (Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase), _)
            | (_, FromSqlConversionFailure(..) | IntegralValueOutOfRange(..) | InvalidColumnType(..) | Utf8Error(..)) => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Io(error.to_string()),
        }
    }
}

/// Opens a database and migrates it. `migrations[n]` upgrades format `n` to `n + 1`. A released
/// migration is never edited.
pub(crate) fn open(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let mut connection = connect(path)?;
    let found: usize = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if found > migrations.len() {
        return Err(StoreError::Newer { found, known: migrations.len() });
    }
    if found == 0 {
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;")?;
    }
    // `synchronous` is FULL because shards and shares are changed after a commit here, so a power cut
    // must not undo the commit.
    connection
        .execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 1048576; PRAGMA cache_size = -2000;")?;
    for (done, migration) in migrations.iter().enumerate().skip(found) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", done + 1)?;
        transaction.commit()?;
    }
    Ok(connection)
}

/// Like `open`, but a new file is readable only by this user, whatever its folder allows. SQLite gives
/// the journal the same mode.
pub(crate) fn open_private(path: &Path, migrations: &[&str]) -> Result<Connection> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path).map_err(|error| StoreError::Io(error.to_string()))?;
    open(path, migrations)
}

pub(crate) fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.set_prepared_statement_cache_capacity(32);
    connection.execute_batch("PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY;")?;
    Ok(connection)
}

/// Leaves no trace of deleted rows in the file or its journal.
pub(crate) fn scrub(connection: &Connection) -> Result<()> {
    // VACUUM copies the whole database. It uses a temporary file, and falls back to memory only if that fails.
    let copied = connection.execute_batch("PRAGMA temp_store = FILE; VACUUM");
    connection.execute_batch("PRAGMA temp_store = MEMORY")?;
    copied.or_else(|_| connection.execute_batch("VACUUM"))?;
    match connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
        0 => Ok(()),
        _ => Err(StoreError::Io("its journal is in use, and was not erased".into())),
    }
}

/// Returns freed pages to the file system.
pub(crate) fn shrink(connection: &Connection) -> Result<()> {
    let mut vacuum = connection.prepare("PRAGMA incremental_vacuum")?;
    let mut steps = vacuum.query([])?;
    while steps.next()?.is_some() {}
    Ok(())
}

/// Renames a damaged database, with its journal, so that a new one can take its place. Returns the new name.
pub fn set_aside(path: &Path, now: i64) -> std::io::Result<PathBuf> {
    let aside = path.with_extension(format!("damaged-{now}.db"));
    for suffix in ["-wal", "-shm", ""] {
        let with_suffix = |path: &Path| {
            let mut name = path.as_os_str().to_owned();
            name.push(suffix);
            name
        };
        match std::fs::rename(with_suffix(path), with_suffix(&aside)) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(aside)
}
