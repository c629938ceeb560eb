//! A statement as a row of terms: words that say what it is about, names, values, and words that play a part.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use ymem_text::{byte_of_char, fold, han_words};

use super::lexicon::{PHRASES, Role, is_numbered, meaning_of, role_of};
use super::values::{self, Value};

/// An address, a path, a version, or letters with digits: `ops@example.com`, `/srv/data`, `1.2.3`, `us-east-1`, `三号`.
static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"[a-z0-9._+-]*[@/][a-z0-9][a-z0-9._/@:-]*[a-z0-9]",
        r"[a-z]+://[!-~]*[a-z0-9]",
        r"[a-z][a-z0-9-]+(?:\.[a-z][a-z0-9-]+)+",
        r"[0-9]+(?:\.[0-9]+){2,}",
        r"[a-z][a-z_-]*[0-9](?:[a-z0-9_.-]*[a-z0-9])?",
        r"[0-9]+[a-z]*(?:-[0-9]+)+",
        r"第[0-9一二三四五六七八九十]+|[0-9一二三四五六七八九十]+ ?(?:[号线期]|季度)",
    ];
    Regex::new(&format!("^(?:{})", forms.join("|"))).expect("the patterns are tested")
});

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Kind {
    Word,
    Name,
    Value(Value),
    Role(Role),
    /// The end of a clause.
    Break,
}

#[derive(Clone, PartialEq, Debug)]
pub(super) struct Term {
    /// For a word or a name, a key that is equal for words of one meaning. For others, the folded text.
    pub key: String,
    pub kind: Kind,
}

impl Term {
    pub fn is_word_or_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Name)
    }

    pub fn value(&self) -> Option<Value> {
        if let Kind::Value(value) = self.kind { Some(value) } else { None }
    }

    pub fn says_something(&self) -> bool {
        self.is_word_or_name() || self.value().is_some()
    }

    /// The stemmer leaves the plural of an abbreviation, such as "PDFs", so that is allowed for here.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match self.value() {
            Some(value) => other.value() == Some(value),
            None => self.key.trim_end_matches('s') == other.key.trim_end_matches('s') && !self.key.is_empty(),
        }
    }

    pub fn plays(&self, role: Role) -> bool {
        self.kind == Kind::Role(role)
    }
}

pub(super) fn is_han(c: char) -> bool {
    ('\u{3400}'..='\u{9fff}').contains(&c)
}

pub(super) fn terms(text: &str) -> Vec<Term> {
    let folded = PHRASES.iter().fold(fold(text), |text, (phrase, words)| text.replace(phrase, words));
    let mut reader = Reader { names: capitalised(text), is_chinese: text.contains(is_han), terms: Vec::new() };
    // Chinese text is cut into words between the values, which the dictionary does not know.
    let mut run_start = 0;
    let mut at = 0;
    while let Some(c) = folded[at..].chars().next() {
        let rest = &folded[at..];
        let found = value_or_identifier(rest);
        if is_han(c) && found.is_none() {
            at += c.len_utf8();
            continue;
        }
        reader.add_chinese(&folded[run_start..at]);
        at += match found {
            Some((terms, length)) => {
                terms.into_iter().for_each(|term| reader.add_term(term));
                length
            }
            None if c.is_alphabetic() => {
                let length = rest.find(|c: char| !c.is_alphabetic() || is_han(c)).unwrap_or(rest.len());
                reader.add_other(&rest[..length]);
                length
            }
            None => {
                reader.terms.extend(",;.。:!?".contains(c).then(|| Term { key: String::new(), kind: Kind::Break }));
                c.len_utf8()
            }
        };
        run_start = at;
    }
    reader.add_chinese(&folded[run_start..]);
    reader.terms.pop_if(|last| last.kind == Kind::Break);
    reader.terms
}

/// The terms of the value or the identifier that `text` starts with, whichever is longer, and its length in bytes.
fn value_or_identifier(text: &str) -> Option<(Vec<Term>, usize)> {
    let identifier = IDENTIFIER.find(text).map(|found| found.as_str());
    match values::read(text).filter(|(_, length)| *length >= identifier.map_or(0, str::len)) {
        Some((values, length)) => {
            let term = |value| Term { key: text[..length].to_owned(), kind: Kind::Value(value) };
            Some((values.into_iter().map(term).collect(), length))
        }
        None => identifier.map(|name| (vec![Term { key: name.to_owned(), kind: Kind::Name }], name.len())),
    }
}

/// The folded words that are written as names. A sentence's first word counts only if what follows suggests a name.
fn capitalised(text: &str) -> HashSet<String> {
    let mut names = HashSet::new();
    for sentence in text.split(['.', ';', ':', '!', '?']) {
        let words: Vec<&str> =
            sentence.split(|c: char| !c.is_alphanumeric() || is_han(c)).filter(|w| !w.is_empty()).collect();
        let is_capital = |word: &str| word.contains(char::is_uppercase);
        let starts_with_name = words.get(1).is_some_and(|next| is_capital(next) || ["s", "is", "has"].contains(next));
        let inner = words.iter().skip(usize::from(!starts_with_name));
        names.extend(inner.filter(|word| is_capital(word)).map(|word| fold(word)));
    }
    names
}

struct Reader {
    names: HashSet<String>,
    /// In Chinese text, a word in Latin letters is a name.
    is_chinese: bool,
    terms: Vec<Term>,
}

impl Reader {
    fn add_term(&mut self, mut term: Term) {
        let has_verb =
            self.terms.iter().any(|term| matches!(term.kind, Kind::Role(Role::Verb | Role::Is | Role::Change)));
        let is_count = matches!(term.kind, Kind::Value((values::Measure::Count, _)));
        let words = self.terms.iter().filter(|term| term.is_word_or_name()).count();
        // A number names a thing if it follows the first word, as in "Printer 2", or a noun such as "room".
        let labels = |last: &Term| {
            (words == 1 && term.key.len() <= 3 && last.is_word_or_name()) || (words <= 2 && is_numbered(&last.key))
        };
        if is_count && !has_verb && self.terms.last().is_some_and(labels) {
            term.kind = Kind::Name;
        }
        self.terms.push(term);
    }

    fn add_other(&mut self, word: &str) {
        let is_name = self.is_chinese || self.names.contains(word);
        match word.len() {
            // The A of "plan A" is no article.
            1 if is_name && !self.terms.is_empty() && word != "i" => {
                self.terms.push(Term { key: word.to_owned(), kind: Kind::Name })
            }
            _ => self.add_word(word, if is_name { Kind::Name } else { Kind::Word }),
        }
    }

    fn add_chinese(&mut self, run: &str) {
        if run.is_empty() {
            return;
        }
        for (word, tag) in han_words(run) {
            let is_name = ["nr", "ns", "nt", "nz"].iter().any(|proper| tag.starts_with(proper));
            let kind = if is_name { Kind::Name } else { Kind::Word };
            let (first, rest) = word.split_at(byte_of_char(word, 1));
            // The dictionary joins words that count apart here: a negation with what it denies, two small words, and
            // the halves of a compound.
            let parts = match word.chars().count() {
                _ if role_of(word).is_some() => None,
                2.. if ["不", "没", "未"].contains(&first) => Some((first, rest)),
                2 if role_of(first).is_some() && role_of(rest).is_some() => Some((first, rest)),
                4 => Some(word.split_at(byte_of_char(word, 2))),
                _ => None,
            };
            for part in parts.map_or(vec![word], |(first, rest)| vec![first, rest]) {
                self.add_word(part, kind);
            }
        }
    }

    fn add_word(&mut self, word: &str, kind: Kind) {
        if let Some(role) = role_of(word) {
            // In 迁移需要 and 调整的, the word of change is a noun.
            let follows_noun = ["的", "是", "需要", "必须", "要", "前"].contains(&word);
            if let Some(last) = self.terms.last_mut().filter(|last| follows_noun && last.plays(Role::Change)) {
                last.kind = Kind::Word;
            }
            let roles = if role == Role::End { &[Role::Change, Role::Not][..] } else { &[role] };
            return self.terms.extend(roles.iter().map(|&role| Term { key: word.to_owned(), kind: Kind::Role(role) }));
        }
        let (key, is_opposite) = meaning_of(word);
        self.terms.extend(is_opposite.then(|| Term { key: String::new(), kind: Kind::Role(Role::Not) }));
        self.terms.push(Term { key, kind });
    }
}
