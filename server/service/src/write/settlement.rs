//! Finds out what became of a write, mends what it broke, and stores the result.

use std::time::Duration;

use ymem_source::{Op, Session};
use ymem_store::{Outcome, Version, Write};
use ymem_text::name_key;

use crate::refusal::Local;
use crate::source::{Corpus, Fetched, Source};
use crate::time::now_seconds;

pub(super) const RENAME: &str = "rename";
pub(super) const RESTORE: &str = "restore";

fn renamed_from(write: &Write) -> Option<&str> {
    write.via.as_deref().filter(|_| write.action == RENAME)
}

fn temp_of(write: &Write) -> Option<&str> {
    write.via.as_deref().filter(|_| write.action != RENAME)
}

fn paths(write: &Write) -> Vec<&str> {
    [write.path.as_str()].into_iter().chain(renamed_from(write)).collect()
}

pub(super) fn concerns(write: &Write, path: &str) -> bool {
    paths(write).into_iter().any(|own| name_key(own) == name_key(path))
}

/// Settles the writes that an outage or a crash left open. False if any stays open.
pub(crate) fn settle_all(
    source: &Source,
    corpus: &Corpus,
    session: &mut dyn Session,
    is_verified: &dyn Fn(&str) -> bool,
) -> Local<bool> {
    // A history that cannot be read refuses writes, and must not fail a scan as well.
    let unsettled = || source.context.history.unsettled(&corpus.id).unwrap_or_default();
    let mut all = true;
    for write in unsettled() {
        // A write that has its paths is still in progress, and settles itself.
        let Some(_claim) = source.traffic.claim(&paths(&write), Duration::ZERO) else { continue };
        if unsettled().iter().any(|still| still.id == write.id) {
            all &= settle(source, corpus, session, &write, is_verified(&write.path));
        }
    }
    source.catch_up(corpus)?;
    Ok(all)
}

/// False while the worker that was given the write may still act on it, or the source does not answer.
pub(super) fn settle(
    source: &Source,
    corpus: &Corpus,
    session: &mut dyn Session,
    write: &Write,
    verified: bool,
) -> bool {
    let Some(outcome) =
        source.share.is_quiet(&write.fence).then(|| find_outcome(session, source, write, verified)).flatten()
    else {
        return false;
    };
    let authored = match outcome {
        Outcome::Done => store_result(source, corpus, session, write).flatten().filter(|_| write.action != RESTORE),
        _ => store_file(source, session, &write.path).and(None),
    };
    tracing::info!(source = source.name(), path = ?write.path, ?outcome, "settled a write");
    source.context.history.settle(write, outcome, authored).is_ok()
}

/// Reads the target back, restores it if the write lost it, and removes the temporary file.
/// Unless the source is `verified`, a missing file may only mean a missing volume.
pub(super) fn find_outcome(
    session: &mut dyn Session,
    source: &Source,
    write: &Write,
    verified: bool,
) -> Option<Outcome> {
    let mut exists = |path: &str| session.resolve(path).ok().map(|found| found.meta.is_some());
    let done = |is_done: bool| Some(if is_done { Outcome::Done } else { Outcome::Failed });
    let target_exists = exists(&write.path)?;
    let Some(temp) = temp_of(write) else {
        return match renamed_from(write) {
            Some(from) => exists(from)
                .filter(|&stayed| stayed || target_exists || verified)
                .and_then(|stayed| done(target_exists && !stayed)),
            None => done(!target_exists).filter(|_| target_exists || verified),
        };
    };
    let landed = if target_exists {
        session.read(&write.path, u64::from(u32::MAX)).ok()?.bytes.map(|bytes| Version::of(&bytes)) == write.new
    } else if !verified && !exists(temp)? {
        return None;
    } else {
        // The Linux SMB client deletes the target when it cannot rename over a file that is open.
        if let Some(old) = write.old {
            let (bytes, spare) = (source.context.history.content(old).ok()??, format!("{temp}.old.tmp"));
            let _ = session.call(Op::Remove { path: spare.clone(), expected: None });
            let like = session.resolve(temp).ok()?.meta.map(|_| temp.to_owned());
            session.call(Op::Stage { temp: spare.clone(), bytes, like }).ok()?;
            session.call(Op::Rename { from: spare, to: write.path.clone(), replacing: None }).ok()?;
        }
        false
    };
    remove_temp(session, write).then(|| done(landed))?
}

/// True if it is gone.
pub(super) fn remove_temp(session: &mut dyn Session, write: &Write) -> bool {
    temp_of(write).is_none_or(|temp| {
        // A read-only or full folder refuses even the removal of a file that was never created.
        session.call(Op::Remove { path: temp.to_owned(), expected: None }).is_ok()
            || session.resolve(temp).is_ok_and(|found| found.meta.is_none())
    })
}

/// Stores what a write that took effect left behind. Gives the version now at its path, or `None` on failure.
pub(super) fn store_result(
    source: &Source,
    corpus: &Corpus,
    session: &mut dyn Session,
    write: &Write,
) -> Option<Option<Version>> {
    let is_removal = write.via.is_none();
    let version = if is_removal { None } else { Some(store_file(source, session, &write.path)?) };
    if let Some(gone) = renamed_from(write).or(is_removal.then_some(&write.path)) {
        source.local(corpus.store.change(now_seconds(), |changes| changes.remove(gone)).map_err(Into::into)).ok()?;
    }
    Some(version)
}

/// Reads one file into the store, and gives its version.
pub(super) fn store_file(source: &Source, session: &mut dyn Session, path: &str) -> Option<Version> {
    source.recheck_later([path.to_owned()]);
    let mut file = Fetched::new(path.to_owned(), session.read(path, source.settings().rules.max_file_bytes).ok()?);
    if !source.store_document(&file)? {
        // One file, for a caller that waits: it does not queue behind the others.
        file.extracted = Some(source.extract(&file, None)?);
        source.store_document(&file)?;
    }
    Some(file.version())
}
