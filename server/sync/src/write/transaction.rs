//! One write: claim the paths, lock the note, record the intent, change the share, read it back.
//!
//! Each operation is sent only when the one before it has been answered, so a write that stalls early can never land.

use std::sync::Arc;

use ymem_backend::steps::{self, Failure};
use ymem_backend::{Fault, FaultKind, Lock, Locker, Meta, Mount, Op, Session, TIMEOUTS_TO_WAIT, lock_path};
use ymem_config::AgentId;
use ymem_model::time::now_seconds;
use ymem_model::{Code, Refusal, Result, Zone, split};
use ymem_store::{Intent, Outcome, Version, Write};

use super::{names, recovery};
use crate::source::{ScanRequest, Settings, Source, SourceData, WriteGuard, index_written, merge_in_background};
use crate::write::access::{self, failed};

/// How often a write is tried. It starts over if a person changes the file meanwhile, or its lock is broken.
const ATTEMPTS: usize = 4;

/// A file as it is on the share.
pub struct Original {
    pub meta: Meta,
    pub bytes: Vec<u8>,
    pub version: Version,
}

/// What kind of caller is writing, which decides where it may write and which checks apply.
#[derive(Clone, Copy)]
pub enum WriteOrigin<'a> {
    /// A plain write tool, which keeps out of a memory source's own folders.
    Tool(Option<&'a AgentId>),
    /// A memory tool. It generates valid names, so they are not checked against the folder's listing.
    Memory(Option<&'a AgentId>),
    /// An admin's restore, which is not recorded as an agent's edit.
    Restore,
}

pub struct WriteTransaction<'a> {
    source: &'a Source,
    data: Arc<SourceData>,
    settings: Arc<Settings>,
    origin: WriteOrigin<'a>,
    session: Box<dyn Session>,
    locker: Locker,
    /// The paths that it may write.
    paths: Vec<String>,
    /// Links that lead to the written paths.
    links: Vec<String>,
    /// Whether the store has everything that was written.
    pub stored: bool,
    guard: Option<WriteGuard<'a>>,
    /// How many changes have taken effect.
    pub landed: u64,
}

impl<'a> WriteTransaction<'a> {
    /// Checks and locks the `given` paths. Also returns them with links resolved, which the other methods need.
    pub fn begin<const N: usize>(
        source: &'a Source,
        origin: WriteOrigin<'a>,
        given: [&str; N],
    ) -> Result<(Self, [String; N])> {
        let settings = source.settings();
        if settings.source.memory && matches!(origin, WriteOrigin::Tool(_)) {
            check_not_reserved(&given)?;
        }
        given.iter().try_for_each(|path| names::check_rules(&settings.rules, path))?;
        // A source's first scan may exchange its data for an earlier source's.
        if source.data()?.with_persisted(|persisted| persisted.root_identity.is_none()) {
            source.await_first_look();
        }
        let data = source.data()?;
        let mut session = access::open(source, &data)?;
        let mut real = given.map(str::to_owned);
        for path in &mut real {
            *path = names::resolve(&mut *session, &settings.rules, path)?;
            access::check(source, &data, &mut *session, path)?;
            access::learn_permissions(source, &data, &mut *session, path)?;
        }
        let busy =
            || Refusal::new(Code::Busy, "nothing was written, as the file is still being read or written; try again");
        // The lock folders are claimed too. So any lock that this server has left there is abandoned.
        let locks = real.each_ref().map(|path| lock_path(path));
        let claimed: Vec<&str> = real.iter().chain(&locks).map(String::as_str).collect();
        // The write before this one may itself be waiting for another server's lock.
        let timeout = settings.io_timeout() * (TIMEOUTS_TO_WAIT + 1);
        let guard = source.path_locks.lock_for_write(&claimed, timeout).ok_or_else(busy)?;
        settle_earlier_writes(source, &data, &mut *session, &real)?;
        let locker = Locker::new(&data.id, settings.io_timeout());
        let through_links = given.iter().zip(&real).filter(|(given, real)| given != real);
        let links = through_links.map(|(given, _)| (*given).to_owned()).collect();
        let transaction = Self {
            source,
            data,
            settings,
            origin,
            session,
            locker,
            paths: real.to_vec(),
            links,
            stored: true,
            guard: Some(guard),
            landed: 0,
        };
        Ok((transaction, real))
    }

    /// Reads a file that is about to be changed. `None` if there is no such file.
    pub fn read(&mut self, path: &str) -> Result<Option<Original>> {
        if self.session.root().mount_of(path).is_some_and(Mount::is_smb) {
            self.session.call(Op::DropCache { path: path.to_owned() }).map_err(|fault| self.failed(&fault))?;
        }
        let content = match self.session.read(path, self.settings.rules.max_file_bytes) {
            Err(fault) if fault.kind == FaultKind::NotFound => {
                self.source.recheck_later([path.to_owned()]);
                return Ok(None);
            }
            Err(fault) if fault.kind == FaultKind::Stale => return Err(changed_meanwhile(path)),
            read => read.map_err(|fault| self.failed(&fault))?,
        };
        let too_large = || {
            Refusal::new(
                Code::TooLarge,
                format!("{path:?} is over max_file_mb, so its old bytes could not be kept; change it in an editor"),
            )
        };
        let bytes = content.bytes.ok_or_else(too_large)?;
        if content.meta.mode & 0o222 == 0 {
            return Err(Refusal::new(
                Code::ReadOnly,
                format!("{path:?} is marked read-only; a person must change its permissions first"),
            ));
        }
        Ok(Some(Original { meta: content.meta, version: Version::of(&bytes), bytes }))
    }

    /// Puts at `path` what `change` makes of the file that is there now.
    pub fn edit(
        &mut self,
        action: &str,
        path: &str,
        mut change: impl FnMut(Option<&Original>) -> Result<Vec<u8>>,
    ) -> Result<Version> {
        for attempt in 0..ATTEMPTS {
            // Locking fails in a missing or read-only folder. The edit goes on without the lock, so that a more useful
            // refusal can come first. `try_edit` locks before it writes.
            let mut lock = match self.locker.lock(&mut *self.session, path) {
                Err(fault) if matches!(fault.kind, FaultKind::Stalled | FaultKind::InUse) => {
                    return Err(self.failed(&fault));
                }
                taken => taken.ok(),
            };
            let edited = self.try_edit(action, path, &mut lock, &mut change);
            self.release(lock);
            match edited {
                Ok(Some(version)) => return Ok(version),
                Ok(None) if attempt + 1 < ATTEMPTS => access::check(self.source, &self.data, &mut *self.session, path)?,
                Ok(None) => {}
                Err(refusal) => {
                    // The caller's copy is out of date, and perhaps the stored one too.
                    if matches!(refusal.code, Code::Conflict | Code::NoMatch | Code::Exists) {
                        self.store(path);
                        let _ = self.source.report(index_written(self.source, &self.data, &self.paths));
                        self.data.feeders.wake();
                    }
                    return Err(refusal);
                }
            }
        }
        Err(changed_meanwhile(path))
    }

    /// One attempt at an edit; `None` means start over. It takes the lock before writing if `lock` is still `None`.
    fn try_edit(
        &mut self,
        action: &str,
        path: &str,
        lock: &mut Option<Lock>,
        change: &mut impl FnMut(Option<&Original>) -> Result<Vec<u8>>,
    ) -> Result<Option<Version>> {
        let original = self.read(path)?;
        let bytes = change(original.as_ref())?;
        if bytes.len() as u64 > self.settings.rules.max_file_bytes {
            return Err(Refusal::new(
                Code::TooLarge,
                format!("{path:?} would be over max_file_mb; start another note"),
            ));
        }
        let version = Version::of(&bytes);
        if matches!(self.origin, WriteOrigin::Memory(_))
            && original.as_ref().is_some_and(|original| original.version == version)
        {
            self.store(path);
            return Ok(Some(version));
        }
        // Also checks a file that the store lacks, since a case-insensitive share may have matched another spelling.
        if original.is_none() || self.source.read(|_, reader| Ok(reader.document(path)?.is_none()))? {
            self.check_new(path, None)?;
        }
        let Some(held) = lock.as_ref() else {
            self.create_folder_of(path)?;
            *lock = Some(self.lock(path)?);
            return self.try_edit(action, path, lock, change);
        };
        let old = original.as_ref().map(|original| &original.bytes[..]);
        let write = self.record(action, path, old, Some(&bytes), Some(&held.staged_path()))?;
        let replacing = original.map(|original| original.meta);
        let landed = self.carry_out(&write, lock, |session, lock| steps::put(session, lock, path, bytes, replacing))?;
        if landed {
            self.read_back_and_settle(&write, Some(version));
        }
        Ok(landed.then_some(version))
    }

    /// Removes the file, unless its content is no longer that of `original`.
    pub fn remove(&mut self, action: &str, path: &str, original: &Original) -> Result<()> {
        let mut lock = Some(self.lock(path)?);
        let removed = self.try_remove(action, path, original.version, &mut lock);
        self.release(lock);
        if removed? { Ok(()) } else { Err(changed_meanwhile(path)) }
    }

    fn try_remove(&mut self, action: &str, path: &str, version: Version, lock: &mut Option<Lock>) -> Result<bool> {
        let Some(current) = self.read(path)?.filter(|current| current.version == version) else { return Ok(false) };
        let write = self.record(action, path, Some(&current.bytes), None, None)?;
        let landed = self.carry_out(&write, lock, |session, lock| steps::remove(session, lock, path, current.meta))?;
        if landed {
            self.read_back_and_settle(&write, None);
        }
        Ok(landed)
    }

    /// False if there is no file at `from`.
    pub fn rename(&mut self, from: &str, to: &str) -> Result<bool> {
        if self.look_at(from)?.is_none() {
            return Ok(false);
        }
        self.check_new(to, Some(from))?;
        self.create_folder_of(to)?;
        // Every server takes the two locks in the same order, which prevents a deadlock.
        let order = lock_path(to).cmp(&lock_path(from));
        let mut from_lock = None;
        let mut to_lock = None;
        let mut lock_and_rename = || {
            if order.is_lt() {
                to_lock = Some(self.lock(to)?);
            }
            from_lock = Some(self.lock(from)?);
            if order.is_gt() {
                to_lock = Some(self.lock(to)?);
            }
            self.try_rename(from, to, &mut from_lock)
        };
        let renamed = lock_and_rename();
        self.release(from_lock);
        self.release(to_lock);
        renamed
    }

    fn try_rename(&mut self, from: &str, to: &str, lock: &mut Option<Lock>) -> Result<bool> {
        let exists = || {
            let error = format!("{to:?} already exists, and rename never overwrites; choose another new_path");
            Refusal::new(Code::Exists, error)
        };
        let Some(meta) = self.look_at(from)? else { return Ok(false) };
        // A share that ignores case finds the file itself under its new name.
        let is_same_file = match self.look_at(to)? {
            None => false,
            Some(_) if from != to && lock_path(from) == lock_path(to) && !self.is_listed(to)? => true,
            Some(_) => return Err(exists()),
        };
        let write = self.record(recovery::RENAME, to, None, None, Some(from))?;
        let rename = |session: &mut dyn Session, lock: &mut Lock| match is_same_file {
            true => steps::rename_case_only(session, lock, from, to, meta),
            false => steps::rename(session, from, to),
        };
        if !self.carry_out(&write, lock, rename)? {
            return Err(if is_same_file || self.look_at(to)?.is_none() { changed_meanwhile(from) } else { exists() });
        }
        self.read_back_and_settle(&write, None);
        Ok(true)
    }

    /// Makes the write searchable. `done`, or `pending` if the file was written and a later scan must index it.
    pub fn finish(mut self) -> &'static str {
        for link in std::mem::take(&mut self.links) {
            self.source.scan_queue.look_at([link], std::time::Duration::ZERO);
        }
        // The next write to this file can start while this one is being indexed.
        self.guard = None;
        if make_searchable(self.source, &self.data, &self.paths) && self.stored { "done" } else { "pending" }
    }

    /// Checks a new name against its folder. Memory tools skip this: their names are valid and their folders large.
    fn check_new(&mut self, path: &str, renaming: Option<&str>) -> Result<()> {
        if matches!(self.origin, WriteOrigin::Memory(_)) {
            Ok(())
        } else {
            names::check_new(&mut *self.session, path, renaming)
        }
    }

    /// Records a pending write in the history. `via` is the file's other path meanwhile: where it is staged, or the
    /// other end of a rename.
    fn record(
        &mut self,
        action: &str,
        path: &str,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
        via: Option<&str>,
    ) -> Result<Write> {
        access::check_nested_mounts(self.source, &mut *self.session, path)?;
        let agent = match self.origin {
            WriteOrigin::Tool(agent) | WriteOrigin::Memory(agent) => agent.map(AgentId::as_str),
            WriteOrigin::Restore => None,
        };
        let intent = Intent { source: &self.data.id, path, action, agent, old, new, via, fence: &self.session.fence() };
        self.source.context.history.begin(&intent, now_seconds()).map_err(unrecorded)
    }

    /// Runs the `steps` of a recorded write, and releases the lock. False if nothing was done because someone else
    /// changed the file or broke the lock.
    fn carry_out(
        &mut self,
        write: &Write,
        lock: &mut Option<Lock>,
        steps: impl FnOnce(&mut dyn Session, &mut Lock) -> std::result::Result<(), Failure>,
    ) -> Result<bool> {
        let Some(mut lock) = lock.take() else { return Ok(false) };
        let Err(Failure { fault, may_have_applied }) = steps(&mut *self.session, &mut lock) else {
            self.release(Some(lock));
            return Ok(true);
        };
        let changed_by_another = match fault.kind {
            FaultKind::Changed | FaultKind::NotFound | FaultKind::Stale => true,
            FaultKind::Invalid => !may_have_applied,
            _ => false,
        };
        let may_have_applied = may_have_applied && !changed_by_another && fault.kind != FaultKind::InUse;
        // `None` leaves the write open, for a scan to settle.
        let outcome = match fault.kind {
            FaultKind::Stalled => None,
            _ if may_have_applied => recovery::find_outcome(&mut *self.session, self.source, &self.data, write, false),
            _ => self.locker.clear_own(&mut *self.session, recovery::locked_path(write)).ok().map(|_| Outcome::Failed),
        };
        match outcome {
            Some(Outcome::Done) => return Ok(true),
            Some(outcome) => drop(self.source.context.history.settle(write, outcome, None)),
            None => drop(self.source.scan_queue.request(ScanRequest::default())),
        }
        let refusal = self.failed(&fault);
        match outcome {
            None if may_have_applied => {
                let error = format!(
                    "the outcome is unknown: the source failed during the write ({fault}). Both versions are in the history, and the write \
                     settles when the source returns; then call get-document before writing again"
                );
                Err(Refusal::new(Code::OutcomeUnknown, error))
            }
            Some(_) if changed_by_another => Ok(false),
            _ => Err(refusal),
        }
    }

    fn lock(&mut self, path: &str) -> Result<Lock> {
        self.locker.lock(&mut *self.session, path).map_err(|fault| self.failed(&fault))
    }

    /// Releases the lock. If that fails, it asks for a scan, which clears the lock later.
    fn release(&mut self, lock: Option<Lock>) {
        if lock.is_some_and(|lock| lock.release(&mut *self.session).is_err()) {
            self.source.scan_queue.request(ScanRequest::default());
        }
    }

    fn create_folder_of(&mut self, path: &str) -> Result<()> {
        let create = Op::CreateFolders { dir: split(path).0.to_owned() };
        self.session.call(create).map(drop).map_err(|fault| self.failed(&fault))
    }

    fn look_at(&mut self, path: &str) -> Result<Option<Meta>> {
        self.session.resolve(path).map(|found| found.meta).map_err(|fault| self.failed(&fault))
    }

    fn is_listed(&mut self, path: &str) -> Result<bool> {
        names::is_listed(&mut *self.session, path).map_err(|fault| self.failed(&fault))
    }

    fn read_back_and_settle(&mut self, write: &Write, written: Option<Version>) {
        let read_back = recovery::store_result(self.source, &self.data, &mut *self.session, write);
        self.stored &= read_back.is_some();
        self.landed += 1;
        if read_back.is_none() {
            self.source.mark_unstored(&self.paths);
        }
        let authored = written.or(read_back.flatten()).filter(|_| !matches!(self.origin, WriteOrigin::Restore));
        // If this cannot be recorded, the next scan settles it.
        let _ = self.source.context.history.settle(write, Outcome::Done, authored);
    }

    fn store(&mut self, path: &str) {
        recovery::store_file(self.source, &mut *self.session, path);
    }

    fn failed(&self, fault: &Fault) -> Refusal {
        if fault.kind == FaultKind::Stalled && !self.source.is_stopping() {
            let _ = self.source.go_offline(&self.data, fault.to_string());
            self.source.scan_queue.request(ScanRequest::default());
        }
        failed(fault)
    }
}

/// Refuses paths in the folders that a memory source keeps for the memory tools.
fn check_not_reserved(paths: &[&str]) -> Result<()> {
    if paths.iter().any(|path| Zone::of(path).is_reserved()) {
        let error = "nothing was written, as only the memory tools write in records, private, kv, timeline, tasks, agents and archive; \
                     call remember, revise, forget, kv, timeline or task, or choose another folder";
        return Err(Refusal::new(Code::Forbidden, error));
    }
    Ok(())
}

/// Settles the open writes to `paths`, which the caller has claimed. One that stays open might still land, and so
/// refuses the new write.
fn settle_earlier_writes(
    source: &Source,
    data: &SourceData,
    session: &mut dyn Session,
    paths: &[String],
) -> Result<()> {
    for earlier in source.context.history.unsettled(&data.id).map_err(unrecorded)? {
        if let Some(path) = paths.iter().find(|path| recovery::concerns(&earlier, path))
            && !recovery::recover(source, data, session, &earlier, true)
        {
            let error = format!(
                "nothing was written, as an earlier write to {path:?} has not settled; try again when the source answers"
            );
            return Err(Refusal::new(Code::Busy, error));
        }
    }
    Ok(())
}

/// False if a later scan must index what was written.
pub fn make_searchable(source: &Source, data: &SourceData, paths: &[String]) -> bool {
    let indexed = source.report(index_written(source, data, paths)).is_ok() && !source.is_stopping();
    let indexed = indexed && data.feeders.send_written(data, paths);
    merge_in_background(source, data.shard());
    source.scan_queue.nudge();
    let _ = source.context.history.prune(source.settings().retention(), now_seconds());
    indexed
}

fn changed_meanwhile(path: &str) -> Refusal {
    Refusal::new(
        Code::Conflict,
        format!("nothing was written, as someone else is changing {path:?}; call get-document, and try again"),
    )
}

fn unrecorded(error: ymem_store::StoreError) -> Refusal {
    Refusal::new(Code::Storage, format!("nothing was written, as the history cannot keep the old text: {error}"))
}
