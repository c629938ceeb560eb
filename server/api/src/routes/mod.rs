//! Every route on the port: the one table behind the router, the guard and `/openapi.json`.

mod openapi;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{MethodRouter, get, post};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value};
use ymem_memory::{Identity, KvResult, Organized, Recalled, Tasks, Timeline};
use ymem_model::{
    AccessExplained, Audited, Code, Document, Files, Found, Grepped, Health, Issued, Queried, Recent, Refusal,
    Reindexed, SignInMethods, SkippedFiles, Snippets, Sources, View,
};

use crate::app::App;
use crate::params::{Kind, Param, required};
use crate::response::{refuse, respond};
use crate::rest::{self, ACCESS, AUDIT, CLIENTS, REINDEX, SKIPPED, VIEW, tool_route};
use crate::tools::Tool;
use crate::tools::documents::{GET_DOCUMENT, LIST_SOURCES, RECENT, SEARCH};
use crate::tools::finding::{FIND, GREP, QUERY_TABLE};
use crate::tools::memory::{RECALL_BY_REST, WHOAMI};
use crate::tools::memory_read::{LOOK_OVER, MEMORY_READ, READ_KV, READ_TASKS, READ_TIMELINE};
use crate::{console, mcp, oauth, originals, sign_in};

type Handler = fn(&Arc<App>) -> MethodRouter<Arc<App>>;

pub(crate) struct Route {
    pub path: &'static str,
    pub method: &'static str,
    pub description: &'static str,
    pub params: &'static [Param],
    /// Answers without a token.
    pub public: bool,
    /// `None` if the reply is not JSON.
    pub result: Option<fn(&mut SchemaGenerator) -> Schema>,
    pub handler: Handler,
}

const fn json<T: JsonSchema>(
    path: &'static str,
    description: &'static str,
    params: &'static [Param],
    handler: Handler,
) -> Route {
    Route {
        path,
        method: "get",
        description,
        params,
        public: false,
        result: Some(SchemaGenerator::subschema_for::<T>),
        handler,
    }
}

const fn tool<T: JsonSchema>(path: &'static str, tool: &'static Tool, handler: Handler) -> Route {
    json::<T>(path, tool.description, tool.params, handler)
}

const fn public<T: JsonSchema>(path: &'static str, description: &'static str, handler: Handler) -> Route {
    Route { public: true, ..json::<T>(path, description, &[], handler) }
}

type Object = Map<String, Value>;

const CONSOLE_FILE: &[Param] = &[required("file", Kind::Text, "Such as main.js.")];

pub(crate) const ROUTES: &[Route] = &[
    Route { result: None, ..public::<Object>("/", "The web console.", |_| get(console::file)) },
    Route {
        result: None,
        params: CONSOLE_FILE,
        ..public::<Object>("/console/{file}", "The console's scripts and styles.", |_| get(console::file))
    },
    json::<View>("/view", "A page of a document, as elements and text.", VIEW, |_| get(rest::view)),
    Route {
        result: None,
        ..json::<Object>("/file", "A file as it is on its source, with ranges.", originals::FILE, |_| {
            get(originals::file)
        })
    },
    Route {
        result: None,
        ..json::<Object>("/page", "A page of a PDF, or a picture, as an image.", originals::PAGE, |_| {
            get(originals::page)
        })
    },
    json::<Snippets>("/clients", "What to put in each MCP client's settings.", CLIENTS, |_| get(rest::clients)),
    tool::<Found>("/search", &SEARCH, |_| tool_route(&SEARCH)),
    tool::<Files>("/find", &FIND, |_| tool_route(&FIND)),
    tool::<Grepped>("/grep", &GREP, |_| tool_route(&GREP)),
    tool::<Document>("/document", &GET_DOCUMENT, |_| tool_route(&GET_DOCUMENT)),
    tool::<Queried>("/query-table", &QUERY_TABLE, |_| tool_route(&QUERY_TABLE)),
    tool::<Sources>("/sources", &LIST_SOURCES, |_| tool_route(&LIST_SOURCES)),
    json::<SkippedFiles>("/skipped", "The files of a source that were not read, and why.", SKIPPED, |_| {
        get(rest::skipped)
    }),
    tool::<Recent>("/recent", &RECENT, |_| tool_route(&RECENT)),
    tool::<Identity>("/whoami", &WHOAMI, |_| tool_route(&WHOAMI)),
    tool::<Recalled>("/memory/recall", &RECALL_BY_REST, |_| tool_route(&RECALL_BY_REST)),
    tool::<Organized>("/memory/organize", &LOOK_OVER, |_| tool_route(&LOOK_OVER)),
    tool::<KvResult>("/memory/kv", &READ_KV, |_| tool_route(&READ_KV)),
    tool::<Timeline>("/memory/timeline", &READ_TIMELINE, |_| tool_route(&READ_TIMELINE)),
    tool::<Tasks>("/memory/task", &READ_TASKS, |_| tool_route(&READ_TASKS)),
    tool::<Object>("/memory-read", &MEMORY_READ, |_| tool_route(&MEMORY_READ)),
    public::<Health>("/health", "The state of the server and its sources, and the settings in force.", |_| {
        get(rest::health)
    }),
    Route {
        method: "post",
        ..json::<Reindexed>("/reindex", "Scan the sources now. For admins.", REINDEX, |_| post(rest::reindex))
    },
    json::<Audited>("/audit", "The audit log. For admins.", AUDIT, |_| get(rest::audit)),
    json::<AccessExplained>(
        "/access",
        "Whether an agent may read and write a path, and why. For admins.",
        ACCESS,
        |_| get(rest::access),
    ),
    public::<SignInMethods>("/login/methods", "How this client can sign in.", |_| get(sign_in::methods)),
    Route {
        method: "post",
        ..public::<Issued>(
            "/login",
            "Takes a directory account's name and password as JSON, and gives a token for 12 hours.",
            |_| post(sign_in::login),
        )
    },
    Route {
        method: "post",
        ..json::<Issued>(
            "/token",
            "Gives a person who has signed in a token for their agent, and ends their last.",
            &[],
            |_| post(sign_in::own_token),
        )
    },
    Route {
        result: None,
        ..json::<Object>("/metrics", "Metrics for Prometheus. For admins.", &[], |_| get(rest::metrics))
    },
    Route {
        method: "post",
        ..json::<Object>("/leaf", "A part of another ymem server's search. Its form may change.", &[], |_| {
            post(rest::leaf)
        })
    },
    Route { method: "post", ..json::<Object>("/mcp", "MCP over streamable HTTP.", &[], mcp::route) },
    public::<Object>(oauth::METADATA, "Which issuer signs users in (RFC 9728); 404 if there is none.", |_| {
        get(oauth::metadata)
    }),
    public::<Object>("/openapi.json", "This description.", |_| get(async || respond(Ok(openapi::document())))),
];

/// Other paths that clients use for a route, each with the route's real path.
pub(crate) const ALIASES: &[(&str, &str)] =
    &[("/mcp/", "/mcp"), ("/.well-known/oauth-protected-resource/mcp", oauth::METADATA)];

pub(crate) fn find(path: &str) -> Option<&'static Route> {
    let path = ALIASES.iter().find(|(alias, _)| *alias == path).map_or(path, |(_, own)| own);
    ROUTES
        .iter()
        .find(|route| route.path == path || [route.path, path].iter().all(|path| path.starts_with(console::FOLDER)))
}

pub(crate) fn router(app: &Arc<App>) -> Router<Arc<App>> {
    let refusal = |status, code, error: &'static str| move || async move { refuse(status, &Refusal::new(code, error)) };
    let aliases = ALIASES.iter().filter_map(|(alias, own)| Some((*alias, find(own)?)));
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
            "wrong method; /reindex, /login, /token and /leaf take POST, the other routes GET",
        ))
}
