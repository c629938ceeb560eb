//! The arguments of `ymem-config`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  ymem-config source add docs --dir /mnt/nas/docs --readonly
  ymem-config config set poll_interval 300
  ymem-config status

A running server applies changes by itself, except to host, port and data_dir.
An invalid change exits 2 and leaves the file as it was.";

/// Manage ymem's sources and settings.
#[derive(Parser)]
#[command(name = "ymem-config", version, after_help = EXAMPLES)]
pub struct Cli {
    /// The config file [default: $YMEM_CONFIG, else ~/.ymem/config.json]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print listings as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Accepted for myMemory's scripts; changes need no restart
    #[arg(long = "restart", global = true, hide = true)]
    _restart: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// List, add, change and remove the folders that are served
    #[command(subcommand)]
    Source(SourceCommand),
    /// Show and change settings
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Scan the sources now
    Reindex {
        /// Read every file again and rebuild the index
        #[arg(long)]
        full: bool,
        /// Only this source
        #[arg(long, value_name = "NAME")]
        source: Option<String>,
        /// Wait for a running server to finish, and print what changed
        #[arg(long)]
        wait: bool,
    },
    /// Show whether a server is running, and each source's state
    Status,
    /// List the writes that agents made, with the versions that were kept
    History {
        /// The source's name
        source: String,
        /// Only this file
        path: Option<String>,
        /// How many, newest first
        #[arg(short = 'n', long, default_value_t = 50)]
        limit: u32,
    },
    /// Put back a kept version of a file. What it replaces is kept too
    Restore {
        /// The source's name
        source: String,
        /// The file
        path: String,
        /// A version from `history`, or its start [default: the newest that differs from the file]
        #[arg(long, value_name = "V")]
        version: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum SourceCommand {
    /// List the sources in the config
    List,
    /// Add a folder and index it
    #[command(group(ArgGroup::new("access").required(true).args(["readonly", "writable"])))]
    Add {
        /// 1 to 64 letters of any script, digits, _ or -
        name: String,
        /// The folder; mount a share first
        #[arg(long)]
        dir: PathBuf,
        #[command(flatten)]
        options: SourceOptions,
        /// Not in this version
        #[arg(long, hide = true)]
        memory: bool,
    },
    /// Change a source. A new name, or a new address of the same files, reads nothing again
    Edit {
        /// The source's present name
        source: String,
        /// A new name
        #[arg(long)]
        name: Option<String>,
        /// A new folder
        #[arg(long)]
        dir: Option<PathBuf>,
        #[command(flatten)]
        options: SourceOptions,
    },
    /// Stop serving a source. Its files are never touched
    Remove {
        /// The source's name
        name: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Accept the removals that are on hold
    Confirm {
        /// The source's name
        name: String,
        /// Also accept that its folder is no longer on a mount
        #[arg(long)]
        unmounted: bool,
    },
}

#[derive(Args)]
pub struct SourceOptions {
    /// Agents may only read
    #[arg(long, conflicts_with = "writable")]
    pub readonly: bool,
    /// Agents may write notes
    #[arg(long)]
    pub writable: bool,
    /// What is in it; agents see this
    #[arg(long, value_name = "TEXT")]
    pub desc: Option<String>,
    /// Index only what matches; repeat for several, "" for no limit. Replaces the list
    #[arg(long, value_name = "GLOB")]
    pub include: Vec<String>,
    /// Leave out what matches; repeat for several, "" for none. Replaces the list
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    #[command(flatten)]
    pub scoring: ScoringOptions,
}

#[derive(Args)]
pub struct ScoringOptions {
    /// Set a scoring field, as in recency_bonus=0
    #[arg(long, value_name = "K=V")]
    pub scoring: Vec<String>,
    /// Return a scoring field, or all, to its default
    #[arg(long, value_name = "K|all")]
    pub reset_scoring: Vec<String>,
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Print the settings in force, or one of them
    Get {
        /// Such as port, scoring.recency_bonus or sources.NAME.exclude
        key: Option<String>,
    },
    /// Change one setting
    Set {
        /// Such as port, scoring.recency_bonus or sources.NAME.exclude
        key: String,
        /// JSON or plain text; a list may be given with commas; null returns to the default
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Change the scoring of all sources
    #[command(arg_required_else_help = true)]
    Edit(ScoringOptions),
}
