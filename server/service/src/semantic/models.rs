//! The loaded models, and the thread that loads them and then keeps every source's vectors up to date.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use ymem_auth::{Caller, Rank};
use ymem_config::Semantic;
use ymem_model::ModelState;
use ymem_semantic::{Embedder, Error, Reranker};
use ymem_sync::{Settings, release_freed_memory, yield_to_searches};

use super::embedding::Queue;
use crate::Service;

const TICK: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// After so many failures in a row, a fault is no longer taken to be a passing one.
const FAILURES_UNTIL_STUCK: u32 = 3;

#[derive(Default)]
pub(crate) struct Models {
    pub embedder: Slot<Embedder>,
    pub reranker: Slot<Reranker>,
    is_running: AtomicBool,
}

impl Models {
    pub fn has_begun(&self) -> bool {
        self.is_running.load(Ordering::SeqCst)
    }
}

pub(crate) struct Slot<T> {
    /// With the settings that it was loaded for.
    loaded: ArcSwapOption<(Semantic, Arc<T>)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Bytes downloaded, and to download.
    download: Option<(u64, u64)>,
    failure: Option<String>,
    failures: u32,
    not_before: Option<Instant>,
}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self { loaded: ArcSwapOption::empty(), state: Mutex::default() }
    }
}

impl<T> Slot<T> {
    /// The model, unless it is left over from other settings. No text goes to a service that the config no longer names.
    pub fn get(&self, settings: &Semantic) -> Option<Arc<T>> {
        self.loaded.load().as_deref().filter(|(own, _)| own == settings).map(|(_, model)| model.clone())
    }

    /// The model that this source has opted in to.
    pub fn get_for(&self, source: &Settings) -> Option<Arc<T>> {
        self.get(&source.config.semantic).filter(|_| source.source.semantic)
    }

    /// False while it is left alone after a failure.
    pub fn is_due(&self) -> bool {
        self.state.lock().not_before.is_none_or(|time| Instant::now() >= time)
    }

    pub fn failure(&self) -> Option<String> {
        self.state.lock().failure.clone()
    }

    /// What it is busy with, if it is not loaded and has not failed.
    pub fn activity(&self) -> Option<ModelState> {
        let state = self.state.lock();
        match state.download.filter(|(done, total)| done < total) {
            _ if self.loaded.load().is_some() => None,
            Some((done, total)) => {
                Some(ModelState::Downloading { done_mb: done / 1_000_000, total_mb: total / 1_000_000 })
            }
            None => state.failure.is_none().then_some(ModelState::Loading),
        }
    }

    /// Why the model gave this caller no answer.
    pub fn trouble(&self, caller: &Caller) -> ModelState {
        match (self.activity(), self.failure()) {
            (Some(activity), _) => activity,
            (None, Some(cause)) => ModelState::Failed { cause: (caller.rank >= Rank::Operator).then_some(cause) },
            (None, None) => ModelState::RejectedQuery,
        }
    }

    /// As `note`, for a query. A service that rejects one query has not failed.
    pub fn note_query<U>(&self, outcome: Result<U, Error>) -> Option<U> {
        match outcome {
            Ok(value) if self.failure().is_none() => Some(value),
            Err(Error::Rejected(_)) => None,
            outcome => self.note(outcome),
        }
    }

    /// Each failure in a row doubles the wait before the next try.
    pub fn note<U>(&self, outcome: Result<U, Error>) -> Option<U> {
        let mut state = self.state.lock();
        let error = match outcome {
            Ok(value) => {
                *state = State::default();
                return Some(value);
            }
            Err(error) => error,
        };
        let asked = if let Error::Unavailable(_, asked) = &error { asked.unwrap_or_default() } else { Duration::ZERO };
        let wait = back_off(state.failures).max(asked).min(LONGEST_WAIT);
        if state.failure.as_ref() != Some(&error.to_string()) {
            tracing::warn!(error = ?error.to_string(), "a model cannot be used");
        }
        if matches!(error, Error::Model(_)) {
            self.loaded.store(None);
        }
        *state = State {
            download: None,
            failure: Some(error.to_string()),
            failures: state.failures + 1,
            not_before: Some(Instant::now() + wait),
        };
        None
    }

    fn clear(&self) {
        self.loaded.store(None);
        *self.state.lock() = State::default();
    }

    fn load(
        &self,
        settings: &Semantic,
        is_wanted: impl Fn() -> bool,
        load: impl FnOnce(ymem_semantic::Progress<'_>) -> Result<T, Error>,
    ) {
        if self.get(settings).is_none() && self.is_due() {
            let progress = |have: u64, total: u64| {
                let before = self.state.lock().download.replace((have, total)).map_or(0, |(before, _)| before);
                if total > 20_000_000 && have * 10 / total != before * 10 / total {
                    tracing::info!("downloading a model: {} of {} MB", have / 1_000_000, total / 1_000_000);
                }
                is_wanted()
            };
            self.loaded.store(self.note(load(&progress)).map(|model| Arc::new((settings.clone(), Arc::new(model)))));
            release_freed_memory();
        }
    }
}

impl Service {
    /// The settings, if any source is searched by meaning.
    fn semantic_settings(&self) -> Option<Semantic> {
        (self.has_semantic_search() && self.is_running()).then(|| self.config().semantic.clone())
    }

    pub fn has_semantic_search(&self) -> bool {
        self.config().sources.iter().any(|source| source.semantic)
    }

    /// Whether waiting for vectors is of no use. The embedder is still tried again.
    pub fn embedding_is_stuck(&self) -> bool {
        self.models.embedder.state.lock().failures >= FAILURES_UNTIL_STUCK
    }

    /// Starts loading and embedding, if a source wants that and it has not begun. A command does so only when it needs to.
    pub fn begin_embedding(&self) {
        if self.has_semantic_search() && !self.models.is_running.swap(true, Ordering::SeqCst) {
            let (service, models) = (self.this.clone(), self.models.clone());
            if let Err(error) =
                std::thread::Builder::new().name("models".into()).spawn(move || maintain(&service, &models))
            {
                self.models.embedder.note::<()>(Err(error.into()));
            }
        }
    }
}

/// The models start threads, which would inherit a low priority, so embedding has a thread apart from this one.
fn maintain(service: &Weak<Service>, models: &Models) {
    let wanted = || service.upgrade().map(|service| service.semantic_settings());
    while let Some(settings) = wanted() {
        if let Some(settings) = settings {
            // Both threads must end, even if the settings change back before the other has looked.
            let is_over = AtomicBool::new(false);
            let is_wanted = || {
                is_over.fetch_or(wanted().flatten().as_ref() != Some(&settings), Ordering::SeqCst);
                !is_over.load(Ordering::SeqCst)
            };
            std::thread::scope(|scope| {
                scope.spawn(|| embed(service, models, &settings, &is_wanted));
                while is_wanted() {
                    models.embedder.load(&settings, is_wanted, |progress| Embedder::load(&settings, progress));
                    settings.reranker.iter().for_each(|own| {
                        models.reranker.load(&settings, is_wanted, |progress| Reranker::load(own, &settings, progress))
                    });
                    std::thread::sleep(TICK);
                }
                models.embedder.clear();
            });
            models.embedder.clear();
            models.reranker.clear();
            release_freed_memory();
        }
        std::thread::sleep(TICK);
    }
}

fn back_off(failures: u32) -> Duration {
    (Duration::from_millis(500) * 2u32.pow(failures.min(10))).min(LONGEST_WAIT)
}

/// A source's turn. One that fails waits by itself, so that the others go on.
#[derive(Default)]
struct Turn {
    queue: Queue,
    failures: u32,
    not_before: Option<Instant>,
}

/// Sources take turns, a batch each.
fn embed(service: &Weak<Service>, models: &Models, settings: &Semantic, is_wanted: &dyn Fn() -> bool) {
    yield_to_searches();
    let (slot, mut turns) = (&models.embedder, HashMap::<String, Turn>::new());
    while is_wanted() {
        if let Some(embedder) = slot.get(settings).filter(|_| slot.failure().is_some() && slot.is_due()) {
            slot.note(embedder.verify());
        }
        let (mut has_worked, mut old) = (false, std::mem::take(&mut turns));
        let sources = service.upgrade().map(|service| service.sources()).unwrap_or_default();
        for source in sources.iter().filter(|source| source.settings().source.semantic) {
            let Ok(data) = source.data() else { continue };
            let turn = turns.entry(data.id.clone()).or_insert(old.remove(&data.id).unwrap_or_default());
            let is_due = slot.failure().is_none() && turn.not_before.is_none_or(|time| Instant::now() >= time);
            let Some(embedder) = slot.get_for(&source.settings()).filter(|_| is_due && is_wanted()) else { continue };
            match turn.queue.advance(source, &data, &embedder, turn.failures >= FAILURES_UNTIL_STUCK) {
                Ok(worked) => (has_worked, turn.failures) = (has_worked || worked, 0),
                Err(error) => {
                    (turn.not_before, turn.failures) =
                        (Some(Instant::now() + back_off(turn.failures)), turn.failures + 1);
                    match error {
                        Error::Io(error) => source.report::<()>(Err(error.into())).ok(),
                        error => slot.note(Err(error)),
                    };
                }
            }
        }
        if !has_worked {
            std::thread::sleep(TICK);
        }
    }
}
