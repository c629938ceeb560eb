//! The fields of an index, and how analysed tokens reach them.
//!
//! A revision of a file is one document for each passage, and one for the whole. They are never changed, only deleted.

use serde_json::{Value, json};
use ymem_config::OpenSearch;
use ymem_ranking::weights::{B, K1};

/// Raise this when the fields or their meaning change. An index of another format is rebuilt.
pub(crate) const FORMAT: u32 = 1;

/// The most that one request can ask of a file, or of the index.
pub(crate) const MAX_PASSAGES: usize = 200;
pub(crate) const MAX_HITS: usize = 10_000;

/// It stands between the tokens of one position, and between a term and its count. No term holds a control character.
const JOINER: char = '\u{1}';
/// It stands for a position that has no token.
const GAP: &str = "\u{2}";

/// The body of the request that creates an index. `stamp` says what it is made from.
pub(crate) fn definition(config: &OpenSearch, stamp: &Value) -> Value {
    let analyzer = |filters: &[&str]| json!({ "tokenizer": "spaces", "filter": filters });
    let analysis = json!({
        "tokenizer": { "spaces": { "type": "whitespace", "max_token_length": 8192 } },
        "filter": {
            "stacked": { "type": "pattern_capture", "preserve_original": false, "patterns": [format!("([^{JOINER}]+)")] },
            "gaps": { "type": "stop", "stopwords": [GAP] },
            "counts": { "type": "delimited_term_freq", "delimiter": JOINER },
        },
        "analyzer": { "placed": analyzer(&["gaps", "stacked"]), "listed": analyzer(&[]), "counted": analyzer(&["counts"]) },
    });
    let tokens = |analyzer: &str| json!({ "type": "text", "analyzer": analyzer, "index_options": "freqs" });
    let properties = json!({
        // On every document: the file's key and mtime, the sequence number of its change, and that of its path's first.
        "file": { "type": "integer" },
        "mtime": { "type": "long", "index": false },
        "change": { "type": "long" },
        "origin": { "type": "long" },
        // On a passage. `linked` is only read back.
        "number": { "type": "integer" },
        "body": { "type": "text", "analyzer": "placed" },
        "grams": tokens("listed"),
        "heading": tokens("listed"),
        "only_linked": tokens("listed"),
        // On a whole file.
        "file_body": tokens("counted"),
        "file_grams": tokens("counted"),
        "names": tokens("listed"),
        "date": { "type": "long" },
    });
    json!({
        "settings": {
            "number_of_shards": config.shards,
            "number_of_replicas": config.replicas,
            "max_result_window": MAX_HITS,
            "max_inner_result_window": MAX_PASSAGES,
            "similarity": { "default": { "type": "BM25", "k1": K1, "b": B } },
            "analysis": analysis,
        },
        "mappings": {
            "_meta": stamp,
            "_source": { "excludes": ["file_body", "file_grams", "names", "only_linked"] },
            "dynamic": false,
            "properties": properties,
        },
    })
}

/// Writes tokens for the analyser `placed`. They are given with their positions, in order.
pub(crate) fn placed<'a>(tokens: impl Iterator<Item = (usize, &'a str)>) -> String {
    let mut text = String::new();
    let mut last = None;
    for (position, term) in tokens {
        match last.replace(position) {
            None => {}
            Some(last) if last == position => text.push(JOINER),
            Some(last) => {
                (last + 1..position).for_each(|_| text.extend([" ", GAP]));
                text.push(' ');
            }
        }
        text.push_str(term);
    }
    text
}

pub(crate) fn read_placed(text: &str) -> impl Iterator<Item = (u32, &str)> {
    (0..).zip(text.split(' ')).flat_map(|(position, terms)| terms.split(JOINER).map(move |term| (position, term)))
}

pub(crate) fn listed<'a>(terms: impl Iterator<Item = &'a str>) -> String {
    terms.collect::<Vec<_>>().join(" ")
}

pub(crate) fn counted<'a>(counts: impl Iterator<Item = (&'a String, &'a u32)>) -> String {
    counts.map(|(term, count)| format!("{term}{JOINER}{count} ")).collect()
}
