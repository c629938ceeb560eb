//! What the server asks of a worker, and what it hears back.
//!
//! Paths are relative to the source's root, with `/`. No operation can leave the root.

use std::io;

use bincode::{Decode, Encode};
use ymem_acl::AccessList;
use ymem_model::is_within;

use crate::Mount;

#[derive(Clone, Debug, Encode, Decode)]
pub enum Op {
    /// Looks at the root afresh, by its configured path.
    Probe,
    List {
        dir: String,
    },
    /// Does not follow links.
    Stat {
        dir: String,
        names: Vec<String>,
    },
    /// Follows links, as long as they stay inside the source. The path need not exist.
    Resolve {
        path: String,
    },
    /// The access lists of these files and folders. The empty name stands for `dir` itself.
    AccessLists {
        dir: String,
        names: Vec<String>,
    },
    /// The access lists on the way to the root. Only an SMB share has any.
    OuterLists,
    /// A file over `limit` bytes is described but not read.
    Read {
        path: String,
        limit: u64,
    },
    /// Up to `length` bytes from `offset` on.
    ReadPart {
        path: String,
        offset: u64,
        length: u64,
    },
    /// Makes the next read of the file ask the server, and not this machine's SMB client. It does what it can.
    DropCache {
        path: String,
    },
    /// Creates `dir` and the missing folders above it, durably, each with the permissions of its parent.
    CreateFolders {
        dir: String,
    },
    /// Creates one folder with the permissions of its parent. Fails with `Changed` if the name is taken.
    CreateFolder {
        dir: String,
    },
    /// Fails unless the folder is empty.
    RemoveFolder {
        dir: String,
    },
    /// Makes the folder's entries durable, as far as the file system can.
    SyncFolder {
        dir: String,
    },
    /// Creates the file `temp`, durably, with the permissions of `like` or else of its folder. Creates no folder.
    Stage {
        temp: String,
        bytes: Vec<u8>,
        like: Option<String>,
    },
    /// Renames a file or a folder. Creates no folder. Fails with `Changed` unless both ends are as described.
    Rename {
        from: String,
        to: String,
        /// What `from` must be. `None` accepts anything.
        moving: Option<Meta>,
        /// What `to` must be. `None` means that it must be absent.
        replacing: Option<Meta>,
    },
    Remove {
        path: String,
    },
}

#[derive(Clone, Debug, Encode, Decode)]
pub enum Reply {
    Root(Root),
    Listing(Vec<Entry>),
    Stats(Vec<Result<Meta, Fault>>),
    AccessLists(Vec<Result<AccessList, Fault>>),
    OuterLists(OuterLists),
    Resolved(Resolved),
    Content(Content),
    Done,
}

#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct OuterLists {
    /// `None` if the server does not give it out.
    pub share: Option<AccessList>,
    /// Those of the folders from the share's top down to the root's parent.
    pub above: Vec<AccessList>,
}

/// A source's root as it is mounted now. A share that is reached by its address counts as a mount of its own.
#[derive(Clone, PartialEq, Eq, Debug, Default, Encode, Decode)]
pub struct Root {
    /// With links resolved.
    pub path: String,
    /// The mount that holds the root. `None` where the platform has no mount table.
    pub mount: Option<Mount>,
    /// Mounts below the root, with `point` relative to it.
    pub nested: Vec<Mount>,
    /// Folders below the root that fstab says should be mounts, and are not.
    pub unmounted: Vec<String>,
    pub on_local_disk: bool,
    pub inode: u64,
    pub birth_ns: Option<i64>,
}

impl Root {
    /// The mount that holds `path`. `None` where the platform has no mount table.
    pub fn mount_of(&self, path: &str) -> Option<&Mount> {
        let above = self.nested.iter().filter(|mount| is_within(path, &mount.point));
        above.max_by_key(|mount| mount.point.len()).or(self.mount.as_ref())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Encode, Decode)]
pub enum Kind {
    File,
    Dir,
    Link,
    /// A FIFO, socket or device.
    Special,
    /// The name is not UTF-8, so no path can refer to it.
    BadName,
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct Entry {
    pub name: String,
    pub kind: Kind,
    /// If the listing came with it, which saves a `Stat`.
    pub meta: Option<Meta>,
}

/// A file's metadata. The file counts as changed if any field differs.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Encode, Decode)]
pub struct Meta {
    pub kind: Kind,
    pub size: u64,
    pub mtime_ns: i64,
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    /// When anything about the file last changed, which no program can set back. Over WebDAV it is a hash of the
    /// entity tag. 0 where it cannot be trusted.
    pub ctime_ns: i64,
    /// 0 where it cannot be trusted.
    pub inode: u64,
}

impl Meta {
    /// Clears the change time and inode, which a rename or an attribute cache can change while the file stays the same.
    pub fn without_identity(self) -> Self {
        Self { ctime_ns: 0, inode: 0, ..self }
    }
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct Resolved {
    pub path: String,
    /// `None` if nothing is there.
    pub meta: Option<Meta>,
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct Content {
    pub meta: Meta,
    /// `None` if the file is over the limit.
    pub bytes: Option<Vec<u8>>,
    /// The file changed during the read, or so shortly before that its mtime might not show the next change.
    pub unsettled: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Encode, Decode)]
pub enum FaultKind {
    NotFound,
    Denied,
    /// The target exists, or is not as it was when read.
    Changed,
    /// Another program has the file open.
    InUse,
    /// NFS or SMB says that a file or a folder on the path is no longer there. That may be the whole volume.
    Stale,
    /// The system calls the request invalid. An SMB server says that of a file that this machine still has open
    /// from before another machine replaced it.
    Invalid,
    /// A link leaves the source or never ends.
    BadLink,
    /// The worker stopped answering, or ended. Whatever it was doing may still happen.
    Stalled,
    /// A share cannot be opened. The message names the cause and the next step.
    Unreachable,
    Io,
}

#[derive(Clone, PartialEq, Eq, Debug, Encode, Decode, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    /// The message never contains a path on the server.
    pub message: String,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => FaultKind::NotFound,
            io::ErrorKind::PermissionDenied => FaultKind::Denied,
            io::ErrorKind::AlreadyExists => FaultKind::Changed,
            io::ErrorKind::ResourceBusy => FaultKind::InUse,
            io::ErrorKind::InvalidInput => FaultKind::Invalid,
            io::ErrorKind::StaleNetworkFileHandle => FaultKind::Stale,
            _ => FaultKind::Io,
        };
        Self::new(kind, error.to_string())
    }
}

#[derive(Encode, Decode)]
pub(crate) struct Request {
    pub session: u64,
    pub ticket: u64,
    pub ask: Ask,
}

#[derive(Encode, Decode)]
pub(crate) enum Ask {
    /// Opens the root for this session's operations, and answers as `Op::Probe` does.
    Open {
        dir: String,
    },
    /// Lets go of the root, so that it can be unmounted. Has no answer.
    Close,
    Op(Op),
}

#[derive(Encode, Decode)]
pub(crate) struct Response {
    pub session: u64,
    pub ticket: u64,
    pub message: Message,
}

#[derive(Encode, Decode)]
pub(crate) enum Message {
    /// A heartbeat: a long operation is still making progress.
    Moving,
    /// The next bytes of a file of `total` bytes. A large file comes in parts, so that other replies can pass it.
    Part { bytes: Vec<u8>, total: usize },
    /// The operation's result. If a file came in parts, its `Content` here does not repeat the bytes.
    Done(Result<Reply, Fault>),
}
