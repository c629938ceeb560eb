//! OpenSearch as a peer: one node and one shard, with a document for each file.

use std::fs;

use serde_json::{Value, json};

use crate::corpus::Corpus;
use crate::engines::{Engine, Indexed, Peer};
use crate::harness;

const BULK_FILES: usize = 1000;
/// The JVM compiles its hot code only after many queries.
const WARMING_QUERIES: usize = 3000;

/// That of OpenSearch's own settings.
pub const HEAP_MB: u32 = 1024;

struct OpenSearch {
    cluster: harness::OpenSearch,
    agent: ureq::Agent,
}

/// `None` unless `OPENSEARCH_HOME` is set.
pub fn peer() -> Option<Peer> {
    let version_in = |jar: fs::DirEntry| {
        let name = jar.file_name().into_string().ok()?;
        Some(name.strip_prefix("opensearch-core-")?.strip_suffix(".jar")?.replace("-SNAPSHOT", ""))
    };
    let jars =
        fs::read_dir(harness::OpenSearch::installation()?.join("lib")).expect("OPENSEARCH_HOME must have a lib folder");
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
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        Self { cluster: harness::OpenSearch::start(1, HEAP_MB), agent }
    }

    fn post(&self, route: &str, body: String) -> Vec<u8> {
        let request = self.agent.post(format!("{}{route}", self.cluster.urls()[0])).content_type("application/json");
        request.send(body).unwrap().body_mut().read_to_vec().unwrap()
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
        self.cluster.call("PUT /notes", json!({ "settings": settings, "mappings": { "properties": properties } }));
        for files in corpus.files().chunks(BULK_FILES) {
            let mut lines = String::new();
            for (source, dir, path) in files {
                let body = fs::read(dir.join(path)).unwrap();
                let document = json!({ "source": source, "path": path, "body": String::from_utf8_lossy(&body) });
                lines += &format!("{{\"index\":{{}}}}\n{document}\n");
            }
            assert_eq!(self.post("/notes/_bulk?filter_path=errors", lines), br#"{"errors":false}"#);
        }
        self.post("/notes/_refresh", String::new());
        self
    }
}

impl Engine for OpenSearch {
    fn pid(&self) -> u32 {
        self.cluster.node(0).pid()
    }

    fn ask(&self, query: &str, scope: Option<&str>) -> Vec<u8> {
        let mut query = json!({ "multi_match": { "query": query, "type": "most_fields", "fields": ["path", "body"] } });
        if let Some(scope) = scope {
            query = json!({ "bool": { "must": query, "filter": { "term": { "source": scope } } } });
        }
        let highlight = json!({ "fields": { "body": { "fragment_size": 300, "number_of_fragments": 1 } } });
        let body = json!({ "query": query, "track_total_hits": false, "_source": ["path"], "highlight": highlight });
        self.post("/notes/_search", body.to_string())
    }

    fn paths(&self, reply: &[u8]) -> Vec<String> {
        let reply: Value = serde_json::from_slice(reply).unwrap();
        let hits = reply["hits"]["hits"].as_array().unwrap_or_else(|| panic!("not a result: {reply}"));
        hits.iter().map(|hit| hit["_source"]["path"].as_str().unwrap().to_owned()).collect()
    }
}
