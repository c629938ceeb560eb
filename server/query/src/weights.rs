//! What each term of a query counts. The relevance benchmarks judge a change.

/// The weight of each kind of query term, where a word or a Han character counts 1.
pub(crate) const BIGRAM: f32 = 0.25;
pub(crate) const HAN_WORD: f32 = 0.3;
pub(crate) const PART: f32 = 0.3;
/// A part with this many digits, such as the year in FY2018, counts as a word.
pub(crate) const NUMBER_DIGITS: usize = 3;
pub(crate) const REFERENCE: f32 = 0.5;
pub(crate) const NOTE_DATE: f32 = 1.5;

/// The weight of a match inside a longer word or by pinyin, and of a synonym.
pub(crate) const INSIDE: f32 = 0.6;
pub(crate) const SYNONYM: f32 = 0.9;

/// Factors that lower the weight of stop words, of the pieces of a date or an ordinal, and of the days after a date.
pub(crate) const STOP: f32 = 0.2;
pub(crate) const HAN_STOP: f32 = 0.3;
pub(crate) const PIECE: f32 = 0.3;
pub(crate) const DAYS_AFTER: f32 = 0.5;

/// A query's wordiness grows to 1 at this many words, stop words aside.
pub(crate) const WORDY_QUERY: f32 = 10.0;
/// From this many words on, a query is taken for a sentence, in which "summarize" or "said" is not the subject.
pub(crate) const SENTENCE_WORDS: usize = 5;
