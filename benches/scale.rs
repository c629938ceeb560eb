//! How time and memory grow with files and with sources. Each run measures the corpus as it is too, for its ratios.

use crate::corpus::Corpus;
use crate::engines::{Engine, Peer, Ymem};
use crate::measure::{MB, Times, Usage, await_idle, timed};
use crate::speed::{HEADER, IdleRefresh, compare_with_peers, data_bytes, restart_ms, row};

const MEASURES: [&str; 7] = ["index", "p50", "peak heap", "peak threads", "idle refresh", "save", "restart"];

/// A figure for each of `MEASURES`.
type Profile = [f64; MEASURES.len()];

pub fn tenfold(corpus: &Corpus, peers: &[Peer]) {
    compare(corpus, "10x", &corpus.copied(10, |source, _| source.to_owned()), peers);
}

pub fn million(corpus: &Corpus) {
    compare(corpus, "A million files", &Corpus::synthetic(1_000_000, 1), &[]);
}

pub fn many_sources(corpus: &Corpus) {
    let files = corpus.files().len();
    compare(corpus, "200 sources", &corpus.copied(1, |_, number| format!("s{}", number * 200 / files)), &[]);
}

fn compare(corpus: &Corpus, title: &str, other: &Corpus, peers: &[Peer]) {
    let base = profile("1x", &corpus.copied(1, |source, _| source.to_owned()), peers);
    let grown = profile(title, other, peers);
    let ratio = |(index, measure): (usize, &&str)| format!("{measure} {:.2}x", grown[index] / base[index]);
    println!("{title} ÷ 1x: {}", MEASURES.iter().enumerate().map(ratio).collect::<Vec<_>>().join(", "));
}

fn profile(title: &str, corpus: &Corpus, peers: &[Peer]) -> Profile {
    let megabytes = corpus.bytes() as f64 / MB;
    println!(
        "{title}: {} files, {megabytes:.0} MB, {} sources\n\n{HEADER}",
        corpus.files().len(),
        corpus.sources.len()
    );
    let site = corpus.site();
    let (ymem, start) = timed(|| Ymem::start(&site));
    let ((index, merging), peak) =
        Usage::peak(ymem.pid(), || (start + timed(|| ymem.settle()).1, await_idle(ymem.pid())));
    // The sampler has ended, since it would take a core from the queries.
    let own = row("ymem", &ymem, index, corpus);
    let refresh = IdleRefresh::measure(&ymem, &site, corpus);
    std::thread::sleep(std::time::Duration::from_secs(3));
    let at_rest = Usage::of(ymem.pid());
    let stored = data_bytes(&site) as f64 / MB;
    let save = save_until_found(&ymem).p50();
    ymem.server.stop();
    let restart = restart_ms(&site, corpus);
    compare_with_peers(own, corpus, peers);

    println!("\nBackground merges after the first index: {merging:.1} s\nPeak while indexing: {peak}\n{refresh}");
    println!("At rest: {at_rest}; data folder {stored:.0} MB");
    println!("Save until found: p50 {save:.1} ms\nRestart to first answer: {restart:.0} ms\n");
    [index, own[1], peak.heap, peak.threads, refresh.refresh, save, restart]
}

/// Saves notes in the largest source.
fn save_until_found(ymem: &Ymem) -> Times {
    let health = ymem.server.health();
    let sources = health["sources"].as_array().unwrap();
    let largest = sources.iter().max_by_key(|source| source["chunk_count"].as_u64()).unwrap();
    Times::of(0..60, |n| {
        let word = format!("zq{}", char::from(b'a' + n % 26).to_string().repeat(3 + usize::from(n / 26)));
        let content = format!("A note about {word}.");
        let saved = ymem.server.save(largest["name"].as_str().unwrap(), &format!("saved/{n}"), &content);
        assert_eq!(ymem.paths(&ymem.ask(&word, None))[0], saved["path"]);
    })
}
