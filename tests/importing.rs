//! Export and import. The other products' stores are synthetic, made from their documented layouts.

use std::io::Write;

use serde_json::{Value, json};

use crate::harness::{Site, each};
use crate::memory::awkward_text;

/// Imports twice, and gives the first report.
#[track_caller]
fn import(site: &Site, arguments: &[&str]) -> Value {
    let run = || site.admin(&[&["memory", "import", "--json"], arguments].concat()).ok().json();
    let (first, before) = (run(), site.contents("mem"));
    assert!(run()["added"] == 0 && site.contents("mem") == before, "a second import changed something");
    first
}

#[test]
fn an_export_imports_as_the_same_store() {
    let (site, mut rng) = (Site::with_memory(), fastrand::Rng::with_seed(2));
    let server = site.serve();
    for n in 0..8 {
        let (text, private) = (awkward_text(&mut rng) + "x", rng.bool());
        server.remember(
            json!({ "statement": text, "private": private, "subject": (n % 2 == 0).then(|| format!("s{n}")) }),
        );
        server.call("kv", json!({ "action": "set", "key": awkward_text(&mut rng), "value": text, "private": private }));
        server.call("timeline", json!({ "action": "append", "note": text }));
        server.call("task", json!({ "action": "append", "id": format!("t{}", n % 2), "content": text }));
    }
    site.admin(&["grant", "bo", "tester"]).ok();
    let files =
        |site: &Site| site.contents("mem").into_iter().map(|(path, bytes, _)| (path, bytes)).collect::<Vec<_>>();
    for name in ["all.zip", "all.json"] {
        site.admin(&["memory", "export", "--out", name]).ok();
        let copy = Site::with_memory();
        assert_eq!(import(&copy, &[site.path(name).to_str().unwrap()])["skipped"], json!([]));
        assert!(files(&copy) == files(&site));
    }
    site.write("newer.json", r#"{"format":"ymem-memory","version":2}"#);
    site.admin(&["memory", "import", "newer.json"]).fails_with(&["newer ymem"]);
}

#[test]
fn yotta_memory() {
    let site = Site::with_memory();
    let record = |kind: &str, statement: &str, more: &str| {
        format!(
            "---\ntype: {kind}\nsubject: 用户\nstatement: {statement}\ncreated: 2026-03-01\n{more}\n---\n\n{statement}\n"
        )
    };
    site.write(
        "old/facts/2026-03-01-0001.md",
        record("FACT", "注意: port is \"8443\" #1", "immutable: true\nscope: public\ntags: [\"a\",\"b\"]"),
    );
    site.write("old/.archive/facts/2026-02-01-0001.md", record("FACT", "住在杭州", "scope: public"));
    site.write("old/facts/2026-03-01-0002.md", record("FACT", "住在杭州", "scope: public"));
    site.write("old/prefs/2026-03-01-0001.md", record("PREF", "喜欢短回答", "scope: private\nowner: \"\""));
    site.write(
        "old/private/ada/prefs/2026-03-01-0001.md",
        record("PREF", &format!("mcp_token: {}", "a1B2c3D4".repeat(4)), ""),
    );
    site.write("old/private/ada/bounds/2026-03-01-0001.md.enc", "x");
    site.write("old/grants.json", r#"{"tester":["ada"]}"#);
    let original = site.contents("old");
    let report = import(&site, &["old"]);
    let reasons = each(&report["skipped"], "reason").join("|");
    assert!(
        report["added"] == 3
            && ["--owner", "encrypted", "token", "archived copy"].iter().all(|word| reasons.contains(word)),
        "{report}"
    );
    assert_eq!(import(&site, &["old", "--owner", "ada"])["added"], 1);
    let server = site.serve();
    let found = server.call("recall", json!({ "query": "8443" }))["results"][0].take();
    assert_eq!(
        json!([found["statement"], found["pinned"], found["tags"]]),
        json!(["注意: port is \"8443\" #1", true, ["a", "b"]])
    );
    assert_eq!(server.recall(json!({ "owner": "ada" })), ["喜欢短回答"]);
    site.write("export.json", json!({ "format": "yottamemory", "memories": [{ "file": "facts/x.md", "meta": { "type": "FACT", "statement": "New", "immutable": "false" } }] }).to_string());
    assert!(import(&site, &["export.json"])["added"] == 1 && site.contents("old") == original);
}

#[test]
fn yotta_memory_keeps_quotes_weight_source_and_pins() {
    let site = Site::with_memory();
    // It escapes the quotes again each time that it rewrites a file.
    let header = r#"subject: The \"blue\" one
statement: Say \\"hi\\" in C:\tmp
weight: 2
source: 对话
tags: [\"evergreen\",\"ops\"]"#;
    site.write("old/facts/2026-03-01-0001.md", format!("---\ntype: FACT\n{header}\n---\n\nSay \"hi\" in C:\\tmp\n"));
    import(&site, &["old"]);
    let found = site.serve().call("recall", json!({ "list": true }))["results"][0].take();
    assert_eq!(
        json!([found["subject"], found["statement"], found["importance"], found["pinned"], found["tags"]]),
        json!(["The \"blue\" one", "Say \"hi\" in C:\\tmp", 0.75, true, ["evergreen", "ops"]])
    );
    assert!(found["origin"].as_str().unwrap().starts_with("对话"));
}

#[test]
fn a_leafmem_export_that_may_have_been_cut_gets_a_warning() {
    let site = Site::with_memory();
    for (count, is_warned) in [(999, false), (1000, true)] {
        site.write("leaf.json", json!({ "memories": vec![json!({ "content": "The same" }); count] }).to_string());
        assert_eq!(site.admin(&["memory", "import", "leaf.json"]).ok().stderr.contains("memory.sqlite"), is_warned);
    }
}

#[test]
fn pocket_memory_pasted_text_and_shared_memory() {
    let site = Site::with_memory();
    site.write("pocket/USER.md", "# Me\n- I work in Shenzhen\n");
    site.write("pocket/MEMORY.md", "- a | b is a pipe | chat | 2026-03-01 10:00\n");
    site.write("pocket/details/vpn.md", "# VPN\nUse WireGuard\n");
    site.write("pocket/daily-log/2026-03-02.md", "- Fixed the printer\n");
    Site::run(site.command("tar").args(["czf", "pocket.tgz", "pocket"])).ok();
    assert_eq!(import(&site, &["pocket.tgz"])["added"], 4);
    assert_eq!(import(&site, &["pocket"])["added"], 0);
    Site::run_with_input(site.admin_program().args(["memory", "import", "-"]), "One pasted line\n\n第二行\n").ok();
    site.write("shared/kv.json", r#"{"a/b":" x\n"}"#);
    site.write("shared/notes.log", "- 2026-03-03T08:00:00Z [ops] Rebooted\nthe NAS\n- 2026-03-04T08:00:00Z Plain\n");
    site.write("shared/vec.db", "SQLite format 3\0");
    assert!(import(&site, &["shared"])["skipped"][0]["reason"].as_str().unwrap().contains("sqlite-vec"));
    let server = site.serve();
    assert_eq!(server.call("recall", json!({ "query": "Shenzhen" }))["results"][0]["stated_by_user"], true);
    assert_eq!(
        [server.recall(json!({ "query": "pipe" })), server.recall(json!({ "query": "第二行" }))].concat(),
        ["a | b is a pipe", "第二行"]
    );
    assert_eq!(server.call("kv", json!({ "action": "get", "key": "a/b" }))["value"], " x\n");
    assert_eq!(
        each(&server.call("timeline", json!({ "action": "read" }))["entries"], "note"),
        ["Fixed the printer", "Rebooted\nthe NAS", "Plain"]
    );
}

#[test]
fn a_number_is_no_time_and_a_memory_folder_is_ymems_whatever_else_it_holds() {
    let site = Site::with_memory();
    let lines = ["port | staging | 8080", "phone | Ada | 13800138000"];
    site.write("pocket/MEMORY.md", lines.join("\n"));
    site.write("pocket/daily-log/20240115.md", "- Fixed the printer\n");
    site.write("own/MEMORY.md", "An index of these notes");
    site.write("own/records/a.md", "The walrus approves");
    ["pocket", "own"].into_iter().for_each(|folder| drop(import(&site, &[folder])));
    let server = site.serve();
    let recalled = ["staging", "phone", "walrus"].map(|word| server.recall(json!({ "query": word }))).concat();
    assert_eq!(recalled, [lines[0], lines[1], "The walrus approves"]);
    let days = site.tree("mem/timeline");
    assert!(days.len() == 1 && days[0].starts_with("2024-01-1"), "{days:?}");
}

#[test]
fn leafmem() {
    let site = Site::with_memory();
    let memory = |agent: &str| json!({ "id": agent, "scope": { "type": "agent", "id": agent }, "kind": "lesson", "content": format!("Learnt by {agent}"), "tags": ["pinned"] });
    site.write("leaf.json", json!({ "memories": [memory("ada"), memory("bo")] }).to_string());
    import(&site, &["leaf.json"]);
    assert_eq!((site.tree("mem/private/ada").len(), site.tree("mem").len()), (1, 2));
    import(&site, &["leaf.json", "--shared"]);
    assert_eq!(site.tree("mem/records").len(), 2);
    rusqlite::Connection::open(site.path("memory.sqlite"))
        .unwrap()
        .execute_batch(
            "CREATE TABLE memory_items (id, scope_type, scope_id, kind, content, tags_json, metadata_json, created_at);
             INSERT INTO memory_items VALUES ('1', 'project', 'Alpha', 'decision', 'Use Postgres', '[\"db\"]', '{}', '2026-03-01T00:00:00Z');
             CREATE TABLE active_documents (kind, scope_type, scope_id, content);
             INSERT INTO active_documents VALUES ('context', 'agent', 'tester', 'Working on billing');
             CREATE TABLE task_context (task_id, scope_type, scope_id, title, status, updated_at);
             INSERT INTO task_context VALUES ('t1', 'agent', 'tester', 'Billing', 'active', '2026-03-02T00:00:00Z');
             CREATE TABLE task_context_entries (task_id, sequence, role, content, created_at);
             INSERT INTO task_context_entries VALUES ('t1', 1, 'user', 'Start with tax', '2026-03-01T00:00:00Z');
             CREATE TABLE task_context_state (task_id, rolling_summary, updated_at);
             INSERT INTO task_context_state VALUES ('t1', 'Tax is done', '2026-03-02T00:00:00Z');
             CREATE TABLE task_context_bookmarks (id, task_id, kind, content, created_at, metadata_json);
             INSERT INTO task_context_bookmarks VALUES ('b', 't1', 'decision', 'Round half up', 1772409600000, NULL);",
        )
        .unwrap();
    import(&site, &["memory.sqlite"]);
    let context = site.serve().call("recall", json!({ "scope": "project:alpha", "task": "t1" }))["context"].to_string();
    assert!(
        ["Use Postgres", "Working on billing", "Start with tax", "Tax is done", "Decisions:\\n  - Round half up"]
            .iter()
            .all(|text| context.contains(text)),
        "{context}"
    );
}

#[test]
fn an_archive_can_neither_escape_nor_inflate_without_bound() {
    let site = Site::with_memory();
    let pack = |name: &str, entries: &[(&str, usize)]| {
        let mut zip = zip::ZipWriter::new(std::fs::File::create(site.path(name)).unwrap());
        for (path, megabytes) in entries {
            zip.start_file(*path, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
            zip.write_all(b"text").unwrap();
            (0..*megabytes).for_each(|_| zip.write_all(&vec![0; 1 << 20]).unwrap());
        }
        zip.finish().unwrap();
    };
    pack(
        "sly.zip",
        &[("records/fine.md", 0), ("../out.md", 0), ("records/../../out.md", 0), ("/out.md", 0), ("C:\\out.md", 0)],
    );
    assert_eq!(each(&import(&site, &["sly.zip"])["skipped"], "item").len(), 4);
    site.write("sly.json", r#"{"format":"ymem-memory","version":1,"files":[{"path":"../out.md","text":"x"}]}"#);
    let report = import(&site, &["sly.json"]);
    assert_eq!((&report["added"], each(&report["skipped"], "item")), (&json!(0), vec!["../out.md".to_owned()]));
    assert!(site.tree("").iter().all(|path| !path.ends_with("out.md")));
    pack("large.zip", &[("records/a.md", 257)]);
    site.admin(&["memory", "import", "large.zip"]).fails_with(&["256 MB"]);
}

#[test]
fn the_earlier_of_two_files_with_one_name_is_listed_as_skipped() {
    let site = Site::with_memory();
    site.write("a.zip", crate::documents::zip(&[("records/a.md", b"Tea", 1), ("records\\a.md", b"Coffee", 1)]));
    let report = import(&site, &["a.zip"]);
    assert_eq!((&report["added"], each(&report["skipped"], "item")), (&json!(1), vec!["records/a.md".to_owned()]));
}
