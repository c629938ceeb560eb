//! The worker process: takes requests from stdin, and runs each on a thread, since any of them may block.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::path::Path;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::protocol::{Ask, Message, Request, Response};
use crate::reading::{self, Heartbeat, OpenRoot};
use crate::{Fault, FaultKind, Op, OuterLists, Reply, access_lists, frame, writing};

pub(crate) const ARGUMENT: &str = "--internal-source-worker";
const HEARTBEAT: Duration = Duration::from_millis(200);
const STACK_BYTES: usize = 256 << 10;
const PART_BYTES: usize = 512 << 10;
const STALE_RETRIES: usize = 10;

/// A session is `None` while its root is being opened.
static SESSIONS: LazyLock<Mutex<HashMap<u64, Option<Arc<OpenRoot>>>>> = LazyLock::new(Mutex::default);
/// Threads that wait for work, less the requests that wait for a thread.
static SPARE_THREADS: AtomicIsize = AtomicIsize::new(0);

/// Returns when the server closes the pipe or dies. Threads that are stuck end with the process.
pub(crate) fn serve() {
    let (queue, requests) = crossbeam_channel::unbounded::<Request>();
    let mut input = BufReader::with_capacity(64 << 10, std::io::stdin().lock());
    while let Ok(request) = frame::read::<Request>(&mut input) {
        match request.ask {
            Ask::Close => {
                let root = SESSIONS.lock().remove(&request.session);
                // Even closing can block, and the next request may be for another source.
                let _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(root));
                continue;
            }
            Ask::Open { .. } => drop(SESSIONS.lock().insert(request.session, None)),
            Ask::Op(_) => {}
        }
        if SPARE_THREADS.fetch_sub(1, Ordering::SeqCst) <= 0 {
            let requests = requests.clone();
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            if thread.spawn(move || requests.into_iter().for_each(answer)).is_ok() {
                SPARE_THREADS.fetch_add(1, Ordering::SeqCst);
            }
        }
        let _ = queue.send(request);
    }
}

fn answer(Request { session, ticket, ask }: Request) {
    let respond = |message| send(&Response { session, ticket, message });
    let mut last = Instant::now();
    let mut heartbeat = || {
        if last.elapsed() >= HEARTBEAT {
            last = Instant::now();
            respond(Message::Moving);
        }
    };
    let mut outcome = match ask {
        Ask::Close => return,
        Ask::Open { dir } => reading::open(Path::new(&dir)).map(|open| {
            let root = open.root.clone();
            SESSIONS.lock().entry(session).and_modify(|slot| *slot = Some(Arc::new(open)));
            Reply::Root(root)
        }),
        Ask::Op(op) => {
            let open = SESSIONS.lock().get(&session).cloned().flatten();
            open.ok_or_else(|| Fault::new(FaultKind::Io, "the session is closed"))
                .and_then(|open| run(&open, op, &mut heartbeat))
        }
    };
    if let Ok(Reply::Content(content)) = &mut outcome
        && let Some(bytes) = content.bytes.take_if(|bytes| bytes.len() > PART_BYTES)
    {
        for part in bytes.chunks(PART_BYTES) {
            respond(Message::Part { bytes: part.to_vec(), total: bytes.len() });
        }
    }
    SPARE_THREADS.fetch_add(1, Ordering::SeqCst);
    respond(Message::Done(outcome));
}

/// Ends the process if the server cannot be reached. The frame is made first, so that other threads wait less.
fn send(response: &Response) {
    let mut bytes = Vec::new();
    if frame::write(&mut bytes, response).is_err() {
        std::process::exit(1);
    }
    let mut output = std::io::stdout().lock();
    if output.write_all(&bytes).and_then(|()| output.flush()).is_err() {
        std::process::exit(1);
    }
}

/// Over NFS, an open file goes stale when another machine renames a new one over it. The path then leads to the new one.
fn retry_if_stale<T>(mut look: impl FnMut() -> Result<T, Fault>) -> Result<T, Fault> {
    for _ in 0..STALE_RETRIES {
        match look() {
            Err(fault) if fault.kind == FaultKind::Stale => {}
            outcome => return outcome,
        }
    }
    look()
}

fn run(open: &OpenRoot, op: Op, heartbeat: Heartbeat<'_>) -> Result<Reply, Fault> {
    Ok(match op {
        Op::Probe => Reply::Root(reading::open(&open.configured)?.root),
        Op::List { dir } => Reply::Listing(open.list(&dir, heartbeat)?),
        Op::Stat { dir, names } => Reply::Stats(open.stat(&dir, &names, heartbeat)?),
        Op::AccessLists { dir, names } => Reply::AccessLists(access_lists::read(open, &dir, &names, heartbeat)?),
        Op::OuterLists => Reply::OuterLists(OuterLists::default()),
        Op::Resolve { path } => Reply::Resolved(retry_if_stale(|| open.resolve(&path))?),
        Op::Read { path, limit } => Reply::Content(retry_if_stale(|| open.read(&path, limit, heartbeat))?),
        Op::ReadPart { path, offset, length } => {
            Reply::Content(retry_if_stale(|| open.read_part(&path, offset, length, heartbeat))?)
        }
        Op::DropCache { path } => {
            open.drop_cache(&path);
            Reply::Done
        }
        Op::CreateFolders { dir } => writing::create_folders(open, &dir).map(|()| Reply::Done)?,
        Op::CreateFolder { dir } => writing::create_folder(open, &dir).map(|()| Reply::Done)?,
        Op::RemoveFolder { dir } => open.dir.remove_dir(dir).map(|()| Reply::Done)?,
        Op::SyncFolder { dir } => writing::sync_folder(open, &dir).map(|()| Reply::Done)?,
        Op::Stage { temp, bytes, like } => {
            writing::stage(open, &temp, &bytes, like.as_deref(), heartbeat).map(|()| Reply::Done)?
        }
        Op::Rename { from, to, moving, replacing } => {
            writing::rename(open, &from, &to, moving, replacing).map(|()| Reply::Done)?
        }
        Op::Remove { path } => open.dir.remove_file(path).map(|()| Reply::Done)?,
    })
}
