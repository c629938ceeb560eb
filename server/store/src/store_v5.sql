-- Format 5 of a source's store.

-- The distinct access lists of a source that mirrors permissions, as JSON.
CREATE TABLE lists (id INTEGER PRIMARY KEY AUTOINCREMENT, list TEXT NOT NULL UNIQUE);

-- `kind` is 0 for a file and 1 for a folder. 2 is the SMB share itself, and 3 a folder above the source's root, whose
-- `path` is its depth.
CREATE TABLE places (
    kind INTEGER NOT NULL,
    path TEXT NOT NULL,
    list INTEGER NOT NULL,
    PRIMARY KEY (kind, path)
) WITHOUT ROWID;
CREATE INDEX places_list ON places (list);
