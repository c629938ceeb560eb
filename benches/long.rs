//! Questions about long files: how often the right file is first, and how often the top ten hold the evidence.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::cluster::site_of;
use crate::corpus::{Corpus, folders_in};
use crate::engines::Ymem;
use crate::harness::{OpenSearch, Site};
use crate::relevance::by_halves;

struct Question {
    text: String,
    path: String,
    /// The first and the last line of each piece of evidence.
    lines: Vec<[u64; 2]>,
}

impl Question {
    fn parse(line: &str) -> Self {
        let mut record: Value = serde_json::from_str(line).unwrap();
        let [text, path] = ["text", "path"].map(|field| record[field].as_str().unwrap().to_owned());
        Self { text, path, lines: serde_json::from_value(record["lines"].take()).unwrap() }
    }

    fn has_evidence(&self, hit: &Value) -> bool {
        let [start, end] = ["line_start", "line_end"].map(|field| hit[field].as_u64().unwrap());
        hit["path"] == *self.path && self.lines.iter().any(|&[first, last]| start <= last && first <= end)
    }
}

pub fn run(data: Option<&Path>, cluster: Option<&OpenSearch>) {
    let data = data.expect("name a folder of sets, each with files/ and queries.jsonl").canonicalize().unwrap();
    println!("| Set | Questions | File first (odd, even) | Evidence in the top ten (odd, even) |\n|---|---|---|---|");
    for (name, dir) in folders_in(&data) {
        let lines = fs::read_to_string(dir.join("queries.jsonl")).unwrap();
        let questions: Vec<Question> = lines.lines().map(Question::parse).collect();
        let sources = vec![("all".to_owned(), dir.join("files"))];
        let site = site_of(&Corpus { sources, queries: Vec::new(), scratch: Site::empty() }, cluster);
        let ymem = Ymem::index(&site);
        let mut file_first = Vec::new();
        let mut evidence = Vec::new();
        for question in &questions {
            let found = ymem.server.ok("/search", &[("q", &question.text), ("limit", "10"), ("per_document", "10")]);
            let hits = found["results"].as_array().unwrap();
            file_first.push(f64::from(hits.first().is_some_and(|hit| hit["path"] == *question.path)));
            evidence.push(f64::from(hits.iter().any(|hit| question.has_evidence(hit))));
        }
        println!("| {name} | {} | {} | {} |", questions.len(), by_halves(&file_first), by_halves(&evidence));
    }
}
