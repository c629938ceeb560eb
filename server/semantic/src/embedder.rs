//! Text to unit vectors, by whichever model the config names.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use ymem_config::Semantic;

use crate::endpoint::Endpoint;
use crate::hub::{Files, Progress};
use crate::local::Local;
use crate::machine::{dot, normalised};
use crate::pieces::{self, Piece, Section};
use crate::{Error, Result, Space};

/// How long a service is trusted to still have the same model.
const TRUST: Duration = Duration::from_secs(10);
const ENDPOINT_TOKENS: usize = 256;
/// The marks at a text's ends, and what counting its parts alone can miss.
const SPARE_TOKENS: usize = 4;

/// These have nothing to do with each other, so their likeness is what the model gives for no likeness at all.
const UNRELATED: [&str; 8] = [
    "The invoice for the new printers is due at the end of the quarter.",
    "Glaciers carve deep valleys over thousands of years.",
    "How do I roll back a failed database migration?",
    "She plays the cello in a small orchestra.",
    "红烧肉要用小火慢炖一个小时。",
    "法院驳回了原告的上诉请求。",
    "足球比赛因为加时而推迟结束。",
    "疫苗需要在低温下保存吗？",
];

pub struct Embedder {
    engine: Engine,
    settings: Semantic,
    query_prefix: String,
    passage_prefix: String,
    max_tokens: usize,
    space: Space,
    unrelated: f32,
    verified: Mutex<Instant>,
}

enum Engine {
    Local { model: Box<Local>, pooling: Pooling, lower_case: bool },
    Endpoint(Endpoint),
}

#[derive(Clone, Copy, Debug)]
enum Pooling {
    Mean,
    First,
    Greatest,
}

impl Pooling {
    fn of(files: &Files<'_>) -> Result<Self> {
        let modules = files.json("modules.json")?;
        let is_known = |module: &&Value| {
            ["Transformer", "Pooling", "Normalize"]
                .iter()
                .any(|kind| module["type"].as_str().is_some_and(|own| own.ends_with(kind)))
        };
        if let Some(module) = modules.as_array().into_iter().flatten().find(|module| !is_known(module)) {
            return Err(Error::Model(format!(
                "it has a layer that ymem cannot run, {}; choose another model, or set an endpoint",
                module["type"]
            )));
        }
        let config = files.json("1_Pooling/config.json")?;
        let is =
            |name: &str, flag: &str| config["pooling_mode"] == name || config[format!("pooling_mode_{flag}")] == true;
        Ok(if is("cls", "cls_token") {
            Self::First
        } else if is("max", "max_tokens") {
            Self::Greatest
        } else {
            Self::Mean
        })
    }

    /// To a scale, which normalising then removes.
    fn pool(self, rows: &[f32], width: usize) -> Vec<f32> {
        let mut pooled = rows.get(..width).map_or_else(|| vec![0.0; width], <[f32]>::to_vec);
        for row in rows.chunks(width).skip(1) {
            match self {
                Self::Mean => pooled.iter_mut().zip(row).for_each(|(sum, value)| *sum += value),
                Self::Greatest => pooled.iter_mut().zip(row).for_each(|(most, value)| *most = most.max(*value)),
                Self::First => break,
            }
        }
        pooled
    }
}

/// For queries and for passages. These families say so only on their model cards.
fn usual_prefixes(name: &str) -> [&'static str; 2] {
    let name = name.to_lowercase();
    let has = |word: &str| name.split(|c: char| !c.is_ascii_alphanumeric()).any(|own| own == word);
    match () {
        () if has("e5") && !has("instruct") => ["query: ", "passage: "],
        () if has("bge") && has("zh") => ["为这个句子生成表示以用于检索相关文章：", ""],
        () if has("bge") && has("en") => ["Represent this sentence for searching relevant passages: ", ""],
        () if has("nomic") => ["search_query: ", "search_document: "],
        () => ["", ""],
    }
}

impl Embedder {
    /// Downloads what is missing, and tries the model.
    pub fn load(settings: &Semantic, progress: Progress<'_>) -> Result<Self> {
        let (provider, mut prompts) = (&settings.provider, Value::Null);
        let (engine, max_tokens, model) = match &provider.endpoint {
            Some(url) => (
                Engine::Endpoint(Endpoint::new(provider, url, "embeddings")),
                settings.max_tokens.unwrap_or(ENDPOINT_TOKENS),
                provider.model.clone(),
            ),
            None => {
                let files = Files::open(provider, progress)?;
                let (pooling, own) = (Pooling::of(&files)?, files.json("sentence_bert_config.json")?);
                prompts = files.json("config_sentence_transformers.json")?["prompts"].clone();
                let length = settings.max_tokens.or(own["max_seq_length"].as_u64().map(|length| length as usize));
                let model = Box::new(Local::load(&files, settings.quantized, settings.threads, length.unwrap_or(512))?);
                let (max_tokens, name) = (
                    model.max_tokens,
                    format!("{} {pooling:?} {}", model.bert.weights.fingerprint(), settings.quantized),
                );
                (Engine::Local { model, pooling, lower_case: own["do_lower_case"] == true }, max_tokens, name)
            }
        };
        // A folder in the hub's cache has the model's name two levels up.
        let name = provider
            .model
            .rsplit(['/', '\\'])
            .filter(|part| !part.is_empty())
            .enumerate()
            .filter(|(up, part)| *up == 0 || part.starts_with("models--"));
        let usual = usual_prefixes(&name.map(|(_, part)| part).collect::<Vec<_>>().join(" "));
        let prefix = |given: &Option<String>, keys: &[&str], usual: &str| {
            given
                .as_deref()
                .or_else(|| keys.iter().find_map(|key| prompts[key].as_str().filter(|own| !own.is_empty())))
                .unwrap_or(usual)
                .to_owned()
        };
        let (query_prefix, passage_prefix) = (
            prefix(&settings.query_prefix, &["query"], usual[0]),
            prefix(&settings.passage_prefix, &["document", "passage"], usual[1]),
        );
        let space = Space { model: json!([model, passage_prefix, max_tokens]).to_string(), witness: Vec::new() };
        let mut embedder = Self {
            engine,
            settings: settings.clone(),
            query_prefix,
            passage_prefix,
            max_tokens,
            space,
            unrelated: 0.0,
            verified: Mutex::new(Instant::now()),
        };
        let sample = |prefix: &str| {
            let texts = UNRELATED.map(|text| [prefix, text].concat());
            Ok::<_, Error>(
                texts
                    .chunks(settings.batch_size)
                    .map(|texts| embedder.run(texts, Some(embedder.timeout())))
                    .collect::<Result<Vec<_>>>()?
                    .concat(),
            )
        };
        let mut passages = sample(&embedder.passage_prefix)?;
        let queries = if embedder.query_prefix == embedder.passage_prefix {
            passages.clone()
        } else {
            sample(&embedder.query_prefix)?
        };
        let pairs: Vec<f32> = (0..queries.len())
            .flat_map(|a| (0..passages.len()).filter(move |&b| a != b).map(move |b| (a, b)))
            .map(|(a, b)| dot(&queries[a], &passages[b]))
            .collect();
        embedder.unrelated = (pairs.iter().sum::<f32>() / pairs.len() as f32).clamp(0.0, 0.95);
        embedder.space.witness = passages.swap_remove(0);
        Ok(embedder)
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    /// A cosine on a scale that is alike for all models: 0 for unrelated texts, and 1 for the same text.
    pub fn similarity(&self, cosine: f32) -> f32 {
        (cosine - self.unrelated) / (1.0 - self.unrelated)
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.settings.timeout)
    }

    /// Fails if a service does not answer, or now has another model behind the name.
    pub fn verify(&self) -> Result<()> {
        self.verify_unless_within(Duration::ZERO, None)
    }

    fn verify_unless_within(&self, trust: Duration, urgency: Option<Duration>) -> Result<()> {
        if matches!(self.engine, Engine::Local { .. }) || self.verified.lock().elapsed() < trust {
            return Ok(());
        }
        let witness = self.run(&[[&self.passage_prefix, UNRELATED[0]].concat()], urgency)?.swap_remove(0);
        if !self.space.is_like(&Space { witness, ..self.space.clone() }) {
            return Err(changed());
        }
        *self.verified.lock() = Instant::now();
        Ok(())
    }

    pub fn cut(&self, text: &str, section: &Section<'_>) -> Vec<Piece> {
        let count = |text: &str| match &self.engine {
            Engine::Local { model, .. } => model.count(text),
            // On the high side, for a tokenizer that is not known.
            Engine::Endpoint(_) => text.len().div_ceil(3),
        };
        pieces::cut(
            text,
            section,
            self.max_tokens.saturating_sub(count(&self.passage_prefix) + SPARE_TOKENS).max(8),
            &count,
        )
    }

    pub fn query(&self, text: &str) -> Result<Vec<f32>> {
        let urgency = Some(Duration::from_millis(self.settings.query_timeout_ms));
        self.verify_unless_within(TRUST, urgency)?;
        Ok(self.run(&[[&self.query_prefix, text].concat()], urgency)?.swap_remove(0))
    }

    /// At low priority. A text that a working service refuses twice is embedded by its halves, so that it cannot hold up the rest.
    pub fn passages(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let prefixed: Vec<String> = texts.iter().map(|text| [&self.passage_prefix, *text].concat()).collect();
        self.verify_unless_within(TRUST, None)?;
        for _ in 0..2 {
            match self.run(&prefixed, None) {
                Err(Error::Rejected(_)) => self.verify()?,
                outcome => return outcome,
            }
        }
        match texts {
            [text] if text.len() < 64 => Ok(vec![vec![0.0; self.space.witness.len()]]),
            [text] => {
                let halves =
                    self.passages(&<[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2))))?;
                Ok(vec![normalised(halves[0].iter().zip(&halves[1]).map(|(a, b)| a + b).collect())])
            }
            _ => Ok([self.passages(&texts[..texts.len() / 2])?, self.passages(&texts[texts.len() / 2..])?].concat()),
        }
    }

    /// `urgency` is how long a caller who is waiting will wait.
    fn run(&self, texts: &[String], urgency: Option<Duration>) -> Result<Vec<Vec<f32>>> {
        let vectors = match &self.engine {
            Engine::Endpoint(endpoint) => endpoint.embed(texts, urgency.unwrap_or(self.timeout()))?,
            Engine::Local { model, pooling, lower_case } => {
                let inputs = texts
                    .iter()
                    .map(|text| if *lower_case { text.trim().to_lowercase().into() } else { text.trim().into() })
                    .collect();
                let pool = if urgency.is_some() { &model.pools.urgent } else { &model.pools.idle };
                pool.install(|| model.run(inputs, |rows| pooling.pool(rows, model.bert.width())))?
            }
        };
        let width =
            if self.space.witness.is_empty() { vectors.first().map_or(0, Vec::len) } else { self.space.witness.len() };
        vectors
            .into_iter()
            .map(|vector| if vector.len() == width { Ok(normalised(vector)) } else { Err(changed()) })
            .collect()
    }
}

fn changed() -> Error {
    Error::Model("its endpoint now serves another model, so the text will be embedded anew".to_owned())
}
