//! What a query finds, and in which order.

use std::time::{Duration, SystemTime};

use encoding_rs::{BIG5, GB18030};
use serde_json::{Value, json};

use crate::harness::{Site, each, set_mtime};

fn highlighted(hit: &Value) -> Vec<String> {
    let snippet: Vec<char> = hit["snippet"].as_str().unwrap().chars().collect();
    let ranges: Vec<[usize; 2]> = serde_json::from_value(hit["highlights"].clone()).unwrap();
    ranges.into_iter().map(|[start, end]| snippet[start..end].iter().collect()).collect()
}

#[test]
fn a_chinese_question_survives_words_that_match_nothing() {
    let site = Site::with(&[
        ("n/travel.md", "差旅费用在月底前提交审批"),
        ("n/code.md", "代码提交规范"),
        ("n/wall.md", "防火墙策略"),
    ]);
    let server = site.serve();
    assert_eq!(server.find("差旅费怎么提交")[0], "travel.md");
    assert_eq!((server.find("防火"), server.find("墙策略")), (vec!["wall.md".to_owned()], vec!["wall.md".to_owned()]));
    assert!(server.search("差旅费 发票")["notices"].to_string().contains("Nothing matched: 发票"));
}

#[test]
fn traditional_and_simplified_find_each_other_and_the_snippet_keeps_its_script() {
    let site = Site::with(&[("n/a.md", "網路設備保固"), ("n/b.md", "别的内容")]);
    let server = site.serve();
    for query in ["设备", "設備"] {
        let hit = &server.search(query)["results"][0];
        assert_eq!((hit["snippet"].as_str(), highlighted(hit)), (Some("網路設備保固"), vec!["設備".to_owned()]));
    }
}

#[test]
fn highlights_cover_exactly_the_matched_characters() {
    let site = Site::with(&[("n/a.md", "🙂ＡＢ库存告警，仓库")]);
    let server = site.serve();
    assert_eq!(server.search("库存")["results"][0]["highlights"], json!([[3, 5]]));
    assert_eq!(server.search("ab")["results"][0]["highlights"], json!([[1, 3]]));
}

#[test]
fn a_quoted_phrase_is_required_unless_nothing_has_it() {
    let site = Site::with(&[
        ("n/zh.md", "高可用集群部署"),
        ("n/zh-other.md", "部署集群高可用。高可用，集群部署"),
        ("n/en.md", "the disk\nquota is full"),
        ("n/en-other.md", "quota disk quota_disk"),
    ]);
    let server = site.serve();
    assert_eq!(server.find("\"高可用集群部署\""), ["zh.md"]);
    assert_eq!(server.find("\"disk quota is\""), ["en.md"]);
    assert_eq!(server.find("“disk quota is”"), ["en.md", "en-other.md"]);
    let loose = server.search("\"full quota\"");
    assert!(loose["returned"] == 2 && loose["notices"][0].as_str().unwrap().contains("exact phrase"), "{loose}");
}

#[test]
fn identifiers_are_found_whole_and_in_parts() {
    let site = Site::with(&[
        ("n/switch.md", "购入KM8800-24P两台"),
        ("n/parts.md", "KM8800 与 24P"),
        ("n/code.md", "Set `max_retry_ms`, call getUserName() in v4.12.7, in C++. 错误码 0x8007045D。"),
        ("n/scattered.md", "4 apples, 12 pears and 7 plums at max give each user vitamin C"),
    ]);
    let server = site.serve();
    assert_eq!(server.find("km8800-24p")[..2], ["switch.md", "parts.md"]);
    assert!(["KM8800", "8800"].iter().all(|query| server.find(query).contains(&"switch.md".to_owned())));
    for query in ["max_retry_ms", "retry", "user name", "4.12.7", "c++", "8007045D", "getusername", "maxRetryMs"] {
        assert_eq!(server.find(query)[0], "code.md", "{query}");
    }
}

#[test]
fn domain_terms_are_found_inside_longer_identifiers_once_configured() {
    let site = Site::with(&[("n/a.md", "型号 XQZWAVE100"), ("n/b.md", "A zwave hub")]);
    let server = site.serve();
    assert_eq!(server.find("zwave"), ["b.md"]);
    site.admin(&["config", "set", "domain_terms", "ZWave"]).ok();
    assert_eq!(highlighted(&server.search("zwave 型号")["results"][0]), ["型号", "ZWAVE"]);
}

#[test]
fn other_scripts_and_word_forms_are_found() {
    let site = Site::with(&[
        ("n/fr.md", "café"),
        ("n/ru.md", "Привет"),
        ("n/ja.md", "こんにちは"),
        ("n/ko.md", "회의록을"),
        ("n/en.md", "She bought printers"),
    ]);
    let server = site.serve();
    let cases = [
        ("cafe", "fr.md"),
        ("café", "fr.md"),
        ("привет", "ru.md"),
        ("こんにちは", "ja.md"),
        ("회의록", "ko.md"),
        ("printer", "en.md"),
        ("buying", "en.md"),
    ];
    cases.into_iter().for_each(|(query, path)| assert_eq!(server.find(query), [path], "{query}"));
}

#[test]
fn common_encodings_are_found_and_readable() {
    let (simplified, traditional) = ("固定资产盘点记录，请各部门核对", "固定資產盤點記錄，請各部門核對");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let marked = format!("\u{feff}{simplified}");
    let site = Site::with(&[("n/utf8-bom.txt", &marked)]);
    site.write("n/gb.txt", GB18030.encode(simplified).0);
    site.write("n/big5.txt", BIG5.encode(traditional).0);
    site.write("n/le.txt", utf16(simplified, u16::to_le_bytes));
    site.write("n/be.txt", utf16(simplified, u16::to_be_bytes));
    site.write("n/le-bom.txt", utf16(&marked, u16::to_le_bytes));
    site.write("n/be-bom.txt", utf16(&marked, u16::to_be_bytes));
    let server = site.serve();
    let found = server.find("\"固定资产\"");
    assert_eq!(found.len(), 7);
    for path in found {
        assert_eq!(server.document("n", &path)["content"], if path == "big5.txt" { traditional } else { simplified });
    }
}

#[test]
fn names_titles_aliases_tags_and_dates_are_searchable() {
    let site = Site::with(&[
        ("n/2026-08-04 同步会议.md", "无"),
        ("n/2026-04-08 其他.md", "2026年 8 个月 4 日"),
        ("n/meta.md", "---\ntitle: Zebra plan\naliases: [Okapi]\ntags: [giraffe]\nowner: Lemur\n---\nbody"),
        ("n/archive/empty-walrus.md", ""),
    ]);
    let server = site.serve();
    for query in ["同步会议", "2026-08-04", "2026年8月4日", "4 August 2026", "\"同步会议\""] {
        assert_eq!(server.find(query)[0], "2026-08-04 同步会议.md", "{query}");
    }
    ["zebra", "okapi", "giraffe", "lemur"].into_iter().for_each(|query| assert_eq!(server.find(query), ["meta.md"]));
    let empty = &server.search("walrus")["results"][0];
    assert_eq!(
        (&empty["path"], &empty["snippet"], &empty["snippet_available"]),
        (&json!("archive/empty-walrus.md"), &json!(""), &json!(true))
    );
}

#[test]
fn no_query_is_a_syntax_error() {
    let site = Site::with(&[("n/a.md", "never run rm -rf here")]);
    let server = site.serve();
    for query in ["a AND (b", "title:x", "\"unclosed", "?", "\"\"", "*", "\\", "\"?\"", "\u{0}"] {
        assert!(server.search(query)["results"].is_array());
    }
    assert_eq!(server.find("rm -rf"), ["a.md"]);
}

#[test]
fn a_misspelling_gets_a_suggestion_and_an_inflection_does_not() {
    let site = Site::with(&[("n/a.md", "kubernetes configuration paint")]);
    let server = site.serve();
    assert!(server.search("kubernets")["notices"].to_string().contains("kubernetes"));
    assert!(server.search("configuraton")["notices"].to_string().contains("configuration"));
    assert_eq!(server.search("paints kubernetes")["notices"], json!([]));
}

#[test]
fn filters_apply_before_the_top_is_taken() {
    let site = Site::with(&[("big/0.md", "quota"), ("small/weak.md", &format!("quota {}", "filler ".repeat(80)))]);
    (1..1000).for_each(|n| site.write(&format!("big/{n}.md"), format!("quota quota {n}")));
    site.write(
        "big/ops/tagged.md",
        format!("---\ntags: [Ops/Net, x]\ndate: 2021-03-04\n---\nquota {}", "filler ".repeat(80)),
    );
    let server = site.serve();
    assert_eq!(server.find_with("quota", &[("source", "small")]), ["weak.md"]);
    for filter in [
        &[("path", "ops")][..],
        &[("path", "ops/")],
        &[("path", "**/tag*.md")],
        &[("tags", "ops,#X")],
        &[("after", "2021-03-04"), ("before", "2021-03-05")],
        &[("after", "2021-03-04T12:00:00+08:00")],
    ] {
        assert_eq!(server.find_with("quota", filter), ["ops/tagged.md"], "{filter:?}");
    }
    for filter in
        [[("path", "op")], [("tags", "ops,y")], [("after", "7d")], [("before", "2020-01-01")], [("exclude", "quota")]]
    {
        assert!(server.find_with("quota", &filter).is_empty(), "{filter:?}");
    }
    assert_eq!(server.find_with("filler", &[("exclude", "ops/")]), ["weak.md"]);
    assert_eq!(server.find_with("filler", &[("exclude", "nothing weak")]), ["ops/tagged.md"]);
}

#[test]
fn splitting_notes_over_sources_changes_no_order_or_score() {
    let site = Site::empty();
    let mut rng = fastrand::Rng::with_seed(7);
    let words = ["disk", "quota", "库存", "告警", "backup", "network", "集群", "部署", "retry"];
    for n in 0..1000 {
        let length = if n < 5 { 400 } else { rng.usize(3..20) };
        let text: Vec<&str> = (0..length).map(|_| words[rng.usize(..words.len())]).collect();
        for source in ["whole", if n < 5 { "few" } else { "many" }] {
            site.write(&format!("{source}/{n}.md"), text.join(" "));
            set_mtime(&site.path(&format!("{source}/{n}.md")), SystemTime::UNIX_EPOCH);
        }
    }
    let server =
        site.configure(json!({ "sources": [site.source("whole"), site.source("few"), site.source("many")] })).serve();
    for query in ["disk", "disk quota", "库存告警 backup", "\"retry network\"", "集群部署 3"] {
        let [whole, split] = ["whole", "few,many"].map(|source| {
            let found = server.ok("/search", &[("q", query), ("source", source), ("limit", "20")]);
            found["results"]
                .as_array()
                .unwrap()
                .iter()
                .map(|hit| json!([hit["path"], hit["chunk_index"], hit["score"]]))
                .collect::<Vec<_>>()
        });
        assert_eq!((whole.len(), &whole), (20, &split), "{query}");
    }
}

#[test]
fn lines_count_as_an_editor_shows_them() {
    let mut lines: Vec<String> = (1..=200).map(|n| format!("line number {n} of the note")).collect();
    lines.splice(..3, ["---", "title: Header", "---"].map(str::to_owned));
    lines[129] = "the zeppelin is here".to_owned();
    let site = Site::with(&[("n/a.md", &lines.join("\r\n"))]);
    let hit = &site.serve().search("zeppelin")["results"][0];
    let (first, snippet) = (hit["line_start"].as_u64().unwrap() as usize, hit["snippet"].as_str().unwrap());
    assert_eq!(snippet.lines().nth(130 - first), Some("the zeppelin is here"));
    assert!(hit["line_end"].as_u64().unwrap() >= 130 && !snippet.contains("Header"));
}

#[test]
fn pages_follow_one_order_and_per_document_is_a_hard_cap() {
    let site = Site::with(&[("n/long.md", &"# Part\n\ndisk quota\n\n".repeat(6))]);
    (0..60).for_each(|n| site.write(&format!("n/{n}.md"), format!("disk {} quota", "x ".repeat(n % 7))));
    let server = site.configure(json!({ "max_results": 100 })).serve();
    let page =
        |offset: &str, limit: &str| server.ok("/search", &[("q", "disk quota"), ("offset", offset), ("limit", limit)]);
    let all = page("0", "100");
    assert_eq!(
        (&all["total_matched"], each(&all["results"], "path").iter().filter(|path| *path == "long.md").count()),
        (&json!(62), 2)
    );
    let paged: Vec<Value> = (0..62)
        .step_by(7)
        .flat_map(|offset| page(&offset.to_string(), "7")["results"].as_array().unwrap().clone())
        .collect();
    assert_eq!(json!(paged), all["results"]);
}

#[test]
fn max_chars_is_a_budget_and_a_short_snippet_still_shows_the_match() {
    let text = format!("{} zeppelin {}", "before ".repeat(60), "after ".repeat(50));
    let site = Site::with(&[("n/a.md", &text), ("n/b.md", &text), ("n/c.md", &text)]);
    let found = site.serve().ok("/search", &[("q", "zeppelin"), ("max_chars", "200")]);
    let snippets = each(&found["results"], "snippet");
    assert!(
        snippets.len() == 2
            && snippets.concat().len() <= 200
            && snippets.iter().all(|snippet| snippet.contains("zeppelin")),
        "{found}"
    );
    assert_eq!(found["results"][0]["snippet_truncated"], true);
}

#[test]
fn scoring_settings_reorder_and_explain_shows_them() {
    let similar = "disk quota policy for the team";
    let site = Site::with(&[
        ("n/older.md", similar),
        ("n/newer.md", &format!("{similar} now")),
        ("n/weak.md", "a quota is mentioned in passing among many other words"),
        ("n/Archive/x.md", "printer driver"),
        ("n/y.md", "printer driver and more"),
        ("n/y.sync-conflict-20260804-101010-ABCDEFG.md", "printer driver"),
        ("n/links.md", "see [[Zanzibar]]\n\n```\n[[toml_table]]\n```"),
        ("n/island.md", "The ferry to Zanzibar leaves at noon, and takes two hours"),
    ]);
    (0..20).for_each(|n| {
        site.write(
            &format!("n/filler{n}.md"),
            "unrelated words that fill a long enough note to set a mean length for all of them here",
        )
    });
    ["n/newer.md", "n/weak.md"]
        .into_iter()
        .for_each(|path| set_mtime(&site.path(path), SystemTime::now() - Duration::from_secs(60)));
    let server = site.serve();
    assert_eq!(server.find("disk quota"), ["newer.md", "older.md", "weak.md"]);
    assert_eq!(server.find("printer driver")[..2], ["Archive/x.md", "y.md"]);
    assert_eq!(server.find("zanzibar"), ["island.md", "links.md"]);
    assert_eq!(server.find_with("zanzibar toml_table", &[("exclude", "zanzibar")]), ["links.md"]);

    let scoring = ["recency_bonus=0", "historical_keywords=archive", "historical_penalty=20", "strip_wikilinks=false"];
    site.admin(&[&["config", "edit"][..], &scoring.map(|setting| ["--scoring", setting]).concat()].concat()).ok();
    assert_eq!(server.find("disk quota"), ["older.md", "newer.md", "weak.md"]);
    assert_eq!(server.find("printer driver")[..2], ["y.md", "Archive/x.md"]);
    assert_eq!(server.find("zanzibar"), ["links.md", "island.md"]);

    let hit = &server.ok("/search", &[("q", "archive"), ("explain", "1")])["results"][0];
    let part = |name: &str| hit["explain"][name].as_f64().unwrap();
    let product = (part("passage") + part("document") + part("proximity"))
        * part("phrase")
        * part("recency")
        * part("path_match")
        * part("penalty");
    assert!(
        part("path_match") > 1.0 && part("penalty") < 1.0 && (product - hit["score"].as_f64().unwrap()).abs() < 0.01,
        "{hit}"
    );
}

#[test]
fn words_side_by_side_and_a_matching_date_rank_higher() {
    let site = Site::with(&[
        ("n/together.md", "one two three four five six seven eight nine ten load balancer"),
        ("n/apart.md", "load one two three four five six seven eight nine ten balancer"),
        ("n/a.md", "Date: 3 March 2024\n\nbudget review"),
        ("n/b.md", "---\ndate: 2024-05-06\n---\nbudget review, and other matters"),
    ]);
    let server = site.serve();
    assert_eq!(server.find("load balancer"), ["together.md", "apart.md"]);
    assert_eq!((&*server.find("budget review in May 2024")[0], &*server.find("3月3日 budget")[0]), ("b.md", "a.md"));
}
