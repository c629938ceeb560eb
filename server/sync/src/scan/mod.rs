//! One scan of a source: it walks the folders, decides which files are really gone, and stores the changes.
//!
//! A file is removed as vanished only if a successful listing lacks it, two `lstat` calls confirm that, the root is
//! unchanged afterwards, and no hold covers it.

mod adoption;
mod findings;
mod following;
mod ingest;
mod judge;
pub(crate) mod lists;
mod lookalikes;
mod names;
#[cfg(test)]
mod simulation;
mod walk;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ymem_backend::batches::{each, stat_all};
use ymem_backend::{Fault, FaultKind, Kind, Meta, Op, Reply, Root, Session, Ticket, lock_path};
use ymem_model::time::now_seconds;
use ymem_model::{Tally, is_within};
use ymem_store::{FileStat, StoreError, Version};

use self::findings::{Findings, Wanted};
use self::following::Follower;
use self::ingest::{Ingest, NAMES_AT_ONCE};
use self::judge::{Evidence, is_held};
use self::walk::{WITNESSES, Walk, is_in_scope};
use crate::source::{
    DataError, DataResult, Hold, MOUNT_GONE, MountCheck, RootIdentity, ScanJob, Scope, Settings, Source, SourceData,
    Stage, catch_up, enqueue, offline_reason, version_of,
};

/// A first scan stores access lists as it goes, so many at a time.
const LISTS_AT_ONCE: usize = 5000;
/// A first scan pauses its walk while this many files wait to be read, which bounds memory.
const MAX_WANTED: usize = 20_000;

#[derive(Default)]
pub struct Outcome {
    pub tally: Tally,
    /// Something could not be checked, or is on hold.
    pub needs_retry: bool,
    pub walk_time: Duration,
}

/// Why a scan was given up.
enum Abort {
    Offline(String),
    Data(DataError),
}

impl From<Fault> for Abort {
    fn from(fault: Fault) -> Self {
        Self::Offline(offline_reason(&fault))
    }
}

impl From<DataError> for Abort {
    fn from(fault: DataError) -> Self {
        Self::Data(fault)
    }
}

impl From<StoreError> for Abort {
    fn from(error: StoreError) -> Self {
        Self::Data(error.into())
    }
}

type Step<T> = Result<T, Abort>;

/// Runs one scan. Also returns the source's data, which is new if the scan adopted an earlier source's.
pub fn run(source: &Source, mut data: Arc<SourceData>, job: &ScanJob) -> DataResult<(Arc<SourceData>, Outcome)> {
    let settings = source.settings();
    let mut outcome = Outcome::default();
    source.path_locks.begin_scan();
    let ended = open_and_scan(source, &mut data, &settings, job, &mut outcome);
    source.path_locks.end_scan();
    match ended {
        Err(Abort::Data(fault)) => return Err(fault),
        Err(Abort::Offline(reason)) if !source.is_stopping() => {
            source.go_offline(&data, reason)?;
            outcome.needs_retry = true;
        }
        _ => {}
    }
    catch_up(source, &data)?;
    Ok((data, outcome))
}

/// Replaces `data` if it adopts an earlier source's. `outcome` has what was done, even if the scan is given up.
fn open_and_scan(
    source: &Source,
    data: &mut Arc<SourceData>,
    settings: &Settings,
    job: &ScanJob,
    outcome: &mut Outcome,
) -> Step<()> {
    let mut session = source.track_wait(|| source.backend.open(settings.io_timeout()))?;
    if let Some(earlier) = adoption::find_earlier_data(source, data, &mut *session)? {
        *data = earlier;
    }
    let mut scan = Scan::new(source, data, settings, job, session)?;
    let ended = scan.run(outcome);
    // Files that were read before an outage are still stored.
    let stored = scan.ingest.flush();
    outcome.tally = scan.ingest.tally;
    stored?;
    ended
}

struct Scan<'a> {
    source: &'a Source,
    data: &'a SourceData,
    settings: &'a Settings,
    job: &'a ScanJob,
    session: Box<dyn Session>,
    root: Root,
    root_identity: Option<RootIdentity>,
    /// How many files were served when the scan began.
    known: u64,
    found: Findings,
    ingest: Ingest<'a>,
}

/// What an operation in flight is for.
enum Purpose {
    Walk(walk::Task),
    Read(Wanted),
}

impl<'a> Scan<'a> {
    fn new(
        source: &'a Source,
        data: &'a SourceData,
        settings: &'a Settings,
        job: &'a ScanJob,
        session: Box<dyn Session>,
    ) -> Step<Self> {
        Ok(Self {
            source,
            data,
            settings,
            job,
            root: session.root().clone(),
            session,
            root_identity: data.persisted().root_identity,
            known: data.store.reader()?.count_within("")?,
            found: Findings::default(),
            ingest: Ingest::new(source, data, settings),
        })
    }

    fn run(&mut self, outcome: &mut Outcome) -> Step<()> {
        let mount = match &self.root_identity {
            Some(root_identity) => root_identity.check(&self.root),
            None => MountCheck::Different,
        };
        if mount == MountCheck::Gone {
            return Err(Abort::Offline(MOUNT_GONE.to_owned()));
        }
        let earlier_holds = self.data.persisted().holds;
        let is_same_root =
            self.root_identity.as_ref().is_some_and(|root_identity| *root_identity == self.root_identity_with(&[]));
        let scope = self.job.scope.as_ref().filter(|_| is_same_root);
        let settings = self.settings;
        // An empty store has no files to put on hold, so files can be read while the walk is still running. A rule's
        // folder must be found first, though.
        let reads_during_walk = self.known == 0
            && settings.source.rules.is_empty()
            && self.root_identity.as_ref().is_none_or(|root_identity| root_identity.nested.is_empty());
        self.follower().begin(&settings.source.rules)?;
        if reads_during_walk {
            let root_identity = self.root_identity_with(&[]);
            self.data.update_persisted(|persisted| {
                persisted.root_identity = Some(root_identity);
                persisted.offline = None;
            })?;
        }

        // Interrupted writes are recovered first. Otherwise a note that one of them moved aside would look deleted.
        if is_same_root {
            let no_path_is_verified = |_: &str| false;
            crate::write::recover_all(self.source, self.data, &mut *self.session, &no_path_is_verified)?;
        }
        let started = Instant::now();
        if settings.rules.mirrors && scope.is_none() {
            self.found.lists = lists::of_root(&*self.data.access_table()?, &mut *self.session)?;
        }
        self.walk(scope, reads_during_walk, mount == MountCheck::Different)?;
        outcome.walk_time = if reads_during_walk { Duration::ZERO } else { started.elapsed() };
        self.watch_listed_folders();

        let unchanged = lookalikes::take_unchanged(&mut self.found, mount == MountCheck::Same);
        self.confirm_vanished(scope.is_some())?;
        let holds = if reads_during_walk { Vec::new() } else { self.holds(mount, &earlier_holds)? };
        self.store_permissions(&holds)?;
        self.store_what_is_not_held(&holds, unchanged)?;
        if settings.rules.mirrors && scope.is_none() && holds.is_empty() {
            lists::forget_unused(self.data, &self.found)?;
        }
        let is_tidy = self.tidy_after_writes(&holds)?;

        outcome.needs_retry = !is_tidy || !holds.is_empty() || self.found.needs_retry;
        for (path, until) in std::mem::take(&mut self.found.postponed) {
            self.source.scan_queue.look_at([path], until.saturating_duration_since(Instant::now()));
        }
        self.publish(holds, scope)?;
        enqueue(self.source, Stage::Extraction, std::mem::take(&mut self.ingest.documents));
        self.source.recheck_later(std::mem::take(&mut self.ingest.to_recheck));
        Ok(())
    }

    /// Compares the folders with the store. With `read`, it also reads new and changed files as it finds them.
    fn walk(&mut self, scope: Option<&Scope>, read: bool, has_moved: bool) -> Step<()> {
        let cooldowns = if self.job.is_requested { HashMap::new() } else { self.source.cooldowns.current() };
        let mut walk = Walk::new(self.data, &self.settings.rules, self.job.request.full, has_moved, cooldowns, scope)?;
        self.run_operations(Some(&mut walk), read)?;
        match self.found.root_fault.take() {
            Some(fault) => Err(fault.into()),
            None => Ok(()),
        }
    }

    fn follower(&mut self) -> Follower<'_> {
        Follower { data: self.data, session: &mut *self.session, at_once: self.settings.config.io_concurrency }
    }

    /// Stores who may see what, which must be in force before anything new is.
    fn store_permissions(&mut self, holds: &[Hold]) -> Step<()> {
        if !self.settings.source.is_restricted() || is_held(holds, "") {
            return Ok(());
        }
        // In an outage every list may seem unreadable, and every folder lost.
        self.check_root()?;
        let at_once = self.settings.config.io_concurrency;
        Follower { data: self.data, session: &mut *self.session, at_once }.follow(&self.found)?;
        self.found.lists.retain(|(place, _)| !is_held(holds, lists::path_of(place)));
        Ok(self.data.set_lists(&std::mem::take(&mut self.found.lists))?)
    }

    /// Asks for change events, which only folders on a local disk give.
    fn watch_listed_folders(&self) {
        let Some(watcher) = self.source.context.watcher.as_ref().filter(|_| self.root.on_local_disk) else { return };
        let is_local =
            |dir: &&String| self.root.nested.iter().all(|mount| mount.is_local_disk() || !is_within(dir, &mount.point));
        watcher.watch(&self.root, self.found.listed.iter().filter(is_local).cloned().collect());
        self.source.runtime.lock().watched_root = Some(self.root.path.clone());
    }

    /// Reads the new and changed files, removes those that are gone, and makes it all searchable.
    /// `unchanged` are the files that only look a little different.
    fn store_what_is_not_held(&mut self, holds: &[Hold], mut unchanged: Vec<(String, FileStat)>) -> Step<()> {
        self.found.vanished.retain(|path| !is_held(holds, path));
        self.found.wanted.retain(|wanted| !is_held(holds, &wanted.path));
        self.run_operations(None, true)?;

        let withdrawn = self.denied_twice()?;
        let mut gone = [&self.found.vanished[..], &self.found.safe_to_remove, &withdrawn].concat();
        gone.retain(|path| !is_held(holds, path));
        unchanged.retain(|(path, _)| !is_held(holds, path));
        self.check_root()?;
        self.ingest.flush()?;
        self.ingest.remove(&gone)?;
        self.ingest.set_stats(&unchanged)?;
        self.found
            .lost_names
            .retain(|path| !is_held(holds, path) && !holds.iter().any(|hold| is_within(&hold.folder, path)));
        self.found.names.retain(|(path, _)| !is_held(holds, path));
        self.ingest.store_names(&self.found.lost_names, &self.found.names)?;
        Ok(catch_up(self.source, self.data)?)
    }

    /// Settles interrupted writes, and breaks abandoned locks. False if any of either is left.
    fn tidy_after_writes(&mut self, holds: &[Hold]) -> Step<bool> {
        let session = &mut *self.session;
        let is_settled = crate::write::recover_all(self.source, self.data, session, &|path| !is_held(holds, path))?;
        self.found.locks.retain(|lock| !is_held(holds, lock));
        let is_unlocked = crate::write::sweep_locks(self.source, self.data, session, &self.found.locks);
        Ok(is_settled && is_unlocked)
    }

    /// Keeps many operations in flight until the walk, and with `read` the wanted files too, are done.
    fn run_operations(&mut self, mut walk: Option<&mut Walk<'_>>, read: bool) -> Step<()> {
        let is_first_scan = read && walk.is_some();
        let mut in_flight: HashMap<Ticket, Purpose> = HashMap::new();
        loop {
            while in_flight.len() < self.settings.config.io_concurrency {
                // The walk runs ahead of the reads, so that progress has a total.
                let may_walk = !read || self.found.wanted.len() < MAX_WANTED;
                let prefers_reading = read && in_flight.len() % 2 == 1;
                let mut walk_on =
                    || walk.as_mut().filter(|_| may_walk)?.next().map(|(op, task)| (op, Purpose::Walk(task)));
                let mut read_on = || {
                    read.then(|| self.ingest.next(&mut self.found.wanted))?
                        .map(|(op, wanted)| (op, Purpose::Read(wanted)))
                };
                let next = if prefers_reading { read_on().or_else(walk_on) } else { walk_on().or_else(read_on) };
                let Some((op, purpose)) = next else { break };
                in_flight.insert(self.session.submit(op), purpose);
            }
            if let Some(progress) = &mut self.source.runtime.lock().progress {
                progress.folders_listed = self.found.listed.len() as u64;
                progress.files_read = self.ingest.tally.files_read;
                progress.files_to_read = self.found.to_read;
            }
            if in_flight.is_empty() {
                return Ok(());
            }
            let (ticket, reply) = self.source.track_wait(|| self.session.next())?;
            match (in_flight.remove(&ticket), &mut walk) {
                (Some(Purpose::Walk(task)), Some(walk)) => walk.take(task, reply, &mut self.found)?,
                (Some(Purpose::Read(wanted)), _) => self.ingest.take(wanted, reply, &mut self.found)?,
                _ => {}
            }
            if is_first_scan && self.found.lists.len() >= LISTS_AT_ONCE {
                self.data.set_lists(&std::mem::take(&mut self.found.lists))?;
            }
            // A first scan may meet millions of names. One that replaces another has to wait until that is removed.
            if is_first_scan && self.found.names.len() >= NAMES_AT_ONCE && self.found.lost_names.is_empty() {
                self.ingest.store_names(&[], &std::mem::take(&mut self.found.names))?;
            }
        }
    }

    /// Confirms that the vanished files are gone, and that the share was not just away during the walk. It checks some
    /// files known to exist (the witnesses), each vanished file, the witnesses again, and then the root.
    fn confirm_vanished(&mut self, is_partial: bool) -> Step<()> {
        self.spare_written_files()?;
        if self.found.vanished.is_empty() {
            return Ok(());
        }
        let witnesses = self.choose_witnesses(is_partial)?;
        let mut look = |paths: &[String]| stat_all(&mut *self.session, paths, self.settings.config.io_concurrency);
        let before = look(&witnesses)?;
        let again = look(&self.found.vanished)?;
        let after = look(&witnesses)?;
        let witnessed = match witnesses.is_empty() {
            true => !self.found.needs_retry,
            false => before.iter().any(Result::is_ok) && after.iter().any(Result::is_ok),
        };
        let is_absent = |stat: &Result<Meta, Fault>| match stat {
            Ok(meta) => meta.kind != Kind::File,
            Err(fault) => fault.kind == FaultKind::NotFound,
        };
        // If the witnesses are missing, or any vanished file is back or cannot be checked, none counts as gone.
        if !witnessed || !again.iter().all(is_absent) {
            for path in std::mem::take(&mut self.found.vanished) {
                self.found.mark_unchecked(path);
            }
        }
        self.check_root()
    }

    /// Takes the files that a write may have moved or removed off the list of vanished ones.
    fn spare_written_files(&mut self) -> Step<()> {
        // The files that writes have removed or locked during this scan are left out of the known count.
        self.known = self.known.min(self.data.store.reader()?.count_within("")?);
        let written_meanwhile =
            self.found.vanished.extract_if(.., |path| self.source.path_locks.is_overtaken(path)).count();
        self.known = self.known.saturating_sub(written_meanwhile as u64);
        // If a missing note's lock exists, a write may only have moved the note aside.
        if !self.found.locks.is_empty() {
            let vanished = std::mem::take(&mut self.found.vanished).into_iter();
            let (locked, gone): (Vec<_>, _) = vanished.partition(|path| self.found.locks.contains(&lock_path(path)));
            self.found.vanished = gone;
            for path in locked {
                self.found.mark_unchecked(path);
            }
        }
        Ok(())
    }

    /// A few files that should exist, and so show that the share is still there.
    fn choose_witnesses(&self, is_partial: bool) -> Step<Vec<String>> {
        let new_files = self.found.wanted.iter().take(WITNESSES).map(|wanted| &wanted.path);
        let mut witnesses: Vec<String> = self.found.witnesses.iter().chain(new_files).cloned().collect();
        let is_all_local = |identity: &RootIdentity| identity.is_trusted(&self.root) && identity.nested.is_empty();
        // A partial scan may have seen no other file. If the volume could be missing, recently changed files are
        // checked.
        if witnesses.is_empty() && is_partial && !self.root_identity.as_ref().is_some_and(is_all_local) {
            witnesses.extend(self.data.store.reader()?.recent(WITNESSES)?.into_iter().map(|document| document.path));
        }
        Ok(witnesses)
    }

    /// Gives the scan up if the root or its mounts have changed since it began.
    fn check_root(&mut self) -> Step<()> {
        let now = self.session.probe()?;
        let identity_of = |root: &Root| RootIdentity::new(root, self.nested_of(root), None);
        if identity_of(&now) == identity_of(&self.root) {
            return Ok(());
        }
        let gone = RootIdentity::new(&self.root, Vec::new(), None).check(&now) == MountCheck::Gone;
        let reason = if gone { MOUNT_GONE } else { "its folder or mount changed during a scan" };
        Err(Abort::Offline(reason.to_owned()))
    }

    /// The holds that are in force after this scan. Files that have only moved cause none.
    fn holds(&mut self, mount: MountCheck, earlier: &[Hold]) -> Step<Vec<Hold>> {
        let is_confirmed =
            |hold: &Hold| self.job.request.confirm && earlier.iter().any(|old| is_within(&hold.folder, &old.folder));
        let mut holds = self.judge(mount, earlier, &BTreeSet::new())?;
        holds.retain(|hold| !is_confirmed(hold));
        if !holds.is_empty() && !self.found.vanished.is_empty() {
            let moved = self.find_moved()?;
            if !moved.is_empty() {
                let still = self.judge(mount, earlier, &moved)?;
                holds.retain(|hold| still.iter().any(|other| other.folder == hold.folder));
            }
        }
        // An earlier hold stays if some of its files could not be checked.
        for old in earlier.iter().filter(|_| !self.job.request.confirm) {
            let unseen =
                self.found.unchecked.iter().any(|path| is_within(path, &old.folder) || is_within(&old.folder, path));
            if unseen && !holds.iter().any(|hold| is_within(&old.folder, &hold.folder)) {
                holds.push(old.clone());
            }
        }
        Ok(holds)
    }

    fn judge(&self, mount: MountCheck, earlier: &[Hold], moved: &BTreeSet<String>) -> Step<Vec<Hold>> {
        let evidence = Evidence {
            found: &self.found,
            moved,
            known: self.known,
            different_mount: mount == MountCheck::Different,
            trusted: self.root_identity.as_ref().is_some_and(|root_identity| root_identity.is_trusted(&self.root)),
            old_mounts: self.root_identity.as_ref().map_or(&[], |root_identity| &root_identity.nested),
            current_mounts: &self.nested_of(&self.root),
            earlier_holds: earlier,
        };
        Ok(evidence.holds(&self.data.store.reader()?)?)
    }

    /// The vanished files whose content has turned up at a new path. Reads only new files of the same sizes.
    fn find_moved(&mut self) -> Step<BTreeSet<String>> {
        let new: Vec<String> =
            self.found.wanted.iter().filter(|wanted| !wanted.is_indexed).map(|wanted| wanted.path.clone()).collect();
        let mut lost = HashMap::<Version, Vec<String>>::new();
        let mut sizes = BTreeSet::new();
        let mut moved = BTreeSet::new();
        let reader = self.data.store.reader()?;
        for path in self.found.vanished.iter().filter(|_| !new.is_empty()) {
            if let Some(document) = reader.document(path)? {
                sizes.insert(document.stat.size);
                lost.entry(document.version).or_default().push(document.path);
            }
        }
        let stats = stat_all(&mut *self.session, &new, self.settings.config.io_concurrency)?;
        let alike =
            new.into_iter().zip(stats).filter(|(_, stat)| stat.as_ref().is_ok_and(|meta| sizes.contains(&meta.size)));
        let limit = self.settings.rules.max_file_bytes;
        let reads = alike.map(|(path, _)| (Op::Read { path, limit }, ()));
        each(&mut *self.session, reads, 4, |(), reply| {
            if let Ok(Reply::Content(content)) = reply {
                moved.extend(lost.get_mut(&version_of(&content)).and_then(Vec::pop));
            }
        })?;
        Ok(moved)
    }

    /// Returns the served files to remove because access to them was withdrawn. Access must be denied in two scans in a
    /// row, and once more now, while another file opens just before and after.
    fn denied_twice(&mut self) -> Step<Vec<String>> {
        let earlier = self.source.runtime.lock().denied.clone();
        let mut withdrawn = Vec::new();
        let reader = self.data.store.reader()?;
        // A partial scan may have seen no other file, so recently changed files serve as witnesses too.
        let recent = if self.found.denied.is_empty() { Vec::new() } else { reader.recent(WITNESSES)? };
        let witnesses: Vec<&String> =
            self.found.witnesses.iter().chain(recent.iter().map(|document| &document.path)).collect();
        let others_open = |session: &mut dyn Session| witnesses.iter().any(|witness| session.read(witness, 0).is_ok());
        for place in &self.found.denied {
            let mut served = reader.paths_within(place)?;
            served.extend(reader.document(place)?.map(|document| document.path));
            let session = &mut *self.session;
            let is_restricted = !served.is_empty()
                && earlier.contains(place)
                && others_open(session)
                && session.read(place, 0).is_err_and(|fault| fault.kind == FaultKind::Denied)
                && others_open(session);
            if is_restricted {
                withdrawn.append(&mut served);
            }
            self.found.needs_retry |= !served.is_empty();
            // Schedules the second scan, since polling may be off.
            if !served.is_empty() && !earlier.contains(place) {
                self.ingest.to_recheck.push(place.clone());
            }
        }
        Ok(withdrawn)
    }

    /// The mounts inside the source that hold anything it indexes.
    fn nested_of(&self, root: &Root) -> Vec<ymem_backend::Mount> {
        root.nested
            .iter()
            .filter(|mount| self.settings.rules.folder_path_exclusion(&mount.point).is_none())
            .cloned()
            .collect()
    }

    /// The root as it is now, except for the mounts in held folders, which stay as they were.
    fn root_identity_with(&self, holds: &[Hold]) -> RootIdentity {
        let is_held = |mount: &ymem_backend::Mount| is_held(holds, &mount.point);
        let mut nested: Vec<_> = self.nested_of(&self.root).into_iter().filter(|mount| !is_held(mount)).collect();
        let recorded = self.root_identity.iter().flat_map(|root_identity| &root_identity.nested);
        nested.extend(recorded.filter(|mount| is_held(mount)).cloned());
        RootIdentity::new(&self.root, nested, self.root_identity.as_ref())
    }

    /// Puts what the scan has found into the source's state, where health reports and writes see it.
    fn publish(&mut self, holds: Vec<Hold>, scope: Option<&Scope>) -> DataResult<()> {
        let all_held = holds.iter().any(|hold| hold.folder.is_empty());
        let root_identity = self.root_identity_with(&holds);
        let now = now_seconds();
        let found = std::mem::take(&mut self.found);
        let mut runtime = self.source.runtime.lock();
        // A scan of part of the source replaces only what is known of that part.
        let elsewhere = |path: &String| scope.is_some_and(|scope| !is_in_scope(scope, path));
        runtime.skipped.retain(|path, _| elsewhere(path));
        runtime.skipped.extend(found.skipped);
        runtime.denied.retain(elsewhere);
        runtime.denied.extend(found.denied);
        // A write may have failed to store its file after this scan looked at it.
        let stays_unchecked = |path: &&String| elsewhere(path) || self.source.path_locks.is_overtaken(path);
        let still_unchecked = runtime.unchecked.iter().filter(stays_unchecked).cloned();
        runtime.unchecked = Arc::new(still_unchecked.chain(found.unchecked).collect());
        if scope.is_none() {
            runtime.ignored = found.ignored;
        }
        let checked_at = if all_held { runtime.checked_at } else { Some(now) };
        runtime.checked_at = checked_at;
        drop(runtime);
        self.data.update_persisted(|persisted| {
            if persisted.offline.is_some() || persisted.holds != holds || !persisted.complete {
                match holds.first() {
                    Some(hold) => {
                        let reason = hold.describe(holds.len() - 1, &persisted.name);
                        tracing::warn!(source = persisted.name, ?reason, "held");
                    }
                    None if persisted.complete => tracing::info!(source = persisted.name, "online again"),
                    None => {}
                }
                persisted.checked_at = checked_at.or(persisted.checked_at);
            }
            persisted.offline = None;
            persisted.holds = holds;
            persisted.complete = true;
            if !all_held {
                persisted.root_identity = Some(root_identity);
            }
        })
    }
}
