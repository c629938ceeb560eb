//! The leaf for a source on a server that cannot score by shared statistics.
//!
//! Its scores rest on its own statistics, and a small site would lose every time. So its order is kept, and its scores
//! are scaled until the best equals what its best snippet scores here.

use std::time::Instant;

use rustc_hash::FxHashMap;
use serde_json::Value;
use ymem_index::{LeafHits, LeafRequest, PassageId, Query, Score, ScoredPassage, Statistics, TermCount, path_hash};
use ymem_model::{
    Explanation, Found, Hit, Notice, Notices, Refusal, SearchArgs, SiteScoring, SourceInfo, rounded, time,
};
use ymem_query::ANALYZER;
use ymem_ranking::score::idf;
use ymem_ranking::weights::{FLOOR, K1, NAME};
use ymem_remote::{Failure, Visit};
use ymem_text::{Vocabulary, squash};

use crate::hit::explain;
use crate::leaf::{FetchRequest, Leaf, LeafError};

/// The scale comes from this many hits, whatever the page, so that pages agree.
pub const SAMPLE: usize = 10;
/// Each page of hits costs a round trip, so no more than this many are ever asked for.
const MAX_HITS: usize = 200;

pub struct OlderLeaf<'a> {
    query: &'a Query,
    found: Found,
}

impl<'a> OlderLeaf<'a> {
    /// Asks for the first `count` hits.
    pub fn open(visit: &mut Visit, query: &'a Query, args: &SearchArgs, count: usize) -> Result<Self, Failure> {
        let count = count.clamp(SAMPLE, MAX_HITS);
        let mut page_from = |offset: usize| {
            let page = SearchArgs { offset: Some(offset), limit: Some(count - offset), facets: false, ..args.clone() };
            let reply: Value = visit.tool("search", page)?;
            // The first release passes over the arguments that it lacks, and has no `notice_details` to say so.
            let unknown = [("type", !args.scope.types.is_empty()), ("sort", args.sort.is_some())];
            match unknown.into_iter().find(|(_, is_given)| *is_given && reply.get("notice_details").is_none()) {
                Some((name, _)) => Err(Failure::TooOld(format!("a search with {name}"))),
                None => serde_json::from_value::<Found>(reply).map_err(|_| visit.reject()),
            }
        };
        let mut found = page_from(0)?;
        while found.results.len() < count.min(found.total_matched) {
            let more = page_from(found.results.len())?.results;
            if more.is_empty() {
                break;
            }
            found.results.extend(more);
        }
        found.results.truncate(count);
        let source = visit.source.name();
        // What it says of the query's words holds only for its own files. The first release does not say which of its
        // notices those are, so its source's state is taken from the last probe.
        let has_no_codes = found.notices.iter().any(|notice| matches!(notice, Notice::Other { .. }));
        found.notices.retain(is_about_the_source);
        if has_no_codes {
            found.notices.extend(state_notice(visit.source.last_known(false)));
        }
        found.notices.extend(args.facets.then(|| Notice::SiteTooOld { source, lacks: "facets".to_owned() }));
        Ok(Self { query, found })
    }

    pub fn has_hits(&self) -> bool {
        !self.found.results.is_empty()
    }

    pub fn is_complete(&self) -> bool {
        self.found.total_matched <= MAX_HITS
    }

    pub fn notices(&self) -> &Notices {
        &self.found.notices
    }

    /// The best BM25 score among its first snippets, with a passage's part and a file's as in `ymem_index`.
    fn best_rescored(&self, statistics: &Statistics) -> f32 {
        let sample: Vec<_> =
            self.found.results.iter().take(SAMPLE).map(|hit| (counts(&hit.snippet), counts(&hit.title))).collect();
        let all_files = statistics.totals.files + self.found.index.doc_count;
        let all_passages = statistics.totals.passages + self.found.index.chunk_count;
        let saturated = |count: f32| if count > 0.0 { FLOOR + (K1 + 1.0) * count / (count + K1) } else { 0.0 };
        let mut scores = vec![0.0; sample.len()];
        for (term, elsewhere) in self.query.terms.iter().zip(&statistics.terms) {
            let Some(elsewhere) = elsewhere.filter(|_| term.kind.is_some() && !term.is_filler) else { continue };
            let count_in = |text: &FxHashMap<String, f32>| text.get(&term.text).copied().unwrap_or(0.0);
            let here = sample.iter().filter(|(snippet, _)| count_in(snippet) > 0.0).count() as u64;
            for (score, (snippet, title)) in scores.iter_mut().zip(&sample) {
                let in_passage = idf(elsewhere.passages + here, all_passages) * saturated(count_in(snippet));
                let in_file =
                    idf(elsewhere.files + here, all_files) * saturated(count_in(snippet) + NAME * count_in(title));
                *score += term.weight * (in_passage + in_file);
            }
        }
        scores.into_iter().fold(0.0, f32::max)
    }

    fn has_required_phrases(&self) -> bool {
        let has = |phrase: &str| {
            let texts = self.found.results.iter().flat_map(|hit| [&hit.snippet, &hit.path, &hit.title]);
            texts.into_iter().any(|text| squash(text).contains(&squash(phrase)))
        };
        self.query.required_phrases().all(has)
    }
}

fn state_notice(SourceInfo { name: source, state, unavailable_reason, indexing, .. }: SourceInfo) -> Option<Notice> {
    match unavailable_reason {
        Some(reason) => Some(Notice::SourceUnavailable { source, state, reason }),
        None => indexing.then_some(Notice::StillIndexing { source }),
    }
}

fn is_about_the_source(notice: &Notice) -> bool {
    matches!(
        notice,
        Notice::SourceUnavailable { .. }
            | Notice::DataFolderFault { .. }
            | Notice::StillIndexing { .. }
            | Notice::NoAccount { .. }
            | Notice::LeftOut { .. }
            | Notice::RecordOutdated { .. }
    )
}

/// How often each term stands in `text`.
fn counts(text: &str) -> FxHashMap<String, f32> {
    let mut counts = FxHashMap::default();
    ANALYZER.with_borrow_mut(|analyzer| {
        analyzer.analyze(text, &Vocabulary::default(), &mut |token| {
            *counts.entry(token.term.to_owned()).or_default() += 1.0;
        });
    });
    counts
}

fn nanos(time: &str) -> Option<i64> {
    time::parse("", time).ok()?.as_nanosecond().try_into().ok()
}

impl Leaf for OlderLeaf<'_> {
    /// It adds nothing to the statistics, so the scores of the other sites do not depend on it.
    fn statistics(&mut self, _: Option<&[bool]>, _: Instant) -> Result<Statistics, LeafError> {
        Ok(Statistics { terms: vec![Some(TermCount::default()); self.query.terms.len()], ..Statistics::default() })
    }

    fn search(&mut self, statistics: &Statistics, _: &LeafRequest, _: Instant) -> Result<LeafHits, LeafError> {
        let own_best = self.found.results.first().map_or(0.0, |hit| hit.score as f32);
        // A hit by meaning or by a part of a word has none of the terms, and must still keep its order.
        let scale = self.best_rescored(statistics).max(FLOOR) / own_best.max(f32::EPSILON);
        let mut files: Vec<Vec<ScoredPassage>> = Vec::new();
        let mut file_of = FxHashMap::default();
        for (index, hit) in self.found.results.iter().enumerate() {
            let file = *file_of.entry(&hit.path).or_insert(files.len());
            files.resize_with(files.len().max(file + 1), Vec::new);
            let mtime_ns = nanos(&hit.updated_at).unwrap_or(0);
            let own_date = Some(&hit.date).filter(|date| !hit.updated_at.starts_with(*date));
            files[file].push(ScoredPassage {
                id: PassageId { shard: 0, segment: 0, file, passage: index as u32 },
                score: Score::of_passage(hit.score as f32 * scale),
                mtime_ns,
                date_ns: own_date.and_then(|date| nanos(date)).unwrap_or(mtime_ns),
                path_hash: path_hash(&hit.path),
                content: 0,
                matching: 0,
                similarity: None,
                identifiers: self
                    .query
                    .identifiers()
                    .filter(|term| counts(&hit.snippet).contains_key(&term.text))
                    .count(),
            });
        }
        let total = self.found.total_matched.min(MAX_HITS);
        Ok(LeafHits { files, total, is_loosened: !self.has_required_phrases(), ..LeafHits::default() })
    }

    fn fetch(&mut self, passages: &[ScoredPassage], _: FetchRequest) -> Result<Vec<Result<Hit, Refusal>>, LeafError> {
        let present = |passage: &ScoredPassage| {
            let hit = self.found.results[passage.id.passage as usize].clone();
            let site = Some(SiteScoring { statistics: "rescaled".to_owned(), differs: vec!["version".to_owned()] });
            let explain = hit.explain.map(|own| Explanation { site, ..explain(passage.score, own.matched) });
            let date = if hit.date.is_empty() { time::show_day(passage.mtime_ns) } else { hit.date };
            Ok(Hit { score: rounded(passage.score.total()), explain, date, ..hit })
        };
        Ok(passages.iter().map(present).collect())
    }
}
