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
        letters.filter(u8::is_ascii_lowercase).fold(Self::default(), Self::with)
    }

    fn with(self, letter: u8) -> Self {
        Self(self.0 | 1 << (letter - b'a'))
    }

    fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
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
        let of_syllables = syllable_initials(word);
        let is_spelt = of_syllables.is_some();
        let initials = of_syllables.unwrap_or_else(|| Initials::of_letters(word.bytes()));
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

/// The letters that start a syllable however `word` is cut into syllables. `None` if it cannot be.
fn syllable_initials(word: &str) -> Option<Initials> {
    // For each length, the answer for that much of the word.
    let mut prefixes = vec![Some(Initials::default())];
    for end in 1..=word.len() {
        let starts = end.saturating_sub(MAX_SYLLABLE_LETTERS)..end;
        let cuts = starts.filter(|&start| SYLLABLES.contains(&word[start..end]));
        let ways = cuts.filter_map(|start| Some(prefixes[start]?.with(word.as_bytes()[start])));
        let in_all_ways = ways.reduce(Initials::intersection);
        prefixes.push(in_all_ways);
    }
    prefixes[word.len()]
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

    #[test]
    fn the_quick_test_passes_every_name_that_is_spelt_and_needs_each_syllable() {
        let may_match = |word: &str, name: &str| Pinyin::new(word).unwrap().may_match(Initials::of_name(name).unwrap());
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let name: String = (0..3).map(|_| random.char('\u{4e00}'..='\u{9fa5}')).collect();
            let typed: Option<String> = name.chars().map(|c| random.choice(Vec::from_iter(readings(c)))).collect();
            if let Some(word) = typed.map(|word| word.replace('ü', "v")).filter(|word| word.is_ascii()) {
                assert!(may_match(&word, &name), "{word} {name}");
            }
        }
        assert!(may_match("xian", "先") && may_match("xian", "西安"));
        assert!(!may_match("baoxiao", "报告"));
    }
}
