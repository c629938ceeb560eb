//! The reranker's part in one search.

use ymem_auth::Caller;
use ymem_config::Semantic;
use ymem_model::{Hit, Notice, rounded};
use ymem_semantic::Reranker;

use super::slot::Slot;

/// The reranker's favourite gains this much over the hit that it likes least. A reranker is often wrong about short
/// queries, so it only adds to the ranking. The `rerank` benchmark judges a change.
const WEIGHT: f32 = 0.5;

/// Reorders the hits that `may_send` accepts, and leaves the others in place. Each position keeps
/// its score, so scores still descend.
pub fn rerank(
    slot: &Slot<Reranker>,
    caller: &Caller,
    settings: &Semantic,
    query: &str,
    hits: &mut [Hit],
    may_send: impl Fn(&Hit) -> bool,
    notices: &mut Vec<Notice>,
) {
    let places: Vec<usize> = (0..hits.len()).filter(|&at| may_send(&hits[at])).collect();
    if places.len() < 2 {
        return;
    }
    let text = |hit: &Hit| {
        if hit.heading.is_empty() { hit.snippet.clone() } else { format!("{}\n{}", hit.heading, hit.snippet) }
    };
    let texts: Vec<String> = places.iter().map(|&at| text(&hits[at])).collect();
    let Some(scores) = slot
        .get(settings)
        .filter(|_| slot.is_due())
        .and_then(|reranker| slot.note_query(reranker.score(query, &texts)))
    else {
        return notices.push(Notice::NotReranked { model: slot.trouble(caller) });
    };
    if scores.len() < places.len() {
        notices.push(Notice::PartlyReranked { hits: scores.len() });
    }
    let mut moved: Vec<(f32, Hit)> = Vec::new();
    for ((&score, gain), &at) in scores.iter().zip(gains(&scores)).zip(&places) {
        let mut hit = hits[at].clone();
        hit.explain.iter_mut().for_each(|explain| explain.rerank = Some(rounded(score)));
        moved.push((hit.score as f32 + gain, hit));
    }
    // Hits with identifiers or favoured phrases stay first, whatever the reranker says.
    let exact = |hit: &Hit| hit.explain.as_ref().map_or(0.0, |explain| explain.exact.unwrap_or(0.0) + explain.phrase);
    moved.sort_by(|a, b| exact(&b.1).total_cmp(&exact(&a.1)).then(b.0.total_cmp(&a.0)));
    for ((_, hit), &at) in moved.into_iter().zip(&places) {
        hits[at] = Hit { score: hits[at].score, ..hit };
    }
}

/// What each of a reranker's `scores` adds, from 0 to `WEIGHT`. Every reranker has a scale of its own.
fn gains(scores: &[f32]) -> impl Iterator<Item = f32> {
    let least = scores.iter().copied().fold(f32::INFINITY, f32::min);
    let spread = scores.iter().map(|score| score - least).fold(f32::MIN_POSITIVE, f32::max);
    scores.iter().map(move |score| WEIGHT * (score - least) / spread)
}
