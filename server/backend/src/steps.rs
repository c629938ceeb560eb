//! The operations on the share by which a locked note is replaced, removed or renamed.

use std::time::Duration;

use ymem_model::split;

use crate::lock::{self, Lock};
use crate::mounts::Mount;
use crate::protocol::{Fault, Meta, Op};
use crate::session::Session;

pub struct Failure {
    pub fault: Fault,
    /// The operation that failed was the one that makes the change, so it may have taken effect, or may yet.
    pub may_have_applied: bool,
}

fn not_applied(fault: Fault) -> Failure {
    Failure { fault, may_have_applied: false }
}

fn maybe_applied(fault: Fault) -> Failure {
    Failure { fault, may_have_applied: true }
}

/// Puts `bytes` at `path`, in place of the file that `replacing` describes.
pub fn put(
    session: &mut dyn Session,
    lock: &mut Lock,
    path: &str,
    bytes: Vec<u8>,
    mut replacing: Option<Meta>,
) -> Result<(), Failure> {
    lock.stage(session, bytes, replacing.map(|_| path)).map_err(not_applied)?;
    let is_atomic = session.root().mount_of(path).is_none_or(Mount::replaces_atomically);
    if let Some(meta) = replacing.take_if(|_| !is_atomic) {
        lock.set_aside(session, path, meta).map_err(not_applied)?;
    }
    let rename = Op::Rename { from: lock.staged_path(), to: path.to_owned(), moving: None, replacing };
    session.call(rename).map_err(maybe_applied)?;
    sync_folder_of(session, path);
    Ok(())
}

pub fn remove(session: &mut dyn Session, lock: &mut Lock, path: &str, meta: Meta) -> Result<(), Failure> {
    lock.remove(session, path, meta).map_err(maybe_applied)?;
    sync_folder_of(session, path);
    Ok(())
}

pub fn rename(session: &mut dyn Session, from: &str, to: &str) -> Result<(), Failure> {
    lock::rename(session, from, to).map_err(maybe_applied)?;
    sync_folder_of(session, to);
    Ok(())
}

/// Renames a file to a name that the share treats as the same, by first moving the file into the lock folder.
pub fn rename_case_only(
    session: &mut dyn Session,
    lock: &mut Lock,
    from: &str,
    to: &str,
    meta: Meta,
) -> Result<(), Failure> {
    // Stages an empty file, since recovery puts a note that was set aside back only if something is staged.
    lock.stage(session, Vec::new(), None).map_err(not_applied)?;
    let aside = lock.set_aside(session, from, meta).map_err(not_applied)?;
    // Linux's SMB client caches for a second that the new name exists, so this waits for that to expire.
    for _ in 0..20 {
        if session.resolve(to).map_err(not_applied)?.meta.is_none() {
            break;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    rename(session, &aside, to)
}

/// The change is made by now, and many network file systems cannot sync a folder, so a failure is not reported.
fn sync_folder_of(session: &mut dyn Session, path: &str) {
    let _ = session.call(Op::SyncFolder { dir: split(path).0.to_owned() });
}
