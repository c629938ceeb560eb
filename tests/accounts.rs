//! Signing in with a directory account, on real OpenLDAP, and the certificate that keeps the password private.

use serde_json::{Value, json};

use crate::harness::{OpenLdap, PASSWORD, Reply, Server, Site, eventually};

fn log_in(server: &Server, name: &str, password: &str) -> Reply {
    server.ask(&[], "POST /login", &json!({ "name": name, "password": password }).to_string())
}

fn with_token(server: &Server, token: &str, line: &str) -> Reply {
    server.ask(&[("authorization", &format!("Bearer {token}"))], line, "")
}

fn token_in(reply: &Reply) -> String {
    reply.json()["token"].as_str().unwrap_or_else(|| panic!("{}", reply.text)).to_owned()
}

/// Signs in, and makes a token for that person's agent.
pub fn own_token(server: &Server, name: &str) -> String {
    token_in(&with_token(server, &token_in(&log_in(server, name, PASSWORD)), "POST /token"))
}

fn whoami(server: &Server, token: &str) -> Value {
    with_token(server, token, "GET /whoami").json()
}

/// Ann is in hr, which is in staff. Boss is an admin.
pub fn office() -> (Site, OpenLdap) {
    let ldap = OpenLdap::start();
    ["ann", "bob", "boss"].into_iter().zip(61_000..).for_each(|(name, uid)| ldap.add_user(name, uid));
    ldap.add_group("hr", 62_000, &["ann"]);
    ldap.add_group("it", 62_001, &["boss"]);
    ldap.add_group_around("staff", "hr");
    let site = Site::with(&[("n/open.md", "walrus"), ("n/HR/pay.md", "walrus pay")]);
    let mut settings = ldap.settings();
    settings["admin_group"] = "it".into();
    let source = site.source_with("n", json!({ "rules": [{ "path": "HR", "readers": ["@staff"] }] }));
    site.configure(json!({ "auth": { "ldap": settings }, "sources": [source] })).ymem(&["index"]).ok();
    (site, ldap)
}

#[test]
#[ignore = "needs root and OpenLDAP"]
fn a_person_makes_a_token_that_has_their_rights_and_ends_with_their_account() {
    let (site, ldap) = office();
    let mut server = site.start(&[]);
    assert_eq!(server.get("/search", &[("q", "walrus")]).0, 401);
    let [ann, bob, boss] = ["ANN", "bob", "boss"].map(|name| own_token(&server, name));
    assert_eq!([&ann, &bob, &boss].map(|token| whoami(&server, token)["admin"].take()), [false, false, true]);
    for (token, count) in [(&bob, 1), (&ann, 2)] {
        server.sign_in(token);
        assert_eq!(server.find("walrus").len(), count);
    }
    assert_eq!(with_token(&server, &ann, "POST /token").status, 403);
    assert!(site.admin(&["token", "list"]).stdout.contains("account \"ann\""));

    let session = token_in(&log_in(&server, "ann", PASSWORD));
    ldap.remove_user("ann");
    ldap.add_user("ann", 61_000);
    eventually("the token ends", || server.get("/whoami", &[]).0 == 401);
    assert_eq!(with_token(&server, &session, "GET /whoami").status, 401);
    // Her namesake gets neither her id nor the private memory that goes with it.
    assert_ne!(whoami(&server, &own_token(&server, "ann"))["agent"], "ann");
    assert!(![site.read("server.log"), site.admin(&["audit"]).stdout].concat().contains(PASSWORD));
}

#[test]
#[ignore = "needs root and OpenLDAP"]
fn a_like_name_gives_nothing_either_way() {
    let (site, _ldap) = office();
    let namesake = site.token("ann --group sales");
    let server = site.start(&[]);
    assert_eq!(whoami(&server, &namesake)["groups"], json!(["sales"]));
    let person = whoami(&server, &own_token(&server, "ann"));
    assert!(person["agent"] != "ann" && person["groups"] == json!(["hr", "staff"]), "{person}");
    assert_eq!(whoami(&server, &namesake)["agent"], "ann");
}

#[test]
#[ignore = "needs root and OpenLDAP"]
fn wrong_and_empty_passwords_are_refused_alike_and_guessing_is_slowed() {
    let (site, _ldap) = office();
    let server = site.start(&[]);
    let refusal = log_in(&server, "nobody", PASSWORD);
    assert_eq!(refusal.status, 401);
    for (name, password) in [("bob", ""), ("bob", "wrong"), ("b*", PASSWORD), ("", PASSWORD), ("bob)(uid=*", PASSWORD)]
    {
        assert_eq!(log_in(&server, name, password).text, refusal.text, "{name}");
    }
    let statuses = ["ann", "ANN", " ann", "CORP\\ann", "Ann"].map(|name| log_in(&server, name, "guess").status);
    assert_eq!(statuses, [401, 401, 401, 401, 503]);
    assert!(log_in(&server, "ann", PASSWORD).text.contains("too many sign-ins"));
    assert_eq!(log_in(&server, "bob", PASSWORD).status, 200);
    assert!((0..40).any(|n| log_in(&server, &format!("user{n}"), "guess").status == 503));
}

#[test]
#[ignore = "needs root and OpenLDAP"]
fn while_the_directory_is_away_its_groups_count_for_nothing_and_both_sides_are_told() {
    let (site, mut ldap) = office();
    let mut server = site.start(&[]);
    server.sign_in(&own_token(&server, "ann"));
    assert!(site.admin(&["doctor"]).stdout.contains("ok       directory"));
    ldap.kill();
    eventually("her groups lapse", || server.find("walrus") == ["open.md"]);
    assert_eq!(server.search("walrus")["notice_details"][0]["code"], "directory_away");
    assert_eq!(log_in(&server, "bob", PASSWORD).status, 503);
    for command in [&["status"][..], &["doctor"], &["access", "explain", "ann", "n", "HR/pay.md"]] {
        assert!(site.admin(command).stdout.contains("the directory does not answer"), "{command:?}");
    }
    ldap.restart();
    eventually("they are back", || server.find("walrus").len() == 2);

    site.admin(&["config", "set", "auth.ldap.ca_file", "null"]).ok();
    site.admin(&[
        "config",
        "set",
        "auth.ldap.url",
        &ldap.settings()["url"].as_str().unwrap().replace("127.0.0.1", "localhost"),
    ])
    .ok();
    assert!(site.admin(&["doctor"]).stdout.contains("PROBLEM  directory"));
}

#[test]
#[ignore = "needs curl"]
fn tls_init_makes_a_certificate_that_a_client_can_be_told_to_trust() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    let made = site.admin(&["tls", "init", "--name", "ymem.example.test"]).ok().stdout;
    assert!(made.contains("NODE_EXTRA_CA_CERTS") && made.contains("https://ymem.example.test:"), "{made}");
    site.admin(&["tls", "init"]).fails_with(&["--force"]);
    let mode = std::os::unix::fs::MetadataExt::mode(&site.path(".ymem/ymem-key.pem").metadata().unwrap());
    assert_eq!(mode & 0o777, 0o600);
    let server = site.start(&[]);
    let port = server.url.rsplit(':').next().unwrap();
    for (host, code) in [("localhost", 0), ("127.0.0.1", 0), ("ymem.example.test", 0), ("other.example.test", 60)] {
        let line = format!(
            "-sf --noproxy * --cacert .ymem/ymem-cert.pem --resolve {host}:{port}:127.0.0.1 https://{host}:{port}/health"
        );
        assert_eq!(Site::run(site.command("curl").args(line.split(' '))).code, code, "{host}");
    }
}

#[test]
#[ignore = "needs root, OpenLDAP, Chromium, and the packages in tests/clients"]
fn in_a_browser_a_person_signs_in_reads_another_sites_file_and_makes_a_token() {
    let (site, _ldap) = office();
    let branch = Site::with(&[("far/plan.md", "# Branch plan\n\nFeed the walrus.")]);
    let branch = (branch.serve(), branch);
    let away = json!({ "name": "away", "server": format!("http://127.0.0.1:{}", crate::harness::free_port()) });
    site.configure(json!({ "sources": [site.source("n"), { "name": "far", "server": branch.0.url }, away] }));
    let server = site.start(&[]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/console/password.mjs");
    let token = Site::run(site.command("node").args([script, &server.url, "ann", PASSWORD])).ok().stdout;
    assert_eq!(whoami(&server, token.trim())["account"], "ann");
}
