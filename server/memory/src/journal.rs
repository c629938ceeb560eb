//! Append-only files, one for each server, that are merged when read. The timeline and tasks are made of them.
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
use ymem_service::{Result, Shelf};

use crate::note::{Note, escape, unescape, yaml};

const ESCAPED: &str = "escaped";

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Microseconds since 1970.
    pub at: i64,
    pub marks: BTreeMap<String, String>,
    pub text: String,
}

impl Entry {
    pub(crate) fn new<const N: usize>(at: Timestamp, marks: [(&str, Option<&str>); N], text: &str) -> Self {
        let marks = marks.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        Self { at: at.as_microsecond(), marks: marks.collect(), text: text.to_owned() }
    }

    pub(crate) fn mark(&self, name: &str) -> Option<String> {
        self.marks.get(name).cloned()
    }

    pub(crate) fn time(&self) -> String {
        let time = Timestamp::from_microsecond(self.at).unwrap_or_default();
        time.display_with_offset(TimeZone::system().to_offset(time)).to_string()
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &String> {
        self.marks.values().chain([&self.text])
    }

    fn written(&self) -> String {
        let (escaped, mut marks) = (escape(&self.text), self.marks.clone());
        marks.extend(escaped.as_ref().map(|_| (ESCAPED.to_owned(), "yes".to_owned())));
        format!(
            "- {} {}\n  {}\n",
            self.time(),
            yaml(&json!(marks)),
            escaped.as_ref().unwrap_or(&self.text).replace('\n', "\n  ")
        )
    }
}

/// Takes what people add too: text after the time, and lines that are not indented.
pub(crate) fn parse(body: &str) -> Vec<Entry> {
    let (mut entries, mut blank): (Vec<(Entry, Vec<&str>)>, _) = (Vec::new(), 0);
    for line in body.split('\n') {
        let head = line
            .strip_prefix("- ")
            .map(|rest| rest.split_once(' ').unwrap_or((rest, "")))
            .filter(|(time, _)| time.contains(':'));
        match (
            head.and_then(|(time, rest)| Some((ymem_service::time::parse("", time).ok()?, rest))),
            entries.last_mut(),
        ) {
            (Some((at, rest)), _) => {
                let marks = serde_json::from_str(rest).ok();
                let first = Some(rest).filter(|rest| marks.is_none() && !rest.is_empty());
                entries.push((
                    Entry { at: at.as_microsecond(), marks: marks.unwrap_or_default(), text: String::new() },
                    first.into_iter().collect(),
                ));
            }
            (None, Some((_, lines))) if !line.is_empty() => {
                lines.extend(std::iter::repeat_n("", blank).chain([line.strip_prefix("  ").unwrap_or(line)]))
            }
            _ => {}
        }
        blank = if line.is_empty() { blank + 1 } else { 0 };
    }
    let finish = |(mut entry, lines): (Entry, Vec<&str>)| {
        entry.text = if entry.marks.remove(ESCAPED).is_some() { unescape(&lines.join("\n")) } else { lines.join("\n") };
        entry
    };
    entries.into_iter().map(finish).collect()
}

/// Every server's entries in a folder, oldest first, and the `id` that their headers give. A file of a newer format is passed over, with a notice.
pub(crate) fn read(shelf: &Shelf<'_>, dir: &str, notices: &mut Vec<String>) -> Result<(Vec<Entry>, Option<String>)> {
    let (mut entries, mut id) = (Vec::new(), None);
    for path in shelf.paths(dir)? {
        if let Some(file) = shelf.get(&path)? {
            let Ok(note) = Note::parse(&path, &file.text).inspect_err(|refusal| notices.push(refusal.error.clone()))
            else {
                continue;
            };
            entries.extend(parse(note.raw_body()));
            id = id.or(note.get("id"));
        }
    }
    entries.sort_by_key(|entry| entry.at);
    Ok((entries, id))
}

/// Adds to this server's own file in `dir`, and gives its path and how many were added. With `only_new`, an entry that is there is not added again.
pub(crate) fn append(
    shelf: &Shelf<'_>,
    action: &str,
    dir: &str,
    id: Option<&str>,
    entries: &[Entry],
    only_new: bool,
) -> Result<(String, usize)> {
    let (path, mut added) = (format!("{dir}/{}.md", shelf.server_name()?), 0);
    let known: std::collections::HashSet<Entry> =
        if only_new { read(shelf, dir, &mut Vec::new())?.0.into_iter().collect() } else { Default::default() };
    let new: Vec<&Entry> = entries.iter().filter(|entry| !known.contains(entry)).collect();
    if !new.is_empty() {
        shelf.edit(action, &path, |old| {
            let mut header = Note::new();
            header.set("id", id);
            let mut text =
                old.map_or_else(|| Ok(header.text()), |(old, _)| Note::parse(&path, old).map(|_| old.to_owned()))?;
            text.extend((!text.ends_with('\n')).then_some('\n'));
            added = new.len();
            Ok(new.iter().fold(text, |text, entry| text + &entry.written()))
        })?;
    }
    Ok((path, added))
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
