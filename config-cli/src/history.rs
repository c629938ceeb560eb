//! `ymem-config history` and `restore`.

use std::io::Write;

use serde_json::json;
use ymem_cli::program::{print_json, tell};
use ymem_client::Method;
use ymem_model::{HistoryEntry, Restored};
use ymem_text::quoting::one_line;

use crate::target::Target;
use crate::with_service;

/// How many characters of a version's hash are shown. This prefix is enough for `restore`.
const VERSION_CHARS: usize = 12;

pub async fn list(target: &Target, source: String, path: Option<String>, limit: u32, json: bool) -> anyhow::Result<()> {
    let setup = target.find(Some(&source))?;
    let query: Vec<_> =
        [("source", source), ("limit", limit.to_string())].into_iter().chain(path.map(|path| ("path", path))).collect();
    let entries: Vec<HistoryEntry> =
        with_service(setup, async |client| client.request(Method::Repeatable, "/local/history", &query).await).await?;
    if json {
        return print_json(&json!({ "history": entries }));
    }
    if entries.is_empty() {
        tell("The history has no writes there. It holds only what was written through ymem.");
    }
    let short = |version: &Option<String>| {
        version.as_deref().and_then(|version| version.get(..VERSION_CHARS)).unwrap_or("(no file)").to_owned()
    };
    for entry in &entries {
        let versions = || format!("{} -> {}", short(&entry.old_version), short(&entry.new_version));
        let change = entry.renamed_from.as_ref().map_or_else(versions, |from| format!("from {from}"));
        let by = entry.agent.as_ref().map(|agent| format!("  by {agent}")).unwrap_or_default();
        let outcome = if entry.outcome == "done" { String::new() } else { format!("  ({})", entry.outcome) };
        writeln!(
            std::io::stdout(),
            "{}",
            one_line(&format!("{}  {:7}  {}  {change}{by}{outcome}", entry.at, entry.action, entry.path))
        )?;
    }
    Ok(())
}

pub async fn restore(
    target: &Target,
    source: String,
    path: String,
    version: Option<String>,
    json: bool,
) -> anyhow::Result<()> {
    let setup = target.find(Some(&source))?;
    let query: Vec<_> =
        [("source", source), ("path", path)].into_iter().chain(version.map(|version| ("version", version))).collect();
    let restored: Restored =
        with_service(setup, async |client| client.request(Method::Post, "/local/restore", &query).await).await?;
    if json {
        return print_json(&restored);
    }
    Ok(writeln!(std::io::stdout(), "Restored {} to version {}.", one_line(&restored.path), restored.version)?)
}
