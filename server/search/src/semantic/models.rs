//! The server's embedder and reranker.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ymem_config::Config;
use ymem_index::Snapshot;
use ymem_model::Role;
use ymem_semantic::{Embedder, Reranker};
use ymem_sync::{Source, SourceData};

use super::background::{DemandFn, maintain};
use super::linking::Linking;
use super::slot::Slot;

pub struct Models {
    pub embedder: Slot<Embedder>,
    pub reranker: Slot<Reranker>,
    pub role: Role,
    demand: Box<DemandFn>,
    has_begun: AtomicBool,
}

impl Models {
    /// Loads nothing before `begin`.
    pub fn new(role: Role, demand: Box<DemandFn>) -> Arc<Self> {
        Arc::new(Self {
            embedder: Slot::default(),
            reranker: Slot::default(),
            role,
            demand,
            has_begun: AtomicBool::new(false),
        })
    }

    /// Starts loading and embedding, if a source wants that and it has not begun.
    pub fn begin(self: &Arc<Self>, config: &Config) {
        if !config.has_semantic_search() || self.has_begun.swap(true, Ordering::SeqCst) {
            return;
        }
        let models = self.clone();
        let work = move || maintain(&models.embedder, &models.reranker, &*models.demand);
        if let Err(error) = std::thread::Builder::new().name("models".into()).spawn(work) {
            self.embedder.note::<()>(Err(error.into()));
        }
    }

    fn has_begun(&self) -> bool {
        self.has_begun.load(Ordering::SeqCst)
    }

    /// The share of the passages in `snapshot` that have vectors. `None` if the source is not searched by meaning.
    pub fn embedded_share(&self, source: &Source, data: &SourceData, snapshot: &Snapshot) -> Option<f64> {
        let settings = source.settings();
        if !settings.source.semantic {
            return None;
        }
        let shard = data.shard();
        let linking = if self.role == Role::Command && !self.has_begun() {
            // A command that has loaded no model reports on the stored vectors.
            data.embedding.try_lock().and_then(|_embedding| Linking::stored(data, &shard).ok()?)
        } else {
            self.embedder.get_for(&settings).and_then(|embedder| Linking::of(data, &shard, embedder.space()))
        };
        Some(linking.and_then(|linking| linking.share(snapshot).ok()).unwrap_or(0.0))
    }

    /// What a model is busy with, while semantic search waits for it.
    pub fn activity(&self, config: &Config) -> Option<String> {
        if !config.has_semantic_search() || !self.has_begun() {
            return None;
        }
        let of_reranker = || config.semantic.reranker.as_ref().and(self.reranker.activity());
        self.embedder.activity().or_else(of_reranker)?.activity()
    }

    /// Why the models cannot be used, for an admin.
    pub fn failures(&self, config: &Config) -> Vec<String> {
        let mut failures = Vec::new();
        if !config.has_semantic_search() || !self.has_begun() {
            return failures;
        }
        if let Some(failure) = self.embedder.failure() {
            failures.push(format!("the model {:?} cannot be used: {failure}", config.semantic.provider.model));
        }
        if let (Some(reranker), Some(failure)) = (&config.semantic.reranker, self.reranker.failure()) {
            failures.push(format!("the reranker {:?} cannot be used: {failure}", reranker.provider.model));
        }
        failures
    }
}
