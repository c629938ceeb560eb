//! Input at and past a limit is refused, or the answer says what it leaves out. None of it stops the server.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Site, eventually, mock};

#[test]
fn every_excluded_word_counts_or_the_search_is_refused() {
    let site = Site::with(&[("n/a.md", "okapi walrus"), ("n/b.md", "okapi")]);
    let server = site.serve();
    let words = |count: usize| (1..count).map(|n| format!("w{n} ")).collect::<String>() + "walrus";
    assert_eq!(server.find_with("okapi", &[("exclude", &words(64))]), ["b.md"]);
    server.refused("search", json!({ "query": "okapi", "exclude": words(65) }), "too_large");
}

#[test]
fn a_time_out_of_range_never_becomes_1970() {
    let site = Site::with_memory();
    site.write("mem/a.md", "okapi");
    let server = site.serve();
    for far in ["9999y", "4000000000w"] {
        let refusal =
            server.refused("remember", json!({ "statement": "Walrus", "valid_until": far }), "invalid_argument");
        assert!(refusal["error"].as_str().unwrap().contains("never"), "{refusal}");
    }
    server.remember(json!({ "statement": "Walrus", "valid_until": "999y" }));
    assert_eq!(server.recall(json!({ "query": "walrus" })), ["Walrus"]);
    assert_eq!(server.find_with("okapi", &[("after", "99999y")]), ["a.md"]);
    assert!(server.find_with("okapi", &[("before", "99999y")]).is_empty());
}

#[test]
fn a_search_past_its_deadline_is_refused() {
    let site = Site::with(&[("n/a.md", "okapi")]);
    let letters: String = ('\u{4e00}'..).take(1000).collect();
    (0..300).for_each(|n| site.write(&format!("n/{n}.md"), letters.repeat(3)));
    let server = site.serve();
    assert_eq!(server.search(&letters)["returned"], 10);

    site.admin(&["config", "set", "search_timeout_ms", "1"]).ok();
    let refusal = server.refused("search", json!({ "query": letters }), "timeout");
    assert!(refusal["error"].to_string().contains("search_timeout_ms") && server.health()["degraded"] == false);
}

#[test]
fn searches_whose_clients_have_left_still_count_against_the_limit() {
    let (at_work, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counters = (at_work.clone(), most.clone());
    let url = mock(move |_, asked| {
        let inputs = serde_json::from_slice::<Value>(&asked.body).unwrap()["input"].take();
        if inputs.to_string().contains("slowly") {
            counters.1.fetch_max(counters.0.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            std::thread::sleep(Duration::from_secs(2));
            counters.0.fetch_sub(1, Ordering::SeqCst);
        }
        let data: Vec<Value> = inputs.as_array().unwrap().iter().map(|_| json!({ "embedding": [1.0, 0.5] })).collect();
        ("200 OK".to_owned(), json!({ "data": data }).to_string().into_bytes())
    });
    let site = Site::with(&[("n/a.md", "okapi")]);
    let source = json!({ "name": "n", "dir": site.path("n"), "semantic": true });
    let server = site
        .configure(json!({ "sources": [source], "semantic": { "endpoint": url, "model": "mock" } }))
        .serve()
        .embedded();

    let limit = 4 * std::thread::available_parallelism().unwrap().get();
    for n in 0..3 * limit {
        let mut client = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        write!(client, "GET /search?q=walk+slowly+{n} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        std::thread::sleep(Duration::from_millis(20));
    }
    eventually("the searches have ended", || most.load(Ordering::SeqCst) > 0 && at_work.load(Ordering::SeqCst) == 0);
    assert!(most.load(Ordering::SeqCst) <= limit, "{most:?}");
}

#[test]
fn a_long_task_keeps_every_entry_and_its_window_says_what_it_leaves_out() {
    let site = Site::with_memory();
    let server = site.configure(json!({ "max_doc_chars": 5000 })).serve();
    let task = |arguments: Value| server.call("task", arguments);
    task(json!({ "action": "commit", "id": "t", "title": "Move", "summary": "long ".repeat(9000) }));
    for n in 0..60 {
        let content = format!("choice{n}x {}", "why ".repeat(250));
        let appended = task(json!({ "action": "append", "id": "t", "role": "decision", "content": content }));
        assert_eq!(json!([appended["entry_count"], appended["title"]]), json!([n + 1, "Move"]));
    }
    let sizes: Vec<usize> = site.contents("mem").iter().map(|(_, bytes, _)| bytes.len()).collect();
    assert!(sizes.len() > 4 && sizes[1..].iter().all(|&size| size < 16_000), "{sizes:?}");
    assert_eq!(server.find("\"choice0x\"").len(), 1);

    let window = task(json!({ "action": "window", "id": "t" }));
    let fields = json!([window["summary"], window["decisions"], window["entries"]]).to_string();
    assert!(fields.len() < 5200 && window["context"].as_str().unwrap().chars().count() <= 4000, "{window}");
    let decisions = window["decisions"].as_array().unwrap();
    assert!(window["decision_count"] == 60 && decisions.last().unwrap().as_str().unwrap().starts_with("choice59x"));
    let notices = window["notices"].to_string();
    assert!(
        notices.contains(&format!("{} of 60 decisions", decisions.len())) && notices.contains("was cut"),
        "{notices}"
    );
}

#[test]
fn recall_does_not_read_a_task_again_once_it_has_ended() {
    let site = Site::with_memory();
    let entry =
        |day, status| format!("- 2026-01-0{day}T00:00:00Z {{\"status\":\"{status}\"}}\n  {}\n", "step ".repeat(9000));
    site.write("mem/tasks/ended/a.md", entry(2, "done"));
    site.write("mem/tasks/ended/b.md", entry(1, "active"));
    site.write("mem/tasks/open/a.md", "- 2026-01-01T00:00:00Z Counting walruses\n");
    let open_tasks = || site.ymem(&["recall", "--json"]).ok().json()["context"].to_string();
    let before = open_tasks();
    assert!(before.contains("Counting walruses") && !before.contains("step"), "{before}");

    // Reading the ended task's text would now be taken for damage.
    let file = site.tree(".ymem/data/sources").into_iter().find(|file| file.ends_with("store.db")).unwrap();
    let store = rusqlite::Connection::open(site.path(".ymem/data/sources").join(file)).unwrap();
    assert!(store.execute("DELETE FROM blocks WHERE chars_before > 0", []).unwrap() > 0);
    assert_eq!(open_tasks(), before);
}

#[test]
fn a_request_of_very_many_values_is_refused_before_they_are_kept() {
    let site = Site::with(&[("n/a.md", "okapi")]);
    let server = site.serve();
    let call = |tags: &str| {
        let params = format!(r#"{{"name":"search","arguments":{{"query":"okapi","tags":{tags}}}}}"#);
        server.ask(&[], "POST /mcp", &format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#))
    };
    let fields: String = (0..5000).map(|n| format!(r#""{n}":null,"#)).collect();
    for tags in [
        format!("[{}0]", "0,".repeat(500_000)),
        format!("[{}[]]", "[[]],".repeat(2000)),
        format!(r#"{{{fields}"":0}}"#),
    ] {
        let reply = call(&tags);
        assert_eq!((reply.status, &reply.json()["code"]), (413, &json!("too_large")), "{:.200}", reply.text);
    }
    let refusal = call(&format!(r#""{}""#, "a,".repeat(500_000))).json()["result"]["structuredContent"].take();
    assert_eq!(refusal["error"], "tags is over 64 KB; shorten it");
    assert_eq!(server.find("okapi"), ["a.md"]);
}
