//! Compiles the patterns by which statements and questions are read.

use regex::Regex;

/// Word boundaries are ASCII-only, since Chinese text may touch an English word or a number.
pub(crate) fn compile(pattern: &str) -> Regex {
    Regex::new(&pattern.replace(r"\b", r"(?-u:\b)")).expect("the patterns are tested")
}
