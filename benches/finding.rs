//! Finding by name, `grep` beside ripgrep, and `find` beside `find -iname`.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::corpus::{Corpus, Prose, folders_in};
use crate::engines::{Engine, Ymem};
use crate::harness::Site;
use crate::measure::{MB, Times, Usage, await_idle, timed};

/// Each time is the median of this many runs.
const RUNS: usize = 3;
/// A literal is selective if at most this share of the files have it.
const SELECTIVE: f64 = 0.01;

/// How often a file whose name no other file has is the first hit for that name.
pub fn names(corpus: &Corpus) {
    let site = corpus.site();
    let ymem = Ymem::index(&site);
    let files = corpus.files();
    let as_written = |name: &str| name.to_owned();
    let as_words = |name: &str| name.rsplit_once('.').map_or(name, |(stem, _)| stem).replace(['-', '_', '.'], " ");
    let mut by_name: HashMap<String, Vec<&str>> = HashMap::new();
    for (_, _, path) in &files {
        by_name.entry(path.rsplit('/').next().unwrap().to_owned()).or_default().push(path);
    }
    by_name.retain(|_, paths| paths.len() == 1);
    for (title, typed) in [("As written", &as_written as &dyn Fn(&str) -> String), ("As words", &as_words)] {
        let is_first = |name: &str, path: &str| {
            ymem.paths(&ymem.ask(&typed(name), None)).first().is_some_and(|first| first == path)
        };
        let mut missed: Vec<&String> =
            by_name.iter().filter(|(name, paths)| !is_first(name, paths[0])).map(|(name, _)| name).collect();
        missed.sort();
        let share = 100.0 - 100.0 * missed.len() as f64 / by_name.len() as f64;
        println!("{title}: {share:.2}% of {} first. Missed: {:?}", by_name.len(), &missed[..missed.len().min(40)]);
    }
}

/// The standard output of `command`, and its time in milliseconds once the cache is warm.
fn run_warm(command: &mut Command) -> (String, f64) {
    let output = String::from_utf8_lossy(&command.output().unwrap().stdout).into_owned();
    (output, Times::of(0..RUNS, |_| drop(command.output().unwrap())).p50())
}

fn call_warm(ymem: &Ymem, tool: &str, arguments: &Value) -> (Value, f64) {
    let call = || ymem.server.call(tool, arguments.clone());
    (call(), Times::of(0..RUNS, |_| drop(call())).p50())
}

/// Both count every matching line, whatever its case. The literals are the corpus's queries.
pub fn grep(corpus: &Corpus) {
    let corpus = corpus.copied(10, |source, _| source.to_owned());
    let files = corpus.files().len();
    println!("{files} files, {:.0} MB\n", corpus.bytes() as f64 / MB);
    let site = corpus.site();
    let ymem = Ymem::index(&site);
    await_idle(ymem.pid());
    println!(
        "| Pattern | Files | Lines: ymem, ripgrep | ymem (ms) | ripgrep (ms) | ripgrep ÷ ymem |\n|---|---|---|---|---|---|"
    );
    let compare = |pattern: &str, is_regex: bool| {
        let mut ripgrep = Command::new("rg");
        ripgrep.args(["--count", "--no-filename", "--ignore-case", "--no-ignore", "--regexp", pattern]);
        ripgrep.args((!is_regex).then_some("--fixed-strings")).args(corpus.sources.iter().map(|(_, dir)| dir));
        let (counts, theirs) = run_warm(&mut ripgrep);
        let lines: u64 = counts.lines().map(|count| count.parse::<u64>().unwrap()).sum();
        let (found, ours) = call_warm(&ymem, "grep", &json!({ "pattern": pattern, "regex": is_regex }));
        let matching = counts.lines().count();
        let ratio = theirs / ours;
        println!(
            "| `{pattern}` | {matching} | {}, {lines} | {ours:.1} | {theirs:.0} | {ratio:.1}x |",
            found["total_lines"]
        );
        (ratio, !is_regex && matching as f64 <= files as f64 * SELECTIVE)
    };
    let literals = corpus.queries.iter().step_by(corpus.queries.len().div_ceil(12)).map(String::as_str);
    let mut ratios: Vec<_> = literals.chain(["e", "the", "的", "=>"]).map(|literal| compare(literal, false)).collect();
    let expressions =
        [r"\d{4}-\d{2}-\d{2}", r"\b[a-z]+_[a-z]+_[a-z]+\b", "TODO|FIXME", r"^#+ .*\?$", r"\p{Han}{12}", "."];
    ratios.extend(expressions.map(|expression| compare(expression, true)));
    let least = |only_selective: bool| {
        let ratios = ratios.iter().filter(|(_, is_selective)| *is_selective || !only_selective);
        ratios.map(|(ratio, _)| *ratio).fold(f64::INFINITY, f64::min)
    };
    println!("\nThe least ratio: {:.1}x for a selective literal, {:.2}x for any pattern", least(true), least(false));
}

/// A million empty files of kinds that are known only by name, a quarter of them named in Chinese.
pub fn million_names() {
    let scratch = Site::empty();
    let mut prose = Prose::new();
    let mut patterns = vec!["*.dwg".to_owned(), "*73519*".to_owned()];
    for folder in 0..10_000 {
        let dir = scratch.path(&format!("share/{}/{} {folder}", folder / 100, prose.phrase(false, 2)));
        fs::create_dir_all(&dir).unwrap();
        for file in 0..100 {
            let words = prose.phrase(file % 4 == 0, 3);
            let extension = ["dwg", "mp4", "exe", "step", "psd"][file % 5];
            fs::write(dir.join(format!("{words} {}.{extension}", folder * 100 + file)), "").unwrap();
            patterns.extend((folder % 2500 == 0 && file < 2).then(|| format!("*{words}*")));
        }
    }
    let corpus = Corpus { sources: folders_in(&scratch.path("")), queries: Vec::new(), scratch };
    let site = corpus.site();
    let (ymem, seconds) = timed(|| Ymem::index(&site));
    await_idle(ymem.pid());
    let first = timed(|| ymem.server.call("find", json!({ "name": patterns[1] }))).1 * 1000.0;
    println!("First index: {seconds:.0} s. First find: {first:.0} ms. Then {}\n", Usage::of(ymem.pid()));
    println!("| Name | Found: ymem, find | ymem (ms) | find -iname (ms) | find ÷ ymem |\n|---|---|---|---|---|");
    for pattern in &patterns {
        let (paths, theirs) = run_warm(Command::new("find").arg(&corpus.sources[0].1).args(["-iname", pattern]));
        // People type the words without stars too.
        for name in [pattern.as_str(), pattern.trim_matches('*')] {
            let (found, ours) = call_warm(&ymem, "find", &json!({ "name": name }));
            let counts = format!("{}, {}", found["total"], paths.lines().count());
            println!("| `{name}` | {counts} | {ours:.1} | {theirs:.0} | {:.0}x |", theirs / ours);
        }
    }
}
