//! The Host check stops a web page from reaching the server through DNS rebinding, and the Origin
//! check stops one from calling it directly.

use std::sync::LazyLock;

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, header};
use ymem_config::{Config, host_of, without_port};
use ymem_model::{Code, Refusal, Result};

use crate::tls::Identity;

/// The names by which others may know this machine.
pub static OWN_NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let full = gethostname::gethostname().to_string_lossy().to_lowercase();
    let short = full.split('.').next().unwrap_or_default().to_owned();
    let mut domains = words_in("/etc/resolv.conf", |words| matches!(words.first(), Some(&"search" | &"domain")));
    domains.extend(["local", "lan", "localdomain", "home.arpa"].map(str::to_owned));
    let mut names = words_in("/etc/hosts", |words| words.contains(&full.as_str()) || words.contains(&short.as_str()));
    names.extend(domains.iter().map(|domain| format!("{short}.{domain}")));
    names.extend([full, short]);
    names
});

/// The words of the wanted lines of a system file, in lower case. A line's first word is its key, and is left out.
fn words_in(file: &str, is_wanted: impl Fn(&[&str]) -> bool) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap_or_default().to_lowercase();
    let mut found = Vec::new();
    for line in text.lines() {
        let without_comment = line.split('#').next().unwrap_or_default();
        let words: Vec<&str> = without_comment.split_whitespace().collect();
        if is_wanted(&words) {
            found.extend(words.into_iter().skip(1).map(str::to_owned));
        }
    }
    found
}

pub(crate) fn header_text(headers: &HeaderMap, name: &str) -> Option<String> {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

/// Checks Host and Origin. Returns the Origin if it is in `allowed_origins`, and so needs CORS headers.
pub(crate) fn check(request: &Request, config: &Config, tls: Option<&Identity>) -> Result<Option<HeaderValue>> {
    let forbidden = |what: &str, value: &str, setting: &str| {
        let value: String = value.chars().take(200).collect();
        Refusal::new(
            Code::Forbidden,
            format!("the {what} {value:?} is not allowed; an admin can add it to {setting} in the config"),
        )
    };
    let lowered = |name: header::HeaderName| Some(header_text(request.headers(), name.as_str())?.to_lowercase());
    let host = lowered(header::HOST);
    if let Some(host) = host.as_deref().filter(|host| !is_own_host(host, config, tls)) {
        return Err(forbidden("Host", without_port(host), "allowed_hosts"));
    }
    let Some(origin) = lowered(header::ORIGIN) else { return Ok(None) };
    // A page at `public_url` is the server's own, even if a proxy has rewritten Host.
    if is_origin_of_public_url(&origin, config) {
        return Ok(None);
    }
    let is_listed = |allowed: &String| allowed == "*" || allowed.trim_end_matches('/').eq_ignore_ascii_case(&origin);
    if config.allowed_origins.iter().any(is_listed) {
        return Ok(request.headers().get(header::ORIGIN).cloned());
    }
    let page_host = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
    let is_same_host = page_host.is_some() && page_host == host.as_deref();
    let is_local = page_host.is_some_and(|page| matches!(without_port(page), "localhost" | "127.0.0.1" | "[::1]"));
    if is_same_host || is_local { Ok(None) } else { Err(forbidden("Origin", &origin, "allowed_origins")) }
}

fn is_origin_of_public_url(origin: &str, config: &Config) -> bool {
    let Some(url) = &config.public_url else { return false };
    // The slashes keep `https://a.example` from matching `https://a.example.com`.
    host_of(origin).is_some() && format!("{url}/").to_lowercase().starts_with(&format!("{origin}/"))
}

fn is_own_host(host: &str, config: &Config, tls: Option<&Identity>) -> bool {
    let name = without_port(host).trim_end_matches('.');
    let is_listed = |allowed: &String| {
        let allowed = allowed.to_lowercase();
        allowed == "*"
            || without_port(&allowed) == name
            || allowed.strip_prefix('*').is_some_and(|domain| domain.starts_with('.') && name.ends_with(domain))
    };
    name.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok()
        || name == "localhost"
        || config.public_url.as_deref().and_then(host_of).is_some_and(|host| host.eq_ignore_ascii_case(name))
        || config.host.eq_ignore_ascii_case(name)
        || config.allowed_hosts.iter().any(is_listed)
        || tls.is_some_and(|tls| tls.has_name(name))
        || OWN_NAMES.iter().any(|own| own == name)
}
