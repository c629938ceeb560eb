//! What one statement claims, and how much of it another has.

use std::ops::Range;

use super::lexicon::{Role, is_general, is_many_valued, is_post, is_single_valued};
use super::terms::{Kind, Term, is_han, terms};
use super::values::{Measure, Value};

/// A longer text makes many claims, and is not compared. This is about 50 English words, or 100 Chinese characters.
const MAX_BYTES: usize = 320;
/// The weight in a topic of a word such as "user".
const GENERAL_WEIGHT: f64 = 0.3;

#[derive(Debug)]
pub struct Claim {
    pub(super) terms: Vec<Term>,
    /// The terms of the record's subject. They help to tell the topic, and claim nothing.
    subject: Vec<Term>,
    /// The words of both, run together, since Chinese is not always cut into the same words.
    text: String,
}

impl Claim {
    pub fn is_short_enough(statement: &str) -> bool {
        statement.len() <= MAX_BYTES
    }

    /// `None` for a statement that is too long.
    pub fn of(subject: Option<&str>, statement: &str) -> Option<Self> {
        if !Self::is_short_enough(statement) {
            return None;
        }
        let subject = terms(subject.unwrap_or_default());
        let terms = terms(statement);
        let text =
            terms.iter().chain(&subject).map(|term| if term.is_word_or_name() { &term.key } else { " " }).collect();
        Some(Self { terms, subject, text })
    }

    pub(super) fn has(&self, role: Role) -> bool {
        self.terms.iter().any(|term| term.plays(role))
    }

    /// How much of a word or a name this claim has, from 0 to 1. A Chinese word counts in part by its characters.
    fn likeness(&self, term: &Term) -> f64 {
        let key = &term.key;
        let is_same = |own: &Term| {
            let is_prefix =
                own.key.len().min(key.len()) >= 5 && (own.key.starts_with(key) || key.starts_with(&own.key));
            own.is_same_as(term)
                || (is_prefix && own.kind == Kind::Word && key.bytes().all(|byte| byte.is_ascii_lowercase()))
        };
        // Comparing the first byte rules most terms out quickly.
        let starts_alike = |own: &&Term| own.key.as_bytes().first() == key.as_bytes().first();
        let mut candidates = self.terms.iter().chain(&self.subject).filter(starts_alike);
        if candidates.any(is_same) || (key.starts_with(is_han) && self.text.contains(key)) {
            return 1.0;
        }
        let shared = key.chars().filter(|&c| is_han(c) && self.text.contains(c)).count();
        0.9 * shared as f64 / key.chars().count().max(1) as f64
    }

    pub(super) fn lacks(&self, term: &Term) -> bool {
        term.is_word_or_name() && self.likeness(term) < 1.0
    }

    /// The share of this claim's topic that `other` has. Names that follow the verb are values, and no part of it.
    pub(super) fn share_in(&self, other: &Self) -> f64 {
        let head = self.head().len();
        let is_topic = |&(at, term): &(usize, &Term)| {
            term.kind == Kind::Word || (term.kind == Kind::Name && (at < head || !other.lacks(term)))
        };
        let in_statement = self.terms.iter().enumerate().filter(is_topic).map(|(_, term)| term);
        let in_subject = self.subject.iter().filter(|term| term.is_word_or_name() && !other.lacks(term));
        let mut previous = Kind::Break;
        let mut shared = 0.0;
        let mut whole = 0.0;
        for term in in_statement.chain(in_subject) {
            // The words of one name count as little more than one.
            let goes_on = std::mem::replace(&mut previous, term.kind) == Kind::Name && term.kind == Kind::Name;
            let weight = if is_general(&term.key) || goes_on { GENERAL_WEIGHT } else { 1.0 };
            shared += weight * other.likeness(term);
            whole += weight;
        }
        if whole == 0.0 { 0.0 } else { shared / whole }
    }

    /// The terms before the first verb or value, which name the thing that is spoken of.
    pub(super) fn head(&self) -> &[Term] {
        let first = self.terms.iter().position(Term::is_word_or_name).unwrap_or(0);
        let length = self.terms[first..].iter().position(is_verb_or_break);
        &self.terms[..length.map_or(first + 1, |length| first + length).min(self.terms.len())]
    }

    pub(super) fn values(&self) -> impl Iterator<Item = Value> {
        self.terms.iter().filter_map(Term::value)
    }

    /// The measures that both have, of which this claim has a value that `other` lacks.
    pub(super) fn other_values(&self, other: &Self) -> Vec<Measure> {
        let is_new = |&(at, value): &(usize, Value)| {
            let is_comparable = other.values().any(|own| own.0 == value.0) && !self.counts_something_else(at, other);
            is_comparable && other.values().all(|own| own != value)
        };
        let values = self.terms.iter().enumerate().filter_map(|(at, term)| Some((at, term.value()?)));
        values.filter(is_new).map(|(_, (measure, _))| measure).collect()
    }

    /// Whether the term at `at` is a plain number of something that `other` does not speak of: "4 CPUs", "Ubuntu 22".
    fn counts_something_else(&self, at: usize, other: &Self) -> bool {
        let unit = self.terms.get(at + 1).filter(|next| next.is_word_or_name() && !next.key.starts_with(is_han));
        let name = self.terms[..at].last().filter(|previous| previous.kind == Kind::Name);
        let Some((Measure::Count, count)) = self.terms[at].value() else { return false };
        // Two words for what is counted may mean the same, if the numbers are of one size.
        let is_near = |(measure, own): Value| measure == Measure::Count && own.max(count) <= 4.0 * own.min(count);
        name.is_some_and(|name| other.lacks(name))
            || (unit.is_some_and(|unit| other.lacks(unit)) && !other.values().any(is_near))
    }

    fn clauses(&self) -> impl Iterator<Item = &[Term]> {
        self.terms.split(|term| term.kind == Kind::Break)
    }

    pub(super) fn has_denial(&self) -> bool {
        self.clauses().any(is_denial)
    }

    /// Whether this claim denies what `other` affirms: most of what follows a negation.
    pub(super) fn denies(&self, other: &Self) -> bool {
        let is_affirmed =
            |term: &Term| other.clauses().filter(|clause| !is_denial(clause)).flatten().any(|own| own.is_same_as(term));
        self.clauses().filter(|clause| is_denial(clause)).any(|clause| {
            let (before, after) = clause.split_at(clause.iter().position(|term| term.plays(Role::Not)).unwrap_or(0));
            // In "Deploys are not allowed", what is denied comes first.
            let denied = if after.iter().any(Term::says_something) { after } else { before };
            let (affirmed, others): (Vec<&Term>, Vec<&Term>) =
                denied.iter().filter(|term| term.says_something()).partition(|term| is_affirmed(term));
            !affirmed.is_empty() && affirmed.len() >= 2 * others.len()
        })
    }

    /// Whether this claim names as the former value what `other` gives, as in "moved from Vault".
    pub(super) fn leaves(&self, other: &Self) -> bool {
        self.first_after(|term| term.plays(Role::From)).is_some_and(|former| other.gives(former))
    }

    /// Whether this claim names as the new value what `other` gives, as in "moved to Vault".
    pub(super) fn arrives_at(&self, other: &Self) -> bool {
        let leads_to = |term: &Term| {
            term.key == "to" || (term.plays(Role::Change) && term.key.ends_with(['到', '至', '为', '成', '用']))
        };
        self.first_after(leads_to).is_some_and(|new| other.gives(new))
    }

    /// The first word, name or value after a term that `is_mark`.
    fn first_after(&self, is_mark: impl Fn(&Term) -> bool) -> Option<&Term> {
        self.terms.iter().skip_while(|term| !is_mark(term)).find(|term| term.says_something())
    }

    fn gives(&self, term: &Term) -> bool {
        self.terms.iter().any(|own| own.is_same_as(term))
    }

    /// Whether only one thing can stand in the gap: it follows a verb such as "is", or precedes a post. With `is_now`,
    /// one of the statements says "now".
    pub(super) fn has_room_for_one(&self, gap: &Range<usize>, is_now: bool) -> bool {
        let (before, rest) = self.terms.split_at(gap.start);
        let is_one_of_many = |term: &Term| ["a", "an", "member", "成员", "之一"].contains(&term.key.as_str());
        let Some(verb) = before.iter().rposition(|term| term.plays(Role::Is) || is_single_valued(&term.key)) else {
            let after = &rest[gap.len()..];
            let is_first = !before.iter().any(Term::is_word_or_name);
            let is_person =
                gap.len() <= 3 && after.first().is_some_and(|next| next.plays(Role::Is) || is_post(&next.key));
            return is_first
                && is_person
                && after.iter().any(|term| is_post(&term.key))
                && !after.iter().any(is_one_of_many);
        };
        let between = &before[verb + 1..];
        let is_passive = between.last().is_some_and(|last| last.key == "by");
        let is_direct = is_passive || between.iter().all(|term| term.kind != Kind::Word);
        (is_direct || is_now) && !between.iter().any(is_one_of_many)
    }

    /// How many of this claim's words that say which thing is meant `other` has too.
    pub(super) fn shared_words(&self, other: &Self) -> usize {
        let is_specific = |term: &&Term| {
            let is_one_character = term.key.chars().nth(1).is_none();
            term.is_word_or_name() && !is_general(&term.key) && !is_single_valued(&term.key) && !is_one_character
        };
        self.terms.iter().filter(is_specific).filter(|term| !other.lacks(term)).count()
    }

    /// Whether both have the same two Chinese characters in a row, however they were cut into words.
    pub(super) fn shares_characters(&self, other: &Self) -> bool {
        let chars: Vec<char> = self.text.chars().collect();
        let mut pairs = chars.windows(2).filter(|pair| pair.iter().all(|&c| is_han(c))).map(String::from_iter);
        pairs.any(|pair| !is_general(&pair) && other.text.contains(&pair))
    }

    /// Whether the thing that is spoken of has a number that `other` lacks, as "printer 2" or "Q3" does.
    pub(super) fn has_other_label(&self, other: &Self) -> bool {
        let start = self.terms.iter().take_while(|term| !is_verb_or_break(term)).filter(|term| term.says_something());
        let is_label = |term: &Term| term.kind == Kind::Name && term.key.contains(|c: char| c.is_ascii_digit());
        start.take(5).any(|term| is_label(term) && other.lacks(term))
    }

    pub(super) fn shares_single_valued(&self, other: &Self) -> bool {
        self.terms.iter().any(|term| is_single_valued(&term.key) && !other.lacks(term))
    }

    /// Whether there is room for many things in the gap, as there is after "supports" or "can".
    pub(super) fn has_room_for_many(&self, gap: &Range<usize>) -> bool {
        let since_verb = self.terms[..gap.start].iter().rev().take_while(|term| !term.plays(Role::Is));
        since_verb.take(3).any(|term| is_many_valued(&term.key))
    }

    pub(super) fn has_other_value_in_head(&self, other: &Self) -> bool {
        self.terms
            .iter()
            .take(self.terms.iter().position(is_verb_or_break).unwrap_or(0))
            .any(|term| term.value().is_some() && !other.gives(term))
    }

    pub(super) fn has_other_name(&self, other: &Self) -> bool {
        self.terms.iter().any(|term| term.kind == Kind::Name && other.lacks(term))
    }

    /// Whether both have a post, and this claim has nothing else that `other` lacks but who holds it.
    pub(super) fn fills_post_otherwise(&self, other: &Self) -> bool {
        let mut own = self.terms.iter().enumerate().filter(|(_, term)| other.lacks(term)).peekable();
        let is_holder = |(at, term): (usize, &Term)| {
            term.kind == Kind::Name || (at == 0 && self.terms.get(1).is_some_and(|next| is_post(&next.key)))
        };
        self.terms.iter().any(|term| is_post(&term.key) && !other.lacks(term))
            && own.peek().is_some()
            && own.all(is_holder)
    }

    pub(super) fn other_words(&self, other: &Self) -> usize {
        self.terms.iter().filter(|term| other.lacks(term) && !is_general(&term.key)).count()
    }

    pub(super) fn has_other_word(&self, other: &Self) -> bool {
        self.terms.iter().any(|term| other.lacks(term))
    }

    /// Whether `other` lacks the first word, which mostly says which thing is meant.
    pub(super) fn starts_apart(&self, other: &Self) -> bool {
        self.terms
            .iter()
            .find(|term| term.is_word_or_name())
            .is_some_and(|first| other.likeness(first) < 0.4 || (first.kind == Kind::Name && other.lacks(first)))
    }
}

fn is_verb_or_break(term: &Term) -> bool {
    matches!(term.kind, Kind::Role(Role::Verb | Role::Is | Role::Change | Role::Not) | Kind::Break)
}

/// Two negations affirm. One with a bound, as in "not more than 3", sets a limit and denies nothing.
fn is_denial(clause: &[Term]) -> bool {
    let is_bound = |term: &Term| term.plays(Role::Above) || term.plays(Role::Below);
    clause.iter().filter(|term| term.plays(Role::Not)).count() % 2 == 1 && !clause.iter().any(is_bound)
}
