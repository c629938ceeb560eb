-- Format 2 of a source's store.

-- They tell a file from another of the same size and mtime. 0 where they are not known, or cannot be trusted.
ALTER TABLE files ADD COLUMN ctime_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE files ADD COLUMN inode INTEGER NOT NULL DEFAULT 0;
