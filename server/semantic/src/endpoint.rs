//! A service that embeds as OpenAI's `/v1/embeddings` does, or one that reranks.
//!
//! A request has only the fields that every service takes, since Voyage and Jina refuse those that they don't know.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use ymem_config::Provider;

use crate::{Error, Result};

/// A cautious estimate of the bytes in a token, used because the service's tokenizer is unknown.
pub(crate) const BYTES_TO_A_TOKEN: usize = 3;
const MAX_REPLY_BYTES: u64 = 256 << 20;
/// Where a reply has its list: OpenAI and Voyage; Cohere and Jina; DashScope; TEI and SGLang.
const LISTS: [&str; 4] = ["/data", "/results", "/output/results", ""];

pub(crate) struct Endpoint {
    url: String,
    provider: Provider,
    agent: ureq::Agent,
    /// The most texts in one request. It falls when the service refuses a batch, and then takes it in smaller ones.
    max_batch: AtomicUsize,
    /// Set once a request to rerank has succeeded.
    dialect: OnceLock<Dialect>,
}

/// The shapes of a request to rerank.
#[derive(Clone, Copy)]
enum Dialect {
    /// Cohere's, which most services follow.
    Common,
    /// That of Hugging Face's Text Embeddings Inference.
    Tei,
    /// DashScope's own, which is known by its URL.
    DashScope,
}

#[derive(Deserialize)]
struct Item {
    index: Option<usize>,
    #[serde(default)]
    embedding: Vec<f32>,
    #[serde(alias = "score")]
    relevance_score: Option<f32>,
}

/// Why a request failed, and the status if the service answered.
struct Failure {
    error: Error,
    status: Option<u16>,
}

type Reply = std::result::Result<Vec<Item>, Failure>;

impl Failure {
    /// Services differ in the status that they give a request that is too large, or of another shape.
    fn blames_request(&self) -> bool {
        matches!(self.status, Some(400 | 413 | 422))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, status: None }
    }
}

impl Endpoint {
    /// `base` may end at the host, at `/v1`, or at the route itself.
    pub fn new(provider: &Provider, base: &str, route: &str) -> Self {
        let base = base.trim_end_matches('/');
        // DashScope's route is `reranks`.
        let is_route = |path: &str| path.ends_with(route) || path.ends_with(&format!("{route}s"));
        let url = match base.splitn(4, '/').nth(3) {
            None => format!("{base}/v1/{route}"),
            Some(path) if path.split('?').next().is_some_and(is_route) => base.to_owned(),
            Some(_) => format!("{base}/{route}"),
        };
        let dialect = if url.contains("/services/rerank/") { Dialect::DashScope.into() } else { OnceLock::new() };
        let agent = ymem_config::web_client(&url, None);
        Self { agent, url, provider: provider.clone(), max_batch: AtomicUsize::new(usize::MAX), dialect }
    }

    pub fn embed(&self, texts: &[String], timeout: Duration) -> Result<Vec<Vec<f32>>> {
        let deadline = Instant::now() + timeout;
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let items =
            self.in_batches(&texts, |batch| self.post(&self.url, json!({ "input": batch }), batch.len(), deadline))?;
        items
            .into_iter()
            .map(|item| Some(item.embedding).filter(|vector| !vector.is_empty()).ok_or_else(strange))
            .collect()
    }

    pub fn rerank(&self, query: &str, texts: &[&str], timeout: Duration) -> Result<Vec<f32>> {
        let deadline = Instant::now() + timeout;
        let items = self.in_batches(texts, |batch| self.rerank_batch(query, batch, deadline))?;
        items.into_iter().map(|item| item.relevance_score.ok_or_else(strange)).collect()
    }

    /// Sends the texts in as few requests as the service takes, by halving a batch that it refuses.
    fn in_batches(&self, texts: &[&str], send: impl Fn(&[&str]) -> Reply) -> Result<Vec<Item>> {
        // Several services refuse a blank text.
        let texts: Vec<&str> = texts.iter().map(|text| if text.trim().is_empty() { "-" } else { text }).collect();
        let mut max_batch = self.max_batch.load(Ordering::Relaxed);
        let mut items = Vec::new();
        while items.len() < texts.len() {
            let rest = &texts[items.len()..];
            let batch = &rest[..rest.len().min(max_batch)];
            match send(batch) {
                Ok(answered) => items.extend(answered),
                Err(failure) if failure.blames_request() && batch.len() > 1 => max_batch = batch.len().div_ceil(2),
                Err(failure) => return Err(failure.error),
            }
        }
        // Every text was taken in the end, so the size was to blame and no text.
        self.max_batch.fetch_min(max_batch, Ordering::Relaxed);
        Ok(items)
    }

    /// Until a dialect has worked, a request that the service does not understand is sent again as TEI wants it.
    fn rerank_batch(&self, query: &str, texts: &[&str], deadline: Instant) -> Reply {
        let send = |dialect: Dialect| {
            let (url, body) = match dialect {
                Dialect::Common => (self.url.clone(), json!({ "query": query, "documents": texts })),
                Dialect::Tei => {
                    let url = self.url.replace("/v1/rerank", "/rerank");
                    (url, json!({ "query": query, "texts": texts, "truncate": true }))
                }
                Dialect::DashScope => (self.url.clone(), json!({ "input": { "query": query, "documents": texts } })),
            };
            let items = self.post(&url, body, texts.len(), deadline)?;
            self.dialect.get_or_init(|| dialect);
            Ok(items)
        };
        if let Some(&known) = self.dialect.get() {
            return send(known);
        }
        match send(Dialect::Common) {
            Err(first) if first.blames_request() || first.status == Some(404) => {
                send(Dialect::Tei).map_err(|second| if second.blames_request() { second } else { first })
            }
            outcome => outcome,
        }
    }

    /// Posts `body`, and returns the reply's items in request order. Fails unless there are exactly `count`.
    fn post(&self, url: &str, mut body: Value, count: usize, deadline: Instant) -> Reply {
        if !self.provider.model.is_empty() {
            body["model"] = self.provider.model.as_str().into();
        }
        let key = ymem_config::variable(&self.provider.api_key_env);
        let timeout = deadline.saturating_duration_since(Instant::now());
        let mut request =
            self.agent.post(url).config().timeout_global(Some(timeout)).build().content_type("application/json");
        if let Some(key) = key {
            request = request.header("authorization", format!("Bearer {}", key.trim()));
        }
        let unreachable = |error: ureq::Error| {
            Error::Unavailable(format!("its endpoint does not answer ({})", ymem_config::web_failure(&error)), None)
        };
        let mut response = request.send(body.to_string()).map_err(unreachable)?;
        let status = response.status().as_u16();
        if status != 200 {
            let wait = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
            return Err(Failure { error: self.error_for(status, wait.map(Duration::from_secs)), status: Some(status) });
        }
        let bytes = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(unreachable)?;
        let reply: Value = serde_json::from_slice(&bytes).map_err(|_| strange())?;
        let mut items: Vec<Item> =
            LISTS.iter().find_map(|list| Vec::deserialize(reply.pointer(list)?).ok()).ok_or_else(strange)?;
        items.sort_by_key(|item| item.index);
        let is_whole = items.len() == count
            && items.iter().enumerate().all(|(at, item)| item.index.is_none_or(|index| index == at));
        if is_whole { Ok(items) } else { Err(strange().into()) }
    }

    /// The body of an error response is not passed on, because it may quote the API key or another caller's text.
    fn error_for(&self, status: u16, wait: Option<Duration>) -> Error {
        match status {
            401 | 403 => Error::Unavailable(
                format!("its endpoint refuses the key; set {} for the server", self.provider.api_key_env),
                None,
            ),
            404 => {
                Error::Unavailable("its endpoint answers 404; check the endpoint and the model's name".to_owned(), None)
            }
            400 | 413 | 422 | 500 => Error::Rejected(format!(
                "its endpoint answers {status}; check the model's name, batch_size and max_tokens"
            )),
            _ => {
                let wait = wait.or(matches!(status, 429 | 503).then_some(Duration::ZERO));
                Error::Unavailable(format!("its endpoint answers {status}"), wait)
            }
        }
    }
}

fn strange() -> Error {
    Error::Unavailable("its endpoint's reply is not in the expected form; check the endpoint".to_owned(), None)
}
