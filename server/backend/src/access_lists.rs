//! The worker's reading of modes and POSIX ACLs.

use ymem_acl::AccessList;

use crate::reading::{Heartbeat, OpenRoot};
use crate::{Fault, FaultKind, Mount};

pub(crate) fn read(
    root: &OpenRoot,
    dir: &str,
    names: &[String],
    heartbeat: Heartbeat<'_>,
) -> Result<Vec<Result<AccessList, Fault>>, Fault> {
    let folder = root.dir.open_dir(crate::reading::or_dot(dir))?;
    let read_one = |name: &String| {
        heartbeat();
        // Such a mount makes its modes up, and they would open every file to everyone.
        if root.root.mount_of(&ymem_model::join(dir, name)).is_some_and(Mount::is_smb) {
            let advice = "an SMB mount does not show access lists; give the source its smb:// address";
            return Err(Fault::new(FaultKind::Invalid, advice));
        }
        list_of(&folder, crate::reading::or_dot(name))
    };
    Ok(names.iter().map(read_one).collect())
}

#[cfg(target_os = "linux")]
fn list_of(folder: &cap_std::fs::Dir, name: &str) -> Result<AccessList, Fault> {
    use std::os::fd::AsRawFd;

    use rustix::io::Errno;

    const ATTRIBUTE: &str = "system.posix_acl_access";
    let meta = crate::reading::meta(&folder.symlink_metadata(name)?);
    // No older call reads an attribute by a folder's handle, and opening the file would take the right to read it.
    let path = format!("/proc/self/fd/{}/{name}", folder.as_raw_fd());
    let read = |most_bytes: usize| {
        let mut acl = vec![0; most_bytes];
        let length = rustix::fs::lgetxattr(&path, ATTRIBUTE, &mut acl[..])?;
        acl.truncate(length);
        Ok(acl)
    };
    // Nearly every list is short, and none is over 64 KB.
    let acl = match read(512).or_else(|error| if error == Errno::RANGE { read(64 << 10) } else { Err(error) }) {
        Err(Errno::NODATA | Errno::NOTSUP) => Vec::new(),
        acl => acl.map_err(std::io::Error::from)?,
    };
    let list = ymem_acl::PosixList::new(meta.uid, meta.gid, meta.mode, &acl);
    list.map(AccessList::Posix).ok_or_else(|| Fault::new(FaultKind::Invalid, "its ACL is malformed"))
}

#[cfg(not(target_os = "linux"))]
fn list_of(_folder: &cap_std::fs::Dir, _name: &str) -> Result<AccessList, Fault> {
    Err(Fault::new(FaultKind::Invalid, "a folder's access lists are read only on Linux; use an smb:// address"))
}
