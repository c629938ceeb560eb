//! The members of archives and the attachments of mail, which are files of their own under `container!/name`.

use std::fs;
use std::io::Write;

use serde_json::json;

use crate::documents::{compound_file, hit, reason, sample, site_with, zip};
use crate::harness::{Server, Site, each, eventually};

fn sorted(server: &Server, query: &str) -> Vec<String> {
    let mut paths = each(&server.ok("/search", &[("q", query), ("limit", "20")])["results"], "path")
        .iter()
        .map(|path| path.to_string().trim_matches('"').to_owned())
        .collect::<Vec<_>>();
    paths.sort();
    paths
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A RAR 4 archive of one file that is stored as it is.
fn rar(name: &str, content: &[u8]) -> Vec<u8> {
    let block = |body: Vec<u8>| [&crc32fast::hash(&body).to_le_bytes()[..2], &body].concat();
    let size = (content.len() as u32).to_le_bytes();
    let file = [
        &[0x74, 0, 0x80, 32 + name.len() as u8, 0][..],
        &size,
        &size,
        &[3],
        &crc32fast::hash(content).to_le_bytes(),
        &[0, 0, 0x21, 0x5c, 20, 0x30, name.len() as u8, 0, 0xa4, 0x81, 0, 0],
        name.as_bytes(),
    ];
    [b"Rar!\x1a\x07\0", &block(vec![0x73, 0, 0, 13, 0, 0, 0, 0, 0, 0, 0])[..], &block(file.concat()), content].concat()
}

fn mail_with(name: &str, content: &str) -> String {
    format!(
        "Subject: Quote\nContent-Type: multipart/mixed; boundary=b\n\n--b\n\nSee inside.\n\
         --b\nContent-Disposition: attachment; filename=\"{name}\"\n\n{content}\n--b--\n"
    )
}

#[test]
fn every_kind_of_container_has_its_members_read() {
    let site = site_with(&["packed.7z"]);
    site.write("n/a.zip", zip(&[("图纸/说明.docx", &sample("report.docx"), 1), ("plan.dwg", b"walrus", 1)]));
    site.write("loose/a.txt", "walrus");
    for (options, name) in [("-cf", "a.tar"), ("-czf", "a.tar.gz")] {
        Site::run(site.command("tar").args([options, name, "./loose"])).ok();
        site.write(&format!("n/{name}"), fs::read(site.path(name)).unwrap());
    }
    site.write("n/a.log.gz", gzip(b"walrus"));
    site.write("n/a.rar", rar("in\\a.txt", b"walrus"));
    site.write("n/a.eml", mail_with("../quote.csv", "item,price\nwalrus,4"));
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let outlook = [
        ("__properties_version1.0", vec![0; 32]),
        ("__attach_version1.0_#00000000/__substg1.0_3707001F", wide("a.txt")),
        ("__attach_version1.0_#00000000/__substg1.0_37010102", b"walrus".to_vec()),
    ];
    site.write("n/a.msg", compound_file(&outlook));
    let server = site.serve();
    let members = [
        "a.eml!/quote.csv",
        "a.log.gz!/a.log",
        "a.msg!/a.txt",
        "a.rar!/in/a.txt",
        "a.tar!/loose/a.txt",
        "a.tar.gz!/loose/a.txt",
        "a.zip!/图纸/说明.docx",
        "packed.7z!/report.fodt",
        "packed.7z!/report.rtf",
    ];
    assert_eq!(sorted(&server, "walrus"), members);
    assert_eq!(hit(&server, members[6], "walrus approved")["writable"], false);
    assert_eq!(server.document("n", "a.zip")["members"], json!(["a.zip!/plan.dwg", members[6]]));
    let listed = server.call("list-sources", json!({ "source": "n", "path": "a.zip!" }));
    assert_eq!(listed["folders"], json!(["a.zip!/图纸"]));
    let edit = json!({ "source": "n", "path": members[4], "old_string": "walrus", "new_string": "x" });
    server.refused("replace", edit, "not_editable");
    server.refused("save", json!({ "source": "n", "filename": "a.zip!/new", "content": "x" }), "not_editable");

    // A scan must not miss the members on the disk, nor read anything again.
    let scan = server.refresh();
    assert_eq!(json!([scan["files_read"], scan["removed"], server.source("n")["state"]]), json!([0, 0, "online"]));
}

#[test]
fn names_in_a_chinese_code_page_are_decoded() {
    let name = "设备验收/冷却塔验收记录.txt";
    let legacy = encoding_rs::GBK.encode(name).0;
    let placeholder = "x".repeat(legacy.len());
    let mut file = zip(&[(&placeholder, b"walrus", 1)]);
    while let Some(at) = file.windows(legacy.len()).position(|window| window == placeholder.as_bytes()) {
        file[at..at + legacy.len()].copy_from_slice(&legacy);
    }
    let site = site_with(&[]);
    site.write("n/a.zip", file);
    assert_eq!(site.serve().find("walrus"), [format!("a.zip!/{name}")]);
}

#[test]
fn members_follow_their_container_and_outlast_an_outage() {
    let site = site_with(&[]);
    site.write("n/a.zip", zip(&[("same.txt", b"walrus", 1), ("gone.txt", b"walrus", 1), ("edited.txt", b"walrus", 1)]));
    site.write("n/Wow!/real.txt", "walrus");
    let server = site.serve();
    site.write("n/a.zip", zip(&[("same.txt", b"walrus", 1), ("edited.txt", b"an okapi", 1)]));
    server.refresh();
    server.settle();
    assert_eq!(sorted(&server, "walrus"), ["Wow!/real.txt", "a.zip!/same.txt"]);

    server.call("rename", json!({ "source": "n", "old_path": "a.zip", "new_path": "b.zip" }));
    eventually("the members have moved", || server.find("okapi") == ["b.zip!/edited.txt"]);
    site.rename("n", "away");
    server.refresh();
    assert_eq!(server.document("n", "b.zip!/edited.txt")["stale"], true);
    site.rename("away", "n");
    fs::remove_file(site.path("n/b.zip")).unwrap();
    server.refresh();
    assert_eq!(
        (sorted(&server, "walrus"), server.source("n")["doc_count"].take()),
        (vec!["Wow!/real.txt".to_owned()], json!(2))
    );
}

#[test]
fn the_rules_hold_inside_containers() {
    let memory = Site::with_memory();
    memory.write("mem/records/shared.md", "walrus");
    memory.write("mem/private/ann/records/own.md", "walrus");
    memory.write("mem/private/ann/diary.md", "walrus");
    memory.admin(&["memory", "export", "--out", "export.zip"]).ok();
    memory.admin(&["memory", "export", "--out", "export.json"]).ok();
    let [as_zip, as_json] = ["export.zip", "export.json"].map(|name| fs::read(memory.path(name)).unwrap());
    let site = site_with(&[]);
    site.write("n/export.zip", &as_zip);
    let names = ["ok.md", "private/tax.md", ".git/a.md", "~$a.txt", "__MACOSX/a.md", "drafts/a.md", "old/a.ini"];
    let mut entries = names.map(|name| (name, &b"walrus"[..], 1)).to_vec();
    entries.extend([("export.json", &as_json[..], 1), ("export.zip", &as_zip, 1)]);
    site.write("n/a.zip", zip(&entries));
    let server = site.serve();
    let shared = [
        "a.zip!/export.zip!/records/shared.md",
        "a.zip!/ok.md",
        "a.zip!/private/tax.md",
        "export.zip!/records/shared.md",
    ];
    assert_eq!(sorted(&server, "walrus"), [&["a.zip!/drafts/a.md"][..], &shared].concat());

    site.admin(&["config", "set", "sources.n.exclude", r#"["drafts"]"#]).ok();
    eventually("exclude holds", || sorted(&server, "walrus") == shared);
    site.admin(&["config", "set", "sources.n.extra_extensions", r#"["ini"]"#]).ok();
    eventually("the archive is unpacked again", || sorted(&server, "walrus").contains(&"a.zip!/old/a.ini".to_owned()));
}

#[test]
fn a_bad_container_costs_only_itself_and_says_why() {
    let site = site_with(&["locked.7z", "locked.zip"]);
    let nested = (0..4).fold(b"walrus".to_vec(), |inner, level| zip(&[(["a.txt", "b.zip"][level.min(1)], &inner, 1)]));
    site.write("n/deep.zip", nested);
    site.write("n/cut.7z", &sample("packed.7z")[..500]);
    let large = vec![b' '; 1 << 20];
    site.write(
        "n/mixed.zip",
        zip(&[("cut.docx", b"PK\x03\x04", 1), ("large.txt", &large, 2), ("good.txt", b"walrus", 1)]),
    );
    let names: Vec<String> = (0..10_001).map(|number| format!("{number}.dwg")).collect();
    site.write("n/many.zip", zip(&names.iter().map(|name| (name.as_str(), &b""[..], 0)).collect::<Vec<_>>()));
    let server = site.configure(json!({ "max_file_mb": 1 })).serve();
    for (path, cause) in [
        ("locked.7z", "encrypted"),
        ("locked.zip", "encrypted"),
        ("cut.7z", "damaged"),
        ("deep.zip!/b.zip!/b.zip!/b.zip", "3 levels deep"),
        ("mixed.zip!/cut.docx", "damaged"),
        ("mixed.zip!/large.txt", "2 MB is over max_file_mb"),
        ("many.zip", "over 10000 files"),
    ] {
        assert!(reason(&server, path).contains(cause), "{path}: {}", reason(&server, path));
        assert!(server.document("n", path)["unread"].to_string().contains(cause), "{path}");
    }
    assert_eq!(server.find("walrus"), ["mixed.zip!/good.txt"]);
}

#[test]
fn mailboxes_and_config_files_are_read_only_where_they_are_named() {
    let site = site_with(&[]);
    let message = mail_with("a.txt", "walrus");
    site.write(
        "n/inbox.mbox",
        format!("From a@example.com Tue Aug  4 10:00:00 2026\nDate: 4 Aug 2026 10:00 +0000\n{message}"),
    );
    site.write("n/db.ini", "password = walrus");
    site.write("n/tool.py", "print('walrus')");
    let server = site.serve();
    assert_eq!(server.find("walrus"), ["tool.py"]);
    assert_eq!(
        server.call("save", json!({ "source": "n", "filename": "node.js", "content": "x" }))["path"],
        "node.js.md"
    );
    site.admin(&["config", "set", "extra_extensions", r#"["mbox"]"#]).ok();
    eventually("the mailbox is read", || {
        sorted(&server, "walrus") == ["inbox.mbox!/2026-08-04 Quote.eml!/a.txt", "tool.py"]
    });
}

#[test]
fn a_damaged_mail_store_is_listed_with_its_reason() {
    let site = site_with(&[]);
    site.write("n/old.pst", [b"!BDN".as_slice(), &[23; 2000]].concat());
    let server = site.configure(json!({ "extra_extensions": ["pst"] })).serve();
    assert!(reason(&server, "old.pst").contains("damaged"));
}

#[test]
#[ignore = "needs readpst, and a mail store in YMEM_TEST_PST"]
fn a_mail_store_gives_the_messages_and_attachments_that_readpst_gives() {
    let site = site_with(&[]);
    let store = std::env::var("YMEM_TEST_PST").unwrap();
    site.write("n/old.pst", std::fs::read(&store).unwrap());
    site.write("theirs/.keep", "");
    // One job keeps what readpst writes the same from run to run.
    Site::run(site.command("readpst").args(["-S", "-b", "-q", "-j", "0", "-o"]).arg(site.path("theirs")).arg(&store))
        .ok();
    let server = site.configure(json!({ "extra_extensions": ["pst"], "max_results": 100 })).serve();

    // readpst numbers the messages, and puts that number before the name of each attachment.
    let theirs = site.tree("theirs");
    let names = || theirs.iter().map(|path| path.rsplit('/').next().unwrap());
    let page = |offset| server.find_with("pst", &[("limit", "100"), ("offset", offset)]);
    let ours = [page("0"), page("100")].concat();
    let messages = ours.iter().filter(|path| path.ends_with(".msg") && path.matches("!/").count() == 1);
    assert_eq!(messages.count(), names().filter(|name| name.parse::<u32>().is_ok()).count());
    let attachments: Vec<&str> =
        names().filter_map(|name| Some(name.split_once('-')?.1)).filter(|name| name.ends_with(".doc")).collect();
    assert!(!attachments.is_empty());
    for name in attachments {
        let path = ours.iter().find(|path| path.ends_with(&format!(".msg!/{name}"))).expect(name);
        let document = server.document("n", path);
        assert!(document["content"] != "" || document["unread"].to_string().contains("picture"), "{document}");
    }
}
