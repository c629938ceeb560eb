//! Reaches a server at a URL.

use std::time::Duration;

use hyper::StatusCode;
use ureq::Timeout;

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
    let base = url.trim().split('?').next().unwrap_or_default().trim_end_matches('/').trim_end_matches("/mcp");
    if base.contains("://") { base.to_owned() } else { format!("http://{base}") }
}

pub(crate) fn fetch(request: hyper::Request<Vec<u8>>) -> Result<(StatusCode, Vec<u8>), ureq::Error> {
    let agent = ymem_config::web_client(&request.uri().to_string(), Some(Duration::from_secs(60)));
    let mut response = if request.body().is_empty() { agent.run(request.map(drop)) } else { agent.run(request) }?;
    Ok((response.status(), response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?))
}

pub(crate) fn may_have_arrived(error: &ureq::Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        ureq::Error::Io(error) => {
            matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
        }
        ureq::Error::Timeout(Timeout::Resolve | Timeout::Connect) => false,
        other => matches!(other, ureq::Error::Timeout(_) | ureq::Error::Protocol(_)),
    }
}
