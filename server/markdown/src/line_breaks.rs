//! Rejoins words that were split at the end of a printed line.

use std::collections::HashSet;

/// Removes a space or line break between two Chinese or Japanese characters. These scripts use no spaces, so it can
/// only have come from the page layout.
fn join_han(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if !(matches!(c, ' ' | '\n') && joined.ends_with(is_wide) && chars.peek().copied().is_some_and(is_wide)) {
            joined.push(c);
        }
    }
    joined
}

pub(crate) fn is_wide(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{2fdf}' | '\u{3001}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff01}'..='\u{ff1f}')
}

/// Whether `next` continues the sentence in `line`. The PDF parser gives widely spaced lines as separate paragraphs.
pub(crate) fn runs_on(line: &str, next: &str) -> bool {
    const FULL_LINE_CHARS: usize = 16;
    let is_han = |c: char| is_wide(c) && c.is_alphabetic();
    let is_item = next.starts_with('第') || next.chars().take(3).any(|c| c == '、');
    line.chars().nth(FULL_LINE_CHARS).is_some()
        && ((line.ends_with(is_han) && next.starts_with(is_han) && !is_item)
            || (line.ends_with('-') && next.starts_with(char::is_lowercase)))
}

/// The words that occur in a document.
/// They help to tell a split word (`con- firming`) from a hyphenated compound (`chat- optimized`).
pub(crate) struct Lexicon(HashSet<String>);

impl Lexicon {
    pub fn of(text: &str) -> Self {
        let mut words = HashSet::new();
        let mut after_hyphen = false;
        for piece in text.split_whitespace() {
            // Leave out both halves of a word that is split at a hyphen, since they may not be words.
            if !std::mem::replace(&mut after_hyphen, piece.ends_with('-')) && !after_hyphen {
                words.extend(
                    piece.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 2).map(str::to_lowercase),
                );
            }
        }
        Self(words)
    }

    /// Rejoins split words. The hyphen stays if the document has both halves as words, but not the joined word.
    pub fn mend(&self, text: &str) -> String {
        let knows = |word: &str| self.0.contains(&word.to_lowercase());
        let text = join_han(text).replace("-\n", "- ");
        let mut pieces = text.split("- ");
        let mut mended = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let head = &mended[mended.trim_end_matches(char::is_alphabetic).len()..];
            let tail = &piece[..piece.len() - piece.trim_start_matches(char::is_alphabetic).len()];
            let glue = match tail {
                _ if head.is_empty() || !tail.starts_with(char::is_lowercase) => "- ",
                _ if knows(&[head, tail].concat()) => "",
                "and" | "or" | "to" | "und" | "oder" => "- ",
                _ if knows(head) && knows(tail) => "-",
                _ => "",
            };
            mended.extend([glue, piece]);
        }
        mended
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_word_is_joined_and_a_compound_keeps_its_hyphen() {
        let text =
            "con- firming chat-\noptimized with- out pre- and post - x 固定 资产; chat optimized without with out";
        assert_eq!(
            Lexicon::of(text).mend(text),
            "confirming chat-optimized without pre- and post - x 固定资产; chat optimized without with out"
        );
    }
}
