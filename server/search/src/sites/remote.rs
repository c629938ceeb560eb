//! The leaf for a source on another server, which scores by the statistics of all sites.

use std::time::Instant;

use rustc_hash::FxHashMap;
use ymem_index::{LeafHits, LeafRequest, PassageId, Query, ScoredPassage, Statistics, TermCount};
use ymem_model::{Code, DocumentRef, Hit, Notices, Refusal, SearchArgs, SiteScoring, rounded};
use ymem_query::Matcher;
use ymem_remote::{Failure, KnownTerms, SiteFacts, Visit};

use super::protocol::{LeafCall, LeafReply, PROTOCOL, ROUTE, SearchStep, SharedQuery, Wanted};
use crate::hit::explain;
use crate::leaf::{FetchRequest, Leaf, LeafError};

/// For a page that ends later than this, the text of the hits takes a call of its own.
const MAX_SENT_AHEAD: usize = 40;

pub struct RemoteLeaf<'a> {
    pub visit: Visit,
    pub profile: Profile,
    pub notices: Notices,
    pub spellings: Vec<(String, String)>,
    query: &'a SharedQuery,
    args: SearchArgs,
    /// This server's own settings, to say how the site's differ.
    here: SiteFacts,
    /// How many hits the page may need, and how they will be fetched.
    expected: Option<(usize, FetchRequest)>,
    last_step: Option<SearchStep>,
    contents: FxHashMap<PassageId, u64>,
    fetched: FxHashMap<PassageId, Hit>,
}

/// What is known of a site for one query.
pub struct Profile {
    pub statistics: Statistics,
    pub facts: SiteFacts,
    /// It is from earlier searches, and the site has not confirmed it.
    is_guess: bool,
}

impl Profile {
    /// `None` if one of the query's first terms is not known.
    pub fn guess(visit: &Visit, query: &Query, keys: &[String]) -> Option<Self> {
        visit.known_terms(|known: &KnownTerms| {
            let terms: Vec<_> = keys.iter().map(|key| known.counts.get(key).copied()).collect();
            // A joined pair of words is guessed to be absent, since most are new to the cache and few names hold one.
            let is_needed = |index: usize| !matches!(query.terms[index].matcher, Matcher::Joined);
            let mut first = query.first_terms().into_iter().enumerate();
            let lacks_one = first.any(|(index, is_first)| is_first && is_needed(index) && terms[index].is_none());
            let statistics = Statistics { totals: known.totals, terms };
            (!lacks_one).then(|| Self { statistics, facts: known.facts.clone(), is_guess: true })
        })
    }

    /// Takes the counts that the site has just given. False if one of them is not as it was.
    fn confirm(&mut self, given: Statistics) -> bool {
        let mut was_right = std::mem::replace(&mut self.statistics.totals, given.totals) == given.totals;
        for (own, given) in self.statistics.terms.iter_mut().zip(given.terms).filter(|(_, given)| given.is_some()) {
            was_right &= std::mem::replace(own, given) == given;
        }
        was_right
    }

    /// Fails with `TooOld` if the site cannot score this query as this server does.
    pub fn ask(visit: &mut Visit, query: &SharedQuery) -> Result<Self, Failure> {
        let LeafReply { statistics, facts, .. } = call(visit, query, None)?;
        Ok(Self { statistics, facts, is_guess: false })
    }
}

fn call(visit: &mut Visit, query: &SharedQuery, search: Option<SearchStep>) -> Result<LeafReply, Failure> {
    let call = LeafCall { protocol: PROTOCOL, source: visit.remote_name(), query: query.clone(), search };
    let reply: LeafReply = match visit.route(ROUTE, serde_json::to_string(&call).ok()) {
        Err(Failure::Refused(Refusal { code: code @ (Code::NotFound | Code::Conflict), .. })) => {
            // A conflict may be over this query alone.
            if code == Code::NotFound {
                visit.source.mark_too_old();
            }
            return Err(Failure::TooOld("shared statistics".to_owned()));
        }
        reply => reply?,
    };
    if reply.statistics.terms.len() != query.terms.len() || reply.hits.files.iter().any(Vec::is_empty) {
        return Err(visit.reject());
    }
    visit.learn_terms(&reply.facts, &query.terms, &reply.statistics);
    Ok(reply)
}

impl<'a> RemoteLeaf<'a> {
    pub fn new(visit: Visit, profile: Profile, query: &'a SharedQuery, args: SearchArgs, here: SiteFacts) -> Self {
        Self {
            visit,
            profile,
            notices: Notices::default(),
            spellings: Vec::new(),
            query,
            args,
            here,
            expected: None,
            last_step: None,
            contents: FxHashMap::default(),
            fetched: FxHashMap::default(),
        }
    }

    /// Has the site send the text of its best `hits` with its answer.
    pub fn expect(&mut self, hits: usize, fetch: FetchRequest) {
        self.expected = Some((if hits <= MAX_SENT_AHEAD { hits } else { 0 }, fetch));
    }

    fn send(&mut self, step: SearchStep) -> Result<LeafReply, LeafError> {
        call(&mut self.visit, self.query, Some(step)).map_err(|failure| LeafError::SourceFailed {
            source: self.visit.source.name(),
            notice: self.visit.notice(failure),
        })
    }

    /// The site's hit, with the score that the root has given it.
    fn present(&self, passage: &ScoredPassage) -> Result<Hit, Refusal> {
        let changed = || {
            let error =
                format!("a file in source \"{}\" changed during the search; ask again", self.visit.source.name());
            Refusal::new(Code::Busy, error)
        };
        let hit = self.fetched.get(&passage.id).cloned().ok_or_else(changed)?;
        let SiteFacts { chunk_size, model } = &self.profile.facts;
        let has_other_model = passage.similarity.is_some() && *model != self.here.model;
        let differences = [("chunk_size", *chunk_size != self.here.chunk_size), ("model", has_other_model)];
        let differs = differences.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name.to_owned());
        let site = Some(SiteScoring { statistics: "shared".to_owned(), differs: differs.collect() });
        let explain = hit.explain.map(|own| ymem_model::Explanation { site, ..explain(passage.score, own.matched) });
        Ok(Hit { score: rounded(passage.score.total()), explain, ..hit })
    }
}

impl Leaf for RemoteLeaf<'_> {
    /// A term that the site has not been asked about is guessed to be absent. Most are fallbacks, which seldom match.
    fn statistics(&mut self, wanted: Option<&[bool]>, _: Instant) -> Result<Statistics, LeafError> {
        let Profile { statistics, is_guess, .. } = &mut self.profile;
        let count = |(known, &is_wanted): (&mut Option<TermCount>, &bool)| {
            *is_guess |= is_wanted && known.is_none();
            is_wanted.then(|| *known.get_or_insert_default())
        };
        let terms = statistics.terms.iter_mut().zip(wanted.unwrap_or_default()).map(count).collect();
        Ok(Statistics { totals: statistics.totals, terms })
    }

    fn search(&mut self, statistics: &Statistics, request: &LeafRequest, _: Instant) -> Result<LeafHits, LeafError> {
        let (best, fetch) = self.expected.unwrap_or((0, FetchRequest { snippet_chars: 1, explain: false }));
        let step = SearchStep {
            args: self.args.clone(),
            statistics: statistics.clone(),
            request: *request,
            fetch,
            wanted: Wanted::Best(best),
        };
        let mut reply = self.send(step.clone())?;
        // Only a guess is checked. Otherwise a site whose counts change with every call would never be searched.
        if std::mem::take(&mut self.profile.is_guess) && !self.profile.confirm(reply.statistics) {
            return Err(LeafError::GuessedWrong);
        }
        self.last_step = Some(step);
        self.notices = reply.notices;
        self.spellings = reply.spellings;
        self.fetched = reply.fetched.into_iter().collect();
        self.contents = reply.hits.files.iter().flatten().map(|passage| (passage.id, passage.content)).collect();
        // The site counts its files under its own name for the source.
        let files = std::mem::take(&mut reply.hits.facets.sources).into_values().max();
        reply.hits.facets.sources.extend(files.map(|files| (self.visit.source.name(), files)));
        Ok(reply.hits)
    }

    fn fetch(
        &mut self,
        passages: &[ScoredPassage],
        fetch: FetchRequest,
    ) -> Result<Vec<Result<Hit, Refusal>>, LeafError> {
        if let Some(step) = self.last_step.take() {
            if step.fetch != fetch && !passages.is_empty() {
                self.fetched.clear();
            }
            let missing = passages.iter().filter(|passage| !self.fetched.contains_key(&passage.id));
            let missing: Vec<ScoredPassage> = missing.copied().collect();
            if !missing.is_empty() {
                let reply = self.send(SearchStep { fetch, wanted: Wanted::These(missing), ..step })?;
                self.fetched.extend(reply.fetched);
                self.notices.extend(reply.notices.0);
            }
        }
        Ok(passages.iter().map(|passage| self.present(passage)).collect())
    }

    /// A copy scores about as its original does, so it is among the hits that the site has sent.
    fn copies(&self, content: u64) -> (Vec<DocumentRef>, usize) {
        let copies = self.fetched.iter().filter(|(id, _)| self.contents.get(id) == Some(&content));
        let Some(hit) = copies.map(|(_, hit)| hit).min_by_key(|hit| &hit.path) else { return (Vec::new(), 0) };
        let own = DocumentRef { source: hit.source.clone(), path: hit.path.clone() };
        ([own].into_iter().chain(hit.also_at.iter().cloned()).collect(), hit.copies + 1)
    }
}
