//! Parts, versions and diffs of a document, and edits that do not surprise.

use serde_json::{Value, json};

use crate::documents::site_with;
use crate::harness::{Server, Site, each};
use crate::pages::pdf_with;

const PLAN: &str =
    "# Plan\n\n## Spring\n\n### Budget\n\nrent 100\n\n## Autumn\n\n### Budget\n\nrent 100, or rent 100\n";

fn read(server: &Server, path: &str, mut arguments: Value) -> Value {
    arguments["source"] = json!("n");
    arguments["path"] = json!(path);
    server.call("get-document", arguments)
}

fn replacing(more: Value) -> Value {
    let mut arguments = json!({ "source": "n", "path": "plan", "old_string": "rent 100", "new_string": "rent 95" });
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

#[test]
fn an_outline_leads_to_sections_pages_and_rows() {
    let site = site_with(&[]);
    site.write("n/plan.md", PLAN);
    site.write("n/rows.csv", "Item,Qty\na,1\nb,2\nc,3\n");
    let font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>";
    let pages = ["First.", "", "Third.", "Fourth."].map(|text| format!("BT /F 10 Tf 60 500 Td ({text}) Tj ET"));
    site.write("n/a.pdf", pdf_with(font, &pages.each_ref().map(|page| (page.as_str(), "")), ""));
    let server = site.serve();

    let outline = read(&server, "plan", json!({ "outline": true }))["outline"].take();
    assert_eq!(each(&outline, "heading"), ["Plan", "Spring", "Budget", "Autumn", "Budget"]);
    assert_eq!(outline[2], json!({ "level": 3, "heading": "Budget", "line": 5, "chars": 22, "location": null }));
    let twice = read(&server, "plan", json!({ "heading": "Budget" }));
    assert_eq!(twice["notice_details"], json!([{ "code": "several_headings", "count": 2, "lines": [5, 11] }]));
    assert_eq!(read(&server, "plan", json!({ "heading": "Autumn > Budget" }))["notices"], json!([]));

    assert_eq!(
        each(&read(&server, "a.pdf", json!({ "outline": true }))["outline"], "heading"),
        ["page 1", "page 3", "page 4"]
    );
    assert_eq!(read(&server, "a.pdf", json!({ "location": "pages 2-3" }))["content"], "<!-- page 3 -->\nThird.\n\n");
    let rows = read(&server, "rows.csv", json!({ "location": "rows 3-4" }));
    assert_eq!((&rows["table_header"], &rows["content"]), (&json!("| Item | Qty |"), &json!("| b | 2 |\n| c | 3 |\n")));
}

#[test]
fn replace_previews_counts_and_keeps_to_a_section() {
    let site = Site::with(&[("n/plan.md", PLAN)]);
    let server = site.serve();
    let refusal = server.refused("replace", replacing(json!({ "expected_count": 1 })), "conflict");
    assert_eq!(refusal["count"], 3);
    assert_eq!(refusal["places"][0], json!({ "line": 7, "heading": "Plan > Spring > Budget", "text": "rent 100" }));
    let refusal = server.refused("replace", replacing(json!({ "heading": "Budget" })), "conflict");
    assert_eq!(each(&refusal["places"], "heading"), ["Plan > Spring > Budget", "Plan > Autumn > Budget"]);
    let preview = server.call("replace", replacing(json!({ "dry_run": true })));
    assert_eq!((&preview["replaced"], &preview["replaced_count"]), (&json!(false), &json!(3)));
    assert_eq!(
        preview["changes"][2],
        json!({ "line": 13, "before": "rent 100, or rent 100", "after": "rent 95, or rent 95" })
    );
    assert_eq!(site.read("n/plan.md"), PLAN);

    let done = server.call("replace", replacing(json!({ "heading": "Spring", "expected_count": 1 })));
    assert_eq!(done["changes"], json!([{ "line": 7, "before": "rent 100", "after": "rent 95" }]));
    assert_eq!(site.read("n/plan.md"), PLAN.replacen("rent 100", "rent 95", 1));
}

#[test]
fn an_agent_reads_compares_and_restores_the_versions_of_its_own_changes() {
    let site = Site::with(&[("n/plan.md", "one\ntwo\n"), ("n/plan v2.md", "one\nthree\n")]);
    let mut server = site.configure(json!({ "allow_mcp_delete": true })).serve();
    let diff = read(&server, "plan v2", json!({ "compare": "plan" }))["diff"].take();
    assert_eq!(diff, "--- plan.md\n+++ plan v2.md\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n");

    server.act_as("ann");
    let saved = server.save("n", "plan", "one\n2\n");
    let old = read(&server, "plan", json!({ "history": true }))["history"][0]["old_version"].take();
    assert_eq!(read(&server, "plan", json!({ "version": old, "line_start": 2 }))["content"], "two\n");
    assert!(read(&server, "plan", json!({ "compare": old }))["diff"].as_str().unwrap().ends_with("-two\n+2\n"));

    server.act_as("bob");
    assert_eq!(read(&server, "plan", json!({ "history": true }))["history"], json!([]));
    for (tool, argument) in [("get-document", "version"), ("get-document", "compare"), ("restore", "version")] {
        server.refused(tool, json!({ "source": "n", "path": "plan", argument: old }), "not_found");
    }

    server.act_as("ann");
    let restore =
        |expected: &Value| json!({ "source": "n", "path": "plan", "version": old, "expected_version": expected });
    server.refused("restore", restore(&old), "conflict");
    assert_eq!(server.call("restore", restore(&saved["version"]))["version"], old);
    assert_eq!(site.read("n/plan.md"), "one\ntwo\n");
    server.call("delete", json!({ "source": "n", "path": "plan" }));
    assert_eq!(
        each(&read(&server, "plan", json!({ "history": true }))["history"], "action"),
        ["delete", "restore", "save"]
    );
    assert_eq!(server.call("restore", json!({ "source": "n", "path": "plan" }))["created"], true);
    assert_eq!(server.find("two"), ["plan.md"]);
}

#[test]
fn no_tool_gives_a_forgotten_record_back_even_to_an_admin() {
    let site = Site::with_memory();
    let token = site.token("root --admin");
    let mut server = site.serve();
    server.sign_in(&token);
    let record = server.remember(json!({ "statement": "The walrus is called Wally." }));
    server.call("forget", json!({ "id": record["id"] }));
    let arguments = json!({ "source": "mem", "path": record["path"], "version": record["version"] });
    for tool in ["get-document", "restore"] {
        server.refused(tool, arguments.clone(), "forbidden");
    }
}

#[test]
fn rename_names_every_link_that_it_breaks() {
    let site = Site::with(&[
        ("n/a/note.md", "[near](near.md) ![](gate.png) [[near]] [far](/a/near.md) [none](none.md)"),
        ("n/a/near.md", "---\nup: \"[[note]]\"\n---\ntext"),
        ("n/a/gate.png", "x"),
        ("n/table.md", "| a |\n|---|\n| [[note\\|the note]] |\n"),
    ]);
    let renamed = site.serve().call("rename", json!({ "source": "n", "old_path": "a/note", "new_path": "b/moved" }));
    assert_eq!(each(&renamed["backlinks"], "path"), ["a/near.md", "table.md"]);
    assert_eq!(
        (&renamed["broken_links"], each(&renamed["notice_details"], "code")),
        (&json!(["near.md", "gate.png"]), vec!["links_broken".into(), "links_left_behind".into()])
    );
}

#[test]
fn a_wrong_name_or_value_gets_the_right_one_suggested() {
    let site = Site::with(&[("notes/a.md", "x")]);
    let server = site.serve();
    for (tool, arguments, meant) in [
        ("search", json!({ "q": "x" }), "query"),
        ("search", json!({ "query": "x", "top_k": 3 }), "limit"),
        ("search", json!({ "query": "x", "sort": "latest" }), "newest"),
        ("search", json!({ "query": "x", "mode": "keywords" }), "keyword"),
        ("search", json!({ "query": "x", "source": "note" }), "notes"),
        ("find", json!({ "type": "spreadsheets" }), "sheet"),
        ("grep", json!({ "query": "x" }), "pattern"),
        ("get-document", json!({ "source": "notes", "file": "a" }), "path"),
    ] {
        let reply = server.rpc("tools/call", json!({ "name": tool, "arguments": arguments }));
        let text = reply["content"][0]["text"].as_str().unwrap();
        assert!(text.contains(&format!("id you mean \"{meant}\"")), "{arguments}: {text}");
    }
}
