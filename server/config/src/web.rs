//! How ymem calls other servers.

use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use rustls::CertificateError;
use ureq::Proxy;
use ureq::tls::{RootCerts, TlsConfig};

use crate::variable;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Builds an HTTP client for `url` that trusts the system's certificates. It returns 4xx and 5xx responses as
/// responses, not as errors.
pub fn web_client(url: &str, timeout: Option<Duration>) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(crate::crypto()))
        .build();
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        .https_only(url.starts_with("https://"))
        .tls_config(tls)
        .proxy(proxy_for(url))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_global(timeout)
        .build()
        .new_agent()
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
pub fn web_failure(error: &ureq::Error) -> String {
    let tls_error = match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref().and_then(|cause| cause.downcast_ref()),
        _ => None,
    };
    let Some(rustls::Error::InvalidCertificate(fault)) = tls_error else { return error.to_string() };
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
        _ => return error.to_string(),
    };
    format!("its certificate {advice}")
}
