//! HTTP to whichever node of the cluster answers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use base64::Engine;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Request, Response, header};
use ureq::{Agent, Error};
use ymem_config::{Connections, OpenSearch, is_untrusted, read_password, web_client_trusting, web_failure};
use ymem_model::ClusterFault;

use crate::error::{ClusterError, Result};

const MAX_REPLY_BYTES: u64 = 256 << 20;
/// A node that is switched off never answers. Giving up on it early leaves time to try the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Cluster {
    pub(crate) config: OpenSearch,
    /// One for each of the config's `urls`.
    nodes: Vec<Connections>,
    /// The node that is asked first.
    preferred: AtomicUsize,
}

/// What `doctor` shows.
#[derive(Deserialize)]
pub struct ClusterState {
    /// `green`, `yellow` or `red`.
    pub status: String,
    pub number_of_data_nodes: u32,
    #[serde(default)]
    pub version: String,
}

impl Cluster {
    /// It sends nothing yet.
    pub fn new(config: &OpenSearch) -> Result<Self> {
        let connect = |url: &String| {
            let settings = || web_client_trusting(url, config.ca_file.as_deref());
            Connections::new(|| Ok(settings()?.timeout_connect(Some(CONNECT_TIMEOUT))))
        };
        let nodes = config.urls.iter().map(connect).collect::<Result<_, _>>();
        let nodes = nodes.map_err(|problem| ClusterError::new(ClusterFault::Untrusted, problem))?;
        Ok(Self { config: config.clone(), nodes, preferred: AtomicUsize::new(0) })
    }

    pub fn state(&self, deadline: Instant) -> Result<ClusterState> {
        let about: Value = self.call("GET /", "", deadline)?;
        let version = about["version"]["number"].as_str().unwrap_or_default().to_owned();
        Ok(ClusterState { version, ..self.call("GET /_cluster/health", "", deadline)? })
    }

    /// Sends a request, which is given as `GET /route`. It may arrive twice, since a node that fails is passed over.
    pub(crate) fn call<T: DeserializeOwned>(&self, line: &str, body: &str, deadline: Instant) -> Result<T> {
        let authorization = self.authorization()?;
        let mut node = self.preferred.load(Ordering::Relaxed);
        let mut nodes_left = self.nodes.len();
        loop {
            let error = match self.call_node(node, line, body, authorization.as_deref(), deadline) {
                Err(error) if matches!(error.fault, ClusterFault::Unreachable | ClusterFault::Slow) => error,
                outcome => return outcome,
            };
            node = (node + 1) % self.nodes.len();
            self.preferred.store(node, Ordering::Relaxed);
            nodes_left -= 1;
            if nodes_left == 0 || Instant::now() >= deadline {
                return Err(error);
            }
        }
    }

    /// The file is read each time, so that a new password counts at once.
    fn authorization(&self) -> Result<Option<String>> {
        let (Some(user), Some(file)) = (&self.config.user, &self.config.password_file) else { return Ok(None) };
        let password = read_password(file).map_err(|problem| ClusterError::new(ClusterFault::SignIn, problem))?;
        let encoded = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
        Ok(Some(format!("Basic {encoded}")))
    }

    fn call_node<T: DeserializeOwned>(
        &self,
        node: usize,
        line: &str,
        body: &str,
        authorization: Option<&str>,
        deadline: Instant,
    ) -> Result<T> {
        let url = &self.config.urls[node];
        let (method, target) = line.split_once(' ').unwrap_or_default();
        let send = |agent: &Agent| -> Result<Response<Vec<u8>>, Error> {
            let mut request = Request::builder().method(method).uri([url, target].concat());
            if let Some(authorization) = authorization {
                request = request.header(header::AUTHORIZATION, authorization);
            }
            let time_left = Some(deadline.saturating_duration_since(Instant::now()));
            let mut response = if body.is_empty() && method != "POST" {
                agent.run(agent.configure_request(request.body(())?).timeout_global(time_left).build())
            } else {
                let request = request.header(header::CONTENT_TYPE, "application/json").body(body)?;
                agent.run(agent.configure_request(request).timeout_global(time_left).build())
            }?;
            let bytes = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
            Ok(response.map(|_| bytes))
        };
        let response = self.nodes[node].send(true, send).map_err(|error| failure(url, &error))?;
        if !response.status().is_success() {
            let reply: Value = serde_json::from_slice(response.body()).unwrap_or_default();
            return Err(ClusterError::of_reply(response.status().as_u16(), &reply["error"]));
        }
        serde_json::from_slice(response.body()).map_err(|error| {
            ClusterError::new(ClusterFault::Failed, format!("{url} does not answer as OpenSearch does: {error}"))
        })
    }
}

fn failure(url: &str, error: &Error) -> ClusterError {
    let cause = web_failure(error);
    let fault = match error {
        Error::Timeout(_) if ymem_config::may_have_arrived(error) => ClusterFault::Slow,
        _ if is_untrusted(error) => ClusterFault::Untrusted,
        _ => ClusterFault::Unreachable,
    };
    ClusterError::new(fault, format!("{url}: {cause}"))
}
