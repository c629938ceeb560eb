//! The `ymem` command: arguments, wiring and terminal output.
//!
//! `ymem-config` shares [`program`] and [`refresh`]. Internal to ymem: no stable API.

mod args;
mod log_file;
pub mod program;
mod query;
pub mod refresh;
mod serve;
#[cfg(windows)]
mod windows_service;

use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command};

pub fn main() -> ExitCode {
    program::run("ymem", async {
        let Cli { config, command } = Cli::parse();
        let config = config.as_deref();
        match command {
            Command::Serve(args) if args.stdio => serve::stdio(config, &args.folders, None).await,
            Command::Serve(args) if args.check => serve::index(config, &args.folders, false, false).await,
            #[cfg(windows)]
            Command::Serve(args) if args.windows_service => windows_service::run(config, &args).await,
            Command::Serve(args) => serve::http(config, &args, serve::stop_signal()?).await,
            Command::Stdio { folders, url } => serve::stdio(config, &folders, url.as_deref()).await,
            Command::Completions { shell } => program::print_completions::<Cli>(shell),
            Command::Background(folders) => serve::background(config, &folders).await,
            Command::Index { folders, full, json } => serve::index(config, &folders, full, json).await,
            Command::Search(args) => query::search(config, args).await,
            Command::Get(args) => query::get(config, args).await,
            Command::Recent(args) => query::recent(config, args).await,
        }
    })
}
