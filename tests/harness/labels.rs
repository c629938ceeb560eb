//! The model-labelled statements and messages in `tests/fixtures/memory`.

use serde_json::{Value, json};

use super::{Server, each};

pub fn lines(name: &str) -> Vec<Value> {
    let file = format!("{}/tests/fixtures/memory/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(file).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[derive(Debug)]
pub struct Score {
    pub recall: f64,
    /// Of the conflicts that were given within a pair.
    pub precision: f64,
    /// How many conflicts were given with a record of another pair. These have no label, and nearly all are wrong.
    pub strays: usize,
}

/// Remembers every old statement in one memory, calls `between`, and then remembers every new one.
pub fn score_conflicts(server: &Server, pairs: &[Value], between: impl Fn()) -> Score {
    let remember = |pair: &Value, which: &str| {
        server.remember(json!({ "statement": pair[which], "subject": pair[format!("{which}_subject")] }))
    };
    let old_ids: Vec<Value> = pairs.iter().map(|pair| remember(pair, "old")["id"].take()).collect();
    between();
    let (mut right, mut given, mut strays) = (0, 0, 0);
    for (pair, old_id) in pairs.iter().zip(old_ids) {
        let conflicts = each(&remember(pair, "new")["conflicts"], "id");
        let is_given = conflicts.iter().any(|id| *id == old_id);
        right += usize::from(is_given && pair["conflict"] == true);
        given += usize::from(is_given);
        strays += conflicts.len() - usize::from(is_given);
    }
    let wanted = pairs.iter().filter(|pair| pair["conflict"] == true).count();
    Score { recall: right as f64 / wanted as f64, precision: right as f64 / given as f64, strays }
}
