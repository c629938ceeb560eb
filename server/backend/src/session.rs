//! What the server may assume of any kind of source.

use std::sync::Arc;
use std::time::Duration;

use crate::protocol::{Content, Entry, Fault, FaultKind, Op, Reply, Resolved, Root};

pub type Ticket = u64;

/// What a backend tells its source unasked.
pub enum Event {
    /// An operation that was given up on has been answered after all.
    Recovered,
    /// Something has happened at these paths.
    Changed(Vec<String>),
    /// Changes may have been missed.
    Missed,
}

pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// A source's folder or share, or a test's stand-in for one. No method waits much longer than `timeout`.
pub trait Backend: Send + Sync {
    /// Probes the root afresh, and keeps it open for the session's operations.
    fn open(&self, timeout: Duration) -> Result<Box<dyn Session>, Fault>;

    /// Whether no operation of the session with this [`Session::fence`] can still take effect.
    fn is_quiet(&self, fence: &str) -> bool;

    /// Ends an idle or long-stuck worker. Returns when to call again.
    fn maintain(&self) -> Option<Duration>;

    /// Fails every session, now and from now on.
    fn close(&self);
}

/// Operations on one open handle to the root. They run concurrently, and finish in any order.
pub trait Session {
    fn root(&self) -> &Root;

    /// An id for this session, to pass to [`Backend::is_quiet`]. It stays valid after the server restarts.
    fn fence(&self) -> String;

    fn submit(&mut self, op: Op) -> Ticket;

    /// The next finished operation. The outer error is `Stalled`, and ends the session.
    fn next(&mut self) -> Result<(Ticket, Result<Reply, Fault>), Fault>;
}

impl dyn Session + '_ {
    /// Runs one operation, while no other is in flight.
    pub fn call(&mut self, op: Op) -> Result<Reply, Fault> {
        self.submit(op);
        self.next()?.1
    }

    pub fn probe(&mut self) -> Result<Root, Fault> {
        let Reply::Root(root) = self.call(Op::Probe)? else { return Err(unexpected()) };
        Ok(root)
    }

    pub fn list(&mut self, dir: &str) -> Result<Vec<Entry>, Fault> {
        let Reply::Listing(entries) = self.call(Op::List { dir: dir.to_owned() })? else { return Err(unexpected()) };
        Ok(entries)
    }

    pub fn resolve(&mut self, path: &str) -> Result<Resolved, Fault> {
        let Reply::Resolved(resolved) = self.call(Op::Resolve { path: path.to_owned() })? else {
            return Err(unexpected());
        };
        Ok(resolved)
    }

    pub fn read(&mut self, path: &str, limit: u64) -> Result<Content, Fault> {
        let Reply::Content(content) = self.call(Op::Read { path: path.to_owned(), limit })? else {
            return Err(unexpected());
        };
        Ok(content)
    }

    pub fn read_part(&mut self, path: &str, offset: u64, length: u64) -> Result<Content, Fault> {
        let Reply::Content(content) = self.call(Op::ReadPart { path: path.to_owned(), offset, length })? else {
            return Err(unexpected());
        };
        Ok(content)
    }
}

pub(crate) fn unexpected() -> Fault {
    Fault::new(FaultKind::Io, "the worker gave an answer of the wrong kind")
}
