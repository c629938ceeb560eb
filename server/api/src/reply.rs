//! A tool's result on its way to a client.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ymem_model::Refusal;

use crate::render;

/// A result of any type, with the function that gives its text form. Only the forms that are asked for are made.
pub(crate) struct Reply(Box<dyn Forms + Send>);

trait Forms {
    fn json(&self) -> String;
    fn value(&self) -> Value;
    fn text(&self) -> String;
}

struct Typed<T> {
    result: T,
    render: fn(&mut String, &T),
}

impl<T: Serialize> Forms for Typed<T> {
    fn json(&self) -> String {
        serde_json::to_string(&self.result).unwrap_or_default()
    }

    fn value(&self) -> Value {
        serde_json::to_value(&self.result).unwrap_or_default()
    }

    fn text(&self) -> String {
        let mut text = String::new();
        (self.render)(&mut text, &self.result);
        text
    }
}

impl Reply {
    pub fn new<T: Serialize + Send + 'static>(result: T, render: fn(&mut String, &T)) -> Self {
        Self(Box::new(Typed { result, render }))
    }

    pub fn json(&self) -> String {
        self.0.json()
    }

    pub fn value(&self) -> Value {
        self.0.value()
    }
}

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
            Ok(reply) => (reply.value(), reply.0.text()),
            Err(refusal) => (serde_json::to_value(refusal).unwrap_or_default(), render::refusal(refusal)),
        };
        Self { structured, text, is_error: outcome.is_err() }
    }
}
