//! Append-only files that are merged when read. The timeline and tasks are made of them.
//!
//! Each server has files of its own: `SERVER.md`, and when that is full `SERVER_00002.md` and so on. So an append
//! costs the same however long the journal is.
//!
//! ```text
//! - 2026-08-04T09:30:00.000123+08:00 {"agent":"claude","tag":"deploy"}
//!   The text, with each line indented.
//! ```

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::json;
use ymem_model::{Notice, Result};
use ymem_record::note::{Note, escape, unescape, yaml};

use crate::view::{Locked, MemoryView};

const ESCAPED: &str = "escaped";
/// A file of this length takes no more entries.
const FULL_BYTES: usize = 12 << 10;

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Microseconds since 1970.
    pub at: i64,
    pub marks: BTreeMap<String, String>,
    pub text: String,
}

impl Entry {
    pub fn new<const N: usize>(at: Timestamp, marks: [(&str, Option<&str>); N], text: &str) -> Self {
        let marks = marks.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        Self { at: at.as_microsecond(), marks: marks.collect(), text: text.to_owned() }
    }

    pub fn mark(&self, name: &str) -> Option<String> {
        self.marks.get(name).cloned()
    }

    pub(crate) fn time(&self) -> String {
        show_time(self.at)
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &String> {
        self.marks.values().chain([&self.text])
    }

    fn written(&self) -> String {
        let escaped = escape(&self.text);
        let mut marks = self.marks.clone();
        marks.extend(escaped.as_ref().map(|_| (ESCAPED.to_owned(), "yes".to_owned())));
        format!(
            "- {} {}\n  {}\n",
            self.time(),
            yaml(&json!(marks)),
            escaped.as_ref().unwrap_or(&self.text).replace('\n', "\n  ")
        )
    }
}

/// Formats a time, given in microseconds since 1970, in the server's time zone.
pub(crate) fn show_time(at: i64) -> String {
    let time = Timestamp::from_microsecond(at).unwrap_or_default();
    time.display_with_offset(TimeZone::system().to_offset(time)).to_string()
}

/// Parses a journal's entries. It also accepts hand-written ones, with text after the time or with unindented lines.
pub fn parse(body: &str) -> Vec<Entry> {
    let mut entries: Vec<(Entry, Vec<&str>)> = Vec::new();
    // Empty lines belong to an entry only if more of its text follows them.
    let mut empty_lines = 0;
    for line in body.split('\n') {
        if line.is_empty() {
            empty_lines += 1;
            continue;
        }
        if let Some((entry, first_line)) = parse_head(line) {
            entries.push((entry, first_line.into_iter().collect()));
        } else if let Some((_, lines)) = entries.last_mut() {
            lines.extend(std::iter::repeat_n("", empty_lines));
            lines.push(line.strip_prefix("  ").unwrap_or(line));
        }
        empty_lines = 0;
    }
    let finish = |(mut entry, lines): (Entry, Vec<&str>)| {
        entry.text = if entry.marks.remove(ESCAPED).is_some() { unescape(&lines.join("\n")) } else { lines.join("\n") };
        entry
    };
    entries.into_iter().map(finish).collect()
}

/// The entry that `line` starts, still without text, and any text that a person has written in place of its marks.
fn parse_head(line: &str) -> Option<(Entry, Option<&str>)> {
    let item = line.strip_prefix("- ")?;
    let (time, rest) = item.split_once(' ').unwrap_or((item, ""));
    if !time.contains(':') {
        return None;
    }
    let at = ymem_model::time::parse("", time).ok()?.as_microsecond();
    let marks: Option<BTreeMap<String, String>> = serde_json::from_str(rest).ok();
    let first_line = (marks.is_none() && !rest.is_empty()).then_some(rest);
    Some((Entry { at, marks: marks.unwrap_or_default(), text: String::new() }, first_line))
}

/// The entries of one file, in file order. A file of a newer format yields no entries and adds a notice.
pub(crate) fn read_file(memory: &MemoryView<'_>, path: &str, notices: &mut Vec<Notice>) -> Result<Vec<Entry>> {
    let Some(file) = memory.get(path)? else { return Ok(Vec::new()) };
    let note = Note::parse(path, &file.text).inspect_err(|refusal| notices.push(refusal.into()));
    Ok(note.map(|note| parse(note.raw_body())).unwrap_or_default())
}

/// Every server's entries in a folder, oldest first.
pub(crate) fn read(memory: &MemoryView<'_>, dir: &str, notices: &mut Vec<Notice>) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for path in memory.paths(dir)? {
        entries.extend(read_file(memory, &path, notices)?);
    }
    entries.sort_by_key(|entry| entry.at);
    Ok(entries)
}

/// Appends to this server's last file in `dir`, or starts a new file if that is full. Returns the file's path.
pub(crate) fn append(
    memory: &MemoryView<'_>,
    action: &str,
    dir: &str,
    id: Option<&str>,
    entries: &[Entry],
) -> Result<String> {
    let addition: String = entries.iter().map(Entry::written).collect();
    let stem = format!("{dir}/{}", memory.server_name()?);
    let number_of =
        |path: &String| path.strip_prefix(&stem)?.strip_prefix('_')?.strip_suffix(".md")?.parse::<u32>().ok();
    let mut number = memory.paths(dir)?.iter().filter_map(number_of).max().map_or(1, u64::from);
    loop {
        let path = if number == 1 { format!("{stem}.md") } else { format!("{stem}_{number:05}.md") };
        if entries.is_empty() || append_unless_full(memory, action, &path, id, &addition)? {
            return Ok(path);
        }
        number += 1;
    }
}

/// Appends `addition` to the file, creating it if needed. Returns false, and adds nothing, if the file is full.
fn append_unless_full(
    memory: &MemoryView<'_>,
    action: &str,
    path: &str,
    id: Option<&str>,
    addition: &str,
) -> Result<bool> {
    let mut has_room = true;
    memory.edit(action, path, |old| {
        has_room = old.is_none_or(|old| old.text.len() < FULL_BYTES);
        let Some(Locked { text: old, .. }) = old else {
            let mut header = Note::new();
            header.set("id", id);
            return Ok(header.text() + addition);
        };
        // This refuses a file of a newer format.
        Note::parse(path, old)?;
        let line_end = if old.ends_with('\n') { "" } else { "\n" };
        Ok(if has_room { [old, line_end, addition].concat() } else { old.to_owned() })
    })?;
    Ok(has_room)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_and_none_can_pass_for_another_entry() {
        let pieces = ["\n", "\r", "  ", "- 2026-08-04T00:00:00Z ", "{}", "a", "\\", "---", "\u{2028}", "库"];
        let mut rng = fastrand::Rng::with_seed(9);
        let mut text = || (0..rng.usize(..8)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
        let entries: Vec<Entry> = (0..3000)
            .map(|n| Entry::new(Timestamp::from_microsecond(n).unwrap(), [("tag", Some(&text()))], &text()))
            .collect();
        assert_eq!(parse(&entries.iter().map(Entry::written).collect::<String>()), entries);
    }
}
