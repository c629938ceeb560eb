//! The commands that run the service: `serve`, `stdio` and `index`.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use tracing::level_filters::LevelFilter;
use ymem_api::{Client, Host, Launch, one_line};
use ymem_service::{Setup, VERSION};

use crate::args::{Folders, Serve};
use crate::program::{Outcome, start_logging};
use crate::refresh::{self, Patience};

fn setup(config: Option<&Path>, folders: &Folders) -> anyhow::Result<Setup> {
    if folders.dirs.is_empty() {
        return Ok(Setup::from_file_or_first_run(&ymem_config::locate(config)?)?);
    }
    if config.is_some() {
        bail!("give either folders or --config; to add a folder to a config, use `ymem-config source add`");
    }
    Ok(Setup::from_dirs(&folders.dirs, folders.writable)?)
}

pub async fn http(config: Option<&Path>, args: &Serve) -> Outcome {
    start_logging(LevelFilter::INFO);
    let stop = stop_signal()?;
    let setup = setup(config, &args.folders)?;
    let address = ymem_api::listen(&setup.config, args.host.as_deref(), args.port, args.no_auth).await?;
    let (host, url) = Host::serve(setup.clone(), address).await?;
    // The server runs on even if nobody reads this.
    let _ = announce(&setup, &url, !address.ip().is_loopback());
    stop.await;
    tracing::info!("stopping");
    host.shut_down().await;
    Ok(ExitCode::SUCCESS)
}

fn announce(setup: &Setup, url: &str, open: bool) -> std::io::Result<()> {
    let mut text = format!("ymem {VERSION} is listening on {url}\n\n");
    for source in &setup.config.sources {
        let access = if source.writable { "writable" } else { "read-only" };
        text += &format!("  {}: {} ({access})\n", source.name, one_line(&source.dir.to_string_lossy()));
    }
    if let Some(file) = &setup.file {
        text +=
            &format!("  Config: {}; add a folder with `ymem-config source add`\n", one_line(&file.to_string_lossy()));
    }
    if open {
        text += "  Open to the network without tokens. From other machines, use this one's name or address.\n";
    }
    text += &format!("\n  MCP     {url}/mcp\n  Search  {url}/search?q=words\n  Health  {url}/health\n");
    let address = if setup.file.is_none() { format!(" --url {url}") } else { String::new() };
    text += &format!("\nFrom a terminal:\n  ymem search{address} words\n");
    text += &format!(
        "\nFor an agent's MCP settings:\n  {{\"mcpServers\": {{\"ymem\": {{\"type\": \"http\", \"url\": \"{url}/mcp\"}}}}}}\n\n"
    );
    std::io::stdout().write_all(text.as_bytes())
}

pub async fn stdio(config: Option<&Path>, folders: &Folders) -> Outcome {
    start_logging(LevelFilter::WARN);
    let setup = setup(config, folders)?;
    let mut arguments: Vec<OsString> = vec!["background".into()];
    match &setup.file {
        Some(file) => arguments.extend(["--config".into(), file.into()]),
        None => arguments.extend(setup.config.sources.iter().map(|source| source.dir.clone().into())),
    }
    arguments.extend(folders.writable.then(|| "--writable".into()));
    let client = Client::local(setup, Launch::Background(arguments))?;
    client.owner().await?;
    ymem_api::serve_stdio(client).await?;
    Ok(ExitCode::SUCCESS)
}

pub async fn background(config: Option<&Path>, folders: &Folders) -> Outcome {
    start_logging(LevelFilter::INFO);
    let stop = stop_signal()?;
    if let Some(host) = Host::background(setup(config, folders)?)? {
        tokio::select! {
            () = host.finished() => {}
            () = stop => {}
        }
        host.shut_down().await;
    }
    Ok(ExitCode::SUCCESS)
}

pub async fn index(config: Option<&Path>, folders: &Folders, full: bool, json: bool) -> Outcome {
    start_logging(LevelFilter::ERROR);
    if let Some(file) = config.filter(|file| !file.try_exists().unwrap_or(true)) {
        bail!("there is no config at {}; create one with `ymem-config source add`", file.display());
    }
    let client = Client::local(setup(config, folders)?, Launch::InProcess)?;
    let outcome = async {
        let refreshed = refresh::run(&client, None, full, Patience::Unlimited).await?;
        refresh::report(&refreshed, json)
    };
    let outcome = outcome.await;
    client.close().await;
    outcome.map(|()| ExitCode::SUCCESS)
}

/// Listens from now on, so that a signal during start-up is not fatal.
fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut first, mut second) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt()).context("cannot listen for signals")?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut first, mut second) =
        (tokio::signal::windows::ctrl_c().context("cannot listen for signals")?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = first.recv() => {}
            _ = second.recv() => {}
        }
    })
}
