//! Patterns that match many words of the index: what has a `*`, and parts of longer words and numbers.

use std::collections::BTreeSet;
use std::sync::Arc;

use tantivy::schema::Field;
use tantivy_fst::{Automaton, Regex};
use ymem_text::stem;

use crate::schema::FIELDS;
use crate::segment::View;
use crate::{Result, damaged};

/// A pattern over folded words.
#[derive(Clone)]
pub(crate) struct Pattern(Arc<Regex>);

/// Words hold only letters, digits and a few signs, of which a regex reads these.
fn escaped(text: &str) -> String {
    text.replace('.', "\\.").replace('+', "\\+")
}

impl Pattern {
    /// `None` if the regex is too large.
    fn new(regex: &str) -> Option<Self> {
        Regex::new(regex).ok().map(Arc::new).map(Self)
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
        self.0.is_match(&word.bytes().fold(self.0.start(), |state, byte| self.0.accept(&state, byte)))
    }

    /// The terms of a segment's `field` that match, and the stems of the matching words as they are spelt.
    pub fn terms(&self, view: View<'_>, field: Field) -> Result<BTreeSet<String>> {
        let mut terms = BTreeSet::new();
        let mut found = view.inverted(field)?.terms().search(&*self.0).into_stream().map_err(damaged)?;
        while let Some((term, _)) = found.next() {
            terms.insert(String::from_utf8_lossy(term).into_owned());
        }
        let mut spelt = view.inverted(FIELDS.words)?.terms().search(&*self.0).into_stream().map_err(damaged)?;
        while let Some((word, info)) = spelt.next() {
            // A word that only hidden files have must not change what is found.
            let mut is_live = false;
            view.postings_at(FIELDS.words, info, |_| is_live = true)?;
            terms.extend(is_live.then(|| stem(&String::from_utf8_lossy(word))));
        }
        Ok(terms)
    }
}
