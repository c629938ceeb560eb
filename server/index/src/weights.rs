//! The constants of ranking. `docs/search.md` explains how they combine; the relevance benchmark judges a change.

/// BM25, for passages and files alike. `FLOOR` is what a term earns just by being there, which favours covering more of the query.
pub(crate) const K1: f32 = 1.2;
pub(crate) const B: f32 = 0.6;
pub(crate) const FLOOR: f32 = 0.15;

/// An occurrence in each field, against one in the text.
pub(crate) const HEADING: f32 = 0.7;
pub(crate) const NAME: f32 = 1.5;
pub(crate) const PATH: f32 = 1.0;
pub(crate) const META: f32 = 0.7;

/// Kinds of query term, against a word or a Han character.
pub(crate) const BIGRAM: f32 = 0.25;
pub(crate) const HAN_WORD: f32 = 0.3;
pub(crate) const PART: f32 = 0.3;
pub(crate) const NOTE_DATE: f32 = 1.5;

/// What is left of a term's weight.
pub(crate) const STOP: f32 = 0.2;
pub(crate) const HAN_STOP: f32 = 0.3;
pub(crate) const DATE_PIECE: f32 = 0.3;
pub(crate) const DAYS_AFTER: f32 = 0.5;

/// Proximity, in units of the commoner word's idf: for two words as in the query, and for two within `NEAR_SPAN`.
pub(crate) const ADJACENT: f32 = 0.5;
pub(crate) const NEAR: f32 = 0.3;
pub(crate) const NEAR_SPAN: f32 = 8.0;
/// Each query word is paired with this many of the next.
pub(crate) const REACH: usize = 2;
/// Proximity is worked out for this many passages of this many of the best files.
pub(crate) const REFINED_PASSAGES: usize = 3;
pub(crate) const REFINED_FILES: usize = 24;

/// Factors: for each favoured phrase, for each point of `scoring`, and for a sync tool's conflict copy.
pub(crate) const PHRASE: f32 = 0.5;
pub(crate) const POINT: f32 = 0.01;
pub(crate) const CONFLICT_COPY: f32 = 0.7;

/// Fusion. The best keyword match earns `KEYWORDS`, times its share of the query's own weight to the power `COVERAGE`.
pub(crate) const KEYWORDS: f32 = 1.2;
pub(crate) const COVERAGE: f32 = 0.75;
/// Another earns its share of the best one's score, to this power.
pub(crate) const LEAD: f32 = 1.5;
/// For holding all of the query's identifiers: more than keywords and meaning can give together.
pub(crate) const EXACT: f32 = KEYWORDS + 1.1;
/// A hit with no keyword is at least this share as alike as the best.
pub(crate) const NEAR_THE_BEST: f32 = 0.5;
/// Where many vectors are about as alike as each other, chance is likelier: the floor rises to this much over the tenth, by at most `RISE`.
pub(crate) const OVER_THE_CROWD: f32 = 0.05;
pub(crate) const RISE: f32 = 0.12;
/// The best files by keywords, and the best vectors, that are fused.
pub(crate) const FUSED_FILES: usize = 100;
pub(crate) const FUSED_VECTORS: usize = 200;
