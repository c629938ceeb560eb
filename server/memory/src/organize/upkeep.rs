//! Decay and archive, by hand or on the config's schedule.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_auth::{Action, Caller, Rank};
use ymem_config::Upkeep;
use ymem_model::{Code, Notice, Refusal, Result, time};
use ymem_record::{Note, Record, Rewrite};
use ymem_service::Service;
use ymem_store::Use;

use crate::forget::Brief;
use crate::view::MemoryView;
use crate::{names, records, revise};

/// One decay multiplies a record's importance by this. A record decays at most once in `DECAY_EVERY_SECONDS`.
const DECAY: f64 = 0.8;
const DECAY_EVERY_SECONDS: i64 = 30 * 86_400;
const LEAST_IMPORTANCE: f64 = 0.05;
/// With this many uses, a record gets full marks for use in its `worth`.
const WELL_USED: f64 = 5.0;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Faded {
    #[serde(flatten)]
    record: Brief,
    /// From 0 to 1: half importance, three tenths freshness, a fifth use.
    worth: f64,
    idle_days: u32,
    /// After the decay.
    importance: f64,
}

#[derive(Clone, Copy)]
pub(super) enum Chore {
    /// Lowers the importance of faded records.
    Decay,
    /// Moves faded and expired records to the archive.
    Archive,
}

/// A record has faded if it has been idle for `days`, and its worth is below `threshold`.
#[derive(Clone, Copy)]
pub(super) struct Fading {
    pub days: u32,
    pub threshold: f64,
}

pub(super) fn idle_days(record: &Record, usage: &HashMap<String, Use>) -> f64 {
    let last = usage.get(&record.id).map_or(i64::MIN, |used| used.last_used).max(record.facts.history.updated);
    (time::now_seconds() - last).max(0) as f64 / 86_400.0
}

fn is_spared(record: &Record) -> bool {
    record.pinned || record.stated_by_user || record.kind == "bound" || record.is_document()
}

/// Does `chore` to the records that are due for it, and returns those. With `dry_run`, it only lists them.
/// A record that a rule guards stays where it is, with a notice, if the archive is not guarded as well.
pub(super) fn run(
    memory: &MemoryView<'_>,
    records: &[Record],
    chore: Chore,
    fading: Fading,
    dry_run: bool,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Faded>> {
    let Fading { days, threshold } = fading;
    if !dry_run {
        memory.check_writable()?;
    }
    let usage = memory.usage()?;
    let now = time::now_seconds();
    let mut faded = Vec::new();
    let mut guarded = 0;
    for record in records.iter().filter(|record| memory.may_change(&record.path) && !is_spared(record)) {
        let idle = idle_days(record, &usage);
        let uses = usage.get(&record.id).map_or(0.0, |used| f64::from(used.uses));
        let freshness = if days == 0 { 0.0 } else { 0.25f64.powf(idle / f64::from(days)) };
        let worth = 0.5 * record.importance + 0.3 * freshness + 0.2 * (uses / WELL_USED).min(1.0);
        let is_faded = idle >= f64::from(days) && worth < threshold;
        let may_decay = record.importance > LEAST_IMPORTANCE
            && record.facts.decayed.is_none_or(|last| now - last >= DECAY_EVERY_SECONDS);
        let is_due = match chore {
            Chore::Archive => is_faded || record.expired,
            Chore::Decay => is_faded && may_decay,
        };
        if !is_due {
            continue;
        }
        if matches!(chore, Chore::Archive) && is_guarded(memory, record)? {
            guarded += 1;
            continue;
        }
        let importance = match chore {
            Chore::Archive => record.importance,
            Chore::Decay => ((record.importance * DECAY).max(LEAST_IMPORTANCE) * 1000.0).round() / 1000.0,
        };
        let is_listed = match chore {
            _ if dry_run => true,
            Chore::Archive => move_to_archive(memory, record)?,
            Chore::Decay => decay(memory, record, importance)?,
        };
        if is_listed {
            faded.push(Faded {
                record: record.into(),
                worth: (worth * 100.0).round() / 100.0,
                idle_days: idle as u32,
                importance,
            });
        }
    }
    notices.extend((guarded > 0).then_some(Notice::NotArchived { count: guarded }));
    Ok(faded)
}

/// Rewrites the record's file. Returns false if it has changed since it was loaded, or cannot be edited.
fn amend(memory: &MemoryView<'_>, action: &str, record: &Record, change: impl Fn(&mut Note)) -> Result<bool> {
    let edited = memory.edit(action, &record.path, |old| {
        let file = old
            .filter(|file| file.version == record.version)
            .ok_or_else(|| Refusal::new(Code::Conflict, "it has changed"))?;
        // Upkeep is no update, so this leaves `updated` as it is.
        let mut note = Rewrite::open(&record.path, file.text, file.modified)?.note;
        change(&mut note);
        Ok(note.text())
    });
    match edited {
        Err(refusal) if matches!(refusal.code, Code::Conflict | Code::NotEditable | Code::ReadOnly) => Ok(false),
        edited => edited.map(|_| true),
    }
}

fn decay(memory: &MemoryView<'_>, record: &Record, importance: f64) -> Result<bool> {
    amend(memory, "decay", record, |note| {
        note.set("importance", importance);
        note.set("decayed", time::show(time::now_seconds()));
    })
}

/// Whether more may read the archive than may read the record where it is.
fn is_guarded(memory: &MemoryView<'_>, record: &Record) -> Result<bool> {
    match memory.check_move(&record.path, &place_in_archive(record)) {
        Err(refusal) if refusal.code == Code::Forbidden => Ok(true),
        checked => checked.map(|()| false),
    }
}

fn place_in_archive(record: &Record) -> String {
    revise::place(record, record, record.owner.as_deref(), true)
}

fn move_to_archive(memory: &MemoryView<'_>, record: &Record) -> Result<bool> {
    if amend(memory, "archive", record, |note| note.set("retired_at", time::show(time::now_seconds())))? {
        for path in names::numbered(&place_in_archive(record)) {
            match memory.rename(&record.path, &path) {
                Err(refusal) if refusal.code == Code::Exists => {}
                moved => return moved,
            }
        }
    }
    Ok(false)
}

/// Runs the scheduled upkeep on each memory source that is due for it, including its private folders.
pub fn run_schedule(service: &Service) {
    let Some(schedule) = service.config().upkeep else { return };
    let admin = Caller { rank: Rank::Admin, ..Caller::default() };
    for source in crate::view::memory_sources(service, &admin) {
        if let Err(refusal) = tidy_if_due(service, &admin, &source, schedule) {
            tracing::warn!(source, error = ?refusal.error, "upkeep stopped");
        }
    }
}

fn tidy_if_due(service: &Service, admin: &Caller, source: &str, schedule: Upkeep) -> Result<()> {
    let memory = crate::view::admin_memory_view(service, admin, Some(source))?;
    if !memory.is_ready() || !memory.is_due("upkeep", i64::from(schedule.every_hours) * 3600)? {
        return Ok(());
    }
    let fading = Fading { days: schedule.days, threshold: schedule.threshold };
    let tidy = |chore: Chore, name: &str| -> Result<()> {
        let records = records::all(&memory, Vec::new(), &mut Vec::new())?;
        let count = run(&memory, &records, chore, fading, false, &mut Vec::new())?.len();
        memory.publish();
        if count > 0 {
            let detail = format!("{count} records");
            let action = Action { source: Some(source), detail: Some(&detail), ..Action::change(name) };
            service.audit(admin, action, None);
        }
        Ok(())
    };
    if schedule.archive {
        tidy(Chore::Archive, "archive")?;
    }
    if schedule.decay {
        tidy(Chore::Decay, "decay")?;
    }
    Ok(())
}
