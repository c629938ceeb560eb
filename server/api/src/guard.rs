//! What every request passes first: Host and Origin, who is calling, and size, time and load.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Extension;
use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use ymem_auth::{Action, Caller, Credentials, HOLDER, Rank, agent_for_user};
use ymem_client::ADMIN_HEADER;
use ymem_config::AuthMode;
use ymem_model::{Code, RELAY_HEADER, Refusal, Relayed, Result};

use crate::app::App;
use crate::arguments::from_query;
use crate::body::{MAX_BODY_BYTES, too_large};
use crate::response::{refuse, respond};
use crate::{oauth, origin, routes};

const NO_ROUTE: &str = "other";
/// The URL parameter in which a caller may name itself.
pub(crate) const USER: &str = "user";

pub(crate) async fn network(
    State(app): State<Arc<App>>,
    Extension(peer): Extension<IpAddr>,
    request: Request,
    next: Next,
) -> Response {
    let route = routes::find(request.uri().path());
    let mut caller = Caller { peer: Some(peer), ..Caller::default() };
    let mut token_fault = None;
    // Only a caller who has been let in can put names into the audit log.
    let mut admitted_uri = None;
    let tls = app.site.as_ref().and_then(|site| site.tls.as_deref());
    let cors_origin = origin::check(&request, &app.service.config(), tls);
    let asked_headers = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let mut response = match &cors_origin {
        Err(refusal) => turn_away(request, refusal.clone()).await,
        // This is a browser's preflight request, which never carries a token.
        Ok(Some(_)) if request.method() == Method::OPTIONS => {
            (StatusCode::NO_CONTENT, [(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST")]).into_response()
        }
        Ok(_) => {
            let is_public = route.is_none_or(|route| route.public);
            match sign_in(&app, peer, request.headers(), request.uri(), is_public).await {
                Ok(known) => {
                    caller = known;
                    admitted_uri = (!is_public).then(|| request.uri().clone());
                    admit(&app, caller.clone(), request, next).await
                }
                Err(refusal) => {
                    // The audit log names the holder of an expired or revoked token, and says what is wrong with it.
                    if let Some(holder) = refusal.details.get(HOLDER).and_then(|holder| holder.as_str()) {
                        caller.agent = holder.parse().ok().or_else(|| agent_for_user(holder));
                        token_fault = refusal.error.split(';').next().map(str::to_owned);
                    }
                    turn_away_with_challenge(&app, request, refusal).await
                }
            }
        }
    };
    if let Ok(Some(origin)) = cors_origin {
        add_cors_headers(response.headers_mut(), origin, asked_headers);
    }
    let name = route.map_or(NO_ROUTE, |route| route.path);
    app.metrics.answered(name, response.status().as_u16());
    if let Some(&code) = response.extensions().get::<Code>() {
        let action = Action { name, detail: token_fault.as_deref(), ..Action::default() };
        audit_refusal(&app, &caller, action, admitted_uri.as_ref().and_then(Uri::query), code);
    }
    response
}

/// Logs a refusal, with the file that the request's `query` names.
fn audit_refusal(app: &App, caller: &Caller, action: Action<'_>, query: Option<&str>, code: Code) {
    let given = from_query(query).unwrap_or_default();
    let [source, path] = ["source", "path"].map(|name| given.get(name).and_then(|value| value.as_str()));
    // Clients routinely probe for routes that do not exist.
    if code != Code::NotFound || path.is_some() {
        app.service.audit(caller, Action { source, path, ..action }, Some(code));
    }
}

/// Lets a page at `origin` read the response, and send the headers that it has asked to send.
fn add_cors_headers(headers: &mut HeaderMap, origin: HeaderValue, asked_headers: Option<HeaderValue>) {
    headers.extend([
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("www-authenticate")),
        (header::VARY, HeaderValue::from_static("origin")),
    ]);
    headers.extend(asked_headers.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
}

/// As `turn_away`, and tells the client how to sign in if that could mend the refusal.
async fn turn_away_with_challenge(app: &App, request: Request, refusal: Refusal) -> Response {
    let challenge = oauth::challenge(app, request.headers(), &refusal);
    let mut response = turn_away(request, refusal).await;
    response.headers_mut().extend(challenge.map(|challenge| (header::WWW_AUTHENTICATE, challenge)));
    response
}

/// Refuses a request. It reads a small body first, since an unread body would close a keep-alive connection.
async fn turn_away(request: Request, refusal: Refusal) -> Response {
    let read = tokio::time::timeout(Duration::from_secs(1), axum::body::to_bytes(request.into_body(), 64 << 10)).await;
    let mut response = respond::<()>(Err(refusal));
    if !matches!(read, Ok(Ok(_))) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

pub(crate) async fn local(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let credentials = Credentials::Local {
        admin: request.headers().contains_key(ADMIN_HEADER),
        agent: origin::header_text(request.headers(), "x-agent-id"),
    };
    match app.service.identify(credentials) {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            // An import can be of any size, so the limits on bodies do not apply.
            let is_import = request.uri().path() == "/local/memory/import";
            if is_import { next.run(request).await } else { with_body(&app, request, next).await }
        }
        Err(refusal) => respond::<()>(Err(refusal)),
    }
}

async fn sign_in(app: &App, peer: IpAddr, headers: &HeaderMap, uri: &Uri, is_public: bool) -> Result<Caller> {
    let authorization = origin::header_text(headers, header::AUTHORIZATION.as_str());
    let bearer = authorization
        .as_deref()
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    // myMemory's clients name their user in the URL. Like the header, that counts only where no token is asked for.
    let user = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).find(|(name, _)| name == USER);
    let user = user.map(|(_, user)| user.trim().to_owned()).filter(|user| !user.is_empty());
    let declared = user.as_deref().filter(|_| app.service.auth_mode() == AuthMode::None).and_then(agent_for_user);
    let credentials = Credentials::Network {
        peer,
        token: bearer.map(|(_, token)| token.trim().to_owned()),
        agent: origin::header_text(headers, "x-agent-id").or(declared.map(|agent| agent.to_string())),
        relayed: headers.get(RELAY_HEADER).map(relayed).transpose()?,
    };
    let caller = if app.service.authenticator.may_block(&app.service.config()) {
        app.run(|service| service.identify(credentials)).await?
    } else {
        app.service.identify(credentials)?
    };
    if caller.rank == Rank::Stranger && !is_public {
        let instead = if user.is_some() { ", since anyone could send ?user=" } else { "" };
        let error = format!(
            "this server needs the header \"Authorization: Bearer TOKEN\"{instead}; an admin issues a token with `ymem-config token new --agent ID`"
        );
        return Err(Refusal::new(Code::Unauthorized, error));
    }
    Ok(caller)
}

fn relayed(header: &HeaderValue) -> Result<Relayed> {
    let (json, _) = form_urlencoded::parse(header.as_bytes()).next().unwrap_or_default();
    let error = "X-Ymem-Relay is for other ymem servers; leave the header out";
    serde_json::from_str(&json).map_err(|_| Refusal::new(Code::InvalidArgument, error))
}

async fn admit(app: &App, caller: Caller, mut request: Request, next: Next) -> Response {
    if request.body().size_hint().lower() > MAX_BODY_BYTES as u64 {
        return refuse(StatusCode::PAYLOAD_TOO_LARGE, &too_large());
    }
    // These are exempt from the limit on concurrent requests. `/health` must answer under load, and strangers must not
    // use up the slots of callers who have signed in.
    let is_light = caller.rank == Rank::Stranger || request.uri().path() == "/health";
    request.extensions_mut().insert(caller);
    if is_light {
        return next.run(request).await;
    }
    let config = app.service.config();
    let _counted = Counted(&app.requests);
    if app.requests.fetch_add(1, Ordering::Relaxed) >= config.max_concurrent_requests {
        let error = format!(
            "the server is working on {} requests, which is its max_concurrent_requests; try again in a second",
            config.max_concurrent_requests
        );
        return turn_away(request, Refusal::new(Code::Busy, error)).await;
    }
    with_body(app, request, next).await
}

/// Reads the body whole, within the limits, before the route sees the request.
async fn with_body(app: &App, request: Request, next: Next) -> Response {
    let (mut head, body) = request.into_parts();
    let seconds = app.service.config().client_timeout;
    let Ok(read) = tokio::time::timeout(Duration::from_secs(seconds), app.bodies.read(body)).await else {
        let error = format!("the request took over {seconds} s to arrive (client_timeout)");
        return respond::<()>(Err(Refusal::new(Code::Timeout, error)));
    };
    match read {
        Ok((bytes, reservation)) => {
            // The MCP handler keeps the request's extensions, so the body's memory stays reserved if the client leaves.
            head.extensions.insert(reservation.clone());
            next.run(Request::from_parts(head, bytes.into())).await
        }
        Err(refusal) if refusal.code == Code::TooLarge => refuse(StatusCode::PAYLOAD_TOO_LARGE, &refusal),
        Err(refusal) => respond::<()>(Err(refusal)),
    }
}

/// Takes a request off the count of those in flight when it ends, even if its client has left.
struct Counted<'a>(&'a AtomicUsize);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
