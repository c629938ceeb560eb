//! How ymem calls other servers.

use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

/// Builds an HTTP client for `url` that trusts the system's certificates and uses no proxy for loopback addresses. It
/// returns 4xx and 5xx responses as responses, not as errors.
pub fn web_client(url: &str, timeout: Option<Duration>) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(crate::crypto()))
        .build();
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .https_only(url.starts_with("https://"))
        .tls_config(tls)
        .timeout_global(timeout);
    let is_local = crate::host_of(url).is_some_and(crate::is_loopback);
    if is_local { config.proxy(None) } else { config }.build().new_agent()
}
