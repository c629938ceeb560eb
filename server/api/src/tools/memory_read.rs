//! The reading actions of the memory tools that also write: each for its REST route, and together as `memory-read`.
//!
//! A client asks its user before it calls a tool that may write, and one that runs unattended refuses the call.

use serde_json::Value;
use ymem_model::{Code, Refusal, Result};

use super::call::Call;
use super::memory::{
    AFTER, DAYS, KEY, MAX_CHARS, NEWEST, OFFSET, ORGANIZING, OWN, OWNER, SOURCE, STATUS, TAG, TASK, THRESHOLD,
};
use super::{AuditFields, Effect, Tool};
use crate::arguments::Arguments;
use crate::params::{Kind, optional, required};
use crate::reply::Reply;

pub(crate) const MEMORY_READ: Tool = Tool {
    name: "memory-read",
    description: "Read keys, tasks, the timeline or a check-up, with that tool's arguments. It never writes.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[
        required("what", Kind::Choice(&["kv", "task", "timeline", "organize"]), "Which."),
        optional("action", Kind::Text, "kv: get, list. task: window, list. timeline: read. organize: any."),
        optional("key", Kind::Literal, "For kv."),
        optional("offset", Kind::Integer, "For kv."),
        optional("id", Kind::Text, "For task."),
        optional("status", Kind::Text, "For task."),
        optional("max_chars", Kind::Integer, "For task."),
        optional("tag", Kind::Text, "For timeline."),
        optional("after", Kind::Text, "For timeline."),
        optional("limit", Kind::Integer, "For timeline."),
        optional("days", Kind::Integer, "For organize."),
        optional("threshold", Kind::Number, "For organize."),
        optional("private", Kind::Flag, "Your own."),
        optional("owner", Kind::Text, "This agent's."),
        SOURCE,
    ],
    audit: AuditFields { detail: Some("what"), ..AuditFields::NONE },
    handler: read,
};

/// Hands the call to the reading form of the tool that `what` names.
fn read(call: &mut Call<'_>) -> Result<Reply> {
    let mut given: serde_json::Map<String, Value> = call.arguments.parse()?;
    let what = given.shift_remove("what").unwrap_or_default();
    let (tool, usual_action) = match what.as_str() {
        Some("kv") if given.contains_key("key") => (&READ_KV, "get"),
        Some("kv") => (&READ_KV, "list"),
        Some("task") if given.contains_key("id") => (&READ_TASKS, "window"),
        Some("task") => (&READ_TASKS, "list"),
        Some("timeline") => (&READ_TIMELINE, "read"),
        _ => (&LOOK_OVER, "stats"),
    };
    given.entry("action").or_insert(usual_action.into());
    if tool.name == READ_TIMELINE.name {
        let action = given.shift_remove("action").unwrap_or_default();
        if !action.as_str().is_some_and(|action| action.trim().eq_ignore_ascii_case("read")) {
            return Err(Refusal::new(Code::InvalidArgument, "action must be read; to append, call timeline"));
        }
    }
    let mut arguments = Arguments::read(tool.params, given)?;
    arguments.unknown.append(&mut call.arguments.unknown);
    call.arguments = arguments;
    (tool.handler)(call)
}

pub(crate) const LOOK_OVER: Tool = Tool {
    name: "organize",
    description: "Look over the records. Decay and archive are only previewed.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[ORGANIZING, DAYS, THRESHOLD, SOURCE],
    audit: AuditFields::NONE,
    handler: |call| call.run_in_memory(ymem_memory::organize).map(|result| call.fields(result)),
};

pub(crate) const READ_KV: Tool = Tool {
    name: "kv",
    description: "Get a key's value, or list the keys.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[required("action", Kind::Choice(&["get", "list"]), "Which."), KEY, OWN, OWNER, OFFSET, SOURCE],
    audit: AuditFields::NONE,
    handler: |call| call.run_in_memory(ymem_memory::kv).map(|result| call.fields(result)),
};

pub(crate) const READ_TIMELINE: Tool = Tool {
    name: "timeline",
    description: "Read the timeline, oldest first.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[TAG, AFTER, NEWEST, OWN, OWNER, SOURCE],
    audit: AuditFields::NONE,
    handler: |call| call.run_in_memory(ymem_memory::timeline).map(|result| call.fields(result)),
};

pub(crate) const READ_TASKS: Tool = Tool {
    name: "task",
    description: "List the tasks, or read one.",
    effect: Effect::Reads,
    is_destructive: false,
    params: &[
        required("action", Kind::Choice(&["window", "list"]), "Which."),
        TASK,
        STATUS,
        MAX_CHARS,
        OWN,
        OWNER,
        SOURCE,
    ],
    audit: AuditFields::NONE,
    handler: |call| call.run_in_memory(ymem_memory::task).map(|result| call.fields(result)),
};
