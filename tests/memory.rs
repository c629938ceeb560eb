//! The memory tools.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Site, each, eventually};

pub fn awkward_text(rng: &mut fastrand::Rng) -> String {
    let pieces = [
        "---",
        "\n",
        "\r\n",
        "\r",
        " ",
        "type: pref",
        "a",
        "库存",
        "\\",
        "\0",
        "\u{feff}",
        "\t",
        "# ",
        "\"",
        "...",
        "[[x]]",
        "😀",
        "\u{2028}",
        "../",
    ];
    (0..rng.usize(..9)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

#[test]
fn any_text_survives_remember_and_kv() {
    let (site, mut rng) = (Site::with_memory(), fastrand::Rng::with_seed(1));
    let server = site.serve();
    let (mut records, mut values) = (Vec::new(), std::collections::BTreeMap::new());
    for _ in 0..40 {
        let (statement, key, value) =
            (awkward_text(&mut rng) + "x" + &awkward_text(&mut rng), awkward_text(&mut rng), awkward_text(&mut rng));
        records.push((server.remember(json!({ "statement": statement }))["id"].take(), statement));
        server.call("kv", json!({ "action": "set", "key": key, "value": value }));
        values.insert(key, value);
    }
    // From the files alone.
    server.stop();
    std::fs::remove_dir_all(site.path(".ymem/data")).unwrap();
    let server = site.serve();
    records.iter().for_each(|(id, statement)| assert_eq!(server.recall(json!({ "id": id })), [statement.as_str()]));
    values.iter().for_each(|(key, value)| {
        assert_eq!(server.call("kv", json!({ "action": "get", "key": key }))["value"], **value)
    });
    assert_eq!(server.call("kv", json!({ "action": "list" }))["keys"], json!(Vec::from_iter(values.keys())));
}

#[test]
fn a_subject_updates_its_record_and_what_the_user_stated_stands() {
    let site = Site::with_memory();
    let server = site.serve();
    let first = server.remember(json!({ "statement": "周会在周二上午", "subject": "周会" }));
    assert_eq!(server.remember(json!({ "statement": "周会在周二上午", "subject": "周会" }))["created"], false);
    let file = format!("mem/{}", first["path"].as_str().unwrap());
    site.write(&file, site.read(&file).replace("type: fact", "type: fact\nreviewer: wu  # mine"));
    let second = server.remember(json!({ "statement": "周会改到周三上午", "subject": "周会", "stated_by_user": true }));
    assert_eq!((&second["id"], &second["replaced"]), (&first["id"], &json!("周会在周二上午")));
    assert!(site.read(&file).contains("reviewer: wu  # mine"));
    assert_eq!(site.admin(&["history", "mem"]).ok().stdout.lines().count(), 2);
    server.call("revise", json!({ "id": first["id"], "importance": 0.9, "stated_by_user": false }));
    server.refused("remember", json!({ "statement": "周会在周五", "subject": "周会" }), "conflict");
    server.refused("revise", json!({ "id": first["id"], "statement": "周会在周五" }), "conflict");
    assert_eq!(server.remember(json!({ "statement": "周会改到周三下午" }))["similar"][0]["id"], first["id"]);
    let refusal = server.refused("remember", json!({ "statement": "The password is hunter22" }), "secret");
    assert!(refusal["remembered"] == false && !refusal.to_string().contains("hunter"));

    server.remember(json!({ "type": "profile", "statement": "## Role\nDBA\n\n## Editor\nVim" }));
    server.remember(json!({ "type": "Profile", "statement": "## Editor\nHelix" }));
    let id = server.call("recall", json!({ "type": "profile" }))["results"][0]["id"].take();
    server.call("revise", json!({ "id": id, "statement": "## Role\nSRE" }));
    assert_eq!(server.recall(json!({ "type": "profile" })), ["## Role\nSRE\n\n## Editor\nHelix"]);
}

#[test]
fn recall_layers_scopes_keeps_its_budget_changes_no_file_and_works_offline() {
    let site = Site::with_memory();
    site.write("mem/records/dropped.md", "Deploys need a ticket");
    let server = site.serve();
    (0..6).for_each(|n| {
        drop(server.remember(json!({ "statement": format!("Deploy step {n}"), "scope": "project:Alpha" })))
    });
    server.remember(json!({ "statement": "Deploy with helm", "scope": "project:beta" }));
    server.remember(json!({ "statement": "Deploy freeze", "valid_until": "2020-01-01" }));
    server.remember(json!({ "statement": "Never force-push", "type": "bound" }));
    server.remember(json!({ "statement": "Invoices are due in 30 days", "tags": ["billing"] }));
    server.remember(json!({ "statement": "Wu approves refunds", "tags": ["billing"] }));
    let before = site.contents("mem");
    let found = server.recall(json!({ "query": "deploy", "scope": "project:alpha", "limit": 3 }));
    assert!(found[0].starts_with("Deploy step") && found[2] == "Deploys need a ticket", "{found:?}");
    assert_eq!(server.recall(json!({ "query": "deploy", "limit": 50 })).len(), 8);
    for budget in [0, 250, 700] {
        let context = server.call("recall", json!({ "query": "deploy", "max_chars": budget }))["context"].take();
        let context = context.as_str().unwrap();
        assert!(
            context.chars().count() <= budget && (budget == 0 || context.contains("Never force-push")),
            "{context}"
        );
    }
    let related = server.call("recall", json!({ "query": "invoices" }));
    assert!(related["returned"] == 1 && related["context"].as_str().unwrap().contains("Wu approves refunds"));
    assert!(site.contents("mem") == before);

    site.rename("mem", "away");
    server.refresh();
    assert_eq!(server.call("recall", json!({ "query": "helm" }))["results"][0]["stale"], true);
    server.refused("remember", json!({ "statement": "Lost" }), "source_unavailable");
}

fn holds(bytes: &[u8], word: &str) -> bool {
    String::from_utf8_lossy(bytes).to_lowercase().contains(word)
}

/// Whether any zstd frame among these bytes holds the word, be it in a row, a freed page or a journal.
fn a_frame_holds(bytes: &[u8], word: &str) -> bool {
    const MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
    let frame_at = |start: usize| {
        let length = zstd::zstd_safe::find_frame_compressed_size(&bytes[start..]).ok()?;
        zstd::decode_all(&bytes[start..start + length]).ok()
    };
    let starts = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(MAGIC));
    starts.filter_map(frame_at).any(|text| holds(&text, word))
}

/// Whether the compressed `data` of any row of a table holds the word.
fn a_row_holds(database: &Path, table: &str, word: &str) -> Result<bool, Box<dyn Error>> {
    let connection = rusqlite::Connection::open_with_flags(database, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut statement = connection.prepare(&format!("SELECT data FROM {table} WHERE length(data) > 0"))?;
    for data in statement.query_map([], |row| row.get::<_, Vec<u8>>(0))? {
        if holds(&zstd::decode_all(data?.as_slice())?, word) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether any term of a shard holds the word. A deleted document's terms stay until its segment is written anew.
fn a_term_holds(shard: &Path, word: &str) -> Result<bool, Box<dyn Error>> {
    let index = tantivy::Index::open_in_dir(shard)?;
    let schema = index.schema();
    for segment in index.searchable_segments()? {
        let reader = tantivy::SegmentReader::open(&segment)?;
        for (field, _) in schema.fields().filter(|(_, entry)| entry.is_indexed()) {
            let inverted = reader.inverted_index(field)?;
            let mut terms = inverted.terms().stream()?;
            while terms.advance() {
                if holds(terms.key(), word) {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}

/// The kinds of place in the data folder that hold a word. It can fail while a server is replacing files.
fn traces(site: &Site, word: &str) -> Result<BTreeSet<&'static str>, Box<dyn Error>> {
    let mut found = BTreeSet::new();
    for path in site.tree(".ymem").iter().filter(|path| !path.ends_with("socket")) {
        let file = site.path(".ymem").join(path);
        let bytes = std::fs::read(&file)?;
        let checks = [
            ("raw bytes", holds(&bytes, word)),
            ("compressed frames", a_frame_holds(&bytes, word)),
            ("stored text", path.ends_with("/store.db") && a_row_holds(&file, "blocks", word)?),
            ("history", path.ends_with("/history.db") && a_row_holds(&file, "contents", word)?),
            ("index terms", path.ends_with("/meta.json") && a_term_holds(file.parent().unwrap(), word)?),
        ];
        found.extend(checks.into_iter().filter(|(_, is_there)| *is_there).map(|(place, _)| place));
    }
    Ok(found)
}

#[test]
fn widening_and_forgetting_many_are_previewed_and_purge_leaves_no_trace() {
    let site = Site::with_memory();
    let mut server = site.serve();
    let id =
        server
            .remember(json!({ "statement": "Quokka merger closes in May", "subject": "quokka", "scope": "project:a" }))
            ["id"]
            .take();
    assert_eq!(server.call("revise", json!({ "id": id, "scope": "global" }))["revised"], false);
    assert_eq!(
        server.call("revise", json!({ "id": id, "scope": "global", "pinned": true, "dry_run": false }))["scope"],
        "global"
    );
    server.remember(json!({ "statement": "Scratch", "type": "note" }));
    server.refused("forget", json!({}), "invalid_argument");
    assert_eq!(
        (server.call("forget", json!({ "type": "note" }))["count"].take(), site.tree("mem").len()),
        (json!(1), 2)
    );
    server.call("forget", json!({ "type": "note", "dry_run": false }));
    [true, false].iter().for_each(|archived| drop(server.call("revise", json!({ "id": id, "archived": archived }))));
    server.act_as("other");
    server.remember(json!({ "statement": "Quokka merger closes in June", "subject": "quokka" }));
    server.refused("forget", json!({ "id": id }), "delete_disabled");

    // A segment of the index is dropped with its last document. With these beside it, only a purge removes the terms.
    (0..20).for_each(|n| site.write(&format!("mem/notes/{n}.md"), "Unrelated"));
    server.post("/reindex?full=1&wait=1");

    // The subject is in the file's name, which is stored raw. The other word is only in its text.
    let everywhere = BTreeSet::from(["raw bytes", "compressed frames", "stored text", "history", "index terms"]);
    eventually("the subject is in every kind of place", || {
        traces(&site, "quokka").is_ok_and(|found| found == everywhere)
    });
    eventually("the text is stored", || traces(&site, "merger").is_ok_and(|found| found.contains("stored text")));
    site.admin(&["memory", "purge", id.as_str().unwrap()]).ok();
    assert_eq!(site.tree("mem").len(), site.tree("mem/notes").len());
    assert!(site.admin(&["history", "mem"]).stdout.contains("scratch"));
    // It is killed, since a clean exit would empty the journals whether or not the purge had.
    drop(server);
    for word in ["quokka", "merger"] {
        assert_eq!(traces(&site, word).unwrap(), BTreeSet::new(), "{word}");
    }
}

#[test]
fn upkeep_fades_ordinary_old_records_and_spares_the_rest() {
    let site = Site::with_memory();
    for (name, header, text) in [
        ("plain", "", "The cache holds 200 entries"),
        ("pinned", "pinned: true", "The cache holds 500 entries"),
        ("stated", "stated_by_user: true", "Backups go to tape"),
        ("l1", "type: lesson\npinned: true", "Migrations lock large tables on Fridays"),
        ("l2", "type: lesson\npinned: true", "Migrations lock large tables unless batched"),
    ] {
        site.write(&format!("mem/records/{name}.md"), format!("---\nid: {name}\n{header}\n---\n{text}\n"));
    }
    let server = site.serve();
    let organize = |action: &str| server.call("organize", json!({ "action": action }));
    assert_eq!(each(&organize("checkup")["findings"], "grade")[0], "red");
    assert_eq!(each(&organize("reflect")["clusters"][0]["records"], "id").len(), 2);
    assert_eq!(
        (each(&organize("archive")["records"], "id"), site.tree("mem/records").len()),
        (vec!["plain".to_owned()], 5)
    );
    assert_eq!(
        server.call("organize", json!({ "action": "decay", "dry_run": false }))["records"][0]["importance"],
        0.4
    );
    site.configure(json!({ "upkeep": {} }));
    eventually("the schedule archives", || server.find("200") == ["archive/records/plain.md"]);
    assert!(server.recall(json!({ "query": "200" })).is_empty());
    server.call("revise", json!({ "id": "plain", "archived": false }));
    assert_eq!(server.recall(json!({ "query": "200" })).len(), 1);
}

#[test]
fn two_servers_on_one_folder_lose_nothing() {
    let (site, other) = (Site::with_memory(), Site::empty());
    other.configure(json!({ "sources": [{ "name": "mem", "dir": site.path("mem"), "memory": true }] }));
    let servers = [site.serve(), other.serve()];
    std::thread::scope(|scope| {
        for (writer, server) in servers.iter().chain(&servers).enumerate() {
            scope.spawn(move || {
                for n in 0..6 {
                    let text = format!("writer {writer}\nentry {n}");
                    server.remember(json!({ "statement": text }));
                    server.remember(json!({ "statement": format!("everyone says {n}") }));
                    server.call("timeline", json!({ "action": "append", "note": text }));
                    server.call("task", json!({ "action": "append", "id": "共同 task", "content": text }));
                }
            });
        }
    });
    for server in &servers {
        server.refresh();
        assert_eq!(server.call("recall", json!({ "list": true }))["total"], 30);
        assert_eq!(each(&server.call("timeline", json!({ "action": "read" }))["entries"], "note").len(), 24);
        assert_eq!(server.call("task", json!({ "action": "window", "id": "共同 task" }))["entry_count"], 24);
    }
}

#[test]
fn kv_refuses_a_stale_version_and_rest_only_reads() {
    let site = Site::with_memory();
    let server = site.serve();
    let set = |value: &str, version: &Value| json!({ "action": "set", "key": "Lock", "value": value, "expected_version": version });
    let version = server.call("kv", set("a", &json!("none")))["version"].take();
    server.call("kv", set("b", &version));
    server.refused("kv", set("c", &version), "conflict");
    server.refused("kv", json!({ "key": "Lock" }), "invalid_argument");
    assert_eq!(server.call("kv", json!({ "action": "get", "key": "lock" }))["found"], false);
    assert_eq!(server.get("/memory/kv", &[("action", "delete"), ("key", "Lock")]).0, 400);
    assert_eq!(server.ok("/memory/timeline", &[("action", "append"), ("note", "x")])["written"], false);
    assert_eq!(site.tree("mem").len(), 1);
}

#[test]
fn memory_read_gives_what_each_tool_reads_and_never_writes() {
    let site = Site::with_memory();
    let server = site.serve();
    server.call("kv", json!({ "action": "set", "key": "port", "value": "8443" }));
    server.call("task", json!({ "action": "append", "id": "move", "content": "Racks are labelled" }));
    server.call("timeline", json!({ "action": "append", "note": "Deployed" }));
    server.remember(json!({ "statement": "A hunch", "confidence": 0.01, "importance": 0 }));
    let before = site.contents("mem");
    for (what, arguments) in [
        ("kv", json!({ "action": "get", "key": "port" })),
        ("kv", json!({ "action": "list" })),
        ("task", json!({ "action": "window", "id": "move" })),
        ("task", json!({ "action": "list" })),
        ("timeline", json!({ "action": "read", "limit": 1 })),
        ("organize", json!({ "action": "stats" })),
    ] {
        let expected = server.call(what, arguments.clone());
        let mut arguments = arguments;
        arguments["what"] = what.into();
        assert_eq!(server.call("memory-read", arguments.clone()), expected);
        arguments.as_object_mut().unwrap().remove("action");
        assert_eq!(server.call("memory-read", arguments), expected);
    }
    for (what, action) in [("kv", "set"), ("kv", "delete"), ("task", "commit"), ("timeline", "append")] {
        server.refused("memory-read", json!({ "what": what, "action": action }), "invalid_argument");
    }
    let tidy = json!({ "what": "organize", "action": "archive", "days": 0, "threshold": 1, "dry_run": false });
    assert_eq!(server.call("memory-read", tidy)["changed"], false);
    assert_eq!(server.ok("/memory-read", &[("what", "kv"), ("key", "port")])["value"], "8443");
    assert_eq!(site.ymem(&["memory-read", "kv", "get", "--key", "port"]).ok().stdout, "8443");
    assert_eq!(site.contents("mem"), before);
}

#[test]
fn only_tools_that_can_lose_something_are_marked_destructive() {
    let site = Site::with_memory();
    let tools =
        site.configure(json!({ "allow_mcp_delete": true })).serve().rpc("tools/list", json!({}))["tools"].take();
    let marked = |hint: &str| {
        let tools = tools.as_array().unwrap().iter().filter(|tool| tool["annotations"][hint] == true);
        tools.map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(marked("destructiveHint"), "save replace merge delete restore revise forget organize kv");
    assert_eq!(
        marked("readOnlyHint"),
        "search get-document list-sources recent find grep query-table recall whoami memory-read"
    );
}

#[test]
fn the_tool_list_is_small_and_can_be_narrowed() {
    let site = Site::with_memory();
    let server = site.configure(json!({ "allow_mcp_delete": true })).serve();
    let list = |query: &str| {
        server.ask(&[], &format!("POST /mcp{query}"), r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#)
    };
    for query in ["", "?format=text"] {
        assert!(list(query).text.len() < 22_000, "{}", list(query).text.len());
    }
    let names = |query: &str| each(&list(query).json()["result"]["tools"], "name");
    assert_eq!(
        names("?tools=memory"),
        ["remember", "recall", "revise", "forget", "organize", "kv", "timeline", "task", "whoami", "memory-read"]
    );
    assert_eq!([names("?tools=search"), names("?tools=memory")].concat(), names(""));
    assert!(list("?tools=x").text.contains("search, memory or all"));
}

#[test]
fn a_file_of_a_newer_format_costs_only_itself() {
    let site = Site::with_memory();
    for path in ["records/a.md", "tasks/t/other.md", "timeline/2026-08-04/other.md"] {
        site.write(&format!("mem/{path}"), "---\nymem: 2\n---\n- 2026-08-04T00:00:00Z x\n");
    }
    let server = site.serve();
    for (tool, arguments, count) in [
        ("recall", json!({}), 2),
        ("task", json!({ "action": "list" }), 1),
        ("timeline", json!({ "action": "read" }), 1),
    ] {
        assert_eq!(server.call(tool, arguments)["notices"].to_string().matches("newer ymem").count(), count, "{tool}");
    }
}

#[test]
fn records_are_listed_by_any_tag_type_scope_or_entity_that_they_have() {
    let site = Site::with_memory();
    site.write("mem/records/odd.md", "---\ntype: how to\nscope: team:ops\ntags: [vpn]\n---\nRestart it.");
    site.write("mem/records/mention.md", "The VPN is slow.");
    site.write("mem/records/other.md", "OpenVPN is not used.");
    site.write("mem/archive/old.md", "---\ntags: [vpn]\n---\nIt was PPTP.");
    let server = site.serve();
    let listed = |mut filter: Value| {
        filter["list"] = true.into();
        server.recall(filter)
    };
    assert_eq!(listed(json!({ "tags": "#vpn" })), ["Restart it."]);
    assert_eq!(server.recall(json!({ "query": "restart", "tags": "#vpn" })), ["Restart it."]);
    assert_eq!(listed(json!({ "type": "how to" })), ["Restart it."]);
    assert_eq!(listed(json!({ "scope": "team:ops" })).len(), 3);
    server.refused("recall", json!({ "list": true, "scope": "team:other" }), "invalid_argument");
    let by_rest = |name, value| each(&server.ok("/memory/recall", &[(name, value)])["results"], "statement");
    assert_eq!(by_rest("entity", "VPN"), ["The VPN is slow.", "Restart it."]);
    assert_eq!(by_rest("archived", "true"), ["It was PPTP."]);
}
