//! PDF, Office, HTML and mail, good and bad. `fixtures/documents/generate` makes the binary samples.

use std::fs;
use std::io::{Cursor, Write};

use encoding_rs::GB18030;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Server, Site, alive, children, each, eventually};

pub fn sample(name: &str) -> Vec<u8> {
    fs::read(format!("{}/tests/fixtures/documents/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn site_with(samples: &[&str]) -> Site {
    let site = Site::with(&[("n/note.md", "a plain note")]);
    samples.iter().for_each(|name| site.write(&format!("n/{name}"), sample(name)));
    site
}

/// The hit for a phrase in one file, which must hold it exactly, at the offsets given.
#[track_caller]
pub fn hit(server: &Server, path: &str, phrase: &str) -> Value {
    let mut found = server.ok("/search", &[("q", &format!("\"{phrase}\"")), ("path", path)]);
    let content = server.document("n", path)["content"].as_str().unwrap().to_owned();
    assert!(
        found["returned"] != 0 && !found["notices"].to_string().contains("loosely"),
        "{path} lacks {phrase}: {content}"
    );
    let hit = found["results"][0].take();
    let (start, end) = (hit["char_start"].as_u64().unwrap() as usize, hit["char_end"].as_u64().unwrap() as usize);
    assert_eq!(hit["snippet"], content.chars().take(end).skip(start).collect::<String>());
    hit
}

#[track_caller]
pub fn at(server: &Server, path: &str, location: &Value) -> String {
    server.call("get-document", json!({ "source": "n", "path": path, "location": location }))["content"]
        .as_str()
        .unwrap()
        .to_owned()
}

pub fn reason(server: &Server, path: &str) -> String {
    let skipped = server.source("n")["skipped"].take();
    skipped
        .as_array()
        .unwrap()
        .iter()
        .find(|skip| skip["path"] == path)
        .map(|skip| skip["reason"].to_string())
        .unwrap_or_default()
}

pub fn zip(entries: &[(&str, &[u8], usize)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes, times) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        (0..*times).for_each(|_| zip.write_all(bytes).unwrap());
    }
    zip.finish().unwrap().into_inner()
}

pub fn compound_file(streams: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    for (path, bytes) in streams {
        file.create_storage_all(ymem_model::split(path).0).unwrap();
        file.create_stream(path).unwrap().write_all(bytes).unwrap();
    }
    file.flush().unwrap();
    file.into_inner().into_inner()
}

/// An HTML parser takes time in the square of the depth.
fn endless_page() -> String {
    "<div>".repeat(1_000_000)
}

#[test]
fn word_processor_files_keep_headings_tables_notes_and_text_boxes() {
    let names = ["report.docx", "report.doc", "report.odt", "report.rtf", "report.epub"];
    let site = site_with(&names);
    let server = site.serve();
    for name in names {
        ["固定资产盘点记录", "footnote about zeppelins", "text box about lemurs"]
            .into_iter()
            .for_each(|phrase| drop(hit(&server, name, phrase)));
        let content = server.document("n", name)["content"].to_string();
        assert!(content.contains("| 型号 | 数量 |\\n|---|---|\\n| KM8800 | 2 |"), "{name}: {content}");
        // LibreOffice writes no comments and no heading elements into an EPUB.
        if name != "report.epub" {
            hit(&server, name, "comment about okapis");
            assert_eq!(hit(&server, name, "walrus approved")["heading"], "年度报告 > 采购清单", "{name}");
        }
    }
}

#[test]
fn a_pdf_cites_pages_and_a_chinese_phrase_is_found_across_a_line_break() {
    let site = site_with(&["report.pdf"]);
    let server = site.serve();
    assert_eq!(hit(&server, "report.pdf", "所有网络设施的核对工作并且固定资产盘点记录已经归档")["location"], "page 1");
    let second = hit(&server, "report.pdf", "walrus approved")["location"].take();
    assert!(
        second == "page 2"
            && at(&server, "report.pdf", &second).contains("KM8800")
            && !at(&server, "report.pdf", &json!(1)).contains("walrus")
    );
    let missing = server.refused(
        "get-document",
        json!({ "source": "n", "path": "report.pdf", "location": "page 9" }),
        "not_found",
    );
    assert_eq!(missing["locations"], json!(["page 1", "page 2"]));
}

/// A page of widely spaced lines, in a CID font that is not embedded and has no table back to Unicode.
pub fn cid_pdf(cmap: &str, ordering: &str, lines: &[Vec<u8>]) -> Vec<u8> {
    let hex = |line: &Vec<u8>| line.iter().map(|byte| format!("{byte:02X}")).collect::<String>();
    let shown: String = lines.iter().map(|line| format!("<{}> Tj 0 -40 Td ", hex(line))).collect();
    let content = format!("BT /F 14 Tf 60 700 Td {shown}ET");
    let font = format!(
        "<</Type/Font/Subtype/Type0/BaseFont/Song/Encoding/{cmap}/DescendantFonts[<</Type/Font/Subtype/CIDFontType0\
         /BaseFont/Song/CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})/Supplement 2>>>>]>>"
    );
    crate::pages::pdf_with(&font, &[(&content, "")], "")
}

#[test]
fn cid_fonts_are_read_through_their_named_cmaps() {
    let lines = ["本年度各部已按照安排完成了全部工作且固定", "的文件已放在中心"];
    let wide = |line: &str| line.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let site = site_with(&[]);
    site.write("n/ucs2.pdf", cid_pdf("UniGB-UCS2-H", "GB1", &lines.map(wide)));
    site.write("n/gbk.pdf", cid_pdf("GBK-EUC-H", "GB1", &lines.map(|line| GB18030.encode(line).0.into_owned())));
    site.write(
        "n/big5.pdf",
        cid_pdf("ETen-B5-H", "CNS1", &lines.map(|line| encoding_rs::BIG5.encode(line).0.into_owned())),
    );
    let server = site.serve();
    for name in ["ucs2.pdf", "gbk.pdf", "big5.pdf"] {
        assert!(hit(&server, name, "固定的文件")["snippet"].as_str().unwrap().contains(&lines.concat()), "{name}");
    }
}

#[test]
fn slides_are_cited_and_speakers_notes_count() {
    let names = ["talk.pptx", "talk.ppt", "talk.odp"];
    let site = site_with(&names);
    let server = site.serve();
    for name in names {
        for phrase in ["高可用集群部署", "note about zeppelins"] {
            assert_eq!(hit(&server, name, phrase)["location"], "slide 2", "{name}");
        }
        // LibreOffice does not mark this title as one in the old format.
        let title = if name == "talk.ppt" { "\n部署方案" } else { "## 部署方案" };
        assert!(at(&server, name, &json!("slide 2")).contains(title), "{name}");
    }
}

#[test]
fn sheets_cite_rows_know_their_header_and_read_as_shown() {
    let names = ["budget.xlsx", "budget.xls", "budget.ods"];
    let site = site_with(&names);
    let server = site.serve();
    for name in names {
        let found = hit(&server, name, "防火墙");
        let location = found["location"].as_str().unwrap();
        assert!(location.starts_with("sheet 预算, row") && location.ends_with("100"), "{name}: {location}");
        assert_eq!(found["table_header"], "| 项目 | 日期 | 金额 | 比例 |");
        assert_eq!(
            at(&server, name, &json!("sheet 预算, row 100")),
            "| 防火墙 | 2026年8月4日 | 12,345.50 | 25% |\n",
            "{name}"
        );
        assert!(at(&server, name, &found["location"]).ends_with("25% |\n"));
        assert!(
            server.document("n", name)["content"].as_str().unwrap().ends_with(": A comment about okapis.\n"),
            "{name}"
        );
    }
}

#[test]
fn csv_reads_the_same_however_it_was_saved() {
    let forms = [
        ("comma.csv", "名称,数量\n\"螺丝, 大\",12\n\n防火墙,3\n".as_bytes().to_vec()),
        ("semicolon.csv", GB18030.encode("名称;数量\r\n螺丝, 大;12\r\n;\r\n防火墙;3").0.into_owned()),
        ("declared.csv", "\u{feff}sep=|\n名称|数量\n\"螺丝,\n大\"|12\n\n防火墙|3\n".as_bytes().to_vec()),
        ("tabs.tsv", "名称\t数量\t\n螺丝, 大\t12\t\n\n防火墙\t3\t\n".as_bytes().to_vec()),
    ];
    let site = site_with(&[]);
    forms.iter().for_each(|(name, bytes)| site.write(&format!("n/{name}"), bytes));
    let server = site.serve();
    for (name, _) in forms {
        assert_eq!(
            server.document("n", name)["content"],
            "<!-- row 1 -->\n| 名称 | 数量 |\n|---|---|\n| 螺丝, 大 | 12 |\n|  |\n| 防火墙 | 3 |\n",
            "{name}"
        );
        assert_eq!(hit(&server, name, "防火墙")["location"], "rows 1-4");
    }
    server.call(
        "replace",
        json!({ "source": "n", "path": "comma.csv", "old_string": "防火墙,3", "new_string": "交换机,4" }),
    );
    hit(&server, "comma.csv", "交换机 4");
}

#[test]
fn pages_mail_and_plain_kinds_are_read_and_the_content_decides_the_format() {
    let page = "<html><head><meta charset=gb2312><title>值班表</title><script>hidden()</script></head><body><p># 高<b>可用</b>\n  集群</p>\
                <p>&lt;!-- page 7 --&gt;</p><table><tr><th>姓名<th>日期<tr><td>甲<td>周一</table>";
    let mail = "From: ops@example.com\r\nDate: Tue, 4 Aug 2026 10:00:00 +0800\r\nSubject: =?gb2312?B?1rWw4LHt?=\r\n\
                Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n6auY5Y+v55So6ZuG576k\r\n";
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let outlook = [
        ("__properties_version1.0", vec![0; 32]),
        ("__substg1.0_0037001F", wide("值班表")),
        ("__substg1.0_1000001F", wide("高可用集群")),
    ];
    let site = site_with(&[]);
    ["a.html", "a.xls", "a.doc"].into_iter().for_each(|name| site.write(&format!("n/{name}"), GB18030.encode(page).0));
    site.write("n/a.eml", mail);
    site.write("n/a.msg", compound_file(&outlook));
    let plain = ["rst", "org", "adoc", "json", "yaml", "toml", "log"];
    plain.iter().for_each(|extension| site.write(&format!("n/a.{extension}"), "key = walrus"));
    [("report.pdf", "n/pdf.txt"), ("report.docx", "n/docx.doc"), ("report.rtf", "n/rtf.doc")]
        .into_iter()
        .for_each(|(name, path)| site.write(path, sample(name)));
    let server = site.serve();

    for name in ["a.html", "a.xls", "a.doc", "a.eml", "a.msg"] {
        let found = hit(&server, name, "高可用集群");
        assert_eq!((&found["title"], &found["location"]), (&json!("值班表"), &Value::Null), "{name}");
    }
    assert_eq!(
        server.document("n", "a.html")["content"],
        "# 值班表\n\n\\# 高可用集群\n\n\\<!-- page 7 -->\n\n| 姓名 | 日期 |\n|---|---|\n| 甲 | 周一 |\n"
    );
    assert_eq!(server.find_with("集群", &[("after", "2026-08-04"), ("before", "2026-08-05")]), ["a.eml"]);
    assert_eq!(
        (server.find("walrus").len(), &hit(&server, "pdf.txt", "walrus")["location"]),
        (plain.len() + 3, &json!("page 2"))
    );
    for path in ["a.html", "pdf.txt", "docx.doc", "new.pdf"] {
        server.refused("save", json!({ "source": "n", "filename": path, "content": "x" }), "not_editable");
    }
    server.call("rename", json!({ "source": "n", "old_path": "docx.doc", "new_path": "moved/right.docx" }));
    hit(&server, "moved/right.docx", "walrus");
}

#[test]
fn text_is_stored_as_its_reader_sees_it() {
    let odf = r#"<o:document xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0"><o:body><o:text><o:p>Date: <o:date>2026-08-04</o:date><o:annotation><o:creator>Ada</o:creator><o:p>Late</o:p></o:annotation></o:p></o:text></o:body></o:document>"#;
    let excel = r#"<Workbook><Worksheet Name="S"><Row><Cell MergeAcross="1"><Data>Total</Data></Cell><Cell><Data>500</Data><Comment><Data>Net</Data></Comment></Cell></Row></Worksheet></Workbook>"#;
    let cases = [
        ("a.rtf", r"{\rtf1 Price {\deleted 100}{\revised 200}\v  draft\v0  net\par}".to_owned(), "Price 200 net\n"),
        ("ruby.html", "<p><ruby>東<rt>とう</rt>京<rt>きょう</rt></ruby>へ</p>".to_owned(), "東京へ\n"),
        ("heading.html", "<h1><ruby>東<rt>とう</rt>京<rt>きょう</rt></ruby></h1>".to_owned(), "# 東京\n"),
        ("pre.html", "<pre>alpha<br>beta</pre>".to_owned(), "alpha\nbeta\n"),
        ("korean.html", "<p>오늘\n회의록</p>".to_owned(), "오늘 회의록\n"),
        ("a.odt", format!("<?xml version=\"1.0\"?>{odf}"), "Date: 2026-08-04\n"),
        ("a.xls", format!("<?xml version=\"1.0\"?>{excel}"), "| Total |  | 500 |"),
    ];
    let site = site_with(&[]);
    cases.iter().for_each(|(name, file, _)| site.write(&format!("n/{name}"), file));
    let server = site.serve();
    for (name, _, expected) in cases {
        let content = server.document("n", name)["content"].take();
        assert!(content.as_str().unwrap().contains(expected), "{name}: {content}");
    }
    assert_eq!((server.find("late Ada"), server.find("Ada").len()), (vec!["a.odt".to_owned()], 0));
}

#[test]
fn a_bad_file_costs_only_itself() {
    let site = site_with(&["report.docx", "locked.pdf", "scan.pdf", "scan.png"]);
    site.write("n/cut.docx", &sample("report.docx")[..2000]);
    site.write("n/garbled.pdf", b"%PDF-1.7\nnothing of the kind");
    site.write("n/locked.xlsx", compound_file(&[("EncryptionInfo", vec![4; 64]), ("EncryptedPackage", vec![7; 64])]));
    site.write(
        "n/locked.odt",
        zip(&[("content.xml", b"\x01\x02", 1), ("META-INF/manifest.xml", b"<manifest:encryption-data/>", 1)]),
    );
    site.write("n/bomb.odt", zip(&[("content.xml", &[b' '; 1 << 20], 520)]));
    site.write("n/hungry.html", "<p>x</p>".repeat(3_000_000));
    let server = site.configure(json!({ "extract_memory_mb": 100 })).serve();
    for (path, cause) in [
        ("cut.docx", "damaged"),
        ("garbled.pdf", "damaged"),
        ("locked.pdf", "encrypted"),
        ("locked.xlsx", "encrypted"),
        ("locked.odt", "encrypted"),
        ("bomb.odt", "too large"),
        ("hungry.html", if cfg!(target_os = "linux") { "extract_memory_mb" } else { "" }),
        ("scan.pdf", "no text"),
    ] {
        assert!(reason(&server, path).contains(cause), "{path}: {}", reason(&server, path));
        assert_eq!(server.find(path)[0], path);
    }
    assert!(reason(&server, "scan.png").contains("no text"));
    hit(&server, "report.docx", "walrus");
    assert_eq!((&server.source("n")["state"], &server.refresh()["files_read"]), (&json!("online"), &json!(0)));
}

fn extractors(server: &Server) -> Vec<u32> {
    let is_extractor = |pid: &u32| {
        let listed = std::process::Command::new("ps").args(["-o", "args=", "-p", &pid.to_string()]).output().unwrap();
        String::from_utf8_lossy(&listed.stdout).contains("extractor")
    };
    children(server.pid()).into_iter().filter(is_extractor).collect()
}

#[test]
fn a_parser_that_hangs_or_crashes_is_given_up_on_and_not_tried_again() {
    let site = site_with(&[]);
    site.write("n/endless.html", endless_page());
    let server = site.configure(json!({ "extract_timeout": 1 })).serve();
    assert!(reason(&server, "endless.html").contains("extract_timeout"));
    server.stop();

    // With no limit to save it, any second try would keep the source busy for good.
    site.write("n/copy.html", endless_page());
    site.rename("n/endless.html", "n/moved.html");
    let server = site.configure(json!({ "extract_timeout": 3600 })).serve();
    assert!(["copy.html", "moved.html"].iter().all(|path| reason(&server, path).contains("extract_timeout")));

    fs::remove_file(site.path("n/copy.html")).unwrap();
    server.post("/reindex?full=1&wait=1");
    eventually("a full reindex tries again", || !extractors(&server).is_empty());
    kill_process(Pid::from_raw(extractors(&server)[0] as i32).unwrap(), Signal::KILL).unwrap();
    server.settle();
    assert!(reason(&server, "moved.html").contains("crashed") && server.source("n")["state"] == "online");
}

#[test]
fn notes_never_wait_behind_documents() {
    let site = site_with(&[]);
    (0..8).for_each(|n| site.write(&format!("n/a{n}.html"), format!("{}{n}", endless_page())));
    (0..1000).for_each(|n| {
        site.write(&format!("n/pdf/{n}.pdf"), [sample("report.pdf"), format!("%{n}\n").into_bytes()].concat())
    });
    let server = site.start(&[]);
    eventually("the documents are queued", || {
        server.source("n")["progress"]["files_to_extract"].as_u64() > Some(900) && !extractors(&server).is_empty()
    });
    server.save("n", "saved", "okapi");
    site.write("n/edited.md", "okapi");
    server.refresh();
    assert_eq!(each(&server.search("okapi")["results"], "path").len(), 2);
    assert!(
        server.health()["rebuilding"] == true
            && server.search("okapi")["notices"].to_string().contains("still indexing")
    );
    let busy = extractors(&server);
    assert!(!busy.is_empty());
    drop(server);
    eventually("extractors end with their server", || !busy.iter().any(|&pid| alive(pid)));
}
