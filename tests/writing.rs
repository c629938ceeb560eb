//! The write tools, and their history.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use encoding_rs::{BIG5, GB18030};
use serde_json::{Value, json};

use crate::harness::{Site, Via, each, on_every_backend};

on_every_backend!(
    a_saved_note_is_searchable_on_return_and_named_as_asked,
    bad_names_and_content_are_refused_and_nothing_is_created,
    an_edit_changes_only_its_bytes_in_any_encoding,
    twenty_appends_at_once_give_twenty_lines,
    a_persons_edit_is_never_lost,
    rename_never_overwrites_and_names_the_notes_that_link_there,
    merge_and_delete_are_gated_and_can_be_undone,
    restore_brings_back_what_a_save_replaced_with_or_without_a_server,
    recent_tells_an_agents_edit_from_a_persons_across_restarts_and_rebuilds,
);

fn replace(path: &str, old: &str, new: &str) -> Value {
    json!({ "source": "n", "path": path, "old_string": old, "new_string": new })
}

fn a_saved_note_is_searchable_on_return_and_named_as_asked(via: Via) {
    let site = Site::via(via, &[("n/a.md", "x")]);
    let server = site.serve();
    for (category, filename, path) in [
        ("", "x.md", "x.md"),
        ("项目/甲", "计划 v1.2", "项目/甲/计划 v1.2.md"),
        ("", "a/b.txt", "a/b.txt"),
        ("a/", "UP.MD", "a/UP.MD"),
    ] {
        let saved = server.call(
            "save",
            json!({ "source": "n", "category": category, "filename": filename, "content": "库存 okapi" }),
        );
        assert_eq!(
            json!([saved["path"], saved["created"], saved["char_count"], saved["index_refresh"]]),
            json!([path, true, 8, "done"])
        );
        assert!(
            server.find("okapi").contains(&path.to_owned())
                && server.document("n", path)["version"] == saved["version"]
        );
    }
    let again = server.save("n", "x", "short");
    assert_eq!((&again["created"], &again["replaced_char_count"], site.tree("n").len()), (&json!(false), &json!(8), 5));
    server.refused("save", json!({ "source": "n", "filename": "x", "content": "y", "if_exists": "fail" }), "exists");
}

fn bad_names_and_content_are_refused_and_nothing_is_created(via: Via) {
    let site = Site::via(via, &[("n/Plan.md", "x"), ("n/caf\u{e9}.md", "x"), ("n/Ops/a.md", "x")]);
    let server =
        site.configure(json!({ "sources": [site.source_with("n", json!({ "exclude": ["drafts"] }))] })).serve();
    let long = "长".repeat(90);
    let names = [
        "../x",
        "/tmp/x",
        "a..b",
        "a\u{7}",
        "a:b",
        "a\\b",
        "a?",
        ".hidden",
        "dot.",
        "space ",
        "CON",
        "lpt1.txt",
        "plan",
        "cafe\u{301}",
        "ops/b",
        "new/aux/b",
    ];
    for filename in names.into_iter().chain(["Plan/", "drafts/a", "node_modules/a", "~$a", "Plan.md/a", &long]) {
        let refusal =
            server.refused("save", json!({ "source": "n", "filename": filename, "content": "x" }), "invalid_name");
        assert_eq!((&refusal["saved"], &refusal["writable_sources"]), (&json!(false), &json!(["n"])));
    }
    server.refused("save", json!({ "source": "n", "filename": "a", "content": " \n" }), "invalid_argument");
    server.refused(
        "save",
        json!({ "source": "n", "filename": "a", "content": "x", "expected_verison": "1" }),
        "invalid_argument",
    );
    server.refused("save", json!({ "source": "n", "filename": "a", "content": "x".repeat(100_001) }), "too_large");
    server.refused("replace", json!({ "source": "n", "path": "Plan", "old_string": "x" }), "invalid_argument");
    assert_eq!((site.tree("n").len(), fs::read_dir(site.path("n")).unwrap().count()), (3, 3));
}

#[test]
fn writes_stay_inside_the_source_even_through_links() {
    let site = Site::with(&[("n/real/a.md", "inside"), ("n/.secret.md", "hidden")]);
    site.write("outside/b.md", "outside");
    for (target, link) in [
        ("../outside", "n/out"),
        ("../outside/b.md", "n/b.md"),
        ("../outside/new.md", "n/c.md"),
        (".secret.md", "n/d.md"),
        ("real/a.md", "n/in.md"),
    ] {
        symlink(target, site.path(link)).unwrap();
    }
    symlink(site.path("outside"), site.path("n/absolute")).unwrap();
    let server = site.serve();
    for path in ["out/b.md", "out/new.md", "b.md", "c.md", "d.md", "absolute/new.md"] {
        server.refused("save", json!({ "source": "n", "filename": path, "content": "x" }), "invalid_name");
        server.refused("rename", json!({ "source": "n", "old_path": "real/a.md", "new_path": path }), "invalid_name");
    }
    assert_eq!((site.tree("outside").len(), site.read("outside/b.md").as_str()), (1, "outside"));
    assert_eq!(server.call("replace", replace("in.md", "inside", "edited"))["path"], "real/a.md");
    assert!(site.path("n/in.md").is_symlink() && site.read("n/real/a.md") == "edited");
}

fn an_edit_changes_only_its_bytes_in_any_encoding(via: Via) {
    let text = |word: &str| format!("固定資產盤點記錄\r\n{word}，請各部門核對\r\n混合的行尾\n");
    let utf16 = |text: String| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    type Encoder<'a> = &'a dyn Fn(String) -> Vec<u8>;
    let forms: [(&str, Encoder<'_>); 4] = [
        ("gb.md", &|text| GB18030.encode(&text).0.into_owned()),
        ("big5.md", &|text| BIG5.encode(&text).0.into_owned()),
        ("utf16.txt", &utf16),
        ("bom.md", &|text| format!("\u{feff}{text}").into_bytes()),
    ];
    let site = Site::via(via, &[("n/a.md", "x")]);
    forms.iter().for_each(|(name, encode)| site.write(&format!("n/{name}"), encode(text("本月"))));
    let server = site.serve();
    for (name, encode) in forms {
        assert_eq!(server.call("replace", replace(name, "記錄\n本月", "記錄\n下月\n月底"))["replaced_count"], 1);
        assert_eq!(fs::read(site.path("n").join(name)).unwrap(), encode(text("下月\r\n月底")), "{name}");
    }
    let before = fs::read(site.path("n/big5.md")).unwrap();
    assert!(
        server.refused("replace", replace("big5.md", "下月", "🙂"), "unencodable")["error"]
            .as_str()
            .unwrap()
            .contains("Big5")
    );
    assert_eq!(fs::read(site.path("n/big5.md")).unwrap(), before);
}

#[test]
fn permissions_are_kept_and_new_files_follow_their_folder() {
    let site = Site::with(&[("n/team/a.md", "old"), ("n/locked.md", "old")]);
    for (path, mode) in [("n/team", 0o2770), ("n/team/a.md", 0o640), ("n/locked.md", 0o444)] {
        fs::set_permissions(site.path(path), Permissions::from_mode(mode)).unwrap();
        let _ = std::os::unix::fs::chown(site.path(path), Some(1234), Some(5678));
    }
    let server = site.serve();
    server.save("n", "team/a", "new");
    server.save("n", "team/sub/b", "new");
    server.refused("replace", replace("locked", "old", "new"), "read_only");
    let described =
        |path: &str| fs::metadata(site.path(path)).map(|meta| (meta.mode() & 0o777, meta.uid(), meta.gid())).unwrap();
    let (_, owner, group) = described("n/team");
    assert_eq!(
        ["n/team/a.md", "n/team/sub", "n/team/sub/b.md"].map(described),
        [0o640, 0o770, 0o660].map(|mode| (mode, owner, group))
    );
}

fn twenty_appends_at_once_give_twenty_lines(via: Via) {
    let site = Site::via(via, &[("n/a.md", "x")]);
    let server = site.serve();
    let append = |n| {
        server.call(
            "save",
            json!({ "source": "n", "filename": "log", "content": format!("line{n:02}"), "if_exists": "append" }),
        )
    };
    std::thread::scope(|scope| (0..20).for_each(|n| drop(scope.spawn(move || append(n)))));
    let text = site.read("n/log.md");
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, (0..20).map(|n| format!("line{n:02}")).collect::<Vec<_>>());
    assert_eq!(server.document("n", "log")["content"], text);
}

fn a_persons_edit_is_never_lost(via: Via) {
    let site = Site::via(via, &[("n/a.md", "first draft\n")]);
    // No event tells of a change made through this link.
    fs::hard_link(site.path("n/a.md"), site.path("unwatched.md")).unwrap();
    let server = site.serve();
    let read = server.document("n", "a")["version"].take();
    site.write("unwatched.md", "first draft\nthe person's line\n");
    let conflict = server.refused(
        "save",
        json!({ "source": "n", "filename": "a", "content": "mine", "expected_version": read }),
        "conflict",
    );
    assert_eq!(
        (&conflict["version"], server.find("person")),
        (&server.document("n", "a")["version"], vec!["a.md".to_owned()])
    );

    site.write("unwatched.md", "first draft\nthe person's second line\n");
    let missed = server.refused("replace", replace("a", "the persons second line", "x"), "no_match");
    assert_eq!(
        (&missed["nearest"], &missed["version"]),
        (&json!("the person's second line"), &server.document("n", "a")["version"])
    );
    site.write("unwatched.md", "first draft\nthird, first\n");
    assert_eq!(server.call("replace", replace("a", "first", ""))["replaced_count"], 2);
    assert_eq!(site.read("n/a.md"), " draft\nthird, \n");
}

fn rename_never_overwrites_and_names_the_notes_that_link_there(via: Via) {
    let site = Site::via(via, &[("n/runbook.md", "okapi"), ("n/index.md", "[[Runbook]]"), ("n/plain.txt", "x")]);
    let server = site.serve();
    let rename = |old: &str, new: &str| json!({ "source": "n", "old_path": old, "new_path": new });
    server.refused("rename", rename("runbook", "index"), "exists");
    for (tool, arguments) in [("rename", rename("runbok", "new/x")), ("replace", replace("runbok.md", "a", "b"))] {
        assert_eq!(server.refused(tool, arguments, "not_found")["suggestions"][0]["path"], "runbook.md");
    }
    assert_eq!(fs::read_dir(site.path("n")).unwrap().count(), 3);
    assert_eq!(each(&server.call("rename", rename("runbook", "ops/手册"))["backlinks"], "path"), ["index.md"]);
    assert_eq!(server.find("okapi"), ["ops/手册.md"]);
    assert_eq!(server.call("rename", rename("plain.txt", "Plain"))["path"], "Plain.txt");
}

fn merge_and_delete_are_gated_and_can_be_undone(via: Via) {
    let site = Site::via(via, &[("n/a.md", "# A"), ("n/sub/b.md", "okapi\n")]);
    let server = site.serve();
    let (merge, delete) =
        (json!({ "source": "n", "from_path": "sub/b", "to_path": "a" }), json!({ "source": "n", "path": "a" }));
    assert_eq!(server.refused("merge", merge.clone(), "delete_disabled")["merged"], false);
    server.refused("delete", delete.clone(), "delete_disabled");
    site.admin(&["config", "set", "allow_mcp_delete", "True"]).ok();
    server.refused("merge", json!({ "source": "n", "from_path": "a.md", "to_path": "a" }), "invalid_argument");
    assert_eq!(server.call("merge", merge)["source_removed"], true);
    assert_eq!(
        (site.read("n/a.md").as_str(), server.find("okapi")),
        ("# A\n\n---\n\n## sub/b\n\nokapi\n", vec!["a.md".to_owned()])
    );
    server.call("delete", delete);
    assert!(site.tree("n").is_empty() && server.find("okapi").is_empty());
    site.admin(&["restore", "n", "sub/b"]).ok();
    assert_eq!((site.read("n/sub/b.md").as_str(), server.find("okapi")), ("okapi\n", vec!["sub/b.md".to_owned()]));
}

fn restore_brings_back_what_a_save_replaced_with_or_without_a_server(via: Via) {
    let site = Site::via(via, &[("n/a.md", "precious\r\n")]);
    let server = site.serve();
    let original = server.document("n", "a")["version"].as_str().unwrap().to_owned();
    server.save("n", "a", "mistake");
    site.admin(&["restore", "n", "a.md"]).ok();
    assert_eq!((site.read("n/a.md").as_str(), server.find("precious")), ("precious\r\n", vec!["a.md".to_owned()]));
    server.save("n", "a", "second");
    server.save("n", "a", "third");
    server.stop();
    let history = site.admin(&["history", "n", "a", "--json"]).json()["history"].take();
    assert_eq!(
        (each(&history, "action"), &history[0]["agent"]),
        (["save", "save", "restore", "save"].map(str::to_owned).to_vec(), &json!("tester"))
    );
    site.serve().call("rename", json!({ "source": "n", "old_path": "a", "new_path": "b" }));
    site.admin(&["restore", "n", "b"]).ok();
    assert_eq!(site.read("n/b.md"), "second");
    site.admin(&["restore", "n", "a", "--version", "zzz"]).fails_with(&["ymem-config history"]);
    site.admin(&["restore", "n", "a", "--version", &original[..12]]).ok();
    assert_eq!(site.read("n/a.md"), "precious\r\n");
}

fn recent_tells_an_agents_edit_from_a_persons_across_restarts_and_rebuilds(via: Via) {
    let site = Site::via(via, &[("n/person.md", "x")]);
    let server = site.serve();
    ["agent", "both", "moved"].into_iter().for_each(|name| drop(server.save("n", name, name)));
    server.call("rename", json!({ "source": "n", "old_path": "moved", "new_path": "renamed" }));
    drop(server);
    site.write("n/both.md", "the person's edit");
    let server = site.serve();
    server.post("/reindex?full=1&wait=1");
    let mut edits = server.ok("/recent", &[])["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|edit| format!("{} {} {}", edit["path"], edit["edited_by"], edit["editor"]).replace('"', ""))
        .collect::<Vec<_>>();
    edits.sort();
    assert_eq!(edits, ["agent.md agent tester", "both.md scan null", "person.md scan null", "renamed.md agent tester"]);
}
