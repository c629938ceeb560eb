//! The files of a folder or an archive, read into memory. Nothing is unpacked to disk.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::path::Path;

use ymem_memory::import::Skip;

use crate::Outcome;

/// The most bytes that one import may hold after decompression.
pub const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 200_000;
/// Top-level folders that are part of a store's layout, which `unwrapped` must not strip.
const OWN_FOLDERS: &[&str] = &[
    "facts",
    "prefs",
    "bounds",
    "commits",
    ".archive",
    "private",
    "details",
    "daily-log",
    "records",
    "kv",
    "timeline",
    "tasks",
    "agents",
    "archive",
];

#[derive(Default)]
pub(crate) struct Bundle {
    files: BTreeMap<String, Vec<u8>>,
    /// The bytes read so far. They are counted while reading, since an archive can lie about its sizes.
    bytes: u64,
    pub skipped: Vec<Skip>,
}

fn too_large() -> String {
    format!("it holds over {} MB or {MAX_FILES} files; import it in parts", MAX_BYTES >> 20)
}

fn unreadable(error: impl std::fmt::Display) -> String {
    format!("it cannot be read: {error}")
}

impl Bundle {
    pub fn open(path: &Path) -> Outcome<Self> {
        let mut bundle = Self::default();
        if std::fs::metadata(path).map_err(unreadable)?.is_dir() {
            return bundle.walk(path, "").map(|()| bundle.unwrapped());
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let bytes = bundle.take(std::fs::File::open(path).map_err(unreadable)?)?;
        let mut bundle = Self::from_bytes(&name, bytes)?;
        // An SQLite database's newest rows may be in its write-ahead log, so read that too.
        if let Ok(journal) = std::fs::File::open(path.with_file_name(format!("{name}-wal"))) {
            bundle.add(&format!("{name}-wal"), journal)?;
        }
        Ok(bundle)
    }

    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Outcome<Self> {
        let mut bundle = Self::default();
        if bytes.starts_with(b"PK\x03\x04") {
            let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
            for index in 0..zip.len() {
                let entry = zip.by_index(index).map_err(unreadable)?;
                let name = ymem_text::decode(entry.name_raw()).unwrap_or_default();
                match (entry.is_dir(), entry.is_symlink()) {
                    (true, _) => {}
                    (_, true) => bundle.skip(&name, "it is a link"),
                    _ => bundle.add(&name, entry)?,
                }
            }
        } else if bytes.starts_with(b"\x1f\x8b") {
            let inflated = bundle.take(flate2::read::MultiGzDecoder::new(&bytes[..]))?;
            bundle.bytes = 0;
            bundle.untar(&inflated)?;
        } else if bytes.get(257..262) == Some(b"ustar") {
            bundle.untar(&bytes)?;
        } else {
            bundle.add(name, &bytes[..])?;
        }
        Ok(bundle.unwrapped())
    }

    fn untar(&mut self, bytes: &[u8]) -> Outcome<()> {
        for entry in tar::Archive::new(bytes).entries().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let kind = entry.header().entry_type();
            if kind.is_file() {
                self.add(&name, entry)?;
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                self.skip(&name, "it is a link or a special file");
            }
        }
        Ok(())
    }

    fn walk(&mut self, dir: &Path, prefix: &str) -> Outcome<()> {
        for entry in std::fs::read_dir(dir).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            let kind = entry.file_type().map_err(unreadable)?;
            if kind.is_dir() && entry.file_name() != ".git" {
                self.walk(&entry.path(), &format!("{name}/"))?;
            } else if kind.is_file() {
                match std::fs::File::open(entry.path()) {
                    Ok(file) => self.add(&name, file)?,
                    Err(error) => self.skip(&name, &unreadable(error)),
                }
            } else if !kind.is_dir() {
                self.skip(&name, "it is a link or a special file");
            }
        }
        Ok(())
    }

    fn take(&mut self, from: impl Read) -> Outcome<Vec<u8>> {
        let mut bytes = Vec::new();
        self.bytes += from.take(MAX_BYTES + 1 - self.bytes).read_to_end(&mut bytes).map_err(unreadable)? as u64;
        if self.bytes > MAX_BYTES || self.files.len() + self.skipped.len() > MAX_FILES {
            Err(too_large())
        } else {
            Ok(bytes)
        }
    }

    fn add(&mut self, name: &str, from: impl Read) -> Outcome<()> {
        let slashed = name.replace('\\', "/");
        let bytes = self.take(from)?;
        let parts: Vec<&str> = slashed.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if slashed.starts_with('/') || parts.contains(&"..") || parts.first().is_none_or(|top| top.ends_with(':')) {
            self.skip(name, "its path leads outside the store");
        } else if !parts.iter().any(|part| part.starts_with("._") || ["__MACOSX", ".DS_Store"].contains(part)) {
            let path = parts.join("/");
            if self.files.get(&path).is_some_and(|earlier| *earlier != bytes) {
                self.skip(&path, "the archive has it twice, and only the later one is read");
            }
            self.files.insert(path, bytes);
        }
        Ok(())
    }

    fn skip(&mut self, name: &str, reason: &str) {
        self.skipped.push(Skip { item: name.to_owned(), reason: reason.to_owned() });
    }

    /// Strips the wrapper folders that hold all the files, such as the top folder of an archive.
    fn unwrapped(mut self) -> Self {
        let top_of = |bundle: &Self| Some(format!("{}/", bundle.names().next()?.split_once('/')?.0));
        while let Some(top) = top_of(&self) {
            if OWN_FOLDERS.contains(&top.trim_end_matches('/')) || !self.names().all(|name| name.starts_with(&top)) {
                break;
            }
            self.files = self.files.into_iter().map(|(name, bytes)| (name[top.len()..].to_owned(), bytes)).collect();
        }
        self
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn only(&self) -> Option<&str> {
        self.names().next().filter(|_| self.files.len() == 1)
    }

    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        self.files.get(name).map(Vec::as_slice)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        ymem_text::decode(self.bytes(name)?)
    }
}
