//! Reads hosts and web addresses as text. Nothing here uses the network.

use std::net::IpAddr;

/// The host of an `http` or `https` URL, without its port.
pub fn host_of(url: &str) -> Option<&str> {
    let authority =
        url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?.split(['/', '?', '#']).next()?;
    let is_plain = !authority.is_empty() && url.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
    (is_plain && !authority.contains('@')).then(|| without_port(authority))
}

pub fn without_port(host: &str) -> &str {
    host.rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(host, |(name, _)| name)
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}

/// Returns whether traffic to this URL is safe from tampering, because it uses HTTPS or a loopback address.
pub fn is_secure(url: &str) -> bool {
    host_of(url).is_some_and(|host| url.starts_with("https://") || is_loopback(host))
}

pub(crate) fn is_web_address(url: &str) -> bool {
    let has_scheme = url.starts_with("https://") || url.starts_with("http://");
    has_scheme && host_of(url).is_some() && url.parse::<ureq::http::Uri>().is_ok()
}

/// A ymem server's address, from one that may end in `/mcp`.
pub fn without_mcp(url: &str) -> &str {
    url.trim().trim_end_matches('/').trim_end_matches("/mcp")
}
