//! A line of a message as sentences, and a sentence as clauses.

use regex::Regex;
use ymem_text::fold;

use super::patterns::{CLAUSE_END, QUOTED, SENTENCE_END};

pub(super) struct Clause<'a> {
    /// As it was typed, with the mark that ends it.
    pub typed: &'a str,
    /// Folded, without that mark, and with an x for each character that is quoted.
    pub plain: String,
}

impl<'a> Clause<'a> {
    pub fn new(typed: &'a str) -> Self {
        let unquoted = QUOTED.replace_all(typed, |quoted: &regex::Captures<'_>| "x".repeat(quoted[0].chars().count()));
        Self { typed, plain: fold(&unquoted).trim_matches(|c: char| !c.is_alphanumeric()).to_owned() }
    }

    pub fn ends_with_colon(&self) -> bool {
        self.typed.trim_end().ends_with([':', '：'])
    }

    /// What follows the first `chars` characters of `plain`, as it was typed.
    pub fn after(&self, chars: usize) -> Self {
        let words = self.typed.trim_start_matches(|c: char| !c.is_alphanumeric());
        Self::new(&words[ymem_text::byte_of_char(words, chars)..])
    }
}

/// Splits `text` after each match of `ends` that is not inside quotes.
fn split<'a>(text: &'a str, ends: &Regex) -> Vec<&'a str> {
    let is_quoted = |at: usize| QUOTED.find_iter(text).any(|quoted| quoted.range().contains(&at));
    let is_abbreviation = |at: usize| {
        let word = text[..at].rsplit(' ').next().unwrap_or_default().to_lowercase();
        text[at..].starts_with('.') && ["mr", "mrs", "ms", "dr", "e.g", "i.e", "vs"].contains(&word.as_str())
    };
    let ends = ends.find_iter(text).filter(|end| !is_quoted(end.start()) && !is_abbreviation(end.start()));
    let mut start = 0;
    let pieces =
        ends.map(|end| end.end()).chain([text.len()]).map(|end| &text[std::mem::replace(&mut start, end)..end]);
    pieces.filter(|piece| !piece.trim().is_empty()).collect()
}

pub(super) fn sentences(line: &str) -> Vec<Vec<Clause<'_>>> {
    let clauses = |sentence| split(sentence, &CLAUSE_END).into_iter().map(Clause::new).collect();
    split(line, &SENTENCE_END).into_iter().map(clauses).collect()
}
