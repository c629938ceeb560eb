//! The routes by which a person signs in with a password, and makes a token for their agent.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use ymem_auth::Caller;
use ymem_config::AuthMode;
use ymem_model::{Code, Refusal, Result, SignInArgs, SignInMethods};

use crate::app::App;
use crate::response::respond;

/// Strangers send these bodies, so they get less room and time than others.
const MAX_BODY_BYTES: usize = 8 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(5);

/// Whether a password from this caller stays off the network, or is encrypted on it.
fn is_private(app: &App, caller: &Caller) -> bool {
    app.site.as_ref().is_some_and(|site| site.tls.is_some())
        || caller.peer.is_none_or(|peer| peer.to_canonical().is_loopback())
        || app.service.config().public_url.as_ref().is_some_and(|url| url.starts_with("https://"))
}

pub(crate) async fn methods(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>) -> Response {
    let has_directory = app.service.config().auth.ldap.is_some() && app.service.auth_mode() == AuthMode::Token;
    respond(Ok(SignInMethods { password: has_directory && is_private(&app, &caller) }))
}

pub(crate) async fn login(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>, body: Body) -> Response {
    let signed_in = async {
        let args = read(body).await?;
        if !is_private(&app, &caller) {
            let error = "passwords are taken only over HTTPS; an admin runs `ymem-config tls init`, or sets public_url to a proxy's https address";
            return Err(Refusal::new(Code::Forbidden, error));
        }
        app.run(move |service| ymem_service::sign_in(service, &caller, &args)).await
    };
    respond(signed_in.await)
}

/// The parser's own message is dropped, since it could quote the password.
async fn read(body: Body) -> Result<SignInArgs> {
    let bytes = tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, MAX_BODY_BYTES)).await;
    let args = bytes.ok().and_then(|bytes| serde_json::from_slice(&bytes.ok()?).ok());
    args.ok_or_else(|| {
        Refusal::new(Code::InvalidArgument, r#"send {"name": "…", "password": "…"} as JSON, in at most 8 KB"#)
    })
}

pub(crate) async fn own_token(State(app): State<Arc<App>>, Extension(caller): Extension<Caller>) -> Response {
    respond(app.run(move |service| ymem_service::issue_own_token(service, &caller)).await)
}
