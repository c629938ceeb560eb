//! Looks at folders and shares before they are served, and for `ymem-config doctor`. No check can hang, and
//! none writes to a source.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use ymem_backend::{Backend, Fault, FaultKind, FolderBackend, Meta, Root};
use ymem_config::{Address, OpenSearch, Share, SourceConfig};
use ymem_index::side_by_side;
use ymem_model::counted;
use ymem_opensearch::{Cluster, ClusterState};
use ymem_share::ShareBackend;

/// This is the first version that can filter by a bitmap.
const OLDEST_OPENSEARCH: [u32; 2] = [2, 17];
const LITTLE_SPACE: u64 = 1 << 30;
const NO_SPACE: u64 = 50 << 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    pub level: Level,
    pub message: String,
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(message: impl Into<String>) -> Self {
        Self { level: Level::Ok, message: message.into(), fix: None }
    }

    pub fn warning(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Warning, message: message.into(), fix: Some(fix.into()) }
    }

    pub fn problem(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Problem, ..Self::warning(message, fix) }
    }
}

pub fn check_source(source: &SourceConfig, timeout: Duration) -> Finding {
    match &source.address {
        Address::Folder { dir } => check_folder(dir, source.writable, timeout),
        Address::Share(share) => check_share(share, timeout),
        Address::Server(remote) => check_server(source, remote),
    }
}

fn check_server(source: &SourceConfig, remote: &ymem_config::Remote) -> Finding {
    let probed = ymem_remote::RemoteSource::new(source, remote);
    probed.probe();
    match probed.last_known(false).unavailable_reason {
        None => Finding::ok(format!("{} can be read", source.address)),
        Some(reason) => Finding::problem(format!("{}: {reason}", source.address), "mend that, and it will be searched"),
    }
}

/// Asks each node on its own, since the server passes over one that fails.
pub fn check_cluster(config: &OpenSearch, timeout: Duration) -> Vec<Finding> {
    let check = |url: &String| {
        let node = Cluster::new(&OpenSearch { urls: vec![url.clone()], ..config.clone() });
        match node.and_then(|node| node.state(Instant::now() + timeout)) {
            Ok(state) => check_node(url, &state, config.replicas),
            Err(error) => Finding::problem(format!("{url} {error}"), error.advice()),
        }
    };
    side_by_side(&config.urls, check)
}

fn check_node(url: &str, state: &ClusterState, replicas: u32) -> Finding {
    let ClusterState { status, number_of_data_nodes: nodes, version } = state;
    let message = format!(
        "{url} is OpenSearch {version}, and its cluster of {} is {status}",
        counted(*nodes as u64, "data node")
    );
    let number: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    match status.as_str() {
        _ if number[..] < OLDEST_OPENSEARCH[..] => Finding::problem(message, "upgrade it to 2.17 or later"),
        "red" => Finding::problem(message, "start the nodes that hold the missing shards"),
        _ if *nodes <= replicas => Finding::warning(message, "add a node, or lower opensearch.replicas"),
        "yellow" => Finding::warning(message, "some replicas are missing; start any node that is down"),
        _ => Finding::ok(message),
    }
}

fn check_share(share: &Share, timeout: Duration) -> Finding {
    let backend = ShareBackend::new(share.clone(), Arc::new(|_| ()), false);
    let listed = backend.open(timeout).and_then(|mut session| session.list(""));
    backend.close();
    match listed {
        Ok(_) => Finding::ok(format!("{} can be read", share.url)),
        Err(fault) => Finding::problem(format!("{}: {fault}", share.url), "mend that, and it will be indexed"),
    }
}

fn check_folder(dir: &Path, writable: bool, timeout: Duration) -> Finding {
    let shown = dir.display();
    let looked = FolderBackend::new(dir, || ())
        .open(timeout)
        .and_then(|mut session| Ok((session.list("")?, session.resolve("")?.meta, session.root().clone())));
    match looked {
        Err(fault) => match fault.kind {
            FaultKind::NotFound => Finding::problem(
                format!("{shown} does not exist or is no folder"),
                "mount or create it, and it will be indexed",
            ),
            FaultKind::Denied => Finding::problem(
                format!("{shown} may not be read by the server's user"),
                "give that user read access; for an SMB share, mount it with uid= set to that user",
            ),
            _ => Finding::problem(
                format!("{shown} cannot be reached ({fault})"),
                "check the NAS and mount it again, and it will be indexed",
            ),
        },
        Ok((_, _, root)) if !root.unmounted.is_empty() => Finding::problem(
            format!("in {shown}, {:?} is in fstab but is not mounted", root.unmounted[0]),
            "run `sudo mount -a`",
        ),
        Ok((_, Some(meta), _)) if writable && !mode_allows_writing(meta) => Finding::warning(
            format!("{shown} is set as writable, but its permissions do not let the server's user write"),
            "give that user write access, or make the source --readonly",
        ),
        Ok((entries, ..)) if entries.iter().all(|entry| entry.name.starts_with('.')) => {
            Finding::warning(format!("{shown} is empty"), "if it is a share, it may not be mounted")
        }
        Ok((_, _, root)) => Finding::ok(format!(
            "{shown} can be read, on {}",
            if root.on_local_disk { "a local disk" } else { "a network mount" }
        )),
    }
}

#[cfg(unix)]
fn mode_allows_writing(meta: Meta) -> bool {
    use rustix::process::{getegid, geteuid, getgroups};
    let in_group =
        getgroups().unwrap_or_default().into_iter().chain([getegid()]).any(|group| group.as_raw() == meta.gid);
    let bit = if geteuid().as_raw() == meta.uid {
        0o200
    } else if in_group {
        0o020
    } else {
        0o002
    };
    geteuid().is_root() || meta.mode & bit != 0
}

/// A folder's read-only attribute does not stop writes on Windows.
#[cfg(not(unix))]
fn mode_allows_writing(_: Meta) -> bool {
    true
}

/// Checks the data folder's disk, permissions and free space. The folder need not exist yet.
pub fn check_data_dir(dir: &Path, timeout: Duration) -> Vec<Finding> {
    let shown = dir.display();
    let elsewhere = "`ymem-config config set data_dir DIR`, with DIR on a local disk";
    let NearestFolder { place, meta, root } = match nearest_folder(dir, timeout) {
        Ok(Some(nearest)) => nearest,
        Ok(None) => return vec![Finding::problem(format!("{shown} is on no drive that is there"), elsewhere)],
        Err(fault) => {
            let fix = format!("run this as the server's user or with sudo, or {elsewhere}");
            return vec![Finding::problem(format!("{shown} cannot be opened ({fault})"), fix)];
        }
    };
    // Without a mount table, `on_local_disk` is reliable only on Windows.
    if !root.on_local_disk && (root.mount.is_some() || cfg!(windows)) {
        return vec![Finding::problem(
            format!("{shown} is on a network mount, where an outage takes the stored copies too and can damage them"),
            elsewhere,
        )];
    }
    let rights = match meta {
        Some(meta) if !mode_allows_writing(meta) => Finding::problem(
            format!("{} cannot be written by the server's user", place.display()),
            "chown it to that user",
        ),
        Some(meta) if cfg!(unix) && place == dir && meta.mode & 0o077 != 0 => Finding::problem(
            format!("{shown} is open to other users, and holds every source's text"),
            format!("chmod 700 {shown}"),
        ),
        _ => Finding::ok(format!("{shown} is private, on a local disk")),
    };
    vec![rights, check_space(place, format!("free some space, or {elsewhere}"))]
}

/// A folder that exists, at or above the one that was asked for.
struct NearestFolder<'a> {
    place: &'a Path,
    meta: Option<Meta>,
    root: Root,
}

/// `None` if neither `dir` nor any folder above it exists.
fn nearest_folder(dir: &Path, timeout: Duration) -> Result<Option<NearestFolder<'_>>, Fault> {
    for place in dir.ancestors() {
        let looked = FolderBackend::new(place, || ()).open(timeout).and_then(|mut session| {
            let meta = session.resolve("")?.meta;
            Ok(NearestFolder { place, meta, root: session.root().clone() })
        });
        match looked {
            Ok(nearest) => return Ok(Some(nearest)),
            Err(fault) if fault.kind == FaultKind::NotFound => {}
            Err(fault) => return Err(fault),
        }
    }
    Ok(None)
}

fn check_space(place: &Path, fix: String) -> Finding {
    let free_bytes = match fs4::available_space(place) {
        Ok(bytes) => bytes,
        Err(error) => return Finding::warning(format!("its free space is unknown ({error})"), "check the disk"),
    };
    let message = format!("{} MB of its disk are free", free_bytes >> 20);
    if free_bytes < NO_SPACE {
        Finding::problem(format!("only {message}"), fix)
    } else if free_bytes < LITTLE_SPACE {
        Finding::warning(format!("only {message}"), fix)
    } else {
        Finding::ok(message)
    }
}
