//! Calls a ymem server: the owner of a data folder through its local socket, or any server at a URL.
//!
//! The command lines and `ymem stdio` reach every use case this way. Internal to ymem: no stable API.

mod client;
mod local;
mod remote;
pub mod socket;

pub use client::{ADMIN_HEADER, Client, Method};
pub use local::{BACKGROUND_LOG, InProcessServer, Launch, ask_to_yield, claim, detach, live_owner};
pub use remote::{Unreachable, base_url};
