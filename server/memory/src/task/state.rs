//! A task's current state. It is computed from a cached synopsis of each file, so a long task need not be read in full.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Notice, Result, Zone};
use ymem_record::Note;

use crate::journal::{self, Entry};
use crate::view::MemoryView;

pub const SUMMARY: &str = "summary";
const ACTIVE: &str = "active";
const ENDED: &[&str] =
    &["done", "completed", "complete", "finished", "closed", "cancelled", "canceled", "archived", "完成", "已完成"];

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Overview {
    pub id: String,
    pub title: String,
    pub status: String,
    pub summary: Option<String>,
    pub private: bool,
    pub owner: Option<String>,
    pub updated: String,
    pub entry_count: usize,
}

/// A summary of one journal file, with times in microseconds since 1970. The store caches it,
/// so a field whose meaning changes must be renamed.
#[derive(Serialize, Deserialize)]
struct Synopsis {
    id: Option<String>,
    /// The latest title and the latest status, each with the time at which it was set.
    title: Option<(i64, String)>,
    status: Option<(i64, String)>,
    /// The times of the latest summary, step and entry of any kind.
    summary_at: Option<i64>,
    step_at: Option<i64>,
    updated: Option<i64>,
    steps: usize,
}

pub(super) fn has_role(entry: &Entry, role: &str) -> bool {
    !entry.text.is_empty() && entry.marks.get("role").is_some_and(|own| own == role)
}

/// Whether the entry records work that was done, as opposed to a summary or a mere change of title or status.
pub(super) fn is_step(entry: &Entry) -> bool {
    !entry.text.is_empty() && !has_role(entry, SUMMARY)
}

/// Makes the synopsis of a journal file. Returns `None` for a file of a newer format.
fn summarise(text: &str) -> Option<Synopsis> {
    let note = Note::parse("", text).ok()?;
    let entries = journal::parse(note.raw_body());
    let latest =
        |mark| entries.iter().filter_map(|entry| Some((entry.at, entry.mark(mark)?))).max_by_key(|(at, _)| *at);
    let last_time =
        |counts: fn(&Entry) -> bool| entries.iter().filter(|entry| counts(entry)).map(|entry| entry.at).max();
    Some(Synopsis {
        id: note.get("id"),
        title: latest("title"),
        status: latest("status"),
        summary_at: last_time(|entry| has_role(entry, SUMMARY)),
        step_at: last_time(is_step),
        updated: last_time(|_| true),
        steps: entries.iter().filter(|entry| is_step(entry)).count(),
    })
}

pub(crate) struct Task {
    pub(super) dir: String,
    /// The path and synopsis of each of the task's files, sorted by path.
    files: Vec<(String, Synopsis)>,
}

impl Task {
    /// `None` if the folder has no entries.
    pub(super) fn read(memory: &MemoryView<'_>, dir: &str, notices: &mut Vec<Notice>) -> Result<Option<Self>> {
        Ok(Self::new(dir, readable_files(memory, dir, notices)?))
    }

    /// Each task in the folder `tasks`.
    pub(super) fn read_all(memory: &MemoryView<'_>, tasks: &str, notices: &mut Vec<Notice>) -> Result<Vec<Self>> {
        let mut by_folder = std::collections::BTreeMap::<String, Vec<(String, Synopsis)>>::new();
        for (path, synopsis) in readable_files(memory, tasks, notices)? {
            if let Some((name, _)) = path[tasks.len() + 1..].split_once('/') {
                by_folder.entry(format!("{tasks}/{name}")).or_default().push((path, synopsis));
            }
        }
        Ok(by_folder.into_iter().filter_map(|(dir, files)| Self::new(&dir, files)).collect())
    }

    fn new(dir: &str, files: Vec<(String, Synopsis)>) -> Option<Self> {
        Some(Self { dir: dir.to_owned(), files }).filter(|task| task.updated().is_some())
    }

    fn synopses(&self) -> impl Iterator<Item = &Synopsis> {
        self.files.iter().map(|(_, synopsis)| synopsis)
    }

    pub(super) fn owner(&self) -> Option<String> {
        Zone::of(&self.dir).owner
    }

    pub(super) fn updated(&self) -> Option<i64> {
        self.synopses().filter_map(|file| file.updated).max()
    }

    fn latest(&self, mark: fn(&Synopsis) -> &Option<(i64, String)>) -> Option<&str> {
        self.synopses().filter_map(|file| mark(file).as_ref()).max_by_key(|(at, _)| *at).map(|(_, text)| text.as_str())
    }

    pub(super) fn status(&self) -> &str {
        self.latest(|file| &file.status).unwrap_or(ACTIVE)
    }

    pub(super) fn has_ended(&self) -> bool {
        ENDED.contains(&self.status())
    }

    /// The text of the latest entry that `counts` accepts. Only the file whose synopsis has the latest `time` is read.
    fn latest_text(
        &self,
        memory: &MemoryView<'_>,
        time: fn(&Synopsis) -> Option<i64>,
        counts: fn(&Entry) -> bool,
    ) -> Result<Option<String>> {
        let files = self.files.iter().filter(|(_, synopsis)| time(synopsis).is_some());
        let Some((path, _)) = files.max_by_key(|(_, synopsis)| time(synopsis)) else { return Ok(None) };
        let entries = journal::read_file(memory, path, &mut Vec::new())?;
        Ok(entries.into_iter().filter(counts).max_by_key(|entry| entry.at).map(|entry| entry.text))
    }

    pub(super) fn last_step(&self, memory: &MemoryView<'_>) -> Result<Option<String>> {
        self.latest_text(memory, |file| file.step_at, is_step)
    }

    pub(super) fn overview(&self, memory: &MemoryView<'_>) -> Result<Overview> {
        let id = self.synopses().find_map(|file| file.id.as_deref());
        let id = id.or(self.dir.rsplit('/').next()).unwrap_or_default();
        Ok(Overview {
            id: id.to_owned(),
            title: self.latest(|file| &file.title).unwrap_or(id).to_owned(),
            status: self.status().to_owned(),
            summary: self.latest_text(memory, |file| file.summary_at, |entry| has_role(entry, SUMMARY))?,
            private: self.owner().is_some(),
            owner: self.owner(),
            updated: self.updated().map(journal::show_time).unwrap_or_default(),
            entry_count: self.synopses().map(|file| file.steps).sum(),
        })
    }
}

/// The synopses of the files in `dir`. A file of a newer format is skipped, and read again only to add its notice.
fn readable_files(memory: &MemoryView<'_>, dir: &str, notices: &mut Vec<Notice>) -> Result<Vec<(String, Synopsis)>> {
    let mut files = Vec::new();
    for (path, synopsis) in memory.synopses(dir, summarise)? {
        match synopsis {
            Some(synopsis) => files.push((path, synopsis)),
            None => drop(journal::read_file(memory, &path, notices)?),
        }
    }
    Ok(files)
}
