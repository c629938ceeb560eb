//! Removals of records that fail half-way, or that other requests overlap.

use std::sync::{Arc, Barrier};

use serde_json::{Value, json};

use crate::harness::{Site, each, mock};

#[test]
fn a_purge_during_a_slow_search_keeps_the_store() {
    let gate = Arc::new(Barrier::new(2));
    let service_gate = gate.clone();
    // The search has its snapshot by the time that it asks for its query's vector.
    let url = mock(move |_, asked| {
        let inputs = serde_json::from_slice::<Value>(&asked.body).unwrap()["input"].take();
        if inputs.to_string().contains("slowly") {
            service_gate.wait();
            service_gate.wait();
        }
        let vector = |index| json!({ "index": index, "embedding": [1.0, 0.5] });
        let data: Vec<Value> = (0..inputs.as_array().unwrap().len()).map(vector).collect();
        ("200 OK".to_owned(), json!({ "data": data }).to_string().into_bytes())
    });
    let site = Site::with_memory();
    let source = json!({ "name": "mem", "dir": site.path("mem"), "memory": true, "semantic": true });
    site.configure(json!({ "sources": [source], "semantic": { "endpoint": url, "model": "mock" } }));
    let server = site.serve();
    let id = server.remember(json!({ "statement": "The walrus is leaving" }))["id"].take();
    server.remember(json!({ "statement": "The walrus keeper stays" }));
    let server = server.embedded();

    let found = std::thread::scope(|scope| {
        let search = scope.spawn(|| server.search("walrus slowly"));
        gate.wait();
        let purged = site.admin(&["memory", "purge", id.as_str().unwrap()]);
        gate.wait();
        purged.ok();
        search.join().unwrap()
    });
    assert!(!found.to_string().contains("leaving") && found["returned"] == 1, "{found}");
    assert!(found["notices"].to_string().contains("erased while it was being read"), "{found}");
    server.refresh();
    assert_eq!((&server.health()["warnings"], &server.health()["degraded"]), (&json!([]), &json!(false)));
}

#[test]
fn a_forget_that_fails_half_way_says_so_and_is_audited_as_a_change() {
    let site = Site::with_memory();
    for name in ["locked", "second", "third"] {
        site.write(&format!("mem/records/{name}.md"), format!("---\ntype: note\n---\nThe {name} note"));
    }
    Site::run(site.command("chmod").args(["a-w", "mem/records/locked.md"])).ok();
    let server = site.configure(json!({ "allow_mcp_delete": true })).serve();

    let refusal = server.refused("forget", json!({ "type": "note", "dry_run": false }), "read_only");
    assert!(
        refusal["files_changed"] == 2 && refusal["error"].to_string().contains("after changing 2 files"),
        "{refusal}"
    );
    assert_eq!(site.tree("mem"), ["records/locked.md"]);
    // A change is in the audit log before its call returns.
    drop(server);
    let entries = site.admin(&["audit", "--json", "--action", "forget"]).ok().json()["entries"].take();
    assert_eq!(each(&entries, "detail"), ["files changed before it failed: 2"]);
}
