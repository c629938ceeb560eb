//! Makes sure, before a write, that the folder really is the source and not what lies under its mount point.

use std::time::Duration;

use ymem_backend::batches::stat_all;
use ymem_backend::{Fault, FaultKind, Mount, Session, lock_path};
use ymem_model::{Code, Refusal, Result, Tally, ancestors, is_within, split};
use ymem_text::name_key;

use crate::scan::lists;
use crate::source::{MOUNT_GONE, MountCheck, RootIdentity, ScanRequest, Source, SourceData, offline_reason};

/// How many known files are checked to show that the share is still there.
const WITNESSES: usize = 8;
const STILL_CHECKING: &str = "its folder has changed and is still being checked";

pub fn failed(fault: &Fault) -> Refusal {
    match fault.kind {
        FaultKind::Stalled => Refusal::new(
            Code::SourceUnavailable,
            format!("nothing was written, as the source is offline: {fault}; try again later"),
        ),
        FaultKind::InUse => Refusal::new(
            Code::Busy,
            format!("nothing was written, as the file is in use ({fault}); try again when it has been closed"),
        ),
        FaultKind::Denied => Refusal::new(
            Code::WriteFailed,
            format!(
                "nothing was written: {fault}; the server's user, or the source's, needs write access to the folder"
            ),
        ),
        _ => Refusal::new(
            Code::WriteFailed,
            format!("nothing was written: {fault}; check the source's disk, and try again"),
        ),
    }
}

fn unavailable(source: &Source, reason: &str) -> Refusal {
    let error = format!(
        "nothing was written, as source \"{}\" is unavailable: {reason}. Try again later, or write to one of writable_sources",
        source.name()
    );
    Refusal::new(Code::SourceUnavailable, error)
}

/// Opens a new session, unless the mount is gone. All its operations stay on the mount that was checked.
pub fn open(source: &Source, data: &SourceData) -> Result<Box<dyn Session>> {
    let opened = source.backend.open(source.settings().io_timeout());
    source.scan_queue.nudge();
    let is_gone = |session: &dyn Session| recorded_root_is(data, |own| own.check(session.root()) == MountCheck::Gone);
    let reason = match opened {
        Ok(session) if is_gone(&*session) => MOUNT_GONE.to_owned(),
        Ok(session) => return Ok(session),
        Err(fault) => offline_reason(&fault),
    };
    if !source.is_stopping() && data.with_persisted(|persisted| persisted.offline.is_none()) {
        let _ = source.report(source.go_offline(data, reason.clone()));
        source.scan_queue.request(ScanRequest::default());
    }
    Err(unavailable(source, &reason))
}

/// Whether a scan has recorded the root, and that record passes `test`.
fn recorded_root_is(data: &SourceData, test: impl FnOnce(&RootIdentity) -> bool) -> bool {
    data.with_persisted(|persisted| persisted.root_identity.as_ref().is_some_and(test))
}

/// Asks for a whole scan and waits for it. `None` if it has not ended within `timeout`.
fn await_scan(source: &Source, timeout: Duration) -> Option<Result<Tally>> {
    let (scanned, _) = source.scan_queue.request(ScanRequest::default());
    scanned.recv_timeout(timeout).ok()
}

/// Refuses the write if the source is offline, or `path` is on hold.
fn check_not_blocked(source: &Source, path: &str) -> Result<()> {
    match source.state_snapshot().reason_to_block(path, &source.name()) {
        Some(reason) => Err(unavailable(source, &reason)),
        None => Ok(()),
    }
}

/// Checks that `path` may be written. If its mounts or nearby files have changed, it waits for a scan to decide.
pub fn check(source: &Source, data: &SourceData, session: &mut dyn Session, path: &str) -> Result<()> {
    if let Some(point) = session.root().unmounted.iter().find(|point| is_within(path, point)) {
        return Err(unavailable(source, &format!("{point:?} is in fstab but is not mounted")));
    }
    if !source.state_snapshot().blocks(path)
        && has_same_mounts(data, session, path)
        && has_known_files(source, data, session, path)?
    {
        return Ok(());
    }
    let scanned = await_scan(source, source.settings().io_timeout());
    check_not_blocked(source, path)?;
    match scanned {
        Some(Ok(_)) if has_same_mounts(data, session, path) => Ok(()),
        Some(Err(refusal)) => Err(refusal),
        _ => Err(unavailable(source, STILL_CHECKING)),
    }
}

/// Brings what is known of who may change `path` up to date, since a write reads the share and not the store.
pub fn learn_permissions(source: &Source, data: &SourceData, session: &mut dyn Session, path: &str) -> Result<()> {
    let settings = source.settings();
    if !settings.source.is_restricted() {
        return Ok(());
    }
    let unseen = first_unseen(source, session, path)?;
    if !settings.source.rules.is_empty() && unseen.is_some() {
        // It may be a rule's folder under a new name, or one of its files.
        let Some(scanned) = await_scan(source, settings.io_timeout()) else {
            return Err(unavailable(source, STILL_CHECKING));
        };
        scanned?;
        check_not_blocked(source, path)?;
    }
    // A share also finds a folder by its short name, such as HUMANR~1, of which the rules know nothing.
    if let Some(place) = unseen {
        let (dir, name) = split(place);
        let entries = session.list(dir).map_err(|fault| failed(&fault))?;
        if !entries.iter().any(|entry| name_key(&entry.name) == name_key(name)) {
            let error =
                format!("{path:?} cannot be written: {name:?} is not a name that its folder lists; use the full name");
            return Err(Refusal::new(Code::InvalidName, error));
        }
    }
    if settings.rules.mirrors {
        let current = lists::along(session, path).map_err(|fault| failed(&fault))?;
        source.report(data.set_lists(&current))?;
    }
    Ok(())
}

/// The first folder on the way to `path`, or that file, which is on the share and not in the store.
fn first_unseen<'a>(source: &Source, session: &mut dyn Session, path: &'a str) -> Result<Option<&'a str>> {
    for place in ancestors(path) {
        let is_stored = source.read(|_, reader| {
            Ok(reader.last_change(place)?.is_some_and(|change| change.served)
                || !reader.some_within(place, 1)?.is_empty())
        })?;
        if !is_stored {
            return Ok(session.resolve(place).map_err(|fault| failed(&fault))?.meta.map(|_| place));
        }
    }
    Ok(None)
}

/// Checks the nested mounts above `path` again just before a write, since a session pins only the root's mount.
pub fn check_nested_mounts(source: &Source, session: &mut dyn Session, path: &str) -> Result<()> {
    let before = above(&session.root().nested, path);
    if before.is_empty() || before == above(&session.probe().map_err(|fault| failed(&fault))?.nested, path) {
        return Ok(());
    }
    Err(unavailable(source, "a mount inside it has just changed"))
}

fn above(mounts: &[Mount], path: &str) -> Vec<Mount> {
    mounts.iter().filter(|mount| is_within(path, &mount.point)).cloned().collect()
}

fn has_same_mounts(data: &SourceData, session: &dyn Session, path: &str) -> bool {
    let root = session.root();
    recorded_root_is(data, |own| {
        own.check(root) == MountCheck::Same && above(&own.nested, path) == above(&root.nested, path)
    })
}

/// Whether most of a few known files near `path` still exist. A NAS that comes back without its volume keeps its mount,
/// so only the missing files reveal it.
fn has_known_files(source: &Source, data: &SourceData, session: &mut dyn Session, path: &str) -> Result<bool> {
    let root = session.root();
    let on_nested_mount = root.nested.iter().any(|mount| is_within(path, &mount.point));
    if !on_nested_mount && recorded_root_is(data, |own| own.is_trusted(root)) {
        return Ok(true);
    }
    let witnesses = source.read(|_, reader| {
        // Takes files from the nearest folder that has any, since they are likely to be on the same volume.
        let mut dir = path;
        loop {
            dir = split(dir).0;
            let neighbours = reader.some_within(dir, WITNESSES)?;
            if !neighbours.is_empty() || dir.is_empty() {
                return Ok(neighbours);
            }
        }
    })?;
    let known = witnesses.len();
    let mut missing: Vec<String> = witnesses.into_iter().map(|document| document.path).collect();
    // Another server may have moved a note into its lock. Then the lock is there, or the note is back by now.
    for place_of in [str::to_owned, lock_path, str::to_owned] {
        if missing.len() * 2 >= known {
            let places: Vec<String> = missing.iter().map(|path| place_of(path)).collect();
            let stats = stat_all(session, &places, WITNESSES).map_err(|fault| failed(&fault))?;
            missing = missing.into_iter().zip(stats).filter(|(_, stat)| stat.is_err()).map(|(path, _)| path).collect();
        }
    }
    Ok(missing.len() * 2 < known || known == 0)
}
