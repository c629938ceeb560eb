//! Records that name a file as their origin.

use serde_json::json;

use crate::corrections::{codes, findings};
use crate::harness::Site;

fn with_restricted_source() -> Site {
    let site = Site::with_memory();
    site.write("hr/pay 2026.md", "Wu earns 9");
    site.write("docs/vpn.md", "The VPN is WireGuard");
    let source = |name: &str| json!({ "name": name, "dir": site.path(name) });
    let [mut memory, mut restricted, open] = ["mem", "hr", "docs"].map(source);
    memory["memory"] = true.into();
    restricted["readers"] = json!(["tester"]);
    site.configure(json!({ "sources": [memory, restricted, open] }));
    site
}

#[test]
fn a_record_that_more_may_read_than_its_origin_gets_a_warning() {
    let site = with_restricted_source();
    let mut server = site.serve();
    server.act_as("tester");
    server.refresh();
    let remember = |statement: &str, origin: &str, private: bool| {
        server.remember(json!({ "statement": statement, "origin": origin, "private": private }))
    };
    assert_eq!(codes(&remember("Wu earns 9", "hr:pay 2026.md#L1", false)), ["origin_restricted"]);
    assert!(codes(&remember("WireGuard", "docs:vpn.md", false)).is_empty());
    let private = remember("Salaries are secret", "hr:pay 2026.md", true);
    assert!(codes(&private).is_empty());
    assert_eq!(
        codes(&server.call("revise", json!({ "id": private["id"], "private": false }))),
        ["would_widen", "origin_restricted"]
    );
    assert_eq!(findings(&server, "restricted_origin"), [["Wu earns 9"]]);
    site.admin(&["grant", "bo", "tester"]).ok();
    assert_eq!(findings(&server, "restricted_origin"), [["Salaries are secret", "Wu earns 9"]]);

    // One who may not read the source learns nothing of it or of its files.
    site.write("hr/pay 2026.md", "Wu earns 10");
    server.refresh();
    server.act_as("bo");
    assert!(findings(&server, "restricted_origin").is_empty());
    assert!(codes(&server.call("recall", json!({ "query": "earns" }))).is_empty());
    assert!(codes(&server.remember(json!({ "statement": "Guess", "origin": "hr:x.md" }))).is_empty());
    // Nor can it confirm a record against the file.
    server.remember(json!({ "statement": "Wu earns 9", "origin": "hr:pay 2026.md#L1" }));
    server.act_as("tester");
    assert_eq!(codes(&server.call("recall", json!({ "query": "earns" }))), ["origin_changed"]);
}

#[test]
fn recall_says_when_an_origin_has_changed_or_gone() {
    let site = with_restricted_source();
    let server = site.serve();
    let id = server.remember(json!({ "statement": "We use WireGuard", "origin": "docs:vpn.md, line 1" }))["id"].take();
    server.remember(json!({ "statement": "WireGuard is fast", "origin": "docs: somebody said so" }));
    let states = || {
        server.refresh();
        let recalled = server.call("recall", json!({ "query": "wireguard" }));
        let marked =
            recalled["results"].as_array().unwrap().iter().filter_map(|record| record["origin_state"].as_str());
        let marked: Vec<String> = marked.map(str::to_owned).collect();
        assert_eq!(recalled["context"].to_string().matches("may be out of date").count(), marked.len());
        assert_eq!(codes(&recalled).len(), marked.len());
        marked
    };
    // The same bytes with a new time are no change, and neither is a share that is away.
    site.write("docs/vpn.md", "The VPN is WireGuard");
    assert!(states().is_empty());
    site.rename("docs", "away");
    assert!(states().is_empty());
    site.rename("away", "docs");
    site.write("docs/vpn.md", "The VPN is Tailscale");
    site.write("docs/other.md", "Stays");
    assert_eq!(states(), ["changed"]);
    assert_eq!(findings(&server, "changed_origin"), [["We use WireGuard"]]);
    server.call("revise", json!({ "id": id, "origin": "docs:vpn.md" }));
    assert!(states().is_empty());
    std::fs::remove_file(site.path("docs/vpn.md")).unwrap();
    assert_eq!(states(), ["gone"]);
}
