//! Damage in the data folder, and data from other versions.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::harness::{Site, eventually};
use crate::outages::{assert_away, fill};

/// Two indexed sources, with no server running.
fn indexed() -> Site {
    let site = Site::with(&[("n/0.md", ""), ("other/a.md", "okapi")]);
    fill(&site, "n", 300);
    site.ymem(&["index"]).ok();
    site
}

/// The files of source `n`'s data whose names end with `ending`.
fn stored(site: &Site, ending: &str) -> Vec<PathBuf> {
    let (root, files) = (site.path(".ymem/data/sources"), site.tree(".ymem/data/sources"));
    let is_ours = |file: &&String| {
        file.ends_with("source.json") && fs::read_to_string(root.join(file)).unwrap().contains("\"name\": \"n\"")
    };
    let id = files.iter().find(is_ours).unwrap().trim_end_matches("source.json");
    let found: Vec<PathBuf> = files
        .iter()
        .filter(|file| file.starts_with(id) && file.ends_with(ending))
        .map(|file| root.join(file))
        .collect();
    assert!(!found.is_empty(), "no {ending}");
    found
}

fn truncate(bytes: &mut Vec<u8>) {
    bytes.truncate(bytes.len() / 3);
}

fn scramble(bytes: &mut Vec<u8>) {
    let length = bytes.len();
    bytes.splice(length / 4..length * 3 / 4, std::iter::repeat_n(0xa5, length * 3 / 4 - length / 4));
}

fn damage(files: Vec<PathBuf>, how: fn(&mut Vec<u8>)) {
    for file in files {
        let mut bytes = fs::read(&file).unwrap();
        how(&mut bytes);
        fs::write(file, bytes).unwrap();
    }
}

#[test]
fn a_damaged_shard_is_rebuilt_from_the_store_even_offline() {
    for (ending, how) in [
        ("meta.json", truncate as fn(&mut Vec<u8>)),
        (".term", truncate),
        (".idx", scramble),
        (".fast", scramble),
        (".store", scramble),
        (".rows", scramble),
    ] {
        let site = indexed();
        site.rename("n", "away");
        damage(stored(&site, ending), how);
        let server = site.start(&[]);
        assert_eq!(server.find("okapi marker")[0], "a.md");
        eventually("it is rebuilt", || {
            server.is_settled() && server.health()["warnings"].to_string().contains("index")
        });
        assert_away(&server, "n", "offline", 300);
    }
}

#[test]
fn what_windows_leaves_of_a_replaced_shard_is_no_damage() {
    let site = indexed();
    let meta_file = stored(&site, "meta.json").remove(0);
    let leftover = meta_file.parent().unwrap().with_file_name("shard-0");
    std::fs::create_dir(&leftover).and_then(|()| std::fs::write(leftover.join("1.idx"), "was mapped")).unwrap();
    assert_eq!(site.serve().health()["warnings"], serde_json::json!([]));
    assert!(!leftover.try_exists().unwrap());
}

#[test]
fn a_damaged_store_is_set_aside_and_rebuilt_from_the_files() {
    for how in [truncate, scramble, |bytes: &mut Vec<u8>| bytes.fill(7)] {
        let site = indexed();
        damage(stored(&site, "store.db"), how);
        let server = site.start(&[]);
        assert_eq!(server.find("okapi"), ["a.md"]);
        eventually("it is rebuilt", || {
            server.is_settled() && server.health()["warnings"].to_string().contains("store was damaged")
        });
        assert_eq!((&server.search("marker")["total_matched"], stored(&site, ".db").len()), (&json!(300), 2));
        assert_eq!(
            (server.document("n", "150")["content"].as_str(), &server.health()["degraded"]),
            (Some("marker n 150\n"), &json!(false))
        );
    }
}

#[test]
fn data_from_a_newer_ymem_is_refused_and_left_alone() {
    // SQLite keeps `user_version` in bytes 60 to 63.
    let from_the_future = |bytes: &mut Vec<u8>| bytes[63] = 99;
    let site = indexed();
    damage(stored(&site, "store.db"), from_the_future);
    let before = fs::read(&stored(&site, "store.db")[0]).unwrap();
    let server = site.serve();
    assert!(server.source("n")["error"].as_str().unwrap().contains("newer ymem") && server.find("okapi") == ["a.md"]);
    server.stop();
    assert_eq!(fs::read(&stored(&site, "store.db")[0]).unwrap(), before);

    damage(vec![site.path(".ymem/data/history.db")], from_the_future);
    site.ymem(&["serve"]).fails_with(&["history.db", "newer ymem"]);
    fs::write(&stored(&site, "source.json")[0], r#"{ "format": 99 }"#).unwrap();
    site.ymem(&["serve"]).fails_with(&["source.json", "newer ymem"]);
}

#[test]
fn no_note_is_overwritten_once_the_history_has_been_deleted() {
    for removed in [".ymem/data", ".ymem/data/history.db", ".ymem/data/history.db-wal"] {
        let site = Site::with(&[("n/a.md", "precious")]);
        let server = site.serve();
        Site::run(site.command("rm").args(["-r", removed])).ok();
        let save = json!({ "source": "n", "filename": "a", "content": "new" });
        let error = server.refused("save", save.clone(), "storage")["error"].to_string();
        assert!(error.contains("start it again") && site.contents("n")[0].1 == b"precious", "{error}");
        let health = server.health();
        assert!(health["degraded"] == true && health["warnings"].to_string().contains("history.db"), "{health}");

        server.stop();
        site.serve().call("save", save);
    }
}
