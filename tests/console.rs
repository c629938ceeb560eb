//! The web console, and the route that lays documents out for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{Site, each};

#[test]
fn a_later_page_keeps_its_tables_header_and_its_lines() {
    let rows: String = (3..300).map(|line| format!("| row{line} | [[b]] |\n")).collect();
    let site =
        Site::with(&[("n/a.md", &format!("| Name | Link |\n|---|---|\n{rows}")), ("n/deep/b.md", &">".repeat(900))]);
    let server = site.configure(json!({ "max_doc_chars": 1000 })).serve();
    let page = server.ok("/view", &[("source", "n"), ("path", "a"), ("at", "2500")]);
    let items = page["markup"].as_array().unwrap();
    let at = |text: &str| items.iter().position(|item| item == text);
    assert!(at("Name").is_some() && at("row3").is_none() && page["previous_offset"] == 1000);
    assert_eq!(
        (&items[at("row140").unwrap() - 1]["line"], &items[at("b").unwrap() - 1]["path"]),
        (&json!(140), &json!("deep/b.md"))
    );
    assert_eq!(
        server.ok("/view", &[("source", "n"), ("path", "deep/b")])["markup"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|item| Value::is_null(item))
            .count(),
        900
    );
}

/// A page's markup as HTML would spell it, without attributes.
fn spelt(page: &Value) -> String {
    let mut open = Vec::new();
    let each = |item: &Value| match item["tag"].as_str() {
        Some(tag) => {
            open.push(tag.to_owned());
            format!("<{tag}>")
        }
        None => item.as_str().map_or_else(|| format!("</{}>", open.pop().unwrap()), str::to_owned),
    };
    page["markup"].as_array().unwrap().iter().map(each).collect()
}

#[test]
fn a_documents_own_text_is_not_read_as_markdown() {
    let html = r"<h2>A *b*</h2><p># 1<br>-----<br>\\nas\_old [x](https://a.test)<br>&gt; 5 mm</p>
        <ul><li>_c_<ul><li>d</ul><li>e</ul><pre>| f</pre><table><tr><td>Size<td>a|b<tr><td>30*40*50<td>`g`</table>";
    let rows: String = (0..90_000).map(|n| format!("{n},{}\n", "x".repeat(40))).collect();
    let site = Site::with(&[("n/a.html", html), ("n/large.csv", &rows)]);
    let server = site.configure(json!({ "max_doc_chars": 1000 })).serve();
    let view = |path, at| spelt(&server.ok("/view", &[("source", "n"), ("path", path), ("at", at)]));
    let wanted = [
        r"<h2>A *b*</h2><p># 1<br></br>-----<br></br>\\nas\_old [x](https://a.test)<br></br>> 5 mm</p>",
        "<ul><li>_c_<ul><li>d</li></ul></li><li>e</li></ul><pre><line>| f</line></pre>",
        "<table><thead><th>Size</th><th>a|b</th></thead><tr><td>30*40*50</td><td>`g`</td></tr></table>",
    ];
    assert_eq!(view("a.html", "0"), wanted.concat());
    let later = view("large.csv", "4000000");
    assert!(
        later.starts_with("<table><thead><th>0</th>")
            && later.ends_with("xx</td></tr></table>")
            && !later.contains('|'),
        "{later}"
    );
}

#[test]
fn a_link_names_whole_folders() {
    let site = Site::with(&[("n/notes/a.md", "[[ops/plan]]"), ("n/devops/plan.md", "x"), ("n/ops/plan.md", "x")]);
    assert_eq!(site.serve().document("n", "notes/a")["links"][0]["path"], "ops/plan.md");
}

#[test]
fn a_page_has_all_of_a_passage_or_a_line_that_crosses_its_edge() {
    let site = Site::with(&[("n/a.txt", &format!("{}12345 the walrus\nend", "123456789 \n".repeat(90)))]);
    let server = site.configure(json!({ "max_doc_chars": 1000 })).serve();
    let view =
        |arguments: &[(&str, &str)]| server.ok("/view", &[&[("source", "n"), ("path", "a.txt")], arguments].concat());
    assert!(!spelt(&view(&[("at", "990")])).contains("walrus"));
    for page in [view(&[("at", "990"), ("until", "1006")]), view(&[("line", "91")])] {
        assert!(spelt(&page).contains("12345 the walrus") && page["previous_offset"] == 0, "{page}");
    }
}

/// The values of one field among the elements with this tag.
fn fields(page: &Value, tag: &str, field: &str) -> Value {
    page["markup"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|item| item["tag"] == tag)
        .map(|item| item[field].clone())
        .collect()
}

#[test]
fn the_rows_of_a_sheet_have_the_numbers_that_hits_give() {
    let rows: String = (2..400).map(|row| format!("item{row},{row}\n")).collect();
    let site = Site::with(&[("n/a.csv", &format!("Name,Row\n{rows}"))]);
    let server = site.configure(json!({ "max_doc_chars": 1000 })).serve();
    let page = server.ok("/view", &[("source", "n"), ("path", "a.csv"), ("at", "3500")]);
    let first = fields(&page, "tr", "start")[0].as_u64().unwrap();
    assert!(first > 100 && spelt(&page).contains(&format!("</thead><tr><td>item{first}</td>")), "{page}");
    assert_eq!(fields(&page, "thead", "start"), json!([1]));
}

#[test]
fn links_keep_their_headings_and_embeds_find_their_files() {
    let note = "[[b#Two Steps]] [own](#%E6%AD%A5%E9%AA%A4) [[gone#x]] ![[Plan.PNG]] ![x](img/plan.png) ![[b]] ![](http://a.test/b.png)";
    let site = Site::with(&[("n/a.md", note), ("n/deep/b.md", "x"), ("n/img/plan.png", "")]);
    let page = site.serve().ok("/view", &[("source", "n"), ("path", "a")]);
    assert_eq!(fields(&page, "a", "fragment"), json!(["Two Steps", "步骤", null]));
    assert_eq!(fields(&page, "image", "path"), json!(["img/plan.png", "img/plan.png", "deep/b.md", null]));
}

#[test]
fn every_skipped_file_can_be_listed_and_a_folder_in_long_pages() {
    let site = Site::with(&[("n/a.md", "x")]);
    (0..230).for_each(|number| site.write(&format!("n/{number}.docx"), "PK\u{3}\u{4}"));
    let server = site.serve();
    let pages = ["0", "100", "200"].map(|offset| server.ok("/skipped", &[("source", "n"), ("offset", offset)]));
    let paths: BTreeSet<String> = pages.iter().flat_map(|page| each(&page["results"], "path")).collect();
    assert_eq!(
        (paths.len(), pages.map(|mut page| page["next_offset"].take())),
        (230, [json!(100), json!(200), Value::Null])
    );
    let folder = server.ok("/sources", &[("source", "n"), ("limit", "230")]);
    assert_eq!((each(&folder["files"], "path").len(), &folder["next_offset"]), (230, &json!(230)));
}

#[test]
fn the_consoles_routes_name_an_argument_that_they_do_not_take() {
    let site = Site::with(&[("n/a.md", "x")]);
    let mut server = site.serve();
    server.sign_in(&site.token("root --admin"));
    let routes = [
        ("/view", vec![("source", "n"), ("path", "a.md")]),
        ("/skipped", vec![("source", "n")]),
        ("/access", vec![("agent", "ada"), ("source", "n"), ("path", "a.md")]),
    ];
    for (route, mut query) in routes {
        assert_eq!(server.ok(route, &query)["notices"], json!([]), "{route}");
        query.push(("colour", "red"));
        assert_eq!(each(&server.ok(route, &query)["notice_details"], "argument"), ["colour"], "{route}");
    }
}

#[test]
fn a_clients_settings_say_who_it_is() {
    let site = Site::with(&[("n/a.md", "x")]);
    let server = site.serve();
    let snippets = each(&server.ok("/clients", &[("agent", "ada")])["clients"], "snippet");
    assert!(snippets.iter().all(|snippet| snippet.contains("\"ada\"")), "{snippets:?}");
    assert_eq!(server.get("/clients", &[("agent", "a\"b")]).0, 400);
}

#[test]
fn every_file_is_in_the_program_and_comes_with_a_strict_policy() {
    let site = Site::with(&[("n/a.md", "x")]);
    let server = site.serve();
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/server/api/console")).unwrap();
    let names =
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).filter(|name| !name.ends_with(".ts"));
    for route in names.map(|name| format!("GET /console/{name}")).chain(["GET /".to_owned()]) {
        let reply = server.ask(&[], &route, "");
        let policy = reply.headers.get("content-security-policy").map(|value| value.to_str().unwrap());
        assert!(
            reply.status == 200
                && policy.is_some_and(|policy| policy.starts_with("default-src 'none'") && !policy.contains("unsafe")),
            "{route}"
        );
    }
}

#[test]
fn an_admin_can_see_what_an_agent_would_recall() {
    let site = Site::with_memory();
    site.write("mem/private/ada/records/a.md", "Tea");
    let mut server = site.serve();
    server.sign_in(&site.token("root --admin"));
    let returned = |agent| server.ok("/memory/recall", &[("q", "tea"), ("as", agent)])["returned"].take();
    assert_eq!([returned("ada"), returned("bo")], [1, 0]);
    assert_eq!(server.get("/memory/recall", &[("scope", "x"), ("as", "bo")]).0, 400);
    assert_eq!(server.ok("/audit", &[("refused", "1")])["entries"][0]["agent"], "root");
}

#[test]
fn the_messages_that_the_console_translates_are_the_servers_own() {
    fn code(dir: &Path) -> String {
        let each = |path: PathBuf| match path.extension() {
            None => code(&path),
            Some(_) if path.ends_with("messages.js") => String::new(),
            Some(_) => std::fs::read_to_string(path).unwrap_or_default(),
        };
        std::fs::read_dir(dir).into_iter().flatten().map(|entry| each(entry.unwrap().path())).collect()
    }
    let server = Path::new(env!("CARGO_MANIFEST_DIR")).join("server");
    let (code, table) = (code(&server), std::fs::read_to_string(server.join("api/console/messages.js")).unwrap());
    let entries = table.split("\n  [").skip(1).map(str::trim_start);
    let english: Vec<&str> = entries.map(|entry| entry[1..].split(&entry[..1]).next().unwrap()).collect();
    let parts =
        english.iter().flat_map(|text| text.split(['{', '…', '}', '"'])).map(|part| part.trim_matches([' ', '.']));
    let missing: Vec<&str> = parts.filter(|part| !code.contains(part.trim_start_matches("is "))).collect();
    let by_code = std::fs::read_to_string(server.join("api/console/notices.js")).unwrap().matches(") =>").count();
    assert!(english.len() > 60 && english.len() + by_code > 100 && missing.is_empty(), "{missing:?}");
}

#[test]
fn each_notice_and_each_skipped_file_has_a_code_and_fields() {
    let site = Site::with(&[("docs/a.md", "kubernetes"), ("docs/broken.docx", "PK\u{3}\u{4}")]);
    let server = site.serve();
    let found = server.call("search", json!({ "query": "kubernetse", "limmit": 3 }));
    let english = [
        "Nothing matched: kubernetse.",
        "Did you mean \"kubernetes\" for \"kubernetse\"?",
        "There is no argument \"limmit\"; did you mean \"limit\"?",
    ];
    let details = json!([
        { "code": "nothing_matched", "words": ["kubernetse"] },
        { "code": "did_you_mean", "typed": "kubernetse", "spelling": "kubernetes" },
        { "code": "unknown_argument", "argument": "limmit", "nearest": "limit" },
    ]);
    assert_eq!((&found["notices"], &found["notice_details"]), (&json!(english), &details));

    let problem = server.source("docs")["skipped"][0]["problem"].take();
    assert_eq!(problem["code"], "damaged");
    let document = server.document("docs", "broken.docx");
    assert_eq!(document["notice_details"], json!([{ "code": "no_text", "problem": problem }]));
}

#[test]
fn the_console_has_chinese_for_every_code() {
    let site = Site::with(&[]);
    let server = site.serve();
    let schemas = server.ok("/openapi.json", &[])["components"]["schemas"].take();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("server/api/console/notices.js");
    let script = std::fs::read_to_string(script).unwrap();
    for (schema, tag, table) in
        [("Notice", "code", "NOTICES"), ("Problem", "code", "PROBLEMS"), ("ModelState", "state", "MODEL_STATES")]
    {
        let variants = schemas[schema]["oneOf"].as_array().unwrap();
        let codes: Vec<&str> =
            variants.iter().map(|variant| variant["properties"][tag]["const"].as_str().unwrap()).collect();
        let (_, entries) = script.split_once(&format!("const {table} = {{\n")).unwrap();
        let entries = entries.lines().take_while(|line| *line != "};").filter(|line| !line.starts_with("   "));
        let translated: Vec<&str> = entries.map(|line| line.trim().split(':').next().unwrap()).collect();
        assert_eq!(translated, codes, "{table}");
    }
}

#[test]
fn the_console_has_chinese_for_every_outcome_in_the_audit_log() {
    let site = Site::with(&[]);
    let codes = site.serve().ok("/openapi.json", &[])["components"]["schemas"]["Code"]["enum"].take();
    let words = include_str!("../server/api/console/words.js");
    for code in codes.as_array().unwrap() {
        assert!(words.contains(&format!("    {}: \"", code.as_str().unwrap())), "{code}");
    }
}
