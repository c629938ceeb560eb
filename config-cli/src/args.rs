//! The arguments of `ymem-config`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand};

use crate::clients::entries::Target;
use crate::service::manager::Manager;

const EXAMPLES: &str = "\
Examples:
  ymem-config source add docs --dir /mnt/nas/docs --readonly
  ymem-config source add team --url smb://nas/team --user svc --readonly
  ymem-config config set poll_interval 300
  ymem-config token new --agent claude
  ymem-config client install --target cursor
  ymem-config status

A running server applies changes by itself, except to host, port, tls and data_dir.
An invalid change exits 2 and leaves the file as it was.";

/// Manage ymem's sources, settings, tokens and server.
#[derive(Parser)]
#[command(name = "ymem-config", version, after_help = EXAMPLES)]
pub struct Cli {
    /// The config file [default: $YMEM_CONFIG, else ~/.ymem/config.json]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// For a server started as `ymem serve DIR…`: each of its folders
    #[arg(long, global = true, value_name = "DIR")]
    pub served: Vec<PathBuf>,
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
    Source(Box<SourceCommand>),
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
    /// Start the server in the background, or through its service
    Start,
    /// Stop the server
    Stop,
    /// Stop the server and start it again
    Restart,
    /// Print the end of the server's log
    Logs {
        /// Go on printing what is added
        #[arg(short, long)]
        follow: bool,
        /// How many lines
        #[arg(short = 'n', long, default_value_t = 100)]
        lines: usize,
    },
    /// Check the config, mounts, permissions, limits, port and disk, and say how to mend each fault. Exits 1 if one needs mending
    Doctor {
        /// Also say who this token makes its holder, or why it is refused. With no value, or -, it is read from stdin
        #[arg(long, num_args = 0..=1, default_missing_value = "-")]
        token: Option<String>,
    },
    /// Issue, list and revoke agents' tokens
    #[command(subcommand)]
    Token(TokenCommand),
    /// Find out who may see what
    #[command(subcommand)]
    Access(AccessCommand),
    /// Set up HTTPS
    #[command(subcommand)]
    Tls(TlsCommand),
    /// Export, import and purge agents' memory
    Memory {
        #[command(flatten)]
        store: MemoryStore,
        #[command(subcommand)]
        command: MemoryCommand,
    },
    /// Let one agent read what is private to another. It can never change it
    Grant {
        reader: String,
        owner: String,
        /// Take the grant back
        #[arg(long)]
        revoke: bool,
        #[command(flatten)]
        store: MemoryStore,
    },
    /// Turn myMemory's multi_user into a private source and a token for each user
    ImportUsers,
    /// List writes, refusals and token changes, newest first
    Audit(AuditOptions),
    /// Have the system start the server at boot or logon
    #[command(subcommand)]
    Service(ServiceCommand),
    /// Put ymem into the settings of agents' clients
    #[command(subcommand)]
    Client(ClientCommand),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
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
    /// Add a folder or a share and index it, or add a source of another ymem server
    #[command(group(ArgGroup::new("address").required(true).args(["dir", "url", "server"])))]
    #[command(group(ArgGroup::new("access").required(true).args(["readonly", "writable"])))]
    Add {
        /// 1 to 64 letters of any script, digits, _ or -
        name: String,
        #[command(flatten)]
        address: AddressOptions,
        #[command(flatten)]
        options: SourceOptions,
    },
    /// Change a source. A new name, or a new address of the same files, reads nothing again
    Edit {
        /// The source's present name
        source: String,
        /// A new name
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        address: AddressOptions,
        /// Remove the rule for this folder; repeat for several
        #[arg(long, value_name = "PATH")]
        remove_rule: Vec<String>,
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
    /// Accept the removals that are on hold, and that the folders which rules have lost are gone
    Confirm {
        /// The source's name
        name: String,
        /// Also accept that its folder is no longer on a mount
        #[arg(long)]
        unmounted: bool,
    },
}

#[derive(Args)]
pub struct AddressOptions {
    /// A folder on this machine, or where a share is mounted
    #[arg(long, conflicts_with_all = ["url", "user", "password_file", "ca_file"])]
    pub dir: Option<PathBuf>,
    /// A share, such as smb://nas/share/folder or davs://nas:5006/folder
    #[arg(long)]
    pub url: Option<String>,
    /// Who signs in to the share, such as svc or 'CORP\svc'. A terminal asks for the password
    #[arg(long)]
    pub user: Option<String>,
    /// A file with the password on its first line
    #[arg(long, value_name = "FILE")]
    pub password_file: Option<PathBuf>,
    /// Another ymem server, such as https://branch:7083
    #[arg(long, value_name = "URL", conflicts_with_all = ["dir", "url", "user", "password_file"])]
    pub server: Option<String>,
    /// What that server calls the source [default: its name here]
    #[arg(long, value_name = "SOURCE", conflicts_with_all = ["dir", "url"])]
    pub remote: Option<String>,
    /// A file with a token of that server on its first line
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dir", "url"])]
    pub token_file: Option<PathBuf>,
    /// A PEM file with the certificate to trust for davs:// or https://, or that of its authority
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
}

#[derive(Args)]
pub struct SourceOptions {
    /// Agents may only read
    #[arg(long, conflicts_with = "writable")]
    pub readonly: bool,
    /// Agents may write notes
    #[arg(long)]
    pub writable: bool,
    /// It holds agent memory: records, tasks and private folders
    #[arg(long)]
    pub memory: bool,
    /// Also search it by meaning, which downloads a model
    #[arg(long)]
    pub semantic: bool,
    /// Its readers may download its files, and see their pages
    #[arg(long)]
    pub downloads: bool,
    /// What is in it; agents see this
    #[arg(long, value_name = "TEXT")]
    pub desc: Option<String>,
    /// Index only what matches; repeat for several, "" for no limit. Replaces the list
    #[arg(long, value_name = "GLOB")]
    pub include: Vec<String>,
    /// Leave out what matches; repeat for several, "" for none. Replaces the list
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Only these agent ids and @groups may read, with commas; "" for everyone. Replaces the list
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    pub readers: Vec<String>,
    /// Only these may write; likewise
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    pub writers: Vec<String>,
    /// Apply --readers and --writers to this folder within the source
    #[arg(long, value_name = "PATH")]
    pub rule: Option<String>,
    /// With mirror, a caller also needs the right on the share
    #[arg(long, value_parser = ["source", "mirror"])]
    pub permissions: Option<String>,
    /// What indexes its text; opensearch needs opensearch.urls in the config
    #[arg(long, value_parser = ["embedded", "opensearch"])]
    pub engine: Option<String>,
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

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new token. It is shown only this once
    New {
        /// Whose it is
        #[arg(long, value_name = "ID")]
        agent: String,
        /// A group that the agent is in; repeat for several
        #[arg(long, value_name = "G", value_delimiter = ',')]
        group: Vec<String>,
        /// Give it the groups and rights of this directory account, for as long as that lasts
        #[arg(long, value_name = "NAME")]
        account: Option<String>,
        /// May read everything, and use /metrics, /reindex and /audit
        #[arg(long)]
        admin: bool,
        /// For another ymem server, which may then pass on its callers' ids and groups
        #[arg(long)]
        delegate: bool,
        /// Such as 12h, 90d, 1y or never [default: 90d]
        #[arg(long, value_name = "TIME")]
        expires: Option<String>,
        /// Replace the agent's present token
        #[arg(long)]
        force: bool,
    },
    /// List who has a token, and until when
    List,
    /// End an agent's token, from its next request on
    Revoke {
        /// Whose
        #[arg(long, value_name = "ID")]
        agent: String,
    },
}

#[derive(Subcommand)]
pub enum AccessCommand {
    /// Say whether an agent may read and write a path, and by which rule or entry
    Explain {
        /// An agent's id, or a person's
        agent: String,
        /// The source's name
        source: String,
        /// A file or a folder
        path: String,
    },
}

#[derive(Subcommand)]
pub enum TlsCommand {
    /// Make a certificate for this machine's names, and say how clients come to trust it
    Init(TlsOptions),
}

#[derive(Args)]
pub struct TlsOptions {
    /// Another name or address that clients use; repeat for several
    #[arg(long, value_name = "NAME")]
    pub name: Vec<String>,
    /// Also set host; 0.0.0.0 lets other machines connect
    #[arg(long, value_name = "ADDRESS")]
    pub host: Option<String>,
    /// Replace the certificate that is set
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct MemoryStore {
    /// The memory source, if there are several
    #[arg(long, global = true, value_name = "NAME")]
    pub source: Option<String>,
    /// The store that `ymem init --project` made in this folder, in place of the config's
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "source")]
    pub project: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Write the whole store, private folders too, to one file
    Export {
        /// Ends in .zip or .json
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Add a store or an export of ymem, yotta-memory, Pocket Memory, LeafMem or shared-memory. A second run adds nothing
    Import {
        /// A folder, zip, tar or file; - reads a statement from each line of stdin
        path: PathBuf,
        /// The owner of private records that name none
        #[arg(long, value_name = "ID")]
        owner: Option<String>,
        /// Share the records of LeafMem's agent scopes
        #[arg(long)]
        shared: bool,
    },
    /// Remove a record, and erase its history and every copy in the data folder. This cannot be undone
    Purge {
        /// Its id or path [default: everything that is already forgotten]
        id: Option<String>,
    },
}

#[derive(Args)]
pub struct AuditOptions {
    /// How many
    #[arg(short = 'n', long, default_value_t = 100)]
    pub limit: u32,
    /// Only this agent's
    #[arg(long, value_name = "ID")]
    pub agent: Option<String>,
    /// Only this source's
    #[arg(long, value_name = "NAME")]
    pub source: Option<String>,
    /// Only this tool, route or command, such as save or token-new
    #[arg(long)]
    pub action: Option<String>,
    /// Only from this date on, or of at most this age (7d)
    #[arg(long, value_name = "TIME", alias = "since")]
    pub after: Option<String>,
    /// Only before this date or age
    #[arg(long, value_name = "TIME")]
    pub before: Option<String>,
    /// Only the paths that have this text
    #[arg(long, value_name = "TEXT")]
    pub path: Option<String>,
    /// Skip this many
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub offset: u32,
    /// Only refusals
    #[arg(long)]
    pub refused: bool,
}

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Install and start it: a systemd unit, a launchd job, or on Windows a logon task
    Install(ServiceOptions),
    /// Stop and remove it. The config and the data stay
    Uninstall(ServiceOptions),
    /// Say whether it is installed and running
    Status,
}

#[derive(Args)]
pub struct ServiceOptions {
    /// For the whole machine, which needs root or an administrator. A Windows service cannot see drive letters
    #[arg(long)]
    pub system: bool,
    /// Print the file and the commands, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// With --dry-run: as for another system
    #[arg(long, requires = "dry_run")]
    pub manager: Option<Manager>,
}

#[derive(Subcommand)]
pub enum ClientCommand {
    /// List the clients, their settings files, and whether ymem is in them
    List,
    /// Add ymem to a client's settings. Everything else in the file stays, and a backup is kept
    Install {
        #[command(flatten)]
        targets: ClientTargets,
        #[command(flatten)]
        connection: ClientConnection,
        /// Also register `ymem hook`, where the client has hooks
        #[arg(long)]
        hooks: bool,
    },
    /// Take ymem out of a client's settings
    Uninstall(ClientTargets),
}

#[derive(Args)]
pub struct ClientTargets {
    /// Repeat for several [default: every client that is found]
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    pub target: Vec<Target>,
    /// Print the entry, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct ClientConnection {
    /// The server's address [default: that of the running server, if it lets this client in; else `ymem stdio`]
    #[arg(long)]
    pub url: Option<String>,
    /// The token to send
    #[arg(long, env = "YMEM_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// The id that the client declares
    #[arg(long, value_name = "ID")]
    pub agent: Option<String>,
    /// Have the client run `ymem stdio`
    #[arg(long)]
    pub stdio: bool,
}
