//! The threads that work through a source's backlogs: each reads a document, has a child process parse it, and
//! stores the text.

use std::time::{Duration, Instant};

use ymem_backend::{CpuPermits, FaultKind, Permit, Session};
use ymem_extract::{Method, OcrEngine};
use ymem_model::Problem;
use ymem_source::{DataResult, DocumentJob, Stage};

use super::parsing::{Parsing, store_document};
use super::{
    Fetched, MountCheck, ScanRequest, Source, SourceData, members, merge_in_background, ocr, release_freed_memory,
    yield_to_searches,
};
use crate::source::indexing::catch_up;

const COMMIT_EVERY: Duration = Duration::from_secs(2);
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

/// If the source asks for OCR, queues the scans and pictures that it has not read, or that an earlier version has.
pub fn queue_pictures(source: &Source, data: &SourceData) -> DataResult<()> {
    let mut documents = Vec::new();
    if source.settings().source.ocr && source.context.role != ymem_model::Role::Command {
        let reader = data.store.reader()?;
        documents = reader.with_problems(u32::MAX as usize)?;
        documents.retain(|document| document.problem.as_ref().is_some_and(Problem::needs_ocr));
        documents.retain(|document| Method::from_code(document.extractor) != Some(Method::Ocr));
        documents.extend(reader.read_by_any(Method::Ocr.earlier_codes())?);
    }
    if documents.is_empty() {
        source.runtime.lock().ocr_fault = None;
    }
    let paths = documents.into_iter().map(|document| document.container.unwrap_or(document.path));
    enqueue(source, Stage::Ocr, paths.map(|path| DocumentJob { file: path.clone(), path }));
    Ok(())
}

fn work_through(source: &Source, stage: Stage) {
    yield_to_searches();
    let backlog = source.backlog(stage);
    // The first documents become searchable soon, and later ones in larger commits.
    let mut commit_at = Instant::now() + COMMIT_EVERY / 4;
    loop {
        let mut turn = None;
        let engine = (stage == Stage::Ocr).then(|| ocr::engine(source)).flatten();
        while let Some(job) = backlog.take().filter(|_| !source.is_stopping()) {
            if stage == Stage::Extraction || engine.is_some() {
                let current = turn.take().unwrap_or_else(|| Turn::wait_for(permits(source, stage)));
                turn = work_on(source, &job, engine.as_ref(), current);
            }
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
            merge_in_background(source, data.shard());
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
fn work_on<'a>(source: &Source, job: &DocumentJob, ocr: Option<&OcrEngine>, turn: Turn<'a>) -> Option<Turn<'a>> {
    let mut report = Report::default();
    read_document(source, job, ocr, &mut report);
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
fn read_document(source: &Source, job: &DocumentJob, ocr: Option<&OcrEngine>, report: &mut Report) -> Option<()> {
    let settings = source.settings();
    let watch = source.path_locks.watch(&job.file);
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
    let mut file = Fetched::new(job.path.clone(), content, &settings.rules);
    let parsing = Parsing { source, ocr };
    let has_members = parsing.parse_and_store(&mut file, &mut |file| {
        // Extraction can take minutes, so the file is checked for changes before its text is stored.
        let meta = |report| Some(open_unchanged(source, &job.path, report)?.resolve(&job.file).ok()?.meta);
        if file.extracted.is_some() && meta(&mut *report)? != Some(file.content.meta) {
            source.recheck_later([job.path.clone()]);
            return None;
        }
        store_document(source, file, Some(&watch))
    })?;
    if has_members { members::store_all(&parsing, &file) } else { Some(()) }
}

/// Opens a session, unless the source is offline, `path` is on hold, or the mount has changed.
fn open_unchanged(source: &Source, path: &str, report: &mut Report) -> Option<Box<dyn Session>> {
    let opened =
        (!source.state_snapshot().blocks(path)).then(|| source.backend.open(source.settings().io_timeout()))?;
    let session = opened.inspect_err(|_| report.is_unreachable = true).ok()?;
    let root_identity = source.data().ok()?.persisted().root_identity?;
    (root_identity.check(session.root()) == MountCheck::Same).then_some(session)
}
