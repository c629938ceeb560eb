//! Sources whose text is indexed by a real OpenSearch cluster. A node takes long to start, so each test has many parts.

mod outages;
mod ranking;
mod set_up;

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{OpenSearch, Server, Site, each};

const HEAP_MB: u32 = 512;

/// Tests of finding and of access, which run again with every source on the cluster.
const SUITES: &[&str] = &[
    "access::",
    "catalogue::",
    "finding::",
    "hiding::",
    "meaning::meaning_crosses",
    "meaning::a_hit_by_meaning",
    "queries::",
    "ranking::a_",
    "ranking::hits_",
    "ranking::the_",
    "versions::",
];

#[test]
#[ignore = "needs OpenSearch"]
fn two_nodes_pass_the_suites() {
    let cluster = OpenSearch::start(2, HEAP_MB);
    let mut tests = Command::new(std::env::current_exe().unwrap());
    tests.args(SUITES).args(["--include-ignored", "--skip", "opensearch::", "--skip", "federation::"]);
    let outcome = Site::run(tests.env("YMEM_TEST_OPENSEARCH", cluster.config().to_string()));
    assert!(outcome.code == 0, "{}", outcome.stdout);
    assert!(cluster.call("GET /ymem-*", Value::Null).as_object().unwrap().len() > 50);
}

#[test]
#[ignore = "needs OpenSearch"]
fn two_nodes_rank_as_a_shard_and_lose_nothing_when_one_is_killed() {
    let mut cluster = OpenSearch::start(2, HEAP_MB);
    ranking::mixed_engines_rank_as_the_embedded_one(&cluster);
    outages::a_killed_node_loses_nothing(&mut cluster);
}

#[test]
#[ignore = "needs OpenSearch and nginx"]
fn one_node_is_set_up_and_outlived() {
    let mut cluster = OpenSearch::start(1, HEAP_MB);
    set_up::switching_either_way_reads_no_file(&cluster);
    set_up::a_rebuild_switches_the_alias_while_searches_go_on(&cluster);
    set_up::tls_and_a_password(&cluster);
    ranking::long_files_keep_their_best_passages(&cluster);
    ranking::another_site_can_search_it(&cluster);
    outages::a_full_or_busy_cluster_loses_no_write(&cluster);
    outages::a_deleted_index_is_filled_again(&cluster);
    outages::a_dead_or_frozen_cluster_is_named_and_caught_up(&mut cluster);
}

/// A site whose source `big` is on the cluster, beside any other that the `files` are in.
fn site_on(settings: Value, files: &[(&str, &str)]) -> Site {
    let site = Site::with(files);
    let mut config: Value = serde_json::from_str(&site.read(".ymem/config.json")).unwrap();
    let mut sources = config["sources"].as_array_mut().unwrap().iter_mut();
    sources.find(|source| source["name"] == "big").unwrap()["engine"] = "opensearch".into();
    site.configure(json!({ "sources": config["sources"], "opensearch": settings }));
    site
}

/// The cluster's settings, with a prefix that no other part of the test has.
fn under(cluster: &OpenSearch, prefix: &str) -> Value {
    let mut settings = cluster.config();
    settings["prefix"] = prefix.into();
    settings
}

fn indexes(cluster: &OpenSearch, prefix: &str) -> Vec<String> {
    each(&cluster.call(&format!("GET /_cat/indices/{prefix}-*?format=json&s=index"), Value::Null), "index")
}

/// The cluster has every change, and takes more.
fn is_in_step(server: &Server) -> bool {
    server.is_settled() && server.source("big")["cluster"] == json!({ "behind": 0, "fault": null })
}
