//! The result of `/clients`.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub struct Snippets {
    pub url: String,
    pub clients: Vec<Snippet>,
}

#[derive(Serialize, JsonSchema)]
pub struct Snippet {
    /// As `ymem-config client install --target` takes it.
    pub name: String,
    /// For its settings file. `TOKEN` stands for a token.
    pub snippet: String,
}

/// How a client says who it is.
pub enum ClientIdentity {
    Guest,
    Declared(String),
    Token,
}

/// Describes the server at an MCP URL to each client.
pub type DescribeClients = fn(String, &ClientIdentity) -> Snippets;
