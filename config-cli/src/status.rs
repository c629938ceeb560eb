//! `ymem-config status` and `reindex`.

use std::io::Write;

use serde_json::json;
use ymem_cli::program::print_json;
use ymem_cli::refresh::{self, WaitPolicy};
use ymem_client::Method;
use ymem_model::{Health, Reindexed, Role};
use ymem_service::Setup;
use ymem_text::quoting::one_line;

use crate::target::{Target, served_options};
use crate::with_service;

pub async fn show(target: &Target, json: bool) -> anyhow::Result<()> {
    let ask = async |client: &ymem_client::Client| {
        Ok((client.owner().await?, client.request::<Health>(Method::Get, "/health", &[]).await?))
    };
    let setup = target.find(None)?;
    let (owner, health) = with_service(setup.clone(), ask).await?;
    let server = owner.filter(|owner| owner.role != Role::Command);
    if json {
        let mut status = serde_json::to_value(&health)?;
        status["running"] = server.is_some().into();
        status["pid"] = json!(server.as_ref().map(|owner| owner.pid));
        status["url"] = json!(server.and_then(|owner| owner.url));
        return print_json(&status);
    }
    let mut out = std::io::stdout().lock();
    match server.map(|owner| (owner.pid, owner.url)) {
        Some((pid, Some(url))) => writeln!(out, "ymem {} is running (pid {pid}); MCP is at {url}/mcp", health.version)?,
        Some((pid, None)) => {
            writeln!(out, "ymem {} is running (pid {pid}) for stdio clients, with no port", health.version)?
        }
        None => writeln!(
            out,
            "ymem is not running; start it with `ymem-config start`. This is the state that it last stored."
        )?,
    }
    match &setup.file {
        Some(file) => writeln!(out, "Config: {}", one_line(&file.to_string_lossy()))?,
        None => writeln!(out, "Config: none; it serves the folders that it was started with")?,
    }
    for other in Setup::of_running_servers().iter().filter(|other| other.config.data_dir != setup.config.data_dir) {
        writeln!(out, "Another server is running: see `ymem-config status {}`", served_options(other))?;
    }
    writeln!(out, "Tokens: {}\n", if health.needs_tokens() { "required" } else { "not asked for" })?;
    health.sources.iter().try_for_each(|source| refresh::describe(&mut out, source))?;
    health.model_activity.iter().try_for_each(|activity| writeln!(out, "The semantic model is {activity}."))?;
    Ok(health
        .config_error
        .iter()
        .chain(&health.warnings)
        .try_for_each(|warning| writeln!(out, "Warning: {}", one_line(warning)))?)
}

pub async fn reindex(target: &Target, source: Option<&str>, full: bool, wait: bool, json: bool) -> anyhow::Result<()> {
    with_service(target.find(source)?, async |client| {
        client.request::<()>(Method::Repeatable, "/local/reload", &[]).await?;
        // Without a `ymem serve` to finish the refresh in the background, this command has to wait for it.
        if wait || client.owner().await?.is_some_and(|owner| owner.role != Role::Server) {
            let policy = if wait { WaitPolicy::Unlimited } else { WaitPolicy::WhileMoving };
            return refresh::report(&refresh::run(client, source, full, policy).await?, json);
        }
        let query = [("source", source.unwrap_or("").to_owned()), ("full", full.to_string())];
        let started: Reindexed = client.request(Method::Repeatable, "/reindex", &query).await?;
        if json {
            print_json(&started)
        } else {
            Ok(writeln!(std::io::stdout(), "The server is refreshing; `ymem-config status` shows its progress.")?)
        }
    })
    .await
}
