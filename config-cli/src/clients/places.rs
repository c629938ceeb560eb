//! Where each client keeps its settings.

use std::path::{Path, PathBuf};

use crate::clients::entries::Target;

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

/// Returns the private application data folder that Claude Desktop uses when it is installed as a Windows package.
fn packaged_claude() -> Option<PathBuf> {
    let mut packages = std::fs::read_dir(variable("LOCALAPPDATA")?.join("Packages")).ok()?.flatten();
    packages
        .find(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
        .map(|package| package.path().join("LocalCache/Roaming"))
}

fn is_there(path: &Path) -> bool {
    path.try_exists().unwrap_or(false)
}

/// Returns the client's per-user settings file, not a project's. `Target::Manual` has none.
pub fn settings_file(target: Target, home: &Path) -> Option<PathBuf> {
    let existing_or = |rare: PathBuf, usual: PathBuf| if is_there(&rare) { rare } else { usual };
    Some(match target {
        Target::ClaudeCode => variable("CLAUDE_CONFIG_DIR").as_deref().unwrap_or(home).join(".claude.json"),
        Target::ClaudeDesktop => {
            packaged_claude().unwrap_or_else(|| application_data(home)).join("Claude/claude_desktop_config.json")
        }
        Target::Codex => variable("CODEX_HOME").unwrap_or_else(|| home.join(".codex")).join("config.toml"),
        Target::Cursor => home.join(".cursor/mcp.json"),
        Target::Vscode => application_data(home).join("Code/User/mcp.json"),
        Target::GeminiCli => variable("GEMINI_CLI_HOME").as_deref().unwrap_or(home).join(".gemini/settings.json"),
        Target::Windsurf => home.join(".codeium/windsurf/mcp_config.json"),
        Target::QwenCode => variable("QWEN_HOME").unwrap_or_else(|| home.join(".qwen")).join("settings.json"),
        Target::Opencode => existing_or(
            xdg_config(home).join("opencode/opencode.jsonc"),
            xdg_config(home).join("opencode/opencode.json"),
        ),
        Target::Manual => return None,
    })
}

/// Whether the client seems to be installed for this user.
pub fn is_found(target: Target, home: &Path) -> bool {
    (target == Target::ClaudeCode && is_there(&home.join(".claude")))
        || settings_file(target, home)
            .is_some_and(|file| is_there(&file) || file.parent().is_some_and(|dir| dir != home && is_there(dir)))
}
