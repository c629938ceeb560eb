//! Reranks with a cross-encoder, which reads a query and a passage together. It is slower than vector
//! search, and more accurate.

use std::time::{Duration, Instant};

use ymem_config::Semantic;

use crate::endpoint::{BYTES_TO_A_TOKEN, Endpoint};
use crate::hub::{Files, Progress};
use crate::linear::{Linear, Scratch};
use crate::local::Local;
use crate::{Error, Result};

const MAX_TOKENS: usize = 512;
/// After a rejection, texts are not shortened again once they are this short.
const FEW_BYTES: usize = 256;

pub struct Reranker {
    engine: Engine,
    budget: Duration,
}

enum Engine {
    Local { model: Box<Local>, head: Box<[Linear; 2]> },
    Endpoint(Endpoint),
}

impl Reranker {
    pub fn load(own: &ymem_config::Reranker, settings: &Semantic, progress: Progress<'_>) -> Result<Self> {
        let budget = Duration::from_millis(own.budget_ms);
        if let Some(url) = &own.provider.endpoint {
            return Ok(Self { engine: Engine::Endpoint(Endpoint::new(&own.provider, url, "rerank")), budget });
        }
        let model = Box::new(Local::load(
            &Files::open(&own.provider, progress)?,
            settings.quantized,
            settings.threads,
            MAX_TOKENS,
        )?);
        if model.config["id2label"].as_object().is_none_or(|labels| labels.len() != 1) {
            return Err(Error::Model("it is not a cross-encoder with one score; choose one that is".to_owned()));
        }
        let weights = &model.bert.weights;
        let width = model.bert.width();
        let [first, last] = if weights.has("classifier.dense.weight") {
            ["classifier.dense", "classifier.out_proj"]
        } else {
            ["pooler.dense", "classifier"]
        };
        let head = [
            Linear::load(weights, &[first.to_owned()], [width, width], false)?,
            Linear::load(weights, &[last.to_owned()], [width, 1], false)?,
        ];
        Ok(Self { engine: Engine::Local { model, head: Box::new(head) }, budget })
    }

    /// Scores `texts` in order until the time budget runs out, so the result may cover only the first of them.
    pub fn score(&self, query: &str, texts: &[String]) -> Result<Vec<f32>> {
        let (model, [first, last]) = match &self.engine {
            Engine::Endpoint(endpoint) => return self.ask(endpoint, query, texts),
            Engine::Local { model, head } => (model, &**head),
        };
        let score = |rows: &[f32]| {
            let mut pooled = Vec::new();
            let mut score = Vec::new();
            let mut scratch = Scratch::default();
            first.apply(&rows[..model.bert.width()], &mut pooled, &mut scratch);
            last.apply(&pooled.into_iter().map(f32::tanh).collect::<Vec<_>>(), &mut score, &mut scratch);
            score[0]
        };
        let started = Instant::now();
        let mut scores = Vec::new();
        for (done, round) in (0..).zip(texts.chunks(model.pools.urgent.current_num_threads())) {
            if done > 0 && started.elapsed() / done * (done + 1) > self.budget {
                break;
            }
            scores.extend(
                model
                    .pools
                    .urgent
                    .install(|| model.run(round.iter().map(|text| (query, text.as_str()).into()).collect(), score))?,
            );
        }
        Ok(scores)
    }

    /// Asks a service for the scores. Some services reject a whole request if one text is too long, so each text is cut
    /// to about what a local model would read, and the limit is halved after each rejection.
    fn ask(&self, endpoint: &Endpoint, query: &str, texts: &[String]) -> Result<Vec<f32>> {
        let started = Instant::now();
        let longest = texts.iter().map(String::len).max().unwrap_or(0);
        let mut bytes = (MAX_TOKENS * BYTES_TO_A_TOKEN).saturating_sub(query.len()).max(FEW_BYTES).min(longest);
        loop {
            let starts: Vec<&str> = texts.iter().map(|text| &text[..text.floor_char_boundary(bytes)]).collect();
            match endpoint.rerank(query, &starts, self.budget.saturating_sub(started.elapsed())) {
                Err(Error::Rejected(_)) if bytes > FEW_BYTES && started.elapsed() < self.budget / 2 => bytes /= 2,
                outcome => return outcome,
            }
        }
    }
}
