//! What a store knows of a file.

use rusqlite::Row;
use ymem_acl::Place;
use ymem_model::Problem;

use crate::texts::TextId;
use crate::version::Version;

/// What a scan compares to tell that a file has changed.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct FileStat {
    pub size: u64,
    pub mtime_ns: i64,
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    pub identity: Identity,
}

/// Distinguishes two files that have the same size and mtime. A field is 0 if it is not known.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Identity {
    pub ctime_ns: i64,
    pub inode: i64,
}

impl FileStat {
    pub(crate) const COLUMNS: &str = "size, mtime_ns, mode, uid, gid, ctime_ns, inode";

    /// Reads the fields from a row that starts with [`Self::COLUMNS`].
    pub(crate) fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            size: row.get(0)?,
            mtime_ns: row.get(1)?,
            mode: row.get(2)?,
            uid: row.get(3)?,
            gid: row.get(4)?,
            identity: Identity { ctime_ns: row.get(5)?, inode: row.get(6)? },
        })
    }

    pub fn without_identity(self) -> Self {
        Self { identity: Identity::default(), ..self }
    }
}

#[derive(Debug)]
pub struct KnownFile {
    pub name: String,
    pub stat: FileStat,
    /// The extractor that read it, or 0 if it must be read again.
    pub read_by: u32,
}

/// A file that is being served. Only where a method says so, it may be a folder or known only by name.
#[derive(Clone, Debug)]
pub struct Document {
    pub path: String,
    pub stat: FileStat,
    pub text: TextId,
    pub version: Version,
    /// The extractor that produced the text, or 0 for a failed extraction that should be retried.
    pub extractor: u32,
    pub bytes: usize,
    pub chars: usize,
    /// Why it has no text, or what of it was not read.
    pub problem: Option<Problem>,
    pub has_members: bool,
    pub guessed_encoding: Option<String>,
    /// For a member, the path of the file on the source that holds it.
    pub container: Option<String>,
    pub is_folder: bool,
}

impl Document {
    /// Whether it is a folder, or a file of a kind that is not read.
    pub fn is_name_only(&self) -> bool {
        self.text == TextId(0)
    }
}

/// A folder, or a file that is known only by name.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Named {
    pub size: u64,
    pub mtime_ns: i64,
    pub is_folder: bool,
}

/// A file to put into the store.
pub struct NewFile<'a> {
    pub path: &'a str,
    pub stat: FileStat,
    /// Together, the key of its text.
    pub version: Version,
    pub extractor: u32,
    /// The extractor that has looked at it, or 0 if the next scan must read it again.
    pub read_by: u32,
    /// For a member, the path and the version of the file on the source that holds it.
    pub container: Option<(&'a str, Version)>,
}

#[cfg(test)]
impl<'a> NewFile<'a> {
    pub(crate) fn plain(path: &'a str, version: Version) -> Self {
        Self { path, stat: FileStat::default(), version, extractor: 1, read_by: 1, container: None }
    }
}

/// What a result needs to know of a text.
pub struct Described {
    pub version: Version,
    pub has_text: bool,
    pub has_members: bool,
    pub problem: Option<Problem>,
    pub bytes: usize,
    pub extractor: u32,
}

/// A file's latest change, as the index replays it.
#[derive(Debug)]
pub struct Change {
    pub seq: u64,
    /// The sequence number of the file's first change.
    pub first_seq: u64,
    pub served: bool,
    /// How often in a row the server has crashed while it indexed this text.
    pub crashes: u32,
    pub document: Document,
}

/// A served file, with the stored synopsis of its text, if there is one.
pub struct Summarised {
    pub path: String,
    pub text: TextId,
    pub bytes: usize,
    pub synopsis: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub seq: u64,
    pub documents: u64,
    /// The files that are known only by name.
    pub named: u64,
}

/// A file that is or was in a folder. One that is gone is remembered for a time.
pub struct Remembered {
    pub path: String,
    pub size: u64,
    pub mtime_ns: i64,
    pub is_gone: bool,
}

/// The `kind` and the `path` of a row of `places`.
pub(crate) fn place_row(place: &Place) -> (u8, String) {
    match place {
        Place::File(path) => (0, path.clone()),
        Place::Folder(path) => (1, path.clone()),
        Place::Share => (2, String::new()),
        Place::Above(depth) => (3, depth.to_string()),
    }
}

pub(crate) fn place_of(kind: u8, path: String) -> Option<Place> {
    match kind {
        0 => Some(Place::File(path)),
        1 => Some(Place::Folder(path)),
        2 => Some(Place::Share),
        3 => path.parse().ok().map(Place::Above),
        _ => None,
    }
}
