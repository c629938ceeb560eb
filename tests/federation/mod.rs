//! Sources that other servers hold.

#[cfg(target_os = "linux")]
mod outages;
mod ranking;
mod rights;
mod untrusted;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::{Server, Site, each};

const WORDS: &str = "the of valve pump gasket invoice budget harbour kubernetes KM8800 64320 -force 差旅 报销 合同 高可用 \
                     北区 walrus narwhal tusk contract agreement";

/// A source on `server`, which calls it `docs`. A busy machine must not make it seem to be down.
pub fn remote(name: &str, server: &str, keys: Value) -> Value {
    let mut source = json!({ "name": name, "server": server, "remote": "docs", "timeout_ms": 60_000 });
    source.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    source
}

pub fn codes(reply: &Value) -> Vec<String> {
    each(&reply["notice_details"], "code")
}

/// Each site prefers other words, so that its own statistics would rank otherwise than those of all.
pub fn prose(rng: &mut Rng, site: usize, length: usize) -> String {
    let words: Vec<&str> = WORDS.split_whitespace().collect();
    let word = |_| words[(rng.usize(..words.len()) * rng.usize(..=10) / 10 + 7 * site) % words.len()];
    (0..length).map(word).collect::<Vec<_>>().join(" ")
}

/// The folders `own`, `north` and `south`, of unlike sizes and with some files in common.
pub fn three_folders() -> Site {
    let files = Site::empty();
    let mut rng = Rng::with_seed(1);
    for (site, (name, count)) in [("own", 40), ("north", 90), ("south", 6)].into_iter().enumerate() {
        for number in 0..count {
            let length = rng.usize(3..400);
            let title = prose(&mut rng, site, 2).replace('-', "");
            files.write(&format!("{name}/f{}/{title} {name}{number}.md", number % 3), prose(&mut rng, site, length));
        }
        files.write(&format!("{name}/{name} copy.md"), "narwhal narwhal tusk");
    }
    files.write("south/rare.md", "A zeppelin has an NDA. Run it with -dryrun.");
    files
}

/// A site that serves one of the `files`' folders as `docs`.
fn branch(files: &Site, folder: &str) -> Site {
    let site = Site::empty();
    site.configure(json!({ "sources": [{ "name": "docs", "dir": files.path(folder) }] }));
    site
}

/// The settings that the server which is asked decides for all sites.
pub fn query_settings() -> Value {
    json!({ "synonyms": [["NDA", "保密协议"], ["contract", "agreement"]] })
}

/// One server that indexes all three folders itself.
pub fn whole(files: &Site) -> Server {
    let sources = ["own", "north", "south"].map(|name| files.source(name));
    files.configure(query_settings()).configure(json!({ "sources": sources })).serve()
}

pub fn random_search(rng: &mut Rng) -> Value {
    let length = rng.usize(1..5);
    let site = rng.usize(..3);
    let words = prose(rng, site, length);
    let query = match rng.usize(..12) {
        0 => format!("\"{words}\""),
        1 => format!("{words} -pump"),
        2 => format!("{words} zeppelin"),
        3 => ["保密协议", "eppeli", "harb*", "zeppelin -dryrun", "the", "narwhal tusk", "zepelin"][rng.usize(..7)]
            .to_owned(),
        _ => words,
    };
    let mut arguments = json!({ "query": query });
    let options = [
        ("offset", json!(rng.usize(1..70))),
        ("per_document", json!(1)),
        ("path", json!("f1")),
        ("sort", json!("newest")),
        ("facets", json!(true)),
        ("max_chars", json!(900)),
        ("source", json!("north,south")),
    ];
    options.into_iter().filter(|_| rng.usize(..7) == 0).for_each(|(name, value)| arguments[name] = value);
    arguments
}

#[track_caller]
pub fn assert_same_search(federated: &Server, whole: &Server, arguments: &Value) {
    let [found, wanted] = [federated, whole].map(|server| {
        let mut found = server.call("search", arguments.clone());
        // One server also names the copies that the filters leave out.
        for hit in found["results"].as_array_mut().unwrap() {
            hit.as_object_mut().unwrap().retain(|key, _| !matches!(key.as_str(), "also_at" | "copies"));
        }
        found
    });
    for field in ["results", "total_matched", "total_exact", "next_offset", "facets", "notices"] {
        assert_eq!(found[field], wanted[field], "{field} of {arguments}");
    }
}
