//! Reads new and changed files, and stores them in batches.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ymem_backend::{Fault, Op, Permit, Reply};
use ymem_extract::Method;
use ymem_model::Tally;
use ymem_store::{FileStat, Named};

use super::findings::{Findings, SMALL_FILE_BYTES, Wanted};
use crate::source::{
    Applied, BATCH_BYTES, DataResult, DocumentJob, Fetched, Settings, Source, SourceData, Stage, Update, catch_up,
    commit, file_stat, release_freed_memory,
};

const FLUSH_BYTES: usize = 2 << 20;
const FLUSH_FILES: usize = 2000;
pub(super) const NAMES_AT_ONCE: usize = 10_000;
/// How soon a scan first makes what it has read searchable. Later commits are `LATER_COMMITS` apart.
const FIRST_COMMIT: Duration = Duration::from_secs(1);
const LATER_COMMITS: Duration = Duration::from_secs(4);

pub(super) struct Ingest<'a> {
    source: &'a Source,
    data: &'a SourceData,
    settings: &'a Settings,
    large: VecDeque<Wanted>,
    /// Held while a large file is in flight.
    permit: Option<Permit<'a>>,
    reads_in_flight: usize,
    fetched: Vec<Fetched>,
    fetched_bytes: usize,
    unindexed_bytes: usize,
    commit_at: Instant,
    pub tally: Tally,
    /// Files to scan again soon, because they were still changing or a write claimed them.
    pub to_recheck: Vec<String>,
    pub documents: Vec<DocumentJob>,
}

impl<'a> Ingest<'a> {
    pub fn new(source: &'a Source, data: &'a SourceData, settings: &'a Settings) -> Self {
        Self {
            source,
            data,
            settings,
            large: VecDeque::new(),
            permit: None,
            reads_in_flight: 0,
            fetched: Vec::new(),
            fetched_bytes: 0,
            unindexed_bytes: 0,
            commit_at: Instant::now() + FIRST_COMMIT,
            tally: Tally::default(),
            to_recheck: Vec::new(),
            documents: Vec::new(),
        }
    }

    /// The next read to start, if there is one that may start now.
    pub fn next(&mut self, queue: &mut VecDeque<Wanted>) -> Option<(Op, Wanted)> {
        loop {
            let wanted = match queue.pop_front() {
                Some(wanted) if wanted.is_large() => {
                    self.large.push_back(wanted);
                    continue;
                }
                Some(wanted) => wanted,
                // A large file may wait for a permit. It starts last, so that no other file is locked meanwhile.
                None => self.large.pop_front_if(|_| self.reads_in_flight == 0)?,
            };
            if self.source.backlog(Stage::Extraction).has(&wanted.path) {
                continue;
            }
            let permit = wanted.is_large().then(|| self.source.context.large_notes.acquire_one());
            if !self.source.path_locks.begin_read(wanted.file()) {
                self.to_recheck.push(wanted.path);
                continue;
            }
            if permit.is_some() {
                self.permit = permit;
            }
            self.reads_in_flight += 1;
            let limit = if wanted.is_large() {
                self.settings.rules.max_file_bytes
            } else if wanted.is_document() {
                // With no bytes allowed, the file is only opened.
                0
            } else {
                SMALL_FILE_BYTES
            };
            return Some((Op::Read { path: wanted.file().to_owned(), limit }, wanted));
        }
    }

    pub fn take(&mut self, wanted: Wanted, reply: Result<Reply, Fault>, found: &mut Findings) -> DataResult<()> {
        self.source.path_locks.end_read(wanted.file());
        self.reads_in_flight -= 1;
        let permit = self.permit.take_if(|_| wanted.is_large());
        match reply {
            Ok(Reply::Content(content)) if content.bytes.is_none() && !wanted.is_large() && !wanted.is_document() => {
                // A new file has turned out to be large. It is read again, with a permit.
                self.large.push_back(Wanted { size: Some(u64::MAX), ..wanted });
            }
            Ok(Reply::Content(content)) => {
                self.tally.files_read += 1;
                let was_only_opened =
                    content.bytes.is_none() && content.meta.size <= self.settings.rules.max_file_bytes;
                let file = Fetched::new(wanted.path.clone(), content, &self.settings.rules);
                if was_only_opened || file.options.method != Method::Text {
                    let stored = self.data.store.reader()?.document(&wanted.path)?;
                    match stored {
                        None => self.tally.new += 1,
                        Some(stored) if stored.stat != file_stat(file.content.meta) => self.tally.changed += 1,
                        Some(_) => {}
                    }
                    self.documents.push(DocumentJob { file: wanted.file().to_owned(), path: wanted.path });
                } else {
                    self.fetched_bytes += file.content.bytes.as_ref().map_or(0, Vec::len);
                    self.fetched.push(file);
                }
            }
            Ok(_) => found.mark_unchecked(wanted.path),
            Err(fault) => found.fail(wanted.path, &fault),
        }
        let is_late = Instant::now() >= self.commit_at;
        if is_late || permit.is_some() || self.fetched_bytes >= FLUSH_BYTES || self.fetched.len() >= FLUSH_FILES {
            self.flush()?;
        }
        if permit.is_some() {
            release_freed_memory();
        }
        drop(permit);
        if is_late || self.unindexed_bytes >= BATCH_BYTES * self.source.context.permits.capacity {
            catch_up(self.source, self.data)?;
            self.unindexed_bytes = 0;
            self.commit_at = Instant::now() + LATER_COMMITS;
        }
        Ok(())
    }

    /// Stores the files that have been read.
    pub fn flush(&mut self) -> DataResult<()> {
        let fetched = std::mem::take(&mut self.fetched);
        self.fetched_bytes = 0;
        let updates: Vec<Update<'_>> = fetched.iter().map(Update::Put).collect();
        for (file, applied) in fetched.iter().zip(self.commit(&updates)?) {
            if applied == Applied::Changed && file.content.bytes.is_some() {
                self.source.cooldowns.begin(&file.path, file.content.meta.size);
            }
            if matches!(applied, Applied::New | Applied::Changed) {
                self.unindexed_bytes += file.content.bytes.as_ref().map_or(0, Vec::len);
            }
            if applied == Applied::Overtaken || file.content.unsettled {
                self.to_recheck.push(file.path.clone());
            }
        }
        Ok(())
    }

    pub fn set_stats(&mut self, files: &[(String, FileStat)]) -> DataResult<()> {
        for batch in files.chunks(FLUSH_FILES) {
            let updates: Vec<Update<'_>> = batch.iter().map(|(path, stat)| Update::SetStat(path, *stat)).collect();
            self.commit(&updates)?;
        }
        Ok(())
    }

    /// Brings the catalogue up to date.
    pub fn store_names(&mut self, lost: &[String], found: &[(String, Named)]) -> DataResult<()> {
        let removals = lost.iter().map(|path| Update::RemoveNames(path));
        let updates: Vec<Update<'_>> =
            removals.chain(found.iter().map(|(path, named)| Update::PutName(path, *named, None))).collect();
        for batch in updates.chunks(NAMES_AT_ONCE) {
            self.commit(batch)?;
        }
        Ok(())
    }

    pub fn remove(&mut self, paths: &[String]) -> DataResult<()> {
        let updates: Vec<Update<'_>> = paths.iter().map(|path| Update::Remove(path)).collect();
        self.commit(&updates)?;
        Ok(())
    }

    /// Commits the updates, except for paths that a write has claimed meanwhile, and adds them to the tally.
    fn commit(&mut self, updates: &[Update<'_>]) -> DataResult<Vec<Applied>> {
        let applied = commit(self.source, self.data, updates, |path| self.source.path_locks.is_overtaken(path))?;
        for one in &applied {
            match one {
                Applied::New => self.tally.new += 1,
                Applied::Changed => self.tally.changed += 1,
                Applied::Removed => self.tally.removed += 1,
                Applied::Unchanged | Applied::NeedsExtraction | Applied::Overtaken => {}
            }
        }
        Ok(applied)
    }
}
