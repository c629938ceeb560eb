//! The user's own messages in a client's transcript.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::Value;

/// Only this much of the end of a transcript is read. The hook runs after every turn, so it has already seen the rest.
const TAIL_BYTES: u64 = 8 << 20;

/// Reads the user's messages from a transcript in JSON Lines, or in one JSON document with `messages`. An unreadable
/// file gives no messages.
pub fn user_messages(path: &Path) -> Vec<String> {
    let read = || {
        let size = std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file)?.len();
        let mut file = File::open(path).ok()?;
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(size.saturating_sub(TAIL_BYTES)))
            .and_then(|_| file.take(TAIL_BYTES).read_to_end(&mut bytes))
            .ok()?;
        Some(bytes)
    };
    let bytes = read().unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let entries: Vec<Value> =
        match serde_json::from_str::<Value>(text).map(|mut whole| whole.get_mut("messages").map(Value::take)) {
            Ok(Some(Value::Array(messages))) => messages,
            _ => text
                .lines()
                .filter(|line| line.contains("\"user") || line.contains("\"User"))
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect(),
        };
    entries.iter().filter_map(said).collect()
}

fn said(entry: &Value) -> Option<String> {
    let payload = &entry["payload"];
    let message = &entry["message"];
    let content = match entry["type"].as_str() {
        _ if ["isMeta", "isCompactSummary", "isSidechain"].iter().any(|mark| entry[mark] == true) => return None,
        Some("event_msg") if payload["type"] == "user_message" => &payload["message"],
        Some("event_msg") if payload["item"]["type"] == "UserMessage" => &payload["item"]["content"],
        kind if kind == Some("user") || entry["role"] == "user" => {
            [&message["content"], &message["parts"], &entry["content"]]
                .into_iter()
                .find(|content| !content.is_null())?
        }
        _ => return None,
    };
    // Tool results also appear as user messages. Their parts have no `text`, so they are skipped here.
    let parts =
        || Some(content.as_array()?.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"));
    content.as_str().map(str::to_owned).or_else(parts)
}
