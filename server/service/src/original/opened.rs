//! Opens a stored file on its source, and makes sure that what is there is what the caller may see.

use std::ops::Range;
use std::time::Duration;

use ymem_auth::{Caller, Visibility};
use ymem_backend::{Content, Fault, FaultKind, Limits, Meta, Sandbox, Session, Task};
use ymem_extract::{Options, Preview, PreviewRequest, member_path};
use ymem_model::{Code, FilePart, Problem, Refusal, Result};
use ymem_sync::Source;

use super::keys::{START_BYTES, holds_keys};
use crate::Service;
use crate::read::{find_document, not_found};

pub struct Opened<'a> {
    source: &'a Source,
    session: Box<dyn Session>,
    path: String,
    /// The file on the source, with links resolved. For a member, its outermost container.
    real_path: String,
    meta: Meta,
    /// The bytes of a member.
    unpacked: Option<Vec<u8>>,
}

impl<'a> Opened<'a> {
    pub fn open(service: &Service, caller: &Caller, source: &'a Source, path: &str) -> Result<Self> {
        let stored = find_document(service, caller, source, path)?;
        let visibility = Visibility::of(caller, source);
        let outer_path = stored.container.clone().unwrap_or_else(|| stored.path.clone());
        let outer = find_document(service, caller, source, &outer_path)?;
        // While a mount is gone, its folder may hold other files of the same names.
        if let Some(reason) = source.state_snapshot().reason_to_block(&outer_path, &source.name()) {
            return Err(away(source, &reason));
        }
        let failed = |fault| refusal(source, &outer_path, &fault);
        let mut session =
            source.backend.open(source.settings().io_timeout()).map_err(|fault| away(source, &fault.message))?;
        let real_path = session.resolve(&outer_path).map_err(failed)?.path;
        let Content { meta, bytes: start, .. } = session.read_part(&real_path, 0, START_BYTES).map_err(failed)?;

        // Rights are known only for what was scanned. A link or a newer file at that path may be someone else's.
        let is_as_scanned = (meta.size, meta.mtime_ns) == (outer.stat.size, outer.stat.mtime_ns);
        let is_link = real_path != outer_path;
        if !is_as_scanned && (is_link || !visibility.is_all()) {
            return Err(changed(source, &outer_path));
        }
        if is_link && !visibility.shows(&real_path) {
            return Err(not_found(service, caller, source, path));
        }
        check_keys(&real_path, &start.unwrap_or_default())?;
        let mut opened = Self { source, session, path: stored.path, real_path, meta, unpacked: None };
        if stored.container.is_some() {
            let container = opened.whole()?;
            let bytes = opened.unpack(outer_path, container)?;
            check_keys(&opened.path, &bytes)?;
            opened.unpacked = Some(bytes);
        }
        Ok(opened)
    }

    pub fn is_member(&self) -> bool {
        self.unpacked.is_some()
    }

    pub fn part(&mut self, range: Range<u64>) -> Result<FilePart> {
        let tag = format!("{:x}-{:x}", self.meta.size, self.meta.mtime_ns);
        let size = self.unpacked.as_ref().map_or(self.meta.size, |bytes| bytes.len() as u64);
        let range = range.start.min(size)..range.end.min(size);
        let bytes = match &self.unpacked {
            Some(bytes) => bytes[range.start as usize..range.end as usize].to_vec(),
            None if range.is_empty() => Vec::new(),
            None => self.read(range)?,
        };
        Ok(FilePart { size, tag, bytes })
    }

    pub fn preview(mut self, request: &PreviewRequest) -> Result<Preview> {
        let bytes = self.unpacked.take().map_or_else(|| self.whole(), Ok)?;
        self.in_sandbox(&self.path, &bytes, |sandbox, task| sandbox.preview(task, request))
    }

    fn read(&mut self, range: Range<u64>) -> Result<Vec<u8>> {
        let read = self.session.read_part(&self.real_path, range.start, range.end - range.start);
        let Content { meta, bytes, .. } = read.map_err(|fault| refusal(self.source, &self.path, &fault))?;
        let is_same = (meta.size, meta.mtime_ns) == (self.meta.size, self.meta.mtime_ns);
        let is_whole = |bytes: &Vec<u8>| is_same && bytes.len() as u64 == range.end - range.start;
        bytes.filter(is_whole).ok_or_else(|| changed(self.source, &self.path))
    }

    fn whole(&mut self) -> Result<Vec<u8>> {
        if self.meta.size > self.source.settings().rules.max_file_bytes {
            let error =
                format!("{:?} is over max_file_mb, so it is not opened; download it whole with /file", self.real_path);
            return Err(Refusal::new(Code::TooLarge, error));
        }
        self.read(0..self.meta.size)
    }

    /// Unpacks one container after another, from the one at `path` down to the member.
    fn unpack(&self, mut path: String, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        while path != self.path {
            let on_the_way = |own: &String| *own == self.path || self.path.starts_with(&format!("{own}!/"));
            let found = self.in_sandbox(&path, &bytes, |sandbox, task| {
                let listing = sandbox.list(task)?;
                let mut members =
                    listing.members.iter().map(|member| (member_path(&path, member), member.size)).enumerate();
                let Some((index, (inner_path, size))) = members.find(|(_, (own, _))| on_the_way(own)) else {
                    return Some(Ok(None));
                };
                if size > self.source.settings().rules.max_file_bytes {
                    return Some(Err(Problem::OverMaxFileMb { size_mb: size.div_ceil(1 << 20) }));
                }
                let mut content = None;
                let unpacked = sandbox.unpack(task, vec![index], &mut |_, own| {
                    content = Some(own);
                    Some(())
                })?;
                Some(unpacked.and(content.transpose()).map(|content| content.map(|bytes| (inner_path, bytes))))
            })?;
            (path, bytes) = found.ok_or_else(|| changed(self.source, &self.real_path))?;
        }
        Ok(bytes)
    }

    /// Has a child process work on the `bytes` of the file at `path`, within the limits for reading a document.
    fn in_sandbox<T>(
        &self,
        path: &str,
        bytes: &[u8],
        work: impl FnOnce(&mut Sandbox, Task<'_>) -> Option<std::result::Result<T, Problem>>,
    ) -> Result<T> {
        let settings = self.source.settings();
        let config = &settings.config;
        let mut sandbox = self.source.report(Sandbox::start().map_err(Into::into))?;
        let task = Task {
            bytes,
            options: &Options::of(path, bytes, settings.source.encoding.as_deref()),
            limits: Limits { time: Duration::from_secs(config.extract_timeout), memory_mb: config.extract_memory_mb },
            is_cancelled: &|| self.source.is_stopping(),
        };
        let outcome =
            work(&mut sandbox, task).ok_or_else(|| Refusal::new(Code::Busy, "the source was stopped; ask again"))?;
        outcome.map_err(|problem| {
            Refusal::new(Code::InvalidArgument, format!("{path:?} cannot be opened: {problem}"))
                .with("problem", problem)
        })
    }
}

fn check_keys(path: &str, start: &[u8]) -> Result<()> {
    let error = format!("{path:?} may hold keys, so it is never downloaded; open it on its share");
    if holds_keys(path, start) { Err(Refusal::new(Code::Forbidden, error)) } else { Ok(()) }
}

fn away(source: &Source, reason: &str) -> Refusal {
    let error = format!(
        "the original cannot be read, as source \"{}\" is unavailable: {reason}. Its text is still in /document",
        source.name()
    );
    Refusal::new(Code::SourceUnavailable, error)
}

/// Also has the file scanned, so that the next try works.
fn changed(source: &Source, path: &str) -> Refusal {
    source.scan_queue.look_at([path.to_owned()], Duration::ZERO);
    Refusal::new(Code::Busy, format!("{path:?} has just changed; try again in a moment"))
}

fn refusal(source: &Source, path: &str, fault: &Fault) -> Refusal {
    match fault.kind {
        FaultKind::NotFound | FaultKind::BadLink => {
            Refusal::new(Code::NotFound, format!("{path:?} is no longer on its source; call find for its new place"))
        }
        FaultKind::InUse => {
            Refusal::new(Code::Busy, format!("{path:?} is in use ({fault}); try again when it is closed"))
        }
        FaultKind::Denied => Refusal::new(Code::Forbidden, format!("the server may not read {path:?}; tell an admin")),
        _ => away(source, &fault.message),
    }
}
