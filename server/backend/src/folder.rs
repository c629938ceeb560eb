//! The server's side of a source: sessions of operations that time out instead of hanging.

use std::collections::HashMap;
use std::io::{BufReader, BufWriter, Write};
use std::process::{Child, ChildStdin, ChildStdout};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use parking_lot::Mutex;

use crate::protocol::{Ask, Message, Request, Response};
use crate::session::{Backend, Session, Ticket, unexpected};
use crate::{Fault, FaultKind, Op, Reply, Root, frame, mounts, process, worker};

const IDLE_EXIT: Duration = Duration::from_secs(1);
/// A stuck worker is killed only after this long, since disks can take that long to spin up.
const KILL_AFTER: Duration = Duration::from_secs(60);
/// How long to wait on a source that is already known to hang.
const SHORT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_STUCK_SESSIONS: usize = 32;

fn ended() -> Fault {
    Fault::new(FaultKind::Stalled, "its worker process ended")
}

/// Where a backend keeps its worker.
type Slot = Mutex<Option<Arc<Process>>>;
type OnRecovery = Arc<dyn Fn() + Send + Sync>;

/// The slots of all backends.
static SLOTS: Mutex<Vec<Weak<Slot>>> = Mutex::new(Vec::new());

fn all_slots() -> Vec<Arc<Slot>> {
    SLOTS.lock().iter().filter_map(Weak::upgrade).collect()
}

/// Takes a worker that has no session from the backend that last used it, since starting one costs more than scanning
/// a small source. A worker never serves two backends at once, so one that hangs holds up no other.
fn take_idle_worker() -> Option<Arc<Process>> {
    all_slots().iter().find_map(|slot| slot.try_lock()?.take_if(|process| process.ledger.lock().is_idle()))
}

/// A folder reached through a worker process, started on demand.
pub struct FolderBackend {
    dir: String,
    current: Arc<Slot>,
    closed: AtomicBool,
    on_recovery: OnRecovery,
}

struct Process {
    pid: u32,
    birth: String,
    child: Mutex<Child>,
    input: Mutex<BufWriter<ChildStdin>>,
    ledger: Mutex<Ledger>,
}

/// What the server knows of a worker and its sessions.
struct Ledger {
    sessions: HashMap<u64, SessionState>,
    last_used: Instant,
    /// The mount table when the worker first got stuck.
    stuck_with: String,
    killed: bool,
    exited: bool,
}

/// The state of one session. It is kept after the session ends, until every operation has been answered.
struct SessionState {
    replies: Option<Sender<Response>>,
    in_flight: usize,
    stalled_at: Option<Instant>,
    on_recovery: OnRecovery,
}

impl Ledger {
    fn is_idle(&self) -> bool {
        self.sessions.is_empty() && !self.killed && !self.exited
    }

    /// When each of the stuck sessions was given up on.
    fn stuck(&self) -> impl Iterator<Item = Instant> {
        self.sessions.values().filter_map(|state| state.stalled_at)
    }
}

impl FolderBackend {
    /// `on_recovery` is called when a worker that was given up on answers after all.
    pub fn new(dir: &std::path::Path, on_recovery: impl Fn() + Send + Sync + 'static) -> Self {
        let dir = dir.to_string_lossy().into_owned();
        let current = Arc::default();
        let mut slots = SLOTS.lock();
        slots.retain(|slot| slot.strong_count() > 0);
        slots.push(Arc::downgrade(&current));
        Self { dir, current, closed: AtomicBool::new(false), on_recovery: Arc::new(on_recovery) }
    }

    /// Registers a session with the worker, starting one if needed. Also says whether the worker has a stuck session.
    fn enlist(&self, id: u64, replies: Sender<Response>) -> Result<(Arc<Process>, bool), Fault> {
        let mut current = self.current.lock();
        if self.closed.load(Ordering::SeqCst) {
            return Err(Fault::new(FaultKind::Stalled, "the server is stopping"));
        }
        let replaceable = current.as_ref().is_none_or(|process| {
            let ledger = process.ledger.lock();
            ledger.exited || (ledger.stuck().next().is_some() && ledger.stuck_with != mounts::raw_table())
        });
        let process = match current.clone() {
            Some(process) if !replaceable => process,
            old => {
                old.inspect(|old| old.kill());
                current.insert(take_idle_worker().map_or_else(Process::start, Ok)?).clone()
            }
        };
        let mut ledger = process.ledger.lock();
        let stuck = ledger.stuck().count();
        if ledger.killed || ledger.exited || stuck >= MAX_STUCK_SESSIONS {
            return Err(Fault::new(FaultKind::Stalled, "it is still not answering"));
        }
        let on_recovery = self.on_recovery.clone();
        ledger
            .sessions
            .insert(id, SessionState { replies: Some(replies), in_flight: 0, stalled_at: None, on_recovery });
        drop(ledger);
        Ok((process, stuck > 0))
    }
}

impl Backend for FolderBackend {
    fn open(&self, timeout: Duration) -> Result<Box<dyn Session>, Fault> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (sender, replies) = crossbeam_channel::unbounded();
        let (process, stuck) = self.enlist(id, sender)?;
        let first_wait = if stuck { timeout.min(SHORT_TIMEOUT) } else { timeout };
        let mut session = WorkerSession {
            id,
            process,
            replies,
            timeout: first_wait,
            next_ticket: 0,
            root: Root::default(),
            parts: HashMap::new(),
        };
        session.send(Ask::Open { dir: self.dir.clone() });
        let Reply::Root(root) = session.next()?.1? else { return Err(unexpected()) };
        session.root = root;
        session.timeout = timeout;
        Ok(Box::new(session))
    }

    fn is_quiet(&self, fence: &str) -> bool {
        let [pid, birth, session] = fence.split(' ').collect::<Vec<_>>()[..] else { return true };
        let (Ok(pid), Ok(session)) = (pid.parse::<u32>(), session.parse::<u64>()) else { return true };
        let mut workers = all_slots().into_iter().filter_map(|slot| slot.lock().clone());
        match workers.find(|process| process.pid == pid && process.birth == birth) {
            Some(process) => process.ledger.lock().sessions.get(&session).is_none_or(|state| state.in_flight == 0),
            None => process::birth(pid).is_none_or(|now| now != birth),
        }
    }

    fn maintain(&self) -> Option<Duration> {
        let mut current = self.current.lock();
        let process = current.clone()?;
        let ledger = process.ledger.lock();
        let stuck_since = ledger.stuck().min();
        let (since, limit) = match stuck_since {
            Some(since) => (since, KILL_AFTER),
            None if ledger.sessions.is_empty() => (ledger.last_used, IDLE_EXIT),
            None => return Some(IDLE_EXIT),
        };
        drop(ledger);
        if let Some(left) = limit.checked_sub(since.elapsed()) {
            return Some(left.min(IDLE_EXIT));
        }
        process.kill();
        // A stuck worker stays in its slot, so that no other is started until it has exited or the mounts have changed.
        if stuck_since.is_none() {
            *current = None;
        }
        None
    }

    fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
        self.current.lock().take().inspect(|process| process.kill());
    }
}

impl Drop for FolderBackend {
    fn drop(&mut self) {
        self.close();
    }
}

impl Process {
    fn start() -> Result<Arc<Self>, Fault> {
        let cannot = |error| Fault::new(FaultKind::Io, format!("cannot start a worker process: {error}"));
        let (child, input, output) = process::spawn(worker::ARGUMENT).map_err(cannot)?;
        let ledger = Ledger {
            sessions: HashMap::new(),
            last_used: Instant::now(),
            stuck_with: String::new(),
            killed: false,
            exited: false,
        };
        let process = Arc::new(Self {
            pid: child.id(),
            birth: process::birth(child.id()).unwrap_or_default(),
            child: Mutex::new(child),
            input: Mutex::new(BufWriter::new(input)),
            ledger: Mutex::new(ledger),
        });
        let listener = process.clone();
        let thread = std::thread::Builder::new().name("worker-replies".into());
        thread.spawn(move || listener.listen(output)).map_err(cannot)?;
        Ok(process)
    }

    fn listen(&self, output: ChildStdout) {
        let mut output = BufReader::with_capacity(64 << 10, output);
        while let Ok(response) = frame::read::<Response>(&mut output) {
            let mut ledger = self.ledger.lock();
            let id = response.session;
            let Some(state) = ledger.sessions.get_mut(&id) else { continue };
            if matches!(response.message, Message::Done(_)) {
                state.in_flight = state.in_flight.saturating_sub(1);
            }
            match &state.replies {
                Some(replies) => drop(replies.send(response)),
                None if state.in_flight == 0 => {
                    let ended = ledger.sessions.remove(&id);
                    drop(ledger);
                    if let Some(SessionState { stalled_at: Some(_), on_recovery, .. }) = ended {
                        on_recovery();
                    }
                }
                None => {}
            }
        }
        // The pipe closes only when the worker's last thread has ended, so this wait is short.
        self.kill();
        let _ = self.child.lock().wait();
        let mut ledger = self.ledger.lock();
        ledger.sessions.clear();
        ledger.exited = true;
    }

    fn kill(&self) {
        let _ = self.child.lock().kill();
        let mut ledger = self.ledger.lock();
        ledger.killed = true;
        for state in ledger.sessions.values_mut() {
            state.replies = None;
        }
    }
}

struct WorkerSession {
    id: u64,
    process: Arc<Process>,
    replies: Receiver<Response>,
    timeout: Duration,
    next_ticket: Ticket,
    root: Root,
    /// What has arrived of the files that come in parts.
    parts: HashMap<Ticket, Vec<u8>>,
}

impl WorkerSession {
    /// Sends a request. If that fails, `next` reports it as the end of the worker.
    fn send(&mut self, ask: Ask) -> Ticket {
        self.next_ticket += 1;
        let mut ledger = self.process.ledger.lock();
        let Some(state) = ledger.sessions.get_mut(&self.id).filter(|state| state.replies.is_some()) else {
            return self.next_ticket;
        };
        state.in_flight += 1;
        drop(ledger);
        let _ =
            frame::write(&mut *self.process.input.lock(), &Request { session: self.id, ticket: self.next_ticket, ask });
        self.next_ticket
    }

    /// Stops listening. The worker lets go of the root once the operations in flight are done.
    fn leave(&mut self, stalled: bool) {
        let mut ledger = self.process.ledger.lock();
        if stalled && ledger.stuck().next().is_none() {
            ledger.stuck_with = mounts::raw_table();
        }
        ledger.last_used = Instant::now();
        let Some(state) = ledger.sessions.get_mut(&self.id).filter(|state| state.replies.is_some()) else {
            return;
        };
        state.replies = None;
        state.stalled_at = stalled.then(Instant::now);
        if state.in_flight == 0 {
            ledger.sessions.remove(&self.id);
        }
        drop(ledger);
        let mut input = self.process.input.lock();
        let _ = frame::write(&mut *input, &Request { session: self.id, ticket: 0, ask: Ask::Close })
            .and_then(|()| input.flush());
    }
}

impl Session for WorkerSession {
    fn root(&self) -> &Root {
        &self.root
    }

    fn fence(&self) -> String {
        format!("{} {} {}", self.process.pid, self.process.birth, self.id)
    }

    fn submit(&mut self, op: Op) -> Ticket {
        self.send(Ask::Op(op))
    }

    fn next(&mut self) -> Result<(Ticket, Result<Reply, Fault>), Fault> {
        loop {
            // Requests are buffered, and flushed together when no reply is waiting.
            if self.replies.is_empty() {
                let _ = self.process.input.lock().flush();
            }
            match self.replies.recv_timeout(self.timeout) {
                Ok(Response { ticket, message: Message::Done(mut outcome), .. }) => {
                    if let (Ok(Reply::Content(content)), Some(bytes)) = (&mut outcome, self.parts.remove(&ticket)) {
                        content.bytes = Some(bytes);
                    }
                    return Ok((ticket, outcome));
                }
                Ok(Response { ticket, message: Message::Part { bytes, total }, .. }) => {
                    self.parts.entry(ticket).or_insert_with(|| Vec::with_capacity(total)).extend(bytes);
                }
                Ok(Response { message: Message::Moving, .. }) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(ended()),
                Err(RecvTimeoutError::Timeout) => {
                    self.leave(true);
                    return Err(Fault::new(FaultKind::Stalled, "it is not answering"));
                }
            }
        }
    }
}

impl Drop for WorkerSession {
    fn drop(&mut self) {
        self.leave(false);
    }
}
