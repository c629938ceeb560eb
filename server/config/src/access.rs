//! The settings that decide who gets in: `auth` and `audit`.

use std::path::Path;

use serde::Serialize;

use crate::fields::{Fields, Read};
use crate::{Group, Ldap, is_secure, ldap};

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AuthMode {
    None,
    Token,
}

#[derive(Clone, Default, PartialEq, Debug, Serialize)]
pub struct Auth {
    /// If `None`, the mode depends on the address that the server listens on, and on whether there are tokens.
    pub mode: Option<AuthMode>,
    pub oidc: Option<Oidc>,
    pub ldap: Option<Ldap>,
}

/// An outside issuer whose tokens are accepted beside ymem's own.
#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct Oidc {
    pub issuer: String,
    pub audience: String,
    /// If `None`, the URL is read from the issuer's discovery document.
    pub jwks_url: Option<String>,
    pub agent_claim: String,
    pub groups_claim: String,
    /// The claim that names a caller's directory account. Without it, no caller is bound to one.
    pub account_claim: Option<String>,
    pub admin_group: Option<Group>,
    /// What clients are told to ask for. It is not checked.
    pub scopes: Vec<String>,
    /// A token must have all of these.
    pub required_scopes: Vec<String>,
    pub names: Names,
}

/// How an issuer's subjects and groups map to ids.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Names {
    /// Names that differ only in case are the same.
    Folded,
    /// Names that differ at all are different.
    Exact,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
pub struct Audit {
    pub days: u32,
    pub searches: bool,
}

impl Auth {
    /// Whether people can sign in without a token from an admin.
    pub fn has_outside_sign_in(&self) -> bool {
        self.oidc.is_some() || self.ldap.is_some()
    }
}

pub(crate) fn auth(parent: &mut Fields<'_>, base: &Path) -> Read<Auth> {
    let Some(mut fields) = parent.object("auth")? else { return Ok(Auth::default()) };
    let mode = match fields.string("mode")?.as_deref() {
        None => None,
        Some("none") => Some(AuthMode::None),
        Some("token") => Some(AuthMode::Token),
        Some(_) => return Err(fields.problem("mode", "must be \"none\" or \"token\"")),
    };
    let oidc = fields.object("oidc")?.map(oidc).transpose()?;
    let ldap = fields.object("ldap")?.map(|fields| ldap::parse(fields, base)).transpose()?;
    fields.finish(&[])?;
    Ok(Auth { mode, oidc, ldap })
}

fn oidc(mut fields: Fields<'_>) -> Read<Oidc> {
    let mut secure_url = |key| match fields.url(key)? {
        Some(url) if !is_secure(&url) => {
            Err(fields.problem(key, "must use https, or anyone on the network could supply keys"))
        }
        url => Ok(url),
    };
    let issuer = secure_url("issuer")?;
    let jwks_url = secure_url("jwks_url")?;
    let audience = fields.string("audience")?.filter(|audience| !audience.trim().is_empty());
    let admin_group = fields.string("admin_group")?.map(|group| group.parse()).transpose();
    let names = match fields.string("names")?.as_deref() {
        None | Some("folded") => Names::Folded,
        Some("exact") => Names::Exact,
        Some(_) => return Err(fields.problem("names", "must be \"folded\" or \"exact\"")),
    };
    let required_scopes = fields.strings("required_scopes")?.unwrap_or_default();
    let is_scope =
        |scope: &String| !scope.is_empty() && scope.chars().all(|c| c.is_ascii_graphic() && !"\"\\".contains(c));
    if !required_scopes.iter().all(is_scope) {
        return Err(fields.problem("required_scopes", "must list one scope in each text, such as [\"ymem.use\"]"));
    }
    let agent_claim = fields.string("agent_claim")?.unwrap_or_else(|| "sub".to_owned());
    let groups_claim = fields.string("groups_claim")?.unwrap_or_else(|| "groups".to_owned());
    let account_claim = fields.string("account_claim")?;
    let admin_group = admin_group.map_err(|problem: String| fields.problem("admin_group", problem))?;
    let scopes = fields.strings("scopes")?.unwrap_or_default();
    // `finish` runs before the check for missing keys, because a missing key is most likely a misspelt one.
    fields.finish(&[])?;
    let missing = |key: &str| fields.problem(key, "is missing; set issuer and audience together");
    let issuer = issuer.ok_or_else(|| missing("issuer"))?;
    let audience = audience.ok_or_else(|| missing("audience"))?;
    Ok(Oidc {
        issuer,
        audience,
        jwks_url,
        agent_claim,
        groups_claim,
        account_claim,
        admin_group,
        scopes,
        required_scopes,
        names,
    })
}

pub(crate) fn audit(parent: &mut Fields<'_>) -> Read<Audit> {
    let mut audit = Audit { days: 90, searches: false };
    if let Some(mut fields) = parent.object("audit")? {
        audit.days = fields.integer("days", 1..=36_500)?.unwrap_or(audit.days);
        audit.searches = fields.boolean("searches")?.unwrap_or(audit.searches);
        fields.finish(&[])?;
    }
    Ok(audit)
}
