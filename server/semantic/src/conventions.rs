//! Finds the pooling mode and the text prefixes that a model was trained with.

use serde_json::Value;

use crate::hub::Files;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Pooling {
    Mean,
    First,
    Greatest,
}

impl Pooling {
    pub fn of(files: &Files<'_>) -> Result<Self> {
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

    /// Pools the tokens' rows into one vector. `Mean` only sums them, since the result is normalised afterwards.
    pub fn pool(self, rows: &[f32], width: usize) -> Vec<f32> {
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

/// Returns the query prefix and the passage prefix for known model families, which state them only on
/// their model cards.
pub(crate) fn usual_prefixes(model: &str) -> [&'static str; 2] {
    // Use the last part of the path, and any `models--…` part, which is where the hub's cache keeps the model's name.
    let parts = model.rsplit(['/', '\\']).filter(|part| !part.is_empty()).enumerate();
    let names = parts.filter(|(up, part)| *up == 0 || part.starts_with("models--")).map(|(_, part)| part);
    let name = names.collect::<Vec<_>>().join(" ").to_lowercase();
    let has = |word: &str| name.split(|c: char| !c.is_ascii_alphanumeric()).any(|own| own == word);
    match () {
        () if has("e5") && !has("instruct") => ["query: ", "passage: "],
        () if has("bge") && has("zh") => ["为这个句子生成表示以用于检索相关文章：", ""],
        () if has("bge") && has("en") => ["Represent this sentence for searching relevant passages: ", ""],
        () if has("nomic") => ["search_query: ", "search_document: "],
        () => ["", ""],
    }
}
