//! SMB 2 and 3. The library signs and encrypts, and this module builds the requests.

mod connect;
mod faults;
mod negotiation;
mod reading;
mod requests;
mod security;
mod watch;
mod writing;

use std::time::Duration;

use smb2::Tree;
use smb2::client::connection::Connection;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use ymem_acl::AccessList;
use ymem_backend::{Entry, Fault, Listener, Meta, OuterLists};
use ymem_config::Share;

use self::requests::Requests;
use crate::client::{Client, Fetched, Heartbeat};
use crate::sign_in::{Credentials, Failure};

pub(crate) struct Smb {
    requests: Requests,
    /// The source's root within the share.
    root: String,
    watch: Option<JoinHandle<()>>,
}

impl Smb {
    /// A `listener` hears of every change below the root from now on.
    pub fn connect(
        share: &Share,
        credentials: Credentials,
        timeout: Duration,
        give_up_after: Duration,
        listener: Option<Listener>,
    ) -> Result<Self, Failure> {
        let runtime: &Runtime = crate::runtime()?;
        let (name, root) = share.url.path.split_once('/').unwrap_or((&share.url.path, ""));
        let connecting = connect::to_share(share.url.host_and_port(), name, credentials, timeout);
        let (connection, tree): (Connection, Tree) = runtime.block_on(connecting)?;
        connection.set_response_timeout(Some(give_up_after));
        let watch =
            listener.and_then(|listener| runtime.block_on(watch::start(connection.clone(), &tree, root, listener)));
        Ok(Self { requests: Requests::new(runtime, connection, tree), root: root.to_owned(), watch })
    }

    /// A path of the source as a path of the share.
    fn in_share(&self, path: &str) -> String {
        ymem_model::join(&self.root, path).trim_end_matches('/').to_owned()
    }
}

impl Drop for Smb {
    fn drop(&mut self) {
        self.watch.as_ref().inspect(|watch| watch.abort());
    }
}

impl Client for Smb {
    fn list(&self, dir: &str, heartbeat: Heartbeat<'_>) -> Result<Vec<Entry>, Fault> {
        reading::list(&self.requests, &self.in_share(dir), heartbeat)
    }

    fn stat(&self, path: &str) -> Result<Meta, Fault> {
        reading::stat(&self.requests, &self.in_share(path))
    }

    fn read(&self, path: &str, limit: u64, heartbeat: Heartbeat<'_>) -> Result<Fetched, Fault> {
        reading::read(&self.requests, &self.in_share(path), limit, heartbeat)
    }

    fn read_part(&self, path: &str, offset: u64, length: u64, heartbeat: Heartbeat<'_>) -> Result<Fetched, Fault> {
        reading::read_part(&self.requests, &self.in_share(path), offset..offset + length, heartbeat)
    }

    fn access_list(&self, path: &str) -> Result<AccessList, Fault> {
        security::access_list(&self.requests, &self.in_share(path))
    }

    fn outer_lists(&self) -> Result<OuterLists, Fault> {
        security::outer_lists(&self.requests, &self.root)
    }

    fn create_folder(&self, dir: &str) -> Result<(), Fault> {
        writing::create_folder(&self.requests, &self.in_share(dir))
    }

    fn remove_folder(&self, dir: &str) -> Result<(), Fault> {
        writing::remove(&self.requests, &self.in_share(dir), requests::FOLDER)
    }

    fn create_file(&self, path: &str, bytes: &[u8], like: Option<&str>, heartbeat: Heartbeat<'_>) -> Result<(), Fault> {
        let like = like.map(|like| self.in_share(like));
        writing::create_file(&self.requests, &self.in_share(path), bytes, like.as_deref(), heartbeat)
    }

    fn rename(&self, from: &str, to: &str, replaces: bool) -> Result<(), Fault> {
        writing::rename(&self.requests, &self.in_share(from), &self.in_share(to), replaces)
    }

    fn remove_file(&self, path: &str) -> Result<(), Fault> {
        writing::remove(&self.requests, &self.in_share(path), requests::FILE)
    }
}
