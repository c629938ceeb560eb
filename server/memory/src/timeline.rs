//! The `timeline` tool: what happened, in order.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ymem_model::{Notice, Notices, Result, TIMELINE, time};
use ymem_statement::secrets;

use crate::journal::{self, Entry};
use crate::view::MemoryView;
use crate::{check_chars, invalid, names};

const MAX_LIMIT: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TimelineArgs {
    action: String,
    note: Option<String>,
    tag: Option<String>,
    after: Option<String>,
    limit: Option<usize>,
    private: bool,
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
}

impl From<Entry> for Event {
    fn from(entry: Entry) -> Self {
        Self { at: entry.time(), agent: entry.mark("agent"), tag: entry.mark("tag"), note: entry.text }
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
        return Ok(Timeline { entries: entries.into_iter().map(Event::from).collect(), has_more, ..result });
    }
    let note =
        args.note.filter(|note| !note.trim().is_empty()).ok_or_else(|| invalid("note is blank; say what happened"))?;
    ymem_service::check_length(memory.service, "note", &note)?;
    args.tag.iter().try_for_each(|tag| check_chars("tag", tag, 100))?;
    let now = Timestamp::now();
    let entry = Entry::new(now, [("agent", names::own_id(memory)), ("tag", args.tag.as_deref().map(str::trim))], &note);
    secrets::screen(entry.texts())?;
    let (path, _) = journal::append(
        memory,
        "timeline",
        &dir_of(names::owner(memory, args.private)?, now),
        None,
        std::slice::from_ref(&entry),
        false,
    )?;
    Ok(Timeline { written: true, path: Some(path), entries: vec![entry.into()], ..result })
}

fn read(memory: &MemoryView<'_>, args: &TimelineArgs, notices: &mut Vec<Notice>) -> Result<(Vec<Entry>, bool)> {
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
    let mut days = Vec::new();
    for tree in names::trees(memory) {
        days.extend(
            memory
                .folders(&format!("{tree}{TIMELINE}"))?
                .into_iter()
                .map(|day| (format!("{tree}{TIMELINE}/{day}"), day)),
        );
    }
    days.sort_by(|a, b| b.1.cmp(&a.1));
    let mut entries: Vec<Entry> = Vec::new();
    for (dir, day) in days {
        let oldest = entries
            .len()
            .checked_sub(limit + 1)
            .and_then(|at| Timestamp::from_microsecond(entries[at].at).ok())
            .or(after);
        // Stop at a day too old to matter. The margin of 48 hours allows for servers in other time zones.
        if oldest
            .and_then(|time| time.checked_sub(SignedDuration::from_hours(48)).ok())
            .is_some_and(|time| day < day_of(time))
        {
            break;
        }
        entries.extend(journal::read(memory, &dir, notices)?.into_iter().filter(is_wanted));
        entries.sort_by_key(|entry| entry.at);
    }
    let skipped = entries.len().saturating_sub(limit);
    Ok((entries.split_off(skipped), skipped > 0))
}
