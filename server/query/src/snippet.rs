//! The part of a passage to show, and what to mark in it.

use std::ops::Range;

use ymem_text::{TokenKind, byte_of_char};

use crate::Query;
use crate::pattern::Pattern;
use crate::query::{ANALYZER, Matcher, Phrase};

#[derive(Debug, PartialEq)]
pub struct Snippet {
    /// The snippet's byte range within the passage.
    pub bytes: Range<usize>,
    /// The ranges to highlight, in code points from the snippet's start. They are sorted and do not touch.
    pub highlights: Vec<Range<usize>>,
    /// The query's words that the passage holds.
    pub matched: Vec<String>,
}

struct Mark {
    span: Range<usize>,
    term: usize,
    kind: TokenKind,
}

/// At most `max_chars` of `passage`, around the best of its matches.
pub fn snippet(query: &Query, passage: &str, max_chars: usize) -> Snippet {
    let marks = find_marks(query, passage);
    let bytes = best_window(query, passage, &marks, max_chars);
    let mut highlights: Vec<Range<usize>> = Vec::new();
    let mut byte = bytes.start;
    let mut char = 0;
    let mut char_at = |target: usize| {
        char += passage[byte..target.max(byte)].chars().count();
        byte = target.max(byte);
        char
    };
    for mark in marks.iter().filter(|mark| mark.span.start < bytes.end && mark.span.end > bytes.start) {
        let range = char_at(mark.span.start)..char_at(mark.span.end.min(bytes.end));
        match highlights.last_mut() {
            Some(last) if last.end >= range.start => last.end = range.end,
            _ => highlights.push(range),
        }
    }
    let is_marked = |index: &usize| marks.iter().any(|mark| mark.term == *index);
    let matched =
        (0..query.terms.len()).filter(is_marked).map(|index| query.text[query.terms[index].span.clone()].to_owned());
    let mut matched: Vec<String> = matched.collect();
    // A word and the pattern that was made of it have the same text.
    let mut seen = std::collections::HashSet::new();
    matched.retain(|word| seen.insert(word.clone()));
    Snippet { bytes, highlights, matched }
}

/// The matches worth highlighting, sorted by where they start.
fn find_marks(query: &Query, passage: &str) -> Vec<Mark> {
    let mut marks = all_marks(query, passage);
    drop_chars_of_bigrams(query, &mut marks);
    marks.sort_by_key(|mark| mark.span.start);
    drop_stop_words(query, &mut marks);
    marks
}

/// A mark for each token and each synonym in `passage` that the query matches.
fn all_marks(query: &Query, passage: &str) -> Vec<Mark> {
    let mut marks = Vec::new();
    let exact = query.terms.iter().enumerate().filter(|(_, term)| matches!(term.matcher, Matcher::Exact));
    let terms: rustc_hash::FxHashMap<&str, usize> = exact.map(|(index, term)| (term.text.as_str(), index)).collect();
    let patterns: Vec<(usize, &Pattern)> =
        query.terms.iter().enumerate().filter_map(|(index, term)| Some((index, term.used_pattern()?))).collect();
    let has_synonyms = query.terms.iter().any(|term| matches!(term.matcher, Matcher::Phrase(_)));
    let mut words = Vec::new();
    ANALYZER.with_borrow_mut(|analyzer| {
        analyzer.analyze_quickly(passage, &query.vocabulary, &mut |token| {
            let is_match = |pattern: &Pattern| pattern.matches(token.surface) || pattern.matches(token.term);
            let by_pattern = || patterns.iter().find(|(_, pattern)| is_match(pattern)).map(|(term, _)| term);
            if let Some(&term) = terms.get(token.term).or_else(by_pattern) {
                marks.push(Mark { span: token.span.clone(), term, kind: token.kind });
            }
            if has_synonyms && Phrase::takes(token.kind, token.term) {
                words.push((token.term.to_owned(), token.span));
            }
        });
    });
    marks.extend(synonym_marks(query, &words));
    marks
}

/// A character is not marked alone if a matched bigram holds it: with 库存 found, the 库 of 仓库 is not marked.
fn drop_chars_of_bigrams(query: &Query, marks: &mut Vec<Mark>) {
    let mut bigrams: Vec<&str> = marks
        .iter()
        .filter(|mark| mark.kind == TokenKind::Bigram)
        .map(|mark| query.terms[mark.term].text.as_str())
        .collect();
    bigrams.sort_unstable();
    bigrams.dedup();
    marks.retain(|mark| {
        mark.kind != TokenKind::Char || !bigrams.iter().any(|bigram| bigram.contains(&query.terms[mark.term].text))
    });
}

/// If other words match, a stop word is marked only when it is in a quoted phrase and next to such a match.
fn drop_stop_words(query: &Query, marks: &mut Vec<Mark>) {
    let is_stop = |mark: &Mark| query.terms[mark.term].is_stop;
    let others: Vec<Range<usize>> = marks.iter().filter(|mark| !is_stop(mark)).map(|mark| mark.span.clone()).collect();
    if others.is_empty() {
        return;
    }
    let is_quoted = |mark: &Mark| {
        let mut quoted_terms = query.required.iter().flat_map(|phrase| &phrase.terms);
        quoted_terms.any(|(_, term)| *term == query.terms[mark.term].text)
    };
    let is_beside_other =
        |mark: &Mark| others.iter().any(|span| span.start <= mark.span.end + 1 && mark.span.start <= span.end + 1);
    marks.retain(|mark| !is_stop(mark) || (is_quoted(mark) && is_beside_other(mark)));
}

/// Marks the synonyms among a passage's `words`, each of which has its term and its place.
fn synonym_marks(query: &Query, words: &[(String, Range<usize>)]) -> Vec<Mark> {
    let mut marks = Vec::new();
    for (index, term) in query.terms.iter().enumerate() {
        let Matcher::Phrase(phrase) = &term.matcher else { continue };
        for run in words.windows(phrase.terms.len()) {
            if run.iter().map(|(term, _)| term).eq(phrase.terms.iter().map(|(_, term)| term)) {
                let end = run.iter().map(|(_, span)| span.end).max().unwrap_or_default();
                marks.push(Mark { span: run[0].1.start..end, term: index, kind: TokenKind::Word });
            }
        }
    }
    marks
}

fn best_window(query: &Query, passage: &str, marks: &[Mark], max_chars: usize) -> Range<usize> {
    if passage.len() <= max_chars || passage.chars().count() <= max_chars {
        return 0..passage.len();
    }
    let back =
        |from: usize, chars: usize| passage[..from].char_indices().rev().take(chars).last().map_or(from, |(at, _)| at);
    let latest = back(passage.len(), max_chars);
    let around = |at: usize| {
        let start = back(at, max_chars / 5).min(latest);
        start..start + byte_of_char(&passage[start..], max_chars)
    };
    let worth = |window: &Range<usize>| {
        let inside = marks.iter().filter(|mark| window.start <= mark.span.start && mark.span.end <= window.end);
        let mut terms: Vec<usize> = inside.map(|mark| mark.term).collect();
        terms.sort_unstable();
        terms.dedup();
        terms.into_iter().map(|term| query.terms[term].weight).sum::<f32>()
    };
    // A few dozen tries are enough, however many matches there are. `max_by` keeps the last of equals.
    let tries = marks.iter().step_by(marks.len() / 64 + 1).rev().map(|mark| around(mark.span.start));
    tries
        .map(|window| (worth(&window), window))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(|| around(0), |(_, window)| window)
}
