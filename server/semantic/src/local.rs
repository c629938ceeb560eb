//! A model that runs in this process, with its tokenizer and threads.

use rayon::prelude::*;
use serde_json::Value;
use tokenizers::{EncodeInput, Encoding, Tokenizer, TruncationDirection, TruncationParams};

use crate::bert::Bert;
use crate::hub::Files;
use crate::machine::Pools;
use crate::{Error, Result};

/// The most tokens batched into one forward pass. A larger batch would not fit in the CPU's cache.
const PASS_TOKENS: usize = 256;

pub(crate) struct Local {
    pub bert: Bert,
    pub config: Value,
    pub max_tokens: usize,
    pub pools: Pools,
    tokenizer: Tokenizer,
}

fn untokenizable(error: tokenizers::Error) -> Error {
    Error::Model(format!("its tokenizer.json cannot be used: {error}"))
}

impl Local {
    /// Loads the model and its tokenizer. `max_tokens` is lowered to the model's own limit if it is above that.
    pub fn load(files: &Files<'_>, quantized: bool, threads: Option<usize>, max_tokens: usize) -> Result<Self> {
        let config = files.require("config.json").and_then(|_| files.json("config.json"))?;
        Bert::check(&config)?;
        let vocabulary = files.require("tokenizer.json")?;
        let weights = files.require("model.safetensors")?;
        let pools = Pools::new(threads)?;
        let (tokenizer, bert) =
            pools.urgent.join(|| Tokenizer::from_file(vocabulary), || Bert::load(&weights, &config, quantized));
        let mut tokenizer = tokenizer.map_err(untokenizable)?;
        let bert = bert?;
        let max_tokens = max_tokens.max(16).min(bert.max_tokens());
        let truncation = TruncationParams {
            max_length: max_tokens,
            direction: TruncationDirection::Right,
            ..TruncationParams::default()
        };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(untokenizable)?;
        Ok(Self { bert, config, max_tokens, pools, tokenizer })
    }

    /// Counts the tokens in `text`, without special tokens such as `[CLS]`. The count is capped at `max_tokens`.
    pub fn count(&self, text: &str) -> usize {
        self.tokenizer.encode_fast(text, false).map_or(0, |encoding| encoding.len())
    }

    /// Runs the model, and calls `read` on each input's hidden states, which have one row for each token. The work runs
    /// in the rayon pool of the calling thread.
    pub fn run<'a, T: Send>(&self, inputs: Vec<EncodeInput<'a>>, read: impl Fn(&[f32]) -> T + Sync) -> Result<Vec<T>> {
        let encodings = inputs.into_par_iter().map(|input| self.tokenizer.encode_fast(input, true));
        let encodings: Vec<Encoding> = encodings.collect::<tokenizers::Result<_>>().map_err(untokenizable)?;
        let run_pass = |pass: &[Encoding]| -> Result<Vec<T>> {
            let states = self.bert.encode(pass)?;
            let mut rest = &states[..];
            let mut results = Vec::new();
            for text in pass {
                let of_text = rest.split_off(..text.len() * self.bert.width()).unwrap_or_default();
                results.push(read(of_text));
            }
            Ok(results)
        };
        let of_passes = passes(&encodings).into_par_iter().with_max_len(1).map(run_pass).collect::<Result<Vec<_>>>()?;
        Ok(of_passes.into_iter().flatten().collect())
    }
}

/// Groups texts, in their order, into forward passes of at most [`PASS_TOKENS`]. A longer text has a pass to itself.
fn passes(texts: &[Encoding]) -> Vec<&[Encoding]> {
    let mut passes = Vec::new();
    let mut start = 0;
    let mut tokens = 0;
    for (index, text) in texts.iter().enumerate() {
        if index > start && tokens + text.len() > PASS_TOKENS {
            passes.push(&texts[start..index]);
            start = index;
            tokens = 0;
        }
        tokens += text.len();
    }
    if start < texts.len() {
        passes.push(&texts[start..]);
    }
    passes
}
