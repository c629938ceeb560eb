//! Documents that wait for extraction or OCR, and the threads that work through them.
//!
//! Scans and writes only add to these queues, so a note never waits behind a document. A queue is not
//! stored: whatever is lost from it still looks new or changed to the next scan.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ymem_backend::{Extracted, Fault, FaultKind, Limits, Session};
use ymem_extract::{Method, Problem};
use ymem_model::time::now_seconds;

use super::error::DataResult;
use super::{
    CpuPermits, Fetched, MountCheck, ReadWatch, Sandbox, Source, SourceData, merge_in_background, release_freed_memory,
};

const COMMIT_EVERY: Duration = Duration::from_secs(2);
/// OCR takes seconds a page, so it gets this many times `extract_timeout`.
const OCR_TIMEOUT_FACTOR: u32 = 30;
const LARGE_DOCUMENT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Extraction,
    Ocr,
}

pub(crate) struct DocumentJob {
    pub path: String,
    /// What to read: `path`, or the target of that link.
    pub file: String,
}

/// What reading one document came to, however far it got.
#[derive(Default)]
struct Report {
    bytes_read: usize,
    /// The source did not open.
    is_unreachable: bool,
}

#[derive(Default)]
pub(crate) struct Backlog(Mutex<Queue>);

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

    /// Not 0 until the last one is searchable.
    pub fn count(&self) -> usize {
        let queue = self.0.lock();
        queue.paths.len().max(queue.threads.min(1))
    }
}

impl Source {
    pub fn backlog(&self, stage: Stage) -> &Backlog {
        &self.backlogs[stage as usize]
    }

    /// All sources share these. One is held from before a document is read until its text is stored, so the memory
    /// for documents does not grow with the number of sources.
    fn permits(&self, stage: Stage) -> &CpuPermits {
        if stage == Stage::Ocr { &self.context.recognisers } else { &self.context.extractors }
    }

    pub fn enqueue(&self, stage: Stage, jobs: impl IntoIterator<Item = DocumentJob>) {
        let mut queue = self.backlog(stage).0.lock();
        for job in jobs {
            if queue.paths.insert(job.path.clone()) {
                queue.waiting.push_back(job);
            }
        }
        let most = self.permits(stage).capacity;
        while let Some(source) = self.this.upgrade().filter(|_| queue.threads < most.min(queue.waiting.len())) {
            if std::thread::Builder::new().name("documents".into()).spawn(move || source.work_through(stage)).is_err() {
                return;
            }
            queue.threads += 1;
        }
    }

    /// Queues the scans and images that OCR has not read, if the source asks for that.
    pub fn queue_pictures(&self, data: &SourceData) -> DataResult<()> {
        let wanted = self.settings().source.ocr && self.context.role != ymem_model::Role::Command;
        let mut pictures = if wanted { data.store.reader()?.textless(u32::MAX as usize)?.0 } else { Vec::new() };
        pictures.retain(|document| document.problem.as_deref().is_some_and(Problem::invites_ocr));
        let is_missing = !pictures.is_empty() && !ymem_extract::ocr_is_installed();
        self.runtime.lock().lacks_ocr = is_missing;
        if !is_missing {
            self.enqueue(
                Stage::Ocr,
                pictures.into_iter().map(|document| DocumentJob { file: document.path.clone(), path: document.path }),
            );
        }
        Ok(())
    }

    fn work_through(&self, stage: Stage) {
        super::yield_to_searches();
        let backlog = &self.backlog(stage).0;
        let mut commit_at = Instant::now() + COMMIT_EVERY / 4;
        loop {
            let job = backlog.lock().waiting.pop_front().filter(|_| !self.is_stopping());
            if let Some(job) = &job {
                let permit = self.permits(stage).acquire_one();
                let mut report = Report::default();
                self.read_document(job, stage, &mut report);
                if report.bytes_read > LARGE_DOCUMENT_BYTES {
                    // Each thread has a heap of its own, and every source has its threads.
                    release_freed_memory();
                }
                drop(permit);
                if report.is_unreachable {
                    // The scan takes the source offline, so that the other documents do not each wait for it.
                    let _ = self.request(super::ScanRequest::default()).0.recv();
                }
                backlog.lock().paths.remove(&job.path);
            }
            if let Some(data) = self.data().ok().filter(|_| job.is_none() || Instant::now() > commit_at) {
                let _ = self.report(self.catch_up(&data));
                commit_at = Instant::now() + COMMIT_EVERY;
                if job.is_none() {
                    merge_in_background(data.shard());
                    let _ = (stage == Stage::Extraction).then(|| self.report(self.queue_pictures(&data)));
                }
            }
            let mut queue = backlog.lock();
            if job.is_none() && (queue.waiting.is_empty() || self.is_stopping()) {
                queue.threads -= 1;
                break;
            }
        }
        self.context.sandboxes.lock().clear();
        self.nudge();
    }

    /// A file that cannot be read now is listed, and left to the next scan.
    fn read_document(&self, job: &DocumentJob, stage: Stage, report: &mut Report) -> Option<()> {
        let settings = self.settings();
        let watch = self.path_locks.watch(&job.file);
        let store = |file: &Fetched| self.store_document(file, Some(&watch));
        let content = {
            let mut session = self.open_unchanged(&job.path, report)?;
            let free = self.path_locks.begin_read(&job.file);
            let content = free.then(|| session.read(&job.file, settings.rules.max_file_bytes));
            if free {
                self.path_locks.end_read(&job.file);
            }
            let list = |fault: &Fault| {
                self.runtime.lock().skipped.insert(job.path.clone(), format!("cannot be read: {fault}"))
            };
            content?.inspect_err(|fault| drop((fault.kind != FaultKind::NotFound).then(|| list(fault)))).ok()?
        };
        report.bytes_read = content.bytes.as_ref().map_or(0, Vec::len);
        let mut file = Fetched::new(job.path.clone(), content);
        // What OCR has read stays, even when the file moves or the setting is turned off.
        let plain = std::mem::replace(&mut file.method, Method::Ocr);
        if plain != Method::Text && store(&file)? {
            return Some(());
        }
        if stage == Stage::Extraction || plain == Method::Text {
            file.method = plain;
            if store(&file)? {
                return Some(());
            }
        }
        file.extracted = Some(self.extract(&file, Some(stage))?);
        // That can take minutes, in which the file may have changed or gone.
        if self.open_unchanged(&job.path, report)?.resolve(&job.file).ok()?.meta == Some(file.content.meta) {
            store(&file)?;
        } else {
            self.recheck_later([job.path.clone()]);
        }
        Some(())
    }

    /// A session, if the source is still what the last scan saw.
    fn open_unchanged(&self, path: &str, report: &mut Report) -> Option<Box<dyn Session>> {
        let opened = (!self.state_snapshot().blocks(path)).then(|| self.backend.open(self.settings().io_timeout()))?;
        let session = opened.inspect_err(|_| report.is_unreachable = true).ok()?;
        let root_identity = self.data().ok()?.persisted().root_identity?;
        (root_identity.check(session.root()) == MountCheck::Same).then_some(session)
    }

    /// False if its text is not known yet. `None` on a fault. A file that a write has overtaken is not stored.
    pub fn store_document(&self, file: &Fetched, watch: Option<&ReadWatch>) -> Option<bool> {
        let store = &self.data().ok()?.store;
        let is_overtaken = || watch.is_some_and(ReadWatch::is_overtaken);
        // Asked under the store's lock, so that the write cannot store its own version first.
        let put =
            |()| store.change(now_seconds(), |changes| Ok(is_overtaken() || file.put_if_admitted(self, changes)?));
        let stored = file.store_text_if_large(store).and_then(put);
        self.recheck_later((file.content.unsettled || is_overtaken()).then(|| file.path.clone()));
        self.report(stored.map_err(Into::into)).ok()
    }

    /// With no `stage`, the child process is not kept for the next document.
    pub fn extract(&self, file: &Fetched, stage: Option<Stage>) -> Option<Extracted> {
        let (config, context) = (self.settings().config.clone(), &self.context);
        let time = Duration::from_secs(config.extract_timeout)
            * if stage == Some(Stage::Ocr) { OCR_TIMEOUT_FACTOR } else { 1 };
        let idle = context.sandboxes.lock().pop().and_then(|mut sandbox| sandbox.is_alive().then_some(sandbox));
        let mut sandbox = self.report(idle.map_or_else(Sandbox::start, Ok).map_err(Into::into)).ok()?;
        let limits = Limits { time, memory_mb: config.extract_memory_mb };
        let extracted = sandbox.extract(file.content.bytes.as_deref()?, file.method, limits, &|| self.is_stopping());
        context.sandboxes.lock().extend(stage.map(|_| sandbox));
        extracted
    }
}
