//! What is known about a source's folder, kept across restarts in `source.json`.
//!
//! It is apart from the store so that a damaged store does not make ymem forget the mount.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ymem_backend::{Mount, Root};

const FILE: &str = "source.json";
const FORMAT: u32 = 1;

#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct PersistedState {
    pub name: String,
    /// Its folder, or its URL.
    pub dir: PathBuf,
    /// When the source left the config.
    pub left_at: Option<i64>,
    #[serde(rename = "anchor")]
    pub root_identity: Option<RootIdentity>,
    /// Why the source is offline, if it is.
    pub offline: Option<String>,
    pub holds: Vec<Hold>,
    /// When a scan last checked the source. It is saved only when the source's state changes.
    pub checked_at: Option<i64>,
    /// A first scan has run to its end.
    pub complete: bool,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

impl PersistedState {
    /// A missing or damaged file gives the default state. A source can then still adopt the data by its files.
    pub fn load(dir: &Path) -> Result<Self, String> {
        let file = dir.join(FILE);
        let bytes = match std::fs::read(&file) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(format!("cannot read {}: {error}", file.display()));
            }
            read => read.unwrap_or_default(),
        };
        match serde_json::from_slice::<Versioned<serde_json::Value>>(&bytes) {
            Ok(Versioned { format, .. }) if format > FORMAT => Err(format!(
                "{} has format {format}, from a newer ymem, and this one reads up to {FORMAT}; upgrade ymem",
                file.display()
            )),
            parsed => Ok(parsed.and_then(|parsed| serde_json::from_value(parsed.content)).unwrap_or_default()),
        }
    }

    pub fn save(&self, dir: &Path) -> io::Result<()> {
        ymem_config::write_atomically(
            &dir.join(FILE),
            &serde_json::to_vec_pretty(&Versioned { format: FORMAT, content: self })?,
        )
    }
}

/// The root folder and its mounts, as recorded by the last scan that did not put the whole source on hold.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct RootIdentity {
    pub path: String,
    pub mount: Option<Mount>,
    /// With `point` relative to the root.
    pub nested: Vec<Mount>,
    pub inode: u64,
    pub birth_ns: Option<i64>,
    /// It has been a mount point, or on a network mount, at some time.
    pub seen_as_mount: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MountCheck {
    Same,
    /// The mount is gone, and the path now leads to the folder under the mount point.
    Gone,
    /// Another mount is there. Only its files can tell whether it is the same source.
    Different,
}

impl RootIdentity {
    pub fn new(root: &Root, nested: Vec<Mount>, earlier: Option<&Self>) -> Self {
        let is_mount = !root.on_local_disk || root.mount.as_ref().is_some_and(|mount| mount.point == root.path);
        let seen_as_mount = is_mount || earlier.is_some_and(|earlier| earlier.seen_as_mount);
        // A share's root may get a new inode each time it is mounted, so that is not recorded.
        let (inode, birth_ns) = if seen_as_mount { (0, None) } else { (root.inode, root.birth_ns) };
        Self { path: root.path.clone(), mount: root.mount.clone(), nested, inode, birth_ns, seen_as_mount }
    }

    pub fn check(&self, root: &Root) -> MountCheck {
        match (&self.mount, &root.mount) {
            (old, new) if old == new => MountCheck::Same,
            // After an unmount the path is on a mount further up. In a container the mount point stays, and only the
            // type changes, to that of a local disk.
            (Some(old), Some(new))
                if self.path == root.path
                    && (new.point.len() < old.point.len() || (new.is_local_disk() && !old.is_local_disk())) =>
            {
                MountCheck::Gone
            }
            _ => MountCheck::Different,
        }
    }

    /// Whether `root` is still the same folder on a local disk, where files vanish only if someone deletes them.
    pub fn is_trusted(&self, root: &Root) -> bool {
        let same_folder = self.birth_ns.is_some() && (self.inode, self.birth_ns) == (root.inode, root.birth_ns);
        same_folder && !self.seen_as_mount && root.on_local_disk && self.check(root) == MountCheck::Same
    }
}

/// Removals that wait for the files to return, or for an admin.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Hold {
    /// Empty for the whole source.
    pub folder: String,
    pub cause: String,
}

impl Hold {
    pub fn describe(&self, others: usize, source: &str) -> String {
        let place = if self.folder.is_empty() { String::new() } else { format!("in {:?}, ", self.folder) };
        let others = if others == 0 { String::new() } else { format!(" (and {others} more folders are held)") };
        format!(
            "{place}{}{others}; bring the files back, or accept their removal with `ymem-config source confirm {source}`",
            self.cause
        )
    }
}
