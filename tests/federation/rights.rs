//! What both servers must allow.

use serde_json::{Value, json};

use super::{codes, remote};
use crate::harness::{Server, Site, each, eventually};

/// `docs` has a folder for the group hr. `vault` is another source there.
fn branch() -> Site {
    let files = [
        ("docs/plan.md", "walrus plan"),
        ("docs/prices.md", "|item|price|\n|-|-|\n|tea|2|\n|rum|5|"),
        ("docs/hr/pay.md", "walrus salaries"),
        ("vault/keys.md", "walrus keys"),
    ];
    let site = Site::with(&files);
    let rules = json!([{ "path": "hr", "readers": ["@hr"] }]);
    let docs =
        site.source_with("docs", json!({ "rules": rules, "readers": ["hq", "ada", "bo", "root"], "writers": ["ada"] }));
    site.configure(json!({ "sources": [docs, site.source("vault")], "audit": { "searches": true } }));
    site
}

/// A server with the branch's `docs` as its source `far`, added as an admin would.
fn headquarters(branch: &Server, token: &str, access: &str) -> (Site, Server) {
    let site = Site::with(&[("own/a.md", "walrus here")]);
    site.write("token", format!("Bearer {token}\r\n"));
    let line = format!("source add far --server {}/mcp --remote docs --token-file token {access}", branch.url);
    let added = site.admin(&line.split(' ').collect::<Vec<_>>()).ok();
    assert!(added.stdout.contains("far: online"), "{added:?}");
    let server = site.serve();
    (site, server)
}

fn sorted_paths(server: &Server) -> Vec<String> {
    let mut paths = server.find("walrus");
    paths.sort();
    paths
}

#[test]
fn an_ordinary_token_gives_everyone_what_it_may_see_and_no_other_source() {
    let site = branch();
    let token = site.token("hq");
    let mut branch = site.start(&[]);
    branch.sign_in(&token);
    branch.settle();
    let (hq_site, mut hq) = headquarters(&branch, &token, "--writable");
    hq.sign_in(&hq_site.token("ada --group hr"));
    assert_eq!(sorted_paths(&hq), ["a.md", "plan.md"]);
    assert_eq!(hq.document("far", "plan")["writable"], false);
    hq.refused("save", json!({ "source": "far", "filename": "x", "content": "x" }), "forbidden");
    hq.refused("get-document", json!({ "source": "far", "path": "plan", "compare": "vault:keys.md" }), "not_found");
    let missing = hq.refused("get-document", json!({ "source": "far", "path": "keys.md" }), "not_found");
    assert!(!missing.to_string().contains("vault"), "{missing}");
    assert!(!missing["error"].to_string().contains("docs"), "{missing}");
    hq.refused("get-document", json!({ "source": "own", "path": "a", "compare": "far:plan.md" }), "invalid_argument");
    assert_eq!(hq.call("whoami", json!({}))["writable_sources"], json!(["own"]));
    assert_eq!(hq.source("far")["writable"], false);
    let sum = hq.call("query-table", json!({ "source": "far", "path": "prices", "sql": "SELECT SUM(price) FROM t" }));
    assert_eq!((&sum["source"], &sum["rows"]), (&json!("far"), &json!([[7]])));
    hq.refused("remember", json!({ "source": "far", "statement": "x" }), "invalid_argument");

    site.admin(&["token", "revoke", "--agent", "hq"]).ok();
    let found = hq.search("walrus");
    assert!(found["notices"][0].as_str().unwrap().contains("refuses the token"), "{found}");
    assert!(hq_site.admin(&["doctor"]).stdout.contains("refuses the token"));
    hq_site.write("token", site.token("hq"));
    eventually("the new token counts", || sorted_paths(&hq).len() == 2);
    assert!(![hq_site.read("server.log"), hq_site.read(".ymem/config.json")].concat().contains(&token));
}

#[test]
fn a_delegating_token_passes_on_each_caller_and_never_an_admin() {
    let site = branch();
    site.admin(&["token", "new", "--agent", "x", "--delegate", "--admin"]).fails_with(&["never makes an admin"]);
    let token = site.token("hq --delegate");
    let mut branch = site.start(&[]);
    branch.sign_in(&site.token("root --admin"));
    branch.settle();
    let (hq_site, mut hq) = headquarters(&branch, &token, "--writable");
    let ada = hq_site.token("ada --group hr");
    for (token, wanted) in [
        (&ada, &["a.md", "hr/pay.md", "plan.md"][..]),
        (&hq_site.token("bo"), &["a.md", "plan.md"]),
        (&hq_site.token("root --admin"), &["a.md", "plan.md"]),
        (&hq_site.token("stranger"), &["a.md"]),
    ] {
        hq.sign_in(token);
        assert_eq!(sorted_paths(&hq), wanted);
        let grepped = hq.call("grep", json!({ "pattern": "walrus" }));
        assert_eq!((&grepped["total_files"], &grepped["complete"]), (&json!(wanted.len()), &json!(true)));
    }
    // A source that is not for a caller is not missing from their results, nor does it go down for others.
    assert_eq!((codes(&hq.search("walrus")), hq.search("walrus")["total_exact"].take()), (vec![], json!(true)));
    assert_eq!(each(&hq.call("list-sources", json!({}))["sources"], "name"), ["own"]);
    hq.refused("get-document", json!({ "source": "far", "path": "plan" }), "forbidden");

    hq.sign_in(&ada);
    assert_eq!(hq.save("far", "new", "narwhal")["source"], "far");
    assert_eq!(hq.find("narwhal"), ["new.md"]);
    let stale = json!({ "source": "far", "path": "new", "old_string": "n", "new_string": "", "expected_version": "0123456789ab" });
    hq.refused("replace", stale, "conflict");
    hq.refused("delete", json!({ "source": "far", "path": "new" }), "delete_disabled");
    let entry = |action| branch.ok("/audit", &[("action", action), ("agent", "ada")])["entries"][0].take();
    assert_eq!(
        (entry("save")["peer"].take(), entry("search")["detail"].take()),
        (json!("127.0.0.1 (hq)"), json!("narwhal"))
    );

    hq_site.admin(&["source", "edit", "far", "--readonly"]).ok();
    hq.refused("save", json!({ "source": "far", "filename": "x", "content": "x" }), "read_only");
    assert_eq!(hq.search("narwhal")["results"][0]["writable"], false);
    assert_eq!(site.tree("docs").len(), 4);
}

#[test]
fn a_leaf_fetches_no_passage_that_its_own_search_has_not_found() {
    let site = branch();
    let mut server = site.start(&[]);
    let call = |wanted: Value| {
        let search = json!({
            "args": { "path": "hr" },
            "statistics": { "totals": { "files": 3, "passages": 3, "tokens": 9 }, "terms": [] },
            "request": { "files": 9, "per_document": 1, "count_to": 9, "now_ns": 0, "sort": "Best", "facets": false },
            "fetch": { "snippet_chars": 100, "explain": false },
            "wanted": wanted,
        });
        json!({ "protocol": 1, "source": "docs", "query": {}, "search": search }).to_string()
    };
    let bearer = |options| format!("Bearer {}", site.token(options));
    let (ada, bo) = (bearer("ada --group hr"), bearer("bo"));
    server.sign_in(&site.token("root --admin"));
    server.settle();
    let found = server.ask(&[("authorization", &ada)], "POST /leaf", &call(json!({ "Best": 0 }))).json();
    let these = call(json!({ "These": found["hits"]["files"][0] }));
    let sees = |who: &str| server.ask(&[("authorization", who)], "POST /leaf", &these).text.contains("salaries");
    assert_eq!((sees(&ada), sees(&bo)), (true, false), "{found}");
}

#[test]
fn servers_that_name_each_other_do_not_loop() {
    let sites = [Site::with(&[("docs/east.md", "walrus")]), Site::with(&[("docs/west.md", "walrus")])];
    let servers = sites.each_ref().map(Site::serve);
    for (site, other) in sites.iter().zip(servers.iter().rev()) {
        let ring = json!({ "name": "ring", "server": other.url });
        site.configure(json!({ "sources": [site.source("docs"), remote("far", &other.url, json!({})), ring] }));
    }
    for server in &servers {
        eventually("each has the other", || {
            let found = server.search("walrus");
            found["total_matched"] == 2 && found["notices"].to_string().contains("third server")
        });
    }
    // More searches than either server has permits, so each waits for the other while it is waited for.
    std::thread::scope(|scope| {
        for server in servers.iter().cycle().take(16) {
            scope.spawn(|| (0..5).for_each(|_| assert_eq!(sorted_paths(server), ["east.md", "west.md"])));
        }
    });
}

#[test]
fn a_source_with_a_server_refuses_the_keys_that_would_have_no_effect() {
    let site = Site::with(&[]);
    let add = |more: &str| site.admin(&format!("source add far --readonly {more}").split(' ').collect::<Vec<_>>());
    add("--server https://far.test --exclude hr").fails_with(&["exclude", "set it on the server that indexes"]);
    add("--server https://far.test --rule hr --readers @hr").fails_with(&["rules"]);
    add("--server far.test").fails_with(&["such as https://"]);
    let pasted = add("--server https://far.test --token-file eyJsecret");
    assert!(pasted.code == 2 && ![pasted.stderr, site.read(".ymem/config.json")].concat().contains("secret"));
    let refused = add("--server https://me:secret@far.test");
    assert!(refused.code == 2 && !refused.stderr.contains("secret"), "{refused:?}");
}
