//! Seeded properties of the whole product.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::{Server, Site, each};

const WORDS: &[&str] = &[
    "disk",
    "quota",
    "backup",
    "库存",
    "告警",
    "網路",
    "設備",
    "防火墙策略",
    "KM8800-24P",
    "café",
    "ＡＢ",
    "🙂",
    "getUserName",
];
const GLUE: &[&str] =
    &[" ", " ", " ", "", "。", ". ", "\n", "\r\n", "\n\n", "\n\n## ", "\n- ", "\n```\n", "\r", " [[link]] ", "\t"];

fn note(rng: &mut Rng, length: usize) -> String {
    let head = ["", "\u{feff}", "---\r\ntitle: 标题\r\n---\r\n"][rng.usize(..3)];
    head.to_owned()
        + &(0..rng.usize(..=length))
            .flat_map(|_| [WORDS[rng.usize(..WORDS.len())], GLUE[rng.usize(..GLUE.len())]])
            .collect::<String>()
}

#[test]
fn a_snippet_equals_the_document_at_its_offsets_and_lines() {
    let (site, mut rng) = (Site::with(&[("n/empty.md", "")]), Rng::with_seed(11));
    let mut originals = BTreeMap::from([("empty.md".to_owned(), String::new())]);
    for n in 0..60 {
        let (path, text) =
            (format!("{n}.{}", if n % 4 == 0 { "txt" } else { "md" }), note(&mut rng, if n == 1 { 6000 } else { 300 }));
        site.write(&format!("n/{path}"), &text);
        originals.insert(path, text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"));
    }
    let server = site
        .configure(json!({ "chunk_size": 200, "chunk_overlap": 40, "max_results": 100, "max_doc_chars": 1_000_000 }))
        .serve();
    originals.iter().for_each(|(path, text)| assert_eq!(server.document("n", path)["content"], **text));
    let mut checked = 0;
    for round in 0..40 {
        let query = format!("{} {}", WORDS[rng.usize(..WORDS.len())], WORDS[rng.usize(..WORDS.len())]);
        let budget = if round % 2 == 0 { "" } else { "3000" };
        for hit in server.ok("/search", &[("q", &query), ("limit", "30"), ("per_document", "9"), ("max_chars", budget)])
            ["results"]
            .as_array()
            .unwrap()
        {
            let number = |field: &str| hit[field].as_u64().unwrap() as usize;
            let (text, snippet) = (&originals[hit["path"].as_str().unwrap()], hit["snippet"].as_str().unwrap());
            let chars: Vec<char> = text.chars().collect();
            assert_eq!(chars[number("char_start")..number("char_end")].iter().collect::<String>(), snippet);
            let line_at = |index: usize| 1 + chars[..index].iter().filter(|&&c| c == '\n').count();
            assert_eq!(
                (number("line_start"), number("line_end")),
                (line_at(number("char_start")), line_at(number("char_end") - 1)),
                "{hit}"
            );
            let marks: Vec<[usize; 2]> = serde_json::from_value(hit["highlights"].clone()).unwrap();
            assert!(
                !marks.is_empty()
                    && marks.concat().is_sorted()
                    && marks.concat().last() <= Some(&snippet.chars().count()),
                "{hit}"
            );
            checked += 1;
        }
    }
    assert!(checked > 1000);
}

#[test]
fn any_run_of_han_characters_finds_its_note() {
    let mut rng = Rng::with_seed(12);
    let alphabet: Vec<char> =
        "的了是在防火墙策略差旅费用月底前提交审批网络設備保固库存告警高可集群部署".chars().collect();
    let notes: Vec<Vec<char>> =
        (0..20).map(|_| (0..260).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()).collect();
    let site = Site::with(&[("n/other.md", "x")]);
    notes.iter().enumerate().for_each(|(n, note)| site.write(&format!("n/{n}.md"), String::from_iter(note)));
    let server = site.configure(json!({ "chunk_size": 100, "chunk_overlap": 20 })).serve();
    for round in 0..300 {
        let (n, start, length) = (rng.usize(..20), rng.usize(..250), rng.usize(1..10));
        let run = String::from_iter(&notes[n][start..start + length]);
        let found = server.ok(
            "/search",
            &[
                ("q", &if round % 2 == 0 { format!("\"{run}\"") } else { run.clone() }),
                ("per_document", "1"),
                ("limit", "20"),
            ],
        );
        assert!(
            each(&found["results"], "path").contains(&format!("{n}.md"))
                && !found["notices"].to_string().contains("loosely"),
            "{run}"
        );
    }
}

#[test]
fn edits_refreshed_one_by_one_give_the_same_results_as_a_fresh_index() {
    for seed in 0..3 {
        let (site, mut rng) = (Site::with(&[("n/keep.md", "x")]), Rng::with_seed(seed));
        let server = site.configure(json!({ "max_results": 100, "scoring": { "recency_bonus": 0 } })).serve();
        for _ in 0..25 {
            for _ in 0..rng.usize(1..5) {
                let mut path =
                    || format!("n/{}{}.md", ["", "a/", "a/b/", "c/", "1.md/"][rng.usize(..5)], rng.usize(..6));
                let (path, other) = (path(), path());
                let folder = |path: &str| site.path(path).parent().unwrap().to_owned();
                // Some of these fail, as when a file stands where a folder should, and that is one more case.
                let _ = match rng.usize(..8) {
                    0 => fs::remove_file(site.path(&path)),
                    1 => fs::rename(site.path(&path), site.path(&other)),
                    2 if folder(&path) != site.path("n") => fs::rename(folder(&path), site.path("n/c")),
                    3 if folder(&path) != site.path("n") => fs::remove_dir_all(folder(&path)),
                    _ => fs::create_dir_all(folder(&path))
                        .and_then(|()| fs::write(site.path(&path), note(&mut rng, 150))),
                };
            }
            server.refresh();
        }
        let answers = |server: &Server| -> Vec<Value> {
            let ask = |word: &&str| {
                server.ok("/search", &[("q", &format!("{word} disk")), ("limit", "100"), ("path", "**/*.md")])["results"].take()
            };
            WORDS.iter().map(ask).chain([server.health()["doc_count"].take()]).collect()
        };
        let incremental = answers(&server);
        assert!(!each(&incremental[0], "path").is_empty(), "seed {seed} leaves nothing to compare");
        server.stop();
        fs::remove_dir_all(site.path(".ymem/data")).unwrap();
        assert_eq!(incremental, answers(&site.serve()), "seed {seed}");
    }
}

#[test]
fn searches_during_refreshes_never_fail_or_see_half_a_document() {
    let site = Site::with(&[("n/keep.md", "x")]);
    let write_all = |generation: usize| {
        for n in 0..4 {
            site.write("next.md", format!("# Part\n\nmarker g{generation} of {n}\n\n").repeat(5));
            site.rename("next.md", &format!("n/{n}.md"));
        }
    };
    write_all(0);
    let (server, done) = (site.serve(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let reader = || {
            while !done.load(Ordering::Relaxed) {
                let hits =
                    server.ok("/search", &[("q", "marker"), ("limit", "20"), ("per_document", "5")])["results"].take();
                let mut seen: Vec<_> =
                    each(&hits, "path").into_iter().zip(each(&hits, "snippet")).zip(each(&hits, "version")).collect();
                assert_eq!(seen.len(), 20);
                seen.sort();
                seen.dedup();
                assert_eq!(seen.len(), 4, "{seen:?}");
            }
        };
        let readers = [scope.spawn(reader), scope.spawn(reader)];
        for generation in (1..25).take_while(|_| !readers.iter().any(|reader| reader.is_finished())) {
            write_all(generation);
            server.post(if generation % 5 == 0 { "/reindex?wait=1&full=1" } else { "/reindex?wait=1" });
        }
        done.store(true, Ordering::Relaxed);
    });
}
