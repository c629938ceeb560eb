//! The tools that give complete answers: by name, by line, and over a table.

use super::documents::{AFTER, BEFORE, PATH, SOURCE, SOURCES, TYPE, WITHIN};
use super::{AuditFields, Effect, Tool};
use crate::paging::PageSize;
use crate::params::{Kind, optional, required};
use crate::render;
use crate::reply::Reply;

pub(crate) const FIND: Tool = Tool {
    name: "find",
    description: "Find or count files and folders of any kind, drawings and videos too, by name, date or size. \
                  Use it for a half-remembered name, the latest version, or what changed since a date.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[
        optional("name", Kind::Text, "Words, part of a name, a glob such as *.dwg, or pinyin. Default: all."),
        SOURCES,
        WITHIN,
        TYPE,
        optional("after", Kind::Text, "The file changed since: 2026-08-04, or an age such as 7d or 6mo."),
        BEFORE,
        optional("min_size", Kind::Text, "Bytes, or a size such as 20MB."),
        optional("max_size", Kind::Text, "As min_size."),
        optional(
            "sort",
            Kind::Choice(&["best", "newest", "oldest", "largest", "name"]),
            "Default best, or newest with no name.",
        ),
        optional("limit", Kind::Integer, "Default 20."),
        optional("offset", Kind::Integer, "Skip this many."),
    ],
    audit: AuditFields { query: "name", ..AuditFields::PATH },
    handler: |call| {
        let mut files = call.run(ymem_service::find)?;
        files.notices.append(&mut call.arguments.unknown);
        let size = PageSize::items(files.returned);
        Ok(Reply::new(files, render::files).paged(size))
    },
};

pub(crate) const GREP: Tool = Tool {
    name: "grep",
    description: "Every line that has a text or matches a regex, with exact counts, in PDF and Office files too. \
                  Use it for \"all\" and \"how many\": each row for a supplier, each file that names someone.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[
        required("pattern", Kind::Literal, "The exact text to find within a line."),
        optional("regex", Kind::Flag, "The pattern is a regex, as in ripgrep."),
        optional("case_sensitive", Kind::Flag, "Default false."),
        SOURCES,
        WITHIN,
        optional("type", Kind::Commas, "Extensions or kinds, such as pdf,sheet."),
        AFTER,
        BEFORE,
        optional("context", Kind::Integer, "Lines around each."),
        optional("count_only", Kind::Flag, "Give only each file's count."),
        optional("limit", Kind::Integer, "How many lines. Default 100."),
        optional("cursor", Kind::Text, "From the page before."),
    ],
    audit: AuditFields { query: "pattern", ..AuditFields::PATH },
    handler: |call| {
        let mut found = call.run(ymem_service::grep)?;
        let files = found.results.iter().map(|line| (line.source.as_str(), line.path.as_str()));
        ymem_memory::note_outdated(call.service, call.caller, files, &mut found.notices);
        found.notices.append(&mut call.arguments.unknown);
        let size = PageSize::items(found.results.len().max(found.files.len()));
        Ok(Reply::new(found, render::lines).paged(size))
    },
};

pub(crate) const QUERY_TABLE: Tool = Tool {
    name: "query-table",
    description: "Sum, count, filter or group the rows of a sheet, a CSV file or a document's table, with one SQLite SELECT \
                  over the table t. Call it without sql first, to see the sheets and their columns.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[
        SOURCE,
        PATH,
        optional(
            "sql",
            Kind::Text,
            "Such as: SELECT \"Supplier\", SUM(\"Amount\") FROM t GROUP BY 1. Dates are YYYY-MM-DD.",
        ),
        optional("sheet", Kind::Text, "Default: the first. * joins all with the same columns, adding _sheet."),
        optional("table", Kind::Integer, "The table's number in the file, from 1."),
        optional("limit", Kind::Integer, "Most rows. Default 100."),
    ],
    audit: AuditFields { query: "sql", ..AuditFields::PATH },
    handler: |call| {
        let mut queried = call.run(ymem_service::query_table)?;
        queried.notices.append(&mut call.arguments.unknown);
        // Without `sql` there is no next page to ask for.
        let size = PageSize::items(if queried.sheets.is_empty() { queried.result.rows.len() } else { 0 });
        Ok(Reply::new(queried, render::tables).paged(size))
    },
};
