//! `permissions: mirror`, against those who really decide: Samba and the kernel.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::{Domain, OpenLdap, PASSWORD, Server, Site, Via, eventually, open_up};

const FILES: usize = 500;
const USERS: usize = 10;
const GROUPS: usize = 6;

/// Makes a random tree in `top`, and returns its folders and files. Each file holds its own path.
fn tree(site: &Site, top: &str, rng: &mut Rng) -> (Vec<String>, Vec<String>) {
    let mut folders = vec![String::new()];
    for n in 0..24 {
        let parent = if rng.bool() { "" } else { &folders[rng.usize(..folders.len())] };
        folders.push(format!("{parent}d{n}/"));
    }
    let files: Vec<String> = (0..FILES).map(|n| format!("{}f{n}.md", folders[n % folders.len()])).collect();
    files.iter().for_each(|path| site.write(&format!("{top}/{path}"), format!("marker <{path}>\n")));
    (folders.split_off(1).iter().map(|folder| folder.trim_end_matches('/').to_owned()).collect(), files)
}

fn paths_in(output: &str) -> BTreeSet<String> {
    output.split("marker <").skip(1).map(|rest| rest.split('>').next().unwrap().to_owned()).collect()
}

/// The files that the caller can open. `grep` and `search` must count as many.
fn shown(server: &Server, source: &str, all: &[String]) -> BTreeSet<String> {
    let opens = |path: &&String| server.get("/document", &[("source", source), ("path", path)]).0 == 200;
    let opened: BTreeSet<String> = all.iter().filter(opens).cloned().collect();
    let counted = server.call("grep", json!({ "source": source, "pattern": "marker", "count_only": true }));
    let found = server.ok("/search", &[("q", "marker"), ("source", source)]);
    assert_eq!([&counted["total_files"], &found["total_matched"]], [opened.len(); 2]);
    opened
}

fn serve_as_admin(site: &Site, keys: Value) -> (Server, String) {
    let admin = site.configure(keys).token("root --admin");
    let mut server = site.start(&[]);
    server.sign_in(&admin);
    (server.settled(), admin)
}

#[track_caller]
fn assert_same(site: &Site, [user, source]: [&str; 2], shown: &BTreeSet<String>, readable: &BTreeSet<String>) {
    if let Some(path) = shown.symmetric_difference(readable).next() {
        let why = site.admin(&["access", "explain", user, source, path]).stdout;
        panic!(
            "{} shown, {} readable; {path} is readable: {}\n{why}",
            shown.len(),
            readable.len(),
            readable.contains(path)
        );
    }
}

#[test]
#[ignore = "needs root, OpenLDAP and setfacl"]
fn posix_lists_agree_with_the_kernel() {
    let (site, ldap, mut rng) = (Site::empty(), OpenLdap::start(), Rng::with_seed(21));
    open_up(&site.path(""));
    let (uid, gid) = (|n: usize| 61_000 + n as u32, |n: usize| 62_000 + n as u32);
    let names: Vec<String> = (0..USERS).map(|n| format!("user{n}")).collect();
    let groups_of: Vec<Vec<usize>> = (0..USERS).map(|_| (0..GROUPS).filter(|_| rng.u8(..3) == 0).collect()).collect();
    (0..USERS).for_each(|n| ldap.add_user(&names[n], uid(n)));
    for group in 0..GROUPS {
        let members: Vec<&str> =
            (0..USERS).filter(|&n| groups_of[n].contains(&group)).map(|n| names[n].as_str()).collect();
        ldap.add_group(&format!("group{group}"), gid(group), &members);
    }
    let (folders, files) = tree(&site, "n", &mut rng);
    let shuffle = |rng: &mut Rng| {
        for path in folders.iter().chain(&files) {
            let bits = |rng: &mut Rng| rng.u32(..8) | u32::from(!path.ends_with(".md") && rng.u8(..4) > 0);
            let file = site.path("n").join(path);
            chown(&file, Some(uid(rng.usize(..USERS))), Some(gid(rng.usize(..GROUPS)))).unwrap();
            fs::set_permissions(&file, Permissions::from_mode(bits(rng) << 6 | bits(rng) << 3 | bits(rng))).unwrap();
            if rng.bool() {
                let (user, group) = (uid(rng.usize(..USERS)), gid(rng.usize(..GROUPS)));
                let entries = format!("u:{user}:{},g:{group}:{},m::{}", bits(rng), bits(rng), bits(rng));
                Site::run(Command::new("setfacl").args(["-m", &entries]).arg(file)).ok();
            }
        }
    };
    shuffle(&mut rng);
    let source = site.source_with("n", json!({ "permissions": "mirror" }));
    site.configure(json!({ "auth": { "ldap": ldap.settings() }, "sources": [source] })).ymem(&["index"]).ok();
    let tokens: Vec<String> = names.iter().map(|name| site.token(&format!("{name} --account {name}"))).collect();
    for round in 0..2 {
        if round == 1 {
            shuffle(&mut rng);
            assert_eq!(site.ymem(&["index", "--json"]).ok().json()["files_read"], 0);
        }
        let mut server = site.start(&[]);
        for (n, token) in tokens.iter().enumerate() {
            let groups: Vec<String> =
                groups_of[n].iter().map(|&group| gid(group)).chain([uid(n)]).map(|id| id.to_string()).collect();
            let ids = format!("--reuid={0} --regid={0} --groups={1} cat", uid(n), groups.join(","));
            let readable = paths_in(
                &Site::run(Command::new("setpriv").current_dir(site.path("n")).args(ids.split(' ')).args(&files))
                    .stdout,
            );
            assert!((20..FILES - 20).contains(&readable.len()));
            server.sign_in(token);
            assert_same(&site, [&names[n], "n"], &shown(&server, "n", &files), &readable);
        }
        server.stop();
    }
}

const ALL: &str = "0x001f01ff";
const READ: &str = "0x001200a9";
const CHANGE: &str = "0x001301bf";

/// A share whose Windows lists alone decide, as on a Windows server.
fn windows_share(site: &Site, name: &str) -> String {
    fs::create_dir_all(site.path(name)).unwrap();
    format!("[{name}]\npath = {}\nread only = no\nacl_xattr:ignore system acls = yes\n", site.path(name).display())
}

fn open_to_samba(site: &Site, name: &str) {
    open_up(&site.path(""));
    Site::run(Command::new("chmod").args(["-R", "a+rwX"]).arg(site.path(name))).ok();
}

#[test]
#[ignore = "needs root and a Samba domain controller"]
fn windows_lists_agree_with_samba() {
    let (site, mut rng) = (Site::empty(), Rng::with_seed(21));
    let domain = Domain::start(&windows_share(&site, "n"));
    let (folders, files) = tree(&site, "n", &mut rng);
    open_to_samba(&site, "n");
    let names: Vec<String> = (0..USERS).map(|n| format!("user{n}")).collect();
    names.iter().for_each(|name| drop(domain.admin(&format!("user create {name} {PASSWORD}"))));
    for group in 0..GROUPS {
        domain.admin(&format!("group add group{group}"));
        // Each odd group holds the one before it, and the last holds one that holds another.
        let inner = (group % 2 == 1).then(|| format!("group{}", if group == GROUPS - 1 { 1 } else { group - 1 }));
        let members: BTreeSet<String> = (0..3).map(|_| names[rng.usize(..USERS)].clone()).chain(inner).collect();
        domain.admin(&format!("group addmembers group{group} {}", Vec::from_iter(members).join(",")));
    }
    let users: Vec<String> = names.iter().map(|name| domain.sid("user", name)).collect();
    let svc = domain.sid("user", "svc");
    let groups: Vec<String> = (0..GROUPS).map(|n| domain.sid("group", &format!("group{n}"))).collect();
    let domain_users = format!("{}-513", svc.rsplit_once('-').unwrap().0);
    // Everyone, Authenticated Users, Network and the built-in Users. To deny these would keep ymem itself out.
    let of_everyone = ["S-1-1-0", "S-1-5-11", "S-1-5-2", "S-1-5-32-545", &domain_users].map(str::to_owned);
    // The built-in Guests, Creator Owner, and Owner Rights.
    let special = ["S-1-5-32-546", "S-1-3-0", "S-1-3-4"].map(str::to_owned);
    let sids = [&groups[..], &groups, &users, &of_everyone, &special].concat();
    let mut list = || {
        let entry = |rng: &mut Rng| {
            let sid = rng.choice(&sids).unwrap();
            let kind = if rng.u8(..3) == 0 && !of_everyone.contains(sid) { "D" } else { "A" };
            let flags = rng.choice(["", "", "OICI", "ID", "OICIIO"]).unwrap();
            let mask = rng
                .choice([ALL, READ, READ, CHANGE, "0x00120089", "0x00120009", "0x00100001", "0x00000116", "0x00000088"])
                .unwrap();
            format!("({kind};{flags};{mask};;;{sid})")
        };
        let entries: String = (0..rng.usize(..7)).map(|_| entry(&mut rng)).collect();
        format!("O:{}G:DUD:(A;;{ALL};;;{svc}){entries}", rng.choice(&users).unwrap())
    };
    let lists: Vec<(&String, String)> = files.iter().chain(&folders).map(|path| (path, list())).collect();
    std::thread::scope(|scope| {
        for part in lists.chunks(lists.len().div_ceil(4)) {
            scope.spawn(|| part.iter().for_each(|(path, sddl)| domain.set_list("n", path, sddl)));
        }
    });
    let mut source = domain.source("n");
    source["bypass_traverse"] = true.into();
    let (mut server, _) = serve_as_admin(&site, json!({ "auth": { "ldap": domain.settings() }, "sources": [source] }));
    assert_eq!(server.source("n")["doc_count"], FILES, "{}", server.source("n"));
    let commands: Vec<String> = files.iter().map(|path| format!("get {path} -")).collect();
    for name in &names {
        let readable = paths_in(&domain.smbclient(name, "n", &commands.join("\n")).stdout);
        assert!((20..FILES - 20).contains(&readable.len()), "{}", readable.len());
        server.sign_in(&site.token(&format!("{name} --account {name}")));
        assert_same(&site, [name, "n"], &shown(&server, "n", &files), &readable);
    }
}

#[test]
#[ignore = "needs root and a Samba domain controller"]
fn in_a_domain_people_get_their_own_rights_and_lose_them_with_the_account() {
    let site = Site::empty();
    site.write("n/HR/pay.md", "walrus pay");
    site.write("n/plan.md", "walrus plan");
    open_up(&site.path(""));
    // With Samba's defaults, the kernel also keeps people out of a closed folder.
    let domain = Domain::start(&format!("[n]\npath = {}\nread only = no\n", site.path("n").display()));
    for line in ["user create zhang.wei PW", "user create bob PW", "group add hr", "group addmembers hr zhang.wei"] {
        domain.admin(&line.replace("PW", PASSWORD));
    }
    let (svc, hr) = (domain.sid("user", "svc"), domain.sid("group", "hr"));
    let set =
        |path: &str, entries: &str| domain.set_list("n", path, &format!("O:BAG:BAD:P(A;OICI;{ALL};;;{svc}){entries}"));
    let for_all = format!("(A;OICI;{READ};;;AU)(A;OICI;{CHANGE};;;{hr})");
    ["/", "plan.md", "HR/pay.md"].into_iter().for_each(|path| set(path, &for_all));
    set("HR", &format!("(A;OICI;{CHANGE};;;{hr})"));
    let (mut server, admin) =
        serve_as_admin(&site, json!({ "auth": { "ldap": domain.settings() }, "sources": [domain.source("n")] }));
    let [wei, bob] = ["CORP\\Zhang.Wei", "bob@corp.test"].map(|name| crate::accounts::own_token(&server, name));
    let save = |path: &str| json!({ "source": "n", "filename": path, "content": "walrus, changed" });

    server.sign_in(&bob);
    assert_eq!(server.find("walrus"), ["plan.md"]);
    assert!(!domain.smbclient("bob", "n", "get HR/pay.md -").stdout.contains("walrus"));
    ["plan", "new", "HR/pay", "HR/new"]
        .into_iter()
        .for_each(|path| drop(server.refused("save", save(path), "forbidden")));

    server.sign_in(&wei);
    assert_eq!(server.call("whoami", json!({}))["agent"], "zhang.wei");
    ["plan", "HR/new", "HR/sub/new"].into_iter().for_each(|path| drop(server.call("save", save(path))));
    assert_eq!(server.find("walrus").len(), 4);
    server.refused("rename", json!({ "source": "n", "old_path": "HR/pay", "new_path": "pay" }), "forbidden");
    // A replaced file keeps its list, and a new one inherits its folder's.
    assert!(domain.smbclient("bob", "n", "get plan.md -").stdout.contains("changed"));
    assert!(domain.smbclient("zhang.wei", "n", "get HR/sub/new.md -").stdout.contains("changed"));

    set("plan.md", &format!("(A;;{READ};;;{hr})"));
    server.sign_in(&admin);
    server.refresh();
    server.sign_in(&bob);
    assert_eq!(server.find("walrus"), [""; 0]);

    server.sign_in(&wei);
    domain.admin("user disable zhang.wei");
    eventually("the token ends with its account", || server.get("/search", &[("q", "walrus")]).0 == 401);
}

#[test]
#[ignore = "needs root and Samba"]
fn the_shares_own_list_caps_every_other() {
    let site = Site::via(Via::Smb, &[("n/a.md", "walrus")]);
    open_to_samba(&site, "n");
    site.admin(&["source", "edit", "n", "--permissions", "mirror"]).ok();
    let (mut server, admin) = serve_as_admin(&site, json!({}));
    let bob = site.token("bob --account daemon");
    // Samba calls the Unix user 0 S-1-22-1-0.
    for (for_others, rights) in
        [(",S-1-1-0:ALLOWED/0/FULL", [true, true]), (",S-1-1-0:ALLOWED/0/READ", [true, false]), ("", [false, false])]
    {
        let list = format!("S-1-22-1-0:ALLOWED/0/FULL{for_others}");
        Site::run(site.nas.as_ref().unwrap().samba_tool("sharesec").args(["export", "--replace", &list])).ok();
        server.sign_in(&admin);
        server.refresh();
        server.sign_in(&bob);
        let hit = server.search("walrus")["results"][0].clone();
        assert_eq!(
            [hit.is_object(), hit["writable"] == true],
            rights,
            "{}",
            site.admin(&["access", "explain", "bob", "n", "a.md"]).stdout
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn without_an_account_a_mirrored_source_shows_nothing_and_says_so() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    site.admin(&["source", "edit", "n", "--permissions", "mirror"]).ok();
    // The id is that of an account, which proves nothing.
    let (like_named, bound) = (site.token("daemon"), site.token("bob --account daemon"));
    site.admin(&["token", "new", "--agent", "x", "--account", "no-such-user"]).fails_with(&["has no enabled account"]);
    let mut server = site.start(&[]);
    server.sign_in(&like_named);
    let found = server.search("walrus");
    assert_eq!((&found["total_matched"], &found["notice_details"][0]["code"]), (&json!(0), &json!("no_account")));
    server.refused("save", json!({ "source": "n", "filename": "b", "content": "x" }), "forbidden");
    assert!(site.admin(&["access", "explain", "daemon", "n", "a.md"]).stdout.contains("bound to no account"));
    server.sign_in(&bound);
    assert_eq!(server.find("walrus"), ["a.md"]);
    server.refused("save", json!({ "source": "n", "filename": "a", "content": "x" }), "forbidden");
}
