//! Tasks as `recall` offers them, each as its id and an item of the prompt text.

use ymem_model::{Notice, Result, is_within};
use ymem_statement::Question;
use ymem_text::quoting::word;

use super::state::{Overview, Task};
use super::{SHORTEST_SUMMARY, all, load, tasks_dir, window};
use crate::context::Item;
use crate::view::MemoryView;
use crate::{clipped, journal, names};

/// How many of the best-matching files of tasks are looked at. Those of ended tasks are among them.
const FILES_MATCHED: usize = 100;
/// The words of the marks that every entry has.
const MARK_WORDS: &[&str] = &["agent", "role", "assistant", "user", "title", "status", "summary"];

fn provenance(overview: &Overview) -> String {
    let private = if overview.private { ", private" } else { "" };
    format!("task {}{private}, status {}, {:.10}", word(&overview.id), word(&overview.status), overview.updated)
}

/// The shared tasks and those of `owner` that have not ended: the ones that match `query`, or else the newest if it
/// asks for tasks or there is none. Each has the title, and the summary or else the last step.
pub(crate) fn open_items(
    memory: &MemoryView<'_>,
    owner: Option<&str>,
    query: Option<&str>,
    limit: usize,
    notices: &mut Vec<Notice>,
) -> Result<Vec<(String, Item)>> {
    let owners = names::shared_and(owner);
    let mut tasks = all(memory, &owners, notices)?;
    tasks.retain(|task| !task.has_ended());
    if let Some(query) = query.filter(|_| !tasks.is_empty()) {
        let paths = matching_files(memory, &owners, query)?;
        let place = |task: &Task| paths.iter().position(|path| is_within(path, &task.dir));
        let question = Question::of(query);
        if !question.asks_for_tasks || question.has_topic {
            tasks.retain(|task| place(task).is_some());
        }
        tasks.sort_by_key(|task| place(task).unwrap_or(usize::MAX));
    }
    if tasks.len() > limit {
        notices.push(Notice::OpenTasksCut { shown: limit, total: tasks.len() });
    }
    let item = |task: &Task| {
        let overview = task.overview(memory)?;
        let latest = if overview.summary.is_some() { overview.summary.clone() } else { task.last_step(memory)? };
        let text = format!("{}: {}", overview.title, clipped(&latest.unwrap_or_default(), SHORTEST_SUMMARY));
        Ok((overview.id.clone(), Item::new(&text, provenance(&overview))))
    };
    tasks.iter().take(limit).map(item).collect()
}

/// The files of tasks that have a word of the query's topic, best first.
fn matching_files(memory: &MemoryView<'_>, owners: &[Option<String>], query: &str) -> Result<Vec<String>> {
    let mut hits = Vec::new();
    for owner in owners {
        hits.extend(memory.search_in(&tasks_dir(owner.as_deref()), query, FILES_MATCHED)?.results);
    }
    // One Chinese character is in too many words to be a topic.
    let is_topic = |word: &String| {
        word.chars().nth(1).is_some() && !MARK_WORDS.contains(&word.as_str()) && Question::of(word).has_topic
    };
    hits.retain(|hit| hit.explain.iter().any(|why| why.matched.iter().any(is_topic) || names_task(&hit.path, query)));
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(hits.into_iter().map(|hit| hit.path).collect())
}

/// Whether the query has the id of the task that this file belongs to.
fn names_task(path: &str, query: &str) -> bool {
    let folder = path.rsplit('/').nth(1).unwrap_or_default();
    format!("-{}-", query.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-")).contains(&format!("-{folder}-"))
}

/// One task, with its window. Returns `None` if there is no such task.
pub(crate) fn item(
    memory: &MemoryView<'_>,
    id: &str,
    owner: Option<&str>,
    max_chars: usize,
    notices: &mut Vec<Notice>,
) -> Result<Option<(String, Item)>> {
    let mut owners = names::owners(memory, owner, None)?;
    // In `recall`, `owner` chooses whose records are given, and a shared task still applies.
    owners.extend(owner.map(|_| None));
    let Some(task) = load(memory, id, &owners, notices)? else { return Ok(None) };
    let overview = task.overview(memory)?;
    let entries = journal::read(memory, &task.dir, &mut Vec::new())?;
    let item = Item::of_quoted(&window::context(&overview, &entries, max_chars).text, provenance(&overview));
    Ok(Some((overview.id, item)))
}
