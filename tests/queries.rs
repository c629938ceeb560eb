//! Queries as people type them.

use serde_json::{Value, json};

use crate::harness::{Server, Site, each};

fn serve(files: &[(&str, &str)]) -> (Site, Server) {
    let site = Site::with(&[("n/.keep", "")]);
    files.iter().for_each(|(name, text)| site.write(&format!("n/{name}"), text));
    let server = site.serve();
    (site, server)
}

fn codes(found: &Value) -> Vec<String> {
    each(&found["notice_details"], "code")
}

/// Each file is the first hit of its queries, and no notice says that a word was missed.
#[track_caller]
fn assert_found(cases: &[(&str, &[&str])]) {
    let names: Vec<String> = (b'a'..).take(cases.len()).map(|letter| format!("{}.md", char::from(letter))).collect();
    let (_site, server) = serve(&Vec::from_iter(names.iter().zip(cases).map(|(name, (text, _))| (&**name, *text))));
    for (name, (_, queries)) in names.iter().zip(cases) {
        for query in *queries {
            let found = server.search(query);
            assert_eq!(found["results"][0]["path"], **name, "{query}: {found}");
            assert_ne!(found["results"][0]["highlights"], json!([]), "{query}: {found}");
            assert!(codes(&found).iter().all(|code| code == "found_inside"), "{query}: {found}");
        }
    }
}

#[test]
fn numbers_are_found_by_any_part_and_however_they_are_grouped() {
    assert_found(&[
        ("发票 44031900000573918264，单号 SO0009126", &["73918264", "4403190", "*8264", "44031*", "9126", "SO9126"]),
        ("尾款 2,750,300.00 元，押金 81450 元", &["2750300", "2,750,300", "81,450", "275.03万"]),
        ("Call (312) 555-0147 or 13900215566", &["3125550147", "312-555-0147", "139 0021 5566"]),
        ("Audited to ISO14001 and GB/T 28001; printer C258dn", &["ISO 14001", "GBT28001", "gb/t28001", "C258"]),
    ]);
}

#[test]
fn chinese_is_found_with_other_numerals_brackets_spacing_and_variants() {
    assert_found(&[
        ("车辆办法 第二十三条 不得外借", &["车辆办法第23条"]),
        ("车辆办法附表 第3条 共23辆", &["车辆办法第三条"]),
        ("移交于二〇二四年三月九日", &["2024-03-09", "2024年3月9日"]),
        ("红星办〔2025〕8号 通知", &["红星办[2025]8号", "红星办【2025】8号", "红星办（2025）8号"]),
        ("红星办〔2025〕80号 于8号发出", &["红星办(2025)80号"]),
        ("租 赁 合 同\n\n司　马", &["租赁合同", "\"租赁合同\"", "司马"]),
        ("⻝堂⼤⻔的帐单，身分证", &["\"食堂大门\"", "账单", "身份证"]),
    ]);
}

#[test]
fn marks_inside_a_word_do_not_break_it() {
    assert_found(&[
        ("**违约**金和==滞纳==金", &["\"违约金\"", "\"滞纳金\""]),
        (r"min\_idle\_time at the r&eacute;sum&eacute; desk", &["min_idle_time", "resume"]),
        (r#"{"name": "\u706d\u706b\u5668"}"#, &["灭火器"]),
        ("> 更换冷却\n> 水泵 and the com-\npressor", &["冷却水泵", "compressor"]),
        ("See [[Quay Works|the dredger]].", &["dredger", "\"Quay Works\""]),
    ]);
}

#[test]
fn other_languages_are_found_as_their_writers_type_them() {
    assert_found(&[
        ("تَمَّ إصلاحُ المِضَخَّةِ", &["اصلاح", "المضخه"]),
        ("كتاب شماره ۷۳۵۱۹", &["کتاب", "73519"]),
        ("מִפְתֵּחַ הַמַּחְסָן", &["מפתח"]),
        ("Накладные на поставку насосов", &["накладная", "поставка", "насос"]),
        ("Frau Müller prüft die Brandschutzordnung", &["Mueller", "Muller", "Ordnung", "schutz"]),
        ("辻\u{e0100}堂駅", &["\"辻堂\""]),
        ("Kubernetes configuration", &["kube*", "configura*", "*netes", "configura"]),
    ]);
}

#[test]
fn a_notice_shows_thai_as_it_was_typed_and_says_what_was_found_only_inside_a_word() {
    let (_site, server) = serve(&[("a.md", "Brandschutzordnung")]);
    let notices = server.search("\"คู่มือ\"")["notices"].to_string();
    assert!(notices.contains("คู่มือ") && !notices.contains("u{"), "{notices}");
    assert_eq!(server.search("schutz")["notices"], json!(["Found only inside longer words: schutz."]));
}

#[test]
fn encoded_data_gives_no_hits_and_a_hash_does() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut data = |length: usize| (0..length).map(|_| rng.alphanumeric()).collect::<String>();
    let hash = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";
    let image = format!("A gate ![](data:image/png;base64,{}+QA/{}) {hash}", data(900), data(900));
    let drawing =
        "---\nexcalidraw-plugin: parsed\n---\nA pond\n\n%%\n## Drawing\n```json\n{\"strokeColor\": \"QA\"}\n```";
    let (_site, server) = serve(&[("a.md", &image), ("b.excalidraw.md", drawing)]);
    assert_eq!([server.find("QA"), server.find("stroke")], [[""; 0]; 2]);
    assert_eq!([server.find(hash), server.find("pond")], [["a.md"], ["b.excalidraw.md"]]);
}

#[test]
fn a_minus_excludes_unless_the_documents_have_it_as_a_flag() {
    let (_site, server) = serve(&[("a.md", "pump manual"), ("b.md", "pump draft"), ("c.md", "run `pump -xvf` at -20")]);
    let found = server.search("pump manual -draft");
    assert_eq!(
        (each(&found["results"], "path"), codes(&found)),
        (vec!["a.md".into(), "c.md".into()], vec!["excluded".into()])
    );
    assert_eq!([&server.find("pump -xvf")[0], &server.find("pump -20")[0]], ["c.md"; 2]);
}

#[test]
fn synonyms_from_the_config_find_each_other() {
    let site = Site::with(&[("n/a.md", "双方签署保密协议。"), ("n/b.md", "Sign the NDA."), ("n/c.md", "采购协议")]);
    let server = site.configure(json!({ "synonyms": [["NDA", "保密协议"]] })).serve();
    let found = server.search("nda");
    assert_eq!(each(&found["results"], "path"), ["b.md", "a.md"]);
    assert_eq!(found["results"][1]["highlights"], json!([[4, 8]]));
    assert_eq!(server.find("保密协议"), ["a.md", "b.md", "c.md"]);
}

#[test]
fn a_synonym_that_ends_in_a_sign_works_both_ways() {
    let site = Site::with(&[("n/a.md", "Written in C++."), ("n/b.md", "Written in cpp.")]);
    let server = site.configure(json!({ "synonyms": [["C++", "cpp"]] })).serve();
    assert_eq!(server.find("c++"), ["a.md", "b.md"]);
    assert_eq!(server.find("c#"), ["a.md"]);
    assert_eq!(server.search("cpp")["results"][1]["highlights"], json!([[11, 14]]));
}

#[test]
fn a_files_own_name_finds_it_first_in_full_as_words_and_by_pinyin() {
    let long = "Nothing of note happened. ".repeat(400);
    let (_site, server) = serve(&[
        ("docs/pump-log.md", &long),
        ("docs/2019 acme report.txt", &long),
        ("about.md", "# Pump log\n\nThe pump log is a log of the pump, in pump-log.md."),
        ("other.md", &format!("The acme report of 2018, and a note on 2019. {}", &long[..700])),
        ("银行对账单.md", "余额"),
    ]);
    for query in ["pump-log.md", "pump log", "PUMP_LOG", "docs/pump-log.md"] {
        assert_eq!(server.find(query)[0], "docs/pump-log.md", "{query}");
    }
    assert_eq!(server.find("acme 2019")[0], "docs/2019 acme report.txt");
    assert_eq!([server.find("yinhang"), server.find("yhdzd")], [["银行对账单.md"]; 2]);
}

#[test]
fn wildcards_past_the_limit_are_named() {
    let (_site, server) = serve(&[("a.md", "kubernetes")]);
    assert_eq!(server.find("aa* bb* cc* kube*"), ["a.md"]);
    let notices = server.search("aa* bb* cc* dd* kub*")["notice_details"].take();
    assert_eq!(notices[0], json!({ "code": "wildcards_ignored", "words": ["kub*"] }));
}

#[test]
fn a_month_that_finds_a_note_by_its_date_is_not_said_to_match_nothing() {
    let (_site, server) = serve(&[("a.md", "---\ndate: 2026-08-04\n---\nThe pump hums.")]);
    let found = server.search("walrus in August");
    assert_eq!(found["returned"], 1);
    assert_eq!(found["notice_details"], json!([{ "code": "nothing_matched", "words": ["walrus"] }]));
}
