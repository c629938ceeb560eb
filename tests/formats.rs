//! Samples of each stored format, which every later version must open. They are never written again.

use serde_json::json;
use ymem_semantic::{Space, Vectors};

use crate::harness::{Site, each};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

/// With one sample as its config folder.
fn copied(name: &str) -> Site {
    let site = Site::empty();
    Site::run(site.command("cp").args(["-R", &format!("{SAMPLES}/{name}/."), ".ymem"])).ok();
    site
}

#[test]
fn a_data_folder_of_format_1_opens_whole_while_its_share_is_away() {
    let site = copied("notes");
    let server = site.start(&["--port", "0"]).settled();
    let hit = &server.search("固定资产")["results"][0];
    assert_eq!(json!([hit["source"], hit["path"], hit["stale"]]), json!(["notes", "盘点/记录.md", true]));
    assert_eq!(server.document("notes", "plan")["content"], "second plan");
    let edit = &server.ok("/recent", &[])["results"][0];
    assert_eq!(json!([edit["path"], edit["editor"]]), json!(["plan.md", "ann"]));
    assert_eq!(site.admin(&["history", "notes", "--json"]).ok().json()["history"][0]["action"], "save");
}

#[test]
fn memory_files_tokens_counts_of_use_and_the_audit_log_of_format_1_open() {
    let site = copied("team");
    let mut server = site.start(&["--port", "0"]);
    server.sign_in(site.read(".ymem/token").trim());
    let server = server.settled();
    assert_eq!(server.recall(json!({ "owner": "ann" })), ["Line one\r\n第二行"]);
    assert_eq!(server.call("kv", json!({ "action": "get", "key": "a/b" }))["value"], "v");
    assert_eq!(each(&server.call("timeline", json!({ "action": "read" }))["entries"], "note"), ["Rebooted"]);
    assert_eq!(server.call("task", json!({ "action": "window", "id": "t" }))["summary"], "Half done");
    let usage = ymem_store::Usage::open(&site.path(".ymem/data/usage.db")).unwrap();
    assert_eq!(usage.of("2dcc23342988ed54").unwrap()["m8db9ae889f37"].uses, 3);
    assert_eq!(
        each(&site.admin(&["audit", "--json", "--action", "remember"]).ok().json()["entries"], "agent"),
        ["ann", "ann"]
    );

    let other = Site::with_memory();
    other.admin(&["memory", "import", &format!("{SAMPLES}/export.json")]).ok();
    assert_eq!(other.tree("mem"), site.tree(".ymem/memory"));
}

#[test]
fn vectors_of_format_1_open() {
    let site = copied("vectors");
    let vectors =
        Vectors::open(&site.path(".ymem"), &Space { model: "sample".to_owned(), witness: vec![1.0, 0.0] }).unwrap();
    assert_eq!((vectors.row(7), vectors.links(9).unwrap()[0]), (Some(0), [2, 0, 10, 20]));
    assert!((vectors.probe(&[0.0, 1.0]).cosine(0).unwrap() - 0.8).abs() < 0.01);
}
