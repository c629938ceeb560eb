//! Embedding and reranking services, as mocks with the shapes and limits that each one's documentation gives.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::harness::{Site, eventually, mock};

#[derive(Clone, Copy)]
struct Service {
    /// What follows the host in `reranker.endpoint`.
    configured: &'static str,
    route: &'static str,
    /// Where a request has its texts, and where a reply has its list, as JSON pointers.
    texts: &'static str,
    list: &'static str,
    score: &'static str,
    max_batch: usize,
    too_large: &'static str,
}

const VOYAGE: Service = Service {
    configured: "/v1",
    route: "/v1/rerank",
    texts: "/documents",
    list: "/data",
    score: "relevance_score",
    max_batch: 1000,
    too_large: "400 Bad",
};
const SGLANG: Service = Service { list: "", score: "score", ..VOYAGE };
const TEI: Service =
    Service { configured: "", route: "/rerank", texts: "/texts", max_batch: 4, too_large: "413 Large", ..SGLANG };
const DASHSCOPE: Service = {
    let route = "/compatible-api/v1/reranks";
    Service { configured: route, route, list: "/results", max_batch: 10, ..VOYAGE }
};
const DASHSCOPE_NATIVE: Service = {
    let route = "/api/v1/services/rerank/text-rerank/text-rerank";
    Service { configured: route, route, texts: "/input/documents", list: "/output/results", ..DASHSCOPE }
};

/// Gives its URL. It counts the batches that it refuses as too large.
fn start(service: Service, refused: Arc<AtomicUsize>) -> String {
    mock(move |_, asked| {
        let body: Value = serde_json::from_slice(&asked.body).unwrap();
        let embeds = asked.path == "/v1/embeddings";
        let (texts, list) = if embeds { ("/input", "/data") } else { (service.texts, service.list) };
        let texts = body.pointer(texts).and_then(Value::as_array).cloned().unwrap_or_default();
        let status = if !embeds && asked.path != service.route {
            "404 No"
        } else if texts.is_empty() || !body["top_n"].is_null() || body["encoding_format"] == "float" {
            "422 Shape"
        } else if texts.len() > service.max_batch {
            refused.fetch_add(1, Ordering::Relaxed);
            service.too_large
        } else {
            "200 OK"
        };
        let item = |(index, text): (usize, &Value)| {
            let length = text.as_str().unwrap().len();
            json!({ "index": index, "embedding": [1, length % 7, length % 5], service.score: length })
        };
        let items = texts.iter().enumerate().rev().map(item).collect();
        let reply =
            list.rsplit('/').filter(|key| !key.is_empty()).fold(items, |inner: Value, key| json!({ key: inner }));
        (status.to_owned(), reply.to_string().into_bytes())
    })
}

#[test]
fn each_service_embeds_and_reranks_within_its_batch_limit() {
    for service in [VOYAGE, SGLANG, TEI, Service { configured: "/rerank", ..TEI }, DASHSCOPE, DASHSCOPE_NATIVE] {
        let site = Site::with(&[("n/longest.md", &format!("walrus {}", "and so on ".repeat(30)))]);
        (0..150).for_each(|number| {
            site.write(&format!("n/{number}.md"), format!("{} {number}", if number < 15 { "walrus" } else { "seal" }))
        });
        let refused = Arc::<AtomicUsize>::default();
        let url = start(service, refused.clone());
        let reranker = json!({ "endpoint": format!("{url}{}", service.configured), "budget_ms": 30_000 });
        site.configure(json!({
            "sources": [{ "name": "n", "dir": site.path("n"), "semantic": true }],
            "semantic": { "endpoint": url, "model": "m", "reranker": reranker, "query_timeout_ms": 30_000 },
        }));
        let server = site.serve().embedded();
        let best = || server.ok("/search", &[("q", "walrus"), ("explain", "1")])["results"][0].take();
        eventually(service.route, || best()["explain"]["rerank"].is_number());
        assert!((0..5).all(|_| best()["path"] == "longest.md"), "{}", service.route);
        // A limit is learnt once.
        assert!(refused.load(Ordering::Relaxed) <= 6, "{}: {refused:?}", service.route);
    }
}
