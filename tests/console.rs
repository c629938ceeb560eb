//! The web console, and the route that lays documents out for it.

use serde_json::{Value, json};

use crate::harness::Site;

#[test]
fn a_later_page_keeps_its_tables_header_and_its_lines() {
    let rows: String = (3..300).map(|line| format!("| row{line} | [[b]] |\n")).collect();
    let site =
        Site::with(&[("n/a.md", &format!("| Name | Link |\n|---|---|\n{rows}")), ("n/deep/b.md", &">".repeat(900))]);
    let server = site.configure(json!({ "max_doc_chars": 1000 })).serve();
    let page = server.ok("/view", &[("source", "n"), ("path", "a"), ("at", "2500")]);
    let items = page["markup"].as_array().unwrap();
    let at = |text: &str| items.iter().position(|item| item == text);
    assert!(at("Name").is_some() && at("row3").is_none() && page["previous_offset"] == 1000);
    assert_eq!(
        (&items[at("row140").unwrap() - 1]["line"], &items[at("b").unwrap() - 1]["path"]),
        (&json!(140), &json!("deep/b.md"))
    );
    assert_eq!(
        server.ok("/view", &[("source", "n"), ("path", "deep/b")])["markup"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|item| Value::is_null(item))
            .count(),
        900
    );
}

#[test]
fn every_file_is_in_the_program_and_comes_with_a_strict_policy() {
    let site = Site::with(&[("n/a.md", "x")]);
    let server = site.serve();
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/server/api/console")).unwrap();
    let names =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).filter(|name| !name.ends_with(".ts"));
    for route in names.map(|name| format!("GET /console/{name}")).chain(["GET /".to_owned()]) {
        let reply = server.ask(&[], &route, "");
        let policy = reply.headers.get("content-security-policy").map(|value| value.to_str().unwrap());
        assert!(
            reply.status == 200
                && policy.is_some_and(|policy| policy.starts_with("default-src 'none'") && !policy.contains("unsafe")),
            "{route}"
        );
    }
}

#[test]
fn an_admin_can_see_what_an_agent_would_recall() {
    let site = Site::with_memory();
    site.write("mem/private/ada/records/a.md", "Tea");
    let mut server = site.serve();
    server.sign_in(&site.token("root --admin"));
    let returned = |agent| server.ok("/memory/recall", &[("q", "tea"), ("as", agent)])["returned"].take();
    assert_eq!([returned("ada"), returned("bo")], [1, 0]);
}

#[test]
#[ignore = "needs Chromium, and the packages in tests/clients"]
fn the_console_works_in_a_browser() {
    let (site, script) = (Site::empty(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/console.mjs"));
    let output = Site::run(site.command("node").arg(script).env("YMEM", env!("CARGO_BIN_EXE_ymem")));
    assert!(output.code == 0, "{}{}", output.stdout, output.stderr);
}
