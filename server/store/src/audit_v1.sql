-- Format 1 of the audit log.

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    agent TEXT,
    -- The client's address, or "local".
    peer TEXT NOT NULL,
    action TEXT NOT NULL,
    source TEXT,
    path TEXT,
    detail TEXT,
    -- "ok", or a refusal's code.
    outcome TEXT NOT NULL,
    -- How many alike came at once.
    count INTEGER NOT NULL,
    -- Counts the events that changed nothing, of which only the newest are kept. NULL for a change.
    minor INTEGER UNIQUE
);
CREATE INDEX events_at ON events (at);
