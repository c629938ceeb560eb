//! REST, and what every route checks.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::json;

use crate::harness::{Server, Site, eventually};

/// Sends a request exactly as written, and gives the whole response.
fn raw(server: &Server, line: &str, headers: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let length =
        if headers.contains("Content-Length") { String::new() } else { format!("Content-Length: {}\r\n", body.len()) };
    write!(
        stream,
        "{line} HTTP/1.1\r\n{headers}\r\n{length}Content-Type: application/json\r\nConnection: close\r\n\r\n{body}"
    )
    .unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

#[test]
fn host_and_origin_are_checked_on_every_route() {
    let site = Site::with(&[("n/a.md", "x")]);
    let server = site
        .configure(json!({ "allowed_hosts": ["*.corp.test"], "allowed_origins": ["https://app.corp.test"] }))
        .serve();
    let own_name = String::from_utf8(Command::new("uname").arg("-n").output().unwrap().stdout).unwrap();
    for (line, body) in [("GET /health", ""), ("GET /search?q=x", ""), ("POST /reindex", ""), ("POST /mcp", PING)] {
        for host in
            [&format!("{}:7083", own_name.trim()), "192.0.2.7:7083", "[::1]:7083", "LOCALHOST", "ymem.corp.test"]
        {
            assert!(raw(&server, line, &format!("Host: {host}"), body).starts_with("HTTP/1.1 200"), "{line} at {host}");
        }
        for (headers, setting) in [
            ("Host: evil.test", "allowed_hosts"),
            ("Host: localhost.evil.test", "allowed_hosts"),
            ("Host: evilcorp.test", "allowed_hosts"),
            ("Host: localhost\r\nOrigin: http://evil.test", "allowed_origins"),
            ("Host: localhost\r\nOrigin: null", "allowed_origins"),
        ] {
            let response = raw(&server, line, headers, body);
            assert!(response.starts_with("HTTP/1.1 403") && response.contains(setting), "{response}");
        }
        let shared = raw(&server, line, "Host: localhost\r\nOrigin: https://app.corp.test", body);
        assert!(
            shared.starts_with("HTTP/1.1 200") && shared.contains("access-control-allow-origin: https://app.corp.test")
        );
    }
}

#[test]
fn refusals_are_json_with_a_fitting_status() {
    let site = Site::with(&[("n/a.md", "库存")]);
    let server = site.serve();
    for (route, status, code) in [
        ("/search", 400, "invalid_argument"),
        ("/search?q=%BF%E2%B4%E6", 400, "invalid_argument"),
        ("/search?q=x&source=nope", 404, "unknown_source"),
        ("/document?source=n&path=nope", 404, "not_found"),
        ("/reindex", 405, "invalid_argument"),
        ("/.well-known/oauth-protected-resource", 404, "not_found"),
        ("/.well-known/oauth-authorization-server/mcp", 404, "not_found"),
        ("/local/offer", 404, "not_found"),
    ] {
        let (got, body) = server.get(route, &[]);
        assert_eq!((got, &body["code"]), (status, &json!(code)), "{route}");
    }
    // curl sends what is typed, unescaped.
    assert!(raw(&server, "GET /search?q=库存", "Host: localhost", "").contains("\"returned\":1"));
    assert!(raw(&server, "POST /mcp", "Host: localhost\r\nContent-Length: 99000000", "").starts_with("HTTP/1.1 413"));
    assert!(raw(&server, "POST /mcp", "Host: localhost", &"[".repeat(100_000)).starts_with("HTTP/1.1 4"));
    assert!(raw(&server, "GET /recent", "Host: localhost\r\nX-Agent-Id: ../x", "").starts_with("HTTP/1.1 400"));
}

#[test]
fn past_the_limit_of_concurrent_requests_the_answer_is_503() {
    let site = Site::with(&[("n/a.md", "x")]);
    let server = site.configure(json!({ "max_concurrent_requests": 2 })).serve();
    let hold = |_| {
        let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        write!(
            stream,
            "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{{"
        )
        .unwrap();
        stream
    };
    let held = [0, 1].map(hold);
    std::thread::sleep(std::time::Duration::from_millis(500));
    eventually("the limit is reached", || {
        raw(&server, "GET /search?q=x", "Host: localhost", "").contains("retry-after: 1")
    });
    assert_eq!((server.get("/recent", &[]).0, server.get("/health", &[]).0), (503, 200));
    drop(held);
    eventually("requests are served again", || server.get("/recent", &[]).0 == 200);
}

#[test]
fn openapi_describes_every_field_that_the_routes_return() {
    let site = Site::with(&[("n/a.md", "x")]);
    let server = site.serve();
    let spec = server.ok("/openapi.json", &[]);
    let replies = [
        ("/search", "get", server.search("x")),
        ("/document", "get", server.document("n", "a")),
        ("/sources", "get", server.ok("/sources", &[("source", "n")])),
        ("/recent", "get", server.ok("/recent", &[])),
        ("/reindex", "post", server.refresh()),
    ];
    for (route, method, reply) in replies {
        let reference =
            spec["paths"][route][method]["responses"]["200"]["content"]["application/json"]["schema"]["$ref"]
                .as_str()
                .unwrap();
        let described = &spec.pointer(&reference[1..]).unwrap()["properties"];
        assert!(reply.as_object().unwrap().keys().all(|key| described.get(key).is_some()), "{route}: {described}");
    }
    let health = server.health();
    let promised = "status degraded service version built_at build_seconds doc_count chunk_count cached_docs rebuilding verifying config_file poll_interval";
    assert!(
        promised.split(' ').all(|key| !health[key].is_null())
            && health["scoring"]["sources"]["n"]["recency_bonus"] == 10.0,
        "{health}"
    );
}

#[test]
fn health_gives_the_address_that_is_really_open() {
    let site = Site::with(&[("n/a.md", "okapi")]);
    let server = site.configure(json!({ "host": "0.0.0.0", "port": 1 })).start(&["--host", "127.0.0.1", "--port", "0"]);
    let health = server.health();
    assert_eq!(format!("http://{}:{}", health["host"].as_str().unwrap(), health["port"]), server.url);
    assert!(server.ok("/clients", &[]).to_string().contains(&format!(":{}/mcp", health["port"])));
}

#[test]
fn a_listing_or_the_audit_log_names_an_argument_that_it_passed_over() {
    let site = Site::with(&[("n/a/b.md", "x")]);
    let mut server = site.serve();
    server.sign_in(&site.token("root --admin"));
    assert_eq!(server.ok("/sources", &[("source", "n"), ("folder", "a")])["notice_details"][0]["nearest"], "path");
    assert_eq!(server.ok("/audit", &[("since", "7d")])["notice_details"][0]["nearest"], "after");
    assert_eq!(server.get("/search", &[("q", "x"), ("as", "a"), ("as", "b")]).0, 400);
}
