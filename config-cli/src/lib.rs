//! The `ymem-config` command: edits the config with the server's own validation, asks the
//! server through its local socket, and sets up services and clients. Internal to ymem: no stable API.

mod access;
mod address;
mod args;
mod change;
mod clients;
mod doctor;
mod history;
mod memory;
mod rules;
mod server;
mod service;
mod settings;
mod sources;
mod status;
mod target;
mod tls;
mod users;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use tracing::level_filters::LevelFilter;
use ymem_cli::program;
use ymem_client::Client;
use ymem_config::{Config, ConfigError};
use ymem_model::AccessArgs;
use ymem_service::Setup;

use crate::args::{AccessCommand, Cli, Command, SourceCommand, TlsCommand};
pub use crate::clients::entries::snippets;
use crate::target::Target;

pub fn main() -> ExitCode {
    program::run("ymem-config", async {
        let cli = Cli::parse();
        program::start_logging(LevelFilter::ERROR);
        let file = ymem_config::locate(cli.config.as_deref())?;
        anyhow::ensure!(
            takes_served(&cli.command) || cli.served.is_empty(),
            "--served goes with status, reindex, source confirm, history, restore, token and audit; this command needs a config"
        );
        let target = Target { file: file.clone(), is_named: cli.config.is_some(), served: cli.served };
        match cli.command {
            Command::Source(command) => sources::run(&target, *command, cli.json).await,
            Command::Config(command) => settings::run(&file, command, cli.json).await,
            Command::Reindex { full, source, wait } => {
                status::reindex(&target, source.as_deref(), full, wait, cli.json).await
            }
            Command::Status => status::show(&target, cli.json).await,
            Command::Start => server::start(&file).await,
            Command::Stop => server::stop(&file).await,
            Command::Restart => server::restart(&file).await,
            Command::Logs { follow, lines } => server::logs(&file, follow, lines),
            Command::Doctor { token } => return doctor::run(&file, token, cli.json).await,
            Command::Token(command) => access::token(&target, command, cli.json).await,
            Command::Access(AccessCommand::Explain { agent, source, path }) => {
                access::explain(&target, AccessArgs { agent, source, path }, cli.json).await
            }
            Command::Tls(TlsCommand::Init(options)) => tls::init(&file, options).await,
            Command::ImportUsers => users::import(&file, cli.json).await,
            Command::Memory { store, command } => memory::run(&file, store, command, cli.json).await,
            Command::Grant { reader, owner, revoke, store } => {
                memory::grant(&file, store, [reader, owner], revoke, cli.json).await
            }
            Command::Audit(options) => access::audit(&target, options, cli.json).await,
            Command::Service(command) => service::run(&file, command, cli.json).await,
            Command::Client(command) => clients::run(&file, command, cli.json).await,
            Command::Completions { shell } => return program::print_completions::<Cli>(shell),
            Command::History { source, path, limit } => history::list(&target, source, path, limit, cli.json).await,
            Command::Restore { source, path, version } => {
                history::restore(&target, source, path, version, cli.json).await
            }
        }?;
        Ok(ExitCode::SUCCESS)
    })
}

/// Whether the command also works on a server that was started without a config.
fn takes_served(command: &Command) -> bool {
    match command {
        Command::Source(command) => matches!(**command, SourceCommand::Confirm { .. }),
        Command::Reindex { .. }
        | Command::Status
        | Command::Token(_)
        | Command::Audit(_)
        | Command::History { .. }
        | Command::Restore { .. } => true,
        _ => false,
    }
}

fn load(file: &Path) -> anyhow::Result<Setup> {
    Ok(Setup::for_asking(file)?.ok_or_else(|| ConfigError::Missing(file.to_owned()))?)
}

/// The config as it stands, or the defaults if there is none yet.
fn config_or_defaults(file: &Path) -> Result<Config, ConfigError> {
    let text = ymem_config::read_text(file)?;
    ymem_config::parse_config(text.as_deref().unwrap_or("{}"), file)
}

/// The `ymem` that was installed with this program.
fn server_program() -> anyhow::Result<PathBuf> {
    let program = std::env::current_exe()?.with_file_name(format!("ymem{}", std::env::consts::EXE_SUFFIX));
    std::fs::metadata(&program)
        .with_context(|| format!("{} is missing; install both programs in one folder", program.display()))?;
    Ok(program)
}

/// Runs `ask` against the data folder's owner, which is this process if there is no other.
async fn with_service<T>(setup: Setup, ask: impl AsyncFnOnce(&Client) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let client = ymem_api::local_client(setup)?.into_admin();
    let outcome = ask(&client).await;
    client.close().await;
    outcome
}
