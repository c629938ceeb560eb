//! The text forms of the tools that look through many files.

use std::collections::BTreeMap;
use std::fmt::Write;

use ymem_model::{DocumentRef, FOLDER_KIND, Facets, FileEntry, Files, Found, Grepped, Hit, MatchingLine, counted};
use ymem_text::quoting::{fenced, inline, json_string, one_line};

use super::{marks, notices};

pub(crate) fn hits(out: &mut String, found: &Found) {
    let at_least = if found.total_exact { "" } else { "at least " };
    let rest = found.next_offset.map(|next| format!(" | more from offset {next}")).unwrap_or_default();
    let total = counted(found.total_matched, "hit");
    line!(out, "{} of {at_least}{total} for {}{rest}", found.returned, json_string(&found.query));
    notices(out, &found.notices);
    found.facets.iter().for_each(|own| facets(out, own));
    for (number, hit) in (1..).zip(&found.results) {
        let expired = if hit.expired { " | EXPIRED" } else { "" };
        let superseded = if hit.superseded_by.is_some() { " | SUPERSEDED" } else { "" };
        out.push('\n');
        line!(
            out,
            "[{number}] source: {} | path: {} | lines {}-{}{}{expired}{superseded}",
            hit.source,
            inline(&hit.path),
            hit.line_start,
            hit.line_end,
            marks(hit.writable, hit.stale)
        );
        let heading =
            if hit.heading.is_empty() { String::new() } else { format!(" | heading: {}", inline(&hit.heading)) };
        let day = &hit.date;
        line!(out, "title: {}{heading} | {day} | score {:.2} | version {}", inline(&hit.title), hit.score, hit.version);
        hit.location.iter().for_each(|location| line!(out, "location: {}", inline(location)));
        for header in hit.table_header.iter() {
            line!(out, "table header: {}", inline(header));
        }
        hit.unread.iter().for_each(|unread| line!(out, "not read: {}", inline(unread)));
        hit.open_path.iter().for_each(|path| line!(out, "open: {path}"));
        relatives(out, hit);
        hit.explain
            .iter()
            .for_each(|explain| line!(out, "explain: {}", serde_json::to_string(explain).unwrap_or_default()));
        if hit.snippet_available {
            out.push_str(&fenced(&hit.snippet));
        } else {
            line!(out, "(This file has no text; its name matched.)");
        }
        if hit.snippet_truncated {
            line!(out, "(Cut short; get-document has the rest.)");
        }
        let is_last_of_file =
            found.results[number..].iter().all(|later| (&later.source, &later.path) != (&hit.source, &hit.path));
        if hit.more_in_document > 0 && is_last_of_file {
            let more = counted(hit.more_in_document, "more passage");
            line!(
                out,
                "(This file has {more} with a match. For every matching line, call grep with this source and path.)"
            );
        }
    }
}

fn facets(out: &mut String, Facets { source, kind, folder, year, tag }: &Facets) {
    for (name, values) in [("source", source), ("type", kind), ("folder", folder), ("year", year), ("tag", tag)] {
        let counts: Vec<String> = values.iter().map(|own| format!("{}={}", inline(&own.value), own.count)).collect();
        if !counts.is_empty() {
            line!(out, "files by {name}: {}", counts.join("; "));
        }
    }
}

fn place(DocumentRef { source, path }: &DocumentRef) -> String {
    format!("source={source} path={}", inline(path))
}

fn copies(out: &mut String, also_at: &[DocumentRef], count: usize) {
    const COPIES_SHOWN: usize = 5;
    if !also_at.is_empty() {
        let places: Vec<String> = also_at.iter().take(COPIES_SHOWN).map(place).collect();
        let rest = if count > places.len() { format!("; and {} more", count - places.len()) } else { String::new() };
        line!(out, "identical files: {}{rest}", places.join("; "));
    }
}

fn relatives(out: &mut String, hit: &Hit) {
    hit.copy_of.iter().for_each(|original| line!(out, "identical copy of: {}", place(original)));
    copies(out, &hit.also_at, hit.copies);
    let (linked, formats): (Vec<_>, Vec<_>) = hit.related.iter().partition(|file| file.linked);
    if !linked.is_empty() {
        line!(out, "linked notes: {}", linked.iter().map(|file| inline(&file.path)).collect::<Vec<_>>().join("; "));
    }
    for (label, files) in [("other versions", hit.other_versions.iter().collect()), ("other formats", formats)] {
        let files: Vec<String> =
            files.iter().map(|file| format!("{} | {}", inline(&file.path), file.updated_at)).collect();
        if !files.is_empty() {
            line!(out, "{label} (this file is from {}): {}", hit.updated_at, files.join("; "));
        }
    }
}

pub(crate) fn files(out: &mut String, files: &Files) {
    let rest = files.next_offset.map(|next| format!(" | more from offset {next}")).unwrap_or_default();
    let own_files = counted(files.total - files.total_folders - files.total_members, "file");
    let others = [(files.total_folders, "folder"), (files.total_members, "packed or attached file")];
    let others = others.into_iter().filter(|(count, _)| *count > 0);
    let others: String = others.map(|(count, what)| format!(", {}", counted(count, what))).collect();
    line!(out, "{} of {} ({own_files}{others}){rest}", files.returned, files.total);
    notices(out, &files.notices);
    for file in &files.results {
        let FileEntry { source, kind, size, updated_at, .. } = file;
        let no_text = if file.has_text || kind == FOLDER_KIND { "" } else { " | no text" };
        let path = inline(&file.path);
        line!(
            out,
            "source: {source} | path: {path} | {kind} | {size} bytes | {updated_at}{no_text}{}",
            marks(false, file.stale)
        );
        file.open_path.iter().for_each(|path| line!(out, "open: {path}"));
        copies(out, &file.also_at, file.copies);
    }
}

pub(crate) fn lines(out: &mut String, found: &Grepped) {
    let at_least = if found.complete { "" } else { "at least " };
    let total =
        format!("{at_least}{} in {}", counted(found.total_lines, "matching line"), counted(found.total_files, "file"));
    let shown = if found.files.is_empty() { format!("{} of ", found.results.len()) } else { String::new() };
    let rest = found.next_cursor.as_ref().map(|next| format!(" | more with cursor {}", json_string(next)));
    line!(out, "{shown}{total}{}", rest.unwrap_or_default());
    notices(out, &found.notices);
    for file in &found.files {
        line!(out, "source: {} | path: {} | {}", file.source, inline(&file.path), counted(file.lines, "line"));
    }
    let is_together = |one: &MatchingLine, next: &MatchingLine| {
        (&one.source, &one.path, &one.table_header, part_of(one))
            == (&next.source, &next.path, &next.table_header, part_of(next))
    };
    for group in found.results.chunk_by(is_together) {
        let first = &group[0];
        let part = part_of(first).map(|part| format!(" | {}", inline(part))).unwrap_or_default();
        out.push('\n');
        line!(out, "source: {} | path: {}{part}{}", first.source, inline(&first.path), marks(false, first.stale));
        first.table_header.iter().for_each(|header| line!(out, "table header: {}", inline(header)));
        out.push_str(&fenced(&numbered(group)));
    }
}

/// A line's page, slide or sheet, and its row in that.
fn split_location(line: &MatchingLine) -> (Option<&str>, Option<&str>) {
    let Some(location) = line.location.as_deref() else { return (None, None) };
    match location.rsplit_once(", ").filter(|(_, row)| row.starts_with("row ")) {
        Some((part, row)) => (Some(part), Some(row)),
        None if location.starts_with("row ") => (None, Some(location)),
        None => (Some(location), None),
    }
}

fn part_of(line: &MatchingLine) -> Option<&str> {
    split_location(line).0
}

/// As grep prints them: `12:` before a line that matches, and `13-` before one of its context.
fn numbered(group: &[MatchingLine]) -> String {
    let mut lines = BTreeMap::new();
    for line in group {
        let before = (line.line - line.before.len()..).zip(&line.before);
        for (number, text) in before.chain((line.line + 1..).zip(&line.after)) {
            lines.entry(number).or_insert_with(|| format!("{number}- {text}"));
        }
        let row = split_location(line).1.map(|row| format!(" ({row})")).unwrap_or_default();
        let cut = if line.truncated { " (part)" } else { "" };
        lines.insert(line.line, format!("{}{row}{cut}: {}", line.line, line.text));
    }
    lines.into_values().collect::<Vec<_>>().join("\n")
}
