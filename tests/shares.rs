//! Sources that are reached by their address, on real Samba and Apache.

use std::fs;
use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{FileServer, PASSWORD, Server, Site, Via, eventually, free_port};
use crate::outages::{assert_away, fill};

fn site(via: Via) -> Site {
    let site = Site::via(via, &[("n/0.md", "")]);
    fill(&site, "n", 5);
    site.configure(json!({ "io_timeout": 2 }));
    site
}

/// A site whose Samba has these settings.
fn samba_with(settings: &str) -> Site {
    let mut site = Site::empty();
    site.nas = Some(FileServer::start(Via::Smb, &site.path(""), settings));
    fill(&site, "n", 5);
    site.configure(json!({ "io_timeout": 2, "sources": [site.source("n")] }));
    site
}

fn nas(site: &mut Site) -> &mut FileServer {
    site.nas.as_mut().unwrap()
}

fn reason(server: &Server, source: &str) -> String {
    server.source(source)["unavailable_reason"].as_str().unwrap_or_default().to_owned()
}

/// Breaks the server, restarts ymem while it is away, and mends it.
fn survives(via: Via, fault: fn(&mut FileServer), mend: fn(&mut FileServer)) {
    let mut site = site(via);
    let server = site.serve();
    fault(nas(&mut site));
    server.refresh();
    assert_away(&server, "n", "offline", 5);
    server.stop();

    let server = site.start(&[]);
    assert_away(&server, "n", "offline", 5);
    server.post("/reindex?full=1&wait=1");
    assert_away(&server, "n", "offline", 5);

    mend(nas(&mut site));
    let mut files_read = 0;
    eventually("the share is back", || {
        files_read += server.refresh()["files_read"].as_u64().unwrap();
        server.source("n")["state"] == "online"
    });
    assert_eq!((files_read, site.tree("n").len()), (0, 5));
    server.save("n", "after", "x");
}

#[test]
#[ignore = "needs root, Samba and Apache"]
fn a_killed_server_loses_nothing() {
    [Via::Smb, Via::Dav].into_iter().for_each(|via| survives(via, FileServer::kill, FileServer::restart));
}

#[test]
#[ignore = "needs root, Samba and Apache"]
fn a_frozen_server_loses_nothing() {
    for via in [Via::Smb, Via::Dav] {
        survives(via, |nas| nas.signal(Signal::STOP), |nas| nas.signal(Signal::CONT));
    }
}

#[test]
#[ignore = "needs root and Samba"]
fn an_edit_over_smb_is_found_without_a_poll_even_after_a_reconnect() {
    let mut site = site(Via::Smb);
    fs::create_dir_all(site.path("n/deep/er")).unwrap();
    let server = site.configure(json!({ "poll_interval": 3600 })).serve();
    let put = |site: &mut Site, word: &str| {
        site.write("upload", word);
        let line = format!("put {} n/deep/er/{word}.md", site.path("upload").display());
        let nas = nas(site);
        let mut client = nas.samba_tool("smbclient");
        client.args([
            "//127.0.0.1/export",
            "-p",
            &nas.port.to_string(),
            "-U",
            &format!("root%{PASSWORD}"),
            "-c",
            &line,
        ]);
        Site::run(&mut client).ok();
    };
    put(&mut site, "okapi");
    eventually("the edit is found", || server.find("okapi") == ["deep/er/okapi.md"]);

    nas(&mut site).kill();
    site.write("n/deep/meanwhile.md", "narwhal");
    nas(&mut site).restart();
    eventually("what was missed is found", || server.find("narwhal").len() == 1);
    put(&mut site, "zeppelin");
    eventually("the watch is back", || server.find("zeppelin").len() == 1);
}

#[test]
#[ignore = "needs root and Samba"]
fn servers_that_insist_on_signing_encryption_or_an_old_dialect_are_read_and_written() {
    for settings in [
        "server signing = mandatory",
        "server smb encrypt = required",
        "[export]\npath = /\nserver smb encrypt = required",
        "server smb encrypt = required\nserver max protocol = SMB3_00",
        "server signing = mandatory\nserver max protocol = SMB2_02",
        "server max protocol = SMB2_10",
    ] {
        let site = samba_with(settings);
        site.write("n/long.txt", "filler\n".repeat(400_000) + "okapi");
        let server = site.serve();
        assert_eq!(server.find("okapi"), ["long.txt"], "{settings}: {}", server.source("n"));
        server.call("save", json!({ "source": "n", "filename": "long.txt", "content": "end", "if_exists": "append" }));
        assert!(site.read("n/long.txt").ends_with("filler\nokapi\nend"));
    }
}

#[test]
#[ignore = "needs root, Samba and Apache"]
fn each_failure_to_reach_a_share_has_its_own_message_and_none_has_the_password() {
    for via in [Via::Smb, Via::Dav] {
        let site = site(via);
        let url = site.source("n")["url"].as_str().unwrap().to_owned();
        let port = site.nas.as_ref().unwrap().port.to_string();
        site.write("wrong", "not-the-password");
        let mut cases = vec![
            ("a", json!({ "password_file": site.path("wrong") }), "refuses the user or the password"),
            ("b", json!({ "password_file": site.path("none") }), "password_file cannot be read"),
            ("c", json!({ "url": url.replace(&port, &free_port().to_string()) }), "does not answer"),
            (
                "d",
                json!({ "url": url.replace("export", "other") }),
                if via == Via::Smb { "no such share" } else { "WebDAV" },
            ),
            ("e", json!({}), "folder; check the path"),
        ];
        cases.extend((via == Via::Dav).then(|| ("f", json!({ "ca_file": null }), "not trusted")));
        let sources: Vec<_> = cases.iter().map(|(name, keys, _)| site.source_with(name, keys.clone())).collect();
        let server = site.configure(json!({ "sources": sources })).serve();
        for (name, _, words) in cases {
            assert!(reason(&server, name).contains(words), "{via:?} {words}: {}", server.source(name));
        }
        let doctor = site.admin(&["doctor"]);
        assert!(doctor.code == 1 && doctor.stdout.contains("refuses the user or the password"));
        let told =
            [server.health().to_string(), doctor.stdout, site.read("server.log"), site.read(".ymem/config.json")]
                .concat();
        assert!(!told.contains(PASSWORD) && !told.contains("not-the-password"));
    }
}

#[test]
#[ignore = "needs root and Samba"]
fn a_wrong_password_does_not_lock_the_account_and_an_expired_one_is_named() {
    let mut site = site(Via::Smb);
    let policy = |site: &mut Site, name: &str, value: &str| {
        Site::run(nas(site).samba_tool("pdbedit").args(["--account-policy", name, "--value", value])).ok();
    };
    policy(&mut site, "bad lockout attempt", "3");
    let file = nas(&mut site).path("password");
    fs::write(&file, "wrong").unwrap();
    fill(&site, "m", 1);
    let server = site.configure(json!({ "sources": [site.source("n"), site.source("m")] })).serve();
    for _ in 0..5 {
        server.refresh();
        server.refused("save", json!({ "source": "n", "filename": "a", "content": "x" }), "source_unavailable");
    }
    fs::write(&file, PASSWORD).unwrap();
    server.refresh();
    assert_eq!(server.source("n")["doc_count"], 5, "{}", reason(&server, "n"));

    policy(&mut site, "maximum password age", "1");
    eventually("the password expires", || {
        nas(&mut site).restart();
        server.refresh();
        reason(&server, "n").contains("password has expired")
    });
}

#[test]
#[ignore = "needs root, Samba and Apache"]
fn moving_a_source_to_its_address_reads_nothing_again() {
    for via in [Via::Smb, Via::Dav] {
        let site = site(via);
        // Real files have times that are finer than a share reports.
        crate::harness::set_mtime(
            &site.path("n/1.md"),
            std::time::UNIX_EPOCH + std::time::Duration::new(1_600_000_000, 123_456_789),
        );
        let server = site.configure(json!({ "sources": [{ "name": "n", "dir": site.path("n") }] })).serve();
        server.save("n", "0", "marker, with a history");
        crate::harness::set_mtime(
            &site.path("n/0.md"),
            std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_600_000_000),
        );
        server.refresh();
        server.stop();
        site.configure(json!({ "sources": [site.source("n")] }));
        let indexed = site.ymem(&["index", "--json"]).ok().json();
        assert_eq!((&indexed["files_read"], &indexed["new"]), (&json!(0), &json!(0)), "{via:?}");
        assert_eq!(site.admin(&["history", "n", "--json"]).json()["history"].as_array().unwrap().len(), 1);
        let opened = site.nas.as_ref().unwrap().url("n/1.md").replace("davs:", "https:");
        assert_eq!(site.serve().document("n", "1.md")["open_path"], opened);
    }
}

#[test]
#[ignore = "needs root and Samba"]
fn source_add_asks_a_terminal_for_the_password_and_keeps_it_private() {
    let site = samba_with("");
    site.configure(json!({ "sources": [] }));
    let add = format!("source add n --url {} --user root --readonly", site.nas.as_ref().unwrap().url("n"));
    site.admin(&add.split(' ').collect::<Vec<_>>()).fails_with(&["password_file"]);
    site.admin(&["source", "add", "n", "--url", "smb://root:secret@nas/d", "--readonly"])
        .fails_with(&["no user or password"]);

    let line = format!("{} {add}", site.admin_program().get_program().display());
    let mut terminal: Command = site.command("script");
    let added = Site::run_with_input(terminal.args(["-qec", &line, "/dev/null"]), &format!("{PASSWORD}\n")).ok();
    assert!(added.stdout.contains("Password of root") && added.stdout.contains("5 documents"), "{added:?}");
    let mode = std::os::unix::fs::MetadataExt::mode(&site.path(".ymem/n.password").metadata().unwrap());
    assert_eq!((site.read(".ymem/n.password").as_str(), mode & 0o777), (PASSWORD, 0o600));
    assert!(!site.read(".ymem/config.json").contains(PASSWORD));
}

#[test]
#[ignore = "needs root, Samba and Apache"]
fn two_servers_that_append_through_one_share_lose_no_line() {
    for via in [Via::Smb, Via::Dav] {
        let site = site(via);
        let other = Site::empty();
        let servers = [
            site.configure(json!({ "io_timeout": 30 })).serve(),
            other.configure(json!({ "sources": [site.source("n")] })).serve(),
        ];
        let append = |server: &Server, line: String| {
            server.call("save", json!({ "source": "n", "filename": "log", "content": line, "if_exists": "append" }));
        };
        std::thread::scope(|scope| {
            for (n, server) in servers.iter().enumerate() {
                scope.spawn(move || (0..25).for_each(|line| append(server, format!("{n}-{line}"))));
            }
        });
        let text = site.read("n/log.md");
        assert_eq!(
            (text.lines().collect::<std::collections::HashSet<_>>().len(), site.tree("n").len()),
            (50, 6),
            "{via:?}"
        );
    }
}
