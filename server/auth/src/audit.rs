//! The audit log: who changed what, and who was refused. It never holds a token or a document's text.

use std::path::Path;

use parking_lot::Mutex;
use ymem_config::Audit;
use ymem_model::time::{self, now_seconds};
use ymem_model::{AuditArgs, AuditEntry, Audited, Code, Refusal, Result};
use ymem_store::{AuditFile, Event, open_or_set_aside};
use ymem_text::name_key;

use crate::caller::{Caller, Rank};
use crate::gate::Gate;

/// How many minor events (refusals and searches) may wait to be written.
const MAX_WAITING: usize = 2000;
/// How many minor events the log keeps.
const MAX_MINOR: u32 = 500_000;
/// A minor event is only counted if it repeats one of this many latest events.
const REPEAT_WINDOW: usize = 32;
const MAX_FIELD_CHARS: usize = 300;
const MAX_LISTED: usize = 10_000;
const OK: &str = "ok";

/// Something that a caller did or tried.
#[derive(Clone, Copy, Default)]
pub struct Action<'a> {
    pub name: &'a str,
    pub changes: bool,
    pub source: Option<&'a str>,
    pub path: Option<&'a str>,
    pub detail: Option<&'a str>,
    /// Recorded only where `audit.searches` is on.
    pub query: Option<&'a str>,
}

impl<'a> Action<'a> {
    pub fn change(name: &'a str) -> Self {
        Self { name, changes: true, ..Self::default() }
    }
}

pub struct AuditLog {
    file: Mutex<AuditFile>,
    waiting: Mutex<Vec<Event>>,
}

impl AuditLog {
    pub fn open(data_dir: &Path, warnings: &mut Vec<String>) -> std::result::Result<Self, String> {
        let file = open_or_set_aside("the audit log", &data_dir.join("audit.db"), AuditFile::open, warnings)?;
        Ok(Self { file: Mutex::new(file), waiting: Mutex::default() })
    }

    /// Records an action. A change is on disk when this returns; other events wait in memory for the next `flush`.
    pub fn record(&self, settings: &Audit, caller: &Caller, action: Action<'_>, refused: Option<Code>) {
        let changed = action.changes && matches!(refused, None | Some(Code::OutcomeUnknown));
        self.append(settings, caller, action, refused, changed);
    }

    /// As `record`. A call that changed some files before it was refused counts as a change.
    pub fn record_outcome(&self, settings: &Audit, caller: &Caller, action: Action<'_>, refusal: Option<&Refusal>) {
        let code = refusal.map(|refusal| refusal.code);
        match refusal.and_then(|refusal| refusal.details.get(Refusal::FILES_CHANGED)) {
            Some(count) => {
                let detail = format!("files changed before it failed: {count}");
                self.append(settings, caller, Action { detail: Some(&detail), ..action }, code, true);
            }
            None => self.record(settings, caller, action, code),
        }
    }

    fn append(&self, settings: &Audit, caller: &Caller, action: Action<'_>, refused: Option<Code>, changed: bool) {
        let query = action.query.filter(|_| settings.searches);
        if !action.changes && refused.is_none() && query.is_none() {
            return;
        }
        let short = |text: &str| text.chars().take(MAX_FIELD_CHARS).collect::<String>();
        let peer = caller.peer.map_or_else(|| "local".to_owned(), |peer| peer.to_string());
        let server = caller.passed_on_by.as_ref().map(|server| format!(" ({server})")).unwrap_or_default();
        let event = Event {
            at: now_seconds(),
            agent: caller.agent.as_ref().map(ToString::to_string),
            peer: peer + &server,
            action: short(action.name),
            source: action.source.map(short),
            path: action.path.map(short),
            detail: action.detail.or(query).map(short),
            outcome: refused.map_or_else(|| OK.to_owned(), |code| code.to_string()),
            count: 1,
            minor: !changed,
        };
        self.enqueue(event);
        if changed {
            self.flush(settings, false);
        }
    }

    /// Adds an event to those that wait for the next `flush`.
    fn enqueue(&self, mut event: Event) {
        let mut waiting = self.waiting.lock();
        if !event.minor {
            waiting.push(event);
            return;
        }
        // Past this many, events are only counted, so that a flood of refusals cannot fill the memory.
        if waiting.len() >= MAX_WAITING {
            let Event { at, outcome, .. } = event;
            event = Event { at, action: "overflow".to_owned(), outcome, count: 1, minor: true, ..Event::default() };
        }
        let is_repeated = |other: &Event| *other == Event { count: other.count, ..event.clone() };
        let repeated = waiting.iter_mut().rev().take(REPEAT_WINDOW).find(|other| is_repeated(other));
        match repeated {
            Some(other) => other.count += 1,
            None => waiting.push(event),
        }
    }

    /// Writes the events that wait. With `prune`, it deletes old ones even if none is waiting.
    pub fn flush(&self, settings: &Audit, prune: bool) {
        let mut file = self.file.lock();
        let events = std::mem::take(&mut *self.waiting.lock());
        let oldest = now_seconds() - i64::from(settings.days) * 86_400;
        if (prune || !events.is_empty())
            && let Err(error) = file.append(&events, oldest, MAX_MINOR)
        {
            tracing::warn!(%error, lost = events.len(), "cannot write the audit log");
        }
    }

    /// Blanks these paths in every event.
    pub fn erase_paths(&self, settings: &Audit, paths: &[String]) -> ymem_store::Result<()> {
        self.flush(settings, false);
        self.file.lock().erase_paths(paths)
    }

    /// The events that `args` asks for and that the gate's caller may see, newest first.
    pub fn list(&self, settings: &Audit, gate: &Gate<'_>, args: &AuditArgs) -> Result<Audited> {
        let parse = |name: &str, text: &Option<String>| text.as_ref().map(|text| time::parse(name, text)).transpose();
        let after = parse("after", &args.after)?.map_or(0, |time| time.as_second());
        let before = parse("before", &args.before)?.map_or(i64::MAX, |time| time.as_second());
        let path_part = args.path.as_ref().map(|path| name_key(path.trim().replace('\\', "/").as_str()));
        let wanted = |event: &Event| {
            passes(args.agent.as_deref(), event.agent.as_deref())
                && passes(args.source.as_deref(), event.source.as_deref())
                && passes(args.action.as_deref(), Some(event.action.as_str()))
                && path_part.as_ref().is_none_or(|part| has_in_path(event, part))
                && (!args.refused || event.outcome != OK)
                && is_visible(gate, event)
        };
        self.flush(settings, true);
        let limit = args.limit.unwrap_or(100).clamp(1, MAX_LISTED);
        let end = args.offset + limit;
        let events = self.file.lock().list(after..before, args.offset..end + 1, wanted);
        let events =
            events.map_err(|error| Refusal::new(Code::Storage, format!("cannot read the audit log: {error}")))?;
        let entry = |Event { at, agent, peer, action, source, path, detail, outcome, count, .. }| AuditEntry {
            at: time::show(at),
            agent,
            peer,
            action,
            source,
            path,
            detail,
            outcome,
            count,
        };
        let next_offset = (events.len() > limit).then_some(end);
        Ok(Audited {
            entries: events.into_iter().take(limit).map(entry).collect(),
            next_offset,
            notices: Default::default(),
        })
    }
}

/// Whether an event's `field` is what a `filter` asks for, in any case. An absent filter passes everything.
fn passes(filter: Option<&str>, field: Option<&str>) -> bool {
    let Some(filter) = filter else { return true };
    field.is_some_and(|field| field.to_lowercase() == filter.trim().to_lowercase())
}

/// Whether one of the event's paths contains `part`, which must be a [`name_key`].
fn has_in_path(event: &Event, part: &str) -> bool {
    // A rename and a merge have their other path as the detail.
    let other = event.detail.iter().filter(|_| matches!(event.action.as_str(), "rename" | "merge"));
    event.path.iter().chain(other).any(|path| name_key(path).contains(part))
}

/// Others' events could name a source or a file that the gate's caller may not know of.
fn is_visible(gate: &Gate<'_>, event: &Event) -> bool {
    let caller = gate.caller;
    let is_own = caller.agent.as_ref().is_some_and(|agent| event.agent.as_deref() == Some(agent.as_str()));
    let may_know_of = |source: &String| gate.may_know_of(source, event.path.as_deref());
    caller.rank == Rank::Admin || is_own || event.source.as_ref().is_some_and(may_know_of)
}
