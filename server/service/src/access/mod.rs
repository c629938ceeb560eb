//! Who is calling. What they may then see and change is in `gate`.

mod audit;
mod issuer;
mod tokens;

use std::net::{IpAddr, SocketAddr};
use std::path::Path;

use jsonwebtoken::errors::ErrorKind;
use ymem_config::{AgentId, AuthMode, Config, Group};
use ymem_model::{Code, Refusal, Result};

pub use self::audit::Action;
use self::audit::AuditLog;
use self::issuer::Issuer;
pub use self::issuer::check_issuer;
use self::tokens::Tokens;
use crate::Service;

const MAX_TOKEN_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Rank {
    /// Has not signed in, and may read nothing.
    #[default]
    Stranger,
    Member,
    /// May use the admin routes, and sees through them only what a member would.
    Operator,
    Admin,
}

#[derive(Clone, Default, Debug)]
pub struct Caller {
    /// Proven by a token, or declared where tokens are not asked for. Never guessed.
    pub agent: Option<AgentId>,
    pub groups: Vec<Group>,
    pub rank: Rank,
    /// `None` on the local socket.
    pub peer: Option<IpAddr>,
}

/// What a request says about its sender.
pub enum Credentials {
    /// An address proves nothing: a proxy on this machine is a client like any other.
    Network { peer: IpAddr, token: Option<String>, agent: Option<String> },
    /// Only the server's own user can open the local socket.
    Local { admin: bool, agent: Option<String> },
}

/// How the server is reached, which only a restart changes.
#[derive(Clone, Copy, Default)]
pub struct Exposure {
    /// The address that was really bound is not loopback.
    pub networked: bool,
    /// That address, if a port is open. The command line may have chosen another than the config's.
    pub address: Option<SocketAddr>,
    /// `--no-auth`.
    pub no_auth: bool,
}

impl Exposure {
    /// As a server started from this config alone would be.
    pub fn of(config: &Config) -> Self {
        Self { networked: !ymem_config::is_loopback(&config.host), address: None, no_auth: false }
    }
}

pub(crate) struct Access {
    exposure: Exposure,
    tokens: Tokens,
    issuer: Issuer,
    audit: AuditLog,
}

impl Access {
    pub fn open(data_dir: &Path, exposure: Exposure, warnings: &mut Vec<String>) -> std::result::Result<Self, String> {
        Ok(Self {
            exposure,
            tokens: Tokens::open(data_dir)?,
            issuer: Issuer::default(),
            audit: AuditLog::open(data_dir, warnings)?,
        })
    }
}

impl Caller {
    pub fn require(&self, rank: Rank) -> Result<()> {
        let error = "only an admin may do this; use ymem-config on the server, or a token made with --admin";
        if self.rank >= rank { Ok(()) } else { Err(Refusal::new(Code::Forbidden, error)) }
    }
}

pub(crate) fn parse_agent(text: &str) -> Result<AgentId> {
    text.parse().map_err(|problem: String| Refusal::new(Code::InvalidArgument, problem))
}

fn unauthorized(cause: &str) -> Refusal {
    Refusal::new(
        Code::Unauthorized,
        format!("the token {cause}; an admin issues one with `ymem-config token new --agent ID`"),
    )
}

/// Says what is wrong with a token without quoting any of it.
fn rejected(error: jsonwebtoken::errors::Error) -> Refusal {
    unauthorized(match error.kind() {
        ErrorKind::ExpiredSignature => "has expired",
        ErrorKind::ImmatureSignature => "is not valid yet",
        ErrorKind::InvalidAudience => "is for another audience",
        ErrorKind::InvalidIssuer => "is from another issuer",
        ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm => "was not signed for this server",
        ErrorKind::MissingRequiredClaim(_) => "lacks an issuer, an audience or an expiry",
        _ => "is malformed",
    })
}

impl Service {
    /// The port that this server was started with, or else the config's.
    pub fn port(&self) -> u16 {
        self.access.exposure.address.map_or_else(|| self.config().port, |address| address.port())
    }

    /// The config's `host`, unless the server listens elsewhere.
    pub(crate) fn host(&self) -> String {
        let configured = self.config().host.clone();
        let is_configured = |ip: IpAddr| match configured.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(own) => own == ip,
            Err(_) => ymem_config::is_loopback(&configured) == ip.is_loopback() && !ip.is_unspecified(),
        };
        let other = self.access.exposure.address.map(|address| address.ip()).filter(|&ip| !is_configured(ip));
        other.map_or(configured, |ip| ip.to_string())
    }

    pub fn auth_mode(&self) -> AuthMode {
        let (config, Access { exposure, tokens, .. }) = (self.config(), &self.access);
        let is_published = config
            .public_url
            .as_deref()
            .and_then(ymem_config::host_of)
            .is_some_and(|host| !ymem_config::is_loopback(host));
        let wants_tokens = exposure.networked || is_published || config.auth.oidc.is_some() || tokens.any();
        match config.auth.mode {
            _ if exposure.no_auth => AuthMode::None,
            Some(mode) => mode,
            None if wants_tokens => AuthMode::Token,
            None => AuthMode::None,
        }
    }

    /// A request with no token, where one is needed, is from a [`Rank::Stranger`]. Blocks only if an issuer is configured.
    pub fn identify(&self, credentials: Credentials) -> Result<Caller> {
        let declared =
            |agent: Option<String>| agent.filter(|id| !id.trim().is_empty()).map(|id| parse_agent(&id)).transpose();
        let as_declared = |agent: Option<AgentId>, rank, peer| {
            let groups = agent.as_ref().map(|agent| self.access.tokens.groups_of(agent)).unwrap_or_default();
            Caller { agent, groups, rank, peer }
        };
        match credentials {
            Credentials::Local { admin, agent } => {
                Ok(as_declared(declared(agent)?, if admin { Rank::Admin } else { Rank::Operator }, None))
            }
            Credentials::Network { peer, agent, .. } if self.auth_mode() == AuthMode::None => {
                Ok(as_declared(declared(agent)?, Rank::Operator, Some(peer)))
            }
            Credentials::Network { peer, token: None, .. } => Ok(Caller { peer: Some(peer), ..Caller::default() }),
            Credentials::Network { peer, token: Some(token), agent } => {
                let caller = Caller { peer: Some(peer), ..self.verify(&token)? };
                match (declared(agent)?, &caller.agent) {
                    (Some(claimed), Some(proven)) if claimed != *proven => Err(Refusal::new(
                        Code::Forbidden,
                        format!("X-Agent-Id says {claimed}, but the token is for {proven}; leave the header out"),
                    )),
                    _ => Ok(caller),
                }
            }
        }
    }

    /// The header only chooses whom to ask. Each of the two then insists on its own algorithms.
    fn verify(&self, token: &str) -> Result<Caller> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(unauthorized("is over 16 KB"));
        }
        let header = jsonwebtoken::decode_header(token).map_err(rejected)?;
        match &self.config().auth.oidc {
            Some(oidc) if header.alg.family() != jsonwebtoken::AlgorithmFamily::Hmac => {
                self.access.issuer.verify(oidc, token, &header)
            }
            _ => self.access.tokens.verify(token),
        }
    }
}
