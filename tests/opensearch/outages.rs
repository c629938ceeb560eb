//! Whatever the cluster does, no write is lost, and every reply says what it lacks.

use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{indexes, is_in_step, site_on, under};
use crate::federation::codes;
use crate::harness::{OpenSearch, Server, each, eventually};

const FILES: &[(&str, &str)] = &[("big/a.md", "walrus"), ("big/old.md", "walrus dodo"), ("small/s.md", "walrus")];

/// The cluster's own count of the whole files that it has.
fn files_in(cluster: &OpenSearch, prefix: &str) -> Value {
    let query = json!({ "query": { "exists": { "field": "date" } } });
    cluster.call(&format!("POST /{prefix}-*/_count"), query)["count"].take()
}

pub fn a_killed_node_loses_nothing(cluster: &mut OpenSearch) {
    const WAVES: usize = 8;
    const PER_WAVE: usize = 250;
    let site = site_on(under(cluster, "killed"), &[("big/first.md", "walrus")]);
    let server = site.serve();
    let is_over = AtomicBool::new(false);
    let saves = std::thread::scope(|scope| {
        let searcher = scope.spawn(|| {
            let mut saves = 0;
            while !is_over.load(Ordering::Relaxed) {
                let found = server.search("walrus");
                let is_named = codes(&found).contains(&"cluster_missing".to_owned());
                assert!(is_named || each(&found["results"], "path") == ["first.md"], "{found}");
                saves += 1;
                if server.save("big", &format!("saved{saves}.md"), &format!("note{saves}x"))["index_refresh"] == "done"
                {
                    let found = server.search(&format!("note{saves}x"));
                    assert!(
                        found["results"][0]["path"] == format!("saved{saves}.md")
                            || codes(&found).contains(&"cluster_missing".to_owned()),
                        "{found}"
                    );
                }
            }
            saves
        });
        for wave in 0..WAVES {
            for file in 0..PER_WAVE {
                site.write(
                    &format!("big/{wave}/{file}.md"),
                    format!("{} {}", word_for(wave), "filler words ".repeat(100)),
                );
            }
            server.post("/reindex");
            eventually("the cluster is being fed", || {
                server.source("big")["cluster"]["behind"].as_u64() > Some(100) || server.is_settled()
            });
            if wave == WAVES / 2 {
                cluster.kill_node(1);
            }
        }
        is_over.store(true, Ordering::Relaxed);
        searcher.join().unwrap()
    });
    let has_everything = |cluster: &OpenSearch| {
        eventually("the cluster catches up", || is_in_step(&server));
        assert_eq!(files_in(cluster, "killed"), 1 + saves + WAVES * PER_WAVE);
        for wave in 0..WAVES {
            let found = server.call("search", json!({ "query": word_for(wave), "per_document": 1 }));
            assert_eq!((&found["total_matched"], codes(&found)), (&json!(PER_WAVE), Vec::new()));
        }
    };
    has_everything(cluster);
    cluster.start_node(1);
    has_everything(cluster);
}

/// It shares no part with the word of another wave.
fn word_for(wave: usize) -> String {
    format!("wave{}", char::from(b'a' + wave as u8).to_string().repeat(3))
}

/// Saves a note and deletes one, neither of which the cluster can take. Reading shows both at once.
fn write_in_vain(server: &Server) {
    assert_eq!(server.save("big", "new.md", "narwhal")["index_refresh"], "pending");
    server.call("delete", json!({ "source": "big", "path": "old.md" }));
    assert_eq!(server.document("big", "new.md")["content"], "narwhal");
    assert_eq!(each(&server.call("grep", json!({ "pattern": "narwhal" }))["results"], "path"), ["new.md"]);
    assert_eq!(server.health()["degraded"], true);
}

fn catches_up(server: &Server, cluster: &OpenSearch, prefix: &str) {
    eventually("the cluster catches up", || is_in_step(server));
    let found = server.search("narwhal");
    assert_eq!((each(&found["results"], "path"), codes(&found)), (vec!["new.md".to_owned()], Vec::new()));
    assert_eq!((files_in(cluster, prefix), &server.health()["degraded"]), (json!(2), &json!(false)));
}

pub fn a_full_or_busy_cluster_loses_no_write(cluster: &OpenSearch) {
    // The first is the block that a full disk sets. The second leaves a node no memory for any write.
    let faults = [
        ("full", "PUT /full-*/_settings", "index.blocks.read_only_allow_delete", json!(true)),
        ("busy", "PUT /_cluster/settings", "indices.breaker.total.limit", json!("1kb")),
    ];
    for (fault, line, key, value) in faults {
        let set = |value: Value| {
            let setting = json!({ key: value });
            cluster.call(line, if fault == "busy" { json!({ "transient": setting }) } else { setting })
        };
        let site = site_on(under(cluster, fault), FILES);
        let server = site.configure(json!({ "allow_mcp_delete": true })).serve();
        set(value);
        write_in_vain(&server);
        let found = server.search("walrus narwhal");
        let (code, paths) = if fault == "full" { ("cluster_behind", 2) } else { ("cluster_missing", 1) };
        assert_eq!(found["notice_details"], json!([{ "code": code, "source": "big", "fault": fault }]));
        assert_eq!(found["total_matched"], paths, "{found}");
        set(Value::Null);
        catches_up(&server, cluster, fault);
    }
}

pub fn a_deleted_index_is_filled_again(cluster: &OpenSearch) {
    let site = site_on(under(cluster, "deleted"), FILES);
    let server = site.configure(json!({ "allow_mcp_delete": true })).serve();
    cluster.call(&format!("DELETE /{}", indexes(cluster, "deleted")[0]), Value::Null);
    server.save("big", "new.md", "narwhal");
    server.call("delete", json!({ "source": "big", "path": "old.md" }));
    catches_up(&server, cluster, "deleted");
    assert_eq!(server.find("walrus").len(), 2);
}

pub fn a_dead_or_frozen_cluster_is_named_and_caught_up(cluster: &mut OpenSearch) {
    let is_left_out = |server: &Server| {
        let found = server.search("walrus");
        assert_eq!(each(&found["results"], "path"), ["s.md"]);
        assert_eq!((codes(&found), &found["total_exact"]), (vec!["cluster_missing".to_owned()], &json!(false)));
    };
    let site = site_on(under(cluster, "dead"), FILES);
    let server = site.configure(json!({ "allow_mcp_delete": true, "search_timeout_ms": 3000 })).serve();
    cluster.node(0).signal(Signal::STOP);
    is_left_out(&server);
    eventually("it is known to be frozen", || server.source("big")["cluster"]["fault"] == "slow");

    cluster.kill_node(0);
    write_in_vain(&server);
    is_left_out(&server);
    drop(server);
    let server = site.serve();
    is_left_out(&server);
    cluster.start_node(0);
    catches_up(&server, cluster, "dead");
}
