//! The `search` use case: the index ranks, and snippets are cut from the store's text.

mod filters;
mod hit;

use std::sync::Arc;
use std::time::{Duration, Instant};

use ymem_auth::{Caller, Visibility};
use ymem_index::{Advice, Filter, Fusion, IndexError, Query, Request, Snapshot, Target, VectorScorer};
use ymem_model::{Code, Found, Hit, MAX_QUERY_CHARS, Notice, Notices, Refusal, Result, SearchArgs, time};
use ymem_sync::{Settings, Source, SourceData, StateSnapshot};

use self::filters::filter;
use self::hit::present;
use crate::Service;
use crate::health::index_info;
use crate::semantic::VectorQuery;

const MAX_OFFSET: usize = 10_000;
/// `max_chars` drops hits before it cuts snippets shorter than this.
const MIN_SNIPPET_CHARS: usize = 80;

/// A source as this search sees it.
struct Searched {
    source: Arc<Source>,
    settings: Arc<Settings>,
    source_state: StateSnapshot,
    data: Arc<SourceData>,
    snapshot: Arc<Snapshot>,
    vector_query: Option<VectorQuery>,
}

impl Service {
    pub fn search(&self, caller: &Caller, args: SearchArgs) -> Result<Found> {
        self.search_labelled(caller, args, Vec::new(), self.config().max_results)
    }

    /// Among the files that have one label of each list, and with up to `most` hits.
    pub(crate) fn search_labelled(
        &self,
        caller: &Caller,
        args: SearchArgs,
        labels: Vec<Vec<String>>,
        most: usize,
    ) -> Result<Found> {
        if args.query.trim().is_empty() {
            return Err(Refusal::new(
                Code::InvalidArgument,
                "query is blank; give some words, or call recent or list-sources to browse",
            ));
        }
        let too_long = |text: &String| text.len() > MAX_QUERY_CHARS && text.chars().nth(MAX_QUERY_CHARS).is_some();
        if [&args.query].into_iter().chain(&args.path).chain(&args.tags).chain(&args.exclude).any(too_long) {
            return Err(Refusal::new(
                Code::TooLarge,
                format!("the query or a filter is over {MAX_QUERY_CHARS} characters; keep only its key words"),
            ));
        }
        let (filter, config) = (Filter { labels, ..filter(&args)? }, self.config());
        let sources = self.gate(caller).readable_sources(args.source.as_deref())?;
        let (mut searched, mut notices) = (Vec::new(), Vec::new());
        for source in &sources {
            let visibility = Visibility::of(caller, source);
            let source_state = visibility.state_snapshot(source);
            notices.extend(source_state.notice(&source.name()));
            if let Ok(data) = source.data() {
                let Ok(snapshot) =
                    source.report(visibility.snapshot(&data)).inspect_err(|refusal| notices.push(refusal.into()))
                else {
                    continue;
                };
                searched.push(Searched {
                    source: source.clone(),
                    settings: source.settings(),
                    source_state,
                    data,
                    snapshot,
                    vector_query: None,
                });
            }
        }
        if sources.is_empty() {
            notices.push(Notice::NoSources);
        }

        let query =
            Query::parse(&args.query, &searched.first().map(|one| one.settings.vocabulary.clone()).unwrap_or_default());
        let (semantic_only, has_opted_in) =
            (args.mode.as_deref() == Some("semantic"), searched.iter().any(|one| one.settings.source.semantic));
        if has_opted_in
            && !query.is_empty()
            && (semantic_only || (args.mode.as_deref() != Some("keyword") && query.has_meaning()))
        {
            let sources: Vec<_> = searched.iter().map(|one| (&*one.source, &*one.data, &*one.snapshot)).collect();
            let vector_query = self.vector_query(caller, &args.query, &sources, &mut notices);
            searched.iter_mut().zip(vector_query).for_each(|(one, vector_query)| one.vector_query = vector_query);
        } else if semantic_only && !has_opted_in {
            notices.push(Notice::SemanticOff);
        }
        let is_fused = searched.iter().any(|one| one.vector_query.is_some());
        let mut request = Request {
            fusion: is_fused.then_some(Fusion { semantic_only, floor: config.semantic.min_similarity as f32 }),
            query: &query,
            filter: &filter,
            offset: args.offset.unwrap_or(0).min(MAX_OFFSET),
            limit: args.limit.unwrap_or(10).clamp(1, most),
            per_document: args.per_document.unwrap_or(2).clamp(1, config.max_results),
            now_ns: time::now_seconds() * 1_000_000_000,
            deadline: Instant::now() + Duration::from_millis(config.search_timeout_ms),
        };
        let wanted = request.limit;
        let budget = args.max_chars.map(|chars| chars.max(MIN_SNIPPET_CHARS));
        request.limit = request.limit.min(budget.map_or(usize::MAX, |chars| chars / MIN_SNIPPET_CHARS));
        let page = request.offset..request.offset + request.limit;
        let reranked = config.semantic.reranker.as_ref().map(|own| own.top).filter(|&top| is_fused && page.start < top);
        if let Some(top) = reranked {
            (request.offset, request.limit) = (0, page.end.max(top));
        }
        let (ranked, mut advice) = rank(&mut searched, &request, &mut notices, |one, hit, page_size| {
            let max_chars = config.snippet_chars.min(budget.unwrap_or(usize::MAX) / page_size.min(page.len()));
            let writable = caller.may_edit(&one.source, &one.source_state, &hit.place.path);
            one.source.report(present(one, hit, &query, max_chars, writable, args.explain || reranked.is_some()))
        })?;
        let has_words = ranked.has_words();
        let mut results = Vec::new();
        for presented in ranked.hits {
            match presented {
                Ok(hit) => results.push(hit),
                Err(refusal) => notices.push(Notice::from(&refusal)),
            }
        }
        if let Some(top) = reranked.map(|top| top.min(results.len())) {
            let may_send = |hit: &Hit| {
                let own = searched.iter().map(|one| &one.settings).find(|own| own.source.name.as_str() == hit.source);
                own.is_some_and(|own| own.source.semantic && own.config.semantic == config.semantic)
            };
            self.rerank(caller, &config.semantic, &args.query, &mut results[..top], may_send, &mut notices);
            results = results
                .into_iter()
                .skip(page.start)
                .take(page.len())
                .map(|hit| Hit { explain: hit.explain.filter(|_| args.explain), ..hit })
                .collect();
        }
        if page.len() < wanted && ranked.total > page.end {
            notices.push(Notice::MaxCharsReached { hits: page.len() });
        }
        if ranked.total == 0 && has_words && !(is_fused && semantic_only) {
            notices.push(Notice::FilteredOut);
        }
        if is_fused && !results.is_empty() {
            // A word in another language is no miss.
            advice.unmatched.clear();
        }
        notices.extend(query_notices(&query, ranked.loosened, advice));
        notices.dedup();
        Ok(Found {
            index: index_info(self, caller),
            total_matched: ranked.total,
            returned: results.len(),
            results,
            notices: Notices(notices),
            query: args.query,
            source: args.source,
        })
    }
}

/// A damaged shard is left out and set to be rebuilt, so that the other sources still answer.
fn rank<T: Send + Sync>(
    searched: &mut Vec<Searched>,
    request: &Request<'_>,
    notices: &mut Vec<Notice>,
    present: impl Fn(&Searched, &ymem_index::Hit, usize) -> T + Sync,
) -> Result<(ymem_index::Ranked<T>, Advice)> {
    loop {
        let targets: Vec<Target<'_>> = searched
            .iter()
            .map(|one| Target {
                snapshot: &one.snapshot,
                boosts: &one.settings.boosts,
                vector_scorer: one.vector_query.as_ref().map(|vector_query| vector_query as &dyn VectorScorer),
            })
            .collect();
        match ymem_index::search(&targets, request, |hit, page_size| present(&searched[hit.target], &hit, page_size)) {
            Ok(ranked) => {
                let advice = ymem_index::advise(&targets, request.query, &ranked).unwrap_or_default();
                return Ok((ranked, advice));
            }
            Err((_, IndexError::TimedOut)) => {
                let error = "the search took longer than search_timeout_ms; use fewer words, or name a source";
                return Err(Refusal::new(Code::Timeout, error));
            }
            Err((target, error)) => notices.extend(
                searched
                    .remove(target)
                    .source
                    .report::<()>(Err(error.into()))
                    .err()
                    .map(|refusal| Notice::from(&refusal)),
            ),
        }
    }
}

fn query_notices(query: &Query, is_loosened: bool, advice: Advice) -> Vec<Notice> {
    let mut notices = Vec::new();
    if query.is_empty() {
        notices.push(Notice::NoWords);
    }
    if is_loosened {
        notices.push(Notice::PhraseLoosened { phrases: query.required_phrases().map(str::to_owned).collect() });
    }
    if !advice.unmatched.is_empty() {
        notices.push(Notice::NothingMatched { words: advice.unmatched });
    }
    for (typed, spelling) in advice.spellings {
        notices.push(Notice::DidYouMean { typed, spelling });
    }
    notices
}
