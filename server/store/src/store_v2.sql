-- Format 2 of a source's store.

-- They tell a file from another of the same size and mtime. 0 where they are not known, or cannot be trusted.
ALTER TABLE files ADD COLUMN ctime_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE files ADD COLUMN inode INTEGER NOT NULL DEFAULT 0;

-- How often in a row the server has crashed while it indexed this text.
ALTER TABLE texts ADD COLUMN crashes INTEGER NOT NULL DEFAULT 0;
CREATE INDEX texts_crashed ON texts (crashes) WHERE crashes > 0;

-- What a reader has made of the whole text, kept so that it need not read the text again.
ALTER TABLE texts ADD COLUMN synopsis TEXT;
