//! A source on a cluster ranks as it would in the embedded engine.

use fastrand::Rng;
use serde_json::json;

use super::{site_on, under};
use crate::federation::{assert_same_search, prose, query_settings, random_search, remote, three_folders, whole};
use crate::harness::{OpenSearch, Site};

/// These files are short, so all their passages are read back, and every score must be the same to the last digit.
pub fn mixed_engines_rank_as_the_embedded_one(cluster: &OpenSearch) {
    let files = three_folders();
    files.write("north/linked.md", "# Pump\n\n## Valve harbour\n\nSee [[pump gasket]] and c++ for the invoice_budget.");
    let whole = whole(&files);
    let on_cluster = |name| files.source_with(name, json!({ "engine": "opensearch" }));
    let sources = [files.source("own"), on_cluster("north"), on_cluster("south")];
    let site = Site::empty();
    site.configure(query_settings()).configure(json!({ "sources": sources, "opensearch": under(cluster, "mixed") }));
    let mixed = site.serve();
    let mut edits = Rng::with_seed(2);
    let mut rng = Rng::with_seed(3);
    for round in 0..2 {
        (0..100).for_each(|_| assert_same_search(&mixed, &whole, &random_search(&mut rng)));
        for query in
            ["\"c++ for\"", "see -gasket", "see -harbour", "“pump gasket” see", "\"invoice budget\" see", "643"]
        {
            assert_same_search(&mixed, &whole, &json!({ "query": query, "explain": true }));
        }
        // Replaced and deleted files must no longer count in the statistics.
        for path in files.tree("north").iter().filter(|path| path.starts_with('f')).skip(round).step_by(7) {
            match edits.bool() {
                true => files.write(&format!("north/{path}"), prose(&mut edits, 2, 50)),
                false => std::fs::remove_file(files.path("north").join(path)).unwrap(),
            }
        }
        [&whole, &mixed].into_iter().for_each(|server| drop(server.refresh()));
    }
}

/// Only some passages of these are read back. The largest takes several bulk requests.
pub fn long_files_keep_their_best_passages(cluster: &OpenSearch) {
    let mut rng = Rng::with_seed(4);
    let texts = [300, 600, 6000].map(|paragraphs| {
        let text = (0..paragraphs).map(|_| prose(&mut rng, 0, 100)).collect::<Vec<_>>().join("\n\n");
        format!("{text}\n\nThe zeppelin needs a gasket.\n")
    });
    let files = [("big/a.md", &*texts[0]), ("big/b.md", &texts[1]), ("big/c.md", &texts[2])];
    let sites = [site_on(under(cluster, "long"), &files), Site::with(&files)];
    let servers = sites.each_ref().map(Site::serve);
    for query in ["zeppelin gasket", "pump valve", "差旅 报销"] {
        let [found, wanted] = servers.each_ref().map(|server| server.search(query));
        assert_eq!(found["total_matched"], wanted["total_matched"], "{query}");
        let hits = found["results"].as_array().unwrap().iter().zip(wanted["results"].as_array().unwrap());
        for (hit, wanted) in hits {
            let ratio = hit["score"].as_f64().unwrap() / wanted["score"].as_f64().unwrap();
            assert!((ratio - 1.0).abs() < 0.03, "{query}: {hit} {wanted}");
            assert!(hit["more_in_document"].as_u64().unwrap() > 100, "{hit}");
        }
    }
    assert!(servers[0].search("zeppelin gasket")["results"][0]["snippet"].as_str().unwrap().contains("zeppelin"));
}

pub fn another_site_can_search_it(cluster: &OpenSearch) {
    let site = site_on(under(cluster, "branch"), &[("big/a.md", "The walrus has a tusk."), ("big/b.md", "A seal.")]);
    let branch = site.serve();
    let head_office = Site::empty();
    let hq =
        head_office.configure(json!({ "sources": [remote("big", &branch.url, json!({ "remote": "big" }))] })).serve();
    assert_same_search(&hq, &branch, &json!({ "query": "walrus tusk" }));
    assert_eq!(hq.find("walrus"), ["a.md"]);
}
