//! A query's terms and phrases, and a set of files, in OpenSearch's language.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use roaring::RoaringBitmap;
use serde_json::{Value, json};
use ymem_index::{FileKey, IndexError, Supplied};
use ymem_query::{Matcher, Pattern, Phrase, Term};
use ymem_ranking::weights::HEADING;
use ymem_text::TokenKind;

use crate::schema::placed;

/// How a term of the query stands in the text.
pub(crate) enum Needle<'a> {
    Token {
        text: &'a str,
        kind: TokenKind,
    },
    /// The terms that match, and the stems of the words that do.
    Pattern {
        pattern: &'a Pattern,
        stems: BTreeSet<String>,
    },
    /// A synonym.
    Phrase(&'a Phrase),
    /// A date or two words run together, which only a file's names can hold.
    Name(&'a str),
}

impl<'a> Needle<'a> {
    /// `None` if only the shard can find the term.
    pub fn of(term: &'a Term, supplied: &Supplied<'_>) -> Result<Option<Self>, IndexError> {
        if let Some(pattern) = term.pattern() {
            return Ok(Some(Self::Pattern { pattern, stems: supplied.stems(pattern)? }));
        }
        Ok(match (&term.matcher, term.kind) {
            (Matcher::Exact, Some(kind)) => Some(Self::Token { text: &term.text, kind }),
            (Matcher::Exact, None) => Some(Self::Name(&term.text)),
            (Matcher::Phrase(phrase), _) => Some(Self::Phrase(phrase)),
            _ => None,
        })
    }

    /// Whether the cluster must count it. The shard counts names, and also phrases, whose passages it is given.
    pub fn is_counted_here(&self) -> bool {
        matches!(self, Self::Token { .. } | Self::Pattern { .. })
    }

    /// The passages whose own text holds it.
    pub fn in_text(&self) -> Vec<Value> {
        match self {
            Self::Token { text, kind } => vec![term(if kind.has_position() { "body" } else { "grams" }, text, 1.0)],
            Self::Pattern { pattern, stems } => matching("body", pattern, stems),
            Self::Phrase(own) => vec![phrase(own)],
            Self::Name(_) => Vec::new(),
        }
    }

    pub fn in_passage(&self) -> Vec<Value> {
        let mut clauses = self.in_text();
        if let Self::Token { text, kind } = self
            && *kind != TokenKind::Char
        {
            clauses.push(term("heading", text, HEADING));
        }
        clauses
    }

    pub fn in_file(&self) -> Vec<Value> {
        match self {
            Self::Token { text, kind } => {
                let field = if kind.has_position() { "file_body" } else { "file_grams" };
                vec![term(field, text, 1.0), term("names", text, 1.0)]
            }
            Self::Pattern { pattern, stems } => {
                [matching("file_body", pattern, stems), matching("names", pattern, stems)].concat()
            }
            Self::Name(text) => vec![term("names", text, 1.0)],
            Self::Phrase(_) => Vec::new(),
        }
    }
}

pub(crate) fn term(field: &str, text: &str, boost: f32) -> Value {
    json!({ "term": { field: { "value": text, "boost": boost } } })
}

fn matching(field: &str, pattern: &Pattern, stems: &BTreeSet<String>) -> Vec<Value> {
    /// OpenSearch takes no longer list.
    const MAX_TERMS: usize = 65_536;
    let others: Vec<&String> = stems.iter().filter(|stem| !pattern.matches(stem)).take(MAX_TERMS).collect();
    let regex = json!({ "regexp": { field: { "value": pattern.regex(), "flags": "NONE" } } });
    // A plain `regexp` or `terms` clause gives every match the same score. This one also scores by frequency, but
    // only for a few of the matching terms.
    let scored = json!({ "value": pattern.regex(), "flags": "NONE", "rewrite": "top_terms_blended_freqs_8" });
    vec![regex, json!({ "terms": { field: others } }), json!({ "regexp": { field: scored } })]
}

pub(crate) fn phrase(phrase: &Phrase) -> Value {
    // OpenSearch would take two terms at one position as alternatives. The longer, such as `c++`, implies the other.
    let mut shortest_first: Vec<(usize, &str)> = phrase.terms.iter().map(|(at, term)| (*at, term.as_str())).collect();
    shortest_first.sort_by_key(|(_, term)| term.len());
    let by_position: BTreeMap<usize, &str> = shortest_first.into_iter().collect();
    json!({ "match_phrase": { "body": placed(by_position.into_iter()) } })
}

/// It matches nothing if there are no clauses.
pub(crate) fn any_of(clauses: Vec<Value>, boost: f32) -> Value {
    if clauses.is_empty() {
        json!({ "match_none": {} })
    } else {
        json!({ "bool": { "should": clauses, "boost": boost } })
    }
}

/// The files that a query is limited to.
pub(crate) struct Selection {
    /// A Roaring bitmap in Base64, or `None` for all files.
    pub bitmap: Option<String>,
}

impl Selection {
    pub fn new(files: Option<Vec<FileKey>>) -> Self {
        let encode = |mut files: Vec<FileKey>| {
            files.sort_unstable();
            let mut bytes = Vec::new();
            // Writing to memory cannot fail.
            let _ = RoaringBitmap::from_iter(files).serialize_into(&mut bytes);
            base64::engine::general_purpose::STANDARD.encode(bytes)
        };
        Self { bitmap: files.map(encode) }
    }

    pub fn limit(&self, query: Value) -> Value {
        let Some(bitmap) = &self.bitmap else { return query };
        json!({ "bool": { "must": query, "filter": { "terms": { "file": [bitmap], "value_type": "bitmap" } } } })
    }
}
