//! Seeded mutation of good input, against ymem's own parsers. `YMEM_FUZZ_SECONDS` makes each test run for longer.

use std::io::Write;
use std::time::Instant;

use serde_json::json;
use ymem_index::Query;
use ymem_text::{Chunking, Markup, Outline, Syntax, Vocabulary, markup, passages};

use crate::harness::Site;

const SPLINTERS: &[&str] = &[
    "\n",
    "\r\n",
    "\n\n",
    "---\n",
    "\"",
    "'",
    "“",
    "`",
    "```",
    "#",
    "## ",
    "[[",
    "]]",
    "](",
    "|",
    "|-|-|\n",
    "> ",
    "- ",
    "\t",
    ": ",
    "：",
    "{",
    "[",
    "&a",
    "*a",
    "<",
    "-->",
    "<!-- page 2 -->\n",
    "<!-- row 99999999999999999999 -->\n",
    "<!-- row 18446744073709551615 -->\n| a |\n|-|\n| 1 |\n| 2 |\n",
    "/",
    "\\",
    "..",
    "*",
    "%",
    "\0",
    "\u{feff}",
    "\u{301}",
    "\u{200d}",
    "İ",
    "ß",
    "ﷺ",
    "㍿",
    "😀",
    "库",
    "年",
    "月",
    "0",
    "9999",
    "-1",
    "1e999",
    "9223372036854775807",
    "null",
];

/// Runs `check` on `rounds` mutations of the seeds, each of which may build on an earlier one.
fn fuzz(rounds: usize, seeds: &[&str], mut check: impl FnMut(&[u8], &mut fastrand::Rng)) {
    let seconds = std::env::var("YMEM_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let (started, mut rng, mut bytes) = (Instant::now(), fastrand::Rng::with_seed(seconds), Vec::new());
    for round in (0..).take_while(|&round| round < rounds || started.elapsed().as_secs() < seconds) {
        if round == 0 || bytes.len() > 4000 || rng.u8(..6) == 0 {
            bytes = seeds[rng.usize(..seeds.len())].as_bytes().to_vec();
        }
        let from = rng.usize(..=bytes.len());
        let to = (from + rng.usize(..12)).min(bytes.len());
        let (range, new) = match rng.u8(..8) {
            0 => (from..to, Vec::new()),
            1 => (from..from, bytes[from..to].repeat(rng.usize(..40))),
            2 => (from..(from + 1).min(to), vec![rng.u8(..)]),
            3 => (from..to, SPLINTERS[rng.usize(..SPLINTERS.len())].into()),
            _ => (from..from, SPLINTERS[rng.usize(..SPLINTERS.len())].into()),
        };
        bytes.splice(range, new);
        if let Err(panic) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&bytes, &mut rng))) {
            eprintln!("on {:?}", String::from_utf8_lossy(&bytes));
            std::panic::resume_unwind(panic);
        }
    }
}

#[test]
fn queries() {
    let (seeds, vocabulary) = (
        ["\"disk quota\" KM8800-24P getUserName", "2026年8月4日的「库存」告警", "on 31 December 9999, in May 2026"],
        Vocabulary::new(&["AES-GCM".to_owned()]),
    );
    fuzz(2000, &seeds, |bytes, rng| {
        let (text, most) = (String::from_utf8_lossy(bytes), rng.usize(1..60));
        let query = Query::parse(&text, &vocabulary);
        let snippet = ymem_index::snippet(&query, &text, most);
        let chars = text[snippet.bytes].chars().count();
        assert!(chars <= most && snippet.highlights.iter().all(|range| range.start <= range.end && range.end <= chars));
        assert!(!query.is_empty() || !query.has_meaning());
    });
}

fn structure(seeds: &[&str]) {
    fuzz(2000, seeds, |bytes, rng| {
        let Some(text) = ymem_text::decode(bytes) else { return };
        let syntax = [Syntax::Markdown, Syntax::Record, Syntax::Extracted, Syntax::Plain][rng.usize(..4)];
        let outline = Outline::parse(&text, syntax);
        let (mut locate, mut covered) =
            (outline.locator(&text), ymem_text::header_fields(&text).map_or(0, |(_, end)| end));
        for passage in passages(&text, &outline, Chunking { size: 100, overlap: rng.usize(..100) }) {
            assert_eq!(passage.char_start, text[..passage.bytes.start].chars().count());
            assert!(text[passage.bytes.clone()].chars().count() <= 100);
            assert!(
                syntax == Syntax::Extracted
                    || text[covered.min(passage.bytes.start)..passage.bytes.start].trim().is_empty()
            );
            covered = passage.bytes.end;
            drop((
                locate(&passage.bytes),
                outline.table_header(&text, passage.bytes.start),
                outline.trail(passage.heading),
                outline.date("a.md"),
            ));
        }
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let depth = |depth: usize, item: &Markup| match item {
            Markup::Open(_) => Some(depth + 1),
            Markup::Close => depth.checked_sub(1),
            Markup::Text(_) => Some(depth),
        };
        assert_eq!(
            markup(&text, syntax, start..text.floor_char_boundary(start + rng.usize(..300))).iter().try_fold(0, depth),
            Some(0)
        );
    });
}

#[test]
fn passages_and_markup() {
    structure(&[
        "# 标题\n\nSome text #tag [[a|b]] [c](d.md).\n\n## Next\n- one\n  - two\n\n```\ncode\nmore\n```\n",
        "<!-- sheet A -->\n\n<!-- row 1 -->\n| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n\n<!-- page 1 -->\nText。文本",
    ]);
}

#[test]
fn front_matter() {
    structure(&[
        "---\ntitle: A\ntags: [a, b]\naliases:\n  - c\ndate: 2026-08-04\nx: {y: &z 1, w: *z}\n---\nbody",
        "---\n标签：甲、乙\ncreated: 4 Aug 2026: x\n---\n",
    ]);
}

#[test]
fn importers() {
    let seeds = [
        "facts/a.md\n---\ntype: FACT\nstatement: \"x\"\ncreated: 2026-03-01\ntags: [a]\n---\nx",
        "MEMORY.md\n- a | b | 2026-03-01 10:00\n",
        "daily-log/2026-03-02.md\n- a\n",
        "notes.log\n- 2026-03-03T08:00:00Z [ops] a\nb\n",
        "a.json\n{\"memories\":[{\"scope\":{\"type\":\"agent\",\"id\":\"a\"},\"content\":\"x\",\"createdAt\":1767225600,\"tags\":[\"pinned\"]}]}",
        "a.json\n{\"format\":\"yottamemory\",\"memories\":[{\"file\":\"prefs/a\",\"meta\":{\"owner\":\"a\",\"updated\":\"-1\"}}]}",
    ];
    let mut items = 0;
    fuzz(2000, &seeds, |bytes, rng| {
        let (name, content) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').unwrap_or(0).min(200));
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        zip.start_file(String::from_utf8_lossy(name), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content.get(1..).unwrap_or_default()).unwrap();
        let mut packed = zip.finish().unwrap().into_inner();
        let at = rng.usize(..4 * packed.len());
        packed.get_mut(at).into_iter().for_each(|byte| *byte = rng.u8(..));
        items += ymem_import::read_bytes("a.zip", packed, &ymem_import::Options::default())
            .map_or(0, |batch| batch.items.len());
    });
    assert!(items > 200);
}

#[test]
fn paths_and_filters() {
    let site = Site::with_memory();
    site.write("outside.md", "narwhal");
    site.write("mem/private/ada/records/a.md", "narwhal");
    site.write("mem/a/b.md", "walrus");
    let server = site.serve();
    fuzz(
        150,
        &["a/b.md", "../outside.md", "private/ada/records/a", "**/*.{md,txt}", "2026-08-04T10:00", "7d"],
        |bytes, rng| {
            let text = String::from_utf8_lossy(bytes);
            let (tool, arguments) = match rng.u8(..12) {
                0 => ("save", json!({ "source": "mem", "filename": text, "content": "x", "if_exists": "append" })),
                1 => (
                    "remember",
                    json!({ "statement": text, "subject": text, "valid_until": rng.bool().then_some(&text) }),
                ),
                2..4 => ("list-sources", json!({ "source": "mem", "path": text })),
                4..7 => ("get-document", json!({ "source": "mem", "path": text })),
                _ => (
                    "search",
                    json!({ "query": "walrus narwhals", ["path", "exclude", "after", "tags"][rng.usize(..4)]: text }),
                ),
            };
            let result =
                server.rpc("tools/call", json!({ "name": tool, "arguments": arguments }))["structuredContent"].take();
            assert!(
                result.is_object() && !["internal", "storage"].contains(&result["code"].as_str().unwrap_or_default()),
                "{tool}: {result}"
            );
            assert!(!result.to_string().contains(":\"narwhal\""), "{tool}: {result}");
        },
    );
    assert_eq!([site.read("outside.md"), site.read("mem/private/ada/records/a.md")], ["narwhal"; 2]);
}
