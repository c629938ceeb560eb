//! What every request passes first: Host and Origin, size and load, and who is calling.
//!
//! The Host check stops a web page from reaching the server through DNS rebinding, and the Origin
//! check stops one from calling it directly.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use ymem_config::Config;
use ymem_service::{Caller, Code, Refusal, Result};

use crate::app::App;
use crate::rest::{refuse, respond};

/// Room for two texts of the largest `max_create_chars`, escaped.
pub(crate) const MAX_BODY_BYTES: usize = 16 << 20;

static OWN_NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let full = gethostname::gethostname().to_string_lossy().to_lowercase();
    let short = full.split('.').next().unwrap_or_default().to_owned();
    let words = |file: &str, is_wanted: &dyn Fn(&[&str]) -> bool| {
        let text = std::fs::read_to_string(file).unwrap_or_default().to_lowercase();
        let lines =
            text.lines().map(|line| line.split('#').next().unwrap_or_default().split_whitespace().collect::<Vec<_>>());
        lines
            .filter(|words| is_wanted(words))
            .flat_map(|words| words.into_iter().skip(1).map(str::to_owned))
            .collect::<Vec<_>>()
    };
    let mut domains = words("/etc/resolv.conf", &|words| matches!(words.first(), Some(&"search" | &"domain")));
    domains.extend(["local", "lan", "localdomain", "home.arpa"].map(str::to_owned));
    let mut names = words("/etc/hosts", &|words| words.contains(&full.as_str()) || words.contains(&short.as_str()));
    names.extend(domains.iter().map(|domain| format!("{short}.{domain}")));
    names.extend([full, short]);
    names
});

pub(crate) async fn network(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let config = app.service.config();
    let shared_with = match check_host(&request, &config) {
        Ok(origin) => origin,
        Err(refusal) => return respond::<()>(Err(refusal)),
    };
    let Some(origin) = shared_with else { return admit(&app, request, next, false).await };
    let asked = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let mut response = match *request.method() {
        Method::OPTIONS => {
            (StatusCode::NO_CONTENT, [(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST")]).into_response()
        }
        _ => admit(&app, request, next, false).await,
    };
    let headers = response.headers_mut();
    headers.extend([(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin), (header::VARY, HeaderValue::from_static("origin"))]);
    headers.extend(asked.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
    response
}

/// Only the server's own user can open the local socket.
pub(crate) async fn local(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    admit(&app, request, next, true).await
}

async fn admit(app: &App, mut request: Request, next: Next, admin: bool) -> Response {
    if text(request.headers(), header::CONTENT_LENGTH.as_str()).and_then(|length| length.parse::<u64>().ok())
        > Some(MAX_BODY_BYTES as u64)
    {
        return refuse(
            StatusCode::PAYLOAD_TOO_LARGE,
            &Refusal::new(Code::TooLarge, "the request is over 16 MB; send the text in parts"),
        );
    }
    match text(request.headers(), "x-agent-id").filter(|id| !id.trim().is_empty()).map(|id| id.parse()).transpose() {
        Ok(agent) => drop(request.extensions_mut().insert(Caller { agent, admin })),
        Err(refusal) => return respond::<()>(Err(refusal)),
    }
    // An overloaded server must still say that it is alive, and still obey its admin.
    if admin || request.uri().path() == "/health" {
        return next.run(request).await;
    }
    let (limit, _counted) = (app.service.config().max_concurrent_requests, Counted(&app.requests));
    if app.requests.fetch_add(1, Ordering::Relaxed) >= limit {
        let error = format!(
            "the server is working on {limit} requests, which is its max_concurrent_requests; try again in a second"
        );
        return respond::<()>(Err(Refusal::new(Code::Busy, error)));
    }
    next.run(request).await
}

struct Counted<'a>(&'a AtomicUsize);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

fn text(headers: &HeaderMap, name: &str) -> Option<String> {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase())
}

/// Gives the request's Origin if `allowed_origins` lets that page read replies.
fn check_host(request: &Request, config: &Config) -> Result<Option<HeaderValue>> {
    let forbidden = |what: &str, value: &str, setting: &str| {
        let value: String = value.chars().take(200).collect();
        Refusal::new(
            Code::Forbidden,
            format!("the {what} {value:?} is not allowed; an admin can add it to {setting} in the config"),
        )
    };
    let host = text(request.headers(), header::HOST.as_str());
    if let Some(host) = host.as_deref().filter(|host| !is_own_host(host, config)) {
        return Err(forbidden("Host", without_port(host), "allowed_hosts"));
    }
    let Some(origin) = text(request.headers(), header::ORIGIN.as_str()) else { return Ok(None) };
    if config
        .allowed_origins
        .iter()
        .any(|allowed| allowed == "*" || allowed.trim_end_matches('/').eq_ignore_ascii_case(&origin))
    {
        return Ok(request.headers().get(header::ORIGIN).cloned());
    }
    match origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://")) {
        Some(page)
            if Some(page) == host.as_deref() || matches!(without_port(page), "localhost" | "127.0.0.1" | "[::1]") =>
        {
            Ok(None)
        }
        _ => Err(forbidden("Origin", &origin, "allowed_origins")),
    }
}

fn is_own_host(host: &str, config: &Config) -> bool {
    let name = without_port(host).trim_end_matches('.');
    let is_listed = |allowed: &String| {
        let allowed = allowed.to_lowercase();
        allowed == "*"
            || without_port(&allowed) == name
            || allowed.strip_prefix('*').is_some_and(|domain| domain.starts_with('.') && name.ends_with(domain))
    };
    name.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok()
        || name == "localhost"
        || config.host.eq_ignore_ascii_case(name)
        || config.allowed_hosts.iter().any(is_listed)
        || OWN_NAMES.iter().any(|own| own == name)
}

fn without_port(host: &str) -> &str {
    host.rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(host, |(name, _)| name)
}
