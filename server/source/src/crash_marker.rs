//! Notes on disk which text is being indexed, so that the next start knows what to blame for a crash.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use ymem_model::time::now_seconds;
use ymem_store::{Store, TextId};

use crate::error::DataResult;

const MARKER_PREFIX: &str = "indexing-";

/// A file that records which text one thread is indexing. It is deleted when this is dropped.
pub struct Marker {
    path: PathBuf,
    /// `None` on a full disk, where indexing fails anyway.
    file: Option<File>,
    pub text: Option<TextId>,
}

impl Marker {
    pub fn new(dir: &Path) -> Self {
        let path = dir.join(format!("{MARKER_PREFIX}{:016x}", fastrand::u64(..)));
        Self { file: File::create(&path).ok(), path, text: None }
    }

    pub fn set(&mut self, text: Option<TextId>) {
        self.text = text;
        if let Some(file) = &mut self.file {
            let id = text.map_or(0, |text| text.0);
            let _ = file.rewind().and_then(|()| file.write_all(&id.to_le_bytes()));
        }
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        self.file = None;
        let _ = std::fs::remove_file(&self.path);
    }
}

/// Counts a crash against each text that the last run was indexing when it ended.
pub(crate) fn count_crashes(dir: &Path, store: &Store) -> DataResult<()> {
    for entry in std::fs::read_dir(dir)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(MARKER_PREFIX) {
            if let Ok(id) = std::fs::read(entry.path())?.try_into().map(u64::from_le_bytes) {
                store.change(now_seconds(), |changes| changes.count_crashes(TextId(id), 1))?;
            }
            std::fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
