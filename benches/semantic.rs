//! nDCG@10 with the default semantic model, and what the default reranker adds.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::corpus::Corpus;
use crate::engines::{Engine, Ymem};
use crate::harness::{Server, Site};
use crate::measure::timed;
use crate::relevance::{Scores, Set, by_halves, mean, sets};

const RERANKED_QUERIES: usize = 100;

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

/// Also gives the milliseconds for a query.
fn score(set: &Set, engine: &dyn Engine) -> (Scores, f64) {
    let (scores, seconds) = timed(|| set.score(engine));
    (scores, seconds * 1000.0 / set.questions.len() as f64)
}

/// `model` takes the place of the default one.
pub fn run(data: Option<&Path>, model: Option<&str>) {
    println!("| Set | Keywords | Hybrid (odd, even) | Any-hit R@5 | Embedding | A query |\n|---|---|---|---|---|---|");
    for set in sets(data) {
        let site = set.corpus.site();
        let keywords = mean(&set.score(&Ymem { per_document: "1", ..Ymem::index(&site) }).ndcg);
        let (ymem, seconds) = timed(|| embedded(&set, site.configure(json!({ "semantic": { "model": model } }))));
        let (Scores { ndcg, recall }, each) = score(&set, &ymem);
        let hybrid = format!("{} | {:.4}", by_halves(&ndcg), mean(&recall));
        println!("| {} | {keywords:.4} | {hybrid} | {seconds:.0} s | {each:.1} ms |", set.name);
    }
}

pub fn rerank(data: Option<&Path>) {
    println!("| Set | Hybrid (odd, even) | Reranked (odd, even) | A query | Reranked |\n|---|---|---|---|---|");
    for mut set in sets(data) {
        fastrand::Rng::with_seed(1).shuffle(&mut set.questions);
        set.questions.truncate(RERANKED_QUERIES);
        let site = Site::empty();
        let (before, quick) = score(&set, &embedded(&set, &site));
        let (after, slow) = score(&set, &embedded(&set, site.configure(json!({ "semantic": { "reranker": {} } }))));
        let [before, after] = [before, after].map(|scores| by_halves(&scores.ndcg));
        println!("| {} | {before} | {after} | {quick:.0} ms | {slow:.0} ms |", set.name);
    }
}
