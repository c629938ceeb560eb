//! One segment's part in a semantic search: how near its passages are to the query, and which hold its identifiers.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use tantivy::DocId;
use ymem_query::Query;

use crate::Result;
use crate::schema::FIELDS;
use crate::scorer::{SegmentScorer, holds};
use crate::segment::{Links, VectorScorer, View};

pub(crate) struct SemanticScorer<'a> {
    /// `None` if the shard is not searched by meaning.
    vectors: Option<(&'a dyn VectorScorer, Arc<Links>)>,
    /// For each identifier in the query, the passages that hold it, ascending. A file's name counts
    /// for its first passage.
    holders: Vec<Vec<DocId>>,
}

impl<'a> SemanticScorer<'a> {
    pub fn new(view: View<'_>, vector_scorer: Option<&'a dyn VectorScorer>, query: &Query) -> Result<Self> {
        let vectors = match vector_scorer {
            Some(vector_scorer) => Some((vector_scorer, Links::of(view, vector_scorer, false)?)),
            None => None,
        };
        let mut holders = Vec::new();
        for term in query.identifiers() {
            let mut passages = Vec::new();
            for field in [FIELDS.body, FIELDS.grams, FIELDS.name, FIELDS.path] {
                view.postings(field, &term.text, |passage, _| passages.push(passage))?;
            }
            let index = query.terms.iter().position(|own| std::ptr::eq(own, term));
            let supplied = view.supplied.and_then(|text| text.terms.get(&index?)).into_iter().flatten();
            passages.extend(supplied.filter(|(_, found)| found.text > 0).map(|(passage, _)| passage));
            passages.sort_unstable();
            holders.push(passages);
        }
        Ok(Self { vectors, holders })
    }

    /// The similarity of the passage's best vector to the query, if it has vectors.
    pub fn similarity(&self, passage: DocId) -> Option<f32> {
        let (vector_scorer, links) = self.vectors.as_ref()?;
        let from = links.passages.partition_point(|&own| own < passage);
        let to = links.passages.partition_point(|&own| own <= passage);
        links.rows[from..to].iter().filter_map(|&row| vector_scorer.of(row)).reduce(f32::max)
    }

    /// How many of the query's identifiers the passage holds.
    pub fn identifiers(&self, passage: DocId) -> usize {
        self.holders.iter().filter(|passages| passages.binary_search(&passage).is_ok()).count()
    }

    /// The `count` nearest vectors among the passages that pass `scorer`'s filters, each as its passage and similarity.
    pub fn nearest(&self, scorer: &SegmentScorer<'_>, count: usize) -> Vec<(DocId, f32)> {
        let Some((vector_scorer, links)) = &self.vectors else { return Vec::new() };
        let view = scorer.part.view;
        let admits = |at: usize| {
            let passage = links.passages[at];
            view.is_live(passage)
                && scorer.allows(view.file_of(passage))
                && (scorer.required.is_empty() || holds(&scorer.required, passage) > 0)
        };
        let mut nearest = vector_scorer.nearest(&links.rows, &admits, count);
        // A vector can belong to several passages of a file. Only one of them is kept.
        let mut seen = FxHashSet::default();
        nearest.retain(|&(at, _)| seen.insert((links.rows[at], view.file_of(links.passages[at]))));
        nearest.into_iter().map(|(at, similarity)| (links.passages[at], similarity)).collect()
    }
}
