//! Which of a segment's files a cluster means by a key.

use super::View;
use crate::schema::FIELDS;
use crate::supplied::{FileKey, file_key};
use crate::{Result, damaged};

pub(super) struct Keys {
    by_file: Vec<FileKey>,
    /// Each with its file.
    sorted: Vec<(FileKey, u32)>,
}

impl View<'_> {
    /// Loads the keys, which the two methods below need.
    pub fn with_keys(self) -> Result<Self> {
        if self.table.keys.get().is_none() {
            let name = FIELDS.schema.get_field_name(FIELDS.revision);
            let revisions = self.reader.fast_fields().u64(name).map_err(damaged)?.values;
            let by_file: Vec<_> =
                self.files.iter().map(|row| file_key(revisions.get_val(row.passages.start))).collect();
            let mut sorted: Vec<_> = by_file.iter().copied().zip(0..).collect();
            sorted.sort_unstable();
            self.table.keys.get_or_init(|| Keys { by_file, sorted });
        }
        Ok(self)
    }

    pub fn key_of(&self, file: usize) -> FileKey {
        self.table.keys.wait().by_file[file]
    }

    /// A change that was indexed ahead of the log's order leaves a deleted file with the same key.
    pub fn live_file_with_key(&self, key: FileKey) -> Option<usize> {
        let sorted = &self.table.keys.wait().sorted;
        let from_first = &sorted[sorted.partition_point(|&(own, _)| own < key)..];
        let mut files = from_first.iter().take_while(|(own, _)| *own == key).map(|&(_, file)| file as usize);
        files.find(|&file| self.is_live(self.files[file].passages.start))
    }
}
