//! Private folders, through every tool and route.

use serde_json::{Value, json};

use crate::access::{ask, timeless};
use crate::harness::{Server, Site, each};

/// Ways to write a path that starts with `private/`, which some file system or parser could take for it.
pub fn spellings(path: &str) -> Vec<String> {
    let heads = [
        "private/",
        "PRIVATE/",
        "./private/",
        "/private/",
        "private//",
        "private/./",
        "records/../private/",
        "ｐrivate/",
        "prıvate/",
        "private./",
        "private\\",
    ];
    heads.iter().map(|head| path.replacen("private/", head, 1)).chain([path.to_uppercase()]).collect()
}

fn everything(server: &Server, id: &str, path: &str) -> String {
    let mut calls = vec![
        ("search", json!({ "query": "oolong oolung tea" })),
        ("search", json!({ "query": "tea", "path": "private" })),
        ("recent", json!({})),
        ("list-sources", json!({ "source": "mem" })),
        ("get-document", json!({ "source": "mem", "path": "hub" })),
        ("recall", json!({})),
        ("recall", json!({ "list": true })),
        ("recall", json!({ "query": "tea", "explain": true })),
        ("forget", json!({ "type": "pref" })),
        ("whoami", json!({})),
    ];
    calls.extend(
        ["stats", "checkup", "duplicates", "archive", "graph"]
            .map(|action| ("organize", json!({ "action": action, "days": 0 }))),
    );
    let mut seen: String =
        calls.into_iter().map(|(tool, arguments)| server.call(tool, arguments).to_string()).collect();
    ["/health", "/view?source=mem&path=hub", "/recent", "/sources?source=mem", "/memory/recall?list=1"]
        .iter()
        .for_each(|route| seen += &server.ok(route, &[]).to_string());
    for tool in ["recall", "revise", "forget"] {
        [id, path].iter().for_each(|id| drop(server.refused(tool, json!({ "id": id }), "not_found")));
    }
    seen + &server.refused("get-document", json!({ "source": "mem", "path": path }), "not_found")["suggestions"]
        .to_string()
}

#[test]
fn two_agents_and_a_person_share_facts_and_tasks_but_not_preferences() {
    let site = Site::with_memory();
    site.write("mem/hub.md", "Drinks");
    let (a, b) = (site.token("ada"), site.token("bo"));
    let mut server = site.serve();
    server.sign_in(&a);
    let fact = server.remember(json!({ "statement": "Staging listens on port 8443", "subject": "staging port" }));
    let liking = server.remember(
        json!({ "statement": "The user drinks jasmine oolong tea, see [[hub]]", "type": "PREF", "tags": "jasmine" }),
    );
    let (id, path) = (liking["id"].as_str().unwrap(), liking["path"].as_str().unwrap());
    assert!(path.starts_with("private/ada/records/"));
    server.call(
        "task",
        json!({ "action": "append", "id": "migrate", "title": "Move the database", "content": "Dumped the schema" }),
    );
    server.call("task", json!({ "action": "commit", "id": "migrate", "summary": "Schema done; rows are next" }));
    // The owner sees each trace that the other agent must not.
    let traces = ["jasmine", "private/", id, "for \\\"oolung"];
    let own = [
        server.call("search", json!({ "query": "oolong oolung tea" })),
        server.call("recall", json!({ "list": true })),
    ];
    let own = json!(own).to_string();
    assert!(traces.iter().all(|trace| own.contains(trace)), "{own}");

    server.sign_in(&b);
    assert_eq!(server.recall(json!({ "query": "which port is staging on?" })), ["Staging listens on port 8443"]);
    assert!(server.call("recall", json!({}))["context"].as_str().unwrap().contains("rows are next"));
    server.call("task", json!({ "action": "append", "id": "migrate", "content": "Copied the rows" }));
    let window = server.call("task", json!({ "action": "window", "id": "migrate" }));
    assert_eq!(
        (each(&window["entries"], "agent"), &window["title"]),
        (vec!["ada".to_owned(), "bo".to_owned()], &json!("Move the database"))
    );
    let seen = everything(&server, id, path);
    assert!(traces.iter().all(|trace| !seen.contains(trace)), "{seen}");
    server.refused("recall", json!({ "owner": "ada" }), "forbidden");

    let file = format!("mem/{}", fact["path"].as_str().unwrap());
    site.write(&file, site.read(&file).replace("on port 8443", "on port 9443").replace('\n', "\r\n"));
    site.admin(&["reindex", "--wait"]).ok();
    for token in [&a, &b] {
        server.sign_in(token);
        assert_eq!(server.recall(json!({ "query": "staging" })), ["Staging listens on port 9443"]);
        server.refused(
            "remember",
            json!({ "statement": "Staging listens on 8443", "subject": "Staging port" }),
            "conflict",
        );
    }

    site.admin(&["grant", "bo", "ada"]).ok();
    assert!(server.recall(json!({ "owner": "ada", "query": "tea" }))[0].contains("jasmine"));
    assert_eq!(
        (server.find("jasmine"), &server.document("mem", path)["writable"]),
        (vec![path.to_owned()], &json!(false))
    );
    let before = site.contents("mem");
    server.refused("revise", json!({ "id": id, "statement": "Coffee" }), "forbidden");
    server.refused("forget", json!({ "id": id }), "forbidden");
    server.refused(
        "replace",
        json!({ "source": "mem", "path": path, "old_string": "tea", "new_string": "x" }),
        "forbidden",
    );
    assert_eq!(server.call("forget", json!({ "type": "pref", "dry_run": false }))["count"], 0);
    assert!(site.contents("mem") == before);
    site.admin(&["grant", "bo", "ada", "--revoke"]).ok();
    assert!(server.find("jasmine").is_empty());
}

#[test]
fn no_spelling_or_link_leads_into_a_private_folder() {
    let site = Site::with_memory();
    site.write("mem/private/ada/records/a.md", "narwhal");
    site.write("mem/open.md", "walrus");
    std::os::unix::fs::symlink("private/ada/records/a.md", site.path("mem/link.md")).unwrap();
    std::os::unix::fs::symlink("private/ada/records", site.path("mem/door")).unwrap();
    let mut server = site.configure(json!({ "allow_mcp_delete": true })).serve();
    server.act_as("bo");
    let before = site.contents("mem/private");
    for path in spellings("private/ada/records/a.md").into_iter().chain(["link.md", "door/a.md"].map(str::to_owned)) {
        let (category, filename) = path.rsplit_once('/').unwrap_or(("", &path));
        for (tool, mut arguments) in [
            ("get-document", json!({ "path": path })),
            ("recall", json!({ "id": path })),
            ("save", json!({ "category": category, "filename": filename, "content": "x", "if_exists": "append" })),
            ("replace", json!({ "path": path, "old_string": "nar whal", "new_string": "x" })),
            ("rename", json!({ "old_path": path, "new_path": "taken.md" })),
            ("rename", json!({ "old_path": "open.md", "new_path": path })),
            ("merge", json!({ "from_path": path, "to_path": "open.md" })),
            ("delete", json!({ "path": path })),
        ] {
            arguments["source"] = "mem".into();
            let result = server.rpc("tools/call", json!({ "name": tool, "arguments": arguments }));
            // Any other refusal, such as `no_match`, would mean that the tool had got as far as the file.
            let code = result["structuredContent"]["code"].as_str().unwrap_or_default();
            assert!(["not_found", "forbidden", "invalid_name"].contains(&code), "{tool} {path}: {result}");
            assert!(!result.to_string().contains("narwhal"), "{tool} {path}: {result}");
        }
    }
    for folder in ["records", "KV", "timeline", "tasks", "Agents", "archive", "private/bo"] {
        server.refused(
            "save",
            json!({ "source": "mem", "category": folder, "filename": "bo", "content": "x" }),
            "forbidden",
        );
    }
    assert!(server.find("narwhal").is_empty() && site.contents("mem/private") == before);
    let anonymous = ask(&server, &[], "remember", r#"{"statement":"Tea","type":"pref"}"#);
    assert!(anonymous.text.contains("no identity"), "{}", anonymous.text);
}

#[test]
fn replies_are_the_same_whether_or_not_another_agent_has_private_records() {
    const WORDS: &[&str] =
        &["walrus", "kubernetes", "库存", "告警", "[[n1]]", "#tag", "secretword", "secretwrod", "kubernets"];
    let mut rng = fastrand::Rng::with_seed(7);
    let words = |rng: &mut fastrand::Rng, from: usize, count| {
        (0..count).map(|_| WORDS[rng.usize(..from)]).collect::<Vec<_>>().join(" ")
    };
    let site = Site::with_memory();
    (0..20).for_each(|n| site.write(&format!("mem/records/n{n}.md"), words(&mut rng, 6, 8) + " [[secret1]]"));
    let mut requests: Vec<(&str, Value)> = ["GET /health", "GET /sources?source=mem", "GET /recent", "GET /whoami"]
        .map(|route| (route, Value::Null))
        .into();
    for _ in 0..200 {
        let (query, name) = (
            words(&mut rng, WORDS.len(), 2),
            format!("{}{}", ["n", "secret", "secrt"][rng.usize(..3)], rng.usize(..20)),
        );
        let (folder, action) = (
            ["records", "private", "private/ada", "private/ada/records"][rng.usize(..4)],
            ["stats", "checkup", "duplicates", "graph", "decay"][rng.usize(..5)],
        );
        requests.push(match rng.usize(..9) {
            0..2 => ("search", json!({ "query": query, "explain": true })),
            2..4 => ("recall", json!({ "query": query, "explain": true, "peek": true })),
            4 => ("get-document", json!({ "source": "mem", "path": format!("{folder}/{name}") })),
            5 => ("list-sources", json!({ "source": "mem", "path": folder })),
            6 => ("organize", json!({ "action": action })),
            7 => ("recall", json!({ "list": true, "offset": rng.usize(..20) })),
            _ => (
                "replace",
                json!({ "source": "mem", "path": format!("{folder}/{name}"), "old_string": "x", "new_string": "" }),
            ),
        });
    }
    let replies = || {
        let server = site.serve();
        let reply = |(what, body): &(&str, Value)| {
            let mut reply = ask(&server, &[("x-agent-id", "bo")], what, &body.to_string().replace("null", "")).json();
            timeless(&mut reply);
            reply
        };
        requests.iter().map(reply).collect::<Vec<_>>()
    };
    let alone = replies();
    (0..60).for_each(|n| site.write(&format!("mem/private/ada/records/secret{n}.md"), words(&mut rng, 7, 30)));
    site.write("mem/private/ada/broken.pdf", "%PDF-1.4");
    for passed_over in [".hidden", "photo.jpg", "draft.tmp", "tool.exe"] {
        site.write(&format!("mem/private/ada/{passed_over}"), "x");
    }
    assert!(alone.iter().filter(|reply| reply.to_string().contains("shared_entities")).count() > 10);
    for ((request, alone), beside) in requests.iter().zip(alone).zip(replies()) {
        assert_eq!(alone, beside, "{request:?}");
    }
}

#[test]
fn a_folder_served_without_a_config_hides_private_memory_that_has_no_shared_record_beside_it() {
    let site = Site::empty();
    site.write("share/memory/private/ada/records/a.md", "narwhal");
    site.write("share/other/private/ada/archive/records/a.md", "narwhal");
    site.write("share/private/diary/b.md", "narwhal");
    assert_eq!(site.start(&["share", "--port", "0"]).settled().find("narwhal"), ["private/diary/b.md"]);
}
