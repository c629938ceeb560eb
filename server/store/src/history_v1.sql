-- Format 1 of the history of writes.

-- A file's bytes, as one zstd frame.
CREATE TABLE contents (version BLOB PRIMARY KEY, size INTEGER NOT NULL, data BLOB NOT NULL);

CREATE TABLE writes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The source's internal id.
    source TEXT NOT NULL,
    path TEXT NOT NULL,
    action TEXT NOT NULL,
    agent TEXT,
    at INTEGER NOT NULL,
    -- The content before and after. NULL where there was no file, and for a rename.
    old BLOB,
    new BLOB,
    -- The temporary file of an edit, or the old path of a rename.
    via TEXT,
    -- Names the worker that was told to do it.
    fence TEXT NOT NULL,
    -- 0 is not settled, 1 took effect, 2 did not.
    outcome INTEGER NOT NULL
);
CREATE INDEX writes_path ON writes (source, path);
CREATE INDEX writes_unsettled ON writes (source) WHERE outcome = 0;
CREATE INDEX writes_old ON writes (old);
CREATE INDEX writes_new ON writes (new);

-- The last version of each path that came through ymem. Outlives the writes, which are pruned.
CREATE TABLE authors (
    source TEXT NOT NULL,
    path TEXT NOT NULL,
    version BLOB NOT NULL,
    agent TEXT,
    PRIMARY KEY (source, path)
) WITHOUT ROWID;
