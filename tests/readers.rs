//! The document readers on their own: their limits, and files that once made one panic or fill the memory.

use ymem_extract::Method;

use crate::documents::zip;

/// A file's text, or the reason that it would be listed with.
fn read(name: &str, file: impl AsRef<[u8]>) -> Result<String, String> {
    let bytes = file.as_ref();
    ymem_extract::extract(bytes, Method::of(name, bytes)).map_err(|problem| problem.to_string())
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
        ("word/document.xml", b"<document/>", 1),
    ]);
    let reason = read("a.docx", file).unwrap_err();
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
