//! Exact counts from a cluster: of the files and passages that hold a term, and of all that matches a query.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::clauses::{Selection, any_of};
use crate::error::Result;
use crate::index::Index;
use crate::schema::MAX_HITS;

/// OpenSearch takes 1,024 clauses in a query, and each of these has up to four.
const QUERIES_PER_REQUEST: usize = 200;
const MAX_CACHED: usize = 100_000;

/// Counts by a hash of the query and the selection. They hold until the index changes.
#[derive(Default)]
pub(crate) struct CountCache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    changes: u64,
    counts: HashMap<u64, u64>,
}

impl CountCache {
    pub fn clear(&self) {
        let mut cached = self.0.lock();
        *cached = Cached { changes: cached.changes + 1, counts: HashMap::new() };
    }
}

#[derive(Deserialize)]
pub(crate) struct Aggregated<T> {
    pub aggregations: Groups<T>,
}

/// Every aggregation here is called `groups`.
#[derive(Deserialize)]
pub(crate) struct Groups<T> {
    pub groups: Buckets<T>,
}

#[derive(Deserialize)]
pub(crate) struct Buckets<T> {
    pub buckets: Vec<T>,
}

#[derive(Deserialize)]
pub(crate) struct Count {
    pub doc_count: u64,
}

#[derive(Deserialize)]
pub(crate) struct Group {
    /// The value of each field.
    pub key: BTreeMap<String, u32>,
    pub doc_count: usize,
}

/// How many of the selected documents match each of the `queries`.
pub(crate) fn count(index: &Index, selection: &Selection, queries: &[Value], deadline: Instant) -> Result<Vec<u64>> {
    let mut of_selection = DefaultHasher::new();
    selection.bitmap.hash(&mut of_selection);
    let key = |query: &Value| {
        let mut hasher = of_selection.clone();
        query.hash(&mut hasher);
        hasher.finish()
    };
    let cached = index.counts.0.lock();
    let changes = cached.changes;
    let mut counts: Vec<Option<u64>> = queries.iter().map(|query| cached.counts.get(&key(query)).copied()).collect();
    drop(cached);

    let missing: Vec<usize> = (0..queries.len()).filter(|&at| counts[at].is_none()).collect();
    for places in missing.chunks(QUERIES_PER_REQUEST) {
        let filters: Vec<Value> = places.iter().map(|&at| queries[at].clone()).collect();
        let request = json!({
            "size": 0,
            "track_total_hits": false,
            "aggs": { "groups": { "filters": { "filters": filters } } },
            "query": selection.limit(any_of(filters, 1.0)),
        });
        let reply: Aggregated<Count> = index.search(&request, deadline)?;
        let mut cached = index.counts.0.lock();
        if cached.counts.len() > MAX_CACHED {
            cached.counts.clear();
        }
        for (&at, Count { doc_count }) in places.iter().zip(reply.aggregations.groups.buckets) {
            counts[at] = Some(doc_count);
            if cached.changes == changes {
                cached.counts.insert(key(&queries[at]), doc_count);
            }
        }
    }
    Ok(counts.into_iter().map(Option::unwrap_or_default).collect())
}

/// Groups every document that matches `query` by the values of its `fields`.
pub(crate) fn groups(index: &Index, query: Value, fields: &[&str], deadline: Instant) -> Result<Vec<Group>> {
    let sources: Vec<Value> = fields.iter().map(|field| json!({ *field: { "terms": { "field": field } } })).collect();
    let composite = json!({ "composite": { "size": MAX_HITS, "sources": sources } });
    let mut request = json!({ "size": 0, "track_total_hits": false, "query": query, "aggs": { "groups": composite } });
    let mut groups = Vec::new();
    loop {
        let page = index.search::<Aggregated<Group>>(&request, deadline)?.aggregations.groups.buckets;
        let after = page.last().filter(|_| page.len() == MAX_HITS).map(|last| json!(last.key));
        groups.extend(page);
        match after {
            Some(after) => request["aggs"]["groups"]["composite"]["after"] = after,
            None => return Ok(groups),
        }
    }
}

impl Group {
    pub fn value(&self, field: &str) -> u32 {
        self.key.get(field).copied().unwrap_or_default()
    }
}
