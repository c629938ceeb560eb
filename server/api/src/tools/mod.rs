//! The tools: the one table behind MCP, the REST routes that mirror it, OpenAPI and the memory commands.

mod call;
pub(crate) mod documents;
pub(crate) mod finding;
pub(crate) mod memory;
pub(crate) mod memory_read;

use serde_json::{Map, Value, json};
use ymem_auth::{Action, Caller};
use ymem_model::{Code, Refusal};
use ymem_service::Service;

use self::call::Call;
use crate::arguments::{Arguments, with_suggestions};
use crate::options::Format;
use crate::paging;
use crate::params::Param;
use crate::reply::Reply;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    /// As `Reads`, and takes only milliseconds unless it waits for a model.
    Searches,
    /// Changes files. The string names the flag in the result that says whether it did.
    Writes(&'static str),
    /// As `Writes`, but allowed only if `allow_mcp_delete` is set.
    Deletes(&'static str),
    /// As `Writes` for these values of `action`, and otherwise as `Reads`.
    Mixed(&'static str, &'static [&'static str]),
}

/// Everything about one tool. Listing it in `documents::TOOLS` or `memory::TOOLS` offers it over MCP.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub(crate) effect: Effect,
    /// It may overwrite or remove something. Clients are told, as MCP's `destructiveHint`.
    pub(crate) is_destructive: bool,
    pub params: &'static [Param],
    pub(crate) audit: AuditFields,
    /// Runs the use case, and chooses the result's text form.
    pub(crate) handler: fn(&mut Call<'_>) -> Result<Reply, Refusal>,
}

/// Which of a tool's arguments go into the audit log, beside `source`.
#[derive(Clone, Copy)]
pub(crate) struct AuditFields {
    path: Option<&'static str>,
    detail: Option<&'static str>,
    /// What was looked for. It is logged only where the config says so.
    query: &'static str,
}

impl AuditFields {
    const NONE: Self = Self { path: None, detail: None, query: "query" };
    const PATH: Self = Self { path: Some("path"), ..Self::NONE };
}

impl Tool {
    /// The field that says whether a write was made. `None` for a tool that only reads.
    pub fn flag(&self) -> Option<&'static str> {
        match self.effect {
            Effect::Reads | Effect::Searches => None,
            Effect::Writes(flag) | Effect::Deletes(flag) | Effect::Mixed(flag, _) => Some(flag),
        }
    }

    /// As `flag`, and `None` too if these arguments only ask it to read.
    fn outcome_field_for(&self, given: &Map<String, Value>) -> Option<&'static str> {
        let action = given.get("action").and_then(Value::as_str).unwrap_or_default().trim().to_lowercase();
        match self.effect {
            Effect::Mixed(_, writing_actions) if !writing_actions.contains(&action.as_str()) => None,
            _ => self.flag(),
        }
    }

    /// Whether a call with these arguments changes nothing.
    pub(crate) fn only_reads(&self, given: &Map<String, Value>) -> bool {
        self.outcome_field_for(given).is_none()
    }

    /// Runs the tool, and puts the call in the audit log. With `seen_as` the result is what that agent would get.
    pub(crate) fn call(
        &self,
        service: &Service,
        caller: &Caller,
        seen_as: Option<&Caller>,
        given: Map<String, Value>,
        format: Format,
    ) -> Result<Reply, Refusal> {
        let argument = |name: &str| given.get(name)?.as_str().map(str::to_owned);
        let source = argument("source");
        let query = argument(self.audit.query);
        let path = self.audit.path.and_then(argument);
        let detail = self.audit.detail.and_then(argument);
        let flag = self.outcome_field_for(&given);
        let run = |given| self.run(service, seen_as.unwrap_or(caller), given, flag.is_some());
        let outcome = if format == Format::Text && flag.is_none() { paging::shorten(given, run) } else { run(given) };

        // The audit log takes a write's source and path from its result, since the arguments may abbreviate them.
        let written = match (&outcome, flag) {
            (Ok(reply), Some(_)) => reply.value(),
            _ => Value::Null,
        };
        let action = Action {
            name: self.name,
            // A preview changes nothing.
            changes: flag.is_some_and(|flag| written[flag] != false),
            source: written["source"].as_str().or(source.as_deref()),
            path: written["path"].as_str().or(path.as_deref()),
            detail: written["change"].as_str().or(detail.as_deref()),
            query: query.as_deref(),
        };
        service.audit_outcome(caller, action, outcome.as_ref().err());
        outcome.map_err(|refusal| match flag {
            Some(flag) => {
                let mut writable = service.gate(caller).writable_sources();
                // Only a source's own server knows that it is read-only there.
                writable.retain(|name| refusal.code != Code::ReadOnly || Some(name) != source.as_ref());
                refusal.with(flag, false).with("writable_sources", writable)
            }
            None => refusal,
        })
    }

    fn run(
        &self,
        service: &Service,
        caller: &Caller,
        given: Map<String, Value>,
        writes: bool,
    ) -> Result<Reply, Refusal> {
        let arguments = Arguments::read(self.params, given)?;
        // A write refuses unknown arguments, so that a misspelt `expected_version` cannot skip the version check.
        if writes && let Some(unknown) = arguments.unknown.first() {
            return Err(Refusal::new(Code::InvalidArgument, format!("nothing was written. {unknown}")));
        }
        let mut call = Call { service, caller, arguments };
        let outcome = match ymem_service::forward(service, caller, self.name, call.arguments.values()) {
            Some(outcome) => outcome.map(|result| call.fields(result)),
            None => (self.handler)(&mut call),
        };
        outcome.map_err(|refusal| with_suggestions(refusal, &call.arguments.unknown))
    }

    /// The tool's entry in `tools/list`.
    pub(crate) fn describe(&self, format: Format) -> Value {
        let part = (format == Format::Text && paging::TOOLS_WITH_PARTS.contains(&self.name)).then_some(&paging::PART);
        let properties: Map<String, Value> =
            self.params.iter().chain(part).map(|param| (param.name.to_owned(), param.schema())).collect();
        let required: Vec<&str> = self.params.iter().filter(|param| param.required).map(|param| param.name).collect();
        let reads = self.flag().is_none();
        json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": { "type": "object", "properties": properties, "required": required },
            "annotations": { "readOnlyHint": reads, "destructiveHint": self.is_destructive, "openWorldHint": false },
        })
    }
}
