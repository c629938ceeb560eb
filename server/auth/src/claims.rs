//! From the claims of a token that the outside issuer has signed to a [`Caller`].

use serde_json::Value;
use ymem_config::{AgentId, Group, Names, Oidc};
use ymem_model::time::{self, now_seconds};
use ymem_model::{Code, Refusal};
use ymem_store::Version;

use crate::caller::{Caller, Rank};
use crate::rejection::{REQUIRED_SCOPES, Rejection};

const CLOCK_SKEW_SECONDS: f64 = 30.0;
const HASH_DIGITS: usize = 16;

pub fn caller(oidc: &Oidc, claims: &Value) -> Result<Caller, Rejection> {
    check_addressee(oidc, claims)?;
    let name = claim(claims, &oidc.agent_claim).as_str().filter(|name| !name.trim().is_empty());
    let agent = name.and_then(|name| agent_for(name, oidc.names));
    check_time(claims).map_err(|rejection| rejection.with_holder(&agent))?;
    check_scopes(oidc, claims)?;
    let agent = agent.ok_or_else(|| {
        let present: Vec<&String> = claims.as_object().into_iter().flat_map(|claims| claims.keys()).collect();
        let summary = format!("has no claim {:?}", oidc.agent_claim);
        Rejection::new(&summary, format_args!("it has {present:?}"), "set auth.oidc.agent_claim to one of those")
    })?;
    let groups: Vec<Group> =
        texts(claim(claims, &oidc.groups_claim)).flat_map(|name| groups_for(name, oidc.names)).collect();
    let is_admin = oidc.admin_group.as_ref().is_some_and(|admins| groups.iter().any(|group| group.is(admins)));
    let rank = if is_admin { Rank::Admin } else { Rank::Member };
    Ok(Caller { agent: Some(agent), groups, rank, ..Caller::default() })
}

/// The directory account that the issuer vouches for. A name such as `OTHER\ann` may be of another domain.
pub fn account<'a>(oidc: &Oidc, claims: &'a Value) -> Option<&'a str> {
    claim(claims, oidc.account_claim.as_ref()?).as_str().filter(|name| !name.contains('\\'))
}

fn check_addressee(oidc: &Oidc, claims: &Value) -> Result<(), Rejection> {
    if !texts(&claims["iss"]).any(|issuer| issuer == oidc.issuer) {
        let detail = format!("its iss is {}, not {:?}", claims["iss"], oidc.issuer);
        return Err(Rejection::new("is from another issuer", detail, "set auth.oidc.issuer to exactly its iss"));
    }
    if !texts(&claims["aud"]).any(|audience| audience == oidc.audience) {
        let detail = format!("its aud is {}, without {:?}", claims["aud"], oidc.audience);
        let fix =
            "have the issuer add auth.oidc.audience to its tokens; in Keycloak, give the client an Audience mapper";
        return Err(Rejection::new("is for another audience", detail, fix));
    }
    Ok(())
}

fn check_time(claims: &Value) -> Result<(), Rejection> {
    let now = now_seconds() as f64;
    let fix = "sign in again, and check the clocks of this machine and the issuer";
    let expiry = claims["exp"].as_f64();
    let expiry = expiry.ok_or_else(|| Rejection::new("lacks an expiry", "no exp", "have the issuer set a lifetime"))?;
    if expiry < now - CLOCK_SKEW_SECONDS {
        return Err(Rejection::new(
            "has expired",
            format_args!("it was valid until {}", time::show(expiry as i64)),
            fix,
        ));
    }
    let start = &claims["nbf"];
    if !start.is_null() && start.as_f64().is_none_or(|start| start > now + CLOCK_SKEW_SECONDS) {
        return Err(Rejection::new("is not valid yet", format_args!("its nbf is {start}, and it is now {now}"), fix));
    }
    Ok(())
}

/// Most issuers list a token's scopes in `scope`. Entra ID and Okta use `scp`.
fn check_scopes(oidc: &Oidc, claims: &Value) -> Result<(), Rejection> {
    let granted: Vec<&str> =
        texts(&claims["scope"]).chain(texts(&claims["scp"])).flat_map(|list| list.split(' ')).collect();
    let Some(missing) = oidc.required_scopes.iter().find(|scope| !granted.contains(&scope.as_str())) else {
        return Ok(());
    };
    let refusal = Refusal::new(Code::Forbidden, format!("the token lacks the scope {missing}; sign in again with it"));
    Err(Rejection {
        refusal: refusal.with(REQUIRED_SCOPES, &oidc.required_scopes),
        cause: format!("the token lacks the scope {missing}: it has {granted:?}"),
        fix: "let the client ask the issuer for that scope, or change auth.oidc.required_scopes",
    })
}

/// A claim by its name, or by a path with dots such as `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |value, key| &value[key]))
}

/// The texts of a claim that is one text or a list.
fn texts(claim: &Value) -> impl Iterator<Item = &str> {
    claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice).iter().filter_map(Value::as_str)
}

/// The agent id of one of myMemory's users, whose names may be in any script.
pub fn agent_for_user(name: &str) -> Option<AgentId> {
    agent_for(name, Names::Folded)
}

/// The agent id for a name in a token. A name that is not a valid id, such as an email address, is sanitised and gets a
/// hash, so that similar names stay distinct.
fn agent_for(name: &str, names: Names) -> Option<AgentId> {
    // A name with a dot is hashed although it is a valid id, since private folders exist under those hashed ids.
    let plain = name.parse::<AgentId>().ok().filter(|_| !name.contains('.'));
    plain
        .filter(|id| names == Names::Folded || (id.as_str() == name && !looks_made(name)))
        .or_else(|| made_id(name, name))
}

/// A name that ends as a made id does is hashed too, or it could be chosen to equal another person's id.
pub(crate) fn looks_made(id: &str) -> bool {
    let end = id.rsplit('-').next().unwrap_or_default();
    end.len() == HASH_DIGITS && end.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// An id that shows `name`, and differs for each `distinction`.
pub(crate) fn made_id(name: &str, distinction: &str) -> Option<AgentId> {
    let readable: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(40).collect();
    let hash = Version::of(distinction.as_bytes()).to_string();
    format!("{readable}-{hash:.HASH_DIGITS$}").trim_start_matches('-').parse().ok()
}

/// With exact names, Keycloak's path `/finance` is also the group `finance`. `/sales/finance` never is.
fn groups_for(name: &str, names: Names) -> Vec<Group> {
    let parse = |name: &str| format!("@{name}").parse::<Group>().ok();
    match names {
        Names::Folded => parse(name).into_iter().collect(),
        Names::Exact => [Some(name), name.strip_prefix('/')]
            .into_iter()
            .flatten()
            .filter_map(parse)
            .map(Group::case_sensitive)
            .collect(),
    }
}
