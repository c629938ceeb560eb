//! Change notification. It only brings a scan forward: polling finds whatever it misses.

use std::collections::BTreeSet;
use std::time::Duration;

use smb2::client::connection::Connection;
use smb2::types::status::NtStatus;
use smb2::{Tree, Watcher};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};
use ymem_backend::{Event, Listener};

/// An editor's save is several events; they are reported together once they stop.
const QUIET: Duration = Duration::from_millis(200);
const LONGEST_DELAY: Duration = Duration::from_secs(1);
/// Past this many paths a full scan is cheaper.
const MAX_PATHS: usize = 10_000;

/// Watches all below `root`, until the connection ends or the task is aborted. `None` if the server cannot.
pub(super) async fn start(
    mut connection: Connection,
    tree: &Tree,
    root: &str,
    listener: Listener,
) -> Option<JoinHandle<()>> {
    let watcher = tree.watch(&mut connection, root, true).await.ok()?;
    let (sender, changes) = unbounded_channel();
    Some(tokio::spawn(async move {
        tokio::join!(listen(watcher, sender), report(changes, listener));
    }))
}

/// Sends each changed path, or `None` if some were lost.
async fn listen(mut watcher: Watcher, changes: UnboundedSender<Option<String>>) {
    loop {
        match watcher.next_events().await {
            // A server says that its buffer has overflowed in one of these two ways.
            Ok(events) if events.is_empty() => drop(changes.send(None)),
            Err(error) if error.status() == Some(NtStatus::NOTIFY_ENUM_DIR) => drop(changes.send(None)),
            Ok(events) => events.into_iter().for_each(|event| drop(changes.send(Some(event.filename)))),
            Err(error) => {
                tracing::debug!(%error, "change notification has ended");
                // The scan that this starts connects again.
                let _ = changes.send(None);
                return;
            }
        }
    }
}

async fn report(mut changes: UnboundedReceiver<Option<String>>, listener: Listener) {
    while let Some(first) = changes.recv().await {
        let latest = Instant::now() + LONGEST_DELAY;
        let mut paths = BTreeSet::from([first]);
        while Instant::now() < latest
            && let Ok(Some(path)) = timeout_at(latest.min(Instant::now() + QUIET), changes.recv()).await
        {
            paths.insert(path.filter(|_| paths.len() < MAX_PATHS));
        }
        listener(paths.into_iter().collect::<Option<Vec<String>>>().map_or(Event::Missed, Event::Changed));
    }
}
