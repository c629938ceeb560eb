//! SIGKILL at random moments. `YMEM_TEST_KILLS` sets how many; the default keeps `cargo test` quick.

use std::collections::BTreeMap;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Site, alive, children, eventually};
use crate::outages::fill;

fn content(stamp: usize) -> String {
    format!("stamp{stamp}x\n").repeat(2000)
}

#[test]
fn no_kill_loses_an_acknowledged_write_tears_a_file_or_leaves_a_worker() {
    let kills: usize = std::env::var("YMEM_TEST_KILLS").map_or(8, |count| count.parse().unwrap());
    let (site, mut rng) = (Site::with(&[("n/keep.md", "x")]), fastrand::Rng::with_seed(13));
    // For each note: the stamp last acknowledged, and the last one sent.
    let mut notes = BTreeMap::<String, (Option<usize>, usize)>::new();
    let mut stamp = 0;
    site.configure(json!({ "allow_mcp_delete": true }));
    for round in 0..kills {
        fill(&site, &format!("n/bulk{}", round % 4), 150);
        let server = site.start(&[]);
        let (lifetime, full) = (Duration::from_millis(rng.u64(..600)), rng.bool());
        let workers = std::thread::scope(|scope| {
            let killer = scope.spawn(|| {
                let _ = server.agent.post(format!("{}/reindex?full={full}", server.url)).send_empty();
                std::thread::sleep(lifetime);
                let workers = children(server.pid());
                kill_process(Pid::from_raw(server.pid() as i32).unwrap(), Signal::KILL).unwrap();
                workers
            });
            loop {
                stamp += 1;
                let name = format!("note{}.md", rng.usize(..5));
                let arguments = json!({ "source": "n", "filename": name, "content": content(stamp) });
                let note = notes.entry(name).or_default();
                note.1 = stamp;
                let Some(reply) = server.try_rpc("tools/call", json!({ "name": "save", "arguments": arguments }), &[])
                else {
                    break;
                };
                assert_eq!(reply["result"]["isError"], false, "{reply}");
                note.0 = Some(stamp);
                let passing = json!({ "source": "n", "filename": "passing.md", "content": "x" });
                server.try_rpc("tools/call", json!({ "name": "save", "arguments": passing }), &[]);
                let passing = json!({ "source": "n", "path": "passing.md" });
                if let Some(reply) =
                    server.try_rpc("tools/call", json!({ "name": "delete", "arguments": passing }), &[])
                {
                    assert_eq!(reply["result"]["structuredContent"]["index_refresh"], "done", "{reply}");
                }
            }
            killer.join().unwrap()
        });
        drop(server);
        eventually("no worker is left", || !workers.iter().any(|&pid| alive(pid)));
        for (name, (acknowledged, sent)) in &mut notes {
            let on_disk = std::fs::read_to_string(site.path("n").join(name)).ok();
            assert!(
                on_disk == acknowledged.map(content) || on_disk == Some(content(*sent)),
                "{name} is torn or lost in round {round}"
            );
            *acknowledged = if on_disk == Some(content(*sent)) { Some(*sent) } else { *acknowledged };
        }
    }
    let server = site.serve();
    // A lock that was left empty is broken by a later scan.
    std::thread::sleep(Duration::from_secs(1));
    server.refresh();
    // Three kills in a row at one file look like a file that crashes the server. It is then listed, until a full reindex.
    let skipped = server.source("n")["skipped"].take();
    for file in skipped.as_array().unwrap() {
        assert_eq!(file["problem"]["code"], "indexing_crashed", "{file}");
        server.post("/reindex?full=1&wait=1");
    }
    assert!(notes.values().any(|note| note.0.is_some()));
    for (name, stamp) in notes.iter().filter_map(|(name, note)| Some((name, note.0?))) {
        assert_eq!(server.find(&format!("\"stamp{stamp}x\"")), [name.as_str()]);
    }
    let health = server.health();
    assert_eq!(
        (&health["doc_count"], &health["warnings"]),
        (&json!(site.tree("n").len()), &json!([])),
        "{:?}",
        site.tree("n").first()
    );
    let names = std::fs::read_dir(site.path("n")).unwrap().map(|entry| entry.unwrap().file_name());
    let hidden: Vec<_> = names.filter(|name| name.as_encoded_bytes().starts_with(b".")).collect();
    assert!(hidden.is_empty(), "{hidden:?}");
    assert!(!site.admin(&["history", "n", "-n", "10000"]).ok().stdout.contains("unknown"));
}

#[test]
fn a_kill_in_the_commit_of_a_deletion_does_not_fail_the_next() {
    let site = Site::with(&[("n/keep.md", "okapi")]);
    fill(&site, "n", 20);
    site.configure(json!({ "allow_mcp_delete": true })).serve().stop();
    let data = site.path(".ymem/data/sources");
    let meta_file = site.tree(".ymem/data/sources").into_iter().find(|file| file.ends_with("meta.json")).unwrap();
    let shard = data.join(meta_file).parent().unwrap().to_owned();
    let read = |name: &str| serde_json::from_slice::<Value>(&std::fs::read(shard.join(name)).unwrap()).unwrap();
    let (meta, mut managed) = (read("meta.json"), read(".managed.json"));

    // What tantivy has written by then, under each name that the commit may have given it.
    let segment = meta["segments"][0]["segment_id"].as_str().unwrap().replace('-', "");
    for stamp in (0..10).map(|later| meta["opstamp"].as_u64().unwrap() + later) {
        let name = format!("{segment}.{stamp}.del");
        std::fs::write(shard.join(&name), "torn").unwrap();
        managed.as_array_mut().unwrap().push(name.into());
    }
    std::fs::write(shard.join(".managed.json"), managed.to_string()).unwrap();

    let server = site.serve();
    assert_eq!(server.call("delete", json!({ "source": "n", "path": "keep.md" }))["index_refresh"], "done");
    assert!(server.find("okapi").is_empty() && server.health()["degraded"] == false);
}
