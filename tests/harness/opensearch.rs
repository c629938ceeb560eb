//! A real OpenSearch cluster on loopback.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::daemon::{Daemon, free_port};
use super::{Site, eventually};

pub struct OpenSearch {
    nodes: Vec<Option<Daemon>>,
    /// For HTTP, and between the nodes.
    ports: Vec<(u16, u16)>,
    heap_mb: u32,
    home: Site,
}

impl OpenSearch {
    /// The folder that holds OpenSearch's `bin`, `config` and `lib`.
    pub fn installation() -> Option<PathBuf> {
        std::env::var_os("OPENSEARCH_HOME").map(PathBuf::from)
    }

    /// Only the first node can manage the cluster, so that it outlives any other.
    pub fn start(nodes: usize, heap_mb: u32) -> Self {
        // It writes into its own folder, so it runs from a copy.
        let mut home = Site::empty();
        let installation = Self::installation().expect("set OPENSEARCH_HOME, as .ci/run does");
        Site::run(home.command("cp").arg("-RL").arg(installation).arg("opensearch")).ok();
        for folder in ["plugins", "extensions"] {
            fs::create_dir_all(home.path("opensearch").join(folder)).unwrap();
        }
        // It refuses to run as root.
        home.drop_privileges();
        let ports = (0..nodes).map(|_| (free_port(), free_port())).collect();
        let mut cluster = Self { nodes: (0..nodes).map(|_| None).collect(), ports, heap_mb, home };
        (0..nodes).for_each(|node| cluster.start_node(node));
        cluster
    }

    /// Returns when it has joined, and every shard that can be is searchable.
    pub fn start_node(&mut self, node: usize) {
        let (http, transport) = self.ports[node];
        let settings = [
            format!("node.name=node{node}"),
            format!("node.roles={}", if node == 0 { "cluster_manager,data" } else { "data" }),
            format!("path.data={}", self.home.path(&format!("data{node}")).display()),
            format!("http.port={http}"),
            format!("transport.port={transport}"),
            format!("discovery.seed_hosts=127.0.0.1:{}", self.ports[0].1),
            "cluster.initial_cluster_manager_nodes=node0".to_owned(),
            "network.host=127.0.0.1".to_owned(),
            "cluster.routing.allocation.disk.threshold_enabled=false".to_owned(),
        ];
        let mut command = self.home.command(self.home.path("opensearch/bin/opensearch"));
        command.env("OPENSEARCH_HOME", self.home.path("opensearch"));
        command.env("OPENSEARCH_JAVA_OPTS", format!("-Xms{0}m -Xmx{0}m", self.heap_mb));
        command.args(settings.map(|setting| format!("-E{setting}")));
        let log = self.home.path(&format!("node{node}.log"));
        self.nodes[node] = Some(Daemon::start(&mut command, &log, ("127.0.0.1", http)));
        let running = self.nodes.iter().flatten().count();
        let health = format!("GET /_cluster/health?wait_for_nodes={running}&wait_for_status=yellow&timeout=1s");
        eventually("the node joins", || self.try_call(&health, Value::Null).0 == 200);
    }

    /// As a crash would.
    pub fn kill_node(&mut self, node: usize) {
        self.nodes[node] = None;
    }

    pub fn node(&self, node: usize) -> &Daemon {
        self.nodes[node].as_ref().unwrap()
    }

    /// The last node comes first, so that it is the one that ymem asks.
    pub fn urls(&self) -> Vec<String> {
        self.ports.iter().rev().map(|(http, _)| format!("http://127.0.0.1:{http}")).collect()
    }

    /// The config's `opensearch`.
    pub fn config(&self) -> Value {
        json!({ "urls": self.urls(), "shards": self.nodes.len(), "replicas": self.nodes.len() - 1 })
    }

    /// Asks the first node. A request is given as `GET /route`.
    #[track_caller]
    pub fn call(&self, line: &str, body: Value) -> Value {
        let (status, reply) = self.try_call(line, body);
        assert_eq!(status, 200, "{line}: {reply}");
        reply
    }

    fn try_call(&self, line: &str, body: Value) -> (u16, Value) {
        let (method, route) = line.split_once(' ').unwrap();
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let request =
            ureq::http::Request::builder().method(method).uri(format!("http://127.0.0.1:{}{route}", self.ports[0].0));
        let mut reply = match body {
            Value::Null => agent.run(request.body(()).unwrap()),
            body => agent.run(request.header("content-type", "application/json").body(body.to_string()).unwrap()),
        }
        .unwrap();
        (reply.status().as_u16(), serde_json::from_slice(&reply.body_mut().read_to_vec().unwrap()).unwrap_or_default())
    }
}

/// Gives the cluster's `settings` to a config, and its engine to each source that can have it.
pub fn put_on_cluster(config: &mut Value, settings: Value) {
    config["opensearch"] = settings;
    let sources = config.get_mut("sources").and_then(Value::as_array_mut).into_iter().flatten();
    for source in sources.filter(|source| source["memory"] != true && source["server"].is_null()) {
        source["engine"] = "opensearch".into();
    }
}
