//! Outages that need no mount: a root that is renamed, replaced or emptied.

use std::fs;

use serde_json::json;

use crate::harness::{Server, Site, Via, each, eventually, on_every_backend};

on_every_backend!(
    a_root_that_is_renamed_or_replaced_loses_nothing,
    confirm_accepts_a_hold_and_refuses_an_outage,
    a_config_typo_that_drops_an_offline_source_loses_nothing,
    globs_apply_at_once_while_offline_in_both_directions,
);

pub fn fill(site: &Site, folder: &str, count: usize) {
    (0..count).for_each(|n| site.write(&format!("{folder}/{n}.md"), format!("marker {folder} {n}\n")));
}

/// Every document is found, read whole and marked stale, with a notice, and no write is taken.
#[track_caller]
pub fn assert_away(server: &Server, source: &str, state: &str, count: usize) {
    let (found, info) = (server.ok("/search", &[("q", "marker"), ("source", source)]), server.source(source));
    assert_eq!(
        (&info["state"], &info["available"], &found["total_matched"]),
        (&json!(state), &json!(false), &json!(count)),
        "{info}"
    );
    assert!(found["notices"][0].as_str().unwrap().contains(state) && server.health()["degraded"] == true);
    for hit in found["results"].as_array().unwrap() {
        let document = server.document(source, hit["path"].as_str().unwrap());
        assert!(hit["stale"] == true && hit["writable"] == false && document["stale"] == true);
        assert_eq!(document["content"].as_str().unwrap().trim_end(), hit["snippet"]);
    }
    let refusal = server.refused(
        "save",
        json!({ "source": source, "filename": "new", "category": "x", "content": "x" }),
        "source_unavailable",
    );
    assert!(refusal["saved"] == false && !refusal["writable_sources"].as_array().unwrap().contains(&json!(source)));
}

fn site(via: Via) -> Site {
    let site = Site::via(via, &[("n/0.md", "")]);
    fill(&site, "n", 6);
    site
}

fn a_root_that_is_renamed_or_replaced_loses_nothing(via: Via) {
    for (stand_in, state) in [(None, "offline"), (Some(".DS_Store"), "held"), (Some("stray.md"), "held")] {
        let site = site(via);
        let mut server = site.serve();
        site.rename("n", "away");
        stand_in.inspect(|name| site.write(&format!("n/{name}"), "marker stray"));
        // The write comes before any scan has noticed.
        server.refused("save", json!({ "source": "n", "filename": "new", "content": "x" }), "source_unavailable");
        server.refresh();
        assert_away(&server, "n", state, 6);
        server.post("/reindex?full=1&wait=1");
        assert_away(&server, "n", state, 6);
        site.admin(&["config", "set", "chunk_size", "500"]).ok();
        assert_away(&server, "n", state, 6);
        server.stop();
        assert_eq!(site.admin(&["status", "--json"]).json()["sources"][0]["state"], state);
        server = site.start(&[]);
        assert_away(&server, "n", state, 6);
        server.settle();

        match stand_in {
            Some(name) => assert_eq!(site.tree("n"), [name]),
            None => assert!(!site.path("n").try_exists().unwrap()),
        }
        drop(server);
        let _ = fs::remove_dir_all(site.path("n"));
        site.rename("away", "n");
        assert_eq!(site.ymem(&["index", "--json"]).json()["files_read"], 0);
        assert_eq!(site.serve().search("marker")["results"][0]["stale"], false);
    }
}

#[test]
fn an_offline_source_is_retried_soon_unless_polling_is_off() {
    let site = site(Via::Folder);
    fill(&site, "asleep", 2);
    let asleep = json!({ "name": "asleep", "dir": site.path("asleep"), "poll_interval": 0 });
    site.configure(json!({ "poll_interval": 3600, "sources": [site.source("n"), asleep] }));
    site.ymem(&["index"]).ok();
    ["n", "asleep"].into_iter().for_each(|name| site.rename(name, &format!("{name}-away")));
    let server = site.serve();
    ["n", "asleep"].into_iter().for_each(|name| site.rename(&format!("{name}-away"), name));
    eventually("the source is back", || server.source("n")["state"] == "online");
    assert_eq!(server.source("asleep")["state"], "offline");
    assert_eq!(server.save("asleep", "new", "a write probes afresh")["index_refresh"], "done");
}

fn confirm_accepts_a_hold_and_refuses_an_outage(via: Via) {
    let site = site(via);
    let server = site.serve();
    site.rename("n", "away");
    server.refresh();
    site.admin(&["source", "confirm", "n"]).fails_with(&["offline"]);
    site.write("n/stray.md", "marker stray");
    server.refresh();
    assert!(server.source("n")["unavailable_reason"].as_str().unwrap().contains("ymem-config source confirm n"));
    assert!(site.admin(&["source", "confirm", "n"]).ok().stdout.contains("6 files left"));
    assert_eq!((server.find("marker"), &server.source("n")["state"]), (vec!["stray.md".to_owned()], &json!("online")));
}

#[test]
fn deleting_everything_on_a_local_disk_is_believed() {
    let site = site(Via::Folder);
    fill(&site, "n/sub", 40);
    let server = site.serve();
    site.tree("n").iter().for_each(|path| fs::remove_file(site.path("n").join(path)).unwrap());
    server.refresh();
    // Without a birth time, a folder cannot be told from a new one in its place.
    let expected = if fs::metadata(site.path("n")).unwrap().created().is_ok() { ("online", 0) } else { ("held", 46) };
    assert_eq!((&server.source("n")["state"], &server.health()["doc_count"]), (&json!(expected.0), &json!(expected.1)));
}

fn a_config_typo_that_drops_an_offline_source_loses_nothing(via: Via) {
    let site = site(via);
    let server = site.serve();
    site.rename("n", "away");
    server.refresh();
    site.configure(json!({ "sources": [site.source_with("typo", json!({ "name": "n" }))] }));
    eventually("the typo applies", || server.source("n")["doc_count"] == 0);
    drop(server);
    let server = site.serve();
    site.configure(json!({ "sources": [site.source("n")] }));
    eventually("the documents are back", || server.find("marker").len() == 6);
    assert_away(&server, "n", "offline", 6);
}

fn globs_apply_at_once_while_offline_in_both_directions(via: Via) {
    let site = site(via);
    fill(&site, "n/hr", 30);
    let server = site.serve();
    site.rename("n", "away");
    server.refresh();
    site.admin(&["source", "edit", "n", "--exclude", "hr/**"]).ok();
    assert_away(&server, "n", "offline", 6);
    assert!(
        server.get("/document", &[("source", "n"), ("path", "hr/1.md")]).0 == 404
            && each(&server.ok("/recent", &[])["results"], "path").len() == 6
    );
    site.admin(&["source", "edit", "n", "--exclude", ""]).ok();
    assert_away(&server, "n", "offline", 36);
}
