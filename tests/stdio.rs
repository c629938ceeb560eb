//! `ymem stdio`, and who owns the data folder.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::{Site, alive, eventually};

struct Agent {
    child: Child,
    output: BufReader<ChildStdout>,
    /// The methods of the notifications so far.
    told: Vec<Value>,
}

impl Agent {
    fn start(site: &Site, id: &str, arguments: &[&str]) -> Self {
        let mut child = site
            .program()
            .args(arguments)
            .env("YMEM_AGENT_ID", id)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut agent = Self { output: BufReader::new(child.stdout.take().unwrap()), child, told: Vec::new() };
        agent.ask("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } }));
        writeln!(agent.child.stdin.as_ref().unwrap(), r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#)
            .unwrap();
        agent
    }

    /// Fails if anything but JSON-RPC reaches stdout.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        writeln!(
            self.child.stdin.as_ref().unwrap(),
            "{}",
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
        )
        .unwrap();
        loop {
            let mut line = String::new();
            self.output.read_line(&mut line).unwrap();
            let mut message: Value = serde_json::from_str(&line).unwrap();
            if message["method"].is_null() {
                return message["result"].take();
            }
            self.told.push(message["method"].take());
        }
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({ "name": tool, "arguments": arguments }))["structuredContent"].take()
    }

    fn leave(mut self) {
        drop(self.child.stdin.take());
        assert!(self.child.wait().unwrap().success());
    }
}

fn owner(site: &Site) -> u32 {
    site.admin(&["status", "--json"]).json()["pid"].as_u64().unwrap() as u32
}

#[test]
fn clients_share_one_server_that_ends_after_the_last() {
    let site = Site::empty();
    let [mut first, mut second] = std::thread::scope(|scope| {
        ["Ann", "bob"].map(|id| scope.spawn(|| Agent::start(&site, id, &["stdio"]))).map(|agent| agent.join().unwrap())
    });
    assert_eq!(first.call("save", json!({ "source": "memory", "filename": "a", "content": "marker" }))["saved"], true);
    first.leave();
    assert_eq!(second.call("recent", json!({}))["results"][0]["editor"], "ann");
    let server = owner(&site);
    assert_eq!(site.admin(&["status", "--json"]).json()["url"], Value::Null);
    second.leave();
    eventually("the background server ends", || !alive(server));
    assert_eq!(site.read(".ymem/memory/a.md"), "marker");
}

#[test]
fn a_client_does_not_notice_servers_come_and_go() {
    let site = Site::with(&[("n/a.md", "marker")]);
    // Too long for a socket's path.
    site.configure(json!({ "data_dir": site.path(&"deep/".repeat(30)) }));
    let mut agent = Agent::start(&site, "ann", &["serve", "--stdio"]);
    let mut finds_it =
        || eventually("it is found", || agent.call("search", json!({ "query": "marker" }))["returned"] == 1);
    finds_it();
    let background = owner(&site);
    let server = site.serve();
    eventually("the background server yields", || !alive(background));
    finds_it();
    site.ymem(&["serve"]).fails_with(&[&format!("pid {}", server.pid()), &server.url]);
    server.stop();
    finds_it();
    let background = owner(&site);
    agent.leave();
    eventually("the second background server ends", || !alive(background));
}

#[test]
fn a_server_at_a_url_may_be_down_at_the_start_and_at_any_time() {
    let site = Site::with(&[("n/a.md", "marker")]);
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let url = format!("http://127.0.0.1:{port}");
    let mut agent = Agent::start(&site, "ann", &["stdio", "--url", &url, "--format", "text"]);
    let offers_recall = |agent: &mut Agent| agent.ask("tools/list", json!({})).to_string().contains("\"recall\"");
    assert!(offers_recall(&mut agent));
    let search = |agent: &mut Agent| {
        let result = agent.ask("tools/call", json!({ "name": "search", "arguments": { "query": "marker" } }));
        assert!(result.get("structuredContent").is_none(), "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    };
    for _ in 0..2 {
        let refusal = search(&mut agent);
        assert!([&url, "server_unavailable", "call again"].iter().all(|part| refusal.contains(part)), "{refusal}");
        let server = site.configure(json!({ "port": port })).serve();
        assert!(search(&mut agent).starts_with("1 of 1 hit"));
        assert!(!offers_recall(&mut agent));
        server.stop();
    }
    assert_eq!(agent.told, ["notifications/tools/list_changed"]);
    agent.leave();
}

#[test]
fn a_server_that_never_answers_does_not_keep_the_client_from_starting() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let site = Site::empty();
    let mut agent = Agent::start(&site, "ann", &["stdio", "--url", &silent.local_addr().unwrap().to_string()]);
    assert_eq!(agent.ask("tools/list", json!({}))["tools"][0]["name"], "search");
    agent.leave();
}
