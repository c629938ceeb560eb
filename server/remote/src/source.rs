//! One source on another server, and whether that server is up.

use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;
use ymem_config::{Remote, SourceConfig};
use ymem_model::{SourceInfo, Sources, State, time};

use crate::failure::Failure;
use crate::link::Link;
use crate::term_cache::TermCache;
use crate::visit::Visit;

/// How often a server that is down is tried.
const TICK: Duration = Duration::from_secs(1);
/// One that is up is asked less often. That also keeps a connection open.
const TICKS_WHILE_UP: u32 = 5;
/// A server that could not share statistics is asked again after this, in case it has been upgraded.
const TOO_OLD_FOR: Duration = Duration::from_secs(60);

pub struct RemoteSource {
    pub config: SourceConfig,
    pub(crate) remote: Remote,
    pub(crate) terms: TermCache,
    /// `None` until it has been made, which fails while `ca_file` cannot be read.
    link: Mutex<Option<Arc<Link>>>,
    status: Mutex<Status>,
    watcher: OnceLock<Thread>,
}

#[derive(Default)]
struct Status {
    /// While this is set, no caller waits for the server. Only a probe clears it.
    down: Option<String>,
    checked_at: Option<i64>,
    /// The source as that server shows it to anyone from here. `None` if it is only for some.
    info: Option<SourceInfo>,
    found_too_old: Option<Instant>,
}

impl RemoteSource {
    pub fn new(config: &SourceConfig, remote: &Remote) -> Arc<Self> {
        Arc::new(Self {
            config: config.clone(),
            remote: remote.clone(),
            terms: TermCache::default(),
            link: Mutex::default(),
            status: Mutex::default(),
            watcher: OnceLock::new(),
        })
    }

    pub fn name(&self) -> String {
        self.config.name.to_string()
    }

    /// Probes the server from now on, until the source is dropped.
    pub fn watch(self: &Arc<Self>) {
        let source = Arc::downgrade(self);
        let watch = move || {
            for tick in (0..TICKS_WHILE_UP).cycle() {
                match source.upgrade() {
                    Some(source) if tick == 0 || source.is_down() => source.probe(),
                    Some(_) => {}
                    None => return,
                }
                std::thread::park_timeout(TICK);
            }
        };
        match std::thread::Builder::new().name("remote".into()).spawn(watch) {
            Ok(watcher) => _ = self.watcher.set(watcher.thread().clone()),
            Err(error) => tracing::warn!(%error, source = self.name(), "cannot watch its server; restart ymem"),
        }
    }

    /// Asks the server about the source, even if it is known to be down.
    pub fn probe(self: &Arc<Self>) {
        let outcome = self.look();
        let mut status = self.status.lock();
        status.checked_at = Some(time::now_seconds());
        match outcome {
            Ok(info) => {
                if status.down.take().is_some() {
                    tracing::info!(source = self.name(), "its server is back");
                    status.found_too_old = None;
                }
                status.info = info;
            }
            Err(failure) => {
                drop(status);
                self.go_down(&failure.reason());
            }
        }
    }

    fn look(self: &Arc<Self>) -> Result<Option<SourceInfo>, Failure> {
        let mut visit = Visit::probing(self.clone());
        let listed: Sources = visit.tool("list-sources", json!({}))?;
        let info = self.own_among(listed.sources);
        let was_up = self.is_verified() && !self.is_down();
        if info.is_some() || (was_up && self.status.lock().info.is_none()) {
            return Ok(info);
        }
        // Only a call by name tells a source that is for some callers from one that is not there. It is refused, and
        // audited there, so it is not repeated while all is well.
        match visit.tool::<Sources>("list-sources", json!({ "source": self.remote.remote })) {
            Err(failure) if !failure.is_closed_to_caller() => Err(failure),
            _ => Ok(None),
        }
    }

    /// An older server lists all its sources, whichever one the request is limited to.
    pub fn own_among(&self, sources: Vec<SourceInfo>) -> Option<SourceInfo> {
        let wanted = self.remote.remote.as_str().to_lowercase();
        let info = sources.into_iter().find(|info| info.name.to_lowercase() == wanted)?;
        // A description goes into agents' instructions, so only this server's own is used.
        let description = self.config.description.clone();
        let downloads = self.config.downloads && info.downloads;
        Some(SourceInfo { name: self.name(), description, memory: false, downloads, ..info })
    }

    /// The source as the last probe or call has found it. It does not wait.
    pub fn last_known(&self, may_write: bool) -> SourceInfo {
        let status = self.status.lock();
        let mut info = status.info.clone().unwrap_or_else(|| SourceInfo {
            name: self.name(),
            description: self.config.description.clone(),
            available: true,
            writable: true,
            state: if status.checked_at.is_some() { State::Online } else { State::Unverified },
            ..SourceInfo::default()
        });
        if status.down.is_some() {
            info.state = State::Offline;
            info.available = false;
            info.unavailable_reason.clone_from(&status.down);
        }
        SourceInfo {
            writable: may_write && info.writable && info.available,
            checked_at: status.checked_at.map(time::show),
            ..info
        }
    }

    /// Whether a probe has ended.
    pub fn is_verified(&self) -> bool {
        self.status.lock().checked_at.is_some()
    }

    pub fn is_down(&self) -> bool {
        self.status.lock().down.is_some()
    }

    /// Whether its server was lately found to be too old to share statistics.
    pub fn is_too_old(&self) -> bool {
        self.status.lock().found_too_old.is_some_and(|since| since.elapsed() < TOO_OLD_FOR)
    }

    pub fn mark_too_old(&self) {
        self.status.lock().found_too_old = Some(Instant::now());
    }

    pub(crate) fn why_down(&self) -> Option<String> {
        self.status.lock().down.clone()
    }

    pub(crate) fn go_down(&self, reason: &str) {
        // The next link reads `ca_file` again, and has no connection that a partition has left hanging.
        *self.link.lock() = None;
        let was_up = self.status.lock().down.replace(reason.to_owned()).is_none();
        if was_up {
            tracing::warn!(source = self.name(), ?reason, "left out until its server is back");
            // Perhaps only one call was slow. A probe at once then keeps that from costing other callers the source.
            self.watcher.get().inspect(|watcher| watcher.unpark());
        }
    }

    pub(crate) fn link(&self) -> Result<Arc<Link>, Failure> {
        let mut slot = self.link.lock();
        let link = slot.clone().map_or_else(|| Link::new(&self.remote).map(Arc::new), Ok).map_err(Failure::Down)?;
        Ok(slot.insert(link).clone())
    }
}
