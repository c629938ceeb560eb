//! Every file and folder is known by name, and hits name their copies and versions.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::documents::zip;
use crate::harness::{Server, Site, each, eventually, set_mtime};

fn share() -> Site {
    let site = Site::with(&[("n/notes/pump.md", "The pump hums."), ("n/.hidden/a.dwg", ""), ("n/b.tmp", "")]);
    site.write("n/图纸/泵房管道布置图 rev B.dwg", [0; 3000]);
    site.write("n/Site Videos/2025 walk-through.mp4", [0; 2000]);
    site.write("n/tools/Setup_KM8800.exe", [0; 100]);
    site.write("n/old.zip", zip(&[("cad/valve.dwg", b"x", 1)]));
    fs::create_dir(site.path("n/Empty Tender")).unwrap();
    set_mtime(&site.path("n/tools/Setup_KM8800.exe"), SystemTime::now() - Duration::from_secs(100 * 86_400));
    site
}

fn found(server: &Server, arguments: Value) -> Vec<String> {
    each(&server.call("find", arguments)["results"], "path")
}

const DRAWING: &str = "图纸/泵房管道布置图 rev B.dwg";
const VIDEO: &str = "Site Videos/2025 walk-through.mp4";
const SETUP: &str = "tools/Setup_KM8800.exe";

#[test]
fn find_takes_words_parts_globs_and_pinyin() {
    let site = share();
    let server = site.serve();
    for (name, path) in [
        ("walkthrough 2025", VIDEO),
        ("videos walk", VIDEO),
        ("km-8800", SETUP),
        ("880", SETUP),
        ("泵房布置图", DRAWING),
        ("管道佈置", DRAWING),
        ("guandao", DRAWING),
        ("bfgd", DRAWING),
        ("??管道*.DWG", DRAWING),
        ("tools/*.exe", SETUP),
        ("valves", "old.zip!/cad/valve.dwg"),
        ("tender", "Empty Tender"),
    ] {
        assert_eq!(found(&server, json!({ "name": name })), [path], "{name}");
    }
    let loose = server.call("find", json!({ "name": "setup km8800 printer" }));
    assert_eq!(
        (&loose["results"][0]["path"], &loose["notice_details"][0]["code"]),
        (&json!(SETUP), &json!("name_loosened"))
    );
    assert!(server.call("find", json!({ "name": "pupm" }))["notices"].to_string().contains("pump.md"));
}

#[test]
fn find_filters_sorts_and_pages_by_kind_size_and_date() {
    let site = share();
    let server = site.serve();
    assert_eq!(found(&server, json!({ "type": "video,.EXE", "sort": "name" })), [VIDEO, SETUP]);
    assert_eq!(found(&server, json!({ "min_size": "1.5 KB", "sort": "largest" })), [DRAWING, VIDEO]);
    assert_eq!(found(&server, json!({ "after": "6mo", "before": "1mo" })), [SETUP]);
    let page = server.call("find", json!({ "type": "folder", "sort": "largest", "limit": 1 }));
    assert_eq!((&page["total"], &page["next_offset"]), (&json!(5), &json!(1)));
    let folder = &page["results"][0];
    assert_eq!((&folder["path"], &folder["kind"], &folder["size"]), (&json!("图纸"), &json!("folder"), &json!(3000)));
    assert_eq!(server.call("find", json!({ "after": "6m" }))["notice_details"][0]["code"], "age_in_minutes");
    let all = server.call("find", json!({}));
    assert_eq!([&all["total"], &all["total_folders"], &all["total_members"]], [&json!(11), &json!(5), &json!(1)]);
    assert_eq!(found(&server, json!({ "after": "6mo" })), [SETUP]);
    assert_eq!(server.call("find", json!({ "type": "drawing" }))["notice_details"][0]["code"], "no_such_kind");
    server.refused("find", json!({ "min_size": "big" }), "invalid_argument");
    let printed = site.ymem(&["find", "--type", "video"]).ok().stdout;
    assert!(printed.contains(VIDEO) && printed.contains("2000"), "{printed}");
}

#[test]
fn a_file_that_is_not_read_is_searched_listed_and_counted_by_name() {
    let site = share();
    let server = site.serve();
    let hit = &server.search("管道布置")["results"][0];
    assert_eq!((&hit["path"], &hit["snippet_available"]), (&json!(DRAWING), &json!(false)));
    assert_eq!(hit["writable"], false);
    assert_eq!(server.document("n", DRAWING)["notice_details"][0]["problem"]["code"], "name_only");
    let source = server.source("n");
    assert_eq!(
        (&source["doc_count"], &source["file_count"], &source["skipped_count"]),
        (&json!(2), &json!(6), &json!(0))
    );
    assert_eq!(each(&server.ok("/sources", &[("source", "n"), ("path", "tools")])["files"], "path"), [SETUP]);
    assert_eq!(server.ok("/sources", &[("source", "n"), ("path", "Empty Tender")])["files"], json!([]));
}

#[test]
fn the_catalogue_follows_the_folder_and_the_rules_and_outlasts_an_outage() {
    let site = share();
    let server = site.serve();
    let all = |server: &Server| found(server, json!({ "sort": "name", "type": "other,video,folder" }));
    site.rename("n/tools", "n/bin");
    fs::remove_dir_all(site.path("n/Site Videos")).unwrap();
    site.write("n/Site Videos", "now a file");
    site.write("n/old.zip", zip(&[("a.txt", b"x", 1)]));
    server.refresh();
    server.settle();
    let expected = ["bin", "Empty Tender", "notes", "bin/Setup_KM8800.exe", "Site Videos", "图纸", DRAWING];
    assert_eq!(all(&server), expected);

    site.rename("n", "away");
    server.refresh();
    assert_eq!(all(&server), expected);
    site.admin(&["config", "set", "sources.n.exclude", "图纸"]).ok();
    assert_eq!(all(&server), expected[..5]);
    site.admin(&["config", "set", "sources.n.extensions", "txt"]).ok();
    eventually("the catalogue is off", || found(&server, json!({})).is_empty());
    site.admin(&["config", "set", "sources.n.catalog", "true"]).ok();
    eventually("the note is known by name", || found(&server, json!({ "name": "pump" })) == ["notes/pump.md"]);
    assert!(server.find("hums").is_empty());
    site.admin(&["config", "set", "sources.n.extensions", "null"]).ok();
    eventually("its text is back, though the folder is away", || server.find("hums") == ["notes/pump.md"]);
}

#[test]
fn copies_come_after_every_distinct_hit() {
    let site = Site::with(&[
        ("a/report.md", "A walrus is mentioned in passing, among many other words."),
        ("b/copy.md", "walrus"),
    ]);
    (0..60).for_each(|number| site.write(&format!("a/{number}/notice.md"), "walrus"));
    let server = site.serve();
    let found = server.ok("/search", &[("q", "walrus"), ("limit", "3")]);
    let [best, distinct, copy] = &found["results"].as_array().unwrap()[..] else { panic!("{found}") };
    assert_eq!((&best["copies"], best["also_at"].as_array().unwrap().len()), (&json!(60), 20));
    assert_eq!((&distinct["path"], &distinct["also_at"]), (&json!("report.md"), &json!([])));
    assert_eq!(copy["copy_of"], json!({ "source": best["source"], "path": best["path"] }));
    let named = &server.call("find", json!({ "name": "copy" }))["results"][0];
    assert_eq!((&named["copies"], &named["also_at"][0]["source"]), (&json!(60), &json!("a")));
    let page = |offset: usize| server.find_with("walrus", &[("limit", "20"), ("offset", &offset.to_string())]);
    let all: std::collections::BTreeSet<String> = [0, 20, 40, 60].into_iter().flat_map(page).collect();
    assert_eq!((all.len(), &found["total_matched"]), (62, &json!(62)));
}

#[test]
fn a_hit_names_other_versions_and_formats_and_what_it_leaves_out() {
    let long = format!("---\ndate: 2024-05-06\n---\n{}", "# Part\n\nwalrus\n\n".repeat(7));
    let site =
        Site::with(&[("n/lease.md", &long), ("n/lease.dwg", ""), ("n/lease 2025.md", "x"), ("n/old/lease v1.md", "y")]);
    site.write("n/lease - 副本.md", "z");
    set_mtime(&site.path("n/old/lease v1.md"), SystemTime::UNIX_EPOCH);
    let server = site.serve();
    let hit = &server.search("walrus")["results"][0];
    assert_eq!(each(&hit["other_versions"], "path"), ["lease - 副本.md", "old/lease v1.md"]);
    assert_eq!(each(&hit["related"], "path"), ["lease.dwg"]);
    assert_eq!((&hit["more_in_document"], &hit["date"]), (&json!(5), &json!("2024-05-06")));
    let text = server.rpc("tools/call", json!({ "name": "search", "arguments": { "query": "walrus" } }))["content"][0]
        ["text"]
        .to_string();
    assert!(text.contains("5 more passages") && text.contains("call grep") && text.contains("lease v1"), "{text}");
}

#[test]
fn filters_facets_and_sorting_work_with_a_query_and_without() {
    let site = Site::with(&[
        ("n/hr/2024-01-05.md", "walrus #staff"),
        ("n/hr/pay/2025-02-06.csv", "walrus,1"),
        ("n/it/2023-03-07.md", "walrus walrus"),
        ("n/it/2022-01-01.md", "narwhal"),
    ]);
    let server = site.serve();
    assert_eq!(
        server.find_with("walrus", &[("sort", "newest")]),
        ["hr/pay/2025-02-06.csv", "hr/2024-01-05.md", "it/2023-03-07.md"]
    );
    assert_eq!(server.find_with("walrus", &[("type", "sheet")]), ["hr/pay/2025-02-06.csv"]);
    assert_eq!(server.find_with("", &[("path", "it"), ("sort", "oldest")]), ["it/2022-01-01.md", "it/2023-03-07.md"]);
    let facets =
        |path: &str| server.call("search", json!({ "query": "walrus", "facets": true, "path": path }))["facets"].take();
    let counts = |pairs: &[(&str, u64)]| {
        Value::from_iter(pairs.iter().map(|(value, count)| json!({ "value": value, "count": count })))
    };
    let all = json!({
        "source": counts(&[("n", 3)]),
        "type": counts(&[("note", 2), ("sheet", 1)]),
        "folder": counts(&[("hr", 2), ("it", 1)]),
        "year": counts(&[("2023", 1), ("2024", 1), ("2025", 1)]),
        "tag": counts(&[("staff", 1)]),
    });
    assert_eq!(facets(""), all);
    assert_eq!(facets("hr")["folder"], counts(&[("hr/pay", 1)]));
}

#[test]
fn no_name_count_facet_copy_or_line_comes_from_what_the_caller_may_not_read() {
    let site = Site::with(&[("mem/plan.md", "walrus"), ("hr/secret plan.md", "walrus"), ("hr/secret.dwg", "")]);
    for path in ["plan.md", "secret.dwg", "secret/a.csv"] {
        site.write(&format!("mem/private/ann/{path}"), "walrus");
    }
    let memory = json!({ "name": "mem", "dir": site.path("mem"), "memory": true });
    site.configure(json!({ "sources": [memory, { "name": "hr", "dir": site.path("hr"), "readers": ["ann"] }] }));
    let [ann, bob] = ["ann", "bob"].map(|agent| site.token(agent));
    let mut server = site.serve();
    server.sign_in(&ann);
    assert_eq!(
        (&server.call("find", json!({ "name": "secret" }))["total"], &server.search("walrus")["results"][0]["copies"]),
        (&json!(4), &json!(3))
    );

    server.sign_in(&bob);
    let replies = [
        server.call("find", json!({})),
        server.call("find", json!({ "name": "secrte" })),
        server.call("grep", json!({ "pattern": "walrus" })),
        server.call("search", json!({ "query": "walrus", "facets": true })),
        server.call("search", json!({ "facets": true })),
        server.call("list-sources", json!({ "source": "mem" })),
    ];
    for reply in &replies {
        let text = reply.to_string();
        assert!(
            !["secret", "private", "\"hr\"", "sheet", "not_searched"].iter().any(|word| text.contains(word)),
            "{text}"
        );
    }
    let counts = [&replies[0]["total"], &replies[2]["total_lines"], &replies[5]["sources"][0]["file_count"]];
    assert_eq!((counts, &replies[3]["results"][0]["copies"]), ([&json!(1); 3], &json!(0)));
    server.refused("query-table", json!({ "source": "mem", "path": "private/ann/secret/a.csv" }), "not_found");
    server.refused("get-document", json!({ "source": "mem", "path": "private/ann/secret.dwg" }), "not_found");
    server.refused(
        "get-document",
        json!({ "source": "mem", "path": "plan", "compare": "hr:secret plan.md" }),
        "not_found",
    );
}

#[test]
fn a_path_is_understood_as_people_type_and_paste_it() {
    let files = [
        ("docs/HR/Pay 2026/a.md", "walrus"),
        ("docs/b.md", "walrus"),
        ("docs/Secret/c.md", "walrus"),
        ("other/x/d.md", "walrus"),
    ];
    let site = Site::with(&files);
    let docs = json!({ "open_as": r"\\nas\docs", "rules": [{ "path": "Secret", "readers": ["@board"] }] });
    let server = site.configure(json!({ "sources": [site.source_with("docs", docs), site.source("other")] })).serve();
    for (typed, wanted) in [
        ("hr/PAY 2026", &["HR/Pay 2026/a.md"][..]),
        (r"HR\Pay 2026\", &["HR/Pay 2026/a.md"]),
        (r#""\\NAS\Docs\hr""#, &["HR/Pay 2026/a.md"]),
        ("smb://nas/docs/HR/Pay%202026/a.md", &["HR/Pay 2026/a.md"]),
        (r"\\nas\docs", &["HR/Pay 2026/a.md", "b.md"]),
        (r"Z:\team\X", &["x/d.md"]),
        ("secret", &[]),
        ("team/x", &[]),
    ] {
        for (tool, argument, text) in
            [("search", "query", "walrus"), ("grep", "pattern", "walrus"), ("find", "name", "*.md")]
        {
            let found = server.call(tool, json!({ argument: text, "path": typed }));
            let mut paths = each(&found["results"], "path");
            paths.sort();
            assert_eq!(paths, wanted, "{tool} {typed}");
            assert_eq!(each(&found["notice_details"], "code").contains(&"path_read_as".to_owned()), !wanted.is_empty());
        }
    }
}

/// The server is in Shanghai, where the caller's 4 August begins at three in the afternoon.
#[test]
fn a_time_with_a_zone_has_that_zones_days() {
    let site = Site::with(&[("n/2026-08-04.md", "walrus"), ("n/2026-08-05.md", "walrus"), ("n/late.md", "walrus")]);
    let late: jiff::Timestamp = "2026-08-04T23:30-07:00".parse().unwrap();
    set_mtime(&site.path("n/late.md"), late.try_into().unwrap());
    let day =
        [("after", "2026-08-04T00:00-07:00[-07:00]"), ("before", "2026-08-05T00:00-07:00[-07:00]"), ("sort", "oldest")];
    assert_eq!(site.serve().find_with("walrus", &day), ["2026-08-04.md", "late.md"]);
}

#[test]
fn a_folder_whose_name_ends_in_an_exclamation_mark_is_no_archive() {
    let site = Site::with(&[("n/Work/Done!/a.md", "12345")]);
    let all = site.serve().call("find", json!({}));
    let sizes: Vec<&Value> = all["results"].as_array().unwrap().iter().map(|entry| &entry["size"]).collect();
    assert_eq!(json!([sizes, all["total_members"]]), json!([[5, 5, 5], 0]));
}
