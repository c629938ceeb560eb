//! One caller's requests to another server, in the course of one call to this one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::{Response, StatusCode};
use ymem_model::{Code, Notice, PassedCaller, Refusal, Relayed};
use ymem_ranking::leaf::Statistics;

use crate::failure::Failure;
use crate::link::{Effect, Exchange, NOT_YMEM};
use crate::reply::Adoption;
use crate::source::RemoteSource;
use crate::term_cache::{KnownTerms, SiteFacts};

const MAX_ERROR_CHARS: usize = 2000;

/// All its requests together wait no longer than the source's `timeout_ms`.
pub struct Visit {
    pub source: Arc<RemoteSource>,
    /// This server lets the caller write to the source.
    pub may_write: bool,
    relayed: Relayed,
    /// The caller has asked for this source by name.
    is_named: bool,
    is_probe: bool,
    time_left: Duration,
}

impl Visit {
    pub fn new(source: Arc<RemoteSource>, caller: PassedCaller, may_write: bool, is_named: bool) -> Self {
        Self {
            relayed: Relayed { source: source.remote.remote.to_string(), caller },
            time_left: Duration::from_millis(source.remote.timeout_ms),
            source,
            may_write,
            is_named,
            is_probe: false,
        }
    }

    /// It is for a caller with no id and no group, so what it learns may be shown to anyone.
    pub(crate) fn probing(source: Arc<RemoteSource>) -> Self {
        Self { is_probe: true, ..Self::new(source, PassedCaller::default(), true, true) }
    }

    /// What the other server calls the source.
    pub fn remote_name(&self) -> String {
        self.relayed.source.clone()
    }

    /// Calls a tool that only reads.
    pub fn tool<T: DeserializeOwned>(&mut self, name: &str, arguments: impl Serialize) -> Result<T, Failure> {
        let result = self.call_tool(name, json!(arguments), Effect::Read)?;
        self.parse(result)
    }

    /// Calls a tool that writes. If the answer is lost, the refusal says that the outcome is unknown.
    pub fn write(&mut self, name: &str, arguments: Value) -> Result<Value, Refusal> {
        let source = self.source.name();
        if !self.may_write {
            let (code, cause) = match self.source.config.writable {
                false => (Code::ReadOnly, "is read-only"),
                true => (Code::Forbidden, "does not list you among its writers"),
            };
            return Err(Refusal::new(code, format!("source \"{source}\" {cause}; write to one of writable_sources")));
        }
        self.call_tool(name, arguments, Effect::Write).map_err(|failure| match failure {
            Failure::Unanswered(reason) => Refusal::new(
                Code::OutcomeUnknown,
                format!("source \"{source}\": {reason}. Read the note before writing again"),
            ),
            failure => failure.refusal(&source),
        })
    }

    /// A GET of `target`, or with a `body` a POST that changes nothing.
    pub fn route<T: DeserializeOwned>(&mut self, target: &str, body: Option<String>) -> Result<T, Failure> {
        let reply = self.exchange(target, body, Effect::Read)?;
        self.parse(reply)
    }

    /// What to tell the reader of a result that lacks this source. `None` if it is not for this caller, and was not asked for.
    pub fn notice(&self, failure: Failure) -> Option<Notice> {
        (self.is_named || !failure.is_closed_to_caller()).then(|| failure.notice(self.source.name()))
    }

    pub fn refusal(&self, failure: Failure) -> Refusal {
        failure.refusal(&self.source.name())
    }

    /// The failure for a reply that no ymem server would give. The source is marked as down.
    pub fn reject(&self) -> Failure {
        self.mark_down(Failure::Unanswered(NOT_YMEM.to_owned()))
    }

    pub fn known_terms<T>(&self, read: impl FnOnce(&KnownTerms) -> Option<T>) -> Option<T> {
        self.source.terms.read(&self.relayed.caller, read)
    }

    pub fn learn_terms(&self, facts: &SiteFacts, terms: &[String], statistics: &Statistics) {
        self.source.terms.learn(&self.relayed.caller, facts, terms, statistics);
    }

    fn call_tool(&mut self, name: &str, mut arguments: Value, effect: Effect) -> Result<Value, Failure> {
        // An older server would complain of an argument that it lacks, even if that is not set.
        if let Value::Object(given) = &mut arguments {
            given.retain(|_, value| !matches!(value, Value::Null | Value::Bool(false)) && *value != json!([]));
        }
        let params = json!({ "name": name, "arguments": arguments });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let mut reply = self.exchange("/mcp", Some(call.to_string()), effect)?;
        if reply.get("error").is_some() {
            return Err(Failure::TooOld(name.to_owned()));
        }
        let result = reply.pointer_mut("/result/structuredContent").map(Value::take).filter(Value::is_object);
        let mut result = result.ok_or_else(|| self.reject())?;
        if reply["result"]["isError"] == true {
            return Err(self.refused(result));
        }
        self.adopt(&mut result);
        Ok(result)
    }

    /// A GET whose reply is not JSON, unless it is a refusal.
    pub(crate) fn bytes(&mut self, target: &str, range: Option<String>) -> Result<Response<Vec<u8>>, Failure> {
        let response = self.send(target, None, range, Effect::Read)?;
        match response.status() {
            StatusCode::OK | StatusCode::PARTIAL_CONTENT => Ok(response),
            _ => Err(self.refused(serde_json::from_slice(response.body()).unwrap_or_default())),
        }
    }

    fn send(
        &mut self,
        target: &str,
        body: Option<String>,
        range: Option<String>,
        effect: Effect,
    ) -> Result<Response<Vec<u8>>, Failure> {
        if let Some(reason) = self.source.why_down().filter(|_| !self.is_probe) {
            return Err(Failure::Down(reason));
        }
        let started = Instant::now();
        let exchange =
            Exchange { target, body, range, relayed: &self.relayed, effect, deadline: started + self.time_left };
        let outcome = self.source.link().and_then(|link| link.send(&exchange));
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        outcome.map_err(|failure| self.mark_down(failure))
    }

    fn exchange(&mut self, target: &str, body: Option<String>, effect: Effect) -> Result<Value, Failure> {
        let response = self.send(target, body, None, effect)?;
        let mut reply: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        match response.status() {
            _ if !reply.is_object() => Err(self.reject()),
            // A tool's result is adopted once it is out of its envelope. An unknown tool is an error of JSON-RPC.
            _ if reply.get("jsonrpc").is_some() && target == "/mcp" => Ok(reply),
            StatusCode::OK => {
                self.adopt(&mut reply);
                Ok(reply)
            }
            _ => Err(self.refused(reply)),
        }
    }

    fn refused(&self, mut reply: Value) -> Failure {
        self.adopt(&mut reply);
        let Ok(mut refusal) = serde_json::from_value::<Refusal>(reply) else { return self.reject() };
        let [there, here] = [self.remote_name(), self.source.name()].map(|name| format!("source \"{name}\""));
        refusal.error = refusal.error.replace(&there, &here).chars().take(MAX_ERROR_CHARS).collect();
        refusal.details.retain(|key, _| !matches!(key.as_str(), "sources" | "writable_sources"));
        let reason = match refusal.code {
            Code::Unauthorized => {
                "its server refuses the token; make one there with `ymem-config token new`, and put it in token_file"
            }
            Code::UnknownSource => {
                "its server has no source of that name for this token; check remote, and the token's rights"
            }
            _ => return Failure::Refused(refusal),
        };
        self.mark_down(Failure::Down(reason.to_owned()))
    }

    fn adopt(&self, reply: &mut Value) {
        Adoption { source: self.source.config.name.as_str(), may_write: self.may_write }.apply(reply);
    }

    fn parse<T: DeserializeOwned>(&self, reply: Value) -> Result<T, Failure> {
        serde_json::from_value(reply).map_err(|_| self.reject())
    }

    /// Takes the source out of use until a probe finds its server up, and passes `failure` on.
    fn mark_down(&self, failure: Failure) -> Failure {
        self.source.go_down(&failure.reason());
        failure
    }
}
