-- Format 2 of the history of writes.

-- Where this is set, the content is the first `size` bytes of that longer one, and `data` is empty.
ALTER TABLE contents ADD COLUMN start_of BLOB;
CREATE INDEX contents_start_of ON contents (start_of) WHERE start_of IS NOT NULL;
