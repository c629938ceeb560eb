//! How time and memory grow with files and with sources.

use crate::corpus::Corpus;
use crate::engines::{Engine, Ymem};
use crate::measure::{MB, Times, Usage, await_idle, timed};
use crate::speed::{data_bytes, idle_refresh, restart_ms};

pub fn tenfold(corpus: &Corpus) {
    let [one, ten] =
        [1, 10].map(|copies| profile(&format!("{copies}x"), &corpus.copied(copies, |source, _| source.to_owned())));
    let ratio = |column: usize| ten[column] / one[column];
    println!(
        "10x ÷ 1x: index {:.1}x, peak heap {:.2}x, save {:.2}x, restart {:.2}x",
        ratio(0),
        ratio(1),
        ratio(2),
        ratio(3)
    );
}

pub fn million() {
    profile("A million files", &Corpus::synthetic(1_000_000, 1));
}

pub fn many_sources(corpus: &Corpus) {
    let files = corpus.files().len();
    profile("200 sources", &corpus.copied(1, |_, number| format!("s{}", number * 200 / files)));
}

/// Prints everything, and gives index time, peak heap, save time and restart time.
fn profile(title: &str, corpus: &Corpus) -> [f64; 4] {
    println!(
        "{title}: {} files, {:.0} MB, {} sources",
        corpus.files().len(),
        corpus.bytes() as f64 / MB,
        corpus.sources.len()
    );
    let site = corpus.site();
    let (ymem, start) = timed(|| Ymem::start(&site));
    let ((index, merging, times), peak) = Usage::peak(ymem.pid(), || {
        let (index, merging) = (start + timed(|| ymem.settle()).1, await_idle(ymem.pid()));
        (index, merging, Times::of(&corpus.queries, |query| drop(ymem.ask(query, None))))
    });
    println!("  First index: {index:.2} s, then {merging:.1} s of background merges");
    println!("  Queries: p50 {:.2} ms, p99 {:.2} ms\n  Peak: {peak}", times.p50(), times.p99());
    println!("  {}", idle_refresh(&ymem, &site, corpus));
    std::thread::sleep(std::time::Duration::from_secs(3));
    println!("  At rest: {}; data folder {:.0} MB", Usage::of(ymem.pid()), data_bytes(&site) as f64 / MB);

    let health = ymem.server.health();
    let largest =
        health["sources"].as_array().unwrap().iter().max_by_key(|source| source["chunk_count"].as_u64()).unwrap();
    let saves = Times::of(0..60, |n| {
        let word = format!("zq{}", char::from(b'a' + n % 26).to_string().repeat(3 + usize::from(n / 26)));
        let saved = ymem.server.save(
            largest["name"].as_str().unwrap(),
            &format!("saved/{n}"),
            &format!("A note about {word}."),
        );
        assert_eq!(ymem.paths(&ymem.ask(&word, None))[0], saved["path"]);
    });
    ymem.server.stop();
    let restart = restart_ms(&site, corpus);
    println!("  Save until found: p50 {:.1} ms\n  Restart to first answer: {restart:.0} ms\n", saves.p50());
    [index, peak.heap, saves.p50(), restart]
}
