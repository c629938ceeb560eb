//! Ranks by keywords and meaning together. It adds scores, not ranks, so a sure match of either kind stays on top.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::DocId;

use crate::matching::Failure;
use crate::meaning::{Likeness, Links};
use crate::ranking::{Candidate, Lens, best_first, holds};
use crate::schema::FIELDS;
use crate::{Request, Result, Target, guarded, weights};

#[derive(Clone, Copy)]
pub struct Fusion {
    /// Keywords add nothing to a score.
    pub meaning_only: bool,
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
    likeness: &'a dyn Likeness,
    links: Arc<Links>,
}

impl Meaning<'_> {
    /// Of the passage's best vector.
    fn best(&self, passage: DocId) -> Option<f32> {
        let [from, to] = [passage, passage + 1].map(|next| self.links.passages.partition_point(|&own| own < next));
        self.links.rows[from..to].iter().filter_map(|&row| self.likeness.of(row)).reduce(f32::max)
    }
}

impl Fusion {
    /// From the best hits by keywords, and how many there are in all, to the same with meaning.
    pub(crate) fn apply(
        self,
        lenses: &[Lens<'_>],
        targets: &[Target<'_>],
        request: &Request<'_>,
        mut hits: Vec<Candidate>,
        mut total: usize,
    ) -> std::result::Result<(Vec<Candidate>, usize), Failure> {
        let each = |lens: &Lens<'_>| {
            let meaning = targets[lens.part.shard]
                .likeness
                .map(|likeness| Ok(Meaning { likeness, links: Links::of(lens.part.view, likeness, false)? }));
            guarded(|| Ok((meaning.transpose()?, holders(lens, request)?))).map_err(|error| (lens.part.shard, error))
        };
        let (meanings, holders): (Vec<_>, Vec<_>) =
            lenses.iter().map(each).collect::<std::result::Result<Vec<_>, _>>()?.into_iter().unzip();
        let held = |hit: &Candidate| {
            holders[hit.lens].iter().filter(|own: &&Vec<DocId>| own.binary_search(&hit.passage).is_ok()).count()
        };
        let nearest = nearest(lenses, &meanings, (request.offset + request.limit).max(weights::FUSED_VECTORS));
        let best_meaning = nearest.first().map_or(0.0, |found| found.2);
        let crowd = nearest.get(9).map_or(0.0, |tenth| tenth.2 + weights::OVER_THE_CROWD);
        let floor = crowd.clamp(self.floor, self.floor + weights::RISE).max(best_meaning * weights::NEAR_THE_BEST);
        if self.meaning_only {
            let is_exact = |hit: &Candidate| !lenses[hit.lens].required.is_empty() || held(hit) > 0;
            hits.retain(|hit| {
                is_exact(hit) || meanings[hit.lens].as_ref().is_none_or(|meaning| meaning.best(hit.passage).is_none())
            });
        }

        let mut known: FxHashSet<(usize, DocId)> = hits.iter().map(|hit| (hit.lens, hit.passage)).collect();
        let mut added: FxHashMap<(usize, usize), usize> = FxHashMap::default();
        for &(index, passage, alike) in &nearest {
            let (lens, file) = (&lenses[index], lenses[index].part.view.file_of(passage));
            let keywords = lens.passage_scores[passage as usize];
            if (alike >= floor || (keywords > 0.0 && !self.meaning_only)) && known.insert((index, passage)) {
                hits.push(lens.candidate(index, file, lens.file_score(file), passage, keywords));
                *added.entry((index, file)).or_default() += usize::from(keywords == 0.0 && lens.required.is_empty());
            }
        }
        for ((index, file), more) in added {
            let (lens, range) = (&lenses[index], lenses[index].part.view.table.files[file].passages.clone());
            let counted = if lens.admits(file) {
                range.filter(|&passage| lens.passage_scores[passage as usize] > 0.0).count().max(1)
            } else {
                0
            };
            total += (counted + more).min(request.per_document) - counted.min(request.per_document);
        }

        let best_text = hits.iter().map(|hit| hit.score.text()).fold(f32::MIN_POSITIVE, f32::max);
        let idfs = lenses.first().map_or(&[][..], |lens| &lens.matches.idf);
        let own_weight: f32 = request.query.terms.iter().zip(idfs).map(|(term, idf)| term.weight * idf).sum();
        let coverage = (best_text / (own_weight * (weights::K1 + 1.0))).min(1.0);
        for hit in &mut hits {
            let (share, meaning) = (hit.score.text() / best_text, meanings[hit.lens].as_ref());
            let own = meaning.and_then(|meaning| meaning.best(hit.passage));
            // A passage with no vectors is taken to be as alike as its keywords suggest, so that it is not buried.
            let alike = own.unwrap_or(share * coverage * best_meaning.max(self.floor));
            hit.score.fused = Some(Fused {
                keywords: if self.meaning_only {
                    0.0
                } else {
                    weights::KEYWORDS * share.powf(weights::LEAD) * coverage.powf(weights::COVERAGE)
                },
                meaning: alike.max(0.0),
                exact: weights::EXACT * held(hit) as f32 / holders[hit.lens].len().max(1) as f32,
            });
            hit.total = hit.score.total();
        }
        hits.sort_unstable_by(best_first(lenses));
        if self.meaning_only {
            let mut of_each: FxHashMap<(usize, usize), usize> = FxHashMap::default();
            hits.iter().for_each(|hit| *of_each.entry((hit.lens, hit.file)).or_default() += 1);
            total = of_each.values().map(|&count| count.min(request.per_document)).sum();
        }
        Ok((hits, total))
    }
}

/// The `count` most alike vectors among the passages that may be hits: segment, passage and likeness, best first.
fn nearest(lenses: &[Lens<'_>], meanings: &[Option<Meaning<'_>>], count: usize) -> Vec<(usize, DocId, f32)> {
    let mut found = Vec::new();
    for (index, (lens, meaning)) in lenses.iter().zip(meanings).enumerate() {
        let Some(Meaning { likeness, links }) = meaning else { continue };
        let admits = |at: usize| {
            let (view, passage) = (lens.part.view, links.passages[at]);
            view.is_live(passage)
                && lens.allows(view.file_of(passage))
                && (lens.required.is_empty() || holds(&lens.required, passage) > 0)
        };
        // A piece that spans two passages is one hit.
        let mut seen = FxHashSet::default();
        let nearest = likeness.nearest(&links.rows, &admits, count).into_iter();
        let distinct =
            nearest.filter(|&(at, _)| seen.insert((links.rows[at], lens.part.view.file_of(links.passages[at]))));
        found.extend(distinct.map(|(at, alike)| (index, links.passages[at], alike)));
    }
    found.sort_by(|a, b| b.2.total_cmp(&a.2));
    found.truncate(count);
    found
}

/// For each identifier in the query, the passages that hold it, ascending. A file's name counts for its first.
fn holders(lens: &Lens<'_>, request: &Request<'_>) -> Result<Vec<Vec<DocId>>> {
    let find = |term: &str| {
        let mut passages = Vec::new();
        for field in [FIELDS.body, FIELDS.grams, FIELDS.name, FIELDS.path] {
            lens.part.view.postings(field, term, |passage, _| passages.push(passage))?;
        }
        passages.sort_unstable();
        Ok(passages)
    };
    request.query.identifiers().map(|term| find(&term.text)).collect()
}
