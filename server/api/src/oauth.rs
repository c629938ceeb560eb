//! Tells MCP clients where to sign in: the metadata of a protected resource, and the challenge that points to it.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use serde_json::json;
use ymem_auth::REQUIRED_SCOPES;
use ymem_config::Oidc;
use ymem_model::{Code, Refusal};

use crate::app::App;
use crate::response::respond;

pub(crate) const METADATA: &str = "/.well-known/oauth-protected-resource";

pub(crate) async fn metadata(State(app): State<Arc<App>>, headers: HeaderMap) -> Response {
    let config = app.service.config();
    let described = config.auth.oidc.as_ref().zip(app.url_for(&headers)).map(|(oidc, base)| {
        let mut described = json!({
            "resource": format!("{base}/mcp"),
            "resource_name": "ymem",
            "authorization_servers": [oidc.issuer],
            "bearer_methods_supported": ["header"],
        });
        if !scopes(oidc).is_empty() {
            described["scopes_supported"] = json!(scopes(oidc));
        }
        described
    });
    respond(
        described
            .ok_or_else(|| Refusal::new(Code::NotFound, "this server has no OAuth issuer; ask an admin for a token")),
    )
}

/// The scopes that a client should ask for.
fn scopes(oidc: &Oidc) -> Vec<&str> {
    let more = oidc.required_scopes.iter().filter(|scope| !oidc.scopes.contains(scope));
    oidc.scopes.iter().chain(more).map(String::as_str).collect()
}

/// The `WWW-Authenticate` for a refusal that signing in could mend.
pub(crate) fn challenge(app: &App, headers: &HeaderMap, refusal: &Refusal) -> Option<HeaderValue> {
    let mut challenge = "Bearer realm=\"ymem\"".to_owned();
    if refusal.details.contains_key(REQUIRED_SCOPES) {
        challenge += ", error=\"insufficient_scope\"";
    } else if refusal.code != Code::Unauthorized {
        return None;
    } else if headers.contains_key(header::AUTHORIZATION) {
        challenge += ", error=\"invalid_token\"";
    }
    if let Some((oidc, base)) = app.service.config().auth.oidc.as_ref().zip(app.url_for(headers)) {
        challenge += &format!(", resource_metadata=\"{base}{METADATA}/mcp\"");
        if !oidc.required_scopes.is_empty() {
            challenge += &format!(", scope=\"{}\"", scopes(oidc).join(" "));
        }
    }
    challenge.parse().ok()
}
