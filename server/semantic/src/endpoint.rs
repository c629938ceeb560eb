//! A service with OpenAI's `/v1/embeddings`, or the `/v1/rerank` of Jina, Cohere and llama.cpp.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use ymem_config::Provider;

use crate::{Error, Result};

/// A cautious estimate of the bytes in a token, used because the service's tokenizer is unknown.
pub(crate) const BYTES_TO_A_TOKEN: usize = 3;
const MAX_REPLY_BYTES: u64 = 256 << 20;

pub(crate) struct Endpoint {
    url: String,
    provider: Provider,
    agent: ureq::Agent,
}

#[derive(Deserialize)]
struct Item {
    index: Option<usize>,
    #[serde(default)]
    embedding: Vec<f32>,
    #[serde(alias = "score")]
    relevance_score: Option<f32>,
}

impl Endpoint {
    /// `base` may end at the host, at `/v1`, or at the route itself.
    pub fn new(provider: &Provider, base: &str, route: &str) -> Self {
        let base = base.trim_end_matches('/');
        let url = match base.splitn(4, '/').nth(3) {
            None => format!("{base}/v1/{route}"),
            Some(path) if path.split('?').next().is_some_and(|path| path.ends_with(route)) => base.to_owned(),
            Some(_) => format!("{base}/{route}"),
        };
        Self { agent: ymem_config::web_client(&url, None), url, provider: provider.clone() }
    }

    pub fn embed(&self, texts: &[String], timeout: Duration) -> Result<Vec<Vec<f32>>> {
        let items = self.post(json!({ "input": texts, "encoding_format": "float" }), "data", texts.len(), timeout)?;
        items
            .into_iter()
            .map(|item| Some(item.embedding).filter(|vector| !vector.is_empty()).ok_or_else(strange))
            .collect()
    }

    pub fn rerank(&self, query: &str, texts: &[&str], timeout: Duration) -> Result<Vec<f32>> {
        let items = self.post(
            json!({ "query": query, "documents": texts, "top_n": texts.len() }),
            "results",
            texts.len(),
            timeout,
        )?;
        items.into_iter().map(|item| item.relevance_score.ok_or_else(strange)).collect()
    }

    /// Posts `body`, and returns the items in the reply's field `list`, in request order. Fails unless there are
    /// exactly `count`.
    fn post(&self, mut body: Value, list: &str, count: usize, timeout: Duration) -> Result<Vec<Item>> {
        if !self.provider.model.is_empty() {
            body["model"] = self.provider.model.as_str().into();
        }
        let key = ymem_config::variable(&self.provider.api_key_env);
        let request =
            self.agent.post(&self.url).config().timeout_global(Some(timeout)).build().content_type("application/json");
        let request =
            key.iter().fold(request, |request, key| request.header("authorization", format!("Bearer {}", key.trim())));
        let unreachable =
            |error: ureq::Error| Error::Unavailable(format!("its endpoint does not answer ({error})"), None);
        let mut response = request.send(body.to_string()).map_err(unreachable)?;
        let wait = response
            .headers()
            .get("retry-after")
            .and_then(|value| value.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        // The body of an error response is not passed on, because it may quote the API key or another caller's text.
        match response.status().as_u16() {
            200 => {}
            401 | 403 => {
                return Err(Error::Unavailable(
                    format!("its endpoint refuses the key; set {} for the server", self.provider.api_key_env),
                    None,
                ));
            }
            404 => {
                return Err(Error::Unavailable(
                    "its endpoint answers 404; check the endpoint and the model's name".to_owned(),
                    None,
                ));
            }
            status @ (400 | 413 | 422 | 500) => {
                return Err(Error::Rejected(format!(
                    "its endpoint answers {status}; check the model's name, batch_size and max_tokens"
                )));
            }
            status => {
                let wait = wait.or(matches!(status, 429 | 503).then_some(Duration::ZERO));
                return Err(Error::Unavailable(format!("its endpoint answers {status}"), wait));
            }
        }
        let bytes = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(unreachable)?;
        let mut reply: Value = serde_json::from_slice(&bytes).map_err(|_| strange())?;
        let mut items: Vec<Item> =
            reply.get_mut(list).and_then(|items| serde_json::from_value(items.take()).ok()).ok_or_else(strange)?;
        items.sort_by_key(|item| item.index);
        let is_whole = items.len() == count
            && items.iter().enumerate().all(|(at, item)| item.index.is_none_or(|index| index == at));
        if is_whole { Ok(items) } else { Err(strange()) }
    }
}

fn strange() -> Error {
    Error::Unavailable("its endpoint's reply is not in the expected form; check the endpoint".to_owned(), None)
}
