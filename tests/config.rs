//! The config file, and `ymem-config`.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::harness::{Site, each, eventually};

#[test]
fn a_bad_config_names_the_key_the_line_and_the_way_out() {
    let site = Site::empty();
    site.write("real/a.md", "x");
    symlink("real", site.path("link")).unwrap();
    let two = |a: &str, b: &str| {
        format!(r#"{{"sources": [{{"name": "a", "dir": "~/{a}"}}, {{"name": "b", "dir": "~/{b}"}}]}}"#)
    };
    for (text, words) in [
        ("{\n\"prot\": 1}", &["line 2", "\"prot\"", "\"port\""][..]),
        ("{\n\n\"max_results\": 500}", &["line 3", "max_results", "1 to 100"]),
        ("{\"port\": 1,\n\"port\": 2}", &["line 2", "twice"]),
        ("{\"port\": 1\n\"host\": \"x\"}", &["line 1", "comma"]),
        (r#"{"sources": [{"name": "a", "directory": "x"}]}"#, &["sources[0].directory", "\"dir\""]),
        (r#"{"sources": [{"name": "a", "dir": "D:\notes"}]}"#, &["dir", "backslash"]),
        (r#"{"sources": [{"name": "a b", "dir": "x"}]}"#, &["not a source name"]),
        (r#"{"sources": [{"name": "a", "dir": "x"}, {"name": "A", "dir": "y"}]}"#, &["already a source"]),
        (r#"{"sources": [{"name": "a", "dir": "x", "readers": ["a b"]}]}"#, &["readers", "not an agent id"]),
        (r#"{"sources": [{"name": "a", "dir": "x", "exclude": ["[a"]}]}"#, &["exclude", "glob"]),
        (r#"{"multi_user": {"enabled": true}}"#, &["multi_user", "tokens"]),
        (r#"{"version": 2}"#, &["newer ymem"]),
        (&two("real", "link/sub"), &["overlap"]),
        (&"[".repeat(100_000), &["line 1"]),
        ("", &["empty"]),
    ] {
        site.write(".ymem/config.json", text);
        site.ymem(&["serve"]).fails_with(words);
    }
}

#[test]
fn edits_keep_comments_and_order_and_an_invalid_one_changes_nothing() {
    let site = Site::empty();
    site.write(
        ".ymem/config.json",
        "\u{feff}{\r\n  // Ours.\r\n  \"port\": 1234,\r\n  \"max_results\": 5, /* few */\r\n}\r\n",
    );
    site.admin(&["config", "set", "port", "4321", "--restart"]).ok();
    site.admin(&["config", "set", "extensions", "md,TXT"]).ok();
    let edited = site.read(".ymem/config.json");
    assert!(
        edited.starts_with("{\r\n  // Ours.\r\n  \"port\": 4321,\r\n  \"max_results\": 5, /* few */\r\n"),
        "{edited}"
    );
    assert_eq!(site.admin(&["config", "get", "extensions"]).json(), json!([".md", ".txt"]));
    assert_eq!(site.admin(&["config", "get", "scoring.recency_bonus"]).json(), 10.0);
    for (command, cause) in [
        ("config set port many", "port: must be a whole number"),
        ("config set prot 1", r#"unknown key "prot"; did you mean "port"?"#),
        ("config set data_dir config.json", "config.json) is not a folder"),
        ("config set host 0.0.0.0.1", "host: must be an address"),
        ("config get prot", r#"there is no key "prot"; did you mean "port"?"#),
        ("config edit --scoring recency=1", r#"unknown key "scoring.recency"; did you mean "recency_bonus"?"#),
        ("source add a/b --dir x --readonly", r#""a/b" is not a source name"#),
        ("source add a --dir x", "not provided:\n  <--readonly|--writable>"),
        ("source edit nope --readonly", r#"there is no source called "nope""#),
        ("source remove nope --yes", r#"there is no source called "nope""#),
    ] {
        let arguments: Vec<&str> = command.split(' ').collect();
        site.admin(&arguments).fails_with(&[cause]);
        assert_eq!(site.read(".ymem/config.json"), edited);
    }
}

#[test]
fn edits_at_once_lose_nothing_and_are_searchable_on_exit() {
    let site = Site::empty();
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d", "e", "f"] {
            site.write(&format!("{name}/x.md"), "marker");
            scope.spawn(|| site.admin(&["source", "add", name, "--dir", name, "--readonly"]).ok());
        }
    });
    assert_eq!(each(&site.admin(&["source", "list", "--json"]).json()["sources"], "name").len(), 6);
    let status = site.admin(&["status", "--json"]).json();
    assert_eq!((&status["doc_count"], &status["running"]), (&json!(6), &json!(false)));
}

#[test]
fn a_command_that_has_waited_for_the_data_folder_uses_the_config_as_it_is_then() {
    let site = Site::with(&[("n/a.md", "x")]);
    site.write("m/b.md", "marker");
    site.admin(&["reindex", "--wait"]).ok();
    let lock = std::fs::File::open(site.path(".ymem/data/lock")).unwrap();
    lock.lock().unwrap();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| site.admin(&["status", "--json"]).json());
        std::thread::sleep(std::time::Duration::from_millis(500));
        site.configure(json!({ "sources": [site.source("n"), site.source("m")] }));
        drop(lock);
        assert_eq!(each(&waiting.join().unwrap()["sources"], "name"), ["n", "m"]);
    });
}

#[test]
fn a_running_server_follows_commands_and_hand_edits() {
    let site = Site::with(&[("n/a.md", "marker"), ("n/b.md", "marker")]);
    let server = site.serve();
    site.write("m/c.md", "marker");
    std::fs::create_dir(site.path("empty")).unwrap();
    site.admin(&["source", "add", "m", "--dir", "m", "--writable", "--desc", "More"]).ok();
    assert_eq!(server.find("marker").len(), 3);
    assert!(
        site.admin(&["source", "add", "e", "--dir", "empty", "--readonly"]).ok().stderr.contains("may not be mounted")
    );
    site.admin(&["source", "remove", "m"]).fails_with(&["--yes"]);
    site.admin(&["source", "remove", "m", "--yes"]).ok();
    assert_eq!((server.find("marker").len(), site.tree("m").len()), (2, 1));

    site.configure(json!({ "max_results": 1 }));
    eventually("the hand edit applies", || server.find("marker").len() == 1);
    let good = site.read(".ymem/config.json");
    site.write(".ymem/config.json", "{ \"max_result\": 5 }");
    eventually("the bad edit shows", || {
        server.health()["config_error"].as_str().is_some_and(|error| error.contains("max_result"))
    });
    assert!(server.health()["degraded"] == true && server.find("marker").len() == 1);
    assert!(site.admin(&["status"]).ok().stdout.contains("max_result"));
    site.write(".ymem/config.json", good);
    eventually("the error clears", || server.health()["degraded"] == false);
}

#[test]
fn a_partial_copy_of_a_removed_source_shows_nothing_that_it_lacks() {
    let site = Site::with(&[("n/a.md", "x"), ("other/a.md", "x")]);
    (0..60).for_each(|n| site.write(&format!("n/open/{n}.md"), format!("walrus {n}")));
    (0..25).for_each(|n| site.write(&format!("n/salaries/{n}.md"), format!("secret {n}")));
    let server = site.serve();
    site.configure(json!({ "sources": [site.source("other")] }));
    eventually("the source has left", || server.find("secret").is_empty());
    Site::run(site.command("cp").args(["-a", "n", "public"])).ok();
    (0..25).for_each(|n| std::fs::remove_file(site.path(&format!("public/salaries/{n}.md"))).unwrap());
    site.configure(json!({ "sources": [site.source("other"), site.source("public")] }));
    eventually("the copy is served", || server.search("walrus")["total_matched"] == 60);
    assert!(server.find("secret").is_empty());
    server.settle();
    assert_eq!(server.source("public")["state"], "online");
}

#[test]
fn a_partial_copy_does_not_show_what_the_removed_source_left_out() {
    let site = Site::with(&[("n/a.md", "x"), ("other/a.md", "x")]);
    (0..60).for_each(|n| site.write(&format!("n/open/{n}.md"), format!("walrus {n}")));
    (0..25).for_each(|n| site.write(&format!("n/salaries/{n}.md"), format!("secret {n}")));
    let server = site.serve();
    site.admin(&["source", "edit", "n", "--exclude", "salaries"]).ok();
    site.admin(&["source", "remove", "n", "--yes"]).ok();
    Site::run(site.command("cp").args(["-a", "n", "public"])).ok();
    (0..25).for_each(|n| std::fs::remove_file(site.path(&format!("public/salaries/{n}.md"))).unwrap());
    let added = site.admin(&["source", "add", "public", "--dir", "public", "--readonly"]).ok();
    assert!(server.find("secret").is_empty(), "{added:?}");
    assert_eq!(server.source("public")["state"], "online");
}

#[test]
fn data_follows_the_files_and_never_the_name_alone() {
    let site = Site::with(&[("n/a.md", "secret one"), ("n/b.md", "secret two")]);
    site.write("other/a.md", "public one");
    let server = site.serve();
    site.admin(&["source", "edit", "n", "--name", "renamed"]).ok();
    assert_eq!((&server.source("renamed")["doc_count"], &server.refresh()["files_read"]), (&json!(2), &json!(0)));
    site.rename("n", "moved");
    let logged = site.read("server.log").matches("indexed").count();
    assert!(logged > 0, "the log no longer says when a source is indexed");
    site.admin(&["source", "edit", "renamed", "--dir", "moved", "--name", "again"]).ok();
    assert_eq!(site.read("server.log").matches("indexed").count(), logged);
    assert_eq!(
        (server.find("secret").len(), &server.source("again")["state"], &server.refresh()["files_read"]),
        (2, &json!("online"), &json!(0))
    );

    for dir in ["not-there", "other"] {
        site.admin(&["source", "edit", "again", "--dir", dir]).ok();
        assert!(server.find("secret").is_empty());
    }
    assert_eq!(server.find("public"), ["a.md"]);
}

#[test]
fn a_refused_change_keeps_the_certificate_and_its_key() {
    let site = Site::with(&[("n/a.md", "x")]);
    site.admin(&["tls", "init"]).ok();
    let pair = || ["cert", "key"].map(|name| site.read(&format!(".ymem/ymem-{name}.pem")));
    let before = pair();
    site.admin(&["tls", "init", "--force", "--host", "a b"]).fails_with(&["nothing was changed"]);
    assert_eq!(pair(), before);
    site.admin(&["tls", "init", "--force"]).ok();
    assert_ne!(pair(), before);
}

#[test]
fn setting_an_encoding_reads_the_files_again_before_it_returns() {
    let site = Site::with(&[("n/a.md", "x")]);
    site.admin(&["reindex", "--wait"]).ok();
    let printed = site.admin(&["config", "set", "sources.n.encoding", "gbk"]).ok().stdout;
    assert!(printed.contains("1 document"), "{printed}");
}
