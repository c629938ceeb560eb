//! Tasks in `recall`, long tasks, and private tasks, timelines and keys.

use serde_json::{Value, json};

use crate::corrections::codes;
use crate::harness::{Site, each};

#[test]
fn a_query_finds_the_open_tasks_that_it_is_about() {
    let site = Site::with_memory();
    let server = site.serve();
    let task = |arguments: Value| server.call("task", arguments);
    task(json!({ "action": "append", "id": "billing", "title": "Move the invoices", "content": "Copied the 对账单" }));
    task(json!({ "action": "append", "id": "vpn", "content": "Ordered the routers", "private": true }));
    task(json!({ "action": "commit", "id": "old", "title": "Archive the invoices", "status": "done" }));
    for (query, wanted) in [
        ("where are the invoices", &["billing"][..]),
        ("对账单", &["billing"]),
        ("router", &["vpn"]),
        ("how is vpn going", &["vpn"]),
        ("what is the user's role", &[]),
        ("what was I working on", &["vpn", "billing"]),
    ] {
        let recalled = server.call("recall", json!({ "query": query }));
        assert_eq!(recalled["tasks"], json!(wanted), "{query}");
        assert!(wanted.iter().all(|id| recalled["context"].to_string().contains(&format!("[task {id}"))));
    }
}

#[test]
fn a_long_tasks_window_keeps_its_start_and_its_decisions() {
    let site = Site::with_memory();
    let server = site.serve();
    for n in 0..60 {
        let role = if n % 4 == 1 { "decision" } else { "assistant" };
        let content = format!("{role}{n}x {}", "and so on ".repeat(30));
        server.call("task", json!({ "action": "append", "id": "t", "role": role, "content": content }));
    }
    let window = server.call("task", json!({ "action": "window", "id": "t" }));
    let context = window["context"].as_str().unwrap();
    let decisions = (1..60).step_by(4).map(|n| format!("decision{n}x"));
    let wanted: Vec<String> = decisions.chain(["assistant0x".to_owned(), "assistant59x".to_owned()]).collect();
    assert!(context.chars().count() <= 4000 && wanted.iter().all(|text| context.contains(text)), "{context}");
    assert!(window["start"]["content"].as_str().unwrap().starts_with("assistant0x"));
    for budget in 0..40 {
        let small = server.call("task", json!({ "action": "window", "id": "t", "max_chars": budget * 37 }));
        assert!(small["context"].as_str().unwrap().chars().count() <= budget * 37);
    }
}

#[test]
fn a_private_and_a_shared_task_of_one_id_stay_apart() {
    let site = Site::with_memory();
    let server = site.serve();
    let append = |content: &str, private: Value| {
        server.call("task", json!({ "action": "append", "id": "t", "content": content, "private": private }))
    };
    let window = |private: bool| json!({ "action": "window", "id": "t", "private": private });
    append("Mine", json!(true));
    server.refused("task", window(false), "not_found");
    append("Ours", json!(false));
    assert_eq!(codes(&append("Mine too", Value::Null)), ["several_tasks"]);
    assert_eq!(each(&server.call("task", window(true))["entries"], "content"), ["Mine", "Mine too"]);
    assert_eq!(each(&server.call("task", window(false))["entries"], "content"), ["Ours"]);
}

#[test]
fn admins_and_grantees_read_private_tasks_timelines_and_keys_and_change_none() {
    let site = Site::with_memory();
    let [ada, bo, cy, root] = ["ada", "bo", "cy", "root --admin"].map(|options| site.token(options));
    site.admin(&["grant", "bo", "ada"]).ok();
    let mut server = site.serve();
    server.sign_in(&ada);
    let writes = [
        ("task", json!({ "action": "append", "id": "t", "content": "Quokka", "owner": "ada" })),
        ("timeline", json!({ "action": "append", "note": "Quokka", "owner": "ada" })),
        ("kv", json!({ "action": "set", "key": "k", "value": "Quokka", "owner": "ada" })),
    ];
    writes.iter().for_each(|(tool, arguments)| drop(server.call(tool, arguments.clone())));
    let reads = [
        ("task", json!({ "action": "window", "id": "t" })),
        ("timeline", json!({ "action": "read" })),
        ("kv", json!({ "action": "get", "key": "k" })),
        ("recall", json!({ "task": "t" })),
    ];
    let of_ada = |arguments: &Value| {
        let mut arguments = arguments.clone();
        arguments["owner"] = "ada".into();
        arguments
    };
    for token in [&bo, &root] {
        server.sign_in(token);
        for (tool, arguments) in &reads {
            assert!(server.call(tool, of_ada(arguments)).to_string().contains("Quokka"), "{tool}");
            assert!(*tool == "kv" || server.call(tool, arguments.clone()).to_string().contains("Quokka"), "{tool}");
        }
        assert_eq!(each(&server.call("task", json!({ "action": "list" }))["tasks"], "owner"), ["ada"]);
        assert_eq!(server.call("recall", json!({}))["context"], "");
        writes.iter().for_each(|(tool, arguments)| drop(server.refused(tool, arguments.clone(), "forbidden")));
    }
    server.sign_in(&cy);
    reads.iter().for_each(|(tool, arguments)| drop(server.refused(tool, of_ada(arguments), "forbidden")));
    server.refused("task", reads[0].1.clone(), "not_found");
    assert_eq!(server.call("task", json!({ "action": "list" }))["tasks"], json!([]));
    assert_eq!(server.call("timeline", reads[1].1.clone())["entries"], json!([]));
    server.sign_in(&bo);
    let reply = server.call("task", json!({ "action": "append", "id": "t", "content": "Agreed" }));
    assert_eq!(codes(&reply), ["started_shared_task"]);
}
