//! Pocket Memory's Markdown files, and plain text with a statement on each line.

use jiff::SignedDuration;
use ymem_memory::import::{Fields, Foreign};

use crate::bundle::Bundle;
use crate::{Batch, Options, parse_time};

const NAME: &str = "Pocket Memory";

pub(crate) fn is_own(path: &str) -> bool {
    ["user.md", "memory.md"].contains(&path.to_lowercase().as_str())
        || path.starts_with("details/")
        || path.starts_with("daily-log/")
}

pub(crate) fn read_store(bundle: &Bundle, options: &Options, batch: &mut Batch) -> &'static str {
    for name in bundle.names() {
        let Some(text) = bundle.text(name).filter(|_| is_own(name) && name.to_lowercase().ends_with(".md")) else {
            batch.skip(name, "it is not one of the store's Markdown files");
            continue;
        };
        let stem = name.rsplit('/').next().and_then(|file| Some(file.rsplit_once('.')?.0)).unwrap_or(name);
        match (name.split_once('/'), parse_time(stem)) {
            (None, _) => read_lines(name, &text, stem.eq_ignore_ascii_case("user"), options, batch),
            (Some(("daily-log", _)), Some(day)) => {
                for (number, line) in statements(&text) {
                    // A log's lines have no times, so add the line number as microseconds to keep them in order.
                    batch.add_event(
                        name,
                        day.checked_add(SignedDuration::from_micros(number)).unwrap_or(day),
                        None,
                        line,
                    );
                }
            }
            _ => {
                let subject = Some(stem.to_owned());
                let origin = Some(format!("{NAME} {name}"));
                let fields = Fields {
                    statement: Some(text.trim().to_owned()),
                    kind: Some("reference".to_owned()),
                    subject,
                    origin,
                    ..Fields::default()
                };
                batch.add_record(name, Foreign { fields, ..Foreign::default() });
            }
        }
    }
    NAME
}

/// The lines that hold statements, numbered and without bullets. Headings, rules, comments and the header are skipped.
fn statements(text: &str) -> impl Iterator<Item = (i64, &str)> {
    let header = ymem_text::header_fields(text).map_or(0, |(_, end)| text[..end].lines().count());
    let is_structure = |line: &str| {
        let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        is_heading || line.starts_with("<!--") || line.starts_with("```") || !line.contains(char::is_alphanumeric)
    };
    let lines = (1..).zip(text.lines().map(str::trim)).skip(header).filter(move |(_, line)| !is_structure(line));
    lines.map(|(number, line)| {
        (number, ["- ", "* ", "+ ", "• "].iter().find_map(|bullet| line.strip_prefix(bullet)).unwrap_or(line).trim())
    })
}

/// Reads one record from each line, which is `content` or `content | origin | time`. With `--owner`, what the user
/// stated becomes private to that agent.
pub(crate) fn read_lines(name: &str, text: &str, is_stated: bool, options: &Options, batch: &mut Batch) {
    for (number, line) in statements(text) {
        let parts: Vec<&str> = line.trim_matches('|').rsplitn(3, ['|', '｜']).map(str::trim).collect();
        let labelled = |text: &str| parse_time(text).or_else(|| parse_time(text.split_once([':', '：'])?.1));
        let (statement, origin, time) = match parts[..] {
            [time, origin, content] if labelled(time).is_some() => (content, origin, labelled(time)),
            _ => (line, name, None),
        };
        let fields = Fields {
            statement: Some(statement.to_owned()),
            stated_by_user: Some(is_stated),
            origin: Some(origin.to_owned()),
            ..Fields::default()
        };
        let owner = options.owner.as_ref().filter(|_| is_stated).map(ToString::to_string);
        batch.add_record(
            format!("{name}, line {number}"),
            Foreign { fields, owner, created: time.map(|time| time.as_second()), ..Foreign::default() },
        );
    }
}
