//! Compares a source's folders with its store. It only observes: nothing is stored or removed here.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use ymem_acl::{AccessTable, Place};
use ymem_backend::batches::{NAMES_PER_STAT, fault_of, stats_of};
use ymem_backend::rules::{MAX_DEPTH, Reason, Rules};
use ymem_backend::{Entry, Fault, FaultKind, Kind, Meta, Op, Reply, Resolved, is_lock_name, is_own_name};
use ymem_extract::Method;
use ymem_model::{PRIVATE, Problem, RECORDS, Zone, ancestors, join, split};
use ymem_store::{FileStat, KnownFile, Reader};
use ymem_text::name_key;

use super::findings::{Findings, Lookalike, Wanted};
use super::lists;
use super::lookalikes::is_same_time;
use super::names::{FolderNames, NameCheck};
use crate::source::{Covered, DataResult, Scope, SourceData, file_stat};

/// How many known files are checked to show that the share is still there.
pub(super) const WITNESSES: usize = 8;
/// At most this many ignored images are listed as skipped, so that they do not crowd out real problems.
const IMAGES_LISTED: u64 = 20;

/// Something that the store has and a listing lacks.
pub(super) struct Missing {
    name: String,
    /// `None` for a folder.
    file: Option<KnownFile>,
    /// The listing has the same name in another case or Unicode form.
    has_twin: bool,
}

/// A folder whose listing is being compared with the store.
struct Folder {
    dir: String,
    /// What the store has in it, and no entry has matched so far.
    files: HashMap<String, KnownFile>,
    folders: BTreeSet<String>,
    names: FolderNames,
    /// The known files that were listed without their metadata.
    to_compare: Vec<KnownFile>,
    /// The files and folders whose access lists are to be read.
    need_lists: Vec<Place>,
}

pub(super) enum Task {
    /// Lists `dir`, and handles the names in `only`, or all names if that is `None`.
    List {
        dir: String,
        only: Option<BTreeSet<String>>,
    },
    Compare {
        dir: String,
        files: Vec<KnownFile>,
    },
    Search {
        dir: String,
        missing: Vec<Missing>,
    },
    CheckNames {
        dir: String,
        checks: Vec<NameCheck>,
    },
    ReadLists {
        dir: String,
        places: Vec<Place>,
    },
    /// On a case-insensitive share `lstat` finds a renamed file by its old name, so a second listing decides.
    ListAgain {
        dir: String,
        missing: Missing,
    },
    Follow {
        path: String,
        known: Option<KnownFile>,
    },
}

pub(super) struct Walk<'a> {
    data: &'a SourceData,
    rules: &'a Rules,
    reread: bool,
    /// The files were last seen on another mount, or by another protocol.
    has_moved: bool,
    /// The stored access lists, if the source mirrors permissions.
    lists: Option<Arc<AccessTable>>,
    /// All that is under any rule.
    ruled: Covered,
    /// The files whose changes are not to be read yet, and until when.
    cooldowns: HashMap<String, Instant>,
    /// A stack, so that files are checked soon after their folder is listed, while the share's cache has them.
    tasks: Vec<Task>,
    scope: Option<&'a Scope>,
}

/// Whether `scope` names `path`, or a folder above it.
pub(super) fn is_in_scope(scope: &Scope, path: &str) -> bool {
    ancestors(path).map(split).any(|(dir, name)| scope.get(dir).is_some_and(|names| names.contains(name)))
}

impl<'a> Walk<'a> {
    pub fn new(
        data: &'a SourceData,
        rules: &'a Rules,
        reread: bool,
        has_moved: bool,
        cooldowns: HashMap<String, Instant>,
        scope: Option<&'a Scope>,
    ) -> DataResult<Self> {
        let lists = rules.mirrors.then(|| data.access_table()).transpose()?;
        let ruled = data.rule_folders.covered(rules.ruled.iter().map(String::as_str));
        let mut walk = Self { data, rules, reread, has_moved, lists, ruled, cooldowns, tasks: Vec::new(), scope };
        match scope {
            None => walk.enter(String::new()),
            // A folder inside another one of the scope is skipped, since the walk of the outer one reaches it.
            Some(scope) => {
                let tops = scope.iter().filter(|(dir, _)| !is_in_scope(scope, dir));
                walk.tasks =
                    tops.map(|(dir, names)| Task::List { dir: dir.clone(), only: Some(names.clone()) }).collect();
            }
        }
        Ok(walk)
    }

    fn enter(&mut self, dir: String) {
        self.tasks.push(Task::List { dir, only: None });
    }

    pub fn next(&mut self) -> Option<(Op, Task)> {
        let task = self.tasks.pop()?;
        let op = match &task {
            Task::List { dir, .. } | Task::ListAgain { dir, .. } => Op::List { dir: dir.clone() },
            Task::Compare { dir, files } => {
                Op::Stat { dir: dir.clone(), names: files.iter().map(|file| file.name.clone()).collect() }
            }
            Task::Search { dir, missing } => {
                Op::Stat { dir: dir.clone(), names: missing.iter().map(|item| item.name.clone()).collect() }
            }
            Task::CheckNames { dir, checks } => {
                Op::Stat { dir: dir.clone(), names: checks.iter().map(|check| check.name.clone()).collect() }
            }
            Task::ReadLists { dir, places } => lists::request(dir, places),
            Task::Follow { path, .. } => Op::Resolve { path: path.clone() },
        };
        Some((op, task))
    }

    pub fn take(&mut self, task: Task, reply: Result<Reply, Fault>, found: &mut Findings) -> DataResult<()> {
        match (task, reply) {
            (Task::List { dir, only }, Ok(Reply::Listing(entries))) => {
                self.listed(dir, only.as_ref(), &entries, found)?
            }
            (Task::Compare { dir, files }, reply) => {
                for (stat, file) in stats_of(reply, files.len()).into_iter().zip(files) {
                    match stat {
                        Ok(meta) if meta.kind == Kind::File => self.compare(&dir, &file, meta, None, found),
                        Ok(_) => found.mark_unchecked(join(&dir, &file.name)),
                        Err(fault) => found.fail(join(&dir, &file.name), &fault),
                    }
                }
            }
            (Task::Search { dir, missing }, reply) => {
                for (stat, item) in stats_of(reply, missing.len()).into_iter().zip(missing) {
                    self.searched(&dir, item, stat, found)?;
                }
            }
            (Task::CheckNames { dir, checks }, reply) => {
                for (stat, check) in stats_of(reply, checks.len()).into_iter().zip(checks) {
                    check.take(&dir, stat, found);
                }
            }
            (Task::ReadLists { places, .. }, reply) => {
                self.lists.as_ref().inspect(|stored| lists::compare(stored, places, reply, found));
            }
            (Task::ListAgain { dir, missing }, Ok(Reply::Listing(entries))) => {
                let has_twin = entries.iter().any(|entry| name_key(&entry.name) == name_key(&missing.name));
                if has_twin && entries.iter().all(|entry| entry.name != missing.name) {
                    found.safe_to_remove.append(&mut self.served_at(&dir, &missing)?);
                } else {
                    found.mark_unchecked(join(&dir, &missing.name));
                }
            }
            (Task::Follow { path, known }, Ok(Reply::Resolved(target))) => {
                self.followed(path, known, Ok(target), found)
            }
            (Task::Follow { path, known }, Err(fault)) if fault.kind == FaultKind::BadLink => {
                self.followed(path, known, Err(fault), found)
            }
            (Task::ListAgain { dir, missing }, _) => found.mark_unchecked(join(&dir, &missing.name)),
            (Task::List { dir, .. }, reply) if dir.is_empty() => found.root_fault = Some(fault_of(reply)),
            (Task::List { dir: path, .. } | Task::Follow { path, .. }, reply) => found.fail(path, &fault_of(reply)),
        }
        Ok(())
    }

    fn listed(
        &mut self,
        dir: String,
        only: Option<&BTreeSet<String>>,
        entries: &[Entry],
        found: &mut Findings,
    ) -> DataResult<()> {
        let is_asked = |name: &String| only.is_none_or(|names| names.contains(name));
        let reader = self.data.store.reader()?;
        let known = reader.files_in(&dir)?.into_iter().filter(|file| is_asked(&file.name));
        let files = known.map(|file| (file.name.clone(), file)).collect();
        let mut folders = reader.folders_in(&dir)?;
        folders.retain(is_asked);
        let names = FolderNames::new(reader.names_in(&dir)?.into_iter().filter(|(name, _)| is_asked(name)));
        let mut folder = Folder { dir, files, folders, names, to_compare: Vec::new(), need_lists: Vec::new() };
        let is_folder_named =
            |entry: &Entry, name: &str| entry.kind == Kind::Dir && entry.name.eq_ignore_ascii_case(name);
        let hides_private = self.rules.hides_private && entries.iter().any(|entry| is_folder_named(entry, RECORDS));

        let locks = entries.iter().filter(|entry| entry.kind == Kind::Dir && is_lock_name(&entry.name));
        found.locks.extend(locks.map(|entry| join(&folder.dir, &entry.name)));
        for entry in entries.iter().filter(|entry| is_asked(&entry.name) && !is_own_name(&entry.name)) {
            let reason = match entry.kind {
                Kind::Dir if hides_private && is_folder_named(entry, PRIVATE) => Some(Reason::Private),
                Kind::File | Kind::Special => self.rules.file_exclusion(&folder.dir, &entry.name),
                Kind::Dir | Kind::Link | Kind::BadName => self.rules.folder_exclusion(&folder.dir, &entry.name),
            };
            self.note_name(&mut folder, entry, reason, found);
            match reason {
                Some(reason) => self.leave_out(&mut folder, &entry.name, reason, &reader, found)?,
                None => self.admit(&mut folder, entry, found),
            }
        }
        self.queue_checks(folder, entries, found);
        Ok(())
    }

    /// Notes what the catalogue and the access lists need of an entry. `reason` says why it is left out, if it is.
    fn note_name(&self, folder: &mut Folder, entry: &Entry, reason: Option<Reason>, found: &mut Findings) {
        let Folder { dir, folders, names, need_lists, .. } = folder;
        let dir = dir.as_str();
        let name = &entry.name;
        let path = || join(dir, name);
        let keeps_name = reason.is_some_and(|reason| self.rules.keeps_name(dir, name, reason));
        if entry.kind == Kind::Dir && reason.is_none() && !folders.contains(name) && !names.has_folder(name) {
            found.new_folders.push(path());
        }
        match (entry.kind, reason) {
            (Kind::File, Some(_)) if keeps_name => names.keep(dir, entry, found),
            (Kind::File, None) => names.leave_to_reading(name),
            (Kind::Dir, None) if self.rules.catalog => names.keep(dir, entry, found),
            _ => {}
        }
        match entry.kind {
            Kind::File if self.rules.mirrors && (reason.is_none() || keeps_name) => {
                need_lists.push(Place::File(path()))
            }
            Kind::Dir if self.rules.mirrors && reason.is_none() => need_lists.push(Place::Folder(path())),
            _ => {}
        }
    }

    /// Counts an entry that the rules leave out, and has what is stored for it removed.
    fn leave_out(
        &self,
        folder: &mut Folder,
        name: &str,
        reason: Reason,
        reader: &Reader<'_>,
        found: &mut Findings,
    ) -> DataResult<()> {
        let dir = folder.dir.as_str();
        // Every reader sees these counts, so names in private folders and under rules are not counted.
        let is_private = self.rules.is_memory && Zone::of(dir).owner.is_some();
        if !is_private && !self.ruled.has(dir) {
            found.ignore(reason);
            if reason == Reason::Image && found.ignored[&reason] <= IMAGES_LISTED {
                found.skip(join(dir, name), Problem::Picture);
            }
        }
        if folder.files.remove(name).is_some() {
            found.safe_to_remove.push(join(dir, name));
        }
        if folder.folders.remove(name) {
            found.safe_to_remove.append(&mut reader.paths_within(&join(dir, name))?);
        }
        Ok(())
    }

    /// Handles an entry that the rules allow.
    fn admit(&mut self, folder: &mut Folder, entry: &Entry, found: &mut Findings) {
        let dir = folder.dir.as_str();
        let name = &entry.name;
        let path = || join(dir, name);
        match entry.kind {
            Kind::File => match (folder.files.remove(name), entry.meta) {
                (Some(file), Some(meta)) => self.compare(dir, &file, meta, None, found),
                (Some(file), None) => folder.to_compare.push(file),
                (None, meta) => {
                    let size = meta.map(|meta| meta.size);
                    found.want(Wanted { path: path(), target: None, size, is_indexed: false });
                }
            },
            Kind::Dir if path().matches('/').count() >= MAX_DEPTH => {
                found.skip(path(), Problem::TooDeep { levels: MAX_DEPTH });
            }
            Kind::Dir => {
                folder.folders.remove(name);
                self.enter(path());
            }
            Kind::Link if self.rules.is_memory => {
                found.safe_to_remove.extend(folder.files.remove(name).map(|_| path()));
                found.skip(path(), Problem::LinkInMemory);
            }
            Kind::Link => self.tasks.push(Task::Follow { path: path(), known: folder.files.remove(name) }),
            Kind::Special => found.skip(path(), Problem::SpecialFile),
            Kind::BadName => found.skip(path(), Problem::NameNotUtf8),
        }
    }

    /// Queues the questions that the folder's listing has left open.
    fn queue_checks(&mut self, folder: Folder, entries: &[Entry], found: &mut Findings) {
        let Folder { dir, files, folders, names, to_compare, need_lists } = folder;
        if let Some(stored) = self.lists.as_ref().filter(|_| self.scope.is_none()) {
            found.unlisted.extend(lists::unlisted(stored, &dir, &need_lists));
        }
        self.queue_batches(need_lists, lists::AT_ONCE, |places| Task::ReadLists { dir: dir.clone(), places });
        let checks = names.finish(&dir, entries, found);
        self.queue_batches(checks, NAMES_PER_STAT, |checks| Task::CheckNames { dir: dir.clone(), checks });
        self.queue_batches(to_compare, NAMES_PER_STAT, |files| Task::Compare { dir: dir.clone(), files });
        if !files.is_empty() || !folders.is_empty() {
            let twins: HashSet<String> = entries.iter().map(|entry| name_key(&entry.name)).collect();
            let absent_files = files.into_iter().map(|(name, file)| (name, Some(file)));
            let absent = absent_files.chain(folders.into_iter().map(|name| (name, None)));
            let mut missing: Vec<Missing> =
                absent.map(|(name, file)| Missing { has_twin: twins.contains(&name_key(&name)), name, file }).collect();
            missing.sort_by(|a, b| a.name.cmp(&b.name));
            self.queue_batches(missing, NAMES_PER_STAT, |missing| Task::Search { dir: dir.clone(), missing });
        }
        found.listed.push(dir);
    }

    /// Queues a task for every `size` items. It starts at the end, so that the stack gives the first items first.
    fn queue_batches<T>(&mut self, mut items: Vec<T>, size: usize, task: impl Fn(Vec<T>) -> Task) {
        while !items.is_empty() {
            let batch = items.split_off(items.len().saturating_sub(size));
            self.tasks.push(task(batch));
        }
    }

    fn searched(
        &mut self,
        dir: &str,
        item: Missing,
        stat: Result<Meta, Fault>,
        found: &mut Findings,
    ) -> DataResult<()> {
        let path = join(dir, &item.name);
        let is_there = |meta: &Meta| {
            if item.file.is_some() { matches!(meta.kind, Kind::File | Kind::Link) } else { meta.kind == Kind::Dir }
        };
        match stat {
            Err(fault) if fault.kind != FaultKind::NotFound => found.fail(path, &fault),
            Ok(meta) if is_there(&meta) && item.has_twin => {
                self.tasks.push(Task::ListAgain { dir: dir.to_owned(), missing: item })
            }
            // The entry exists, so the listing was cut short without an error, as Linux's SMB client can do. New files
            // may be missing from it too, so the scan is retried.
            Ok(meta) if is_there(&meta) => {
                found.needs_retry = true;
                match item.file {
                    Some(file) if meta.kind == Kind::File => self.compare(dir, &file, meta, None, found),
                    Some(_) if self.rules.is_memory => found.safe_to_remove.push(path),
                    known @ Some(_) => self.tasks.push(Task::Follow { path, known }),
                    None => self.enter(path),
                }
            }
            // The folder is now a link. Its files may still be reached through it, so they would
            // never be confirmed as vanished.
            Ok(meta) if meta.kind == Kind::Link => found.safe_to_remove.append(&mut self.served_at(dir, &item)?),
            _ => found.vanished.append(&mut self.served_at(dir, &item)?),
        }
        Ok(())
    }

    fn served_at(&self, dir: &str, item: &Missing) -> DataResult<Vec<String>> {
        let path = join(dir, &item.name);
        Ok(if item.file.is_some() { vec![path] } else { self.data.store.reader()?.paths_within(&path)? })
    }

    /// Handles a resolved link. A link to an indexable file is indexed; one to a folder would only repeat files.
    fn followed(
        &mut self,
        path: String,
        known: Option<KnownFile>,
        target: Result<Resolved, Fault>,
        found: &mut Findings,
    ) {
        let (dir, name) = split(&path);
        let problem = match target {
            Err(fault) => Problem::BadLink { cause: fault.message },
            Ok(Resolved { path: real, .. }) if self.has_other_readers(&path, &real) => Problem::LinkUnderRules,
            Ok(Resolved { meta: None, .. }) => Problem::LinkToNothing,
            Ok(Resolved { meta: Some(meta), path: real }) if meta.kind == Kind::Dir => {
                Problem::LinkToFolder { folder: real }
            }
            Ok(Resolved { meta: Some(meta), path: real }) => {
                if let Some(reason) = self.rules.file_exclusion(dir, name) {
                    return found.ignore(reason);
                }
                if meta.kind == Kind::File && self.admits_target(&real) {
                    return match known {
                        Some(file) => self.compare(dir, &file, meta, Some(real), found),
                        None => {
                            found.want(Wanted { path, target: Some(real), size: Some(meta.size), is_indexed: false })
                        }
                    };
                }
                Problem::LinkToUnindexed
            }
        };
        found.vanished.extend(known.map(|_| path.clone()));
        found.skip(path, problem);
    }

    /// Whether the rules would index the file that a link leads to.
    fn admits_target(&self, target: &str) -> bool {
        let is_private = self.rules.hides_private && target.split('/').any(|part| part.eq_ignore_ascii_case(PRIVATE));
        let (dir, name) = split(target);
        !is_private && self.rules.path_exclusion(dir, name).is_none()
    }

    /// Whether someone may see the link at `path` who may not read its `target`.
    fn has_other_readers(&self, path: &str, target: &str) -> bool {
        let mut of_each_rule = self.rules.ruled.iter().map(|rule| self.data.rule_folders.covered([rule.as_str()]));
        self.rules.mirrors || of_each_rule.any(|covered| covered.has(target) && !covered.has(path))
    }

    fn has_changed(&self, stored: FileStat, seen: FileStat) -> bool {
        match (self.has_moved, self.rules.mirrors) {
            // Each protocol makes up its own modes and owners.
            (true, _) => stored.size != seen.size || !is_same_time(stored.mtime_ns, seen.mtime_ns),
            // They are in the access list, which takes effect by itself.
            (false, true) => (stored.size, stored.mtime_ns) != (seen.size, seen.mtime_ns),
            (false, false) => stored.without_identity() != seen.without_identity(),
        }
    }

    fn compare(&self, dir: &str, file: &KnownFile, meta: Meta, target: Option<String>, found: &mut Findings) {
        let stat = file_stat(meta);
        let wanted = || Wanted { path: join(dir, &file.name), target, size: Some(meta.size), is_indexed: true };
        let has_changed = self.has_changed(file.stat, stat);
        let cooldown = has_changed.then(|| self.cooldowns.get_key_value(&join(dir, &file.name))).flatten();
        if let Some((path, &until)) = cooldown {
            found.postponed.push((path.clone(), until));
            found.unchecked.insert(path.clone());
        } else if has_changed || self.reread || !Method::is_current(file.read_by) {
            found.want(wanted());
        } else if file.stat != stat {
            found.lookalikes.push(Lookalike { file: wanted(), stored: file.stat, seen: stat });
        }
        found.compared += 1;
        if found.witnesses.len() < WITNESSES {
            found.witnesses.push(join(dir, &file.name));
        }
    }
}
