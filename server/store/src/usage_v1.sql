-- Format 1 of the counts of memory records' use.

CREATE TABLE usage (
    -- The source's internal id.
    source TEXT NOT NULL,
    record TEXT NOT NULL,
    uses INTEGER NOT NULL,
    last_used INTEGER NOT NULL,
    PRIMARY KEY (source, record)
) WITHOUT ROWID;
