//! Results as compact text for a model.
//!
//! Every line outside a code fence starts with ymem's own words. A user's text goes through `inline` or `fenced`.
//! `fenced` leaves the text unchanged, since models copy from it into `replace`.

use std::fmt::Write;

use serde_json::Value;
use ymem_memory::{Ranked, Recalled};
use ymem_model::{Document, Notice, Recent, Refusal, Section, SourceInfo, Sources, counted};
use ymem_text::quoting::{fenced, inline, one_line, word};

/// Appends one line to `$out`. The result is ignored, since writing to a `String` cannot fail.
macro_rules! line {
    ($out:expr, $($format:tt)*) => {{
        let _ = writeln!($out, "{}", one_line(&format!($($format)*)));
    }};
}

// These come after the macro, so that they can use it.
mod finding;
mod table;

pub(crate) use self::finding::{files, hits, lines};
pub(crate) use self::table::tables;

pub(crate) fn refusal(refusal: &Refusal) -> String {
    let mut out = String::new();
    fields(&mut out, &serde_json::to_value(refusal).unwrap_or_default());
    out
}

/// These fields are shown last, unchanged and in a code fence, since a model may need to copy them.
const FENCED_FIELDS: &[&str] = &["nearest", "value", "statement"];
/// This field is shown as it is, since the users' text in it is already quoted.
const CONTEXT: &str = "context";

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => inline(text).into_owned(),
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join("; "),
        Value::Object(fields) => {
            let set = fields.iter().filter(|(_, value)| !value.is_null());
            set.map(|(key, value)| format!("{}={}", inline(key), plain(value))).collect::<Vec<_>>().join(" ")
        }
        other => other.to_string(),
    }
}

pub(crate) fn fields(out: &mut String, object: &Value) {
    let comes_last = |key: &str| key == CONTEXT || FENCED_FIELDS.contains(&key);
    for (key, value) in object.as_object().into_iter().flatten().filter(|(key, _)| !comes_last(key)) {
        match value {
            Value::Null => {}
            // `written: false` is left out for a call that only read.
            Value::Bool(false) if key == "written" && object["error"].is_null() => {}
            // Errors and notices are ymem's own sentences, so they are not quoted.
            Value::String(error) if key == "error" => line!(out, "error: {error}"),
            Value::Array(items) if key == "notices" => {
                items.iter().filter_map(Value::as_str).for_each(|notice| line!(out, "Notice: {notice}"))
            }
            Value::Array(_) if key == "notice_details" => {}
            // A task's `context` already includes its lists.
            Value::Array(_) if object[CONTEXT].is_string() => {}
            Value::Array(items) if items.iter().any(Value::is_object) => {
                line!(out, "{key}:");
                for item in items.iter() {
                    line!(out, "- {}", plain(item));
                }
            }
            Value::Object(parts) => {
                line!(out, "{key}:");
                for (part, value) in parts.iter() {
                    line!(out, "- {}: {}", inline(part), plain(value));
                }
            }
            _ => line!(out, "{key}: {}", plain(value)),
        }
    }
    for (key, text) in FENCED_FIELDS.iter().filter_map(|key| Some((key, object[key].as_str()?))) {
        out.extend([key, ":\n", fenced(text).as_str()]);
    }
    if let Some(context) = object[CONTEXT].as_str() {
        out.extend([CONTEXT, ":\n", context, "\n"]);
    }
}

pub(crate) fn recalled(out: &mut String, recalled: &Recalled) {
    let part = recalled.total.map(|_| format!("{} of ", recalled.returned)).unwrap_or_default();
    let rest = recalled.next_offset.map(|next| format!(" | more from offset {next}")).unwrap_or_default();
    line!(
        out,
        "{part}{} from {}{rest}",
        counted(recalled.total.unwrap_or(recalled.returned), "record"),
        recalled.source
    );
    notices(out, &recalled.notices);
    if !recalled.context.is_empty() {
        out.extend([&recalled.context, "\n"]);
    }
    let ids = recalled.results.iter().map(|ranked| word(&ranked.record.id));
    let own_lines: Vec<&str> = recalled.context.lines().filter(|line| line.starts_with("- ")).collect();
    let left_out = ids.filter(|id| {
        let provenance = format!("[{id}, ");
        !own_lines.iter().any(|line| line.find('[').is_some_and(|start| line[start..].starts_with(&provenance)))
    });
    if let Some(ids) = Some(left_out.collect::<Vec<_>>().join(", ")).filter(|ids| !ids.is_empty()) {
        line!(out, "Past max_chars; recall them by id: {ids}");
    }
    for Ranked { record, score, explain } in recalled.results.iter().filter(|ranked| ranked.explain.is_some()) {
        line!(out, "explain {}: {score} = {}", word(&record.id), serde_json::to_string(explain).unwrap_or_default());
    }
}

fn notices(out: &mut String, notices: &[Notice]) {
    for notice in notices.iter() {
        line!(out, "Notice: {notice}");
    }
}

fn marks(writable: bool, stale: bool) -> String {
    format!("{}{}", if writable { " | writable" } else { "" }, if stale { " | STALE" } else { "" })
}

/// Lists the first few paths, since the list heads every page of a document.
fn paths<'a>(out: &mut String, label: &str, paths: impl ExactSizeIterator<Item = &'a String>) {
    const PATHS_SHOWN: usize = 20;
    let hidden = paths.len().saturating_sub(PATHS_SHOWN);
    let rest = if hidden > 0 { format!("; and {hidden} or more others") } else { String::new() };
    let shown: Vec<_> = paths.take(PATHS_SHOWN).map(|path| inline(path)).collect();
    if !shown.is_empty() {
        line!(out, "{label}: {}{rest}", shown.join("; "));
    }
}

pub(crate) fn document(out: &mut String, document: &Document) {
    let Document { source, path, version, offset, total_chars, line_start, line_end, .. } = document;
    let path = inline(path);
    line!(out, "source: {source} | path: {path} | version {version}{}", marks(document.writable, document.stale));
    let has_content = document.outline.is_none() && document.history.is_none() && document.diff.is_none();
    if has_content {
        let rest = document.next_offset.map(|next| format!(" | more from offset {next}")).unwrap_or_default();
        let end = offset + document.returned_chars;
        line!(out, "lines {line_start}-{line_end} | characters {offset}-{end} of {total_chars}{rest}");
    }
    document.open_path.iter().for_each(|path| line!(out, "open: {path}"));
    paths(out, "members", document.members.iter());
    paths(out, "links", document.links.iter().map(|link| &link.path));
    paths(out, "backlinks", document.backlinks.iter().map(|link| &link.path));
    notices(out, &document.notices);
    for Section { level, heading, line, chars, location } in document.outline.iter().flatten() {
        let location = location.as_ref().map(|location| format!(" | {}", inline(location))).unwrap_or_default();
        line!(out, "line {line} | {chars} characters{location} | {} {}", "#".repeat((*level).into()), inline(heading));
    }
    for change in document.history.iter().flatten() {
        line!(out, "change: {}", plain(&serde_json::json!(change)));
    }
    document.diff.iter().for_each(|diff| out.push_str(&fenced(diff)));
    document.table_header.iter().for_each(|header| line!(out, "table header: {}", inline(header)));
    if has_content {
        out.push_str(&fenced(&document.content));
    }
}

/// A source's name, and whether it takes writes.
pub(crate) fn source_name(source: &SourceInfo) -> String {
    let access = if source.writable { "writable" } else { "read-only" };
    let memory = if source.memory { ", memory" } else { "" };
    format!("{} ({access}{memory})", source.name)
}

/// As `source_name`, with what the source is for.
pub(crate) fn source_line(source: &SourceInfo) -> String {
    let description = if source.description.is_empty() { String::new() } else { format!(": {}", source.description) };
    one_line(&format!("{}{description}", source_name(source))).into_owned()
}

pub(crate) fn sources(out: &mut String, listed: &Sources) {
    notices(out, &listed.notices);
    if listed.sources.is_empty() {
        line!(out, "There are no sources yet.");
    }
    for source in &listed.sources {
        line!(out, "{}", source_line(source));
        let others = match source.file_count.saturating_sub(source.doc_count) {
            0 => String::new(),
            count => format!(" and {} known by name", counted(count, "other file")),
        };
        let reason = source.unavailable_reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        line!(
            out,
            "  {}{others}{}, {}{reason}",
            counted(source.doc_count, "document"),
            if source.indexing { " so far" } else { "" },
            source.state
        );
        let shown = if listed.folder.is_some() { source.skipped.len() } else { source.skipped.len().min(5) };
        for skipped in source.skipped[..shown].iter() {
            line!(out, "  skipped {}: {}", inline(&skipped.path), inline(&skipped.reason));
        }
        if source.skipped_count > shown {
            line!(out, "  and {} more skipped", source.skipped_count - shown);
        }
    }
    if let Some(folder) = &listed.folder {
        out.push('\n');
        for path in folder.folders.iter() {
            line!(out, "folder: {}", inline(path));
        }
        for file in folder.files.iter() {
            line!(out, "file: {} | {} bytes | {}", inline(&file.path), file.size, file.updated_at);
        }
        folder.next_offset.iter().for_each(|next| line!(out, "More from offset {next}."));
    }
}

pub(crate) fn recent(out: &mut String, recent: &Recent) {
    line!(out, "{}, newest first", counted(recent.returned, "document"));
    notices(out, &recent.notices);
    for edit in &recent.results {
        let by = edit
            .editor
            .as_ref()
            .map_or_else(|| edit.edited_by.clone(), |editor| format!("{} {editor}", edit.edited_by));
        line!(
            out,
            "{} | source: {} | path: {} | {} bytes | by {by}{}",
            edit.updated_at,
            edit.source,
            inline(&edit.path),
            edit.size,
            marks(edit.writable, edit.stale)
        );
    }
}
