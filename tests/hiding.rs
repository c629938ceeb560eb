//! The property that hidden files might as well not exist: a caller's replies are those of a server without them.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, UNIX_EPOCH};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::{Server, Site, set_mtime};

const FOLDERS: [&str; 6] = ["", "plans/", "plans/board/", "人事/", "人事/2026/", "notes/"];
const HIDDEN_FOLDERS: [&str; 2] = ["plans/board", "人事"];
const WORDS: [&str; 9] = ["walrus", "budget", "okapi", "预算", "工资", "review", "zeppelin", "KEP-1234", "合同"];

struct File {
    path: String,
    bytes: Vec<u8>,
    is_hidden: bool,
}

fn words(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(1..=most)).map(|_| rng.choice(WORDS).unwrap()).collect::<Vec<_>>().join(" ")
}

/// Notes with links and tags, copies, versions, tables, mail with attachments, broken files and bare names.
fn files(rng: &mut Rng, hides_single_files: bool) -> Vec<File> {
    let mut files: Vec<File> = Vec::new();
    for n in 0..90 {
        let folder = FOLDERS[n % FOLDERS.len()];
        let is_in_hidden = HIDDEN_FOLDERS.iter().any(|hidden| folder.starts_with(hidden));
        let is_hidden = is_in_hidden || (hides_single_files && n >= FOLDERS.len() && rng.u8(..4) == 0);
        let word = rng.choice(WORDS).unwrap();
        let secret = if is_hidden { "narwhals" } else { "" };
        let (name, bytes) = match rng.u8(..9) {
            0 if n > 0 => {
                let other = &files[rng.usize(..n)];
                (format!("{n} copy {}", other.path.rsplit('/').next().unwrap()), other.bytes.clone())
            }
            1 => (format!("{word} v{n}.md"), format!("# Report\n\nwalrus budget review okapi, draft {n}\n").into()),
            2 => (format!("{word}{n}.csv"), format!("item,cost\n{word},{n}\n{secret},2\n").into()),
            3 => (format!("{word}{n}.docx"), b"PK\x03\x04".into()),
            4 => (format!("{word}{n}.mp4"), vec![0; n]),
            5 => {
                let head = format!(
                    "From: a@example.test\r\nSubject: {word}\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n"
                );
                let part = "--b\r\nContent-Disposition: attachment; filename=inner.txt\r\nContent-Type: text/plain";
                (
                    format!("mail{n}.eml"),
                    format!("{head}--b\r\n\r\nhello\r\n{part}\r\n\r\n{} {secret}\r\n--b--\r\n", words(rng, 6)).into(),
                )
            }
            _ => {
                let links: String = (0..4).map(|_| format!("[[note{}]] ", rng.usize(..30))).collect();
                let text =
                    format!("---\ntags: [{word}]\n---\n# {}\n\n{} {secret} {links}\n", words(rng, 2), words(rng, 40));
                (format!("note{}.md", n / 3), text.into())
            }
        };
        files.push(File { path: format!("{folder}{name}"), bytes, is_hidden });
    }
    files
}

fn serve(files: &[&File], keys: Value, token_options: &str) -> (Site, Server) {
    let site = Site::empty();
    let stamp =
        |path: &str| UNIX_EPOCH + Duration::from_secs(1_500_000_000 + u64::from(crc32fast::hash(path.as_bytes()) >> 5));
    let mirrors = keys["permissions"] == "mirror";
    for file in files {
        let path = format!("n/{}", file.path);
        site.write(&path, &file.bytes);
        set_mtime(&site.path(&path), stamp(&path));
        if mirrors && file.is_hidden && !HIDDEN_FOLDERS.iter().any(|hidden| file.path.starts_with(hidden)) {
            fs::set_permissions(site.path(&path), Permissions::from_mode(0o600)).unwrap();
        }
    }
    for folder in
        FOLDERS.map(|folder| format!("n/{folder}")).iter().filter(|folder| site.path(folder).metadata().is_ok())
    {
        if mirrors && HIDDEN_FOLDERS.iter().any(|hidden| folder.contains(hidden)) {
            fs::set_permissions(site.path(folder), Permissions::from_mode(0o700)).unwrap();
        }
        set_mtime(&site.path(folder), stamp(folder));
    }
    site.configure(json!({ "sources": [site.source_with("n", keys)] }));
    site.ymem(&["index"]).ok();
    let token = site.token(token_options);
    let mut server = site.start(&[]);
    server.sign_in(&token);
    (site, server.settled())
}

fn calls(rng: &mut Rng, files: &[File]) -> Vec<(&'static str, Value)> {
    let mut calls = vec![("list-sources", json!({})), ("recent", json!({ "limit": 100 })), ("whoami", json!({}))];
    let mut queries: Vec<String> = (0..12).map(|_| words(rng, 3)).collect();
    queries.extend(["narwhals", "narwhal", "narwals", "\"budget review\"", "board", "1234", "copy"].map(str::to_owned));
    for query in queries {
        calls.push(("search", json!({ "query": query, "facets": true, "explain": true, "limit": 20 })));
        calls.push(("search", json!({ "query": query, "sort": "newest", "path": rng.choice(FOLDERS).unwrap() })));
        calls.push(("grep", json!({ "pattern": query, "limit": 200 })));
        calls.push(("find", json!({ "name": query, "limit": 100 })));
    }
    calls.extend(["name", "largest"].map(|sort| ("find", json!({ "sort": sort, "limit": 100 }))));
    calls.push(("find", json!({ "name": "renshi" })));
    for folder in FOLDERS.map(|folder| folder.trim_end_matches('/')) {
        calls.push(("list-sources", json!({ "source": "n", "path": folder })));
        calls.push(("get-document", json!({ "source": "n", "path": folder })));
    }
    for File { path, .. } in files {
        calls.push(("get-document", json!({ "source": "n", "path": path })));
        calls.push(match path.rsplit('.').next().unwrap() {
            "csv" => ("query-table", json!({ "source": "n", "path": path })),
            "eml" => ("get-document", json!({ "source": "n", "path": format!("{path}!/inner.txt") })),
            _ => (
                "get-document",
                json!({ "source": "n", "path": path.to_uppercase(), "compare": rng.choice(files).unwrap().path }),
            ),
        });
        if path.ends_with(".eml") {
            calls.push(("list-sources", json!({ "source": "n", "path": format!("{path}!") })));
        }
    }
    calls
}

/// A reply without the times at which this server did its own work.
fn reply(site: &Site, server: &Server, tool: &str, arguments: &Value) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|key, _| !["built_at", "checked_at", "took_ms"].contains(&key.as_str()));
                fields.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let result = server.rpc("tools/call", json!({ "name": tool, "arguments": arguments }))["structuredContent"].take();
    let mut result = serde_json::from_str(&result.to_string().replace(site.path("").to_str().unwrap(), "")).unwrap();
    strip(&mut result);
    result
}

fn compare(seed: u64, hiding: Value, plain: Value, token_options: &str) {
    let mut rng = Rng::with_seed(seed);
    let files = files(&mut rng, hiding["permissions"] == "mirror");
    let (full_site, full) = serve(&files.iter().collect::<Vec<_>>(), hiding, token_options);
    let (bare_site, bare) =
        serve(&files.iter().filter(|file| !file.is_hidden).collect::<Vec<_>>(), plain, token_options);
    assert!(!full.find("walrus").is_empty());
    for (tool, arguments) in calls(&mut rng, &files) {
        let [with, without] =
            [(&full_site, &full), (&bare_site, &bare)].map(|(site, server)| reply(site, server, tool, &arguments));
        let [with, without] = [with, without].map(|reply| format!("{reply:#}"));
        let difference = with.lines().zip(without.lines()).position(|(one, other)| one != other);
        let near =
            |text: &str| text.lines().skip(difference.unwrap_or(0).saturating_sub(3)).take(9).collect::<String>();
        assert_eq!(near(&with), near(&without), "seed {seed}, {tool} {arguments}");
    }
}

#[test]
fn what_a_rule_hides_might_as_well_not_exist() {
    let rules = HIDDEN_FOLDERS.map(|path| json!({ "path": path, "readers": ["@board"] }));
    (0..3).for_each(|seed| compare(seed, json!({ "rules": rules }), json!({}), "bob"));
}

#[test]
#[cfg(target_os = "linux")]
fn what_an_access_list_hides_might_as_well_not_exist() {
    let mirror = json!({ "permissions": "mirror" });
    (3..6).for_each(|seed| compare(seed, mirror.clone(), mirror.clone(), "bob --account daemon"));
}
