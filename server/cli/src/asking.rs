//! The options of every command that asks a server.

use clap::Args;

#[derive(Args)]
pub struct Asking {
    /// Ask the server at this address, with $YMEM_TOKEN if set
    #[arg(long)]
    pub url: Option<String>,
    /// Print the tool's JSON
    #[arg(long)]
    pub json: bool,
}
