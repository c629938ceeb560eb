//! Tokens of an outside OpenID Connect issuer, checked against the keys that it publishes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use serde_json::Value;
use ymem_config::Oidc;
use ymem_model::{Code, Refusal, Result};

use crate::caller::Caller;
use crate::claims;
use crate::jwt::{Header, Jwt, PublicKey};
use crate::rejection::Rejection;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: u64 = 1 << 20;
/// How long keys are used without asking again, unless the issuer says less.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// How long old keys are still used while the issuer is down.
const USABLE_FOR: Duration = Duration::from_secs(86_400);
/// The least time between requests to the issuer, so that tokens with made-up key ids cannot flood it.
const PAUSE: Duration = Duration::from_secs(1);
/// How many requests may wait for keys. Each holds a thread, which signed-in callers need too.
const MAX_WAITING: usize = 128;

#[derive(Default)]
pub struct Issuer {
    keys: ArcSwapOption<KeySet>,
    /// When the issuer last answered or failed. Held while it is asked.
    asked_at: Mutex<Option<Instant>>,
    /// Each request that waits for keys holds a clone, so the reference count says how many are waiting.
    waiting: Arc<()>,
}

struct KeySet {
    from: Oidc,
    keys: Vec<PublicKey>,
    fetched_at: Instant,
    fresh_for: Duration,
}

impl KeySet {
    fn has_key_for(&self, header: &Header) -> bool {
        self.keys.iter().any(|key| key.fits(header))
    }
}

impl Issuer {
    pub fn verify(&self, oidc: &Oidc, token: &Jwt<'_>) -> std::result::Result<Caller, Rejection> {
        let Header { alg, kid, .. } = &token.header;
        if !token.is_asymmetric() {
            let fix = "have the issuer sign with RSA, ECDSA or Ed25519";
            return Err(Rejection::new("has an algorithm that ymem does not take", format_args!("{alg:?}"), fix));
        }
        let set = self.keys_for(oidc, &token.header)?;
        if !set.keys.iter().any(|key| key.has_signed(token)) {
            let summary = if set.has_key_for(&token.header) {
                "was not signed for this server"
            } else {
                "is signed with a key that the issuer does not publish"
            };
            let kid = kid.as_deref().unwrap_or_default();
            let detail = format!("it names the {alg} key {kid:?} of {}", token.claims["iss"]);
            return Err(Rejection::new(
                summary,
                detail,
                "sign in at auth.oidc.issuer, and ask for an access token for ymem",
            ));
        }
        claims::caller(oidc, &token.claims)
    }

    /// The issuer's keys. They are fetched again when they are old, or lack the token's key, as after a rotation.
    fn keys_for(&self, oidc: &Oidc, header: &Header) -> Result<Arc<KeySet>> {
        let current = || self.keys.load_full().filter(|set| set.from == *oidc && set.fetched_at.elapsed() < USABLE_FOR);
        let known = current().filter(|set| set.has_key_for(header));
        let arrived_at = Instant::now();
        let waiting = known.is_none().then(|| self.waiting.clone());
        if waiting.as_ref().is_some_and(|waiting| Arc::strong_count(waiting) > MAX_WAITING) {
            return Err(Refusal::new(
                Code::Busy,
                "too many tokens wait for their issuer's keys; try again in a second",
            ));
        }
        let asking = match &known {
            Some(set) if set.fetched_at.elapsed() < set.fresh_for => None,
            // While one request waits for a slow issuer, the others go on with the keys there are.
            Some(_) => self.asked_at.try_lock().filter(|at| at.is_none_or(|at| at.elapsed() > PAUSE)),
            None => Some(self.asked_at.lock()).filter(|at| at.is_none_or(|at| at < arrived_at)),
        };
        if let Some(mut asked_at) = asking {
            std::thread::sleep(asked_at.map_or(Duration::ZERO, |at| PAUSE.saturating_sub(at.elapsed())));
            match fetch_keys(oidc) {
                Ok(set) => self.keys.store(Some(Arc::new(set))),
                Err(error) => tracing::warn!(?error, "cannot get the issuer's keys"),
            }
            *asked_at = Some(Instant::now());
        }
        current().ok_or_else(|| {
            Refusal::new(Code::Busy, "the token cannot be checked, as its issuer does not answer; try again later")
        })
    }
}

/// Why the issuer cannot be used, if it cannot.
pub fn check_issuer(oidc: &Oidc) -> std::result::Result<(), String> {
    fetch_keys(oidc).map(drop)
}

fn fetch_keys(oidc: &Oidc) -> std::result::Result<KeySet, String> {
    let url = oidc.jwks_url.clone().map_or_else(|| discover(&oidc.issuer), Ok)?;
    let (document, max_age) = fetch(&url)?;
    // One key of a kind that ymem does not know must not spoil the rest.
    let keys = document["keys"]
        .as_array()
        .ok_or_else(|| format!("{url} is not a key set"))?
        .iter()
        .filter_map(PublicKey::from_jwk)
        .collect();
    Ok(KeySet {
        from: oidc.clone(),
        keys,
        fetched_at: Instant::now(),
        fresh_for: max_age.unwrap_or(FRESH_FOR).clamp(PAUSE, FRESH_FOR),
    })
}

fn discover(issuer: &str) -> std::result::Result<String, String> {
    let (document, _) = fetch(&format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/')))?;
    if document["issuer"] != issuer {
        return Err(format!("it calls itself {}; set auth.oidc.issuer to exactly that", document["issuer"]));
    }
    let url = document["jwks_uri"].as_str().filter(|url| ymem_config::is_secure(url));
    url.map(str::to_owned).ok_or_else(|| "it names no https jwks_uri; set auth.oidc.jwks_url".to_owned())
}

/// A JSON document, and its `max-age`.
fn fetch(url: &str) -> std::result::Result<(Value, Option<Duration>), String> {
    let failed = |cause: &dyn std::fmt::Display| format!("{url}: {cause}");
    let mut response = ymem_config::web_client(url, Some(TIMEOUT))
        .get(url)
        .call()
        .map_err(|error| failed(&ymem_config::web_failure(&error)))?;
    if !response.status().is_success() {
        return Err(failed(&response.status()));
    }
    let rules = response.headers().get("cache-control").and_then(|value| value.to_str().ok()).unwrap_or_default();
    let max_age =
        rules.split(',').find_map(|rule| rule.trim().strip_prefix("max-age=")?.parse().ok()).map(Duration::from_secs);
    let body =
        response.body_mut().with_config().limit(MAX_DOCUMENT_BYTES).read_to_vec().map_err(|error| failed(&error))?;
    Ok((serde_json::from_slice(&body).map_err(|error| failed(&error))?, max_age))
}
