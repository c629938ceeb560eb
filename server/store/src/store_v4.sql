-- Format 4 of a source's store.

-- `files.state` gains 3, a file that is known only by name, and 4, a folder. Both have the text 0, except that a file
-- which the config has since left out keeps its text for a time.
INSERT INTO texts (id, version, extractor, bytes, chars, problem)
  VALUES (0, zeroblob(16), 0, 0, 0, json_object('code', 'name_only'));
-- How many files have state 3.
ALTER TABLE totals ADD COLUMN named INTEGER NOT NULL DEFAULT 0;
-- Finds the next folder with documents, however many other files come before it.
CREATE INDEX files_served ON files (dir) WHERE state = 0;

-- What the cells of its tables hold where that is not what they show, as one zstd frame.
ALTER TABLE texts ADD COLUMN cells BLOB;
