//! The memory tools.

use super::documents::MODE;
use super::memory_read::MEMORY_READ;
use super::{AuditFields, Effect, Param, Tool};
use crate::params::{Kind, optional, required};
use crate::render;
use crate::reply::Reply;

pub(super) const SOURCE: Param = optional("source", Kind::Text, "If several.");
const SUBJECT: Param = optional("subject", Kind::Text, "The same type, scope and subject updates that record.");
const TYPE: Param = optional(
    "type",
    Kind::Text,
    "Shared: fact (default), note, lesson, decision, principle, reference. Private: pref, bound, commit. \
     Private, one of each, updated by ## section: profile, context, experience.",
);
const SCOPE: Param = optional("scope", Kind::Text, "global (default), platform:NAME or project:NAME.");
const PRIVATE: Param = optional("private", Kind::Flag, "Only you may read it. Default: by type.");
pub(super) const OWN: Param = optional("private", Kind::Flag, "Your own.");
pub(super) const OWNER: Param = optional("owner", Kind::Text, "This agent's; needs a grant.");
const TAGS: Param = optional("tags", Kind::List, "Topics.");
const CONFIDENCE: Param = optional("confidence", Kind::Number, "0 to 1. Default 1.");
const IMPORTANCE: Param = optional("importance", Kind::Number, "0 to 1. Default 0.5.");
const STATED: Param = optional("stated_by_user", Kind::Flag, "The user said this. An inference never replaces it.");
const PINNED: Param = optional("pinned", Kind::Flag, "Offered at the start of work; never fades.");
const VALID_UNTIL: Param = optional("valid_until", Kind::Text, "A date, a span such as 30d, or never.");
const ORIGIN: Param = optional("origin", Kind::Text, "Such as SOURCE:PATH.");
pub(super) const MAX_CHARS: Param = optional("max_chars", Kind::Integer, "Default 4000.");
pub(super) const OFFSET: Param = optional("offset", Kind::Integer, "For list: skip this many.");
pub(super) const DAYS: Param = optional("days", Kind::Integer, "Unused for this long is stale. Default 180.");
pub(super) const THRESHOLD: Param =
    optional("threshold", Kind::Number, "Worth below which a record fades; likeness of duplicates. Default 0.4.");
pub(super) const ORGANIZING: Param = required(
    "action",
    Kind::Choice(&["stats", "checkup", "duplicates", "decay", "archive", "reflect", "graph"]),
    "checkup finds conflicts and stale records; reflect gives clusters of lessons for you to distil.",
);
pub(super) const KEY: Param = optional("key", Kind::Literal, "Any text. For list: a prefix.");
pub(super) const TAG: Param = optional("tag", Kind::Text, "A label; for read, only these.");
pub(super) const AFTER: Param = optional("after", Kind::Text, "For read: a date, or an age such as 7d.");
pub(super) const NEWEST: Param = optional("limit", Kind::Integer, "For read: the newest this many. Default 50.");
pub(super) const TASK: Param = optional("id", Kind::Text, "The task. A new id starts one.");
pub(super) const STATUS: Param =
    optional("status", Kind::Text, "Such as active, blocked or done. For list: only these.");

/// The last two are only for REST, since agents pay for each argument in the list of tools.
const RECALL_PARAMS: &[Param] = &[
    optional("query", Kind::Text, "Plain words; may name days, such as yesterday."),
    optional("type", Kind::Commas, "With commas."),
    optional("scope", Kind::Commas, "Such as project:NAME; global is added. Default: all."),
    optional("tags", Kind::List, "All are required."),
    optional("owner", Kind::Text, "Only this agent's private records."),
    optional("task", Kind::Text, "A task's id, to include its state."),
    optional("limit", Kind::Integer, "Default 10."),
    MAX_CHARS,
    optional("explain", Kind::Flag, "Explain the scores."),
    MODE,
    optional("id", Kind::Text, "Get just this record."),
    optional("history", Kind::Flag, "With id: its earlier statements."),
    optional("as_of", Kind::Text, "What was believed on this day."),
    optional("after", Kind::Text, "Stated since this date or age."),
    optional("before", Kind::Text, "Stated before this."),
    optional("list", Kind::Flag, "List records, newest first."),
    OFFSET,
    optional("peek", Kind::Flag, "Do not count this as a use."),
    SOURCE,
    optional("entity", Kind::Text, "List the records about this node of the graph."),
    optional("archived", Kind::Flag, "List the archived records."),
];

pub(crate) const RECALL_BY_REST: Tool = Tool { params: RECALL_PARAMS, ..RECALL };

pub(crate) const RECALL: Tool = Tool {
    name: "recall",
    description: "Get what agents have remembered. Call it with no query at the start of work, \
                  and with one before you ask the user again.",
    effect: Effect::Searches,
    is_destructive: false,
    params: RECALL_PARAMS.split_at(RECALL_PARAMS.len() - 2).0,
    audit: AuditFields::NONE,
    handler: |call| {
        let mut recalled = call.run_in_memory(ymem_memory::recall)?;
        recalled.notices.append(&mut call.arguments.unknown);
        Ok(Reply::new(recalled, render::recalled))
    },
};

pub(crate) const WHOAMI: Tool = Tool {
    name: "whoami",
    description: "Your id, groups, sources and grants.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[],
    audit: AuditFields::NONE,
    handler: |call| Ok(call.fields(ymem_memory::whoami(call.service, call.caller)?)),
};

pub(crate) const TOOLS: &[Tool] = &[
    Tool {
        name: "remember",
        description: "Store one lasting fact, decision, lesson or preference. A repeat makes no duplicate. Secrets are refused. \
                      It returns conflicts for you to settle.",
        effect: Effect::Writes("remembered"),
        // A record that it updates keeps its earlier statements.
        is_destructive: false,
        params: &[
            required("statement", Kind::Literal, "It must stand alone."),
            SUBJECT,
            TYPE,
            SCOPE,
            PRIVATE,
            TAGS,
            CONFIDENCE,
            IMPORTANCE,
            STATED,
            PINNED,
            VALID_UNTIL,
            ORIGIN,
            optional("supersedes", Kind::List, "Ids of the records that this corrects."),
            SOURCE,
        ],
        audit: AuditFields::NONE,
        handler: |call| call.run_in_memory(ymem_memory::remember).map(|result| call.fields(result)),
    },
    RECALL,
    Tool {
        name: "revise",
        description: "Correct, pin, promote, archive or credit a record. Fields that you leave out stay.",
        effect: Effect::Writes("revised"),
        is_destructive: true,
        params: &[
            required("id", Kind::Text, "The record's id."),
            optional("statement", Kind::Literal, "The corrected text."),
            optional("subject", Kind::Text, "What it is about."),
            optional("type", Kind::Text, "As for remember."),
            optional("scope", Kind::Text, "global, platform:NAME or project:NAME."),
            optional("private", Kind::Flag, "false shares it."),
            TAGS,
            optional("confidence", Kind::Number, "0 to 1."),
            optional("importance", Kind::Number, "0 to 1."),
            optional("stated_by_user", Kind::Flag, "The user said this."),
            optional("pinned", Kind::Flag, "As for remember."),
            VALID_UNTIL,
            optional("origin", Kind::Text, "As for remember."),
            optional("archived", Kind::Flag, "Move it out of recall, or back."),
            optional("agrees_with", Kind::List, "Ids that it does not conflict with."),
            optional("useful", Kind::Flag, "It helped; this keeps it from fading."),
            optional("dry_run", Kind::Flag, "Only preview. Default true if more would get it."),
            SOURCE,
        ],
        audit: AuditFields::NONE,
        handler: |call| call.run_in_memory(ymem_memory::revise).map(|result| call.fields(result)),
    },
    Tool {
        name: "forget",
        description: "Remove one record by id, or all of a scope or type.",
        effect: Effect::Writes("forgotten"),
        is_destructive: true,
        params: &[
            optional("id", Kind::Text, "The record's id."),
            optional("scope", Kind::Text, "Every record in this scope."),
            optional("type", Kind::Text, "Every record of this type."),
            optional("dry_run", Kind::Flag, "Only preview. Default true for scope and type."),
            SOURCE,
        ],
        audit: AuditFields::NONE,
        handler: |call| call.run_in_memory(ymem_memory::forget).map(|result| call.fields(result)),
    },
    Tool {
        name: "organize",
        description: "Look over the records, or tidy them.",
        effect: Effect::Mixed("changed", &["decay", "archive"]),
        is_destructive: true,
        params: &[
            ORGANIZING,
            DAYS,
            THRESHOLD,
            optional("dry_run", Kind::Flag, "Only preview decay and archive. Default true."),
            SOURCE,
        ],
        audit: AuditFields::NONE,
        handler: |call| call.run_in_memory(ymem_memory::organize).map(|result| call.fields(result)),
    },
    Tool {
        name: "kv",
        description: "Shared keys and their exact values.",
        effect: Effect::Mixed("written", &["set", "delete"]),
        is_destructive: true,
        params: &[
            required("action", Kind::Choice(&["set", "get", "list", "delete"]), "Which."),
            KEY,
            optional("value", Kind::Literal, "For set."),
            optional("expected_version", Kind::Text, "Refuse unless at this version; none for a new key."),
            OWN,
            OWNER,
            OFFSET,
            SOURCE,
        ],
        audit: AuditFields::NONE,
        handler: |call| call.run_in_memory(ymem_memory::kv).map(|result| call.fields(result)),
    },
    Tool {
        name: "timeline",
        description: "A shared log of what happened, oldest first.",
        effect: Effect::Mixed("written", &["append"]),
        is_destructive: false,
        params: &[
            required("action", Kind::Choice(&["append", "read"]), "Which."),
            optional("note", Kind::Literal, "For append; may span lines."),
            TAG,
            AFTER,
            NEWEST,
            OWN,
            OWNER,
            SOURCE,
        ],
        audit: AuditFields::NONE,
        handler: |call| call.run_in_memory(ymem_memory::timeline).map(|result| call.fields(result)),
    },
    Tool {
        name: "task",
        description: "Work that another agent can resume. append adds an entry, commit sets the summary and status, \
                      window reads the task within a budget.",
        effect: Effect::Mixed("written", &["append", "commit"]),
        is_destructive: false,
        params: &[
            required("action", Kind::Choice(&["append", "commit", "window", "list"]), "Which."),
            TASK,
            optional("content", Kind::Literal, "The entry."),
            optional("title", Kind::Text, "What the task is."),
            optional("role", Kind::Text, "Such as user, assistant or decision."),
            optional("summary", Kind::Literal, "What is done and what is next. Replaces the last summary."),
            STATUS,
            MAX_CHARS,
            OWN,
            OWNER,
            SOURCE,
        ],
        audit: AuditFields::NONE,
        handler: |call| call.run_in_memory(ymem_memory::task).map(|result| call.fields(result)),
    },
    WHOAMI,
    MEMORY_READ,
];
