//! The `task` tool: working state that another agent can take up. A task's state is derived from its journal entries.

mod state;
mod window;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Code, Notice, Notices, Refusal, Result, TASKS};
use ymem_statement::secrets;
use ymem_text::quoting::word;

pub use self::state::SUMMARY;
use self::state::{Overview, Task};
use self::window::Window;
use crate::context::Item;
use crate::journal::{self, Entry};
use crate::view::MemoryView;
use crate::{check_chars, clipped, invalid, names};

const LISTED: usize = 200;
/// When summaries are shortened for a list, each keeps at least this many characters.
const SHORTEST_SUMMARY: usize = 300;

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
    #[serde(flatten)]
    notices: Notices,
}

/// The folder of a task. An id that is a safe file name is used as it is; any other becomes a slug and a hash.
pub fn dir_of(owner: Option<&str>, id: &str) -> String {
    let is_device =
        id.len() <= 4 && ["con", "prn", "aux", "nul", "com", "lpt"].iter().any(|device| id.starts_with(device));
    format!(
        "{}{TASKS}/{}",
        names::tree(owner),
        if names::slug(id) == id && !is_device { id.to_owned() } else { names::name(id, &[id]) }
    )
}

/// Loads the caller's private task with this id, or else the shared one.
fn load(memory: &MemoryView<'_>, id: &str, notices: &mut Vec<Notice>) -> Result<Option<Task>> {
    if let Some(own) = names::own_id(memory)
        && let Some(task) = Task::read(memory, &dir_of(Some(own), id.trim()), notices)?
    {
        return Ok(Some(task));
    }
    Task::read(memory, &dir_of(None, id.trim()), notices)
}

/// The shared tasks and the caller's private ones, most recently updated first.
fn all(memory: &MemoryView<'_>, notices: &mut Vec<Notice>) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for tree in names::trees(memory) {
        tasks.extend(Task::read_all(memory, &format!("{tree}{TASKS}"), notices)?);
    }
    tasks.sort_by_key(|task| std::cmp::Reverse(task.updated()));
    Ok(tasks)
}

fn provenance(overview: &Overview) -> String {
    format!("task {}, status {}, {:.10}", word(&overview.id), word(&overview.status), overview.updated)
}

/// Prompt items for the newest tasks that have not ended. Each has the title, and the summary or else the last step.
pub(crate) fn open_items(memory: &MemoryView<'_>, limit: usize, notices: &mut Vec<Notice>) -> Result<Vec<Item>> {
    let item = |task: &Task| {
        let overview = task.overview(memory)?;
        let latest = if overview.summary.is_some() { overview.summary.clone() } else { task.last_step(memory)? };
        let text = format!("{}: {}", overview.title, clipped(&latest.unwrap_or_default(), SHORTEST_SUMMARY));
        Ok(Item::new(&text, provenance(&overview)))
    };
    all(memory, notices)?.iter().filter(|task| !task.has_ended()).take(limit).map(item).collect()
}

/// One task as a prompt item. Returns `None` if there is no such task.
pub(crate) fn item(
    memory: &MemoryView<'_>,
    id: &str,
    max_chars: usize,
    notices: &mut Vec<Notice>,
) -> Result<Option<Item>> {
    let Some(task) = load(memory, id, notices)? else { return Ok(None) };
    let overview = task.overview(memory)?;
    let entries = journal::read(memory, &task.dir, &mut Vec::new())?;
    Ok(Some(Item::of_quoted(&window::context(&overview, &entries, max_chars).text, provenance(&overview))))
}

fn list(memory: &MemoryView<'_>, status: Option<&str>, notices: &mut Vec<Notice>) -> Result<Vec<Overview>> {
    let mut tasks = all(memory, notices)?;
    tasks.retain(|task| status.is_none_or(|status| task.status() == status));
    if tasks.len() > LISTED {
        notices.push(Notice::OnlyNewestTasks { shown: LISTED, total: tasks.len() });
        tasks.truncate(LISTED);
    }
    let mut overviews = tasks.iter().map(|task| task.overview(memory)).collect::<Result<Vec<_>>>()?;
    let mut summaries: Vec<&mut String> = overviews.iter_mut().filter_map(|task| task.summary.as_mut()).collect();
    let most_chars = memory.service.config().max_doc_chars;
    if summaries.iter().map(|summary| summary.chars().count()).sum::<usize>() > most_chars {
        let share = (most_chars / summaries.len()).max(SHORTEST_SUMMARY);
        for summary in summaries.iter_mut() {
            **summary = clipped(summary, share);
        }
        notices.push(Notice::SummariesCut { chars: share });
    }
    Ok(overviews)
}

pub fn task(memory: &MemoryView<'_>, mut args: TaskArgs) -> Result<Tasks> {
    if args.action == "commit" && args.summary.is_none() {
        args.summary = args.content.take();
    }
    let mut result = Tasks { source: memory.name(), notices: memory.notices(), ..Tasks::default() };
    let status = args.status.as_ref().map(|status| status.trim().to_lowercase());
    if args.action == "list" {
        let tasks = list(memory, status.as_deref(), &mut result.notices)?;
        return Ok(Tasks { tasks: Some(tasks), ..result });
    }
    let id = args.id.clone().or_else(|| args.title.as_deref().map(|title| names::name(title, &[title])));
    let id = id
        .map(|id| id.trim().to_owned())
        .ok_or_else(|| invalid("id is required; call task with action list, or give a title to start one"))?;
    check_chars("id", &id, 200)?;
    let found = load(memory, &id, &mut result.notices)?;
    let missing = || Refusal::new(Code::NotFound, format!("there is no task {id:?}; call task with action list"));
    if args.action == "window" {
        let task = found.ok_or_else(missing)?;
        let most_chars = memory.service.config().max_doc_chars;
        let max_chars = args.max_chars.unwrap_or(crate::DEFAULT_BUDGET).min(most_chars);
        let mut overview = task.overview(memory)?;
        let entries = journal::read(memory, &task.dir, &mut Vec::new())?;
        let window = window::window(&mut overview, &entries, max_chars, most_chars, &mut result.notices);
        return Ok(Tasks { task: Some(overview), window: Some(window), ..result });
    }
    let dir = match found.filter(|_| !args.private) {
        Some(task) => task.dir,
        None => dir_of(names::owner(memory, args.private)?, &id),
    };
    let entries = entries(memory, &args, status.as_deref())?;
    secrets::screen(entries.iter().flat_map(Entry::texts).chain([&id]))?;
    let (path, _) = journal::append(memory, "task", &dir, Some(&id), &entries, false)?;
    let task = Task::read(memory, &dir, &mut Vec::new())?.map(|task| task.overview(memory)).transpose()?;
    Ok(Tasks { written: true, path: Some(path), task, ..result })
}

fn entries(memory: &MemoryView<'_>, args: &TaskArgs, status: Option<&str>) -> Result<Vec<Entry>> {
    let filled = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    let role = args.role.as_deref().unwrap_or("assistant").trim().to_lowercase();
    let mut texts: Vec<(&str, String)> = [(role.as_str(), filled(&args.content)), (SUMMARY, filled(&args.summary))]
        .into_iter()
        .filter_map(|(role, text)| Some((role, text?)))
        .collect();
    if texts.is_empty() && args.title.is_none() && status.is_none() {
        return Err(invalid("there is nothing to write; append takes content, and commit takes summary or status"));
    }
    if texts.is_empty() {
        texts.push(("status", String::new()));
    }
    texts.iter().try_for_each(|(_, text)| ymem_service::check_length(memory.service, "content or summary", text))?;
    [("title", args.title.as_deref()), ("status", status), ("role", Some(&role))]
        .into_iter()
        .try_for_each(|(name, text)| check_chars(name, text.unwrap_or_default(), 200))?;
    let entry = |(role, text): &(&str, String)| {
        Entry::new(
            Timestamp::now(),
            [
                ("agent", names::own_id(memory)),
                ("role", Some(role)),
                ("title", args.title.as_deref()),
                ("status", status),
            ],
            text,
        )
    };
    Ok(texts.iter().map(entry).collect())
}
