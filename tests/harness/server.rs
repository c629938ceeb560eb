//! A running `ymem serve`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{each, eventually};

pub struct Server {
    child: Child,
    log: PathBuf,
    pub url: String,
    pub agent: ureq::Agent,
    /// Sent by the methods that take no headers.
    pub headers: Vec<(String, String)>,
}

pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub text: String,
    pub bytes: Vec<u8>,
}

impl Reply {
    /// Null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

impl Server {
    pub fn start(command: &mut Command, log: &Path) -> Self {
        command.stdout(Stdio::piped()).stderr(File::options().create(true).append(true).open(log).unwrap());
        // A program that was just copied is busy while another test's fork still holds it open.
        let mut child = None;
        eventually("the program starts", || {
            child = command
                .spawn()
                .inspect_err(|error| assert_eq!(error.kind(), std::io::ErrorKind::ExecutableFileBusy))
                .ok();
            child.is_some()
        });
        let mut child = child.unwrap();
        let mut first_line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut first_line).unwrap();
        let url = first_line.split_whitespace().find(|word| word.starts_with("http")).unwrap_or_default().to_owned();
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .max_idle_connections(128)
            .max_idle_connections_per_host(128);
        let server = Self { child, log: log.to_owned(), url, agent: config.build().new_agent(), headers: Vec::new() };
        assert!(!server.url.is_empty(), "the server did not start");
        server
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn settled(self) -> Self {
        self.settle();
        self
    }

    pub fn settle(&self) {
        eventually("the refresh ends", || self.is_settled());
    }

    pub fn is_settled(&self) -> bool {
        let health = self.health();
        health["verifying"] == false && health["rebuilding"] == false
    }

    /// Whether every source that is searched by meaning has all its vectors.
    pub fn is_embedded(&self) -> bool {
        let is_done = |source: &Value| source["embedded"].is_null() || source["embedded"] == 1.0;
        self.is_settled() && self.health()["sources"].as_array().unwrap().iter().all(is_done)
    }

    pub fn embedded(self) -> Self {
        eventually("everything is embedded", || self.is_embedded());
        self
    }

    /// Stops it as a service manager would, and expects a clean exit.
    pub fn stop(mut self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        eventually("the server exits", || self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success());
    }

    #[track_caller]
    pub fn get(&self, route: &str, query: &[(&str, &str)]) -> (u16, Value) {
        let request = self.agent.get(format!("{}{route}", self.url)).query_pairs(query.iter().copied());
        body(self.headers.iter().fold(request, |request, (name, value)| request.header(name, value)).call().unwrap())
    }

    #[track_caller]
    pub fn ok(&self, route: &str, query: &[(&str, &str)]) -> Value {
        let (status, body) = self.get(route, query);
        assert_eq!(status, 200, "{body}");
        body
    }

    #[track_caller]
    pub fn post(&self, route: &str) -> Value {
        let reply = self.ask(&self.own_headers(), &format!("POST {route}"), "");
        assert_eq!(reply.status, 200, "{}", reply.text);
        reply.json()
    }

    fn own_headers(&self) -> Vec<(&str, &str)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
    }

    pub fn sign_in(&mut self, token: &str) {
        self.headers = vec![("authorization".to_owned(), format!("Bearer {token}"))];
    }

    pub fn act_as(&mut self, agent: &str) {
        self.headers = vec![("x-agent-id".to_owned(), agent.to_owned())];
    }

    /// Any request, given as `GET /route`.
    #[track_caller]
    pub fn ask(&self, headers: &[(&str, &str)], line: &str, body: &str) -> Reply {
        let (method, route) = line.split_once(' ').unwrap();
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{route}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut response = match body {
            "" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.header("content-type", "application/json").body(body).unwrap()),
        }
        .unwrap();
        let bytes = response.body_mut().read_to_vec().unwrap();
        Reply {
            status: response.status().as_u16(),
            text: String::from_utf8_lossy(&bytes).into_owned(),
            bytes,
            headers: response.headers().clone(),
        }
    }

    pub fn health(&self) -> Value {
        self.ok("/health", &[])
    }

    #[track_caller]
    pub fn refresh(&self) -> Value {
        self.post("/reindex?wait=1")
    }

    #[track_caller]
    pub fn search(&self, words: &str) -> Value {
        self.ok("/search", &[("q", words)])
    }

    /// The paths of the documents found, best first.
    #[track_caller]
    pub fn find(&self, words: &str) -> Vec<String> {
        self.find_with(words, &[])
    }

    #[track_caller]
    pub fn find_with(&self, words: &str, more: &[(&str, &str)]) -> Vec<String> {
        each(&self.ok("/search", &[&[("q", words), ("per_document", "1")], more].concat())["results"], "path")
    }

    #[track_caller]
    pub fn document(&self, source: &str, path: &str) -> Value {
        self.ok("/document", &[("source", source), ("path", path)])
    }

    /// One source as `/health` has it.
    #[track_caller]
    pub fn source(&self, name: &str) -> Value {
        self.health()["sources"]
            .as_array()
            .unwrap()
            .iter()
            .find(|source| source["name"] == name)
            .cloned()
            .unwrap_or_default()
    }

    /// One JSON-RPC request. `None` if the server did not answer.
    pub fn try_rpc(&self, method: &str, params: Value, headers: &[(&str, &str)]) -> Option<Value> {
        let request = self.agent.post(format!("{}/mcp", self.url)).content_type("application/json");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let mut response =
            request.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string()).ok()?;
        serde_json::from_slice(&response.body_mut().read_to_vec().ok()?).ok()
    }

    #[track_caller]
    pub fn rpc(&self, method: &str, params: Value) -> Value {
        let headers = if self.headers.is_empty() { vec![("x-agent-id", "Tester")] } else { self.own_headers() };
        self.try_rpc(method, params, &headers).unwrap()["result"].take()
    }

    /// A tool's structured result, which must not be a refusal.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.rpc("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    #[track_caller]
    pub fn refused(&self, tool: &str, arguments: Value, code: &str) -> Value {
        let mut result = self.rpc("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert!(
            result["isError"] == true && result["structuredContent"]["code"] == code,
            "expected {code} for {arguments:.300}: {result}"
        );
        result["structuredContent"].take()
    }

    #[track_caller]
    pub fn remember(&self, arguments: Value) -> Value {
        self.call("remember", arguments)
    }

    /// The statements recalled, best first.
    #[track_caller]
    pub fn recall(&self, arguments: Value) -> Vec<String> {
        each(&self.call("recall", arguments)["results"], "statement")
    }

    #[track_caller]
    pub fn save(&self, source: &str, filename: &str, content: &str) -> Value {
        self.call("save", json!({ "source": source, "filename": filename, "content": content }))
    }
}

/// Kills it as a crash would.
impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("--- server log ---\n{}", fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}

#[track_caller]
fn body(mut response: ureq::http::Response<ureq::Body>) -> (u16, Value) {
    let text = response.body_mut().read_to_string().unwrap();
    (response.status().as_u16(), serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error}: {text}")))
}

fn ps(arguments: &[&str]) -> String {
    String::from_utf8(Command::new("ps").args(arguments).output().unwrap().stdout).unwrap()
}

pub fn children(pid: u32) -> Vec<u32> {
    let pair = |line: &str| line.split_whitespace().map(|id| id.parse().unwrap()).collect::<Vec<u32>>();
    ps(&["-A", "-o", "pid=", "-o", "ppid="]).lines().map(pair).filter(|ids| ids[1] == pid).map(|ids| ids[0]).collect()
}

/// A zombie has ended, whether or not anything reaps it.
pub fn alive(pid: u32) -> bool {
    ps(&["-o", "stat=", "-p", &pid.to_string()]).trim().chars().next().is_some_and(|state| state != 'Z')
}
