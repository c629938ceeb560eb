//! Compiles the patterns by which statements and questions are read.

use regex::{Regex, RegexSet};

/// Word boundaries are ASCII-only, since Chinese text may touch an English word or a number.
pub(crate) fn compile(pattern: &str) -> Regex {
    Regex::new(&pattern.replace(r"\b", r"(?-u:\b)")).expect("the patterns are tested")
}

/// Tells in one pass which of the `patterns` match.
pub(crate) fn set_of(patterns: &[Regex]) -> RegexSet {
    RegexSet::new(patterns.iter().map(Regex::as_str)).expect("the patterns are tested")
}
