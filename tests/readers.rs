//! The document readers on their own: their limits, and files that once made one panic or fill the memory.

use ymem_extract::Options;

use crate::documents::{compound_file, zip};

/// A file's text, or the reason that it would be listed with.
pub fn read(name: &str, file: impl AsRef<[u8]>) -> Result<String, String> {
    let bytes = file.as_ref();
    let extracted = ymem_extract::extract(bytes, &Options::of(name, bytes, None));
    extracted.map(|extracted| extracted.text).map_err(|problem| problem.to_string())
}

const TOO_MUCH_TEXT: &str =
    "too large: as Markdown its text is over 100 MB, the limit for one file; split it into smaller files";

#[test]
#[ignore = "takes half a minute without optimisation"]
fn a_csv_file_whose_table_is_too_long_names_the_limit_on_text() {
    // The file is under the 100 MB of max_file_mb, but a table needs 3 bytes for each comma.
    let row = vec!["x".repeat(19); 50].join(",") + "\n";
    let file = row.repeat(96 * 1024 * 1024 / row.len());
    assert_eq!(read("large.csv", file).err().as_deref(), Some(TOO_MUCH_TEXT));
}

#[test]
fn an_archive_that_inflates_too_far_names_the_limit() {
    let mut file = zip(&[("content.xml", b"<a/>", 1)]);
    // The archive's directory has an entry's inflated size 24 bytes after its signature.
    let entry = file.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    file[entry + 24..entry + 28].copy_from_slice(&(513_u32 << 20).to_le_bytes());
    let reason = "too large: it inflates to over 512 MB, the limit for an archive; split it into smaller files";
    assert_eq!(read("a.odt", file).unwrap_err(), reason);
}

#[test]
fn a_limit_of_the_office_reader_is_named_with_its_value() {
    let target = "x".repeat(100_000);
    let links = format!(r#"<Relationships><Relationship Id="r" Type="t" Target="{target}"/></Relationships>"#);
    let file = zip(&[
        ("[Content_Types].xml", b"<Types/>", 1),
        ("_rels/.rels", links.as_bytes(), 1),
        ("xl/workbook.xml", b"<workbook/>", 1),
    ]);
    let reason = read("a.xlsx", file).unwrap_err();
    assert!(reason.starts_with("too large: "), "{reason}");
    assert!(reason.contains("100000 bytes; the limit is "), "{reason}");
    assert!(reason.ends_with("; split it into smaller files"), "{reason}");
}

#[test]
fn the_manual_has_the_limits_that_the_reasons_name() {
    let manual = include_str!("../docs/formats.md");
    assert!(manual.contains("| An archive, inflated | 512 MB |"));
    assert!(manual.contains("| Text from one file, as Markdown | 100 MB |"));
}

#[test]
fn repeats_in_an_open_document_sheet_cannot_fill_the_memory() {
    let cells = r#"<table-cell number-columns-repeated="1000"><p>x</p></table-cell>"#.repeat(1000);
    let row = format!(r#"<table-row number-rows-repeated="1000">{cells}</table-row>"#);
    let content = format!("<document><body><spreadsheet><table>{row}</table></spreadsheet></body></document>");
    assert_eq!(read("a.ods", zip(&[("content.xml", content.as_bytes(), 1)])).unwrap_err(), TOO_MUCH_TEXT);
}

#[test]
fn every_repeat_of_an_open_document_row_or_cell_is_read() {
    let row = r#"<table-row number-rows-repeated="1500"><table-cell><p>7</p></table-cell></table-row>"#;
    let cell = r#"<table-row><table-cell number-columns-repeated="1500"><p>7</p></table-cell></table-row>"#;
    for rows in [row, cell] {
        let header = "<table-row><table-cell><p>Count</p></table-cell></table-row>";
        let content =
            format!("<document><body><spreadsheet><table>{header}{rows}</table></spreadsheet></body></document>");
        let text = read("a.ods", zip(&[("content.xml", content.as_bytes(), 1)])).unwrap();
        assert!(text.matches(" 7 ").count() >= 1500);
    }
}

/// A workbook with this XML as its one sheet.
pub fn xlsx(sheet: &str) -> Vec<u8> {
    let relationship = |kind: &str, target: &str| {
        let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        format!(r#"<Relationships><Relationship Id="r" Type="{kinds}/{kind}" Target="{target}"/></Relationships>"#)
    };
    let types = r#"<Types><Default Extension="xml" ContentType="application/xml"/></Types>"#;
    let workbook = r#"<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">
        <sheets><sheet name="S" sheetId="1" r:id="r"/></sheets></workbook>"#;
    zip(&[
        ("[Content_Types].xml", types.as_bytes(), 1),
        ("_rels/.rels", relationship("officeDocument", "xl/workbook.xml").as_bytes(), 1),
        ("xl/workbook.xml", workbook.as_bytes(), 1),
        ("xl/_rels/workbook.xml.rels", relationship("worksheet", "sheet.xml").as_bytes(), 1),
        ("xl/sheet.xml", sheet.as_bytes(), 1),
    ])
}

#[test]
fn cells_in_a_far_column_cannot_fill_the_memory() {
    let excel_2003 = |count: usize| {
        let rows = r#"<Row><Cell><Data>a</Data></Cell><Cell Index="16384"><Data>b</Data></Cell></Row>"#.repeat(count);
        format!(r#"<?xml version="1.0"?><Workbook><Worksheet>{rows}</Worksheet></Workbook>"#)
    };
    let excel = |count: usize| {
        let row = |n| format!(r#"<row r="{n}"><c r="A{n}"><v>1</v></c><c r="XFD{n}"><v>2</v></c></row>"#);
        let rows: String = (1..=count).map(row).collect();
        xlsx(&format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"))
    };
    assert!(read("a.xls", excel_2003(1)).unwrap().contains("|  | b |"));
    assert!(read("a.xlsx", excel(1)).unwrap().contains("|  | 2 |"));
    assert_eq!(read("a.xls", excel_2003(20_000)).unwrap_err(), TOO_MUCH_TEXT);
    assert_eq!(read("a.xlsx", excel(20_000)).unwrap_err(), TOO_MUCH_TEXT);
}

#[test]
fn row_numbers_stop_where_they_can_still_be_counted_on_from() {
    let cell = "<Cell><Data>walrus</Data></Cell>";
    let rows = format!(r#"<Row Index="{}">{cell}</Row><Row>{cell}</Row>"#, usize::MAX);
    let file = format!(r#"<?xml version="1.0"?><Workbook><Worksheet>{rows}</Worksheet></Workbook>"#);
    assert_eq!(read("a.xls", file).unwrap(), "<!-- row 2147483647 -->\n| walrus |\n|---|\n| walrus |\n");
}

#[test]
fn an_outlook_body_that_is_shorter_than_its_header_says_is_damaged() {
    let message = |body: &[u8]| {
        compound_file(&[("__properties_version1.0", vec![0; 32]), ("__substg1.0_10090102", body.to_vec())])
    };
    // The header has the stream's size, the text's size, the kind of packing and a checksum.
    assert_eq!(read("a.msg", message(b"\x0e\0\0\0\x02\0\0\0MELA\0\0\0\0hi")).unwrap(), "hi\n");
    for body in [&b"\x0e\0\0\0\x03\0\0\0MELA\0\0\0\0hi"[..], b"\x01\0\0\0x"] {
        assert_eq!(read("a.msg", message(body)).unwrap_err(), "damaged: its body is cut short");
    }
}

#[test]
fn nested_rows_cannot_multiply_their_text_without_bound() {
    let nested = |depth: usize| {
        let rows = format!("{}<Cell><Data>walrus</Data></Cell>{}", "<Row>".repeat(depth), "</Row>".repeat(depth));
        format!(r#"<?xml version="1.0"?><Workbook><Worksheet>{rows}</Worksheet></Workbook>"#)
    };
    // Four other elements are around the rows or inside them.
    assert!(read("a.xls", nested(252)).unwrap().contains("walrus"));
    assert_eq!(read("a.xls", nested(253)).unwrap_err(), "damaged: its XML nests over 256 deep");
}

#[test]
fn a_damaged_header_note_or_comment_is_said_to_be_left_out() {
    let link = |kind: &str, target: &str| {
        format!(r#"<Relationships><Relationship Id="x" Type="t/{kind}" Target="{target}"/></Relationships>"#)
    };
    let unread = |name: &str, file: Vec<u8>| {
        let extracted = ymem_extract::extract(&file, &Options::of(name, &file, None)).unwrap();
        ymem_model::Unread::sentence(&extracted.unread)
    };
    let document = zip(&[
        ("word/document.xml", b"<document><body><p><r><t>Terms</t></r></p></body></document>", 1),
        ("word/_rels/document.xml.rels", link("header", "broken.xml").as_bytes(), 1),
        ("word/broken.xml", b"<hdr>R & D</hdr>", 1),
    ]);
    assert!(unread("a.docx", document).starts_with("word/broken.xml is not read"));
    for kind in ["notesSlide", "comments"] {
        let list =
            br#"<presentation xmlns:r="urn:relationships"><sldIdLst><sldId r:id="x"/></sldIdLst></presentation>"#;
        let slides = zip(&[
            ("ppt/presentation.xml", list, 1),
            ("ppt/_rels/presentation.xml.rels", link("slide", "slide.xml").as_bytes(), 1),
            ("ppt/slide.xml", b"<sld><sp><txBody><p><r><t>Plan</t></r></p></txBody></sp></sld>", 1),
            ("ppt/_rels/slide.xml.rels", link(kind, "broken.xml").as_bytes(), 1),
            ("ppt/broken.xml", b"<notes>R & D</notes>", 1),
        ]);
        assert!(unread("a.pptx", slides).starts_with("ppt/broken.xml is not read"), "{kind}");
    }
}
