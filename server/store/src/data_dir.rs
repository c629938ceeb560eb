//! The data folder, and the lock that gives it one owner.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use ymem_model::Owner;
use ymem_model::time::now_seconds;

use crate::database::StoreError;

const OWNER_FILE: &str = "owner.json";

/// The process that holds this value owns the data folder. The system releases the lock however the process ends.
pub struct DataDir {
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    /// Creates the folder if needed, and locks it. Returns `None` if another process owns it.
    pub fn claim(path: &Path) -> io::Result<Option<Self>> {
        Self::act_as_owner(path)?;
        ymem_config::private_dir(path)?;
        let lock = ymem_config::open_to_lock(&path.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        #[cfg(unix)]
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        // The new owner's socket answers before it announces itself, and must not be taken for the last one's.
        let _ = std::fs::remove_file(path.join(OWNER_FILE));
        Ok(Some(Self { path: path.to_owned(), _lock: lock }))
    }

    /// If the process runs as root, switches it permanently to the user who owns the folder. That user's server could
    /// not open files that root created there.
    pub fn act_as_owner(path: &Path) -> io::Result<()> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;

            use nix::unistd::{Gid, Uid, geteuid, setgid, setuid};
            if let Some(meta) = std::fs::metadata(path).ok().filter(|meta| meta.uid() != 0 && geteuid().is_root()) {
                let uid = Uid::from_raw(meta.uid());
                let gid = Gid::from_raw(meta.gid());
                #[cfg(not(target_vendor = "apple"))]
                match nix::unistd::User::from_uid(uid)? {
                    Some(user) => nix::unistd::initgroups(&std::ffi::CString::new(user.name)?, gid)?,
                    None => nix::unistd::setgroups(&[gid])?,
                }
                setgid(gid).and_then(|()| setuid(uid))?;
            }
        }
        #[cfg(not(unix))]
        let _ = path;
        Ok(())
    }

    /// Whether some process owns the folder at this moment.
    pub fn is_owned(path: &Path) -> bool {
        File::open(path.join("lock")).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn announce(&self, owner: &Owner) -> io::Result<()> {
        std::fs::write(self.path.join(OWNER_FILE), serde_json::to_vec(owner)?)
    }

    /// The current owner, or the last one if none is running. `None` until a new one has announced itself.
    pub fn owner(path: &Path) -> Option<Owner> {
        serde_json::from_slice(&std::fs::read(path.join(OWNER_FILE)).ok()?).ok()
    }
}

/// Opens a database with `open`. A damaged one is renamed and replaced by an empty one, and a warning is added.
pub fn open_or_set_aside<T>(
    what: &str,
    file: &Path,
    open: fn(&Path) -> crate::Result<T>,
    warnings: &mut Vec<String>,
) -> Result<T, String> {
    let cannot = |cause: &dyn std::fmt::Display| format!("cannot open {}: {cause}", file.display());
    match open(file) {
        Err(StoreError::Damaged(cause)) => {
            let aside = crate::set_aside(file, now_seconds()).map_err(|error| cannot(&error))?;
            warnings
                .push(format!("{what} was damaged ({cause}) and starts afresh; the old file is {}", aside.display()));
            open(file)
        }
        opened => opened,
    }
    .map_err(|error| cannot(&error))
}

#[cfg(test)]
mod tests {
    use ymem_model::Role;

    use super::*;

    #[test]
    fn a_new_owner_is_not_taken_for_the_last_one() {
        let dir = tempfile::tempdir().unwrap();
        let last = Owner { pid: 1, role: Role::Server, socket: PathBuf::new(), url: None, folders: Vec::new() };
        std::fs::write(dir.path().join(OWNER_FILE), serde_json::to_vec(&last).unwrap()).unwrap();
        assert!(DataDir::owner(dir.path()).is_some());

        let _claimed = DataDir::claim(dir.path()).unwrap().unwrap();
        assert!(DataDir::owner(dir.path()).is_none());
    }
}
