//! What callers and admins are told of the models and of embedding.

use ymem_index::Snapshot;
use ymem_model::Role;
use ymem_sync::{Source, SourceData};

use super::Linking;
use crate::Service;

impl Service {
    /// The share of the passages that have vectors. `None` if the source is not searched by meaning.
    pub(crate) fn embedded(&self, source: &Source, data: &SourceData, snapshot: &Snapshot) -> Option<f64> {
        let (settings, shard) = (source.settings(), data.shard());
        // A command that loads no model tells what was stored.
        let linking = || match self.context.role == Role::Command && !self.models.has_begun() {
            true => data.embedding.try_lock().and_then(|_embedding| Linking::stored(data, &shard).ok()?),
            false => Linking::of(data, &shard, self.models.embedder.get_for(&settings)?.space()),
        };
        settings.source.semantic.then(|| linking().and_then(|linking| linking.share(snapshot).ok()).unwrap_or(0.0))
    }

    /// What an admin should know of the models: what they are busy with, and what has failed.
    pub(crate) fn model_reports(&self) -> (Option<String>, Vec<String>) {
        let (config, models) = (self.config(), &self.models);
        let failures = [("model", &config.semantic.provider, models.embedder.failure())].into_iter();
        let failures = failures
            .chain(config.semantic.reranker.as_ref().map(|own| ("reranker", &own.provider, models.reranker.failure())));
        let failures = failures.filter_map(|(what, provider, failure)| {
            Some(format!("the {what} {:?} cannot be used: {}", provider.model, failure?))
        });
        let activity =
            models.embedder.activity().or_else(|| config.semantic.reranker.as_ref().and(models.reranker.activity()));
        if self.has_semantic_search() && models.has_begun() {
            (activity.and_then(|state| state.activity()), failures.collect())
        } else {
            Default::default()
        }
    }
}
