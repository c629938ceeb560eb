//! The mount table, which can be read while a mount hangs.

use std::path::{Component, Path, PathBuf};

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

const LOCAL_FILE_SYSTEMS: &[&str] = &[
    "apfs", "bcachefs", "btrfs", "exfat", "ext2", "ext3", "ext4", "f2fs", "hfs", "jfs", "ntfs3", "overlay", "ramfs",
    "reiserfs", "rootfs", "tmpfs", "vfat", "xfs", "zfs",
];

/// Identifies a mount. Device numbers and mount ids are left out, since they change or repeat across remounts.
#[derive(Clone, PartialEq, Eq, Debug, Encode, Decode, Serialize, Deserialize)]
pub struct Mount {
    pub point: String,
    pub fs_type: String,
    pub source: String,
}

impl Mount {
    /// The type of a share that ymem reaches by its address, with no mount.
    pub const BY_ADDRESS: &str = "url";

    pub fn is_local_disk(&self) -> bool {
        LOCAL_FILE_SYSTEMS.contains(&self.fs_type.as_str())
    }

    pub fn is_nfs(&self) -> bool {
        matches!(self.fs_type.as_str(), "nfs" | "nfs4")
    }

    pub fn is_smb(&self) -> bool {
        matches!(self.fs_type.as_str(), "cifs" | "smb3" | "smbfs")
    }

    /// Whether a rename over a file leaves either the old file or the new one, whatever fails.
    /// Linux's SMB client and many FUSE clients delete the old file first.
    pub fn replaces_atomically(&self) -> bool {
        self.is_local_disk() || self.is_nfs() || self.fs_type == Self::BY_ADDRESS
    }
}

/// Whether a mount's change times and inodes can be used to detect changes. They must follow changes to a file, and
/// stay the same across a remount.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub(crate) struct Trust {
    pub ctime: bool,
    pub inode: bool,
}

impl Trust {
    /// FAT has no real change times or inodes, and FUSE clients make both up.
    pub fn of(mount: &Mount, raw_table: impl FnOnce() -> String) -> Self {
        if mount.is_smb() {
            // Without the `serverino` option, the client makes up its own inode numbers.
            let table = raw_table();
            let line = table.lines().rfind(|line| mountinfo_line(line).as_ref() == Some(mount));
            let inode = line.is_some_and(|line| line.split([' ', ',']).any(|option| option == "serverino"));
            return Self { ctime: true, inode };
        }
        let is_fat = matches!(mount.fs_type.as_str(), "vfat" | "exfat");
        let has_both = mount.is_nfs() || (mount.is_local_disk() && !is_fat);
        Self { ctime: has_both, inode: has_both }
    }
}

/// The table as the system prints it. It differs after any mount or unmount.
pub(crate) fn raw_table() -> String {
    let bytes = if cfg!(target_os = "linux") {
        std::fs::read("/proc/self/mountinfo").ok()
    } else if cfg!(unix) {
        std::process::Command::new("/sbin/mount").output().ok().map(|output| output.stdout)
    } else {
        None
    };
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

/// In mount order. Empty where the platform has no table.
pub(crate) fn table() -> Vec<Mount> {
    raw_table().lines().filter_map(if cfg!(target_os = "linux") { mountinfo_line } else { bsd_line }).collect()
}

fn mountinfo_line(line: &str) -> Option<Mount> {
    let (head, tail) = line.split_once(" - ")?;
    let mut head = head.split(' ').skip(3);
    let mut tail = tail.split(' ');
    let subtree = head.next()?;
    let point = head.next()?;
    let fs_type = tail.next()?;
    let device = tail.next()?;
    let source = if subtree == "/" { device.to_owned() } else { format!("{device}[{subtree}]") };
    Some(Mount { point: unescape(point), fs_type: fs_type.to_owned(), source: unescape(&source) })
}

/// Parses a line such as `//user@nas/docs on /Volumes/docs (smbfs, nodev)`.
fn bsd_line(line: &str) -> Option<Mount> {
    let (source, rest) = line.split_once(" on ")?;
    let (point, options) = rest.rsplit_once(" (")?;
    Some(Mount {
        point: point.to_owned(),
        fs_type: options.split([',', ')']).next()?.to_owned(),
        source: source.to_owned(),
    })
}

fn unescape(field: &str) -> String {
    field.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
}

/// The mount that holds `path`.
pub(crate) fn covering<'a>(table: &'a [Mount], path: &Path) -> Option<&'a Mount> {
    table.iter().filter(|mount| path.starts_with(&mount.point)).max_by_key(|mount| mount.point.len())
}

/// The mount points that `fstab` names and `table` lacks.
pub(crate) fn unmounted(fstab: &str, table: &[Mount]) -> Vec<PathBuf> {
    let entries = fstab.lines().filter(|line| !line.trim_start().starts_with('#'));
    let points = entries.filter_map(|line| line.split_whitespace().nth(1)).filter(|point| point.starts_with('/'));
    let points = points.map(|point| resolve(table, Path::new(&unescape(point))));
    points
        .filter(|point| point.parent().is_some() && !table.iter().any(|mount| Path::new(&mount.point) == point))
        .collect()
}

/// Resolves the links in an absolute path that lie on local disks. The rest is taken as written,
/// since looking could hang.
pub fn real_path_without_blocking(path: &Path) -> PathBuf {
    resolve(&table(), path)
}

fn resolve(table: &[Mount], path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    let mut rest = path.to_owned();
    let mut hops = 0;
    loop {
        let mut components = rest.components();
        let Some(component) = components.next() else { return real };
        let mut after = components.as_path().to_owned();
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            _ => {
                real.push(component);
                let local = hops < 40 && covering(table, &real).is_some_and(Mount::is_local_disk);
                if let Some(target) = local.then(|| std::fs::read_link(&real).ok()).flatten() {
                    real.pop();
                    after = target.join(after);
                    hops += 1;
                }
            }
        }
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trusts_only_change_times_and_inodes_that_outlast_a_mount() {
        for (tail, ctime, inode) in [
            ("ext4 /dev/sda rw", true, true),
            ("nfs4 nas:/v rw", true, true),
            ("cifs //nas/docs rw,soft,serverino,mapposix", true, true),
            ("cifs //nas/docs rw,soft,noserverino", true, false),
            ("vfat /dev/sdb rw", false, false),
            ("fuse.rclone nas: rw", false, false),
        ] {
            let line = format!("41 40 0:41 / /mnt rw - {tail}");
            assert_eq!(Trust::of(&mountinfo_line(&line).unwrap(), || line.clone()), Trust { ctime, inode }, "{tail}");
        }
    }

    #[test]
    fn reads_mount_tables_and_fstab() {
        let table: Vec<Mount> = [
            "22 1 8:1 / / rw shared:1 - nfs4 root:/ rw",
            "40 22 0:40 / /mnt/team\\040docs rw - autofs systemd-1 rw",
            "41 40 0:41 /sub /mnt/team\\040docs rw shared:9 - cifs //nas/docs rw",
        ]
        .into_iter()
        .filter_map(mountinfo_line)
        .collect();
        assert_eq!(covering(&table, Path::new("/mnt/team docs/a")).unwrap().source, "//nas/docs[/sub]");
        assert_eq!(covering(&table, Path::new("/mnt/team docs2")).unwrap().point, "/");
        let fstab = "# x /old nfs\n//nas/docs /mnt/team\\040docs/ cifs\nnas:/v /mnt/video nfs\n/swap none swap\nroot:/ / nfs4\n";
        assert_eq!(unmounted(fstab, &table), [PathBuf::from("/mnt/video")]);
        assert_eq!(bsd_line("//u@nas/d on /Volumes/my docs (smbfs, nodev)").unwrap().point, "/Volumes/my docs");
    }
}
