//! The `window` action of `task`: a task's summary, start, decisions and newest entries, within a character budget.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Notice, ShownPart};
use ymem_text::quoting::{block_quote, is_plain_sentence, word};

use super::state::{Overview, has_role, is_step};
use crate::clipped;
use crate::journal::Entry;

const DECISION: &str = "decision";
const START: &str = "\nFirst entry:";
const DECISIONS: &str = "\nDecisions:";
const LATEST: &str = "\nLatest entries:";
/// The estimated characters of formatting that each list item needs in addition to its text.
const ITEM_CHARS: usize = 8;
/// Decisions are shortened so that they all fit, but each keeps this many characters.
const SHORTEST_DECISION: usize = 40;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(super) struct Window {
    /// The first entry, if it is not among `entries`.
    start: Option<Step>,
    /// Oldest first. Long ones are cut so that all fit; if that is not enough, those in the middle are left out.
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

/// Lays out the status, title and summary, and then all the steps if they fit in `max_chars`. If not, it gives the first
/// step, the decisions, and as many of the newest steps as there is room for.
pub(super) fn context(overview: &Overview, entries: &[Entry], max_chars: usize) -> Context {
    let mut head = format!("Status: {}\nTitle:\n{}", word(&overview.status), block_quote(&overview.title, "  "));
    head.extend(overview.summary.iter().map(|summary| format!("\nSummary:\n{}", block_quote(summary, "  "))));
    let steps: Vec<&Entry> = entries.iter().filter(|entry| is_step(entry)).collect();
    let decisions: Vec<&Entry> = steps.iter().copied().filter(|entry| has_role(entry, DECISION)).collect();
    let head_share = if steps.is_empty() { 1 } else { 2 + usize::from(!decisions.is_empty()) };
    let mut text = clipped(&head, max_chars / head_share);
    let room = |text: &str| max_chars.saturating_sub(text.chars().count());

    let latest = |room: usize| newest_within(steps.iter().map(|step| item(step)), room.saturating_sub(LATEST.len()), 0);
    let decision_lines = |room: usize| {
        let line = |entry: &Entry, chars| decision_line(&clipped(&entry.text, chars), &entry.time());
        all_within(&decisions, room.saturating_sub(DECISIONS.len()), line)
    };
    let mut shown_decisions = decision_lines(room(&text) * 2 / 3);
    let decision_chars = DECISIONS.len() + shown_decisions.concat().chars().count();
    let fits_whole = latest(room(&text).saturating_sub(decision_chars)).len() == steps.len();
    if let Some(first) = steps.first().filter(|first| !fits_whole && !has_role(first, DECISION)) {
        let start = newest_within([item(first)].into_iter(), (room(&text) / 5).saturating_sub(START.len()), 0);
        add_list(&mut text, START, &start);
        shown_decisions = decision_lines(room(&text) * 3 / 4);
    }
    add_list(&mut text, DECISIONS, &shown_decisions);
    let shown_steps = latest(room(&text));
    add_list(&mut text, LATEST, &shown_steps);
    Context { text, decisions: shown_decisions.len(), steps: shown_steps.len() }
}

fn item(entry: &Entry) -> String {
    let agent = entry.mark("agent").map(|agent| format!(", by {}", word(&agent))).unwrap_or_default();
    let role = entry.mark("role").map(|role| format!(", role {}", word(&role))).unwrap_or_default();
    format!("\n- [{:.16}{agent}{role}]\n{}", entry.time(), block_quote(&entry.text, "  "))
}

/// A decision takes as little room as it can, since all of them should fit.
fn decision_line(text: &str, time: &str) -> String {
    match is_plain_sentence(text) {
        true => format!("\n- {text} [{time:.10}]"),
        false => format!("\n- [{time:.10}]\n{}", block_quote(text, "  ")),
    }
}

fn add_list(text: &mut String, heading: &str, items: &[String]) {
    if !items.is_empty() {
        text.push_str(heading);
    }
    text.extend(items.iter().map(String::as_str));
}

/// What `show` makes of each entry, cut to the most characters at which all of them fit in `room`. If they do not fit at
/// `SHORTEST_DECISION`, the newest and the oldest are taken in turn.
fn all_within(entries: &[&Entry], room: usize, show: impl Fn(&Entry, usize) -> String) -> Vec<String> {
    let shown_at = |chars: usize| entries.iter().map(|entry| show(entry, chars)).collect::<Vec<_>>();
    let size = |texts: &[String]| texts.iter().map(|text| text.chars().count()).sum::<usize>();
    let lengths: Vec<usize> = (SHORTEST_DECISION..=room).collect();
    let fitting = lengths.partition_point(|&chars| size(&shown_at(chars)) <= room);
    let mut shown = shown_at(lengths[..fitting].last().copied().unwrap_or(SHORTEST_DECISION));
    let mut total = size(&shown);
    while total > room {
        total -= shown.remove((shown.len() - 1) / 2).chars().count();
    }
    shown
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

    let first = all_steps.first().filter(|_| context.steps < all_steps.len());
    let start = first.map(|first| (first, clipped(&first.text, room / 8)));
    room -= start.as_ref().map_or(0, |(_, text)| text.chars().count());
    let in_context = all_steps[all_steps.len() - context.steps..].iter().map(|entry| entry.text.clone());
    let steps = newest_within(in_context, if all_decisions.is_empty() { room } else { room / 3 }, ITEM_CHARS);
    room -= length(&steps);
    let room = room.saturating_sub(ITEM_CHARS * all_decisions.len()).max(room * 3 / 4);
    let decisions = all_within(&all_decisions, room, |entry, chars| clipped(&entry.text, chars));
    is_cut |= start.as_ref().is_some_and(|(entry, text)| entry.text != *text);
    is_cut |= steps.last().is_some_and(|text| all_steps.last().is_some_and(|entry| entry.text != *text));
    is_cut |= decisions.iter().any(|text| text.ends_with('…') && all_decisions.iter().all(|entry| entry.text != *text));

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
    Window { start: start.map(step), decisions, decision_count: all_decisions.len(), entries, context: context.text }
}
