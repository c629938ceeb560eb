//! How each MCP client wants a server described, for `ymem-config client` and for the console.

use clap::ValueEnum;
use serde_json::{Map, Value, json};
use ymem_model::{ClientIdentity, Snippet, Snippets};

/// What ymem is called in a client's settings.
pub const NAME: &str = "ymem";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[value(alias = "vs-code", alias = "code")]
    Vscode,
    #[value(alias = "gemini")]
    GeminiCli,
    Windsurf,
    #[value(alias = "qwen")]
    QwenCode,
    Opencode,
    /// Print the entry, for any other client
    Manual,
}

/// How a client reaches ymem.
pub enum Connection {
    Http { url: String, headers: Map<String, Value> },
    Stdio { command: String, args: Vec<String>, env: Map<String, Value> },
}

/// The address of the server's `/mcp` that an agent should use.
pub fn agent_url(mcp_url: &str) -> String {
    format!("{mcp_url}?format=text")
}

/// The arguments of `ymem stdio` for an agent. `option` is `--url` or `--config`.
pub fn stdio_arguments(option: &str, value: &str) -> Vec<String> {
    ["stdio", option, value, "--format", "text"].map(str::to_owned).into()
}

/// The keys of a server's entry that say how to connect. Installing replaces only these, so a user's other keys, such
/// as a timeout, stay.
pub const CONNECTION_KEYS: &[&str] = &[
    "type",
    "url",
    "httpUrl",
    "serverUrl",
    "headers",
    "http_headers",
    "bearer_token_env_var",
    "oauth",
    "command",
    "args",
    "env",
    "environment",
];

impl Target {
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// Returns the path of keys to the table of MCP servers in this client's `settings`.
    pub fn section(self, settings: &Value) -> &'static [&'static str] {
        match self {
            Self::Codex => &["mcp_servers"],
            Self::Vscode => &["servers"],
            // Version 2 of opencode nests the servers under `mcp.servers`, and also reads them directly under `mcp`.
            Self::Opencode if settings["mcp"]["servers"].is_object() => &["mcp", "servers"],
            Self::Opencode => &["mcp"],
            _ => &["mcpServers"],
        }
    }

    pub fn takes_urls(self) -> bool {
        self != Self::ClaudeDesktop
    }

    pub fn entry(self, connection: &Connection) -> Map<String, Value> {
        let entry = match (connection, self) {
            (Connection::Http { url, headers }, Self::Codex) => json!({ "url": url, "http_headers": headers }),
            (Connection::Http { url, headers }, Self::Cursor) => json!({ "url": url, "headers": headers }),
            (Connection::Http { url, headers }, Self::GeminiCli | Self::QwenCode) => {
                json!({ "httpUrl": url, "headers": headers })
            }
            (Connection::Http { url, headers }, Self::Windsurf) => json!({ "serverUrl": url, "headers": headers }),
            (Connection::Http { url, headers }, Self::Opencode) => {
                json!({ "type": "remote", "url": url, "headers": headers, "oauth": headers.contains_key("Authorization").then_some(false) })
            }
            (Connection::Http { url, headers }, _) => json!({ "type": "http", "url": url, "headers": headers }),
            (Connection::Stdio { command, args, env }, Self::Opencode) => {
                json!({ "type": "local", "command": std::iter::once(command).chain(args).collect::<Vec<_>>(), "environment": env })
            }
            (Connection::Stdio { command, args, env }, _) => {
                let kind = matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode).then_some("stdio");
                json!({ "type": kind, "command": command, "args": args, "env": env })
            }
        };
        let fields = entry.as_object().cloned().unwrap_or_default().into_iter();
        fields.filter(|(_, value)| !value.is_null() && !value.as_object().is_some_and(Map::is_empty)).collect()
    }
}

pub fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, to_toml(value))).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}

/// What the console shows for each client's settings.
pub fn snippets(url: String, identity: &ClientIdentity) -> Snippets {
    let (headers, env) = match identity {
        ClientIdentity::Guest => (json!({}), json!({})),
        ClientIdentity::Declared(agent) => (json!({ "X-Agent-Id": agent }), json!({ "YMEM_AGENT_ID": agent })),
        ClientIdentity::Token => (json!({ "Authorization": "Bearer TOKEN" }), json!({ "YMEM_TOKEN": "TOKEN" })),
    };
    let fields = |object: &Value| object.as_object().cloned().unwrap_or_default();
    let describe = |target: &Target| {
        let entry = target.entry(&match target.takes_urls() {
            true => Connection::Http { url: agent_url(&url), headers: fields(&headers) },
            false => {
                Connection::Stdio { command: NAME.to_owned(), args: stdio_arguments("--url", &url), env: fields(&env) }
            }
        });
        let section = target.section(&Value::Null)[0];
        let snippet = match target {
            Target::Codex => entry.iter().fold(format!("[{section}.{NAME}]"), |text, (key, value)| {
                format!("{text}\n{key} = {}", to_toml(value))
            }),
            _ => format!("{:#}", json!({ section: { NAME: entry } })),
        };
        Snippet { name: target.name(), snippet }
    };
    Snippets { clients: Target::value_variants().iter().map(describe).collect(), url }
}
