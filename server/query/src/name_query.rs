//! What `find` looks for in names: words, parts of words and pinyin, or a glob.

use std::ops::Range;

use ymem_text::{Initials, Pinyin, TokenKind, is_stop_word, squash};

use crate::names::{Names, Packed};
use crate::query::ANALYZER;

const MAX_WORDS: usize = 32;
/// A stem that is shorter than this is in too many other words.
const MIN_STEM_LETTERS: usize = 4;

struct Word {
    /// Squashed. A name matches if it holds this anywhere.
    text: String,
    pinyin: Option<Pinyin>,
}

pub struct NameQuery<'a> {
    words: Vec<Word>,
    /// The whole query, squashed.
    pub whole: String,
    /// How many of the words a path must have. One of them must be in the name itself.
    pub least_words: usize,
    /// A test of a folder and a name, which is applied after the words.
    glob: Option<Glob<'a>>,
}

type Glob<'a> = Box<dyn Fn(&str, &str) -> bool + Sync + 'a>;

/// How many of the words a file has.
#[derive(Clone, Copy, Default)]
pub struct WordCount {
    pub in_name: u8,
    pub in_path: u8,
}

impl<'a> NameQuery<'a> {
    /// A blank text matches every name.
    pub fn of_words(text: &str) -> Self {
        let mut words = words_of(text);
        if !words.iter().all(|word| is_stop_word(&word.text)) {
            words.retain(|word| !is_stop_word(&word.text));
        }
        words.truncate(MAX_WORDS);
        // The words that cannot be pinyin are quick to look for, and rule files out for the others.
        words.sort_by_key(|word| word.pinyin.is_some());
        Self { least_words: words.len(), words, whole: squash(text), glob: None }
    }

    /// `literal` is a text that every matching name holds, which spares most of them the test.
    pub fn of_glob(literal: &str, matches: impl Fn(&str, &str) -> bool + Sync + 'a) -> Self {
        let word = Some(Word { text: squash(literal), pinyin: None }).filter(|word| !word.text.is_empty());
        let words = Vec::from_iter(word);
        Self { least_words: words.len(), words, whole: String::new(), glob: Some(Box::new(matches)) }
    }

    pub fn is_blank(&self) -> bool {
        self.words.is_empty() && self.glob.is_none()
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    /// Calls `each` with the files of a segment that match.
    pub fn matches(&self, names: &Names, mut each: impl FnMut(usize, WordCount)) {
        let mut counts = vec![WordCount::default(); names.folder_of.len()];
        let mut has_word = vec![false; counts.len()];
        for (done, word) in self.words.iter().enumerate() {
            // Pinyin is slow to match, so it is not tried on a file that lacks too many of the earlier words.
            let words_left = self.words.len() - done;
            let may_match = |file: usize| usize::from(counts[file].in_path) + words_left >= self.least_words;
            word.mark(&names.squashed_names, &names.chinese, may_match, &mut has_word);
            let mut in_folder = vec![false; names.folders.len()];
            if self.words.len() > 1 {
                word.mark(&names.squashed_folders, &names.chinese_folders, |_| true, &mut in_folder);
            }
            for ((count, has_word), &folder) in counts.iter_mut().zip(&mut has_word).zip(&names.folder_of) {
                count.in_name += u8::from(*has_word);
                count.in_path += u8::from(std::mem::take(has_word) | in_folder[folder as usize]);
            }
        }
        for (file, count) in counts.into_iter().enumerate() {
            let has_words =
                self.words.is_empty() || (count.in_name > 0 && usize::from(count.in_path) >= self.least_words);
            if has_words && self.glob.as_ref().is_none_or(|glob| glob(names.folder(file), names.names.get(file))) {
                each(file, count);
            }
        }
    }
}

impl Word {
    /// Marks the `texts` that hold the word. `chinese` lists those that may hold it as pinyin.
    fn mark(
        &self,
        texts: &Packed,
        chinese: &[(u32, Initials)],
        is_worth_trying: impl Fn(usize) -> bool,
        marks: &mut [bool],
    ) {
        texts.find_all(&self.text, |index| marks[index] = true);
        let Some(pinyin) = &self.pinyin else { return };
        for &(index, _) in
            chinese.iter().filter(|&&(index, initials)| is_worth_trying(index as usize) && pinyin.may_match(initials))
        {
            marks[index as usize] |= pinyin.matches(texts.get(index as usize));
        }
    }
}

/// The words of `text`, without their endings. Chinese is cut into its shortest dictionary words, so that a name may
/// have others between them.
fn words_of(text: &str) -> Vec<Word> {
    let mut tokens: Vec<(Range<usize>, TokenKind, Word)> = Vec::new();
    ANALYZER.with_borrow_mut(|analyzer| {
        analyzer.analyze(text, &Default::default(), &mut |token| {
            let shared = token.surface.chars().zip(token.term.chars()).take_while(|(own, stem)| own == stem).count();
            let length = if token.kind == TokenKind::Word && shared >= MIN_STEM_LETTERS { shared } else { usize::MAX };
            let word = Word {
                text: squash(&String::from_iter(token.surface.chars().take(length))),
                pinyin: Pinyin::new(token.surface),
            };
            if matches!(token.kind, TokenKind::Word | TokenKind::Char | TokenKind::HanWord) && !word.text.is_empty() {
                tokens.push((token.span, token.kind, word));
            }
        });
    });
    tokens.sort_by_key(|(span, kind, _)| (span.start, *kind == TokenKind::Char, span.end));
    let mut covered = 0;
    let mut words = Vec::new();
    for (span, _, word) in tokens {
        if span.start >= covered {
            covered = span.end;
            words.push(word);
        }
    }
    words
}
