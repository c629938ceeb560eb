//! Searches some shards as one index, for one query.

use std::time::Instant;

use ymem_query::{Matcher, Query};
use ymem_ranking::executor::{BusyCore, map_in_parallel};
use ymem_ranking::facets::FacetCounts;
use ymem_ranking::leaf::{LeafHits, LeafRequest, Neighbour, PassageId, ScoredPassage, Statistics};
use ymem_ranking::weights;

use crate::clauses::Plan;
use crate::filter::Filter;
use crate::matching::{Failure, Matches, Part};
use crate::pruning::Pass;
use crate::ranking::{best_files, best_passages, map_by_segment};
use crate::scorer::{Candidate, Search, SegmentScorer, Target};
use crate::segment::Place;
use crate::semantic::SemanticScorer;
use crate::supplied::Supplied;
use crate::{catch_panic, facets, proximity};

/// Runs one query over its targets. A target is a shard with its boosts, and a part is one of its segments.
/// Each error comes with the index of the target that caused it.
pub struct Searcher<'a> {
    targets: Vec<Target<'a>>,
    query: &'a Query,
    filter: &'a Filter<'a>,
    parts: Vec<Part<'a>>,
    matches: Option<Matches>,
    _busy: BusyCore,
}

impl<'a> Searcher<'a> {
    pub fn new(targets: Vec<Target<'a>>, query: &'a Query, filter: &'a Filter<'a>) -> Result<Self, Failure> {
        let busy = BusyCore::take();
        let segments = targets.iter().flat_map(|target| &target.snapshot.segments);
        let unopened: Vec<_> = segments.filter(|segment| !segment.is_open()).collect();
        // Errors are ignored here, since the loop below meets them again and names the target.
        map_in_parallel(&unopened, |segment| catch_panic(|| segment.view()).is_ok());
        let mut parts = Vec::new();
        for (shard, target) in targets.iter().enumerate() {
            for segment in &target.snapshot.segments {
                parts.push(Part { view: catch_panic(|| segment.view()).map_err(|error| (shard, error))?, shard });
            }
        }
        Ok(Self { targets, query, filter, parts, matches: None, _busy: busy })
    }

    /// For one shard whose text is indexed by a cluster.
    pub fn of_supplied(
        target: Target<'a>,
        supplied: &'a Supplied<'_>,
        query: &'a Query,
        filter: &'a Filter<'a>,
    ) -> Result<Self, Failure> {
        let mut searcher = Self::new(vec![target], query, filter)?;
        searcher.parts.iter_mut().zip(&supplied.segments).for_each(|(part, text)| part.view.supplied = Some(text));
        Ok(searcher)
    }

    /// Counts the `wanted` terms, or those that the query needs if these shards are all that is searched. `search` reuses
    /// what this has looked up.
    pub fn statistics(&mut self, wanted: Option<&[bool]>, deadline: Instant) -> Result<Statistics, Failure> {
        let matches = Matches::find(&self.parts, self.query, wanted, deadline)?;
        Ok(self.matches.insert(matches).statistics.clone())
    }

    /// The best files and vectors, scored by the `statistics` of everything that is searched.
    pub fn search(
        &mut self,
        statistics: &Statistics,
        request: &LeafRequest,
        deadline: Instant,
    ) -> Result<LeafHits, Failure> {
        let matches = match self.matches.take() {
            Some(matches) if matches.covers(statistics) => matches,
            _ => Matches::find(&self.parts, self.query, Some(&statistics.counted()), deadline)?,
        };
        let plan = Plan::new(self.query, statistics);
        let search = Search { query: self.query, filter: self.filter, plan: &plan, now_ns: request.now_ns, deadline };
        self.rank(&matches, statistics, search, request)
    }

    /// Where a passage that `search` gave stands in its file.
    pub fn place(&self, id: PassageId) -> Result<Place, Failure> {
        catch_panic(|| self.parts[id.segment].view.place(id.passage)).map_err(|error| (id.shard, error))
    }

    fn rank(
        &self,
        matches: &Matches,
        statistics: &Statistics,
        search: Search<'_>,
        request: &LeafRequest,
    ) -> Result<LeafHits, Failure> {
        let mut scorers = Vec::new();
        let mut semantic = Vec::new();
        for (part, found) in self.parts.iter().zip(&matches.by_part) {
            let Target { boosts, vector_scorer, .. } = self.targets[part.shard];
            scorers.push(part.try_read(|| SegmentScorer::new(part, found, boosts, search))?);
            if request.vectors.is_some() {
                semantic.push(part.try_read(|| SemanticScorer::new(part.view, vector_scorer, self.query))?);
            }
        }

        // With no filter, each file that holds a term is a hit.
        let scored_terms = (0..self.query.terms.len()).filter(|&term| statistics.terms[term].is_some());
        let most_files = scored_terms.map(|term| matches.statistics.files_with(term)).max().unwrap_or(0) as usize;
        let known_hits = if scorers.iter().all(SegmentScorer::is_unfiltered) { most_files } else { 0 };
        let mut collected = best_files(&scorers, request, known_hits, search.deadline)?;
        let is_loosened = collected.best.is_empty() && !self.query.required.is_empty();
        if is_loosened {
            scorers.iter_mut().for_each(SegmentScorer::loosen);
            collected = best_files(&scorers, request, 0, search.deadline)?;
        }
        let pairs = proximity::pairs(self.query, &search.plan.idf);
        let files = best_passages(&scorers, &collected.best, request.per_document, self.query, &pairs)?;

        let describe = |candidate: &Candidate| describe(candidate, &scorers, &semantic);
        let typed =
            self.query.terms.iter().zip(&search.plan.idf).filter(|(term, _)| matches!(term.matcher, Matcher::Exact));
        let query_weight: f32 = typed.map(|(term, idf)| term.weight * idf).sum();
        Ok(LeafHits {
            files: files.iter().map(|passages| passages.iter().map(describe).collect()).collect(),
            total: collected.total,
            is_loosened,
            neighbours: neighbours(&scorers, &semantic, request.vectors.unwrap_or(0))?,
            full_score: query_weight * (weights::K1 + 1.0),
            facets: self.facets(collected.matched)?,
        })
    }

    /// Counts the `matched` files, each given as its part and its index.
    fn facets(&self, mut matched: Vec<(usize, usize)>) -> Result<FacetCounts, Failure> {
        let within = self.filter.within();
        let mut facets = FacetCounts::default();
        matched.sort_unstable();
        for of_part in matched.chunk_by(|one, next| one.0 == next.0) {
            let part = &self.parts[of_part[0].0];
            let files = of_part.iter().map(|&(_, file)| file);
            part.try_read(|| facets::count(&mut facets, part.view, files, self.targets[part.shard].name, within))?;
        }
        Ok(facets)
    }
}

/// Makes a `ScoredPassage` of a candidate. `semantic` is parallel to `scorers`, or empty in a keyword search.
fn describe(candidate: &Candidate, scorers: &[SegmentScorer<'_>], semantic: &[SemanticScorer<'_>]) -> ScoredPassage {
    let Candidate { scorer: segment, file, passage, score, matching, .. } = *candidate;
    let part = scorers[segment].part;
    let row = &part.view.files[file];
    let semantic = semantic.get(segment);
    ScoredPassage {
        id: PassageId { shard: part.shard, segment, file, passage },
        score,
        mtime_ns: row.mtime_ns,
        date_ns: part.view.date_ns(file),
        path_hash: row.path_hash,
        content: part.view.content(file),
        matching,
        similarity: semantic.and_then(|semantic| semantic.similarity(passage)),
        identifiers: semantic.map_or(0, |semantic| semantic.identifiers(passage)),
    }
}

/// The `count` nearest vectors of all segments.
fn neighbours(
    scorers: &[SegmentScorer<'_>],
    semantic: &[SemanticScorer<'_>],
    count: usize,
) -> Result<Vec<Neighbour>, Failure> {
    let mut nearest = Vec::new();
    for (segment, own) in semantic.iter().enumerate() {
        let found = own.nearest(&scorers[segment], count);
        nearest.extend(found.into_iter().map(|(passage, similarity)| (segment, passage, similarity)));
    }
    nearest.sort_by(|(.., a), (.., b)| b.total_cmp(a));
    nearest.truncate(count);

    let file_of = |&(segment, passage, _): &(usize, u32, f32)| (segment, scorers[segment].part.view.file_of(passage));
    let files: Vec<_> = nearest.iter().map(file_of).collect();
    map_by_segment(scorers, &files, |scorer| {
        let mut pass = Pass::new(scorer);
        let nearest = &nearest;
        Ok(move |place: usize| {
            let (segment, passage, similarity) = nearest[place];
            let view = scorer.part.view;
            let file = view.file_of(passage);
            pass.score_file(file)?;
            let window = &pass.window;
            let keywords = window
                .passage_scores(view, file)
                .nth((passage - view.files[file].passages.start) as usize)
                .unwrap_or(0.0);
            let is_hit = scorer.is_hit(file, window.file(file).score);
            // A file that matches only by its name has one hit.
            let keyword_hits = if is_hit { window.file(file).matching.max(1) as usize } else { 0 };
            let candidate = scorer.candidate(segment, file, scorer.file_score(window, file), passage, keywords);
            let passage = describe(&Candidate { matching: keyword_hits, ..candidate }, scorers, semantic);
            Ok(Neighbour { passage, similarity, keyword_hits })
        })
    })
}
