//! ymem's own tokens: one for each agent, signed with a key that stays in the data folder.
//!
//! A token holds only its agent and a random id. What it grants is looked up on every request, so a
//! revocation takes effect at once. A person's session is a short-lived token that names their account instead.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use ymem_config::{AgentId, Group};
use ymem_model::time::{self, now_seconds};
use ymem_model::{Code, Issued, Refusal, Result, TokenArgs, TokenInfo};
use ymem_store::{Binding, Grant, StoreError, TokenFile};

use crate::caller::{Caller, Rank, parse_agent};
use crate::claims::{looks_made, made_id};
use crate::rejection::{Rejection, rejected, unauthorized};

const ALGORITHM: Algorithm = Algorithm::HS256;
/// The value of both the issuer and the audience claim.
const NAME: &str = "ymem";
const DEFAULT_LIFE: &str = "90d";
const SESSION_SECONDS: i64 = 12 * 3600;
const LONGEST_LIFE_SECONDS: i64 = 100 * 365 * 86_400;

#[derive(Serialize, Deserialize)]
struct Claims {
    iss: String,
    aud: String,
    sub: String,
    jti: String,
    iat: i64,
    exp: i64,
    /// Only a session has it. Its `sub` is then the account's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    account_id: Option<String>,
}

/// Who holds a token, before the directory is asked about the account that it is bound to.
pub(crate) type Holder = (Caller, Option<Binding>);

#[derive(Default)]
struct Known {
    key: Vec<u8>,
    grants: BTreeMap<String, Grant>,
}

pub struct Tokens {
    /// The path of `tokens.db`, which is created with the first token.
    path: PathBuf,
    known: ArcSwap<Known>,
    changing: Mutex<()>,
}

fn is_active(grant: &Grant) -> bool {
    grant.revoked_at.is_none() && grant.expires_at > now_seconds()
}

fn groups(grant: &Grant) -> Vec<Group> {
    grant.groups.iter().filter_map(|group| format!("@{group}").parse().ok()).collect()
}

fn holder(agent: AgentId, grant: Option<&Grant>) -> Holder {
    let rank = if grant.is_some_and(|grant| grant.admin) { Rank::Admin } else { Rank::Member };
    let may_delegate = grant.is_some_and(|grant| grant.delegate);
    let caller = Caller {
        agent: Some(agent),
        groups: grant.map(groups).unwrap_or_default(),
        rank,
        may_delegate,
        ..Caller::default()
    };
    (caller, grant.and_then(|grant| grant.binding.clone()))
}

fn describe(grant: &Grant) -> TokenInfo {
    let state = if grant.revoked_at.is_some() {
        "revoked"
    } else if is_active(grant) {
        "active"
    } else {
        "expired"
    };
    TokenInfo {
        agent: grant.agent.clone(),
        account: grant.binding.as_ref().map(|binding| binding.account.clone()),
        groups: grant.groups.clone(),
        admin: grant.admin,
        delegate: grant.delegate,
        state: state.to_owned(),
        issued_at: time::show(grant.issued_at),
        expires_at: time::show(grant.expires_at),
        days_left: ((grant.expires_at - now_seconds()) / 86_400).max(0),
    }
}

fn random<const N: usize>() -> ymem_store::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map(|()| bytes).map_err(|error| StoreError::Io(error.to_string()))
}

fn unstored(error: StoreError) -> Refusal {
    Refusal::new(Code::Storage, format!("cannot change tokens.db: {error}"))
}

impl Tokens {
    /// A file that cannot be read stops the server, since going on without it could switch tokens off.
    pub fn open(data_dir: &Path) -> std::result::Result<Self, String> {
        let tokens = Self { path: data_dir.join("tokens.db"), known: ArcSwap::default(), changing: Mutex::default() };
        if tokens.path.try_exists().unwrap_or(true) {
            tokens.load().map_err(|error| {
                let next = if matches!(error, StoreError::Damaged(_)) {
                    "; restore it, or remove it and issue all tokens anew"
                } else {
                    ""
                };
                format!("cannot open {}: {error}{next}", tokens.path.display())
            })?;
        }
        Ok(tokens)
    }

    fn load(&self) -> ymem_store::Result<TokenFile> {
        let file = TokenFile::open(&self.path)?;
        let grants = file.grants()?.into_iter().map(|grant| (grant.agent.clone(), grant)).collect();
        self.known.store(Arc::new(Known { key: file.key(&random::<64>()?)?, grants }));
        Ok(file)
    }

    /// Stores what `change` makes of an agent's grant.
    fn change(&self, agent: &AgentId, change: impl FnOnce(Option<&Grant>) -> Result<Grant>) -> Result<Grant> {
        let _changing = self.changing.lock();
        let grant = change(self.known.load().grants.get(agent.as_str()))?;
        self.load().and_then(|file| file.put(&grant)).and_then(|()| self.load()).map_err(unstored)?;
        Ok(grant)
    }

    /// Whether any token has been issued, including revoked and expired ones.
    pub fn any(&self) -> bool {
        !self.known.load().grants.is_empty()
    }

    pub fn groups_of(&self, agent: &AgentId) -> Vec<Group> {
        self.known.load().grants.get(agent.as_str()).filter(|grant| is_active(grant)).map(groups).unwrap_or_default()
    }

    pub(crate) fn verify(&self, token: &str) -> std::result::Result<Holder, Rejection> {
        let known = self.known.load();
        if known.key.is_empty() {
            return Err(unauthorized("was not signed for this server"));
        }
        let mut validation = Validation::new(ALGORITHM);
        // The expiry is checked below, where the holder is known.
        validation.validate_exp = false;
        validation.set_issuer(&[NAME]);
        validation.set_audience(&[NAME]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        let decoded = DecodingKey::from_secret(&known.key)
            .and_then(|key| jsonwebtoken::decode::<Claims>(token, &key, &validation));
        let claims = decoded.map_err(rejected)?.claims;
        if claims.exp < now_seconds() {
            return Err(unauthorized("has expired").with_holder(&claims.sub));
        }
        if let Some(id) = claims.account_id {
            let binding = Binding { account: claims.sub, id };
            let (caller, _) = holder(self.agent_for(&binding)?, None);
            return Ok((Caller { is_person: true, ..caller }, Some(binding)));
        }
        match known.grants.get(&claims.sub).filter(|grant| grant.id == claims.jti && grant.revoked_at.is_none()) {
            Some(grant) => Ok(holder(parse_agent(&grant.agent)?, Some(grant))),
            None => Err(unauthorized("was revoked or replaced").with_holder(&claims.sub)),
        }
    }

    /// A person's id is their account's name, unless that is no id or a token of someone else has it.
    pub(crate) fn agent_for(&self, binding: &Binding) -> Result<AgentId> {
        let known = self.known.load();
        let is_own = |grant: &Grant| grant.binding.as_ref().is_some_and(|own| own.id == binding.id);
        let is_free = |id: &AgentId| !looks_made(id.as_str()) && known.grants.get(id.as_str()).is_none_or(is_own);
        let agent = binding.account.parse().ok().filter(is_free).or_else(|| made_id(&binding.account, &binding.id));
        agent.ok_or_else(|| Refusal::new(Code::Internal, "no id can be made from the account's name"))
    }

    /// A token for a person who has just given their password. Nothing of it is stored.
    pub fn issue_session(&self, binding: Binding) -> Result<Issued> {
        if self.known.load().key.is_empty() {
            let _changing = self.changing.lock();
            self.load().map_err(unstored)?;
        }
        let now = now_seconds();
        let grant = Grant {
            agent: self.agent_for(&binding)?.to_string(),
            id: String::new(),
            groups: Vec::new(),
            admin: false,
            delegate: false,
            issued_at: now,
            expires_at: now + SESSION_SECONDS,
            revoked_at: None,
            binding: Some(binding.clone()),
        };
        self.sign(&grant, binding.account, Some(binding.id))
    }

    pub fn issue(&self, args: TokenArgs, binding: Option<Binding>) -> Result<Issued> {
        let agent = parse_agent(&args.agent)?;
        let now = now_seconds();
        let invalid = |problem: String| Refusal::new(Code::InvalidArgument, problem);
        if args.delegate && args.admin {
            return Err(invalid("a delegating token never makes an admin; leave --admin out".to_owned()));
        }
        let groups = args.groups.iter().map(|group| group.parse::<Group>().map(|group| group.to_string()));
        let groups = groups.collect::<std::result::Result<Vec<_>, _>>().map_err(invalid)?;
        let life = match args.expires.as_deref().unwrap_or(DEFAULT_LIFE) {
            "never" => LONGEST_LIFE_SECONDS,
            text => time::span_seconds(text)
                .filter(|seconds| (1..=LONGEST_LIFE_SECONDS).contains(seconds))
                .ok_or_else(|| invalid(format!("{text:?} is not a lifetime; use 30m, 12h, 90d, 1y or never")))?,
        };
        let grant = self.change(&agent, |old| {
            if old.is_some_and(is_active) && !args.force {
                return Err(Refusal::new(
                    Code::Exists,
                    format!("{agent} already has a token; pass --force to replace it, which ends the old one"),
                ));
            }
            let id = format!("{:032x}", u128::from_be_bytes(random().map_err(unstored)?));
            Ok(Grant {
                agent: agent.to_string(),
                id,
                groups,
                admin: args.admin,
                delegate: args.delegate,
                issued_at: now,
                expires_at: now + life,
                revoked_at: None,
                binding,
            })
        })?;
        self.sign(&grant, grant.agent.clone(), None)
    }

    fn sign(&self, grant: &Grant, sub: String, account_id: Option<String>) -> Result<Issued> {
        let claims = Claims {
            iss: NAME.into(),
            aud: NAME.into(),
            sub,
            jti: grant.id.clone(),
            iat: grant.issued_at,
            exp: grant.expires_at,
            account_id,
        };
        let token = EncodingKey::from_secret(&self.known.load().key)
            .and_then(|key| jsonwebtoken::encode(&Header::new(ALGORITHM), &claims, &key))
            .map_err(|error| Refusal::new(Code::Internal, format!("cannot sign the token: {error}")))?;
        Ok(Issued { token, info: describe(grant) })
    }

    pub fn revoke(&self, agent: &AgentId) -> Result<TokenInfo> {
        let grant = self.change(agent, |old| match old {
            Some(old) => Ok(Grant { revoked_at: old.revoked_at.or(Some(now_seconds())), ..old.clone() }),
            None => Err(Refusal::new(Code::NotFound, format!("{agent} has no token; see `ymem-config token list`"))),
        })?;
        Ok(describe(&grant))
    }

    pub fn list(&self) -> Vec<TokenInfo> {
        self.known.load().grants.values().map(describe).collect()
    }

    /// Who a request from this agent would be from.
    pub(crate) fn holder_for(&self, agent: AgentId) -> Holder {
        let known = self.known.load();
        let grant = known.grants.get(agent.as_str()).filter(|grant| is_active(grant));
        holder(agent, grant)
    }

    /// Whether a request with some token may be for a directory account.
    pub(crate) fn any_bound(&self) -> bool {
        self.known.load().grants.values().any(|grant| grant.binding.is_some() || grant.delegate)
    }

    pub fn has_active(&self, agent: &AgentId) -> bool {
        self.known.load().grants.get(agent.as_str()).is_some_and(is_active)
    }

    pub fn any_active(&self) -> bool {
        self.known.load().grants.values().any(is_active)
    }
}
