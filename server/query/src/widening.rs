//! Adds to a query what its writer may mean beyond its words: synonyms, wildcards, parts of longer words, pinyin, and
//! words that a name runs together.

use std::ops::Range;

use ymem_text::{TokenKind, fold, stem};

use crate::pattern::Pattern;
use crate::query::{Matcher, Phrase, Query, Term, ends_in_sign};
use crate::weights;

/// Words that are written in two ways. Folding their characters would join other words too.
const VARIANT_WORDS: &str = "其他,其它 身份,身分 成分,成份 订单,定单 订货,定货 图像,图象 录像,录象 摄像,摄象 唯一,惟一 \
                             坐标,座标 交代,交待 计划,计画 预订,预定 登录,登陆 记录,纪录";
/// Looking inside words reads each segment's whole dictionary, so it is done for this many words at most.
const MAX_SCANS: usize = 4;
const MIN_WILDCARD_CHARS: usize = 2;
const MIN_INSIDE_CHARS: usize = 4;
const MIN_PINYIN_LETTERS: usize = 3;

/// Groups of words or phrases that mean the same.
#[derive(Default)]
pub struct Synonyms {
    configured: Vec<Vec<Phrase>>,
    built_in: Vec<Vec<Phrase>>,
}

impl Synonyms {
    pub fn new(groups: &[Vec<String>]) -> Self {
        let configured = groups.iter().map(|group| group.iter().filter_map(|text| Phrase::parse(text)).collect());
        let built_in = VARIANT_WORDS.split(' ').map(|group| group.split(',').filter_map(Phrase::parse).collect());
        Self { configured: configured.collect(), built_in: built_in.collect() }
    }

    /// The configured groups that widen this query. With just these, it is widened the same way.
    pub fn used_by(&self, query: &Query) -> Vec<Vec<String>> {
        let used = self.configured.iter().filter(|group| group.iter().any(|phrase| query.span_of(phrase).is_some()));
        used.map(|group| group.iter().map(|phrase| phrase.text.clone()).collect()).collect()
    }
}

impl Query {
    pub fn widen(&mut self, synonyms: &Synonyms) {
        let mut added = self.wildcards();
        added.truncate(MAX_SCANS);
        added.extend(self.parts_of_numbers());
        added.extend(self.joined_words());
        added.extend(self.fallbacks());
        added.extend(synonyms.configured.iter().chain(&synonyms.built_in).flat_map(|group| self.other_members(group)));
        self.terms.extend(added);
    }

    fn wildcards(&self) -> Vec<Term> {
        let is_in_word = |c: char| c == '*' || (c.is_alphanumeric() && c < '\u{2e80}');
        let mut terms = Vec::new();
        let mut start = 0;
        for piece in self.text.split_inclusive(|c| !is_in_word(c)) {
            let word = piece.trim_end_matches(|c| !is_in_word(c));
            let span = start..start + word.len();
            start += piece.len();
            // Two stars are emphasis.
            if word.contains('*') && !word.contains("**") && word.replace('*', "").chars().count() >= MIN_WILDCARD_CHARS
            {
                let pattern = Pattern::wildcard(&fold(word)).map(Matcher::Pattern);
                terms.extend(pattern.map(|pattern| Term::added(pattern, 1.0, span)));
            }
        }
        terms
    }

    /// The words whose `*` is passed over, as the query has too many such.
    pub fn ignored_wildcards(&self) -> Vec<String> {
        if self.text.matches('*').count() <= MAX_SCANS {
            return Vec::new();
        }
        self.wildcards().into_iter().skip(MAX_SCANS).map(|term| self.text[term.span].to_owned()).collect()
    }

    /// A number is also looked for in longer ones, even if some file has it alone.
    fn parts_of_numbers(&self) -> Vec<Term> {
        let part = |term: &Term| {
            let pattern = Matcher::Pattern(Pattern::among_digits(&term.text)?);
            Some(Term::added(pattern, weights::INSIDE, term.span.clone()))
        };
        self.terms.iter().filter(|term| is_long_number(term)).take(MAX_SCANS).filter_map(part).collect()
    }

    /// Names often lack the space between two words, as BESTBUY_2023.pdf does.
    fn joined_words(&self) -> Vec<Term> {
        let mut terms: Vec<Term> = Vec::new();
        for pair in self.sequence.array_windows() {
            let [first, second] = pair.map(|(index, _)| &self.terms[index]);
            let are_words = [first, second].iter().all(|term| term.kind == Some(TokenKind::Word) && !term.is_stop);
            if !are_words || first.span.end + 1 != second.span.start {
                continue;
            }
            let text = stem(&[&*first.surface, &second.surface].concat());
            if self.terms.iter().chain(&terms).all(|known| known.text != text) {
                terms.push(Term { text, ..Term::added(Matcher::Joined, 1.0, first.span.start..second.span.end) });
            }
        }
        terms
    }

    /// What to look for in place of a word that no file has.
    fn fallbacks(&self) -> Vec<Term> {
        let mut terms = Vec::new();
        for (index, term) in self.terms.iter().enumerate() {
            let has_digits = term.text.contains(|c: char| c.is_ascii_digit());
            let is_word = term.kind == Some(TokenKind::Word) || (term.kind == Some(TokenKind::Whole) && has_digits);
            if !is_word || term.is_stop || is_long_number(term) {
                continue;
            }
            let inside =
                (term.surface.chars().count() >= MIN_INSIDE_CHARS).then(|| Matcher::Inside(Default::default()));
            let pinyin = (term.surface.len() >= MIN_PINYIN_LETTERS).then_some(Matcher::Pinyin);
            for matcher in inside.into_iter().chain(pinyin) {
                let added = Term::added(matcher, weights::INSIDE, term.span.clone());
                terms.push(Term {
                    text: term.text.clone(),
                    surface: term.surface.clone(),
                    fallback_for: Some(index),
                    ..added
                });
            }
        }
        terms
    }

    /// If the query has a member of `group`, a term for each of the others.
    fn other_members(&self, group: &[Phrase]) -> Vec<Term> {
        let typed = group.iter().enumerate().find_map(|(index, phrase)| Some((index, self.span_of(phrase)?)));
        let Some((typed, span)) = typed else { return Vec::new() };
        // A synonym counts nearly as much as all the terms that it stands for, of which a Chinese word has several.
        let within = self.terms.iter().filter(|term| span.contains(&term.span.start) && term.span.end <= span.end);
        let weight = weights::SYNONYM * within.map(|term| term.weight).sum::<f32>().sqrt();
        let others = group.iter().enumerate().filter(|(index, _)| *index != typed);
        others.map(|(_, phrase)| Term::added(Matcher::Phrase(phrase.clone()), weight, span.clone())).collect()
    }

    /// Where the query has the words of `phrase` side by side.
    fn span_of(&self, phrase: &Phrase) -> Option<Range<usize>> {
        let (with_signs, words): (Vec<&str>, Vec<&str>) =
            phrase.terms.iter().map(|(_, term)| term.as_str()).partition(|term| ends_in_sign(term));
        let is_phrase = |run: &&[(usize, u32)]| run.iter().map(|&(term, _)| &self.terms[term].text).eq(&words);
        let run = self.sequence.windows(words.len().max(1)).find(is_phrase)?;
        let mut found: Vec<&Term> = run.iter().map(|&(term, _)| &self.terms[term]).collect();
        for wanted in with_signs {
            found.push(self.terms.iter().find(|term| term.text == wanted)?);
        }
        let spans = || found.iter().map(|term| &term.span);
        Some(spans().map(|span| span.start).min()?..spans().map(|span| span.end).max()?)
    }

    /// For each term, whether it is looked for whatever else is found. Fillers and fallbacks are not.
    pub fn first_terms(&self) -> Vec<bool> {
        self.terms.iter().map(|term| !term.is_filler && term.fallback_for.is_none()).collect()
    }

    /// The fallbacks to look for now, given in how many files each term was found.
    pub fn needed_fallbacks(&self, files_with: impl Fn(usize) -> u64) -> Vec<usize> {
        let is_needed =
            |index: &usize| self.terms[*index].fallback_for.is_some_and(|word| !self.is_found(word, &files_with));
        (0..self.terms.len()).filter(is_needed).take(MAX_SCANS * 2).collect()
    }

    /// Whether the term was found, or something that stands for all of its text, as `64320` does for the `320` of `64,320`.
    pub fn is_found(&self, term: usize, files_with: impl Fn(usize) -> u64) -> bool {
        let span = &self.terms[term].span;
        let covers = |other: &Term| match other.matcher {
            // A variant of 身份 is enough for 身份证.
            Matcher::Phrase(_) => other.span.start < span.end && span.start < other.span.end,
            _ => other.span.start <= span.start && span.end <= other.span.end,
        };
        self.terms.iter().enumerate().any(|(index, other)| covers(other) && files_with(index) > 0)
    }
}

/// A year is too common a part of longer numbers to be looked for in them.
fn is_long_number(term: &Term) -> bool {
    let is_year = term.text.parse().is_ok_and(|year: u32| (1900..2100).contains(&year));
    let is_digits = term.text.len() >= MIN_INSIDE_CHARS && term.text.bytes().all(|byte| byte.is_ascii_digit());
    matches!(term.kind, Some(TokenKind::Word | TokenKind::Whole)) && is_digits && !is_year && !term.is_stop
}
