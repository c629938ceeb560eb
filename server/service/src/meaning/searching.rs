//! Meaning's part in one search. Whatever fails here, the keywords' results still come.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ymem_index::{Likeness, Linked, Place, Snapshot};
use ymem_semantic::{Embedder, Error, Link, Probe};

use super::Linking;
use super::models::Slot;
use crate::source::{Corpus, Source};
use crate::{Caller, Hit, Rank, Role, Service};

/// How long a command without a server waits for the model, and for new text to be embedded.
const COMMAND_PATIENCE: Duration = Duration::from_secs(10);

/// The query against one source's vectors.
pub(crate) struct Meant {
    linking: Linking,
    probe: Probe,
    embedder: Arc<Embedder>,
}

impl Meant {
    /// The bytes of the passage's piece that is most like the query.
    pub fn best_piece(&self, place: &Place) -> Option<Range<usize>> {
        let links = self.links(place.text_id, place.chunk_count)?;
        let own = links.iter().filter(|[passage, ..]| *passage as usize == place.chunk_index);
        let scored =
            own.filter_map(|&[_, row, start, end]| Some((self.probe.cosine(row)?, start as usize..end as usize)));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, bytes)| bytes)
    }
}

impl Linked for Meant {
    fn version(&self) -> (u64, usize) {
        self.linking.version()
    }

    fn links(&self, text_id: u64, passages: usize) -> Option<Arc<[Link]>> {
        self.linking.links(text_id, passages)
    }
}

impl Likeness for Meant {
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

/// Why a model is not at hand. Its failure may name the server's paths.
fn trouble<T>(slot: &Slot<T>, caller: &Caller) -> String {
    let failure = slot.failure().map(|failure| {
        if caller.rank >= Rank::Operator { failure } else { "`ymem-config status` has the cause".to_owned() }
    });
    slot.activity()
        .map(|activity| format!("is {activity}"))
        .or(failure.map(|failure| format!("cannot be used: {failure}")))
        .unwrap_or_else(|| "did not take this query".to_owned())
}

/// One query that a service will not take says nothing about the service.
fn noted<T, U>(slot: &Slot<T>, outcome: Result<U, Error>) -> Option<U> {
    match outcome {
        Ok(value) if slot.failure().is_none() => Some(value),
        Err(Error::Rejected(_)) => None,
        outcome => slot.note(outcome),
    }
}

impl Service {
    /// The share of the passages that have vectors. `None` if the source is not searched by meaning.
    pub(crate) fn embedded(&self, source: &Source, corpus: &Corpus, snapshot: &Snapshot) -> Option<f64> {
        let share = || Linking::of(corpus, &corpus.shard(), self.models.embedder.get()?.space())?.share(snapshot).ok();
        source.settings().source.semantic.then(|| share().unwrap_or(0.0))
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
        if self.searches_by_meaning() && models.has_begun() {
            (activity, failures.collect())
        } else {
            Default::default()
        }
    }

    /// For each of the sources, the query against its vectors. The query goes to a model only if one of them has opted in.
    pub(crate) fn meant(
        &self,
        caller: &Caller,
        query: &str,
        sources: &[(&Source, &Corpus, &Snapshot)],
        notices: &mut Vec<String>,
    ) -> Vec<Option<Meant>> {
        let (slot, shares) = (&self.models.embedder, || {
            sources.iter().map(|(source, corpus, snapshot)| self.embedded(source, corpus, snapshot))
        });
        if self.context.role == Role::Command {
            self.begin_embedding();
            let deadline = Instant::now() + COMMAND_PATIENCE;
            let is_busy = || shares().flatten().any(|share| share < 1.0) || self.model_reports().0.is_some();
            while is_busy() && slot.failure().is_none() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        let embedded = slot
            .get()
            .filter(|_| slot.is_due())
            .and_then(|embedder| Some((noted(slot, embedder.query(query))?, embedder)));
        let Some((vector, embedder)) = embedded else {
            notices.push(format!("These are keyword results only, as the semantic model {}.", trouble(slot, caller)));
            return Vec::new();
        };
        let each = |(&(source, corpus, _), share): (&(&Source, &Corpus, &Snapshot), Option<f64>)| {
            if share? < 1.0 {
                notices.push(format!(
                    "Source \"{}\" is {:.0}% embedded; the rest is found by keywords only.",
                    source.name(),
                    (share? * 100.0).floor()
                ));
            }
            let linking = Linking::of(corpus, &corpus.shard(), embedder.space())?;
            Some(Meant { probe: linking.vectors.probe(&vector), linking, embedder: embedder.clone() })
        };
        sources.iter().zip(shares()).map(each).collect()
    }

    /// Reorders the hits that `may_send`, among their own places. Each place keeps its score, so scores still descend.
    pub(crate) fn rerank(
        &self,
        caller: &Caller,
        query: &str,
        hits: &mut [Hit],
        may_send: impl Fn(&Hit) -> bool,
        notices: &mut Vec<String>,
    ) {
        let (slot, places) = (&self.models.reranker, Vec::from_iter((0..hits.len()).filter(|&at| may_send(&hits[at]))));
        if places.len() < 2 {
            return;
        }
        let text = |hit: &Hit| {
            if hit.heading.is_empty() { hit.snippet.clone() } else { format!("{}\n{}", hit.heading, hit.snippet) }
        };
        let texts: Vec<String> = places.iter().map(|&at| text(&hits[at])).collect();
        let Some(scores) =
            slot.get().filter(|_| slot.is_due()).and_then(|reranker| noted(slot, reranker.score(query, &texts)))
        else {
            return notices.push(format!("These hits were not reranked, as the reranker {}.", trouble(slot, caller)));
        };
        notices.extend(
            (scores.len() < places.len())
                .then(|| format!("Only the first {} hits were reranked in the time allowed.", scores.len())),
        );
        let exact = |hit: &Hit| hit.explain.as_ref().and_then(|explain| explain.exact).unwrap_or(0.0);
        let mut moved: Vec<(f32, Hit)> =
            scores.into_iter().zip(&places).map(|(score, &at)| (score, hits[at].clone())).collect();
        moved.sort_by(|a, b| exact(&b.1).total_cmp(&exact(&a.1)).then(b.0.total_cmp(&a.0)));
        for ((score, mut hit), &at) in moved.into_iter().zip(&places) {
            hit.explain.iter_mut().for_each(|explain| explain.rerank = Some((f64::from(score) * 1e4).round() / 1e4));
            hits[at] = Hit { score: hits[at].score, ..hit };
        }
    }
}
