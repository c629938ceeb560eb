//! The config's `auth.ldap`: the directory that knows people, their passwords and their groups.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::fields::{Fields, Read};
use crate::{Group, is_loopback, without_port};

#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct Ldap {
    pub url: String,
    /// Where accounts and groups are searched.
    pub base: String,
    /// The account with which ymem searches. `None` searches anonymously.
    pub bind_dn: Option<String>,
    pub password_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub admin_group: Option<Group>,
}

impl Ldap {
    /// Whether the connection begins in the clear and then starts TLS. Only on loopback may it stay in the clear.
    pub fn starts_tls(&self) -> bool {
        let is_guarded = |host: &str| !is_loopback(without_port(host)) || self.ca_file.is_some();
        self.url.strip_prefix("ldap://").is_some_and(is_guarded)
    }
}

pub(crate) fn parse(mut fields: Fields<'_>, folder: &Path) -> Read<Ldap> {
    let url = fields.string("url")?.unwrap_or_default().trim().trim_end_matches('/').to_owned();
    let base = fields.string("base")?.filter(|base| base.contains('='));
    let bind_dn = fields.string("bind_dn")?;
    let password_file = fields.path("password_file", folder)?;
    let ca_file = fields.path("ca_file", folder)?;
    let admin_group = fields.string("admin_group")?.map(|group| group.parse()).transpose();
    let admin_group = admin_group.map_err(|problem: String| fields.problem("admin_group", problem))?;
    fields.finish(&[])?;
    let host = url.strip_prefix("ldaps://").or(url.strip_prefix("ldap://")).unwrap_or_default();
    if host.is_empty() || host.contains(['@', '/', ' ']) {
        return Err(fields.problem("url", "must be an address such as \"ldaps://dc.example.com\""));
    }
    let base = base.ok_or_else(|| fields.problem("base", "must say where to search, such as \"dc=example,dc=com\""))?;
    if bind_dn.is_some() != password_file.is_some() {
        return Err(fields.problem("bind_dn", "goes with password_file; set both or neither"));
    }
    Ok(Ldap { url, base, bind_dn, password_file, ca_file, admin_group })
}
