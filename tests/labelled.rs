//! Conflicts and requests to remember, against model-labelled sets.

use crate::harness::{Site, labels};

fn check_requests(part: &str) {
    let (mut stored, mut requests, mut junk, mut ordinary) = (0, 0, 0, 0);
    for line in labels::lines(&format!("messages-{part}")) {
        let found = ymem_statement::requests_in(line["message"].as_str().unwrap());
        match line["store"].as_str() {
            Some(words) => {
                requests += 1;
                stored += usize::from(found.iter().any(|request| request.statement.contains(words)));
            }
            None => {
                ordinary += 1;
                junk += usize::from(!found.is_empty());
            }
        }
    }
    println!("{part}: {stored} of {requests} requests stored, and junk from {junk} of {ordinary} other messages");
    assert!(10 * stored >= 9 * requests && 50 * junk < ordinary);
}

/// The floors are a little under the figures in `docs/benchmarks-quality.md`.
#[test]
fn held_out_conflicts_are_found() {
    let site = Site::with_memory();
    let score = labels::score_conflicts(&site.serve(), &labels::lines("pairs-held-out"), || ());
    println!("{score:?}");
    assert!(score.recall >= 0.68 && score.precision >= 0.78 && score.strays <= 10, "{score:?}");
}

#[test]
fn tuning_requests_are_stored_without_junk() {
    check_requests("tuning");
}

#[test]
fn held_out_requests_are_stored_without_junk() {
    check_requests("held-out");
}
