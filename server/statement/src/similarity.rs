//! Finds statements that say nearly the same.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ymem_text::{Analyzer, TokenKind, Vocabulary, byte_of_char, is_filler};

/// Longer statements are compared by their start.
const COMPARED_CHARS: usize = 2000;
/// To keep the work linear, each statement is compared with at most `NEIGHBOURS` others for each of its `PROBES`
/// rarest words.
const PROBES: usize = 8;
const NEIGHBOURS: usize = 30;

/// A statement's words and pairs of Han characters, hashed and sorted.
pub struct Words(Vec<u64>);

impl Words {
    pub fn of(text: &str) -> Self {
        let mut words = Vec::new();
        Analyzer::default().analyze_quickly(
            &text[..byte_of_char(text, COMPARED_CHARS)],
            &Vocabulary::default(),
            &mut |token| {
                if matches!(token.kind, TokenKind::Word | TokenKind::Bigram) && !is_filler(token.surface) {
                    words.push(BuildHasherDefault::<DefaultHasher>::default().hash_one(token.term));
                }
            },
        );
        words.sort_unstable();
        words.dedup();
        Self(words)
    }

    fn count_in(&self, other: &Self) -> usize {
        self.0.iter().filter(|word| other.0.binary_search(word).is_ok()).count()
    }

    /// The share of these words that `other` has.
    pub fn share_in(&self, other: &Self) -> f64 {
        self.count_in(other) as f64 / self.0.len().max(1) as f64
    }

    /// The Jaccard similarity: shared words divided by all distinct words, rounded to two decimals.
    pub fn similarity(&self, other: &Self) -> f64 {
        let shared = self.count_in(other);
        (shared as f64 / (self.0.len() + other.0.len() - shared).max(1) as f64 * 100.0).round() / 100.0
    }
}

/// The pairs whose similarity reaches `threshold`, as two indexes into `all` and the similarity, most similar first.
pub fn pairs(all: &[Words], threshold: f64) -> Vec<(usize, usize, f64)> {
    let mut holders: HashMap<u64, Vec<usize>> = HashMap::new();
    for (index, words) in all.iter().enumerate() {
        words.0.iter().for_each(|word| holders.entry(*word).or_default().push(index));
    }
    let mut found = Vec::new();
    for (index, words) in all.iter().enumerate() {
        let mut lists: Vec<&Vec<usize>> =
            words.0.iter().map(|word| &holders[word]).filter(|list| list.len() > 1).collect();
        lists.sort_by_key(|list| list.len());
        let later = lists
            .iter()
            .take(PROBES)
            .flat_map(|list| list[list.partition_point(|&other| other <= index)..].iter().take(NEIGHBOURS));
        let mut others: Vec<usize> = later.copied().collect();
        others.sort_unstable();
        others.dedup();
        found.extend(
            others
                .into_iter()
                .map(|other| (index, other, words.similarity(&all[other])))
                .filter(|pair| pair.2 >= threshold),
        );
    }
    found.sort_by(|a, b| b.2.total_cmp(&a.2));
    found
}
