//! `ymem stdio` speaks the protocol itself and forwards each call: to whichever process owns the data
//! folder at that moment, or to a server's URL. So its client never notices a server come or go.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::{Peer, RoleServer, ServiceExt};
use serde_json::{Map, Value};
use ymem_client::Client;

use crate::forward;
use crate::mcp::Handler;
use crate::offer::{self, Offer};
use crate::options::McpOptions;
use crate::reply::Answer;

/// Codex drops a server that has not started within 10 s, and starting takes two offers.
const OFFER_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) struct Forwarder {
    client: Client,
    options: McpOptions,
    /// The client was offered every tool, because the server could not say which it has.
    has_guessed: AtomicBool,
}

impl Forwarder {
    /// A server at a URL that is down is no error here, since a client that cannot start ymem does not try again.
    pub async fn offer(&self) -> anyhow::Result<Offer> {
        let asking = forward::offer(&self.client, self.options);
        if self.client.is_local() {
            return asking.await;
        }
        let offered = tokio::time::timeout(OFFER_TIMEOUT, asking).await.unwrap_or_else(|late| Err(late.into()));
        self.has_guessed.store(offered.is_err(), Ordering::Relaxed);
        Ok(offered.unwrap_or_else(|error| {
            tracing::warn!(error = ?format!("{error:#}"), "the server is not there yet; each call will try again");
            offer::without_server(self.options)
        }))
    }

    /// `None` if there is no such tool.
    pub async fn call(&self, tool: &str, arguments: Map<String, Value>, peer: &Peer<RoleServer>) -> Option<Answer> {
        let answer = forward::call_tool(&self.client, tool, arguments, self.options).await;
        let is_back = answer.as_ref().is_none_or(|answer| !answer.is_error);
        if is_back && self.has_guessed.swap(false, Ordering::Relaxed) {
            // A client that misses this only keeps some tools that the server will refuse.
            let _ = peer.notify_tool_list_changed().await;
        }
        answer
    }
}

/// Returns when the client closes stdin.
pub async fn serve_stdio(client: Client, options: McpOptions) -> anyhow::Result<()> {
    let forwarder = Forwarder { client, options, has_guessed: AtomicBool::new(false) };
    match Handler::Stdio(Arc::new(forwarder)).serve(rmcp::transport::stdio()).await {
        Ok(running) => Ok(running.waiting().await.map(drop)?),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
