//! Searches some shards as one index, for one query.

use std::time::Instant;

use rustc_hash::FxHashMap;

use crate::counting::Part;
use crate::executor::{BusyCore, map_on_two_threads};
use crate::facets::FacetCounts;
use crate::filter::Filter;
use crate::leaf::{LeafHits, LeafRequest, Neighbour, PassageId, ScoredPassage, Statistics};
use crate::matching::{Failure, Matches};
use crate::query::{Matcher, Query};
use crate::ranking::{add_proximity, best_files, best_passages};
use crate::scorer::{Candidate, SegmentScorer, Target};
use crate::segment::Place;
use crate::semantic::SemanticScorer;
use crate::{catch_panic, weights};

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
        let busy = BusyCore::new();
        let segments = targets.iter().flat_map(|target| &target.snapshot.segments);
        let unloaded: Vec<_> = segments.filter(|segment| !segment.is_loaded()).collect();
        if unloaded.len() > 1 {
            // Loads them in parallel. Errors are ignored, since the loop below meets them again and names the target.
            map_on_two_threads(&unloaded, |segment| catch_panic(|| segment.view()).is_ok());
        }
        let mut parts = Vec::new();
        let mut first_passage = 0;
        let mut first_file = 0;
        for (shard, target) in targets.iter().enumerate() {
            for segment in &target.snapshot.segments {
                let view = catch_panic(|| segment.view()).map_err(|error| (shard, error))?;
                parts.push(Part { view, shard, first_passage, first_file });
                first_passage += view.table.file_of.len();
                first_file += view.table.files.len();
            }
        }
        Ok(Self { targets, query, filter, parts, matches: None, _busy: busy })
    }

    /// Counts the query's statistics, and computes the scores in the same pass over the postings. `search` reuses the
    /// scores if it is given these same statistics, as it is when there is only one leaf.
    pub fn statistics(&mut self, deadline: Instant) -> Result<Statistics, Failure> {
        let matches = Matches::find(&self.parts, self.query, None, deadline)?;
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
            Some(matches) if matches.statistics == *statistics => matches,
            _ => Matches::find(&self.parts, self.query, Some(statistics), deadline)?,
        };
        let hits = self.rank(&matches, request, deadline);
        matches.recycle(&self.parts);
        hits
    }

    /// Where a passage that `search` gave stands in its file.
    pub fn place(&self, id: PassageId) -> Result<Place, Failure> {
        catch_panic(|| self.parts[id.segment].view.place(id.passage)).map_err(|error| (id.shard, error))
    }

    fn rank(&self, matches: &Matches, request: &LeafRequest, deadline: Instant) -> Result<LeafHits, Failure> {
        let mut scorers = Vec::new();
        let mut semantic = Vec::new();
        for part in &self.parts {
            let Target { boosts, vector_scorer, .. } = self.targets[part.shard];
            let open = || {
                scorers.push(SegmentScorer::new(
                    part,
                    boosts,
                    self.query,
                    self.filter,
                    matches,
                    request.now_ns,
                    deadline,
                )?);
                if request.vectors.is_some() {
                    semantic.push(SemanticScorer::new(part.view, vector_scorer, self.query)?);
                }
                Ok(())
            };
            catch_panic(open).map_err(|error| (part.shard, error))?;
        }

        let (mut best, mut total) = best_files(&scorers, request);
        let is_loosened = total == 0 && !self.query.required.is_empty();
        if is_loosened {
            scorers.iter_mut().for_each(SegmentScorer::loosen);
            (best, total) = best_files(&scorers, request);
        }
        let mut files = best_passages(&scorers, &best, request.per_document);
        add_proximity(&scorers, &mut files, self.query, &matches.idf)?;

        let mut facets = FacetCounts::default();
        for scorer in scorers.iter().filter(|_| request.facets) {
            let shard = scorer.part.shard;
            let within = self.filter.path.as_ref().map_or("", |path| &path.prefix);
            catch_panic(|| facets.count(scorer, self.targets[shard].name, within)).map_err(|error| (shard, error))?;
        }

        let describe = |candidate: &Candidate| describe(candidate, &scorers, &semantic);
        let typed =
            self.query.terms.iter().zip(&matches.idf).filter(|(term, _)| matches!(term.matcher, Matcher::Exact));
        let query_weight: f32 = typed.map(|(term, idf)| term.weight * idf).sum();
        Ok(LeafHits {
            files: files.iter().map(|passages| passages.iter().map(describe).collect()).collect(),
            total,
            is_loosened,
            neighbours: neighbours(&scorers, &semantic, request.vectors.unwrap_or(0)),
            full_score: query_weight * (weights::K1 + 1.0),
            facets,
        })
    }
}

/// Makes a `ScoredPassage` of a candidate. `semantic` is parallel to `scorers`, or empty in a keyword search.
fn describe(candidate: &Candidate, scorers: &[SegmentScorer<'_>], semantic: &[SemanticScorer<'_>]) -> ScoredPassage {
    let Candidate { scorer: segment, file, passage, score, matching, .. } = *candidate;
    let part = scorers[segment].part;
    let row = &part.view.table.files[file];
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
fn neighbours(scorers: &[SegmentScorer<'_>], semantic: &[SemanticScorer<'_>], count: usize) -> Vec<Neighbour> {
    let mut nearest = Vec::new();
    for (segment, own) in semantic.iter().enumerate() {
        let found = own.nearest(&scorers[segment], count);
        nearest.extend(found.into_iter().map(|(passage, similarity)| (segment, passage, similarity)));
    }
    nearest.sort_by(|(.., a), (.., b)| b.total_cmp(a));
    nearest.truncate(count);

    let mut hits_by_file = FxHashMap::default();
    let mut neighbours = Vec::new();
    for (segment, passage, similarity) in nearest {
        let scorer = &scorers[segment];
        let file = scorer.part.view.file_of(passage);
        let keywords = scorer.passage_scores[passage as usize];
        let candidate = scorer.candidate(segment, file, scorer.file_score(file), passage, keywords);
        let keyword_hits = *hits_by_file.entry((segment, file)).or_insert_with(|| scorer.keyword_hits(file));
        let candidate = Candidate { matching: keyword_hits, ..candidate };
        neighbours.push(Neighbour { passage: describe(&candidate, scorers, semantic), similarity, keyword_hits });
    }
    neighbours
}
