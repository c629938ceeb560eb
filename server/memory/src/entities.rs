//! The graph of records and what they are about: subjects, tags, links, and mentions of those.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_record::Record;
use ymem_text::{byte_of_char, name_key};

/// How many of the best-ranked records are seeds. Other records rank higher if they share an entity with a seed.
const SEEDS: usize = 3;
const NODES: usize = 60;
/// Only this many characters of a statement are searched for mentions.
const READ_CHARS: usize = 2000;

/// Whether `text`, which must be a [`name_key`], has `entity` as a whole word: `start` does not mention `art`.
fn mentions(text: &str, entity: &str) -> bool {
    let joins = |inner: Option<char>, outer: Option<char>| {
        [inner, outer].iter().all(|c| c.is_some_and(|c| c.is_ascii_alphanumeric()))
    };
    entity.chars().nth(1).is_some()
        && text.match_indices(entity).any(|(at, _)| {
            !joins(entity.chars().next(), text[..at].chars().next_back())
                && !joins(entity.chars().next_back(), text[at + entity.len()..].chars().next())
        })
}

/// The record's own entities, and those in `known` that its statement mentions.
fn of<'a>(record: &'a Record, known: &[&'a str]) -> BTreeSet<&'a str> {
    let own = record.facts.entities.iter().map(String::as_str);
    if known.is_empty() {
        return own.collect();
    }
    let text = name_key(&record.statement[..byte_of_char(&record.statement, READ_CHARS)]);
    own.chain(known.iter().copied().filter(|entity| mentions(&text, entity))).collect()
}

/// Whether the record counts for this node of the graph.
pub(crate) fn is_about(record: &Record, entity: &str) -> bool {
    let entity = name_key(entity.trim());
    of(record, &[&entity]).contains(entity.as_str())
}

/// For each record in `ranked`, the entities that it shares with the query or with a seed other than itself. A seed
/// also counts those that it shares with any other record.
pub(crate) fn shared(query: &str, ranked: &[&Record]) -> Vec<Vec<String>> {
    let known: BTreeSet<&str> = ranked.iter().flat_map(|record| &record.facts.entities).map(String::as_str).collect();
    let known = Vec::from_iter(known);
    let query = name_key(query);
    let each: Vec<BTreeSet<&str>> = ranked.iter().map(|record| of(record, &known)).collect();
    let is_shared = |index: usize, entity: &&str| {
        let is_linked =
            |other: usize| other != index && each[other].contains(entity) && (other < SEEDS || index < SEEDS);
        mentions(&query, entity) || (0..each.len()).any(is_linked)
    };
    (0..ranked.len())
        .map(|index| {
            each[index].iter().filter(|entity| is_shared(index, entity)).map(|entity| (*entity).to_owned()).collect()
        })
        .collect()
}

/// The entities of the seeds, which are used to find related records.
pub(crate) fn of_the_best<'a>(ranked: impl Iterator<Item = &'a Record>) -> BTreeSet<&'a str> {
    ranked.take(SEEDS).flat_map(|record| &record.facts.entities).map(String::as_str).collect()
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Graph {
    /// The commonest entities.
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Node {
    name: String,
    records: usize,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Edge {
    from: String,
    to: String,
    /// How many are about both.
    records: usize,
}

pub(crate) fn graph(records: &[Record]) -> Graph {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for entity in records.iter().flat_map(|record| &record.facts.entities) {
        *counts.entry(entity).or_default() += 1;
    }
    let mut known: Vec<&str> = counts.keys().copied().collect();
    known.sort_by_key(|entity| (std::cmp::Reverse(counts[entity]), *entity));
    known.truncate(NODES);
    let mut nodes = BTreeMap::<&str, usize>::new();
    let mut edges = BTreeMap::<(&str, &str), usize>::new();
    for record in records {
        let own: Vec<&str> = of(record, &known).into_iter().filter(|entity| known.contains(entity)).collect();
        for (index, entity) in own.iter().enumerate() {
            *nodes.entry(entity).or_default() += 1;
            for other in own[index + 1..].iter() {
                *edges.entry((entity, other)).or_default() += 1;
            }
        }
    }
    Graph {
        nodes: nodes.into_iter().map(|(name, records)| Node { name: name.to_owned(), records }).collect(),
        edges: edges
            .into_iter()
            .map(|((from, to), records)| Edge { from: from.to_owned(), to: to.to_owned(), records })
            .collect(),
    }
}
