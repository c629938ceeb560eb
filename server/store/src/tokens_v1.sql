-- Format 1 of the tokens. No token is here: only what each grants, and the key that signs them.

CREATE TABLE signing_key (secret BLOB NOT NULL);

-- An agent's newest token. A revoked one stays, so that revoking the last does not switch tokens off.
CREATE TABLE tokens (
    agent TEXT PRIMARY KEY,
    -- The token's `jti`.
    id TEXT NOT NULL,
    -- A JSON list.
    groups TEXT NOT NULL,
    admin INTEGER NOT NULL,
    issued_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    revoked_at INTEGER
) WITHOUT ROWID;
