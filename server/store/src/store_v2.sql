-- Format 2 of a source's store.

-- They tell a file from another of the same size and mtime. 0 where they are not known, or cannot be trusted.
ALTER TABLE files ADD COLUMN ctime_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE files ADD COLUMN inode INTEGER NOT NULL DEFAULT 0;

-- How often in a row the server has crashed while it indexed this text.
ALTER TABLE texts ADD COLUMN crashes INTEGER NOT NULL DEFAULT 0;
CREATE INDEX texts_crashed ON texts (crashes) WHERE crashes > 0;

-- What a reader has made of the whole text, kept so that it need not read the text again.
ALTER TABLE texts ADD COLUMN synopsis TEXT;

-- Format 1 kept a problem as an English sentence. CAST takes the number at the start of a text.
UPDATE texts SET problem = CASE
  WHEN problem = 'not text: the content is binary' THEN json_object('code', 'binary')
  WHEN problem GLOB 'damaged: *' THEN json_object('code', 'damaged', 'cause', substr(problem, 10))
  WHEN problem GLOB 'encrypted: *' THEN json_object('code', 'encrypted')
  WHEN problem GLOB 'no text: it is a scan *' THEN json_object('code', 'picture')
  WHEN problem GLOB 'no text: it is an archive*' THEN json_object('code', 'archive')
  WHEN problem = 'no text: OCR found none' THEN json_object('code', 'ocr_found_nothing')
  WHEN problem GLOB 'too large: * max_file_mb'
    THEN json_object('code', 'over_max_file_mb', 'size_mb', CAST(substr(problem, 12) AS INTEGER))
  WHEN problem = 'gave up: its parser crashed' THEN json_object('code', 'parser_crashed')
  WHEN problem GLOB 'gave up: * (extract_timeout)'
    THEN json_object('code', 'took_too_long', 'seconds', CAST(substr(problem, 31) AS INTEGER))
  WHEN problem GLOB 'gave up: * (extract_memory_mb)'
    THEN json_object('code', 'took_too_much_memory', 'limit_mb', CAST(substr(problem, 31) AS INTEGER))
  WHEN problem GLOB 'gave up: OCR failed on page *'
    THEN json_object('code', 'ocr_failed', 'page', CAST(substr(problem, 29) AS INTEGER))
  ELSE json_object('code', 'other', 'text', problem)
END WHERE problem IS NOT NULL;
