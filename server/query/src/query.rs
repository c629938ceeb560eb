//! A query: plain words with weights, and the phrases among them. No text is a syntax error.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;

use jiff::ToSpan;
use ymem_text::{Analyzer, Pinyin, TokenKind, Vocabulary, date, is_filler, is_request_stem, is_stop_word};

use crate::pattern::Pattern;
use crate::terms::{date_term, is_bigram_again};
use crate::weights;

/// Pairs of quotes that favour a phrase without requiring it.
const SOFT_QUOTES: [(char, char); 5] = [('“', '”'), ('「', '」'), ('『', '』'), ('《', '》'), ('«', '»')];
/// A date in the query also matches notes from this many days later, since notes are often written afterwards.
const DAYS_AFTER: i64 = 7;

thread_local! {
    pub static ANALYZER: RefCell<Analyzer> = RefCell::default();
}

pub struct Term {
    pub text: String,
    /// `None` for what is no token of the query: a note's date, and what widening has added.
    pub kind: Option<TokenKind>,
    pub matcher: Matcher,
    /// The index of the word in whose place this is looked for, if no file has that word.
    pub fallback_for: Option<usize>,
    pub weight: f32,
    pub is_stop: bool,
    /// Looked for only if no other term is found.
    pub is_filler: bool,
    /// A bigram that is a dictionary word.
    pub is_word: bool,
    /// Folded but not stemmed.
    pub surface: String,
    /// Bytes of the query, where it first stands.
    pub span: Range<usize>,
}

/// What of the index a term matches.
pub enum Matcher {
    /// Its own text.
    Exact,
    Pattern(Pattern),
    /// The longer words that hold it.
    Inside(OnceLock<Option<Pattern>>),
    /// The names and titles whose pinyin it is.
    Pinyin,
    /// The files whose own name has it. It is two words of the query run together.
    Joined,
    /// A synonym.
    Phrase(Phrase),
}

impl Term {
    /// A term that stands for `span` of the query, and is no token of it.
    pub(crate) fn added(matcher: Matcher, weight: f32, span: Range<usize>) -> Self {
        Self {
            text: String::new(),
            kind: None,
            matcher,
            fallback_for: None,
            weight,
            is_stop: false,
            is_filler: false,
            is_word: false,
            surface: String::new(),
            span,
        }
    }

    /// The pattern of a term that has one. That of a fallback is built only when it is needed, which is seldom.
    pub fn pattern(&self) -> Option<&Pattern> {
        match &self.matcher {
            Matcher::Pattern(pattern) => Some(pattern),
            Matcher::Inside(built) => built.get_or_init(|| Pattern::inside(&self.surface, &self.text)).as_ref(),
            _ => None,
        }
    }

    /// As `pattern`, but `None` for a fallback that the search has not needed.
    pub(crate) fn used_pattern(&self) -> Option<&Pattern> {
        match &self.matcher {
            Matcher::Inside(built) => built.get()?.as_ref(),
            _ => self.pattern(),
        }
    }

    /// Whether looking it up reads much of a dictionary, or positions.
    pub fn is_slow(&self) -> bool {
        !matches!(self.matcher, Matcher::Exact | Matcher::Joined)
    }

    pub fn pinyin(&self) -> Option<Pinyin> {
        matches!(self.matcher, Matcher::Pinyin).then(|| Pinyin::new(&self.surface))?
    }
}

/// Terms that must stand at these distances from the first.
#[derive(Clone, Debug)]
pub struct Phrase {
    pub terms: Vec<(usize, String)>,
    pub text: String,
}

pub struct Query {
    pub(crate) text: String,
    pub(crate) vocabulary: Vocabulary,
    pub terms: Vec<Term>,
    /// The words and characters in order: the index of each in `terms`, and its position.
    pub sequence: Vec<(usize, u32)>,
    pub required: Vec<Phrase>,
    pub favoured: Vec<Phrase>,
}

impl Query {
    pub fn parse(text: &str, vocabulary: &Vocabulary) -> Self {
        let mut query = Self {
            text: text.to_owned(),
            vocabulary: vocabulary.clone(),
            terms: Vec::new(),
            sequence: Vec::new(),
            required: quoted(text, ('"', '"')).filter_map(Phrase::parse).collect(),
            favoured: SOFT_QUOTES
                .into_iter()
                .flat_map(|quotes| quoted(text, quotes))
                .filter_map(Phrase::parse)
                .collect(),
        };
        query.read_tokens();
        query.read_dates();
        query
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The domain terms that its text holds. With just these, it is read the same way.
    pub fn domain_terms(&self) -> Vec<String> {
        let folded = ymem_text::fold(&self.text);
        self.vocabulary.terms().iter().filter(|term| folded.contains(*term)).cloned().collect()
    }

    /// A key for each term. Terms with the same key match the same files, whatever query they are in.
    pub fn term_keys(&self) -> Vec<String> {
        let key = |term: &Term| match &term.matcher {
            Matcher::Exact => format!("{:?} {}", term.kind, term.text),
            Matcher::Pattern(_) => format!("pattern {}", &self.text[term.span.clone()]),
            Matcher::Inside(_) => format!("inside {}", term.surface),
            Matcher::Pinyin => format!("pinyin {}", term.surface),
            Matcher::Joined => format!("joined {}", term.text),
            Matcher::Phrase(phrase) => format!("phrase {}", phrase.text),
        };
        self.terms.iter().map(key).collect()
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// Whether there is anything to look for, which punctuation alone is not.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// From 0 for no words to 1 for a long question. A Han character is half a word.
    pub fn wordiness(&self) -> f32 {
        let words = self.sequence.iter().map(|&(index, _)| &self.terms[index]).filter(|term| !term.is_stop);
        let count: f32 = words.map(|term| if term.kind == Some(TokenKind::Char) { 0.5 } else { 1.0 }).sum();
        (count / weights::WORDY_QUERY).min(1.0)
    }

    /// The terms that look like part numbers, error codes or names from code. They must match exactly, since an
    /// embedding model confuses those that look alike.
    pub fn identifiers(&self) -> impl Iterator<Item = &Term> {
        let is_identifier = move |term: &&Term| {
            let typed = &self.text[term.span.clone()];
            let digits = typed.chars().filter(|c| c.is_numeric()).count();
            let has_letter = typed.contains(char::is_alphabetic);
            let humps = typed
                .as_bytes()
                .array_windows()
                .filter(|[a, b]| a.is_ascii_lowercase() && b.is_ascii_uppercase())
                .count();
            // This excludes ordinary words such as JavaScript and iPhone.
            let is_camel = typed.len() >= 8 && humps + usize::from(typed.starts_with(char::is_lowercase)) >= 2;
            let is_code = (digits >= 3 && has_letter && !typed.starts_with(char::is_numeric))
                || digits >= 6
                || typed.contains('_')
                || is_camel;
            matches!(term.kind, Some(TokenKind::Word | TokenKind::Whole)) && is_code
        };
        let all = move || self.terms.iter().filter(is_identifier);
        all().filter(move |term| {
            !all().any(|whole| whole.span.len() > term.span.len() && whole.span.contains(&term.span.start))
        })
    }

    pub fn identifier_count(&self) -> usize {
        self.identifiers().count()
    }

    /// Whether the query has any word besides identifiers, so that a search by meaning can help.
    pub fn has_meaning(&self) -> bool {
        let spans: Vec<&Range<usize>> = self.identifiers().map(|term| &term.span).collect();
        let is_inside = |term: &Term| spans.iter().any(|span| span.contains(&term.span.start));
        self.terms.iter().any(|term| term.kind.is_some_and(TokenKind::takes_position) && !is_inside(term))
    }

    /// Whether `word` is part of a day or a month that some note has as its date.
    pub fn is_in_found_date(&self, word: &Term, files_with: impl Fn(usize) -> u64) -> bool {
        let is_date = |term: &Term| term.kind.is_none() && matches!(term.matcher, Matcher::Exact);
        if !self.terms.iter().enumerate().any(|(index, term)| is_date(term) && files_with(index) > 0) {
            return false;
        }
        let folded = ymem_text::fold(&self.text);
        date::mentions(&self.text).into_iter().any(|mention| folded[mention.span].contains(&word.surface))
    }

    /// The phrases in ASCII quotes.
    pub fn required_phrases(&self) -> impl Iterator<Item = &str> {
        self.required.iter().map(|phrase| phrase.text.as_str())
    }

    fn read_tokens(&mut self) {
        let tokens = self.tokens();
        let context = TokenContext::of(&tokens);
        let mut mentions = Vec::new();
        for (mut term, position) in tokens {
            term.is_stop = context.is_stop(&term, &self.text);
            context.weigh(&mut term);
            let is_again = term.kind.is_some_and(|kind| is_bigram_again(kind, &term.surface));
            if is_again {
                let weight = term.weight * (1.0 + weights::BIGRAM / weights::HAN_WORD);
                term =
                    Term { text: term.surface.clone(), kind: Some(TokenKind::Bigram), weight, is_word: true, ..term };
            }
            let takes_position = term.kind.is_some_and(TokenKind::takes_position);
            let index = self.add(term);
            if takes_position {
                self.sequence.push((index, position));
            }
            if !is_again {
                mentions.push(index);
            }
        }
        self.stress_repeated_terms(mentions);
    }

    /// Each token of the text as a term that has no weight yet, with its position.
    fn tokens(&self) -> Vec<(Term, u32)> {
        let mut tokens = Vec::new();
        ANALYZER.with_borrow_mut(|analyzer| {
            analyzer.analyze(&self.text, &self.vocabulary, &mut |token| {
                let text = token.term.to_owned();
                let surface = token.surface.to_owned();
                let is_stop = is_stop_word(&surface);
                let term = Term {
                    text,
                    kind: Some(token.kind),
                    is_stop,
                    surface,
                    ..Term::added(Matcher::Exact, 0.0, token.span)
                };
                tokens.push((term, token.position));
            });
        });
        tokens
    }

    /// A term that is mentioned twice counts 4/3, and never more than double. `mentions` are indexes into `terms`.
    fn stress_repeated_terms(&mut self, mut mentions: Vec<usize>) {
        mentions.sort_unstable();
        for same in mentions.chunk_by(|one, next| one == next) {
            let term = &mut self.terms[same[0]];
            let times = same.len() as f32;
            if !term.is_stop {
                term.weight *= 2.0 * times / (1.0 + times);
            }
        }
    }

    fn read_dates(&mut self) {
        for mention in date::mentions(&self.text) {
            let mut add = |text, weight: f32| {
                self.add(Term { text, ..Term::added(Matcher::Exact, weight * weights::NOTE_DATE, 0..0) });
            };
            add(date_term(mention.year, mention.month, mention.day), 1.0);
            for days in 1..=DAYS_AFTER {
                if let Some(later) = mention.date().and_then(|date| date.checked_add(days.days()).ok()) {
                    let fade = 1.0 - days as f32 / (2 * DAYS_AFTER) as f32;
                    add(date_term(Some(later.year()), later.month(), Some(later.day())), weights::DAYS_AFTER * fade);
                }
            }
        }
    }

    /// Adds a term and returns its index. A repeated term is kept once, at its greatest weight.
    fn add(&mut self, term: Term) -> usize {
        let Some(index) = self.terms.iter().position(|known| known.text == term.text) else {
            self.terms.push(term);
            return self.terms.len() - 1;
        };
        if term.weight > self.terms[index].weight {
            self.terms[index] = term;
        }
        index
    }
}

/// What the weight of one token depends on in the rest of the query.
struct TokenContext {
    /// Where each Chinese word stands, and whether it is a stop word.
    han_words: Vec<(Range<usize>, bool)>,
    dates: Vec<Range<usize>>,
    ordinals: Vec<Range<usize>>,
    is_sentence: bool,
}

impl TokenContext {
    fn of(tokens: &[(Term, u32)]) -> Self {
        let terms = || tokens.iter().map(|(term, _)| term);
        let han_words = terms().filter(|term| term.kind == Some(TokenKind::HanWord));
        let dates = terms().filter(|term| term.kind == Some(TokenKind::Date));
        let ordinals = terms().filter(|term| is_ordinal(term));
        let words_and_chars = terms().filter(|term| term.kind.is_some_and(TokenKind::takes_position));
        Self {
            han_words: han_words.map(|term| (term.span.clone(), term.is_stop)).collect(),
            dates: dates.map(|term| term.span.clone()).collect(),
            ordinals: ordinals.map(|term| term.span.clone()).collect(),
            is_sentence: words_and_chars.count() >= weights::SENTENCE_WORDS,
        }
    }

    /// Whether `term` is a stop word where it stands in `text`. Its own `is_stop` says whether it is one by itself.
    fn is_stop(&self, term: &Term, text: &str) -> bool {
        match term.kind {
            Some(TokenKind::Char | TokenKind::Bigram) => {
                // A character is a stop word if the Chinese word around it is: 何 is one in 如何, but not in 几何.
                let overlapping = || {
                    self.han_words.iter().filter(|(span, _)| span.start < term.span.end && term.span.start < span.end)
                };
                let is_in_word = overlapping().next().is_some();
                if is_in_word { overlapping().any(|&(_, is_stop)| is_stop) } else { term.is_stop }
            }
            Some(TokenKind::HanWord | TokenKind::Part | TokenKind::Reference | TokenKind::Whole) => term.is_stop,
            _ => {
                let is_request = self.is_sentence && is_request_stem(&term.text);
                // A word in capitals, such as IT, US or WHO, is not a stop word.
                let written = &text[term.span.clone()];
                let is_in_capitals = written.len() >= 2 && written.bytes().all(|byte| byte.is_ascii_uppercase());
                (term.is_stop || is_request) && !is_in_capitals
            }
        }
    }

    /// Sets the term's weight, and whether it is a filler. A piece of a date also becomes a stop word.
    fn weigh(&self, term: &mut Term) {
        let starts_in = |spans: &[Range<usize>]| spans.iter().any(|span| span.contains(&term.span.start));
        // A date counts as a whole, so its digits and the 年月日 around them get a lower weight.
        let spells_date = term.kind != Some(TokenKind::Date) && starts_in(&self.dates);
        // So does an ordinal. Its numerals must not make 第二十三条 a better match for 第三条 than 第3条 is.
        let spells_ordinal = !is_ordinal(term) && starts_in(&self.ordinals);
        let discount = match term.kind {
            Some(TokenKind::Char | TokenKind::Bigram | TokenKind::HanWord) if term.is_stop => weights::HAN_STOP,
            _ if term.is_stop => weights::STOP,
            _ if spells_date || spells_ordinal => weights::PIECE,
            _ => 1.0,
        };
        term.weight = full_weight(term) * discount;
        term.is_filler = spells_date || (term.is_stop && is_filler(&term.surface));
        term.is_stop |= spells_date;
    }
}

/// What a token of this kind counts before any discount.
fn full_weight(term: &Term) -> f32 {
    match term.kind {
        Some(TokenKind::Bigram) => weights::BIGRAM,
        Some(TokenKind::HanWord) => weights::HAN_WORD,
        Some(TokenKind::Part) if !is_number(&term.text) => weights::PART,
        Some(TokenKind::Reference) if !is_ordinal(term) => weights::REFERENCE,
        _ => 1.0,
    }
}

fn is_ordinal(term: &Term) -> bool {
    term.kind == Some(TokenKind::Reference) && term.text.starts_with('第')
}

impl Phrase {
    /// `None` if `text` has no words.
    pub fn parse(text: &str) -> Option<Self> {
        let mut terms = Vec::new();
        ANALYZER.with_borrow_mut(|analyzer| {
            analyzer.analyze_quickly(text, &Vocabulary::default(), &mut |token| {
                if Self::takes(token.kind, token.term) {
                    terms.push((token.position as usize - 1, token.term.to_owned()));
                }
            });
        });
        (!terms.is_empty()).then(|| Self { terms, text: text.to_owned() })
    }

    /// Whether a token is one of those that phrases are made of.
    pub(crate) fn takes(kind: TokenKind, term: &str) -> bool {
        kind.takes_position() || (kind == TokenKind::Whole && ends_in_sign(term))
    }
}

/// Whether a term is like `c++` or `c#`. A phrase has it beside its letters, at the same position.
pub(crate) fn ends_in_sign(term: &str) -> bool {
    term.ends_with(['+', '#'])
}

fn is_number(text: &str) -> bool {
    text.len() >= weights::NUMBER_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The texts between pairs of quotes. A quote that is never closed is only punctuation.
fn quoted(text: &str, (open, close): (char, char)) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (inside, after) = rest.split_once(open)?.1.split_once(close)?;
        rest = after;
        Some(inside)
    })
}
