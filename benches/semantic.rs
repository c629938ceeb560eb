//! nDCG@10 with the default semantic model, and what the default reranker adds.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::corpus::Corpus;
use crate::engines::{Engine, Ymem};
use crate::harness::{Server, Site};
use crate::measure::timed;
use crate::relevance::{Set, sets};

const RERANKED_QUERIES: usize = 50;

/// Starts a server that searches all of `corpus` by meaning, with the user's own cache of models.
pub fn start(corpus: &Corpus, site: &Site) -> Ymem {
    let sources: Vec<Value> =
        corpus.sources.iter().map(|(name, dir)| json!({ "name": name, "dir": dir, "semantic": true })).collect();
    serve(site.configure(json!({ "sources": sources })))
}

pub fn serve(site: &Site) -> Ymem {
    let cache = std::env::var_os("HF_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cache/huggingface"), Into::into);
    Ymem {
        server: Server::start(site.program().arg("serve").env("HF_HOME", cache), &site.path("server.log")),
        per_document: "1",
    }
}

fn embedded(set: &Set, site: &Site) -> Ymem {
    let ymem = start(&set.corpus, site);
    await_vectors(&ymem.server);
    ymem
}

pub fn await_vectors(server: &Server) {
    while !server.is_embedded() || !server.health()["model_activity"].is_null() {
        assert_eq!(server.health()["model_errors"], json!([]));
        std::thread::sleep(Duration::from_millis(250));
    }
}

/// nDCG@10, any-hit R@5, and milliseconds for a query.
fn score(set: &Set, engine: &dyn Engine) -> (f64, f64, f64) {
    let ((ndcg, recall), seconds) = timed(|| set.score(engine));
    (ndcg, recall, seconds * 1000.0 / set.questions.len() as f64)
}

pub fn run(data: Option<&Path>) {
    println!("| Set | Keywords | Hybrid | Any-hit R@5 | Embedding | A query |\n|---|---|---|---|---|---|");
    for set in sets(data) {
        let site = set.corpus.site();
        let keywords = set.score(&Ymem { per_document: "1", ..Ymem::index(&site) }).0;
        let (ymem, seconds) = timed(|| embedded(&set, &site));
        let (ndcg, recall, each) = score(&set, &ymem);
        println!("| {} | {keywords:.4} | {ndcg:.4} | {recall:.4} | {seconds:.0} s | {each:.1} ms |", set.name);
    }
}

pub fn rerank(data: Option<&Path>) {
    println!("| Set | Hybrid | Reranked | A query | Reranked |\n|---|---|---|---|---|");
    for mut set in sets(data) {
        fastrand::Rng::with_seed(1).shuffle(&mut set.questions);
        set.questions.truncate(RERANKED_QUERIES);
        let site = Site::empty();
        let (before, _, quick) = score(&set, &embedded(&set, &site));
        let (after, _, slow) = score(&set, &embedded(&set, site.configure(json!({ "semantic": { "reranker": {} } }))));
        println!("| {} | {before:.3} | {after:.3} | {quick:.0} ms | {slow:.0} ms |", set.name);
    }
}
