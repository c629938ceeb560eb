//! `recall` beside `search`, and the conflicts that `remember` finds.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::corpus::Prose;
use crate::engines::{Engine, Ymem};
use crate::harness::{Server, Site, each, labels};
use crate::measure::{Times, await_idle, timed};
use crate::relevance::{Set, mean, sets};
use crate::semantic;

const RECORDS: usize = 100_000;

pub fn run(data: Option<&Path>) {
    sets(data).for_each(|set| relevance(&set));
    speed();
}

pub fn conflicts() {
    println!("| Pairs | Model | Recall | Precision | With other pairs |\n|---|---|---|---|---|");
    for (part, has_model) in
        ["tuning-a", "tuning-b", "held-out"].into_iter().flat_map(|part| [(part, false), (part, true)])
    {
        let site = Site::with_memory();
        let source = json!({ "name": "mem", "dir": site.path("mem"), "memory": true, "semantic": has_model });
        let server = semantic::serve(site.configure(json!({ "sources": [source] }))).server.settled();
        let pairs = labels::lines(&format!("pairs-{part}"));
        let score = labels::score_conflicts(&server, &pairs, || {
            if has_model {
                semantic::await_vectors(&server)
            }
        });
        println!("| {part} | {has_model} | {:.3} | {:.3} | {} |", score.recall, score.precision, score.strays);
    }
}

struct Recalling {
    server: Server,
    /// The file that each record was made from, by its id.
    files: HashMap<String, String>,
}

impl Engine for Recalling {
    fn pid(&self) -> u32 {
        self.server.pid()
    }

    fn ask(&self, query: &str, scope: Option<&str>) -> Vec<u8> {
        self.server.call("recall", json!({ "query": query, "source": scope })).to_string().into_bytes()
    }

    fn paths(&self, reply: &[u8]) -> Vec<String> {
        each(&serde_json::from_slice::<Value>(reply).unwrap()["results"], "id")
            .iter()
            .map(|id| self.files[id].clone())
            .collect()
    }
}

fn relevance(set: &Set) {
    let searched = mean(&set.score(&Ymem { per_document: "1", ..Ymem::index(&set.corpus.site()) }).ndcg);
    let site = Site::empty();
    let source = |(name, _): &(String, _)| {
        std::fs::create_dir(site.path(name)).unwrap();
        json!({ "name": name, "dir": site.path(name), "memory": true })
    };
    let server =
        site.configure(json!({ "sources": set.corpus.sources.iter().map(source).collect::<Vec<_>>() })).serve();
    let remember = |(source, dir, path): (&str, &Path, String)| {
        let statement = std::fs::read_to_string(dir.join(&path)).unwrap();
        (server.remember(json!({ "statement": statement, "source": source }))["id"].as_str().unwrap().to_owned(), path)
    };
    let files = set.corpus.files().into_iter().map(remember).collect();
    let recalled = mean(&set.score(&Recalling { server, files }).ndcg);
    println!(
        "{}: nDCG@10 {searched:.4} by search, {recalled:.4} by remember and recall ({:+.4})",
        set.name,
        recalled - searched
    );
}

/// A tenth of the records are private to ten agents, and the caller is one of them.
fn speed() {
    let (site, mut prose, mut queries) = (Site::with_memory(), Prose::new(), Vec::new());
    let mut statements = Vec::new();
    for n in 0..RECORDS {
        let (subject, text) = prose.note(n % 4 == 0, 1);
        let statement: String = text.lines().last().unwrap().chars().take(200).collect();
        let (tree, kind) =
            if n % 10 == 0 { (format!("private/agent{}/", n / 10 % 10), "pref") } else { (String::new(), "fact") };
        let header = format!(
            "ymem: 1\nid: m{n}\ntype: {kind}\nsubject: {subject:?}\nscope: global\ntags: [t{}]\nupdated: 2026-08-04T00:00:00Z",
            n % 500
        );
        site.write(&format!("mem/{tree}records/r{n}.md"), format!("---\n{header}\n---\n{statement}\n"));
        statements.extend((n % 1001 == 0).then(|| format!("{statement} {n}")));
        queries.extend((n % 201 == 0).then_some(subject));
    }
    let (Ymem { mut server, .. }, seconds) = timed(|| Ymem::index(&site));
    await_idle(server.pid());
    server.act_as("agent3");
    let time = |tool: &str| Times::of(&queries, |query| drop(server.call(tool, json!({ "query": query }))));
    let (search, recall) = (time("search"), time("recall"));
    let remember = Times::of(&statements, |statement| drop(server.remember(json!({ "statement": statement }))));
    println!("{RECORDS} records, indexed in {seconds:.1} s; over MCP, in ms:");
    for (tool, times) in [("search", &search), ("recall", &recall), ("remember", &remember)] {
        println!("  {tool}: p50 {:.2}, p99 {:.2}", times.p50(), times.p99());
    }
    println!("  recall ÷ search at p50: {:.2}x", recall.p50() / search.p50());
}
