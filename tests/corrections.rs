//! Corrections in memory: conflicts, superseding, subjects, and a record's earlier statements.

use serde_json::{Value, json};

use crate::harness::{Server, Site, each};
use crate::memory::awkward_text;

pub fn codes(reply: &Value) -> Vec<String> {
    each(&reply["notice_details"], "code")
}

/// The statements of each finding of one kind, sorted.
pub fn findings(server: &Server, kind: &str) -> Vec<Vec<String>> {
    let all = server.call("organize", json!({ "action": "checkup" }))["findings"].take();
    let sorted = |finding: &Value| {
        let mut statements = each(&finding["records"], "statement");
        statements.sort();
        statements
    };
    all.as_array().unwrap().iter().filter(|finding| finding["kind"] == kind).map(sorted).collect()
}

fn history(server: &Server, id: &Value) -> Value {
    server.call("recall", json!({ "id": id, "history": true }))["history"].take()
}

fn file_of(record: &Value) -> String {
    format!("mem/{}", record["path"].as_str().unwrap())
}

#[test]
fn a_correction_comes_with_the_old_fact_until_it_supersedes_it() {
    let site = Site::with_memory();
    let server = site.serve();
    let (old_text, new_text) = ("Staging listens on port 8443 behind Traefik", "The staging server now uses 9443");
    let old = server.remember(json!({ "statement": old_text, "subject": "staging port", "importance": 1 }));
    server.remember(json!({ "statement": "Production listens on port 443" }));
    let new = server.remember(json!({ "statement": new_text }));
    assert_eq!(json!([each(&new["conflicts"], "id"), new["conflicts"][0]["reason"]]), json!([[old["id"]], "number"]));

    // The first query matches the old fact alone.
    for asked in [json!({ "query": "traefik", "limit": 1 }), json!({ "query": "staging port" }), json!({})] {
        let recalled = server.call("recall", asked);
        assert_eq!(each(&recalled["results"], "statement")[..2], [new_text, old_text]);
        assert!(codes(&recalled).contains(&"unresolved_conflict".to_owned()));
        let context = recalled["context"].as_str().unwrap();
        assert!(context.find(new_text) < context.find(old_text) && context.contains("conflicts with"), "{context}");
    }
    assert_eq!(server.call("recall", json!({ "id": old["id"] }))["results"][0]["conflicts_with"], json!([new["id"]]));
    assert_eq!(findings(&server, "conflict"), [[old_text, new_text]]);

    let again = server.remember(json!({ "statement": new_text, "supersedes": [old["id"]] }));
    assert_eq!(json!([again["id"], again["superseded"], again["conflicts"]]), json!([new["id"], [old["id"]], []]));
    assert_eq!(server.recall(json!({ "query": "staging traefik" })), [new_text]);
    assert_eq!(server.call("recall", json!({ "list": true }))["total"], 2);
    assert_eq!(server.call("recall", json!({ "id": old["id"] }))["results"][0]["superseded_by"], new["id"]);
    assert!(site.read(&file_of(&old)).ends_with(&format!("{old_text}\n")) && findings(&server, "conflict").is_empty());
    assert_eq!(server.search("traefik")["results"][0]["superseded_by"], new["id"]);
    assert_eq!(each(&history(&server, &new["id"]), "statement"), [old_text]);

    // Forgetting the successor does not bring the old fact back, and `revise` does.
    server.call("forget", json!({ "id": new["id"] }));
    assert!(server.recall(json!({ "query": "traefik" })).is_empty());
    server.call("revise", json!({ "id": old["id"], "archived": false }));
    assert_eq!(server.recall(json!({ "query": "traefik" })), [old_text]);
}

#[test]
fn records_that_both_hold_are_no_conflict_until_one_changes() {
    let site = Site::with_memory();
    let server = site.serve();
    let first = server.remember(json!({ "statement": "周会在周二上午" }))["id"].take();
    let second = server.remember(json!({ "statement": "周会在周四上午", "subject": "周会" }))["id"].take();
    let is_conflict = || !codes(&server.call("recall", json!({ "query": "周会" }))).is_empty();
    assert!(is_conflict());
    server.call("revise", json!({ "id": first, "agrees_with": [second] }));
    assert!(!is_conflict() && findings(&server, "conflict").is_empty());
    let revised = server.call("revise", json!({ "id": second, "statement": "周会在周五上午" }));
    assert!(is_conflict() && revised["conflicts"][0]["id"] == first);
}

#[test]
fn superseding_obeys_the_user_the_author_and_privacy() {
    let site = Site::with_memory();
    let mut server = site.serve();
    let stated = server.remember(json!({ "statement": "Hotels cost 500", "stated_by_user": true }))["id"].take();
    let plain = server.remember(json!({ "statement": "Taxis cost 50" }))["id"].take();
    let private = server.remember(json!({ "statement": "I like tea", "type": "pref" }))["id"].take();
    site.admin(&["grant", "bo", "tester"]).ok();
    let before = site.contents("mem");
    let correction = |ids: Value| json!({ "statement": "Hotels cost 650", "supersedes": ids });
    server.refused("remember", correction(json!([plain, stated])), "conflict");
    server.refused("remember", correction(json!([plain, "m0"])), "not_found");
    server.refused("remember", json!({ "statement": "Free", "private": true, "supersedes": [plain] }), "forbidden");
    server.act_as("bo");
    server.refused("remember", correction(json!([plain])), "delete_disabled");
    server.refused("remember", correction(json!([private])), "forbidden");
    server.act_as("cy");
    server.refused("remember", correction(json!([private])), "not_found");
    assert!(site.contents("mem") == before);

    server.act_as("tester");
    let successor =
        server.remember(json!({ "statement": "Hotels cost 650", "stated_by_user": true, "supersedes": [stated] }));
    server.refused("revise", json!({ "id": successor["id"], "private": true }), "forbidden");
    let narrower = server.remember(json!({ "statement": "Take the bus", "scope": "project:a", "supersedes": [plain] }));
    assert_eq!(codes(&narrower), ["superseded_in_other_scope"]);
    server.refused("remember", json!({ "statement": "Hotels cost 500" }), "conflict");
    server.refused(
        "remember",
        json!({ "statement": "No", "stated_by_user": true, "supersedes": [stated] }),
        "conflict",
    );
    let back = server.remember(json!({ "statement": "Hotels cost 500", "stated_by_user": true }));
    assert_eq!((&back["id"], codes(&back)), (&stated, ["was_superseded", "conflicts_found"].map(String::from).into()));
}

#[test]
fn a_subject_is_one_however_it_is_spelt_and_is_flagged_in_other_scopes() {
    let site = Site::with_memory();
    let server = site.serve();
    let remember =
        |subject: &str, statement: &str| server.remember(json!({ "subject": subject, "statement": statement }));
    for (first, second, is_one) in [
        ("数据库", "數據庫", true),
        ("on-call rota", "On call Rota", true),
        ("e-mail", "email", true),
        ("C++", "C#", false),
        ("room 1-12", "room 11-2", false),
        ("UTC -5", "UTC 5", false),
    ] {
        assert_eq!(remember(first, "Apples")["id"] == remember(second, "Pears")["id"], is_one, "{second}");
    }
    let other = remember("mail", "Plums")["id"].take();
    server.refused("revise", json!({ "id": other, "subject": "E mail" }), "exists");

    let in_project = |scope: &str, statement: &str| {
        server.remember(json!({ "subject": "linter", "statement": statement, "scope": scope }))
    };
    in_project("project:a", "Ruff");
    let second = in_project("project:b", "Clippy");
    assert!(second["conflicts"][0]["reason"] == "scope" && codes(&second).contains(&"subject_in_other_scopes".into()));
    assert!(findings(&server, "scopes") == [["Clippy", "Ruff"]] && findings(&server, "conflict").is_empty());
    in_project("global", "Eslint");
    assert_eq!(server.recall(json!({ "query": "ruff", "scope": "project:a" })), ["Eslint", "Ruff"]);
}

#[test]
fn the_checkup_finds_what_people_wrote_and_keeps_owners_apart() {
    let site = Site::with_memory();
    site.write("mem/records/a.md", "---\nsubject: 计费库\n---\n计费系统的数据库是 MySQL\n");
    site.write("mem/records/b.md", "---\nsubject: 数据库迁移\n---\n计费数据库已经迁到 PostgreSQL\n");
    for (owner, editor) in [("tester", "Vim"), ("bo", "Helix")] {
        let text = format!("---\ntype: pref\nsubject: editor\n---\nThe user's editor is {editor}\n");
        site.write(&format!("mem/private/{owner}/records/editor.md"), text);
    }
    site.admin(&["grant", "tester", "bo"]).ok();
    let server = site.serve();
    assert_eq!(findings(&server, "conflict"), [["计费数据库已经迁到 PostgreSQL", "计费系统的数据库是 MySQL"]]);
    let editors = server.call("recall", json!({ "query": "editor" }));
    assert!(editors["returned"] == 2 && codes(&editors).is_empty());
}

#[test]
fn history_says_who_stated_what_and_survives_a_persons_edit() {
    let site = Site::with_memory();
    let mut server = site.serve();
    let record = server.remember(json!({ "statement": "The quota is 100 [[Plan]]", "subject": "quota" }));
    server.act_as("bo");
    server.remember(json!({ "statement": "The quota is 200", "subject": "quota" }));
    let recalled = server.call("recall", json!({ "query": "quota" }));
    assert_eq!(
        json!([recalled["results"][0]["author"], recalled["results"][0]["revised_by"]]),
        json!(["tester", "bo"])
    );
    assert!(recalled["context"].as_str().unwrap().contains("fact, by bo,"));

    // An editor's "replace all".
    site.write(&file_of(&record), site.read(&file_of(&record)).replace("is 200", "is 300"));
    server.refresh();
    for _ in 0..2 {
        let earlier = history(&server, &record["id"]);
        assert_eq!(each(&earlier, "statement"), ["The quota is 200", "The quota is 100 [[Plan]]"]);
        assert_eq!(each(&earlier, "by"), ["bo", "tester"]);
        assert_eq!(server.call("revise", json!({ "id": record["id"], "pinned": true }))["revised_by"], "a person");
    }
    assert!(
        server.find("100").is_empty() && server.document("mem", record["path"].as_str().unwrap())["links"] == json!([])
    );
    server.refused("recall", json!({ "query": "quota", "history": true }), "invalid_argument");

    // A secret that a person wrote is not carried along once it is corrected.
    site.write(&file_of(&record), site.read(&file_of(&record)).replace("is 300", "password is hunter22"));
    server.call("revise", json!({ "id": record["id"], "statement": "The quota is 400", "stated_by_user": true }));
    assert!(history(&server, &record["id"])[0]["statement"].as_str().unwrap().contains("secret"));
    assert!(!site.read(&file_of(&record)).contains("hunter"));
}

#[test]
fn repeating_what_a_person_wrote_makes_no_second_record() {
    let site = Site::with_memory();
    site.write("mem/records/note.md", "Standup is in Oak\n");
    let server = site.serve();
    assert_eq!(server.remember(json!({ "statement": "Standup is in Oak" }))["path"], "records/note.md");
}

#[test]
fn a_section_that_an_agent_inferred_is_not_credited_to_the_user() {
    let site = Site::with_memory();
    let server = site.serve();
    let context = || server.call("recall", json!({}))["context"].to_string();
    server.remember(json!({ "type": "profile", "statement": "## Role\nDBA", "stated_by_user": true }));
    assert!(context().contains("private, stated by the user"));
    server.remember(json!({ "type": "profile", "statement": "## Editor\nProbably Vim" }));
    assert!(context().contains("private, partly stated by the user"));
}

#[test]
fn sharing_a_private_record_drops_its_earlier_statements() {
    let site = Site::with_memory();
    let server = site.serve();
    let remember =
        |statement: &str| server.remember(json!({ "statement": statement, "subject": "wu", "private": true }));
    remember("Wu is leaving for Quokka");
    let record = remember("Wu is leaving for Wombat");
    site.write(&file_of(&record), site.read(&file_of(&record)).replace("for Wombat", "for Numbat"));
    let change = json!({ "id": record["id"], "private": false, "dry_run": false, "stated_by_user": true, "statement": "Wu stays" });
    let shared = server.call("revise", change);
    assert_eq!(history(&server, &record["id"]), json!([]));
    assert!(!site.read(&file_of(&shared)).contains("leaving") && site.tree("mem").len() == 1);
}

#[test]
fn any_earlier_statement_reads_back_and_a_full_header_says_what_it_has_dropped() {
    let (site, mut rng) = (Site::with_memory(), fastrand::Rng::with_seed(18));
    let server = site.serve();
    let mut statements: Vec<String> =
        (0..25).map(|n| format!("{}{n}{}", awkward_text(&mut rng), awkward_text(&mut rng))).collect();
    let remember = |statement: &String| server.remember(json!({ "statement": statement, "subject": "s" }));
    let record = statements.iter().map(remember).collect::<Vec<_>>().remove(0);
    statements.pop();
    statements.reverse();
    assert_eq!(each(&history(&server, &record["id"]), "statement"), statements);

    let file = file_of(&record);
    let with_year = site.read(&file).replace("\ncreated: 20", "\ncreated: 19");
    site.write(&file, with_year);
    (0..12).for_each(|n| drop(remember(&format!("{n}{}", "\u{1}库".repeat(300 * n)))));
    let recalled = server.call("recall", json!({ "id": record["id"], "history": true }));
    assert!(
        recalled["history"][0]["statement"].as_str().unwrap().starts_with("10")
            && codes(&recalled)[0] == "earlier_not_kept"
    );
    assert_eq!(recalled["results"][0]["subject"], "s");
}

#[test]
fn a_checkup_names_the_records_that_it_did_not_compare() {
    let site = Site::with_memory();
    for n in 0..53 {
        let text = format!("---\nymem: 1\nid: r{n}\nsubject: port\nscope: project:p{n}\n---\nIt listens on 80.\n");
        site.write(&format!("mem/records/r{n}.md"), text);
    }
    let checked = site.serve().call("organize", json!({ "action": "checkup" }));
    let cut = checked["findings"].as_array().unwrap().iter().find(|finding| finding["kind"] == "capacity");
    assert_eq!(cut.unwrap()["count"], 3);
}
