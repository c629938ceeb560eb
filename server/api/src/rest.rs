//! The REST routes. None changes a source's files or the config.

use std::sync::Arc;

use axum::extract::{RawQuery, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Router};
use serde::{Deserialize, Serialize};
use serde_json::json;
use ymem_service::{Caller, Code, Refusal, Result, VERSION};

use crate::app::App;
use crate::arguments::{Arguments, from_query};
use crate::tools::{GET_DOCUMENT, LIST_SOURCES, RECENT, REINDEX, SEARCH, Tool};
use crate::{mcp, openapi};

pub(crate) fn routes(app: &Arc<App>) -> Router<Arc<App>> {
    let about = || async {
        respond(Ok(json!({ "service": "ymem", "version": VERSION, "mcp": "/mcp", "openapi": "/openapi.json" })))
    };
    let refusal = |status, code, error: &'static str| move || async move { refuse(status, &Refusal::new(code, error)) };
    Router::new()
        .route("/", get(about))
        .route("/search", tool_route(&SEARCH))
        .route("/document", tool_route(&GET_DOCUMENT))
        .route("/sources", tool_route(&LIST_SOURCES))
        .route("/recent", tool_route(&RECENT))
        .route("/health", get(health))
        .route("/reindex", post(reindex))
        .route("/openapi.json", get(|| async { respond(Ok(openapi::document())) }))
        .route("/mcp", mcp::route(app.clone()))
        .route("/mcp/", mcp::route(app.clone()))
        .fallback(refusal(
            StatusCode::NOT_FOUND,
            Code::NotFound,
            "there is no such route; /openapi.json lists them, and MCP is at /mcp",
        ))
        .method_not_allowed_fallback(refusal(
            StatusCode::METHOD_NOT_ALLOWED,
            Code::InvalidArgument,
            "wrong method; /reindex takes POST, the other routes GET",
        ))
}

fn tool_route(tool: &'static Tool) -> MethodRouter<Arc<App>> {
    get(async move |State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, RawQuery(query): RawQuery| {
        let call = async {
            let mut given = from_query(query.as_deref())?;
            if let Some(words) = given.shift_remove("q") {
                given.insert("query".to_owned(), words);
            }
            app.call(tool, caller, given).await
        };
        respond(call.await)
    })
}

async fn health(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>) -> Response {
    respond(app.run(move |service| Ok(service.health(&caller))).await)
}

async fn reindex(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Response {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Order {
        source: Option<String>,
        full: bool,
        wait: bool,
    }
    let refresh = app.run(move |service| {
        let mut arguments = Arguments::read(REINDEX, from_query(query.as_deref())?)?;
        let order: Order = arguments.parse()?;
        let mut reindexed = service.reindex(&caller, order.source.as_deref(), order.full, order.wait)?;
        reindexed.notices.append(&mut arguments.unknown);
        Ok(reindexed)
    });
    respond(refresh.await)
}

pub(crate) fn respond<T: Serialize>(outcome: Result<T>) -> Response {
    let refusal = match outcome {
        Ok(result) => return json_response(StatusCode::OK, &result),
        Err(refusal) => refusal,
    };
    let status = match refusal.code {
        Code::InvalidArgument
        | Code::TooLarge
        | Code::InvalidName
        | Code::NotEditable
        | Code::Unencodable
        | Code::NoMatch => StatusCode::BAD_REQUEST,
        Code::Forbidden | Code::ReadOnly | Code::DeleteDisabled => StatusCode::FORBIDDEN,
        Code::UnknownSource | Code::NotFound => StatusCode::NOT_FOUND,
        Code::Exists | Code::Conflict => StatusCode::CONFLICT,
        Code::Busy | Code::SourceUnavailable | Code::OutcomeUnknown => StatusCode::SERVICE_UNAVAILABLE,
        Code::WriteFailed | Code::Storage | Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    };
    refuse(status, &refusal)
}

pub(crate) fn refuse(status: StatusCode, refusal: &Refusal) -> Response {
    let mut response = json_response(status, refusal);
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

fn json_response(status: StatusCode, body: &impl Serialize) -> Response {
    let mut bytes = serde_json::to_vec(body).unwrap_or_default();
    bytes.push(b'\n');
    let headers =
        [(header::CONTENT_TYPE, "application/json; charset=utf-8"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (status, headers, bytes).into_response()
}
