//! The console in real browsers. The scripts are in tests/clients/console.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::harness::{Site, Via, eventually};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/console");

fn passes_every_suite(browser: &str) {
    let site = Site::empty();
    let scripts = fs::read_dir(SCRIPTS).unwrap().map(|entry| entry.unwrap().path());
    let suites: Vec<_> = scripts.filter(|script| script.to_string_lossy().ends_with(".test.mjs")).collect();
    assert!(!suites.is_empty());
    for suite in suites {
        let mut node = site.command("node");
        let output = Site::run(node.arg(suite).env("YMEM", env!("CARGO_BIN_EXE_ymem")).env("YMEM_BROWSER", browser));
        assert!(output.code == 0, "{}{}", output.stdout, output.stderr);
    }
}

#[test]
#[ignore = "needs Chromium, and the packages in tests/clients"]
fn the_console_works_in_chromium() {
    passes_every_suite("chromium");
}

#[test]
#[ignore = "needs Firefox, and the packages in tests/clients"]
fn the_console_works_in_firefox() {
    passes_every_suite("firefox");
}

#[test]
#[ignore = "needs root, Samba, Chromium, and the packages in tests/clients"]
fn an_outage_of_a_share_shows_in_chromium() {
    shows_an_outage_and_its_end("chromium");
}

#[test]
#[ignore = "needs root, Samba, Firefox, and the packages in tests/clients"]
fn an_outage_of_a_share_shows_in_firefox() {
    shows_an_outage_and_its_end("firefox");
}

fn shows_an_outage_and_its_end(browser: &str) {
    let mut site = Site::via(Via::Smb, &[("n/a.md", "A seal.")]);
    let report = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/documents/report.pdf");
    fs::copy(report, site.path("n/report.pdf")).unwrap();
    site.admin(&["source", "edit", "n", "--downloads"]).ok();
    let server = site.configure(json!({ "poll_interval": 0 })).serve();
    let mut node = site.command("node");
    node.args([format!("{SCRIPTS}/outage.mjs"), format!("{}/", server.url)]).env("YMEM_BROWSER", browser);
    let mut script = node.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
    for wish in BufReader::new(script.stdout.take().unwrap()).lines() {
        let nas = site.nas.as_mut().unwrap();
        let state = if wish.unwrap() == "stop" {
            nas.kill();
            "offline"
        } else {
            nas.restart();
            "online"
        };
        eventually("the server notices", || {
            server.refresh();
            server.source("n")["state"] == state
        });
        writeln!(script.stdin.as_mut().unwrap(), "done").unwrap();
    }
    assert!(script.wait().unwrap().success());
}
