//! Who may do what, through every tool and route.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use crate::harness::{Reply, Server, Site, alive, each, eventually};

#[derive(Clone, Copy, PartialEq, Debug)]
enum Who {
    NoToken,
    /// Malformed, expired, revoked, or of the wrong algorithm or audience.
    BadToken,
    MismatchedId,
    Outsider,
    Reader,
    Writer,
    Admin,
}

/// What it takes.
#[derive(Clone, Copy, PartialEq, Debug)]
enum Needs {
    Nothing,
    SigningIn,
    /// A session that began with a password, which no token stands for.
    Password,
    Reading,
    Writing,
    Admin,
}

/// `{who}` is a file that each caller has to itself. Every source but `team` and `lobby` is hidden from all.
const MATRIX: &[(&str, &str, Needs)] = &[
    ("GET /", "", Needs::Nothing),
    ("GET /console/main.js", "", Needs::Nothing),
    ("GET /clients", "", Needs::SigningIn),
    ("GET /view?source=team&path=plan", "", Needs::Reading),
    ("GET /memory/recall?source=team&as=reader", "", Needs::Admin),
    ("GET /health", "", Needs::Nothing),
    ("GET /openapi.json", "", Needs::Nothing),
    ("GET /.well-known/oauth-protected-resource", "", Needs::Nothing),
    ("GET /search?q=walrus&source=team", "", Needs::Reading),
    ("GET /document?source=team&path=plan", "", Needs::Reading),
    ("GET /file?source=team&path=plan.md", "", Needs::Reading),
    ("GET /page?source=team&path=scan.png&size=32", "", Needs::Reading),
    ("GET /find?source=team&name=plan", "", Needs::Reading),
    ("find", r#"{"source":"team","name":"plan"}"#, Needs::Reading),
    ("GET /grep?source=team&pattern=walrus", "", Needs::Reading),
    ("grep", r#"{"source":"team","pattern":"walrus"}"#, Needs::Reading),
    ("GET /query-table?source=team&path=prices", "", Needs::Reading),
    ("query-table", r#"{"source":"team","path":"prices"}"#, Needs::Reading),
    ("GET /sources?source=team", "", Needs::Reading),
    ("GET /skipped?source=team", "", Needs::Reading),
    ("GET /recent?source=team", "", Needs::Reading),
    ("POST /reindex?source=team&wait=1", "", Needs::Admin),
    ("GET /audit", "", Needs::Admin),
    ("GET /access?agent=reader&source=team&path=plan.md", "", Needs::Admin),
    ("GET /login/methods", "", Needs::Nothing),
    ("POST /login", r#"{"name":"reader","password":"x"}"#, Needs::Nothing),
    ("POST /token", "", Needs::Password),
    ("POST /leaf", r#"{"protocol":1,"source":"team","query":{}}"#, Needs::Reading),
    ("GET /metrics", "", Needs::Admin),
    ("POST /mcp", r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#, Needs::SigningIn),
    ("POST /mcp/", r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#, Needs::SigningIn),
    ("search", r#"{"source":"team","query":"walrus"}"#, Needs::Reading),
    ("get-document", r#"{"source":"team","path":"plan"}"#, Needs::Reading),
    ("list-sources", r#"{"source":"team"}"#, Needs::Reading),
    ("recent", r#"{"source":"team"}"#, Needs::Reading),
    ("save", r#"{"source":"team","filename":"{who}-new","content":"x"}"#, Needs::Writing),
    ("replace", r#"{"source":"team","path":"{who}-a","old_string":"old","new_string":"new"}"#, Needs::Writing),
    ("get-document", r#"{"source":"team","path":"plan","history":true,"compare":"prices"}"#, Needs::Reading),
    ("restore", r#"{"source":"team","path":"{who}-a"}"#, Needs::Writing),
    ("rename", r#"{"source":"team","old_path":"{who}-a","new_path":"{who}-moved"}"#, Needs::Writing),
    ("merge", r#"{"source":"team","from_path":"{who}-b","to_path":"{who}-c"}"#, Needs::Writing),
    ("delete", r#"{"source":"team","path":"{who}-c"}"#, Needs::Writing),
    ("GET /whoami", "", Needs::SigningIn),
    ("GET /memory/recall?source=team&query=walrus", "", Needs::Reading),
    ("GET /memory/organize?source=team&action=archive", "", Needs::Reading),
    ("GET /memory/kv?source=team&action=list", "", Needs::Reading),
    ("GET /memory/timeline?source=team", "", Needs::Reading),
    ("GET /memory/task?source=team&action=list", "", Needs::Reading),
    ("GET /memory-read?source=team&what=kv", "", Needs::Reading),
    ("memory-read", r#"{"source":"team","what":"task"}"#, Needs::Reading),
    ("whoami", "{}", Needs::SigningIn),
    ("remember", r#"{"source":"team","statement":"{who} was here"}"#, Needs::Writing),
    ("remember", r#"{"source":"team","statement":"{who} likes tea","type":"pref"}"#, Needs::Writing),
    ("recall", r#"{"source":"team","query":"walrus"}"#, Needs::Reading),
    ("revise", r#"{"source":"team","id":"records/{who}","pinned":true}"#, Needs::Writing),
    ("forget", r#"{"source":"team","id":"records/{who}"}"#, Needs::Writing),
    ("organize", r#"{"source":"team","action":"checkup"}"#, Needs::Reading),
    ("organize", r#"{"source":"team","action":"decay","dry_run":false}"#, Needs::Writing),
    ("kv", r#"{"source":"team","action":"get","key":"k"}"#, Needs::Reading),
    ("kv", r#"{"source":"team","action":"set","key":"k","value":"{who}"}"#, Needs::Writing),
    ("timeline", r#"{"source":"team","action":"read"}"#, Needs::Reading),
    ("timeline", r#"{"source":"team","action":"append","note":"x"}"#, Needs::Writing),
    ("task", r#"{"source":"team","action":"list"}"#, Needs::Reading),
    ("task", r#"{"source":"team","action":"append","id":"t","content":"x"}"#, Needs::Writing),
];

fn expected(who: Who, needs: Needs) -> &'static str {
    match (who, needs) {
        (Who::NoToken, Needs::Nothing) => "ok",
        (Who::NoToken | Who::BadToken, _) => "unauthorized",
        (Who::MismatchedId, _) | (_, Needs::Password) => "forbidden",
        (Who::Admin, _) | (_, Needs::Nothing | Needs::SigningIn) => "ok",
        (_, Needs::Admin) | (Who::Reader, Needs::Writing) => "forbidden",
        (Who::Outsider, _) => "unknown_source",
        _ => "ok",
    }
}

/// A route, or a tool by its name.
pub fn ask(server: &Server, headers: &[(&str, &str)], what: &str, body: &str) -> Reply {
    if what.contains(' ') {
        return server.ask(headers, what, body);
    }
    let call =
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{what}","arguments":{body}}}}}"#);
    server.ask(headers, "POST /mcp", &call)
}

fn outcome(reply: &Reply) -> String {
    let body = reply.json();
    assert!(body["error"]["code"].is_null(), "{body}");
    let code = body["code"].as_str().or(body["result"]["structuredContent"]["code"].as_str());
    code.unwrap_or(if reply.status == 200 { "ok" } else { "?" }).to_owned()
}

/// The token's claims with a change, signed with the server's own key.
fn resigned(site: &Site, token: &str, algorithm: Algorithm, change: Value) -> String {
    let tokens = rusqlite::Connection::open(site.path(".ymem/data/tokens.db")).unwrap();
    let key: Vec<u8> = tokens.query_row("SELECT secret FROM signing_key", [], |row| row.get(0)).unwrap();
    let mut claims: Value = jsonwebtoken::dangerous::insecure_decode_claims(token).unwrap();
    claims.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
    jsonwebtoken::encode(&Header::new(algorithm), &claims, &EncodingKey::from_secret(&key).unwrap()).unwrap()
}

#[test]
fn every_tool_and_route_as_every_kind_of_caller() {
    let site = Site::with(&[("team/plan.md", "walrus"), ("team/prices.md", "|a|\n|-|\n|walrus|"), ("lobby/a.md", "x")]);
    let team = json!({ "name": "team", "dir": site.path("team"), "memory": true, "downloads": true, "readers": ["reader"], "writers": ["@Editors"] });
    site.write("team/scan.png", include_bytes!("fixtures/documents/english.png"));
    site.configure(json!({ "allow_mcp_delete": true, "sources": [team, site.source("lobby")] }));
    let (admin, expired, revoked) =
        (site.token("root --admin"), site.token("late --admin --expires 1s"), site.token("gone --admin"));
    site.admin(&["token", "revoke", "--agent", "gone"]).ok();
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", admin.split('.').nth(1).unwrap());
    let callers = [
        (Who::NoToken, String::new()),
        (Who::BadToken, "not.a.token".to_owned()),
        (Who::BadToken, expired.clone()),
        (Who::BadToken, revoked),
        (Who::BadToken, unsigned),
        (Who::BadToken, resigned(&site, &admin, Algorithm::HS512, json!({}))),
        (Who::BadToken, resigned(&site, &admin, Algorithm::HS256, json!({ "aud": "another" }))),
        (Who::BadToken, resigned(&site, &admin, Algorithm::HS256, json!({ "iss": "another" }))),
        (Who::MismatchedId, admin.clone()),
        (Who::Outsider, site.token("outsider --group others")),
        (Who::Reader, site.token("reader")),
        (Who::Writer, site.token("writer --group editors")),
        // Signing it again spoils nothing by itself.
        (Who::Admin, resigned(&site, &admin, Algorithm::HS256, json!({}))),
    ];
    (0..callers.len())
        .for_each(|n| ["a", "b", "c"].iter().for_each(|name| site.write(&format!("team/{n}-{name}.md"), "old")));
    (0..callers.len()).for_each(|n| site.write(&format!("team/records/{n}.md"), "old"));
    site.write("team/private/owner/records/a.md", "walrus narwhal");
    let mut server = site.serve();
    eventually("the token expires", || {
        server.ask(&[("authorization", &format!("Bearer {expired}"))], "GET /recent", "").text.contains("expired")
    });

    for (n, (who, token)) in callers.iter().enumerate() {
        let (bearer, before) = (format!("Bearer {token}"), site.contents("team"));
        // Neither header may count for anything on the port.
        let mut headers = vec![("x-ymem-admin", "1"), ("x-forwarded-for", "127.0.0.1")];
        headers.extend((*who != Who::NoToken).then_some(("authorization", bearer.as_str())));
        headers.extend(matches!(who, Who::NoToken | Who::MismatchedId).then_some(("x-agent-id", "reader")));
        for (what, body, needs) in MATRIX {
            let reply = ask(&server, &headers, what, &body.replace("{who}", &n.to_string()));
            let wanted = match expected(*who, *needs) {
                "ok" if what.contains("well-known") || *what == "POST /login" => "not_found",
                wanted => wanted,
            };
            assert_eq!(outcome(&reply), wanted, "{what} as {who:?} {n}: {}", reply.text);
            assert_eq!(
                (reply.status == 401, reply.headers.contains_key("www-authenticate")),
                (wanted == "unauthorized", wanted == "unauthorized")
            );
            assert!(wanted == "ok" || !reply.text.contains("walrus"));
            assert!(*who == Who::Admin || !reply.text.contains("narwhal"));
        }
        for path in crate::privacy::spellings("private/owner/records/a.md") {
            let reply = ask(&server, &headers, "get-document", &json!({ "source": "team", "path": path }).to_string());
            assert!(*who == Who::Admin || !reply.text.contains("narwhal"), "{path} as {who:?}");
            let moving = json!({ "source": "team", "old_path": "plan", "new_path": path.replace("a.md", "b.md") });
            let refusal = outcome(&ask(&server, &headers, "rename", &moving.to_string()));
            let causes = ["unauthorized", "unknown_source", "forbidden", "invalid_name"];
            assert!(causes.contains(&refusal.as_str()), "{path} as {who:?}: {refusal}");
        }
        let untouched = site.contents("team") == before;
        assert_eq!(untouched, !matches!(who, Who::Writer | Who::Admin), "{who:?}");
    }

    server.sign_in(&admin);
    assert_eq!(server.find("narwhal"), ["private/owner/records/a.md"], "there was nothing to hide");
    let covered: BTreeSet<&str> =
        MATRIX.iter().map(|(what, ..)| what.rsplit(' ').next().unwrap().split('?').next().unwrap()).collect();
    let mut offered = each(&server.rpc("tools/list", json!({}))["tools"], "name");
    offered.extend(server.ok("/openapi.json", &[])["paths"].as_object().unwrap().keys().cloned());
    offered.retain(|name| !covered.contains(name.replace("{file}", "main.js").as_str()));
    assert_eq!(offered, [""; 0], "add these to the matrix");
}

/// The routes that only the local socket has. Whoever can open the socket has signed in.
const LOCAL_MATRIX: &[(&str, &str, Needs)] = &[
    ("GET /local/offer", "", Needs::SigningIn),
    ("POST /local/call?tool=whoami", "{}", Needs::SigningIn),
    ("POST /local/yield", "", Needs::SigningIn),
    ("POST /local/watched", "", Needs::SigningIn),
    ("POST /local/embed", "", Needs::SigningIn),
    ("POST /local/reload", "", Needs::SigningIn),
    ("POST /local/token/new", r#"{"agent":"new"}"#, Needs::Admin),
    ("POST /local/token/explain", r#""unknown""#, Needs::Admin),
    ("POST /local/token/list", "", Needs::Admin),
    ("POST /local/token/revoke?agent=reader", "", Needs::Admin),
    ("POST /local/memory/import?source=team", "[]", Needs::Admin),
    ("POST /local/memory/export?source=team", "", Needs::Admin),
    ("POST /local/memory/purge?source=team&id=records/a", "", Needs::Admin),
    ("POST /local/memory/grant?source=team&reader=reader&owner=owner", "", Needs::Admin),
    ("POST /local/memory/iam?source=team&agent=ada", "", Needs::Admin),
    ("POST /local/confirm?source=team", "", Needs::Admin),
    ("POST /local/history?source=team", "", Needs::Admin),
    ("POST /local/restore?source=team&path=plan.md", "", Needs::Admin),
    // This comes last, since it ends the server.
    ("POST /local/stop", "", Needs::SigningIn),
];

/// A site on which each request of `LOCAL_MATRIX` can succeed, and an admin's token.
fn site_for_local_routes() -> (Site, String) {
    let site = Site::with(&[
        ("team/plan.md", "walrus"),
        ("team/records/a.md", "old"),
        ("team/private/owner/records/b.md", "narwhal"),
    ]);
    site.configure(json!({ "sources": [{ "name": "team", "dir": site.path("team"), "memory": true }] }));
    site.token("reader");
    let admin = site.token("root --admin");
    let mut server = site.serve();
    server.sign_in(&admin);
    server.call("replace", json!({ "source": "team", "path": "plan", "old_string": "walrus", "new_string": "seal" }));
    server.stop();
    (site, admin)
}

/// One request over the local socket of the site's server.
fn ask_locally(site: &Site, headers: &[(&str, &str)], line: &str, body: &str) -> Reply {
    let owner: Value = serde_json::from_str(&site.read(".ymem/data/owner.json")).unwrap();
    let mut stream = UnixStream::connect(owner["socket"].as_str().unwrap()).unwrap();
    let mut request = format!("{line} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n");
    for (name, value) in headers {
        request += &format!("{name}: {value}\r\n");
    }
    request += &format!("Content-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, text) = response.split_once("\r\n\r\n").unwrap();
    let status = head.split(' ').nth(1).unwrap().parse().unwrap();
    Reply { status, headers: Default::default(), text: text.to_owned(), bytes: text.into() }
}

#[test]
fn every_local_route_as_every_kind_of_local_caller() {
    let (site, admin) = site_for_local_routes();
    let bearer = format!("Bearer {admin}");
    // Only the admin header makes an admin here. Neither an admin's id nor an admin's token does.
    let callers: [(&[(&str, &str)], bool); 5] = [
        (&[], false),
        (&[("x-agent-id", "reader")], false),
        (&[("x-agent-id", "root")], false),
        (&[("authorization", &bearer)], false),
        (&[("x-ymem-admin", "1")], true),
    ];
    for (headers, is_admin) in callers {
        let server = site.serve();
        let before = site.contents("team");

        // A tool's caller is an agent, even with the admin header.
        let read = |path: &str| {
            let arguments = json!({ "source": "team", "path": path }).to_string();
            ask_locally(&site, headers, "POST /local/call?tool=get-document", &arguments).json()["structured"].take()
        };
        assert_eq!(read("plan")["content"], "seal", "with {headers:?}");
        assert_eq!(read("private/owner/records/b")["code"], "not_found", "with {headers:?}");

        for (line, body, needs) in LOCAL_MATRIX {
            let reply = ask_locally(&site, headers, line, body);
            let wanted = if *needs == Needs::Admin && !is_admin { "forbidden" } else { "ok" };
            assert_eq!(outcome(&reply), wanted, "{line} with {headers:?}: {}", reply.text);
        }
        eventually("the server stops", || !alive(server.pid()));
        assert_eq!(site.contents("team") != before, is_admin, "with {headers:?}");
    }
}

#[test]
fn no_local_route_exists_on_the_port() {
    let (site, admin) = site_for_local_routes();
    let bearer = format!("Bearer {admin}");
    // A body that no route reads may end the connection, so none is used twice.
    let without_token = [("connection", "close"), ("x-ymem-admin", "1")];
    let with_token = [("connection", "close"), ("x-ymem-admin", "1"), ("authorization", bearer.as_str())];
    for options in [&[][..], &["--no-auth"]] {
        let server = site.start(options).settled();
        for headers in [&with_token[..], &without_token[..]] {
            for (line, body, _) in LOCAL_MATRIX {
                let reply = server.ask(headers, line, body);
                let no_route = server.ask(headers, "POST /no-such-route", body);
                assert_eq!((reply.status, reply.text), (404, no_route.text), "{line} with {options:?}");
            }
        }
        server.stop();
    }
}

#[test]
fn the_local_matrix_has_every_local_route() {
    // A router cannot list its routes, so they are read from the code: the first string after each `.route(`.
    let code = include_str!("../server/api/src/local.rs");
    let offered: BTreeSet<&str> = code.split(".route(").skip(1).map(|rest| rest.split('"').nth(1).unwrap()).collect();
    let covered: BTreeSet<&str> =
        LOCAL_MATRIX.iter().map(|(line, ..)| line.split([' ', '?']).nth(1).unwrap()).collect();
    assert_eq!(offered, covered, "LOCAL_MATRIX must have the routes of local.rs");
}

/// Without what depends on the clock.
pub fn timeless(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|key, _| !["built_at", "checked_at", "build_seconds"].contains(&key.as_str()));
            fields.values_mut().for_each(timeless);
        }
        Value::Array(items) => items.iter_mut().for_each(timeless),
        _ => {}
    }
}

#[test]
fn an_outsiders_replies_are_the_same_whether_or_not_a_hidden_source_exists() {
    const WORDS: &[&str] = &[
        "walrus",
        "kubernetes",
        "kubernets",
        "库存",
        "告警",
        "secretword",
        "secretwrod",
        "plan",
        "hidden",
        "KM8800",
        "[[n1]]",
        "#tag",
    ];
    let mut rng = fastrand::Rng::with_seed(6);
    let words = |rng: &mut fastrand::Rng, from: usize, count| {
        (0..count).map(|_| WORDS[rng.usize(..from)]).collect::<Vec<_>>().join(" ")
    };
    let site = Site::with(&[("open/plan.md", "walrus")]);
    (0..20)
        .for_each(|n| site.write(&format!("open/n{n}.md"), words(&mut rng, 5, 8).replace("kubernets", "[[secret1]]")));
    (0..60).for_each(|n| {
        site.write(&format!("hidden/secret{n}.md"), words(&mut rng, WORDS.len(), 30).replace("secretwrod", ""))
    });
    site.write("hidden/broken.pdf", "%PDF-1.4");
    let bearer = format!("Bearer {}", site.configure(json!({ "allow_mcp_delete": true })).token("outsider"));

    let hello = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}"#;
    let mut requests = vec![("POST /mcp".to_owned(), hello.to_owned())];
    requests.extend(
        MATRIX.iter().map(|(what, body, _)| {
            (what.replace("team", "hidden"), body.replace("team", "hidden").replace("{who}", "x"))
        }),
    );
    for _ in 0..300 {
        let source = ["", "", "open", "hidden", "HIDDEN", "open,hidden", "hiden", "away"][rng.usize(..8)];
        let path = format!("{}{}", ["n", "secret", "secrt"][rng.usize(..3)], rng.usize(..20));
        let (tool, arguments) = match rng.usize(..8) {
            0..4 => ("search", json!({ "query": words(&mut rng, WORDS.len(), 2), "source": source, "explain": true })),
            4 => ("get-document", json!({ "source": source, "path": path })),
            5 => ("list-sources", json!({ "source": source })),
            6 => ("recent", json!({ "source": source })),
            _ => ("replace", json!({ "source": source, "path": path, "old_string": "absent", "new_string": "" })),
        };
        requests.push((tool.to_owned(), arguments.to_string()));
    }
    let replies = |sources: Value| {
        let server = site.configure(json!({ "sources": sources })).serve();
        let mut replies: Vec<Value> = requests
            .iter()
            .map(|(what, body)| ask(&server, &[("authorization", &bearer)], what, body))
            .map(|reply| json!([reply.status, reply.json()]))
            .collect();
        replies.iter_mut().for_each(timeless);
        replies
    };
    let restricted =
        |name: &str| json!({ "name": name, "dir": site.path(name), "readers": ["insider"], "description": "Mergers" });
    let (alone, beside) = (
        replies(json!([site.source("open")])),
        replies(json!([restricted("hidden"), site.source("open"), restricted("away")])),
    );
    assert!(alone.iter().filter(|reply| reply.to_string().contains("snippet")).count() > 20);
    for ((request, alone), beside) in requests.iter().zip(alone).zip(beside) {
        assert_eq!(alone, beside, "{request:?}");
    }
}

#[test]
fn tokens_take_effect_on_the_next_request_and_are_never_stored() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    let mut server = site.serve();
    let first = site.token("Alice --group ops");
    assert_eq!((server.get("/recent", &[]).0, first.lines().count()), (401, 1));
    assert_eq!(
        Vec::from_iter(server.health().as_object().unwrap().keys()),
        ["status", "degraded", "version", "rebuilding", "verifying"]
    );
    server.sign_in(&first);
    server.save("n", "b", "x");
    assert_eq!(server.ok("/recent", &[])["results"][0]["editor"], "alice");
    assert!(!server.health().to_string().contains(site.path("").to_str().unwrap()));

    site.admin(&["token", "new", "--agent", "alice"]).fails_with(&["--force"]);
    site.admin(&["token", "new", "--agent", "bob", "--expires", "soon"]).fails_with(&["90d"]);
    let second = site.token("alice --force");
    assert_eq!(server.get("/recent", &[]).0, 401);
    let output =
        Site::run(site.program().env("YMEM_TOKEN", &second).args(["search", "walrus", "--url", &server.url])).ok();
    assert!(output.stdout.contains("a.md"));
    site.admin(&["token", "revoke", "--agent", "alice"]).ok();
    server.sign_in(&second);
    assert_eq!(
        (server.get("/recent", &[]).0, &site.admin(&["token", "list", "--json"]).json()["tokens"][0]["state"]),
        (401, &json!("revoked"))
    );
    server.stop();
    assert_eq!(site.serve().get("/recent", &[]).0, 401, "revoking the last token opened the server");

    for path in site.tree("").iter().filter(|path| !path.ends_with("socket")) {
        let text = String::from_utf8_lossy(&std::fs::read(site.path(path)).unwrap()).into_owned();
        assert!([&first, &second].iter().all(|token| !text.contains(token.rsplit('.').next().unwrap())), "{path}");
    }
    assert_eq!(std::fs::metadata(site.path(".ymem/data/tokens.db")).unwrap().permissions().mode() & 0o777, 0o600);
    site.write(".ymem/data/tokens.db", "damaged ".repeat(100));
    site.ymem(&["serve"]).fails_with(&["tokens.db", "restore"]);
}

#[test]
fn without_tokens_rights_follow_the_declared_id_and_nobody_is_an_admin() {
    let site = Site::with(&[("n/a.md", "walrus"), ("shelf/a.md", "x")]);
    site.admin(&["source", "edit", "n", "--readers", "alice,@ops", "--writers", "alice"]).ok();
    site.admin(&["source", "edit", "shelf", "--readonly", "--writers", "alice"]).ok();
    site.admin(&["source", "edit", "n", "--readers", "no good"]).fails_with(&["readers", "agent id"]);
    site.token("bob --group ops --admin");
    let mut server = site.start(&["--no-auth"]).settled();
    server.refresh();
    assert!(server.find("walrus").is_empty());
    let metrics = server.ask(&[], "GET /metrics", "").text;
    assert!(metrics.contains("\"shelf\"") && !metrics.contains("\"n\""), "{metrics}");
    server.act_as("Bob");
    // The waits above covered only the sources that their caller may read.
    eventually("Bob's sources are scanned", || server.is_settled());
    assert_eq!(server.find("walrus"), ["a.md"]);
    server.refused("save", json!({ "source": "n", "filename": "b", "content": "x" }), "forbidden");
    server.act_as("alice");
    server.save("n", "b", "x");
    server.refused("save", json!({ "source": "shelf", "filename": "b", "content": "x" }), "read_only");
    server.act_as("carol");
    assert_eq!(each(&server.ok("/audit", &[])["entries"], "source"), ["shelf"]);

    let search = |agent: &str| Site::run(site.program().env("YMEM_AGENT_ID", agent).args(["search", "walrus"])).code;
    assert_eq!([search(""), search("alice")], [1, 0]);
    assert!(site.admin(&["status"]).ok().stdout.contains("n: online"));
}

#[test]
fn the_audit_log_has_writes_refusals_and_token_changes_and_searches_only_if_asked() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    let mut server = site.serve();
    let (token, admin) = (site.token("alice"), site.token("root --admin"));
    server.get("/recent", &[]);
    server.sign_in(&token);
    server.search("unlogged");
    server.call("save", json!({ "source": "N", "category": "x", "filename": "b", "content": "unlogged" }));
    server.refused("save", json!({ "source": "n", "filename": "a\nforged", "content": "x" }), "invalid_name");
    site.admin(&["config", "set", "audit.searches", "true"]).ok();
    server.search("logged");
    server.sign_in(&admin);
    let metrics = server.ask(&[("authorization", &format!("Bearer {admin}"))], "GET /metrics", "").text;
    for line in [
        r#"ymem_tool_calls_total{tool="search",outcome="ok"} 2"#,
        r#"ymem_http_requests_total{route="/recent",status="401"} 1"#,
        r#"ymem_source_documents{source="n"} 2"#,
    ] {
        assert!(metrics.lines().any(|own| own == line), "{metrics}");
    }
    server.stop();

    let listed = site.admin(&["audit", "--json"]).json();
    let brief = |entry: &Value| {
        ["agent", "peer", "action", "path", "outcome"].map(|key| entry[key].as_str().unwrap_or("-")).join(" ")
    };
    assert_eq!(
        listed["entries"].as_array().unwrap().iter().rev().map(brief).collect::<Vec<_>>(),
        [
            "- local token-new - ok",
            "- local token-new - ok",
            "- 127.0.0.1 /recent - unauthorized",
            "alice 127.0.0.1 save x/b.md ok",
            "alice 127.0.0.1 save a\nforged invalid_name",
            "alice 127.0.0.1 search - ok"
        ]
    );
    assert!(listed["entries"][0]["detail"] == "logged" && !listed.to_string().contains("unlogged"));
    assert_eq!(site.admin(&["audit", "--refused", "--agent", "alice"]).ok().stdout.lines().count(), 1);

    let file = rusqlite::Connection::open(site.path(".ymem/data/audit.db")).unwrap();
    file.execute("UPDATE events SET at = at - 91 * 86400 WHERE action = 'token-new'", []).unwrap();
    assert_eq!(site.admin(&["audit"]).ok().stdout.lines().count(), 4);
}

#[test]
fn the_audit_log_tells_saves_apart_pages_and_names_the_holder_of_a_dead_token() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    let mut server = site.serve();
    for (filename, if_exists) in [("Plan", "append"), ("Plan", "append"), ("Plan", "overwrite"), ("other", "fail")] {
        server.call("save", json!({ "source": "n", "filename": filename, "content": "x", "if_exists": if_exists }));
    }
    let page = |offset| server.ok("/audit", &[("path", "pLAN"), ("limit", "2"), ("offset", offset)]);
    assert_eq!(
        (each(&page("0")["entries"], "detail"), &page("0")["next_offset"]),
        (vec!["overwritten".to_owned(), "appended".to_owned()], &json!(2))
    );
    assert_eq!(
        (each(&page("2")["entries"], "detail"), &page("2")["next_offset"]),
        (vec!["created".to_owned()], &Value::Null)
    );
    assert_eq!(server.ok("/audit", &[("before", "1d")])["entries"], json!([]));

    let [expired, revoked] = ["ada", "bo"].map(|agent| site.token(agent));
    site.admin(&["token", "revoke", "--agent", "bo"]).ok();
    let forged = format!("{}.AAAA", expired.rsplit_once('.').unwrap().0);
    for token in [resigned(&site, &expired, Algorithm::HS256, json!({ "exp": 1 })), revoked, forged] {
        server.sign_in(&token);
        assert_eq!(server.get("/recent", &[]).0, 401);
    }
    let refused = site.admin(&["audit", "--refused", "--json"]).json()["entries"].take();
    let named: Vec<Value> =
        refused.as_array().unwrap().iter().map(|entry| json!([entry["agent"], entry["detail"]])).collect();
    let wanted = json!([[null, null], ["bo", "the token was revoked or replaced"], ["ada", "the token has expired"]]);
    assert_eq!(json!(named), wanted);
}

#[test]
fn folders_served_without_a_config_can_have_tokens_too() {
    let site = Site::empty();
    site.write("notes/a.md", "walrus");
    let mut server = site.start(&["notes", "--port", "0"]).settled();
    let token = site.token("alice --served notes");
    assert_eq!(server.get("/recent", &[]).0, 401);
    server.sign_in(&token);
    assert_eq!(server.find("walrus"), ["a.md"]);
}
