//! Everything that touches a source's folder or parses its documents, done in child processes.
//!
//! A call into a dead network mount can block beyond SIGKILL, so the server never makes one. It sends [`Op`]s to a
//! worker that holds no lock, and stops waiting when the worker stops answering. This crate reports what it sees, and
//! `ymem_sync` decides what that means. Internal to ymem: no stable API.

mod access_lists;
pub mod batches;
#[cfg(feature = "fake")]
pub mod fake;
mod folder;
mod frame;
mod lock;
mod mounts;
mod parser;
mod permits;
mod process;
mod protocol;
mod reading;
pub mod rules;
mod sandbox;
mod session;
pub mod steps;
mod watcher;
mod worker;
mod writing;

use std::process::ExitCode;

pub use folder::FolderBackend;
pub use lock::{Lock, Locker, Sightings, TIMEOUTS_TO_WAIT, is_lock_name, is_own_name, lock_path};
pub use mounts::{Mount, real_path_without_blocking};
pub use permits::{CpuPermits, Permit};
pub use protocol::{Content, Entry, Fault, FaultKind, Kind, Meta, Op, OuterLists, Reply, Resolved, Root};
pub use sandbox::{Limits, Sandbox, TakeMember, Task};
pub use session::{Backend, Event, Listener, Session, Ticket};
pub use watcher::{Hint, Watcher};

/// Runs this process as a worker if that is what it was started as. Every `main` calls this first.
pub fn run_if_worker() -> Option<ExitCode> {
    let role = std::env::args_os().nth(1)?;
    match role.to_str()? {
        worker::ARGUMENT => worker::serve(),
        watcher::ARGUMENT => watcher::serve(),
        parser::ARGUMENT => parser::serve(),
        _ => return None,
    }
    Some(ExitCode::SUCCESS)
}

/// `path` as a path inside the source at `root`, if it is one.
pub fn relative(path: &std::path::Path, root: &std::path::Path) -> Option<String> {
    let names: Option<Vec<&str>> = path.strip_prefix(root).ok()?.iter().map(|name| name.to_str()).collect();
    Some(names?.join("/"))
}
