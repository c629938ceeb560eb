//! The constants of ranking. `docs/search.md` explains how they combine; the relevance benchmark judges a change.

/// BM25, for passages and files alike. `FLOOR` is what a term earns just by being there, which
/// favours covering more of the query.
pub const K1: f32 = 1.2;
pub const B: f32 = 0.6;
pub const FLOOR: f32 = 0.15;

/// This times `Query::wordiness` is added to `B`. A long text holds some of its words by chance.
pub const WORDY_B: f32 = 0.3;

/// The weight of an occurrence in each field, where one in the text counts 1.
pub const HEADING: f32 = 0.7;
pub const LINK: f32 = 0.3;
pub const NAME: f32 = 1.5;
pub const PATH: f32 = 1.0;
pub const META: f32 = 0.7;

/// A file's own name is scored apart from its text, so that it counts as much for a long file as for a short one. A name
/// of `USUAL_NAME_WORDS` words gets `FILE_NAME` times a term's idf.
pub const FILE_NAME: f32 = 2.0;
pub const USUAL_NAME_WORDS: f32 = 3.0;

/// Long files hold nearly every word somewhere, and often look alike, so their names, titles and openings must tell them
/// apart. A file's longness is 0 up to `SHORT_PASSAGES` passages, a half at `HALF_LONG` more, and then nears 1.
pub const SHORT_PASSAGES: usize = 16;
pub const HALF_LONG: f32 = 200.0;
pub const OPENING_PASSAGES: usize = 3;
/// Each is multiplied by the file's longness, and all but `TITLE` by the query's wordiness too.
pub const WORDY_FILE_NAME: f32 = 10.0;
pub const TITLE: f32 = 2.0;
pub const WORDY_TITLE: f32 = 6.0;
pub const WORDY_OPENING: f32 = 1.25;

/// The bonus for a file whose whole name is the query, in units of the sum of the terms' idf. No text can earn as much.
/// A name that is typed exactly gets it twice.
pub const WHOLE_NAME: f32 = 8.0;

/// Proximity bonuses, in units of the commoner word's idf. `ADJACENT` is for two words that stand as in the query, and
/// `NEAR` for two within `NEAR_SPAN` positions.
pub const ADJACENT: f32 = 0.8;
pub const NEAR: f32 = 0.5;
pub const NEAR_SPAN: f32 = 8.0;
/// For proximity, each query word is paired with this many words after it.
pub const REACH: usize = 2;
/// Proximity is worked out for this many passages of this many of the best files. A long file adds its longness times
/// `LONG_REFINED_PASSAGES`.
pub const REFINED_PASSAGES: usize = 3;
pub const LONG_REFINED_PASSAGES: f32 = 15.0;
pub const REFINED_FILES: usize = 24;

/// Factors: for each favoured phrase, for each point of `scoring`, and for a sync tool's conflict copy.
pub const PHRASE: f32 = 0.5;
pub const POINT: f32 = 0.01;
pub const CONFLICT_COPY: f32 = 0.7;
