//! A share that is reached by its address, and the cost of mirroring its permissions.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::corpus::Corpus;
use crate::delay;
use crate::engines::{Engine, Ymem};
use crate::harness::{FileServer, PASSWORD, Site, Via, eventually};
use crate::latency::{self, DELAY};
use crate::measure::{Times, await_idle, timed};

const LISTS: u32 = 1000;

/// The whole corpus in the folder `n`.
fn copy(corpus: &Corpus) -> Site {
    let site = Site::empty();
    for (source, dir, path) in corpus.files() {
        site.write(&format!("n/{source}/{path}"), fs::read(dir.join(&path)).unwrap());
    }
    rustix::fs::sync();
    site
}

pub fn run(corpus: &Corpus) {
    let export = copy(corpus);
    let nas = FileServer::start(Via::Smb, &export.path(""), "");
    let port = delay::relay(nas.port, DELAY);
    let mut by_address = nas.source("n");
    by_address["url"] = format!("smb://127.0.0.1:{port}/export/n").into();
    println!("| Through | Documents that a guest sees | First index (s) | Idle refresh (s) |\n|---|---|---|---|");
    index("smb://", by_address.clone());
    let mut mirrored = by_address.clone();
    mirrored["permissions"] = "mirror".into();
    index("smb://, with mirror", mirrored);

    let mounts = Site::empty();
    let rclone = Rclone::mount(&mounts, port);
    index("The same share, mounted by rclone", mounts.source("rclone"));
    drop(rclone);
    let _mounted = latency::mount(corpus, &mounts.path("fuse"));
    index("A FUSE mount with no server behind it", mounts.source("fuse"));

    let site = Site::empty();
    let ymem = Ymem::index(site.configure(json!({ "sources": [by_address] })));
    let folder = format!("n/{}", corpus.sources[0].0);
    let until_found = |n: u8| {
        let word = format!("zq{}", char::from(b'a' + n).to_string().repeat(4));
        export.write("upload", &word);
        let mut client = nas.samba_tool("smbclient");
        client.args(["//127.0.0.1/export", "-p", &nas.port.to_string(), "-U", &format!("root%{PASSWORD}"), "-c"]);
        Site::run(client.arg(format!("put {} {folder}/edited.md", export.path("upload").display()))).ok();
        timed(|| eventually("the edit is found", || !ymem.paths(&ymem.ask(&word, None)).is_empty())).1
    };
    let times = Times::from_seconds((0..20).map(until_found));
    println!(
        "\nAn edit by another SMB client, until it is found: p50 {:.0} ms, at most {:.0} ms",
        times.p50(),
        times.max()
    );
}

fn index(title: &str, source: Value) {
    let site = Site::empty();
    let (ymem, seconds) = timed(|| Ymem::index(site.configure(json!({ "sources": [source] }))));
    let refresh = |_| {
        // A mount's cache has then run out, as it has between polls.
        std::thread::sleep(Duration::from_secs(2));
        timed(|| assert_eq!(ymem.server.refresh()["files_read"], 0)).1
    };
    let refresh = Times::from_seconds((0..3).map(refresh)).p50() / 1000.0;
    println!("| {title} | {} | {seconds:.1} | {refresh:.2} |", ymem.server.health()["doc_count"]);
    ymem.server.stop();
}

struct Rclone(std::process::Child, std::path::PathBuf);

impl Rclone {
    /// It caches names and attributes for a second, as the kernel's SMB client does.
    fn mount(site: &Site, port: u16) -> Self {
        let dir = site.path("rclone");
        fs::create_dir(&dir).unwrap();
        let password = Site::run_with_input(Command::new("rclone").args(["obscure", "-"]), PASSWORD).ok().stdout;
        site.write(
            "rclone.conf",
            format!("[nas]\ntype = smb\nhost = 127.0.0.1\nport = {port}\nuser = root\npass = {password}"),
        );
        let line = "mount nas:export/n rclone --config rclone.conf --dir-cache-time 1s --attr-timeout 1s --timeout 0";
        let mounted = Self(site.command("rclone").args(line.split(' ')).spawn().unwrap(), dir);
        eventually("rclone mounts", || fs::read_dir(&mounted.1).is_ok_and(|mut entries| entries.next().is_some()));
        mounted
    }
}

impl Drop for Rclone {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.1).status();
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Each file gets one of `LISTS` owners, and a tenth of those keep their files to themselves.
pub fn lists(corpus: &Corpus) {
    let files = copy(corpus);
    for (n, path) in (0..).zip(files.tree("n")) {
        let file = files.path("n").join(path);
        chown(&file, Some(70_000 + n % LISTS), None).unwrap();
        fs::set_permissions(file, Permissions::from_mode(if n % 10 == 0 { 0o600 } else { 0o644 })).unwrap();
    }
    let servers = ["source", "mirror"].map(|permissions| {
        let site = Site::empty();
        site.configure(json!({ "sources": [files.source_with("n", json!({ "permissions": permissions }))] }));
        // Only the second is bound to an account, so that the cost of that counts too.
        let token = site.token(if permissions == "mirror" { "bob --account daemon" } else { "bob" });
        let mut server = site.start(&[]);
        server.sign_in(&token);
        server.settle();
        await_idle(server.pid());
        println!("permissions {permissions}: the caller sees {} documents", server.health()["doc_count"]);
        (server, site)
    });
    // The two take turns, so that a slow moment of the machine hits both.
    let mut seconds = [Vec::new(), Vec::new()];
    for query in &corpus.queries {
        for ((server, _), seconds) in servers.iter().zip(&mut seconds) {
            seconds.push(timed(|| server.search(query)).1);
        }
    }
    let [plain, mirrored] = seconds.map(Times::from_seconds);
    for (name, measure) in [("p50", Times::p50 as fn(&Times) -> f64), ("p99", Times::p99), ("slowest", Times::max)] {
        let (plain, mirrored) = (measure(&plain), measure(&mirrored));
        println!("{name}: {plain:.2} ms with no lists, {mirrored:.2} ms with {LISTS}: {:.2}x", mirrored / plain);
    }
}
