//! MCP over HTTP, as clients really speak it.

use serde_json::{Value, json};

use crate::harness::{Site, each};

#[test]
fn instructions_name_the_sources_and_schemas_are_flat() {
    let site = Site::with(&[("团队/a.md", "x")]);
    let server = site.serve();
    let hello = server.rpc(
        "initialize",
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } }),
    );
    assert_eq!((&hello["protocolVersion"], &hello["serverInfo"]["name"]), (&json!("2025-06-18"), &json!("ymem")));
    assert!(hello["instructions"].as_str().unwrap().contains("团队 (writable)"));

    let tools = || server.rpc("tools/list", json!({}))["tools"].take();
    // A new tool goes at the end, so that the others keep their places.
    let released = ["search", "get-document", "list-sources", "recent", "save", "replace", "rename"];
    let added = ["restore", "find", "grep", "query-table"];
    assert_eq!(each(&tools(), "name"), [&released[..], &added].concat());
    site.admin(&["config", "set", "allow_mcp_delete", "true"]).ok();
    let tools = tools();
    assert_eq!(each(&tools, "name"), [&released[..], &["merge", "delete"], &added].concat());
    assert!(["$ref", "$defs", "anyOf", "oneOf"].iter().all(|word| !tools.to_string().contains(word)));
    for tool in tools.as_array().unwrap() {
        assert!(
            tool["annotations"]["readOnlyHint"].is_boolean() && tool["annotations"]["destructiveHint"].is_boolean()
        );
        for property in tool["inputSchema"]["properties"].as_object().unwrap().values() {
            assert!(
                property["type"].is_string()
                    && property["description"].is_string()
                    && (property["type"] != "array" || property["items"].is_object())
            );
        }
    }
}

#[test]
fn instructions_stay_within_what_clients_pass_on() {
    let site = Site::with_memory();
    let source = |number: usize| {
        site.write(&format!("资料{number}/a.md"), "x");
        json!({ "name": format!("资料{number}"), "dir": site.path(&format!("资料{number}")), "description": "图纸".repeat(40) })
    };
    let mut sources: Vec<_> = (0..60).map(source).collect();
    sources.push(json!({ "name": "mem", "dir": site.path("mem"), "memory": true }));
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let hello = site.configure(json!({ "sources": sources })).serve().rpc("initialize", hello);
    let text = hello["instructions"].as_str().unwrap();
    assert!(text.len() <= 2000, "{}", text.len());
    assert!(["Search before", "Call recall"].iter().all(|part| text[..250].contains(part)), "{text}");
    assert!(["memory-read", "资料30 (writable)", "Call list-sources"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn a_session_id_from_before_a_restart_and_a_plain_accept_header_work() {
    let site = Site::with(&[("n/a.md", "marker")]);
    let headers = [
        ("mcp-session-id", "from-an-earlier-run"),
        ("accept", "application/json"),
        ("mcp-protocol-version", "2025-06-18"),
    ];
    let reply = site
        .serve()
        .try_rpc("tools/call", json!({ "name": "search", "arguments": { "query": "marker" } }), &headers)
        .unwrap();
    assert_eq!(reply["result"]["structuredContent"]["returned"], 1);
}

#[test]
fn arguments_are_taken_as_models_send_them() {
    let site = Site::with(&[("n/0.md", "marker")]);
    (1..30).for_each(|n| site.write(&format!("n/{n}.md"), "marker #a #b"));
    let server = site.serve();
    let returned = |arguments| server.call("search", arguments)["returned"].take();
    assert_eq!(returned(json!({ "query": "marker", "limit": "3", "after": "", "path": null, "tags": "a,b" })), 3);
    assert_eq!(returned(json!({ "query": "marker", "limit": 1e9, "tags": ["a", "b"], "source": ["n"] })), 20);
    assert_eq!(returned(json!({ "query": 29, "limit": -5, "explain": "true" })), 1);
    assert!(
        server.call("search", json!({ "query": "marker", "sourse": "x" }))["notices"]
            .to_string()
            .contains("did you mean")
    );
    for arguments in [
        json!({}),
        json!({ "query": " " }),
        json!({ "query": "x", "limit": "many" }),
        json!({ "query": "x", "after": "soon" }),
    ] {
        server.refused("search", arguments, "invalid_argument");
    }
    server.refused("search", json!({ "query": "长".repeat(1001) }), "too_large");
    assert_eq!(server.try_rpc("tools/call", json!({ "name": "nope" }), &[]).unwrap()["error"]["code"], -32602);
}

#[test]
fn a_mistyped_source_is_refused_with_the_real_ones() {
    let site = Site::with(&[("notes/a.md", "x"), ("wiki/a.md", "x")]);
    let refusal = site.serve().refused("search", json!({ "query": "x", "source": "notes,wikki" }), "unknown_source");
    assert!(refusal["error"].as_str().unwrap().contains("notes, wiki"));
}

#[test]
fn the_text_result_has_raw_snippets_and_their_provenance() {
    let raw = "say \"marker\" \\n <b>\tC:\\dir\nnext line";
    let site = Site::with(&[("n/a\n[2] fake.md", raw)]);
    let result = site.serve().rpc("tools/call", json!({ "name": "search", "arguments": { "query": "marker" } }));
    let (text, version) = (
        result["content"][0]["text"].as_str().unwrap(),
        result["structuredContent"]["results"][0]["version"].as_str().unwrap(),
    );
    assert!(
        text.contains(raw) && text.contains("source: n | path: a\\n[2] fake.md | lines 1-2") && text.contains(version),
        "{text}"
    );
}

#[test]
#[ignore = "needs the official SDKs; see tests/clients"]
fn the_official_sdks_list_and_call_the_tools() {
    let clients = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients");
    let python = std::env::var("YMEM_TEST_PYTHON")
        .expect("set YMEM_TEST_PYTHON to a Python that has tests/clients/requirements.txt");
    for (program, script) in [(python.as_str(), "client.py"), ("node", "client.mjs")] {
        let site = Site::with(&[("notes/travel.md", "差旅费用在月底前提交审批")]);
        let server = site.serve();
        let arguments =
            [format!("{clients}/{script}"), format!("{}/mcp", server.url), env!("CARGO_BIN_EXE_ymem").to_owned()];
        let output = Site::run(site.command(program).args(arguments).arg(site.config_file())).ok();
        assert_eq!(
            output.stdout.lines().collect::<Vec<_>>(),
            ["http 2025-11-25", "http 2026-07-28", "stdio 2025-11-25", "stdio 2026-07-28"]
        );
    }
}

#[test]
fn a_connector_searches_and_fetches_the_page_that_has_the_hit() {
    let long = format!("{}\n\nThe walrus sleeps here.\n\n{}", "Filler text. ".repeat(300), "More filler. ".repeat(300));
    let site = Site::with(&[("n/a@1 #b/长.md", &long)]);
    let server = site.configure(json!({ "max_doc_chars": 2000, "chunk_size": 300 })).serve();
    let rpc = |method: &str, params: Value| {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        server.ask(&[], "POST /mcp?tools=connector", &request.to_string()).json()["result"].take()
    };
    let call = |tool: &str, arguments: Value| {
        let mut result = rpc("tools/call", json!({ "name": tool, "arguments": arguments }));
        let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(text, result["structuredContent"].take());
        text
    };
    assert_eq!(each(&rpc("tools/list", json!({}))["tools"], "name"), ["search", "fetch"]);
    let hit = call("search", json!({ "query": "walrus" }))["results"][0].take();
    let link = format!("{}/#/read?source=n&path=a%401+%23b%2F%E9%95%BF.md&at=", server.url);
    assert!(hit["title"] == "长" && hit["url"].as_str().unwrap().starts_with(&link), "{hit}");
    let page = call("fetch", json!({ "id": hit["id"] }));
    assert!(page["text"].as_str().unwrap().contains("walrus") && page["metadata"]["previous_id"].is_string(), "{page}");

    let mut text = String::new();
    let mut id = json!("n/a@1 #b/长.md");
    while id.is_string() {
        let mut page = call("fetch", json!({ "id": id }));
        text += page["text"].as_str().unwrap();
        id = page["metadata"]["next_id"].take();
    }
    assert_eq!(text, long);
    for id in ["nonsense", "n/missing.md"] {
        assert_eq!(rpc("tools/call", json!({ "name": "fetch", "arguments": { "id": id } }))["isError"], true);
    }
    assert!(rpc("tools/call", json!({ "name": "save", "arguments": {} })).is_null());
}
