-- Format 3 of a source's store.

-- For a member of an archive or a mail, the path of the file on the source that holds it. NULL for such a file itself.
ALTER TABLE files ADD COLUMN container TEXT;
CREATE INDEX files_members ON files (container) WHERE container IS NOT NULL;
-- Why not all the members of this file are there.
ALTER TABLE files ADD COLUMN unpack_problem TEXT;

-- From this format on, a text may have both blocks and a problem, which says what was not read. `files.has_text` is 0
-- wherever there is a problem.
ALTER TABLE texts ADD COLUMN has_members INTEGER NOT NULL DEFAULT 0;
ALTER TABLE texts ADD COLUMN guessed_encoding TEXT;
