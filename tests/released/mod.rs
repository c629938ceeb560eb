//! What a release answered and stored, replayed against this build. It is the test of two promises: a program written
//! against a release keeps working, and what a release stored opens whole.
//!
//! Each folder in `tests/fixtures/released` has three scripts, the replies that the release gave to them, and the
//! config, data and memory folders that the first script left. Nothing in such a folder is ever changed.
//!
//! To pin a new release, copy the scripts to a new folder, add to them, and run this test with `YMEM_RECORD` naming
//! that folder. The recording holds the host's name and the path in `TMPDIR`, so choose neutral ones.

mod pattern;
mod script;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::Site;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn releases() -> Vec<PathBuf> {
    let folders = fs::read_dir(format!("{FIXTURES}/released")).unwrap().map(|entry| entry.unwrap().path());
    Vec::from_iter(folders)
}

/// A source of notes, one of documents, and an empty memory.
fn new_site(_release: &Path) -> Site {
    let site = Site::with_memory();
    let plan = "---\ntitle: Plan\ntags: [ops/network]\ndate: 2026-08-04\n---\n# Plan\n\nSee [[travel]].\n\n## Budget\n\nThe okapi costs 420.\n";
    site.write("notes/plan.md", plan);
    site.write("notes/财务/travel.md", "# 差旅\n\n差旅费用在月底前提交审批。The okapi travels too.\n");
    site.write("notes/binary.txt", [0, 1, 2, 0]);
    for name in ["report.pdf", "budget.xlsx"] {
        site.write(&format!("docs/{name}"), fs::read(format!("{FIXTURES}/documents/{name}")).unwrap());
    }
    let sources = json!([
        { "name": "notes", "dir": site.path("notes"), "description": "Our notes", "open_as": "https://nas.test/notes" },
        { "name": "docs", "dir": site.path("docs"), "writable": false },
        { "name": "mem", "dir": site.path("mem"), "memory": true },
    ]);
    // What the release stored must not have expired by the time that it is replayed.
    site.configure(
        json!({ "sources": sources, "allow_mcp_delete": true, "history_days": 36_500, "audit": { "days": 36_500 } }),
    );
    site
}

/// The release's config and data folder. The sources that they name are not there.
fn stored_site(release: &Path) -> Site {
    let site = Site::empty();
    Site::run(site.command("cp").arg("-R").arg(release.join("home")).arg(".ymem")).ok();
    site
}

/// The release's memory folder, under a new server.
fn memory_site(release: &Path) -> Site {
    let site = Site::with_memory();
    Site::run(site.command("cp").arg("-RT").arg(release.join("memory")).arg("mem")).ok();
    // A checkout gives the files their mtimes in no particular order.
    site.contents("mem").into_iter().for_each(|(path, bytes, _)| site.write(&format!("mem/{path}"), bytes));
    site
}

/// Results that were wrong as released, each as the one difference that it makes.
const CORRECTIONS: &[&str] = &[
    // `remember` destroys nothing.
    "rpc tools/list.result.tools[].annotations.destructiveHint: was true, is false",
];

fn replay(name: &str, new_site: fn(&Path) -> Site) {
    assert!(!releases().is_empty());
    for release in releases() {
        let recorded = fs::read_to_string(release.join(format!("{name}.jsonl"))).unwrap();
        let replies = script::run(&release.join(format!("{name}.txt")), &new_site(&release));
        assert_eq!(recorded.lines().count(), replies.len());
        let mut differences = Vec::new();
        for (line, (request, reply)) in recorded.lines().zip(&replies) {
            let [recorded_request, wanted]: [Value; 2] = serde_json::from_str(line).unwrap();
            assert_eq!(recorded_request, *request);
            differences.extend(pattern::differences(&wanted, reply, request));
        }
        for correction in CORRECTIONS {
            if let Some(index) = differences.iter().position(|difference| difference == correction) {
                differences.remove(index);
            }
        }
        // The program says which version it is.
        let released = release.file_name().unwrap().to_str().unwrap();
        let own_version = format!(".version: was \"{released}\", is \"{}\"", env!("CARGO_PKG_VERSION"));
        differences.retain(|difference| !difference.ends_with(&own_version));
        assert!(differences.is_empty(), "{release:?}:\n{}", differences.join("\n"));
    }
}

#[test]
fn every_call_is_still_taken_and_answered_as_released() {
    match std::env::var_os("YMEM_RECORD") {
        Some(release) => record(release.as_ref()),
        None => replay("live", new_site),
    }
}

#[test]
fn a_released_data_folder_opens_whole_while_its_sources_are_away() {
    replay("away", stored_site);
}

#[test]
fn a_released_memory_folder_opens_whole() {
    replay("memory", memory_site);
}

fn record(release: &Path) {
    let site = record_script(release, "live", new_site);
    let keep = |from: &str, to: &str| Site::run(site.command("cp").args(["-R", from]).arg(release.join(to))).ok();
    Site::run(site.command("rm").args(["-rf", ".ymem/data/lock", ".ymem/data/owner.json", ".ymem/data/server.log"]))
        .ok();
    keep(".ymem", "home");
    keep("mem", "memory");
    drop(site);
    record_script(release, "away", stored_site);
    record_script(release, "memory", memory_site);
}

/// Runs the script twice, since whatever differs between two runs cannot be pinned. Gives the second run's site.
fn record_script(release: &Path, name: &str, new_site: fn(&Path) -> Site) -> Site {
    let file = release.join(format!("{name}.txt"));
    let first = script::run(&file, &new_site(release));
    std::thread::sleep(std::time::Duration::from_secs(1));
    let site = new_site(release);
    let second = script::run(&file, &site);
    // What the live script writes has the day of the run in it.
    let today = (name == "live").then(|| Site::run(site.command("date").arg("+%F")).ok().stdout.trim().to_owned());
    let pinned = |((request, first), (_, second)): (&(String, Value), &(String, Value))| {
        let pattern = pattern::common(first, second, request.starts_with(script::SHAPE), today.as_deref());
        format!("{}\n", json!([request, pattern]))
    };
    let lines: String = first.iter().zip(&second).map(pinned).collect();
    let mut file = fs::File::create_new(release.join(format!("{name}.jsonl"))).unwrap();
    std::io::Write::write_all(&mut file, lines.as_bytes()).unwrap();
    site
}
