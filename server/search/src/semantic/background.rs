//! The threads that load the models, and then keep every source's vectors up to date.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ymem_config::Semantic;
use ymem_semantic::{Embedder, Error, Reranker};
use ymem_store::Usage;
use ymem_sync::{Source, release_freed_memory, yield_to_searches};

use super::embedding::Queue;
use super::slot::{FAILURES_UNTIL_STUCK, Slot, back_off};

/// What the server wants of the models at one moment.
pub struct Demand {
    /// `None` if no source is searched by meaning, or the server has stopped.
    pub settings: Option<Semantic>,
    pub sources: Vec<Arc<Source>>,
    pub usage: Arc<Usage>,
}

/// Returns the current demand, or `None` once the server is gone.
pub type DemandFn = dyn Fn() -> Option<Demand> + Send + Sync;

const TICK: Duration = Duration::from_millis(100);

/// Loads the models that the config wants, and unloads them when it changes. It returns once the server is gone.
///
/// Embedding runs at a low priority on its own thread. Loading does not, since the threads that a
/// model starts would inherit that priority.
pub fn maintain(embedder: &Slot<Embedder>, reranker: &Slot<Reranker>, demand: &DemandFn) {
    let wanted = || demand().map(|demand| demand.settings);
    while let Some(settings) = wanted() {
        if let Some(settings) = settings {
            // Once either thread sees the settings change, both must end, even if the settings change back.
            let is_over = AtomicBool::new(false);
            let is_wanted = || {
                is_over.fetch_or(wanted().flatten().as_ref() != Some(&settings), Ordering::SeqCst);
                !is_over.load(Ordering::SeqCst)
            };
            std::thread::scope(|scope| {
                scope.spawn(|| embed(embedder, demand, &settings, &is_wanted));
                while is_wanted() {
                    embedder.load(&settings, is_wanted, |progress| Embedder::load(&settings, progress));
                    settings.reranker.iter().for_each(|own| {
                        reranker.load(&settings, is_wanted, |progress| Reranker::load(own, &settings, progress))
                    });
                    std::thread::sleep(TICK);
                }
                embedder.clear();
            });
            embedder.clear();
            reranker.clear();
            release_freed_memory();
        }
        std::thread::sleep(TICK);
    }
}

/// The embedding state of one source. Each source backs off separately after a failure, so the others go on.
#[derive(Default)]
struct Turn {
    queue: Queue,
    failures: u32,
    not_before: Option<Instant>,
}

/// Embeds the sources' text, one batch from each source in turn.
fn embed(slot: &Slot<Embedder>, demand: &DemandFn, settings: &Semantic, is_wanted: &dyn Fn() -> bool) {
    yield_to_searches();
    let mut turns = HashMap::<String, Turn>::new();
    while is_wanted() {
        if let Some(embedder) = slot.get(settings).filter(|_| slot.failure().is_some() && slot.is_due()) {
            slot.note(embedder.verify());
        }
        let mut has_worked = false;
        let mut old = std::mem::take(&mut turns);
        let Some(Demand { sources, usage, .. }) = demand() else { return };
        for source in sources.iter().filter(|source| source.settings().source.semantic) {
            let Ok(data) = source.data() else { continue };
            let turn = turns.entry(data.id.clone()).or_insert(old.remove(&data.id).unwrap_or_default());
            let is_due = slot.failure().is_none() && turn.not_before.is_none_or(|time| Instant::now() >= time);
            let Some(embedder) = slot.get_for(&source.settings()).filter(|_| is_due && is_wanted()) else { continue };
            match turn.queue.advance(source, &data, &embedder, &usage, turn.failures >= FAILURES_UNTIL_STUCK) {
                Ok(worked) => {
                    has_worked |= worked;
                    turn.failures = 0;
                }
                Err(error) => {
                    turn.not_before = Some(Instant::now() + back_off(turn.failures));
                    turn.failures += 1;
                    match error {
                        Error::Io(error) => {
                            source.report_fault(error.into());
                        }
                        error => {
                            slot.note::<()>(Err(error));
                        }
                    }
                }
            }
        }
        if !has_worked {
            std::thread::sleep(TICK);
        }
    }
}
