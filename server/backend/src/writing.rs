//! The worker's write operations.

use std::io::{self, Write};

use cap_std::fs::{File, OpenOptions};
use ymem_model::split;

use crate::reading::{CHUNK_BYTES, Heartbeat, OpenRoot, meta, or_dot};
use crate::{Fault, FaultKind, Meta};

pub(crate) fn stage(
    root: &OpenRoot,
    temp: &str,
    bytes: &[u8],
    like: Option<&str>,
    heartbeat: Heartbeat<'_>,
) -> Result<(), Fault> {
    let folder = meta(&root.dir.metadata(or_dot(split(temp).0))?);
    let original = like.map(|path| root.dir.open(path)).transpose()?;
    let mut file = root.dir.open_with(temp, OpenOptions::new().write(true).create_new(true))?;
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
    Ok(unless_unsupported(ymem_config::sync(&file.into_std()))?)
}

pub(crate) fn rename(
    root: &OpenRoot,
    from: &str,
    to: &str,
    moving: Option<Meta>,
    replacing: Option<Meta>,
) -> Result<(), Fault> {
    if moving.is_some() {
        expect(root, from, moving)?;
    }
    expect(root, to, replacing)?;
    if replacing.is_some() || !rename_without_replacing(root, from, to)? {
        root.dir.rename(from, &root.dir, to)?;
    }
    Ok(())
}

fn expect(root: &OpenRoot, path: &str, expected: Option<Meta>) -> Result<(), Fault> {
    if root.lstat(path)?.map(Meta::without_identity) == expected.map(Meta::without_identity) {
        Ok(())
    } else {
        Err(Fault::new(FaultKind::Changed, "someone else changed the file"))
    }
}

/// False if the file system cannot do that in one step.
#[cfg(target_os = "linux")]
fn rename_without_replacing(root: &OpenRoot, from: &str, to: &str) -> io::Result<bool> {
    use rustix::io::Errno;
    let (from_dir, from) = split(from);
    let (to_dir, to) = split(to);
    let from_dir = root.dir.open_dir(or_dot(from_dir))?;
    let to_dir = root.dir.open_dir(or_dot(to_dir))?;
    match rustix::fs::renameat_with(&from_dir, from, &to_dir, to, rustix::fs::RenameFlags::NOREPLACE) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        outcome => Ok(outcome.map(|()| true)?),
    }
}

#[cfg(not(target_os = "linux"))]
fn rename_without_replacing(_root: &OpenRoot, _from: &str, _to: &str) -> io::Result<bool> {
    Ok(false)
}

/// Never creates the root.
pub(crate) fn create_folders(root: &OpenRoot, dir: &str) -> Result<(), Fault> {
    if root.lstat(dir)?.is_some() {
        return Ok(());
    }
    if dir.is_empty() {
        return Err(Fault::new(FaultKind::NotFound, "the source's folder is gone"));
    }
    let parent = split(dir).0;
    create_folders(root, parent)?;
    match create_folder(root, dir) {
        Err(fault) if fault.kind == FaultKind::Changed => {}
        created => created?,
    }
    // Many network file systems cannot sync a folder.
    let _ = sync_folder(root, parent);
    Ok(())
}

pub(crate) fn create_folder(root: &OpenRoot, dir: &str) -> Result<(), Fault> {
    root.dir.create_dir(dir)?;
    if let (Ok(Some(parent)), Ok(folder)) = (root.lstat(split(dir).0), root.dir.open(dir)) {
        take_permissions(&folder, parent, parent.mode);
    }
    Ok(())
}

pub(crate) fn sync_folder(root: &OpenRoot, dir: &str) -> io::Result<()> {
    ymem_config::sync(&root.dir.open(or_dot(dir))?.into_std())
}

fn unless_unsupported(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if matches!(error.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput) => Ok(()),
        other => other,
    }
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
    let mut names = vec![0; 16 << 10];
    let mut value = vec![0; 64 << 10];
    let length = flistxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        if let Ok(length) = fgetxattr(from, name, &mut value[..]) {
            let _ = fsetxattr(to, name, &value[..length], XattrFlags::empty());
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn copy_attributes(_from: &File, _to: &File) {}
