//! Applies a config change: validates it, saves it, and updates the running server and the index.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::Value;
use ymem_cli::program::tell;
use ymem_cli::refresh::{self, WaitPolicy};
use ymem_client::Method;
use ymem_config::{Config, Draft, Engine, SourceConfig};
use ymem_model::Health;
use ymem_service::{Finding, Setup, check_config};
use ymem_store::DataDir;

use crate::args::ScoringOptions;
use crate::with_service;

/// How long to wait for a new source's folder. A slower one is reported as not answering, so that it
/// does not delay the command.
const QUICK_PROBE: Duration = Duration::from_millis(700);
const LISTS: &[&str] = &[
    "extensions",
    "extra_extensions",
    "domain_terms",
    "allowed_hosts",
    "allowed_origins",
    "include",
    "exclude",
    "historical_keywords",
    "readers",
    "writers",
    "scopes",
    "required_scopes",
    "urls",
];
const TEXTS: &[&str] = &[
    "host",
    "data_dir",
    "name",
    "dir",
    "url",
    "user",
    "password_file",
    "ca_file",
    "server",
    "remote",
    "token_file",
    "base",
    "bind_dn",
    "account_claim",
    "description",
    "open_as",
    "type",
    "mode",
    "audience",
    "admin_group",
    "model",
    "query_prefix",
    "passage_prefix",
    "prefix",
];

/// Parses the text that the user typed as a value for `key`. `None` means that the key should be removed.
pub fn parse_value(key: &str, text: &str) -> Option<Value> {
    // Accept booleans in any letter case, since myMemory's users are used to Python's True and False.
    match serde_json::from_str(text).or_else(|_| serde_json::from_str(&text.to_lowercase()).map(Value::Bool)) {
        Ok(Value::Null) => None,
        Ok(value @ Value::Array(_)) => Some(value),
        _ if LISTS.contains(&key) => {
            Some(text.split([',', '，']).map(str::trim).filter(|item| !item.is_empty()).collect())
        }
        Ok(value) if value.is_string() || !TEXTS.contains(&key) => Some(value),
        _ => Some(text.into()),
    }
}

pub fn set_scoring(draft: &Draft, source: Option<&str>, options: &ScoringOptions) -> anyhow::Result<()> {
    let fields = serde_json::to_value(ymem_config::Scoring::default())?;
    for key in &options.reset_scoring {
        match key.as_str() {
            "all" => draft.set(source, &["scoring"], None)?,
            key if fields.get(key).is_some() => draft.set(source, &["scoring", key], None)?,
            key => {
                let known = fields.as_object().into_iter().flat_map(|fields| fields.keys()).map(String::as_str);
                bail!(
                    "there is no scoring field {key:?}; did you mean \"{}\"?",
                    ymem_config::nearest(key, known).unwrap_or("all")
                );
            }
        }
    }
    for setting in &options.scoring {
        let (key, value) =
            setting.split_once('=').with_context(|| format!("{setting:?} is not K=V; write it as recency_bonus=0"))?;
        draft.set(source, &["scoring", key.trim()], parse_value(key.trim(), value).as_ref())?;
    }
    Ok(())
}

/// Applies `edit` to the config, and prints `done`. On return the change is saved, a running server has loaded it, and
/// the affected sources are indexed, unless one hangs.
pub async fn apply(file: &Path, done: &str, edit: impl FnOnce(&Draft) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let draft = Draft::open(file)?;
    let before = Setup::from_file(file).ok().flatten().map(|setup| setup.config);
    edit(&draft)?;
    let is_running = |config: &Config| DataDir::is_owned(&config.data_dir);
    let check = |after: &Config| match &before {
        // Commands find the server through its data folder, so after this change they could no longer stop it.
        Some(before) if before.data_dir != after.data_dir && is_running(before) => {
            Err(ymem_config::ConfigError::Refused(
                "data_dir cannot change while ymem runs; run `ymem-config stop` first".to_owned(),
            ))
        }
        _ => check_config(after),
    };
    let after = draft.save(check).context("nothing was changed")?;
    writeln!(std::io::stdout(), "{done}")?;
    for warning in after.warnings.iter() {
        tell(format_args!("Warning: {warning}"));
    }

    let earlier = |source: &SourceConfig| {
        before
            .as_ref()
            .and_then(|before| Some((before, before.sources.iter().find(|old| old.address == source.address)?)))
    };
    let mut affected = Vec::new();
    for source in &after.sources {
        // A share is left to the refresh below, so that a wrong password is tried only once.
        let is_new_folder = earlier(source).is_none() && source.address.dir().is_some();
        let finding = is_new_folder.then(|| ymem_service::check_source(source, QUICK_PROBE));
        if let Some(Finding { message, fix: Some(fix), .. }) = finding {
            tell(format_args!("Warning: {}", ymem_text::quoting::one_line(&format!("{message}; {fix}"))));
        }
        if earlier(source).is_none_or(|(before, old)| indexed_as(before, old) != indexed_as(&after, source)) {
            affected.push(source.name.to_string());
        }
    }
    if before.as_ref().is_some_and(|before| is_running(before) && !after.needing_restart(before).is_empty()) {
        tell("Restart the server for this to take effect: ymem-config restart");
    }
    if affected.is_empty() && !is_running(&after) {
        return Ok(());
    }
    let has_new_lists =
        after.sources.iter().any(|source| source.is_restricted() && affected.contains(&source.name.to_string()));
    let told = after.warnings.clone();
    with_service(Setup { config: after, file: Some(file.to_owned()) }, async |client| {
        client.request::<()>(Method::Repeatable, "/local/reload", &[]).await?;
        if !affected.is_empty() {
            let refreshed = refresh::run(client, Some(&affected.join(",")), false, WaitPolicy::WhileMoving).await?;
            refreshed.sources.iter().try_for_each(|source| refresh::describe(&mut std::io::stdout(), source))?;
        }
        if has_new_lists {
            let health: Health = client.request(Method::Get, "/health", &[]).await?;
            let new = health.warnings.iter().filter(|warning| !told.contains(warning));
            new.for_each(|warning| tell(format_args!("Warning: {}", ymem_text::quoting::one_line(warning))));
        }
        Ok(())
    })
    .await
    .context("the change was saved, but is not indexed yet")
}

/// The settings that decide what a source's index holds.
fn indexed_as<'a>(config: &'a Config, source: &'a SourceConfig) -> impl PartialEq + 'a {
    let chunks = (config.chunk_size, config.chunk_overlap);
    (
        (&config.extensions, &config.extra_extensions),
        (&source.extensions, &source.extra_extensions, source.catalog),
        chunks,
        &config.domain_terms,
        config.max_file_mb,
        &source.include,
        &source.exclude,
        source.scoring.strip_wikilinks,
        source.ocr,
        (source.memory, source.engine),
        config.opensearch.as_ref().filter(|_| source.engine == Engine::OpenSearch),
        (&source.rules, source.permissions),
    )
}
