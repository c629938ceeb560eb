//! The MCP server, and its stateless HTTP route.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderValue, header};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, any};
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverResult, Implementation,
    InitializeRequestParams, InitializeResult, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use ymem_auth::Caller;
use ymem_model::VERSION;

use crate::app::App;
use crate::body::MAX_BODY_BYTES;
use crate::offer::Offer;
use crate::options::McpOptions;
use crate::stdio::Forwarder;

#[derive(Clone)]
pub(crate) enum Handler {
    Http(Arc<App>),
    Stdio(Arc<Forwarder>),
}

fn caller(context: &RequestContext<RoleServer>) -> Caller {
    context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<Caller>()).cloned().unwrap_or_default()
}

fn options(context: &RequestContext<RoleServer>) -> Result<McpOptions, ErrorData> {
    let query = context.extensions.get::<Parts>().and_then(|parts| parts.uri.query());
    McpOptions::from_query(query).map_err(|refusal| ErrorData::invalid_params(refusal.error, None))
}

fn internal(error: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(format!("{error:#}"), None)
}

impl Handler {
    async fn offer(&self, context: &RequestContext<RoleServer>) -> Result<Offer, ErrorData> {
        match self {
            Self::Http(app) => app.offer(caller(context), options(context)?).await.map_err(internal),
            Self::Stdio(forwarder) => forwarder.offer().await.map_err(internal),
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> InitializeResult {
        let capabilities = match self {
            Self::Http(_) => ServerCapabilities::builder().enable_tools().build(),
            Self::Stdio(_) => ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build(),
        };
        InitializeResult::new(capabilities).with_server_info(Implementation::new("ymem", VERSION))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        Ok(self.negotiate_initialize(&request)?.with_instructions(self.offer(&context).await?.instructions))
    }

    async fn discover(&self, context: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        let info = self.get_info().with_instructions(self.offer(&context).await?.instructions);
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info)
            .with_cache_scope(CacheScope::Private))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_value(Value::Array(self.offer(&context).await?.tools)).map_err(internal)?;
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default();
        let answer = match self {
            Self::Http(app) => {
                let head = context.extensions.get::<Parts>().ok_or_else(|| internal("the request has no head"))?;
                app.answer(&request.name, caller(&context), arguments, options(&context)?, &head.headers).await
            }
            Self::Stdio(forwarder) => forwarder.call(&request.name, arguments, &context.peer).await,
        };
        let answer = answer.ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no tool {:?}; see tools/list", request.name), None)
        })?;
        let mut result = CallToolResult::success(vec![ContentBlock::text(answer.text)]);
        result.structured_content = Some(answer.structured).filter(|fields| !fields.is_null());
        result.is_error = Some(answer.is_error);
        Ok(result.into())
    }
}

/// Stateless with JSON replies, so that a restart breaks no client. Host and Origin are checked before this.
pub(crate) fn route(app: &Arc<App>) -> MethodRouter<Arc<App>> {
    let app = app.clone();
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES)
        .disable_allowed_hosts()
        .disable_allowed_origins();
    let service = StreamableHttpService::new(
        move || Ok(Handler::Http(app.clone())),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    any(async move |mut request: Request| {
        // rmcp requires both types in `Accept`, although it sends only JSON here.
        request.headers_mut().insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        request.headers_mut().remove("mcp-session-id");
        service.handle(request).await.into_response()
    })
}
