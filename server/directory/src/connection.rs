//! A connection to an LDAP server, over TLS.

use std::sync::Arc;
use std::time::Duration;

use ldap3::{LdapConn, LdapConnSettings, LdapError, Scope, SearchEntry};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use ymem_config::Ldap;

const TIMEOUT: Duration = Duration::from_secs(5);
const INVALID_CREDENTIALS: u32 = 49;

/// Its errors are sentences for an admin.
pub(crate) struct Connection {
    inner: LdapConn,
    pub base: String,
}

/// An entry, whose attributes are found in any letter case, and whether or not they are text.
pub(crate) struct Entry(SearchEntry);

impl Entry {
    pub fn dn(&self) -> &str {
        &self.0.dn
    }

    pub fn bytes<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
        let texts = self.0.attrs.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(name));
        let others = self.0.bin_attrs.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(name));
        let texts = texts.flat_map(|(_, values)| values).map(String::as_bytes);
        texts.chain(others.flat_map(|(_, values)| values).map(Vec::as_slice))
    }

    pub fn texts<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.bytes(name).filter_map(|bytes| str::from_utf8(bytes).ok())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.texts(name).next().map(str::to_owned)
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.texts(name).next()?.parse().ok()
    }
}

impl Connection {
    pub fn open(settings: &Ldap) -> Result<Self, String> {
        let options = LdapConnSettings::new().set_conn_timeout(TIMEOUT).set_starttls(settings.starts_tls());
        let is_encrypted = settings.starts_tls() || settings.url.starts_with("ldaps://");
        let options = if is_encrypted { options.set_config(Arc::new(tls(settings)?)) } else { options };
        let inner = LdapConn::with_settings(options, &settings.url).map_err(away)?;
        Ok(Self { inner, base: settings.base.clone() })
    }

    /// False if the server refuses the name or the password.
    pub fn bind(&mut self, dn: &str, password: &str) -> Result<bool, String> {
        // LDAP takes an empty password for an anonymous bind, which succeeds.
        if password.is_empty() {
            return Ok(false);
        }
        match self.inner.with_timeout(TIMEOUT).simple_bind(dn, password).map_err(away)? {
            result if result.rc == INVALID_CREDENTIALS => Ok(false),
            result => {
                result.success().map(|_| true).map_err(|error| format!("the directory refuses to sign in ({error})"))
            }
        }
    }

    /// Searches all below the base.
    pub fn search(&mut self, filter: &str, attributes: &[&str]) -> Result<Vec<Entry>, String> {
        self.search_in(&self.base.clone(), Scope::Subtree, filter, attributes)
    }

    /// Reads one entry. Active Directory works some attributes out only for such a search.
    pub fn read(&mut self, dn: &str, attributes: &[&str]) -> Result<Option<Entry>, String> {
        Ok(self.search_in(dn, Scope::Base, "(objectClass=*)", attributes)?.pop())
    }

    fn search_in(&mut self, base: &str, scope: Scope, filter: &str, attributes: &[&str]) -> Result<Vec<Entry>, String> {
        let answer = self.inner.with_timeout(TIMEOUT).search(base, scope, filter, attributes).map_err(away)?;
        let refused = |error| format!("the directory refuses a search ({error}); check auth.ldap.base and bind_dn");
        let (found, _) = answer.success().map_err(refused)?;
        Ok(found.into_iter().filter(|entry| !entry.is_ref()).map(SearchEntry::construct).map(Entry).collect())
    }
}

fn tls(settings: &Ldap) -> Result<ClientConfig, String> {
    let builder =
        ClientConfig::builder_with_provider(Arc::new(ymem_config::crypto())).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    let Some(file) = &settings.ca_file else {
        return Ok(builder.with_platform_verifier().map_err(|error| error.to_string())?.with_no_client_auth());
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        ymem_config::authorities_in(file).map_err(|problem| format!("auth.ldap: {problem}"))?,
    );
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

fn away(error: LdapError) -> String {
    let tls_error = match &error {
        LdapError::Rustls { source } => Some(source),
        LdapError::Io { source } => source.get_ref().and_then(|cause| cause.downcast_ref::<rustls::Error>()),
        _ => None,
    };
    match tls_error {
        Some(error) => {
            let cause = ymem_config::certificate_failure(error).unwrap_or_else(|| error.to_string());
            format!("the directory is not trusted: {cause}; check auth.ldap.ca_file, and the name in its url")
        }
        None => format!("the directory does not answer ({error}); check auth.ldap.url, and that its server runs"),
    }
}
