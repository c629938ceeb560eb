//! The place for one model: the model once it is loaded, and what has gone wrong with it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use ymem_auth::{Caller, Rank};
use ymem_config::Semantic;
use ymem_model::ModelState;
use ymem_semantic::Error;
use ymem_sync::{Settings, release_freed_memory};

const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// After this many failures in a row, a fault no longer counts as temporary.
pub(super) const FAILURES_UNTIL_STUCK: u32 = 3;

pub struct Slot<T> {
    /// The model, with the settings that it was loaded for.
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
    /// The model, unless it is left over from other settings. No text goes to a service that the
    /// config no longer names.
    pub fn get(&self, settings: &Semantic) -> Option<Arc<T>> {
        self.loaded.load().as_deref().filter(|(own, _)| own == settings).map(|(_, model)| model.clone())
    }

    /// The model that this source has opted in to.
    pub fn get_for(&self, source: &Settings) -> Option<Arc<T>> {
        self.get(&source.config.semantic).filter(|_| source.source.semantic)
    }

    /// Whether the model may be tried now. False during the back-off after a failure.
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

    /// Records the outcome of using the model. Each failure in a row doubles the wait before the next try.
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

    /// Whether it has failed so often in a row that waiting for it is of no use. It is still tried again.
    pub fn is_stuck(&self) -> bool {
        self.state.lock().failures >= FAILURES_UNTIL_STUCK
    }

    pub fn clear(&self) {
        self.loaded.store(None);
        *self.state.lock() = State::default();
    }

    pub fn load(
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

pub(super) fn back_off(failures: u32) -> Duration {
    (Duration::from_millis(500) * 2u32.pow(failures.min(10))).min(LONGEST_WAIT)
}
