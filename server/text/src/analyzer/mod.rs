//! Text to tokens. Notes, queries and snippets all go through the same analyser.

mod numbers;
mod word;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use jieba_rs::Jieba;

use crate::fold::{Class, Folded, fold};
use crate::language::Stems;
use crate::{date, numerals};

/// Longer tokens are cut to this many bytes, in documents and queries alike.
const MAX_TOKEN_BYTES: usize = 96;

static JIEBA: LazyLock<Jieba> = LazyLock::new(Jieba::new);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TokenKind {
    /// A word or an emoji. Takes a position.
    Word,
    /// One character of a script without spaces. Takes a position.
    Char,
    /// A piece of a word: `user` in `getUserName`.
    Part,
    /// Several joined words as one: `km8800-24p`.
    Whole,
    /// Two neighbouring `Char`s.
    Bigram,
    /// A Chinese dictionary word.
    HanWord,
    /// A calendar day, however it was written.
    Date,
    /// The number of a clause or an official document, however it was written, or a command's flag such as `-xvf`.
    Reference,
    /// One of the configured `domain_terms`.
    Domain,
}

impl TokenKind {
    /// Whether each token of this kind advances the position. Phrases are made of such tokens.
    pub fn takes_position(self) -> bool {
        matches!(self, Self::Word | Self::Char)
    }

    /// Whether a token of this kind has a meaningful position, either its own or that of a word it overlaps.
    pub fn has_position(self) -> bool {
        matches!(self, Self::Word | Self::Char | Self::Part | Self::Whole)
    }
}

pub struct Token<'a> {
    pub kind: TokenKind,
    /// What is indexed. Never holds white space or a control character.
    pub term: &'a str,
    /// The folded text before stemming.
    pub surface: &'a str,
    /// Counts from 1, and never goes back from one token to the next.
    pub position: u32,
    /// The token's byte range in the original text.
    pub span: Range<usize>,
}

/// The configured `domain_terms`.
#[derive(Clone, Default, Debug)]
pub struct Vocabulary {
    terms: Vec<String>,
    matcher: Option<AhoCorasick>,
}

impl Vocabulary {
    pub fn new(terms: &[String]) -> Self {
        let mut terms: Vec<String> =
            terms.iter().map(|term| fold(term.trim())).filter(|term| !term.is_empty()).collect();
        terms.sort();
        terms.dedup();
        let matcher = if terms.is_empty() { None } else { AhoCorasick::new(&terms).ok() };
        Self { terms, matcher }
    }

    /// Folded and sorted.
    pub fn terms(&self) -> &[String] {
        &self.terms
    }
}

/// Holds buffers and a stem cache: keep one for many texts.
#[derive(Default)]
pub struct Analyzer {
    folded: Folded,
    stems: Stems,
}

impl Analyzer {
    pub fn analyze(&mut self, text: &str, vocabulary: &Vocabulary, sink: &mut dyn FnMut(Token<'_>)) {
        self.run(text, vocabulary, true, sink);
    }

    /// Like `analyze`, but skips the dictionary lookup for `HanWord`s. Bigrams still cover the same text.
    pub fn analyze_quickly(&mut self, text: &str, vocabulary: &Vocabulary, sink: &mut dyn FnMut(Token<'_>)) {
        self.run(text, vocabulary, false, sink);
    }

    fn run(&mut self, text: &str, vocabulary: &Vocabulary, han_words: bool, sink: &mut dyn FnMut(Token<'_>)) {
        self.folded.load_as_displayed(text);
        let folded = &self.folded;
        let mut out = Emitter { original: text, folded, stems: &mut self.stems, position: 0, number_end: 0, sink };
        let mut unit = 0;
        while unit + 1 < folded.units.len() {
            unit = match folded.units[unit].class {
                Class::Other => {
                    flag(folded, unit, &mut out);
                    unit + 1
                }
                Class::Lower | Class::Upper | Class::Digit => word::read(folded, unit, &mut out),
                Class::Han | Class::Unspaced => read_unspaced(folded, unit, han_words, &mut out),
                Class::Emoji => {
                    out.advance();
                    out.plain(TokenKind::Word, folded.slice(unit, unit + 1), unit..unit + 1);
                    unit + 1
                }
            };
        }
        let units = |bytes: Range<usize>| folded.unit_at(bytes.start)..folded.unit_at(bytes.end);
        for mention in date::dated_mentions(&folded.text) {
            if let Some(day) = mention.date() {
                out.plain(TokenKind::Date, &format!("@{day}"), units(mention.span));
            }
        }
        for found in vocabulary.matcher.iter().flat_map(|matcher| matcher.find_overlapping_iter(&folded.text)) {
            let term = folded.text[found.range()].replace(|c: char| c.is_whitespace() || c.is_control(), "_");
            out.plain(TokenKind::Domain, &format!("!{term}"), units(found.range()));
        }
    }
}

/// The words of folded Chinese text, each with the dictionary's part of speech, such as `v` for a verb.
pub fn han_words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    JIEBA.tag(text, true).into_iter().map(|tagged| (tagged.word, tagged.tag))
}

/// Emits the minus sign at `start` with the word after it, if it stands as a command's flag does. Of a script without
/// spaces, two characters are taken.
#[inline]
fn flag(folded: &Folded, start: usize, out: &mut Emitter<'_>) {
    let class = |unit: usize| folded.units[unit].class;
    if folded.byte(start) != b'-' || (start > 0 && !b" \n\t`([\"'".contains(&folded.byte(start - 1))) {
        return;
    }
    let end = match class(start + 1) {
        Class::Lower | Class::Upper => (start + 1..).find(|&unit| !class(unit).is_alphanumeric()),
        Class::Han | Class::Unspaced => Some(start + 2 + usize::from(class(start + 2).is_unspaced())),
        _ => None,
    };
    if let Some(end) = end {
        out.plain(TokenKind::Reference, folded.slice(start, end), start..end);
    }
}

/// Emits the value of the numeral or the ordinal that starts at `unit`, if one does.
#[inline]
fn numeral(folded: &Folded, unit: usize, out: &mut Emitter<'_>) {
    let text = folded.rest(unit);
    if let Some(ordinal) = numbers::ordinal(text) {
        out.derived(TokenKind::Reference, unit, ordinal);
    } else if unit >= out.number_end && text.starts_with(|c| numerals::digit(c).or(numerals::unit(c)).is_some()) {
        // A single character, such as the 一 of 一起, is seldom meant as a number.
        let is_number = |&(value, length): &(u64, usize)| value > 10 && text[..length].chars().nth(1).is_some();
        if let Some((value, length)) = numerals::read(text).filter(is_number) {
            out.number_end = out.derived(TokenKind::Part, unit, (value.to_string(), length));
        }
    }
}

/// Emits the run of unspaced characters that starts at `start`, and returns the unit after it.
fn read_unspaced(folded: &Folded, start: usize, han_words: bool, out: &mut Emitter<'_>) -> usize {
    let class = |unit: usize| folded.units[unit].class;
    let end = (start..).find(|&unit| !class(unit).is_unspaced()).unwrap_or(start);
    // Leave a gap in the positions after punctuation, so that a phrase cannot match across two clauses.
    if start > 1
        && class(start - 2).is_unspaced()
        && folded.slice(start - 1, start).contains(['。', '、', ',', ';', '!', '?'])
    {
        out.advance();
    }
    for unit in start..end {
        out.advance();
        out.plain(TokenKind::Char, folded.slice(unit, unit + 1), unit..unit + 1);
        numeral(folded, unit, out);
        if unit > start {
            out.plain(TokenKind::Bigram, folded.slice(unit - 1, unit + 1), unit - 1..unit + 1);
        }
    }
    let mut from = start;
    let mut term = String::new();
    while han_words && from < end {
        // jieba splits other scripts into meaningless pieces, so it is given only runs of Han characters.
        let to = (from..end).find(|&unit| class(unit) != Class::Han).unwrap_or(end);
        if to - from > 1 {
            for word in JIEBA.cut_for_search(folded.slice(from, to), false) {
                if word.end - word.start > 1 {
                    term.clear();
                    term.push('=');
                    term.push_str(word.word);
                    out.emit(TokenKind::HanWord, &term, word.word, from + word.start..from + word.end);
                }
            }
        }
        from = to + 1;
    }
    end
}

pub(crate) struct Emitter<'a> {
    original: &'a str,
    folded: &'a Folded,
    stems: &'a mut Stems,
    position: u32,
    /// The unit after the last number that was read as a whole. Its later groups start no other.
    number_end: usize,
    sink: &'a mut dyn FnMut(Token<'_>),
}

impl Emitter<'_> {
    pub fn advance(&mut self) {
        self.position += 1;
    }

    #[inline]
    pub fn plain(&mut self, kind: TokenKind, text: &str, units: Range<usize>) {
        self.emit(kind, text, text, units);
    }

    /// Emits a term that stands for `length` bytes of folded text from unit `start`. Returns the unit after them.
    pub fn derived(&mut self, kind: TokenKind, start: usize, (term, length): (String, usize)) -> usize {
        let end = self.folded.unit_at(self.folded.units[start].at as usize + length);
        self.plain(kind, &term, start..end);
        end
    }

    #[inline]
    pub fn stemmed(&mut self, kind: TokenKind, surface: &str, units: Range<usize>) {
        let surface = clip(surface);
        let span = self.span(units);
        let position = self.position;
        self.stems.with(surface, |term| (self.sink)(Token { kind, term, surface, position, span }));
    }

    #[inline]
    fn emit(&mut self, kind: TokenKind, term: &str, surface: &str, units: Range<usize>) {
        let span = self.span(units);
        (self.sink)(Token { kind, term: clip(term), surface, position: self.position, span });
    }

    #[inline]
    fn span(&self, units: Range<usize>) -> Range<usize> {
        self.folded.units[units.start].start as usize..self.folded.units[units.end - 1].end as usize
    }
}

fn clip(text: &str) -> &str {
    if text.len() <= MAX_TOKEN_BYTES { text } else { &text[..text.floor_char_boundary(MAX_TOKEN_BYTES)] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let mut terms = Vec::new();
        Analyzer::default().analyze(text, &Vocabulary::default(), &mut |token| terms.push(token.term.to_owned()));
        terms.join(" ")
    }

    #[test]
    fn identifiers_come_whole_and_in_parts() {
        assert_eq!(terms("KM8800-24P"), "km8800 km 8800 24p 24 km8800-24p");
        assert_eq!(terms("max_retry_ms"), "max retri ms maxretrym");
        assert_eq!(terms("getUserName"), "getusernam get user name");
        assert_eq!(terms("v4.12.7."), "v4 4 12 7 v4.12.7 4.12.7");
        assert_eq!(terms("C++, 0x8007045D"), "c c++ 0x8007045d 8007045d");
        assert_eq!(terms("Ann's URLs went"), "ann url go");
    }

    #[test]
    fn other_ways_to_type_the_same_share_a_term() {
        for (written, typed, shared) in [
            ("PO0007315", "PO7315", "po7315"),
            ("1,286,400.00", "壹佰贰拾捌万陆仟肆佰", "1286400"),
            ("GB/T 19001", "GBT19001", "gbt19001"),
            ("第十二条", "第 12 条", "第12条"),
            ("〔2026〕17号", "(2026)第17号", "2026]17"),
            ("二〇二五年十一月十八日", "2025-11-18", "@2025-11-18"),
            ("Brückner", "Brueckner", "brueckner"),
            ("договора", "договоры", "договор"),
            ("ware-\nhouse", "warehouse", "warehous"),
            (r"first\nsecond", "second", "second"),
            ("run `tar -xvf`", "-xvf", "-xvf"),
        ] {
            for text in [written, typed] {
                assert!(terms(text).split(' ').any(|term| term == shared), "{text}: {}", terms(text));
            }
        }
    }

    #[test]
    fn han_gives_characters_bigrams_and_words() {
        assert_eq!(terms("設備保固"), "设 备 设备 保 备保 固 保固 =设备 =保固");
    }

    #[test]
    fn any_text_gives_well_formed_tokens() {
        let alphabet: Vec<char> =
            "aZ9_-.'s+# \n库網。か\u{3099}\u{301}é㍿ﬁ½🙂\u{1}年月0x2\u{200b}ß회ü,第十二〇万]/\\*=&;й".chars().collect();
        let vocabulary = Vocabulary::new(&["z9 _".into(), "库".into()]);
        let mut rng = fastrand::Rng::with_seed(3);
        let mut analyzer = Analyzer::default();
        for _ in 0..5000 {
            let text: String = (0..rng.usize(..24)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
            let mut position = 0;
            analyzer.analyze(&text, &vocabulary, &mut |token| {
                assert!(text.get(token.span.clone()).is_some_and(|original| !original.is_empty()), "{text:?}");
                assert!(!token.term.is_empty() && !token.term.contains(|c: char| c <= ' '), "{text:?}");
                assert!(token.position >= position);
                position = token.position;
            });
        }
    }
}
