//! What every route shares, and which thread a use case runs on.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use axum::http::{HeaderMap, header};
use serde_json::{Map, Value};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use ymem_auth::Caller;
use ymem_model::{Code, DescribeClients, Refusal, Result, Role};
use ymem_service::Service;

use crate::arguments::take_number;
use crate::body::BodyBudget;
use crate::connector;
use crate::metrics::Metrics;
use crate::offer::{Offer, offer};
use crate::options::{Format, McpOptions, Toolset};
use crate::origin::header_text;
use crate::paging::{self, PART};
use crate::reply::{Answer, Reply};
use crate::tls::Identity;
use crate::tools::{Effect, Tool};

pub(crate) struct App {
    pub service: Arc<Service>,
    pub role: Role,
    pub stop: CancellationToken,
    pub requests: AtomicUsize,
    pub bodies: BodyBudget,
    pub metrics: Metrics,
    /// `None` if no port is open, so that there is no URL to give a client.
    pub site: Option<Site>,
    /// Reads are bound by the CPU and each holds buffers, so one for each core is enough.
    read_permits: Arc<Semaphore>,
    /// Searches that may wait for a model take these instead, so that they hold up no other read.
    semantic_permits: Arc<Semaphore>,
    /// So do calls that may wait for another server, which may itself be waiting for a read here.
    remote_permits: Arc<Semaphore>,
    /// And reads of originals, which may each hold a whole file and a child process.
    original_permits: Arc<Semaphore>,
    /// `/health` must answer while all reads wait, and a flood of it must not take every core.
    health_permits: Arc<Semaphore>,
}

/// What a read may wait for, besides a core.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WaitsFor {
    Nothing,
    Model,
    Server,
    Share,
}

/// How the server is reached over the network.
pub(crate) struct Site {
    pub url: String,
    pub tls: Option<Arc<Identity>>,
    pub describe_clients: DescribeClients,
}

impl App {
    pub fn new(service: Arc<Service>, role: Role, site: Option<Site>) -> Arc<Self> {
        let permits = |count| Arc::new(Semaphore::new(count));
        Arc::new(Self {
            service,
            role,
            stop: CancellationToken::new(),
            requests: AtomicUsize::new(0),
            bodies: BodyBudget::default(),
            metrics: Metrics::default(),
            site,
            read_permits: permits(ymem_model::cores()),
            semantic_permits: permits(4 * ymem_model::cores()),
            remote_permits: permits(32 * ymem_model::cores()),
            original_permits: permits(2 * ymem_model::cores()),
            health_permits: permits(1),
        })
    }

    /// The server's address as this client knows it. Forwarding headers are not believed; a proxy needs `public_url`.
    pub fn url_for(&self, headers: &HeaderMap) -> Option<String> {
        let site = self.site.as_ref()?;
        let scheme = if site.tls.is_some() { "https" } else { "http" };
        let asked = header_text(headers, header::HOST.as_str()).map(|host| format!("{scheme}://{host}"));
        let url = self.service.config().public_url.clone().or(asked).unwrap_or_else(|| site.url.clone());
        Some(url).filter(|url| ymem_config::host_of(url).is_some())
    }

    /// As `run`, after waiting for a permit to read.
    pub async fn read<T: Send + 'static>(
        &self,
        waits_for: WaitsFor,
        use_case: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(holding(self.permit_to_read(waits_for).await, use_case)).await
    }

    async fn permit_to_read(&self, waits_for: WaitsFor) -> Option<OwnedSemaphorePermit> {
        let permits = match waits_for {
            WaitsFor::Nothing => &self.read_permits,
            WaitsFor::Model => &self.semantic_permits,
            WaitsFor::Server => &self.remote_permits,
            WaitsFor::Share => &self.original_permits,
        };
        permits.clone().acquire_owned().await.ok()
    }

    /// What a read of these sources may wait for.
    pub fn waits_for(&self, caller: &Caller, sources: Option<&str>, may_embed: bool) -> WaitsFor {
        if self.service.reaches_a_server(caller, sources) {
            WaitsFor::Server
        } else if may_embed && self.service.config().has_semantic_search() {
            WaitsFor::Model
        } else {
            WaitsFor::Nothing
        }
    }

    /// As `run`, one health check at a time.
    pub async fn run_health_check<T: Send + 'static>(
        &self,
        use_case: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self.health_permits.clone().acquire_owned().await.ok();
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

    /// Calls a tool. With `seen_as` the result is what that agent would get, and the audit log still names the caller.
    pub async fn call(
        &self,
        tool: &'static Tool,
        caller: Caller,
        seen_as: Option<Caller>,
        given: Map<String, Value>,
        format: Format,
    ) -> Result<Reply> {
        let started = std::time::Instant::now();
        let may_embed = tool.effect == Effect::Searches && given.get("mode").is_none_or(|mode| mode != "keyword");
        let sources = given.get("source").and_then(Value::as_str);
        let waits_for = self.waits_for(seen_as.as_ref().unwrap_or(&caller), sources, may_embed);
        let permit = if tool.only_reads(&given) { self.permit_to_read(waits_for).await } else { None };
        let work = holding(permit, move |service| tool.call(service, &caller, seen_as.as_ref(), given, format));
        // A keyword search runs on this thread, since switching threads would add noticeably to its time.
        let outcome = match tool.effect {
            Effect::Searches if waits_for == WaitsFor::Nothing => {
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&self.service))).map_err(failed).flatten()
            }
            _ => self.run(work).await,
        };
        self.metrics.called(tool.name, outcome.as_ref().err().map(|refusal| refusal.code), started.elapsed());
        outcome
    }

    pub async fn offer(&self, caller: Caller, options: McpOptions) -> Result<Offer> {
        self.run(move |service| offer(service, &caller, options)).await
    }

    /// Calls a tool for an MCP client. `None` if there is no such tool.
    pub async fn answer(
        &self,
        name: &str,
        caller: Caller,
        mut given: Map<String, Value>,
        McpOptions { tools, format, .. }: McpOptions,
        headers: &HeaderMap,
    ) -> Option<Answer> {
        if tools == Toolset::Connector {
            return connector::answer(self, name, caller, given, &self.url_for(headers).unwrap_or_default()).await;
        }
        let tool = Toolset::All.tools().find(|tool| tool.name == name)?;
        let reads = tool.only_reads(&given);
        let part = if format == Format::Text && reads { take_number(&PART, &mut given) } else { Ok(None) };
        let outcome = match &part {
            Ok(_) => self.call(tool, caller, None, given, format).await,
            Err(refusal) => Err(refusal.clone()),
        };
        let mut answer = Answer::new(outcome, format);
        answer.text = match format {
            Format::Both => answer.text,
            Format::Text if reads => paging::part(answer.text, part.ok().flatten().unwrap_or(1)),
            Format::Text => paging::start(answer.text),
        };
        Some(answer)
    }
}

/// The work keeps its permit to its end, even if the client has left by then.
fn holding<T>(permit: Option<OwnedSemaphorePermit>, work: impl FnOnce(&Service) -> T) -> impl FnOnce(&Service) -> T {
    move |service| {
        let _permit = permit;
        work(service)
    }
}

fn failed<E>(_: E) -> Refusal {
    Refusal::new(Code::Internal, "the server failed on this request; its log has the cause")
}
