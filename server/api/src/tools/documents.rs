//! The tools that search, read and write documents.

use super::{AuditFields, Effect, Param, Tool};
use crate::paging::PageSize;
use crate::params::{Kind, optional, required};
use crate::render;
use crate::reply::Reply;

pub(crate) const SOURCE: Param = required("source", Kind::Text, "The source's name.");
pub(crate) const SOURCES: Param = optional("source", Kind::Text, "Names, with commas. Default: all.");
pub(super) const MODE: Param = optional("mode", Kind::Choice(&["auto", "keyword", "semantic"]), "Default auto: both.");
pub(crate) const PATH: Param = required("path", Kind::Text, "As a result gave it.");
pub(super) const WITHIN: Param = optional("path", Kind::Text, "Only this folder, file or glob.");
pub(super) const TYPE: Param = optional(
    "type",
    Kind::Commas,
    "Extensions or kinds: note, document, sheet, slides, pdf, mail, image, video, audio, archive, code, folder, other.",
);
pub(super) const AFTER: Param =
    optional("after", Kind::Text, "Since a date, an ISO time, or an age: 2026-08-04, 7d, 6mo.");
pub(super) const BEFORE: Param = optional("before", Kind::Text, "Same forms as after.");
const EXPECTED_VERSION: Param = optional("expected_version", Kind::Text, "Refuse unless the file is at this version.");

pub(crate) const SEARCH: Tool = Tool {
    name: "search",
    description: "Search the team's folders in Chinese or English. Returns the best passages, exactly, with source, path and lines. \
                  Any word may match, so ask in plain words; a \"quoted phrase\" is required. \
                  For a file by its name use find; for every matching line or a count, grep; for sums, query-table.",
    effect: Effect::Searches,
    is_destructive: false,
    params: &[
        optional(
            "query",
            Kind::Text,
            "Words, a question or an identifier; -word excludes. Without it, the filters list files.",
        ),
        optional("limit", Kind::Integer, "Default 10."),
        SOURCES,
        WITHIN,
        TYPE,
        optional("tags", Kind::List, "All are required."),
        AFTER,
        BEFORE,
        optional("exclude", Kind::Commas, "Words, or paths (with / or *), with commas."),
        optional("offset", Kind::Integer, "Skip this many hits."),
        optional("per_document", Kind::Integer, "Most hits from one document. Default 2."),
        MODE,
        optional("max_chars", Kind::Integer, "A budget for all snippets."),
        optional("sort", Kind::Choice(&["best", "newest", "oldest"]), "Default best. By date, quote what must match."),
        optional("facets", Kind::Flag, "Count files by source, type, folder, year and tag."),
        optional("explain", Kind::Flag, "Explain the scores."),
    ],
    audit: AuditFields::PATH,
    handler: |call| {
        let mut found = call.run(ymem_service::search)?;
        ymem_memory::mark_outdated(call.service, call.caller, &mut found.results, &mut found.notices);
        found.notices.append(&mut call.arguments.unknown);
        let size = PageSize::items(found.returned);
        Ok(Reply::new(found, render::hits).paged(size))
    },
};

pub(crate) const GET_DOCUMENT: Tool = Tool {
    name: "get-document",
    description: "Read a document, or part of it by characters, lines, heading or location. PDF and Office files come as \
                  Markdown. It also gives a long one's outline, and what changed between two files or versions.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[
        SOURCE,
        PATH,
        optional("offset", Kind::Integer, "The first character, from 0."),
        optional("limit", Kind::Integer, "Most characters. Default: a page."),
        optional("line_start", Kind::Integer, "The first line, from 1."),
        optional("line_end", Kind::Integer, "The last line."),
        optional("heading", Kind::Text, "Only the section under this heading."),
        optional("location", Kind::Text, "Such as page 3, pages 70-72, slide 2, or sheet Budget, rows 2-14."),
        optional("outline", Kind::Flag, "Give only its headings."),
        optional("compare", Kind::Text, "An older file's path, or a kept version: give the diff from that to this."),
        optional("history", Kind::Flag, "List your changes to it, with their kept versions."),
        optional("version", Kind::Text, "Read this kept version."),
    ],
    audit: AuditFields::PATH,
    handler: |call| {
        let mut document = call.run(ymem_service::get_document)?;
        let file = (document.source.as_str(), document.path.as_str());
        ymem_memory::note_outdated(call.service, call.caller, [file], &mut document.notices);
        document.notices.append(&mut call.arguments.unknown);
        let size = PageSize::chars(document.diff.as_ref().map_or(document.returned_chars, |diff| diff.chars().count()));
        Ok(Reply::new(document, render::document).paged(size))
    },
};

pub(crate) const LIST_SOURCES: Tool = Tool {
    name: "list-sources",
    description: "List the sources, their state and which take writes. With source, also a folder.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[
        optional("source", Kind::Text, "Its source."),
        optional("path", Kind::Text, "Default: the root."),
        optional("offset", Kind::Integer, "Skip this many."),
        optional("limit", Kind::Integer, "Default 200."),
    ],
    audit: AuditFields::PATH,
    handler: |call| {
        let mut listed = call.run(ymem_service::list_sources)?;
        listed.notices.append(&mut call.arguments.unknown);
        Ok(Reply::new(listed, render::sources))
    },
};

pub(crate) const RECENT: Tool = Tool {
    name: "recent",
    description: "List the latest changed documents, and who changed each.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[optional("limit", Kind::Integer, "Default 10."), SOURCES],
    audit: AuditFields::NONE,
    handler: |call| {
        let mut recent = call.run(ymem_service::recent)?;
        recent.notices.append(&mut call.arguments.unknown);
        Ok(Reply::new(recent, render::recent))
    },
};

/// New tools go last, so that the released ones keep their places in the list.
pub(crate) const TOOLS: &[Tool] = &[
    SEARCH,
    GET_DOCUMENT,
    LIST_SOURCES,
    RECENT,
    Tool {
        name: "save",
        description: "Write a Markdown note, searchable at once. \
                      By default this replaces a note of the same name; search first, and prefer replace for small edits.",
        effect: Effect::Writes("saved"),
        is_destructive: true,
        params: &[
            SOURCE,
            required("filename", Kind::Text, "The note's name; .md is optional."),
            required("content", Kind::Literal, "The text."),
            optional("category", Kind::Text, "The folder, such as projects/alpha."),
            optional("similar_terms", Kind::Text, "Other words to find it by."),
            optional("if_exists", Kind::Choice(&["overwrite", "append", "fail"]), "Default overwrite."),
            EXPECTED_VERSION,
        ],
        audit: AuditFields { path: Some("filename"), ..AuditFields::NONE },
        handler: |call| call.run(ymem_service::save).map(|result| call.fields(result)),
    },
    Tool {
        name: "replace",
        description: "Replace every occurrence of an exact text in a note, and show the changed lines. Pass expected_count to be safe.",
        effect: Effect::Writes("replaced"),
        is_destructive: true,
        params: &[
            SOURCE,
            PATH,
            required("old_string", Kind::Literal, "The text to find, copied exactly."),
            required("new_string", Kind::Literal, "May be empty."),
            optional("expected_count", Kind::Integer, "Refuse unless it occurs this many times."),
            optional("heading", Kind::Text, "Only in the section under this heading."),
            optional("dry_run", Kind::Flag, "Show what would change."),
            EXPECTED_VERSION,
        ],
        audit: AuditFields::PATH,
        handler: |call| call.run(ymem_service::replace).map(|result| call.fields(result)),
    },
    Tool {
        name: "rename",
        description: "Rename or move a document within its source. Never overwrites. Lists the links that this breaks.",
        effect: Effect::Writes("renamed"),
        is_destructive: false,
        params: &[
            SOURCE,
            required("old_path", Kind::Text, "The present path."),
            required("new_path", Kind::Text, "From the source's root; the extension is optional."),
        ],
        audit: AuditFields { path: Some("new_path"), detail: Some("old_path"), ..AuditFields::NONE },
        handler: |call| call.run(ymem_service::rename).map(|result| call.fields(result)),
    },
    Tool {
        name: "merge",
        description: "Append one note to another under a heading, then delete the first.",
        effect: Effect::Deletes("merged"),
        is_destructive: true,
        params: &[
            SOURCE,
            required("from_path", Kind::Text, "The note to append and delete."),
            required("to_path", Kind::Text, "The note that receives it."),
        ],
        audit: AuditFields { path: Some("to_path"), detail: Some("from_path"), ..AuditFields::NONE },
        handler: |call| call.run(ymem_service::merge).map(|result| call.fields(result)),
    },
    Tool {
        name: "delete",
        description: "Delete a document. restore can bring it back.",
        effect: Effect::Deletes("deleted"),
        is_destructive: true,
        params: &[SOURCE, PATH],
        audit: AuditFields::PATH,
        handler: |call| call.run(ymem_service::delete).map(|result| call.fields(result)),
    },
    Tool {
        name: "restore",
        description: "Undo your change to a file, or bring back one that you deleted.",
        effect: Effect::Writes("saved"),
        is_destructive: true,
        params: &[
            SOURCE,
            PATH,
            optional("version", Kind::Text, "From its history. Default: the one before."),
            EXPECTED_VERSION,
        ],
        audit: AuditFields::PATH,
        handler: |call| call.run(ymem_service::restore).map(|result| call.fields(result)),
    },
    super::finding::FIND,
    super::finding::GREP,
    super::finding::QUERY_TABLE,
];
