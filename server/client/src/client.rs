//! A client's requests, whichever way they reach the server.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use axum::body::Bytes;
use axum::http::request::Builder;
use http_body_util::Full;
use hyper::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;
use ymem_config::{AgentId, variable};
use ymem_model::{Code, Owner, Refusal};
use ymem_store::DataDir;

use crate::local::{Attachment, Launch, attach, exchange};
use crate::remote::{Unreachable, base_url, fetch};

/// A request is retried if the server exits during it. This limit stops a request that crashes every server from being
/// retried for ever.
const MAX_TRIES: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
    /// A POST that does no harm if it arrives twice.
    Repeatable,
}

enum Route {
    Url { base: String, token: Option<String> },
    Local { data_dir: PathBuf, launch: Launch, state: Mutex<Attachment> },
}

/// One call to the server, which may be sent more than once.
struct Call {
    method: Method,
    /// The path with its query.
    target: String,
    body: Bytes,
}

pub struct Client {
    route: Route,
    agent: Option<AgentId>,
    admin: bool,
}

impl Client {
    pub fn local(data_dir: PathBuf, launch: Launch) -> anyhow::Result<Self> {
        Self::new(Route::Local { data_dir, launch, state: Mutex::default() })
    }

    pub fn remote(url: &str) -> anyhow::Result<Self> {
        Self::new(Route::Url { base: base_url(url), token: variable("YMEM_TOKEN") })
    }

    fn new(route: Route) -> anyhow::Result<Self> {
        let agent = variable("YMEM_AGENT_ID").or_else(|| variable("YOTTA_AGENT_ID")).map(|id| id.parse::<AgentId>());
        Ok(Self {
            route,
            agent: agent.transpose().map_err(|problem| anyhow!("YMEM_AGENT_ID: {problem}"))?,
            admin: false,
        })
    }

    /// Makes the client send its requests as an admin. The server honours this only on the local socket.
    pub fn into_admin(self) -> Self {
        Self { admin: true, ..self }
    }

    /// Overrides the agent id and the token from the environment with those that are given.
    pub fn with_identity(mut self, agent: Option<AgentId>, token: Option<String>) -> Self {
        if let (Route::Url { token: own, .. }, Some(token)) = (&mut self.route, token) {
            *own = Some(token);
        }
        Self { agent: agent.or(self.agent), ..self }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.route, Route::Local { .. })
    }

    /// Connects to the data folder's owner, starting one if needed, and returns who it is. Returns
    /// `None` for a remote server.
    pub async fn owner(&self) -> anyhow::Result<Option<Owner>> {
        let Route::Local { data_dir, launch, state } = &self.route else { return Ok(None) };
        let connection = attach(data_dir, launch, state).await?;
        state.lock().await.kept = Some(connection);
        Ok(DataDir::owner(data_dir))
    }

    /// Sends a request without a body. If the server refuses it, the error can be downcast to [`Refusal`].
    pub async fn request<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, String)],
    ) -> anyhow::Result<T> {
        self.send(method, path, query, None).await
    }

    /// As `request`, with a JSON body.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: Option<Value>,
    ) -> anyhow::Result<T> {
        let target = format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish());
        let body = Bytes::from(body.map(|body| body.to_string()).unwrap_or_default());
        let call = Call { method, target, body };
        let (status, reply) = match &self.route {
            Route::Url { base, token } => self.send_to_url(&call, base, token.as_deref()).await?,
            Route::Local { data_dir, launch, state } => self.send_to_owner(&call, data_dir, launch, state).await?,
        };
        let strange =
            || format!("the reply is not from ymem: {:?}", String::from_utf8_lossy(&reply[..reply.len().min(200)]));
        if status.is_success() {
            serde_json::from_slice(&reply).with_context(strange)
        } else {
            Err(serde_json::from_slice::<Refusal>(&reply).with_context(strange)?.into())
        }
    }

    /// The request without its body and token. `base` is empty on the local socket.
    fn head(&self, call: &Call, base: &str) -> Builder {
        let mut head = hyper::Request::builder()
            .method(if call.method == Method::Get { "GET" } else { "POST" })
            .uri(format!("{base}{}", call.target))
            .header("content-type", "application/json");
        if self.admin {
            head = head.header(ADMIN_HEADER, "1");
        }
        if let Some(agent) = &self.agent {
            head = head.header("x-agent-id", agent.as_str());
        }
        head
    }

    async fn send_to_url(&self, call: &Call, base: &str, token: Option<&str>) -> anyhow::Result<(StatusCode, Vec<u8>)> {
        let mut head = self.head(call, base);
        if let Some(token) = token {
            head = head.header("authorization", format!("Bearer {}", token.trim()));
        }
        let request = head
            .body(call.body.to_vec())
            .with_context(|| format!("{base:?} is not a URL, YMEM_TOKEN is not a token, or the request is too long"))?;
        match tokio::task::spawn_blocking(move || fetch(request)).await? {
            Err(error) if call.method == Method::Post && ymem_config::may_have_arrived(&error) => {
                bail!(outcome_unknown(error))
            }
            Err(error) => bail!(Unreachable { url: base.to_owned(), cause: ymem_config::web_failure(&error) }),
            // A reverse proxy answers so for a server that is down, and also for one that ended in mid-call.
            Ok((status @ (StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT), _)) => {
                let cause = format!("its proxy answers {status}");
                if call.method == Method::Post {
                    bail!(outcome_unknown(cause));
                }
                bail!(Unreachable { url: base.to_owned(), cause })
            }
            Ok(answer) => Ok(answer),
        }
    }

    async fn send_to_owner(
        &self,
        call: &Call,
        data_dir: &Path,
        launch: &Launch,
        state: &Mutex<Attachment>,
    ) -> anyhow::Result<(StatusCode, Vec<u8>)> {
        let mut tries = 0;
        loop {
            let request = self.head(call, "").body(Full::new(call.body.clone())).context("the request is too long")?;
            let mut connection = attach(data_dir, launch, state).await?;
            tries += 1;
            match exchange(&mut connection, request).await {
                Ok(answer) => {
                    state.lock().await.kept = Some(connection);
                    return Ok(answer);
                }
                Err(error) if call.method == Method::Post => bail!(outcome_unknown(error)),
                Err(error) if tries == MAX_TRIES => {
                    bail!("the server ended during the call, {tries} times ({error}); see `ymem-config logs`")
                }
                // The server exited during the request. Try again, which finds or starts the next
                // owner of the data folder.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
    }

    /// Gives up the data folder, if this process took it.
    pub async fn close(self) {
        if let Route::Local { state, .. } = self.route
            && let Attachment { server: Some(server), kept } = state.into_inner()
        {
            drop(kept);
            server.shut_down.await;
        }
    }
}

fn outcome_unknown(cause: impl std::fmt::Display) -> Refusal {
    let error =
        format!("the server did not answer the call ({cause}); if it was a write, read the note before writing again");
    Refusal::new(Code::OutcomeUnknown, error)
}

/// The header that marks a request as an admin's, as `ymem-config` does. The server honours it only on
/// the local socket.
pub const ADMIN_HEADER: &str = "x-ymem-admin";
