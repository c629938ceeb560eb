//! Registers `ymem hook` with the clients that have lifecycle hooks.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::places::{settings_file, variable};
use super::settings::Settings;
use crate::clients::entries::Target;

const HOOKS: [&str; 3] = ["session-start", "prompt", "stop"];

pub struct Hooks {
    target: Target,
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
        let (file, events, timeout) = match target {
            Target::ClaudeCode => (
                variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")).join("settings.json"),
                events,
                10,
            ),
            Target::Codex => (own.with_file_name("hooks.json"), events, 10),
            Target::GeminiCli => (own, ["SessionStart", "BeforeAgent", "AfterAgent"], 10_000),
            Target::QwenCode => (own, events, 10_000),
            _ => return None,
        };
        Some(Self { target, file, events, timeout })
    }

    /// Registers ymem's hooks, where `command` is the program followed by its options. `None` removes them. Other
    /// programs' hooks stay.
    pub fn set(&self, settings: &mut Settings, command: Option<&[String]>) -> anyhow::Result<()> {
        for (event, hook) in self.events.into_iter().zip(HOOKS) {
            let entry = command.and_then(<[String]>::split_first).map(|(program, options)| {
                let words = [program.as_str(), "hook", hook].into_iter().chain(options.iter().map(String::as_str));
                json!({ "hooks": [self.handler(words, cfg!(windows))] })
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

    /// Clients run a hook's command line through a shell, which on Windows is PowerShell.
    fn handler<'a>(&self, words: impl Iterator<Item = &'a str>, is_windows: bool) -> Value {
        let line = words.map(|word| quoted(word, is_windows)).collect::<Vec<_>>().join(" ");
        // Without `&`, PowerShell takes a quoted program for a string.
        let line = if is_windows { format!("& {line}") } else { line };
        let mut handler = json!({ "type": "command", "command": line, "timeout": self.timeout });
        // These two would otherwise choose Git Bash or cmd, by what is installed.
        if is_windows && matches!(self.target, Target::ClaudeCode | Target::QwenCode) {
            handler["shell"] = "powershell".into();
        }
        handler
    }
}

fn quoted(word: &str, is_powershell: bool) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c)) {
        word.to_owned()
    } else if is_powershell {
        // PowerShell takes typographic apostrophes for quotes too.
        let doubled = word.chars().flat_map(|c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 }));
        format!("'{}'", doubled.collect::<String>())
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_a_hook_is_a_call_in_powershell() {
        let handler = |target| {
            let hooks = Hooks::of(target, Path::new("/home")).expect("it has hooks");
            hooks.handler([r"C:\Ann's $PC\ymem.exe", "hook", "stop"].into_iter(), true)
        };
        assert_eq!(handler(Target::GeminiCli)["command"], r"& 'C:\Ann''s $PC\ymem.exe' hook stop");
        assert_eq!(handler(Target::ClaudeCode)["shell"], "powershell");
    }
}
