//! Benchmarks through the real release server. `docs/benchmarks*.md` have the method and the figures.

#![allow(clippy::unwrap_used)]

#[cfg(target_os = "linux")]
#[path = "."]
mod linux {
    pub mod cluster;
    pub mod corpus;
    pub mod delay;
    pub mod encoder;
    pub mod engines;
    pub mod finding;
    #[allow(dead_code, unused_imports, unused_macros, reason = "the tests use the rest")]
    #[path = "../tests/harness/mod.rs"]
    pub mod harness;
    pub mod isolation;
    pub mod latency;
    pub mod load;
    pub mod long;
    pub mod measure;
    pub mod memory;
    pub mod opensearch;
    pub mod pdf;
    pub mod relevance;
    pub mod scale;
    pub mod semantic;
    pub mod share;
    pub mod sites;
    pub mod speed;
}
#[cfg(target_os = "linux")]
use linux::{
    cluster, corpus, delay, encoder, engines, finding, harness, isolation, latency, load, long, measure, memory,
    opensearch, pdf, relevance, scale, semantic, share, sites, speed,
};

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// nDCG@10 on labelled sets; DATA holds sets in BEIR layout, or is one
    Relevance,
    /// The right file and the evidence among long files; DATA holds sets, each with files/ and queries.jsonl
    Long,
    /// Index time, latency, memory, restart and refresh, beside the peers
    Speed,
    /// A first index with 5 ms added to each file operation; needs FUSE
    Latency,
    /// An smb:// source beside mounts with 5 ms of delay, and how soon an edit is found; needs root, Samba and rclone
    Share,
    /// Searches with 1,000 different access lists mirrored, against none; needs root
    Lists,
    /// A search over three sites 20 ms apart, against one server with the same files
    Sites,
    /// The embedded engine against OpenSearch as the engine, on the corpus and ten times that; needs OPENSEARCH_HOME
    Cluster,
    /// The corpus against ten times the corpus, each beside the peers
    Scale,
    /// The corpus against a million small synthetic files
    Million,
    /// How often a unique file name finds its file first
    Names,
    /// `grep` beside ripgrep, on ten times the corpus; needs `rg`
    Grep,
    /// `find` beside `find -iname`, on a million synthetic names
    Find,
    /// The corpus against itself split into 200 sources
    Sources,
    /// 64 clients for 60 s, during refreshes and writes
    Load,
    /// Writes beside a long task and a large log, and what a growing log costs
    Isolation,
    /// Peak memory under many large requests, and with many sources of large documents
    Footprint,
    /// PDF extraction beside pdftotext; DATA holds PDFs, each with its reference text
    Pdf,
    /// `recall` beside `search`: speed over 100,000 records, and nDCG@10 on the set in DATA
    Memory,
    /// How well `remember` finds conflicts, by keywords and with the default model, which it downloads
    Conflicts,
    /// As relevance, with semantic search; downloads the default model
    Semantic,
    /// As semantic, with the reranker on a sample of the queries
    Rerank,
    /// The encoder beside onnxruntime, a scan of a million vectors, and keyword latency while embedding
    Encoder,
}

#[derive(Parser)]
struct Arguments {
    #[arg(default_value = "speed")]
    benchmark: Benchmark,
    /// A folder of folders to serve as sources, with queries.txt in it or beside it [default: synthetic]
    data: Option<PathBuf>,
    /// Leave out the peers: OpenSearch if OPENSEARCH_HOME is set, and qmd and meilisearch if they are on PATH
    #[arg(long)]
    no_peers: bool,
    /// For `relevance` and `long`: put every source on an OpenSearch node; needs OPENSEARCH_HOME
    #[arg(long)]
    on_cluster: bool,
    /// For `semantic`: another model than the default
    #[arg(long)]
    model: Option<String>,
    /// Passed by cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

#[cfg(target_os = "linux")]
fn main() {
    let Arguments { benchmark, data, no_peers, on_cluster, model, .. } = Arguments::parse();
    let peers = || if no_peers { Vec::new() } else { engines::installed_peers() };
    let corpus = || corpus::Corpus::load(data.as_deref());
    println!("{}\n", measure::machine());
    match benchmark {
        Benchmark::Relevance if on_cluster => relevance::compare_engines(data.as_deref(), &cluster::start()),
        Benchmark::Relevance => relevance::run(data.as_deref(), &peers()),
        Benchmark::Long => long::run(data.as_deref(), on_cluster.then(cluster::start).as_ref()),
        Benchmark::Cluster => cluster::run(&corpus()),
        Benchmark::Speed => speed::run(&corpus(), &peers()),
        Benchmark::Latency => latency::run(&corpus()),
        Benchmark::Share => share::run(&corpus()),
        Benchmark::Lists => share::lists(&corpus()),
        Benchmark::Sites => sites::run(&corpus()),
        Benchmark::Scale => scale::tenfold(&corpus(), &peers()),
        Benchmark::Million => scale::million(&corpus()),
        Benchmark::Names => finding::names(&corpus()),
        Benchmark::Grep => finding::grep(&corpus()),
        Benchmark::Find => finding::million_names(),
        Benchmark::Sources => scale::many_sources(&corpus()),
        Benchmark::Isolation => isolation::time(),
        Benchmark::Footprint => isolation::memory(),
        Benchmark::Pdf => pdf::run(data.as_deref()),
        Benchmark::Memory => memory::run(data.as_deref()),
        Benchmark::Conflicts => memory::conflicts(),
        Benchmark::Semantic => semantic::run(data.as_deref(), model.as_deref()),
        Benchmark::Rerank => semantic::rerank(data.as_deref()),
        Benchmark::Encoder => encoder::run(&corpus()),
        Benchmark::Load => load::run(&corpus()),
    }
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("The benchmarks read /proc, so they run on Linux only.");
}
