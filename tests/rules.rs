//! Rules for folders within a source.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Server, Site, Via, each, eventually, on_every_backend};

on_every_backend!(a_rule_follows_its_folder, a_lost_folder_keeps_what_might_be_it_closed, writes_obey_rules);

const FILES: &[(&str, &str)] = &[
    ("n/open.md", "walrus for all"),
    ("n/HR/pay.md", "walrus pay"),
    ("n/HR/Board/bonus.md", "walrus bonus"),
    ("n/Policies/leave.md", "walrus leave"),
];

struct Team {
    site: Site,
    server: Server,
    /// For root, who is an admin, for hr.anna and hr.boss, and for bob.
    tokens: [String; 4],
}

impl Team {
    fn start(via: Via) -> Self {
        let site = Site::via(via, FILES);
        site.configure(json!({ "allow_mcp_delete": true }));
        for rule in ["HR --readers @hr", "HR/Board --readers hr.boss", "Policies --writers @hr"] {
            site.admin(&format!("source edit n --rule {rule}").split(' ').collect::<Vec<_>>()).ok();
        }
        let tokens = ["root --admin", "hr.anna --group hr", "hr.boss --group hr", "bob"].map(|who| site.token(who));
        let mut server = site.start(&[]);
        server.sign_in(&tokens[0]);
        Self { server: server.settled(), site, tokens }
    }

    fn by(&mut self, who: &str) -> &Server {
        let position = ["root", "anna", "boss", "bob"].iter().position(|name| *name == who).unwrap();
        self.server.sign_in(&self.tokens[position]);
        &self.server
    }

    fn seen_by(&mut self, who: &str) -> Vec<String> {
        let mut paths = self.by(who).find("walrus");
        paths.sort();
        paths
    }

    fn status(&self) -> String {
        self.site.admin(&["status"]).ok().stdout
    }
}

const OPEN: [&str; 2] = ["Policies/leave.md", "open.md"];

fn a_rule_follows_its_folder(via: Via) {
    let mut team = Team::start(via);
    assert_eq!(["bob", "anna", "boss"].map(|who| team.seen_by(who).len()), [2, 3, 4]);
    fs::create_dir(team.site.path("n/Old")).unwrap();
    for (from, to) in [("HR", "People"), ("People", "Old/人事")] {
        team.site.rename(&format!("n/{from}"), &format!("n/{to}"));
        team.site.write(&format!("n/{to}/pay.md"), format!("walrus pay in {to}"));
        // Bob must see nothing of it at any moment of the scan.
        team.by("root").post("/reindex");
        eventually("the move is found", || {
            assert_eq!(team.seen_by("bob"), OPEN);
            team.seen_by("anna").contains(&format!("{to}/pay.md"))
        });
        team.by("root").refresh();
        assert_eq!(["bob", "anna", "boss"].map(|who| team.seen_by(who).len()), [2, 3, 4]);
        assert!(team.status().contains(&format!("has followed its folder to \"{to}\"")), "{}", team.status());
    }
    team.server = {
        let Team { site, server, .. } = &mut team;
        site.admin(&["stop"]).ok();
        let mut restarted = site.start(&[]);
        restarted.headers = server.headers.clone();
        restarted.settled()
    };
    assert_eq!(team.seen_by("bob"), OPEN);
}

fn a_lost_folder_keeps_what_might_be_it_closed(via: Via) {
    let mut team = Team::start(via);
    team.site.admin(&["stop"]).ok();
    // Nothing ties the new folder to the old one.
    team.site.write("n/Staff/salaries.md", "walrus, all new");
    fs::remove_dir_all(team.site.path("n/HR")).unwrap();
    team.server = team.site.start(&[]);
    team.by("root").refresh();
    assert_eq!(team.seen_by("bob"), OPEN);
    assert!(team.status().contains("cannot be found, so the rule covers [\"Staff\""), "{}", team.status());
    assert_eq!(team.by("root").health()["degraded"], true);
    assert!(!team.by("bob").health().to_string().contains("Staff"));

    team.site.admin(&["source", "confirm", "n"]).ok();
    assert_eq!((team.seen_by("bob").len(), &team.by("root").health()["degraded"]), (3, &json!(false)));
    team.site.write("n/HR/back.md", "walrus");
    team.by("root").refresh();
    assert_eq!((team.seen_by("bob").len(), team.seen_by("anna").len()), (3, 4));
}

#[test]
fn after_a_rebuilt_store_a_missing_folder_closes_the_whole_source_until_its_rule_is_edited() {
    let mut team = Team::start(Via::Folder);
    team.site.admin(&["source", "edit", "n", "--remove-rule", "HR/Board"]).ok();
    team.site.admin(&["stop"]).ok();
    team.site.rename("n/HR", "n/People");
    fs::remove_dir_all(team.site.path(".ymem/data/sources")).unwrap();
    team.server = team.site.start(&[]);
    team.by("root").refresh();
    assert_eq!((team.seen_by("bob").len(), team.seen_by("anna").len()), (0, 4));
    assert!(team.status().contains("covers the whole source"));
    team.site.admin(&["source", "edit", "n", "--remove-rule", "HR", "--rule", "People", "--readers", "@hr"]).ok();
    assert_eq!(team.seen_by("bob"), OPEN);
}

fn writes_obey_rules(via: Via) {
    let mut team = Team::start(via);
    let before = team.site.contents("n");
    let save = |path: &str| json!({ "source": "n", "filename": path, "content": "x" });
    let rename = |from: &str, to: &str| json!({ "source": "n", "old_path": from, "new_path": to });
    let bob = team.by("bob");
    for path in ["HR/pay", "HR/new", "hr/pay", "Policies/leave", "POLICIES/new"] {
        bob.refused("save", save(path), "forbidden");
    }
    bob.refused(
        "replace",
        json!({ "source": "n", "path": "HR/pay", "old_string": "q", "new_string": "" }),
        "not_found",
    );
    bob.refused("delete", json!({ "source": "n", "path": "HR/pay" }), "not_found");
    bob.refused("rename", rename("HR/pay", "mine"), "not_found");
    bob.refused("rename", rename("open", "HR/open"), "forbidden");
    assert_eq!(["open", "Policies/leave"].map(|path| bob.document("n", path)["writable"].take()), [true, false]);
    for who in ["boss", "root"] {
        let server = team.by(who);
        server.refused("rename", rename("HR/pay", "pay"), "forbidden");
        server.refused("rename", rename("HR/Board/bonus", "HR/bonus"), "forbidden");
        server.refused("merge", json!({ "source": "n", "from_path": "HR/pay", "to_path": "open" }), "forbidden");
    }
    assert_eq!(team.site.contents("n"), before);

    team.by("anna").call("rename", rename("HR/pay", "HR/2026/pay"));
    // The write comes before any scan has seen the new name.
    team.site.rename("n/HR", "n/People");
    team.by("bob").refused("save", save("People/2026/pay"), "forbidden");
}

#[test]
fn a_rule_hides_the_history_that_a_caller_had_there() {
    let mut team = Team::start(Via::Folder);
    team.by("bob").save("n", "Deals/a", "first");
    team.by("bob").save("n", "Deals/a", "second");
    let history = json!({ "source": "n", "path": "Deals/a", "history": true });
    assert_eq!(each(&team.by("bob").call("get-document", history.clone())["history"], "action").len(), 2);
    team.site.admin(&["source", "edit", "n", "--rule", "Deals", "--readers", "@hr"]).ok();
    team.by("bob").refused("get-document", history, "not_found");
    team.by("bob").refused("restore", json!({ "source": "n", "path": "Deals/a" }), "not_found");
}

#[test]
fn explain_names_the_rule_that_decides_and_status_a_group_that_nobody_has() {
    let team = Team::start(Via::Folder);
    let explain = |who: &str, path: &str| team.site.admin(&["access", "explain", who, "n", path]).ok().stdout;
    let text = explain("hr.anna", "HR/Board/bonus.md");
    let lines = [
        "hr.anna may not read",
        "yes  the rule for \"HR\" lists @hr among its readers",
        "no   the rule for \"HR/Board\" has only these readers: hr.boss",
    ];
    assert!(lines.iter().all(|line| text.contains(line)), "{text}");
    let as_json: Value = team.site.admin(&["access", "explain", "bob", "n", "Policies/leave.md", "--json"]).json();
    assert_eq!([&as_json["may_read"], &as_json["may_write"], &as_json["exists"]], [true, false, true]);

    assert!(!team.status().contains("nobody is in"));
    let edited = team.site.admin(&["source", "edit", "n", "--rule", "HR", "--readers", "@hr,@fiannce"]).ok();
    assert!(edited.stderr.contains("nobody is in the group @fiannce") && team.status().contains("@fiannce"));
    team.site.admin(&["source", "edit", "n", "--rule", "../x", "--readers", "a"]).fails_with(&["within the source"]);
    team.site.admin(&["source", "edit", "n", "--remove-rule", "Nope"]).fails_with(&["has no rule"]);
}

#[test]
fn a_record_is_never_moved_out_from_under_its_rule() {
    let site = Site::with_memory();
    let expired =
        |id: &str| format!("---\nymem: 1\nid: {id}\nvalid_until: 2020-01-01\n---\nThe walrus {id} is paid.\n");
    site.write("mem/records/finance/pay.md", expired("pay"));
    site.write("mem/records/open.md", expired("open"));
    site.admin(&["source", "edit", "mem", "--rule", "records/finance", "--readers", "@finance"]).ok();
    let mut server = site.serve();
    server.sign_in(&site.token("ada --group finance"));
    let before = site.read("mem/records/finance/pay.md");
    server.refused("revise", json!({ "id": "pay", "archived": true }), "forbidden");
    let tidied = server.call("organize", json!({ "action": "archive", "dry_run": false }));
    assert_eq!(tidied["count"], 1);
    assert_eq!(tidied["notice_details"], json!([{ "code": "not_archived", "count": 1 }]));
    assert_eq!(site.read("mem/records/finance/pay.md"), before);
    assert_eq!(site.tree("mem/archive/records"), ["open.md"]);
}
