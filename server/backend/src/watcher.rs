//! Change events from folders on local disks. They only bring a refresh forward: polling finds whatever they miss.
//!
//! One child process watches for all sources, since the system allows a user few watchers.

use std::collections::{BTreeSet, HashMap};
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bincode::{Decode, Encode};
use crossbeam_channel::{Sender, select};
use notify::event::ModifyKind;
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::{Root, frame, process};

pub(crate) const ARGUMENT: &str = "--internal-watcher";
/// An editor's save is several events; they are reported together once they stop.
const QUIET: Duration = Duration::from_millis(300);
const LONGEST_DELAY: Duration = Duration::from_secs(2);
/// Past this many paths a full scan is cheaper.
const MAX_PATHS: usize = 10_000;

#[derive(Encode, Decode)]
enum Order {
    Watch { root: String, identity: (u64, Option<i64>), dirs: Vec<String> },
    Forget { root: String },
}

#[derive(Debug, Encode, Decode)]
pub enum Hint {
    /// Absolute paths at which something happened.
    Paths(Vec<String>),
    /// Events were lost.
    Everything,
}

/// The server's handle on the watching process, which starts with the first order and ends with this handle.
pub struct Watcher {
    orders: Sender<Order>,
}

impl Watcher {
    pub fn new(on_hint: impl Fn(Hint) + Clone + Send + 'static) -> Self {
        let (orders, queue) = crossbeam_channel::bounded::<Order>(1024);
        let relay = move || {
            let mut input = None;
            for order in queue {
                input = input.or_else(|| start(on_hint.clone()));
                input = input.and_then(|mut input| frame::write(&mut input, &order).is_ok().then_some(input));
            }
        };
        if let Err(error) = std::thread::Builder::new().name("watch-orders".into()).spawn(relay) {
            tracing::warn!(%error, "cannot watch for changes; polling will find them");
        }
        Self { orders }
    }

    /// Watches `dirs`, relative to the root, as well as those given earlier. Never blocks.
    pub fn watch(&self, root: &Root, dirs: Vec<String>) {
        let _ =
            self.orders.try_send(Order::Watch { root: root.path.clone(), identity: (root.inode, root.birth_ns), dirs });
    }

    pub fn forget(&self, root: &str) {
        let _ = self.orders.try_send(Order::Forget { root: root.to_owned() });
    }
}

fn start(on_hint: impl Fn(Hint) + Send + 'static) -> Option<std::process::ChildStdin> {
    let (mut child, input, output) = process::spawn(ARGUMENT).ok()?;
    let listen = move || {
        let mut output = BufReader::new(output);
        while let Ok(hint) = frame::read(&mut output) {
            on_hint(hint);
        }
        let _ = child.kill().and_then(|()| child.wait());
    };
    std::thread::Builder::new().name("watch-hints".into()).spawn(listen).ok().map(|_| input)
}

/// The watching process. Returns when the server closes the pipe, even if a watch is stuck on a mount.
pub(crate) fn serve() {
    let (sender, orders) = crossbeam_channel::unbounded();
    std::thread::spawn(move || {
        let _ = watch_until_failure(&orders);
        std::process::exit(1);
    });
    let mut input = std::io::stdin().lock();
    while frame::read::<Order>(&mut input).is_ok_and(|order| sender.send(order).is_ok()) {}
}

fn watch_until_failure(orders: &crossbeam_channel::Receiver<Order>) -> Result<(), Box<dyn std::error::Error>> {
    let (sender, events) = crossbeam_channel::unbounded::<Event>();
    let config = notify::Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
    let handler = move |event: notify::Result<Event>| drop(event.map(|event| sender.send(event)));
    let mut watches =
        Watches { system: RecommendedWatcher::new(handler, config)?, dirs: BTreeSet::new(), roots: HashMap::new() };
    let mut paths = BTreeSet::new();
    let mut lost = false;
    let mut burst: Option<(Instant, Instant)> = None;
    loop {
        let due = burst.map(|(first, last)| (first + LONGEST_DELAY).min(last + QUIET));
        select! {
            recv(orders) -> order => watches.obey(order?),
            recv(events) -> event => {
                let event = event?;
                lost |= event.need_rescan() || paths.len() >= MAX_PATHS;
                if matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))) {
                    for path in event.paths.iter() { watches.forget(path); }
                }
                paths.extend(event.paths.iter().filter(|_| !lost).map(|path| path.to_string_lossy().into_owned()));
                burst = Some((burst.map_or_else(Instant::now, |(first, _)| first), Instant::now()));
            }
            recv(due.map_or_else(crossbeam_channel::never, crossbeam_channel::at)) -> _ => {
                let paths = std::mem::take(&mut paths).into_iter().collect();
                let mut output = std::io::stdout().lock();
                frame::write(&mut output, &if std::mem::take(&mut lost) { Hint::Everything } else { Hint::Paths(paths) })?;
                output.flush()?;
                burst = None;
            }
        }
    }
}

struct Watches {
    system: RecommendedWatcher,
    dirs: BTreeSet<PathBuf>,
    roots: HashMap<String, (u64, Option<i64>)>,
}

impl Watches {
    fn obey(&mut self, order: Order) {
        match order {
            Order::Forget { root } => self.forget(Path::new(&root)),
            Order::Watch { root, identity, dirs } => {
                if self.roots.insert(root.clone(), identity).is_some_and(|earlier| earlier != identity) {
                    self.forget(Path::new(&root));
                }
                // inotify watches single folders, so ignored ones can be left out. Other systems
                // watch a whole tree at no extra cost.
                if cfg!(target_os = "linux") {
                    for dir in dirs.iter() {
                        self.add(Path::new(&root).join(dir).components().collect(), RecursiveMode::NonRecursive)
                    }
                } else {
                    self.add(root.into(), RecursiveMode::Recursive);
                }
            }
        }
    }

    /// A watch that fails, as at the system's limit, is left to polling.
    fn add(&mut self, dir: PathBuf, mode: RecursiveMode) {
        if !self.dirs.contains(&dir) {
            let _ = self.system.watch(&dir, mode);
            self.dirs.insert(dir);
        }
    }

    fn forget(&mut self, top: &Path) {
        let below: Vec<PathBuf> =
            self.dirs.range(top.to_owned()..).take_while(|dir| dir.starts_with(top)).cloned().collect();
        for dir in below {
            let _ = self.system.unwatch(&dir);
            self.dirs.remove(&dir);
        }
    }
}
