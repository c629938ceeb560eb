//! Where each client keeps its MCP servers, and how it wants one described.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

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

/// The keys of an entry that say how to connect. A user's other keys, such as a timeout, stay.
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

pub fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub fn xdg_config(home: &Path) -> PathBuf {
    variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"))
}

/// Where desktop programs keep their settings.
fn application_data(home: &Path) -> PathBuf {
    match std::env::consts::OS {
        "windows" => variable("APPDATA").unwrap_or_else(|| home.join("AppData/Roaming")),
        "macos" => home.join("Library/Application Support"),
        _ => xdg_config(home),
    }
}

/// Claude Desktop from a Windows package sees its own copy of the application data.
fn packaged_claude() -> Option<PathBuf> {
    let mut packages = std::fs::read_dir(variable("LOCALAPPDATA")?.join("Packages")).ok()?.flatten();
    packages
        .find(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
        .map(|package| package.path().join("LocalCache/Roaming"))
}

fn is_there(path: &Path) -> bool {
    path.try_exists().unwrap_or(false)
}

impl Target {
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// The user's own settings, not a project's. `None` for `manual`.
    pub fn file(self, home: &Path) -> Option<PathBuf> {
        let existing_or = |rare: PathBuf, usual: PathBuf| if is_there(&rare) { rare } else { usual };
        Some(match self {
            Self::ClaudeCode => variable("CLAUDE_CONFIG_DIR").as_deref().unwrap_or(home).join(".claude.json"),
            Self::ClaudeDesktop => {
                packaged_claude().unwrap_or_else(|| application_data(home)).join("Claude/claude_desktop_config.json")
            }
            Self::Codex => variable("CODEX_HOME").unwrap_or_else(|| home.join(".codex")).join("config.toml"),
            Self::Cursor => home.join(".cursor/mcp.json"),
            Self::Vscode => application_data(home).join("Code/User/mcp.json"),
            Self::GeminiCli => home.join(".gemini/settings.json"),
            Self::Windsurf => home.join(".codeium/windsurf/mcp_config.json"),
            Self::QwenCode => home.join(".qwen/settings.json"),
            Self::Opencode => existing_or(
                xdg_config(home).join("opencode/opencode.jsonc"),
                xdg_config(home).join("opencode/opencode.json"),
            ),
            Self::Manual => return None,
        })
    }

    /// Whether the client seems to be installed for this user.
    pub fn is_found(self, home: &Path) -> bool {
        self.file(home)
            .is_some_and(|file| is_there(&file) || file.parent().is_some_and(|dir| dir != home && is_there(dir)))
    }

    /// The keys that lead to the servers, given what the file holds.
    pub fn section(self, settings: &Value) -> &'static [&'static str] {
        match self {
            Self::Codex => &["mcp_servers"],
            Self::Vscode => &["servers"],
            // Version 2 of opencode has the longer form, and reads both.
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
