//! Odd names, odd files, and the ways that files change.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::harness::{Site, each, eventually, set_mtime};

#[test]
fn every_name_has_its_own_hit_and_its_path_opens_it() {
    let names = [
        "a b.md",
        "a_b.md",
        "a-b.md",
        "📦.md",
        "(.md",
        "NOTE.MD",
        "cafe\u{301}.md",
        "50%+#&=.md",
        " lead.md",
        "new\nline.md",
    ];
    let site = Site::with(&[("n/other.md", "nothing")]);
    names.iter().for_each(|name| site.write(&format!("n/{name}"), format!("marker in {name}")));
    let server = site.serve();
    let found = server.find("marker");
    assert_eq!(found.len(), names.len());
    found.iter().for_each(|path| assert_eq!(server.document("n", path)["content"], format!("marker in {path}")));
    assert_eq!(server.find("📦"), ["📦.md"]);
    assert_eq!(server.document("n", "café")["path"], "cafe\u{301}.md");
}

#[test]
fn what_cannot_be_indexed_is_listed_with_its_reason() {
    let mut site = Site::with(&[("n/good.md", "marker"), ("n/locked.md", "marker"), ("n/sub/inner.md", "inner")]);
    site.write("outside/secret.md", "marker");
    site.write("n/x.txt", (0..=255u8).cycle().take(4000).collect::<Vec<u8>>());
    site.write("n/huge-okapi.md", "marker ".repeat(200_000));
    site.write(&format!("n/{}deep.md", "d/".repeat(70)), "marker");
    let has_bad_name = fs::write(site.path("n").join(OsStr::from_bytes(b"bad\xff.md")), "marker").is_ok();
    for (target, link) in [
        ("loop2", "n/loop1"),
        ("loop1", "n/loop2"),
        ("..", "n/sub/up"),
        ("../outside/secret.md", "n/out.md"),
        ("sub/inner.md", "n/in.md"),
    ] {
        symlink(target, site.path(link)).unwrap();
    }
    Site::run(site.command("mkfifo").arg("n/x.md")).ok();
    site.configure(json!({ "max_file_mb": 1 }));
    site.drop_privileges();
    fs::set_permissions(site.path("n/locked.md"), Permissions::from_mode(0o000)).unwrap();
    let server = site.serve();

    assert_eq!((server.find("marker"), server.find("inner").len()), (vec!["good.md".to_owned()], 2));
    let skipped = &server.ok("/sources", &[])["sources"][0]["skipped"];
    let deep = "d/".repeat(64) + "d";
    let mut expected = vec![
        ("locked.md", "denied"),
        ("x.txt", "binary"),
        ("huge-okapi.md", "max_file_mb"),
        ("loop1", "loop"),
        ("loop2", "loop"),
    ];
    expected.extend([("sub/up", "link"), ("out.md", "leaves"), ("x.md", "FIFO"), (&deep, "deep")]);
    expected.extend(has_bad_name.then_some(("bad\u{fffd}.md", "UTF-8")));
    assert_eq!(skipped.as_array().unwrap().len(), expected.len(), "{skipped}");
    for (path, word) in expected {
        assert!(
            skipped
                .as_array()
                .unwrap()
                .iter()
                .any(|skip| skip["path"] == path && skip["reason"].as_str().unwrap().contains(word)),
            "{path}: {skipped}"
        );
    }
    assert_eq!(server.search("okapi")["results"][0]["snippet_available"], false);
    assert!(site.ymem(&["index"]).ok().stdout.contains("skipped x.md: not a regular file"));

    site.configure(json!({ "max_file_mb": 2 }));
    eventually("the large file is read", || server.find("marker").len() == 2);
}

#[test]
fn thousands_of_files_that_cannot_be_opened_are_all_counted_and_listed() {
    let site = Site::with(&[("n/a.md", "x")]);
    let pipes = (0..10_050).map(|number| format!("n/{number:05}.md"));
    Site::run(site.command("mkfifo").args(pipes)).ok();
    let server = site.serve();
    assert_eq!(server.source("n")["skipped_count"], 10_050);
    let last = server.ok("/skipped", &[("source", "n"), ("offset", "10049")]);
    assert_eq!(each(&last["results"], "path"), ["10049.md"]);
}

#[test]
fn junk_and_excluded_files_are_not_indexed() {
    let junk = [
        "#recycle/a.md",
        "@eaDir/a.md",
        ".snapshot/a.md",
        "x/Node_Modules/a.md",
        "~$a.md",
        ".a.md",
        "a.md~",
        "a.md.tmp",
        "a.png",
        "drafts/a.md",
    ];
    let site = Site::with(&[("n/a.md", "marker")]);
    junk.iter().for_each(|path| site.write(&format!("n/{path}"), "marker"));
    let source = json!({ "name": "n", "dir": site.path("n"), "exclude": ["drafts"] });
    let server = site
        .configure(json!({ "sources": [source], "data_dir": site.path("n/state"), "extensions": ["MD", ".json"] }))
        .serve();
    assert_eq!(
        (server.find("marker"), &server.refresh()["new"], &server.health()["doc_count"]),
        (vec!["a.md".to_owned()], &json!(0), &json!(1))
    );
    assert_eq!(each(&server.source("n")["ignored"], "reason").len(), 5);
}

#[test]
fn an_editors_save_by_renaming_gives_one_hit_with_the_new_text() {
    let site = Site::with(&[("n/a.md", "marker old"), ("n/b.md", "other")]);
    let server = site.serve();
    site.rename("n/a.md", "n/a.md~");
    site.write("n/a.md", "marker new");
    fs::remove_file(site.path("n/a.md~")).unwrap();
    eventually("the change is noticed with no poll and no request", || {
        each(&server.search("marker")["results"], "snippet") == ["marker new"]
    });
    site.write("n/fresh/folder/c.md", "okapi");
    eventually("a new folder is noticed", || server.find("okapi") == ["fresh/folder/c.md"]);
    fs::remove_dir_all(site.path("n/fresh")).unwrap();
    eventually("its removal is noticed", || server.find("okapi").is_empty());
}

#[test]
fn polling_finds_what_no_event_announces() {
    let site = Site::with(&[("n/a.md", "old")]);
    fs::hard_link(site.path("n/a.md"), site.path("unwatched.md")).unwrap();
    let server = site.configure(json!({ "poll_interval": 1 })).serve();
    site.write("unwatched.md", "okapi");
    eventually("the poll finds it", || server.find("okapi") == ["a.md"]);
}

#[test]
fn half_written_and_backdated_edits_are_noticed() {
    let site = Site::with(&[("n/a.md", "first half"), ("n/b.md", "aaaa")]);
    site.ymem(&["index"]).ok();
    // The rest arrives within the same tick of a coarse clock, and keeps the size.
    let now = SystemTime::now() + Duration::from_secs(1);
    for text in ["first half       ", "first half zebras"] {
        fs::write(site.path("n/a.md"), text).unwrap();
        set_mtime(&site.path("n/a.md"), now);
        site.ymem(&["index"]).ok();
    }
    fs::write(site.path("n/b.md"), "bbbb").unwrap();
    set_mtime(&site.path("n/b.md"), SystemTime::UNIX_EPOCH + Duration::from_secs(1000));
    let server = site.serve();
    assert_eq!((server.find("zebras"), server.find("bbbb")), (vec!["a.md".to_owned()], vec!["b.md".to_owned()]));
}

#[test]
fn a_file_that_someone_restricts_is_withdrawn_on_the_second_scan() {
    let mut site = Site::with(&[("n/open.md", "marker"), ("n/hr/pay.md", "marker"), ("n/secret.md", "marker")]);
    site.drop_privileges();
    let server = site.serve();
    let set_modes = |mode| {
        ["n/hr", "n/secret.md"].map(|path| fs::set_permissions(site.path(path), Permissions::from_mode(mode)).unwrap())
    };
    set_modes(0o000);
    server.refresh();
    server.refresh();
    assert_eq!(server.find("marker"), ["open.md"]);
    set_modes(0o755);
    server.refresh();
    assert_eq!(server.find("marker").len(), 3);
}

#[test]
fn indexing_changes_no_byte_and_no_time_and_an_idle_refresh_does_nothing() {
    let site = Site::with(&[("n/a.md", "\u{feff}# A\r\ntext"), ("n/sub/b.txt", "文本"), ("n/empty.md", "")]);
    let state = |root: &str| {
        let describe = |path: &String| {
            fs::metadata(site.path(root).join(path)).map(|meta| {
                (path.clone(), meta.len(), meta.mtime(), meta.mtime_nsec(), meta.ctime(), meta.ctime_nsec())
            })
        };
        site.tree(root)
            .iter()
            .filter(|path| !path.ends_with("-shm"))
            .chain([&String::new()])
            .flat_map(describe)
            .collect::<Vec<_>>()
    };
    let before = state("n");
    let server = site.serve();
    assert_eq!(server.post("/reindex?full=1&wait=1")["files_read"], 3);
    assert_eq!(state("n"), before);
    server.stop();

    let server = site.serve();
    let stored = || state(".ymem/data/sources").into_iter().filter(|file| file.1 > 0).collect::<Vec<_>>();
    let before = stored();
    assert!(before.iter().any(|file| file.0.ends_with("store.db")));
    assert_eq!((&server.refresh()["files_read"], stored()), (&json!(0), before));
}

#[test]
fn a_folder_that_becomes_a_link_to_its_new_place_is_indexed_once() {
    let site = Site::with(&[("n/docs/a.md", "marker"), ("n/b.md", "marker"), ("n/c.md", "other")]);
    site.ymem(&["index"]).ok();
    site.rename("n/docs", "n/archive");
    symlink("archive", site.path("n/docs")).unwrap();
    fs::remove_file(site.path("n/b.md")).unwrap();
    assert_eq!(site.serve().find("marker"), ["archive/a.md"]);
}
