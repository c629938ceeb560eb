//! One write: claim the paths, record the intent, change the share, read it back.
//!
//! An edit is two operations, staging a temporary file and renaming it into place. The second is sent
//! only when the first has been answered, so a write that stalls early can never land.

use std::sync::Arc;

use ymem_source::{Fault, FaultKind, Meta, Op, Session, join, split};
use ymem_store::{Intent, Outcome, Version, Write};

use super::access::{self, failed};
use super::{names, settlement};
use crate::layout::Zone;
use crate::source::{Claim, Corpus, Order, Settings, Source, merge_in_background};
use crate::time::now_seconds;
use crate::{Caller, Code, Refusal, Result};

/// An edit starts over this often if someone else changes the file in the same instant.
const ATTEMPTS: usize = 3;

/// A file as it is on the share.
pub(super) struct Original {
    pub meta: Meta,
    pub bytes: Vec<u8>,
    pub version: Version,
}

/// Who writes, and so where.
#[derive(Clone, Copy)]
pub(super) enum Hand<'a> {
    /// A plain write tool, which keeps out of a memory source's own folders.
    Tool(&'a Caller),
    /// A memory tool, whose names are made to be safe.
    Memory(&'a Caller),
    /// An admin's restore, which is no agent's edit.
    Restore,
}

pub(super) struct Writing<'a> {
    source: &'a Source,
    corpus: Arc<Corpus>,
    settings: Arc<Settings>,
    hand: Hand<'a>,
    session: Box<dyn Session>,
    /// Links that lead to the written paths.
    links: Vec<String>,
    /// Whether the store has everything that was written.
    stored: bool,
    claim: Option<Claim<'a>>,
}

impl<'a> Writing<'a> {
    /// Also gives the paths with their links resolved, which are the ones to use.
    pub fn begin<const N: usize>(source: &'a Source, hand: Hand<'a>, given: [&str; N]) -> Result<(Self, [String; N])> {
        let settings = source.settings();
        if settings.source.memory
            && matches!(hand, Hand::Tool(_))
            && given.iter().any(|path| Zone::of(path).is_reserved())
        {
            let error = "nothing was written, as only the memory tools write in records, private, kv, timeline, tasks, agents and archive; \
                         call remember, revise, forget, kv, timeline or task, or choose another folder";
            return Err(Refusal::new(Code::Forbidden, error));
        }
        given.iter().try_for_each(|path| names::check_rules(&settings.rules, path))?;
        // A source's first scan may exchange its data for an earlier source's.
        if source.corpus()?.with_standing(|standing| standing.anchor.is_none()) {
            source.await_first_look();
        }
        let corpus = source.corpus()?;
        let mut session = access::open(source, &corpus)?;
        let mut real = given.map(str::to_owned);
        for path in &mut real {
            *path = names::resolve(&mut *session, &settings.rules, path)?;
            access::check(source, &corpus, &mut *session, path)?;
        }
        let busy =
            || Refusal::new(Code::Busy, "nothing was written, as the file is still being read or written; try again");
        let claim = source.traffic.claim(&real.each_ref().map(String::as_str), settings.patience()).ok_or_else(busy)?;
        for earlier in source.context.history.unsettled(&corpus.id).map_err(unrecorded)? {
            if real.iter().any(|path| settlement::concerns(&earlier, path))
                && !settlement::settle(source, &corpus, &mut *session, &earlier, true)
            {
                let error = format!(
                    "nothing was written, as an earlier write to {:?} has not settled; try again when the source answers",
                    earlier.path
                );
                return Err(Refusal::new(Code::Busy, error));
            }
        }
        let links = given
            .iter()
            .zip(&real)
            .filter(|(given, real)| given != real)
            .map(|(given, _)| (*given).to_owned())
            .collect();
        Ok((Self { source, corpus, settings, hand, session, links, stored: true, claim: Some(claim) }, real))
    }

    /// `None` if there is no such file.
    pub fn read(&mut self, path: &str) -> Result<Option<Original>> {
        let content = match self.session.read(path, self.settings.rules.max_file_bytes) {
            Err(fault) if fault.kind == FaultKind::NotFound => {
                self.source.recheck_later([path.to_owned()]);
                return Ok(None);
            }
            read => read.map_err(|fault| self.failed(&fault))?,
        };
        let too_large = || {
            Refusal::new(
                Code::TooLarge,
                format!("{path:?} is over max_file_mb, so its old bytes could not be kept; change it in an editor"),
            )
        };
        let bytes = content.bytes.ok_or_else(too_large)?;
        if content.meta.mode & 0o222 == 0 {
            return Err(Refusal::new(
                Code::ReadOnly,
                format!("{path:?} is marked read-only; a person must change its permissions first"),
            ));
        }
        Ok(Some(Original { meta: content.meta, version: Version::of(&bytes), bytes }))
    }

    /// Puts at `path` what `change` makes of the file that is there now.
    pub fn edit(
        &mut self,
        action: &str,
        path: &str,
        mut change: impl FnMut(Option<&Original>) -> Result<Vec<u8>>,
    ) -> Result<Version> {
        for _ in 0..ATTEMPTS {
            let original = self.read(path)?;
            let bytes = change(original.as_ref()).inspect_err(|refusal| {
                // The caller's copy is out of date, and perhaps the stored one too.
                if original.is_some() && matches!(refusal.code, Code::Conflict | Code::NoMatch | Code::Exists) {
                    self.store(path);
                    let _ = self.source.local(self.source.catch_up(&self.corpus));
                }
            })?;
            if bytes.len() as u64 > self.settings.rules.max_file_bytes {
                return Err(Refusal::new(
                    Code::TooLarge,
                    format!("{path:?} would be over max_file_mb; start another note"),
                ));
            }
            if let (Hand::Memory(_), Some(same)) =
                (self.hand, original.as_ref().filter(|original| original.bytes == bytes))
            {
                self.store(path);
                return Ok(same.version);
            }
            // A case-insensitive share finds a file by a name that no scan would list.
            if original.is_none() || self.source.read(|_, reader| Ok(reader.document(path)?.is_none()))? {
                self.check_new(path, None)?;
            }
            let temp = join(split(path).0, &format!(".ymem-{:016x}.tmp", fastrand::u64(..)));
            let write = self.record(
                action,
                path,
                original.as_ref().map(|original| &original.bytes[..]),
                Some(&bytes),
                Some(&temp),
            )?;
            let version = Version::of(&bytes);
            let stage = Op::Stage { temp: temp.clone(), bytes, like: original.as_ref().map(|_| path.to_owned()) };
            let rename =
                Op::Rename { from: temp, to: path.to_owned(), replacing: original.map(|original| original.meta) };
            if self.carry_out(&write, [stage, rename])? {
                self.conclude(&write, Some(version));
                return Ok(version);
            }
        }
        Err(changed_meanwhile(path))
    }

    pub fn remove(&mut self, action: &str, path: &str, original: &Original) -> Result<()> {
        let write = self.record(action, path, Some(&original.bytes), None, None)?;
        if !self.carry_out(&write, [Op::Remove { path: path.to_owned(), expected: Some(original.meta) }])? {
            return Err(changed_meanwhile(path));
        }
        self.conclude(&write, None);
        Ok(())
    }

    /// False if there is no file at `from`.
    pub fn rename(&mut self, from: &str, to: &str) -> Result<bool> {
        if self.session.resolve(from).map_err(|fault| self.failed(&fault))?.meta.is_none() {
            return Ok(false);
        }
        self.check_new(to, Some(from))?;
        let exists = || {
            Refusal::new(
                Code::Exists,
                format!("{to:?} already exists, and rename never overwrites; choose another new_path"),
            )
        };
        if self.session.resolve(to).map_err(|fault| self.failed(&fault))?.meta.is_some() {
            return Err(exists());
        }
        let write = self.record(settlement::RENAME, to, None, None, Some(from))?;
        if !self.carry_out(&write, [Op::Rename { from: from.to_owned(), to: to.to_owned(), replacing: None }])? {
            return Err(exists());
        }
        self.conclude(&write, None);
        Ok(true)
    }

    /// Makes the write searchable. `done`, or `pending` if the file was written and a later scan must index it.
    pub fn finish(mut self) -> &'static str {
        for link in std::mem::take(&mut self.links) {
            self.source.look_at([link], std::time::Duration::ZERO);
        }
        // The next write to this file can start while this one is being indexed.
        self.claim = None;
        if make_searchable(self.source, &self.corpus) && self.stored { "done" } else { "pending" }
    }

    /// This lists the folder, which a memory tool's names do not need and a folder of records could not afford.
    fn check_new(&mut self, path: &str, renaming: Option<&str>) -> Result<()> {
        if matches!(self.hand, Hand::Memory(_)) { Ok(()) } else { names::check_new(&mut *self.session, path, renaming) }
    }

    fn author(&self) -> Option<&'a Caller> {
        match self.hand {
            Hand::Tool(caller) | Hand::Memory(caller) => Some(caller),
            Hand::Restore => None,
        }
    }

    fn record(
        &mut self,
        action: &str,
        path: &str,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
        via: Option<&str>,
    ) -> Result<Write> {
        access::check_nested_mounts(self.source, &mut *self.session, path)?;
        let agent = self.author().and_then(|caller| caller.agent.as_ref()).map(crate::AgentId::as_str);
        let intent =
            Intent { source: &self.corpus.id, path, action, agent, old, new, via, fence: &self.session.fence() };
        self.source.context.history.begin(&intent, now_seconds()).map_err(unrecorded)
    }

    /// False if someone else changed the file first, and nothing was done.
    fn carry_out<const N: usize>(&mut self, write: &Write, ops: [Op; N]) -> Result<bool> {
        let Some((step, fault)) =
            ops.into_iter().enumerate().find_map(|(step, op)| Some((step, self.session.call(op).err()?)))
        else {
            return Ok(true);
        };
        let could_land = step + 1 == N && fault.kind != FaultKind::Changed;
        let outcome = match fault.kind {
            FaultKind::Stalled => None,
            _ if could_land => settlement::find_outcome(&mut *self.session, self.source, write, false),
            _ => settlement::remove_temp(&mut *self.session, write).then_some(Outcome::Failed),
        };
        match outcome {
            Some(Outcome::Done) => return Ok(true),
            Some(outcome) => drop(self.source.context.history.settle(write, outcome, None)),
            None => drop(self.source.request(Order::default())),
        }
        let refusal = self.failed(&fault);
        match outcome {
            None if could_land => {
                let error = format!(
                    "the outcome is unknown: the source failed during the write ({fault}). Both versions are in the history, and the write \
                     settles when the source returns; then call get-document before writing again"
                );
                Err(Refusal::new(Code::OutcomeUnknown, error))
            }
            Some(_) if fault.kind == FaultKind::Changed => Ok(false),
            _ => Err(refusal),
        }
    }

    fn conclude(&mut self, write: &Write, written: Option<Version>) {
        let read_back = settlement::store_result(self.source, &self.corpus, &mut *self.session, write);
        self.stored &= read_back.is_some();
        let authored = written.or(read_back.flatten()).filter(|_| self.author().is_some());
        // If this cannot be recorded, the next scan settles it.
        let _ = self.source.context.history.settle(write, Outcome::Done, authored);
    }

    fn store(&mut self, path: &str) {
        settlement::store_file(self.source, &mut *self.session, path);
    }

    fn failed(&self, fault: &Fault) -> Refusal {
        if fault.kind == FaultKind::Stalled && !self.source.is_stopping() {
            let _ = self.source.go_offline(&self.corpus, fault.to_string());
            self.source.request(Order::default());
        }
        failed(fault)
    }
}

/// False if a later scan must index what was written.
pub(super) fn make_searchable(source: &Source, corpus: &Corpus) -> bool {
    let indexed = source.local(source.catch_up(corpus)).is_ok() && !source.is_stopping();
    merge_in_background(corpus.shard());
    source.nudge();
    let _ = source.context.history.prune(source.settings().retention(), now_seconds());
    indexed
}

fn changed_meanwhile(path: &str) -> Refusal {
    Refusal::new(
        Code::Conflict,
        format!("nothing was written, as someone else is changing {path:?}; call get-document, and try again"),
    )
}

fn unrecorded(error: ymem_store::StoreError) -> Refusal {
    Refusal::new(Code::Storage, format!("nothing was written, as the history cannot keep the old text: {error}"))
}
