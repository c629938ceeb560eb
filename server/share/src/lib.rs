//! Backends that reach a share by its address, over SMB or WebDAV, with no mount.
//!
//! They run in the server itself, since a socket can always be given up on. A [`ShareBackend`] keeps one client, and
//! runs each operation on a thread of a pool. Internal to ymem: no stable API.

mod backend;
mod client;
mod dav;
mod operations;
mod sign_in;
mod smb;

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
use ymem_backend::{Fault, FaultKind};

pub use crate::backend::ShareBackend;

/// Drives the SMB connections, and has the pool of threads. It is apart from the server's own, so that neither waits
/// for the other.
fn runtime() -> Result<&'static Runtime, Fault> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
        let idle = std::time::Duration::from_secs(1);
        Builder::new_multi_thread().worker_threads(1).thread_name("share").thread_keep_alive(idle).enable_all().build()
    });
    RUNTIME.as_ref().map_err(|error| Fault::new(FaultKind::Io, format!("cannot start a thread: {error}")))
}
