//! The arguments of `ymem`.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use ymem_api::{Format, Toolset};

use crate::asking::Asking;
use crate::memory::ToolCall;

const EXAMPLES: &str = "\
Examples:
  ymem serve ~/notes /mnt/nas/docs    Serve two folders, read-only
  ymem search \"差旅费怎么提交\"        Ask the running server, or the stored index
  ymem get notes plan.md              Print a document
  ymem remember \"Staging is on 8443\"  Store a fact for every agent
  ymem recall staging                 Get it back

Sources and settings are managed with ymem-config.";

/// Search a team's folders, from AI agents and from the terminal.
#[derive(Parser)]
#[command(name = "ymem", version, after_help = EXAMPLES)]
pub struct Cli {
    /// The config file [default: $YMEM_CONFIG, else ~/.ymem/config.json]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve MCP at /mcp, the console at /, and REST
    ///
    /// With no DIR, serves the sources in the config, and creates a config with one writable source if there is none.
    Serve(Serve),
    /// Speak MCP on stdin and stdout
    ///
    /// Attaches to the running server, or starts one that ends after its last client. Set YMEM_AGENT_ID to name the agent.
    Stdio {
        #[command(flatten)]
        folders: Folders,
        /// Forward to the server at this address, with $YMEM_TOKEN if set
        #[arg(long, conflicts_with = "dirs")]
        url: Option<String>,
        /// Offer only the tools of search, of memory, or of OpenAI's connectors
        #[arg(long, value_name = "search|memory|connector", default_value = "all")]
        tools: Toolset,
        /// Give results as text alone, in pages that clients pass on whole; or with their fields too
        #[arg(long, value_name = "text|both", default_value = "both")]
        format: Format,
    },
    /// Search. Exits 0 if something was found, 1 if nothing, 2 on an error
    Search(Search),
    /// Find files and folders of any kind by name, date or size
    Find(Find),
    /// Print every line that has a text, in documents too
    Grep(Grep),
    /// Print a document, or part of it
    Get(Get),
    /// Run one SELECT over a sheet, a CSV file or a document's table
    QueryTable(QueryTable),
    /// List the most recently changed documents
    Recent(Recent),
    #[command(flatten)]
    Memory(ToolCall),
    /// Register an agent's id in the memory source, so that no other takes it by accident
    Iam {
        id: String,
        /// Take an id that another host or a token holds
        #[arg(long)]
        force: bool,
        /// The memory source, if there are several
        #[arg(long)]
        source: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Create a memory store
    Init {
        /// Make .ymem/ here, which memory commands under this folder use first [default: create the config]
        #[arg(long)]
        project: bool,
    },
    /// Serve a client's lifecycle hook: its JSON on stdin, one line out. Never fails, and ends within 2 s
    Hook(Hook),
    /// Refresh the index once, and say what changed and what was skipped
    Index {
        #[command(flatten)]
        folders: Folders,
        /// Read every file again and rebuild the index
        #[arg(long)]
        full: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Background(Folders),
}

#[derive(Args)]
pub struct Folders {
    /// Use these folders, each named after itself, and leave the config alone
    #[arg(value_name = "DIR")]
    pub dirs: Vec<PathBuf>,
    /// Let agents write to the DIRs
    #[arg(long, requires = "dirs")]
    pub writable: bool,
}

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    pub folders: Folders,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long)]
    pub host: Option<String>,
    /// The port; 0 picks a free one [default: 7083]
    #[arg(long)]
    pub port: Option<u16>,
    /// Ask for no token, from anyone who can reach the port
    #[arg(long)]
    pub no_auth: bool,
    /// Let readers download the files of these folders. On loopback they always may
    #[arg(long, requires = "dirs")]
    pub downloads: bool,
    /// Append the log to this file instead of stderr
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// Run under the Windows service manager
    #[cfg(windows)]
    #[arg(long, hide = true)]
    pub windows_service: bool,
    /// Leave the console, so that closing it does not end the server
    #[cfg(windows)]
    #[arg(long, requires = "log")]
    pub no_console: bool,
    /// The same as `ymem stdio`
    #[arg(long, conflicts_with = "check")]
    pub stdio: bool,
    /// The same as `ymem index`
    #[arg(long)]
    pub check: bool,
}

#[derive(Args)]
pub struct Scope {
    /// Only this source, or several with commas
    #[arg(short, long)]
    pub source: Option<String>,
    /// Only this folder, file or glob
    #[arg(long)]
    pub path: Option<String>,
    /// Only these extensions or kinds, with commas, such as pdf,sheet
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<String>,
    /// Only files from this date on, or of at most this age (7d)
    #[arg(long, value_name = "TIME")]
    pub after: Option<String>,
    /// Only files from before this date
    #[arg(long, value_name = "TIME")]
    pub before: Option<String>,
}

#[derive(Args)]
pub struct Search {
    /// Plain words; put a required phrase in double quotes. With none, the filters list files
    pub query: Vec<String>,
    /// How many hits [default: 10]
    #[arg(short = 'n', long)]
    pub limit: Option<u32>,
    #[command(flatten)]
    pub scope: Scope,
    /// Only notes with all these tags, with commas
    #[arg(long, alias = "tag")]
    pub tags: Vec<String>,
    /// Leave out documents with this word, or under this path (with / or *)
    #[arg(long)]
    pub exclude: Vec<String>,
    /// Skip this many hits
    #[arg(long)]
    pub offset: Option<u32>,
    /// Most hits from one document [default: 2]
    #[arg(long, value_name = "N")]
    pub per_document: Option<u32>,
    /// auto, keyword or semantic [default: auto]
    #[arg(long)]
    pub mode: Option<String>,
    /// A budget of characters for all snippets together
    #[arg(long, value_name = "N")]
    pub max_chars: Option<u32>,
    /// best, newest or oldest [default: best]
    #[arg(long)]
    pub sort: Option<String>,
    /// Count the matching files by source, type, folder, year and tag
    #[arg(long)]
    pub facets: bool,
    /// Show how each score was made
    #[arg(long)]
    pub explain: bool,
    #[command(flatten)]
    pub asking: Asking,
}

#[derive(Args)]
pub struct Find {
    /// Words, part of a name, a glob or pinyin [default: all]
    pub name: Vec<String>,
    #[command(flatten)]
    pub scope: Scope,
    /// Only files of at least this size, such as 20MB
    #[arg(long, value_name = "SIZE")]
    pub min_size: Option<String>,
    /// Only files of at most this size
    #[arg(long, value_name = "SIZE")]
    pub max_size: Option<String>,
    /// best, newest, oldest, largest or name [default: best, or newest with no name]
    #[arg(long)]
    pub sort: Option<String>,
    /// How many [default: 20]
    #[arg(short = 'n', long)]
    pub limit: Option<u32>,
    /// Skip this many
    #[arg(long)]
    pub offset: Option<u32>,
    #[command(flatten)]
    pub asking: Asking,
}

#[derive(Args)]
pub struct Grep {
    /// The exact text to find within a line
    pub pattern: String,
    /// Read the pattern as a regex
    #[arg(short = 'E', long)]
    pub regex: bool,
    /// Tell capitals from small letters
    #[arg(long)]
    pub case_sensitive: bool,
    #[command(flatten)]
    pub scope: Scope,
    /// Lines to show before and after each
    #[arg(short = 'C', long, value_name = "N")]
    pub context: Option<u32>,
    /// Print each file's count in place of its lines
    #[arg(short, long)]
    pub count_only: bool,
    /// How many lines [default: 100]
    #[arg(short = 'n', long)]
    pub limit: Option<u32>,
    /// Go on from an earlier page
    #[arg(long)]
    pub cursor: Option<String>,
    #[command(flatten)]
    pub asking: Asking,
}

#[derive(Args)]
pub struct Get {
    /// The source's name
    pub source: String,
    /// The path inside it; .md is optional
    pub path: String,
    /// The first character, from 0
    #[arg(long)]
    pub offset: Option<u32>,
    /// Most characters to print [default: max_doc_chars]
    #[arg(long)]
    pub limit: Option<u32>,
    /// The first line, from 1
    #[arg(long, value_name = "N")]
    pub line_start: Option<u32>,
    /// The last line
    #[arg(long, value_name = "N")]
    pub line_end: Option<u32>,
    /// Only the section under this heading
    #[arg(long)]
    pub heading: Option<String>,
    /// Only this place, such as "page 3" or "sheet Budget"
    #[arg(long)]
    pub location: Option<String>,
    /// Print its headings in place of its text
    #[arg(long)]
    pub outline: bool,
    /// Print the diff from another path, or from a kept version
    #[arg(long, value_name = "PATH|VERSION")]
    pub compare: Option<String>,
    /// List the changes that were made through ymem
    #[arg(long)]
    pub history: bool,
    /// Print this kept version
    #[arg(long)]
    pub version: Option<String>,
    #[command(flatten)]
    pub asking: Asking,
}

#[derive(Args)]
pub struct QueryTable {
    /// The source's name
    pub source: String,
    /// The path inside it
    pub path: String,
    /// One SELECT over the table t [default: show each table's first rows]
    pub sql: Option<String>,
    /// The sheet's name [default: the first]
    #[arg(long)]
    pub sheet: Option<String>,
    /// The table's number in the file, from 1
    #[arg(long, value_name = "N")]
    pub table: Option<u32>,
    /// Most rows [default: 100]
    #[arg(short = 'n', long)]
    pub limit: Option<u32>,
    #[command(flatten)]
    pub asking: Asking,
}

#[derive(Args)]
pub struct Recent {
    /// How many [default: 10]
    #[arg(short = 'n', long)]
    pub limit: Option<u32>,
    /// Only this source, or several with commas
    #[arg(short, long)]
    pub source: Option<String>,
    #[command(flatten)]
    pub asking: Asking,
}

#[derive(Args)]
pub struct Hook {
    /// session-start, prompt or stop
    pub event: String,
    /// The agent's id [default: $YMEM_AGENT_ID]
    #[arg(long, value_name = "ID")]
    pub agent: Option<String>,
    /// Ask the server at this address
    #[arg(long)]
    pub url: Option<String>,
    /// Read the token from this file [default: $YMEM_TOKEN]
    #[arg(long, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
    /// The memory source, if there are several
    #[arg(long)]
    pub source: Option<String>,
}
