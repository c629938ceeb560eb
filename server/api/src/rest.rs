//! The REST routes. None changes a source's files or the config.

use std::sync::Arc;

use axum::extract::{RawQuery, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Extension, Router};
use serde::{Deserialize, Serialize};
use ymem_auth::{Caller, Rank};
use ymem_config::AuthMode;
use ymem_model::{Code, Refusal, Result};

use crate::app::App;
use crate::arguments::{Arguments, from_query};
use crate::routes::{self, ALIASES, AUDIT, CLIENTS, REINDEX, ROUTES, VIEW};
use crate::tools::Tool;

pub(crate) fn router(app: &Arc<App>) -> Router<Arc<App>> {
    let refusal = |status, code, error: &'static str| move || async move { refuse(status, &Refusal::new(code, error)) };
    let aliases = ALIASES.iter().filter_map(|(alias, own)| Some((*alias, routes::find(own)?)));
    let paths = ROUTES.iter().map(|route| (route.path, route)).chain(aliases);
    paths
        .fold(Router::new(), |router, (path, route)| router.route(path, (route.handler)(app)))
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

pub(crate) async fn view(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Response {
    respond(
        app.read(move |service| {
            ymem_service::view(service, &caller, Arguments::read(VIEW, from_query(query.as_deref())?)?.parse()?)
        })
        .await,
    )
}

pub(crate) async fn clients(State(app): State<Arc<App>>, RawQuery(query): RawQuery) -> Response {
    let snippets = |arguments: Arguments| {
        let config = app.service.config();
        let own = format!("http{}://localhost:{}", if app.serves_tls { "s" } else { "" }, app.service.port());
        let url =
            ymem_client::base_url(config.public_url.as_deref().or(arguments.text("url")).unwrap_or(&own)) + "/mcp";
        let no_port =
            || Refusal::new(Code::NotFound, "this server has no port for clients; start one with `ymem serve`");
        let describe = app.describe_clients.ok_or_else(no_port)?;
        Ok(describe(url, app.service.auth_mode() == AuthMode::Token))
    };
    respond(from_query(query.as_deref()).and_then(|given| Arguments::read(CLIENTS, given)).and_then(snippets))
}

pub(crate) fn tool_route(tool: &'static Tool) -> MethodRouter<Arc<App>> {
    get(async move |State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, RawQuery(query): RawQuery| {
        let prepared = from_query(query.as_deref()).and_then(|mut given| {
            if let Some(words) = given.shift_remove("q") {
                given.insert("query".to_owned(), words);
            }
            let seen_as = given.shift_remove("as");
            let agent = seen_as.as_ref().and_then(|agent| agent.as_str()).filter(|agent| !agent.is_empty());
            Ok((agent.map(|agent| ymem_service::as_agent(&app.service, &caller, agent)).transpose()?, given))
        });
        let Ok((seen_as, given)) = prepared else { return respond(prepared.map(drop)) };
        let mut response = respond(app.call(tool, caller, seen_as, given).await);
        // The call has put its own refusal in the audit log.
        response.extensions_mut().remove::<Code>();
        response
    })
}

pub(crate) async fn health(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>) -> Response {
    match caller.rank {
        Rank::Stranger => respond(Ok(ymem_service::public_health(&app.service))),
        _ => respond(app.check_up(move |service| Ok(ymem_service::health(service, &caller))).await),
    }
}

pub(crate) async fn metrics(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>) -> Response {
    match app.check_up(move |service| ymem_service::health_for_metrics(service, &caller)).await {
        Ok(health) => {
            ([(header::CONTENT_TYPE, crate::metrics::CONTENT_TYPE)], app.metrics.render(&health)).into_response()
        }
        refused => respond(refused),
    }
}

pub(crate) async fn audit(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Response {
    let list = app.run(move |service| {
        ymem_service::audit_log(service, &caller, Arguments::read(AUDIT, from_query(query.as_deref())?)?.parse()?)
    });
    respond(list.await)
}

pub(crate) async fn reindex(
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
        let mut reindexed = ymem_service::reindex(service, &caller, order.source.as_deref(), order.full, order.wait)?;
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
        | Code::Secret
        | Code::NoMatch => StatusCode::BAD_REQUEST,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Timeout => StatusCode::REQUEST_TIMEOUT,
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
    response.extensions_mut().insert(refusal.code);
    if status == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

fn json_response(status: StatusCode, body: &impl Serialize) -> Response {
    // `curl` prints this in a terminal.
    let text = ymem_text::quoting::json(serde_json::to_string(body).unwrap_or_default()) + "\n";
    let headers = [
        (header::CONTENT_TYPE, "application/json; charset=utf-8"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    (status, headers, text).into_response()
}
