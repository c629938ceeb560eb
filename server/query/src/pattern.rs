//! Patterns that match many words of the index: what has a `*`, and parts of longer words and numbers.

use std::sync::Arc;

use tantivy_fst::{Automaton, Regex};

/// A pattern over folded words.
#[derive(Clone)]
pub struct Pattern {
    regex: String,
    automaton: Arc<Regex>,
}

/// Words hold only letters, digits and a few signs, of which a regex reads these.
fn escaped(text: &str) -> String {
    text.replace('.', "\\.").replace('+', "\\+")
}

impl Pattern {
    /// `None` if the regex is too large.
    fn new(regex: &str) -> Option<Self> {
        Some(Self { regex: regex.to_owned(), automaton: Arc::new(Regex::new(regex).ok()?) })
    }

    /// A word with `*` for any characters.
    pub fn wildcard(word: &str) -> Option<Self> {
        Self::new(&escaped(word).replace('*', ".*"))
    }

    /// The words that hold `word`, or that end in another form of it.
    pub fn inside(word: &str, stem: &str) -> Option<Self> {
        Self::new(&format!(".*({}.*|{})", escaped(word), escaped(stem)))
    }

    /// The numbers that hold these digits. Only a small part of the dictionary has to be read for them.
    pub fn among_digits(digits: &str) -> Option<Self> {
        Self::new(&format!("[0-9]*{digits}[0-9.]*"))
    }

    pub fn matches(&self, word: &str) -> bool {
        let automaton = &self.automaton;
        automaton.is_match(&word.bytes().fold(automaton.start(), |state, byte| automaton.accept(&state, byte)))
    }

    /// For searching a dictionary.
    pub fn automaton(&self) -> &Regex {
        &self.automaton
    }

    /// It matches whole words, and means the same to Lucene.
    pub fn regex(&self) -> &str {
        &self.regex
    }
}
