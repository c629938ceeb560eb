//! Outages of real mounts: Samba through `nas-rig`, and tmpfs. These need root.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::harness::{Server, Site, alive, children, eventually};
use crate::outages::{assert_away, fill};

/// `nas/export` served over SMB and mounted at `nas/mnt`, beside a local source.
struct Nas(Site);

impl Nas {
    fn start() -> (Self, Server) {
        let nas = Self(Site::with(&[("local/a.md", "okapi")]));
        fill(&nas.0, "nas/export", 5);
        nas.rig("up");
        nas.0.configure(json!({ "io_timeout": 2, "sources": [{ "name": "nas", "dir": nas.0.path("nas/mnt") }, nas.0.source("local")] }));
        let server = nas.0.serve();
        assert_eq!(server.source("nas")["doc_count"], 5);
        (nas, server)
    }

    fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nas-rig"));
        command.arg(verb).arg(self.0.path("nas"));
        command
    }

    fn rig(&self, verb: &str) {
        Site::run(&mut self.command(verb)).ok();
    }
}

impl Drop for Nas {
    fn drop(&mut self) {
        let _ = self.command("down").status();
    }
}

/// Breaks the share, restarts while it is away, and mends it.
fn survives(fault: impl Fn(&Nas), state: &str, mend: impl Fn(&Nas)) {
    let (nas, server) = Nas::start();
    fault(&nas);
    server.refresh();
    assert_away(&server, "nas", state, 5);
    assert_eq!(server.save("local", "b", "okapi")["index_refresh"], "done");
    assert_eq!(nas.0.admin(&["status", "--json"]).ok().json()["sources"][0]["state"], state);
    nas.0.admin(&["config", "set", "chunk_size", "500"]).ok();
    let mut workers = children(server.pid());
    server.stop();

    let server = nas.0.start(&[]);
    assert_eq!(server.find("okapi").len(), 2);
    assert_away(&server, "nas", state, 5);
    server.post("/reindex?full=1&wait=1");
    assert_away(&server, "nas", state, 5);
    workers.extend(children(server.pid()));

    mend(&nas);
    let mut files_read = 0;
    eventually("the share is back", || {
        files_read += server.post("/reindex?source=nas&wait=1")["files_read"].as_u64().unwrap();
        server.source("nas")["state"] == "online"
    });
    assert_eq!((files_read, nas.0.tree("nas/export").len()), (0, 5));
    assert_eq!(server.search("marker")["results"][0]["stale"], false);
    server.stop();
    eventually("no worker is left", || !workers.iter().any(|&pid| alive(pid)));
}

#[test]
#[ignore = "needs root and Samba"]
fn samba_unmounted() {
    let mend = |nas: &Nas| {
        assert!(nas.0.tree("nas/mnt").is_empty(), "something was written under the mount point");
        nas.rig("mount");
    };
    survives(|nas| nas.rig("unmount"), "offline", mend);
}

#[test]
#[ignore = "needs root and Samba"]
fn samba_client_frozen() {
    survives(|nas| nas.rig("freeze"), "offline", |nas| nas.rig("thaw"));
}

#[test]
#[ignore = "needs root and Samba"]
fn samba_server_frozen() {
    survives(|nas| nas.rig("freeze-server"), "offline", |nas| nas.rig("thaw"));
}

#[test]
#[ignore = "needs root and Samba"]
fn samba_server_killed() {
    survives(|nas| nas.rig("kill-server"), "offline", |nas| nas.rig("start-server"));
}

#[test]
#[ignore = "needs root and Samba"]
fn samba_client_killed() {
    survives(|nas| nas.rig("kill-client"), "offline", |nas| nas.rig("mount"));
}

#[test]
#[ignore = "needs root and Samba"]
fn samba_back_without_its_volume() {
    let swap = |nas: &Nas, out: &str, into: &str| {
        nas.rig("kill-server");
        fs::create_dir_all(nas.0.path(into)).unwrap();
        nas.0.rename("nas/export", out);
        nas.0.rename(into, "nas/export");
        nas.rig("start-server");
    };
    let mend = |nas: &Nas| {
        assert!(nas.0.tree("nas/export").is_empty(), "something was written in the volume's place");
        swap(nas, "nas/empty", "nas/volume");
    };
    survives(|nas| swap(nas, "nas/volume", "nas/empty"), "held", mend);
}

#[test]
#[ignore = "needs root and Samba"]
fn samba_takes_writes_and_shows_edits_made_on_the_server() {
    let (nas, server) = Nas::start();
    server.call("save", json!({ "source": "nas", "category": "会议/八月", "filename": "纪要", "content": "one" }));
    server.call(
        "save",
        json!({ "source": "nas", "filename": "会议/八月/纪要.md", "content": "two", "if_exists": "append" }),
    );
    server.call("rename", json!({ "source": "nas", "old_path": "会议/八月/纪要", "new_path": "纪要" }));
    assert_eq!((nas.0.read("nas/export/纪要.md").as_str(), nas.0.tree("nas/export").len()), ("one\ntwo", 6));
    nas.0.write("nas/export/0.md", "zeppelin");
    server.refresh();
    assert_eq!(server.find("zeppelin"), ["0.md"]);
}

struct Tmpfs(std::path::PathBuf);

impl Tmpfs {
    fn mount(site: &Site, at: &str, name: &str, size: &str) -> Self {
        fs::create_dir_all(site.path(at)).unwrap();
        Site::run(Command::new("mount").args(["-t", "tmpfs", "-o", &format!("size={size}"), name]).arg(site.path(at)))
            .ok();
        Self(site.path(at))
    }
}

impl Drop for Tmpfs {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

fn on_a_mount() -> (Site, Tmpfs) {
    let site = Site::empty();
    let mount = Tmpfs::mount(&site, "n", "first", "200m");
    site.configure(json!({ "allow_mcp_delete": true, "sources": [site.source("n")] }));
    (site, mount)
}

/// Changes files while no server runs, so that one scan sees all of the change.
fn rescan(site: &Site, server: Server, change: impl FnOnce()) -> Server {
    server.stop();
    change();
    site.serve()
}

#[test]
#[ignore = "needs root"]
fn an_emptied_folder_is_held_alone() {
    let (site, _mount) = on_a_mount();
    fill(&site, "n/big", 4000);
    fill(&site, "n/rest", 6000);
    let server = rescan(&site, site.serve(), || {
        site.rename("n/big", "n/.away");
        site.write("n/big/stray.md", "okapi");
        site.write("n/rest/0.md", "zeppelin");
        fs::remove_file(site.path("n/rest/1.md")).unwrap();
    });
    let info = server.source("n");
    assert_eq!((&info["state"], &info["held"], &info["doc_count"]), (&json!("held"), &json!(["big"]), &json!(9999)));
    assert!(server.find("okapi").is_empty() && server.search("zeppelin")["results"][0]["stale"] == false);
    assert_eq!(server.document("n", "big/7.md")["stale"], true);
    server.refused("save", json!({ "source": "n", "filename": "big/x", "content": "x" }), "source_unavailable");
    server.save("n", "rest/x", "x");
    // A restore has begun, or the empty folder is gone too: neither ends the hold.
    fs::copy(site.path("n/.away/7.md"), site.path("n/big/7.md")).unwrap();
    for _ in 0..2 {
        server.refresh();
        assert_eq!((&server.source("n")["held"], &server.health()["doc_count"]), (&json!(["big"]), &json!(10_000)));
        let _ = fs::remove_dir_all(site.path("n/big"));
    }
    site.rename("n/.away", "n/big");
    server.refresh();
    assert_eq!((&server.source("n")["state"], &server.health()["doc_count"]), (&json!("online"), &json!(10_000)));
}

#[test]
#[ignore = "needs root"]
fn ordinary_upheavals_cause_no_hold() {
    let (site, _mount) = on_a_mount();
    fill(&site, "n/top", 50);
    let assert_online = |server: &Server, count: u64| {
        assert_eq!((&server.source("n")["state"], &server.health()["doc_count"]), (&json!("online"), &json!(count)))
    };
    let mut server = rescan(&site, site.serve(), || site.rename("n/top", "n/renamed"));
    assert_online(&server, 50);
    server = rescan(&site, server, || {
        site.rename("n/renamed", "n/export");
        fs::create_dir(site.path("n/renamed")).unwrap();
    });
    assert_online(&server, 50);
    server = rescan(&site, server, || {
        fs::remove_dir_all(site.path("n/export")).unwrap();
        fill(&site, "n/export/second", 26);
    });
    assert_online(&server, 26);
    (0..26).for_each(|n| drop(server.call("delete", json!({ "source": "n", "path": format!("export/second/{n}") }))));
    server.refresh();
    assert_online(&server, 0);
}

#[test]
#[ignore = "needs root"]
fn a_nested_mount_that_is_gone_is_held_alone() {
    let site = Site::with(&[("n/top.md", "okapi")]);
    let nested = Tmpfs::mount(&site, "n/usb", "usb", "10m");
    fill(&site, "n/usb", 3);
    let server = site.serve();
    drop(nested);
    server.refused("save", json!({ "source": "n", "filename": "usb/x", "content": "x" }), "source_unavailable");
    assert_eq!(
        (&server.source("n")["held"], server.find("marker").len(), site.tree("n").len()),
        (&json!(["usb"]), 3, 1)
    );
    server.save("n", "elsewhere", "x");
    site.admin(&["source", "confirm", "n"]).ok();
    assert_eq!((&server.source("n")["state"], server.find("marker").len()), (&json!("online"), 0));
}

#[test]
#[ignore = "needs root"]
fn a_different_mount_is_judged_by_its_files() {
    let (site, mount) = on_a_mount();
    fill(&site, "n", 10);
    site.serve().stop();
    drop(mount);
    for (name, files, state, count) in [("stranger", 5, "held", 10), ("new-address", 6, "online", 6)] {
        let _mount = Tmpfs::mount(&site, "n", name, "10m");
        fill(&site, "n", files);
        let info = site.serve().source("n");
        assert_eq!((&info["state"], &info["doc_count"]), (&json!(state), &json!(count)));
    }
    // The files have been copied to the disk underneath, for good.
    fill(&site, "n", 6);
    let server = site.serve();
    assert_away(&server, "n", "offline", 6);
    site.admin(&["source", "confirm", "n"]).fails_with(&["--unmounted"]);
    site.admin(&["source", "confirm", "n", "--unmounted"]).ok();
    server.save("n", "x", "x");
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_fails_clearly_and_keeps_the_last_snapshot() {
    let site = Site::empty();
    let _mounts = [Tmpfs::mount(&site, "n", "notes", "2m"), Tmpfs::mount(&site, "data", "data", "8m")];
    fill(&site, "n", 3);
    let server = site.configure(json!({ "data_dir": site.path("data"), "sources": [site.source("n")] })).serve();
    let save = json!({ "source": "n", "filename": "0", "content": "okapi ".repeat(9000) });
    for (ballast, code) in [("n/.ballast", "write_failed"), ("data/ballast", "storage")] {
        // After this, the server has nothing more of its own to free.
        std::thread::sleep(std::time::Duration::from_secs(2));
        fs::write(site.path(ballast), vec![1; 9 << 20]).unwrap_err();
        let error = server.refused("save", save.clone(), code)["error"].to_string();
        assert!(
            error.contains("space")
                && site.read("n/0.md").starts_with("marker")
                && site.tree("n").iter().all(|name| !name.ends_with(".tmp")),
            "{error}"
        );
        if code == "storage" {
            fill(&site, "n/more", 200);
            assert_eq!(server.agent.post(format!("{}/reindex?wait=1", server.url)).send_empty().unwrap().status(), 500);
            assert!(
                server.source("n")["error"].as_str().unwrap().contains("space") && server.health()["degraded"] == true
            );
        }
        assert_eq!(server.search("marker")["total_matched"], 3);
        fs::remove_file(site.path(ballast)).unwrap();
    }
    server.refresh();
    assert_eq!((&server.search("marker")["total_matched"], &server.health()["degraded"]), (&json!(203), &json!(false)));
    server.call("save", save);

    server.stop();
    fs::remove_file(site.path("data/owner.json")).ok();
    fs::write(site.path("data/ballast"), vec![1; 9 << 20]).unwrap_err();
    let status = site.admin(&["status"]);
    assert!((status.stdout + &status.stderr).contains("space"));
}

#[test]
#[ignore = "needs root"]
fn writes_resume_by_themselves_when_a_full_data_disk_has_room_again() {
    let site = Site::with_memory();
    let _mount = Tmpfs::mount(&site, "data", "data", "16m");
    let server = site.configure(json!({ "data_dir": site.path("data") })).serve();
    let set = |value: &str| {
        let arguments = json!({ "action": "set", "key": "k", "value": value });
        server.rpc("tools/call", json!({ "name": "kv", "arguments": arguments }))["structuredContent"]["written"]
            == true
    };
    let mut was_warned = false;
    // With a little more room each time, the disk fills up at each step of a write in turn.
    for room in (0..40).map(|pages| pages * 4096) {
        assert!(set("old"), "with {room} bytes the last round left it blocked");
        // After this, the journals are empty, and the next write needs room for them.
        eventually("the server rests", || {
            // The server deletes files meanwhile.
            let is_empty =
                |name: &String| !site.path("data/sources").join(name).metadata().is_ok_and(|own| own.len() > 0);
            site.tree("data/sources").iter().filter(|name| name.ends_with("-wal")).all(is_empty)
        });
        fs::write(site.path("data/ballast"), vec![1; 17 << 20]).unwrap_err();
        let ballast = fs::File::options().write(true).open(site.path("data/ballast")).unwrap();
        ballast.set_len(ballast.metadata().unwrap().len().saturating_sub(room)).unwrap();
        drop(ballast);

        let wanted = if set("new") { "new" } else { "old" };
        let get = || server.call("kv", json!({ "action": "get", "key": "k" }));
        let got = get();
        assert!(got["value"] == wanted || (got["stale"] == true && got["notices"] != json!([])), "{got}");
        was_warned |= got["value"] != wanted;
        fs::remove_file(site.path("data/ballast")).unwrap();
        eventually("it is mended", || get()["value"] == wanted && server.health()["degraded"] == false);
    }
    assert!(was_warned);
}
