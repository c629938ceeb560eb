//! Applies a config change: validates it, saves it, and updates the running server and the index.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::Value;
use ymem_cli::program::tell;
use ymem_cli::refresh::{self, WaitPolicy};
use ymem_client::Method;
use ymem_config::{Config, ConfigError, Draft, Engine, SourceConfig};
use ymem_model::Health;
use ymem_service::{Finding, Setup, check_config};
use ymem_store::DataDir;
use ymem_text::quoting::one_line;

use crate::args::ScoringOptions;
use crate::with_service;

/// How long to wait for a new source's folder. A slower one is reported as not answering, so that it
/// does not delay the command.
const QUICK_PROBE: Duration = Duration::from_millis(700);
/// The keys whose value is a list, which may be typed with commas.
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
/// The keys whose value is text, even if it looks like a number or a boolean.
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

/// A file that a change of the config brings with it. It is written only once the change is known to be valid, so that a
/// refused change loses no password or key.
pub struct SideFile {
    pub path: PathBuf,
    pub text: String,
    /// Only the server's user may read it.
    pub is_secret: bool,
}

impl SideFile {
    fn write(&self, data_dir: &Path) -> Result<(), ConfigError> {
        let written = match self.is_secret {
            true => ymem_config::write_private(&self.path, &self.text, data_dir),
            false => std::fs::write(&self.path, &self.text),
        };
        written.map_err(|cause| ConfigError::Io { action: "write", file: self.path.clone(), cause })
    }
}

/// Applies `edit` to the config, and prints `done`. On return the change is saved, a running server has loaded it, and
/// the affected sources are indexed, unless one hangs.
pub async fn apply(file: &Path, done: &str, edit: impl FnOnce(&Draft) -> anyhow::Result<()>) -> anyhow::Result<()> {
    apply_with(file, done, &[], edit).await
}

/// As `apply`, for a change that brings files with it.
pub async fn apply_with(
    file: &Path,
    done: &str,
    side_files: &[SideFile],
    edit: impl FnOnce(&Draft) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let draft = Draft::open(file)?;
    let before = Setup::from_file(file).ok().flatten().map(|setup| setup.config);
    edit(&draft)?;
    let check_and_write = |after: &Config| {
        // A key that is still to be written cannot be loaded.
        let mut checked = after.clone();
        checked.tls.take_if(|tls| side_files.iter().any(|own| own.path == tls.key));
        check(before.as_ref(), &checked)?;
        side_files.iter().try_for_each(|own| own.write(&after.data_dir))
    };
    let after = draft.save(check_and_write).context("nothing was changed")?;
    writeln!(std::io::stdout(), "{done}")?;
    for warning in after.warnings.iter() {
        tell(format_args!("Warning: {warning}"));
    }

    let mut affected = Vec::new();
    for source in &after.sources {
        let is_new = before.as_ref().is_none_or(|before| same_source(before, source).is_none());
        // A share is left to the refresh below, so that a wrong password is tried only once.
        if is_new && source.address.dir().is_some() {
            probe(source);
        }
        if before.as_ref().is_none_or(|before| needs_indexing(before, &after, source)) {
            affected.push(source.name.to_string());
        }
    }
    if before.as_ref().is_some_and(|before| is_running(before) && !after.needing_restart(before).is_empty()) {
        tell("Restart the server for this to take effect: ymem-config restart");
    }
    if affected.is_empty() && !is_running(&after) {
        return Ok(());
    }
    let setup = Setup { config: after, file: Some(file.to_owned()) };
    reload_and_index(setup, &affected).await.context("the change was saved, but is not indexed yet")
}

fn is_running(config: &Config) -> bool {
    DataDir::is_owned(&config.data_dir)
}

/// `before` is `None` if there was no valid config.
fn check(before: Option<&Config>, after: &Config) -> Result<(), ConfigError> {
    // Commands find the server through its data folder, so after this change they could no longer stop it.
    if before.is_some_and(|before| before.data_dir != after.data_dir && is_running(before)) {
        let problem = "data_dir cannot change while ymem runs; run `ymem-config stop` first";
        return Err(ConfigError::Refused(problem.to_owned()));
    }
    check_config(after)
}

/// Warns if the source's folder cannot be used.
fn probe(source: &SourceConfig) {
    if let Finding { message, fix: Some(fix), .. } = ymem_service::check_source(source, QUICK_PROBE) {
        tell(format_args!("Warning: {}", one_line(&format!("{message}; {fix}"))));
    }
}

/// Has the data folder's owner load the config, and index the sources named in `affected`.
async fn reload_and_index(setup: Setup, affected: &[String]) -> anyhow::Result<()> {
    let is_affected = |source: &SourceConfig| affected.contains(&source.name.to_string());
    // Rules and access lists may give warnings that are known only after a scan.
    let may_warn = setup.config.sources.iter().any(|source| source.is_restricted() && is_affected(source));
    let told = setup.config.warnings.clone();
    with_service(setup, async |client| {
        client.request::<()>(Method::Repeatable, "/local/reload", &[]).await?;
        if !affected.is_empty() {
            let refreshed = refresh::run(client, Some(&affected.join(",")), false, WaitPolicy::WhileMoving).await?;
            refreshed.sources.iter().try_for_each(|source| refresh::describe(&mut std::io::stdout(), source))?;
        }
        if may_warn {
            let health: Health = client.request(Method::Get, "/health", &[]).await?;
            for warning in health.warnings.iter().filter(|warning| !told.contains(warning)) {
                tell(format_args!("Warning: {}", one_line(warning)));
            }
        }
        Ok(())
    })
    .await
}

/// The source in `config` that has the same address, whatever its name.
fn same_source<'a>(config: &'a Config, source: &SourceConfig) -> Option<&'a SourceConfig> {
    config.sources.iter().find(|other| other.address == source.address)
}

fn needs_indexing<'a>(before: &'a Config, after: &'a Config, source: &'a SourceConfig) -> bool {
    same_source(before, source).is_none_or(|old| indexed_as(before, old) != indexed_as(after, source))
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
        (source.ocr, &source.encoding),
        (source.memory, source.engine),
        config.opensearch.as_ref().filter(|_| source.engine == Engine::OpenSearch),
        (&source.rules, source.permissions),
    )
}
