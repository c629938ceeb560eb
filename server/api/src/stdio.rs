//! `ymem stdio` speaks the protocol itself and forwards each call: to whichever process owns the data
//! folder at that moment, or to a server's URL. So its client never notices a server come or go.

use std::sync::Arc;

use rmcp::ServiceExt;
use ymem_client::Client;

use crate::mcp::Handler;
use crate::options::McpOptions;

/// Returns when the client closes stdin.
pub async fn serve_stdio(client: Client, options: McpOptions) -> anyhow::Result<()> {
    match Handler::Stdio(Arc::new(client), options).serve(rmcp::transport::stdio()).await {
        Ok(running) => Ok(running.waiting().await.map(drop)?),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
