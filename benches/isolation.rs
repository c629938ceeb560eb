//! Whether one large input slows or stops the rest.

use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::corpus::Prose;
use crate::harness::{Server, Site};
use crate::measure::{MB, Times, Usage, await_idle, cpu_seconds, timed};

pub fn time() {
    appends();
    save_beside_a_log();
    growing_log();
}

pub fn memory() {
    large_requests();
    sources_of_documents();
}

fn appends() {
    const APPENDS: usize = 5000;
    let site = Site::with_memory();
    let server = site.serve();
    let append = |id: &str, n: usize| {
        let content = format!("Step {n}: checked the next batch of invoices, and found {} to follow up.", n % 7);
        timed(|| server.call("task", json!({ "action": "append", "id": id, "content": content }))).1
    };
    // The first calls of a server are slower, which would flatter the ratio.
    for n in 0..200 {
        append(&format!("warm{}", n / 10), n);
    }
    let seconds: Vec<f64> = (1..=APPENDS).map(|n| append("long", n)).collect();
    let early = Times::from_seconds(seconds[..20].iter().copied()).p50();
    let late = Times::from_seconds(seconds[APPENDS - 100..].iter().copied()).p50();
    server.stop();
    let history = std::fs::metadata(site.path(".ymem/data/history.db")).unwrap().len() as f64 / MB;
    println!("Appends to one task, median of the first 20 and of the last 100: {early:.1} ms, {late:.1} ms");
    println!("  5,000th ÷ 10th: {:.2}x; history {history:.1} MB", late / early);
}

fn log_lines(rng: &mut fastrand::Rng, bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        let (worker, request, took) = (rng.u8(..16), rng.u32(..), rng.u16(..900));
        text += &format!("2026-08-04T09:30:00Z INFO worker-{worker} served request {request:08x} in {took} ms\n");
    }
    text
}

fn timed_save(server: &Server, n: usize) -> f64 {
    std::thread::sleep(Duration::from_millis(50));
    timed(|| assert_eq!(server.save("n", "note", &format!("Edit {n} of a short note"))["index_refresh"], "done")).1
}

fn save_beside_a_log() {
    let site = Site::with(&[("n/note.md", "A short note")]);
    site.write("big.log", log_lines(&mut fastrand::Rng::with_seed(1), 95_000_000));
    std::fs::File::open(site.path("big.log")).unwrap().sync_all().unwrap();
    let server = site.serve();
    let idle = Times::from_seconds((0..100).map(|n| timed_save(&server, n)));
    site.rename("big.log", "n/big.log");
    let (busy, seconds) = std::thread::scope(|scope| {
        let refresh = scope.spawn(|| timed(|| server.refresh()).1);
        let saves = (100..).take_while(|_| !refresh.is_finished()).map(|n| timed_save(&server, n));
        (Times::from_seconds(saves), refresh.join().unwrap())
    });
    assert_eq!(server.find("served request"), ["big.log"]);
    println!("A save, idle: p50 {:.1} ms, slowest {:.1} ms", idle.p50(), idle.max());
    println!(
        "  while a 95 MB log is indexed ({seconds:.1} s): p50 {:.1} ms, p99 {:.1} ms, slowest {:.1} ms, {:.1}x the idle p50",
        busy.p50(),
        busy.p99(),
        busy.max(),
        busy.max() / idle.p50()
    );
}

fn growing_log() {
    const WATCHED: Duration = Duration::from_secs(120);
    let (site, mut rng) = (Site::empty(), fastrand::Rng::with_seed(2));
    site.write("n/app.log", log_lines(&mut rng, 20_000_000));
    let server = site.configure(json!({ "poll_interval": 60, "sources": [site.source("n")] })).serve();
    await_idle(server.pid());
    let mut log = std::fs::File::options().append(true).open(site.path("n/app.log")).unwrap();
    let (started, before) = (Instant::now(), cpu_seconds(server.pid()));
    while started.elapsed() < WATCHED {
        log.write_all(log_lines(&mut rng, 100).as_bytes()).unwrap();
        std::thread::sleep(Duration::from_millis(200));
    }
    let share = (cpu_seconds(server.pid()) - before) / WATCHED.as_secs_f64();
    println!("A 20 MB log that grows for two minutes: {:.0}% of a core", share * 100.0);
}

fn large_requests() {
    const AT_ONCE: usize = 20;
    let site = Site::with(&[("n/a.md", "okapi")]);
    let server = site.serve();
    let call = format!(r#"{{"name":"search","arguments":{{"query":"okapi","tags":[{}0]}}}}"#, "0,".repeat(7_500_000));
    let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{call}}}"#);
    let ((statuses, searches), peak) = Usage::peak(server.pid(), || {
        std::thread::scope(|scope| {
            let floods: Vec<_> =
                (0..AT_ONCE).map(|_| scope.spawn(|| server.ask(&[], "POST /mcp", &body).status)).collect();
            let during = (0..).take_while(|&n| n == 0 || floods.iter().any(|flood| !flood.is_finished()));
            let searches = Times::of(during, |_| assert_eq!(server.find("okapi"), ["a.md"]));
            (floods.into_iter().map(|flood| flood.join().unwrap()).collect::<Vec<u16>>(), searches)
        })
    });
    let count = |status: u16| statuses.iter().filter(|&&own| own == status).count();
    assert_eq!(count(413) + count(503), AT_ONCE, "{statuses:?}");
    println!("{AT_ONCE} requests of 15 MB at once: {} refused as too large, {} as busy", count(413), count(503));
    println!(
        "  peak RSS {:.0} MB; slowest search {:.0} ms",
        peak.rss.max(Usage::highest_rss(server.pid())),
        searches.max()
    );
}

/// A Word file of about 100 KB of text and a 20 MB picture.
fn document(prose: &mut Prose, picture: &[u8]) -> Vec<u8> {
    let notes = (0..60).map(|n| prose.note(n % 4 == 0, 4).1.replace(['<', '&'], " "));
    let paragraphs: String = notes.map(|text| format!("<w:p><w:r><w:t>{text}</w:t></w:r></w:p>")).collect();
    let sample =
        std::fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/documents/report.docx")).unwrap();
    let mut sample = zip::ZipArchive::new(sample).unwrap();
    let mut file = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for index in 0..sample.len() {
        let mut member = sample.by_index(index).unwrap();
        let mut content = Vec::new();
        std::io::copy(&mut member, &mut content).unwrap();
        let name = String::from_utf8_lossy(member.name_raw()).into_owned();
        if name == "word/document.xml" {
            content = String::from_utf8(content).unwrap().replace("<w:body>", &format!("<w:body>{paragraphs}")).into();
        }
        file.start_file(name, stored).unwrap();
        file.write_all(&content).unwrap();
    }
    file.start_file("word/media/photo.jpeg", stored).unwrap();
    file.write_all(picture).unwrap();
    file.finish().unwrap().into_inner()
}

fn sources_of_documents() {
    const DOCUMENTS: usize = 16;
    let mut picture = vec![0; 20_000_000];
    fastrand::Rng::with_seed(3).fill(&mut picture);
    let peak_with = |sources: usize| {
        let (site, mut prose) = (Site::empty(), Prose::new());
        let names: Vec<String> = (0..sources).map(|n| format!("s{n}")).collect();
        for name in &names {
            (0..DOCUMENTS).for_each(|n| site.write(&format!("{name}/{n}.docx"), document(&mut prose, &picture)));
        }
        let server =
            site.configure(json!({ "sources": Vec::from_iter(names.iter().map(|name| site.source(name))) })).start(&[]);
        let peak = Usage::peak(server.pid(), || server.settle()).1;
        assert_eq!(server.health()["cached_docs"], sources * DOCUMENTS);
        (peak, Usage::highest_rss(server.pid()))
    };
    let ((one, own_one), (eight, own_eight)) = (peak_with(1), peak_with(8));
    println!("Peak memory with one source of {DOCUMENTS} documents of 20 MB, and with eight:");
    println!("  the server alone: RSS {own_one:.0} MB, {own_eight:.0} MB: {:.2}x", own_eight / own_one);
    println!("  with its children: RSS {:.0} MB, {:.0} MB: {:.2}x", one.rss, eight.rss, eight.rss / one.rss);
}
