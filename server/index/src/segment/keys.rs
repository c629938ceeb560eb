//! Which of a segment's files a cluster means by a key.

use tantivy::SegmentReader;

use super::FileRow;
use crate::schema::FIELDS;
use crate::supplied::{FileKey, file_key};
use crate::{Result, damaged};

pub(super) struct Keys {
    by_file: Vec<FileKey>,
    /// The same keys in ascending order, each with its file.
    sorted: Vec<(FileKey, u32)>,
}

impl Keys {
    pub fn load(reader: &SegmentReader, files: &[FileRow]) -> Result<Self> {
        let name = FIELDS.schema.get_field_name(FIELDS.revision);
        let revisions = reader.fast_fields().u64(name).map_err(damaged)?.values;
        let by_file: Vec<_> = files.iter().map(|row| file_key(revisions.get_val(row.passages.start))).collect();
        let mut sorted: Vec<_> = by_file.iter().copied().zip(0..).collect();
        sorted.sort_unstable();
        Ok(Self { by_file, sorted })
    }

    pub fn of_file(&self, file: usize) -> FileKey {
        self.by_file[file]
    }

    /// The files that have this key, deleted ones too.
    pub fn files_with(&self, key: FileKey) -> impl Iterator<Item = usize> {
        let from_first = &self.sorted[self.sorted.partition_point(|&(own, _)| own < key)..];
        from_first.iter().take_while(move |(own, _)| *own == key).map(|&(_, file)| file as usize)
    }
}
