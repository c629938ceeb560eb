//! Tells MCP clients where to sign in: the metadata of a protected resource, and the challenge that points to it.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use serde_json::json;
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
        if !oidc.scopes.is_empty() {
            described["scopes_supported"] = json!(oidc.scopes);
        }
        described
    });
    respond(
        described
            .ok_or_else(|| Refusal::new(Code::NotFound, "this server has no OAuth issuer; ask an admin for a token")),
    )
}

/// The `WWW-Authenticate` of a 401.
pub(crate) fn challenge(app: &App, headers: &HeaderMap) -> Option<HeaderValue> {
    let mut challenge = "Bearer realm=\"ymem\"".to_owned();
    if headers.contains_key(header::AUTHORIZATION) {
        challenge += ", error=\"invalid_token\"";
    }
    if let Some(base) = base_url(app, headers).filter(|_| app.service.config().auth.oidc.is_some()) {
        challenge += &format!(", resource_metadata=\"{base}{METADATA}/mcp\"");
    }
    challenge.parse().ok()
}
