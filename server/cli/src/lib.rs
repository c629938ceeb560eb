//! The `ymem` command: arguments, wiring and terminal output.
//!
//! `ymem-config` shares [`program`] and [`refresh`]. Internal to ymem: no stable API.

mod args;
pub mod program;
mod query;
pub mod refresh;
mod serve;

use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command};

pub fn main() -> ExitCode {
    program::run("ymem", async {
        let Cli { config, command } = Cli::parse();
        let config = config.as_deref();
        match command {
            Command::Serve(args) if args.stdio => serve::stdio(config, &args.folders).await,
            Command::Serve(args) if args.check => serve::index(config, &args.folders, false, false).await,
            Command::Serve(args) => serve::http(config, &args).await,
            Command::Stdio(folders) => serve::stdio(config, &folders).await,
            Command::Background(folders) => serve::background(config, &folders).await,
            Command::Index { folders, full, json } => serve::index(config, &folders, full, json).await,
            Command::Search(args) => query::search(config, args).await,
            Command::Get(args) => query::get(config, args).await,
            Command::Recent(args) => query::recent(config, args).await,
        }
    })
}
