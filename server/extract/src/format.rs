//! Detects a file's format from its content. The extension mainly decides how plain text is interpreted.

use std::io::Cursor;

use ymem_markdown::Result;
use ymem_model::Problem;
use ymem_office::{CompoundFile, Format as Office, Package};

use crate::archives::Archive;
use crate::names::{COMPOUND_FILE, Method, PDF, RTF, ZIP, has_document_signature, is_editable_name};

/// Whether a file with this name and content is plain text that a tool may change.
pub fn is_editable(path: &str, bytes: &[u8]) -> bool {
    is_editable_name(path) && !has_document_signature(bytes)
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Format {
    Pdf,
    Office(Office),
    Ofd,
    Epub,
    Visio,
    MindMap,
    DrawIo,
    Outlook,
    Mail,
    Archive(Archive),
    Image,
    Html,
    Xml,
    Json,
    Subtitles,
    Delimited,
    Text,
}

impl Format {
    pub fn of(bytes: &[u8], method: Method) -> Result<Self> {
        let head = &bytes[..bytes.len().min(2048)];
        let starts = |signatures: &[&[u8]]| signatures.iter().any(|signature| bytes.starts_with(signature));
        let may_be_pdf = matches!(method, Method::Document | Method::Ocr);
        Ok(if let Some(archive) = Archive::of(bytes).filter(|_| method == Method::Archive) {
            Self::Archive(archive)
        } else if starts(&[ZIP]) {
            Self::of_package(&Package::open(bytes)?)?
        } else if starts(&[COMPOUND_FILE]) {
            Self::of_compound_file(bytes)?
        } else if starts(&[PDF]) || (may_be_pdf && head.windows(PDF.len()).any(|window| window == PDF)) {
            Self::Pdf
        } else if head.trim_ascii_start().starts_with(RTF) {
            Self::Office(Office::Rtf)
        } else if starts(&[b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF8", b"RIFF"])
            || (starts(&[b"BM"]) && head.contains(&0))
        {
            Self::Image
        } else {
            // The body of a message may be binary.
            let blank_line = head.windows(3).position(|own| own == b"\n\r\n" || own.starts_with(b"\n\n"));
            let head = blank_line.filter(|_| method == Method::Mail).map_or(head, |end| &head[..end]);
            Self::of_text(ymem_text::decode(head).as_deref(), method, bytes)?
        })
    }

    fn of_package(package: &Package<'_>) -> Result<Self> {
        let kinds = [("META-INF/container.xml", Self::Epub), ("OFD.xml", Self::Ofd), ("visio/", Self::Visio)];
        let own = kinds.into_iter().find(|(prefix, _)| package.has(prefix)).map(|(_, format)| format);
        // An older mind map has a `content.xml`, as OpenDocument has.
        let is_mind_map = package.has("content.json")
            || (!package.has("mimetype")
                && package.text("content.xml").is_ok_and(|text| text.contains("<xmap-content")));
        let office = || Office::of_package(package).map(Self::Office);
        own.or(is_mind_map.then_some(Self::MindMap)).or_else(office).ok_or(Problem::Archive)
    }

    fn of_compound_file(bytes: &[u8]) -> Result<Self> {
        let file = CompoundFile::new(Cursor::new(bytes)).map_err(Problem::damaged)?;
        match Office::of_compound_file(&file) {
            _ if file.has_root_entry("EncryptedPackage") => Err(Problem::Encrypted),
            Some(format) => Ok(Self::Office(format)),
            None if file.has_root_entry("__properties_version1.0") => Ok(Self::Outlook),
            None => Err(Problem::damaged("it holds no document that ymem reads")),
        }
    }

    /// Detects the format of a file that has no known signature. It looks at the content, because web applications
    /// export HTML, XML, MIME and tab-separated text under the extensions .xls and .doc.
    fn of_text(head: Option<&str>, method: Method, bytes: &[u8]) -> Result<Self> {
        // Excel 2 to 4 wrote bare records, with no compound file around them.
        if method == Method::Table && matches!(bytes, [0x09, 0x00 | 0x02 | 0x04 | 0x08, 0x04..=0x10, 0x00, ..]) {
            return Ok(Self::Office(Office::Xls));
        }
        let head = head.filter(|_| method != Method::Archive);
        let head = head.ok_or_else(|| Problem::damaged("its content is in no format that ymem reads"))?;
        let head = head.trim_start().to_lowercase();
        let is_markup = head.starts_with('<');
        let has_any = |tags: &[&str]| is_markup && tags.iter().any(|tag| head.contains(tag));
        let is_html = has_any(&["<html", "<!doctype html", "<table", "<body", "<meta", "<p>", "<div"]);
        let is_office_xml = has_any(&["<workbook", "<office:document", "<w:worddocument"]);
        Ok(match method {
            Method::Mail => Self::Mail,
            _ if head.starts_with("mime-version:") => Self::Mail,
            Method::Page => Self::Html,
            Method::Structured if has_any(&["<mxfile", "<mxgraphmodel"]) => Self::DrawIo,
            Method::Structured if head.starts_with('{') => Self::Json,
            Method::Structured => Self::Subtitles,
            _ if is_html && !is_office_xml => Self::Html,
            _ if is_office_xml || head.starts_with("<?xml") => Self::Xml,
            Method::Table => Self::Delimited,
            _ => Self::Text,
        })
    }
}
