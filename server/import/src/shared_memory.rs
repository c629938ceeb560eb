//! shared-memory: a map of keys, and a log of notes.

use serde_json::{Map, Value};
use ymem_memory::import::{What, parse_journal};

use crate::bundle::Bundle;
use crate::{Batch, Outcome};

pub(crate) fn is_own(path: &str) -> bool {
    ["kv.json", "notes.log", "vec.db"].contains(&path)
}

pub(crate) fn read(bundle: &Bundle, batch: &mut Batch) -> Outcome<&'static str> {
    for name in bundle.names() {
        match (name, bundle.text(name)) {
            ("vec.db", _) => batch.skip(
                name,
                "reading it needs sqlite-vec; copy its texts into a file, a statement a line, and import that",
            ),
            ("notes.log", Some(log)) => read_notes(&log, batch),
            (_, Some(map)) if name == "kv.json" || bundle.only().is_some() => {
                let map: Map<String, Value> =
                    serde_json::from_str(&map).map_err(|error| format!("{name} is not a JSON object: {error}"))?;
                if name != "kv.json" && !map.values().all(Value::is_string) {
                    return Err(format!(
                        "{name} is in no format that ymem knows; a map of keys must have only texts, or be called kv.json"
                    ));
                }
                for (number, (key, value)) in (1..).zip(map) {
                    // The report names a key by its number, since the key itself could be a secret.
                    batch.add(
                        format!("{name}, key {number}"),
                        What::Kv { key, value: value.as_str().map_or_else(|| value.to_string(), str::to_owned) },
                    );
                }
            }
            _ => batch.skip(name, "it is not one of the store's files"),
        }
    }
    Ok("shared-memory")
}

/// Reads `notes.log`. Each entry is `- TIME [tag] note`, and the note may continue on later lines.
fn read_notes(log: &str, batch: &mut Batch) {
    let mut entries: Vec<(i64, String)> = Vec::new();
    for (number, line) in (1..).zip(log.lines()) {
        match (parse_journal(line).pop(), entries.last_mut()) {
            (Some(head), _) => entries.push((head.at, line.splitn(3, ' ').nth(2).unwrap_or_default().to_owned())),
            (None, Some((_, text))) => text.extend(["\n", line]),
            (None, None) if !line.trim().is_empty() => {
                batch.skip(format!("notes.log, line {number}"), "it has no time")
            }
            _ => {}
        }
    }
    for (at, text) in entries {
        let tagged =
            text.strip_prefix('[').and_then(|rest| rest.split_once("] ")).filter(|(tag, _)| !tag.contains(['\n', '[']));
        let (tag, note) = tagged.map_or((None, text.as_str()), |(tag, note)| (Some(tag), note));
        batch.add_event(
            "notes.log",
            jiff::Timestamp::from_microsecond(at).unwrap_or_default(),
            tag,
            note.trim_end_matches('\n'),
        );
    }
}
