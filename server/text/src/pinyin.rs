//! Matches Chinese names by their pinyin, in full or by its initials, with any reading of each character.

use std::sync::LazyLock;

use pinyin::ToPinyinMulti;
use rustc_hash::FxHashSet;

const LETTERS: std::ops::RangeInclusive<usize> = 2..=40;
const MAX_SYLLABLE_LETTERS: usize = 6;

/// Each syllable as it is typed, with v or u for ü.
static SYLLABLES: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
    let syllables: FxHashSet<&str> = ('\u{4e00}'..='\u{9fff}').flat_map(readings).collect();
    syllables.into_iter().flat_map(|syllable| ["v", "u"].map(|letter| syllable.replace('ü', letter))).collect()
});

fn readings(c: char) -> impl Iterator<Item = &'static str> {
    c.to_pinyin_multi().into_iter().flatten().map(|reading| reading.plain())
}

/// A set of first letters. Comparing sets rules most names out quickly.
#[derive(Clone, Copy, Default)]
pub struct Initials(u32);

impl Initials {
    /// The first letters of all readings of a name's characters. `None` if it has no Chinese.
    pub fn of_name(name: &str) -> Option<Self> {
        let initials = Self::of_letters(name.chars().flat_map(readings).map(|reading| reading.as_bytes()[0]));
        (initials.0 != 0).then_some(initials)
    }

    fn of_letters(letters: impl Iterator<Item = u8>) -> Self {
        Self(letters.filter(u8::is_ascii_lowercase).fold(0, |set, letter| set | 1 << (letter - b'a')))
    }

    fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

/// A word that may be pinyin.
#[derive(Clone)]
pub struct Pinyin {
    word: String,
    /// It is made of whole syllables.
    is_spelt: bool,
    /// What a name needs at the least, to match.
    initials: Initials,
}

impl Pinyin {
    /// `None` if the folded word cannot be pinyin. No syllable starts with i, u or v.
    pub fn new(word: &str) -> Option<Self> {
        if !LETTERS.contains(&word.len()) || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return None;
        }
        let is_spelt = is_spelt(word);
        let initials = Initials::of_letters(word.bytes().take(if is_spelt { 1 } else { word.len() }));
        (is_spelt || !word.contains(['i', 'u', 'v'])).then(|| Self { word: word.to_owned(), is_spelt, initials })
    }

    pub fn may_match(&self, name: Initials) -> bool {
        name.contains(self.initials)
    }

    /// Whether some neighbouring characters of `name` are read as the word.
    pub fn matches(&self, name: &str) -> bool {
        let mut rests = name.char_indices().filter(|(_, c)| !c.is_ascii()).map(|(at, _)| &name[at..]);
        rests.any(|rest| self.abbreviates(rest) || (self.is_spelt && spells(&self.word, rest)))
    }

    fn abbreviates(&self, name: &str) -> bool {
        let mut chars = name.chars();
        self.word.chars().all(|letter| chars.next().is_some_and(|c| readings(c).any(|own| own.starts_with(letter))))
    }
}

fn is_spelt(word: &str) -> bool {
    // For each length, whether that much of the word is whole syllables.
    let mut ends = vec![true];
    for end in 1..=word.len() {
        let mut starts = end.saturating_sub(MAX_SYLLABLE_LETTERS)..end;
        ends.push(starts.any(|start| ends[start] && SYLLABLES.contains(&word[start..end])));
    }
    ends[word.len()]
}

/// Whether `word` is the reading of the first characters of `name`.
fn spells(word: &str, name: &str) -> bool {
    let mut chars = name.chars();
    let after = |reading: &str| {
        let mut letters = word.chars();
        let is_typed =
            |own: char| letters.next().is_some_and(|typed| typed == own || (own == 'ü' && "uv".contains(typed)));
        reading.chars().all(is_typed).then_some(letters.as_str())
    };
    // Several readings may differ only in their tone.
    let mut rests: Vec<&str> = chars.next().into_iter().flat_map(readings).filter_map(after).collect();
    rests.sort_unstable();
    rests.dedup();
    rests.into_iter().any(|rest| rest.is_empty() || spells(rest, chars.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_matches_in_full_by_initials_and_by_any_reading() {
        let matches = |word, name| {
            let initials = Initials::of_name(name).unwrap();
            Pinyin::new(word).is_some_and(|pinyin| pinyin.may_match(initials) && pinyin.matches(name))
        };
        for (word, name) in
            [("baoxiao", "2026差旅报销制度"), ("bxzd", "报销制度"), ("yinhang", "银行"), ("lvhua", "绿化")]
        {
            assert!(matches(word, name), "{word}");
        }
        for word in ["xiaobao", "bxd", "invoice", "b"] {
            assert!(!matches(word, "报销制度"), "{word}");
        }
    }
}
