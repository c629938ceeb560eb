//! A tool's result on its way to a client.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ymem_model::Refusal;

use crate::options::Format;
use crate::paging::PageSize;
use crate::render;

/// A result of any type, with the function that gives its text form. Only the forms that are asked for are made.
pub(crate) struct Reply {
    forms: Box<dyn Forms + Send>,
    /// Set if a smaller `limit` would give a shorter result that says how to go on.
    pub page_size: Option<PageSize>,
}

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
        Self { forms: Box::new(Typed { result, render }), page_size: None }
    }

    pub fn paged(self, size: PageSize) -> Self {
        Self { page_size: Some(size), ..self }
    }

    pub fn json(&self) -> String {
        self.forms.json()
    }

    pub fn value(&self) -> Value {
        self.forms.value()
    }

    pub fn text(&self) -> String {
        self.forms.text()
    }
}

/// A tool's result, as it goes to an MCP client.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    /// Null if only the text was asked for.
    pub structured: Value,
    pub text: String,
    pub is_error: bool,
}

impl Answer {
    pub(crate) fn new(outcome: Result<Reply, Refusal>, format: Format) -> Self {
        let structured = match (&outcome, format) {
            (_, Format::Text) => Value::Null,
            (Ok(reply), Format::Both) => reply.value(),
            (Err(refusal), Format::Both) => serde_json::to_value(refusal).unwrap_or_default(),
        };
        let text = outcome.as_ref().map_or_else(render::refusal, Reply::text);
        Self { structured, text, is_error: outcome.is_err() }
    }
}
