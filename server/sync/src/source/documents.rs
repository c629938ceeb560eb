//! The threads that work through a source's backlogs: each reads a document, has a child process parse it, and
//! stores the text.

use std::time::{Duration, Instant};

use ymem_backend::{Extracted, FaultKind, Limits, Session};
use ymem_extract::Method;
use ymem_model::Problem;

use super::backlog::{DocumentJob, Stage};
use super::context::Sandbox;
use super::error::DataResult;
use super::permits::Permit;
use super::{
    CpuPermits, Fetched, MountCheck, ReadWatch, ScanRequest, Source, SourceData, merge_in_background,
    release_freed_memory, yield_to_searches,
};
use crate::source::commit::{Applied, Update, commit};
use crate::source::indexing::catch_up;

const COMMIT_EVERY: Duration = Duration::from_secs(2);
/// OCR takes seconds a page, so it gets this many times `extract_timeout`.
const OCR_TIMEOUT_FACTOR: u32 = 30;
const TURN_LENGTH: Duration = Duration::from_secs(2);
const LARGE_DOCUMENT_BYTES: usize = 1 << 20;

/// What happened while one document was read, even if that failed partway.
#[derive(Default)]
struct Report {
    bytes_read: usize,
    /// The source did not open.
    is_unreachable: bool,
}

/// A permit that is kept for several documents in a row. If sources took turns after every document, all of them would
/// keep their worker and their index writer open at once.
struct Turn<'a> {
    _permit: Permit<'a>,
    ends_at: Instant,
}

impl<'a> Turn<'a> {
    fn wait_for(permits: &'a CpuPermits) -> Self {
        let permit = permits.acquire_one();
        Self { _permit: permit, ends_at: Instant::now() + TURN_LENGTH }
    }
}

/// The permits for a stage, which all sources share. One is held from before a document is read until its text is
/// stored, so the memory for documents does not grow with the number of sources.
fn permits(source: &Source, stage: Stage) -> &CpuPermits {
    if stage == Stage::Ocr { &source.context.recognisers } else { &source.context.extractors }
}

pub fn enqueue(source: &Source, stage: Stage, jobs: impl IntoIterator<Item = DocumentJob>) {
    let start_thread = || {
        let Some(shared) = source.this.upgrade() else { return false };
        let thread = std::thread::Builder::new().name("documents".into());
        thread.spawn(move || work_through(&shared, stage)).is_ok()
    };
    source.backlog(stage).add(jobs, permits(source, stage).capacity, start_thread);
}

/// Queues the scanned documents and images that OCR has not read, if the source asks for that.
pub fn queue_pictures(source: &Source, data: &SourceData) -> DataResult<()> {
    let wanted = source.settings().source.ocr && source.context.role != ymem_model::Role::Command;
    let mut pictures = if wanted { data.store.reader()?.textless(u32::MAX as usize)?.0 } else { Vec::new() };
    pictures.retain(|document| document.problem == Some(Problem::Picture));
    let is_missing = !pictures.is_empty() && !ymem_extract::ocr_is_installed();
    source.runtime.lock().lacks_ocr = is_missing;
    if !is_missing {
        enqueue(
            source,
            Stage::Ocr,
            pictures.into_iter().map(|document| DocumentJob { file: document.path.clone(), path: document.path }),
        );
    }
    Ok(())
}

fn work_through(source: &Source, stage: Stage) {
    yield_to_searches();
    let backlog = source.backlog(stage);
    // The first documents become searchable soon, and later ones in larger commits.
    let mut commit_at = Instant::now() + COMMIT_EVERY / 4;
    loop {
        let mut turn = None;
        while let Some(job) = backlog.take().filter(|_| !source.is_stopping()) {
            let current = turn.take().unwrap_or_else(|| Turn::wait_for(permits(source, stage)));
            turn = work_on(source, &job, stage, current);
            backlog.finish(&job);
            if Instant::now() > commit_at
                && let Ok(data) = source.data()
            {
                let _ = source.report(catch_up(source, &data));
                commit_at = Instant::now() + COMMIT_EVERY;
            }
        }
        drop(turn);
        if let Ok(data) = source.data() {
            let _ = source.report(catch_up(source, &data));
            commit_at = Instant::now() + COMMIT_EVERY;
            merge_in_background(data.shard());
            if stage == Stage::Extraction {
                let _ = source.report(queue_pictures(source, &data));
            }
        }
        if backlog.retire_thread(source.is_stopping()) {
            break;
        }
    }
    source.context.sandboxes.lock().clear();
    source.scan_queue.nudge();
}

/// Reads one document, and gives `turn` back if it has time left for another.
fn work_on<'a>(source: &Source, job: &DocumentJob, stage: Stage, turn: Turn<'a>) -> Option<Turn<'a>> {
    let mut report = Report::default();
    read_document(source, job, stage, &mut report);
    if report.bytes_read > LARGE_DOCUMENT_BYTES {
        // Each thread has its own heap, so memory that is not released would add up over all sources.
        release_freed_memory();
    }
    if report.is_unreachable {
        drop(turn);
        // Waits for a scan to mark the source offline, so that the other documents do not each time out.
        let (scanned, _) = source.scan_queue.request(ScanRequest::default());
        let _ = scanned.recv();
        return None;
    }
    (Instant::now() < turn.ends_at).then_some(turn)
}

/// Reads, parses and stores one document. An unreadable one is listed as skipped, and left to the next scan.
fn read_document(source: &Source, job: &DocumentJob, stage: Stage, report: &mut Report) -> Option<()> {
    let settings = source.settings();
    let watch = source.path_locks.watch(&job.file);
    let store = |file: &Fetched| store_document(source, file, Some(&watch));
    let content = {
        let mut session = open_unchanged(source, &job.path, report)?;
        if !source.path_locks.begin_read(&job.file) {
            return None;
        }
        let content = session.read(&job.file, settings.rules.max_file_bytes);
        source.path_locks.end_read(&job.file);
        if let Err(fault) = &content
            && fault.kind != FaultKind::NotFound
        {
            source.runtime.lock().skipped.insert(job.path.clone(), Problem::Unreadable { cause: fault.to_string() });
        }
        content.ok()?
    };
    report.bytes_read = content.bytes.as_ref().map_or(0, Vec::len);
    let mut file = Fetched::new(job.path.clone(), content);
    // `store` answers `NeedsExtraction` if it has no text for these bytes and this method.
    // Stored OCR text for this content is tried first, so it is kept when the file moves or `ocr` is turned off.
    let normal_method = std::mem::replace(&mut file.method, Method::Ocr);
    if normal_method != Method::Text && store(&file)? != Applied::NeedsExtraction {
        return Some(());
    }
    if stage == Stage::Extraction || normal_method == Method::Text {
        file.method = normal_method;
        if store(&file)? != Applied::NeedsExtraction {
            return Some(());
        }
    }
    file.extracted = Some(extract(source, &file, Some(stage))?);
    // Extraction can take minutes, so the file is checked for changes before its text is stored.
    if open_unchanged(source, &job.path, report)?.resolve(&job.file).ok()?.meta == Some(file.content.meta) {
        store(&file)?;
    } else {
        source.recheck_later([job.path.clone()]);
    }
    Some(())
}

/// Opens a session, unless the source is offline, `path` is on hold, or the mount has changed.
fn open_unchanged(source: &Source, path: &str, report: &mut Report) -> Option<Box<dyn Session>> {
    let opened =
        (!source.state_snapshot().blocks(path)).then(|| source.backend.open(source.settings().io_timeout()))?;
    let session = opened.inspect_err(|_| report.is_unreachable = true).ok()?;
    let root_identity = source.data().ok()?.persisted().root_identity?;
    (root_identity.check(session.root()) == MountCheck::Same).then_some(session)
}

/// Stores one file, unless its `watch` shows that a write has changed it since it was read. `None` on a fault.
pub fn store_document(source: &Source, file: &Fetched, watch: Option<&ReadWatch>) -> Option<Applied> {
    let data = source.data().ok()?;
    let is_overtaken = || watch.is_some_and(ReadWatch::is_overtaken);
    let committed = commit(source, &data, &[Update::Put(file)], |_| is_overtaken());
    if file.content.unsettled || is_overtaken() {
        source.recheck_later([file.path.clone()]);
    }
    source.report(committed).ok()?.pop()
}

/// Has a child process parse `file`. With no `stage`, the process is not kept for the next document.
pub fn extract(source: &Source, file: &Fetched, stage: Option<Stage>) -> Option<Extracted> {
    let config = source.settings().config.clone();
    let context = &source.context;
    let time =
        Duration::from_secs(config.extract_timeout) * if stage == Some(Stage::Ocr) { OCR_TIMEOUT_FACTOR } else { 1 };
    let idle = context.sandboxes.lock().pop().and_then(|mut sandbox| sandbox.is_alive().then_some(sandbox));
    let mut sandbox = source.report(idle.map_or_else(Sandbox::start, Ok).map_err(Into::into)).ok()?;
    let limits = Limits { time, memory_mb: config.extract_memory_mb };
    let extracted = sandbox.extract(file.content.bytes.as_deref()?, file.method, limits, &|| source.is_stopping());
    context.sandboxes.lock().extend(stage.map(|_| sandbox));
    extracted
}
