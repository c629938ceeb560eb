//! The speed of embedding, of scanning vectors, and of keyword search while embedding runs.

use std::process::Command;

use ymem_config::Semantic;
use ymem_semantic::{Embedder, Section, Vectors};

use crate::corpus::Corpus;
use crate::engines::Ymem;
use crate::harness::{Site, eventually};
use crate::measure::{Times, Usage, await_idle, timed};
use crate::semantic;

const TIMED_PIECES: usize = 256;
const REAL_VECTORS: usize = 2000;
const VECTORS: usize = 1_000_000;
const QUERIES: usize = 100;
/// As many as a search asks for.
const NEAREST: usize = 200;

pub fn run(corpus: &Corpus) {
    beside_onnxruntime(corpus);
    million(corpus);
    while_embedding(corpus);
}

fn load(settings: &Semantic) -> Embedder {
    Embedder::load(settings, &|_, _| true).unwrap()
}

/// One piece from each of `count` files, as the server would cut it.
fn pieces(corpus: &Corpus, embedder: &Embedder, count: usize) -> Vec<String> {
    let (mut files, mut rng) = (corpus.files(), fastrand::Rng::with_seed(1));
    rng.shuffle(&mut files);
    let piece = |(_, dir, path): (_, &std::path::Path, String)| {
        let text = std::fs::read_to_string(dir.join(path)).ok()?;
        rng.choice(embedder.cut(&text, &Section { bytes: 0..text.len(), heading: "" })).map(|piece| piece.text)
    };
    files.into_iter().filter_map(piece).take(count).collect()
}

fn embed(embedder: &Embedder, texts: &[String]) -> Vec<Vec<f32>> {
    texts
        .chunks(32)
        .flat_map(|batch| embedder.passages(&Vec::from_iter(batch.iter().map(String::as_str))).unwrap())
        .collect()
}

fn beside_onnxruntime(corpus: &Corpus) {
    let (settings, scratch) = (Semantic::with_model("sentence-transformers/all-MiniLM-L6-v2"), Site::empty());
    let texts = pieces(corpus, &load(&settings), TIMED_PIECES);
    scratch.write("texts.json", serde_json::to_string(&texts).unwrap());
    let (python, threads) =
        (std::env::var("YMEM_BENCH_PYTHON"), std::thread::available_parallelism().unwrap().to_string());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/onnx_speed.py");
    let peer = python
        .map(|python| Site::run(Command::new(python).arg(script).arg(scratch.path("texts.json")).arg(&threads)).ok());
    let peer: Option<f64> = peer.ok().map(|output| output.stdout.trim().parse().unwrap());
    println!("all-MiniLM-L6-v2 on {threads} threads, in pieces a second, best of three:");
    peer.inspect(|seconds| println!("  onnxruntime, floats: {:.1}", texts.len() as f64 / seconds));
    for quantized in [false, true] {
        let embedder = load(&Semantic { quantized, ..settings.clone() });
        let seconds = (0..3).map(|_| timed(|| embed(&embedder, &texts)).1).fold(f64::MAX, f64::min);
        let ratio = peer.map(|peer| format!(", {:.2}x", peer / seconds)).unwrap_or_default();
        println!("  ymem, {}: {:.1}{ratio}", if quantized { "int8" } else { "floats" }, texts.len() as f64 / seconds);
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let add =
        |sums: [f32; 16], (a, b): (&[f32; 16], &[f32; 16])| std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    a.as_chunks().0.iter().zip(b.as_chunks().0).fold([0.0; 16], add).iter().sum()
}

/// Embedding a million pieces would take hours, so each vector is a random blend of three real ones.
fn million(corpus: &Corpus) {
    let (embedder, scratch) = (load(&ymem_config::parse_config("{}", "".as_ref()).unwrap().semantic), Site::empty());
    let (real, mut rng) = (embed(&embedder, &pieces(corpus, &embedder, REAL_VECTORS)), fastrand::Rng::with_seed(2));
    let texts: Vec<&String> = corpus.queries.iter().step_by((corpus.queries.len() / QUERIES).max(1)).collect();
    let queries: Vec<Vec<f32>> = texts.iter().map(|text| embedder.query(text).unwrap()).collect();
    let (vectors, mut exact) =
        (Vectors::open(&scratch.path(""), embedder.space()).unwrap(), vec![Vec::<(f32, usize)>::new(); queries.len()]);
    for first in (0..VECTORS).step_by(50_000) {
        let blend = |row: usize| {
            let parts = [(); 3].map(|()| (&real[rng.usize(..real.len())], 0.5 + rng.f32()));
            let sum: Vec<f32> =
                (0..real[0].len()).map(|at| parts.iter().map(|(vector, weight)| vector[at] * weight).sum()).collect();
            let length = dot(&sum, &sum).sqrt();
            (row as u64, sum.into_iter().map(|value| value / length).collect::<Vec<f32>>())
        };
        let batch: Vec<(u64, Vec<f32>)> = (first..first + 50_000).map(blend).collect();
        vectors.add(&batch).unwrap();
        for (query, best) in queries.iter().zip(&mut exact) {
            best.extend(batch.iter().map(|(row, vector)| (dot(query, vector), *row as usize)));
            best.select_nth_unstable_by(10, |a, b| b.0.total_cmp(&a.0));
            best.truncate(10);
        }
    }
    let rows = Vec::from_iter(0..VECTORS as u32);
    let scan = |query: &Vec<f32>| vectors.probe(query).nearest(&rows, &|_| true, NEAREST);
    let found = |(query, best): (&Vec<f32>, &Vec<(f32, usize)>)| {
        scan(query).iter().take(10).filter(|(row, _)| best.iter().any(|own| own.1 == *row)).count()
    };
    let recall = queries.iter().zip(&exact).map(found).sum::<usize>() as f64 / (10 * queries.len()) as f64;
    // In turns, as in a search, so that neither has the CPU's cache to itself.
    let (embedding, scanning): (Vec<f64>, Vec<f64>) = texts
        .iter()
        .map(|text| timed(|| embedder.query(text).unwrap()))
        .map(|(query, seconds)| (seconds, timed(|| scan(&query)).1))
        .unzip();
    let [embedding, scanning] = [embedding, scanning].map(|seconds| Times::from_seconds(seconds).p50());
    println!(
        "A million vectors: scan p50 {scanning:.2} ms, embedding the query {embedding:.2} ms; recall@10 {recall:.3} against floats"
    );
}

fn while_embedding(corpus: &Corpus) {
    let p99 = |ymem: &Ymem| {
        Times::of(&corpus.queries, |query| drop(ymem.server.ok("/search", &[("q", query), ("mode", "keyword")]))).p99()
    };
    let site = corpus.site();
    let idle = {
        let ymem = Ymem::index(&site);
        await_idle(ymem.server.pid());
        p99(&ymem)
    };
    let ymem = semantic::start(corpus, &site);
    ymem.settle();
    eventually("embedding begins", || {
        ymem.server.health()["sources"].as_array().unwrap().iter().any(|source| source["embedded"] != 0.0)
    });
    let busy = p99(&ymem);
    assert!(!ymem.server.is_embedded());
    println!(
        "Keyword p99: {idle:.2} ms idle, {busy:.2} ms while embedding ({:.2}x); {}",
        busy / idle,
        Usage::of(ymem.server.pid())
    );
}
