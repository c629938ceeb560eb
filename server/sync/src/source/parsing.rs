//! Gives a file that has been read its text: from the store if that has it, and else from a child process.

use std::time::Duration;

use ymem_backend::{Limits, Task};
use ymem_extract::{Extracted, Method, OcrEngine};
use ymem_model::{Problem, Unread};
use ymem_store::Document;

use super::commit::{Applied, Update, commit};
use super::context::Sandbox;
use super::{Fetched, ReadWatch, Source};

/// OCR takes seconds a page, so it gets this many times `extract_timeout`.
const OCR_TIMEOUT_FACTOR: u32 = 30;

/// Puts a file into the store. `None` gives the file up for now.
type Store<'a> = &'a mut dyn FnMut(&Fetched) -> Option<Applied>;

pub struct Parsing<'a> {
    pub source: &'a Source,
    /// With it, scans are read too.
    pub ocr: Option<&'a OcrEngine>,
}

impl Parsing<'_> {
    /// Stores `file` with its text, and says whether it has members.
    pub fn parse_and_store(&self, file: &mut Fetched, store: Store<'_>) -> Option<bool> {
        let method = file.options.method;
        if method == Method::Text || file.extracted.is_some() {
            return store(file).map(|_| false);
        }
        // The text that OCR has made of these bytes comes first, so it is kept when the file moves or `ocr` is turned off.
        file.options.method = Method::Ocr;
        if store(file)? == Applied::NeedsExtraction {
            file.options.method = method;
            self.store_without_ocr(file, store)?;
            self.store_with_ocr(file, store)?;
        }
        file.options.method = method;
        file.options.ocr = None;
        Some(self.stored(file).is_some_and(|stored| stored.has_members))
    }

    fn stored(&self, file: &Fetched) -> Option<Document> {
        let stored = self.source.read(|_, reader| Ok(reader.document(&file.path)?)).ok()?;
        stored.filter(|stored| stored.version == file.version)
    }

    /// The text of an earlier extractor stays if it came from OCR, or if this extractor can get none.
    fn store_without_ocr(&self, file: &mut Fetched, store: Store<'_>) -> Option<()> {
        let earlier = self.stored(file).filter(|stored| stored.bytes > 0).map(|stored| stored.extractor);
        let earlier =
            earlier.filter(|&code| !Method::is_current(code) && Method::from_code(code) != Some(Method::Text));
        file.kept = earlier.filter(|&code| Method::from_code(code) == Some(Method::Ocr));
        // A failure that the store knows from a copy of the file must not replace the earlier text either.
        let may_lose_text = earlier.is_some() && file.kept.is_none();
        if may_lose_text || store(file)? == Applied::NeedsExtraction {
            let extracted = self.in_sandbox(file, |sandbox, task| sandbox.extract(task))?;
            file.kept = earlier.filter(|_| extracted.as_ref().is_err_and(|problem| !problem.needs_ocr()));
            file.extracted = Some(extracted);
            store(file)?;
        }
        file.kept = None;
        Some(())
    }

    /// If OCR fails on a file that has some text, that text stays.
    fn store_with_ocr(&self, file: &mut Fetched, store: Store<'_>) -> Option<()> {
        let Some((engine, stored)) = self.ocr.and_then(|engine| Some((engine, self.stored(file)?))) else {
            return Some(());
        };
        let is_outdated = Method::from_code(stored.extractor) == Some(Method::Ocr);
        if !is_outdated && !stored.problem.as_ref().is_some_and(Problem::needs_ocr) {
            return Some(());
        }
        file.options.method = Method::Ocr;
        file.options.ocr = Some(engine.clone());
        file.extracted = Some(match self.in_sandbox(file, |sandbox, task| sandbox.extract(task))? {
            // That is no fault of the file, which waits for a model that works.
            Err(problem @ Problem::OcrModelFailed { .. }) => {
                self.source.runtime.lock().ocr_fault = Some(problem.to_string());
                return Some(());
            }
            Err(problem) if stored.bytes > 0 => Ok(Extracted {
                text: self.source.read(|_, reader| Ok(reader.text(stored.text, 0..stored.bytes)?)).ok()?,
                unread: vec![Unread::part("what is scanned", problem)],
                has_members: stored.has_members,
                ..Extracted::default()
            }),
            extracted => extracted,
        });
        store(file).map(drop)
    }

    /// Has a child process do `work` on `file`, and keeps the process for the next.
    pub fn in_sandbox<T>(&self, file: &Fetched, work: impl FnOnce(&mut Sandbox, Task<'_>) -> Option<T>) -> Option<T> {
        let Self { source, .. } = self;
        let config = source.settings().config.clone();
        let factor = if file.options.method == Method::Ocr { OCR_TIMEOUT_FACTOR } else { 1 };
        let idle = source.context.sandboxes.lock().pop().and_then(|mut sandbox| sandbox.is_alive().then_some(sandbox));
        let mut sandbox = source.report(idle.map_or_else(Sandbox::start, Ok).map_err(Into::into)).ok()?;
        let task = Task {
            bytes: file.content.bytes.as_deref()?,
            options: &file.options,
            limits: Limits {
                time: Duration::from_secs(config.extract_timeout) * factor,
                memory_mb: config.extract_memory_mb,
            },
            is_cancelled: &|| source.is_stopping(),
        };
        let done = work(&mut sandbox, task);
        source.context.sandboxes.lock().push(sandbox);
        done
    }
}

/// Parses one file outside the backlog, and keeps no process.
pub fn extract_once(source: &Source, file: &Fetched) -> Option<Result<Extracted, Problem>> {
    let extracted = Parsing { source, ocr: None }.in_sandbox(file, |sandbox, task| sandbox.extract(task));
    source.context.sandboxes.lock().pop();
    extracted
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
