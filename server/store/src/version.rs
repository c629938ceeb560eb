//! The hash that identifies a file's content.

use std::fmt;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};

/// The first 128 bits of the BLAKE3 hash of a file's bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Version([u8; 16]);

impl Version {
    pub fn of(bytes: &[u8]) -> Self {
        let mut prefix = [0; 16];
        blake3::Hasher::new().update(bytes).finalize_xof().fill(&mut prefix);
        Self(prefix)
    }

    /// The first 64 bits.
    pub fn short(self) -> u64 {
        (u128::from_be_bytes(self.0) >> 64) as u64
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl ToSql for Version {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        assign.assign_transient_blob(self.0)
    }
}

impl FromSql for Version {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        FromSql::column_result(value).map(Self)
    }
}
