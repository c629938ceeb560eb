//! The steps of one search: embed the query, rank, fetch, rerank, and say what the reader should know.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ymem_auth::{Caller, Selection};
use ymem_config::Config;
use ymem_index::{Advice, Query, Sort, Synonyms, Target, Totals, side_by_side};
use ymem_model::{Code, Facets, Hit, Notice, Notices, Refusal, Result, time};
use ymem_remote::Visit;
use ymem_text::Vocabulary;

use crate::clustered::ClusterLeaf;
use crate::filters::check_item_count;
use crate::fusion::Fusion;
use crate::leaf::{FetchRequest, Leaf, LeafError};
use crate::local::LocalLeaf;
use crate::request::{MAX_COUNTED, MAX_OFFSET, Mode, SearchRequest};
use crate::root::{self, RankRequest, Ranking};
use crate::semantic::{Models, rerank};
use crate::sites::{SharedQuery, Sites, has_flag};
use crate::source::{SearchedSource, embed_for};
use crate::{exclusions, facets};

pub struct Results {
    pub hits: Vec<Hit>,
    /// The total number of hits, over all pages.
    pub total: usize,
    /// No source was left out, and every hit was counted.
    pub is_total_exact: bool,
    pub next_offset: Option<usize>,
    pub facets: Option<Facets>,
    /// What the other servers that were searched hold.
    pub on_other_sites: Totals,
    pub notices: Notices,
}

/// Searches the selected sources, here and on other servers, as one index.
pub fn run(
    mut request: SearchRequest<'_>,
    caller: &Caller,
    Selection { sources, mut visits }: Selection,
    models: &Arc<Models>,
    config: &Config,
) -> Result<Results> {
    let mut notices = std::mem::take(&mut request.notices);
    let source_count = sources.len();
    let mut sources = SearchedSource::open_all(&sources, caller, &mut notices);
    sources.sort_by_key(|searched| searched.is_clustered);
    notices.retain(|notice| visits.is_empty() || *notice != Notice::NoSources);
    let (query, shared) = read_query(&mut request, &sources, &mut visits, config, &mut notices)?;
    let request = &request;
    let sites = Sites::open(visits, request, (&query, &shared), config);
    let mut search = Search { request, caller, models, config, query: &query, sources, sites, notices };

    let fusion = search.embed_query();
    // The reranker works on the top of the whole ranking, wherever the page starts.
    let reranker_top = config.semantic.reranker.as_ref().map(|reranker| reranker.top);
    let reranked =
        reranker_top.filter(|&top| fusion.is_some() && request.sort == Sort::Best && request.page.start < top);
    let (ranking, hits) = match reranked {
        None => search.find(request.page.clone(), fusion, request.explain)?,
        Some(top) => {
            let (ranking, hits) = search.find(0..request.page.end.max(top), fusion, true)?;
            (ranking, search.rerank_to_page(hits, top))
        }
    };
    search.notices.extend(search.sites.notices(&hits));
    search.add_advice(&ranking, fusion, !hits.is_empty());
    let has_every_source = search.sources.len() == source_count && search.sites.are_complete();
    Ok(Results {
        hits,
        total: ranking.total,
        is_total_exact: has_every_source && ranking.total < MAX_COUNTED,
        next_offset: Some(request.page.end).filter(|&next| next < ranking.total && next <= MAX_OFFSET),
        facets: request.facets.then(|| facets::present(ranking.facets, &mut search.notices)),
        on_other_sites: search.sites.totals(),
        notices: search.notices,
    })
}

/// Parses the query, and moves what it excludes into the request's filter. It also gives the query as other servers get it.
fn read_query(
    request: &mut SearchRequest<'_>,
    sources: &[SearchedSource],
    visits: &mut [Visit],
    config: &Config,
    notices: &mut Notices,
) -> Result<(Query, SharedQuery)> {
    let made;
    let (vocabulary, synonyms) = match sources.first() {
        Some(SearchedSource { settings, .. }) => (&settings.vocabulary, &settings.synonyms),
        None => {
            made = (Vocabulary::new(&config.domain_terms), Synonyms::new(&config.synonyms));
            (&made.0, &made.1)
        }
    };
    if !request.is_typed {
        return Ok((Query::parse(&request.args.query, vocabulary), SharedQuery::default()));
    }
    let is_flag = |word: &str| {
        sources.iter().any(|searched| searched.snapshot.has_flag(word).unwrap_or(false)) || has_flag(visits, word)
    };
    let (text, words) = exclusions::split(&request.args.query, is_flag);
    if !words.is_empty() {
        request.filter.exclude_text.extend_from_slice(&words);
        check_item_count(request.filter.exclude_text.len())?;
        notices.push(Notice::Excluded { words: words.clone() });
    }
    let mut query = Query::parse(&text, vocabulary);
    query.widen(synonyms);
    let ignored = query.ignored_wildcards();
    if !ignored.is_empty() {
        notices.push(Notice::WildcardsIgnored { words: ignored });
    }
    let shared = if visits.is_empty() { SharedQuery::default() } else { SharedQuery::of(&query, synonyms, words) };
    Ok((query, shared))
}

struct Search<'a> {
    request: &'a SearchRequest<'a>,
    caller: &'a Caller,
    models: &'a Arc<Models>,
    config: &'a Config,
    query: &'a Query,
    /// Those whose text is in a cluster come last.
    sources: Vec<SearchedSource>,
    sites: Sites<'a>,
    notices: Notices,
}

impl Search<'_> {
    /// Embeds the query, and gives its vector to each source that is searched by meaning. `None` if
    /// the search is by keywords alone.
    fn embed_query(&mut self) -> Option<Fusion> {
        let semantic_only = self.request.mode == Mode::Semantic;
        let is_semantic_here = self.sources.iter().any(|searched| searched.settings.source.semantic);
        if !is_semantic_here && !self.sites.have_vectors() {
            if semantic_only {
                self.notices.push(Notice::SemanticOff);
            }
            return None;
        }
        let wants_meaning = semantic_only || (self.request.mode == Mode::Auto && self.query.has_meaning());
        if !wants_meaning || self.query.is_empty() {
            return None;
        }
        if is_semantic_here {
            embed_for(&mut self.sources, self.models, self.config, self.caller, self.query, &mut self.notices);
        }
        let has_vectors =
            self.sources.iter().any(|searched| searched.vector_query.is_some()) || self.sites.have_vectors();
        has_vectors.then_some(Fusion { semantic_only, min_similarity: self.config.semantic.min_similarity as f32 })
    }

    /// Ranks, and fetches the hits of `page`. A source that fails is left out, so that the others still answer.
    fn find(&mut self, page: Range<usize>, fusion: Option<Fusion>, explain: bool) -> Result<(Ranking, Vec<Hit>)> {
        let timeout = Duration::from_millis(self.config.search_timeout_ms);
        let mut request = RankRequest {
            page,
            per_document: self.request.per_document,
            fusion,
            sort: self.request.sort,
            facets: self.request.facets,
            now_ns: time::now_seconds() * 1_000_000_000,
            deadline: Instant::now() + timeout,
        };
        let (ranking, fetched) = loop {
            match self.try_find(&request, explain) {
                Ok(found) => break found,
                Err(LeafError::TimedOut) => {
                    let error = "the search took longer than search_timeout_ms; use fewer words, or name a source";
                    return Err(Refusal::new(Code::Timeout, error));
                }
                Err(LeafError::SourceFailed { source, notice }) => {
                    self.sources.retain(|searched| searched.settings.source.name.as_str() != source);
                    self.sites.leave_out(&source, notice.is_some());
                    self.notices.extend(notice);
                }
                Err(LeafError::GuessedWrong) => {}
            }
            // The wait for another server has a limit of its own.
            request.deadline = Instant::now() + timeout;
        };
        let mut hits = Vec::new();
        for hit in fetched {
            match hit {
                Ok(hit) => hits.push(hit),
                Err(refusal) => self.notices.push(Notice::from(&refusal)),
            }
        }
        Ok((ranking, hits))
    }

    fn try_find(
        &mut self,
        request: &RankRequest,
        explain: bool,
    ) -> std::result::Result<(Ranking, Vec<Result<Hit>>), LeafError> {
        let fetch_request = |hits: usize| {
            let hits_shown = hits.clamp(1, self.request.page.len());
            let share_of_max_chars = self.request.max_chars.map_or(usize::MAX, |chars| chars / hits_shown);
            FetchRequest { snippet_chars: self.config.snippet_chars.min(share_of_max_chars), explain }
        };
        let filter = &self.request.filter;
        let (embedded, clustered) = self.sources.split_at(self.sources.partition_point(|own| !own.is_clustered));
        let mut local = LocalLeaf::open(embedded, self.caller, self.query, filter)?;
        let open = |searched| ClusterLeaf::open(searched, self.caller, self.query, filter, request.deadline);
        let mut clusters = side_by_side(clustered, open).into_iter().collect::<std::result::Result<Vec<_>, _>>()?;
        let mut leaves: Vec<&mut dyn Leaf> = vec![&mut local];
        leaves.extend(clusters.iter_mut().map(|leaf| leaf as &mut dyn Leaf));
        leaves.extend(self.sites.leaves(request.page.end, fetch_request(request.page.len())));
        let ranking = root::rank(&mut leaves, self.query, request)?;
        let fetched = root::fetch(&mut leaves, &ranking.page, fetch_request(ranking.page.len()))?;
        self.notices.extend(clusters.iter().flat_map(ClusterLeaf::notices));
        Ok((ranking, fetched))
    }

    /// Reranks the first `top` of `hits`, which begin at the top of the ranking, and gives the page that was asked for.
    fn rerank_to_page(&mut self, mut hits: Vec<Hit>, top: usize) -> Vec<Hit> {
        // A source's text goes only to a model that the source has opted in to.
        let may_send = |hit: &Hit| {
            let mut settings = self.sources.iter().map(|searched| &searched.settings);
            let own = settings.find(|own| own.source.name.as_str() == hit.source);
            own.is_some_and(|own| own.source.semantic && own.config.semantic == self.config.semantic)
        };
        // Copies stay at the end.
        let top = top.min(hits.iter().take_while(|hit| hit.copy_of.is_none()).count());
        let slot = &self.models.reranker;
        let settings = &self.config.semantic;
        rerank(slot, self.caller, settings, self.query.text(), &mut hits[..top], may_send, &mut self.notices);
        let page = hits.into_iter().skip(self.request.page.start).take(self.request.page.len());
        page.map(|hit| Hit { explain: hit.explain.filter(|_| self.request.explain), ..hit }).collect()
    }

    /// Adds the notices that say what was left out, or why little was found.
    fn add_advice(&mut self, ranking: &Ranking, fusion: Option<Fusion>, has_hits: bool) {
        let page = &self.request.page;
        if self.request.is_page_cut && ranking.total > page.end {
            self.notices.push(Notice::MaxCharsReached { hits: page.len() });
        }
        let semantic_only = fusion.is_some_and(|fusion| fusion.semantic_only);
        if ranking.total == 0 && ranking.statistics.has_words() && !semantic_only {
            self.notices.push(Notice::FilteredOut);
        }
        let targets: Vec<Target<'_>> = self.sources.iter().map(SearchedSource::target).collect();
        let mut advice = ymem_index::advise(&targets, self.query, &ranking.statistics).unwrap_or_default();
        self.sites.correct(&mut advice);
        if self.notices.iter().any(|notice| matches!(notice, Notice::ClusterBehind { .. })) {
            // The cluster may lack just the file that has the word.
            advice = Advice { found_inside: advice.found_inside, ..Advice::default() };
        }
        if (fusion.is_some() && has_hits) || !self.sites.are_complete() {
            // Hits by meaning may have the word in another language, and a missing site may have it as it is.
            advice.unmatched.clear();
        }
        self.notices.extend(query_notices(self.query, ranking.is_loosened, advice));
        self.notices.dedup();
    }
}

fn query_notices(query: &Query, is_loosened: bool, advice: Advice) -> Vec<Notice> {
    let mut notices = Vec::new();
    if query.is_empty() && !query.is_blank() {
        notices.push(Notice::NoWords);
    }
    if is_loosened {
        notices.push(Notice::PhraseLoosened { phrases: query.required_phrases().map(str::to_owned).collect() });
    }
    if !advice.unmatched.is_empty() {
        notices.push(Notice::NothingMatched { words: advice.unmatched });
    }
    if !advice.found_inside.is_empty() {
        notices.push(Notice::FoundInside { words: advice.found_inside });
    }
    for (typed, spelling) in advice.spellings {
        notices.push(Notice::DidYouMean { typed, spelling });
    }
    notices
}
