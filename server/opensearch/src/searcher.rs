//! Searches one shard whose text is indexed by a cluster.
//!
//! The cluster counts terms and shortlists files. The shard then scores the shortlist's passages as it would its own,
//! so that the scores compare with those of any other source.

use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};
use ymem_index::{
    FileKey, Filter, LeafHits, LeafRequest, Query, ScoredPassage, Searcher, Sort, Statistics, Supplied, Target,
    file_key,
};
use ymem_query::{Matcher, Phrase};
use ymem_ranking::score::idf;
use ymem_ranking::weights::{LONG_REFINED_PASSAGES, PHRASE, REFINED_PASSAGES};

use crate::clauses::{self, Needle, Selection, any_of};
use crate::counting;
use crate::error::{Result, SearchError};
use crate::excerpts::Excerpts;
use crate::index::Index;
use crate::shortlist::{Chooser, Shortlist};

/// Facets need the key of every file that matches, so they are counted for no more than this.
pub const MAX_FACETED_FILES: usize = 100_000;
/// OpenSearch takes 1,024 clauses in a query. Of a longer query, only the weightiest terms are looked for in the text.
const MAX_TERMS: usize = 200;
/// A pattern takes the clauses of so many terms.
const TERMS_PER_PATTERN: usize = 5;
const MAX_PHRASES: usize = 64;
/// So many more passages of a file are read than can be shown, since the cluster ranks them a little otherwise.
const SPARE_PASSAGES: usize = 5;
/// The first files of each list get as many passages as the longest file could need.
const LEADERS: usize = 8;
/// It puts the passages that hold a required phrase before all others of their file.
const REQUIRED_BOOST: f32 = 1e6;

pub struct ClusterSearcher<'a> {
    index: &'a Index,
    target: Target<'a>,
    query: &'a Query,
    filter: &'a Filter<'a>,
    supplied: Supplied<'a>,
    /// The files that the caller may see.
    visible: Selection,
    /// The statistics of this shard alone, as they were last counted.
    own: Statistics,
}

pub struct ClusterHits {
    pub hits: LeafHits,
    /// A file that matches has changed since the shard's snapshot was taken, and may be missing.
    pub has_raced: bool,
    /// More than [`MAX_FACETED_FILES`] match.
    pub lacks_facets: bool,
}

impl<'a> ClusterSearcher<'a> {
    /// Finds every passage that holds one of the query's phrases, since they decide which files can be hits.
    pub fn new(
        index: &'a Index,
        target: Target<'a>,
        query: &'a Query,
        filter: &'a Filter<'a>,
        deadline: Instant,
    ) -> Result<Self, SearchError> {
        let supplied = Supplied::new(target.snapshot)?;
        let visible = Selection::new(supplied.select(&Filter::default(), &[])?);
        let mut searcher = Self { index, target, query, filter, supplied, visible, own: Statistics::default() };
        let synonyms = query.terms.iter().filter_map(|term| match &term.matcher {
            Matcher::Phrase(phrase) => Some(phrase),
            _ => None,
        });
        for phrase in query.required.iter().chain(&query.favoured).chain(synonyms) {
            searcher.find_phrase(phrase, false, deadline)?;
        }
        for phrase in filter.exclude_text.iter().filter_map(|text| Phrase::parse(text)) {
            searcher.find_phrase(&phrase, true, deadline)?;
        }
        Ok(searcher)
    }

    fn find_phrase(&mut self, phrase: &Phrase, outside_links: bool, deadline: Instant) -> Result<()> {
        let linked: Vec<&String> = phrase.terms.iter().map(|(_, term)| term).filter(|_| outside_links).collect();
        let query = json!({ "bool": { "filter": clauses::phrase(phrase), "must_not": { "terms": { "only_linked": linked } } } });
        let found = counting::groups(self.index, self.visible.limit(query), &["file", "number"], deadline)?;
        let passages: Vec<_> = found.iter().map(|group| (group.value("file"), group.value("number"))).collect();
        self.supplied.add_phrase(phrase, outside_links, &passages);
        Ok(())
    }

    fn shard(&self) -> Result<Searcher<'_>, SearchError> {
        Ok(Searcher::of_supplied(self.target, &self.supplied, self.query, self.filter)?)
    }

    fn needles(&self, terms: impl Iterator<Item = usize>) -> Result<Vec<(usize, Needle<'a>)>, SearchError> {
        let mut needles = Vec::new();
        for term in terms {
            needles.extend(Needle::of(&self.query.terms[term], &self.supplied)?.map(|needle| (term, needle)));
        }
        Ok(needles)
    }

    /// Counts the `wanted` terms among the files that the caller may see.
    pub fn statistics(&mut self, wanted: &[bool], deadline: Instant) -> Result<Statistics, SearchError> {
        let mut statistics = self.shard()?.statistics(Some(wanted), deadline)?;
        let mut needles = self.needles((0..wanted.len()).filter(|&term| wanted[term]))?;
        needles.retain(|(_, needle)| needle.is_counted_here());
        let clauses = needles.iter().flat_map(|(_, needle)| [needle.in_file(), needle.in_passage()]);
        let queries: Vec<Value> = clauses.map(|clauses| any_of(clauses, 1.0)).collect();
        let counts = counting::count(self.index, &self.visible, &queries, deadline)?;
        for ((term, _), &[files, passages]) in needles.iter().zip(counts.as_chunks().0) {
            let count = statistics.terms[*term].get_or_insert_default();
            count.files = files;
            count.passages = passages;
        }
        self.own = statistics.clone();
        Ok(statistics)
    }

    /// The best files and vectors, scored by the `statistics` of everything that is searched.
    pub fn search(
        &mut self,
        statistics: &Statistics,
        request: &LeafRequest,
        deadline: Instant,
    ) -> Result<ClusterHits, SearchError> {
        // Without the text, the shard ranks by names and phrases, and finds the nearest vectors.
        let by_names = self.shard()?.search(statistics, request, deadline)?;
        let needles = self.needles(self.weightiest_terms(statistics))?;
        if needles.is_empty() {
            return Ok(ClusterHits { hits: by_names, has_raced: false, lacks_facets: false });
        }
        let required = if by_names.is_loosened { &[] } else { &self.query.required[..] };
        let allowed = Selection::new(self.supplied.select(self.filter, required)?);
        let in_file = self.weighted(&needles, statistics, Needle::in_file);
        let in_passage = self.passage_query(&needles, statistics, by_names.is_loosened);

        let chooser = Chooser { index: self.index, supplied: &self.supplied, request, deadline };
        let count_to = if request.facets { MAX_FACETED_FILES + 1 } else { request.count_to };
        let by_file = chooser.by_file(allowed.limit(in_file.clone()), count_to)?;
        let by_passage = match request.sort {
            Sort::Best => chooser.by_passage(allowed.limit(in_passage.clone()))?,
            Sort::Newest | Sort::Oldest => Shortlist::default(),
        };

        let mut excerpts = Excerpts::new(self.index, &needles, deadline);
        self.read_excerpts(&mut excerpts, [&by_file, &by_passage], &by_names, &in_passage, request.per_document)?;
        excerpts.supply(&mut self.supplied);
        let mut hits = self.shard()?.search(statistics, request, deadline)?;

        // The shard knows all that holds a required phrase. Of anything else it knows only the shortlist.
        let lacks_facets = required.is_empty() && request.facets && by_file.total > MAX_FACETED_FILES;
        if required.is_empty() {
            self.correct_matching(&mut hits, &excerpts.matching);
            if by_file.total < count_to {
                self.count_all(&mut hits, [in_file, in_passage].map(|query| allowed.limit(query)), request, deadline)?;
            } else {
                hits.total = request.count_to;
                hits.facets = Default::default();
            }
        }
        let has_raced =
            by_file.newest > file_key(self.target.snapshot.seq) && self.supplied.content(by_file.newest).is_none();
        Ok(ClusterHits { hits, has_raced, lacks_facets })
    }

    /// Reads the passages that are best by `in_passage`, of each file that the cluster or the shard has put forward.
    fn read_excerpts(
        &self,
        excerpts: &mut Excerpts<'_>,
        [by_file, by_passage]: [&Shortlist; 2],
        by_names: &LeafHits,
        in_passage: &Value,
        per_document: usize,
    ) -> Result<()> {
        let named_files: Vec<FileKey> = by_names.files.iter().map(|passages| self.file_of(&passages[0])).collect();
        let neighbours: Vec<_> =
            by_names.neighbours.iter().map(|own| self.supplied.passage_of(own.passage.id)).collect();
        let near_files: Vec<FileKey> = neighbours.iter().map(|(file, _)| *file).collect();
        let (leaders, others) = leaders_and_others(&[&by_file.files, &by_passage.files, &named_files, &near_files]);
        let most_refined = REFINED_PASSAGES + LONG_REFINED_PASSAGES as usize;
        excerpts.read_best(&leaders, in_passage, per_document.max(most_refined) + SPARE_PASSAGES)?;
        excerpts.read_best(&others, in_passage, per_document.max(REFINED_PASSAGES) + SPARE_PASSAGES)?;
        excerpts.read_these(neighbours.into_iter())
    }

    fn file_of(&self, passage: &ScoredPassage) -> FileKey {
        self.supplied.passage_of(passage.id).0
    }

    fn weight(&self, term: usize, statistics: &Statistics) -> f32 {
        self.query.terms[term].weight * idf(statistics.files_with(term), statistics.totals.files)
    }

    fn weightiest_terms(&self, statistics: &Statistics) -> impl Iterator<Item = usize> {
        let is_found = |&term: &usize| statistics.terms[term].is_some_and(|count| count.files + count.passages > 0);
        let mut terms: Vec<usize> = (0..self.query.terms.len()).filter(is_found).collect();
        terms.sort_by(|&one, &other| self.weight(other, statistics).total_cmp(&self.weight(one, statistics)));
        let mut taken = 0;
        terms.into_iter().take_while(move |&term| {
            taken += if self.query.terms[term].pattern().is_some() { TERMS_PER_PATTERN } else { 1 };
            taken <= MAX_TERMS
        })
    }

    /// OpenSearch multiplies each term by its idf in this index alone, so that is divided out.
    fn weighted(
        &self,
        needles: &[(usize, Needle<'a>)],
        statistics: &Statistics,
        clauses: fn(&Needle<'a>) -> Vec<Value>,
    ) -> Value {
        let own_files = |term: usize| self.own.terms.get(term).copied().flatten().map_or(0, |count| count.files);
        let own_idf = |term: usize| idf(own_files(term), self.own.totals.files);
        let weighted = |(term, needle): &(usize, Needle<'a>)| {
            any_of(clauses(needle), self.weight(*term, statistics) / own_idf(*term))
        };
        any_of(needles.iter().map(weighted).collect(), 1.0)
    }

    fn passage_query(&self, needles: &[(usize, Needle<'a>)], statistics: &Statistics, is_loosened: bool) -> Value {
        let of_phrases =
            |phrases: &[Phrase], boost| any_of(phrases.iter().take(MAX_PHRASES).map(clauses::phrase).collect(), boost);
        let required = of_phrases(&self.query.required, if is_loosened { PHRASE } else { REQUIRED_BOOST });
        let favoured = of_phrases(&self.query.favoured, PHRASE);
        let terms = self.weighted(needles, statistics, Needle::in_passage);
        json!({ "bool": { "must": terms, "should": [required, favoured] } })
    }

    /// The shard has counted only the passages that it was given.
    fn correct_matching(&self, hits: &mut LeafHits, matching: &FxHashMap<FileKey, usize>) {
        let count = |passage: &ScoredPassage| matching.get(&self.file_of(passage)).copied().unwrap_or(passage.matching);
        hits.files.iter_mut().flatten().for_each(|passage| passage.matching = count(passage));
        for neighbour in &mut hits.neighbours {
            neighbour.keyword_hits = count(&neighbour.passage);
            neighbour.passage.matching = neighbour.keyword_hits;
        }
    }

    /// Sets the total and the facets from all files and passages that match.
    fn count_all(
        &self,
        hits: &mut LeafHits,
        [in_file, in_passage]: [Value; 2],
        request: &LeafRequest,
        deadline: Instant,
    ) -> Result<(), SearchError> {
        let mut matching = FxHashMap::default();
        for query in [in_file, in_passage] {
            let groups = counting::groups(self.index, query, &["file"], deadline)?;
            matching.extend(groups.iter().map(|own| (own.value("file"), own.doc_count)));
        }
        matching.retain(|&file, _| self.supplied.content(file).is_some());
        matching.extend(hits.files.iter().map(|passages| (self.file_of(&passages[0]), passages[0].matching)));
        let total: usize = matching.values().map(|&passages| passages.clamp(1, request.per_document)).sum();
        hits.total = total.max(hits.total).min(request.count_to);
        if request.facets {
            let files: Vec<FileKey> = matching.into_keys().collect();
            hits.facets = self.supplied.facets(&files, self.target.name, self.filter.within())?;
        }
        Ok(())
    }
}

/// The first files of the `lists`, and the rest. None is named twice.
fn leaders_and_others(lists: &[&Vec<FileKey>]) -> (Vec<FileKey>, Vec<FileKey>) {
    let mut seen = FxHashSet::default();
    let leaders = lists.iter().flat_map(|list| list.iter().take(LEADERS)).copied();
    let leaders = leaders.filter(|&file| seen.insert(file)).collect();
    let others = lists.iter().copied().flatten().copied().filter(|&file| seen.insert(file)).collect();
    (leaders, others)
}
