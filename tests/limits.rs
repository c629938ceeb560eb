//! Input at and past a limit is refused, or the answer says what it leaves out. None of it stops the server.

use serde_json::json;

use crate::harness::Site;

#[test]
fn every_excluded_word_counts_or_the_search_is_refused() {
    let site = Site::with(&[("n/a.md", "okapi walrus"), ("n/b.md", "okapi")]);
    let server = site.serve();
    let words = |count: usize| (1..count).map(|n| format!("w{n} ")).collect::<String>() + "walrus";
    assert_eq!(server.find_with("okapi", &[("exclude", &words(64))]), ["b.md"]);
    server.refused("search", json!({ "query": "okapi", "exclude": words(65) }), "too_large");
}

#[test]
fn a_time_out_of_range_never_becomes_1970() {
    let site = Site::with_memory();
    site.write("mem/a.md", "okapi");
    let server = site.serve();
    for far in ["9999y", "4000000000w"] {
        let refusal =
            server.refused("remember", json!({ "statement": "Walrus", "valid_until": far }), "invalid_argument");
        assert!(refusal["error"].as_str().unwrap().contains("never"), "{refusal}");
    }
    server.remember(json!({ "statement": "Walrus", "valid_until": "999y" }));
    assert_eq!(server.recall(json!({ "query": "walrus" })), ["Walrus"]);
    assert_eq!(server.find_with("okapi", &[("after", "99999y")]), ["a.md"]);
    assert!(server.find_with("okapi", &[("before", "99999y")]).is_empty());
}
