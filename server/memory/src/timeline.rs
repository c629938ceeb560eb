//! The `timeline` tool: what happened, in order.

use std::ops::Range;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Notice, Notices, Result, TIMELINE, time};
use ymem_statement::secrets;

use crate::context::{Item, credit};
use crate::journal::{self, Entry};
use crate::view::MemoryView;
use crate::{check_chars, invalid, names};

const MAX_LIMIT: usize = 1000;
/// How many events a `recall` about some days gives.
const RECALLED: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TimelineArgs {
    action: String,
    note: Option<String>,
    tag: Option<String>,
    after: Option<String>,
    limit: Option<usize>,
    private: bool,
    owner: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    written: bool,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// The newest that match, oldest first.
    entries: Vec<Event>,
    /// There are earlier ones.
    has_more: bool,
    #[serde(flatten)]
    notices: Notices,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct Event {
    at: String,
    agent: Option<String>,
    tag: Option<String>,
    note: String,
    /// Whose private timeline it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
}

impl Event {
    fn new(entry: Entry, owner: Option<String>) -> Self {
        Self { at: entry.time(), agent: entry.mark("agent"), tag: entry.mark("tag"), note: entry.text, owner }
    }
}

fn day_of(time: Timestamp) -> String {
    TimeZone::system().to_datetime(time).date().to_string()
}

pub fn dir_of(owner: Option<&str>, time: Timestamp) -> String {
    format!("{}{TIMELINE}/{}", names::tree(owner), day_of(time))
}

pub fn timeline(memory: &MemoryView<'_>, args: TimelineArgs) -> Result<Timeline> {
    let mut result = Timeline {
        written: false,
        source: memory.name(),
        path: None,
        entries: Vec::new(),
        has_more: false,
        notices: memory.notices(),
    };
    if args.action != "append" {
        let (entries, has_more) = read(memory, &args, &mut result.notices)?;
        return Ok(Timeline { entries, has_more, ..result });
    }
    let note =
        args.note.filter(|note| !note.trim().is_empty()).ok_or_else(|| invalid("note is blank; say what happened"))?;
    ymem_service::check_length(memory.service, "note", &note)?;
    args.tag.iter().try_for_each(|tag| check_chars("tag", tag, 100))?;
    let now = Timestamp::now();
    let entry = Entry::new(now, [("agent", names::own_id(memory)), ("tag", args.tag.as_deref().map(str::trim))], &note);
    secrets::screen(entry.texts())?;
    let owner = names::owner_to_write(memory, args.owner.as_deref(), args.private)?;
    let path = journal::append(memory, "timeline", &dir_of(owner, now), None, std::slice::from_ref(&entry))?;
    Ok(Timeline {
        written: true,
        path: Some(path),
        entries: vec![Event::new(entry, owner.map(str::to_owned))],
        ..result
    })
}

fn read(memory: &MemoryView<'_>, args: &TimelineArgs, notices: &mut Vec<Notice>) -> Result<(Vec<Event>, bool)> {
    let limit = args.limit.unwrap_or(50).clamp(1, MAX_LIMIT);
    let after = args.after.as_deref().map(|text| time::parse("after", text)).transpose()?;
    let is_wanted = |entry: &Entry| {
        let has_tag =
            |tag: &String| entry.mark("tag").is_some_and(|own| own.to_lowercase() == tag.trim().to_lowercase());
        // A date includes the start of that day. An exact time excludes itself, so an entry's time can be a cursor.
        let is_exact = args.after.as_ref().is_some_and(|text| text.contains(':'));
        after.is_none_or(|after| entry.at >= after.as_microsecond() + i64::from(is_exact))
            && args.tag.as_ref().is_none_or(has_tag)
    };
    let owners = names::owners(memory, args.owner.as_deref(), args.private.then_some(true))?;
    newest(memory, &owners, after, is_wanted, limit, notices)
}

/// The newest wanted entries in the `owners`' trees, oldest first, and whether there are more. No entry before `after`
/// is wanted.
fn newest(
    memory: &MemoryView<'_>,
    owners: &[Option<String>],
    after: Option<Timestamp>,
    is_wanted: impl Fn(&Entry) -> bool,
    limit: usize,
    notices: &mut Vec<Notice>,
) -> Result<(Vec<Event>, bool)> {
    let mut days = Vec::new();
    for owner in owners {
        let dir = format!("{}{TIMELINE}", names::tree(owner.as_deref()));
        days.extend(memory.folders(&dir)?.into_iter().map(|day| (format!("{dir}/{day}"), day, owner)));
    }
    days.sort_by(|a, b| b.1.cmp(&a.1));
    let mut entries: Vec<(Entry, &Option<String>)> = Vec::new();
    for (dir, day, owner) in days {
        let oldest = entries
            .len()
            .checked_sub(limit + 1)
            .and_then(|at| Timestamp::from_microsecond(entries[at].0.at).ok())
            .or(after);
        // Stop at a day too old to matter. The margin of 48 hours allows for servers in other time zones.
        if oldest
            .and_then(|time| time.checked_sub(SignedDuration::from_hours(48)).ok())
            .is_some_and(|time| day < day_of(time))
        {
            break;
        }
        entries
            .extend(journal::read(memory, &dir, notices)?.into_iter().filter(&is_wanted).map(|entry| (entry, owner)));
        entries.sort_by_key(|(entry, _)| entry.at);
    }
    let skipped = entries.len().saturating_sub(limit);
    Ok((entries.drain(skipped..).map(|(entry, owner)| Event::new(entry, owner.clone())).collect(), skipped > 0))
}

/// The newest events within `seconds`, of the shared timeline and of `owner`'s, as items of the prompt text.
pub(crate) fn items(
    memory: &MemoryView<'_>,
    owner: Option<&str>,
    seconds: Range<i64>,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Item>> {
    let owners = names::shared_and(owner);
    let is_within = |entry: &Entry| seconds.contains(&entry.at.div_euclid(1_000_000));
    let after = Timestamp::from_second(seconds.start).ok();
    let (events, has_more) = newest(memory, &owners, after, is_within, RECALLED, notices)?;
    notices.extend(has_more.then_some(Notice::MoreEvents));
    let item = |event: &Event| {
        let by = event.agent.as_deref().map(|agent| format!(", {}", credit(agent))).unwrap_or_default();
        Item::new(&event.note, format!("{:.16}{by}", event.at))
    };
    Ok(events.iter().rev().map(item).collect())
}
