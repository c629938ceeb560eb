//! Many clients at once, while files change and agents write.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::corpus::Corpus;
use crate::engines::{Engine, Ymem};
use crate::measure::{Times, Usage, timed};

const CLIENTS: usize = 64;
const SLICES: u32 = 6;
const SLICE: Duration = Duration::from_secs(10);

/// Any error ends the run.
pub fn run(corpus: &Corpus) {
    let corpus = corpus.copied(1, |source, _| source.to_owned());
    let (site, source) = (corpus.site(), &corpus.sources[0].0);
    let (ymem, end) = (Ymem::index(&site), Instant::now() + SLICE * SLICES);
    let rounds = || (0..).take_while(|_: &usize| Instant::now() < end);
    let (ymem, corpus) = (&ymem, &corpus);
    std::thread::scope(|scope| {
        let client = |number: usize| {
            let ask =
                |round: usize| timed(|| ymem.ask(&corpus.queries[(number * 7 + round) % corpus.queries.len()], None)).1;
            rounds().map(ask).collect::<Vec<f64>>()
        };
        let clients: Vec<_> = (0..CLIENTS).map(|number| scope.spawn(move || client(number))).collect();
        let writer = scope.spawn(|| {
            let append = |round: usize| json!({ "source": source, "filename": format!("load/{}", round % 50), "content": format!("line {round}"), "if_exists": "append" });
            rounds().map(|round| assert_eq!(ymem.server.call("save", append(round))["index_refresh"], "done")).count()
        });
        let refresher = scope.spawn(|| {
            let edit_and_refresh = |round: usize| {
                (0..20).for_each(|n| {
                    corpus.scratch.write(&format!("{source}/edited/{n}.md"), format!("edit {round} of {n}"))
                });
                ymem.server.refresh();
            };
            rounds().map(edit_and_refresh).count()
        });
        for slice in 1..=SLICES {
            println!(
                "Peak up to {} s: {}",
                (SLICE * slice).as_secs(),
                Usage::peak(ymem.pid(), || std::thread::sleep(SLICE)).1
            );
        }
        let seconds: Vec<f64> = clients.into_iter().flat_map(|client| client.join().unwrap()).collect();
        let (searches, times) = (seconds.len(), Times::from_seconds(seconds));
        println!("\n{CLIENTS} clients: {searches} searches, p50 {:.1} ms, p99 {:.1} ms", times.p50(), times.p99());
        println!("Meanwhile: {} saves and {} refreshes. No errors.", writer.join().unwrap(), refresher.join().unwrap());
    });
}
