//! A log file that is rotated at a size limit. One older file is kept.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const MAX_BYTES: u64 = 10 << 20;

pub(crate) struct LogFile {
    path: PathBuf,
    file: File,
}

impl LogFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        path.parent().map_or(Ok(()), ymem_config::private_dir)?;
        Ok(Self { path: path.to_owned(), file: File::options().create(true).append(true).open(path)? })
    }
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.file.metadata()?.len() > MAX_BYTES {
            std::fs::rename(&self.path, self.path.with_added_extension("1"))?;
            *self = Self::open(&self.path)?;
        }
        self.file.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
