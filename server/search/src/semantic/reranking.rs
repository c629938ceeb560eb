//! The reranker's part in one search.

use ymem_auth::Caller;
use ymem_config::Semantic;
use ymem_model::{Hit, Notice, rounded};
use ymem_semantic::Reranker;

use super::slot::Slot;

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
    // Hits with identifiers or favoured phrases stay first, whatever the reranker says.
    let exact = |hit: &Hit| hit.explain.as_ref().map_or(0.0, |explain| explain.exact.unwrap_or(0.0) + explain.phrase);
    let mut moved: Vec<(f32, Hit)> =
        scores.into_iter().zip(&places).map(|(score, &at)| (score, hits[at].clone())).collect();
    moved.sort_by(|a, b| exact(&b.1).total_cmp(&exact(&a.1)).then(b.0.total_cmp(&a.0)));
    for ((score, mut hit), &at) in moved.into_iter().zip(&places) {
        hit.explain.iter_mut().for_each(|explain| explain.rerank = Some(rounded(score)));
        hits[at] = Hit { score: hits[at].score, ..hit };
    }
}
