//! HTTP to the other server, bounded in time and in size.

use std::time::Instant;

use ureq::http::{HeaderValue, Request, Response, StatusCode, header};
use ureq::{Agent, Error};
use ymem_config::{Connections, Remote, is_untrusted, may_have_arrived, url_path, web_client_trusting, web_failure};
use ymem_model::{RELAY_HEADER, Relayed};

use crate::failure::Failure;

/// Enough for the largest page of a document in both of MCP's forms.
const MAX_REPLY_MB: u64 = 16;

pub(crate) const NOT_YMEM: &str = "its server's reply is not one of ymem's; check server, and any proxy before it";

pub(crate) struct Link {
    remote: Remote,
    connections: Connections,
}

pub(crate) struct Exchange<'a> {
    /// The route, with any parameters.
    pub target: &'a str,
    /// `None` makes it a GET.
    pub body: Option<String>,
    /// The value of a `Range` header.
    pub range: Option<String>,
    pub relayed: &'a Relayed,
    pub effect: Effect,
    pub deadline: Instant,
}

/// What a request does on the other server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Read,
    /// The request must not arrive twice.
    Write,
}

impl Link {
    pub fn new(remote: &Remote) -> Result<Self, String> {
        let connections = Connections::new(|| web_client_trusting(&remote.server, remote.ca_file.as_deref()))?;
        Ok(Self { remote: remote.clone(), connections })
    }

    pub fn send(&self, exchange: &Exchange<'_>) -> Result<Response<Vec<u8>>, Failure> {
        // The file is read each time, so that a new token counts at once.
        let token =
            self.remote.token_file.as_deref().map(ymem_config::read_token).transpose().map_err(Failure::Down)?;
        let bearer = token.map(|token| HeaderValue::try_from(format!("Bearer {token}"))).transpose();
        let bearer = bearer.map_err(|_| Failure::Down("its token_file holds no token".to_owned()))?;
        let is_repeatable = exchange.effect == Effect::Read;
        let outcome = self.connections.send(is_repeatable, |agent| self.send_by(agent, exchange, bearer.as_ref()));
        let response = outcome.map_err(|error| self.failure(&error))?;
        let status = response.status();
        if matches!(status, StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT) {
            return Err(Failure::Unanswered(format!("its server cannot be reached (a proxy answers {status})")));
        }
        Ok(response)
    }

    fn send_by(
        &self,
        agent: &Agent,
        exchange: &Exchange<'_>,
        bearer: Option<&HeaderValue>,
    ) -> Result<Response<Vec<u8>>, Error> {
        let relayed = url_path(&serde_json::to_string(exchange.relayed).unwrap_or_default());
        let mut request =
            Request::builder().uri([&self.remote.server, exchange.target].concat()).header(RELAY_HEADER, relayed);
        if let Some(bearer) = bearer {
            request = request.header(header::AUTHORIZATION, bearer);
        }
        if let Some(range) = &exchange.range {
            request = request.header(header::RANGE, range);
        }
        let time_left = Some(exchange.deadline.saturating_duration_since(Instant::now()));
        let mut response = match &exchange.body {
            Some(body) => {
                let request = request.method("POST").header(header::CONTENT_TYPE, "application/json");
                agent.run(agent.configure_request(request.body(body.as_str())?).timeout_global(time_left).build())
            }
            None => agent.run(agent.configure_request(request.body(())?).timeout_global(time_left).build()),
        }?;
        let bytes = response.body_mut().with_config().limit(MAX_REPLY_MB << 20).read_to_vec()?;
        Ok(response.map(|_| bytes))
    }

    fn failure(&self, error: &Error) -> Failure {
        let cause = web_failure(error);
        let reason = match error {
            Error::Timeout(_) => {
                format!("its server did not answer within {} ms (timeout_ms)", self.remote.timeout_ms)
            }
            Error::BodyExceedsLimit(_) => format!("its server's reply is over {MAX_REPLY_MB} MB; ask for less"),
            Error::Protocol(_) if self.remote.server.starts_with("http://") => {
                "its server does not answer in plain HTTP; try https://".to_owned()
            }
            _ if is_untrusted(error) => format!("its server is not trusted: {cause}; or set ca_file"),
            _ => format!("its server cannot be reached ({cause})"),
        };
        if may_have_arrived(error) { Failure::Unanswered(reason) } else { Failure::Down(reason) }
    }
}
