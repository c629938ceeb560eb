//! One source: its settings, its stored data, its state, and the thread that keeps it fresh.

mod corpus;
mod documents;
mod indexing;
mod schedule;
mod slots;
mod standing;
mod traffic;
mod turnstile;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use arc_swap::{ArcSwap, ArcSwapOption};
use parking_lot::{Condvar, Mutex};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_config::{Config, SourceConfig};
use ymem_index::{Boosts, IndexError, Recipe};
use ymem_source::{Sandbox, Share, Watcher, is_within};
use ymem_store::{History, Retention, StoreError};
use ymem_text::Vocabulary;

pub(crate) use self::corpus::Corpus;
use self::documents::Backlog;
pub(crate) use self::documents::{Job, Lane};
pub(crate) use self::indexing::{BATCH_BYTES, merge_in_background, release_freed_memory};
use self::schedule::Agenda;
pub(crate) use self::schedule::{Order, yield_to_searches};
use self::slots::Slots;
pub(crate) use self::standing::{Anchor, Hold, MountCheck, Standing};
pub(crate) use self::traffic::{Claim, Traffic};
use crate::catalog::Catalog;
use crate::refusal::{Local, LocalFault};
use crate::rules::{Reason, Rules};
use crate::{Code, Refusal, Result, Role};

/// What all sources share.
pub(crate) struct Context {
    pub catalog: Catalog,
    pub history: History,
    pub slots: Slots,
    pub extractors: Slots,
    pub recognisers: Slots,
    /// Extractor processes between two documents.
    pub sandboxes: Mutex<Vec<Sandbox>>,
    pub turnstile: turnstile::Turnstile,
    pub watcher: Option<Watcher>,
    pub role: Role,
}

impl Context {
    pub fn new(catalog: Catalog, history: History, watcher: Option<Watcher>, role: Role) -> Self {
        let (slots, extractors, recognisers) = (Slots::per_core(), Slots::per_core(), Slots::new(1));
        Self {
            catalog,
            history,
            slots,
            extractors,
            recognisers,
            sandboxes: Mutex::default(),
            turnstile: Default::default(),
            watcher,
            role,
        }
    }
}

pub(crate) struct Settings {
    pub config: Arc<Config>,
    pub source: SourceConfig,
    pub rules: Rules,
    pub recipe: Recipe,
    pub boosts: Boosts,
    pub vocabulary: Vocabulary,
}

impl Settings {
    pub fn new(config: Arc<Config>, source: SourceConfig, data_dir: Option<String>, hides_private: bool) -> Self {
        let (scoring, vocabulary) = (&source.scoring, Vocabulary::new(&config.domain_terms));
        Self {
            rules: Rules::new(&config, &source, data_dir, hides_private),
            recipe: Recipe {
                chunk_size: config.chunk_size,
                chunk_overlap: config.chunk_overlap,
                strip_wikilinks: scoring.strip_wikilinks,
                domain_terms: vocabulary.terms().to_vec(),
                memory: source.memory,
            },
            boosts: Boosts {
                recency_window_days: scoring.recency_window_days as f32,
                recency_bonus: scoring.recency_bonus as f32,
                path_match_bonus: scoring.path_match_bonus as f32,
                historical_keywords: scoring.historical_keywords.clone(),
                historical_penalty: scoring.historical_penalty as f32,
            },
            vocabulary,
            source,
            config,
        }
    }

    /// How long the source may make no progress before it is offline.
    pub fn patience(&self) -> Duration {
        Duration::from_secs(self.config.io_timeout)
    }

    /// A file's address as users' PCs see it, in the style of `open_as`: a URL, a Windows path or a POSIX path.
    pub fn open_path(&self, path: &str) -> Option<String> {
        const IN_URL: &percent_encoding::AsciiSet =
            &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
        let given = self.source.open_as.as_deref()?;
        let root = given.trim_end_matches(['/', '\\']);
        Some(if given.contains("://") {
            format!("{root}/{}", percent_encoding::utf8_percent_encode(path, IN_URL))
        } else if given.contains('\\') || given.ends_with(':') {
            format!("{root}\\{}", path.replace('/', "\\"))
        } else {
            format!("{root}/{path}")
        })
    }

    pub fn retention(&self) -> Retention {
        Retention { days: self.config.history_days, max_bytes: self.config.history_max_mb << 20 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// Answering from the last run; the first scan has not ended.
    Unverified,
    Online,
    Offline,
    /// Too much vanished at once to be believed.
    Held,
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// How far the running refresh has got.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub folders_listed: u64,
    /// Grows while folders are still being listed.
    pub files_to_read: u64,
    pub files_read: u64,
    /// Stored, and not searchable yet.
    pub files_to_index: u64,
    /// Documents that wait for extraction.
    pub files_to_extract: u64,
    /// How long the source has been silent.
    pub waiting_ms: u64,
}

/// What this run has learnt about the source. What must outlast the run is in [`Standing`].
#[derive(Default)]
pub(crate) struct Status {
    /// A scan has ended or been given up.
    pub verified: bool,
    pub checked_at: Option<i64>,
    pub build_seconds: f64,
    pub progress: Option<Progress>,
    /// Since when the scan has been waiting for the source.
    pub waiting_since: Option<Instant>,
    /// Paths that could not be indexed, and why.
    pub skipped: BTreeMap<String, String>,
    /// How many names were passed over on purpose.
    pub ignored: BTreeMap<Reason, u64>,
    /// Files and folders whose stored copies could not be checked.
    pub unchecked: Arc<BTreeSet<String>>,
    /// Paths that refused to open in the last scan.
    pub denied: BTreeSet<String>,
    /// Why the last refresh failed on the local disk.
    pub fault: Option<String>,
    /// There are scans to read, and the programs for that are not installed.
    pub lacks_ocr: bool,
    /// The real path of the root, while it is watched.
    pub watched_root: Option<String>,
}

/// The source's state at one moment.
pub(crate) struct Condition {
    pub state: State,
    pub reason: Option<String>,
    pub holds: Vec<Hold>,
    /// Not everything is searchable yet.
    pub incomplete: bool,
    unchecked: Arc<BTreeSet<String>>,
}

impl Condition {
    /// Whether writes at `path` are refused.
    pub fn blocks(&self, path: &str) -> bool {
        self.state == State::Offline || self.holds.iter().any(|hold| is_within(path, &hold.folder))
    }

    pub fn is_stale(&self, path: &str) -> bool {
        self.blocks(path) || crate::rules::ancestors(path).any(|place| self.unchecked.contains(place))
    }

    /// What a reader of this source must know.
    pub fn notice(&self, name: &str) -> Option<String> {
        match &self.reason {
            Some(reason) => Some(format!(
                "Source \"{name}\" is {}: {reason}. What is marked stale is its last stored copy.",
                self.state
            )),
            None => {
                self.incomplete.then(|| format!("Source \"{name}\" is still indexing, so some files may be missing."))
            }
        }
    }
}

pub(crate) struct Source {
    pub context: Arc<Context>,
    pub share: Box<dyn Share>,
    pub status: Mutex<Status>,
    pub traffic: Traffic,
    settings: ArcSwap<Settings>,
    /// `None` if the stored data cannot be opened; `Status::fault` says why.
    corpus: ArcSwapOption<Corpus>,
    /// By [`Lane`].
    backlogs: [Backlog; 2],
    this: Weak<Self>,
    agenda: Mutex<Agenda>,
    wake: Condvar,
    stopping: AtomicBool,
    thread: Mutex<Option<JoinHandle<()>>>,
}

type OnRecovery = Box<dyn Fn() + Send + Sync>;

impl Source {
    /// Touches the local disk only.
    pub fn open(
        context: Arc<Context>,
        settings: Settings,
        share: impl FnOnce(OnRecovery) -> Box<dyn Share>,
    ) -> Arc<Self> {
        let source = Arc::new_cyclic(|source: &Weak<Self>| {
            let (this, source) = (source.clone(), source.clone());
            Self {
                this,
                backlogs: Default::default(),
                share: share(Box::new(move || drop(source.upgrade().inspect(|source| source.worker_recovered())))),
                agenda: Mutex::new(Agenda::new(context.role != Role::Command)),
                context,
                status: Mutex::default(),
                traffic: Traffic::default(),
                settings: ArcSwap::from_pointee(settings),
                corpus: ArcSwapOption::empty(),
                wake: Condvar::new(),
                stopping: AtomicBool::new(false),
                thread: Mutex::default(),
            }
        });
        let _ = source.local(source.open_corpus().and_then(|corpus| source.apply_rules(&corpus)));
        source
    }

    fn open_corpus(&self) -> Local<Arc<Corpus>> {
        let settings = self.settings();
        self.context.catalog.release(&settings.source.dir);
        let corpus = self.context.catalog.claim(&settings.source, &settings.recipe)?;
        self.corpus.store(Some(corpus.clone()));
        Ok(corpus)
    }

    pub fn adopt(&self, corpus: Arc<Corpus>) -> Local<()> {
        self.corpus.store(Some(corpus.clone()));
        self.apply_rules(&corpus)
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.load_full()
    }

    pub fn name(&self) -> String {
        self.settings.load().source.name.to_string()
    }

    pub fn corpus(&self) -> Result<Arc<Corpus>> {
        self.corpus.load_full().ok_or_else(|| {
            let fault =
                self.status.lock().fault.clone().unwrap_or_else(|| "its stored data is being replaced".to_owned());
            Refusal::new(Code::Storage, format!("source \"{}\" cannot be read: {fault}", self.name()))
        })
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }

    /// Rules take effect before this returns, in every state. The rest follows on the source's thread.
    pub fn reconfigure(&self, settings: Settings) {
        let old = self.settings.swap(Arc::new(settings));
        let new = self.settings();
        if let Ok(corpus) = self.corpus() {
            let renamed = corpus.amend(|standing| standing.name = new.source.name.to_string());
            let _ = self.local(renamed.and_then(|()| self.apply_rules(&corpus)));
        }
        if old.rules != new.rules || old.recipe != new.recipe {
            self.request(Order::default());
        }
        self.nudge();
    }

    fn apply_rules(&self, corpus: &Corpus) -> Local<()> {
        if corpus.apply_rules(&self.settings().rules)? { self.catch_up(corpus) } else { Ok(()) }
    }

    pub fn condition(&self) -> Condition {
        let extracting = self.backlog(Lane::Extraction).count() > 0;
        let status = self.status.lock();
        let unchecked = status.unchecked.clone();
        let Some(corpus) = self.corpus.load_full() else {
            return Condition {
                state: State::Offline,
                reason: status.fault.clone(),
                holds: Vec::new(),
                incomplete: true,
                unchecked,
            };
        };
        let (offline, holds, complete) =
            corpus.with_standing(|standing| (standing.offline.clone(), standing.holds.clone(), standing.complete));
        let (state, reason) = match (offline, holds.first()) {
            (Some(reason), _) => (State::Offline, Some(reason)),
            (None, Some(hold)) => (State::Held, Some(hold.describe(holds.len() - 1, &self.name()))),
            (None, None) => (if status.verified { State::Online } else { State::Unverified }, None),
        };
        Condition { state, reason, holds, incomplete: !complete || corpus.is_refilling() || extracting, unchecked }
    }

    /// Passes on the outcome of work on the stored data. Damage is set to be mended, and any fault is shown in `/health`.
    pub fn local<T>(&self, outcome: Local<T>) -> Result<T> {
        outcome.map_err(|fault| {
            let message = fault.to_string();
            if self.status.lock().fault.replace(message.clone()).as_ref() != Some(&message) {
                tracing::warn!(source = self.name(), fault = ?message, "a fault in the data folder");
            }
            let Some(corpus) = self.corpus.load_full() else { return fault.into() };
            let damage = match &fault {
                LocalFault::Store(StoreError::Damaged(_)) => &corpus.store_damaged,
                LocalFault::Index(IndexError::Damaged(_)) => &corpus.shard_damaged,
                _ => return fault.into(),
            };
            if !damage.swap(true, Ordering::SeqCst) {
                self.request(Order::default());
            }
            Refusal::new(
                Code::Storage,
                format!("source \"{}\": {message}; it is being rebuilt, so try again shortly", self.name()),
            )
        })
    }

    /// Runs `read` on the stored data.
    pub fn read<T>(&self, read: impl FnOnce(&Corpus, &ymem_store::Reader<'_>) -> Local<T>) -> Result<T> {
        let corpus = self.corpus()?;
        self.local(corpus.store.reader().map_err(LocalFault::from).and_then(|reader| read(&corpus, &reader)))
    }
}
