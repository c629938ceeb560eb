//! From what a request says about its sender to a [`Caller`].

use std::net::IpAddr;
use std::path::Path;

use parking_lot::Mutex;
use ymem_config::{AgentId, AuthMode, Config, Group, Member};
use ymem_model::time::now_seconds;
use ymem_model::{Code, Refusal, Relayed, Result};
use ymem_text::quoting::one_line;

use crate::accounts::Accounts;
use crate::caller::{Caller, Rank, parse_agent};
use crate::exposure::Exposure;
use crate::issuer::Issuer;
use crate::jwt::Jwt;
use crate::rejection::{Rejection, unauthorized};
use crate::tokens::{Holder, Tokens};
use crate::{claims, delegation};

const MAX_TOKEN_BYTES: usize = 16 << 10;
/// Anyone can send tokens, so only this many refusals a minute are logged. The audit log has them all.
const MAX_LOGGED: u32 = 30;

/// What a request says about its sender.
pub enum Credentials {
    /// The peer's address grants no rights, since a proxy on this machine would make every client look local.
    Network { peer: IpAddr, token: Option<String>, agent: Option<String>, relayed: Option<Relayed> },
    /// Only the server's own user can open the local socket.
    Local { admin: bool, agent: Option<String> },
}

pub struct Authenticator {
    pub exposure: Exposure,
    pub tokens: Tokens,
    pub accounts: Accounts,
    issuer: Issuer,
    /// The present minute, and how many tokens were refused in it.
    refused: Mutex<(i64, u32)>,
}

impl Authenticator {
    pub fn open(data_dir: &Path, exposure: Exposure) -> std::result::Result<Self, String> {
        Ok(Self {
            exposure,
            tokens: Tokens::open(data_dir)?,
            accounts: Accounts::default(),
            issuer: Issuer::default(),
            refused: Mutex::default(),
        })
    }

    /// Whether anyone could sign in at present.
    pub fn has_credentials(&self, config: &Config) -> bool {
        config.auth.has_outside_sign_in() || self.tokens.any_active()
    }

    /// Whether [`Self::identify`] may have to wait for an issuer or a directory.
    pub fn may_block(&self, config: &Config) -> bool {
        config.auth.has_outside_sign_in() || self.tokens.any_bound()
    }

    /// Whether requests from the network need a token.
    pub fn mode(&self, config: &Config) -> AuthMode {
        let is_published = config
            .public_url
            .as_deref()
            .and_then(ymem_config::host_of)
            .is_some_and(|host| !ymem_config::is_loopback(host));
        let wants_tokens =
            self.exposure.networked || is_published || config.auth.has_outside_sign_in() || self.tokens.any();
        match config.auth.mode {
            _ if self.exposure.no_auth => AuthMode::None,
            Some(mode) => mode,
            None if wants_tokens => AuthMode::Token,
            None => AuthMode::None,
        }
    }

    /// A request with no token, where one is needed, is from a [`Rank::Stranger`].
    pub fn identify(&self, config: &Config, mut credentials: Credentials) -> Result<Caller> {
        let relayed = if let Credentials::Network { relayed, .. } = &mut credentials { relayed.take() } else { None };
        let sender = self.sender(config, credentials)?;
        match relayed {
            Some(relayed) => delegation::receive(&self.accounts, config, sender, relayed),
            None => Ok(sender),
        }
    }

    fn sender(&self, config: &Config, credentials: Credentials) -> Result<Caller> {
        let declared =
            |agent: Option<String>| agent.filter(|id| !id.trim().is_empty()).map(|id| parse_agent(&id)).transpose();
        let as_declared = |agent: Option<AgentId>, rank, peer| {
            let groups = agent.as_ref().map(|agent| self.tokens.groups_of(agent)).unwrap_or_default();
            Caller { agent, groups, rank, peer, ..Caller::default() }
        };
        match credentials {
            Credentials::Local { admin, agent } => {
                Ok(as_declared(declared(agent)?, if admin { Rank::Admin } else { Rank::Operator }, None))
            }
            Credentials::Network { peer, agent, .. } if self.mode(config) == AuthMode::None => {
                Ok(as_declared(declared(agent)?, Rank::Operator, Some(peer)))
            }
            Credentials::Network { peer, token: None, .. } => Ok(Caller { peer: Some(peer), ..Caller::default() }),
            Credentials::Network { peer, token: Some(token), agent, .. } => {
                let verified = self.verify(config, &token).map_err(|rejection| self.log(peer, rejection))?;
                let caller = Caller { peer: Some(peer), ..verified };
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

    /// The token's header only decides whether the issuer's keys or ymem's own are tried. Each check then insists on
    /// its own algorithms.
    pub fn verify(&self, config: &Config, token: &str) -> std::result::Result<Caller, Rejection> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(unauthorized("is over 16 KB"));
        }
        match (&config.auth.oidc, Jwt::parse(token)) {
            (Some(oidc), Some(parsed)) if !parsed.is_symmetric() => {
                let caller = self.issuer.verify(oidc, &parsed)?;
                let account = claims::account(oidc, &parsed.claims);
                Ok(account.and_then(|name| self.accounts.bind(config, caller.clone(), name, None)).unwrap_or(caller))
            }
            (Some(_), None) => Err(Rejection::new(
                "is malformed",
                "it is not a signed JWT",
                "have the issuer give access tokens as JWTs, not as opaque or encrypted ones",
            )),
            _ => {
                let holder = self.tokens.verify(token)?;
                let caller = self.with_account(config, holder);
                caller.ok_or_else(|| unauthorized("is bound to an account that is disabled or gone"))
            }
        }
    }

    /// `None` if the holder's token is bound to an account that is disabled or gone.
    fn with_account(&self, config: &Config, (caller, binding): Holder) -> Option<Caller> {
        let Some(binding) = binding else { return Some(caller) };
        self.accounts.bind(config, caller, &binding.account, Some(&binding.id))
    }

    /// The `Caller` that this agent's requests would have. Without a token, it is the person who signs in as that id.
    pub fn caller_for(&self, config: &Config, agent: AgentId) -> Result<Caller> {
        let (caller, binding) = self.tokens.holder_for(agent.clone());
        let person = || {
            let found = self.accounts.find(config, agent.as_str()).ok()?;
            (self.tokens.agent_for(&found).ok()? == agent).then_some(found)
        };
        let binding = binding.or_else(|| config.auth.ldap.as_ref().and_then(|_| person()));
        let gone =
            || Refusal::new(Code::NotFound, format!("{agent} has no access, as its account is disabled or gone"));
        self.with_account(config, (caller, binding)).ok_or_else(gone)
    }

    /// The groups that the sources list and nobody is in. An issuer's groups are not known before its users call.
    pub fn unused_groups(&self, config: &Config) -> Vec<Group> {
        let mut unused: Vec<Group> = Vec::new();
        for member in config.sources.iter().flat_map(|source| source.members()).filter(|_| config.auth.oidc.is_none()) {
            if let Member::Group(group) = member
                && !unused.iter().any(|other| other.is(group))
            {
                unused.push(group.clone());
            }
        }
        for agent in self.tokens.list().iter().filter_map(|token| token.agent.parse::<AgentId>().ok()) {
            // Without LDAP, the groups of a bound token come from the system, which answers at once.
            let groups = match (&config.auth.ldap, unused.is_empty()) {
                (None, false) => self.caller_for(config, agent).map(|caller| caller.groups).unwrap_or_default(),
                _ => self.tokens.groups_of(&agent),
            };
            unused.retain(|listed| !groups.iter().any(|own| own.is(listed)));
        }
        if let Some(ldap) = &config.auth.ldap {
            unused.retain(|group| self.accounts.directory.lacks_group(ldap, &group.to_string()));
        }
        unused
    }

    fn log(&self, peer: IpAddr, Rejection { refusal, cause, fix }: Rejection) -> Refusal {
        let this_minute = now_seconds() / 60;
        let (minute, count) = &mut *self.refused.lock();
        *count = if *minute == this_minute { count.saturating_add(1) } else { 1 };
        *minute = this_minute;
        if *count <= MAX_LOGGED {
            let cause: String = cause.chars().take(500).collect();
            tracing::warn!(%peer, cause = %one_line(&cause), fix, "refused a token");
        }
        refusal
    }
}
