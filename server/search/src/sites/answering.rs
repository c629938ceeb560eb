//! This server as a leaf of another's search. Any reader may call it, so nothing in the call is trusted.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ymem_auth::Caller;
use ymem_config::Config;
use ymem_index::{Filter, LeafHits, LeafRequest, PassageId, ScoredPassage, TermCount, Totals};
use ymem_model::{Code, Notice, Notices, Refusal, Result};
use ymem_query::Term;
use ymem_remote::SiteFacts;
use ymem_sync::Source;
use ymem_text::TokenKind;

use super::protocol::{LeafCall, LeafReply, PROTOCOL, SearchStep, Wanted};
use crate::candidate::Candidate;
use crate::clustered::ClusterLeaf;
use crate::filters::{self, check_item_count, check_lengths};
use crate::leaf::{Leaf, LeafError};
use crate::local::LocalLeaf;
use crate::request::MAX_COUNTED;
use crate::semantic::Models;
use crate::source::{SearchedSource, embed_for};

/// The largest values that any config allows.
const MAX_PER_DOCUMENT: usize = 100;
const MAX_SNIPPET_CHARS: usize = 20_000;
/// A page, and the files that its hits are copies of.
const MAX_FETCHED: usize = 400;
const MAX_SHARED_WORDS: usize = 1000;
/// Larger counts could overflow when they are added up.
const MAX_COUNT: u64 = 1 << 60;

/// Refuses with `Conflict` if this version would read the query otherwise than the caller does.
pub fn answer(
    call: LeafCall,
    caller: &Caller,
    source: Arc<Source>,
    models: &Arc<Models>,
    config: &Config,
) -> Result<LeafReply> {
    check(&call)?;
    let query = call.query.parse();
    if call.protocol != PROTOCOL || query.term_keys() != call.query.terms {
        return Err(Refusal::new(Code::Conflict, "this version of ymem reads the query otherwise; use /search"));
    }
    let mut filter = Filter::default();
    if let Some(step) = &call.search {
        filter = filters::filter(&step.args, &mut Notices::default())?;
        filter.exclude_text.extend_from_slice(&call.query.excluded);
    }
    let model = source.settings().source.semantic.then(|| super::model_hash(config));
    let mut notices = Notices::default();
    let mut sources = SearchedSource::open_all(&[source], caller, &mut notices);
    if sources.is_empty() {
        return Err(Refusal::new(Code::Storage, "the source's stored data cannot be read; see its /health"));
    }
    if model.is_some() && call.search.as_ref().is_some_and(|step| step.request.vectors.is_some()) {
        embed_for(&mut sources, models, config, caller, &query, &mut notices);
    }

    let deadline = Instant::now() + Duration::from_millis(config.search_timeout_ms);
    let mut local = LocalLeaf::open(&sources, caller, &query, &filter).map_err(refusal)?;
    let clustered = sources[0].is_clustered.then(|| ClusterLeaf::open(&sources[0], caller, &query, &filter, deadline));
    let mut clustered = clustered.transpose().map_err(refusal)?;
    let leaf = clustered.as_mut().map_or(&mut local as &mut dyn Leaf, |leaf| leaf);
    let wanted = call.search.as_ref().map_or_else(|| query.first_terms(), |step| step.statistics.counted());
    let mut reply = LeafReply {
        statistics: leaf.statistics(Some(&wanted), deadline).map_err(refusal)?,
        facts: SiteFacts { chunk_size: config.chunk_size, model },
        hits: LeafHits::default(),
        fetched: Vec::new(),
        spellings: Vec::new(),
        notices,
    };
    let Some(step) = &call.search else { return Ok(reply) };
    reply.hits = leaf.search(&step.statistics, &step.request, deadline).map_err(refusal)?;
    let (ids, passages): (Vec<_>, Vec<_>) = chosen(&reply.hits, step).into_iter().unzip();
    let hits = leaf.fetch(&passages, step.fetch).map_err(refusal)?;
    reply.fetched = ids.into_iter().zip(hits).filter_map(|(id, hit)| Some((id, hit.ok()?))).collect();
    reply.notices.extend(clustered.iter().flat_map(ClusterLeaf::notices));
    // Only a word that no site has gets a suggestion.
    let is_unmatched = |(term, count): (&Term, &Option<TermCount>)| {
        term.kind == Some(TokenKind::Word) && count.is_some_and(|count| count.files == 0)
    };
    if query.terms.iter().zip(&step.statistics.terms).any(is_unmatched) {
        let advice = ymem_index::advise(&[sources[0].target()], &query, &step.statistics);
        reply.spellings = advice.unwrap_or_default().spellings;
    }
    Ok(reply)
}

fn check(LeafCall { query, search, .. }: &LeafCall) -> Result<()> {
    let shared_words = || query.domain_terms.iter().chain(query.synonyms.iter().flatten());
    check_lengths([&query.text].into_iter().chain(&query.excluded).chain(shared_words()))?;
    check_item_count(query.excluded.len())?;
    let is_sound = |SearchStep { statistics, request, fetch, wanted, .. }: &SearchStep| {
        let Totals { files, passages, tokens } = statistics.totals;
        let counts = statistics.terms.iter().flatten();
        let counts = counts.flat_map(|&TermCount { files, passages, names, titles, openings }| {
            [files, passages, names, titles, openings]
        });
        let LeafRequest { files: wanted_files, per_document, count_to, vectors, .. } = *request;
        let fetched = match wanted {
            Wanted::Best(count) => *count,
            Wanted::These(passages) => passages.len(),
        };
        statistics.terms.len() == query.terms.len()
            && counts.chain([files, passages, tokens]).all(|count| count <= MAX_COUNT)
            && [wanted_files, count_to, vectors.unwrap_or(1)].iter().all(|count| (1..=MAX_COUNTED).contains(count))
            && (1..=MAX_PER_DOCUMENT).contains(&per_document)
            && (1..=MAX_SNIPPET_CHARS).contains(&fetch.snippet_chars)
            && fetched <= MAX_FETCHED
    };
    if shared_words().count() > MAX_SHARED_WORDS || !search.as_ref().is_none_or(is_sound) {
        return Err(Refusal::new(Code::InvalidArgument, "this route is for other ymem servers; use /search"));
    }
    Ok(())
}

/// The passages to fetch, each with the id by which the caller knows it. They are taken from `hits` alone, since an id
/// that the caller has made up could be that of a hidden passage.
fn chosen(hits: &LeafHits, SearchStep { request, wanted, .. }: &SearchStep) -> Vec<(PassageId, ScoredPassage)> {
    let by_meaning = hits.neighbours.iter().map(|neighbour| neighbour.passage);
    match wanted {
        Wanted::Best(count) => {
            let best_first = |passages: &mut Vec<ScoredPassage>, count: usize| {
                let candidate = |passage: &ScoredPassage| Candidate { leaf: 0, passage: *passage };
                passages.sort_by(|one, other| candidate(one).compare(&candidate(other), request.sort));
                passages.truncate(count);
            };
            let mut best = Vec::new();
            for mut of_file in hits.files.iter().cloned() {
                best_first(&mut of_file, request.per_document);
                best.append(&mut of_file);
            }
            best_first(&mut best, *count);
            best.into_iter().chain(by_meaning.take(*count)).map(|passage| (passage.id, passage)).collect()
        }
        Wanted::These(passages) => {
            let found: Vec<ScoredPassage> = hits.files.iter().flatten().copied().chain(by_meaning).collect();
            let find = |wanted: &ScoredPassage| {
                let in_file = || found.iter().filter(|own| own.tie_break() == wanted.tie_break());
                // A commit since the first call may have changed the ids.
                let by_score = || in_file().find(|own| own.score.passage == wanted.score.passage);
                Some((wanted.id, *in_file().find(|own| own.id == wanted.id).or_else(by_score)?))
            };
            passages.iter().filter_map(find).collect()
        }
    }
}

fn refusal(error: LeafError) -> Refusal {
    match error {
        LeafError::SourceFailed { notice: Some(Notice::LeftOut { refusal, error }), .. } => {
            Refusal::new(refusal, error)
        }
        LeafError::SourceFailed { notice: Some(notice @ Notice::ClusterMissing { .. }), .. } => {
            Refusal::new(Code::SourceUnavailable, notice.to_string())
        }
        _ => Refusal::new(Code::Timeout, "the search took longer than search_timeout_ms; use fewer words"),
    }
}
