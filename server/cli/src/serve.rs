//! The commands that run the service: `serve`, `stdio` and `index`.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use tracing::level_filters::LevelFilter;
use ymem_api::{Host, McpOptions};
use ymem_client::{Client, Launch};
use ymem_config::{AuthMode, ConfigError};
use ymem_model::{DescribeClients, Health, VERSION};
use ymem_service::{Service, Setup};
use ymem_text::quoting::one_line;

use crate::args::{Folders, Serve};
use crate::log_file::LogFile;
use crate::program::{Outcome, log_to, start_logging};
use crate::refresh::{self, Refreshed, WaitPolicy};

fn setup(config: Option<&Path>, folders: &Folders) -> anyhow::Result<Setup> {
    if folders.dirs.is_empty() {
        return Ok(Setup::from_file_or_first_run(&ymem_config::locate(config)?)?);
    }
    if config.is_some() {
        bail!("give either folders or --config; to add a folder to a config, use `ymem-config source add`");
    }
    Ok(Setup::from_dirs(&folders.dirs, folders.writable)?)
}

pub async fn http(
    config: Option<&Path>,
    args: &Serve,
    describe_clients: DescribeClients,
    stop: impl Future<Output = ()>,
) -> Outcome {
    let log = args
        .log
        .as_deref()
        .map(|file| LogFile::open(file).with_context(|| format!("cannot write to {}", file.display())));
    log_to(LevelFilter::INFO, log.transpose()?);
    #[cfg(windows)]
    if args.no_console {
        crate::windows_console::leave();
    }
    let start = async {
        let mut setup = setup(config, &args.folders)?;
        let address = ymem_api::resolve(&setup.config, args.host.as_deref(), args.port).await?;
        if setup.file.is_none() && (args.downloads || address.ip().to_canonical().is_loopback()) {
            setup.config.sources.iter_mut().for_each(|source| source.downloads = true);
        }
        let (host, url) = Host::serve(setup.clone(), address, args.no_auth, describe_clients).await?;
        let needs_token = host.service().auth_mode() == AuthMode::Token;
        let advice = access_advice(&setup, host.service(), !address.ip().to_canonical().is_loopback());
        // The server keeps running even if stdout is closed.
        let _ = announce(&setup, &url, &advice, needs_token);
        if args.log.is_some() {
            tracing::info!("ymem {VERSION} is listening on {url}");
            for line in advice.iter() {
                tracing::info!("{line}");
            }
        }
        anyhow::Ok(host)
    };
    let host = start.await.inspect_err(|error| {
        if args.log.is_some() {
            tracing::error!("{error:#}");
        }
    })?;
    tokio::select! {
        () = host.finished() => {}
        () = stop => {}
    }
    tracing::info!("stopping");
    host.shut_down().await;
    Ok(ExitCode::SUCCESS)
}

fn access_advice(setup: &Setup, service: &Service, networked: bool) -> Vec<String> {
    let served = setup.config.sources.iter().filter(|_| setup.file.is_none());
    let served: String = served.map(|source| format!(" --served {:?}", source.address.as_path())).collect();
    let mut advice = match service.auth_mode() {
        AuthMode::None if networked => vec!["Open to the network without tokens.".to_owned()],
        AuthMode::None => Vec::new(),
        AuthMode::Token => vec![
            format!(
                "{} Issue one with `ymem-config token new --agent ID{served}`.",
                if service.authenticator.has_credentials(&setup.config) {
                    "Requests need a token."
                } else {
                    "Requests need a token, and there is none yet."
                }
            ),
            "To trust everyone who can reach the port, pass --no-auth or set auth.mode to none.".to_owned(),
        ],
    };
    if networked {
        advice.push("From other machines, use this one's name or address.".to_owned());
    }
    advice
}

fn announce(setup: &Setup, url: &str, advice: &[String], needs_token: bool) -> std::io::Result<()> {
    let mut text = format!("ymem {VERSION} is listening on {url}\n\n");
    for source in &setup.config.sources {
        let access = if source.writable { "writable" } else { "read-only" };
        text += &format!("  {}: {} ({access})\n", source.name, one_line(&source.address.to_string()));
    }
    if let Some(file) = &setup.file {
        text +=
            &format!("  Config: {}; add a folder with `ymem-config source add`\n", one_line(&file.to_string_lossy()));
    }
    text.extend(advice.iter().map(|line| format!("  {line}\n")));
    let url = setup.config.public_url.as_deref().unwrap_or(url);
    text += &format!(
        "\n  Console  {url}/\n  MCP      {url}/mcp\n  Search   {url}/search?q=words\n  Health   {url}/health\n"
    );
    let address = if setup.file.is_none() { format!(" --url {url}") } else { String::new() };
    text += &format!("\nFrom a terminal:\n  ymem search{address} words\n");
    let header = if needs_token { r#", "headers": {"Authorization": "Bearer TOKEN"}"# } else { "" };
    text += &format!(
        "\nFor an agent's MCP settings:\n  {{\"mcpServers\": {{\"ymem\": {{\"type\": \"http\", \"url\": \"{url}/mcp?format=text\"{header}}}}}}}\n\n"
    );
    std::io::stdout().write_all(text.as_bytes())
}

pub async fn stdio(config: Option<&Path>, folders: &Folders, url: Option<&str>, options: McpOptions) -> Outcome {
    start_logging(LevelFilter::WARN);
    if let Some(url) = url {
        return ymem_api::serve_stdio(Client::remote(url)?, options).await.map(|()| ExitCode::SUCCESS);
    }
    let setup = setup(config, folders)?;
    let mut arguments: Vec<OsString> = vec!["background".into()];
    match &setup.file {
        Some(file) => arguments.extend(["--config".into(), file.into()]),
        None => arguments.extend(setup.config.sources.iter().map(|source| source.address.as_path().into())),
    }
    arguments.extend(folders.writable.then(|| "--writable".into()));
    let client = Client::local(setup.config.data_dir, Launch::Background(arguments))?;
    client.owner().await?;
    ymem_api::serve_stdio(client, options).await?;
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
        bail!(ConfigError::Missing(file.to_owned()));
    }
    let client = ymem_api::local_client(setup(config, folders)?)?.into_admin();
    let outcome = async {
        let refreshed = refresh::run(&client, None, full, WaitPolicy::Unlimited).await?;
        let Health { sources, warnings, .. } = refresh::embed(&client).await?;
        refresh::report(&Refreshed { sources, warnings, ..refreshed }, json)
    };
    let outcome = outcome.await;
    client.close().await;
    outcome.map(|()| ExitCode::SUCCESS)
}

/// Returns a future that ends on a stop signal. The handlers are installed at once, so a signal during start-up does
/// not kill the process.
pub fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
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
