//! `get-document`, `list-sources` and `recent`.

use serde_json::json;

use crate::harness::{Site, each};

#[test]
fn a_long_note_is_read_in_bounded_pages() {
    let text: String = (0..20_000).map(|n| format!("第{n}行 some words\n")).collect();
    let site = Site::with(&[("n/long.md", &text)]);
    let server = site.serve();
    let (mut whole, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let page =
            server.call("get-document", json!({ "source": "n", "path": "long", "offset": offset, "limit": 9_999_999 }));
        assert!(
            page["returned_chars"].as_u64().unwrap() <= 40_000 && page["has_more"] == !page["next_offset"].is_null()
        );
        whole += page["content"].as_str().unwrap();
        offset = page["next_offset"].clone();
    }
    assert!(text.len() > 400_000 && whole == text);
    let lines = server
        .call("get-document", json!({ "source": "n", "path": "long.md", "line_start": 15_001, "line_end": 15_002 }));
    assert_eq!(
        (&lines["content"], &lines["line_end"]),
        (&json!("第15000行 some words\n第15001行 some words\n"), &json!(15_002))
    );
}

#[test]
fn a_section_is_read_by_its_heading() {
    let site = Site::with(&[(
        "n/a.md",
        "# Guide\n\n## 安装\n\none\n\n### Linux\n\ntwo\n\n## Upgrade\n\n### Linux\n\nzeppelin\n",
    )]);
    let server = site.serve();
    let section = |heading: &str| {
        server.call("get-document", json!({ "source": "n", "path": "a.md", "heading": heading }))["content"].take()
    };
    assert_eq!(section("## 安装"), "## 安装\n\none\n\n### Linux\n\ntwo\n\n");
    let hit = &server.search("zeppelin")["results"][0];
    assert_eq!((&hit["title"], &hit["heading"]), (&json!("Guide"), &json!("Guide > Upgrade > Linux")));
    assert_eq!(section("Guide > Upgrade > Linux"), "### Linux\n\nzeppelin\n");
    assert_eq!(
        server.refused("get-document", json!({ "source": "n", "path": "a.md", "heading": "zzz" }), "not_found")["headings"]
            [1],
        "Guide > 安装"
    );
}

#[test]
fn links_and_backlinks_are_resolved() {
    let site = Site::with(&[
        (
            "n/a/README.md",
            "---\naliases: [Start]\n---\n[[Plan]], [other](../b/README.md), [[nowhere]], [out](../../x.md)",
        ),
        ("n/b/README.md", "[self](README.md)"),
        ("n/deep/my plan.md", "[[start|here]]"),
        ("n/plan.md", "[x](a/README.md#top) [y](deep/my%20plan.md)"),
    ]);
    let server = site.serve();
    let document = server.document("n", "a/README");
    assert_eq!(each(&document["links"], "path"), ["plan.md", "b/README.md"]);
    assert_eq!(each(&document["backlinks"], "path"), ["deep/my plan.md", "plan.md"]);
    assert_eq!(each(&server.document("n", "deep/my plan.md")["backlinks"], "path"), ["plan.md"]);
}

#[test]
fn an_unknown_path_gets_suggestions_and_none_leaves_the_source() {
    let site = Site::with(&[("n/ops/runbook.md", "x"), ("m/会议纪要.md", "y")]);
    let server = site.serve();
    let suggested = |path: &str| {
        server.refused("get-document", json!({ "source": "n", "path": path }), "not_found")["suggestions"].take()
    };
    assert_eq!(suggested("runbok.md"), json!([{ "source": "n", "path": "ops/runbook.md" }]));
    assert_eq!(suggested("会议纪要"), json!([{ "source": "m", "path": "会议纪要.md" }]));
    for path in ["../m/会议纪要.md", site.path("m/会议纪要.md").to_str().unwrap()] {
        server.refused("get-document", json!({ "source": "n", "path": path }), "invalid_name");
    }
}

#[test]
fn sources_and_folders_are_listed_without_a_server_path() {
    let site = Site::with(&[("n/top.md", "x"), ("n/ops/a b.md", "y")]);
    (0..250).for_each(|n| site.write(&format!("n/many/{n:03}.md"), "z"));
    let nas = json!({ "name": "n", "dir": site.path("n"), "writable": false, "description": "团队", "open_as": "\\\\nas\\docs" });
    let server = site.configure(json!({ "sources": [nas, site.source("missing")] })).serve();
    let listed = server.call("list-sources", json!({}));
    assert!(!listed.to_string().contains(site.path("").to_str().unwrap()), "{listed}");
    assert_eq!(each(&listed["sources"], "state"), ["online", "offline"]);
    assert_eq!((&listed["sources"][0]["doc_count"], &listed["sources"][0]["writable"]), (&json!(252), &json!(false)));
    let root = server.call("list-sources", json!({ "source": "n" }));
    assert_eq!((&root["folders"], each(&root["files"], "path")), (&json!(["many", "ops"]), vec!["top.md".to_owned()]));
    let next = server.call("list-sources", json!({ "source": "n", "path": "many/" }))["next_offset"].take();
    assert_eq!(
        each(&server.call("list-sources", json!({ "source": "n", "path": "many", "offset": next }))["files"], "path")
            .len(),
        50
    );
    assert_eq!(server.document("n", "ops/a b.md")["open_path"], "\\\\nas\\docs\\ops\\a b.md");
}

#[test]
fn recent_is_newest_first_across_sources() {
    let site = Site::with(&[("n/oldest.md", "x"), ("m/middle.md", "yy")]);
    site.write("n/newest.md", "zzz");
    let server = site.serve();
    let recent = server.call("recent", json!({ "limit": 2 }));
    assert_eq!(each(&recent["results"], "path"), ["newest.md", "middle.md"]);
    assert!(
        recent["results"][0]["updated_at"].as_str().unwrap().starts_with("2020-09-")
            && recent["results"][0]["size"] == 3
    );
    assert_eq!(each(&server.call("recent", json!({ "source": "m" }))["results"], "edited_by"), ["scan"]);
}
