//! Carries out an [`Op`] with what a [`Client`] can do.

use jiff::Timestamp;
use ymem_backend::{Content, Fault, FaultKind, Meta, Op, Reply, Resolved, Root};
use ymem_model::{join, split};

use crate::client::{Client, Fetched, Heartbeat};

/// WebDAV gives times in seconds, and some file systems keep them as coarse as 2 s.
const MTIME_STEP_NS: u128 = 2_000_000_000;

pub(crate) fn run(client: &dyn Client, root: &Root, op: Op, heartbeat: Heartbeat<'_>) -> Result<Reply, Fault> {
    let done = |outcome: Result<(), Fault>| outcome.map(|()| Reply::Done);
    match op {
        Op::Probe => client.stat("").map(|_| Reply::Root(root.clone())),
        Op::List { dir } => client.list(&dir, heartbeat).map(Reply::Listing),
        Op::Stat { dir, names } => each(&dir, &names, heartbeat, |path| client.stat(path)).map(Reply::Stats),
        Op::AccessLists { dir, names } => {
            each(&dir, &names, heartbeat, |path| client.access_list(path)).map(Reply::AccessLists)
        }
        Op::OuterLists => client.outer_lists().map(Reply::OuterLists),
        // The server follows its links itself.
        Op::Resolve { path } => Ok(Reply::Resolved(Resolved { meta: look_at(client, &path)?, path })),
        Op::Read { path, limit } => client.read(&path, limit, heartbeat).map(content).map(Reply::Content),
        Op::ReadPart { path, offset, length } => {
            client.read_part(&path, offset, length, heartbeat).map(content).map(Reply::Content)
        }
        Op::DropCache { .. } | Op::SyncFolder { .. } => Ok(Reply::Done),
        Op::CreateFolders { dir } => done(create_folders(client, &dir)),
        Op::CreateFolder { dir } => done(client.create_folder(&dir)),
        Op::RemoveFolder { dir } => done(client.remove_folder(&dir)),
        Op::Stage { temp, bytes, like } => done(client.create_file(&temp, &bytes, like.as_deref(), heartbeat)),
        Op::Rename { from, to, moving, replacing } => {
            moving.map_or(Ok(()), |meta| expect(client, &from, meta))?;
            replacing.map_or(Ok(()), |meta| expect(client, &to, meta))?;
            done(client.rename(&from, &to, replacing.is_some()))
        }
        Op::Remove { path } => done(client.remove_file(&path)),
    }
}

/// Asks about each name in `dir`. A lost connection fails all of them, so that it is not taken for a file's own fault.
fn each<T>(
    dir: &str,
    names: &[String],
    heartbeat: Heartbeat<'_>,
    ask: impl Fn(&str) -> Result<T, Fault>,
) -> Result<Vec<Result<T, Fault>>, Fault> {
    let ask_one = |name: &String| {
        heartbeat();
        match ask(join(dir, name).trim_end_matches('/')) {
            Err(fault) if fault.kind == FaultKind::Stalled => Err(fault),
            answer => Ok(answer),
        }
    };
    names.iter().map(ask_one).collect()
}

/// `None` if nothing is there.
pub(crate) fn look_at(client: &dyn Client, path: &str) -> Result<Option<Meta>, Fault> {
    match client.stat(path) {
        Err(fault) if fault.kind == FaultKind::NotFound => Ok(None),
        meta => meta.map(Some),
    }
}

fn content(Fetched { meta, bytes, has_changed }: Fetched) -> Content {
    let is_fresh = Timestamp::now().as_nanosecond().abs_diff(meta.mtime_ns.into()) < MTIME_STEP_NS;
    Content { meta, unsettled: bytes.is_some() && (has_changed || is_fresh), bytes }
}

/// No cache is in the way, so the change time counts too. It tells two edits within a second apart.
fn expect(client: &dyn Client, path: &str, expected: Meta) -> Result<(), Fault> {
    match look_at(client, path)? {
        Some(meta) if (Meta { inode: expected.inode, ..meta }) == expected => Ok(()),
        _ => Err(Fault::new(FaultKind::Changed, "someone else changed the file")),
    }
}

/// Never creates the root.
fn create_folders(client: &dyn Client, dir: &str) -> Result<(), Fault> {
    if look_at(client, dir)?.is_some() {
        return Ok(());
    }
    if dir.is_empty() {
        return Err(Fault::new(FaultKind::NotFound, "the source's folder is gone"));
    }
    create_folders(client, split(dir).0)?;
    match client.create_folder(dir) {
        Err(fault) if fault.kind == FaultKind::Changed => Ok(()),
        created => created,
    }
}
