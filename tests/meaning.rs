//! Semantic search, against a mock service whose model knows a few words in two languages.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::harness::{Server, Site, each, eventually, mock, set_mtime};

const CONCEPTS: &[&[&str]] =
    &[&["refund", "退款", "money back"], &["holiday", "假期"], &["switch", "交换机"], &["giraffe", "长颈鹿"]];

#[derive(Default)]
struct Model {
    /// Every text that it was sent, in order.
    sent: Vec<String>,
    /// Another model puts the concepts elsewhere.
    edition: usize,
    /// Answers with this status instead.
    status: Option<&'static str>,
    /// Fails once it has been sent this many texts.
    capacity: Option<usize>,
    /// Answers with this status to so many more requests that hold the word.
    sore: Option<(&'static str, &'static str, usize)>,
    /// Is another model for one request that holds this word.
    lapse: Option<&'static str>,
}

type Shared = Arc<Mutex<Model>>;

fn vector(text: &str, edition: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(BuildHasherDefault::<DefaultHasher>::default().hash_one((text, edition)));
    let mut vector: Vec<f32> = (0..512).map(|_| (rng.f32() - 0.5) / 20.0).collect();
    (0..CONCEPTS.len())
        .filter(|&at| CONCEPTS[at].iter().any(|word| text.contains(word)))
        .for_each(|at| vector[at + 10 * edition] = 1.0);
    vector
}

fn service() -> (String, Shared) {
    let model = Shared::default();
    let own = model.clone();
    let url = mock(move |_, asked| {
        let (mut model, body) = (own.lock().unwrap(), serde_json::from_slice::<Value>(&asked.body).unwrap());
        let texts: Vec<String> =
            serde_json::from_value(body[if asked.path == "/v1/rerank" { "documents" } else { "input" }].clone())
                .unwrap();
        let is_full = model.capacity.is_some_and(|most| model.sent.len() >= most);
        let holds = |word: &str| texts.iter().any(|text| text.contains(word));
        if let Some((status, _, left)) = model.sore.as_mut().filter(|(_, word, left)| holds(word) && *left > 0) {
            *left -= 1;
            return (status.to_string(), Vec::new());
        }
        let edition = model.edition + usize::from(model.lapse.take_if(|word| holds(word)).is_some());
        let refusal = [
            (!asked.head.contains("authorization: bearer k3y"), "401 No"),
            (is_full, "429 Later"),
            (texts.iter().any(|text| text.contains("POISON") && text.len() > 70), "400 Bad"),
        ];
        if let Some(status) =
            model.status.or(refusal.into_iter().find(|(applies, _)| *applies).map(|(_, status)| status))
        {
            return (status.to_owned(), b"k3y".to_vec());
        }
        model.sent.extend(texts.clone());
        let item = |(index, text): (usize, &String)| json!({ "index": index, "embedding": vector(text, edition), "relevance_score": text.len() });
        let items: Vec<Value> = texts.iter().enumerate().rev().map(item).collect();
        ("200 OK".to_owned(), json!({ "data": items, "results": items }).to_string().into_bytes())
    });
    (url, model)
}

/// The source `n` has opted in, and `plain` has not.
fn site(files: &[(&str, &str)]) -> (Site, String, Shared) {
    let (site, (url, model)) = (Site::with(files), service());
    site.write("plain/local.md", "An unsent refund note");
    let own = json!({ "name": "n", "dir": site.path("n"), "semantic": true, "memory": true });
    site.configure(json!({ "semantic": { "endpoint": url, "model": "m", "batch_size": 4 }, "sources": [own, site.source("plain")] }));
    (site, url, model)
}

fn start(site: &Site) -> Server {
    Server::start(site.program().arg("serve").env("YMEM_API_KEY", "k3y"), &site.path("server.log")).settled()
}

fn sent(model: &Shared, holding: &str) -> Vec<String> {
    model.lock().unwrap().sent.iter().filter(|text| text.contains(holding)).cloned().collect()
}

#[test]
fn meaning_crosses_languages_within_the_filters_and_access() {
    let long = format!("{}A giraffe stands at the very end", "Some filler that never ends a line. ".repeat(60));
    let (site, _, model) = site(&[
        ("n/policy.md", "# Policy\n\nA refund takes five days. #billing"),
        ("n/old/draft.md", "Our refund draft"),
        ("n/zoo.md", &long),
        ("n/private/ada/records/a.md", "Ada wants a refund"),
        ("n/a.md", "The switch KM8800-24P"),
        ("n/b.md", "交换机 switch KM8800-48P"),
    ]);
    let mut server = start(&site).embedded();
    let sorted = |mut paths: Vec<String>| {
        paths.sort();
        paths
    };
    assert_eq!(sorted(server.find("怎么退款")), ["old/draft.md", "policy.md"]);
    for filter in [("tags", "billing"), ("exclude", "old/"), ("path", "policy")] {
        assert_eq!(server.find_with("退款", &[filter]), ["policy.md"], "{filter:?}");
    }
    assert_eq!(server.find("退款 \"five days\""), ["policy.md"]);
    assert!(server.find_with("退款", &[("mode", "keyword")]).is_empty() && server.find("量子纠缠").is_empty());
    assert_eq!(server.find("交换机 KM8800-24P")[0], "a.md");
    for exact in ["KM8800-24P", "\"five days\" 长颈鹿", "KM8800-24P 假期"] {
        let [own, keywords] = ["semantic", "keyword"].map(|mode| server.find_with(exact, &[("mode", mode)]));
        assert_eq!(own.first(), Some(&keywords[0]), "{exact}");
    }
    assert!(server.find("refund").contains(&"local.md".to_owned()));
    assert_eq!(server.find("长颈鹿在哪里 note"), ["zoo.md", "local.md"], "a stray word beat the meaning");
    let found = server.search("长颈鹿");
    let (hit, content) = (&found["results"][0], server.document("n", "zoo")["content"].take());
    let range = hit["char_start"].as_u64().unwrap() as usize..hit["char_end"].as_u64().unwrap() as usize;
    assert!(hit["snippet"] == content.as_str().unwrap()[range] && hit["snippet"].to_string().contains("giraffe"));
    assert_eq!(found["total_matched"], found["returned"]);

    server.find_with("confidential", &[("source", "plain")]);
    assert!(sent(&model, "unsent").is_empty() && sent(&model, "confidential").is_empty());
    server.act_as("ada");
    let recalled = server.call("recall", json!({ "query": "退款", "scope": "project:empty" }));
    assert_eq!(json!([recalled["results"][0]["statement"], recalled["notices"]]), json!(["Ada wants a refund", []]));
    std::fs::remove_file(site.path("n/policy.md")).unwrap();
    server.refresh();
    assert_eq!(sorted(server.find("退款")), ["old/draft.md", "private/ada/records/a.md"]);
}

#[test]
fn embedding_goes_newest_first_resumes_offline_and_follows_only_the_change() {
    let paragraph = |n: usize| {
        format!(
            "Paragraph {n} has enough words in it to be a piece of its own, since it runs on for quite a while before it ends."
        )
    };
    let book = (0..30).map(paragraph).collect::<Vec<_>>().join("\n\n");
    let (site, _, model) =
        site(&[("n/book.md", &book), ("n/copy.md", &book), ("n/new.md", "Paragraph on the holiday")]);
    model.lock().unwrap().capacity = Some(16);
    let server = start(&site);
    eventually("the service is full", || server.health()["degraded"] == true);
    assert!(sent(&model, "Paragraph")[0].contains("holiday") && server.source("n")["embedded"].as_f64().unwrap() < 1.0);
    let found = server.search("holiday");
    assert!(
        found["returned"] == 1 && found["notices"][0].as_str().unwrap().contains("keyword results only"),
        "{found}"
    );
    drop(server);

    model.lock().unwrap().capacity = None;
    site.rename("n", "away");
    let server = start(&site).embedded();
    assert_eq!((sent(&model, "Paragraph").len(), server.find("假期")), (31, vec!["new.md".to_owned()]));
    assert!(site.admin(&["status"]).stdout.contains("100% embedded"));
    site.rename("away", "n");
    server.refresh();
    server.call("replace", json!({ "source": "n", "path": "book", "old_string": "Paragraph 3 ", "new_string": "Paragraph three, on a giraffe and much else besides, " }));
    server.call("rename", json!({ "source": "n", "old_path": "new", "new_path": "moved" }));
    let server = server.embedded();
    assert_eq!((sent(&model, "Paragraph").len(), server.find("长颈鹿")), (32, vec!["book.md".to_owned()]));
}

#[test]
fn files_that_are_read_most_are_embedded_first_however_old() {
    let (site, _, model) = site(&[("n/a.md", "A refund")]);
    let names = ["often", "once", "never", "newer"];
    for (name, days) in names.into_iter().zip([400, 300, 200, 100]) {
        site.write(&format!("plain/{name}.md"), format!("Memo that is read {name}"));
        set_mtime(&site.path(&format!("plain/{name}.md")), SystemTime::now() - Duration::from_secs(days * 86_400));
    }
    let server = start(&site);
    for name in ["once", "often", "often", "often", "often"] {
        server.document("plain", name);
    }
    server.stop();

    site.configure(json!({ "sources": [{ "name": "plain", "dir": site.path("plain"), "semantic": true }] }));
    start(&site).embedded();
    let order = ["often", "once", "newer", "never"].map(|name| format!("Memo that is read {name}"));
    assert_eq!(sent(&model, "Memo"), order);
}

#[test]
fn another_model_behind_the_same_name_never_meets_old_vectors() {
    let poisoned = format!("A holiday, {} POISON", "and so on ".repeat(10));
    let (site, _, model) = site(&[("n/a.md", "A refund"), ("n/b.md", &poisoned)]);
    start(&site).embedded().stop();
    model.lock().unwrap().edition = 1;
    let server = start(&site).embedded();
    assert_eq!([server.find("退款"), server.find("假期")], [["a.md"], ["b.md"]]);
    assert_eq!(site.tree(".ymem").iter().filter(|path| path.ends_with("/rows")).count(), 1);

    model.lock().unwrap().edition = 2;
    eventually("a change under a running server is noticed", || server.find("退款") == ["a.md"]);
    model.lock().unwrap().status = Some("503 Down");
    assert_eq!(server.find_with("refund", &[("source", "n")]), ["a.md"]);
    model.lock().unwrap().status = None;
    eventually("meaning is back", || server.find("退款") == ["a.md"] && server.health()["degraded"] == false);
    assert!(!site.read("server.log").contains("k3y"));
}

#[test]
fn a_slow_service_or_a_missing_model_leaves_keywords_working() {
    let (site, ..) = site(&[("n/a.md", "A refund")]);
    let slow = mock(|_, asked| {
        let count = serde_json::from_slice::<Value>(&asked.body).unwrap()["input"].as_array().unwrap().len();
        if String::from_utf8_lossy(&asked.body).contains("slowly") {
            std::thread::sleep(std::time::Duration::from_secs(30));
        }
        (
            "200 OK".to_owned(),
            json!({ "data": vec![json!({ "embedding": [1.0, 0.5] }); count] }).to_string().into_bytes(),
        )
    });
    for (settings, cause) in [
        (json!({ "endpoint": slow, "query_timeout_ms": 50 }), "does not answer"),
        (json!({ "model": "./nowhere" }), "no folder"),
    ] {
        let server = site.configure(json!({ "semantic": settings })).serve();
        eventually("the notice names the cause", || {
            let found = server.ok("/search", &[("q", "refund slowly"), ("source", "n")]);
            assert_eq!(found["returned"], 1);
            found["notices"].to_string().contains(cause)
        });
    }
}

#[test]
fn a_reranker_reorders_only_what_opted_in_and_commands_need_no_server() {
    let (site, url, model) = site(&[
        ("n/short.md", "A refund in a note of fewer words"),
        ("n/long.md", "A refund, and many other words that make this the longest of the notes"),
    ]);
    let command = |arguments: &[&str]| Site::run(site.program().env("YMEM_API_KEY", "k3y").args(arguments)).ok().stdout;
    // Neither a passing fault nor a broken reranker ends the wait.
    model.lock().unwrap().sore = Some(("429 Later", "refund", 2));
    site.configure(json!({ "semantic": { "endpoint": url, "model": "m", "reranker": { "model": "./nowhere" } } }));
    assert!(command(&["index"]).contains("100% embedded") && command(&["search", "退款"]).contains("short.md"));
    assert!(site.admin(&["status"]).stdout.contains("100% embedded"));
    let server = start(&site).embedded();
    assert_eq!(server.find_with("refund", &[("source", "n")]), ["short.md", "long.md"]);
    site.configure(json!({ "semantic": { "endpoint": url, "model": "m", "reranker": { "endpoint": url } } }));
    eventually("the reranker is used", || {
        server.find_with("refund", &[("source", "n"), ("limit", "1")]) == ["long.md"]
    });
    let all = server.search("refund")["results"].take();
    let scores: Vec<f64> = all.as_array().unwrap().iter().map(|hit| hit["score"].as_f64().unwrap()).collect();
    assert!(each(&all, "path").len() == 3 && scores.is_sorted_by(|a, b| a >= b) && sent(&model, "unsent").is_empty());
}

#[test]
fn a_reranker_does_not_overrule_a_clear_lead() {
    let (site, url, _) = site(&[
        ("n/right.md", "The giraffe enclosure closes early"),
        (
            "n/wrong.md",
            "This note is longer than the other, which the mock reranker likes, and it closes with a refund",
        ),
    ]);
    site.configure(json!({ "semantic": { "endpoint": url, "model": "m", "reranker": { "endpoint": url } } }));
    let server = start(&site).embedded();
    let hits = || server.ok("/search", &[("q", "giraffe enclosure closes"), ("explain", "1")])["results"].take();
    eventually("the reranker is used", || hits()[0]["explain"]["rerank"].is_number());
    assert_eq!(each(&hits(), "path"), ["right.md", "wrong.md"]);
}

#[test]
fn a_hit_by_meaning_stays_first_beside_chance_matches_whether_or_not_they_have_vectors() {
    // With four concepts, it is only half like the query.
    let (site, url, _) = site(&[("n/policy.md", "On a refund, a holiday, a switch and a giraffe")]);
    std::fs::remove_file(site.path("plain/local.md")).unwrap();
    for number in 0..60 {
        let word = ["申请", "天气", "厨房", "花园"][number % 4];
        site.write(&format!("plain/{number}.md"), format!("{word} 第{number}号"));
    }
    let server = start(&site).embedded();
    let first = |source| server.ok("/search", &[("q", "申请 退款"), ("source", source)])["results"][0]["path"].take();
    assert_eq!([first("n"), first("n,plain")], ["policy.md", "policy.md"]);
    drop(server);

    let sources = ["n", "plain"].map(|name| json!({ "name": name, "dir": site.path(name), "semantic": true }));
    site.configure(json!({ "semantic": { "endpoint": url, "model": "m" }, "sources": sources }));
    assert_eq!(start(&site).embedded().find("申请 退款")[0], "policy.md");
}

#[test]
fn a_reranking_service_gets_texts_as_short_as_it_takes() {
    let long = format!("退款{}", "，还有别的事".repeat(120));
    let (site, url, model) =
        site(&[("n/a.md", &long), ("n/b.md", "退款 假期"), ("n/c.md", &format!("假期{}POISON", "等".repeat(200)))]);
    site.configure(json!({ "semantic": { "endpoint": url, "model": "m", "reranker": { "endpoint": url } } }));
    let server = start(&site).embedded();
    // The mock's score is the length of what it was sent.
    let best =
        |query| server.ok("/search", &[("q", query), ("explain", "1")])["results"][0]["explain"]["rerank"].take();
    eventually("the reranker is used", || best("退款").is_number());
    assert_eq!([best("退款"), best("假期")], [1530.0, 306.0], "{:?}", sent(&model, "假期"));
}

#[test]
fn purging_a_record_erases_its_vector() {
    let (site, ..) = site(&[("n/a.md", "A holiday")]);
    let server = start(&site);
    let id = server.remember(json!({ "statement": "A refund" }))["id"].take();
    let server = server.embedded();
    let size = || stored_bytes(&site, "/rows");
    let before = size();
    assert!(before > 0);
    server.stop();
    site.admin(&["memory", "purge", id.as_str().unwrap()]).ok();
    assert_eq!((size() * 2, start(&site).embedded().find("假期")), (before, vec!["a.md".to_owned()]));
}

fn stored_bytes(site: &Site, file: &str) -> u64 {
    let paths = site.tree(".ymem").into_iter().filter(|path| path.ends_with(file));
    paths.filter_map(|path| site.path(".ymem").join(path).metadata().ok()).map(|meta| meta.len()).sum()
}

#[test]
fn a_text_that_always_fails_holds_up_no_other_and_one_that_fails_for_a_while_is_not_given_up() {
    for (status, times, wanted) in [("403 Firewall", usize::MAX, vec![]), ("500 Oops", 3, vec!["b.md"])] {
        let (site, _, model) = site(&[("n/a.md", "A refund")]);
        let server = start(&site).embedded();
        model.lock().unwrap().sore = Some((status, "SORE", times));
        server.save("n", "b", "A SORE holiday");
        let server = server.embedded();
        server.save("n", "c", "A giraffe");
        let server = server.embedded();
        assert_eq!(server.find("假期"), wanted, "{status}");
        assert_eq!(server.find("长颈鹿"), ["c.md"], "{status}");
    }
}

#[test]
fn vectors_from_a_brief_change_of_model_are_not_kept() {
    let (site, _, model) = site(&[("n/a.md", "A holiday")]);
    model.lock().unwrap().lapse = Some("holiday");
    assert_eq!(start(&site).embedded().find("假期"), ["a.md"]);
}

#[test]
fn nothing_goes_to_a_service_once_the_config_names_another() {
    let (site, url, old) = site(&[("n/a.md", "A refund"), ("n/b.md", "Another refund")]);
    let (next, _) = service();
    // Loading this reranker hangs, and holds up the change of models.
    let hub = mock(|_, _| {
        std::thread::sleep(std::time::Duration::from_secs(60));
        ("503 Down".to_owned(), Vec::new())
    });
    site.configure(json!({ "semantic": { "endpoint": url, "model": "m", "reranker": {} } }));
    let mut serve = site.program();
    let server =
        Server::start(serve.arg("serve").env("YMEM_API_KEY", "k3y").env("HF_ENDPOINT", hub), &site.path("server.log"));
    let server = server.settled().embedded();
    site.configure(json!({ "semantic": { "endpoint": next, "model": "m" } }));
    eventually("the change is applied", || server.health()["semantic"]["endpoint"] == next);
    assert!(!server.find("confidential refund").is_empty() && sent(&old, "confidential").is_empty());
}

#[test]
fn a_reranker_at_another_service_does_not_get_the_embedders_key() {
    let (site, url, _) = site(&[("n/a.md", "A refund"), ("n/b.md", "Another refund")]);
    site.configure(json!({ "semantic": { "endpoint": url, "model": "m", "reranker": { "endpoint": service().0 } } }));
    let server = start(&site).embedded();
    eventually("the reranker asks for its own key", || {
        server.search("refund")["notices"].to_string().contains("set YMEM_RERANKER_API_KEY")
    });
}

#[test]
fn recall_embeds_its_query_once_for_all_scopes() {
    let (site, _, model) = site(&[("n/records/a.md", "A refund")]);
    let server = start(&site).embedded();
    assert_eq!(server.recall(json!({ "query": "退款", "scope": "project:alpha" })), ["A refund"]);
    assert_eq!(sent(&model, "退款").len(), 1);
}

#[test]
fn saving_a_long_file_again_and_again_does_not_grow_its_vector_files_without_end() {
    let paragraph =
        "A holiday, and enough other words to make this a piece of its own, since it runs on for quite a while.\n\n";
    let (site, ..) = site(&[("n/a.md", "A refund")]);
    let server = start(&site);
    let sizes = (0..20).map(|n| {
        site.write("n/book.md", format!("{}Draft {n}", paragraph.repeat(6000)));
        server.refresh();
        eventually("it is embedded", || server.is_embedded());
        stored_bytes(&site, "/links")
    });
    let sizes: Vec<u64> = sizes.collect();
    assert!(sizes[0] > 0 && sizes.iter().all(|size| *size <= 14 * sizes[0]), "{sizes:?}");
    assert_eq!(server.find("退款"), ["a.md"]);
}

#[test]
fn indexing_ends_and_says_why_when_vectors_cannot_be_written() {
    let (site, ..) = site(&[("n/a.md", "A refund")]);
    start(&site).embedded().stop();
    let links = site.path(".ymem").join(site.tree(".ymem").into_iter().find(|path| path.ends_with("/links")).unwrap());
    std::fs::remove_file(&links).and_then(|()| std::fs::create_dir(&links)).unwrap();
    let output = Site::run(site.program().env("YMEM_API_KEY", "k3y").arg("index"));
    assert!(output.stdout.contains("cannot write to the data folder"), "{}", output.stdout);
}

#[test]
fn meaning_on_another_server_ranks_as_it_would_here() {
    let (branch, ..) = site(&[("n/policy.md", "A refund takes five days."), ("n/zoo.md", "A giraffe")]);
    let branch_server = start(&branch).embedded();
    let hq = Site::empty();
    let sources = json!([{ "name": "n", "server": branch_server.url }, branch.source("plain")]);
    let hq = hq.configure(json!({ "sources": sources })).serve();
    let [found, wanted] = [&hq, &branch_server].map(|server| server.search("怎么退款")["results"].take());
    assert!(found[0]["highlights"] == json!([]) && found == wanted, "{found}\n{wanted}");
}
