-- Format 1 of a source's store.

CREATE TABLE totals (
    -- Random. Tells a shard that the store it was derived from has been replaced.
    epoch INTEGER NOT NULL,
    -- The last change's number.
    seq INTEGER NOT NULL,
    documents INTEGER NOT NULL
);
INSERT INTO totals VALUES (abs(random() / 2), 0, 0);

-- What the service keeps across restarts, such as the rules that were last applied.
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- A text never changes once written, so a snapshot of the index can rely on the one it names.
-- An extractor of -id marks a problem that is to be tried again.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    version BLOB NOT NULL,
    extractor INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    chars INTEGER NOT NULL,
    -- Why there is no text.
    problem TEXT,
    -- When a file last stopped using it.
    released_at INTEGER,
    UNIQUE (version, extractor)
);
CREATE INDEX texts_released ON texts (released_at) WHERE released_at IS NOT NULL;

-- 8 KiB of UTF-8 each, as one zstd frame. The id is the text's id << 24, plus the block's number.
CREATE TABLE blocks (
    id INTEGER PRIMARY KEY,
    chars_before INTEGER NOT NULL,
    newlines_before INTEGER NOT NULL,
    data BLOB NOT NULL
);

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    dir TEXT NOT NULL,
    name TEXT NOT NULL,
    size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    mode INTEGER NOT NULL,
    uid INTEGER NOT NULL,
    gid INTEGER NOT NULL,
    -- The extractor that read it, or 0 if it must be read again.
    read_by INTEGER NOT NULL,
    text INTEGER NOT NULL,
    has_text INTEGER NOT NULL,
    -- 0 is served, 1 is left out by the config, 2 is gone.
    state INTEGER NOT NULL,
    left_at INTEGER,
    -- The number of its last change that the index must know of.
    seq INTEGER NOT NULL UNIQUE,
    -- The number of its first change. A shard that has not got that far holds nothing for it.
    first_seq INTEGER NOT NULL,
    UNIQUE (dir, name)
);
CREATE INDEX files_recent ON files (mtime_ns) WHERE state = 0;
CREATE INDEX files_textless ON files (dir, name) WHERE state = 0 AND NOT has_text;
CREATE INDEX files_left ON files (left_at) WHERE state <> 0;
CREATE INDEX files_text ON files (text);
