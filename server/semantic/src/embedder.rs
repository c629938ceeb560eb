//! Turns text into unit vectors, with the model that the config names.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use ymem_config::Semantic;

use crate::conventions::{Pooling, usual_prefixes};
use crate::endpoint::{BYTES_TO_A_TOKEN, Endpoint};
use crate::hub::{Files, Progress};
use crate::local::Local;
use crate::machine::{dot, normalised};
use crate::pieces::{self, Piece, Section};
use crate::{Error, Result, Space};

/// How long queries skip the check that a service still runs the same model. Passage vectors are stored,
/// so they are always checked.
const TRUST: Duration = Duration::from_secs(10);
/// How long the last query's vector is cached. One `recall` searches several times with the same query.
const SAME_QUERY: Duration = Duration::from_millis(500);
/// A rejected text that is shorter than this is not split in half again.
const FEW_BYTES: usize = 64;
const ENDPOINT_TOKENS: usize = 256;
/// Tokens reserved for the special tokens around a text, and because a whole text can have more tokens than its parts
/// counted separately.
const SPARE_TOKENS: usize = 4;

/// Sentences on unrelated topics. Their mean cosine is the model's baseline for "not similar at all".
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
    last_query: Mutex<Option<(String, Vec<f32>, Instant)>>,
}

enum Engine {
    Local { model: Box<Local>, pooling: Pooling, lower_case: bool },
    Endpoint(Endpoint),
}

/// A model that is ready to run, and what it says of itself.
struct LoadedModel {
    engine: Engine,
    max_tokens: usize,
    /// This becomes part of `Space::model`, so the stored vectors are made again if it changes.
    identity: String,
    /// The prefixes that its own files name, if any.
    prompts: Value,
}

impl LoadedModel {
    fn endpoint(settings: &Semantic, url: &str) -> Self {
        Self {
            engine: Engine::Endpoint(Endpoint::new(&settings.provider, url, "embeddings")),
            max_tokens: settings.max_tokens.unwrap_or(ENDPOINT_TOKENS),
            identity: settings.provider.model.clone(),
            prompts: Value::Null,
        }
    }

    fn local(settings: &Semantic, progress: Progress<'_>) -> Result<Self> {
        let files = Files::open(&settings.provider, progress)?;
        let pooling = Pooling::of(&files)?;
        let config = files.json("sentence_bert_config.json")?;
        let prompts = files.json("config_sentence_transformers.json")?["prompts"].clone();
        let length = settings.max_tokens.or(config["max_seq_length"].as_u64().map(|length| length as usize));
        let model = Box::new(Local::load(&files, settings.quantized, settings.threads, length.unwrap_or(512))?);
        let max_tokens = model.max_tokens;
        let identity = format!("{} {pooling:?} {}", model.bert.weights.fingerprint(), settings.quantized);
        let engine = Engine::Local { model, pooling, lower_case: config["do_lower_case"] == true };
        Ok(Self { engine, max_tokens, identity, prompts })
    }
}

impl Embedder {
    /// Loads the model, downloading any missing files. It then embeds sample sentences to test and calibrate the model.
    pub fn load(settings: &Semantic, progress: Progress<'_>) -> Result<Self> {
        let LoadedModel { engine, max_tokens, identity, prompts } = match &settings.provider.endpoint {
            Some(url) => LoadedModel::endpoint(settings, url),
            None => LoadedModel::local(settings, progress)?,
        };
        let prefix = |configured: &Option<String>, keys: &[&str], usual: &str| {
            let of_model = keys.iter().find_map(|key| prompts[key].as_str().filter(|own| !own.is_empty()));
            configured.as_deref().or(of_model).unwrap_or(usual).to_owned()
        };
        let [usual_for_query, usual_for_passage] = usual_prefixes(&settings.provider.model);
        let query_prefix = prefix(&settings.query_prefix, &["query"], usual_for_query);
        let passage_prefix = prefix(&settings.passage_prefix, &["document", "passage"], usual_for_passage);
        let space = Space { model: json!([identity, passage_prefix, max_tokens]).to_string(), witness: Vec::new() };
        let mut embedder = Self {
            engine,
            settings: settings.clone(),
            query_prefix,
            passage_prefix,
            max_tokens,
            space,
            unrelated: 0.0,
            verified: Mutex::new(Instant::now()),
            last_query: Mutex::default(),
        };
        embedder.calibrate()?;
        Ok(embedder)
    }

    /// Embeds the [`UNRELATED`] sentences, to learn the cosine of unrelated texts and the witness of the space.
    fn calibrate(&mut self) -> Result<()> {
        let sample =
            |prefix: &str| self.run_in_batches(&UNRELATED.map(|text| [prefix, text].concat()), Some(self.timeout()));
        let mut passages = sample(&self.passage_prefix)?;
        let queries =
            if self.query_prefix == self.passage_prefix { passages.clone() } else { sample(&self.query_prefix)? };
        let mut cosines: Vec<f32> = Vec::new();
        for (index, query) in queries.iter().enumerate() {
            let others = passages.iter().enumerate().filter(|(other, _)| *other != index);
            cosines.extend(others.map(|(_, passage)| dot(query, passage)));
        }
        self.unrelated = (cosines.iter().sum::<f32>() / cosines.len() as f32).clamp(0.0, 0.95);
        self.space.witness = passages.swap_remove(0);
        Ok(())
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    /// Rescales a cosine so that it is comparable between models: 0 for unrelated texts, and 1 for identical ones.
    pub fn similarity(&self, cosine: f32) -> f32 {
        (cosine - self.unrelated) / (1.0 - self.unrelated)
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.settings.timeout)
    }

    /// Checks that a service answers, and that it still runs the same model under the configured name.
    pub fn verify(&self) -> Result<()> {
        self.run_verified(Vec::new(), None).map(drop)
    }

    /// Returns how many passages to embed in one call. For a service, one slot is reserved for the sentence that
    /// `run_verified` adds.
    pub fn batch_size(&self) -> usize {
        let reserved = match self.engine {
            Engine::Local { .. } => 0,
            Engine::Endpoint(_) => 1,
        };
        (self.settings.batch_size - reserved).max(1)
    }

    pub fn cut(&self, text: &str, section: &Section<'_>) -> Vec<Piece> {
        let count = |text: &str| match &self.engine {
            Engine::Local { model, .. } => model.count(text),
            Engine::Endpoint(_) => text.len().div_ceil(BYTES_TO_A_TOKEN),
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
        let is_same = |(own, _, at): &&(String, _, Instant)| own == text && at.elapsed() < SAME_QUERY;
        if let Some((_, vector, _)) = self.last_query.lock().as_ref().filter(is_same) {
            return Ok(vector.clone());
        }
        let texts = vec![[&self.query_prefix, text].concat()];
        let is_trusted = self.verified.lock().elapsed() < TRUST;
        let vector =
            if is_trusted { self.run(&texts, urgency) } else { self.run_verified(texts, urgency) }?.swap_remove(0);
        *self.last_query.lock() = Some((text.to_owned(), vector.clone(), Instant::now()));
        Ok(vector)
    }

    /// Embeds passages at low priority. If a working service rejects a text twice, the text's halves are embedded and
    /// their vectors averaged.
    pub fn passages(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.by_halves(texts, false)
    }

    /// Like `passages`, for texts that have failed repeatedly and would block the rest. If the service
    /// otherwise works and does not ask us to back off, any failure is blamed on the text, and the
    /// smallest failing fragment gets a zero vector.
    pub fn troublesome_passages(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.by_halves(texts, true)
    }

    fn by_halves(&self, texts: &[&str], is_troublesome: bool) -> Result<Vec<Vec<f32>>> {
        let attempt =
            || self.run_verified(texts.iter().map(|text| [&self.passage_prefix, *text].concat()).collect(), None);
        let blames_text = |error: &Error| {
            matches!(error, Error::Rejected(_)) || (is_troublesome && matches!(error, Error::Unavailable(_, None)))
        };
        let outcome = match attempt() {
            Err(error) if blames_text(&error) => self.verify().map(|()| attempt())?,
            outcome => outcome,
        };
        if !outcome.as_ref().is_err_and(blames_text) {
            return outcome;
        }
        self.verify()?;
        let part = |texts: &[&str]| self.by_halves(texts, is_troublesome);
        match texts {
            [text] if text.len() >= FEW_BYTES => {
                let halves = part(&<[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2))))?;
                Ok(vec![normalised(halves[0].iter().zip(&halves[1]).map(|(a, b)| a + b).collect())])
            }
            [_] if is_troublesome => Ok(vec![vec![0.0; self.space.witness.len()]]),
            [] | [_] => outcome,
            _ => Ok([part(&texts[..texts.len() / 2])?, part(&texts[texts.len() / 2..])?].concat()),
        }
    }

    /// Like `run`, but for a service it also embeds a fixed sentence. It fails if that vector no longer matches
    /// `Space::witness`, which means that the model has changed.
    fn run_verified(&self, mut texts: Vec<String>, urgency: Option<Duration>) -> Result<Vec<Vec<f32>>> {
        if matches!(self.engine, Engine::Local { .. }) {
            return self.run(&texts, urgency);
        }
        texts.push([&self.passage_prefix, UNRELATED[0]].concat());
        let mut vectors = self.run_in_batches(&texts, urgency)?;
        if !self.space.is_like(&Space { witness: vectors.pop().unwrap_or_default(), model: self.space.model.clone() }) {
            return Err(changed());
        }
        *self.verified.lock() = Instant::now();
        Ok(vectors)
    }

    fn run_in_batches(&self, texts: &[String], urgency: Option<Duration>) -> Result<Vec<Vec<f32>>> {
        let batches = texts.chunks(self.settings.batch_size).map(|texts| self.run(texts, urgency));
        Ok(batches.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Embeds `texts`. `urgency` is the timeout of a caller who is waiting, and `None` means background work.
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
