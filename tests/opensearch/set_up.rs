//! Choosing the engine, rebuilding, and signing in.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::{indexes, is_in_step, site_on, under};
use crate::federation::codes;
use crate::harness::{Daemon, OpenSearch, Site, eventually, free_port, make_certificate};

#[test]
fn a_config_that_cannot_work_says_why() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    site.admin(&["source", "edit", "n", "--engine", "opensearch"]).fails_with(&["engine", "opensearch.urls"]);
    site.admin(&["config", "set", "opensearch.urls", "search1:9200"]).fails_with(&["urls", "https://"]);
    let refused = site.admin(&["config", "set", "opensearch.urls", "https://ann:hunter2@127.0.0.1:9"]);
    refused.fails_with(&["password_file"]);
    assert!(!refused.stderr.contains("hunter2"));
    site.admin(&["config", "set", "opensearch.urls", &format!("http://127.0.0.1:{}", free_port())]).ok();
    site.admin(&["config", "set", "opensearch.prefix", "Team*"]).fails_with(&["prefix", "lower-case"]);
    site.admin(&["source", "edit", "n", "--engine", "opensearch", "--memory"]).fails_with(&["memory source"]);
}

#[test]
fn a_source_stays_embedded_until_its_cluster_has_the_text() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    let server =
        site.configure(json!({ "opensearch": { "urls": [format!("http://127.0.0.1:{}", free_port())] } })).serve();
    let told = site.admin(&["source", "edit", "n", "--engine", "opensearch"]).ok().stdout;
    assert!(told.contains("cluster cannot be reached"), "{told}");
    assert_eq!(server.save("n", "b.md", "narwhal")["index_refresh"], "done");
    assert_eq!((server.find("walrus narwhal").len(), &server.health()["degraded"]), (2, &json!(true)));
    assert!(site.admin(&["doctor"]).stdout.contains("PROBLEM  cluster: http://127.0.0.1"));
    site.admin(&["source", "edit", "n", "--engine", "embedded"]).ok();
    assert_eq!((&server.health()["degraded"], &server.source("n")["cluster"]), (&json!(false), &Value::Null));
}

pub fn switching_either_way_reads_no_file(cluster: &OpenSearch) {
    let site = Site::with(&[("big/a.md", "The walrus has a tusk."), ("big/b.md", "海象 narwhal")]);
    let server = site.configure(json!({ "opensearch": under(cluster, "switch") })).serve();
    let embedded = server.search("walrus 海象")["results"][0]["score"].take();
    site.rename("big", "away");
    for (engine, index_count) in [("opensearch", 1), ("embedded", 0), ("opensearch", 1)] {
        site.admin(&["source", "edit", "big", "--engine", engine]).ok();
        assert_eq!(indexes(cluster, "switch").len(), index_count);
        assert_eq!(server.search("walrus 海象")["results"][0]["score"], embedded, "{engine}");
    }

    // The position is kept, so a restart sends nothing.
    let sent = || {
        cluster.call("GET /switch-*/_stats/indexing", Value::Null)["_all"]["total"]["indexing"]["index_total"].take()
    };
    let before = sent();
    server.stop();
    assert_eq!(site.serve().find("tusk"), ["a.md"]);
    assert_eq!(sent(), before);
    assert!(site.ymem(&["search", "tusk"]).ok().stdout.contains("a.md"));
}

pub fn a_rebuild_switches_the_alias_while_searches_go_on(cluster: &OpenSearch) {
    let text = format!("{}The walrus has a tusk.", "Some words come first. ".repeat(100));
    let site = site_on(under(cluster, "rebuild"), &[("big/a.md", &text)]);
    let server = site.serve();
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                let found = server.search("walrus");
                assert!(found["results"][0]["snippet"].as_str().is_some_and(|own| own.contains("walrus")), "{found}");
            }
        });
        let rebuilt = [&["config", "set", "chunk_size", "200"][..], &["reindex", "--full", "--wait"]]
            .map(|line| site.admin(line));
        is_over.store(true, Ordering::Relaxed);
        rebuilt.into_iter().for_each(|outcome| drop(outcome.ok()));
    });
    server.refresh();
    let [index] = &indexes(cluster, "rebuild")[..] else { panic!("the old indexes are left") };
    let alias = index.strip_suffix("-3").unwrap();
    assert!(cluster.call(&format!("GET /_alias/{alias}"), Value::Null)[index].is_object());
}

/// conda-forge's OpenSearch has no security plugin, so nginx stands in for it.
pub fn tls_and_a_password(cluster: &OpenSearch) {
    let proxy = Site::empty();
    make_certificate(&proxy.path(""), "127.0.0.1");
    let port = free_port();
    proxy.write("users", "ann:{PLAIN}pass wörd\n");
    let server_block = format!(
        "listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; auth_basic cluster; \
         auth_basic_user_file users; location / {{ proxy_pass {}; }}",
        cluster.urls()[0]
    );
    let http_block = format!("access_log off; server {{ {server_block} }}");
    proxy.write(
        "nginx.conf",
        format!("daemon off; master_process off; pid nginx.pid; events {{}} http {{ {http_block} }}"),
    );
    let mut nginx = proxy.command("nginx");
    nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(proxy.path(""));
    let _nginx = Daemon::start(&mut nginx, &proxy.path("log"), ("127.0.0.1", port));

    let url = format!("https://127.0.0.1:{port}");
    let settings = json!({ "urls": [url], "user": "ann", "password_file": "password", "prefix": "tls", "replicas": 0 });
    let site = site_on(settings, &[("big/a.md", "walrus")]);
    site.write(".ymem/password", "wrong\n");
    let server = site.serve();
    let fails_with = |fault: &str, fix: &str| {
        eventually(fault, || server.source("big")["cluster"]["fault"] == fault);
        let found = server.search("walrus");
        assert!(codes(&found) == ["cluster_missing"] && !found.to_string().contains("127.0.0.1"), "{found}");
        let report = site.admin(&["doctor"]).stdout;
        assert!(report.contains("PROBLEM  cluster") && report.contains(fix), "{report}");
    };
    fails_with("untrusted", "opensearch.ca_file");
    site.admin(&["config", "set", "opensearch.ca_file", proxy.path("cert.pem").to_str().unwrap()]).ok();
    fails_with("sign_in", "password_file");
    site.write(".ymem/password", "pass wörd\r\n");
    eventually("it signs in", || is_in_step(&server));
    assert_eq!(server.find("walrus"), ["a.md"]);
    assert!(site.admin(&["doctor"]).stdout.contains(&format!("ok       cluster: {url} is OpenSearch ")));
}
