//! The constants of ranking. `docs/search.md` explains how they combine; the relevance benchmark judges a change.

/// BM25, for passages and files alike. `FLOOR` is what a term earns just by being there, which
/// favours covering more of the query.
pub(crate) const K1: f32 = 1.2;
pub(crate) const B: f32 = 0.6;
pub(crate) const FLOOR: f32 = 0.15;

/// This times `Query::wordiness` is added to `B`. A long text holds some of its words by chance.
pub(crate) const WORDY_B: f32 = 0.3;

/// The weight of an occurrence in each field, where one in the text counts 1.
pub(crate) const HEADING: f32 = 0.7;
pub(crate) const LINK: f32 = 0.3;
pub(crate) const NAME: f32 = 1.5;
pub(crate) const PATH: f32 = 1.0;
pub(crate) const META: f32 = 0.7;

/// A file's own name is scored apart from its text, so that it counts as much for a long file as for a short one. A name
/// of `USUAL_NAME_WORDS` words gets `FILE_NAME` times a term's idf.
pub(crate) const FILE_NAME: f32 = 2.0;
pub(crate) const USUAL_NAME_WORDS: f32 = 3.0;

/// Long files hold nearly every word somewhere, and often look alike, so their names, titles and openings must tell them
/// apart. A file's longness is 0 up to `SHORT_PASSAGES` passages, a half at `HALF_LONG` more, and then nears 1.
pub(crate) const SHORT_PASSAGES: usize = 16;
pub(crate) const HALF_LONG: f32 = 200.0;
pub(crate) const OPENING_PASSAGES: usize = 3;
/// Each is multiplied by the file's longness, and all but `TITLE` by the query's wordiness too.
pub(crate) const WORDY_FILE_NAME: f32 = 10.0;
pub(crate) const TITLE: f32 = 2.0;
pub(crate) const WORDY_TITLE: f32 = 6.0;
pub(crate) const WORDY_OPENING: f32 = 1.25;

/// The bonus for a file whose whole name is the query, in units of the sum of the terms' idf. No text can earn as much.
/// A name that is typed exactly gets it twice.
pub(crate) const WHOLE_NAME: f32 = 8.0;

/// Proximity bonuses, in units of the commoner word's idf. `ADJACENT` is for two words that stand as in the query, and
/// `NEAR` for two within `NEAR_SPAN` positions.
pub(crate) const ADJACENT: f32 = 0.8;
pub(crate) const NEAR: f32 = 0.5;
pub(crate) const NEAR_SPAN: f32 = 8.0;
/// For proximity, each query word is paired with this many words after it.
pub(crate) const REACH: usize = 2;
/// Proximity is worked out for this many passages of this many of the best files. A long file adds its longness times
/// `LONG_REFINED_PASSAGES`.
pub(crate) const REFINED_PASSAGES: usize = 3;
pub(crate) const LONG_REFINED_PASSAGES: f32 = 15.0;
pub const REFINED_FILES: usize = 24;

/// Factors: for each favoured phrase, for each point of `scoring`, and for a sync tool's conflict copy.
pub(crate) const PHRASE: f32 = 0.5;
pub(crate) const POINT: f32 = 0.01;
pub(crate) const CONFLICT_COPY: f32 = 0.7;
