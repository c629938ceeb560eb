//! OCR, stated encodings, and what a new extractor does with the text of an earlier one.

use serde_json::{Value, json};

use crate::documents::{hit, reason, sample, site_with, zip};
use crate::harness::{Server, Site, eventually};
use crate::originals::{assert_near, marked};

/// Where the tesseract command finds the word in english.png.
const WALRUS: [u32; 4] = [221, 219, 319, 244];

fn read_scans_with(ocr: Value, samples: &[&str]) -> (Site, Server) {
    let site = site_with(samples);
    let server = site.configure(json!({ "ocr": ocr })).serve();
    assert!(server.find("固定资产").is_empty());
    site.admin(&["config", "set", "sources.n.ocr", "true"]).ok();
    (site, server)
}

fn scanned_ofd() -> Vec<u8> {
    let resources = r#"<Res BaseLoc="Res"><MultiMedia ID="7"><MediaFile>a.png</MediaFile></MultiMedia></Res>"#;
    zip(&[
        ("OFD.xml", b"<OFD><DocRoot>Doc/Document.xml</DocRoot></OFD>", 1),
        ("Doc/Document.xml", br#"<Document><DocumentRes>R.xml</DocumentRes><Page BaseLoc="1.xml"/></Document>"#, 1),
        ("Doc/R.xml", resources.as_bytes(), 1),
        ("Doc/1.xml", br#"<Page><ImageObject ResourceID="7" Boundary="0 0 210 297"/></Page>"#, 1),
        ("Doc/Res/a.png", &sample("scan.png"), 1),
    ])
}

#[test]
#[ignore = "needs tesseract"]
fn tesseract_reads_scans_pictures_and_members() {
    let (site, server) = read_scans_with(json!({ "engine": "tesseract" }), &["scan.pdf", "scan.png", "english.png"]);
    site.write("n/a.zip", zip(&[("scan.pdf", &[sample("scan.pdf"), b"%".to_vec()].concat(), 1)]));
    eventually("OCR has read all three", || server.find("\"盘点记录\"").len() == 3);
    assert_eq!(hit(&server, "scan.pdf", "盘点记录")["location"], "page 1");
    eventually("OCR has read the English one", || server.find("\"walrus approved\"") == ["english.png"]);
    site.admin(&["source", "edit", "n", "--downloads"]).ok();
    assert_near(marked(&server, "english.png", "size=1654&mark=walrus"), WALRUS, 12);
    assert!(marked(&server, "scan.pdf", "mark=%E7%9B%98%E7%82%B9").is_some());
    site.write("n/scan.ofd", scanned_ofd());
    eventually("OCR has read the OFD file", || server.find("\"盘点记录\"").contains(&"scan.ofd".to_owned()));
    site.rename("n/scan.pdf", "n/moved.pdf");
    server.refresh();
    server.settle();
    hit(&server, "moved.pdf", "盘点记录");
}

#[test]
#[ignore = "needs the folder of PP-OCR's models in YMEM_TEST_OCR_MODELS"]
fn the_models_read_each_page_of_a_tiff_file_however_it_is_turned() {
    let folder = std::env::var("YMEM_TEST_OCR_MODELS").unwrap();
    let [detector, recognizer] = ["det", "rec"].map(|kind| format!("{folder}/PP-OCRv6_{kind}_small.onnx"));
    let ocr = json!({ "engine": "models", "detector": detector, "recognizer": recognizer });
    let (site, server) = read_scans_with(ocr, &["turned.tif"]);
    while reason(&server, "turned.tif").contains("set ocr") && server.health()["warnings"] == json!([]) {
        std::thread::sleep(std::time::Duration::from_millis(500));
    }
    let content = server.document("n", "turned.tif")["content"].take();
    assert_eq!(content, "<!-- page 1 -->\n固定资产盘点\n\n<!-- page 2 -->\nWalrus approved\n");
    site.write("n/english.png", sample("english.png"));
    site.admin(&["source", "edit", "n", "--downloads"]).ok();
    server.refresh();
    assert_near(marked(&server, "english.png", "size=827&mark=walrus"), WALRUS.map(|edge| edge / 2), 16);
}

#[test]
fn scans_wait_with_a_warning_while_the_model_cannot_be_used() {
    let ocr = json!({ "engine": "models", "detector": "../n/note.md", "recognizer": "../n/note.md" });
    let (_site, server) = read_scans_with(ocr, &["scan.pdf"]);
    eventually("the warning is there", || server.health()["warnings"].to_string().contains("check ocr.detector"));
    assert!(reason(&server, "scan.pdf").contains("it is a scan"));
}

#[test]
fn a_guessed_encoding_is_named_until_the_source_states_one() {
    let site = site_with(&[]);
    site.write("n/a.csv", b"Item,Price\nNut,\xa311.50\n");
    site.write("n/a.txt", b"Nut \xa311.50\n");
    let server = site.serve();
    for path in ["a.csv", "a.txt"] {
        let notice = server.document("n", path)["notices"][0].to_string();
        assert!(notice.contains("was guessed") && notice.contains("set encoding"), "{notice}");
    }
    assert_eq!(server.document("n", "note.md")["notices"], json!([]));

    site.admin(&["config", "set", "sources.n.encoding", "latin1"]).ok();
    for path in ["a.csv", "a.txt"] {
        eventually("the file is read again", || server.document("n", path)["notices"] == json!([]));
        assert!(server.document("n", path)["content"].to_string().contains("£11.50"));
    }
    server
        .call("replace", json!({ "source": "n", "path": "a.txt", "old_string": "£11.50", "new_string": "£12 or ¥90" }));
    assert_eq!(std::fs::read(site.path("n/a.txt")).unwrap(), b"Nut \xa312 or \xa590\n");
}

/// Makes the store look as if an earlier extractor had read `note.md`'s text out of `path`, with this `method`.
fn pretend_earlier_text(site: &Site, path: &str, method: u32) {
    let source = std::fs::read_dir(site.path(".ymem/data/sources")).unwrap().next().unwrap().unwrap().path();
    let store = rusqlite::Connection::open(source.join("store.db")).unwrap();
    let [own, note] = [path, "note.md"].map(|name| format!("(SELECT text FROM files WHERE name = '{name}')"));
    let code = method << 16 | 4;
    let changes = format!(
        "DELETE FROM blocks WHERE id >> 24 = {own};
         INSERT INTO blocks SELECT {own} << 24, 0, 0, data FROM blocks WHERE id = {note} << 24;
         UPDATE texts SET extractor = {code}, problem = NULL, bytes = 12, chars = 12 WHERE id = {own};
         UPDATE files SET read_by = {code}, has_text = 1 WHERE name = '{path}';"
    );
    store.execute_batch(&changes).unwrap();
}

#[test]
fn a_new_extractor_replaces_earlier_text_only_with_text() {
    let site = site_with(&["report.docx", "scan.pdf"]);
    site.write("n/cut.docx", &sample("report.docx")[..2000]);
    site.serve().stop();
    for (path, method) in [("report.docx", 1), ("cut.docx", 1), ("scan.pdf", 5)] {
        pretend_earlier_text(&site, path, method);
    }
    let has_earlier_text = |server: &Server| {
        ["report.docx", "cut.docx", "scan.pdf"].map(|path| server.document("n", path)["content"] == "a plain note")
    };
    site.rename("n", "away");
    let server = site.serve();
    assert_eq!(has_earlier_text(&server), [true; 3]);
    site.rename("away", "n");
    server.refresh();
    server.settle();
    assert_eq!(has_earlier_text(&server), [false, true, true]);
    assert_eq!(server.refresh()["files_read"], 0);
}
