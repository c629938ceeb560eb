//! A tool's result on its way to a client.

use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ymem_model::Refusal;

use crate::app::Reply;
use crate::render;

/// A tool's result, in both its forms.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub structured: Value,
    pub text: String,
    pub is_error: bool,
}

impl From<Result<Reply, Refusal>> for Answer {
    fn from(outcome: Result<Reply, Refusal>) -> Self {
        let (structured, text) = match &outcome {
            Ok(reply) => (serde_json::to_value(reply), render::reply(reply)),
            Err(refusal) => (serde_json::to_value(refusal), render::refusal(refusal)),
        };
        Self { structured: structured.unwrap_or_default(), text, is_error: outcome.is_err() }
    }
}
