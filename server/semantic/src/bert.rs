//! The BERT and RoBERTa encoder. The texts of a batch are concatenated, with no padding.

use std::path::Path;

use rten_gemm::{GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use serde::Deserialize;
use tokenizers::Encoding;

use crate::linear::{Linear, SHAPES_FIT, Scratch, multiply};
use crate::weights::Weights;
use crate::{Error, Result};

#[derive(Deserialize)]
struct Shape {
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    max_position_embeddings: usize,
    layer_norm_eps: f32,
    #[serde(default)]
    type_vocab_size: usize,
}

pub(crate) struct Bert {
    pub weights: Weights,
    shape: Shape,
    /// The position id of the first token. It is 0 for BERT, and the padding token's id plus 1 for RoBERTa.
    first_position: usize,
    positions: Vec<f32>,
    types: Vec<f32>,
    first_norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    query_key_value: Linear,
    mix: Linear,
    mixed_norm: Norm,
    widen: Linear,
    narrow: Linear,
    last_norm: Norm,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    /// Adds `change` to `state` (the residual connection), and applies layer normalisation to each row.
    fn apply(&self, state: &mut [f32], change: &[f32]) {
        let width = self.scale.len();
        for (row, change) in state.chunks_mut(width).zip(change.chunks(width)) {
            row.iter_mut().zip(change).for_each(|(value, change)| *value += change);
            let mean = Sum::new(row).dispatch() / width as f32;
            let scale = (SumSquareSub::new(row, mean).dispatch() / width as f32 + self.epsilon).sqrt().recip();
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale,
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

impl Bert {
    /// Checks from `config.json` alone that this encoder supports the model's architecture.
    pub fn check(config: &serde_json::Value) -> Result<()> {
        let is = |key: &str, known: &[&str]| config[key].as_str().is_none_or(|value| known.contains(&value));
        if is("model_type", &["bert", "roberta", "xlm-roberta"])
            && is("hidden_act", &["gelu"])
            && is("position_embedding_type", &["absolute"])
        {
            return Ok(());
        }
        Err(Error::Model(format!(
            "it is of the type {}, and ymem runs plain BERT and RoBERTa; choose one of those, or set an endpoint",
            config["model_type"]
        )))
    }

    pub fn load(file: &Path, config: &serde_json::Value, quantized: bool) -> Result<Self> {
        let shape = Shape::deserialize(config)
            .map_err(|error| Error::Model(format!("its config.json is not a BERT model's: {error}")))?;
        let width = shape.hidden_size;
        let inner = shape.intermediate_size;
        let heads = shape.num_attention_heads;
        let first_position = if config["model_type"].as_str().is_some_and(|kind| kind.ends_with("roberta")) {
            config["pad_token_id"].as_u64().unwrap_or(1) as usize + 1
        } else {
            0
        };
        let is_sane = [width, inner, heads, shape.max_position_embeddings.saturating_sub(first_position)]
            .iter()
            .all(|size| (1..=1 << 20).contains(size));
        if !is_sane || !width.is_multiple_of(heads) {
            return Err(Error::Model("the sizes in its config.json do not fit together".to_owned()));
        }
        let weights = Weights::open(file)?;
        let norm = |name: &str| {
            let part = |part: &str| weights.part(&format!("{name}.LayerNorm.{part}"), 0, width);
            Ok::<_, Error>(Norm {
                scale: part("weight").or_else(|_| part("gamma"))?,
                bias: part("bias").or_else(|_| part("beta"))?,
                epsilon: shape.layer_norm_eps,
            })
        };
        let layer = |number: usize| {
            let name = |part: &str| format!("encoder.layer.{number}.{part}");
            let linear = |parts: &[&str], sizes| {
                Linear::load(&weights, &parts.iter().map(|part| name(part)).collect::<Vec<_>>(), sizes, quantized)
            };
            Ok(Layer {
                query_key_value: linear(
                    &["attention.self.query", "attention.self.key", "attention.self.value"],
                    [width, width],
                )?,
                mix: linear(&["attention.output.dense"], [width, width])?,
                mixed_norm: norm(&name("attention.output"))?,
                widen: linear(&["intermediate.dense"], [width, inner])?,
                narrow: linear(&["output.dense"], [inner, width])?,
                last_norm: norm(&name("output"))?,
            })
        };
        Ok(Self {
            first_position,
            positions: weights.part(
                "embeddings.position_embeddings.weight",
                0,
                shape.max_position_embeddings * width,
            )?,
            types: weights.part(
                "embeddings.token_type_embeddings.weight",
                0,
                shape.type_vocab_size.clamp(1, 2) * width,
            )?,
            first_norm: norm("embeddings")?,
            layers: (0..shape.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            shape,
            weights,
        })
    }

    pub fn width(&self) -> usize {
        self.shape.hidden_size
    }

    pub fn max_tokens(&self) -> usize {
        self.shape.max_position_embeddings - self.first_position
    }

    /// Returns the final hidden states, with one row for each token of each text. No text may be longer
    /// than `max_tokens`.
    pub fn encode(&self, texts: &[Encoding]) -> Result<Vec<f32>> {
        let width = self.width();
        let mut state = Vec::new();
        let mut change = Vec::new();
        for text in texts {
            for ((&token, &kind), position) in text
                .get_ids()
                .iter()
                .zip(text.get_type_ids())
                .zip(self.positions.chunks(width).skip(self.first_position))
            {
                let kind = self.types.chunks(width).nth(kind as usize).unwrap_or(&self.types[..width]);
                // Read the token's embedding straight from the mapped file. That table is most of the file, and few of
                // its rows are ever used.
                state.extend(self.weights.part("embeddings.word_embeddings.weight", token as usize * width, width)?);
                change.extend(position.iter().zip(kind).map(|(position, kind)| position + kind));
            }
        }
        self.first_norm.apply(&mut state, &change);
        let mut projected = Vec::new();
        let mut wide = Vec::new();
        let mut attended = vec![0.0; state.len()];
        let mut scratch = Scratch::default();
        for layer in &self.layers {
            layer.query_key_value.apply(&state, &mut projected, &mut scratch);
            let mut first = 0;
            for tokens in texts.iter().map(Encoding::len).filter(|&tokens| tokens > 0) {
                self.attend(
                    &projected[first * 3 * width..][..tokens * 3 * width],
                    &mut attended[first * width..][..tokens * width],
                );
                first += tokens;
            }
            layer.mix.apply(&attended, &mut change, &mut scratch);
            layer.mixed_norm.apply(&mut state, &change);
            layer.widen.apply(&state, &mut wide, &mut scratch);
            Gelu {}.map_mut(&mut wide);
            layer.narrow.apply(&wide, &mut change, &mut scratch);
            layer.last_norm.apply(&mut state, &change);
        }
        Ok(state)
    }

    /// Computes multi-head self-attention for one text. Each row of `projected` holds a token's query, key and value.
    fn attend(&self, projected: &[f32], attended: &mut [f32]) {
        let width = self.width();
        let size = self.width() / self.shape.num_attention_heads;
        let tokens = attended.len() / width;
        let mut scores = vec![0.0; tokens * tokens];
        let mut head = vec![0.0; tokens * size];
        for start in (0..width).step_by(size) {
            let part = |number: usize| {
                Matrix::from_slice_with_strides([tokens, size], &projected[number * width + start..], [3 * width, 1])
                    .expect(SHAPES_FIT)
            };
            let scaled = GemmOptions { alpha: (size as f32).sqrt().recip(), ..GemmOptions::default() };
            multiply(&mut scores, part(0), GemmInputB::Unpacked(part(1).transposed()), scaled);
            for row in scores.chunks_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            let shares = Matrix::from_data([tokens, tokens], &scores[..]);
            multiply(&mut head, shares, GemmInputB::Unpacked(part(2)), GemmOptions::default());
            attended
                .chunks_mut(width)
                .zip(head.chunks(size))
                .for_each(|(row, head)| row[start..start + size].copy_from_slice(head));
        }
    }
}
