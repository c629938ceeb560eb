//! The root of a search: it asks the leaves, and makes one ranking of their answers.

use std::ops::Range;
use std::time::Instant;

use crate::candidate::{Candidate, Candidates};
use crate::fusion::{FUSED_FILES, FUSED_VECTORS, Fusion};
use crate::leaf::{FetchRequest, Leaf, LeafError};
use rustc_hash::FxHashMap;
use ymem_index::{LeafRequest, Query, REFINED_FILES, ScoredPassage, Statistics};
use ymem_model::{Hit, Refusal};

pub struct RankRequest {
    /// Which hits of the ranking are wanted.
    pub page: Range<usize>,
    pub per_document: usize,
    /// `None` ranks by keywords alone.
    pub fusion: Option<Fusion>,
    pub now_ns: i64,
    pub deadline: Instant,
}

pub struct Ranking {
    pub page: Vec<Candidate>,
    /// How many hits paging would reach.
    pub total: usize,
    /// No file had the required phrases, so their words were matched loosely.
    pub is_loosened: bool,
    pub statistics: Statistics,
}

/// Gives the same ranking however the files are spread over the leaves.
pub fn rank(leaves: &mut [&mut dyn Leaf], query: &Query, request: &RankRequest) -> Result<Ranking, LeafError> {
    let of_each = leaves.iter_mut().map(|leaf| leaf.statistics(request.deadline)).collect::<Result<Vec<_>, _>>()?;
    let statistics = of_each.into_iter().reduce(Statistics::merged).unwrap_or_default();

    let least_files = if request.fusion.is_some() { FUSED_FILES } else { REFINED_FILES };
    let wanted = LeafRequest {
        files: request.page.end.max(least_files),
        per_document: request.per_document,
        vectors: request.fusion.map(|_| request.page.end.max(FUSED_VECTORS)),
        now_ns: request.now_ns,
    };
    let answers = leaves.iter_mut().map(|leaf| leaf.search(&statistics, &wanted, request.deadline));
    let answers = answers.collect::<Result<Vec<_>, _>>()?;
    let mut candidates = Candidates::merge(answers, wanted.files, wanted.vectors.unwrap_or(0));
    if let Some(fusion) = request.fusion {
        fusion.apply(&mut candidates, query, request.per_document);
    }

    let Candidates { mut hits, total, is_loosened, .. } = candidates;
    hits.sort_unstable_by(Candidate::best_first);
    let mut hits_by_file = FxHashMap::<_, usize>::default();
    hits.retain(|hit| {
        let in_file = hits_by_file.entry(hit.file()).or_default();
        *in_file += 1;
        *in_file <= request.per_document
    });
    let page = hits.into_iter().skip(request.page.start).take(request.page.len()).collect();
    Ok(Ranking { page, total, is_loosened, statistics })
}

/// The hits of a page, in its order. Each leaf is asked once, for its own.
pub fn fetch(
    leaves: &[&mut dyn Leaf],
    page: &[Candidate],
    request: FetchRequest,
) -> Result<Vec<Result<Hit, Refusal>>, LeafError> {
    let mut of_each = Vec::new();
    for (index, leaf) in leaves.iter().enumerate() {
        let own: Vec<ScoredPassage> = page.iter().filter(|hit| hit.leaf == index).map(|hit| hit.passage).collect();
        of_each.push(leaf.fetch(&own, request)?.into_iter());
    }
    Ok(page.iter().filter_map(|hit| of_each[hit.leaf].next()).collect())
}
