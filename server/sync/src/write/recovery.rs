//! Finds out what became of a write, clears what it left on the share, and stores the result.

use std::time::Duration;

use ymem_backend::{Locker, Op, Session, is_own_name, lock_path};
use ymem_model::split;
use ymem_store::{Outcome, Version, Write};
use ymem_text::name_key;

use crate::scan::lists;
use crate::source::{
    Applied, DataResult, Fetched, Source, SourceData, Update, catch_up, commit, extract_once, store_document,
};
use crate::write::names::is_listed;

pub const RENAME: &str = "rename";
pub const RESTORE: &str = "restore";

fn renamed_from(write: &Write) -> Option<&str> {
    write.via.as_deref().filter(|_| write.action == RENAME)
}

/// The path whose lock the write took.
pub fn locked_path(write: &Write) -> &str {
    renamed_from(write).unwrap_or(&write.path)
}

fn paths(write: &Write) -> Vec<&str> {
    [write.path.as_str()].into_iter().chain(renamed_from(write)).collect()
}

pub fn concerns(write: &Write, path: &str) -> bool {
    paths(write).into_iter().any(|own| name_key(own) == name_key(path))
}

/// Settles the writes that an outage or a crash left open. False if any stays open. `is_verified` tells
/// whether a scan has just confirmed that a path is on the right mount and not on hold.
pub fn recover_all(
    source: &Source,
    data: &SourceData,
    session: &mut dyn Session,
    is_verified: &dyn Fn(&str) -> bool,
) -> DataResult<bool> {
    // A history that cannot be read refuses writes, and must not fail a scan as well.
    let unsettled = || source.context.history.unsettled(&data.id).unwrap_or_default();
    let mut all_settled = true;
    for write in unsettled() {
        // If the paths are locked, the write may still be running, and will record its own outcome.
        let lock = lock_path(locked_path(&write));
        let claimed = [paths(&write), vec![lock.as_str()]].concat();
        let Some(_guard) = source.path_locks.lock_for_write(&claimed, Duration::ZERO) else { continue };
        if unsettled().iter().any(|still| still.id == write.id) {
            all_settled &= recover(source, data, session, &write, is_verified(&write.path));
        }
    }
    catch_up(source, data)?;
    Ok(all_settled)
}

/// Settles one open write. False if its worker may still act on it, or the source does not answer.
pub fn recover(source: &Source, data: &SourceData, session: &mut dyn Session, write: &Write, verified: bool) -> bool {
    if !source.backend.is_quiet(&write.fence) {
        return false;
    }
    let Some(outcome) = find_outcome(session, source, data, write, verified) else { return false };
    let authored = match outcome {
        Outcome::Done => {
            let read_back = store_result(source, data, session, write);
            if read_back.is_none() {
                source.mark_unstored(&paths(write).into_iter().map(str::to_owned).collect::<Vec<_>>());
            }
            read_back.flatten().filter(|_| write.action != RESTORE)
        }
        _ => {
            store_file(source, session, &write.path);
            None
        }
    };
    tracing::info!(source = source.name(), path = ?write.path, ?outcome, "settled a write");
    source.context.history.settle(write, outcome, authored).is_ok()
}

/// Clears what the write left on the share, and reads its target back. `None` if that cannot be done yet.
/// Unless the source is `verified`, a missing file may only mean a missing volume.
///
/// A missing target is never written again from the history, since a person may have deleted it in the meantime.
pub fn find_outcome(
    session: &mut dyn Session,
    source: &Source,
    data: &SourceData,
    write: &Write,
    verified: bool,
) -> Option<Outcome> {
    let settings = source.settings();
    let mut has_volume = verified;
    if settings.source.writable {
        let locker = Locker::new(&data.id, settings.io_timeout());
        has_volume |= locker.clear_own(session, locked_path(write)).ok()?;
        // A write recorded in format 1 of the history staged its file outside any lock.
        if let Some(temp) = write.via.clone().filter(|via| write.action != RENAME && is_own_name(split(via).1)) {
            has_volume |= session.call(Op::Remove { path: temp }).is_ok();
        }
    }
    let target_exists = session.resolve(&write.path).ok()?.meta.is_some();
    let landed = match renamed_from(write) {
        Some(from) if target_exists && lock_path(from) == lock_path(&write.path) => {
            is_listed(session, &write.path).ok()?
        }
        Some(from) => {
            let stayed = session.resolve(from).ok()?.meta.is_some();
            has_volume |= stayed;
            target_exists && !stayed
        }
        None if target_exists && write.new.is_some() => {
            let bytes = session.read(&write.path, settings.rules.max_file_bytes).ok()?.bytes;
            bytes.map(|bytes| Version::of(&bytes)) == write.new
        }
        None => !target_exists && write.new.is_none(),
    };
    let outcome = if landed { Outcome::Done } else { Outcome::Failed };
    (target_exists || has_volume).then_some(outcome)
}

/// Breaks those of the `locks` that their holders have abandoned. False if any is still there.
pub fn sweep_locks(source: &Source, data: &SourceData, session: &mut dyn Session, locks: &[String]) -> bool {
    let settings = source.settings();
    if !settings.source.writable {
        return true;
    }
    let locker = Locker::new(&data.id, settings.io_timeout());
    let unsettled = source.context.history.unsettled(&data.id).unwrap_or_default();
    let is_unsettled = |lock: &String| unsettled.iter().any(|write| lock_path(locked_path(write)) == *lock);
    let mut sightings = source.lock_sightings.lock();
    sightings.retain(|path, _| locks.contains(path));
    for lock in locks.iter().filter(|lock| !is_unsettled(lock)) {
        // If a running write has claimed this lock, that write releases it.
        let Some(_guard) = source.path_locks.lock_for_write(&[lock], Duration::ZERO) else { continue };
        if locker.break_if_abandoned(session, lock, &mut sightings) == Ok(true) {
            // Breaking the lock may have put a note back, so its folder is scanned again.
            source.recheck_later([split(lock).0.to_owned()]);
        }
    }
    sightings.is_empty()
}

/// Stores what a write that took effect left behind. `None` if that fails. The inner value is the version now at its
/// path, which a removal does not have.
pub fn store_result(
    source: &Source,
    data: &SourceData,
    session: &mut dyn Session,
    write: &Write,
) -> Option<Option<Version>> {
    let is_removal = write.via.is_none();
    let version = if is_removal { None } else { Some(store_file(source, session, &write.path)?) };
    if let Some(gone) = renamed_from(write).or(is_removal.then_some(&write.path)) {
        source.report(commit(source, data, &[Update::Remove(gone)], |_| false)).ok()?;
    }
    Some(version)
}

/// Reads one file into the store, and gives its version.
pub fn store_file(source: &Source, session: &mut dyn Session, path: &str) -> Option<Version> {
    source.recheck_later([path.to_owned()]);
    let rules = &source.settings().rules;
    if rules.mirrors {
        source.report(source.data().ok()?.set_lists(&lists::along(session, path).ok()?)).ok()?;
    }
    let mut file = Fetched::new(path.to_owned(), session.read(path, rules.max_file_bytes).ok()?, rules);
    if store_document(source, &file, None)? == Applied::NeedsExtraction {
        // The caller is waiting, so the file is parsed here and not queued in the backlog.
        file.extracted = Some(extract_once(source, &file)?);
        store_document(source, &file, None)?;
    }
    Some(file.version)
}
