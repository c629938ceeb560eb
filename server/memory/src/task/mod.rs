//! The `task` tool: working state that another agent can take up. A task's state is derived from its journal entries.

mod offer;
mod state;
mod window;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Code, Notice, Notices, Refusal, Result, TASKS};
use ymem_record::file_name;
use ymem_statement::secrets;

pub(crate) use self::offer::{item, open_items};
pub use self::state::SUMMARY;
use self::state::{Overview, Task};
use self::window::Window;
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
    /// If it is not given, a task is looked for wherever the caller may read.
    private: Option<bool>,
    owner: Option<String>,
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
        "{}/{}",
        tasks_dir(owner),
        if file_name::slug(id) == id && !is_device { id.to_owned() } else { file_name::name(id, &[id]) }
    )
}

/// The task with this id in the first of the `owners`' trees that has one. A notice says if others have one too.
fn load(
    memory: &MemoryView<'_>,
    id: &str,
    owners: &[Option<String>],
    notices: &mut Vec<Notice>,
) -> Result<Option<Task>> {
    let mut found = Vec::new();
    for owner in owners {
        found.extend(Task::read(memory, &dir_of(owner.as_deref(), id.trim()), notices)?);
    }
    if let [first, _, ..] = &found[..] {
        notices.push(Notice::SeveralTasks { id: id.to_owned(), owner: first.owner() });
    }
    Ok(found.into_iter().next())
}

/// The tasks in the `owners`' trees, most recently updated first.
fn all(memory: &MemoryView<'_>, owners: &[Option<String>], notices: &mut Vec<Notice>) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for owner in owners {
        tasks.extend(Task::read_all(memory, &tasks_dir(owner.as_deref()), notices)?);
    }
    tasks.sort_by_key(|task| std::cmp::Reverse(task.updated()));
    Ok(tasks)
}

fn tasks_dir(owner: Option<&str>) -> String {
    format!("{}{TASKS}", names::tree(owner))
}

fn list(
    memory: &MemoryView<'_>,
    args: &TaskArgs,
    status: Option<&str>,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Overview>> {
    // A client may send `private: false` as a default, so for a list it is no filter.
    let owners = names::owners(memory, args.owner.as_deref(), args.private.filter(|&private| private))?;
    let mut tasks = all(memory, &owners, notices)?;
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
        let tasks = list(memory, &args, status.as_deref(), &mut result.notices)?;
        return Ok(Tasks { tasks: Some(tasks), ..result });
    }
    let id = args.id.clone().or_else(|| args.title.as_deref().map(|title| file_name::name(title, &[title])));
    let id = id
        .map(|id| id.trim().to_owned())
        .ok_or_else(|| invalid("id is required; call task with action list, or give a title to start one"))?;
    check_chars("id", &id, 200)?;
    let missing = || Refusal::new(Code::NotFound, format!("there is no task {id:?}; call task with action list"));
    if args.action == "window" {
        let owners = names::owners(memory, args.owner.as_deref(), args.private)?;
        let task = load(memory, &id, &owners, &mut result.notices)?.ok_or_else(missing)?;
        let most_chars = memory.service.config().max_doc_chars;
        let max_chars = args.max_chars.unwrap_or(crate::DEFAULT_BUDGET).min(most_chars);
        let mut overview = task.overview(memory)?;
        let entries = journal::read(memory, &task.dir, &mut Vec::new())?;
        let window = window::window(&mut overview, &entries, max_chars, most_chars, &mut result.notices);
        return Ok(Tasks { task: Some(overview), window: Some(window), ..result });
    }
    let dir = dir_to_write(memory, &id, &args, &mut result.notices)?;
    let entries = entries(memory, &args, status.as_deref())?;
    secrets::screen(entries.iter().flat_map(Entry::texts).chain([&id]))?;
    let path = journal::append(memory, "task", &dir, Some(&id), &entries)?;
    let task = Task::read(memory, &dir, &mut Vec::new())?.map(|task| task.overview(memory)).transpose()?;
    Ok(Tasks { written: true, path: Some(path), task, ..result })
}

/// Unless the call says which, a write goes on with the caller's private task of this id, so that leaving `private` out
/// never publishes an entry. Without one it goes to the shared task.
fn dir_to_write(memory: &MemoryView<'_>, id: &str, args: &TaskArgs, notices: &mut Vec<Notice>) -> Result<String> {
    let owner = names::owner_to_write(memory, args.owner.as_deref(), args.private == Some(true))?;
    let own = names::own_id(memory).filter(|_| owner.is_none() && args.private.is_none());
    let Some(own) = own else { return Ok(dir_of(owner, id)) };
    let found = load(memory, id, &[Some(own.to_owned()), None], notices)?;
    if let Some(task) = found {
        return Ok(task.dir);
    }
    let granted = load(memory, id, &names::owners(memory, None, None)?, &mut Vec::new())?;
    notices.extend(
        granted.and_then(|task| task.owner()).map(|owner| Notice::StartedSharedTask { id: id.to_owned(), owner }),
    );
    Ok(dir_of(None, id))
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
