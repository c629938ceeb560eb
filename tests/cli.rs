//! `ymem` as a person uses it.

use serde_json::json;

use crate::harness::{Site, each};

#[test]
fn search_get_and_recent_work_with_and_without_a_server() {
    let site = Site::with(&[("n/plan.md", "# Plan\n\nfirst\n\nthe zeppelin \u{1b}[31mflies\n")]);
    let check = |more: &[&str]| {
        let run = |arguments: &[&str]| site.ymem(&[arguments, more].concat());
        let found = run(&["search", "zeppelin"]).ok().stdout;
        assert!(found.starts_with("n  plan.md:5  Plan\n") && !found.contains('\u{1b}'), "{found}");
        assert_eq!(run(&["search", "zeppelin", "--json"]).ok().json()["results"][0]["path"], "plan.md");
        assert_eq!((run(&["search", "nothing"]).code, run(&["get", "n", "plam"]).code), (1, 1));
        run(&["search", "x", "--source", "nope"]).fails_with(&["use one of: n"]);
        assert_eq!(run(&["get", "n", "plan"]).ok().stdout, site.read("n/plan.md"));
        assert!(run(&["recent"]).ok().stdout.contains("plan.md"));
    };
    check(&[]);
    let server = site.serve();
    check(&[]);
    check(&["--url", &format!("{}/mcp", server.url)]);
    let url = server.url.clone();
    server.stop();
    site.ymem(&["search", "x", "--url", &url]).fails_with(&["cannot reach", "ymem serve"]);
}

#[test]
fn index_says_what_changed() {
    let site = Site::with(&[("n/a.md", "a"), ("n/b.md", "b"), ("n/c.md", "c")]);
    assert!(site.ymem(&["serve", "--check"]).ok().stdout.contains("3 new, 0 changed, 0 removed, 0 skipped"));
    site.write("n/a.md", "edited");
    site.rename("n/b.md", "n/d.md");
    assert!(site.ymem(&["index"]).ok().stdout.contains("1 new, 1 changed, 1 removed"));
    assert_eq!(site.ymem(&["index", "--full", "--json"]).ok().json()["files_read"], 3);
}

#[test]
fn folders_on_the_command_line_are_served_read_only_and_leave_the_config_alone() {
    let site = Site::empty();
    for path in [
        "a/my docs/x.md",
        "b/my docs/y.md",
        "b/my docs/m/records/r.md",
        "b/my docs/m/private/ann/p.md",
        "b/my docs/private/q.md",
    ] {
        site.write(path, "marker");
    }
    let server = site.start(&["a/my docs", "b/my docs/", "--port", "0"]).settled();
    assert_eq!(each(&server.health()["sources"], "name"), ["my-docs", "my-docs-2"]);
    assert_eq!(server.find("marker"), ["private/q.md", "m/records/r.md", "y.md", "x.md"]);
    let save = |filename: &str| json!({ "source": "my-docs-2", "filename": filename, "content": "x" });
    assert_eq!(server.refused("save", save("z"), "read_only")["writable_sources"], json!([]));
    server.stop();
    assert!(!site.config_file().try_exists().unwrap());

    let server = site.start(&["b/my docs", "a/my docs", "--port", "0", "--writable"]);
    assert_eq!(server.health()["doc_count"], 4);
    server.save("my-docs", "z", "x");
    server.refused(
        "save",
        json!({ "source": "my-docs", "filename": "m/private/ann/p.md", "content": "x" }),
        "invalid_name",
    );
    site.ymem(&["serve", "a", "a/my docs"]).fails_with(&["overlap"]);
}

#[test]
fn a_folder_that_is_not_there_says_what_to_do_and_is_served_once_it_is() {
    let site = Site::empty();
    let server = site.start(&["later", "--port", "0"]).settled();
    let notices = server.search("marker")["notices"].to_string();
    assert!(notices.contains("check the path, or mount the share"), "{notices}");
    site.write("later/a.md", "marker");
    server.refresh();
    assert_eq!(server.find("marker"), ["a.md"]);
}

#[test]
fn one_of_a_thing_is_singular() {
    let site = Site::with(&[("n/a.md", "marker")]);
    assert!(site.ymem(&["index"]).ok().stdout.contains("1 document in "));
    assert!(site.ymem(&["search", "marker"]).ok().stderr.ends_with("1 of 1 hit\n"));
    site.write("n/b.md", "marker");
    assert!(site.ymem(&["index"]).ok().stdout.contains("2 documents in "));
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let site = Site::with(&[("n/a.md", "text")]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Site::run(site.program().args(["get", "n", "a"]).stdout(writer)).ok().stderr, "");
}

#[test]
fn a_write_that_gets_no_whole_answer_is_not_called_unsent() {
    let url = crate::harness::mock(|_, _| ("200 OK\r\nContent-Length: 99".to_owned(), Vec::new()));
    let output = Site::empty().ymem(&["remember", "--url", &url, "The walrus approves"]);
    assert!(output.stderr.contains("before writing again"), "{}", output.stderr);
}
