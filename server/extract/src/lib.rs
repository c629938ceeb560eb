//! Turns a file's bytes into the text that is stored and searched, with a file for each format.
//!
//! Documents become Markdown with location marks. Their parsers run on untrusted bytes, so callers run
//! [`extract`] in a child process for any [`Method`] but `Text`. This crate knows nothing of where bytes come
//! from or where text goes. Internal to ymem: no stable API.

mod archive;
mod cells;
mod delimited;
mod epub;
mod flat_xml;
mod format;
mod html;
mod line_breaks;
mod mail;
mod markdown;
mod ocr;
mod office;
mod open_document;
mod outlook;
mod pdf;
mod rtf;
mod sheets;
mod xml;

pub use format::{Method, default_extensions, extension, is_editable, is_image, syntax};
pub use ocr::ocr_is_installed;

use crate::format::Format;
use crate::markdown::Writer;

/// How much a file may inflate to, as an archive or as text.
const MAX_INFLATED_BYTES: u64 = 512 << 20;
const MAX_TEXT_BYTES: usize = 100 << 20;

/// How a problem starts if the file hit a limit or crashed a program, which another try might not.
pub const GAVE_UP: &str = "gave up: ";

/// Why a file has no text.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("not text: the content is binary")]
    Binary,
    #[error("damaged: {0}")]
    Damaged(String),
    #[error("encrypted: it needs a password")]
    Encrypted,
    #[error("too large: it inflates to over {} MB, the limit for an archive; split it into smaller files", MAX_INFLATED_BYTES >> 20)]
    InflatesTooFar,
    #[error("too large: as Markdown its text is over {} MB, the limit for one file; split it into smaller files", MAX_TEXT_BYTES >> 20)]
    TooMuchText,
    /// With office_oxide's own words, which name the limit and its value.
    #[error("too large: {0}; split it into smaller files")]
    PastOfficeLimit(String),
    #[error("no text: it is a scan or an image; set ocr on the source to read it")]
    Picture,
    #[error("no text: {0}")]
    NoText(&'static str),
    #[error("{GAVE_UP}OCR failed on page {0}")]
    OcrFailed(usize),
}

impl Problem {
    /// Whether OCR could help a file that was stored with this message.
    pub fn invites_ocr(message: &str) -> bool {
        message == Self::Picture.to_string()
    }

    fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string().chars().take(200).collect())
    }
}

type Result<T> = std::result::Result<T, Problem>;

pub fn extract(bytes: &[u8], method: Method) -> Result<String> {
    let text = || ymem_text::decode(bytes).ok_or(Problem::Binary);
    let (mut writer, format) = (Writer::default(), Format::of(bytes, method)?);
    let out = &mut writer;
    match format {
        _ if method == Method::Text => return text(),
        Format::Pdf | Format::Image if method == Method::Ocr => ocr::read(bytes, format == Format::Pdf, out)?,
        Format::Image => return Err(Problem::Picture),
        Format::Pdf => pdf::read(bytes, out)?,
        Format::Office(kind) => office::read(bytes, kind, out)?,
        Format::OpenDocument => open_document::read(bytes, out)?,
        Format::Epub => epub::read(bytes, out)?,
        Format::Outlook => outlook::read(bytes, out)?,
        Format::Rtf => rtf::read(bytes, out),
        Format::Mail => mail::read(bytes, out)?,
        Format::Html => html::read_page(&html::decode(bytes)?, out),
        Format::Xml => flat_xml::read(&text()?, out)?,
        Format::Delimited => delimited::read(&text()?, out)?,
        Format::Text => out.text(&text()?),
    }
    writer.finish()
}
