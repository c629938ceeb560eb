//! The config's `semantic` key, which chooses the models for the sources that have semantic search on.

use std::path::{Path, PathBuf};

use jsonc_parser::ast::Value;
use serde::Serialize;

use crate::absolute;
use crate::fields::{Fields, Read};

const DEFAULT_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
const DEFAULT_RERANKER: &str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1";
/// The default variable for the API key. It is not a vendor's own variable, or that vendor's key would be sent to
/// whatever endpoint is configured.
const DEFAULT_KEY_VARIABLE: &str = "YMEM_API_KEY";
/// The default variable for a reranker at a different service from the embedder, which must not be sent
/// the embedder's key.
const RERANKER_KEY_VARIABLE: &str = "YMEM_RERANKER_API_KEY";

/// Where a model runs.
#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct Provider {
    /// A hub name or a folder; with `endpoint`, the name that the service knows.
    pub model: String,
    /// `model` resolved as a path. It is used only if that folder exists.
    #[serde(skip)]
    pub folder: PathBuf,
    pub endpoint: Option<String>,
    pub api_key_env: String,
}

#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct Semantic {
    #[serde(flatten)]
    pub provider: Provider,
    pub quantized: bool,
    pub threads: Option<usize>,
    pub max_tokens: Option<usize>,
    pub query_prefix: Option<String>,
    pub passage_prefix: Option<String>,
    pub batch_size: usize,
    pub timeout: u64,
    pub query_timeout_ms: u64,
    pub min_similarity: f64,
    pub reranker: Option<Reranker>,
}

#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct Reranker {
    #[serde(flatten)]
    pub provider: Provider,
    pub top: usize,
    pub budget_ms: u64,
}

impl Semantic {
    /// The defaults, with a local model.
    pub fn with_model(model: &str) -> Self {
        Self {
            provider: Provider {
                model: model.to_owned(),
                folder: model.into(),
                endpoint: None,
                api_key_env: DEFAULT_KEY_VARIABLE.to_owned(),
            },
            quantized: true,
            threads: None,
            max_tokens: None,
            query_prefix: None,
            passage_prefix: None,
            batch_size: 32,
            timeout: 60,
            query_timeout_ms: 2000,
            min_similarity: 0.33,
            reranker: None,
        }
    }
}

pub(crate) fn parse(parent: &mut Fields<'_>, base: &Path) -> Read<Semantic> {
    let defaults = Semantic::with_model(DEFAULT_MODEL);
    if matches!(parent.value("semantic"), Some(Value::BooleanLit(on)) if on.value) {
        return Err(
            parent.problem("semantic", "this key holds the model's settings; set \"semantic\": true on each source")
        );
    }
    if parent.is_off("semantic") {
        return Ok(defaults);
    }
    let Some(mut fields) = parent.object("semantic")? else { return Ok(defaults) };
    let provider = provider(&mut fields, base, DEFAULT_MODEL, |_| DEFAULT_KEY_VARIABLE)?;
    let semantic = Semantic {
        quantized: fields.boolean("quantized")?.unwrap_or(defaults.quantized),
        threads: fields.integer("threads", 1..=256)?,
        max_tokens: fields.integer("max_tokens", 32..=8192)?,
        query_prefix: fields.string("query_prefix")?,
        passage_prefix: fields.string("passage_prefix")?,
        batch_size: fields.integer("batch_size", 1..=1024)?.unwrap_or(defaults.batch_size),
        timeout: fields.integer("timeout", 1..=3600)?.unwrap_or(defaults.timeout),
        query_timeout_ms: fields.integer("query_timeout_ms", 10..=60_000)?.unwrap_or(defaults.query_timeout_ms),
        min_similarity: fields.number("min_similarity", 0.0..=1.0)?.unwrap_or(defaults.min_similarity),
        reranker: fields.object("reranker")?.map(|fields| reranker(fields, base, &provider)).transpose()?,
        provider,
    };
    fields.finish(&[])?;
    Ok(semantic)
}

fn reranker(mut fields: Fields<'_>, base: &Path, embedder: &Provider) -> Read<Reranker> {
    fn origin(url: Option<&str>) -> Option<Vec<&str>> {
        url.map(|url| url.split('/').take(3).collect())
    }
    let key = |endpoint: Option<&str>| {
        if origin(endpoint) == origin(embedder.endpoint.as_deref()) {
            &*embedder.api_key_env
        } else {
            RERANKER_KEY_VARIABLE
        }
    };
    let reranker = Reranker {
        provider: provider(&mut fields, base, DEFAULT_RERANKER, key)?,
        top: fields.integer("top", 2..=100)?.unwrap_or(20),
        budget_ms: fields.integer("budget_ms", 10..=60_000)?.unwrap_or(1000),
    };
    fields.finish(&[])?;
    Ok(reranker)
}

fn provider<'a>(
    fields: &mut Fields<'_>,
    base: &Path,
    default: &str,
    default_key: impl Fn(Option<&str>) -> &'a str,
) -> Read<Provider> {
    let endpoint = fields.url("endpoint")?;
    let model = fields.string("model")?.filter(|model| !model.trim().is_empty());
    let model = model.unwrap_or_else(|| if endpoint.is_some() { "" } else { default }.to_owned());
    let api_key_env = fields.string("api_key_env")?.unwrap_or_else(|| default_key(endpoint.as_deref()).to_owned());
    if api_key_env.is_empty() || !api_key_env.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(
            fields.problem("api_key_env", "must be the name of an environment variable, and not the key itself")
        );
    }
    Ok(Provider { folder: absolute(Path::new(&model), base), model, endpoint, api_key_env })
}
