//! The REST routes. None changes a source's files or the config.

use std::sync::Arc;

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ymem_auth::{Caller, Rank, parse_agent};
use ymem_config::AuthMode;
use ymem_model::{ClientIdentity, Code, Notices, Refusal, Result, View, ViewArgs};
use ymem_service::Service;

use crate::app::{App, WaitsFor};
use crate::arguments::{Arguments, from_query};
use crate::options::Format;
use crate::params::{Kind, Param, optional, required};
use crate::response::{respond, respond_with_json};
use crate::tools::Tool;
use crate::tools::documents::{PATH, SOURCE, SOURCES};

pub(crate) const VIEW: &[Param] = &[
    SOURCE,
    PATH,
    optional("at", Kind::Integer, "A character that the page must have. Default 0."),
    optional("until", Kind::Integer, "The page must also have what is between at and this character."),
    optional("line", Kind::Integer, "A line that the page must have, in place of at."),
];

pub(crate) const SKIPPED: &[Param] = &[SOURCE, optional("offset", Kind::Integer, "Skip this many.")];

pub(crate) const CLIENTS: &[Param] = &[
    optional("url", Kind::Text, "The server's address as clients reach it, unless public_url is set."),
    optional("agent", Kind::Text, "The id that the client declares, where no token is asked for."),
];

pub(crate) const AUDIT: &[Param] = &[
    optional("limit", Kind::Integer, "How many. Default 100."),
    optional("agent", Kind::Text, "Only this agent's."),
    optional("source", Kind::Text, "Only this source's."),
    optional("action", Kind::Text, "Only this tool, route or command."),
    optional("after", Kind::Text, "Only from this time on: a date, an ISO time, or an age such as 7d."),
    optional("before", Kind::Text, "Only before this time."),
    optional("path", Kind::Text, "Only the paths that have this text, in any case."),
    optional("offset", Kind::Integer, "Skip this many."),
    optional("refused", Kind::Flag, "Only refusals."),
];

pub(crate) const ACCESS: &[Param] = &[required("agent", Kind::Text, "An agent's id, or a person's."), SOURCE, PATH];

pub(crate) const REINDEX: &[Param] = &[
    SOURCES,
    optional("full", Kind::Flag, "Read every file again and rebuild the index."),
    optional("wait", Kind::Flag, "Answer when the refresh has ended."),
];

/// Runs a use case that reads the source which the query names. It holds the kind of permit that this source needs.
/// The result's `notices` gain one for each unknown argument.
async fn read_source<A: DeserializeOwned + 'static, T: Serialize + Send + 'static>(
    app: &App,
    caller: Caller,
    params: &'static [Param],
    query: Option<String>,
    use_case: fn(&Service, &Caller, A) -> Result<T>,
    notices: fn(&mut T) -> &mut Notices,
) -> Response {
    let given = from_query(query.as_deref());
    let source = given.as_ref().ok().and_then(|given| given.get("source")?.as_str());
    let waits_for = app.waits_for(&caller, source, false);
    let outcome = app.read(waits_for, move |service| {
        let mut arguments = Arguments::read(params, given?)?;
        let mut result = use_case(service, &caller, arguments.parse()?)?;
        notices(&mut result).append(&mut arguments.unknown);
        Ok(result)
    });
    respond(outcome.await)
}

pub(crate) async fn view(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Response {
    read_source(&app, caller, VIEW, query, view_with_notices, |view| &mut view.document.notices).await
}

fn view_with_notices(service: &Service, caller: &Caller, args: ViewArgs) -> Result<View> {
    let mut view = ymem_service::view(service, caller, args)?;
    let ymem_model::Document { source, path, notices, .. } = &mut view.document;
    ymem_memory::note_outdated(service, caller, [(source.as_str(), path.as_str())], notices);
    Ok(view)
}

pub(crate) async fn skipped(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Response {
    read_source(&app, caller, SKIPPED, query, ymem_service::skipped_files, |skipped| &mut skipped.notices).await
}

pub(crate) async fn leaf(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, body: Bytes) -> Response {
    let waits_for = if app.service.config().has_semantic_search() { WaitsFor::Model } else { WaitsFor::Nothing };
    let answer = app.read(waits_for, move |service| {
        // On `Conflict`, a server of another version falls back on `search`.
        let unknown = |_| Refusal::new(Code::Conflict, "this route is for ymem servers of this version; use /search");
        let mut reply =
            ymem_service::answer_as_leaf(service, &caller, serde_json::from_slice(&body).map_err(unknown)?)?;
        let files = reply.fetched.iter().map(|(_, hit)| (hit.source.as_str(), hit.path.as_str()));
        ymem_memory::note_outdated(service, &caller, files, &mut reply.notices);
        Ok(reply)
    });
    respond(answer.await)
}

pub(crate) async fn clients(State(app): State<Arc<App>>, RawQuery(query): RawQuery) -> Response {
    let snippets = |arguments: Arguments| {
        let config = app.service.config();
        let no_port =
            || Refusal::new(Code::NotFound, "this server has no port for clients; start one with `ymem serve`");
        let site = app.site.as_ref().ok_or_else(no_port)?;
        let own =
            if site.tls.is_some() { site.url.clone() } else { format!("http://localhost:{}", app.service.port()) };
        let url =
            ymem_client::base_url(config.public_url.as_deref().or(arguments.text("url")).unwrap_or(&own)) + "/mcp";
        let identity = match (app.service.auth_mode(), arguments.text("agent")) {
            (AuthMode::Token, _) => ClientIdentity::Token,
            (AuthMode::None, Some(agent)) => ClientIdentity::Declared(parse_agent(agent)?.to_string()),
            (AuthMode::None, None) => ClientIdentity::Guest,
        };
        Ok((site.describe_clients)(url, &identity))
    };
    respond(from_query(query.as_deref()).and_then(|given| Arguments::read(CLIENTS, given)).and_then(snippets))
}

/// What a tool's route is asked.
struct ToolQuery {
    given: Map<String, Value>,
    /// Set if an admin asks with `as=AGENT` for the result that this agent would get.
    seen_as: Option<Caller>,
}

async fn read_tool_query(app: &App, caller: &Caller, query: Option<String>) -> Result<ToolQuery> {
    let mut given = from_query(query.as_deref())?;
    if let Some(words) = given.shift_remove("q") {
        given.insert("query".to_owned(), words);
    }
    let seen_as = match given.shift_remove("as") {
        Some(Value::String(agent)) if !agent.is_empty() => {
            let admin = caller.clone();
            Some(app.run(move |service| ymem_service::as_agent(service, &admin, &agent)).await?)
        }
        Some(Value::Array(_)) => return Err(Refusal::new(Code::InvalidArgument, "as is given twice; name one agent")),
        _ => None,
    };
    Ok(ToolQuery { given, seen_as })
}

pub(crate) fn tool_route(tool: &'static Tool) -> MethodRouter<Arc<App>> {
    get(async move |State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, RawQuery(query): RawQuery| {
        let ToolQuery { given, seen_as } = match read_tool_query(&app, &caller, query).await {
            Ok(asked) => asked,
            Err(refusal) => return respond::<()>(Err(refusal)),
        };
        let outcome = app.call(tool, caller, seen_as, given, Format::Both).await;
        let mut response = respond_with_json(outcome.map(|reply| reply.json()));
        // `Tool::call` has already audited any refusal. Removing the code keeps the guard from auditing it again.
        response.extensions_mut().remove::<Code>();
        response
    })
}

pub(crate) async fn health(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>) -> Response {
    match caller.rank {
        Rank::Stranger => respond(Ok(ymem_service::public_health(&app.service))),
        _ => respond(app.run_health_check(move |service| Ok(ymem_service::health(service, &caller))).await),
    }
}

pub(crate) async fn metrics(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>) -> Response {
    match app.run_health_check(move |service| ymem_service::health_for_metrics(service, &caller)).await {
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
        let mut arguments = Arguments::read(AUDIT, from_query(query.as_deref())?)?;
        let mut audited = ymem_service::audit_log(service, &caller, arguments.parse()?)?;
        audited.notices.append(&mut arguments.unknown);
        Ok(audited)
    });
    respond(list.await)
}

pub(crate) async fn access(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Response {
    let explained = app.run(move |service| {
        let mut arguments = Arguments::read(ACCESS, from_query(query.as_deref())?)?;
        let mut explained = ymem_service::explain_access(service, &caller, arguments.parse()?)?;
        explained.notices.append(&mut arguments.unknown);
        Ok(explained)
    });
    respond(explained.await)
}

pub(crate) async fn reindex(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Response {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct ReindexArgs {
        source: Option<String>,
        full: bool,
        wait: bool,
    }
    let refresh = app.run(move |service| {
        let mut arguments = Arguments::read(REINDEX, from_query(query.as_deref())?)?;
        let args: ReindexArgs = arguments.parse()?;
        let mut reindexed = ymem_service::reindex(service, &caller, args.source.as_deref(), args.full, args.wait)?;
        reindexed.notices.append(&mut arguments.unknown);
        Ok(reindexed)
    });
    respond(refresh.await)
}
