//! OpenSearch as a peer: one node and one shard, with a document for each file.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::corpus::Corpus;
use crate::engines::{Daemon, Engine, Indexed, Peer};
use crate::harness::{Site, eventually};

const BULK_FILES: usize = 1000;
/// The JVM compiles its hot code only after many queries.
const WARMING_QUERIES: usize = 3000;

struct OpenSearch(Daemon);

/// The folder that holds OpenSearch's `bin`, `config` and `lib`.
fn installation() -> Option<PathBuf> {
    std::env::var_os("OPENSEARCH_HOME").map(PathBuf::from)
}

/// `None` unless `OPENSEARCH_HOME` is set.
pub fn peer() -> Option<Peer> {
    let version_in = |jar: fs::DirEntry| {
        let name = jar.file_name().into_string().ok()?;
        Some(name.strip_prefix("opensearch-core-")?.strip_suffix(".jar")?.replace("-SNAPSHOT", ""))
    };
    let jars = fs::read_dir(installation()?.join("lib")).expect("OPENSEARCH_HOME must have a lib folder");
    let version = jars.flatten().find_map(version_in)?;
    Some(Peer { name: format!("OpenSearch {version}"), index })
}

/// Neither the JVM's start nor the warming is timed.
fn index(corpus: &Corpus) -> Indexed {
    let engine = OpenSearch::start();
    let indexed = Indexed::timed(|| engine.load(corpus));
    for query in corpus.other_headings(WARMING_QUERIES) {
        indexed.engine.ask(&query, None);
    }
    indexed
}

impl OpenSearch {
    fn start() -> Self {
        // It writes its data and its logs into its own folder, so it runs from a copy.
        let mut home = Site::empty();
        Site::run(home.command("cp").arg("-RL").arg(installation().unwrap()).arg("opensearch")).ok();
        for folder in ["plugins", "extensions"] {
            fs::create_dir_all(home.path("opensearch").join(folder)).unwrap();
        }
        // It refuses to run as root.
        home.drop_privileges();
        let daemon = Daemon::start(home, |home, port| {
            let mut command = home.command(home.path("opensearch/bin/opensearch"));
            command.env("OPENSEARCH_HOME", home.path("opensearch"));
            command.args(["-Ediscovery.type=single-node", "-Enetwork.host=127.0.0.1", "-Etransport.port=0"]);
            command.args(["-Ecluster.routing.allocation.disk.threshold_enabled=false", &format!("-Ehttp.port={port}")]);
            command
        });
        let health = format!("{}/_cluster/health?wait_for_status=green", daemon.url);
        eventually("OpenSearch is ready", || daemon.agent.get(&health).call().is_ok_and(|reply| reply.status() == 200));
        Self(daemon)
    }

    fn put(&self, route: &str, body: &Value) {
        let request = self.0.agent.put(format!("{}{route}", self.0.url)).content_type("application/json");
        let mut reply = request.send(body.to_string()).unwrap();
        assert_eq!(reply.status(), 200, "{:?}", reply.body_mut().read_to_string());
    }

    fn load(self, corpus: &Corpus) -> Self {
        let filters = ["cjk_width", "lowercase", "bigrams", "stop", "porter_stem"];
        let analysis = json!({
            "filter": { "bigrams": { "type": "cjk_bigram", "output_unigrams": true } },
            "analyzer": { "default": { "tokenizer": "standard", "filter": filters } },
        });
        let properties = json!({
            "source": { "type": "keyword" },
            "path": { "type": "text" },
            "body": { "type": "text", "index_options": "offsets" },
        });
        let settings =
            json!({ "number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1, "analysis": analysis });
        self.put("/notes", &json!({ "settings": settings, "mappings": { "properties": properties } }));
        for files in corpus.files().chunks(BULK_FILES) {
            let mut lines = String::new();
            for (source, dir, path) in files {
                let body = fs::read(dir.join(path)).unwrap();
                let document = json!({ "source": source, "path": path, "body": String::from_utf8_lossy(&body) });
                lines += &format!("{{\"index\":{{}}}}\n{document}\n");
            }
            let request = self.0.agent.post(format!("{}/notes/_bulk?filter_path=errors", self.0.url));
            let mut reply = request.content_type("application/x-ndjson").send(lines).unwrap();
            assert_eq!(reply.body_mut().read_to_string().unwrap(), r#"{"errors":false}"#);
        }
        let refreshed = self.0.agent.post(format!("{}/notes/_refresh", self.0.url)).send_empty().unwrap();
        assert_eq!(refreshed.status(), 200);
        self
    }
}

impl Engine for OpenSearch {
    fn pid(&self) -> u32 {
        self.0.child.id()
    }

    fn ask(&self, query: &str, scope: Option<&str>) -> Vec<u8> {
        let mut query = json!({ "multi_match": { "query": query, "type": "most_fields", "fields": ["path", "body"] } });
        if let Some(scope) = scope {
            query = json!({ "bool": { "must": query, "filter": { "term": { "source": scope } } } });
        }
        let highlight = json!({ "fields": { "body": { "fragment_size": 300, "number_of_fragments": 1 } } });
        let body = json!({ "query": query, "track_total_hits": false, "_source": ["path"], "highlight": highlight });
        self.0.post("/notes/_search", &body)
    }

    fn paths(&self, reply: &[u8]) -> Vec<String> {
        let reply: Value = serde_json::from_slice(reply).unwrap();
        let hits = reply["hits"]["hits"].as_array().unwrap_or_else(|| panic!("not a result: {reply}"));
        hits.iter().map(|hit| hit["_source"]["path"].as_str().unwrap().to_owned()).collect()
    }
}
