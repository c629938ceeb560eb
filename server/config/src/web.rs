//! How ymem calls other servers.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use rustls::CertificateError;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::{self, PemObject};
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Error, Proxy, Timeout};

use crate::variable;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEPT_CONNECTIONS: usize = 64;

/// Builds an HTTP client for `url` that trusts the system's certificates. It returns 4xx and 5xx responses as
/// responses, not as errors.
pub fn web_client(url: &str, timeout: Option<Duration>) -> Agent {
    builder(url, RootCerts::PlatformVerifier).timeout_global(timeout).build().new_agent()
}

/// The settings of a `web_client` that trusts only `ca_file`, if there is one.
pub fn web_client_trusting(url: &str, ca_file: Option<&Path>) -> Result<ConfigBuilder<AgentScope>, String> {
    let Some(file) = ca_file else { return Ok(builder(url, RootCerts::PlatformVerifier)) };
    let authorities = authorities_in(file)?.into_iter().map(|own| ureq::tls::Certificate::from_der(&own).to_owned());
    Ok(builder(url, RootCerts::from(authorities)))
}

/// Two clients for one server. Neither follows a redirect, which could have a secret sent to a host that the config does
/// not name.
pub struct Connections {
    /// It keeps its connections, which the server may close just as a request is sent.
    keeping: Agent,
    /// It has a new connection for each request.
    fresh: Agent,
}

impl Connections {
    pub fn new(settings: impl Fn() -> Result<ConfigBuilder<AgentScope>, String>) -> Result<Self, String> {
        let agent = |kept: usize| {
            let settings = settings()?.max_redirects(0).max_idle_connections(kept).max_idle_connections_per_host(kept);
            Ok::<_, String>(settings.build().new_agent())
        };
        Ok(Self { keeping: agent(KEPT_CONNECTIONS)?, fresh: agent(0)? })
    }

    /// A request that `is_repeatable` is sent again if it meets a closed connection. Any other gets a new one.
    pub fn send<T>(&self, is_repeatable: bool, send: impl Fn(&Agent) -> Result<T, Error>) -> Result<T, Error> {
        match is_repeatable.then(|| send(&self.keeping)) {
            Some(Err(Error::Io(_))) | None => send(&self.fresh),
            Some(outcome) => outcome,
        }
    }
}

/// Whether the server may have got a request that has failed in this way.
pub fn may_have_arrived(error: &Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        Error::Io(error) => matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof),
        Error::Timeout(Timeout::Resolve | Timeout::Connect) => false,
        other => matches!(other, Error::Timeout(_) | Error::Protocol(_) | Error::BodyExceedsLimit(_)),
    }
}

/// The certificates in a `ca_file`.
pub fn authorities_in(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let found = read.and_then(|found| if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) });
    found.map_err(|error| format!("its ca_file cannot be used ({error}); give a readable PEM file of certificates"))
}

fn builder(url: &str, roots: RootCerts) -> ConfigBuilder<AgentScope> {
    let tls =
        TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(Arc::new(crate::crypto())).build();
    Agent::config_builder()
        .http_status_as_error(false)
        .https_only(url.starts_with("https://"))
        .tls_config(tls)
        .proxy(proxy_for(url))
        .timeout_connect(Some(CONNECT_TIMEOUT))
}

/// The proxy that curl would use, and none for loopback. ureq's own choice ignores the URL's scheme.
fn proxy_for(url: &str) -> Option<Proxy> {
    if crate::host_of(url).is_some_and(crate::is_loopback) {
        return None;
    }
    let setting = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
    let own = if url.starts_with("https://") { "https_proxy" } else { "http_proxy" };
    let address = setting(own).or_else(|| setting("all_proxy"))?;
    let exempt = setting("no_proxy").unwrap_or_default();
    // The matcher reads `*` as any name, where curl reads it as any address too.
    if exempt.trim() == "*" {
        return None;
    }
    Matcher::builder().all(&address).no(exempt).build().intercept(&url.parse().ok()?)?;
    Proxy::new(&address).ok()
}

/// Why a request failed. For a certificate that is refused, it also says what to do.
pub fn web_failure(error: &Error) -> String {
    tls_error(error).and_then(certificate_failure).unwrap_or_else(|| error.to_string())
}

/// Whether a request failed because the server's certificate was refused.
pub fn is_untrusted(error: &Error) -> bool {
    matches!(tls_error(error), Some(rustls::Error::InvalidCertificate(_)))
}

fn tls_error(error: &Error) -> Option<&rustls::Error> {
    match error {
        Error::Rustls(error) => Some(error),
        Error::Io(error) => error.get_ref()?.downcast_ref(),
        _ => None,
    }
}

/// What is wrong with a server's certificate, and what to do. `None` if there is no advice.
pub fn certificate_failure(error: &rustls::Error) -> Option<String> {
    let rustls::Error::InvalidCertificate(fault) = error else { return None };
    // rustls has no variant for these two, and keeps only its verifier's own error.
    let is_called = |name: &str| format!("{fault:?}").contains(name);
    let advice = match fault {
        _ if is_called("CaUsedAsEndEntity") => {
            "is marked as an authority's, as `openssl req -x509` does by default; make it again with \
             `-addext basicConstraints=critical,CA:FALSE`"
        }
        _ if is_called("UnsupportedCertVersion") => {
            "is of version 1, which names no host; make it again with `-addext subjectAltName=DNS:NAME`"
        }
        CertificateError::UnknownIssuer => {
            "is self-signed, or from an authority that this machine does not trust; add that to the system's \
             certificates, or on Linux set SSL_CERT_FILE to its file"
        }
        _ => return None,
    };
    Some(format!("its certificate {advice}"))
}
