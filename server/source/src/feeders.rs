//! A source's indexes in a cluster: the one that goes with its served shard, and the one that a rebuild is filling.

use std::sync::Arc;

use parking_lot::Mutex;
use ymem_config::OpenSearch;
use ymem_index::IndexSettings;
use ymem_opensearch::{ClusterError, Generations};

use crate::data::SourceData;
use crate::feeder::Feeder;

#[derive(Default)]
pub struct Feeders(Mutex<Pair>);

#[derive(Default)]
struct Pair {
    served: Option<Arc<Feeder>>,
    next: Option<Arc<Feeder>>,
}

impl Feeders {
    pub fn all(&self) -> Vec<Arc<Feeder>> {
        let pair = self.0.lock();
        pair.served.iter().chain(&pair.next).cloned().collect()
    }

    /// That of a shard with these settings.
    pub fn of_shard(&self, settings: &IndexSettings) -> Option<Arc<Feeder>> {
        self.all().into_iter().find(|feeder| feeder.settings == *settings)
    }

    pub fn is_rebuilding(&self) -> bool {
        self.0.lock().next.is_some()
    }

    pub fn error(&self) -> Option<ClusterError> {
        self.all().iter().find_map(|feeder| feeder.error())
    }

    /// How many of the changes up to `seq` the cluster is not known to have.
    pub fn lag(&self, seq: u64) -> u64 {
        self.all().iter().map(|feeder| seq.saturating_sub(feeder.position())).max().unwrap_or(0)
    }

    pub fn wake(&self) {
        self.all().iter().for_each(Feeder::wake);
    }

    pub fn stop(&self) {
        let Pair { served, next } = std::mem::take(&mut *self.0.lock());
        served.iter().chain(&next).for_each(|feeder| feeder.stop());
    }

    /// Whether what was just stored for `paths` is in the cluster, if the served shard has one.
    pub fn send_written(&self, data: &SourceData, paths: &[String]) -> bool {
        self.wake();
        let shard = data.shard();
        let send = |feeder: Arc<Feeder>| feeder.send_written(data, paths);
        !shard.index_settings().is_clustered || self.of_shard(shard.index_settings()).is_some_and(send)
    }

    /// Gives the served shard its index, and gives up a rebuild for other settings than those `wanted`.
    ///
    /// If the config no longer names a cluster, the old one answers until the shard has been rebuilt without it.
    pub fn follow(&self, data: &Arc<SourceData>, config: Option<&OpenSearch>, wanted: &IndexSettings) {
        let mut pair = self.0.lock();
        if let Some(next) = pair.next.take_if(|next| Some(&next.config) != config || next.settings != *wanted) {
            next.stop();
        }
        let shard = data.shard();
        let settings = shard.index_settings();
        let Some(config) = config.filter(|_| settings.is_clustered) else { return };
        let fits = |feeder: &Arc<Feeder>| feeder.config == *config && feeder.settings == *settings;
        if !pair.served.iter().chain(&pair.next).any(fits) {
            let old = pair.served.replace(Feeder::start(data, config, settings, true, || ()));
            old.inspect(|old| old.stop());
        }
    }

    /// The index for the shard that is about to be built. `on_recovery` is called if it fills up only after a failure.
    pub fn next(
        &self,
        data: &Arc<SourceData>,
        config: &OpenSearch,
        settings: &IndexSettings,
        on_recovery: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Feeder> {
        self.0.lock().next.get_or_insert_with(|| Feeder::start(data, config, settings, false, on_recovery)).clone()
    }

    /// To be called when a new shard is served. If that needs no cluster, the source's indexes there are deleted.
    pub fn switch(&self, data: &SourceData) {
        let mut pair = self.0.lock();
        let next = pair.next.take();
        let is_clustered = data.shard().index_settings().is_clustered;
        next.iter().for_each(|next| if is_clustered { next.promote() } else { next.stop() });
        let old = std::mem::replace(&mut pair.served, next.filter(|_| is_clustered));
        drop(pair);
        let Some(old) = old else { return };
        old.stop();
        if !is_clustered
            && let Err(error) = old.generations(data).as_ref().map_err(Clone::clone).and_then(Generations::delete_all)
        {
            let names = format!("{}-{}-*", old.config.prefix, data.id);
            data.warnings
                .lock()
                .push(format!("its old OpenSearch cluster {error}, so delete the indexes {names} there"));
        }
    }
}
