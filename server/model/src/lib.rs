//! What the other crates say to each other: paths, times, refusals, notices, and the arguments and results of the
//! use cases.
//!
//! It is plain data that touches no disk. Internal to ymem: no stable API.

mod digest;
mod path;
mod plural;
mod refusal;
pub mod time;
mod zone;

pub use digest::digest;
pub use path::{DocPath, ancestors, is_within, join, new_name_problem, split};
pub use plural::counted;
pub use refusal::{Code, Refusal};
pub use zone::{AGENTS, ARCHIVE, KV, PRIVATE, RECORDS, TASKS, TIMELINE, Zone, agent_file, is_owners_folder};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub type Result<T> = std::result::Result<T, Refusal>;

/// How many threads can run at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
