//! What every route shares, and the step from a tool's name to the service's method.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use serde::Serialize;
use serde_json::{Map, Value};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use ymem_auth::{Action, Caller};
use ymem_memory::{MemoryView, Recalled};
use ymem_model::{Code, DescribeClients, Document, Found, Recent, Refusal, Result, Role, Sources};
use ymem_service::Service;

use crate::arguments::Arguments;
use crate::body::BodyBudget;
use crate::metrics::Metrics;
use crate::offer::{Offer, offer};
use crate::reply::Answer;
use crate::tools::{Effect, Tool, Toolset};

pub(crate) struct App {
    pub service: Arc<Service>,
    pub role: Role,
    pub stop: CancellationToken,
    pub requests: AtomicUsize,
    pub bodies: BodyBudget,
    pub metrics: Metrics,
    pub serves_tls: bool,
    /// `None` if no port is open, so that there is no URL to give a client.
    pub describe_clients: Option<DescribeClients>,
    /// Reads are bound by the CPU and each holds buffers, so one for each core is enough.
    readers: Arc<Semaphore>,
    /// Searches that may wait for a model take these instead, so that they hold up no other read.
    waiters: Arc<Semaphore>,
    /// `/health` must answer while all reads wait, and a flood of it must not take every core.
    monitors: Arc<Semaphore>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Reply {
    Found(Found),
    Document(Document),
    Sources(Sources),
    Recent(Recent),
    Recalled(Recalled),
    /// A result that needs no text form of its own.
    Fields(Value),
}

fn fields(result: impl Serialize) -> Reply {
    Reply::Fields(serde_json::to_value(result).unwrap_or_default())
}

impl App {
    pub fn new(
        service: Arc<Service>,
        role: Role,
        serves_tls: bool,
        describe_clients: Option<DescribeClients>,
    ) -> Arc<Self> {
        let permits = |count| Arc::new(Semaphore::new(count));
        Arc::new(Self {
            service,
            role,
            stop: CancellationToken::new(),
            requests: AtomicUsize::new(0),
            bodies: BodyBudget::default(),
            metrics: Metrics::default(),
            serves_tls,
            describe_clients,
            readers: permits(ymem_model::cores()),
            waiters: permits(4 * ymem_model::cores()),
            monitors: permits(1),
        })
    }

    /// As `run`, in turn with the other reads.
    pub async fn read<T: Send + 'static>(
        &self,
        use_case: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.readers.clone().acquire_owned().await.ok();
        self.run(holding(permit, use_case)).await
    }

    /// As `run`, in turn with the other looks at the server's health.
    pub async fn check_up<T: Send + 'static>(
        &self,
        use_case: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.monitors.clone().acquire_owned().await.ok();
        self.run(holding(permit, use_case)).await
    }

    /// Runs a use case off the async threads. It runs to its end even if the client leaves.
    pub async fn run<T: Send + 'static>(
        &self,
        use_case: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let service = self.service.clone();
        tokio::task::spawn_blocking(move || use_case(&service)).await.map_err(failed)?
    }

    /// With `seen_as` the result is what that agent would get, and the audit log still names the caller.
    pub async fn call(
        &self,
        tool: &'static Tool,
        caller: Caller,
        seen_as: Option<Caller>,
        given: Map<String, Value>,
    ) -> Result<Reply> {
        let started = std::time::Instant::now();
        let may_wait = tool.effect == Effect::Searches
            && self.service.config().has_semantic_search()
            && given.get("mode").is_none_or(|mode| mode != "keyword");
        let turns = if may_wait { &self.waiters } else { &self.readers };
        let permit = if tool.flag_for(&given).is_none() { turns.clone().acquire_owned().await.ok() } else { None };
        let work = holding(permit, move |service| audited(service, tool, &caller, seen_as.as_ref(), given));
        // Handing a search to another thread and back would add a good part to its time.
        let outcome = match tool.effect {
            Effect::Searches if !may_wait => {
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&self.service))).map_err(failed).flatten()
            }
            _ => self.run(work).await,
        };
        self.metrics.called(tool.name, outcome.as_ref().err().map(|refusal| refusal.code), started.elapsed());
        outcome
    }

    pub async fn offer(&self, caller: Caller, toolset: Toolset) -> Result<Offer> {
        self.run(move |service| offer(service, &caller, toolset)).await
    }

    /// `None` if there is no such tool.
    pub async fn answer(&self, name: &str, caller: Caller, arguments: Map<String, Value>) -> Option<Answer> {
        Some(self.call(Toolset::All.tools().find(|tool| tool.name == name)?, caller, None, arguments).await.into())
    }
}

/// The work keeps its permit to its end, even if the client has left by then.
fn holding<T>(permit: Option<OwnedSemaphorePermit>, work: impl FnOnce(&Service) -> T) -> impl FnOnce(&Service) -> T {
    move |service| {
        let _permit = permit;
        work(service)
    }
}

fn audited(
    service: &Service,
    tool: &Tool,
    caller: &Caller,
    seen_as: Option<&Caller>,
    given: Map<String, Value>,
) -> Result<Reply> {
    let first = |names: &[&str]| names.iter().find_map(|name| given.get(*name)?.as_str().map(str::to_owned));
    let (source, query) = (first(&["source"]), first(&["query"]));
    let (path, from) = (first(&["path", "filename", "new_path", "to_path"]), first(&["old_path", "from_path"]));
    let flag = tool.flag_for(&given);
    let outcome = dispatch(service, tool, seen_as.unwrap_or(caller), given);
    // A write's result names the real place, which its arguments may only abbreviate.
    let written = match (&outcome, flag) {
        (Ok(Reply::Fields(written)), Some(_)) => written,
        _ => &Value::Null,
    };
    let action = Action {
        name: tool.name,
        // A preview changes nothing.
        changes: flag.is_some_and(|flag| written[flag] != false),
        source: written["source"].as_str().or(source.as_deref()),
        path: written["path"].as_str().or(path.as_deref()),
        detail: from.as_deref(),
        query: query.as_deref(),
    };
    service.audit_outcome(caller, action, outcome.as_ref().err());
    outcome.map_err(|refusal| match flag {
        Some(flag) => refusal.with(flag, false).with("writable_sources", service.gate(caller).writable_sources()),
        None => refusal,
    })
}

fn failed<E>(_: E) -> Refusal {
    Refusal::new(Code::Internal, "the server failed on this request; its log has the cause")
}

fn dispatch(service: &Service, tool: &Tool, caller: &Caller, given: Map<String, Value>) -> Result<Reply> {
    let writes = tool.flag_for(&given).is_some();
    let mut arguments = Arguments::read(tool.params, given)?;
    // A misspelt expected_version must not turn into a blind overwrite.
    if let Some(problem) = arguments.unknown.first().filter(|_| writes) {
        return Err(Refusal::new(Code::InvalidArgument, format!("nothing was written. {problem}")));
    }
    let mut reply = match tool.name {
        "search" => Reply::Found(ymem_service::search(service, caller, arguments.parse()?)?),
        "get-document" => Reply::Document(ymem_service::get_document(service, caller, arguments.parse()?)?),
        "list-sources" => Reply::Sources(ymem_service::list_sources(service, caller, arguments.parse()?)?),
        "recent" => Reply::Recent(ymem_service::recent(service, caller, arguments.parse()?)?),
        "save" => fields(ymem_service::save(service, caller, arguments.parse()?)?),
        "replace" => fields(ymem_service::replace(service, caller, arguments.parse()?)?),
        "rename" => fields(ymem_service::rename(service, caller, arguments.parse()?)?),
        "merge" => fields(ymem_service::merge(service, caller, arguments.parse()?)?),
        "delete" => fields(ymem_service::delete(service, caller, arguments.parse()?)?),
        "whoami" => fields(ymem_memory::whoami(service, caller)?),
        other => {
            let memory = ymem_memory::memory_view(service, caller, arguments.text("source"))?;
            dispatch_to_memory(&memory, other, &mut arguments).map_err(|refusal| memory.with_progress(refusal))?
        }
    };
    match &mut reply {
        Reply::Found(Found { notices, .. })
        | Reply::Document(Document { notices, .. })
        | Reply::Recent(Recent { notices, .. })
        | Reply::Recalled(Recalled { notices, .. }) => notices.append(&mut arguments.unknown),
        Reply::Fields(result) => {
            if let Some(Value::Array(notices)) = result.get_mut("notices") {
                notices.extend(arguments.unknown.iter().map(|notice| Value::from(notice.to_string())));
            }
            if let Some(Value::Array(details)) = result.get_mut("notice_details") {
                details.extend(arguments.unknown.iter().map(|notice| serde_json::json!(notice)));
            }
        }
        Reply::Sources(_) => {}
    }
    Ok(reply)
}

fn dispatch_to_memory(memory: &MemoryView<'_>, tool: &str, arguments: &mut Arguments) -> Result<Reply> {
    Ok(match tool {
        "remember" => fields(ymem_memory::remember(memory, arguments.parse()?)?),
        "recall" => Reply::Recalled(ymem_memory::recall(memory, arguments.parse()?)?),
        "revise" => fields(ymem_memory::revise(memory, arguments.parse()?)?),
        "forget" => fields(ymem_memory::forget(memory, arguments.parse()?)?),
        "organize" => fields(ymem_memory::organize(memory, arguments.parse()?)?),
        "kv" => fields(ymem_memory::kv(memory, arguments.parse()?)?),
        "timeline" => fields(ymem_memory::timeline(memory, arguments.parse()?)?),
        "task" => fields(ymem_memory::task(memory, arguments.parse()?)?),
        _ => return Err(Refusal::new(Code::Internal, format!("the tool {tool} has no handler"))),
    })
}
