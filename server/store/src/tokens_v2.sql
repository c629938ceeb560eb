-- Format 2 of the tokens.

-- The directory account that the token is bound to, and the id that tells it from a later one of the same name.
ALTER TABLE tokens ADD COLUMN account TEXT;
ALTER TABLE tokens ADD COLUMN account_id TEXT;

-- Its holder is a server, which may pass on its callers' ids and groups.
ALTER TABLE tokens ADD COLUMN delegate INTEGER NOT NULL DEFAULT 0;
