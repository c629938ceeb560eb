//! The root of a search: it asks the leaves, and makes one ranking of their answers.

use std::ops::Range;
use std::time::Instant;

use rustc_hash::FxHashMap;
use ymem_index::{
    FacetCounts, LeafRequest, Query, REFINED_FILES, ScoredPassage, Sort, Statistics, count_needed_terms, side_by_side,
};
use ymem_model::{DocumentRef, Hit, Refusal};

use crate::candidate::{Candidate, Candidates};
use crate::fusion::{FUSED_FILES, FUSED_VECTORS, Fusion};
use crate::leaf::{FetchRequest, Leaf, LeafError};
use crate::relatives::MAX_COPIES;
use crate::request::MAX_COUNTED;

pub struct RankRequest {
    /// Which hits of the ranking are wanted.
    pub page: Range<usize>,
    pub per_document: usize,
    /// `None` ranks by keywords alone.
    pub fusion: Option<Fusion>,
    pub sort: Sort,
    pub facets: bool,
    pub now_ns: i64,
    pub deadline: Instant,
}

/// A hit in its place in the ranking.
#[derive(Clone, Copy)]
pub struct Ranked {
    pub hit: Candidate,
    /// The best hit in the file of which this one's is an identical copy.
    pub copy_of: Option<Candidate>,
    /// How many of its file's matching passages the ranking leaves out.
    pub more_in_document: usize,
}

pub struct Ranking {
    pub page: Vec<Ranked>,
    /// The number of hits over all pages, or `MAX_COUNTED` if that is less.
    pub total: usize,
    /// No file had the required phrases, so their words were matched loosely.
    pub is_loosened: bool,
    pub statistics: Statistics,
    pub facets: FacetCounts,
}

/// Ranks the hits of all leaves. The result is the same however the files are spread over the leaves.
pub fn rank(leaves: &mut [&mut dyn Leaf], query: &Query, request: &RankRequest) -> Result<Ranking, LeafError> {
    let statistics = statistics(leaves, query, request.deadline)?;

    let least_files = if request.fusion.is_some() { FUSED_FILES } else { REFINED_FILES };
    let wanted = LeafRequest {
        files: request.page.end.max(least_files),
        per_document: request.per_document,
        count_to: MAX_COUNTED,
        vectors: request.fusion.map(|_| request.page.end.max(FUSED_VECTORS)),
        now_ns: request.now_ns,
        sort: request.sort,
        facets: request.facets,
    };
    let answers = side_by_side(leaves.iter_mut(), |leaf| leaf.search(&statistics, &wanted, request.deadline));
    let answers = answers.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut candidates = Candidates::merge(answers, &wanted);
    if let Some(fusion) = request.fusion {
        fusion.apply(&mut candidates, query, request.per_document);
    }

    let Candidates { mut hits, total, is_loosened, facets, .. } = candidates;
    hits.sort_unstable_by(|a, b| a.compare(b, request.sort));
    let page = arrange(hits, request.per_document).into_iter().skip(request.page.start).take(request.page.len());
    Ok(Ranking { page: page.collect(), total: total.min(MAX_COUNTED), is_loosened, statistics, facets })
}

/// The statistics of all leaves together.
fn statistics(leaves: &mut [&mut dyn Leaf], query: &Query, deadline: Instant) -> Result<Statistics, LeafError> {
    if let [only] = leaves {
        return only.statistics(None, deadline);
    }
    count_needed_terms(query, |wanted| {
        let of_each = leaves.iter_mut().map(|leaf| leaf.statistics(Some(wanted), deadline));
        Ok(of_each.collect::<Result<Vec<_>, _>>()?.into_iter().reduce(Statistics::merged).unwrap_or_default())
    })
}

/// Keeps `per_document` of each file's sorted `hits`, and moves those in copies of a better file to the end.
fn arrange(mut hits: Vec<Candidate>, per_document: usize) -> Vec<Ranked> {
    let mut hits_by_file = FxHashMap::<_, usize>::default();
    hits.retain(|hit| {
        let in_file = hits_by_file.entry(hit.file()).or_default();
        *in_file += 1;
        *in_file <= per_document
    });
    let mut best_by_content = FxHashMap::default();
    let rank = |hit: Candidate| {
        let best = *best_by_content.entry(hit.passage.content).or_insert(hit);
        let copy_of = Some(best).filter(|best| hit.passage.content != 0 && best.file() != hit.file());
        let shown = hits_by_file[&hit.file()].min(per_document);
        Ranked { hit, copy_of, more_in_document: hit.passage.matching.saturating_sub(shown) }
    };
    let mut ranked: Vec<Ranked> = hits.into_iter().map(rank).collect();
    ranked.sort_by_key(|ranked| ranked.copy_of.is_some());
    ranked
}

/// Fetches the hits of a page, in order.
pub fn fetch(
    leaves: &mut [&mut dyn Leaf],
    page: &[Ranked],
    request: FetchRequest,
) -> Result<Vec<Result<Hit, Refusal>>, LeafError> {
    // The files that others are copies of may be on an earlier page, so they are fetched too.
    let originals = page.iter().filter_map(|ranked| ranked.copy_of);
    let wanted: Vec<Candidate> = page.iter().map(|ranked| ranked.hit).chain(originals).collect();
    let mut hits = fetch_candidates(leaves, &wanted, request)?;
    let mut originals = hits.split_off(page.len()).into_iter();
    for (hit, ranked) in hits.iter_mut().zip(page) {
        let original = ranked.copy_of.and_then(|_| originals.next()?.ok());
        let Ok(hit) = hit else { continue };
        hit.more_in_document = ranked.more_in_document;
        let content = ranked.hit.passage.content;
        for (_, leaf) in leaves.iter().enumerate().filter(|(index, _)| *index != ranked.hit.leaf && content != 0) {
            let (places, count) = leaf.copies(content);
            hit.also_at.extend(places);
            hit.copies += count;
        }
        hit.also_at.truncate(MAX_COPIES);
        if let Some(original) = original {
            hit.copy_of = Some(DocumentRef { source: original.source, path: original.path });
            hit.also_at.clear();
        }
    }
    Ok(hits)
}

/// Makes one call to each leaf.
fn fetch_candidates(
    leaves: &mut [&mut dyn Leaf],
    wanted: &[Candidate],
    request: FetchRequest,
) -> Result<Vec<Result<Hit, Refusal>>, LeafError> {
    let of_each = side_by_side(leaves.iter_mut().enumerate(), |(index, leaf)| {
        let own: Vec<ScoredPassage> = wanted.iter().filter(|hit| hit.leaf == index).map(|hit| hit.passage).collect();
        leaf.fetch(&own, request).map(Vec::into_iter)
    });
    let mut of_each = of_each.into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(wanted.iter().filter_map(|hit| of_each[hit.leaf].next()).collect())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use fastrand::Rng;
    use ymem_index::{Boosts, Commit, Facts, File, Filter, IndexSettings, LeafHits, Searcher, Shard, Snapshot, Target};
    use ymem_text::Syntax;

    use super::*;

    /// Shards without a store, which can be ranked and not fetched.
    struct Shards<'a>(Searcher<'a>);

    impl Leaf for Shards<'_> {
        fn statistics(&mut self, wanted: Option<&[bool]>, deadline: Instant) -> Result<Statistics, LeafError> {
            Ok(self.0.statistics(wanted, deadline).unwrap())
        }

        fn search(
            &mut self,
            statistics: &Statistics,
            request: &LeafRequest,
            deadline: Instant,
        ) -> Result<LeafHits, LeafError> {
            Ok(self.0.search(statistics, request, deadline).unwrap())
        }

        fn fetch(&mut self, _: &[ScoredPassage], _: FetchRequest) -> Result<Vec<Result<Hit, Refusal>>, LeafError> {
            unreachable!("ranking fetches nothing")
        }
    }

    /// Sixty files, of which only the first has `own_text`.
    fn shard(dir: &std::path::Path, own_text: &str, rng: &mut Rng) -> Shard {
        let settings = IndexSettings {
            chunk_size: 100,
            chunk_overlap: 0,
            strip_wikilinks: false,
            domain_terms: Vec::new(),
            memory: false,
            is_clustered: false,
        };
        let shard = Shard::create(dir, settings, 0).unwrap();
        let mut builder = shard.builder().unwrap();
        for number in 0..60 {
            let words = (0..rng.usize(1..60)).map(|_| ["the ", "alpha ", "beta ", "gamma ", "delta "][rng.usize(..5)]);
            let text: String = words.chain((number == 0).then_some(own_text)).collect();
            let path = format!("{number}.md");
            let file = File {
                path: &path,
                text: &text,
                syntax: Syntax::Markdown,
                labels: &|_| Vec::new(),
                facts: Facts { mtime_ns: rng.i64(0..), content: number % 50, ..Facts::default() },
                text_id: 1,
                revision: number,
            };
            builder.add(&file).unwrap();
        }
        shard.commit(Commit { segments: vec![builder.finish().unwrap()], ..Commit::default() }).unwrap();
        shard
    }

    /// The total, whether phrases were loosened, and each hit's file and score. Each group of snapshots is one leaf.
    fn ranked(groups: &[&[&Snapshot]], query: &str, fusion: Option<Fusion>) -> (usize, bool, Vec<(i64, f32)>) {
        let query = Query::parse(query, &Default::default());
        let filter = Filter::default();
        let boosts = Boosts::default();
        let mut shards = Vec::new();
        for group in groups {
            let targets =
                group.iter().map(|snapshot| Target { name: "", snapshot, boosts: &boosts, vector_scorer: None });
            shards.push(Shards(Searcher::new(targets.collect(), &query, &filter).unwrap()));
        }
        let mut leaves: Vec<&mut dyn Leaf> = shards.iter_mut().map(|leaf| leaf as &mut dyn Leaf).collect();
        let deadline = Instant::now() + Duration::from_secs(600);
        let request =
            RankRequest { page: 5..90, per_document: 2, fusion, sort: Sort::Best, facets: false, now_ns: 0, deadline };
        let Ranking { page, total, is_loosened, .. } = rank(&mut leaves, &query, &request).unwrap();
        (
            total,
            is_loosened,
            page.iter().map(|Ranked { hit, .. }| (hit.passage.mtime_ns, hit.passage.score.total())).collect(),
        )
    }

    #[test]
    fn two_leaves_rank_as_one_that_has_all_the_files() {
        let dir = tempfile::tempdir().unwrap();
        let mut rng = Rng::with_seed(1);
        let first = shard(&dir.path().join("a"), "walrus tusk", &mut rng).snapshot();
        let second = shard(&dir.path().join("b"), "tusk walrus narwhal", &mut rng).snapshot();
        for query in
            ["alpha beta", "gamma walrus delta", "the", "the narwhal", "\"walrus tusk\" alpha", "\"tusk narwhal\" beta"]
        {
            for fusion in [None, Some(Fusion { semantic_only: false, min_similarity: 0.3 })] {
                let whole = ranked(&[&[&first, &second]], query, fusion);
                assert!(whole.0 > 0, "{query}");
                assert_eq!(ranked(&[&[&first], &[&second]], query, fusion), whole, "{query}");
            }
        }
    }
}
