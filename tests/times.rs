//! Memory by time: days in a query, `after`, `before`, `as_of`, and records that have expired.

use jiff::tz::{TimeZone, offset};
use jiff::{Timestamp, ToSpan};
use serde_json::json;

use crate::corrections::codes;
use crate::harness::{Site, each, set_mtime};

/// The day in the servers' time zone.
fn days_ago(days: i64) -> String {
    let now = TimeZone::fixed(offset(8)).to_datetime(Timestamp::now());
    // The test must not run past midnight.
    if now.hour() == 23 && now.minute() == 59 {
        std::thread::sleep(std::time::Duration::from_secs(60));
        return days_ago(days);
    }
    (now.date() - days.days()).to_string()
}

fn with_records(records: &[(i64, &str, &str)]) -> Site {
    let site = Site::with_memory();
    for (n, (age, header, statement)) in records.iter().enumerate() {
        let time = format!("{}T12:00:00+08:00", days_ago(*age));
        let text = format!("---\nymem: 1\nid: r{n}\ncreated: {time}\nupdated: {time}\n{header}\n---\n{statement}\n");
        site.write(&format!("mem/records/r{n}.md"), text);
    }
    site
}

#[test]
fn days_in_a_query_find_what_was_stated_then() {
    let site = with_records(&[
        (1, "", "The printer is out of toner"),
        (1, "type: decision", "Billing gets its own queue"),
        (7, "type: decision", "发票由财务统一开具"),
        (60, "type: decision", "We decided that billing is invoiced monthly"),
        (60, "", "Staging listens on 8443"),
    ]);
    let yesterday = days_ago(1);
    site.write(&format!("mem/timeline/{yesterday}/a.md"), format!("- {yesterday}T09:00:00+08:00 Rebooted the NAS\n"));
    let server = site.serve();
    // Pinning a record today does not make it one of today.
    server.call("revise", json!({ "id": "r3", "pinned": true }));
    let ask = |query: &str| server.recall(json!({ "query": query }));
    for query in ["What did we decide yesterday?", "昨天我们决定了什么"] {
        assert_eq!(ask(query), ["Billing gets its own queue", "The printer is out of toner"]);
    }
    assert!(ask("last week").contains(&"发票由财务统一开具".to_owned()) && ask("上周").len() <= 3);
    assert_eq!(ask("billing yesterday")[0], "Billing gets its own queue");
    assert_eq!(ask("which port does staging use today"), ["Staging listens on 8443"]);
    let today = server.call("recall", json!({ "query": "what did we decide today" }));
    assert_eq!(json!([today["returned"], today["notice_details"][0]["has_records"]]), json!([0, false]));
    let cut = server.call("recall", json!({ "query": "昨天", "limit": 1 }));
    assert!(
        codes(&cut) == ["read_as_days", "records_cut"] && cut["context"].as_str().unwrap().contains("Rebooted the NAS")
    );
}

#[test]
fn after_before_and_as_of_go_by_when_a_statement_was_made() {
    let site = with_records(&[(40, "subject: db", "We use MySQL"), (20, "", "We use Redis"), (2, "", "We use Kafka")]);
    site.write("mem/records/note.md", "We use paper");
    set_mtime(&site.path("mem/records/note.md"), std::time::SystemTime::now());
    let server = site.serve();
    server.remember(json!({ "subject": "db", "statement": "Postgres holds everything" }));
    let listed = |mut arguments: serde_json::Value| {
        arguments["list"] = true.into();
        server.recall(arguments)
    };
    assert_eq!(listed(json!({ "after": "30d", "before": "yesterday" })), ["We use Kafka", "We use Redis"]);
    assert_eq!(listed(json!({ "before": days_ago(20) })), [""; 0]);
    assert_eq!(listed(json!({ "as_of": days_ago(20) })), ["We use Redis", "We use MySQL"]);
    assert_eq!(server.recall(json!({ "query": "use", "before": "1d", "after": days_ago(2) })), ["We use Kafka"]);
    let then = server.call("recall", json!({ "query": "mysql", "as_of": days_ago(1) }));
    assert!(
        then["results"][0]["held_until"].is_string() && then["context"].to_string().contains("held until"),
        "{then}"
    );
    assert_eq!(
        (each(&then["results"], "statement"), codes(&then)),
        (vec!["We use MySQL".into()], vec!["as_of".into()])
    );
    assert_eq!(server.recall(json!({ "id": "r0", "as_of": days_ago(41) })), [""; 0]);
    server.refused("recall", json!({ "as_of": "soon" }), "invalid_argument");
}

#[test]
fn as_of_says_when_an_older_file_does_not_tell() {
    let site = Site::with_memory();
    site.write("mem/records/a.md", "---\nymem: 1\ncreated: 2020-01-01\nupdated: 2020-06-01\n---\nRevised once\n");
    let server = site.serve();
    let between = server.call("recall", json!({ "as_of": "2020-03" }));
    assert_eq!((&between["returned"], codes(&between)), (&json!(0), vec!["as_of".into(), "belief_not_kept".into()]));
    assert_eq!(server.recall(json!({ "as_of": "2020-06-01" })), ["Revised once"]);
}

#[test]
fn a_span_that_a_person_writes_as_valid_until_counts_from_their_edit() {
    let site = Site::with_memory();
    for (id, span) in [("short", "7d"), ("long", "30d")] {
        let path = format!("mem/records/{id}.md");
        site.write(&path, format!("---\nymem: 1\nid: {id}\nvalid_until: {span}\n---\nA {id} freeze.\n"));
        set_mtime(&site.path(&path), std::time::SystemTime::now() - std::time::Duration::from_secs(10 * 86_400));
    }
    let server = site.serve();
    let record = |id: &str| server.call("recall", json!({ "id": id }))["results"][0].take();
    assert_eq!(["short", "long"].map(|id| record(id)["expired"].take()), [true, false]);
    server.call("revise", json!({ "id": "long", "pinned": true }));
    assert!(record("long")["valid_until"].as_str().unwrap().starts_with(&days_ago(-20)));
}

#[test]
fn an_expired_record_is_marked_wherever_it_is_shown() {
    let site = with_records(&[(
        9,
        "valid_until: 2020-01-01\nsubject: freeze\nauthor: tester",
        "Deploys are frozen for the audit",
    )]);
    let server = site.serve();
    let similar = server.remember(json!({ "statement": "Deploys are not frozen for the audit", "type": "note" }));
    assert_eq!(json!([similar["similar"][0]["expired"], similar["conflicts"]]), json!([true, []]));
    server.call("forget", json!({ "id": similar["id"] }));
    for asked in [json!({ "id": "r0" }), json!({ "list": true })] {
        let recalled = server.call("recall", asked);
        assert!(recalled["results"][0]["expired"] == true && recalled["context"].to_string().contains(", expired]"));
    }
    assert_eq!(server.call("forget", json!({ "type": "fact" }))["records"][0]["expired"], true);
    assert_eq!(server.search("frozen")["results"][0]["expired"], true);
    assert!(site.ymem(&["search", "frozen"]).ok().stdout.contains("(expired)"));
    for reply in [
        server.document("mem", "records/r0.md"),
        server.call("grep", json!({ "pattern": "frozen" })),
        server.ok("/view?source=mem&path=records/r0.md", &[]),
    ] {
        assert!(reply.to_string().contains("record_outdated"), "{reply}");
    }
    server.remember(json!({ "statement": "Deploys are frozen for the audit", "subject": "freeze" }));
    assert_eq!(server.recall(json!({ "query": "frozen" })).len(), 1);
}
