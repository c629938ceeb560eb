//! A record's score. The index ranks by text and meaning; importance, age and shared entities then reorder the best.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Explanation, rounded, time};
use ymem_record::Record;

/// The weights of the four boosts to a score. `scored` shows how each is applied.
const IMPORTANCE: f64 = 0.4;
const PINNED: f64 = 0.1;
const RECENCY: f64 = 0.1;
const ENTITIES: f64 = 0.15;
const RECENCY_HALF_LIFE_DAYS: f64 = 30.0;
/// A record of the days that the query names gets this factor, as part of its recency.
const IN_PERIOD: f64 = 3.0;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ranked {
    #[serde(flatten)]
    pub record: Record,
    pub score: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explain: Option<Reasons>,
}

/// `score = text × importance × recency × entities`
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reasons {
    text: f64,
    importance: f64,
    recency: f64,
    entities: f64,
    shared_entities: Vec<String>,
    /// How `search` made the text score.
    search: Option<Explanation>,
}

impl Ranked {
    /// For a record that no words were matched against.
    pub(super) fn unmatched(record: Record, weight: f64) -> Self {
        scored(record, weight, None, Vec::new())
    }

    pub(super) fn raised_for_period(mut self) -> Self {
        self.score = rounded(self.score * IN_PERIOD);
        if let Some(reasons) = &mut self.explain {
            reasons.recency = rounded(reasons.recency * IN_PERIOD);
        }
        self
    }
}

/// Takes results from the layers in turn, so that none crowds out another. Returns them narrowest layer first,
/// and then those that found no place.
pub(super) fn in_turns(layers: Vec<Vec<Ranked>>, limit: usize) -> (Vec<Ranked>, Vec<Ranked>) {
    let mut all: Vec<(usize, usize, Ranked)> = layers
        .into_iter()
        .enumerate()
        .flat_map(|(layer, own)| own.into_iter().enumerate().map(move |(turn, ranked)| (turn, layer, ranked)))
        .collect();
    all.sort_by_key(|(turn, layer, _)| (*turn, *layer));
    let passed_over = all.split_off(limit.min(all.len()));
    all.sort_by_key(|(turn, layer, _)| (*layer, *turn));
    let without_turns = |all: Vec<(usize, usize, Ranked)>| all.into_iter().map(|(.., ranked)| ranked).collect();
    (without_turns(all), without_turns(passed_over))
}

pub(super) fn scored(record: Record, text: f64, search: Option<Explanation>, shared_entities: Vec<String>) -> Ranked {
    // Age is counted in whole days, so that records made at about the same time get the same recency boost.
    let days = ((time::now_seconds() - record.facts.history.updated).max(0) / 86_400) as f64;
    let importance = rounded(1.0 + IMPORTANCE * (record.importance - 0.5) + if record.pinned { PINNED } else { 0.0 });
    let recency = rounded(1.0 + RECENCY * 0.5f64.powf(days / RECENCY_HALF_LIFE_DAYS));
    let entities = rounded(1.0 + ENTITIES * shared_entities.len() as f64 / (shared_entities.len() as f64 + 0.5));
    let reasons = Reasons { text: rounded(text), importance, recency, entities, shared_entities, search };
    Ranked { record, score: rounded(text * importance * recency * entities), explain: Some(reasons) }
}
