//! The documents of one source that wait for extraction, or for OCR.
//!
//! Scans and writes only add to a backlog, so a note never waits behind a document. A backlog is not stored:
//! whatever is lost from it still looks new or changed to the next scan.

use std::collections::{HashSet, VecDeque};

use parking_lot::Mutex;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Extraction,
    Ocr,
}

pub struct DocumentJob {
    pub path: String,
    /// What to read: `path`, or the target of that link.
    pub file: String,
}

#[derive(Default)]
pub struct Backlog(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    waiting: VecDeque<DocumentJob>,
    /// The paths that wait or are being worked on.
    paths: HashSet<String>,
    threads: usize,
}

impl Backlog {
    pub fn has(&self, path: &str) -> bool {
        self.0.lock().paths.contains(path)
    }

    /// How many documents are left. It is not 0 until the last one is searchable.
    pub fn count(&self) -> usize {
        let queue = self.0.lock();
        queue.paths.len().max(queue.threads.min(1))
    }

    /// Adds the jobs that are not queued yet, and calls `start_thread` for each further thread that would have work.
    /// `start_thread` returns false if it fails.
    pub fn add(
        &self,
        jobs: impl IntoIterator<Item = DocumentJob>,
        max_threads: usize,
        start_thread: impl Fn() -> bool,
    ) {
        let mut queue = self.0.lock();
        for job in jobs {
            if queue.paths.insert(job.path.clone()) {
                queue.waiting.push_back(job);
            }
        }
        while queue.threads < max_threads.min(queue.waiting.len()) && start_thread() {
            queue.threads += 1;
        }
    }

    /// Takes the next job. It stays in `has` and `count` until it is passed to `finish`.
    pub fn take(&self) -> Option<DocumentJob> {
        self.0.lock().waiting.pop_front()
    }

    pub fn finish(&self, job: &DocumentJob) {
        self.0.lock().paths.remove(&job.path);
    }

    /// Whether the calling thread may end. It may not if a job has come since it last looked.
    pub fn retire_thread(&self, is_stopping: bool) -> bool {
        let mut queue = self.0.lock();
        let may_end = queue.waiting.is_empty() || is_stopping;
        if may_end {
            queue.threads -= 1;
        }
        may_end
    }
}
