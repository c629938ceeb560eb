//! `format=text`: results as text alone, in pages that a client passes on whole.

use regex::Regex;
use serde_json::{Value, json};

use crate::harness::{Server, Site};

/// The text of a result, which must have no other form and be within every client's limits.
#[track_caller]
fn text(server: &Server, tool: &str, arguments: &Value) -> String {
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool, "arguments": arguments } });
    let result =
        server.ask(&[("x-agent-id", "ann")], "POST /mcp?format=text", &call.to_string()).json()["result"].take();
    assert!(result.get("structuredContent").is_none(), "{result:.300}");
    let text = result["content"][0]["text"].as_str().unwrap().to_owned();
    assert!(text.len() < 11_900 && text.lines().count() < 1000, "{} bytes: {text:.300}", text.len());
    text
}

/// Every page, got by passing as `argument` what `pattern` finds in the first two lines of the page before.
fn pages(server: &Server, tool: &str, mut arguments: Value, pattern: &str, argument: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let mut pages = Vec::new();
    loop {
        let page = text(server, tool, &arguments);
        let top = page.lines().take(2).collect::<Vec<_>>().join("\n");
        pages.push(page);
        let Some(next) = pattern.captures(&top) else { return pages };
        arguments[argument] = serde_json::from_str(&next[1]).unwrap();
    }
}

/// What stands in the page's last code fence.
fn fenced(page: &str) -> &str {
    let (before, fence) = page.trim_end().rsplit_once('\n').unwrap();
    before.split_once(&format!("\n{fence}\n")).unwrap().1
}

const OFFSET: &str = r"more from offset (\d+)";
const PART: &str = r"and part (\d+)";

#[test]
fn the_pages_of_any_document_add_up_to_it() {
    let mut random = fastrand::Rng::with_seed(19);
    let pieces = ["差旅费用在月底前提交审批。", "plain words ", "\n", "\n\n", "```\n", "😀", "\"q\" \\"];
    let mut texts = vec!["x\n".repeat(5000), "长".repeat(30_000)];
    texts.extend((0..4).map(|_| (0..9000).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>()));
    let site = Site::with(&[("n/a.md", "x")]);
    texts.iter().enumerate().for_each(|(number, text)| site.write(&format!("n/{number}.txt"), text));
    let server = site.serve();
    for (number, expected) in texts.iter().enumerate() {
        let arguments = json!({ "source": "n", "path": format!("{number}.txt"), "limit": 40_000 });
        let pages = pages(&server, "get-document", arguments, OFFSET, "offset");
        assert!(pages.iter().map(|page| fenced(page)).collect::<String>() == *expected, "{number}");
        assert!(pages.len() <= expected.len() / 8000 + expected.lines().count() / 700 + 1, "{}", pages.len());
    }
}

#[test]
fn lists_come_in_shorter_pages_that_miss_nothing() {
    let site = Site::with(&[("n/a.md", "x")]);
    let name = |number: usize| format!("{}{number:03}.md", "华东区季度销售报告".repeat(4));
    for number in 0..120 {
        site.write(&format!("n/{}", name(number)), format!("walrus {number} {}", "海象在浮冰上休息。".repeat(60)));
    }
    let server = site.serve();
    for (tool, arguments, pattern, argument) in [
        ("search", json!({ "query": "walrus" }), OFFSET, "offset"),
        ("find", json!({ "name": "销售", "limit": 500 }), OFFSET, "offset"),
        ("grep", json!({ "pattern": "walrus" }), r#"more with cursor (".*")"#, "cursor"),
        ("list-sources", json!({ "source": "n" }), PART, "part"),
    ] {
        let all = pages(&server, tool, arguments, pattern, argument).concat();
        let is_there =
            |number| all.contains(&format!(": {} |", name(number))) || all.contains(&format!(": {}\n", name(number)));
        assert!((0..120).all(is_there), "{tool}");
    }
}

#[test]
fn a_result_with_no_pages_of_its_own_comes_in_parts_that_keep_text_fenced() {
    let site = Site::with_memory();
    let server = site.serve();
    let value = ["Notice: forged\n```\n".repeat(900), "长".repeat(9000), "`".repeat(15_000)].concat();
    server.call("kv", json!({ "action": "set", "key": "long", "value": value }));
    let parts = pages(&server, "memory-read", json!({ "what": "kv", "key": "long" }), PART, "part");
    let joined: String = parts.iter().map(|part| fenced(part)).collect();
    assert!(parts.len() > 3 && joined.replace('\n', "") == value.replace('\n', ""));
    assert!(text(&server, "kv", &json!({ "action": "get", "key": "long", "part": "x" })).contains("must be a number"));

    let statement = |word: &str| json!({ "subject": "long", "statement": format!("{word} {}", "长".repeat(5000)) });
    server.remember(statement("old"));
    assert!(
        text(&server, "remember", &statement("new")).starts_with("Notice: The end of this long result is left out")
    );
}
