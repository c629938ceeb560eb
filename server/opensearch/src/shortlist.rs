//! Has the cluster choose the files that are worth scoring exactly. It ranks them by its own BM25.

use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::{Value, json};
use ymem_index::{FileKey, LeafRequest, Sort, Supplied};

use crate::error::Result;
use crate::index::Index;
use crate::schema::MAX_HITS;

/// Each list has this many times as many files as the search wants.
const MARGIN: usize = 2;
/// The first request for passages expects this many of each file.
const PASSAGES_PER_FILE: usize = 3;
/// A list that has too few distinct files is asked for again, so many times as long.
const GROWTH: usize = 8;

#[derive(Default)]
pub(crate) struct Shortlist {
    /// Best first.
    pub files: Vec<FileKey>,
    /// How many documents match, up to the limit that was asked for.
    pub total: usize,
    /// The newest revision that the cluster has named.
    pub newest: FileKey,
}

#[derive(Deserialize)]
struct Reply {
    hits: Hits,
}

#[derive(Deserialize)]
struct Hits {
    total: Total,
    hits: Vec<Hit>,
}

#[derive(Deserialize)]
struct Total {
    value: usize,
}

#[derive(Deserialize)]
struct Hit {
    fields: Fields,
}

#[derive(Deserialize)]
struct Fields {
    file: [FileKey; 1],
}

pub(crate) struct Chooser<'a> {
    pub index: &'a Index,
    pub supplied: &'a Supplied<'a>,
    pub request: &'a LeafRequest,
    pub deadline: Instant,
}

impl Chooser<'_> {
    /// The first files in the order of the search. `query` is about whole files, which are counted up to `count_to`.
    pub fn by_file(&self, query: Value, count_to: usize) -> Result<Shortlist> {
        let by_date = match self.request.sort {
            Sort::Best => None,
            Sort::Newest => Some(json!({ "date": "desc" })),
            Sort::Oldest => Some(json!({ "date": "asc" })),
        };
        let order: Vec<Value> = by_date.into_iter().chain(best_first()).collect();
        self.first(json!({ "query": query, "sort": order, "track_total_hits": count_to }), 1)
    }

    /// The files of the best passages.
    pub fn by_passage(&self, query: Value) -> Result<Shortlist> {
        self.first(json!({ "query": query, "sort": best_first(), "track_total_hits": 1 }), PASSAGES_PER_FILE)
    }

    fn first(&self, mut request: Value, hits_per_file: usize) -> Result<Shortlist> {
        request["stored_fields"] = "_none_".into();
        request["docvalue_fields"] = json!(["file"]);
        let mut size = (self.request.files * MARGIN * hits_per_file).min(MAX_HITS);
        loop {
            request["size"] = size.into();
            let Hits { total, hits } = self.index.rank::<Reply>(&request, self.deadline)?.hits;
            let keys: Vec<FileKey> = hits.iter().map(|hit| hit.fields.file[0]).collect();
            let (files, distinct) = self.distinct(&keys);
            // Only copies make a list longer. The passages of a few long files may fill one, and those files are the best.
            let has_enough = distinct >= self.request.files || distinct == files.len();
            if has_enough || keys.len() < size || size == MAX_HITS {
                return Ok(Shortlist { files, total: total.value, newest: keys.into_iter().max().unwrap_or(0) });
            }
            size = (size * GROWTH).min(MAX_HITS);
        }
    }

    /// The first of the files that the shard has, and how many of those are no copy of another.
    fn distinct(&self, keys: &[FileKey]) -> (Vec<FileKey>, usize) {
        let mut seen = FxHashSet::default();
        let mut by_content = FxHashMap::<u64, usize>::default();
        let mut files = Vec::new();
        let mut distinct = 0;
        for &key in keys.iter().filter(|&&key| seen.insert(key)) {
            let Some(content) = self.supplied.content(key) else { continue };
            let copies = by_content.entry(content).or_default();
            if *copies <= self.request.files * MARGIN {
                files.push(key);
            }
            if *copies == 0 {
                distinct += 1;
            }
            // A file whose content is 0 is not compared, so it is never a copy.
            if content != 0 {
                *copies += 1;
            }
            if distinct == self.request.files * MARGIN {
                break;
            }
        }
        (files, distinct)
    }
}

/// Ties go to the newer file, as in a shard, so that a longer list for a later page begins with the same files.
fn best_first() -> [Value; 2] {
    [json!("_score"), json!({ "mtime": "desc" })]
}
