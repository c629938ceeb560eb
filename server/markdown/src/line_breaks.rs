//! Rejoins words that were split at the end of a printed line.

use std::collections::HashSet;

/// Removes a space or line break between two Chinese or Japanese characters. These scripts use no spaces, so it can
/// only have come from the page layout.
pub fn join_han(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if !(matches!(c, ' ' | '\n') && joined.ends_with(is_wide) && chars.peek().copied().is_some_and(is_wide)) {
            joined.push(c);
        }
    }
    joined
}

pub fn is_wide(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{2fdf}' | '\u{3001}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff01}'..='\u{ff1f}')
}

/// The words that occur in a document.
/// They help to tell a split word (`con- firming`) from a hyphenated compound (`chat- optimized`).
#[derive(Default)]
pub struct Lexicon(HashSet<String>);

impl Lexicon {
    /// Adds the words of a paragraph, which has a line break wherever a printed line ends.
    pub fn learn(&mut self, text: &str) {
        let mut follows_hyphen = false;
        for piece in text.split_whitespace() {
            // Leave out both halves of a word that is split at a hyphen, since they may not be words.
            let is_half = follows_hyphen || piece.ends_with('-');
            follows_hyphen = piece.ends_with('-');
            for word in piece.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 2 && !is_half) {
                if !self.0.contains(word) {
                    self.0.insert(word.to_lowercase());
                }
            }
        }
    }

    /// Appends the next printed line of a paragraph. A hyphen at the break stays if the document has both halves as
    /// words, but not the joined word.
    pub fn join(&self, text: &mut String, line: &str) {
        let knows = |word: &str| self.0.contains(&word.to_lowercase());
        if text.ends_with('\u{ad}') {
            text.pop();
        } else if let Some(before) = text.strip_suffix('-').filter(|before| before.ends_with(char::is_alphanumeric)) {
            let head = &before[before.trim_end_matches(char::is_alphabetic).len()..];
            let tail = &line[..line.len() - line.trim_start_matches(char::is_alphabetic).len()];
            match tail {
                _ if head.is_empty() || tail.is_empty() => {}
                _ if knows(&[head, tail].concat()) => drop(text.pop()),
                "and" | "or" | "to" | "und" | "oder" => text.push(' '),
                _ if !tail.starts_with(char::is_lowercase) || (knows(head) && knows(tail)) => {}
                _ => drop(text.pop()),
            }
        } else if !text.is_empty() && !text.ends_with(is_wide) && !line.starts_with(is_wide) {
            text.push(' ');
        }
        text.push_str(line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_word_is_joined_and_a_compound_keeps_its_hyphen() {
        let text = "con-\nfirming chat-\noptimized with-\nout pre-\nand KM-\n88 -\nx 固定\n资产; chat optimized without with out";
        let mut lexicon = Lexicon::default();
        lexicon.learn(text);
        let mut joined = String::new();
        text.lines().for_each(|line| lexicon.join(&mut joined, line));
        assert!(joined.starts_with("confirming chat-optimized without pre- and KM-88 - x 固定资产; chat"), "{joined}");
    }
}
