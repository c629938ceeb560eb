//! The worker's write operations.

use std::io::{self, Write};

use cap_std::fs::{File, OpenOptions};

use crate::reading::{CHUNK_BYTES, Heartbeat, OpenRoot, meta, or_dot};
use crate::{Fault, FaultKind, Meta, split};

impl OpenRoot {
    pub fn stage(&self, temp: &str, bytes: &[u8], like: Option<&str>, heartbeat: Heartbeat<'_>) -> Result<(), Fault> {
        let folder = self.make_folders(split(temp).0)?;
        let original = like.map(|path| self.dir.open(path)).transpose()?;
        let mut file = self.dir.open_with(temp, OpenOptions::new().write(true).create_new(true))?;
        match &original {
            Some(original) => {
                let own = meta(&original.metadata()?);
                take_permissions(&file, own, own.mode);
                copy_attributes(original, &file);
            }
            // Whoever may write in the folder may edit the new file, whatever the server's umask.
            None => take_permissions(&file, folder, folder.mode & 0o666),
        }
        for chunk in bytes.chunks(CHUNK_BYTES) {
            file.write_all(chunk)?;
            heartbeat();
        }
        Ok(unless_unsupported(file.sync_all())?)
    }

    pub fn rename(&self, from: &str, to: &str, replacing: Option<Meta>) -> Result<(), Fault> {
        self.make_folders(split(to).0)?;
        self.expect(to, replacing)?;
        if replacing.is_some() || !self.rename_without_replacing(from, to)? {
            self.dir.rename(from, &self.dir, to)?;
        }
        self.sync_folder_of(to);
        Ok(())
    }

    pub fn remove(&self, path: &str, expected: Option<Meta>) -> Result<(), Fault> {
        if expected.is_some() {
            self.expect(path, expected)?;
        }
        self.dir.remove_file(path)?;
        self.sync_folder_of(path);
        Ok(())
    }

    fn expect(&self, path: &str, expected: Option<Meta>) -> Result<(), Fault> {
        if self.lstat(path)? == expected {
            Ok(())
        } else {
            Err(Fault::new(FaultKind::Changed, "someone else changed the file"))
        }
    }

    /// False if the file system cannot do that in one step.
    #[cfg(target_os = "linux")]
    fn rename_without_replacing(&self, from: &str, to: &str) -> io::Result<bool> {
        use rustix::io::Errno;
        let ((from_dir, from), (to_dir, to)) = (split(from), split(to));
        let (from_dir, to_dir) = (self.dir.open_dir(or_dot(from_dir))?, self.dir.open_dir(or_dot(to_dir))?);
        match rustix::fs::renameat_with(&from_dir, from, &to_dir, to, rustix::fs::RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
            outcome => Ok(outcome.map(|()| true)?),
        }
    }

    #[cfg(not(target_os = "linux"))]
    fn rename_without_replacing(&self, _from: &str, _to: &str) -> io::Result<bool> {
        Ok(false)
    }

    /// Creates the missing folders of `dir`, each like its parent, and describes the last. Never creates the root.
    fn make_folders(&self, dir: &str) -> Result<Meta, Fault> {
        if let Some(existing) = self.lstat(dir)? {
            return Ok(existing);
        }
        if dir.is_empty() {
            return Err(Fault::new(FaultKind::NotFound, "the source's folder is gone"));
        }
        let parent = self.make_folders(split(dir).0)?;
        match self.dir.create_dir(dir) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => {
                created?;
                if let Ok(folder) = self.dir.open(dir) {
                    take_permissions(&folder, parent, parent.mode);
                }
                self.sync_folder_of(dir);
            }
        }
        Ok(parent)
    }

    /// The change is made by now, and many network file systems cannot sync a folder, so failure is not reported.
    fn sync_folder_of(&self, path: &str) {
        let _ = self.dir.open(or_dot(split(path).0)).and_then(|folder| folder.sync_all());
    }
}

fn unless_unsupported(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| {
        matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput).then_some(()).ok_or(error)
    })
}

/// As far as allowed: only root gives files away, and many shares fix owner and mode at mount time.
#[cfg(unix)]
fn take_permissions(file: &File, owner: Meta, mode: u32) {
    use std::os::unix::fs::fchown;
    let _ = fchown(file, Some(owner.uid), Some(owner.gid)).or_else(|_| fchown(file, None, Some(owner.gid)));
    let _ = file.set_permissions(cap_std::fs::PermissionsExt::from_mode(mode));
}

/// On Windows a new file inherits its folder's access list.
#[cfg(not(unix))]
fn take_permissions(_file: &File, _owner: Meta, _mode: u32) {}

/// Access lists and labels are extended attributes.
#[cfg(target_os = "linux")]
fn copy_attributes(from: &File, to: &File) {
    use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};
    let (mut names, mut value) = (vec![0; 16 << 10], vec![0; 64 << 10]);
    let length = flistxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        if let Ok(length) = fgetxattr(from, name, &mut value[..]) {
            let _ = fsetxattr(to, name, &value[..length], XattrFlags::empty());
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn copy_attributes(_from: &File, _to: &File) {}
