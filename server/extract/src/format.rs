//! Detects a file's format from its content. The extension mainly decides how plain text is interpreted.

use std::io::Cursor;

use office_oxide::DocumentFormat;
use office_oxide::cfb::CfbReader;
use ymem_model::Problem;
use ymem_text::Syntax;

use crate::Result;
use crate::archive::Archive;

/// Changes whenever the same bytes would give other text, so that files are read again.
const VERSION: u32 = 4;

const MARKDOWN: &[&str] = &["md", "markdown", "mdx"];
const PLAIN: &[&str] = &["txt", "text", "rst", "org", "adoc", "json", "yaml", "yml", "toml", "log"];
const TABLES: &[&str] = &["csv", "tsv", "xls", "xlsx", "xlsm", "ods"];
const PAGES: &[&str] = &["html", "htm", "xhtml"];
const MAIL: &[&str] = &["eml", "mht", "mhtml"];
const DOCUMENTS: &[&str] =
    &["pdf", "doc", "docx", "docm", "ppt", "pptx", "pptm", "pps", "ppsx", "odt", "odp", "rtf", "epub", "msg"];
const IMAGES: &[&str] = &["png", "jpg", "jpeg", "tif", "tiff", "bmp", "webp"];

const ZIP: &[u8] = b"PK\x03\x04";
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
const RTF: &[u8] = b"{\\rtf";
const PDF: &[u8] = b"%PDF-";

/// The extensions that are indexed when the config sets no `extensions`. Images are indexed too if OCR is on.
pub fn default_extensions() -> impl Iterator<Item = &'static str> {
    [MARKDOWN, PLAIN, TABLES, PAGES, MAIL, DOCUMENTS].into_iter().flatten().copied()
}

/// A path's extension, in lower case and without the dot.
pub fn extension(path: &str) -> Option<String> {
    let (stem, extension) = path.rsplit('/').next()?.rsplit_once('.')?;
    (!stem.is_empty()).then(|| extension.to_lowercase())
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    extension(path).is_some_and(|extension| extensions.contains(&extension.as_str()))
}

pub fn is_image(path: &str) -> bool {
    has_extension(path, IMAGES)
}

/// Whether a file with this name and content is plain text that a tool may change.
pub fn is_editable(path: &str, bytes: &[u8]) -> bool {
    (Method::by_name(path) == Method::Text || has_extension(path, &["csv", "tsv"]))
        && Method::of("", bytes) == Method::Text
}

/// How the text stored for `path` is structured, given the [`Method::code`] that it was stored with.
pub fn syntax(path: &str, code: u32) -> Syntax {
    match Method::from_code(code) {
        Some(Method::Text) if has_extension(path, MARKDOWN) => Syntax::Markdown,
        Some(Method::Text) => Syntax::Plain,
        _ => Syntax::Extracted,
    }
}

/// How a file is read. The same bytes and method always give the same text. The variants' numbers are saved in the
/// store, so they must not change.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Method {
    /// The text is the file itself, so it can be edited.
    Text = 0,
    Document = 1,
    /// `Table`, `Page` and `Mail` work like `Document`, but read plain text as a table, a web page or a message.
    Table = 2,
    Page = 3,
    Mail = 4,
    Ocr = 5,
}

impl Method {
    const ALL: [Self; 6] = [Self::Text, Self::Document, Self::Table, Self::Page, Self::Mail, Self::Ocr];
    const VERSION_BITS: u32 = 16;

    /// Chooses the method by extension alone. A file with an unknown extension is read as plain text.
    pub fn by_name(path: &str) -> Self {
        let lists = [
            (TABLES, Self::Table),
            (PAGES, Self::Page),
            (MAIL, Self::Mail),
            (DOCUMENTS, Self::Document),
            (IMAGES, Self::Document),
        ];
        let extension = extension(path).unwrap_or_default();
        lists.into_iter().find(|(list, _)| list.contains(&extension.as_str())).map_or(Self::Text, |(_, method)| method)
    }

    pub fn of(path: &str, bytes: &[u8]) -> Self {
        match Self::by_name(path) {
            _ if bytes.is_empty() => Self::Text,
            Self::Text if [ZIP, COMPOUND_FILE, RTF, PDF].iter().any(|magic| bytes.starts_with(magic)) => Self::Document,
            method => method,
        }
    }

    /// Packs this method and the extractor's version into one number, which is never 0.
    pub fn code(self) -> u32 {
        (self as u32) << Self::VERSION_BITS | VERSION
    }

    /// The method in a number made by [`Method::code`], whichever version of the extractor made it.
    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.get((code >> Self::VERSION_BITS) as usize).copied()
    }

    pub fn is_current(code: u32) -> bool {
        code % (1 << Self::VERSION_BITS) == VERSION
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Format {
    Pdf,
    Office(DocumentFormat),
    OpenDocument,
    Epub,
    Outlook,
    Rtf,
    Image,
    Html,
    Xml,
    Mail,
    Delimited,
    Text,
}

impl Format {
    pub fn of(bytes: &[u8], method: Method) -> Result<Self> {
        let head = &bytes[..bytes.len().min(2048)];
        let starts = |magics: &[&[u8]]| magics.iter().any(|magic| bytes.starts_with(magic));
        Ok(if method == Method::Text {
            Self::Text
        } else if starts(&[ZIP]) {
            Self::of_archive(bytes)?
        } else if starts(&[COMPOUND_FILE]) {
            Self::of_compound_file(bytes)?
        } else if starts(&[PDF]) || (method == Method::Document && head.windows(PDF.len()).any(|window| window == PDF))
        {
            Self::Pdf
        } else if starts(&[RTF]) {
            Self::Rtf
        } else if starts(&[b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF8", b"RIFF"])
            || (starts(&[b"BM"]) && head.contains(&0))
        {
            Self::Image
        } else {
            Self::of_text(ymem_text::decode(head).as_deref(), method, bytes)?
        })
    }

    fn of_archive(bytes: &[u8]) -> Result<Self> {
        let archive = Archive::open(bytes)?;
        let kinds = [
            ("META-INF/container.xml", Self::Epub),
            ("content.xml", Self::OpenDocument),
            ("word/", Self::Office(DocumentFormat::Docx)),
            ("xl/", Self::Office(DocumentFormat::Xlsx)),
            ("ppt/", Self::Office(DocumentFormat::Pptx)),
        ];
        let found = kinds.into_iter().find(|(prefix, _)| archive.has(prefix));
        found.map(|(_, format)| format).ok_or(Problem::Archive)
    }

    fn of_compound_file(bytes: &[u8]) -> Result<Self> {
        let file = CfbReader::new(Cursor::new(bytes)).map_err(Problem::damaged)?;
        let kinds = [
            ("WordDocument", Self::Office(DocumentFormat::Doc)),
            ("Workbook", Self::Office(DocumentFormat::Xls)),
            ("Book", Self::Office(DocumentFormat::Xls)),
            ("PowerPoint Document", Self::Office(DocumentFormat::Ppt)),
            ("__properties_version1.0", Self::Outlook),
        ];
        match kinds.into_iter().find(|(stream, _)| file.has_root_entry(stream)) {
            Some((_, format)) => Ok(format),
            None if file.has_root_entry("EncryptedPackage") => Err(Problem::Encrypted),
            None => Err(Problem::damaged("it holds no document that ymem reads")),
        }
    }

    /// Detects the format of a file that has no known signature. It looks at the content, because web applications
    /// export HTML, XML, MIME and tab-separated text under the extensions .xls and .doc.
    fn of_text(head: Option<&str>, method: Method, bytes: &[u8]) -> Result<Self> {
        // Excel 2 to 4 wrote bare records, with no compound file around them.
        if method == Method::Table && matches!(bytes, [0x09, 0x00 | 0x02 | 0x04 | 0x08, 0x04..=0x10, 0x00, ..]) {
            return Ok(Self::Office(DocumentFormat::Xls));
        }
        let head = head
            .ok_or_else(|| Problem::damaged("its content is in no format that ymem reads"))?
            .trim_start()
            .to_lowercase();
        let is_markup = head.starts_with('<');
        Ok(match method {
            Method::Mail => Self::Mail,
            _ if head.starts_with("mime-version:") => Self::Mail,
            Method::Page => Self::Html,
            _ if is_markup
                && ["<html", "<!doctype html", "<table", "<body", "<meta", "<p>", "<div"]
                    .iter()
                    .any(|tag| head.contains(tag))
                && !head.contains("<workbook") =>
            {
                Self::Html
            }
            _ if head.starts_with("<?xml") => Self::Xml,
            Method::Table => Self::Delimited,
            _ => Self::Text,
        })
    }
}
