//! Registers `ymem hook` with the clients that have lifecycle hooks.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::places::{settings_file, variable};
use super::settings::Settings;
use crate::clients::entries::Target;

const HOOKS: [&str; 3] = ["session-start", "prompt", "stop"];

pub struct Hooks {
    pub file: PathBuf,
    /// The client's names for `HOOKS`.
    events: [&'static str; 3],
    /// Ten seconds, in the client's unit.
    timeout: u32,
}

impl Hooks {
    pub fn of(target: Target, home: &Path) -> Option<Self> {
        let events = ["SessionStart", "UserPromptSubmit", "Stop"];
        let own = settings_file(target, home)?;
        Some(match target {
            Target::ClaudeCode => Self {
                file: variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")).join("settings.json"),
                events,
                timeout: 10,
            },
            Target::Codex => Self { file: own.with_file_name("hooks.json"), events, timeout: 10 },
            Target::GeminiCli => {
                Self { file: own, events: ["SessionStart", "BeforeAgent", "AfterAgent"], timeout: 10_000 }
            }
            Target::QwenCode => Self { file: own, events, timeout: 10_000 },
            _ => return None,
        })
    }

    /// Registers ymem's hooks, where `command` is the program followed by its options. `None` removes them. Other
    /// programs' hooks stay.
    pub fn set(&self, settings: &mut Settings, command: Option<&[String]>) -> anyhow::Result<()> {
        for (event, hook) in self.events.into_iter().zip(HOOKS) {
            let entry = command.and_then(<[String]>::split_first).map(|(program, options)| {
                let words = [program.as_str(), "hook", hook].into_iter().chain(options.iter().map(String::as_str));
                let line = words.map(quoted).collect::<Vec<_>>().join(" ");
                json!({ "hooks": [{ "type": "command", "command": line, "timeout": self.timeout }] })
            });
            let is_ours = |entry: &Value| {
                let line =
                    entry["hooks"][0]["command"].as_str().filter(|_| entry["hooks"][1].is_null()).unwrap_or_default();
                line.split_once(&format!(" hook {hook}")).is_some_and(|(program, _)| {
                    program.trim_end_matches(['\'', '"']).trim_end_matches(".exe").ends_with("ymem")
                })
            };
            settings.set_item(["hooks", event], is_ours, entry.as_ref())?;
        }
        Ok(())
    }
}

/// Quotes a word if needed, since clients run a hook's command line through a shell.
fn quoted(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c)) {
        true => word.to_owned(),
        false if cfg!(windows) => format!("\"{word}\""),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
