//! The `window` action of `task`: a task's summary, decisions and newest entries, within a character budget.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Notice, ShownPart};
use ymem_text::quoting::{block_quote, word};

use super::state::{Overview, has_role, is_step};
use crate::clipped;
use crate::journal::Entry;

const DECISION: &str = "decision";
/// The estimated characters of formatting that each list item needs in addition to its text.
const ITEM_CHARS: usize = 8;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Window {
    /// The newest that fit, oldest first.
    decisions: Vec<String>,
    /// How many there are in all.
    decision_count: usize,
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

/// A task as text for a prompt, with the numbers of decisions and steps that fitted into it.
pub(super) struct Context {
    pub text: String,
    decisions: usize,
    steps: usize,
}

/// Lays out the status, title and summary, then as many of the newest decisions and steps as fit in `max_chars`.
pub(super) fn context(overview: &Overview, entries: &[Entry], max_chars: usize) -> Context {
    let mut head = format!("Status: {}\nTitle:\n{}", word(&overview.status), block_quote(&overview.title, "  "));
    head.extend(overview.summary.iter().map(|summary| format!("\nSummary:\n{}", block_quote(summary, "  "))));
    let mut text = clipped(&head, if overview.entry_count > 0 { max_chars / 2 } else { max_chars });
    let room = max_chars - text.chars().count();
    let decisions =
        add_newest(&mut text, "\nDecisions:", entries.iter().filter(|entry| has_role(entry, DECISION)), room / 2);
    let room = max_chars - text.chars().count();
    let steps = add_newest(&mut text, "\nLatest entries:", entries.iter().filter(|entry| is_step(entry)), room);
    Context { text, decisions, steps }
}

/// Adds as many of the newest entries as fit in `room`, under a heading, and says how many that is.
fn add_newest<'a>(
    text: &mut String,
    heading: &str,
    entries: impl DoubleEndedIterator<Item = &'a Entry>,
    room: usize,
) -> usize {
    let item = |entry: &Entry| {
        let agent = entry.mark("agent").map(|agent| format!(", by {}", word(&agent))).unwrap_or_default();
        let role = entry.mark("role").map(|role| format!(", role {}", word(&role))).unwrap_or_default();
        format!("\n- [{:.16}{agent}{role}]\n{}", entry.time(), block_quote(&entry.text, "  "))
    };
    let items = newest_within(entries.map(item), room.saturating_sub(heading.len()), 0);
    if !items.is_empty() {
        text.push_str(heading);
    }
    text.extend(items.iter().map(String::as_str));
    items.len()
}

/// The last texts that fit in `room` characters, if each costs its length plus `extra`. Only the newest may be cut.
fn newest_within(texts: impl DoubleEndedIterator<Item = String>, mut room: usize, extra: usize) -> Vec<String> {
    let mut taken = Vec::new();
    for text in texts.rev() {
        let text = if taken.is_empty() && room > extra { clipped(&text, room - extra) } else { text };
        let Some(left) = room.checked_sub(text.chars().count() + extra) else { break };
        room = left;
        taken.push(text);
    }
    taken.reverse();
    taken
}

/// Builds the window. `max_chars` limits its prompt text. `most_chars` limits the summary, decisions and entries
/// together, so the summary in `overview` may be cut. Notices say what was left out.
pub(super) fn window(
    overview: &mut Overview,
    entries: &[Entry],
    max_chars: usize,
    most_chars: usize,
    notices: &mut Vec<Notice>,
) -> Window {
    let context = context(overview, entries, max_chars);
    let all_steps: Vec<&Entry> = entries.iter().filter(|entry| is_step(entry)).collect();
    let all_decisions: Vec<&Entry> = entries.iter().filter(|entry| has_role(entry, DECISION)).collect();
    let length = |texts: &[String]| texts.iter().map(|text| text.chars().count() + ITEM_CHARS).sum::<usize>();

    let summary = overview.summary.as_deref().map(|summary| clipped(summary, most_chars / 2));
    let mut is_cut = summary != overview.summary;
    overview.summary = summary;
    let mut room = most_chars.saturating_sub(length(overview.summary.as_slice()));

    let in_context = all_steps[all_steps.len() - context.steps..].iter().map(|entry| entry.text.clone());
    let steps = newest_within(in_context, if all_decisions.is_empty() { room } else { room / 2 }, ITEM_CHARS);
    room -= length(&steps);
    let decisions = newest_within(all_decisions.iter().map(|entry| entry.text.clone()), room, ITEM_CHARS);
    is_cut |= steps.last().is_some_and(|text| all_steps.last().is_some_and(|entry| entry.text != *text));
    is_cut |= decisions.last().is_some_and(|text| all_decisions.last().is_some_and(|entry| entry.text != *text));

    let shown = [
        ("entries", steps.len(), all_steps.len()),
        ("decisions", decisions.len(), all_decisions.len()),
        ("decisions in the context", context.decisions, all_decisions.len()),
    ];
    let parts = shown.iter().filter(|(_, count, total)| count < total);
    let parts: Vec<ShownPart> =
        parts.map(|&(what, shown, total)| ShownPart { what: what.to_owned(), shown, total }).collect();
    if !parts.is_empty() {
        notices.push(Notice::OnlyNewestEntries { parts });
    }
    if is_cut {
        notices.push(Notice::TextCut);
    }

    let step = |(entry, content): (&&Entry, String)| Step {
        at: entry.time(),
        agent: entry.mark("agent"),
        role: entry.mark("role").unwrap_or_default(),
        content,
    };
    let entries = all_steps[all_steps.len() - steps.len()..].iter().zip(steps).map(step).collect();
    Window { decisions, decision_count: all_decisions.len(), entries, context: context.text }
}
