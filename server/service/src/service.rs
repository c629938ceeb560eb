//! The running service: its sources, and keeping them in step with the config.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use ymem_auth::{Action, AuditLog, Authenticator, Caller, Credentials, Exposure, Gate};
use ymem_backend::{Backend, Event, FolderBackend, Hint, Listener, Watcher, real_path_without_blocking, relative};
use ymem_config::{Address, AuthMode, Config, ConfigError};
use ymem_model::{Code, Refusal, Role};
use ymem_remote::RemoteSource;
use ymem_search::{Demand, Models};
use ymem_share::ShareBackend;
use ymem_store::{DataDir, History, Usage, open_or_set_aside};
use ymem_sync::{Catalog, Context, RecordIndexing, Scheduler, Settings, Source};

use crate::{Setup, check_config};

/// How often the config is read, and the audit log written.
const TICK: Duration = Duration::from_millis(400);

const TICKS_BETWEEN_PRUNES: u64 = 9000;

pub struct Service {
    pub authenticator: Authenticator,
    pub audit_log: AuditLog,
    pub usage: Arc<Usage>,
    pub models: Arc<Models>,
    pub context: Arc<Context>,
    scheduler: Arc<Scheduler>,
    pub(crate) file: Option<PathBuf>,
    /// The config at the start, for the settings that only a restart can change.
    started_with: Config,
    config: ArcSwap<Config>,
    sources: ArcSwap<Vec<Arc<Source>>>,
    remotes: ArcSwap<Vec<Arc<RemoteSource>>>,
    /// Held while the sources change. False once the service has stopped.
    running: Mutex<bool>,
    /// The config file's text as it was last read, valid or not.
    last_text: Mutex<Option<String>>,
    pub(crate) config_error: Mutex<Option<String>>,
    pub(crate) start_warnings: Vec<String>,
    data_dir: DataDir,
}

impl Service {
    /// Opens the stored data, which can be searched at once. No source is touched before [`Service::begin`].
    pub fn open(
        setup: Setup,
        data_dir: DataDir,
        role: Role,
        exposure: Exposure,
        records: RecordIndexing,
    ) -> Result<Arc<Self>, String> {
        raise_open_file_limit();
        let catalog = Catalog::open(data_dir.path())?;
        let mut start_warnings = Vec::new();
        let history = open_or_set_aside(
            "the history of writes",
            &data_dir.path().join("history.db"),
            History::open,
            &mut start_warnings,
        )?;
        let usage = open_or_set_aside(
            "the count of records' use",
            &data_dir.path().join("usage.db"),
            Usage::open,
            &mut start_warnings,
        )?;
        let authenticator = Authenticator::open(data_dir.path(), exposure)?;
        let audit_log = AuditLog::open(data_dir.path(), &mut start_warnings)?;
        let service = Arc::new_cyclic(|service: &Weak<Self>| {
            let for_models = service.clone();
            let demand = move || Some(for_models.upgrade()?.demand());
            let for_watcher = service.clone();
            let on_hint = move |hint| {
                if let Some(service) = for_watcher.upgrade() {
                    service.pass_on(&hint);
                }
            };
            let watcher = (role != Role::Command).then(|| Watcher::new(on_hint));
            let context = Arc::new(Context::new(catalog, history, watcher, role, records));
            Self {
                scheduler: Scheduler::new(context.alarm.clone()),
                context,
                authenticator,
                audit_log,
                usage: Arc::new(usage),
                models: Models::new(role, Box::new(demand)),
                file: setup.file,
                config: ArcSwap::from_pointee(setup.config.clone()),
                started_with: setup.config,
                sources: ArcSwap::default(),
                remotes: ArcSwap::default(),
                running: Mutex::new(true),
                last_text: Mutex::default(),
                config_error: Mutex::default(),
                start_warnings,
                data_dir,
            }
        });
        for warning in service.started_with.warnings.iter().chain(&service.start_warnings) {
            tracing::warn!("{warning}");
        }
        service.arrange(service.config());
        Ok(service)
    }

    /// Starts verifying the sources and following the config file.
    pub fn begin(self: &Arc<Self>) {
        self.begin_work();
        let service = Arc::downgrade(self);
        let follow = move || {
            for tick in 1.. {
                std::thread::sleep(TICK);
                let Some(service) = service.upgrade() else { return };
                service.reload();
                service.flush(tick % TICKS_BETWEEN_PRUNES == 0);
            }
        };
        if let Err(error) = std::thread::Builder::new().name("config".into()).spawn(follow) {
            tracing::warn!(%error, "cannot follow the config file; restart after editing it");
        }
    }

    fn begin_work(&self) {
        for source in self.sources().iter() {
            self.scheduler.add(source);
        }
        if self.context.role != Role::Command {
            self.models.begin(&self.config());
        }
    }

    fn demand(&self) -> Demand {
        let config = self.config();
        let wants_models = config.has_semantic_search() && *self.running.lock();
        Demand {
            settings: wants_models.then(|| config.semantic.clone()),
            sources: self.sources(),
            usage: self.usage.clone(),
        }
    }

    pub fn config(&self) -> Arc<Config> {
        self.config.load_full()
    }

    pub fn data_dir(&self) -> &DataDir {
        &self.data_dir
    }

    pub(crate) fn sources(&self) -> Vec<Arc<Source>> {
        Vec::clone(&self.sources.load())
    }

    pub(crate) fn remotes(&self) -> Vec<Arc<RemoteSource>> {
        Vec::clone(&self.remotes.load())
    }

    /// Whether a call with this `source` argument may wait for another server.
    pub fn reaches_a_server(&self, caller: &Caller, sources: Option<&str>) -> bool {
        !self.remotes.load().is_empty() && self.gate(caller).reaches_a_server(sources)
    }

    /// The sources that this caller may read.
    pub fn gate<'a>(&self, caller: &'a Caller) -> Gate<'a> {
        Gate::new(caller, &self.sources.load(), &self.remotes.load())
    }

    pub fn identify(&self, credentials: Credentials) -> Result<Caller, Refusal> {
        self.authenticator.identify(&self.config(), credentials)
    }

    pub fn auth_mode(&self) -> AuthMode {
        self.authenticator.mode(&self.config())
    }

    pub fn port(&self) -> u16 {
        self.authenticator.exposure.port(&self.config())
    }

    /// See [`AuditLog::record`].
    pub fn audit(&self, caller: &Caller, action: Action<'_>, refused: Option<Code>) {
        self.audit_log.record(&self.config().audit, caller, action, refused);
    }

    /// See [`AuditLog::record_outcome`].
    pub fn audit_outcome(&self, caller: &Caller, action: Action<'_>, refusal: Option<&Refusal>) {
        self.audit_log.record_outcome(&self.config().audit, caller, action, refusal);
    }

    /// Applies the config file if it has changed. An invalid one leaves the last good config in force.
    pub fn reload(&self) {
        let Some(file) = &self.file else { return };
        let mut last_text = self.last_text.lock();
        let missing = || ConfigError::Refused(format!("{} is gone; put it back", file.display()));
        let text = ymem_config::read_text(file).and_then(|text| text.ok_or_else(missing));
        if text.as_ref().is_ok_and(|text| last_text.as_ref() == Some(text)) {
            return;
        }
        *last_text = text.as_ref().ok().cloned();
        let parsed = text
            .and_then(|text| ymem_config::parse_config(&text, file))
            .and_then(|config| check_config(&config).map(|()| config));
        let error = parsed.as_ref().err().map(ToString::to_string);
        if std::mem::replace(&mut *self.config_error.lock(), error.clone()) != error {
            error.inspect(|error| tracing::warn!(?error, "keeping the last good config"));
        }
        if let Some(config) = parsed.ok().filter(|config| *config != *self.config()) {
            tracing::info!("applying the changed config");
            self.arrange(Arc::new(config));
            self.begin_work();
        }
    }

    /// Settings in the file that are not in force until a restart.
    pub(crate) fn awaiting_restart(&self) -> Vec<&'static str> {
        self.config().needing_restart(&self.started_with)
    }

    /// Makes the sources match `config`. A source is identified by its address; one that stays only gets new settings.
    fn arrange(&self, config: Arc<Config>) {
        let running = self.running.lock();
        if !*running {
            return;
        }
        let stays =
            |source: &Arc<Source>| config.sources.iter().any(|next| next.address == source.settings().source.address);
        let (kept, left): (Vec<_>, Vec<_>) = self.sources().into_iter().partition(stays);
        self.sources.store(Arc::new(kept.clone()));
        for source in left.iter() {
            source.stop();
        }
        for source in left {
            self.scheduler.remove(&source);
            self.context.catalog.release(&source.settings().source.address.as_path());
        }
        let data_dir = real_path_without_blocking(self.data_dir.path());
        let sources = config.sources.iter().filter(|next| next.address.remote().is_none()).map(|next| {
            let inside = next.address.dir().and_then(|dir| relative(&data_dir, &real_path_without_blocking(dir)));
            let settings = Settings::new(config.clone(), next.clone(), inside, self.file.is_none());
            match kept.iter().find(|source| source.settings().source.address == next.address) {
                Some(source) => {
                    source.reconfigure(settings);
                    source.clone()
                }
                None => Source::open(self.context.clone(), settings, |listener| self.backend(&next.address, listener)),
            }
        });
        self.sources.store(Arc::new(sources.collect()));
        self.arrange_remotes(&config);
        self.config.store(config);
        self.context.catalog.sweep();
    }

    /// Nothing is stored of a source on another server, so one whose settings change is made anew.
    fn arrange_remotes(&self, config: &Config) {
        let old = self.remotes();
        let remotes = config.sources.iter().filter_map(|next| {
            let address = next.address.remote()?;
            Some(old.iter().find(|remote| remote.config == *next).cloned().unwrap_or_else(|| {
                let remote = RemoteSource::new(next, address);
                if self.context.role != Role::Command {
                    remote.watch();
                }
                remote
            }))
        });
        self.remotes.store(Arc::new(remotes.collect()));
    }

    fn backend(&self, address: &Address, listener: Listener) -> Box<dyn Backend> {
        match address {
            Address::Folder { dir } => Box::new(FolderBackend::new(dir, move || listener(Event::Recovered))),
            Address::Share(share) => {
                Box::new(ShareBackend::new(share.clone(), listener, self.context.role != Role::Command))
            }
            Address::Server(_) => unreachable!("a source on another server has no backend here"),
        }
    }

    fn pass_on(&self, hint: &Hint) {
        for source in self.sources().iter() {
            source.take_hint(hint);
        }
    }

    /// Ends every scan and worker. What was committed stays; the next start does the rest.
    pub fn stop(&self) {
        *self.running.lock() = false;
        let sources = self.sources();
        for source in sources.iter() {
            source.stop();
        }
        for source in sources.iter() {
            self.scheduler.remove(source);
        }
        self.flush(false);
    }

    fn flush(&self, prune: bool) {
        self.audit_log.flush(&self.config().audit, prune);
        if let Err(error) = self.usage.flush() {
            tracing::warn!(%error, "cannot count the use of records");
        }
    }
}

/// Each source keeps a few files open, and the usual soft limit is 1024.
fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(u64::MAX).min(if cfg!(target_os = "macos") { 10_240 } else { 65_536 });
        if limit.current.is_some_and(|current| current < wanted) {
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
        }
    }
}
