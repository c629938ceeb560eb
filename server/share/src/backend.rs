//! Sessions on a share, which time out instead of hanging.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;
use ymem_backend::{Backend, Event, Fault, FaultKind, Kind, Listener, Mount, Op, Reply, Root, Session, Ticket};
use ymem_config::{Scheme, Share};

use crate::client::{Client, Heartbeat, unreachable};
use crate::dav::Dav;
use crate::smb::Smb;
use crate::{operations, runtime, sign_in};

/// A request is given up only after this long, since disks can take that long to spin up.
const GIVE_UP_AFTER: Duration = Duration::from_secs(60);
/// Connecting times out by itself, and this leaves it the time to say why.
const TIME_TO_REPORT: Duration = Duration::from_millis(200);

pub struct ShareBackend(Arc<Shared>);

struct Shared {
    share: Share,
    root: Root,
    listener: Listener,
    watches: bool,
    /// The client that new sessions use.
    client: Mutex<Option<Arc<dyn Client>>>,
    was_connected: AtomicBool,
    /// The sessions that are open, or have an operation in flight.
    ledgers: Mutex<Vec<Weak<Ledger>>>,
    is_closed: AtomicBool,
}

/// What a session shares with its operations.
struct Ledger {
    fence: String,
    client: OnceLock<Arc<dyn Client>>,
    messages: Sender<Message>,
    in_flight: AtomicUsize,
    /// The session has stopped waiting.
    is_given_up: AtomicBool,
}

enum Message {
    Moving,
    Done(Ticket, Result<Reply, Fault>),
}

fn stopping() -> Fault {
    Fault::new(FaultKind::Stalled, "the server is stopping")
}

impl ShareBackend {
    /// If it `watches`, the `listener` also hears of changes on an SMB share.
    pub fn new(share: Share, listener: Listener, watches: bool) -> Self {
        let path = share.url.to_string();
        let mount = Mount { point: path.clone(), fs_type: Mount::BY_ADDRESS.to_owned(), source: path.clone() };
        Self(Arc::new(Shared {
            root: Root { path, mount: Some(mount), ..Root::default() },
            share,
            listener,
            watches,
            client: Mutex::default(),
            was_connected: AtomicBool::new(false),
            ledgers: Mutex::default(),
            is_closed: AtomicBool::new(false),
        }))
    }
}

impl Backend for ShareBackend {
    fn open(&self, timeout: Duration) -> Result<Box<dyn Session>, Fault> {
        let (sender, messages) = crossbeam_channel::unbounded();
        let ledger = Arc::new(Ledger {
            fence: format!("share-{:016x}", fastrand::u64(..)),
            client: OnceLock::new(),
            messages: sender,
            in_flight: AtomicUsize::new(0),
            is_given_up: AtomicBool::new(false),
        });
        let mut ledgers = self.0.ledgers.lock();
        ledgers.retain(|other| other.strong_count() > 0);
        ledgers.push(Arc::downgrade(&ledger));
        drop(ledgers);
        let first_wait = timeout + TIME_TO_REPORT;
        let mut session =
            ShareSession { shared: self.0.clone(), ledger, messages, timeout: first_wait, last_ticket: 0, ended: None };
        session.start(move |shared, ledger, _| {
            let client = shared.connect(ledger, timeout)?;
            ledger.client.get_or_init(|| client);
            Ok(Reply::Done)
        });
        session.next()?.1?;
        session.timeout = timeout;
        Ok(Box::new(session))
    }

    fn is_quiet(&self, fence: &str) -> bool {
        let ledgers = self.0.ledgers.lock();
        ledgers
            .iter()
            .filter_map(Weak::upgrade)
            .all(|ledger| ledger.fence != fence || ledger.in_flight.load(SeqCst) == 0)
    }

    fn maintain(&self) -> Option<Duration> {
        None
    }

    fn close(&self) {
        self.0.is_closed.store(true, SeqCst);
        self.0.client.lock().take();
        for ledger in self.0.ledgers.lock().iter().filter_map(Weak::upgrade) {
            let _ = ledger.messages.send(Message::Done(0, Err(stopping())));
        }
    }
}

impl Shared {
    /// A client that has just seen the root. The one that was kept may have been cut off while it was idle.
    fn connect(&self, ledger: &Ledger, timeout: Duration) -> Result<Arc<dyn Client>, Fault> {
        let kept = self.client.lock().clone();
        if let Some(client) = kept {
            match check_root(&*client) {
                Err(fault) if ledger.is_given_up.load(SeqCst) => return Err(fault),
                Err(_) => self.forget(Some(&client)),
                Ok(()) => return Ok(client),
            }
        }
        let give_up_after = GIVE_UP_AFTER.max(timeout);
        let client = sign_in::guarded(&self.share, |credentials| -> Result<Arc<dyn Client>, _> {
            let listener = self.watches.then(|| self.listener.clone());
            Ok(match self.share.url.scheme {
                Scheme::Smb => Arc::new(Smb::connect(&self.share, credentials, timeout, give_up_after, listener)?),
                Scheme::Dav | Scheme::Davs => Arc::new(Dav::connect(&self.share, credentials, timeout, give_up_after)?),
            })
        })?;
        check_root(&*client)?;
        let mut slot = self.client.lock();
        if !self.is_closed.load(SeqCst) {
            *slot = Some(client.clone());
        }
        drop(slot);
        // Nothing was watched between the two connections.
        if self.was_connected.swap(true, SeqCst) && self.watches && self.share.url.scheme == Scheme::Smb {
            (self.listener)(Event::Missed);
        }
        Ok(client)
    }

    /// Has the next session connect anew, unless another has done so since `failed` was handed out.
    fn forget(&self, failed: Option<&Arc<dyn Client>>) {
        self.client.lock().take_if(|kept| failed.is_none_or(|failed| Arc::ptr_eq(kept, failed)));
    }
}

fn check_root(client: &dyn Client) -> Result<(), Fault> {
    match client.stat("") {
        Ok(meta) if meta.kind == Kind::Dir => Ok(()),
        Err(fault) if fault.kind == FaultKind::Denied => {
            Err(unreachable("its user may not open the folder; give that account access on the NAS"))
        }
        Err(fault) if fault.kind != FaultKind::NotFound => Err(fault),
        _ => Err(unreachable("the share has no such folder; check the path in its url")),
    }
}

struct ShareSession {
    shared: Arc<Shared>,
    ledger: Arc<Ledger>,
    messages: Receiver<Message>,
    timeout: Duration,
    last_ticket: Ticket,
    /// Why the session has ended. It starts nothing more then.
    ended: Option<Fault>,
}

impl ShareSession {
    fn start(
        &mut self,
        work: impl FnOnce(&Shared, &Ledger, Heartbeat<'_>) -> Result<Reply, Fault> + Send + 'static,
    ) -> Ticket {
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        let runtime = if self.shared.is_closed.load(SeqCst) { Err(stopping()) } else { runtime() };
        match runtime {
            _ if self.ended.is_some() => {}
            Err(fault) => self.ended = Some(fault),
            Ok(runtime) => {
                let shared = self.shared.clone();
                let ledger = self.ledger.clone();
                ledger.in_flight.fetch_add(1, SeqCst);
                runtime.spawn_blocking(move || {
                    let heartbeat = || drop(ledger.messages.send(Message::Moving));
                    let attempt = std::panic::AssertUnwindSafe(|| work(&shared, &ledger, &heartbeat));
                    let failed = |_| Fault::new(FaultKind::Stalled, "an operation on it failed unexpectedly");
                    let outcome = std::panic::catch_unwind(attempt).map_err(failed).flatten();
                    if ledger.in_flight.fetch_sub(1, SeqCst) == 1 && ledger.is_given_up.load(SeqCst) {
                        (shared.listener)(Event::Recovered);
                    }
                    let _ = ledger.messages.send(Message::Done(ticket, outcome));
                });
            }
        }
        ticket
    }
}

impl Session for ShareSession {
    fn root(&self) -> &Root {
        &self.shared.root
    }

    fn fence(&self) -> String {
        self.ledger.fence.clone()
    }

    fn submit(&mut self, op: Op) -> Ticket {
        self.start(move |shared, ledger, heartbeat| {
            let client = ledger.client.get().ok_or_else(stopping)?;
            operations::run(&**client, &shared.root, op, heartbeat)
        })
    }

    fn next(&mut self) -> Result<(Ticket, Result<Reply, Fault>), Fault> {
        if let Some(fault) = &self.ended {
            return Err(fault.clone());
        }
        let fault = loop {
            match self.messages.recv_timeout(self.timeout) {
                Ok(Message::Moving) => {}
                Ok(Message::Done(_, Err(fault))) if fault.kind == FaultKind::Stalled => break fault,
                Ok(Message::Done(ticket, outcome)) => return Ok((ticket, outcome)),
                Err(_) => {
                    self.ledger.is_given_up.store(true, SeqCst);
                    break Fault::new(FaultKind::Stalled, "its host is not answering");
                }
            }
        };
        self.shared.forget(self.ledger.client.get());
        Err(self.ended.insert(fault).clone())
    }
}
