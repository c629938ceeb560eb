//! Two servers that write to one folder. `YMEM_TEST_SHARES` names two mounts of one share, with a colon between them;
//! without it they share a folder on the local disk.

use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Server, Site, children, eventually};

/// A new folder as each of the two servers sees it.
pub struct Shared {
    pub views: [PathBuf; 2],
    _folder: tempfile::TempDir,
}

impl Shared {
    pub fn new() -> Self {
        let named = std::env::var("YMEM_TEST_SHARES").ok();
        let mounts = named.as_deref().and_then(|mounts| mounts.split_once(':'));
        let [first, second] = mounts.map_or([(); 2].map(|()| std::env::temp_dir()), |(a, b)| [a.into(), b.into()]);
        let folder = tempfile::Builder::new().prefix("ymem-test-").tempdir_in(first).unwrap();
        let other_view = second.join(folder.path().file_name().unwrap());
        eventually("both mounts show the folder", || other_view.try_exists().unwrap());
        Self { views: [folder.path().to_owned(), other_view], _folder: folder }
    }

    pub fn serve(&self, view: usize, io_timeout: u64) -> (Site, Server) {
        let site = Site::empty();
        let source = json!({ "name": "mem", "dir": self.views[view], "memory": true });
        let config = json!({ "io_timeout": io_timeout, "allow_mcp_delete": true, "sources": [source] });
        let server = site.configure(config).serve();
        (site, server)
    }

    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.views[0]).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.views[0].join(name)).unwrap()
    }
}

/// How many writes the two make together. `YMEM_TEST_WRITES` sets it; the default keeps `cargo test` quick.
fn writes() -> usize {
    std::env::var("YMEM_TEST_WRITES").map_or(120, |count| count.parse().unwrap())
}

/// Runs `write` from two clients of each server at once, with each number below `writes()`.
fn at_once(servers: [&Server; 2], write: impl Fn(&Server, usize) + Sync) {
    std::thread::scope(|scope| {
        for client in 0..4 {
            let write = &write;
            scope.spawn(move || (client..writes()).step_by(4).for_each(|n| write(servers[client % 2], n)));
        }
    });
}

fn append(text: &str) -> Value {
    json!({ "source": "mem", "filename": "log.md", "content": text, "if_exists": "append" })
}

fn try_call(server: &Server, tool: &str, arguments: Value) -> Value {
    server.rpc("tools/call", json!({ "name": tool, "arguments": arguments }))["structuredContent"].take()
}

#[test]
fn no_append_to_one_note_is_lost() {
    let shared = Shared::new();
    let [(_a, first), (_b, second)] = [0, 1].map(|view| shared.serve(view, 10));
    at_once([&first, &second], |server, n| drop(server.call("save", append(&n.to_string()))));

    first.call("save", append(&writes().to_string()));
    let mut numbers: Vec<usize> = shared.read("log.md").lines().map(|line| line.parse().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..=writes()));
    eventually("no lock is left", || shared.names() == ["log.md"]);
}

#[test]
fn no_compare_and_set_of_one_key_is_lost() {
    let shared = Shared::new();
    let [(_a, first), (_b, second)] = [0, 1].map(|view| shared.serve(view, 10));
    let get = |server: &Server| server.call("kv", json!({ "action": "get", "key": "count" }));
    at_once([&first, &second], |server, _| {
        loop {
            let old = get(server);
            let count: usize = old["value"].as_str().map_or(0, |value| value.parse().unwrap());
            let version = old["version"].as_str().unwrap_or("none");
            let set = json!({ "action": "set", "key": "count", "value": count + 1, "expected_version": version });
            let answer = try_call(server, "kv", set);
            if answer["written"] == true {
                break;
            }
            assert_eq!(answer["code"], "conflict", "{answer}");
        }
    });

    // A refused write makes its server read the key again.
    first.refused(
        "kv",
        json!({ "action": "set", "key": "count", "value": "0", "expected_version": "none" }),
        "conflict",
    );
    assert_eq!(get(&first)["value"], writes().to_string());
}

#[test]
fn a_note_that_another_machine_keeps_replacing_gives_no_stale_handle() {
    let shared = Shared::new();
    let (_site, server) = shared.serve(0, 10);
    server.call("save", append("first"));
    let mut outdated = append("late");
    outdated["expected_version"] = json!("0".repeat(16));
    std::thread::scope(|scope| {
        let saving = scope.spawn(|| Vec::from_iter((0..100).map(|_| try_call(&server, "save", outdated.clone()))));
        let [draft, note] = [".draft", "log.md"].map(|name| shared.views[1].join(name));
        while !saving.is_finished() {
            // SMB refuses to replace a file that is open.
            let _ = std::fs::write(&draft, "a person's text").and_then(|()| std::fs::rename(&draft, &note));
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        for answer in saving.join().unwrap() {
            assert!(answer["saved"] == false && !answer["error"].to_string().contains("Stale file handle"), "{answer}");
        }
    });
}

#[test]
fn an_append_does_not_start_from_text_that_its_machine_has_cached() {
    let shared = Shared::new();
    let [(_a, first), (_b, second)] = [0, 1].map(|view| shared.serve(view, 10));
    let create = json!({ "source": "mem", "filename": "log.md", "content": "none", "if_exists": "fail" });
    second.call("save", append("start"));
    eventually("the first mount shows the note", || shared.views[0].join("log.md").try_exists().unwrap());
    let mut sent = vec!["start".to_owned()];
    for round in 0..5 {
        // With a reader on each machine, an SMB server lets both cache the note.
        let reader = std::fs::File::open(shared.views[1].join("log.md")).unwrap();
        first.refused("save", create.clone(), "exists");
        drop(reader);
        for (server, name) in [(&second, "second"), (&first, "first"), (&second, "again")] {
            sent.push(format!("{name}{round}"));
            server.call("save", append(&sent[sent.len() - 1]));
        }
    }
    let text = std::fs::read_to_string(shared.views[1].join("log.md")).unwrap();
    assert_eq!(Vec::from_iter(text.lines()), sent);
}

fn processes(server: &Server) -> Vec<u32> {
    children(server.pid()).into_iter().chain([server.pid()]).collect()
}

fn signal(processes: &[u32], signal: Signal) {
    for &pid in processes {
        // An idle worker may have ended since it was listed.
        let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
    }
}

#[test]
fn a_holder_that_is_stopped_before_its_rename_neither_blocks_nor_overwrites() {
    let shared = Shared::new();
    let (_a, slow) = shared.serve(0, 600);
    let (_b, other) = shared.serve(1, 1);
    // The larger the note, the longer its next content is staged.
    let filler = "0123456789".repeat(9000);
    slow.call("save", append(&filler));
    let is_staged = || {
        let locks = shared.names().into_iter().filter(|name| name.ends_with(".lock"));
        let mut holders = locks.flat_map(|name| std::fs::read_dir(shared.views[0].join(name))).flatten().flatten();
        holders.any(|holder| holder.path().join(".new").try_exists().unwrap_or(false))
    };
    let mut sent = Vec::new();
    let mut was_caught = false;
    while !was_caught {
        assert!(sent.len() < 2000, "the holder was never caught before its rename");
        let text = format!("slow{}", sent.len());
        std::thread::scope(|scope| {
            let workers = processes(&slow);
            let write = scope.spawn(|| slow.call("save", append(&text)));
            while !is_staged() && !write.is_finished() {}
            signal(&workers, Signal::STOP);
            signal(&processes(&slow), Signal::STOP);
            was_caught = is_staged();
            let takeover = was_caught.then(|| try_call(&other, "save", append("takeover")));
            signal(&processes(&slow), Signal::CONT);
            assert!(takeover.as_ref().is_none_or(|answer| answer["saved"] == true), "{takeover:?}");
        });
        sent.push(text);
    }

    sent.insert(sent.len() - 1, "takeover".to_owned());
    assert_eq!(Vec::from_iter(shared.read("log.md").lines().skip(1)), sent);
    eventually("no lock is left", || shared.names() == ["log.md"]);
}

#[test]
fn the_lock_of_a_dead_server_never_shows_and_is_cleared_by_a_scan() {
    let shared = Shared::new();
    let holder = shared.views[0].join(".ymem-0123456789ab.lock/dead-server");
    std::fs::create_dir_all(&holder).unwrap();
    std::fs::write(holder.join(".new"), "narwhal").unwrap();
    std::fs::write(holder.join("plan.md"), "walrus").unwrap();
    let (_site, server) = shared.serve(0, 1);
    assert_eq!(server.source("mem")["ignored"], json!([]));

    eventually("the note that was set aside is back", || {
        server.refresh();
        server.find("walrus") == ["plan.md"]
    });
    assert_eq!((shared.names(), server.find("narwhal").len()), (vec!["plan.md".to_owned()], 0));
}

#[test]
fn a_note_that_a_program_holds_open_is_written_whole_or_refused() {
    use std::io::Write;
    let shared = Shared::new();
    let (_site, server) = shared.serve(0, 10);
    server.save("mem", "plan.md", "first draft\n");
    let mut held = std::fs::File::options().append(true).open(shared.views[0].join("plan.md")).unwrap();
    held.write_all(b"the program's line\n").and_then(|()| held.sync_all()).unwrap();

    let replace = json!({ "source": "mem", "path": "plan.md", "old_string": "first", "new_string": "second" });
    let answer = try_call(&server, "replace", replace.clone());
    drop(held);
    if answer["replaced"] == false {
        assert_eq!((&answer["code"], &*shared.read("plan.md")), (&json!("busy"), "first draft\nthe program's line\n"));
        server.call("replace", replace);
    }
    assert_eq!(shared.read("plan.md"), "second draft\nthe program's line\n");
    eventually("nothing else is left", || shared.names() == ["plan.md"]);
}

#[test]
fn a_rename_may_change_only_the_case() {
    let shared = Shared::new();
    let (_site, server) = shared.serve(0, 10);
    server.save("mem", "plan.md", "walrus");
    server.call("rename", json!({ "source": "mem", "old_path": "plan.md", "new_path": "Plan.md" }));
    assert_eq!((shared.names(), server.find("walrus")), (vec!["Plan.md".to_owned()], vec!["Plan.md".to_owned()]));
}
