//! The routes that only the local socket has, for `ymem stdio` and `ymem-config`. They are no public API.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, RawQuery, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::{MethodRouter, get, post};
use axum::{Extension, Router};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ymem_auth::{Action, Caller, Rank};
use ymem_memory::{MemoryView, Purged, Registered};
use ymem_model::{Code, Refusal, Result, Role};
use ymem_service::Service;

use crate::app::App;
use crate::body::MAX_BODY_BYTES;
use crate::options::McpOptions;
use crate::response::respond;

struct Query(HashMap<String, String>);

impl Query {
    fn new(raw: Option<String>) -> Self {
        Self(form_urlencoded::parse(raw.unwrap_or_default().as_bytes()).into_owned().collect())
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }
}

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/local/offer", get(offer))
        .route("/local/call", post(call).layer(DefaultBodyLimit::max(MAX_BODY_BYTES)))
        .route("/local/yield", post(step_aside))
        .route("/local/stop", post(stop))
        .route("/local/token/new", post(issue_token))
        .route("/local/token/explain", post(explain_token))
        .route("/local/token/list", use_case(|service, caller, _| ymem_service::list_tokens(service, caller)))
        .route(
            "/local/token/revoke",
            use_case(|service, caller, query| ymem_service::revoke_token(service, caller, query.text("agent"))),
        )
        .route("/local/memory/import", post(import).layer(DefaultBodyLimit::disable()))
        .route(
            "/local/memory/export",
            use_case(|service, caller, query| {
                ymem_memory::export(&ymem_memory::admin_memory_view(service, caller, query.get("source"))?)
            }),
        )
        .route("/local/memory/purge", use_case(purge))
        .route("/local/memory/grant", use_case(grant))
        .route("/local/memory/iam", use_case(register))
        .route("/local/watched", use_case(|service, caller, _| Ok(ymem_service::watched_folders(service, caller))))
        .route("/local/embed", use_case(embed))
        .route("/local/reload", use_case(reload))
        .route(
            "/local/confirm",
            use_case(|service, caller, query| {
                ymem_service::confirm(service, caller, query.text("source"), query.get("unmounted").is_some())
            }),
        )
        .route(
            "/local/history",
            use_case(|service, caller, query| {
                ymem_service::history(
                    service,
                    caller,
                    query.text("source"),
                    query.get("path"),
                    query.text("limit").parse().unwrap_or(0),
                )
            }),
        )
        .route(
            "/local/restore",
            use_case(|service, caller, query| {
                ymem_service::restore_as_admin(
                    service,
                    caller,
                    query.text("source"),
                    query.text("path"),
                    query.get("version"),
                )
            }),
        )
}

fn use_case<T: Serialize + Send + 'static>(run: fn(&Service, &Caller, &Query) -> Result<T>) -> MethodRouter<Arc<App>> {
    post(async move |State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, RawQuery(query): RawQuery| {
        respond(app.run(move |service| run(service, &caller, &Query::new(query))).await)
    })
}

async fn offer(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Response {
    respond(async { app.offer(caller, McpOptions::from_query(query.as_deref())?).await }.await)
}

async fn import(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
    body: Bytes,
) -> Response {
    let apply = move |memory: &MemoryView<'_>| ymem_memory::import::apply(memory, parse(&body)?);
    respond(
        app.run(move |service| {
            ymem_memory::change_memory_as_admin(
                service,
                &caller,
                Query::new(query).get("source"),
                Action::change("import"),
                apply,
            )
        })
        .await,
    )
}

fn purge(service: &Service, caller: &Caller, query: &Query) -> Result<Purged> {
    ymem_memory::change_memory_as_admin(service, caller, query.get("source"), Action::change("purge"), |memory| {
        ymem_memory::purge(memory, query.get("id"))
    })
}

fn grant(service: &Service, caller: &Caller, query: &Query) -> Result<Registered> {
    let reader = query.text("reader");
    let owner = query.text("owner");
    let revoke = query.get("revoke").is_some();
    let detail = format!("{reader} {} {owner}", if revoke { "no longer reads" } else { "reads" });
    let action = Action { detail: Some(&detail), ..Action::change("grant") };
    ymem_memory::change_memory_as_admin(service, caller, query.get("source"), action, |memory| {
        ymem_memory::grant(memory, reader, owner, revoke)
    })
}

fn register(service: &Service, caller: &Caller, query: &Query) -> Result<Registered> {
    let agent = query.text("agent");
    let force = query.get("force").is_some();
    let action = Action { detail: Some(agent), ..Action::change("iam") };
    ymem_memory::change_memory_as_admin(service, caller, query.get("source"), action, |memory| {
        ymem_memory::register(memory, agent, force)
    })
}

/// Starts embedding. False if the model keeps failing, so that waiting for vectors is of no use.
fn embed(service: &Service, _: &Caller, _: &Query) -> Result<bool> {
    service.models.begin(&service.config());
    Ok(!service.models.embedder.is_stuck())
}

fn reload(service: &Service, _: &Caller, _: &Query) -> Result<()> {
    service.reload();
    Ok(())
}

/// Calls a tool for an agent on stdio. The agent never gets admin rank, although its process may use the socket.
async fn call(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
    body: Bytes,
) -> Response {
    let caller = Caller { rank: caller.rank.min(Rank::Operator), ..caller };
    let answer = async {
        let options = McpOptions::from_query(query.as_deref())?;
        Ok(app.answer(Query::new(query).text("tool"), caller, parse(&body)?, options, &HeaderMap::new()).await)
    };
    respond(answer.await)
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body)
        .map_err(|error| Refusal::new(Code::InvalidArgument, format!("the arguments are not a JSON object: {error}")))
}

async fn issue_token(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, body: Bytes) -> Response {
    respond(app.run(move |service| ymem_service::issue_token(service, &caller, parse(&body)?)).await)
}

async fn explain_token(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, body: Bytes) -> Response {
    respond(app.run(move |service| ymem_service::explain_token(service, &caller, &parse::<String>(&body)?)).await)
}

async fn stop(State(app): State<Arc<App>>) -> Response {
    app.stop.cancel();
    respond(Ok(()))
}

/// Says what kind of owner this is. A background server then ends, so that `ymem serve` can take over.
async fn step_aside(State(app): State<Arc<App>>) -> Response {
    if app.role == Role::Background {
        app.stop.cancel();
    }
    respond(Ok(app.role))
}
