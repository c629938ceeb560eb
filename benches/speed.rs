//! Index time, latency and memory beside the peers; then ymem's restart, refresh and size.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::corpus::Corpus;
use crate::engines::{Engine, Indexed, Peer, Ymem};
use crate::harness::Site;
use crate::measure::{MB, Times, Usage, timed};

/// Longer than a worker stays idle, so that a refresh has to start its workers, as a poll does.
const PAUSE: Duration = Duration::from_millis(2500);

/// Index seconds, p50, p99 and RSS.
pub type Row = [f64; 4];

pub const HEADER: &str =
    "| Engine | First index (s) | p50 (ms) | p99 (ms) | RSS (MB) | Queries with hits |\n|---|---|---|---|---|---|";

pub fn run(corpus: &Corpus, peers: &[Peer]) {
    // Reading it all once also puts the corpus in the page cache for every engine alike.
    let bytes: usize = corpus.files().iter().map(|(_, dir, path)| fs::read(dir.join(path)).unwrap().len()).sum();
    println!("{} files, {:.1} MB, {} queries\n", corpus.files().len(), bytes as f64 / MB, corpus.queries.len());
    println!("{HEADER}");
    let site = corpus.site();
    let (ymem, seconds) = timed(|| Ymem::index(&site));
    let own = row("ymem", &ymem, seconds, corpus);
    let stored = data_bytes(&site);
    let refresh = IdleRefresh::measure(&ymem, &site, corpus);
    let busy = during_reindex(&ymem, corpus);
    ymem.server.stop();
    let restart = restart_ms(&site, corpus);

    compare_with_peers(own, corpus, peers);
    println!(
        "\nDuring a full reindex: p50 {:.2} ms, p99 {:.2} ms ({:.1}x the idle p99)",
        busy.p50(),
        busy.p99(),
        busy.p99() / own[2]
    );
    println!("Data folder: {:.1} MB ({:.2}x the text)", stored as f64 / MB, stored as f64 / bytes as f64);
    println!("Restart to first answer: {restart:.0} ms (1/{:.0} of the first index)", own[0] * 1000.0 / restart);
    println!("{refresh}");
}

/// Prints each peer's row, and its ratios to ymem's.
pub fn compare_with_peers(own: Row, corpus: &Corpus, peers: &[Peer]) {
    for peer in peers {
        let Indexed { engine, seconds } = (peer.index)(corpus);
        let other = row(&peer.name, &*engine, seconds, corpus);
        let ratios: String = other.iter().zip(own).map(|(other, own)| format!(" {:.2}x |", other / own)).collect();
        println!("| The same ÷ ymem |{ratios} |");
    }
}

pub fn row(name: &str, engine: &dyn Engine, index_seconds: f64, corpus: &Corpus) -> Row {
    let mut replies = Vec::new();
    let times = Times::of(&corpus.queries, |query| replies.push(engine.ask(query, None)));
    let (rss, answered) =
        (Usage::of(engine.pid()).rss, replies.iter().filter(|reply| !engine.paths(reply).is_empty()).count());
    println!("| {name} | {index_seconds:.2} | {:.2} | {:.2} | {rss:.0} | {answered} |", times.p50(), times.p99());
    [index_seconds, times.p50(), times.p99(), rss]
}

fn data_files(site: &Site) -> impl Iterator<Item = fs::Metadata> {
    site.tree(".ymem/data")
        .into_iter()
        .filter(|path| !path.ends_with("-shm"))
        .flat_map(|path| fs::metadata(site.path(".ymem/data").join(path)))
}

pub fn data_bytes(site: &Site) -> u64 {
    data_files(site).map(|meta| meta.len()).sum()
}

/// From starting the process to the first search that has hits. The median of five.
pub fn restart_ms(site: &Site, corpus: &Corpus) -> f64 {
    let once = |_| {
        let (ymem, seconds) = timed(|| {
            let ymem = Ymem::start(site);
            assert!(!ymem.paths(&ymem.ask(&corpus.queries[0], None)).is_empty());
            ymem
        });
        ymem.server.stop();
        seconds
    };
    Times::from_seconds((0..5).map(once)).p50()
}

/// Milliseconds for a refresh with nothing changed, and for `find` over the same folders. Each is a median of five.
pub struct IdleRefresh {
    pub refresh: f64,
    find: f64,
}

impl std::fmt::Display for IdleRefresh {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { refresh, find } = self;
        let ratio = refresh / find;
        write!(
            f,
            "Refresh with nothing changed: {refresh:.0} ms ({ratio:.1}x find's {find:.0} ms); no file read, nothing written"
        )
    }
}

impl IdleRefresh {
    pub fn measure(ymem: &Ymem, site: &Site, corpus: &Corpus) -> Self {
        let last_write = || data_files(site).map(|meta| meta.modified().unwrap()).max();
        let paused = |work: &dyn Fn()| {
            let once = |_| {
                std::thread::sleep(PAUSE);
                timed(work).1
            };
            Times::from_seconds((0..5).map(once)).p50()
        };
        let find = paused(&|| {
            let dirs = corpus.sources.iter().map(|(_, dir)| dir);
            assert!(
                Command::new("find")
                    .args(dirs)
                    .args(["-printf", "%s %T@\n"])
                    .stdout(Stdio::null())
                    .status()
                    .unwrap()
                    .success()
            );
        });
        let before = last_write();
        let refresh = paused(&|| assert_eq!(ymem.server.refresh()["files_read"], 0));
        assert_eq!(last_write(), before, "an idle refresh wrote to the data folder");
        Self { refresh, find }
    }
}

fn during_reindex(ymem: &Ymem, corpus: &Corpus) -> Times {
    std::thread::scope(|scope| {
        let reindex = scope.spawn(|| ymem.server.post("/reindex?full=1&wait=1"));
        Times::of(corpus.queries.iter().cycle().take_while(|_| !reindex.is_finished()), |query| {
            drop(ymem.ask(query, None))
        })
    })
}
