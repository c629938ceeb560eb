//! The `task` tool: working state that another agent can take up. A task is the replay of its entries.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_service::layout::{TASKS, Zone};
use ymem_service::{Code, Refusal, Result, Shelf};

use crate::journal::{self, Entry};
use crate::{check_chars, clipped, invalid, names, secrets};

pub(crate) const SUMMARY: &str = "summary";
const DECISION: &str = "decision";
const ACTIVE: &str = "active";
const ENDED: &[&str] =
    &["done", "completed", "complete", "finished", "closed", "cancelled", "canceled", "archived", "完成", "已完成"];
const LISTED: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TaskArgs {
    action: String,
    id: Option<String>,
    title: Option<String>,
    role: Option<String>,
    content: Option<String>,
    summary: Option<String>,
    status: Option<String>,
    max_chars: Option<usize>,
    private: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Tasks {
    written: bool,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(flatten)]
    task: Option<Overview>,
    #[serde(flatten)]
    window: Option<Window>,
    /// For `list`, newest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    tasks: Option<Vec<Overview>>,
    notices: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Overview {
    id: String,
    title: String,
    status: String,
    summary: Option<String>,
    private: bool,
    updated: String,
    entry_count: usize,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Window {
    decisions: Vec<String>,
    /// The newest that fit, oldest first.
    entries: Vec<Step>,
    /// All of it as text, within `max_chars`.
    context: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Step {
    at: String,
    agent: Option<String>,
    role: String,
    content: String,
}

pub(crate) struct Task {
    id: String,
    dir: String,
    entries: Vec<Entry>,
}

/// An id that is already a safe name is the folder's name.
pub(crate) fn dir_of(owner: Option<&str>, id: &str) -> String {
    let is_device =
        id.len() <= 4 && ["con", "prn", "aux", "nul", "com", "lpt"].iter().any(|device| id.starts_with(device));
    format!(
        "{}{TASKS}/{}",
        names::tree(owner),
        if names::slug(id) == id && !is_device { id.to_owned() } else { names::name(id, &[id]) }
    )
}

fn read(shelf: &Shelf<'_>, dir: String, notices: &mut Vec<String>) -> Result<Option<Task>> {
    let (entries, id) = journal::read(shelf, &dir, notices)?;
    let id = id.unwrap_or_else(|| dir.rsplit('/').next().unwrap_or_default().to_owned());
    Ok((!entries.is_empty()).then_some(Task { id, dir, entries }))
}

/// The caller's own task of that id, or else the shared one.
pub(crate) fn load(shelf: &Shelf<'_>, id: &str, notices: &mut Vec<String>) -> Result<Option<Task>> {
    let own = names::own_id(shelf).map(|own| read(shelf, dir_of(Some(own), id.trim()), notices)).transpose()?.flatten();
    own.map_or_else(|| read(shelf, dir_of(None, id.trim()), notices), |own| Ok(Some(own)))
}

/// Newest first.
fn all(shelf: &Shelf<'_>, notices: &mut Vec<String>) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for tree in names::trees(shelf) {
        for name in shelf.folders(&format!("{tree}{TASKS}"))? {
            tasks.extend(read(shelf, format!("{tree}{TASKS}/{name}"), notices)?);
        }
    }
    tasks.sort_by_key(|task| std::cmp::Reverse(task.entries.last().map(|entry| entry.at)));
    Ok(tasks)
}

pub(crate) fn open(shelf: &Shelf<'_>, limit: usize, notices: &mut Vec<String>) -> Result<Vec<Task>> {
    Ok(all(shelf, notices)?
        .into_iter()
        .filter(|task| !ENDED.contains(&task.overview().status.as_str()))
        .take(limit)
        .collect())
}

impl Task {
    fn with_role(&self, role: &str) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(move |entry| entry.marks.get("role").is_some_and(|own| own == role) && !entry.text.is_empty())
    }

    fn steps(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(|entry| !entry.text.is_empty() && entry.marks.get("role").is_none_or(|role| role != SUMMARY))
    }

    fn overview(&self) -> Overview {
        let latest = |mark| self.entries.iter().rev().find_map(|entry| entry.mark(mark));
        Overview {
            id: self.id.clone(),
            title: latest("title").unwrap_or_else(|| self.id.clone()),
            status: latest("status").unwrap_or_else(|| ACTIVE.to_owned()),
            summary: self.with_role(SUMMARY).next_back().map(|entry| entry.text.clone()),
            private: Zone::of(&self.dir).owner.is_some(),
            updated: self.entries.last().map(Entry::time).unwrap_or_default(),
            entry_count: self.steps().count(),
        }
    }

    pub fn headline(&self) -> String {
        let Overview { title, status, summary, .. } = self.overview();
        let latest = summary.or_else(|| self.steps().next_back().map(|entry| entry.text.clone()));
        format!("{title} ({status}): {}", clipped(&latest.unwrap_or_default(), 300))
    }

    pub fn provenance(&self) -> String {
        format!("task {}, {:.10}", self.id, self.overview().updated)
    }

    /// The title and summary, then the decisions, then as many of the newest entries as fit; and how many that is.
    pub fn window(&self, max_chars: usize) -> (String, usize) {
        let Overview { title, status, summary, .. } = self.overview();
        let summary = summary.map(|summary| format!("\nSummary: {summary}")).unwrap_or_default();
        let mut text = clipped(
            &format!("{title} ({status}){summary}"),
            if self.steps().next().is_some() { max_chars / 2 } else { max_chars },
        );
        let mut newest = |heading: &str, lines: &mut dyn Iterator<Item = String>, share: usize| {
            let (mut room, mut taken) =
                (((max_chars - text.chars().count()) / share).saturating_sub(heading.len()), Vec::new());
            for line in lines {
                // Only the newest is cut to fit.
                let line = if taken.is_empty() && room > 0 { clipped(&line, room) } else { line };
                let Some(left) = room.checked_sub(line.chars().count()) else { break };
                room = left;
                taken.push(line);
            }
            text.extend(taken.first().map(|_| heading).into_iter().chain(taken.iter().rev().map(String::as_str)));
            taken.len()
        };
        let indented = |text: &str| text.replace('\n', "\n  ");
        newest(
            "\nDecisions:",
            &mut self.with_role(DECISION).rev().map(|entry| format!("\n- {}", indented(&entry.text))),
            2,
        );
        let line = |entry: &Entry| {
            let who = [entry.mark("agent"), entry.mark("role")].into_iter().flatten().collect::<Vec<_>>().join(", ");
            format!("\n- {:.16} {who}: {}", entry.time(), indented(&entry.text))
        };
        let count = newest("\nLatest entries:", &mut self.steps().rev().map(line), 1);
        (text, count)
    }
}

pub fn task(shelf: &Shelf<'_>, mut args: TaskArgs) -> Result<Tasks> {
    if args.action == "commit" && args.summary.is_none() {
        args.summary = args.content.take();
    }
    let mut result = Tasks { source: shelf.name(), notices: shelf.notices(), ..Tasks::default() };
    let status = args.status.as_ref().map(|status| status.trim().to_lowercase());
    if args.action == "list" {
        let tasks = all(shelf, &mut result.notices)?
            .iter()
            .map(Task::overview)
            .filter(|task| status.as_ref().is_none_or(|status| task.status == *status))
            .take(LISTED)
            .collect();
        return Ok(Tasks { tasks: Some(tasks), ..result });
    }
    let id = args.id.clone().or_else(|| args.title.as_deref().map(|title| names::name(title, &[title])));
    let id = id
        .map(|id| id.trim().to_owned())
        .ok_or_else(|| invalid("id is required; call task with action list, or give a title to start one"))?;
    check_chars("id", &id, 200)?;
    let (found, missing) = (load(shelf, &id, &mut result.notices)?, || {
        Refusal::new(Code::NotFound, format!("there is no task {id:?}; call task with action list"))
    });
    if args.action == "window" {
        let task = found.ok_or_else(missing)?;
        let (context, count) =
            task.window(args.max_chars.unwrap_or(crate::DEFAULT_BUDGET).min(shelf.service.config().max_doc_chars));
        let step = |entry: &Entry| Step {
            at: entry.time(),
            agent: entry.mark("agent"),
            role: entry.mark("role").unwrap_or_default(),
            content: entry.text.clone(),
        };
        let entries = task.steps().skip(task.steps().count() - count).map(step).collect();
        let decisions = task.with_role(DECISION).map(|entry| entry.text.clone()).collect();
        return Ok(Tasks {
            task: Some(task.overview()),
            window: Some(Window { decisions, entries, context }),
            ..result
        });
    }
    let dir = match found.filter(|_| !args.private) {
        Some(task) => task.dir,
        None => dir_of(names::owner(shelf, args.private)?, &id),
    };
    let entries = entries(shelf, &args, status.as_deref())?;
    secrets::screen(entries.iter().flat_map(Entry::texts).chain([&id]))?;
    let (path, _) = journal::append(shelf, "task", &dir, Some(&id), &entries, false)?;
    Ok(Tasks {
        written: true,
        path: Some(path),
        task: read(shelf, dir, &mut Vec::new())?.map(|task| task.overview()),
        ..result
    })
}

fn entries(shelf: &Shelf<'_>, args: &TaskArgs, status: Option<&str>) -> Result<Vec<Entry>> {
    let filled = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    let role = args.role.as_deref().unwrap_or("assistant").trim().to_lowercase();
    let mut texts: Vec<(&str, String)> = [(role.as_str(), filled(&args.content)), (SUMMARY, filled(&args.summary))]
        .into_iter()
        .filter_map(|(role, text)| Some((role, text?)))
        .collect();
    if texts.is_empty() && args.title.is_none() && status.is_none() {
        return Err(invalid("there is nothing to write; append takes content, and commit takes summary or status"));
    }
    texts.extend(texts.is_empty().then(|| ("status", String::new())));
    texts.iter().try_for_each(|(_, text)| shelf.service.check_length("content or summary", text))?;
    [("title", args.title.as_deref()), ("status", status), ("role", Some(&role))]
        .into_iter()
        .try_for_each(|(name, text)| check_chars(name, text.unwrap_or_default(), 200))?;
    let entry = |(role, text): &(&str, String)| {
        Entry::new(
            Timestamp::now(),
            [
                ("agent", names::own_id(shelf)),
                ("role", Some(role)),
                ("title", args.title.as_deref()),
                ("status", status),
            ],
            text,
        )
    };
    Ok(texts.iter().map(entry).collect())
}
