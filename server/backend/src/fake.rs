//! A share in memory that fails in every way a real one does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ymem_extract::{Extracted, Listing};
use ymem_model::{Problem, is_within, join, split};

use crate::mounts::Mount;
use crate::protocol::{Content, Entry, Fault, FaultKind, Kind, Meta, Op, Reply, Resolved, Root};
use crate::sandbox::{TakeMember, Task};
use crate::session::{Backend, Session, Ticket};

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Availability {
    #[default]
    Up,
    /// The share is unmounted, so the empty folder under the mount point is seen.
    Unmounted,
    RootMissing,
    /// The mount is unchanged, but its root is empty and gives no error.
    NoVolume,
    Dead,
    Hung,
    /// The root can be listed, but access to everything in it is denied.
    Forbidden,
}

/// What becomes of one operation.
pub enum Injection {
    Runs,
    Fails(FaultKind),
    /// A listing ends after this many names, with no error.
    Short(usize),
    /// The worker hangs on it, and finishes it at [`FakeShare::unstick`].
    Sticks,
}

type Injector = Box<dyn FnMut(&mut FakeShare, &Op) -> Injection + Send>;

#[derive(Default)]
pub struct FakeShare {
    /// Content and mtime. A folder exists while it holds a file.
    pub files: BTreeMap<String, (Vec<u8>, i64)>,
    /// The folders that were created through the share, which exist while they are empty too.
    pub folders: BTreeSet<String>,
    /// The file that a program has open.
    pub open_file: Option<String>,
    pub availability: Availability,
    pub ignores_case: bool,
    /// Called before every operation.
    pub injector: Option<Injector>,
    stuck: Vec<Op>,
    clock: i64,
}

fn fault<T>(kind: FaultKind) -> Result<T, Fault> {
    Err(Fault::new(kind, format!("{kind:?}")))
}

impl FakeShare {
    pub fn write(&mut self, path: &str, text: &str) {
        self.clock += 1;
        self.files.insert(path.to_owned(), (text.into(), self.clock));
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.files.get(path).map(|(bytes, _)| String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn unstick(&mut self) {
        for op in std::mem::take(&mut self.stuck).into_iter() {
            drop(self.run(op, usize::MAX));
        }
    }

    fn root(&self) -> Result<Root, Fault> {
        let (point, fs_type) = match self.availability {
            Availability::RootMissing => return fault(FaultKind::NotFound),
            Availability::Dead => return fault(FaultKind::Io),
            Availability::Hung => return fault(FaultKind::Stalled),
            Availability::Unmounted => ("/", "ext4"),
            Availability::Up | Availability::NoVolume | Availability::Forbidden => ("/mnt/nas", "cifs"),
        };
        let mount = Mount { point: point.into(), fs_type: fs_type.into(), source: fs_type.into() };
        Ok(Root {
            path: "/mnt/nas".into(),
            on_local_disk: mount.is_local_disk(),
            mount: Some(mount),
            ..Root::default()
        })
    }

    fn file(&self, path: &str) -> Option<&(Vec<u8>, i64)> {
        let in_other_case =
            || self.files.iter().find(|(other, _)| self.ignores_case && other.eq_ignore_ascii_case(path));
        self.files.get(path).or_else(|| Some(in_other_case()?.1))
    }

    fn lstat(&self, path: &str) -> Result<Meta, Fault> {
        let meta = |kind, size, mtime_ns| {
            Ok(Meta { kind, size, mtime_ns, mode: 0o644, uid: 0, gid: 0, ctime_ns: 0, inode: 0 })
        };
        match self.file(path) {
            _ if path.is_empty() => meta(Kind::Dir, 0, 0),
            _ if self.availability == Availability::Forbidden => fault(FaultKind::Denied),
            _ if self.availability != Availability::Up => fault(FaultKind::NotFound),
            Some((bytes, mtime)) => meta(Kind::File, bytes.len() as u64, *mtime),
            None if self.folders.iter().any(|folder| is_within(folder, path)) => meta(Kind::Dir, 0, 0),
            None if self.files.range(format!("{path}/")..).next().is_some_and(|(other, _)| is_within(other, path)) => {
                meta(Kind::Dir, 0, 0)
            }
            None => fault(FaultKind::NotFound),
        }
    }

    fn run(&mut self, op: Op, most_names: usize) -> Result<Reply, Fault> {
        Ok(match op {
            Op::Probe => Reply::Root(self.root()?),
            _ if self.availability == Availability::Dead => return fault(FaultKind::Io),
            Op::List { dir } => {
                self.lstat(&dir)?;
                let prefix = join(&dir, "");
                let is_visible = matches!(self.availability, Availability::Up | Availability::Forbidden);
                let files = self.files.keys().map(|path| (path, Kind::File));
                let all = files.chain(self.folders.iter().map(|path| (path, Kind::Dir))).filter(|_| is_visible);
                let names: BTreeMap<&str, Kind> = all
                    .filter_map(|(path, kind)| Some((path.strip_prefix(&prefix)?, kind)))
                    .map(|(rest, kind)| rest.split_once('/').map_or((rest, kind), |(name, _)| (name, Kind::Dir)))
                    .collect();
                Reply::Listing(
                    names
                        .into_iter()
                        .take(most_names)
                        .map(|(name, kind)| Entry { name: name.into(), kind, meta: None })
                        .collect(),
                )
            }
            Op::Stat { dir, names } => Reply::Stats(names.iter().map(|name| self.lstat(&join(&dir, name))).collect()),
            Op::DropCache { .. } => Reply::Done,
            Op::Resolve { path } => Reply::Resolved(Resolved { meta: self.lstat(&path).ok(), path }),
            Op::Read { path, .. } => {
                let meta = self.lstat(&path)?;
                let bytes = self.file(&path).map_or_else(|| fault(FaultKind::NotFound), |file| Ok(file.0.clone()))?;
                Reply::Content(Content { meta, bytes: Some(bytes), unsettled: false })
            }
            change => self.change(change).map(|()| Reply::Done)?,
        })
    }

    fn change(&mut self, op: Op) -> Result<(), Fault> {
        if self.availability != Availability::Up {
            return fault(FaultKind::Io);
        }
        match op {
            Op::CreateFolders { dir } => self.folders.extend(Some(dir).filter(|dir| !dir.is_empty())),
            Op::CreateFolder { dir } if self.lstat(&dir).is_ok() => return fault(FaultKind::Changed),
            Op::CreateFolder { dir } => {
                self.lstat(split(&dir).0)?;
                self.folders.insert(dir);
            }
            Op::RemoveFolder { dir } => {
                self.lstat(&dir)?;
                if self.files.keys().chain(&self.folders).any(|path| *path != dir && is_within(path, &dir)) {
                    return fault(FaultKind::Io);
                }
                self.folders.remove(&dir);
            }
            Op::Stage { temp, bytes, .. } => {
                self.lstat(split(&temp).0)?;
                self.write(&temp, &String::from_utf8_lossy(&bytes));
            }
            Op::Rename { from, to, moving, replacing } => {
                if self.lstat(&to).ok() != replacing || (moving.is_some() && self.lstat(&from).ok() != moving) {
                    return fault(FaultKind::Changed);
                }
                self.rename(&from, &to)?;
            }
            Op::Remove { path } => self.files.remove(&path).map_or_else(|| fault(FaultKind::NotFound), |_| Ok(()))?,
            _ => {}
        }
        Ok(())
    }

    /// Renames as Linux's SMB client does: a rename over an open file deletes that file, and then fails.
    fn rename(&mut self, from: &str, to: &str) -> Result<(), Fault> {
        let is_folder = self.lstat(from)?.kind == Kind::Dir;
        self.lstat(split(to).0)?;
        match self.open_file.as_deref() {
            Some(open) if is_folder && is_within(open, from) => return fault(FaultKind::Denied),
            Some(open) if open == to => {
                self.files.remove(to);
                return fault(FaultKind::Denied);
            }
            _ => {}
        }
        let moved = |path: String| if is_within(&path, from) { path.replacen(from, to, 1) } else { path };
        self.files.remove(to);
        self.files = std::mem::take(&mut self.files).into_iter().map(|(path, file)| (moved(path), file)).collect();
        self.folders = std::mem::take(&mut self.folders).into_iter().map(moved).collect();
        self.open_file = self.open_file.take().map(moved);
        Ok(())
    }
}

pub struct FakeBackend(pub Arc<Mutex<FakeShare>>);

impl Backend for FakeBackend {
    fn open(&self, _timeout: Duration) -> Result<Box<dyn Session>, Fault> {
        let root = self.0.lock().root()?;
        Ok(Box::new(FakeSession {
            world: self.0.clone(),
            root,
            pending: Vec::new(),
            order: fastrand::Rng::with_seed(0),
            next_ticket: 0,
            has_stalled: false,
        }))
    }

    fn is_quiet(&self, _fence: &str) -> bool {
        self.0.lock().stuck.is_empty()
    }

    fn maintain(&self) -> Option<Duration> {
        None
    }

    fn close(&self) {}
}

struct FakeSession {
    world: Arc<Mutex<FakeShare>>,
    root: Root,
    pending: Vec<(Ticket, Op)>,
    order: fastrand::Rng,
    next_ticket: Ticket,
    has_stalled: bool,
}

impl Session for FakeSession {
    fn root(&self) -> &Root {
        &self.root
    }

    fn fence(&self) -> String {
        String::new()
    }

    fn submit(&mut self, op: Op) -> Ticket {
        self.next_ticket += 1;
        self.pending.push((self.next_ticket, op));
        self.next_ticket
    }

    fn next(&mut self) -> Result<(Ticket, Result<Reply, Fault>), Fault> {
        let (ticket, op) = self.pending.swap_remove(self.order.usize(..self.pending.len()));
        if self.has_stalled {
            return fault(FaultKind::Stalled);
        }
        let mut world = self.world.lock();
        let mut injector = world.injector.take();
        let injection = injector.as_mut().map_or(Injection::Runs, |inject| inject(&mut world, &op));
        world.injector = injector;
        self.has_stalled = matches!(injection, Injection::Sticks | Injection::Fails(FaultKind::Stalled));
        Ok((
            ticket,
            match injection {
                _ if world.availability == Availability::Hung => return fault(FaultKind::Stalled),
                Injection::Sticks => {
                    world.stuck.push(op);
                    return fault(FaultKind::Stalled);
                }
                Injection::Fails(kind) => fault(kind),
                Injection::Short(names) => world.run(op, names),
                Injection::Runs => world.run(op, usize::MAX),
            },
        ))
    }
}

/// Stands in for the child process that parses documents. A document's text is its bytes.
pub struct Sandbox;

impl Sandbox {
    pub fn start() -> std::io::Result<Self> {
        Ok(Self)
    }

    pub fn is_alive(&mut self) -> bool {
        true
    }

    pub fn extract(&mut self, task: Task<'_>) -> Option<Result<Extracted, Problem>> {
        Some(Ok(Extracted { text: String::from_utf8_lossy(task.bytes).into_owned(), ..Extracted::default() }))
    }

    pub fn list(&mut self, _: Task<'_>) -> Option<Listing> {
        Some(Listing::default())
    }

    pub fn unpack(&mut self, _: Task<'_>, _: Vec<usize>, _: TakeMember<'_>) -> Option<Result<(), Problem>> {
        Some(Ok(()))
    }
}
