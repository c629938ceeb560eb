//! What a file's name says: whether it is indexed, and how it is read.

use ymem_text::Syntax;

/// Changes whenever the same bytes would give other text, so that files are read again.
const VERSION: u32 = 7;

// Each list has extensions with a space between them. Those of the first kind name notes and documents: `save` takes a
// name with one of them as it is, and adds `.md` to any other. Programs rely on that, so these lists do not grow.
const MARKDOWN: &str = "md markdown mdx";
const PLAIN: &str = "txt text rst org adoc json yaml yml toml log";
const TABLES: &str = "csv tsv xls xlsx xlsm ods";
const PAGES: &str = "html htm xhtml";
const MAIL: &str = "eml mht mhtml";
const DOCUMENTS: &str = "pdf doc docx docm ppt pptx pptm pps ppsx odt odp rtf epub msg";

const MORE_TABLES: &str = "et ett xlsb xlt xltx xltm ots fods";
const MORE_DOCUMENTS: &str = "wps wpt dps dpt dot dotx dotm pot potx potm ppsm ott otp odg fodt fodp ofd vsdx xmind";
/// Text files that are read as what they stand for. A tool may still edit their own text.
const STRUCTURED: &str = "drawio canvas ipynb srt vtt ass ssa";
const ARCHIVES: &str = "zip tar tgz gz 7z rar";
const CODE: &str = "c h cc cpp cxx hh hpp cs go rs java kt kts scala swift m mm py r jl rb php pl pm lua dart js jsx mjs \
                    cjs ts tsx vue svelte css scss less sql proto graphql sh bash zsh ps1 bat cmd vb vbs bas pas f90 asm \
                    v sv vhd hs ml ex exs erl clj groovy tex cmake";
/// These are read only where the config names them.
const MAILBOXES: &str = "mbox pst";
const IMAGES: &str = "png jpg jpeg tif tiff bmp webp";

/// The extensions that are indexed when the config sets no `extensions`. Images are indexed too if OCR is on.
pub fn default_extensions() -> impl Iterator<Item = &'static str> {
    let lists =
        [MARKDOWN, PLAIN, TABLES, PAGES, MAIL, DOCUMENTS, MORE_TABLES, MORE_DOCUMENTS, STRUCTURED, ARCHIVES, CODE];
    lists.into_iter().flat_map(str::split_whitespace)
}

/// A path's extension, in lower case and without the dot.
pub fn extension(path: &str) -> Option<String> {
    let (stem, extension) = path.rsplit('/').next()?.rsplit_once('.')?;
    (!stem.is_empty()).then(|| extension.to_lowercase())
}

fn is_among(extension: &str, lists: &[&str]) -> bool {
    lists.iter().flat_map(|list| list.split(' ')).any(|known| known == extension)
}

fn has_extension(path: &str, lists: &[&str]) -> bool {
    extension(path).is_some_and(|extension| is_among(&extension, lists))
}

pub fn is_image(path: &str) -> bool {
    has_extension(path, &[IMAGES])
}

pub fn is_note_or_document(path: &str) -> bool {
    has_extension(path, &[MARKDOWN, PLAIN, TABLES, PAGES, MAIL, DOCUMENTS])
}

/// Whether a file of this name is text that a tool may change, if its content is text too.
pub(crate) fn is_editable_name(path: &str) -> bool {
    // Graphviz and gettext use the extensions of Office's old templates.
    Method::by_name(path) == Method::Text || has_extension(path, &["csv tsv dot pot", STRUCTURED])
}

/// Splits the path of a member, such as `mail.eml!/quote.xlsx`, into that of its outermost container and the rest.
/// A folder whose name merely ends in `!` is no container.
pub fn split_member(path: &str) -> Option<(&str, &str)> {
    let mut splits = path.match_indices("!/").map(|(at, mark)| (&path[..at], &path[at + mark.len()..]));
    splits.find(|(container, _)| Method::by_name(container) != Method::Text || has_extension(container, &[PLAIN]))
}

/// How the text stored for `path` is structured, given the code that it was stored with.
pub fn syntax(path: &str, code: u32) -> Syntax {
    match Method::from_code(code) {
        Some(Method::Text) if has_extension(path, &[MARKDOWN]) => Syntax::Markdown,
        Some(Method::Text) => Syntax::Plain,
        _ => Syntax::Extracted,
    }
}

/// How a file is read. The variants' numbers are saved in the store, so they must not change.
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
    /// The file is unpacked, even if it is a zip file that looks like a document.
    Archive = 6,
    /// Plain text is read as a diagram, a notebook or subtitles.
    Structured = 7,
}

impl Method {
    const ALL: [Self; 8] =
        [Self::Text, Self::Document, Self::Table, Self::Page, Self::Mail, Self::Ocr, Self::Archive, Self::Structured];

    /// Chooses the method by extension alone. A file with an unknown extension is read as plain text.
    pub fn by_name(path: &str) -> Self {
        let methods: [(&[&str], Self); 7] = [
            (&[MARKDOWN], Self::Text),
            (&[TABLES, MORE_TABLES], Self::Table),
            (&[PAGES], Self::Page),
            (&[MAIL], Self::Mail),
            (&[DOCUMENTS, MORE_DOCUMENTS, IMAGES], Self::Document),
            (&[ARCHIVES, MAILBOXES], Self::Archive),
            (&[STRUCTURED], Self::Structured),
        ];
        let extension = extension(path).unwrap_or_default();
        methods.into_iter().find(|(lists, _)| is_among(&extension, lists)).map_or(Self::Text, |(_, method)| method)
    }

    pub fn of(path: &str, bytes: &[u8]) -> Self {
        match Self::by_name(path) {
            _ if bytes.is_empty() => Self::Text,
            Self::Text if has_document_signature(bytes) => Self::Document,
            method => method,
        }
    }

    /// Packs the extractor's version into the low 16 bits of a number, the method into the next 4, and enough of a
    /// stated code page to tell it from the others into the top 12. The number is never 0.
    pub(crate) fn code(self, code_page: u16) -> u32 {
        (u32::from(code_page) % 4096) << 20 | (self as u32) << 16 | VERSION
    }

    /// The codes that earlier extractors gave to this method, with no encoding stated.
    pub fn earlier_codes(self) -> std::ops::Range<u32> {
        self.code(0) - VERSION..self.code(0)
    }

    /// The method in a code, whichever version of the extractor made it.
    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.get((code >> 16 & 0xf) as usize).copied()
    }

    pub fn is_current(code: u32) -> bool {
        code & 0xffff == VERSION
    }
}

pub(crate) const ZIP: &[u8] = b"PK\x03\x04";
pub(crate) const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
pub(crate) const RTF: &[u8] = b"{\\rtf";
pub(crate) const PDF: &[u8] = b"%PDF-";

pub(crate) fn has_document_signature(bytes: &[u8]) -> bool {
    [ZIP, COMPOUND_FILE, RTF, PDF].iter().any(|signature| bytes.starts_with(signature))
}
