//! The `ymem` command: arguments, wiring and terminal output.
//!
//! `ymem-config` shares [`program`] and [`refresh`]. Internal to ymem: no stable API.

mod allocator;
mod args;
mod asking;
mod log_file;
mod memory;
pub mod program;
mod query;
pub mod refresh;
mod serve;
#[cfg(windows)]
mod windows_console;
#[cfg(windows)]
mod windows_service;

use std::process::ExitCode;

use clap::Parser;
use ymem_api::McpOptions;
use ymem_model::DescribeClients;

use crate::args::{Cli, Command};

pub fn main(describe_clients: DescribeClients) -> ExitCode {
    program::run("ymem", async {
        let Cli { config, command } = Cli::parse_from(memory::with_flag_values(std::env::args_os()));
        let config = config.as_deref();
        match command {
            Command::Serve(args) if args.stdio => {
                serve::stdio(config, &args.folders, None, McpOptions::default()).await
            }
            Command::Serve(args) if args.check => serve::index(config, &args.folders, false, false).await,
            #[cfg(windows)]
            Command::Serve(args) if args.windows_service => windows_service::run(config, &args, describe_clients).await,
            Command::Serve(args) => serve::http(config, &args, describe_clients, serve::stop_signal()?).await,
            Command::Stdio { folders, url, tools, format } => {
                serve::stdio(config, &folders, url.as_deref(), McpOptions { tools, format, auto_save: None }).await
            }
            Command::Completions { shell } => program::print_completions::<Cli>(shell),
            Command::Background(folders) => serve::background(config, &folders).await,
            Command::Index { folders, full, json } => serve::index(config, &folders, full, json).await,
            Command::Search(args) => query::search(config, args).await,
            Command::Memory(call) => memory::run(config, call).await,
            Command::Iam { id, force, source, json } => memory::register(config, id, force, source, json).await,
            Command::Init { project } => memory::init(config, project),
            Command::Hook(args) => Ok(memory::hook::run(config, args).await),
            Command::Get(args) => query::get(config, args).await,
            Command::Find(args) => query::find(config, args).await,
            Command::Grep(args) => query::grep(config, args).await,
            Command::QueryTable(args) => query::query_table(config, args).await,
            Command::Recent(args) => query::recent(config, args).await,
        }
    })
}
