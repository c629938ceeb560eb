//! ymem and its peers behind one interface. Each gets a scratch home and listens on loopback.

use std::fs;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::corpus::Corpus;
use crate::harness::{Server, Site, each};
use crate::measure::timed;
use crate::opensearch;

pub trait Engine {
    fn pid(&self) -> u32;

    /// The top 10 with snippets, as the engine sends them. `scope` is a source's name.
    fn ask(&self, query: &str, scope: Option<&str>) -> Vec<u8>;

    /// The paths in a reply, best first.
    fn paths(&self, reply: &[u8]) -> Vec<String>;
}

pub struct Peer {
    /// With its version and mode.
    pub name: String,
    /// Returns when everything is indexed and the engine is ready to be asked.
    pub index: fn(&Corpus) -> Indexed,
}

pub struct Indexed {
    pub engine: Box<dyn Engine>,
    pub seconds: f64,
}

impl Indexed {
    pub fn timed<E: Engine + 'static>(index: impl FnOnce() -> E) -> Self {
        let (engine, seconds) = timed(index);
        Self { engine: Box::new(engine), seconds }
    }
}

pub fn installed_peers() -> Vec<Peer> {
    let version = |program: &str| {
        let output = Site::empty().command(program).arg("--version").output().ok()?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned()).filter(|_| output.status.success())
    };
    let qmd = version("qmd").map(|version| Peer {
        name: format!("{version}, keyword mode"),
        index: |corpus| Indexed::timed(|| Qmd::index(corpus)),
    });
    let meilisearch = version("meilisearch").map(|version| Peer {
        name: format!("{version}, a document a file"),
        index: |corpus| Indexed::timed(|| Meilisearch::index(corpus)),
    });
    opensearch::peer().into_iter().chain(qmd).chain(meilisearch).collect()
}

pub struct Ymem {
    pub server: Server,
    /// Left at the default unless a benchmark asks for one hit a document.
    pub per_document: &'static str,
}

impl Ymem {
    /// Returns when every source has been scanned and is searchable, however long that takes.
    pub fn index(site: &Site) -> Self {
        let engine = Self::start(site);
        engine.settle();
        engine
    }

    pub fn start(site: &Site) -> Self {
        Self { server: site.start(&[]), per_document: "" }
    }

    pub fn settle(&self) {
        while !self.server.is_settled() {
            std::thread::sleep(Duration::from_millis(25));
        }
    }
}

impl Engine for Ymem {
    fn pid(&self) -> u32 {
        self.server.pid()
    }

    fn ask(&self, query: &str, scope: Option<&str>) -> Vec<u8> {
        let parameters = [("q", query), ("source", scope.unwrap_or("")), ("per_document", self.per_document)];
        let mut response =
            self.server.agent.get(format!("{}/search", self.server.url)).query_pairs(parameters).call().unwrap();
        assert_eq!(response.status(), 200, "{query}");
        response.body_mut().read_to_vec().unwrap()
    }

    fn paths(&self, reply: &[u8]) -> Vec<String> {
        each(&serde_json::from_slice::<Value>(reply).unwrap()["results"], "path")
    }
}

/// A peer's server.
pub struct Daemon {
    pub child: Child,
    pub url: String,
    pub agent: ureq::Agent,
    _home: Site,
}

impl Daemon {
    pub fn start(home: Site, command: impl FnOnce(&Site, u16) -> Command) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let child = command(&home, port).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let daemon = Self { child, url: format!("http://127.0.0.1:{port}"), agent, _home: home };
        crate::harness::eventually("the peer answers", || {
            daemon.agent.get(format!("{}/health", daemon.url)).call().is_ok()
        });
        daemon
    }

    pub fn post(&self, route: &str, body: &Value) -> Vec<u8> {
        let request = self.agent.post(format!("{}{route}", self.url)).content_type("application/json");
        request.send(body.to_string()).unwrap().body_mut().read_to_vec().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

struct Qmd(Daemon);

impl Qmd {
    fn index(corpus: &Corpus) -> Self {
        // `qmd` is a launcher. Running its script directly spares it a second process in the memory figure.
        let launcher = std::env::split_paths(&std::env::var_os("PATH").unwrap())
            .find_map(|dir| dir.join("qmd").canonicalize().ok())
            .unwrap();
        let qmd = |home: &Site| {
            let mut command = home.command("node");
            command.arg(launcher.parent().unwrap().with_file_name("dist/cli/qmd.js"));
            command
        };
        let home = Site::empty();
        for (name, dir) in &corpus.sources {
            Site::run(qmd(&home).args(["collection", "add"]).arg(dir).args(["--name", name])).ok();
        }
        Self(Daemon::start(home, |home, port| {
            let mut command = qmd(home);
            command.args(["mcp", "--http", "--host", "127.0.0.1", "--port", &port.to_string()]);
            command
        }))
    }
}

impl Engine for Qmd {
    fn pid(&self) -> u32 {
        self.0.child.id()
    }

    fn ask(&self, query: &str, scope: Option<&str>) -> Vec<u8> {
        let mut body = json!({ "searches": [{ "type": "lex", "query": query }], "rerank": false, "limit": 10 });
        scope.inspect(|scope| body["collections"] = json!([scope]));
        self.0.post("/query", &body)
    }

    /// qmd refuses some queries, which then find nothing.
    fn paths(&self, reply: &[u8]) -> Vec<String> {
        let reply: Value = serde_json::from_slice(reply).unwrap_or_default();
        if reply["results"].is_array() { each(&reply["results"], "file") } else { Vec::new() }
    }
}

struct Meilisearch(Daemon);

impl Meilisearch {
    fn index(corpus: &Corpus) -> Self {
        let daemon = Daemon::start(Site::empty(), |home, port| {
            let mut command = home.command("meilisearch");
            command.args(["--no-analytics", "--http-addr", &format!("127.0.0.1:{port}")]);
            command
        });
        let settings = json!({ "searchableAttributes": ["path", "body"], "filterableAttributes": ["source"] });
        daemon
            .agent
            .patch(format!("{}/indexes/notes/settings", daemon.url))
            .content_type("application/json")
            .send(settings.to_string())
            .unwrap();
        let document = |(id, (source, dir, path)): (usize, (&str, &std::path::Path, String))| json!({ "id": id, "source": source, "body": String::from_utf8_lossy(&fs::read(dir.join(&path)).unwrap()), "path": path });
        let documents: Vec<Value> = corpus.files().into_iter().enumerate().map(document).collect();
        documents
            .chunks(20_000)
            .for_each(|batch| drop(daemon.post("/indexes/notes/documents?primaryKey=id", &json!(batch))));
        let tasks = |statuses: &str| {
            let reply = daemon
                .agent
                .get(format!("{}/tasks?statuses={statuses}", daemon.url))
                .call()
                .unwrap()
                .body_mut()
                .read_to_vec()
                .unwrap();
            serde_json::from_slice::<Value>(&reply).unwrap()["results"].take()
        };
        while tasks("enqueued,processing") != json!([]) {
            std::thread::sleep(Duration::from_millis(100));
        }
        assert_eq!(tasks("failed"), json!([]));
        Self(daemon)
    }
}

impl Engine for Meilisearch {
    fn pid(&self) -> u32 {
        self.0.child.id()
    }

    fn ask(&self, query: &str, scope: Option<&str>) -> Vec<u8> {
        let filter = scope.map(|scope| format!("source = '{scope}'"));
        let body = json!({ "q": query, "limit": 10, "filter": filter, "attributesToRetrieve": ["path"], "attributesToCrop": ["body"], "cropLength": 60 });
        self.0.post("/indexes/notes/search", &body)
    }

    fn paths(&self, reply: &[u8]) -> Vec<String> {
        each(&serde_json::from_slice::<Value>(reply).unwrap()["hits"], "path")
    }
}
