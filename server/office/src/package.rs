//! The zip container of Office, OpenDocument and EPUB files.

use std::io::{Cursor, Read};

use ymem_model::Problem;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::{MAX_INFLATED_BYTES, Result};

const INFLATES_TOO_FAR: Problem = Problem::InflatesTooFar { limit_mb: MAX_INFLATED_BYTES >> 20 };

pub(crate) struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// How many more bytes may be inflated. They are counted as they are read,
    /// since an archive can lie about its sizes.
    allowance: u64,
}

impl<'a> Archive<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(Problem::damaged)?;
        if zip.decompressed_size().is_some_and(|size| size > MAX_INFLATED_BYTES.into()) {
            return Err(INFLATES_TOO_FAR);
        }
        Ok(Self { zip, allowance: MAX_INFLATED_BYTES })
    }

    /// Whether the name of any entry starts with `prefix`.
    pub fn has(&self, prefix: &str) -> bool {
        self.zip.file_names().flatten().any(|name| name.replace('\\', "/").starts_with(prefix))
    }

    pub fn names(&self) -> Vec<String> {
        self.zip.file_names().flatten().map(Into::into).collect()
    }

    pub fn bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        let entry = self.zip.by_name(name).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Problem::Encrypted,
            error => Problem::damaged(format!("{name}: {error}")),
        })?;
        let mut bytes = Vec::new();
        entry.take(self.allowance + 1).read_to_end(&mut bytes).map_err(Problem::damaged)?;
        self.allowance = self.allowance.checked_sub(bytes.len() as u64).ok_or(INFLATES_TOO_FAR)?;
        Ok(bytes)
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        ymem_text::decode(&self.bytes(name)?).ok_or_else(|| Problem::damaged(format!("{name} is not text")))
    }
}
