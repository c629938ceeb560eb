//! The parameters of tools and routes.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Kind {
    /// `""` counts as unset.
    Text,
    /// Taken exactly as given, even if empty.
    Literal,
    Integer,
    Number,
    Flag,
    /// A list, or one text with commas.
    List,
    /// As `List`, but its schema says that it is one string.
    Commas,
    Choice(&'static [&'static str]),
}

pub struct Param {
    pub name: &'static str,
    pub kind: Kind,
    pub required: bool,
    pub description: &'static str,
}

pub(crate) const fn required(name: &'static str, kind: Kind, description: &'static str) -> Param {
    Param { name, kind, required: true, description }
}

pub(crate) const fn optional(name: &'static str, kind: Kind, description: &'static str) -> Param {
    Param { name, kind, required: false, description }
}

impl Param {
    /// The parameter's JSON Schema. It has no references or unions, since several clients reject them.
    pub fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Kind::Text | Kind::Literal | Kind::Commas => json!({ "type": "string" }),
            Kind::Integer => json!({ "type": "integer" }),
            Kind::Number => json!({ "type": "number" }),
            Kind::Flag => json!({ "type": "boolean" }),
            Kind::List => json!({ "type": "array", "items": { "type": "string" } }),
            Kind::Choice(choices) => json!({ "type": "string", "enum": choices }),
        };
        schema["description"] = self.description.into();
        schema
    }
}
