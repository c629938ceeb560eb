//! What passes between the root of a search and a leaf that has searched some shards. All of it is plain data.

use std::cmp::{Ordering, Reverse};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::facets::FacetCounts;
use crate::score::Score;

/// What BM25 needs to know of a body of files, for one query. Deleted and hidden files are not counted.
#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct Statistics {
    pub totals: Totals,
    /// For each term of the query. It is `None` for a filler, such as "the", once any other term has been found,
    /// and for a fallback that is not needed.
    pub terms: Vec<Option<TermCount>>,
}

/// How many files, passages, files' own names, and titles and openings of long files hold a term.
#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct TermCount {
    pub files: u64,
    pub passages: u64,
    pub names: u64,
    pub titles: u64,
    pub openings: u64,
}

impl std::ops::Add for TermCount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            files: self.files + other.files,
            passages: self.passages + other.passages,
            names: self.names + other.names,
            titles: self.titles + other.titles,
            openings: self.openings + other.openings,
        }
    }
}

/// Folders and the files that are known only by name are not counted. Nor are deleted files, so scores do not depend on when segments were merged.
#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize, Deserialize, Pod, Zeroable)]
pub struct Totals {
    pub files: u64,
    pub passages: u64,
    pub tokens: u64,
}

impl std::ops::Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            files: self.files + other.files,
            passages: self.passages + other.passages,
            tokens: self.tokens + other.tokens,
        }
    }
}

impl Statistics {
    /// The statistics of both bodies of files together.
    pub fn merged(self, other: Self) -> Self {
        let sum = |(own, other): (Option<TermCount>, Option<TermCount>)| Some(own? + other?);
        Self { totals: self.totals + other.totals, terms: self.terms.into_iter().zip(other.terms).map(sum).collect() }
    }

    /// For each term, whether it has been counted.
    pub fn counted(&self) -> Vec<bool> {
        self.terms.iter().map(Option::is_some).collect()
    }

    /// How many files hold the query's term with this index.
    pub fn files_with(&self, term: usize) -> u64 {
        self.terms[term].map_or(0, |count| count.files)
    }

    /// Whether any file holds a word of the query, whatever the filters.
    pub fn has_words(&self) -> bool {
        self.terms.iter().flatten().any(|count| count.files > 0)
    }
}

/// The order of a search's hits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Sort {
    #[default]
    Best,
    Newest,
    Oldest,
}

impl Sort {
    /// Compares two dates. They are all equal for `Best`, which leaves the order to the scores.
    pub fn compare(self, one_ns: i64, other_ns: i64) -> Ordering {
        match self {
            Self::Best => Ordering::Equal,
            Self::Newest => other_ns.cmp(&one_ns),
            Self::Oldest => one_ns.cmp(&other_ns),
        }
    }
}

/// How many results the root asks a leaf for.
#[derive(Clone, Copy, Default, Debug, Serialize, Deserialize)]
pub struct LeafRequest {
    /// How many of the best files by keywords.
    pub files: usize,
    pub per_document: usize,
    /// Hits are counted up to this many. Files can be skipped only once they need not be counted.
    pub count_to: usize,
    /// How many of the vectors nearest to the query. `None` in a search by keywords alone.
    pub vectors: Option<usize>,
    /// The time from which the age of a file is counted.
    pub now_ns: i64,
    pub sort: Sort,
    pub facets: bool,
}

#[derive(Clone, Default, Debug, Serialize, Deserialize)]
pub struct LeafHits {
    /// The best files, each as its best passages. Both are in the order of their scores without proximity, which
    /// is worked out for the first [`crate::weights::REFINED_FILES`] files only. If there are fewer than were asked for, the
    /// identical copies of those files follow.
    pub files: Vec<Vec<ScoredPassage>>,
    /// The number of keyword hits over all pages, or `count_to` if that is less.
    pub total: usize,
    /// No file had the required phrases, so their words were matched loosely.
    pub is_loosened: bool,
    /// The nearest vectors, nearest first.
    pub neighbours: Vec<Neighbour>,
    /// What a passage would score that held every term of the query very often.
    pub full_score: f32,
    /// Empty unless they were asked for.
    pub facets: FacetCounts,
}

/// Identifies a passage within the leaf that found it. It is valid for one search only.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct PassageId {
    /// Which of the leaf's shards it is in.
    pub shard: usize,
    /// The index of its segment among the segments of all the leaf's shards.
    pub segment: usize,
    pub file: usize,
    pub passage: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ScoredPassage {
    pub id: PassageId,
    pub score: Score,
    pub mtime_ns: i64,
    /// The file's own date, else its mtime.
    pub date_ns: i64,
    pub path_hash: u32,
    /// The hash that the file shares with its copies, or 0.
    pub content: u64,
    /// How many of the file's passages match by keywords.
    pub matching: usize,
    /// In a semantic search, the similarity of the passage's best vector to the query, if it has vectors.
    pub similarity: Option<f32>,
    /// In a semantic search, how many of the query's identifiers it holds.
    pub identifiers: usize,
}

impl ScoredPassage {
    /// The key that orders equal scores: the newer file first, then by path hash. Neither depends on the shard.
    pub fn tie_break(&self) -> (Reverse<i64>, u32) {
        (Reverse(self.mtime_ns), self.path_hash)
    }
}

/// A passage with a vector that is near the query's.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Neighbour {
    pub passage: ScoredPassage,
    pub similarity: f32,
    /// How many hits its file has by keywords, before `per_document` is applied.
    pub keyword_hits: usize,
}
