//! Tokens from an outside OpenID Connect issuer.

use std::sync::{Arc, Mutex};

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use serde_json::{Value, json};

use crate::harness::{Server, Site, each, eventually, mock};

struct Key(&'static str, Algorithm, EncodingKey);

impl Key {
    fn new(id: &'static str) -> Self {
        Self(
            id,
            Algorithm::ES256,
            EncodingKey::from_ec_der(
                &rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().serialize_der(),
            ),
        )
    }

    /// A throwaway key, since making one would take a while.
    fn rsa(id: &'static str) -> Self {
        Self(id, Algorithm::RS256, EncodingKey::from_rsa_der(include_bytes!("fixtures/mock-issuer-key.der")))
    }

    fn public(&self) -> Value {
        let mut jwk = json!(Jwk::from_encoding_key(&self.2, self.1).unwrap());
        jwk["kid"] = self.0.into();
        jwk
    }

    /// A claim that `changes` sets to null is left out.
    fn sign(&self, issuer: &str, changes: Value) -> String {
        let mut claims = json!({ "iss": issuer, "aud": ["other", "ymem-api"], "sub": "Alice", "exp": get_current_timestamp() + 600 });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        jsonwebtoken::encode(&Header { kid: Some(self.0.to_owned()), ..Header::new(self.1) }, &claims, &self.2).unwrap()
    }
}

/// With no keys, the issuer is down.
fn issuer(keys: &Arc<Mutex<Vec<Value>>>) -> String {
    let keys = keys.clone();
    mock(move |url, asked| {
        let keys = keys.lock().unwrap().clone();
        let body = match asked.path.as_str() {
            _ if keys.is_empty() => return ("500 Down".to_owned(), Vec::new()),
            "/.well-known/openid-configuration" => json!({ "issuer": url, "jwks_uri": format!("{url}/keys") }),
            _ => json!({ "keys": ([vec![json!({ "kty": "unheard-of" })], keys].concat()) }),
        };
        ("200 OK\r\nCache-Control: public, max-age=1".to_owned(), body.to_string().into_bytes())
    })
}

fn serve(site: &Site, issuer: &str) -> Server {
    let oidc =
        json!({ "issuer": issuer, "audience": "ymem-api", "groups_claim": "realm.roles", "admin_group": "root" });
    let team = json!({ "name": "team", "dir": site.path("team"), "readers": ["@ops team"] });
    site.configure(json!({ "auth": { "oidc": oidc }, "sources": [team, site.source("lobby")] })).serve()
}

fn status(server: &Server, token: &str, line: &str) -> u16 {
    server.ask(&[("authorization", &format!("Bearer {token}"))], line, "").status
}

#[test]
fn issuer_audience_expiry_and_signature_are_checked_and_groups_count() {
    let (site, key) = (Site::with(&[("team/a.md", "x"), ("lobby/a.md", "x")]), Key::new("a"));
    let url = issuer(&Arc::new(Mutex::new(vec![key.public()])));
    let mut server = serve(&site, &url);
    let now = get_current_timestamp();
    for wrong in [
        json!({ "iss": "https://elsewhere.test" }),
        json!({ "iss": null }),
        json!({ "aud": "other" }),
        json!({ "aud": null }),
        json!({ "exp": now - 100 }),
        json!({ "exp": null }),
        json!({ "nbf": now + 300 }),
        json!({ "sub": null }),
    ] {
        assert_eq!(status(&server, &key.sign(&url, wrong.clone()), "GET /recent"), 401, "{wrong}");
    }
    let public_as_secret =
        Key("a", Algorithm::HS256, EncodingKey::from_secret(key.public().to_string().as_bytes()).unwrap());
    for forger in [Key::new("a"), Key::new("unknown"), public_as_secret] {
        assert_eq!(status(&server, &forger.sign(&url, json!({})), "GET /recent"), 401);
    }

    let with_roles = |roles: Value| key.sign(&url, json!({ "realm": { "roles": roles } }));
    for (roles, sources, metrics) in [(json!([]), 1, 403), (json!(["Ops Team"]), 2, 403), (json!("root"), 2, 200)] {
        server.sign_in(&with_roles(roles.clone()));
        assert_eq!(
            (
                each(&server.ok("/sources", &[])["sources"], "name").len(),
                status(&server, &with_roles(roles), "GET /metrics")
            ),
            (sources, metrics)
        );
    }
    let editors = ["Alice", "a.b@x.test", "a-b@x.test"].map(|name| {
        server.sign_in(&key.sign(&url, json!({ "sub": name })));
        server.save("lobby", "note", name);
        server.ok("/recent", &[])["results"][0]["editor"].as_str().unwrap().to_owned()
    });
    assert!(editors[0] == "alice" && editors[1].starts_with("a-b-x-test-") && editors[1] != editors[2], "{editors:?}");
    assert_eq!(status(&server, &site.token("own"), "GET /recent"), 200);
}

#[test]
fn exact_names_tell_case_apart_and_read_a_groups_path() {
    let (site, key) = (Site::with(&[("team/a.md", "x"), ("lobby/a.md", "x")]), Key::new("a"));
    let url = issuer(&Arc::new(Mutex::new(vec![key.public()])));
    let mut server = serve(&site, &url);
    let mut whoami = |name: &str, group: &str| {
        server.sign_in(&key.sign(&url, json!({ "sub": name, "realm": { "roles": [group] } })));
        let caller = server.ok("/whoami", &[]);
        (caller["agent"].as_str().unwrap().to_owned(), caller["readable_sources"].to_string().contains("team"))
    };
    assert_eq!(whoami("Ann", "Ops Team"), ("ann".to_owned(), true));
    assert_eq!(whoami("ann", "/ops team"), ("ann".to_owned(), false));
    site.admin(&["config", "set", "auth.oidc.names", "exact"]).ok();
    assert_eq!(whoami("ann", "/ops team"), ("ann".to_owned(), true));
    let (other, reads) = whoami("Ann", "Ops Team");
    assert!(other.starts_with("ann-") && !reads, "{other}");
    let (imitator, reads) = whoami(&other, "/sales/ops team");
    assert!(imitator != other && !reads, "{imitator}");
}

#[test]
fn required_scopes_are_checked_and_a_client_is_told_which() {
    let (site, key) = (Site::with(&[("team/a.md", "x"), ("lobby/a.md", "x")]), Key::new("a"));
    let url = issuer(&Arc::new(Mutex::new(vec![key.public()])));
    let server = serve(&site, &url);
    site.admin(&["config", "set", "auth.oidc.scopes", r#"["openid"]"#]).ok();
    assert_eq!(status(&server, &key.sign(&url, json!({})), "GET /recent"), 200);
    site.admin(&["config", "set", "auth.oidc.required_scopes", r#"["ymem.use"]"#]).ok();
    for claims in [json!({ "scope": "email ymem.use" }), json!({ "scp": "ymem.use" }), json!({ "scp": ["ymem.use"] })] {
        assert_eq!(status(&server, &key.sign(&url, claims), "GET /recent"), 200);
    }
    let token = format!("Bearer {}", key.sign(&url, json!({ "scope": "ymem.user" })));
    let refused = server.ask(&[("authorization", &token)], "POST /mcp", "{}");
    let challenge = refused.headers["www-authenticate"].to_str().unwrap();
    assert!(refused.status == 403 && challenge.contains("error=\"insufficient_scope\""), "{challenge}");
    assert!(challenge.ends_with("scope=\"openid ymem.use\""), "{challenge}");
    assert_eq!(status(&server, &site.token("own"), "GET /recent"), 200);
}

#[test]
fn the_log_and_doctor_say_why_a_token_is_refused() {
    let (site, key) = (Site::with(&[("team/a.md", "x"), ("lobby/a.md", "x")]), Key::new("a"));
    let url = issuer(&Arc::new(Mutex::new(vec![key.public()])));
    let server = serve(&site, &url);
    let explain = |token: &str| Site::run_with_input(site.admin_program().args(["doctor", "--token"]), token).stdout;
    for (token, words) in [
        (key.sign(&url, json!({ "aud": "account" })), [r#"its aud is "account""#, "Audience mapper"]),
        (key.sign(&url, json!({ "sub": null, "upn": "ann" })), [r#""upn""#, "agent_claim"]),
        (Key::new("b").sign(&url, json!({})), [r#"ES256 key "b""#, "does not publish"]),
        ("0pAqUe".to_owned(), ["not a signed JWT", "opaque"]),
    ] {
        assert_eq!(status(&server, &token, "GET /recent"), 401);
        for text in [explain(&token), site.read("server.log")] {
            assert!(words.iter().all(|word| text.contains(word)) && !text.contains(&token), "{text}");
        }
    }
    let text = explain(&format!("Bearer {}", key.sign(&url, json!({ "realm": { "roles": ["/ops team"] } }))));
    assert!(text.contains("accepted as alice") && text.contains("write it as @/ops team"), "{text}");
}

#[test]
fn keys_rotate_and_outlast_an_outage_of_the_issuer() {
    let (site, keys) = (Site::with(&[("team/a.md", "x"), ("lobby/a.md", "x")]), Arc::default());
    let (old, new, url) = (Key::new("old"), Key::rsa("new"), issuer(&keys));
    let server = serve(&site, &url);
    let try_with = |key: &Key| status(&server, &key.sign(&url, json!({})), "GET /recent");
    assert_eq!(try_with(&old), 503);
    assert!(site.admin(&["doctor"]).stdout.contains("PROBLEM  issuer"));
    *keys.lock().unwrap() = vec![old.public()];
    assert_eq!(try_with(&old), 200);
    *keys.lock().unwrap() = vec![old.public(), new.public()];
    assert_eq!(try_with(&new), 200);
    *keys.lock().unwrap() = vec![new.public()];
    eventually("the old key is dropped", || try_with(&old) == 401);
    keys.lock().unwrap().clear();
    assert_eq!((try_with(&old), try_with(&new)), (401, 200));
}

#[test]
fn a_client_is_told_where_to_sign_in() {
    let (site, url) = (Site::with(&[("team/a.md", "x"), ("lobby/a.md", "x")]), issuer(&Arc::default()));
    let server = serve(&site, &url);
    for base in [server.url.as_str(), "https://ymem.example.test"] {
        let refused = server.ask(&[], "POST /mcp", "{}");
        let place = format!("{base}/.well-known/oauth-protected-resource/mcp");
        assert_eq!(
            (refused.status, refused.headers["www-authenticate"].to_str().unwrap()),
            (401, &*format!("Bearer realm=\"ymem\", resource_metadata=\"{place}\""))
        );
        for route in ["/.well-known/oauth-protected-resource", &place[base.len()..]] {
            let metadata = server.ok(route, &[]);
            assert_eq!(
                (&metadata["resource"], &metadata["authorization_servers"]),
                (&json!(format!("{base}/mcp")), &json!([url]))
            );
        }
        site.admin(&["config", "set", "public_url", "https://ymem.example.test/mcp"]).ok();
    }
    site.admin(&["config", "set", "auth.oidc.issuer", "http://issuer.example.test"]).fails_with(&["https"]);
}

#[test]
#[ignore = "needs the official SDK and oidc-provider; see tests/clients"]
fn the_official_sdk_signs_in_at_a_real_issuer() {
    for algorithm in ["RS256", "ES512"] {
        let site = Site::with(&[("finance/a.md", "walrus")]);
        let finance = json!({ "name": "finance", "dir": site.path("finance"), "readers": ["@finance"] });
        let server = site.configure(json!({ "sources": [finance] })).serve();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/sign-in.mjs");
        let url = format!("{}/mcp?format=text", server.url);
        Site::run(site.command("node").args([script, &url, env!("CARGO_BIN_EXE_ymem-config"), algorithm])).ok();
    }
}
