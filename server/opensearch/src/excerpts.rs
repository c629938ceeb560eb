//! Reads the tokens of some passages back from the cluster, and tells the shard where they hold the query's terms.

use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::{Value, json};
use ymem_index::{ClusterPassage, FileKey, InPassage, Supplied};
use ymem_text::TokenKind;

use crate::batch::passage_id;
use crate::clauses::{Needle, any_of};
use crate::counting::{Aggregated, Buckets, Count};
use crate::error::Result;
use crate::index::Index;
use crate::schema::{MAX_PASSAGES, read_placed};

/// OpenSearch makes at most 65,535 buckets, and each file takes one for each term.
const FILES_PER_REQUEST: usize = 250;

#[derive(Deserialize)]
struct OfFile {
    key: FileKey,
    doc_count: usize,
    best: Found,
    terms: Buckets<Count>,
}

#[derive(Deserialize)]
struct Found {
    hits: Hits,
}

#[derive(Deserialize)]
struct Hits {
    hits: Vec<Hit>,
}

#[derive(Deserialize)]
struct Hit {
    #[serde(rename = "_source")]
    passage: Passage,
}

#[derive(Deserialize)]
struct Passage {
    file: FileKey,
    number: u32,
    body: String,
    grams: String,
    heading: String,
    linked: String,
}

/// The passages that one search has read.
pub(crate) struct Excerpts<'a> {
    index: &'a Index,
    /// Each with the index of its term in the query.
    needles: &'a [(usize, Needle<'a>)],
    deadline: Instant,
    passages: FxHashMap<ClusterPassage, Passage>,
    /// For each file that was not read in full, in how many passages it has each of the `needles`.
    holders: FxHashMap<FileKey, Vec<Count>>,
    /// How many of each file's passages match.
    pub matching: FxHashMap<FileKey, usize>,
}

impl<'a> Excerpts<'a> {
    pub fn new(index: &'a Index, needles: &'a [(usize, Needle<'a>)], deadline: Instant) -> Self {
        Self {
            index,
            needles,
            deadline,
            passages: FxHashMap::default(),
            holders: FxHashMap::default(),
            matching: FxHashMap::default(),
        }
    }

    /// Reads the `count` passages of each file that are best by `query`.
    pub fn read_best(&mut self, files: &[FileKey], query: &Value, count: usize) -> Result<()> {
        let filters: Vec<Value> = self.needles.iter().map(|(_, needle)| any_of(needle.in_text(), 1.0)).collect();
        let per_file = json!({
            // Equal passages are taken in the order in which the shard would take them.
            "best": { "top_hits": { "size": count.min(MAX_PASSAGES), "sort": ["_score", "number"] } },
            "terms": { "filters": { "filters": filters } },
        });
        for files in files.chunks(FILES_PER_REQUEST) {
            let request = json!({
                "size": 0,
                "track_total_hits": false,
                "query": { "bool": { "must": query, "filter": { "terms": { "file": files } } } },
                "aggs": { "groups": { "terms": { "field": "file", "size": files.len() }, "aggs": per_file } },
            });
            let reply: Aggregated<OfFile> = self.index.search(&request, self.deadline)?;
            for OfFile { key, doc_count, best, terms } in reply.aggregations.groups.buckets {
                self.matching.insert(key, doc_count);
                if doc_count > best.hits.hits.len() {
                    self.holders.insert(key, terms.buckets);
                }
                self.keep(best);
            }
        }
        Ok(())
    }

    /// Reads those of the `passages` that `read_best` has left out although they may match.
    pub fn read_these(&mut self, passages: impl Iterator<Item = ClusterPassage>) -> Result<()> {
        let unread = passages.filter(|own| self.holders.contains_key(&own.0) && !self.passages.contains_key(own));
        let ids: FxHashSet<String> = unread.map(passage_id).collect();
        if !ids.is_empty() {
            let request = json!({ "size": ids.len(), "query": { "ids": { "values": ids } } });
            self.keep(self.index.search(&request, self.deadline)?);
        }
        Ok(())
    }

    fn keep(&mut self, found: Found) {
        let passages = found.hits.hits.into_iter().map(|hit| hit.passage);
        self.passages.extend(passages.map(|passage| ((passage.file, passage.number), passage)));
    }

    pub fn supply(&mut self, supplied: &mut Supplied<'_>) {
        let matcher = Matcher::new(self.needles);
        for (&id, passage) in &self.passages {
            for (at, found) in matcher.find(passage) {
                if let Some(unread) = self.holders.get_mut(&id.0).and_then(|counts| counts.get_mut(at)) {
                    unread.doc_count = unread.doc_count.saturating_sub((found.text > 0).into());
                }
                if let Some(slot) = supplied.term_in(self.needles[at].0, id) {
                    *slot = found;
                }
            }
        }
        // A passage that is not among its file's best seldom holds a term twice.
        for (&file, unread) in &self.holders {
            for ((term, needle), Count { doc_count }) in self.needles.iter().zip(unread) {
                if needle.is_counted_here()
                    && *doc_count > 0
                    && let Some(slot) = supplied.term_in(*term, (file, 0))
                {
                    slot.elsewhere = *doc_count as u32;
                }
            }
        }
    }
}

/// Finds needles among a passage's tokens.
struct Matcher<'a> {
    needles: &'a [(usize, Needle<'a>)],
    /// The place of each token among the `needles`, and its kind.
    tokens: FxHashMap<&'a str, (usize, TokenKind)>,
    patterns: Vec<usize>,
}

impl<'a> Matcher<'a> {
    fn new(needles: &'a [(usize, Needle<'a>)]) -> Self {
        let mut matcher = Self { needles, tokens: FxHashMap::default(), patterns: Vec::new() };
        for (at, (_, needle)) in needles.iter().enumerate() {
            match needle {
                Needle::Token { text, kind } => drop(matcher.tokens.insert(text, (at, *kind))),
                Needle::Pattern { .. } => matcher.patterns.push(at),
                Needle::Phrase(_) | Needle::Name(_) => {}
            }
        }
        matcher
    }

    /// By the place of each needle that the passage holds.
    fn find(&self, passage: &Passage) -> FxHashMap<usize, InPassage> {
        let mut found = FxHashMap::<usize, InPassage>::default();
        for (position, term) in read_placed(&passage.body) {
            if let Some(&(at, _)) = self.tokens.get(term).filter(|(_, kind)| kind.has_position()) {
                let own = found.entry(at).or_default();
                own.text += 1;
                own.positions.push(position);
            }
            for &at in &self.patterns {
                if let Needle::Pattern { pattern, stems } = &self.needles[at].1
                    && (pattern.matches(term) || stems.contains(term))
                {
                    found.entry(at).or_default().text += 1;
                }
            }
        }
        let among =
            |terms: &str| terms.split(' ').filter_map(|term| self.tokens.get(term).copied()).collect::<Vec<_>>();
        for (at, _) in among(&passage.grams).into_iter().filter(|(_, kind)| !kind.has_position()) {
            found.entry(at).or_default().text += 1;
        }
        for (at, _) in among(&passage.linked) {
            found.entry(at).and_modify(|own| own.linked += 1);
        }
        for (at, _) in among(&passage.heading).into_iter().filter(|(_, kind)| *kind != TokenKind::Char) {
            found.entry(at).or_default().heading += 1;
        }
        found
    }
}
