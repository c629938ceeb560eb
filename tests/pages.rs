//! PDF pages read as a viewer shows them. The files are written here, glyph by glyph.

use serde_json::json;

use crate::documents::{at, hit, reason, site_with};
use crate::readers::read;
use crate::seeing::assert_reads;

const HELVETICA: &str = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>";
/// A picture over the whole page.
const SCAN: &str = "q 595 0 0 842 0 0 cm /I Do Q ";

/// A PDF with `font` as `/F` and a picture as `/I`. Each page has its content, and more keys for its dictionary.
/// `extra` is the object number 5.
pub fn pdf_with(font: &str, pages: &[(&str, &str)], extra: &str) -> Vec<u8> {
    let kids: String = (0..pages.len()).map(|index| format!("{} 0 R ", 6 + index * 2)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{kids}]/Count {}>>", pages.len()),
        font.to_owned(),
        stream("/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8", "x"),
        stream("", extra),
    ];
    for (content, keys) in pages {
        let resources = "/Resources<</Font<</F 3 0 R>>/XObject<</I 4 0 R>>>>";
        let contents = objects.len() + 2;
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents {contents} 0 R{resources}{keys}>>"
        ));
        objects.push(stream("", content));
    }
    let size = objects.len() + 1;
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len()).into_bytes()
}

fn stream(keys: &str, content: &str) -> String {
    format!("<<{keys}/Length {}>>\nstream\n{content}\nendstream", content.len())
}

fn pdf(contents: &[&str]) -> Vec<u8> {
    pdf_with(HELVETICA, &contents.iter().map(|content| (*content, "")).collect::<Vec<_>>(), "")
}

fn text(x: impl std::fmt::Display, y: usize, text: &str) -> String {
    format!("BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n")
}

fn lines(x: usize, top: usize, lines: &[&str]) -> String {
    lines.iter().enumerate().map(|(index, line)| text(x, top - index * 13, line)).collect()
}

/// A table without lines, drawn one column after the other.
fn statement() -> String {
    let labels =
        ["Item", "Trade and other receivables", "Cash held at the bank and in hand", "Total of the current assets"];
    [
        lines(50, 500, &labels),
        lines(300, 500, &["2026", "1,204", "87", "1,291"]),
        lines(400, 500, &["2025", "990", "-15", "975"]),
    ]
    .concat()
}

const STATEMENT: &str = "| Item | 2026 | 2025 |\n|---|---|---|\n| Trade and other receivables | 1,204 | 990 |\n";

/// The statement in a frame with lines between its columns, and below it a paragraph.
pub fn ledger() -> Vec<u8> {
    let rules = "40 450 420 62 re S\n290 450 m 290 512 l S\n390 450 m 390 512 l S\n40 497 m 460 497 l S\n";
    pdf(&[&[
        rules,
        &statement(),
        &lines(50, 400, &["The figures are in thousands, and were checked", "by the board."]),
    ]
    .concat()])
}

#[test]
fn a_label_stays_with_its_numbers_however_the_page_is_turned() {
    assert_reads("a.pdf", ledger(), &[STATEMENT]);
    for (turn, rotate) in
        [("1 0 0 1 0 0", 0), ("0 1 -1 0 595 0", 90), ("-1 0 0 -1 595 842", 180), ("0 1 -1 0 595 0", 0)]
    {
        let page = format!("{turn} cm {}", statement());
        assert_reads("a.pdf", pdf_with(HELVETICA, &[(&page, &format!("/Rotate {rotate}"))], ""), &[STATEMENT]);
    }
}

#[test]
fn a_table_keeps_its_header_on_the_next_page() {
    let rest = [lines(50, 700, &["Loans", "Leases"]), lines(300, 700, &["55", "12"]), lines(400, 700, &["60", "14"])];
    let carried = "<!-- page 2 -->\n| Item | 2026 | 2025 |\n|---|---|---|\n| Loans | 55 | 60 |";
    assert_reads("a.pdf", pdf(&[&statement(), &rest.concat()]), &[carried]);
}

#[test]
fn columns_are_read_one_after_the_other() {
    let left = [
        "The pump house stands at the north",
        "end of the yard and is opened only",
        "when the river has risen above the",
    ];
    let right = [
        "second mark on the gauge, which the",
        "keeper reads every morning before",
        "he walks along the top of the dyke.",
    ];
    let by_column = lines(50, 700, &left) + &lines(300, 700, &right);
    let by_row: String =
        (0..3).map(|row| text(50, 700 - row * 13, left[row]) + &text(300, 700 - row * 13, right[row])).collect();
    for page in [by_column, by_row] {
        assert_reads("a.pdf", pdf(&[&page]), &[&left.join(" "), &right.join(" ")]);
    }
}

#[test]
fn overprints_spacing_watermarks_margins_and_actual_text_read_as_they_look() {
    let page = [
        text(50, 700, "Bold 1100"),
        text(50.3, 700, "Bold 1100"),
        format!("3 Tc {} 0 Tc ", text(50, 600, "ANNUAL REPORT")),
        "BT /F 60 Tf .7 .7 -.7 .7 30 560 Tm (DRAFT) Tj ET ".to_owned(),
        format!("/Span <</ActualText (Acme)>> BDC {} EMC ", text(50, 500, "xyz")),
        text(300, 12, "7733"),
    ];
    let file = [b"\xef\xbb\xbf\n".to_vec(), pdf(&[&page.concat(), &page[3]])].concat();
    let expected = "<!-- page 1 -->\n> Watermark: DRAFT\n\nBold 1100\n\nANNUAL REPORT\n\nAcme\n\n7733\n";
    assert_eq!(read("a.pdf", file).unwrap(), expected);
}

#[test]
fn vertical_lines_are_read_from_the_right() {
    let font = "<</Type/Font/Subtype/Type0/BaseFont/Song/Encoding/UniGB-UCS2-V/DescendantFonts[<</Type/Font\
                /Subtype/CIDFontType0/BaseFont/Song/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>";
    let hex = |line: &str| line.encode_utf16().map(|unit| format!("{unit:04X}")).collect::<String>();
    let page = format!(
        "BT /F 14 Tf 380 700 Td <{}> Tj 20 0 Td <{}> Tj ET",
        hex("的文件已放在中心"),
        hex("本年度各部已按照安排完成固定")
    );
    assert_reads("a.pdf", pdf_with(font, &[(&page, "")], ""), &["安排完成固定的文件已放在中心"]);
}

#[test]
fn form_values_and_comments_are_read() {
    let annotations = "/Annots[<</Subtype/Widget/FT/Tx/V(Walrus)/Rect[85 696 200 710]>>\
                       <</Subtype/Widget/FT/Btn/AS/Yes/Rect[36 596 48 610]>><</Subtype/Text/Contents(Too late)>>]";
    let drawn = "38 499 9 9 re S 38 499 m 47 508 l S 138 499 9 9 re S ";
    let page = [text(50, 700, "Name:"), text(50, 600, "Insured"), text(50, 500, "Paid"), text(150, 500, "Due")]
        .concat()
        + drawn;
    assert_reads(
        "a.pdf",
        pdf_with(HELVETICA, &[(&page, annotations)], ""),
        &["Name: Walrus", "☒ Insured", "☒ Paid ☐ Due", "> Comment: Too late"],
    );
}

#[test]
fn a_phrase_is_found_across_two_pages_and_their_margins() {
    let body = [
        "The pump house stands at the north end of the yard, and",
        "is opened only when the river has risen above the second",
    ];
    let first = lines(50, 150, &body) + &text(300, 30, "Page 1");
    let second = text(50, 810, "Dyke manual") + &lines(50, 740, &["mark on the gauge."]);
    let site = site_with(&[]);
    site.write("n/a.pdf", pdf(&[&first, &second]));
    let server = site.serve();
    let found = hit(&server, "a.pdf", "above the second mark on the gauge");
    assert_eq!(found["location"], "pages 1-2");
    assert!(at(&server, "a.pdf", &found["location"]).contains("Dyke manual"));
    assert_eq!(hit(&server, "a.pdf", "Dyke manual")["location"], "page 2");
}

#[test]
fn pages_that_are_not_read_are_named() {
    let stamped = SCAN.to_owned() + &text(400, 100, "Scanned with an app");
    let garbled = lines(50, 700, &["!\"#$%&'*+ ,-./0 123456+,789: ;<=>?@", "A#B$ C&D*E+ [F]^G` {H|}~ I;J<K="]);
    let site = site_with(&[]);
    site.write("n/a.pdf", pdf(&[&text(50, 700, "Walrus"), SCAN, &stamped, &garbled]));
    let [one, other] = ["Welcome", "Agenda"].map(|title| SCAN.to_owned() + &text(50, 500, title));
    site.write("n/slides.pdf", pdf(&[&one, &other]));
    let server = site.serve();
    let unread = json!("pages 2-3 are scans; page 4 has a garbled text layer");
    assert_eq!(hit(&server, "a.pdf", "walrus")["unread"], unread);
    let document = server.document("n", "a.pdf");
    assert_eq!((&document["unread"], &document["notice_details"][0]["code"]), (&unread, &json!("not_all_read")));
    assert!(!document["content"].to_string().contains("123456"));
    assert!(reason(&server, "a.pdf").contains("pages 2-3 are scans"));
    assert_eq!((reason(&server, "slides.pdf"), server.health()["cached_docs"].take()), (String::new(), json!(3)));
}

#[test]
fn a_file_that_is_attached_to_a_page_is_a_member() {
    let attached = "/Annots[<</Subtype/FileAttachment/FS<</F(terms.txt)/EF<</F 5 0 R>>>>>>]";
    let site = site_with(&[]);
    site.write("n/a.pdf", pdf_with(HELVETICA, &[(&text(50, 700, "Cover"), attached)], "walrus"));
    assert_eq!(site.serve().find("walrus"), ["a.pdf!/terms.txt"]);
}

#[test]
fn a_running_head_in_the_margin_makes_no_table_of_the_text_beside_it() {
    let prose = ["and so the shifts were changed for the whole of the winter as agreed"; 12];
    let page = [lines(60, 700, &prose), text(470, 700, "Shift work"), text(452, 687, "interventions")].concat();
    let read = assert_reads("a.pdf", pdf(&[&page]), &["as agreed and so the", "Shift work"]);
    assert!(!read.contains('|'), "{read}");
}
