//! The terminal commands that search and read.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::level_filters::LevelFilter;
use ymem_client::{Client, Method};
use ymem_config::DEFAULT_PORT;
use ymem_model::{Document, Facets, Files, Found, Grepped, Hit, Notice, Queried, Recent, Refusal, counted};
use ymem_service::Setup;
use ymem_text::quoting::{for_terminal, one_line};

use crate::asking::Asking;
use crate::program::{NOTHING_FOUND, Outcome, print_json, start_logging, tell};
use crate::{args, refresh};

const PATH: Style = AnsiColor::Magenta.on_default().bold();
const MATCH: Style = AnsiColor::Red.on_default().bold();
const LINE_NUMBER: Style = AnsiColor::Green.on_default();
const QUIET: Style = Style::new().dimmed();
const LINES_PER_HIT: usize = 4;

/// Query parameters from the options that are set.
macro_rules! parameters {
    ($args:expr, $($name:ident),*) => {
        [$($args.$name.as_ref().map(|value| (stringify!($name), value.to_string()))),*].into_iter().flatten().collect::<Vec<_>>()
    };
}

fn scope(args: &args::Scope) -> Vec<(&'static str, String)> {
    let mut query = parameters!(args, source, path, after, before);
    query.extend(args.kind.clone().map(|kind| ("type", kind)));
    query
}

pub async fn search(config: Option<&Path>, args: args::Search) -> Outcome {
    let mut query = parameters!(args, limit, offset, per_document, mode, max_chars, sort);
    query.extend(scope(&args.scope));
    query.extend(args.facets.then(|| ("facets", true.to_string())));
    query.extend([
        ("q", args.query.join(" ")),
        ("tags", args.tags.join(",")),
        ("exclude", args.exclude.join(",")),
        ("explain", args.explain.to_string()),
    ]);
    let found: Found = ask(config, &args.asking, "/search", &query).await?;
    if !args.asking.json {
        let mut out = anstream::stdout().lock();
        found.results.iter().try_for_each(|hit| print_hit(&mut out, hit))?;
        if let Some(Facets { source, kind, folder, year, tag }) = &found.facets {
            for (name, values) in [("source", source), ("type", kind), ("folder", folder), ("year", year), ("tag", tag)]
            {
                values
                    .iter()
                    .try_for_each(|own| writeln!(out, "{:>7}  {name}  {}", own.count, one_line(&own.value)))?;
            }
        }
        tell_all(&found.notices);
        let at_least = if found.total_exact { "" } else { "at least " };
        tell(format_args!("{} of {at_least}{}", found.returned, counted(found.total_matched, "hit")));
    }
    Ok(exit_code(found.returned))
}

pub async fn find(config: Option<&Path>, args: args::Find) -> Outcome {
    let mut query = parameters!(args, min_size, max_size, sort, limit, offset);
    query.extend(scope(&args.scope));
    query.push(("name", args.name.join(" ")));
    let files: Files = ask(config, &args.asking, "/find", &query).await?;
    if !args.asking.json {
        let mut out = anstream::stdout().lock();
        for file in &files.results {
            let slash = if file.kind == ymem_model::FOLDER_KIND { "/" } else { "" };
            let path = format!("{PATH}{}{slash}{PATH:#}{}", one_line(&file.path), stale_mark(file.stale));
            writeln!(
                out,
                "{QUIET}{}{QUIET:#}  {:>12}  {}  {path}",
                to_the_minute(&file.updated_at),
                file.size,
                file.source
            )?;
        }
        tell_all(&files.notices);
        tell(format_args!("{} of {}", files.returned, files.total));
    }
    Ok(exit_code(files.returned))
}

pub async fn grep(config: Option<&Path>, args: args::Grep) -> Outcome {
    let mut query = parameters!(args, context, limit, cursor);
    query.extend(scope(&args.scope));
    let flags = [("regex", args.regex), ("case_sensitive", args.case_sensitive), ("count_only", args.count_only)];
    query.extend(flags.map(|(name, is_set)| (name, is_set.to_string())));
    query.push(("pattern", args.pattern));
    let found: Grepped = ask(config, &args.asking, "/grep", &query).await?;
    if !args.asking.json {
        let mut out = anstream::stdout().lock();
        for file in &found.files {
            writeln!(out, "{}  {PATH}{}{PATH:#}:{}", file.source, one_line(&file.path), file.lines)?;
        }
        for line in &found.results {
            let texts = line.before.iter().chain([&line.text]).chain(&line.after);
            for (number, text) in (line.line - line.before.len()..).zip(texts) {
                let sign = if number == line.line { ':' } else { '-' };
                let place = format!("{PATH}{}{PATH:#}{sign}{LINE_NUMBER}{number}{LINE_NUMBER:#}", one_line(&line.path));
                writeln!(out, "{}  {place}{sign}{}", line.source, for_terminal(text))?;
            }
        }
        tell_all(&found.notices);
        tell(format_args!("{} in {}", counted(found.total_lines, "line"), counted(found.total_files, "file")));
        found.next_cursor.iter().for_each(|next| tell(format_args!("There is more: pass --cursor {next:?}")));
    }
    Ok(exit_code(found.total_files))
}

fn to_the_minute(time: &str) -> String {
    time.get(..16).unwrap_or_default().replace('T', " ")
}

pub async fn get(config: Option<&Path>, args: args::Get) -> Outcome {
    let mut query = parameters!(args, offset, limit, line_start, line_end, heading, location, compare, version);
    let flags = [("outline", args.outline), ("history", args.history)];
    query.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| (name, true.to_string())));
    query.extend([("source", args.source), ("path", args.path)]);
    let document: Document = match ask(config, &args.asking, "/document", &query).await {
        Err(error)
            if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code == ymem_model::Code::NotFound) =>
        {
            crate::program::tell_error("ymem", &error);
            return Ok(ExitCode::from(NOTHING_FOUND));
        }
        outcome => outcome?,
    };
    if !args.asking.json {
        let mut out = std::io::stdout().lock();
        for section in document.outline.iter().flatten() {
            writeln!(out, "{:>6}  {}{}", section.line, "  ".repeat(section.level.into()), one_line(&section.heading))?;
        }
        for change in document.history.iter().flatten() {
            let [old, new] =
                [&change.old_version, &change.new_version].map(|version| version.as_deref().unwrap_or("none"));
            writeln!(out, "{}  {}  {old} -> {new}", to_the_minute(&change.at), change.action)?;
        }
        let text = document.diff.as_ref().unwrap_or(&document.content);
        if out.is_terminal() {
            writeln!(out, "{}", for_terminal(text.trim_end_matches('\n')))?;
        } else {
            out.write_all(text.as_bytes()).and_then(|()| out.flush())?;
        }
        tell_all(&document.notices);
        if let Some(next) = document
            .next_offset
            .filter(|_| args.heading.is_none() && args.location.is_none() && args.line_end.is_none())
        {
            tell(format_args!("There is more, up to character {}: pass --offset {next}", document.total_chars));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints the rows with tabs between their cells.
pub async fn query_table(config: Option<&Path>, args: args::QueryTable) -> Outcome {
    let mut query = parameters!(args, sql, sheet, table, limit);
    query.extend([("source", args.source), ("path", args.path)]);
    let queried: Queried = ask(config, &args.asking, "/query-table", &query).await?;
    if !args.asking.json {
        let mut out = std::io::stdout().lock();
        let cell = |value: &serde_json::Value| match value {
            serde_json::Value::Null => String::new(),
            serde_json::Value::String(text) => one_line(text).into_owned(),
            number => number.to_string(),
        };
        for table in if queried.sheets.is_empty() { std::slice::from_ref(&queried.result) } else { &queried.sheets } {
            let name = table.sheet.as_ref().or(table.heading.as_ref()).map(|name| format!(" {}", one_line(name)));
            tell(format_args!(
                "Table {}{}: {}",
                table.table,
                name.unwrap_or_default(),
                counted(table.total_rows, "row")
            ));
            writeln!(out, "{}", table.columns.iter().map(|name| one_line(name)).collect::<Vec<_>>().join("\t"))?;
            table
                .rows
                .iter()
                .try_for_each(|row| writeln!(out, "{}", row.iter().map(cell).collect::<Vec<_>>().join("\t")))?;
        }
        tell_all(&queried.notices);
    }
    Ok(exit_code(queried.result.total_rows))
}

pub async fn recent(config: Option<&Path>, args: args::Recent) -> Outcome {
    let recent: Recent = ask(config, &args.asking, "/recent", &parameters!(args, limit, source)).await?;
    if !args.asking.json {
        let mut out = anstream::stdout().lock();
        for edit in &recent.results {
            let time = to_the_minute(&edit.updated_at);
            let by = if edit.edited_by == "agent" {
                format!("  by agent {}", edit.editor.as_deref().unwrap_or(""))
            } else {
                String::new()
            };
            writeln!(
                out,
                "{QUIET}{time}{QUIET:#}  {}  {PATH}{}{PATH:#}{}{}",
                edit.source,
                one_line(&edit.path),
                by.trim_end(),
                stale_mark(edit.stale)
            )?;
        }
        tell_all(&recent.notices);
    }
    Ok(exit_code(recent.returned))
}

/// Sends a GET request to the server. With `--json`, it also prints the result or the refusal.
async fn ask<T: DeserializeOwned + Serialize>(
    config: Option<&Path>,
    asking: &Asking,
    route: &str,
    query: &[(&str, String)],
) -> anyhow::Result<T> {
    start_logging(LevelFilter::ERROR);
    let client = choose_client(config, asking)?;
    let sources = query.iter().find(|(name, _)| *name == "source").map(|(_, names)| names.as_str());
    let outcome = async {
        refresh::glance(&client, sources).await?;
        client.request(Method::Get, route, query).await
    };
    let outcome: anyhow::Result<T> = outcome.await;
    client.close().await;
    match &outcome {
        Ok(result) if asking.json => print_json(result)?,
        Err(error) if asking.json => error.downcast_ref::<Refusal>().map_or(Ok(()), print_json)?,
        _ => {}
    }
    outcome
}

fn choose_client(config: Option<&Path>, asking: &Asking) -> anyhow::Result<Client> {
    if let Some(url) = &asking.url {
        return Client::remote(url);
    }
    let file = ymem_config::locate(config)?;
    match Setup::for_asking(&file)? {
        Some(setup) => ymem_api::local_client(setup),
        None if config.is_some() => Err(ymem_config::ConfigError::Missing(file).into()),
        // With no config, `ymem serve DIR` may be running on the usual port.
        None => Client::remote(&format!("127.0.0.1:{DEFAULT_PORT}")),
    }
}

/// A line of a hit's snippet, with its matches in colour.
struct SnippetLine {
    number: usize,
    matched_chars: usize,
    text: String,
}

/// The lines of a hit's snippet that are not blank.
fn snippet_lines(hit: &Hit) -> Vec<SnippetLine> {
    let mut lines = Vec::new();
    // Highlights count characters from the start of the snippet, line feeds included.
    let mut at = 0;
    for (number, line) in (hit.line_start..).zip(hit.snippet.split('\n')) {
        let mut shown = String::new();
        let mut matched_chars = 0;
        let mut was_inside = false;
        for c in for_terminal(line).chars() {
            let inside = hit.highlights.iter().any(|&[start, end]| (start..end).contains(&at));
            if inside != was_inside {
                shown += &if inside { format!("{MATCH}") } else { format!("{MATCH:#}") };
            }
            shown.push(c);
            at += 1;
            matched_chars += usize::from(inside);
            was_inside = inside;
        }
        at += 1;
        if !line.trim().is_empty() {
            lines.push(SnippetLine { number, matched_chars, text: format!("{shown}{MATCH:#}") });
        }
    }
    lines
}

/// Prints a hit as `source  path:line  heading`, followed by the snippet's lines with the most matches.
fn print_hit(out: &mut impl Write, hit: &Hit) -> std::io::Result<()> {
    let mut lines = snippet_lines(hit);
    lines.sort_by_key(|line| (std::cmp::Reverse(line.matched_chars), line.number));
    let best_line = lines.first().map_or(hit.line_start, |line| line.number);
    lines.truncate(LINES_PER_HIT);
    lines.sort_by_key(|line| line.number);
    let heading = if hit.heading.is_empty() { &hit.title } else { &hit.heading };
    let place = &hit.location.as_ref().map_or_else(|| heading.clone(), |location| format!("{location}: {heading}"));
    writeln!(
        out,
        "{}  {PATH}{}{PATH:#}:{best_line}  {QUIET}{}{QUIET:#}{}",
        hit.source,
        one_line(&hit.path),
        one_line(place),
        [stale_mark(hit.stale), outdated_mark(hit)].concat()
    )?;
    for SnippetLine { number, text, .. } in &lines {
        writeln!(out, "{LINE_NUMBER}{number:>5}{LINE_NUMBER:#}  {text}")?;
    }
    if let Some(unread) = &hit.unread {
        writeln!(out, "{QUIET}       not read: {}{QUIET:#}", one_line(unread))?;
    }
    let counts = [
        (hit.more_in_document, "more matching passage"),
        (hit.copies, "identical file"),
        (hit.other_versions.len(), "other version"),
    ];
    let more: Vec<String> =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| counted(count, what)).collect();
    if !more.is_empty() {
        writeln!(out, "{QUIET}       and {}{QUIET:#}", more.join(", "))?;
    }
    if let Some(explain) = &hit.explain {
        writeln!(out, "{QUIET}       score {} = {}{QUIET:#}", hit.score, one_line(&serde_json::to_string(explain)?))?;
    }
    writeln!(out)
}

fn outdated_mark(hit: &Hit) -> &'static str {
    match (&hit.superseded_by, hit.expired) {
        (Some(_), _) => "  (superseded)",
        (None, true) => "  (expired)",
        (None, false) => "",
    }
}

fn stale_mark(stale: bool) -> &'static str {
    if stale { "  (stale)" } else { "" }
}

fn tell_all(notices: &[Notice]) {
    for notice in notices.iter() {
        tell(one_line(&notice.to_string()));
    }
}

fn exit_code(found: usize) -> ExitCode {
    if found > 0 { ExitCode::SUCCESS } else { ExitCode::from(NOTHING_FOUND) }
}
