//! The lock that keeps two servers from changing one note at once. It lives on the share, beside the note.
//!
//! ```text
//! plan.md
//! .ymem-3fa85f645717.lock/    Named for the note. Whoever creates it may enter.
//!     OWNER-RANDOM/           The holder's own folder, which must be the only one here.
//!         .new                The note's next content.
//!         plan.md             The note itself, while it makes way for `.new`.
//! ```
//!
//! Every change of the note is a rename into or out of the holder's folder. Breaking a lock removes that folder, so
//! the late rename of a holder that was only hung fails. That makes it safe to break a lock at any time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ymem_model::{digest, join, split};
use ymem_text::name_key;

use crate::mounts::Mount;
use crate::protocol::{Fault, FaultKind, Kind, Meta, Op};
use crate::session::Session;

const PREFIX: &str = ".ymem-";
const SUFFIX: &str = ".lock";
const STAGED: &str = ".new";
/// What `STAGED` is renamed to, so that it can no longer take the note's place.
const CANCELLED: &str = ".cancelled";
const REMOVED: &str = ".removed";
/// A lock is empty only for an instant, unless its server died in that instant.
const EMPTY_TIMEOUT: Duration = Duration::from_secs(1);
/// Linux's SMB client can fail in odd ways on a lock that has changed hands, until it has forgotten the old one.
const SMB_CACHE_TIME: Duration = Duration::from_secs(3);
/// A write gives up after this many timeouts, even if the lock keeps changing hands.
pub const TIMEOUTS_TO_WAIT: u32 = 6;
/// A scan or a virus scanner has a file open only briefly, so a file in use is tried again after these waits.
const IN_USE_WAITS_MS: [u64; 3] = [20, 80, 320];

/// The path of the lock of the note at `path`.
pub fn lock_path(path: &str) -> String {
    let (dir, name) = split(path);
    join(dir, &format!("{PREFIX}{}{SUFFIX}", digest(&[&name_key(name)])))
}

/// Whether a name in a folder is a lock, or a file on its way out of one.
pub fn is_own_name(name: &str) -> bool {
    name.starts_with(PREFIX)
}

pub fn is_lock_name(name: &str) -> bool {
    is_own_name(name) && name.ends_with(SUFFIX)
}

/// Who holds a lock, and since when this server has seen that. Only this server's clock is used.
pub struct Sighting {
    holders: Vec<String>,
    since: Instant,
}

/// The last sighting of each lock.
pub type Sightings = HashMap<String, Sighting>;

/// One server as a taker of locks. The caller has the sole right to these locks within its own process.
pub struct Locker {
    /// Tells this server's locks from others', after a restart too.
    owner: String,
    /// How long a holder may keep a lock before it counts as dead or hung.
    timeout: Duration,
}

impl Locker {
    pub fn new(source_id: &str, timeout: Duration) -> Self {
        let host = gethostname::gethostname();
        Self { owner: digest(&[&host.to_string_lossy(), source_id]), timeout }
    }

    /// Waits for the lock of `note`. Fails with `NotFound` if the note's folder does not exist.
    pub fn lock(&self, session: &mut dyn Session, note: &str) -> Result<Lock, Fault> {
        let path = lock_path(note);
        let deadline = Instant::now() + self.timeout * TIMEOUTS_TO_WAIT;
        let mut sightings = Sightings::new();
        let is_smb = session.root().mount_of(note).is_some_and(Mount::is_smb);
        let mut failing_since = None;
        loop {
            let created = session.call(Op::CreateFolder { dir: path.clone() });
            let entered = created.and_then(|_| self.enter(session, &path));
            let is_failing =
                entered.as_ref().is_err_and(|fault| matches!(fault.kind, FaultKind::Io | FaultKind::Invalid));
            failing_since = is_failing.then(|| failing_since.unwrap_or_else(Instant::now));
            match entered {
                Ok(Some(lock)) => return Ok(lock),
                Ok(None) => {}
                Err(_) if is_smb && failing_since.is_some_and(|since| since.elapsed() < SMB_CACHE_TIME) => {}
                Err(fault) if matches!(fault.kind, FaultKind::Changed | FaultKind::InUse) => {}
                // Over SMB, a lock that is just being removed gives this error too.
                Err(fault)
                    if matches!(fault.kind, FaultKind::NotFound | FaultKind::Stale)
                        && is_folder(session, split(note).0)? => {}
                Err(fault) => return Err(fault),
            }
            let was_broken = self.break_if_abandoned(session, &path, &mut sightings)?;
            if Instant::now() >= deadline {
                return Err(Fault::new(FaultKind::InUse, "another server keeps it locked"));
            }
            if !was_broken {
                // A look that meets the holder's release can confuse an SMB client or server, so those are asked less often.
                let longest_micros = if is_smb { 40_000 } else { 8000 };
                std::thread::sleep(Duration::from_micros(fastrand::u64(500..longest_micros)));
            }
        }
    }

    /// Creates this holder's folder. `None` if the lock was broken or entered by another server in the meantime.
    fn enter(&self, session: &mut dyn Session, path: &str) -> Result<Option<Lock>, Fault> {
        let holder = format!("{}-{:08x}", self.owner, fastrand::u32(..));
        let lock = Lock { path: path.to_owned(), holder };
        match session.call(Op::CreateFolder { dir: lock.own_folder() }) {
            Err(fault) if fault.kind == FaultKind::NotFound => return Ok(None),
            Err(fault) => {
                let _ = lock.release(session);
                return Err(fault);
            }
            Ok(_) => {}
        }
        let is_alone = unless_stalled(names_in(session, path))?.is_some_and(|names| names == [lock.holder.as_str()]);
        if is_alone {
            return Ok(Some(lock));
        }
        unless_stalled(lock.release(session))?;
        Ok(None)
    }

    /// Breaks the lock at `path` if this server left it, or if it has had one holder for too long. True if it did.
    pub fn break_if_abandoned(
        &self,
        session: &mut dyn Session,
        path: &str,
        sightings: &mut Sightings,
    ) -> Result<bool, Fault> {
        let Some(holders) = unless_stalled(names_in(session, path))? else {
            // Linux's SMB client believes for a second that a released lock is still there, unless it tries this.
            unless_stalled(session.call(Op::RemoveFolder { dir: path.to_owned() }))?;
            return Ok(false);
        };
        let earlier = sightings.remove(path).filter(|earlier| earlier.holders == holders);
        let since = earlier.map_or_else(Instant::now, |earlier| earlier.since);
        let timeout = if holders.is_empty() { EMPTY_TIMEOUT.min(self.timeout) } else { self.timeout };
        let is_own = !holders.is_empty() && holders.iter().all(|holder| holder.starts_with(&self.owner));
        if !is_own && since.elapsed() < timeout {
            sightings.insert(path.to_owned(), Sighting { holders, since });
            return Ok(false);
        }
        let broken = holders.iter().try_for_each(|holder| clear(session, path, holder));
        let removed = broken.and_then(|()| session.call(Op::RemoveFolder { dir: path.to_owned() }));
        Ok(unless_stalled(removed)?.is_some())
    }

    /// Clears what this server left in the lock of `note`. True if there was anything.
    pub fn clear_own(&self, session: &mut dyn Session, note: &str) -> Result<bool, Fault> {
        let path = lock_path(note);
        let mut holders = unless_absent(names_in(session, &path))?.unwrap_or_default();
        holders.retain(|holder| holder.starts_with(&self.owner));
        for holder in &holders {
            clear(session, &path, holder)?;
        }
        // This fails if another server has entered.
        unless_stalled(session.call(Op::RemoveFolder { dir: path }))?;
        Ok(!holders.is_empty())
    }
}

/// A lock that was taken. Once it has been broken, its methods fail with `NotFound` or `Stale`.
pub struct Lock {
    path: String,
    holder: String,
}

impl Lock {
    fn own_folder(&self) -> String {
        join(&self.path, &self.holder)
    }

    pub fn staged_path(&self) -> String {
        join(&self.own_folder(), STAGED)
    }

    /// Writes the note's next content, with the permissions of the file `like`.
    pub fn stage(&self, session: &mut dyn Session, bytes: Vec<u8>, like: Option<&str>) -> Result<(), Fault> {
        session.call(Op::Stage { temp: self.staged_path(), bytes, like: like.map(str::to_owned) })?;
        Ok(())
    }

    /// Moves the note out of the way, and gives its new path. Call `stage` first. If the staged file is still in the
    /// lock when the lock is released or broken, the note is put back.
    pub fn set_aside(&mut self, session: &mut dyn Session, note: &str, meta: Meta) -> Result<String, Fault> {
        self.take_in(session, note, meta, split(note).1)
    }

    /// Moves the note into the lock, with which it is deleted.
    pub fn remove(&mut self, session: &mut dyn Session, note: &str, meta: Meta) -> Result<(), Fault> {
        self.take_in(session, note, meta, REMOVED).map(drop)
    }

    /// Over SMB, it fails with `InUse` and leaves the note in place if a program has it open.
    fn take_in(&mut self, session: &mut dyn Session, note: &str, meta: Meta, name: &str) -> Result<String, Fault> {
        let is_smb = session.root().mount_of(note).is_some_and(Mount::is_smb);
        let mut waits = IN_USE_WAITS_MS.into_iter();
        loop {
            let inside = join(&self.own_folder(), name);
            session.call(Op::Rename {
                from: note.to_owned(),
                to: inside.clone(),
                moving: Some(meta),
                replacing: None,
            })?;
            if !is_smb || !self.holds_open_file(session)? {
                return Ok(join(&self.own_folder(), name));
            }
            rename(session, &inside, note)?;
            let in_use = || Fault::new(FaultKind::InUse, "another program has it open");
            std::thread::sleep(Duration::from_millis(waits.next().ok_or_else(in_use)?));
        }
    }

    /// An SMB server renames an open file, but not the folder around it. Nothing else tells that a file is open.
    fn holds_open_file(&mut self, session: &mut dyn Session) -> Result<bool, Fault> {
        let renamed = format!("{}+", self.holder);
        match rename(session, &self.own_folder(), &join(&self.path, &renamed)) {
            Err(fault) if matches!(fault.kind, FaultKind::Denied | FaultKind::InUse) => Ok(true),
            Err(fault) => Err(fault),
            Ok(()) => {
                self.holder = renamed;
                Ok(false)
            }
        }
    }

    pub fn release(self, session: &mut dyn Session) -> Result<(), Fault> {
        // After most writes the holder's folder is empty.
        if unless_stalled(session.call(Op::RemoveFolder { dir: self.own_folder() }))?.is_none() {
            clear(session, &self.path, &self.holder)?;
        }
        // This fails if another server has entered.
        unless_stalled(session.call(Op::RemoveFolder { dir: self.path }))?;
        Ok(())
    }
}

/// Removes a holder's folder from the lock at `path`, and puts back a note that was set aside in vain.
fn clear(session: &mut dyn Session, path: &str, holder: &str) -> Result<(), Fault> {
    let folder = join(path, holder);
    let mut was_cancelled = match rename(session, &join(&folder, STAGED), &join(&folder, CANCELLED)) {
        // An earlier attempt to clear the folder has got this far.
        Err(fault) if fault.kind == FaultKind::Changed => true,
        renamed => unless_absent(renamed)?.is_some(),
    };
    if was_cancelled && !holder.ends_with(CANCELLED) {
        // As the end of the folder's name, the mark lasts for as long as anything is in it.
        let marked = format!("{holder}{CANCELLED}");
        match rename(session, &folder, &join(path, &marked)) {
            Ok(()) => return clear(session, path, &marked),
            // Over SMB, a file in it is open.
            Err(fault) if matches!(fault.kind, FaultKind::Denied | FaultKind::InUse) => {}
            Err(fault) => return Err(fault),
        }
    }
    let mut names = unless_absent(names_in(session, &folder))?.unwrap_or_default();
    was_cancelled |= holder.ends_with(CANCELLED) || names.iter().any(|name| name == CANCELLED);
    if names.iter().any(|name| name == STAGED) {
        return Err(Fault::new(FaultKind::Changed, "its holder is still at work"));
    }
    names.sort_by_key(|name| name == CANCELLED);
    let notes_folder = split(path).0;
    let exit = join(notes_folder, &format!("{PREFIX}{holder}.tmp"));
    unless_absent(session.call(Op::Remove { path: exit.clone() }))?;
    for name in names {
        let file = join(&folder, &name);
        if was_cancelled && !name.starts_with('.') {
            match rename(session, &file, &join(notes_folder, &name)) {
                // Someone has saved a new note there, and the history has this one.
                Err(fault) if fault.kind == FaultKind::Changed => {}
                put_back => {
                    put_back?;
                    continue;
                }
            }
        }
        // Over SMB and NFS a deleted file keeps a name while it is open, and here that would keep the lock.
        rename(session, &file, &exit)?;
        session.call(Op::Remove { path: exit.clone() })?;
    }
    unless_absent(session.call(Op::RemoveFolder { dir: folder }))?;
    Ok(())
}

/// Never overwrites.
pub fn rename(session: &mut dyn Session, from: &str, to: &str) -> Result<(), Fault> {
    session.call(Op::Rename { from: from.to_owned(), to: to.to_owned(), moving: None, replacing: None })?;
    Ok(())
}

fn is_folder(session: &mut dyn Session, path: &str) -> Result<bool, Fault> {
    Ok(session.resolve(path)?.meta.is_some_and(|meta| meta.kind == Kind::Dir))
}

fn names_in(session: &mut dyn Session, dir: &str) -> Result<Vec<String>, Fault> {
    let mut names: Vec<String> = session.list(dir)?.into_iter().map(|entry| entry.name).collect();
    names.sort();
    Ok(names)
}

/// `None` for any fault but a stall. Another server may be changing the lock, which can fail in many ways.
fn unless_stalled<T>(outcome: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match outcome {
        Err(fault) if fault.kind == FaultKind::Stalled => Err(fault),
        other => Ok(other.ok()),
    }
}

fn unless_absent<T>(outcome: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match outcome {
        Err(fault) if fault.kind == FaultKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
