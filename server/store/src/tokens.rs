//! What each agent's token grants, and the key that signs tokens.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, params};

use crate::{Result, StoreError, database};

const MIGRATIONS: &[&str] = &[include_str!("tokens_v1.sql"), include_str!("tokens_v2.sql")];

/// What one agent's token allows. Times are in seconds since 1970.
#[derive(Clone, Debug)]
pub struct Grant {
    pub agent: String,
    pub id: String,
    pub groups: Vec<String>,
    pub admin: bool,
    pub delegate: bool,
    pub issued_at: i64,
    pub expires_at: i64,
    pub revoked_at: Option<i64>,
    pub binding: Option<Binding>,
}

/// The directory account whose rights a token has.
#[derive(Clone, Debug)]
pub struct Binding {
    pub account: String,
    pub id: String,
}

pub struct TokenFile(Connection);

impl TokenFile {
    pub fn open(path: &Path) -> Result<Self> {
        database::open_private(path, MIGRATIONS).map(Self)
    }

    /// Returns the signing key. If there is none yet, it stores `fresh` and returns that.
    pub fn key(&self, fresh: &[u8]) -> Result<Vec<u8>> {
        let stored = self.0.query_row("SELECT secret FROM signing_key", [], |row| row.get(0)).optional()?;
        if let Some(key) = stored {
            return Ok(key);
        }
        self.0.execute("INSERT INTO signing_key VALUES (?)", [fresh])?;
        Ok(fresh.to_vec())
    }

    pub fn grants(&self) -> Result<Vec<Grant>> {
        let mut statement = self.0.prepare(
            "SELECT agent, id, groups, admin, issued_at, expires_at, revoked_at, account, account_id, delegate FROM tokens",
        )?;
        let rows = statement.query_and_then([], |row| {
            Ok(Grant {
                agent: row.get(0)?,
                id: row.get(1)?,
                groups: serde_json::from_str(&row.get::<_, String>(2)?)
                    .map_err(|error| StoreError::Damaged(error.to_string()))?,
                admin: row.get(3)?,
                delegate: row.get(9)?,
                issued_at: row.get(4)?,
                expires_at: row.get(5)?,
                revoked_at: row.get(6)?,
                binding: Option::zip(row.get(7)?, row.get(8)?).map(|(account, id)| Binding { account, id }),
            })
        })?;
        rows.collect()
    }

    /// Stores a grant, replacing the agent's earlier one.
    pub fn put(&self, grant: &Grant) -> Result<()> {
        let Grant { agent, id, groups, admin, delegate, issued_at, expires_at, revoked_at, binding } = grant;
        let (account, account_id) = binding.as_ref().map(|own| (&own.account, &own.id)).unzip();
        let groups = serde_json::Value::from(groups.clone()).to_string();
        let row = params![agent, id, groups, admin, issued_at, expires_at, revoked_at, account, account_id, delegate];
        Ok(self.0.execute("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row).map(drop)?)
    }
}
