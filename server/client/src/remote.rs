//! Reaches a server at a URL.

use std::time::Duration;

use hyper::StatusCode;

const MAX_REPLY_BYTES: u64 = 256 << 20;

/// The request did not reach the server.
#[derive(Debug, thiserror::Error)]
#[error("cannot reach a server at {url} ({cause}); start one with `ymem serve`, or pass --url or --config")]
pub struct Unreachable {
    pub url: String,
    pub cause: String,
}

/// Returns a server's base URL. The given address may lack the scheme, and may end in `/mcp`.
pub fn base_url(url: &str) -> String {
    let base = ymem_config::without_mcp(url.split('?').next().unwrap_or_default());
    if base.contains("://") { base.to_owned() } else { format!("http://{base}") }
}

pub(crate) fn fetch(request: hyper::Request<Vec<u8>>) -> Result<(StatusCode, Vec<u8>), ureq::Error> {
    let agent = ymem_config::web_client(&request.uri().to_string(), Some(Duration::from_secs(60)));
    let mut response = if request.body().is_empty() { agent.run(request.map(drop)) } else { agent.run(request) }?;
    Ok((response.status(), response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?))
}
