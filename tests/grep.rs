//! Every matching line, with exact counts.

use serde_json::{Value, json};

use crate::documents::site_with;
use crate::harness::{Server, Site, each};

/// Every line as `path:number:text`, by following the cursor.
fn all_lines(server: &Server, mut arguments: Value) -> Vec<String> {
    let mut lines = Vec::new();
    loop {
        let page = server.call("grep", arguments.clone());
        let show = |line: &Value| {
            format!("{}:{}:{}", line["path"].as_str().unwrap(), line["line"], line["text"].as_str().unwrap())
        };
        lines.extend(page["results"].as_array().unwrap().iter().map(show));
        if page["next_cursor"].is_null() {
            assert_eq!((&page["total_lines"], &page["complete"]), (&json!(lines.len()), &json!(true)), "{arguments}");
            return lines;
        }
        arguments["cursor"] = page["next_cursor"].clone();
    }
}

#[test]
fn every_row_of_a_long_sheet_comes_with_its_place_and_header_while_the_share_is_away() {
    let site = site_with(&["marks.pdf", "scan.pdf"]);
    let rows: String =
        (2..=900).map(|row| format!("{},{row}\n", if row % 16 == 0 { "Birch & Co." } else { "Alder" })).collect();
    site.write("n/orders.csv", format!("Supplier,Order\n{rows}"));
    let server = site.serve();
    site.rename("n", "away");
    server.refresh();

    assert_eq!(all_lines(&server, json!({ "pattern": "birch & co.", "limit": 25 })).len(), 56);
    let page = server.call("grep", json!({ "pattern": "Birch", "context": 1, "type": "sheet" }));
    let first = &page["results"][0];
    assert_eq!((&first["location"], &first["table_header"]), (&json!("row 16"), &json!("| Supplier | Order |")));
    assert_eq!(
        (&first["before"], &first["after"], &first["stale"]),
        (&json!(["| Alder | 15 |"]), &json!(["| Alder | 17 |"]), &json!(true))
    );
    let line = first["line"].to_string();
    let read =
        server.ok("/document", &[("source", "n"), ("path", "orders.csv"), ("line_start", &line), ("line_end", &line)]);
    assert_eq!(read["content"].as_str().unwrap().trim_end(), first["text"]);

    let in_pdf = server.call("grep", json!({ "pattern": "north \\| \\d+", "regex": true, "count_only": true }));
    assert_eq!(in_pdf["files"], json!([{ "source": "n", "path": "marks.pdf", "lines": 2 }]));
    assert!(
        in_pdf["notice_details"]
            .as_array()
            .unwrap()
            .contains(&json!({ "code": "not_searched", "unread": 1, "name_only": 0 }))
    );
    assert_eq!(site.ymem(&["grep", "-c", "--case-sensitive", "Birch"]).ok().stdout, "n  orders.csv:56\n");
}

#[test]
fn bad_patterns_are_refused_and_a_long_line_is_cut_around_its_match() {
    let site = Site::with(&[("n/a.txt", &format!("{}walrus{}", "库".repeat(700_000), "x".repeat(9000)))]);
    let server = site.serve();
    for arguments in [
        json!({ "pattern": "(", "regex": true }),
        json!({ "pattern": "a\nb" }),
        json!({ "pattern": "a", "cursor": "x" }),
    ] {
        server.refused("grep", arguments, "invalid_argument");
    }
    assert_eq!(
        each(&server.call("grep", json!({ "pattern": "walrus|seal" }))["notice_details"], "code"),
        ["taken_literally"]
    );
    let line = &server.call("grep", json!({ "pattern": "库walrus" }))["results"][0];
    assert!(line["truncated"] == true && line["text"].as_str().unwrap().contains("库walrusx"), "{line}");
}

#[test]
fn a_count_that_the_deadline_cuts_short_says_so() {
    let site = Site::with(&[("n/a.txt", &"some words on a line\n".repeat(200_000))]);
    let server = site.configure(json!({ "search_timeout_ms": 1 })).serve();
    let page = server.call("grep", json!({ "pattern": "word" }));
    assert_eq!((&page["complete"], &page["notice_details"][0]["code"]), (&json!(false), &json!("count_cut_short")));
    assert_eq!(page["next_cursor"], "n:a.txt:1");
}

#[test]
#[ignore = "needs ripgrep"]
fn grep_gives_exactly_the_lines_that_ripgrep_gives() {
    let pieces = [
        "pump", "Pump", "PUMPS", "valve", " ", " ", "\n", "\n", "库存", "存货", "ΟΔΟΣ", "οδος", "K", "k", "ſ", "s",
        "é", "É", "1,200", "12", ".", "*", "\t",
    ];
    let operators = [
        "|",
        ".",
        ".*",
        "\\s+",
        "\\d{2}",
        "\\b",
        "^",
        "$",
        "[kK库]",
        "(pump|库存)+",
        "(?:valve)?",
        "[^a]",
        "(?-i:Pump)",
    ];
    let mut rng = fastrand::Rng::with_seed(7);
    let mut some = |choices: &[&'static str], most: usize| {
        (0..rng.usize(1..=most)).map(|_| choices[rng.usize(..choices.len())]).collect::<Vec<_>>()
    };
    let site = Site::with(&[("n/empty.txt", "")]);
    (0..120).for_each(|number| site.write(&format!("n/{number:03}.txt"), some(&pieces, 60).concat()));
    let server = site.serve();
    let in_line: Vec<&str> = pieces.into_iter().filter(|piece| *piece != "\n").collect();
    let in_regex: Vec<&str> = in_line.iter().copied().filter(|piece| *piece != "*").chain(operators).collect();
    let mut lines_seen = 0;
    for round in 0..400 {
        let (is_regex, is_sensitive) = (round % 2 == 0, round % 3 == 0);
        let pattern = some(if is_regex { &in_regex } else { &in_line }, 3).concat();
        // The regex engine of ripgrep 13 does not know that an empty line ends where it starts.
        if pattern.contains("$^") {
            continue;
        }
        let mut ripgrep = site.command("rg");
        ripgrep.current_dir(site.path("n")).args([
            "--no-heading",
            "--line-number",
            "--sort=path",
            "--regexp",
            &pattern,
            "./",
        ]);
        ripgrep.args((!is_regex).then_some("--fixed-strings")).args((!is_sensitive).then_some("--ignore-case"));
        let theirs = Site::run(&mut ripgrep).stdout;
        let theirs: Vec<&str> = theirs.lines().map(|line| line.trim_start_matches("./")).collect();
        let ours = all_lines(
            &server,
            json!({ "pattern": pattern, "regex": is_regex, "case_sensitive": is_sensitive, "limit": 150 }),
        );
        assert_eq!(ours, theirs, "{pattern:?}, round {round}");
        lines_seen += ours.len();
    }
    assert!(lines_seen > 1000);
}
