//! Changes that leave a file looking as it did, and copies that must not pass for current.

use std::fs;

use serde_json::json;

use crate::harness::{Site, eventually, set_mtime};
use crate::outages::fill;

#[test]
fn a_file_replaced_by_one_of_the_same_size_and_mtime_is_noticed() {
    let site = Site::with(&[("n/copied.md", "walrus"), ("n/renamed.md", "walrus"), ("n/same.md", "walrus")]);
    site.serve().stop();
    // As `cp -p` does it, and as rsync does.
    for (written, name) in [("n/copied.md", "n/copied.md"), ("n/.next", "n/renamed.md")] {
        let mtime = fs::metadata(site.path(name)).unwrap().modified().unwrap();
        fs::write(site.path(written), "badger").unwrap();
        set_mtime(&site.path(written), mtime);
        site.rename(written, name);
    }
    let indexed = site.ymem(&["index", "--json"]).ok().json();
    assert_eq!(json!([indexed["files_read"], indexed["changed"]]), json!([2, 2]), "{indexed}");
    assert_eq!(site.serve().find("walrus"), ["same.md"]);
}

#[test]
fn a_folder_that_was_held_when_the_root_was_swapped_stays_held() {
    let site = Site::with(&[("n/top.md", "okapi")]);
    fill(&site, "n/big", 30);
    fill(&site, "n/rest", 60);
    site.serve().stop();
    site.rename("n", "old");
    fs::create_dir_all(site.path("n/big")).unwrap();
    site.rename("old/rest", "n/rest");

    let server = site.serve();
    for _ in 0..3 {
        assert_eq!((&server.source("n")["held"], &server.health()["doc_count"]), (&json!(["big"]), &json!(90)));
        server.refresh();
    }
    site.admin(&["source", "confirm", "n"]).ok();
    assert_eq!(server.health()["doc_count"], 60);
}

#[test]
fn a_refused_write_names_no_other_held_folder() {
    let site = Site::with_memory();
    let held = ["private/ada/records", "records"];
    held.iter().for_each(|folder| fill(&site, &format!("mem/{folder}"), 30));
    fill(&site, "mem/notes", 100);
    site.serve().stop();
    site.rename("mem", "old");
    held.iter().for_each(|folder| fs::create_dir_all(site.path("mem").join(folder)).unwrap());
    site.rename("old/notes", "mem/notes");
    (0..20).for_each(|n| site.write(&format!("mem/private/bob/{n}.md"), "okapi"));

    let server = site.serve();
    assert!(site.admin(&["status", "--json"]).ok().json()["sources"][0]["held"].to_string().contains("ada"));
    let refusal = server.refused("remember", json!({ "statement": "Walrus" }), "source_unavailable").to_string();
    assert!(refusal.contains("records") && !refusal.contains("ada") && !refusal.contains("more folders"), "{refusal}");
}

#[test]
fn the_text_of_deleted_files_is_swept_without_a_poll() {
    let site = Site::with(&[("n/gone.md", "walrus"), ("n/kept.md", "okapi")]);
    let server = site.serve();
    fs::remove_file(site.path("n/gone.md")).unwrap();
    eventually("the deletion is seen", || server.find("walrus").is_empty());
    let file = site.tree(".ymem/data/sources").into_iter().find(|file| file.ends_with("store.db")).unwrap();
    let store = rusqlite::Connection::open(site.path(".ymem/data/sources").join(file)).unwrap();
    let texts =
        || store.query_row("SELECT count(*) FROM texts WHERE chars = 6", [], |row| row.get::<_, u32>(0)).unwrap();
    assert_eq!(texts(), 1);

    store.execute("UPDATE files SET left_at = left_at - 31 * 86400", []).unwrap();
    site.write("n/kept.md", "zeppelin");
    eventually("the text is swept", || texts() == 0);
}

#[test]
fn status_and_confirm_reach_a_server_that_has_no_config() {
    let site = Site::empty();
    fill(&site, "docs", 30);
    site.write("wiki/a.md", "okapi");
    let server = site.start(&["docs", "--port", "0"]).settled();
    site.rename("docs", "away");
    site.write("docs/new.md", "walrus");
    server.refresh();
    let status = site.admin(&["status", "--json"]).ok().json();
    assert_eq!(json!([status["pid"], status["sources"][0]["state"]]), json!([server.pid(), "held"]));

    let other = site.start(&["wiki", "--port", "0"]).settled();
    site.admin(&["status"]).fails_with(&["several servers", "--served", "wiki"]);
    assert_eq!(site.admin(&["status", "--served", "wiki", "--json"]).ok().json()["pid"], other.pid());
    site.admin(&["stop", "--served", "wiki"]).fails_with(&["needs a config"]);

    // With a config too, the source's name tells which server is meant.
    site.configure(json!({ "sources": [] }));
    assert!(site.admin(&["status"]).ok().stdout.contains("Another server is running"));
    site.admin(&["source", "confirm", "docs"]).ok();
    assert_eq!((&server.source("docs")["state"], server.find("walrus").len()), (&json!("online"), 1));
}
