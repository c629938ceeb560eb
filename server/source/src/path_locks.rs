//! Keeps writes to one path apart from each other and from a scan's reads.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use ymem_text::name_key;

/// Paths are compared as a case-insensitive share would compare them.
#[derive(Default)]
pub struct PathLocks {
    paths: Mutex<Paths>,
    changed: Condvar,
}

#[derive(Default)]
struct Paths {
    writing: HashSet<String>,
    reading: HashMap<String, usize>,
    /// The paths that writes have locked since the running scan began, so its view of them is out
    /// of date. `None` between scans.
    overtaken: Option<HashSet<String>>,
    /// The files that are being read outside a scan, each with a flag that is set when a write locks it.
    watched: Vec<(String, Arc<AtomicBool>)>,
    /// How many write guards have been dropped so far.
    released: u64,
}

/// The sole right to write some paths.
pub struct WriteGuard<'a> {
    path_locks: &'a PathLocks,
    keys: Vec<String>,
}

/// Tells whether a write has claimed a path since this was made, so that what was read there is out of date.
pub struct ReadWatch(Arc<AtomicBool>);

impl ReadWatch {
    pub fn is_overtaken(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

impl PathLocks {
    pub fn watch(&self, path: &str) -> ReadWatch {
        let key = name_key(path);
        let mut state = self.paths.lock();
        let flag = Arc::new(AtomicBool::new(state.writing.contains(&key)));
        state.watched.retain(|(_, flag)| Arc::strong_count(flag) > 1);
        state.watched.push((key, flag.clone()));
        ReadWatch(flag)
    }

    /// Waits until no one reads or writes `paths`, and locks them. `None` if `timeout` passes with no write ending.
    pub fn lock_for_write(&self, paths: &[&str], timeout: Duration) -> Option<WriteGuard<'_>> {
        let keys: Vec<String> = paths.iter().map(|path| name_key(path)).collect();
        let mut state = self.paths.lock();
        let mut released = state.released;
        let mut deadline = Instant::now() + timeout;
        while keys.iter().any(|key| state.writing.contains(key) || state.reading.contains_key(key)) {
            // Another write has ended, so nothing is hung and the timeout starts again.
            if state.released != released {
                released = state.released;
                deadline = Instant::now() + timeout;
            }
            if Instant::now() >= deadline {
                return None;
            }
            self.changed.wait_until(&mut state, deadline);
        }
        state.writing.extend(keys.iter().cloned());
        state.overtaken.iter_mut().for_each(|overtaken| overtaken.extend(keys.iter().cloned()));
        for (_, flag) in state.watched.iter().filter(|(key, _)| keys.contains(key)) {
            flag.store(true, Ordering::SeqCst);
        }
        Some(WriteGuard { path_locks: self, keys })
    }

    pub fn begin_scan(&self) {
        let mut state = self.paths.lock();
        state.overtaken = Some(state.writing.clone());
    }

    pub fn end_scan(&self) {
        let mut state = self.paths.lock();
        state.overtaken = None;
        state.reading.clear();
        self.changed.notify_all();
    }

    /// Whether a write has locked `path` since the running scan began.
    pub fn is_overtaken(&self, path: &str) -> bool {
        self.paths
            .lock()
            .overtaken
            .as_ref()
            .is_some_and(|overtaken| !overtaken.is_empty() && overtaken.contains(&name_key(path)))
    }

    /// Marks `path` as being read. False if a write has locked it, in which case it must not be read.
    pub fn begin_read(&self, path: &str) -> bool {
        let key = name_key(path);
        let mut state = self.paths.lock();
        let free = !state.writing.contains(&key);
        if free {
            *state.reading.entry(key).or_default() += 1;
        }
        free
    }

    pub fn end_read(&self, path: &str) {
        let key = name_key(path);
        let mut state = self.paths.lock();
        if let Some(others) = state.reading.remove(&key).filter(|&count| count > 1) {
            state.reading.insert(key, others - 1);
        }
        self.changed.notify_all();
    }
}

impl Drop for WriteGuard<'_> {
    fn drop(&mut self) {
        let mut state = self.path_locks.paths.lock();
        state.writing.retain(|key| !self.keys.contains(key));
        state.released += 1;
        self.path_locks.changed.notify_all();
    }
}
