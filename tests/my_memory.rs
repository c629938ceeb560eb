//! The configs and the clients of myMemory.

use serde_json::{Value, json};

use crate::harness::{Site, each};

#[test]
fn a_mymemory_config_starts_unchanged_and_one_for_the_lan_says_what_to_choose() {
    let site = Site::empty();
    site.write("记忆/a.md", "marker");
    let config = |host: &str| {
        json!({
            "host": host, "port": 7083, "poll_interval": 600, "extensions": [".md", ".txt"], "chunk_size": 800, "chunk_overlap": 120,
            "max_results": 20, "snippet_chars": 1200, "max_doc_chars": 40000, "max_create_chars": 100000, "max_cached_docs": 1000,
            "domain_terms": ["AES-GCM"], "allow_mcp_delete": false, "multi_user": { "enabled": false },
            "scoring": { "recency_window_days": 30, "recency_bonus": 10, "path_match_bonus": 5, "strip_wikilinks": true },
            "sources": [{ "name": "记忆", "dir": "~/记忆", "type": "local", "writable": true, "description": "默认", "scoring": { "recency_bonus": 0 } }],
        })
        .to_string()
    };
    site.write(".myMemory/config.json", config("127.0.0.1"));
    let server = site.start(&["--port", "0"]).settled();
    assert!(
        server.find("marker") == ["a.md"] && server.health()["warnings"][0].as_str().unwrap().contains("multi_user")
    );
    server.stop();
    assert_eq!(site.read(".myMemory/config.json"), config("127.0.0.1"));

    site.write("lan.json", config("192.0.2.7"));
    let status = Site::run(site.admin_program().arg("status").env("MEMORY_CONFIG", "lan.json")).ok();
    assert!(status.stdout.contains("Tokens: required"));
}

#[test]
fn similar_terms_go_into_the_header_whose_other_keys_stay() {
    let site = Site::with(&[(
        "n/old.md",
        "---\r\n# mine\r\ntags:\r\n  - a\r\n相似词: [旧, old]\r\nowner: ann\r\n---\r\nOld text\r\n",
    )]);
    let server = site.serve();
    let save = |name: &str, content: &str, terms: &str, mode: &str| {
        let arguments =
            json!({ "source": "n", "filename": name, "content": content, "similar_terms": terms, "if_exists": mode });
        let mut saved = server.call("save", arguments);
        [saved["similar_terms"].take(), saved["replaced_similar_terms"].take()]
    };
    assert_eq!(save("new", "防重放\n", "replay Nonce nonce", "fail"), [json!(["replay", "Nonce"]), Value::Null]);
    assert_eq!(site.read("n/new.md"), "---\nsimilar_terms: replay Nonce\n---\n防重放\n");
    assert_eq!(server.find("nonce"), ["new.md"]);
    assert_eq!(save("new", "More", "a:\n---\ntitle: #x", "append")[1], json!(["replay", "Nonce"]));
    assert_eq!(site.read("n/new.md"), "---\nsimilar_terms: \"a: --- title: #x\"\n---\n防重放\nMore");

    assert_eq!(
        save("old", "---\nowner: bob\nyear: 2026\n---\nNew text\n", "fresh", "overwrite")[1],
        json!(["旧", "old"])
    );
    let expected = "---\n# mine\ntags:\n  - a\nowner: bob\nyear: 2026\nsimilar_terms: fresh\n---\nNew text\n";
    assert_eq!(site.read("n/old.md"), expected.replace('\n', "\r\n"));
    let many: String = (0..21).map(|number| format!("w{number} ")).collect();
    server.refused(
        "save",
        json!({ "source": "n", "filename": "x", "content": "x", "similar_terms": many }),
        "too_large",
    );
}

#[test]
fn link_graph_names_the_linked_notes_that_the_caller_may_see() {
    let site = Site::with(&[
        ("n/a.md", "walrus, see [[b]], [[missing]] and [[a]]"),
        ("n/work/b.md", "[[a]]"),
        ("n/c.md", "[[a|that]]"),
        ("n/private/bob/d.md", "[[a]]"),
    ]);
    let source = json!({ "name": "n", "dir": site.path("n"), "memory": true });
    let server = site.configure(json!({ "sources": [source] })).serve();
    let related = || each(&server.search("walrus")["results"][0]["related"], "path");
    assert_eq!(related(), [""; 0]);
    site.admin(&["config", "set", "link_graph", "True"]).ok();
    assert_eq!(related(), ["work/b.md", "c.md"]);
    let result = server.rpc("tools/call", json!({ "name": "search", "arguments": { "query": "walrus" } }));
    assert!(result["content"][0]["text"].as_str().unwrap().contains("\nlinked notes: work/b.md; c.md\n"));
}

#[test]
fn auto_save_is_advice_that_a_url_can_override() {
    let site = Site::with(&[("n/a.md", "x")]);
    let server = site.serve();
    let advises = |query: &str| {
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello });
        let reply = server.ask(&[], &format!("POST /mcp{query}"), &request.to_string()).json();
        reply["result"]["instructions"].as_str().map(|text| text.contains("Without being asked"))
    };
    assert_eq!(["", "?auto_save=ON", "?auto_save=maybe"].map(advises), [Some(false), Some(true), None]);
    site.admin(&["config", "set", "auto_save", "true"]).ok();
    assert_eq!(["", "?auto_save=", "?auto_save=0"].map(advises), [Some(true), Some(true), Some(false)]);
}

#[test]
fn a_user_in_the_url_counts_only_where_no_token_is_needed() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    let mut server = site.serve();
    assert_eq!(server.ok("/whoami", &[("user", " Ann ")])["agent"], "ann");
    assert_eq!(server.ok("/search", &[("q", "walrus"), ("user", "张三")])["notices"], json!([]));
    let token = site.token("bob");
    let (status, refusal) = server.get("/whoami", &[("user", "bob")]);
    assert!(status == 401 && refusal["error"].as_str().unwrap().contains("?user="), "{refusal}");
    server.sign_in(&token);
    assert_eq!(server.ok("/whoami", &[("user", "ann")])["agent"], "bob");
}

#[test]
fn one_command_turns_multi_user_into_private_sources_and_tokens() {
    let site = Site::with(&[("team/a.md", "x")]);
    for folder in ["张三", "ann", "guest", "Team", "no user"] {
        site.write(&format!("users/{folder}/a.md"), "x");
    }
    site.configure(json!({ "multi_user": { "enabled": true, "store_dir": site.path("users"), "admins": ["李四"] } }));
    let before = site.read(".ymem/config.json");
    site.ymem(&["serve"]).fails_with(&["ymem-config import-users"]);
    site.write("users/Ann/a.md", "x");
    site.admin(&["import-users"]).fails_with(&["would be one"]);
    std::fs::remove_dir_all(site.path("users/Ann")).unwrap();

    let users = site.admin(&["import-users", "--json"]).ok().json()["users"].take();
    assert_eq!(site.read(".ymem/config.json.mymemory"), before);
    let mut server = site.serve();
    assert_eq!(server.get("/sources", &[("user", "ann")]).0, 401);
    for (name, expected) in
        [("ann", &["ann", "team"][..]), ("张三", &["team", "张三"]), ("李四", &["ann", "team", "张三"])]
    {
        let user = users.as_array().unwrap().iter().find(|user| user["user"] == name).unwrap();
        server.sign_in(user["token"].as_str().unwrap());
        let mut sources = each(&server.ok("/sources", &[("user", name)])["sources"], "name");
        sources.sort();
        assert_eq!(sources, expected);
    }
}
