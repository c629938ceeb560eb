//! Ranks by keywords and meaning together. It adds scores, not ranks, so a sure match of either kind stays on top.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::DocId;

use crate::matching::Failure;
use crate::ranking::{Candidate, SegmentScorer, best_first, holds};
use crate::schema::FIELDS;
use crate::segment::{Links, VectorScorer};
use crate::{Request, Result, Target, guarded, weights};

#[derive(Clone, Copy)]
pub struct Fusion {
    /// Keywords add nothing to a score.
    pub semantic_only: bool,
    /// A hit with no keyword must be at least this alike.
    pub floor: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Fused {
    pub keywords: f32,
    pub meaning: f32,
    pub exact: f32,
}

impl Fused {
    pub fn sum(self) -> f32 {
        self.keywords + self.meaning + self.exact
    }
}

/// A segment's side of the vectors.
struct Meaning<'a> {
    vector_scorer: &'a dyn VectorScorer,
    links: Arc<Links>,
}

impl Meaning<'_> {
    /// Of the passage's best vector.
    fn best(&self, passage: DocId) -> Option<f32> {
        let [from, to] = [passage, passage + 1].map(|next| self.links.passages.partition_point(|&own| own < next));
        self.links.rows[from..to].iter().filter_map(|&row| self.vector_scorer.of(row)).reduce(f32::max)
    }
}

impl Fusion {
    /// From the best hits by keywords, and how many there are in all, to the same with meaning.
    pub(crate) fn apply(
        self,
        scorers: &[SegmentScorer<'_>],
        targets: &[Target<'_>],
        request: &Request<'_>,
        mut hits: Vec<Candidate>,
        mut total: usize,
    ) -> std::result::Result<(Vec<Candidate>, usize), Failure> {
        let each = |scorer: &SegmentScorer<'_>| {
            let meaning = targets[scorer.part.shard].vector_scorer.map(|vector_scorer| {
                Ok(Meaning { vector_scorer, links: Links::of(scorer.part.view, vector_scorer, false)? })
            });
            guarded(|| Ok((meaning.transpose()?, holders(scorer, request)?)))
                .map_err(|error| (scorer.part.shard, error))
        };
        let (meanings, holders): (Vec<_>, Vec<_>) =
            scorers.iter().map(each).collect::<std::result::Result<Vec<_>, _>>()?.into_iter().unzip();
        let held = |hit: &Candidate| {
            holders[hit.scorer].iter().filter(|own: &&Vec<DocId>| own.binary_search(&hit.passage).is_ok()).count()
        };
        let nearest = nearest(scorers, &meanings, (request.offset + request.limit).max(weights::FUSED_VECTORS));
        let best_meaning = nearest.first().map_or(0.0, |found| found.2);
        let crowd = nearest.get(9).map_or(0.0, |tenth| tenth.2 + weights::OVER_THE_CROWD);
        let floor = crowd.clamp(self.floor, self.floor + weights::RISE).max(best_meaning * weights::NEAR_THE_BEST);
        if self.semantic_only {
            let is_exact = |hit: &Candidate| !scorers[hit.scorer].required.is_empty() || held(hit) > 0;
            hits.retain(|hit| {
                is_exact(hit) || meanings[hit.scorer].as_ref().is_none_or(|meaning| meaning.best(hit.passage).is_none())
            });
        }

        let mut known: FxHashSet<(usize, DocId)> = hits.iter().map(|hit| (hit.scorer, hit.passage)).collect();
        let mut added: FxHashMap<(usize, usize), usize> = FxHashMap::default();
        for &(index, passage, alike) in &nearest {
            let (scorer, file) = (&scorers[index], scorers[index].part.view.file_of(passage));
            let keywords = scorer.passage_scores[passage as usize];
            if (alike >= floor || (keywords > 0.0 && !self.semantic_only)) && known.insert((index, passage)) {
                hits.push(scorer.candidate(index, file, scorer.file_score(file), passage, keywords));
                *added.entry((index, file)).or_default() += usize::from(keywords == 0.0 && scorer.required.is_empty());
            }
        }
        for ((index, file), more) in added {
            let (scorer, range) = (&scorers[index], scorers[index].part.view.table.files[file].passages.clone());
            let counted = if scorer.admits(file) {
                range.filter(|&passage| scorer.passage_scores[passage as usize] > 0.0).count().max(1)
            } else {
                0
            };
            total += (counted + more).min(request.per_document) - counted.min(request.per_document);
        }

        let best_text = hits.iter().map(|hit| hit.score.text()).fold(f32::MIN_POSITIVE, f32::max);
        let idfs = scorers.first().map_or(&[][..], |scorer| &scorer.matches.idf);
        let own_weight: f32 = request.query.terms.iter().zip(idfs).map(|(term, idf)| term.weight * idf).sum();
        let coverage = (best_text / (own_weight * (weights::K1 + 1.0))).min(1.0);
        for hit in &mut hits {
            let (share, meaning) = (hit.score.text() / best_text, meanings[hit.scorer].as_ref());
            let own = meaning.and_then(|meaning| meaning.best(hit.passage));
            // A passage with no vectors is taken to be as alike as its keywords suggest, so that it is not buried.
            let alike = own.unwrap_or(share * coverage * best_meaning.max(self.floor));
            hit.score.fused = Some(Fused {
                keywords: if self.semantic_only {
                    0.0
                } else {
                    weights::KEYWORDS * share.powf(weights::LEAD) * coverage.powf(weights::COVERAGE)
                },
                meaning: alike.max(0.0),
                exact: weights::EXACT * held(hit) as f32 / holders[hit.scorer].len().max(1) as f32,
            });
            hit.total = hit.score.total();
        }
        hits.sort_unstable_by(best_first(scorers));
        if self.semantic_only {
            let mut of_each: FxHashMap<(usize, usize), usize> = FxHashMap::default();
            hits.iter().for_each(|hit| *of_each.entry((hit.scorer, hit.file)).or_default() += 1);
            total = of_each.values().map(|&count| count.min(request.per_document)).sum();
        }
        Ok((hits, total))
    }
}

/// The `count` most alike vectors among the passages that may be hits: segment, passage and similarity, best first.
fn nearest(scorers: &[SegmentScorer<'_>], meanings: &[Option<Meaning<'_>>], count: usize) -> Vec<(usize, DocId, f32)> {
    let mut found = Vec::new();
    for (index, (scorer, meaning)) in scorers.iter().zip(meanings).enumerate() {
        let Some(Meaning { vector_scorer, links }) = meaning else { continue };
        let admits = |at: usize| {
            let (view, passage) = (scorer.part.view, links.passages[at]);
            view.is_live(passage)
                && scorer.allows(view.file_of(passage))
                && (scorer.required.is_empty() || holds(&scorer.required, passage) > 0)
        };
        // A piece that spans two passages is one hit.
        let mut seen = FxHashSet::default();
        let nearest = vector_scorer.nearest(&links.rows, &admits, count).into_iter();
        let distinct =
            nearest.filter(|&(at, _)| seen.insert((links.rows[at], scorer.part.view.file_of(links.passages[at]))));
        found.extend(distinct.map(|(at, alike)| (index, links.passages[at], alike)));
    }
    found.sort_by(|a, b| b.2.total_cmp(&a.2));
    found.truncate(count);
    found
}

/// For each identifier in the query, the passages that hold it, ascending. A file's name counts for its first.
fn holders(scorer: &SegmentScorer<'_>, request: &Request<'_>) -> Result<Vec<Vec<DocId>>> {
    let find = |term: &str| {
        let mut passages = Vec::new();
        for field in [FIELDS.body, FIELDS.grams, FIELDS.name, FIELDS.path] {
            scorer.part.view.postings(field, term, |passage, _| passages.push(passage))?;
        }
        passages.sort_unstable();
        Ok(passages)
    };
    request.query.identifiers().map(|term| find(&term.text)).collect()
}
