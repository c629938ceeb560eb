//! The `ymem-config` command: edits the config with the server's own validation, and asks the
//! server through its local socket. Internal to ymem: no stable API.

mod args;
mod change;
mod history;
mod settings;
mod sources;
mod status;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use tracing::level_filters::LevelFilter;
use ymem_api::{Client, Launch};
use ymem_cli::program;
use ymem_service::Setup;

use crate::args::{Cli, Command};

pub fn main() -> ExitCode {
    program::run("ymem-config", async {
        let cli = Cli::parse();
        program::start_logging(LevelFilter::ERROR);
        let file = ymem_config::locate(cli.config.as_deref())?;
        match cli.command {
            Command::Source(command) => sources::run(&file, command, cli.json).await,
            Command::Config(command) => settings::run(&file, command, cli.json).await,
            Command::Reindex { full, source, wait } => {
                status::reindex(&file, source.as_deref(), full, wait, cli.json).await
            }
            Command::Status => status::show(&file, cli.json).await,
            Command::History { source, path, limit } => history::list(&file, source, path, limit, cli.json).await,
            Command::Restore { source, path, version } => {
                history::restore(&file, source, path, version, cli.json).await
            }
        }?;
        Ok(ExitCode::SUCCESS)
    })
}

fn load(file: &Path) -> anyhow::Result<Setup> {
    Setup::for_asking(file)?
        .with_context(|| format!("there is no config at {}; create one with `ymem-config source add`", file.display()))
}

/// Runs `ask` against the data folder's owner, which is this process if there is no other.
async fn with_service<T>(setup: Setup, ask: impl AsyncFnOnce(&Client) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let client = Client::local(setup, Launch::InProcess)?;
    let outcome = ask(&client).await;
    client.close().await;
    outcome
}
