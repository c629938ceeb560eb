//! `/file` and `/page`: a file's own bytes, and its pages as images.

use std::io::Read;

use serde_json::json;
use ymem_config::url_path;

use crate::documents::{cid_pdf, zip};
use crate::harness::{Reply, Server, Site, Via, each, eventually, on_every_backend};

const REPORT: &[u8] = include_bytes!("fixtures/documents/report.pdf");
const FAX: &[u8] = include_bytes!("fixtures/documents/turned.tif");

/// Three parts of a download, the last of them short.
fn film() -> Vec<u8> {
    let mut bytes = vec![0; 4_500_000];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn site(via: Via) -> Site {
    let site = Site::via(via, &[("n/a.md", "walrus"), ("n/empty.txt", ""), ("n/页 '1';.html", "<script>x()</script>")]);
    site.write("n/film.mp4", film());
    site.write("n/report.pdf", REPORT);
    site.write("n/fax.tif", FAX);
    site.write("n/outer.zip", zip(&[("x.md", b"x", 1), ("图纸/inner.zip", &zip(&[("report.pdf", REPORT, 1)]), 1)]));
    site.configure(json!({ "sources": [site.source_with("n", json!({ "downloads": true }))] }));
    site
}

fn get(server: &Server, route: &str, path: &str, headers: &[(&str, &str)]) -> Reply {
    let own = server.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let headers: Vec<_> = own.chain(headers.iter().copied()).collect();
    server.ask(&headers, &format!("GET {route}source=n&path={}", url_path(path)), "")
}

fn header<'a>(reply: &'a Reply, name: &str) -> &'a str {
    reply.headers[name].to_str().unwrap()
}

/// A PNG file's width and height.
fn dimensions(reply: &Reply) -> [u32; 2] {
    assert_eq!((reply.status, header(reply, "content-type")), (200, "image/png"), "{}", reply.text);
    [16, 20].map(|at| u32::from_be_bytes(reply.bytes[at..at + 4].try_into().unwrap()))
}

fn assert_originals(server: &Server) {
    let film = film();
    let whole = get(server, "/file?", "film.mp4", &[]);
    assert!(whole.status == 200 && whole.bytes == film);
    let last = film.len() - 1;
    for (asked, first, last) in
        [("7-9", 7, 9), ("2000000-4200000", 2_000_000, 4_200_000), ("-5", last - 4, last), ("4499990-", last - 9, last)]
    {
        let part = get(
            server,
            "/file?",
            "film.mp4",
            &[("range", &format!("bytes={asked}")), ("if-range", header(&whole, "etag"))],
        );
        assert_eq!((part.status, header(&part, "content-range")), (206, &*format!("bytes {first}-{last}/4500000")));
        assert!(part.bytes == film[first..=last], "{asked}");
    }
    assert_eq!(get(server, "/file?", "film.mp4", &[("range", "bytes=9000000-")]).status, 416);
    assert_eq!(get(server, "/file?", "a.md", &[("range", "bytes=2-"), ("if-range", "\"older\"")]).text, "walrus");
    let empty = get(server, "/file?", "empty.txt", &[]);
    assert_eq!((empty.status, empty.text.as_str()), (200, ""));
    let member = "outer.zip!/图纸/inner.zip!/report.pdf";
    assert!(get(server, "/file?", member, &[]).bytes == REPORT);

    let name = "%E9%A1%B5%20%271%27%3B.html";
    let page = get(server, "/file?", "页 '1';.html", &[]);
    assert_eq!(
        ["content-type", "content-disposition", "content-security-policy"].map(|name| header(&page, name)),
        [
            "application/octet-stream",
            &format!("attachment; filename=\"{name}\"; filename*=UTF-8''{name}"),
            "default-src 'none'; sandbox"
        ]
    );

    let first = get(server, "/page?size=400&", "report.pdf", &[]);
    let [width, height] = dimensions(&first);
    assert!((280..320).contains(&width) && (399..=400).contains(&height), "{width} by {height}");
    assert!(get(server, "/page?size=400&", member, &[]).bytes == first.bytes);
    assert!(get(server, "/page?size=400&page=2&", "report.pdf", &[]).bytes != first.bytes);
    let beyond = get(server, "/page?page=99&", "report.pdf", &[]).json();
    assert_eq!(
        (&beyond["code"], beyond["pages"].to_string()),
        (&json!("not_found"), header(&first, "x-page-count").to_owned())
    );
    let fax = get(server, "/page?size=64&page=2&", "fax.tif", &[]);
    assert!(fax.bytes.starts_with(b"\xff\xd8") && header(&fax, "x-page-count") != "1", "{}", fax.text);
    assert_eq!(get(server, "/page?", "a.md", &[]).json()["code"], "invalid_argument");
}

fn files_come_whole_in_ranges_and_as_pages(via: Via) {
    let site = site(via);
    assert_originals(&site.serve());
}

on_every_backend!(files_come_whole_in_ranges_and_as_pages);

#[test]
fn they_come_from_another_server_where_both_allow_it() {
    let site = site(Via::Folder);
    let branch = site.serve();
    let hq_site = Site::empty();
    let hq = hq_site.configure(json!({ "sources": [{ "name": "n", "server": branch.url }] })).serve();
    assert!(get(&hq, "/file?", "a.md", &[]).text.contains("source edit n --downloads"));
    hq_site.admin(&["source", "edit", "n", "--downloads"]).ok();
    assert_originals(&hq);
    site.admin(&["config", "set", "sources.n.downloads", "false"]).ok();
    assert_eq!(["/file?", "/page?"].map(|route| get(&hq, route, "report.pdf", &[]).status), [403, 403]);
}

#[test]
fn only_what_the_caller_may_see_is_given_and_never_a_key() {
    let key = "Our server\n-----BEGIN OPENSSH PRIVATE KEY-----\nsecret";
    let files = [
        ("n/hr/pay.md", "secret"),
        ("n/a.md", "x"),
        ("n/left out.md", "secret"),
        ("n/setup.txt", key),
        ("n/site.PFX", "secret"),
        ("n/id_rsa", "secret"),
    ];
    let site = Site::with(&files);
    site.write("n/keys.zip", zip(&[("setup.txt", &[b" ".repeat(500), key.into()].concat(), 1)]));
    site.write("outside.md", "secret");
    let keys = json!({ "downloads": true, "exclude": ["left*"], "rules": [{ "path": "hr", "readers": ["@hr"] }] });
    let mut server = site.configure(json!({ "sources": [site.source_with("n", keys)] })).serve();
    server.sign_in(&site.token("ada --group hr"));
    assert_eq!(get(&server, "/file?", "hr/pay.md", &[]).text, "secret");
    server.sign_in(&site.token("bo"));
    let code = |path: &str| get(&server, "/file?", path, &[("range", "bytes=1-")]).json()["code"].take();
    assert_eq!(["hr/pay.md", "left out.md", "../outside.md"].map(code), ["not_found", "not_found", "invalid_name"]);
    assert_eq!(["setup.txt", "site.PFX", "id_rsa", "keys.zip!/setup.txt"].map(code), ["forbidden"; 4]);
    let refused = site.admin(&["audit", "--refused", "--agent", "bo", "--json"]).json();
    let paths = each(&refused["entries"], "path");
    assert!(["hr/pay.md", "id_rsa"].iter().all(|path| paths.contains(&path.to_string())), "{refused}");

    // Each takes the place of a file that the caller may see, before any scan can notice.
    for target in ["hr/pay.md", "left out.md", "../outside.md"] {
        std::fs::remove_file(site.path("n/a.md")).unwrap();
        std::os::unix::fs::symlink(target, site.path("n/a.md")).unwrap();
        assert!(!get(&server, "/file?", "a.md", &[]).text.contains("secret"), "{target}");
    }
}

#[test]
fn a_source_that_is_away_says_so_and_a_file_that_changes_ends_its_download_early() {
    let site = site(Via::Folder);
    site.write("n/film.mp4", film().repeat(10));
    let server = site.serve();
    let mut response = server.agent.get(format!("{}/file?source=n&path=film.mp4", server.url)).call().unwrap();
    let mut body = response.body_mut().as_reader();
    body.read_exact(&mut [0; 10]).unwrap();
    crate::harness::set_mtime(&site.path("n/film.mp4"), std::time::SystemTime::now());
    assert!(std::io::copy(&mut body, &mut std::io::sink()).is_err());

    site.rename("n", "away");
    eventually("it is said to be away", || get(&server, "/file?", "a.md", &[]).json()["code"] == "source_unavailable");
    assert_eq!(server.document("n", "a.md")["content"], "walrus");
}

#[test]
fn a_folder_from_the_command_line_has_downloads_on_loopback() {
    let site = Site::with(&[("n/a.md", "walrus")]);
    assert_eq!(get(&site.serve(), "/file?", "a.md", &[]).status, 403);
    assert_eq!(get(&site.start(&["n", "--port", "0"]).settled(), "/file?", "a.md", &[]).text, "walrus");
}

/// The left, top, right and bottom of what is yellow on a page.
pub fn marked(server: &Server, path: &str, arguments: &str) -> Option<[u32; 4]> {
    let page =
        image::load_from_memory(&get(server, &format!("/page?{arguments}&"), path, &[]).bytes).unwrap().into_rgb8();
    let yellow = page.enumerate_pixels().filter(|(_, _, pixel)| pixel[0] > 200 && pixel[2] < 130);
    let grow = |[left, top, right, bottom]: [u32; 4], [x, y, ..]: [u32; 4]| {
        [left.min(x), top.min(y), right.max(x), bottom.max(y)]
    };
    yellow.map(|(x, y, _)| [x, y, x, y]).reduce(grow)
}

#[track_caller]
pub fn assert_near(found: Option<[u32; 4]>, wanted: [u32; 4], tolerance: u32) {
    assert!(found.is_some_and(|found| (0..4).all(|edge| found[edge].abs_diff(wanted[edge]) <= tolerance)), "{found:?}");
}

/// At this size a pixel is a point. The boxes are those of `pdftotext -bbox`.
#[test]
fn words_are_marked_where_they_stand_on_a_page() {
    let site = site(Via::Folder);
    let server = site.serve();
    let marks = |words: &str| marked(&server, "report.pdf", &format!("size=842&mark={}", url_path(words)));
    assert_near(marks("FOOTNOTE"), [82, 773, 121, 786], 3);
    assert_near(marks("年度報告"), [57, 60, 145, 85], 4);
    // This word is broken over two lines.
    assert_near(marks("固定资产"), [57, 84, 537, 112], 3);
    assert_eq!([marks(""), marks("foot,walrus,!")], [None; 2]);
}

/// A page whose font is not embedded.
fn with_named_font(cmap: &str, ordering: &str, text: &str) -> Vec<u8> {
    cid_pdf(cmap, ordering, &[text.encode_utf16().flat_map(u16::to_be_bytes).collect()])
}

#[test]
#[ignore = "needs fonts-noto-cjk and tesseract"]
fn text_in_a_font_that_is_not_embedded_is_drawn_in_one_of_the_servers() {
    let site = site(Via::Folder);
    site.write("n/a.pdf", with_named_font("UniGB-UCS2-H", "GB1", "本年度固定资产盘点记录"));
    site.write("page.png", get(&site.serve(), "/page?size=2400&", "a.pdf", &[]).bytes);
    let read = Site::run(site.command("tesseract").args(["page.png", "-", "-l", "chi_sim", "--psm", "6"])).ok();
    assert_eq!(read.stdout.split_whitespace().collect::<String>(), "本年度固定资产盘点记录");
}

#[test]
#[cfg(target_os = "linux")]
fn a_page_that_needs_a_font_which_the_server_lacks_is_refused_and_not_left_blank() {
    let site = site(Via::Folder);
    site.write("n/zh.pdf", with_named_font("UniGB-UCS2-H", "GB1", "固定资产"));
    site.write("n/ko.pdf", with_named_font("UniKS-UCS2-H", "Korea1", "고정자산"));
    site.write("n/latin.pdf", with_named_font("UniGB-UCS2-H", "GB1", "Fixed assets"));
    site.write("fonts.conf", format!("<fontconfig><dir>{}</dir></fontconfig>", site.path("n").display()));
    let mut command = site.program();
    command.arg("serve").env("FONTCONFIG_FILE", site.path("fonts.conf"));
    let server = Server::start(&mut command, &site.path("server.log")).settled();
    for path in ["zh.pdf", "ko.pdf"] {
        assert_eq!(get(&server, "/page?", path, &[]).json()["problem"]["code"], "font_missing", "{path}");
    }
    assert_eq!(["latin.pdf", "report.pdf"].map(|path| get(&server, "/page?", path, &[]).status), [200, 200]);
}
