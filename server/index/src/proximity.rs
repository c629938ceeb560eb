//! A bonus for passages in which the query's words stand close together.

use tantivy::postings::{Postings, SegmentPostings};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, DocSet};
use ymem_query::{Query, Term};
use ymem_ranking::weights;
use ymem_text::TokenKind;

use crate::schema::FIELDS;
use crate::segment::View;
use crate::supplied::SegmentText;
use crate::{Result, damaged};

/// Bounds the work that a very long query can cause.
const MAX_PAIRS: usize = 48;

/// Two query terms, as indexes into `Query::terms`, and how many positions the second comes after the first.
pub(crate) struct Pair {
    first: usize,
    second: usize,
    gap: u32,
    weight: f32,
}

/// Pairs up words that are near each other in the query. Two Han characters are not paired: bigrams cover them.
pub(crate) fn pairs(query: &Query, idf: &[f32]) -> Vec<Pair> {
    let all_stop = query.terms.iter().all(|term| term.is_stop || term.kind.is_none());
    let words: Vec<_> = query.sequence.iter().filter(|(term, _)| all_stop || !query.terms[*term].is_stop).collect();
    let is_char = |term: usize| query.terms[term].kind == Some(TokenKind::Char);
    let mut pairs = Vec::new();
    for reach in 1..=weights::REACH {
        for (&&(first, from), &&(second, to)) in words.iter().zip(words.iter().skip(reach)) {
            if first != second && !(is_char(first) && is_char(second)) {
                pairs.push(Pair { first, second, gap: to - from, weight: idf[first].min(idf[second]) / reach as f32 });
            }
        }
    }
    pairs.truncate(MAX_PAIRS);
    pairs
}

/// Scores passages of one segment, which must be asked for in ascending order.
pub(crate) struct Scorer<'a> {
    pairs: &'a [Pair],
    postings: Vec<Option<SegmentPostings>>,
    supplied: Option<&'a SegmentText>,
    positions: Vec<Vec<u32>>,
}

impl<'a> Scorer<'a> {
    pub fn new(view: View<'a>, query: &Query, pairs: &'a [Pair]) -> Result<Self> {
        let body = view.inverted(FIELDS.body)?;
        let open = |(index, term): (usize, &Term)| {
            let is_paired = pairs.iter().any(|pair| pair.first == index || pair.second == index);
            let info = if is_paired { view.term_info(FIELDS.body, &term.text)? } else { None };
            let read = |info| body.read_postings_from_terminfo(&info, IndexRecordOption::WithFreqsAndPositions);
            info.map(read).transpose().map_err(damaged)
        };
        let postings = query.terms.iter().enumerate().map(open).collect::<Result<_>>()?;
        Ok(Self { pairs, postings, supplied: view.supplied, positions: vec![Vec::new(); query.terms.len()] })
    }

    pub fn score(&mut self, passage: DocId) -> f32 {
        for (term, (postings, positions)) in self.postings.iter_mut().zip(&mut self.positions).enumerate() {
            positions.clear();
            if let Some(found) = self.supplied.and_then(|text| text.terms.get(&term)?.get(&passage)) {
                positions.extend(&found.positions);
            }
            if let Some(postings) = postings
                && postings.doc() <= passage
                && postings.seek(passage) == passage
            {
                postings.positions(positions);
            }
        }
        self.pairs
            .iter()
            .map(|pair| pair.weight * closeness(&self.positions[pair.first], &self.positions[pair.second], pair.gap))
            .sum()
    }
}

fn closeness(first: &[u32], second: &[u32], gap: u32) -> f32 {
    let mut nearest = u32::MAX;
    let mut next = 0;
    for &at in first {
        next += second[next..].partition_point(|&other| other < at);
        let after = second.get(next).map(|other| other - at);
        // In order and no further apart than in the query. Parts of one identifier are at distance 0.
        if after.is_some_and(|distance| distance <= gap) {
            return weights::ADJACENT + weights::NEAR;
        }
        let before = next.checked_sub(1).map(|previous| at - second[previous]);
        nearest = after.into_iter().chain(before).fold(nearest, u32::min);
    }
    weights::NEAR * (1.0 - (nearest as f32 - 1.0) / weights::NEAR_SPAN).max(0.0)
}
