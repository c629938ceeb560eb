//! The embedded engine beside an OpenSearch node on the same machine.

use serde_json::Value;

use crate::corpus::Corpus;
use crate::engines::{Engine, Ymem};
use crate::harness::{OpenSearch, Site};
use crate::measure::{MB, Times, Usage, await_idle, cpu_seconds, timed};
use crate::opensearch::HEAP_MB;
use crate::speed::data_bytes;

/// The JVM compiles its hot code only after many queries.
const WARMING_QUERIES: usize = 500;

pub fn start() -> OpenSearch {
    OpenSearch::start(1, HEAP_MB)
}

pub fn run(corpus: &Corpus) {
    let cluster = start();
    println!(
        "| Files | Engine | First index (s) | p50 (ms) | p99 (ms) | ymem's CPU a search (ms) | Data folder (MB) | \
         Cluster's disk (MB) | ymem's RSS (MB) | Same top ten |\n{}|",
        "|---".repeat(10)
    );
    let warming = corpus.other_headings(WARMING_QUERIES);
    compare(corpus, &cluster, &warming);
    compare(&corpus.copied(10, |source, _| source.to_owned()), &cluster, &warming);
}

fn compare(corpus: &Corpus, cluster: &OpenSearch, warming: &[String]) {
    let mut embedded_tops = Vec::new();
    for (name, engine) in [("embedded", None), ("opensearch", Some(cluster))] {
        let site = site_of(corpus, engine);
        let (ymem, seconds) = timed(|| Ymem::index(&site));
        for pid in [ymem.pid(), cluster.node(0).pid()] {
            await_idle(pid);
        }
        warming.iter().for_each(|query| drop(ymem.ask(query, None)));
        let cpu_before = cpu_seconds(ymem.pid());
        let mut replies = Vec::new();
        let times = Times::of(&corpus.queries, |query| replies.push(ymem.ask(query, None)));
        let cpu_ms = (cpu_seconds(ymem.pid()) - cpu_before) * 1000.0 / replies.len() as f64;
        let tops: Vec<Vec<String>> =
            replies.iter().map(|reply| ymem.paths(reply).into_iter().take(10).collect()).collect();
        if engine.is_none() {
            embedded_tops = tops.clone();
        }
        let same = tops.iter().zip(&embedded_tops).filter(|(own, embedded)| own == embedded).count();
        let stored = &cluster.call("GET /_stats/store", Value::Null)["_all"]["total"]["store"]["size_in_bytes"];
        println!(
            "| {} | {name} | {seconds:.1} | {:.1} | {:.1} | {cpu_ms:.1} | {:.0} | {:.0} | {:.0} | {same} of {} |",
            corpus.files().len(),
            times.p50(),
            times.p99(),
            data_bytes(&site) as f64 / MB,
            stored.as_f64().unwrap_or(0.0) / MB,
            Usage::of(ymem.pid()).rss,
            tops.len(),
        );
    }
    cluster.call("DELETE /ymem-*", Value::Null);
}

/// As `Corpus::site`, with every source on the `cluster`, if there is one.
pub fn site_of(corpus: &Corpus, cluster: Option<&OpenSearch>) -> Site {
    let site = corpus.site();
    if let Some(cluster) = cluster {
        let mut config = serde_json::from_str(&site.read(".ymem/config.json")).unwrap();
        crate::harness::put_on_cluster(&mut config, cluster.config());
        site.configure(config);
    }
    site
}
