//! What a protocol must be able to do. `operations.rs` builds the rest from it.

use ymem_acl::AccessList;
use ymem_backend::{Entry, Fault, FaultKind, Kind, Meta, OuterLists};

/// Tells the session that a long operation is still making progress.
pub(crate) type Heartbeat<'a> = &'a dyn Fn();

/// Paths are relative to the source's root. Every method blocks, and may be called from many threads at once. A fault
/// of the kind `Stalled` means that the connection is lost, and that the request may or may not have been carried out.
pub(crate) trait Client: Send + Sync {
    fn list(&self, dir: &str, heartbeat: Heartbeat<'_>) -> Result<Vec<Entry>, Fault>;

    fn stat(&self, path: &str) -> Result<Meta, Fault>;

    /// A file over `limit` bytes is described but not read.
    fn read(&self, path: &str, limit: u64, heartbeat: Heartbeat<'_>) -> Result<Fetched, Fault>;

    fn read_part(&self, path: &str, offset: u64, length: u64, heartbeat: Heartbeat<'_>) -> Result<Fetched, Fault>;

    fn access_list(&self, path: &str) -> Result<AccessList, Fault>;

    fn outer_lists(&self) -> Result<OuterLists, Fault>;

    /// Fails with `Changed` if the name is taken.
    fn create_folder(&self, dir: &str) -> Result<(), Fault>;

    /// Fails unless the folder is empty.
    fn remove_folder(&self, dir: &str) -> Result<(), Fault>;

    /// Creates a file that nobody can read who cannot read the file `like`.
    fn create_file(&self, path: &str, bytes: &[u8], like: Option<&str>, heartbeat: Heartbeat<'_>) -> Result<(), Fault>;

    /// Unless it `replaces`, it fails with `Changed` if `to` exists.
    fn rename(&self, from: &str, to: &str, replaces: bool) -> Result<(), Fault>;

    fn remove_file(&self, path: &str) -> Result<(), Fault>;
}

pub(crate) struct Fetched {
    pub meta: Meta,
    pub bytes: Option<Vec<u8>>,
    /// The file was seen to change while it was read.
    pub has_changed: bool,
}

/// An entry of a listing. A server may send any text as a name, and one that is no name must not become a path.
pub(crate) fn entry(name: String, meta: Meta) -> Entry {
    let entry = entry_without_meta(name, meta.kind);
    Entry { meta: (entry.kind != Kind::BadName).then_some(meta), ..entry }
}

pub(crate) fn entry_without_meta(name: String, kind: Kind) -> Entry {
    let is_name = !matches!(name.as_str(), "" | "." | "..") && !name.contains(['/', '\0']);
    if is_name {
        Entry { name, kind, meta: None }
    } else {
        Entry { name: name.replace(['/', '\0'], "\u{fffd}"), kind: Kind::BadName, meta: None }
    }
}

pub(crate) fn unreachable(message: impl Into<String>) -> Fault {
    Fault::new(FaultKind::Unreachable, message)
}

pub(crate) fn no_answer(cause: impl std::fmt::Display) -> Fault {
    unreachable(format!("its host does not answer ({cause}); check the address, the port, and that the NAS is on"))
}

pub(crate) fn connection_lost(cause: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Stalled, format!("the connection to its host was lost ({cause})"))
}
