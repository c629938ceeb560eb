//! The semantic part of one search. If anything fails here, the search still returns its keyword results.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ymem_auth::Caller;
use ymem_config::Config;
use ymem_index::{Place, Snapshot, VectorLinks, VectorScorer};
use ymem_model::{Notice, Role};
use ymem_semantic::{Embedder, Link, Probe};
use ymem_sync::{Source, SourceData};

use super::Linking;
use super::models::Models;

/// How long a command without a server waits for the model, and for new text to be embedded.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);

/// The query's vector, ready to be compared with one source's vectors.
pub struct VectorQuery {
    linking: Linking,
    probe: Probe,
    embedder: Arc<Embedder>,
}

impl VectorQuery {
    /// The bytes of the passage's piece that is most like the query.
    pub fn best_piece(&self, place: &Place) -> Option<Range<usize>> {
        let links = self.links(place.text_id, place.chunk_count)?;
        let own = links.iter().filter(|[passage, ..]| *passage as usize == place.chunk_index);
        let scored =
            own.filter_map(|&[_, row, start, end]| Some((self.probe.cosine(row)?, start as usize..end as usize)));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, bytes)| bytes)
    }
}

impl VectorLinks for VectorQuery {
    fn version(&self) -> (u64, usize) {
        self.linking.version()
    }

    fn links(&self, text_id: u64, passages: usize) -> Option<Arc<[Link]>> {
        self.linking.links(text_id, passages)
    }
}

impl VectorScorer for VectorQuery {
    fn of(&self, row: u32) -> Option<f32> {
        self.probe.cosine(row).map(|cosine| self.embedder.similarity(cosine))
    }

    fn nearest(&self, rows: &[u32], admits: &(dyn Fn(usize) -> bool + Sync), count: usize) -> Vec<(usize, f32)> {
        self.probe
            .nearest(rows, admits, count)
            .into_iter()
            .map(|(at, cosine)| (at, self.embedder.similarity(cosine)))
            .collect()
    }
}

/// Embeds the query, and returns a `VectorQuery` for each source that is searched by meaning. The query goes to a model
/// only if a source has opted in. The list is empty if the model gives no vector.
pub fn vector_queries(
    models: &Arc<Models>,
    config: &Config,
    caller: &Caller,
    query: &str,
    sources: &[(&Source, &SourceData, &Snapshot)],
    notices: &mut Vec<Notice>,
) -> Vec<Option<VectorQuery>> {
    if models.role == Role::Command {
        models.begin(config);
        wait_for_vectors(models, config, sources);
    }
    let slot = &models.embedder;
    let embedder = sources.iter().find_map(|(source, ..)| slot.get_for(&source.settings())).filter(|_| slot.is_due());
    let vector = embedder.as_ref().and_then(|embedder| slot.note_query(embedder.query(query)));
    let (Some(embedder), Some(vector)) = (embedder, vector) else {
        notices.push(Notice::KeywordsOnly { model: slot.trouble(caller) });
        return Vec::new();
    };
    let against = |&(source, data, snapshot): &(&Source, &SourceData, &Snapshot)| {
        let share = models.embedded_share(source, data, snapshot)?;
        if share < 1.0 {
            notices.push(Notice::PartlyEmbedded { source: source.name(), percent: (share * 100.0) as u8 });
        }
        let linking = Linking::of(data, &data.shard(), embedder.space())?;
        Some(VectorQuery { probe: linking.vectors.probe(&vector), linking, embedder: embedder.clone() })
    };
    sources.iter().map(against).collect()
}

fn wait_for_vectors(models: &Models, config: &Config, sources: &[(&Source, &SourceData, &Snapshot)]) {
    let deadline = Instant::now() + COMMAND_TIMEOUT;
    let is_busy = || {
        let mut shares =
            sources.iter().filter_map(|(source, data, snapshot)| models.embedded_share(source, data, snapshot));
        shares.any(|share| share < 1.0) || models.activity(config).is_some()
    };
    while is_busy() && models.embedder.failure().is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
}
