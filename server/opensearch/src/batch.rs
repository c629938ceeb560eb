//! Sends changes to an index. Sending one twice, or ahead of its turn, does no harm.

use std::time::Instant;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use ymem_index::{Describer, File, PassageTokens, file_key, read_tokens, sort_time};
use ymem_model::ClusterFault;

use crate::error::{ClusterError, Result};
use crate::index::{Index, WRITE_TIMEOUT};
use crate::schema::{counted, listed, placed};

/// A bulk request is sent when it is this large, so a large file takes several.
const REQUEST_BYTES: usize = 4 << 20;

/// Changes of the store that become searchable together.
pub struct Batch<'a> {
    index: &'a Index,
    /// `None` gives each request a time of its own.
    deadline: Option<Instant>,
    lines: String,
    /// The first change of each path that may have an older revision there.
    replaced: Vec<u64>,
    /// The sequence numbers of those paths' latest changes.
    changes: Vec<u64>,
}

type Counts = FxHashMap<String, u32>;

impl<'a> Batch<'a> {
    pub fn new(index: &'a Index, deadline: Option<Instant>) -> Self {
        Self { index, deadline, lines: String::new(), replaced: Vec::new(), changes: Vec::new() }
    }

    /// Deletes what came before the change `seq` of the path whose first change was `origin`.
    pub fn replace(&mut self, origin: u64, seq: u64) {
        if origin < seq {
            self.replaced.push(origin);
            self.changes.push(seq);
        }
    }

    /// The file's revision is the sequence number of its change.
    pub fn add(&mut self, origin: u64, file: &File<'_>, describer: &mut Describer) -> Result<()> {
        let mut body = Counts::default();
        let mut grams = Counts::default();
        let mut number = 0;
        let of_file = describer.tokens_of(file, |tokens| {
            count(tokens.body, &mut body);
            count(tokens.grams, &mut grams);
            self.push(origin, file, &passage_id((file_key(file.revision), number)), passage_document(number, tokens))?;
            number += 1;
            Ok(())
        })?;
        let whole = json!({
            "file_body": counted(body.iter()),
            "file_grams": counted(grams.iter()),
            "names": listed(terms(&of_file.names)),
            "date": sort_time(of_file.day, file.facts.mtime_ns),
        });
        self.push(origin, file, &file_key(file.revision).to_string(), whole)
    }

    /// Makes the batch searchable. The index then has every change up to `position`, if that is given.
    pub fn finish(mut self, position: Option<u64>) -> Result<()> {
        self.send()?;
        self.delete_replaced()?;
        position.iter().try_for_each(|&position| self.index.set_position(position, self.deadline()))?;
        self.index.refresh(self.deadline())
    }

    fn deadline(&self) -> Instant {
        self.deadline.unwrap_or_else(|| Instant::now() + WRITE_TIMEOUT)
    }

    fn push(&mut self, origin: u64, file: &File<'_>, id: &str, mut document: Value) -> Result<()> {
        document["file"] = file_key(file.revision).into();
        document["mtime"] = file.facts.mtime_ns.into();
        document["change"] = file.revision.into();
        document["origin"] = origin.into();
        // A file's documents share a shard, so that counting them needs no merge.
        let action = json!({ "index": { "_id": id, "routing": origin.to_string() } });
        self.lines += &format!("{action}\n{document}\n");
        if self.lines.len() >= REQUEST_BYTES { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let line = format!(
            "POST /{}/_bulk?require_alias=true&filter_path=errors,items.*.error,items.*.status",
            self.index.write_alias()
        );
        let reply: Value = self.index.cluster.call(&line, &self.lines, self.deadline())?;
        self.lines.clear();
        if reply["errors"] == false {
            return Ok(());
        }
        let mut items = reply["items"].as_array().into_iter().flatten().map(|item| &item["index"]);
        Err(match items.find(|item| !item["error"].is_null()) {
            Some(item) => ClusterError::of_reply(item["status"].as_u64().unwrap_or(0) as u16, &item["error"]),
            None => ClusterError::new(ClusterFault::Failed, "its reply to a bulk request is not OpenSearch's"),
        })
    }

    /// A revision that is newer than the whole batch was sent ahead, and stays.
    fn delete_replaced(&self) -> Result<()> {
        let Some(last) = self.changes.iter().max() else { return Ok(()) };
        let query = json!({ "bool": {
            "filter": [{ "terms": { "origin": self.replaced } }, { "range": { "change": { "lt": last } } }],
            "must_not": { "terms": { "change": self.changes } },
        } });
        let line = format!("POST /{}/_delete_by_query?conflicts=proceed", self.index.name);
        let reply: Value = self.index.cluster.call(&line, &json!({ "query": query }).to_string(), self.deadline())?;
        match reply["failures"].get(0) {
            Some(failure) => Err(ClusterError::of_reply(500, &failure["cause"])),
            None => Ok(()),
        }
    }
}

pub(crate) fn passage_id((file, number): ymem_index::ClusterPassage) -> String {
    format!("{file}-{number}")
}

fn terms(tokens: &str) -> impl Iterator<Item = &str> {
    read_tokens(tokens).map(|(_, term)| term)
}

fn count(tokens: &str, counts: &mut Counts) {
    for term in terms(tokens) {
        match counts.get_mut(term) {
            Some(count) => *count += 1,
            None => drop(counts.insert(term.to_owned(), 1)),
        }
    }
}

fn passage_document(number: u32, PassageTokens { body, grams, heading, linked }: PassageTokens<'_>) -> Value {
    let times = |tokens: &str, term: &str| terms(tokens).filter(|own| *own == term).count();
    let only_linked = terms(linked).filter(|term| times(linked, term) >= times(body, term));
    json!({
        "number": number,
        "body": placed(read_tokens(body)),
        "grams": listed(terms(grams)),
        "heading": listed(terms(heading)),
        "linked": listed(terms(linked)),
        "only_linked": listed(only_linked),
    })
}
