//! Ranks by keywords and meaning together. It adds scores, not ranks, so a sure match of either kind stays on top.
//!
//! The relevance benchmark judges a change to the constants.

use rustc_hash::{FxHashMap, FxHashSet};
use ymem_index::{Fused, Query};

use crate::candidate::{Candidate, Candidates};

/// The best keyword match scores its coverage, which is its share of the query's full score, raised to `COVERAGE`. In a
/// large source some file always has half of a query by chance, and must not beat a clear match by meaning.
const COVERAGE: f32 = 1.25;
/// Less coverage counts as the least, since a name or a number may be all that a text in another language can share.
const LEAST_COVERAGE: f32 = 0.25;
const MOST_COVERAGE: f32 = 0.85;
/// Other keyword matches are scaled by their share of the best match's score, raised to this power.
const LEAD: f32 = 1.5;
/// About the similarity that passages with all of a query's words have. One with no vector gets its own coverage of this,
/// whatever the vectors of other sources hold.
const USUAL_SIMILARITY: f32 = 0.5;
/// The score for holding all of the query's identifiers. It is more than keywords and meaning can give together.
const EXACT: f32 = 2.3;
/// A hit with no keyword must have at least this share of the best similarity.
const NEAR_THE_BEST: f32 = 0.5;
/// Many similar scores suggest chance matches. So the least similarity of a hit rises to the tenth-best similarity plus
/// this margin, by at most `RISE`.
const OVER_THE_CROWD: f32 = 0.05;
const RISE: f32 = 0.12;
/// How many of the best files by keywords, and of the nearest vectors, take part in fusion.
pub const FUSED_FILES: usize = 100;
pub const FUSED_VECTORS: usize = 200;

#[derive(Clone, Copy)]
pub struct Fusion {
    /// Keywords add nothing to a score.
    pub semantic_only: bool,
    /// A hit with no keyword must have at least this similarity.
    pub min_similarity: f32,
}

impl Fusion {
    /// Adds the hits by meaning to those by keywords, and gives each its fused score.
    pub fn apply(self, candidates: &mut Candidates, query: &Query, per_document: usize) {
        let requires_phrases = query.required_phrases().next().is_some() && !candidates.is_loosened;
        if self.semantic_only && !requires_phrases {
            // A keyword hit stays only if it holds an identifier, or has no vector by which it could be found.
            candidates.hits.retain(|hit| hit.passage.identifiers > 0 || hit.passage.similarity.is_none());
        }
        self.add_neighbours(candidates, requires_phrases, per_document);
        self.score(candidates, query.identifier_count());
        if self.semantic_only {
            let mut hits_by_file = FxHashMap::<_, usize>::default();
            for hit in &candidates.hits {
                *hits_by_file.entry(hit.file()).or_default() += 1;
            }
            candidates.total = hits_by_file.values().map(|&count| count.min(per_document)).sum();
        }
    }

    /// The least similarity at which a passage is a hit by meaning alone.
    fn floor(self, candidates: &Candidates) -> f32 {
        let over_the_tenth = candidates.neighbours.get(9).map_or(0.0, |(_, tenth)| tenth.similarity + OVER_THE_CROWD);
        let floor = over_the_tenth.clamp(self.min_similarity, self.min_similarity + RISE);
        let best_similarity = candidates.neighbours.first().map_or(0.0, |(_, nearest)| nearest.similarity);
        floor.max(best_similarity * NEAR_THE_BEST)
    }

    fn add_neighbours(self, candidates: &mut Candidates, requires_phrases: bool, per_document: usize) {
        let floor = self.floor(candidates);
        let mut known: FxHashSet<_> = candidates.hits.iter().map(|hit| (hit.leaf, hit.passage.id)).collect();
        let mut hits_by_file = FxHashMap::default();
        for &(leaf, neighbour) in &candidates.neighbours {
            let has_keywords = neighbour.passage.score.passage > 0.0;
            let is_hit = neighbour.similarity >= floor || (has_keywords && !self.semantic_only);
            if !is_hit || !known.insert((leaf, neighbour.passage.id)) {
                continue;
            }
            let hit = Candidate { leaf, passage: neighbour.passage };
            candidates.hits.push(hit);
            // The total already counts the passages that hold a keyword or a required phrase.
            if !has_keywords && !requires_phrases {
                let in_file = hits_by_file.entry(hit.file()).or_insert(neighbour.keyword_hits);
                *in_file += 1;
                if *in_file <= per_document {
                    candidates.total += 1;
                }
            }
        }
    }

    /// Sets each hit's fused score. `identifiers` is the number of identifiers in the query.
    fn score(self, candidates: &mut Candidates, identifiers: usize) {
        let best_text = candidates.hits.iter().map(|hit| hit.passage.score.text()).fold(f32::MIN_POSITIVE, f32::max);
        let coverage = |text: f32| (text / candidates.full_score).min(1.0);
        let best_keywords = coverage(best_text).clamp(LEAST_COVERAGE, MOST_COVERAGE).powf(COVERAGE);
        for Candidate { passage, .. } in &mut candidates.hits {
            let text = passage.score.text();
            let similarity = passage.similarity.unwrap_or(USUAL_SIMILARITY * coverage(text));
            passage.score.fused = Some(Fused {
                keywords: if self.semantic_only { 0.0 } else { best_keywords * (text / best_text).powf(LEAD) },
                meaning: similarity.max(0.0),
                exact: EXACT * passage.identifiers as f32 / identifiers.max(1) as f32,
            });
        }
    }
}
